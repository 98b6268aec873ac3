// Keeps what has been filled in across a reload, in this tab alone. The pages work without it.
try {
  const form = document.forms[0];
  const turn = form?.elements._turn.value;
  if (turn === "0" || document.querySelector("#code, [data-page=declined]")) {
    sessionStorage.removeItem("crschat"); // nothing is kept before consent or after the end
  } else if (form) {
    const page = [location.pathname, document.title.replace(/^Error: /, ""), turn].join();
    const draft = JSON.parse(sessionStorage.getItem("crschat"));
    for (const [name, value] of draft?.page === page ? draft.values : []) {
      form.elements.namedItem(name).value = value;
    }
    form.addEventListener("input", () => {
      sessionStorage.setItem("crschat", JSON.stringify({ page, values: [...new FormData(form)] }));
    });
  }
} catch {
  // The browser allows no storage.
}

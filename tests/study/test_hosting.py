"""A study as the manual hosts it, in Chromium and in Firefox. Everything stays on loopback."""

import re
import shutil
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from marionette_driver import By, Wait
from marionette_driver.errors import JavascriptException
from marionette_driver.marionette import Marionette

MANUAL = (Path(__file__).parents[2] / "docs" / "study-hosting.md").read_text("utf-8")
# Marionette's own profile turns off updates, telemetry and safe browsing; these turn off the rest.
FIREFOX_SETTINGS = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "toolkit.telemetry.enabled": False,
    "app.normandy.enabled": False,
    "browser.region.network.url": "",
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}
BOX = "//input[@type='text'] | //textarea"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Window:
    """What the tests do in either engine. Elements are found by XPath."""

    @property
    def kind(self):
        return self.run("document.querySelector('main').dataset.page")

    @property
    def text(self):
        return self.run("document.body.innerText")

    @property
    def typed(self):
        return self.run("document.querySelector('[type=text], textarea').value")

    def press(self, label):
        self.leave_by(f"//*[self::button or self::a][normalize-space()='{label}']")

    def answer(self):
        """The second option passes the attention check."""
        if self.kind == "question":
            return self.press("Yes")
        if self.kind == "start":
            self.type("A long drive")
        for group in range(self.run("document.querySelectorAll('fieldset').length")):
            self.click(f"(//fieldset)[{group + 1}]//label[2]")
        self.leave_by("//button[@class='primary']")


class Chromium(Window):
    def __init__(self, browser):
        self.context = browser.new_context(ignore_https_errors=True)
        self.new_tab()

    def new_tab(self):
        self.page = self.context.new_page()
        return self.page

    def switch_to(self, tab):
        self.page = tab

    def goto(self, address):
        self.page.goto(address)

    def run(self, script):
        return self.page.evaluate(script)

    def click(self, path):
        self.page.click(f"xpath={path}")

    def leave_by(self, path):
        with self.page.expect_navigation():
            self.click(path)

    def type(self, text):
        box = self.page.locator(f"xpath={BOX}").first
        box.clear()
        box.press_sequentially(text)

    def reload(self):
        self.page.reload()

    def back(self):
        self.page.go_back()

    def take_cookies(self):
        cookies = self.context.cookies()
        self.context.clear_cookies()
        return cookies


class Firefox(Window):
    def __init__(self, driver):
        self.driver = driver
        self.goto, self.reload, self.back = driver.navigate, driver.refresh, driver.go_back
        self.switch_to = driver.switch_to_window

    def new_tab(self):
        self.switch_to(tab := self.driver.open("tab")["handle"])
        return tab

    def run(self, script):
        return self.driver.execute_script(f"return {script}", sandbox=None)

    def until(self, script):
        wait = Wait(self.driver, 30, 0.05, ignored_exceptions=JavascriptException)
        wait.until(lambda _: self.run(script))

    def click(self, path):
        self.until("document.getAnimations().length == 0")
        self.driver.find_element(By.XPATH, path).click()

    def leave_by(self, path):
        self.run("window.old = true")
        self.click(path)
        self.until("!window.old && document.readyState == 'complete'")

    def type(self, text):
        box = self.driver.find_element(By.XPATH, BOX)
        box.clear()
        box.send_keys(text)

    def take_cookies(self):
        cookies = self.driver.get_cookies()
        self.driver.delete_all_cookies()
        return cookies


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    if not path:
        pytest.skip("firefox is not on PATH")
    folder = tmp_path_factory.mktemp("firefox")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MOZ_DISABLE_NONLOCAL_CONNECTIONS", "1")
        driver = Marionette(
            port=free_port(),
            app="fxdesktop",
            bin=path,
            headless=True,
            prefs=FIREFOX_SETTINGS,
            workspace=str(folder),
            gecko_log=str(folder / "log"),
        )
    try:
        driver.start_session({"acceptInsecureCerts": True})
        yield driver
    finally:
        driver.cleanup()


@pytest.fixture(params=["chromium", "firefox"])
def window(request):
    if request.param == "chromium":
        return Chromium(request.getfixturevalue("browser"))
    return Firefox(request.getfixturevalue("firefox"))


class Prolific(BaseHTTPRequestHandler):
    """A mock: it fills in the study's link for a worker, and notes who comes back with what."""

    def do_GET(self):
        address, site = urlsplit(self.path), self.server
        name = parse_qs(address.query).get("worker", [""])[0]
        if address.path == "/studies":
            ids = {"PROLIFIC_PID": name, "STUDY_ID": "5" * 24, "SESSION_ID": name[::-1]}
            link = re.sub(r"{{%(\w+)%}}", lambda found: ids[found[1]], site.link)
            text = f'<a href="{link}">Open study</a>'
        else:
            text = "<h1>Back on Prolific</h1>"
            if address.path.startswith("/submissions"):
                site.returns.append((self.path, self.headers["Referer"]))
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def prolific():
    with ThreadingHTTPServer(("127.0.0.1", 0), Prolific) as site:
        # By another name than the study's, so that the two are different sites to a browser.
        site.address, site.returns = f"http://localhost:{site.server_port}", []
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield site
        site.shutdown()


@pytest.fixture
def nginx(tmp_path):
    """Start nginx with the manual's configuration; returns the origin that it serves."""
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not program or not shutil.which("openssl"):
        pytest.skip("nginx or openssl is not on PATH")
    (folder := tmp_path / "nginx").mkdir()
    running = []

    def start(upstream):
        port = free_port()
        certify = "req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -days 1"
        files = "-keyout privkey.pem -out fullchain.pem"
        command = f"openssl {certify} {files}".split()
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        site = re.search(r"```nginx\n(.*?)```", MANUAL, re.DOTALL)[1]
        for old, new in (
            ("listen 443", f"listen 127.0.0.1:{port}"),
            ("/etc/letsencrypt/live/example.org", str(folder)),
            ("http://127.0.0.1:8000/", upstream),
        ):
            assert old in site
            site = site.replace(old, new)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        places = "".join(f"{kind}_temp_path {kind};" for kind in kinds) + "access_log access.log;"
        whole = "daemon off; master_process off; pid pid; error_log error.log info; events {}"
        (folder / "nginx.conf").write_text(f"{whole} http {{ {places}\n{site} }}")
        running.append(
            subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"])
        )
        while not (folder / "pid").exists():
            assert running[-1].poll() is None
            time.sleep(0.02)
        return f"https://127.0.0.1:{port}"

    yield start
    for process in running:
        process.terminate()
        process.wait()


def test_from_prolific_through_the_manuals_proxy_and_back(
    make, serve, window, prolific, nginx, tmp_path
):
    back = f"{prolific.address}/submissions"
    bench = make(conversation__max_turns=2, conversation__design="between", questionnaires=[])
    bench.edit(tasks=[{"name": "one", "text": "Find a band."}], conversation__ask_likes=False)
    bench.edit(tasks__0__own=True, participants__wanted=1, completion__code="C0DE")
    bench.edit(completion__url=f"{back}/complete?cc=C0DE", completion__return_url=back)
    link = re.search(r"https://example\.org/study/\S+", MANUAL)[0]
    prolific.link = link.replace("https://example.org", nginx(serve(bench.folder)[0]))
    ann, bob, cat = (f"{letter}0fd1e2a9b3c4d5e6f708192" for letter in "abc")

    def arrive(worker):
        window.goto(f"{prolific.address}/studies?worker={worker}")
        window.press("Open study")

    def leave_without_a_code():
        assert "return your submission" in window.text
        window.press("Go back to the site that invited you")

    arrive(bob)
    window.press("I do not agree")
    leave_without_a_code()
    arrive(ann)
    window.press("I agree to take part")
    window.answer()
    asked = window.text
    arrive(ann)
    assert window.text == asked
    assert {(each["secure"], each["httpOnly"]) for each in window.take_cookies()} == {(True, True)}

    # Without the cookie this is another browser, where only the session ID can tell who is who.
    arrive(cat)
    leave_without_a_code()
    arrive(ann)
    assert window.text == asked
    while window.kind != "done":
        window.answer()
    window.press("Go back and hand in the code")

    assert window.text == "Back on Prolific"
    paths = ["/submissions", "/submissions", "/submissions/complete?cc=C0DE"]
    assert prolific.returns == [(path, None) for path in paths]
    (person,) = bench.data().analysed
    assert tuple(person.recruit.model_dump().values()) == (ann, "5" * 24, ann[::-1])
    kept = bench.bytes_on_disk() + b"".join(p.read_bytes() for p in tmp_path.glob("nginx/*.log"))
    assert bob.encode() not in kept and cat.encode() not in kept


def test_back_reload_enter_and_an_old_tab_lose_nothing(make, serve, window):
    bench = make("collection", collection__per_participant=1)
    address, tabs = serve(bench.folder)[0] + "?PROLIFIC_PID=ann1", {}
    for name in ("unanswered", "old", "latest"):
        tabs[name] = window.new_tab()
        window.goto(address)
        if name == "old":
            window.press("I agree to take part")

    window.type("Too short")
    window.press("Continue")
    assert "whole question" in window.text
    window.reload()
    assert window.typed == "Too short"
    window.type("Is it for camping?")
    window.press("Continue")
    window.back()
    assert window.kind == "questionnaire"

    window.click("//label[normalize-space()='Disagree']")
    window.type("One\ntwo")
    window.reload()
    assert (window.run("document.forms[0].q1.value"), window.typed) == ("2", "One\ntwo")

    window.switch_to(tabs["old"])
    window.type("Is it for sailing?")
    window.press("Continue")
    assert "(“Is it for sailing?”) was not used" in window.text
    window.switch_to(tabs["unanswered"])
    window.press("I do not agree")
    window.press("Stay in the study")
    window.switch_to(tabs["latest"])
    window.press("Continue")
    assert window.run("sessionStorage.length") == 0
    answers = [event.reply.values for event in bench.data().counted_events()]
    assert answers == [{}, {"question": "Is it for camping?"}, {"q1": "2", "q2": "One\ntwo"}]

import re
import socket

import aiohttp

LINK = "?PROLIFIC_PID=ann1&STUDY_ID=s1&SESSION_ID=x1"


def kind(page):
    return page.locator("main").get_attribute("data-page")


def click(page, label):
    with page.expect_navigation():
        page.get_by_role("button", name=label, exact=True).click()


def answer(page):
    match kind(page):
        case "question":
            return click(page, "Yes")
        case "recommendation":
            page.get_by_role("radio").first.check()
            return click(page, "Choose this one")
        case "start":
            for box in page.get_by_label("Your situation").all():
                box.fill("A long drive")
            return click(page, "Start")
    for group in page.get_by_role("group").all():
        group.get_by_role("radio").nth(1).check()
    click(page, "Continue")


def test_from_the_link_to_the_code_with_a_reload_a_closed_tab_and_a_crash(make, serve, browser):
    bench = make(conversation__max_turns=4)
    address, server = serve(bench.folder)
    context, requests, complaints = browser.new_context(), [], []
    context.on("request", lambda request: requests.append(request.url))
    context.on("console", lambda message: complaints.append(message.text))
    page = context.new_page()
    page.goto(address + LINK)
    click(page, "I agree to take part")
    answer(page)

    # Enter in the box sends the text; it does not press Yes.
    page.get_by_role("textbox").fill("<img src=x onerror=alert(1)>")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert "<img src=x" in page.get_by_role("log").inner_text()
    answer(page)
    before = page.inner_text("main")
    page.reload()
    assert page.inner_text("main") == before

    page.close()
    server.kill()
    server.wait()
    serve(bench.folder, "--port", address.rstrip("/").rsplit(":")[-1])
    page = context.new_page()
    page.goto(address + LINK)
    assert page.inner_text("main") == before

    while kind(page) != "done":
        assert not re.search("purpose|plain|upsrec", page.locator("main").inner_html())
        answer(page)
    assert page.inner_text("#code") == bench.load()[0].completion.code
    assert all(url.startswith(address) for url in requests)
    assert complaints == []
    (person,) = bench.data().analysed
    assert tuple(person.recruit.model_dump().values()) == ("ann1", "s1", "x1")

    stranger = browser.new_context().new_page()
    stranger.goto(address + LINK)
    assert stranger.inner_text("h1") == "This ID has already been used"


def test_the_second_half_of_a_double_click_does_not_answer_the_next_question(make, serve, browser):
    bench = make()
    page = browser.new_page()
    page.goto(serve(bench.folder)[0] + LINK)
    click(page, "I agree to take part")
    answer(page)
    # Hold the page at its first instant, so that the test needs no timing.
    hit = page.get_by_role("button", name="Yes").evaluate(
        """button => {
            button.replaceWith(button = button.cloneNode(true));
            button.getAnimations().forEach(animation => animation.pause());
            const box = button.getBoundingClientRect();
            return document.elementFromPoint(box.x + 20, box.y + 20).tagName;
        }"""
    )
    assert hit == "DIV"


def test_the_waiting_page_goes_on_by_itself(make, serve, browser):
    bench = make("rating", participants__max_at_once=1, rating__per_participant=1)
    address, _ = serve(bench.folder)
    first, second = (browser.new_context().new_page() for _ in range(2))
    first.goto(address + LINK)
    click(first, "I agree to take part")
    second.goto(address)
    assert kind(second) == "waiting"
    while kind(first) != "done":
        answer(first)
    second.get_by_label("Your participant ID").wait_for()


async def test_bad_requests_are_refused_and_leave_no_trace(make, serve):
    bench = make("rating")
    address, server = serve(bench.folder)
    consent = {"_turn": "0", "_action": "submit"}
    async with aiohttp.ClientSession(address, cookie_jar=aiohttp.CookieJar(unsafe=True)) as client:

        async def fetch(path, data=None, **options):
            method = "GET" if data is None else "POST"
            async with client.request(method, path, data=data, **options) as response:
                return response.status, await response.text(), response.headers

        async with aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as bare:
            assert "allow cookies" in await (await bare.post(address + LINK, data=consent)).text()
        *_, headers = await fetch("/", headers={"X-Forwarded-Proto": "https"})
        assert all(flag in headers["Set-Cookie"] for flag in ("HttpOnly", "Secure", "SameSite=Lax"))
        await fetch("/")
        for value in ("{{%PROLIFIC_PID%}}", "$(id)", "a' OR 1=1", "<b>", "x" * 65, "é"):
            for data in (None, consent):
                status, text, _ = await fetch("/", data, params={"PROLIFIC_PID": value})
                assert (status, "link is damaged" in text, value in text) == (403, True, False)
        for path in ("/study.toml", "/study.sqlite", "/results/report.html", "/%2e%2e/study.toml"):
            assert (await fetch(path))[0] == 404
        for body in (b"\xff", b"_turn=x&_action=submit", b"_turn=0", b"a=1&" * 1000):
            assert (await fetch("/" + LINK, body))[0] == 400
        assert (await fetch("/" + LINK, {"a": "x" * 2_000_000}))[0] == 413
        assert (await fetch("/" + LINK + "x" * 10_000))[0] == 400
        status, text, _ = await fetch("/", consent | {"id": '"><b>'})
        assert (status, "&#34;&gt;&lt;b&gt;" in text) == (422, True)
    server.terminate()
    log = "".join(server.communicate())
    assert server.returncode == 0
    assert not re.search(r"ann1|127\.0\.0\.1|Traceback", log)
    assert b"ann1" not in bench.bytes_on_disk()


async def test_a_preview_keeps_nothing(make, serve):
    folder = make("rating").folder
    address, _ = serve(folder, "--preview")
    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as client:
        await client.get(address)
        response = await client.post(address + LINK, data={"_turn": "0", "_action": "submit"})
        assert "Question 1 of 10" in await response.text()
    assert not list(folder.glob("*.sqlite*"))


def test_a_port_in_use_gets_one_line(make, crschat):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        status, _, error = crschat("study", "serve", make("rating").folder, "--port", port)
    assert (status, error.count("\n")) == (2, 1)
    assert "--port" in error

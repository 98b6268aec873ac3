"""Studies in a real browser, on loopback."""

import re
import socket

import aiohttp
from axe_playwright_python.sync_playwright import Axe

from crschat.reporting.page import to_html
from crschat.study.pilot import simulate
from crschat.study.results import build_report, read_data

LINK = "?PROLIFIC_PID=ann1&STUDY_ID=s1&SESSION_ID=x1"
SHORT = {"conversation__max_turns": 2, "conversation__design": "between"}
SHORT["tasks"] = [{"name": "own", "text": "Think of an occasion.", "own": True}]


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
    bench = make(**SHORT | {"conversation__max_turns": 4})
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
    assert page.inner_text("#code") == bench.load().config.completion.code
    assert all(url.startswith(address) for url in requests)
    assert complaints == []
    (person,) = bench.data().analysed
    assert tuple(person.recruit.model_dump().values()) == ("ann1", "s1", "x1")

    stranger = browser.new_context().new_page()
    stranger.goto(address + LINK)
    assert stranger.inner_text("h1") == "This ID has already been used"


def violations(page):
    """What axe-core finds, and its one rule that depends on the colours in dark ones too."""
    found = Axe().run(page).response["violations"]
    page.emulate_media(color_scheme="dark")
    found += page.evaluate("axe.run({runOnly: ['color-contrast']})")["violations"]
    page.emulate_media(color_scheme="light")
    return [(each["id"], each["nodes"][0]["html"]) for each in found]


def test_every_kind_of_page_passes_an_accessibility_check(make, serve, browser):
    address, _ = serve(make(**SHORT, completion__url="https://example.org/").folder)
    page, checked = browser.new_page(viewport={"width": 360, "height": 740}), set()
    page.goto(address)

    def check():
        checked.add(kind(page))
        assert violations(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.get_by_role("textbox").fill("not an ID")
    click(page, "I agree to take part")
    check()
    page.get_by_role("textbox").fill("ann")
    click(page, "I agree to take part")
    page.get_by_label("Artist 1").fill("Bandd C28")
    check()
    answer(page)
    check()
    page.get_by_role("radio").first.check()
    click(page, "Start")
    page.get_by_role("textbox").fill("no")
    click(page, "Yes")
    assert page.locator("[aria-invalid]").input_value() == "no"
    check()
    page.get_by_role("textbox").fill("")
    while kind(page) != "done":
        answer(page)
        check()
    assert len(checked) == 8
    page.evaluate("document.querySelector('a').textContent = ''")
    assert violations(page)[0][0] == "link-name", "the check cannot fail"


def test_a_report_can_be_read_on_a_phone_on_paper_and_without_sight(make, browser, overprinted):
    names = ["questions about what it is for, with $5 and $6", "普通 <b>plain</b>"]
    bench = make(conditions__0__name=names[0], conditions__1__name=names[1])
    page = browser.new_page(viewport={"width": 320, "height": 740})
    page.set_content(to_html(build_report(read_data(simulate(bench.load(), 8)))))
    assert page.locator("figure text", has_text="$5 and").count() >= 10
    assert overprinted(page) == []
    assert violations(page) == []
    with page.expect_download() as download:
        page.get_by_role("link", name="Download List rating as SVG").click()
    assert "Simulated participants" in download.value.path().read_text("utf-8")

    page.set_viewport_size({"width": 680, "height": 1000})  # A4 within its margins
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") == 680
    assert page.locator(".table").evaluate_all("all => all.every(t => t.scrollWidth <= 680)")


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

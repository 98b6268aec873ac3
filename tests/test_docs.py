"""The manual's links lead somewhere, and the commands, flags and files that it names exist."""

import re
from itertools import pairwise
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from markdown_it import MarkdownIt
from typer.main import get_command

import crschat
from crschat.cli.app import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted([*ROOT.glob("docs/*.md"), *ROOT.glob("models/*/README.md")])]
CRSCHAT = get_command(app)
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
PATH = re.compile(r"(?<![\w/.])(?:benchmarks|crschat|scripts|tests)/[\w/.-]*")
RAY_FLAGS = {"--disable-usage-stats", "--num-cpus"}


def tokens(page):
    for block in MarkdownIt("js-default").parse(page.read_text(encoding="utf-8")):
        yield block
        yield from block.children or ()


def anchors(page):
    """As GitHub makes them from headings."""
    return {
        re.sub(r"[^\w -]", "", title.content.lower()).replace(" ", "-")
        for opening, title in pairwise(tokens(page))
        if opening.type == "heading_open"
    }


def dead_links(page):
    for token in tokens(page):
        link = token.attrGet("href") or token.attrGet("src")
        if link and not (url := urlsplit(link)).scheme:
            target = page.parent / url.path if url.path else page
            if not target.exists() or (url.fragment and url.fragment not in anchors(target)):
                yield link


def snippets(page):
    for token in tokens(page):
        if token.type == "code_inline" or (token.type == "fence" and token.info in ("", "sh")):
            for line in token.content.replace("\\\n", " ").splitlines():
                yield from map(str.strip, line.partition(" #")[0].split("&&"))


def subcommands(command):
    return getattr(command, "commands", {})


def flags_of(command):
    return {"--help", *(flag for p in command.params for flag in (*p.opts, *p.secondary_opts))}


def flags_under(command):
    return flags_of(command).union(*map(flags_under, subcommands(command).values()))


def unknown_to_crschat(words):
    command = CRSCHAT
    for word in words:
        if not subcommands(command) or not word[0].islower():
            break
        if word not in subcommands(command):
            return [word]
        command = subcommands(command)[word]
    return [flag for flag in FLAG.findall(" ".join(words)) if flag not in flags_of(command)]


def unknown_names(page):
    paths = [*ROOT.glob("benchmarks/*.py"), *ROOT.glob("scripts/**/*.py")]
    scripts = "".join(path.read_text(encoding="utf-8") for path in paths)
    known = flags_under(CRSCHAT) | set(FLAG.findall(scripts)) | RAY_FLAGS
    for snippet in filter(None, snippets(page)):
        yield from (path for path in PATH.findall(snippet) if not (ROOT / path).exists())
        first, *rest = snippet.split()
        if first == "crschat":
            yield from unknown_to_crschat(rest)
        elif first in subcommands(CRSCHAT):
            yield from unknown_to_crschat([first, *rest])
        elif first == "python" or first.startswith("--"):
            yield from (flag for flag in FLAG.findall(snippet) if flag not in known)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_all_that_a_page_points_to_exists(page):
    assert [*dead_links(page), *unknown_names(page)] == []


def test_the_readme_lists_every_page():
    linked = {urlsplit(token.attrGet("href") or "").path for token in tokens(PAGES[0])}
    assert {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")} - linked == set()


def test_a_wrong_page_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `top`\n[a](#the-top) [b](#end) [c](gone.md) `--pase` `crschat study begin`\n"
        "```sh\ncrschat play --like X \\\n  --seed 1\npython benchmarks/gone.py\n```\n"
    )
    assert list(dead_links(page)) == ["#end", "gone.md"]
    assert list(unknown_names(page)) == ["--pase", "begin", "--seed", "benchmarks/gone.py"]


def test_the_readmes_conversation_really_happens():
    (shown,) = (t.content for t in tokens(PAGES[0]) if t.type == "fence" and t.info == "text")
    lines, chat = shown.splitlines(), crschat.load_domain("lastfm").start()
    for question, reply in zip(lines[::2], lines[1::2], strict=True):
        assert chat.next().text == question
        chat.say(reply.removeprefix("> "))
    assert {"Emancipator", "Tycho", "Four Tet"} <= {item.name for item in chat.top(10)}

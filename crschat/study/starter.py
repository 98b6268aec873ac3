"""Writing a new study."""

import json
import secrets
from importlib.resources import files
from pathlib import Path
from string import Template

from crschat.domain import load_domain
from crschat.errors import CrschatError
from crschat.files import write_text
from crschat.locations import installed_domains
from crschat.study.config import Kind
from crschat.study.settings import CONFIG

SAMPLES = {"rating": "questions.csv", "collection": "sentences.csv"}
SITUATIONS = {
    "studying": "You have an exam next week, and will spend this evening over your notes.",
    "a party": "A dozen friends are coming over on Saturday night to celebrate.",
}
"""They avoid the purpose's name, or a question about it could be answered by matching words."""


def create(folder: Path, kind: Kind, domain: str) -> list[Path]:
    starters = files("crschat.study") / "starters"
    common, own = ((starters / f"{name}.toml").read_text("utf-8") for name in ("common", kind))
    head, tail = own.split("# COMMON\n")
    text = Template(head + common + tail).substitute(
        code=secrets.token_hex(4).upper(),
        exit_code=f"{secrets.randbelow(10**6):06}",
        **(_about(domain) if kind == "conversation" else {}),
    )
    contents = {folder / CONFIG: text}
    if sample := SAMPLES.get(kind):
        contents[folder / sample] = (starters / sample).read_text("utf-8")
    if (folder / CONFIG).exists():
        raise CrschatError(f"{folder / CONFIG} already exists: edit it, or choose another folder.")
    # The researcher's own materials may be there already.
    fresh = [path for path in contents if not path.exists()]
    for path in fresh:
        write_text(path, contents[path])
    return fresh


def _about(name: str) -> dict[str, str]:
    """The parts of a conversation study that depend on its domain, as TOML."""
    domain = load_domain(name)
    words, purposes = domain.catalog.wording, domain.catalog.purposes
    known = [each for each in SITUATIONS if each in purposes.names]
    purpose = next(iter(known + purposes.commonest(1)), None)
    if known:
        situation = f"{SITUATIONS[known[0]]} Find {words.category} to suit that."
    elif purpose:
        situation = f"You want {words.category} for {purpose}. Find something new that suits it."
    else:
        situation = "Some friends are coming over this weekend. Find something to enjoy with them."
    texts = {
        "domain": name if name in installed_domains() else str(domain.folder),
        "situation": situation,
        "own": f"Think of a real occasion in the next few weeks for which you will want "
        f"{words.category}. Find something new that suits it.",
        "knowledge": f"How well can you tell genres and styles of {words.items} apart by name?",
    }
    line = (
        f"purpose = {_quoted(purpose)}   # that of the pilot's simulated participants\n"
        if purpose
        else ""
    )
    return {key: _quoted(text) for key, text in texts.items()} | {"purpose": line}


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)

"""Writing a new study."""

import json
import secrets
from importlib.resources import files
from pathlib import Path
from string import Template

from crschat.errors import CrschatError
from crschat.files import write_text
from crschat.locations import find_domain, installed_domains
from crschat.study.config import Kind
from crschat.study.settings import CONFIG

SAMPLES = {"rating": "questions.csv", "collection": "sentences.csv"}


def create(folder: Path, kind: Kind, domain: str) -> list[Path]:
    if kind == "conversation" and domain not in installed_domains():
        domain = str(find_domain(domain).resolve())
    starters = files("crschat.study") / "starters"
    common, own = ((starters / f"{name}.toml").read_text("utf-8") for name in ("common", kind))
    head, tail = own.split("# COMMON\n")
    text = Template(head + common + tail).substitute(
        code=secrets.token_hex(4).upper(),
        exit_code=f"{secrets.randbelow(10**6):06}",
        domain=json.dumps(domain, ensure_ascii=False),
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

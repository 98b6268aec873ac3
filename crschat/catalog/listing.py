"""What is installed, from the manifests alone."""

from dataclasses import dataclass, field
from pathlib import Path

from crschat.catalog.cells import text_of
from crschat.catalog.storage import read_manifest, reading
from crschat.errors import CrschatError
from crschat.locations import bank_to_read, installed_domains, is_shipped


@dataclass
class Entry:
    name: str
    folder: str
    shipped: bool
    origin: str = ""
    counts: dict[str, int] = field(default_factory=dict)
    policies: list[str] = field(default_factory=list)
    bank: str | None = None
    bytes: int = 0
    problem: str | None = None
    """Why it cannot be opened."""


def installed() -> list[Entry]:
    return [_entry(name, folder) for name, folder in sorted(installed_domains().items())]


def _entry(name: str, folder: Path) -> Entry:
    entry = Entry(name, str(folder), is_shipped(folder))
    try:
        manifest = read_manifest(folder)
        for file in manifest.files:
            with reading(folder, file):
                entry.bytes += (folder / file).stat().st_size
    except CrschatError as error:
        entry.problem = str(error)
        return entry
    entry.origin, entry.counts = manifest.origin, manifest.counts
    entry.policies = list(manifest.policies)
    entry.bank = str(bank) if (bank := bank_to_read(folder)) else None
    return entry


def table(entries: list[Entry]) -> str:
    if not entries:
        return "No domain is installed: make one with `crschat train`."
    rows = [["name", "items", "attributes", "users", "size", "questions", "policies", "origin"]]
    rows += [
        [
            text_of(entry.name),
            *(f"{entry.counts[what]:,}" for what in ("items", "attributes", "users")),
            f"{entry.bytes / 1e6:.1f} MB",
            "usage" if entry.bank else "plain",
            text_of(", ".join(entry.policies)),
            f"{'shipped' if entry.shipped else 'yours'}: {text_of(entry.origin)}",
        ]
        for entry in entries
        if not entry.problem
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join(lines + [text_of(f"{e.name}: {e.problem}") for e in entries if e.problem])

"""Where domains, banks and the user's own data live, and how a domain's folder is written.

A folder has a manifest, and data files that are named after their own checksum. A new version's
files lie beside the old ones until the manifest, written last, names them. So a kill or a full disk
leaves the earlier domain whole, and the user's own files are never touched.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import platformdirs
from pydantic_core import SchemaValidator
from pydantic_core import core_schema as schema
from safetensors import SafetensorError

from crschat.errors import MALFORMED, CrschatError
from crschat.files import read_bytes, write_bytes, write_text

MANIFEST = "domain.json"
MAX_MANIFEST_BYTES = 50_000_000
BANK = "questions.jsonl"
FORMAT = 1
COUNTED = ("items", "attributes", "users")
MAX_PART_BYTES = 8_000_000_000
_PART = re.compile(r"[\w-]+\.[0-9a-f]{16}\.(?:json|safetensors)")

_PACKAGE = Path(__file__).parent
# A wheel carries the shipped data inside the package; a checkout has it beside the package.
_SHIPPED = _PACKAGE.parent if (_PACKAGE.parent / "pyproject.toml").is_file() else _PACKAGE
MODELS = _SHIPPED / "models"
BANKS = _SHIPPED / "question_bank"


def home() -> Path:
    return Path(os.environ.get("CRSCHAT_HOME") or platformdirs.user_data_dir("crschat"))


def expanded(path: str | Path) -> Path:
    """With `~` spelled out. Unlike Path's own method, this leaves an unknown `~name` as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def user_domains() -> Path:
    return home() / "domains"


def installed_domains() -> dict[str, Path]:
    """Folders by name. A user's domain shadows a shipped one."""
    return {
        manifest.parent.name: manifest.parent
        for root in (MODELS, user_domains())
        for manifest in sorted(root.glob(f"[!.]*/{MANIFEST}"))
    }


def find_domain(name_or_folder: str | Path) -> Path:
    installed = installed_domains()
    if isinstance(name_or_folder, str) and name_or_folder in installed:
        return installed[name_or_folder]
    folder = expanded(name_or_folder)
    if os.path.isfile(folder / MANIFEST):  # noqa: PTH113 (Path's raises for too long a name)
        return folder
    raise CrschatError(
        f"No domain {str(name_or_folder)!r:.200}: give one of {', '.join(installed)}, "
        "or a folder written by `crschat train`."
    )


def is_shipped(domain: Path) -> bool:
    return domain.resolve().parent == MODELS.resolve()


def takes_shipped_bank(name: str, origin: str) -> bool:
    """Whether a domain is a shipped one over again: of its name, and from its data set."""
    shipped = _glance(MODELS / name).get("origin")
    return isinstance(shipped, str) and shipped.partition(" (")[0] == origin.partition(" (")[0]


def is_for_sharing(folder: Path) -> bool:
    parts = _glance(folder).get("parts")
    return isinstance(parts, dict) and "users" not in parts


def shadowed_bank(name: str) -> Path:
    """The user's copy of a shipped bank, once an unrelated domain has taken its name and folder."""
    return home() / "shadowed" / name / BANK


def bank_to_write(domain: Path) -> Path:
    """The user's copy of a domain's bank; it need not exist yet."""
    if not is_shipped(domain):
        return domain / BANK
    own, aside = user_domains() / domain.name, shadowed_bank(domain.name)
    return aside if aside.exists() or _is_unrelated(own) else own / BANK


def bank_to_read(domain: Path) -> Path | None:
    """The user's copy of a domain's bank, or else the shipped bank that fits it."""
    if (own := bank_to_write(domain)).is_file():
        return own
    shipped = BANKS / f"{domain.name}.jsonl"
    return shipped if shipped.is_file() and not _is_unrelated(domain) else None


def _is_unrelated(domain: Path) -> bool:
    origin = _glance(domain).get("origin")
    return isinstance(origin, str) and not takes_shipped_bank(domain.name, origin)


def _glance(folder: Path) -> dict[str, Any]:
    """The manifest unchecked, and empty if it is damaged: whoever opens the domain reports that."""
    try:
        return dict(json.loads(read_bytes(folder / MANIFEST, MAX_MANIFEST_BYTES)))
    except (OSError, *MALFORMED):
        return {}


@dataclass(frozen=True)
class Manifest:
    origin: str
    command: str
    """The command that trained it."""
    counts: dict[str, int]
    wording: dict[str, object]
    fingerprint: str
    """Of the data that the policies were trained on."""
    parts: dict[str, str] = field(default_factory=dict)
    """The data's files, by part."""
    policies: dict[str, str] = field(default_factory=dict)
    """The weights' files, by policy."""

    @property
    def files(self) -> list[str]:
        return [*self.parts.values(), *self.policies.values()]


@contextmanager
def reading(folder: Path, file: str) -> Iterator[None]:
    """Turn whatever a damaged file causes into one message."""
    try:
        yield
    except json.JSONDecodeError as error:  # people may edit the manifest's wording
        raise CrschatError(
            f"The domain in {folder} is damaged ({file} is not valid JSON from line "
            f"{error.lineno}): mend it, or train or install it again."
        ) from error
    except (OSError, SafetensorError, *MALFORMED) as error:
        cause = error.strerror if isinstance(error, OSError) else "its content is wrong"
        raise CrschatError(
            f"The domain in {folder} is damaged ({file}: {cause}): train or install it again."
        ) from error


def record(fields: Mapping[str, schema.CoreSchema], **options: Any) -> schema.CoreSchema:
    typed = {name: schema.typed_dict_field(kind) for name, kind in fields.items()}
    return schema.typed_dict_schema(typed, **options)


# Pydantic's core alone, since the whole of it would delay the first question.
TEXT = schema.str_schema()
texts: Callable[[Any], list[str]] = SchemaValidator(
    schema.list_schema(TEXT, strict=True)
).validate_python
"""For use while `reading`."""
_FILES = schema.dict_schema(values_schema=schema.str_schema(pattern=f"^{_PART.pattern}$"))
_MANIFEST = SchemaValidator(
    record(
        {
            **dict.fromkeys(["origin", "command", "fingerprint"], TEXT),
            **dict.fromkeys(["parts", "policies"], _FILES),
            "counts": record(dict.fromkeys(COUNTED, schema.int_schema()), extra_behavior="allow"),
            "wording": schema.dict_schema(),
        },
        total=False,
        extra_behavior="forbid",
    )
)


class NewerFormat(CrschatError):
    pass


def read_manifest(folder: Path) -> Manifest:
    with reading(folder, MANIFEST):
        stored = json.loads(read_bytes(folder / MANIFEST, MAX_MANIFEST_BYTES))
        if (version := stored.pop("format")) > FORMAT:
            raise NewerFormat(
                f"The domain in {folder} has format {version}, and this crschat reads up to "
                f"{FORMAT}: upgrade crschat."
            )
        return Manifest(**_MANIFEST.validate_python(stored, strict=True))


def read_part(folder: Path, file: str) -> bytes:
    with reading(folder, file):
        content = read_bytes(folder / file, MAX_PART_BYTES)
        if checksum(content) != file.split(".")[1]:
            raise ValueError
    return content


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def part_name(part: str, suffix: str, content: bytes) -> str:
    return f"{part}.{checksum(content)}.{suffix}"


def earlier_manifest(folder: Path) -> Manifest | None:
    """What a new version would replace. A damaged domain may be replaced; a newer one may not."""
    try:
        return read_manifest(folder)
    except NewerFormat:
        raise
    except CrschatError:
        if (folder / MANIFEST).exists() and not any(map(_PART.fullmatch, _names_in(folder))):
            raise CrschatError(
                f"{folder / MANIFEST} was not written by crschat: move it, or choose another --out."
            ) from None
        return None


def commit(folder: Path, manifest: Manifest, contents: Mapping[str, bytes]) -> None:
    earlier = earlier_manifest(folder)
    before = _names_in(folder)
    try:
        for file, content in contents.items():
            write_bytes(folder / file, content)
        text = json.dumps({"format": FORMAT} | asdict(manifest), ensure_ascii=False, indent=1)
        write_text(folder / MANIFEST, text + "\n")
    except CrschatError:
        _remove(folder, contents.keys() - before)
        raise
    replaced = set(earlier.files if earlier else filter(_PART.fullmatch, before))
    _remove(folder, replaced - set(manifest.files))


def _names_in(folder: Path) -> set[str]:
    return {path.name for path in folder.glob("*")}


def _remove(folder: Path, files: set[str]) -> None:
    for file in files:
        with suppress(OSError):  # a leftover is harmless
            (folder / file).unlink()


@dataclass
class InstalledDomain:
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


def installed() -> list[InstalledDomain]:
    return [_entry(name, folder) for name, folder in sorted(installed_domains().items())]


def _entry(name: str, folder: Path) -> InstalledDomain:
    entry = InstalledDomain(name, str(folder), is_shipped(folder))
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

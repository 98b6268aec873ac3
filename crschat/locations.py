"""Where domains, banks and the user's own data live."""

import json
import os
from pathlib import Path
from typing import Any

import platformdirs

from crschat.errors import MALFORMED, CrschatError
from crschat.files import read_bytes

MANIFEST = "domain.json"
MAX_MANIFEST_BYTES = 50_000_000
BANK = "questions.jsonl"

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
    shipped = _manifest(MODELS / name).get("origin")
    return isinstance(shipped, str) and shipped.partition(" (")[0] == origin.partition(" (")[0]


def is_for_sharing(folder: Path) -> bool:
    parts = _manifest(folder).get("parts")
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
    origin = _manifest(domain).get("origin")
    return isinstance(origin, str) and not takes_shipped_bank(domain.name, origin)


def _manifest(folder: Path) -> dict[str, Any]:
    """Empty if it is missing or damaged: whoever opens the domain reports that."""
    try:
        return dict(json.loads(read_bytes(folder / MANIFEST, MAX_MANIFEST_BYTES)))
    except (OSError, *MALFORMED):
        return {}

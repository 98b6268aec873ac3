"""Where domains, banks and the user's own data live."""

import os
from pathlib import Path

import platformdirs

from crschat.errors import CrschatError

MANIFEST = "domain.json"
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


def bank_to_write(domain: Path) -> Path:
    """The user's copy of a domain's bank; it need not exist yet."""
    return (user_domains() / domain.name if is_shipped(domain) else domain) / BANK


def bank_to_read(domain: Path) -> Path | None:
    """The user's copy of a domain's bank, or else the shipped bank of that name."""
    candidates = (bank_to_write(domain), BANKS / f"{domain.name}.jsonl")
    return next((path for path in candidates if path.is_file()), None)

"""Finding a data set's files by name."""

import re
from pathlib import Path

from crschat.errors import CrschatError


class Folder:
    def __init__(self, path: Path) -> None:
        try:
            # Systems and Excel leave files such as ._a.csv, __MACOSX and ~$a.xlsx behind.
            entries = sorted(p for p in path.iterdir() if not p.name.startswith((".", "~$", "__")))
        except NotADirectoryError as error:
            raise CrschatError(f"{path} is not a folder: unpack it, or use --items.") from error
        except OSError as error:
            raise CrschatError(f"Cannot read the folder {path}: {error.strerror}.") from error
        self.path = path
        self.name = path.resolve().name
        # A pipe or a dead link counts, so that it is refused and not passed over.
        self.files = [entry for entry in entries if not entry.is_dir()]
        self.subfolders = [entry for entry in entries if entry.is_dir() and not entry.is_symlink()]

    def all(self, pattern: str) -> list[Path]:
        """The files whose names match, in any case. A gzipped copy yields to the unpacked file."""
        name = re.compile(rf"(?:{pattern})(?:\.gz)?", re.IGNORECASE)
        found = [file for file in self.files if name.fullmatch(file.name)]
        return [f for f in found if not (f.suffix == ".gz" and f.with_suffix("") in found)]

    def one(self, pattern: str) -> Path | None:
        found = self.all(pattern)
        if len(found) > 1:
            raise CrschatError(
                f"{self.path} has both {found[0].name} and {found[1].name}: "
                "move one, or name the files with --items and --interactions."
            )
        return found[0] if found else None

    def needed(self, name: str) -> Path:
        return self.one(re.escape(name)) or self.path / name

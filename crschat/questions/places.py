"""Where a bank is read from, and where its changes go."""

import os
from dataclasses import dataclass
from pathlib import Path

from crschat import locations
from crschat.errors import CrschatError


@dataclass(frozen=True)
class BankFiles:
    target: Path
    start: Path | None = None
    """What stands in for the target until that exists: a shipped bank."""

    @property
    def current(self) -> Path | None:
        return self.target if os.path.exists(self.target) else self.start  # noqa: PTH110

    @classmethod
    def to_build(cls, out: Path | None, domain: Path | None) -> "BankFiles":
        if domain and not out:
            return cls(locations.bank_to_write(domain), locations.bank_to_read(domain))
        return cls(out or Path(locations.BANK))

    @classmethod
    def to_curate(cls, file: Path | None, domain: str | None) -> "BankFiles":
        if file and domain:
            raise CrschatError("Give a bank file or --domain, not both.")
        if file:
            return cls(file)
        folder = locations.find_domain(domain or "lastfm")
        files = cls.to_build(None, folder)
        if files.current is None:
            raise CrschatError(
                f"{folder.name} has no questions: build some with "
                f"`crschat build-questions REVIEWS --domain {domain or folder.name}`."
            )
        return files

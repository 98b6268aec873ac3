"""Refusing to mix results from before and after a change to the study."""

import hashlib
import json
from importlib.metadata import version
from typing import Any

from crschat.errors import CrschatError
from crschat.study.config import Config
from crschat.study.settings import CONFIG
from crschat.study.store import Store

FREE_TO_CHANGE = {"participants", "completion"}
"""These tables bear on how the study is run, not on what is measured."""


def of_values(values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def of_config(config: Config) -> dict[str, str]:
    tables = config.model_dump(exclude=FREE_TO_CHANGE)
    parts = {f"{key} in {CONFIG}": of_values(value) for key, value in tables.items() if value}
    return parts | {"the version of crschat": version("crschat")}


def check(store: Store, parts: dict[str, str]) -> None:
    """Before anyone has taken part, anything may change."""
    earlier = store.setup("fingerprints") or {}
    changed = [part for part in earlier | parts if earlier.get(part) != parts.get(part)]
    if changed and (count := store.enrolled()):
        raise CrschatError(
            f"Changed since this study's {count} participant(s) began: {', '.join(changed)}. "
            f"Undo that, or copy {CONFIG} to a new folder and run it there as a new study."
        )

"""Reading `study.toml`, with messages that name the key at fault."""

import difflib
import re
import tomllib
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from crschat.catalog.encodings import Unreadable, decoded
from crschat.errors import CrschatError
from crschat.files import read_bytes
from crschat.study.config import FORMAT, Config, KeyProblem, Table

CONFIG = "study.toml"
MAX_BYTES = 1_000_000
# tomllib takes time and memory by the square of a key's parts.
_DEEP_KEY = re.compile(r"^[ \t\[]*+(?:[\w\"'-]++[ \t]*+\.[ \t]*+){100}", re.MULTILINE)


def read_config(folder: Path) -> Config:
    path = folder / CONFIG
    if not path.is_file():
        raise CrschatError(f"No {CONFIG} in {folder}: `crschat study init {folder}` writes one.")
    try:
        text = "".join(decoded([read_bytes(path, MAX_BYTES)]))
        if _DEEP_KEY.search(text):
            raise RecursionError
        raw = tomllib.loads(text)
    except RecursionError as error:
        raise CrschatError(f"Cannot read {path}: it is nested too deeply.") from error
    except OSError as error:
        raise CrschatError(f"Cannot read {path}: {error.strerror}.") from error
    except Unreadable as error:
        raise CrschatError(f"Cannot read {path}: {error}.") from error
    except ValueError as error:
        raise CrschatError(f"{path} is not valid TOML: {error}.") from error
    if isinstance(raw.get("format"), int) and raw["format"] > FORMAT:
        raise CrschatError(f"{path}: format: it is for a newer crschat; upgrade to use it.")
    try:
        return Config.model_validate(raw)
    except ValidationError as error:
        # A misspelt key also makes the right one go missing; the misspelling is the cause.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise CrschatError(f"{path}: {_explain(first)}") from error


def _explain(error: ErrorDetails) -> str:
    place = error["loc"]
    keys = [part for part in place if isinstance(part, str)]
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, KeyProblem):
        keys.append(cause.key)
        problem = f"{cause}."
    elif error["type"] == "missing":
        problem = "is missing."
    elif error["type"] == "extra_forbidden":
        problem = f"is not a known key{_suggestion(keys[-1])}"
    elif error["type"] == "model_type":
        problem = f"should be a table, written [{'.'.join(keys)}]."
    else:
        problem = f"{error['msg'].removeprefix('Input ')}; found {error['input']!r:.60}."
    entries = [f"{place[at - 1]} #{n + 1}" for at, n in enumerate(place) if isinstance(n, int)]
    which = f" ({', '.join(entries)})" if entries else ""
    return f"{'.'.join(keys):.200}{which}: {problem}"


def _suggestion(key: str) -> str:
    known = {name for table in Table.__subclasses__() for name in table.model_fields}
    if key in known:
        return " here; is it under the wrong heading?"
    near = difflib.get_close_matches(key[:100].lower(), known, 1)
    return f"; did you mean {near[0]}?" if near else "."

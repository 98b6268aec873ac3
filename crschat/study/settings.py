"""Reading `study.toml`, with messages that name the key at fault."""

import difflib
import tomllib
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from crschat.catalog.formats.text import decode, is_garbled
from crschat.errors import CrschatError
from crschat.study.config import FORMAT, Config, KeyProblem, Table

CONFIG = "study.toml"
MAX_BYTES = 1_000_000


def read_config(folder: Path) -> Config:
    path = folder / CONFIG
    if not path.is_file():
        raise CrschatError(f"No {CONFIG} in {folder}: `crschat study init {folder}` writes one.")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise CrschatError(f"{path} is over {MAX_BYTES:,} bytes: shorten it.")
        with path.open("rb") as stream, decode(stream) as decoded:
            text = decoded.read().removeprefix("\ufeff")
        if is_garbled(text):
            raise CrschatError(f"{path} mixes encodings: save it as UTF-8.")
        raw = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise CrschatError(f"{path} is not valid TOML: {error}.") from error
    except (OSError, UnicodeError, RecursionError) as error:
        raise CrschatError(f"Cannot read {path}: {error}.") from error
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
    return f"{'.'.join(keys)}{which}: {problem}"


def _suggestion(key: str) -> str:
    known = {name for table in Table.__subclasses__() for name in table.model_fields}
    if key in known:
        return " here; is it under the wrong heading?"
    near = difflib.get_close_matches(key.lower(), known, 1)
    return f"; did you mean {near[0]}?" if near else "."

"""Find what a person will like by asking what they want it for."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from crschat.errors import CrschatError

if TYPE_CHECKING:
    from crschat.domain import load_domain
    from crschat.questions.generators import generate_questions

__all__ = ["CrschatError", "generate_questions", "load_domain"]

# Loaded on first use, so that `crschat --help` does not wait for NumPy.
_MODULES = {"load_domain": "crschat.domain", "generate_questions": "crschat.questions.generators"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'crschat' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)

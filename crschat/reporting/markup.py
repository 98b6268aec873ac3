"""HTML templates, in which every value is escaped."""

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined


def templates(*packages: str) -> Environment:
    """The shared templates, and those of some other packages."""
    return Environment(
        loader=ChoiceLoader([PackageLoader(name) for name in ("crschat.reporting", *packages)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )

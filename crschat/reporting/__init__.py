"""Statistics, tables and plots, for the reports of evaluations and of studies."""

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined


def templates(*packages: str) -> Environment:
    """The shared templates, and those of some other packages. Every value is escaped."""
    return Environment(
        loader=ChoiceLoader([PackageLoader(name) for name in ("crschat.reporting", *packages)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )

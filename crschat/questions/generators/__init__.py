"""The four ways of turning review text into a question, behind one interface."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from crschat.catalog.tables.cells import text_of
from crschat.errors import CrschatError
from crschat.progress import Progress, silent
from crschat.questions.generators.base import Draft, Finetuned, Generator, Pair, find_weights
from crschat.questions.generators.template import GatedTemplateGenerator, TemplateGenerator
from crschat.questions.subjects import noun_phrase

__all__ = ["MODELS", "Draft", "Generator", "Pair", "generate_questions", "load_generator"]

MODELS = ("nsqg", "nrqg", "tqg", "tqg-cls")


def generate_questions(
    pairs: Iterable[tuple[str, str]], model: str = "nsqg", *, sample_seed: int | None = None
) -> list[str | None]:
    """A question for each (category, text), or None where the text states no usage.

    The text is a sentence, or a whole review for `nrqg`. Decoding is greedy; with `sample_seed`
    the T5 models sample a wording instead (top-k 5, temperature 1.4).
    """
    check_name(model)
    checked = [_checked(pair) for pair in pairs]
    if not checked:
        return []
    generator = load_generator(model)
    if sample_seed is None:
        return generator.generate(checked)
    return generator.sample(checked, sample_seed)


def load_generator(
    model: str, folder: Path | None = None, progress: Progress = silent
) -> Generator:
    check_name(model)
    if model == "tqg":
        return TemplateGenerator()
    generator = _trained(model, find_weights(model, folder))
    generator.prepare(progress)
    return generator


def to_convert(model: str, folder: Path | None = None) -> list[tuple[str, Finetuned | None]]:
    """What the generator will ask the engine to convert."""
    weights = [find_weights(model, folder)] if model in ("nsqg", "nrqg") else []
    return [(each.base, each) for each in weights]


def check_name(model: str) -> None:
    if model not in MODELS:
        raise CrschatError(f"No question model {model!r}: give one of {', '.join(MODELS)}.")


@lru_cache(maxsize=1)
def _trained(model: str, weights: Finetuned) -> Generator:
    if model == "tqg-cls":
        return GatedTemplateGenerator(weights)
    from crschat.questions.generators.t5 import ReviewGenerator, SentenceGenerator

    return ReviewGenerator(weights) if model == "nrqg" else SentenceGenerator(weights)


def _checked(pair: object) -> Pair:
    match pair:
        case (str() | None as category, str(text)):
            return noun_phrase(text_of(category)), text_of(text)
    raise CrschatError(f"Expected a (category, text) pair of strings, not {pair!r:.60}.")

"""The whole pipeline: reviews, candidates, questions, filters, merging, links, a bank."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from crschat.cluster import connect
from crschat.errors import CrschatError
from crschat.progress import Progress, silent
from crschat.questions import assembly, stages
from crschat.questions.bank import Question, stream_bank
from crschat.questions.categories import ANYTHING, noun_phrase
from crschat.questions.collecting import Collector, Reading
from crschat.questions.embedding import Embedder
from crschat.questions.generators import check_name, load_generator
from crschat.questions.merging import merge
from crschat.questions.places import BankFiles
from crschat.questions.portable import PortableGenerator
from crschat.questions.purposes import Host, domain_questions
from crschat.questions.saving import banned_usages, save
from crschat.questions.summary import Summary, summarise
from crschat.questions.wordings import usual_frames, with_wordings
from crschat.questions.words import content_words
from crschat.questions.workspace import open_workspace, purge


@dataclass(frozen=True, kw_only=True)
class Options:
    items: Path | None = None
    category: str | None = None
    text_column: str | None = None
    min_rating: float | None = None
    model: str = "nsqg"
    weights: Path | None = None
    domain: Host | None = None
    """Find its purposes, and add to the bank instead of replacing it."""
    samples: int = 0
    """How often to sample for further wordings of each question."""
    ray: str | None = None
    """The address of a cluster to work on."""


def build_bank(
    paths: Sequence[Path], files: BankFiles, options: Options, progress: Progress = silent
) -> Summary:
    domain, adding = options.domain, options.domain is not None
    catalog = domain.catalog if domain else None
    # Whatever can be refused is refused before the slow work starts.
    check_name(options.model)
    reading = _reading(options)
    reading.check(paths)
    _settled_usages(files, adding)

    with connect(options.ray) as cluster, open_workspace(files.target, building=True) as db:
        generator = load_generator(options.model, options.weights, progress)
        if cluster.remote:
            generator = PortableGenerator(generator, options.weights)
        embed = Embedder(progress)

        collector = Collector(db, reading, generator, cluster, progress)
        sources = {collector.collect(path) for path in paths}
        stages.choose_sources(db, sources, adding)
        stages.write_questions(db, generator, cluster, progress)
        vocabulary = set(content_words(" ".join(catalog.attributes if catalog else [])))
        stages.judge(db, vocabulary, cluster, progress)
        merge(db, _settled_usages(files, adding), embed, progress)
        assembly.drop_passing_mentions(db)

        built: Iterable[Question]
        if domain:
            progress("Finding purposes", 0, None)
            frames = usual_frames(generator, domain.catalog.wording.category, cluster)
            built = domain_questions(
                db, domain, frames, options.model, embed, banned_usages(files, True)
            )
        else:
            built = assembly.unlinked_questions(db)
        if options.samples:
            built = with_wordings(db, built, generator, options.samples, cluster, progress)
        size = save(db, files, built, catalog)
        purge(db)
        return summarise(db, sources, files.target, size, options.items)


def _settled_usages(files: BankFiles, adding: bool) -> set[str]:
    """Those of the questions that will stay in the bank."""
    questions = stream_bank(files.current) if files.current else ()
    return {question.usage for question in questions if question.curated or adding}


def _reading(options: Options) -> Reading:
    forced = noun_phrase(options.category) if options.category else None
    if forced == ANYTHING and (options.category or "").strip().lower() != ANYTHING:
        raise CrschatError('--category takes a few words, such as "tent" or "some jazz".')
    usual = options.domain.catalog.wording.category if options.domain else ANYTHING
    return Reading(options.items, options.text_column, forced, usual, options.min_rating)

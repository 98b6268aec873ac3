"""The whole pipeline: reviews, candidates, generators, filters, usages, purposes, a bank."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from crschat.catalog.catalog import Catalog
from crschat.catalog.vocabulary import respeller
from crschat.cluster import Cluster, connect
from crschat.errors import CrschatError
from crschat.language.english import content_words
from crschat.progress import Progress, silent
from crschat.questions import embedding
from crschat.questions.bank import (
    BankFiles,
    Question,
    banned_usages,
    joined,
    respelled,
    write_in_order,
)
from crschat.questions.candidates import load_cues
from crschat.questions.embedding import Critic, Embedder
from crschat.questions.filters import Reason, criticised, judge
from crschat.questions.generators import (
    Draft,
    Generator,
    Pair,
    check_name,
    load_generator,
    to_convert,
)
from crschat.questions.generators.base import CRITIC, CUES
from crschat.questions.generators.engine import convert_all
from crschat.questions.generators.naming import Namer
from crschat.questions.generators.portable import PortableGenerator
from crschat.questions.purposes import Host, domain_questions
from crschat.questions.sources import Collector, Reading, has_changed
from crschat.questions.store import Outcome, Store, Written, open_store
from crschat.questions.subjects import ANYTHING, noun_phrase
from crschat.questions.usages import merge, usage_questions
from crschat.questions.wordings import with_wordings

SENTENCES_PER_COMMIT = 512
CANDIDATES_PER_TASK = 2000
PURPOSES_SHOWN = 8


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


@dataclass(frozen=True)
class Summary:
    """What a build did, in counts and in words."""

    bank: Path
    reviews: int
    candidates: int
    dropped: Counter[str]
    """By reason. A sentence with several usages counts once for each."""
    built: int
    attributes: int
    kept: int
    """Questions in the bank that this build did not make."""
    notes: list[str]
    purposes: Sequence[str] = ()
    """Those that these reviews state, the commonest first."""

    def __str__(self) -> str:
        reasons = self.dropped.copy()
        not_applicable = reasons.pop(Reason.NOT_APPLICABLE, 0)
        why = ", ".join(f"{count:,} {reason}" for reason, count in reasons.most_common())
        over = f" over {self.attributes:,} attributes" if self.attributes else ""
        keeping = f", keeping {self.kept:,} earlier questions" if self.kept else ""
        rows = [
            (self.reviews, "reviews"),
            (self.candidates, "candidates"),
            (not_applicable, Reason.NOT_APPLICABLE),
            (reasons.total(), f"dropped: {why}" if why else "dropped"),
            (self.built, f"questions{over}"),
        ]
        if self.purposes:
            more = ", ..." * (len(self.purposes) > PURPOSES_SHOWN)
            shown = ", ".join(self.purposes[:PURPOSES_SHOWN])
            rows.append((len(self.purposes), f"purposes: {shown}{more}"))
        return "\n".join(
            [
                *(f"{count:>9,} {label}" for count, label in rows),
                f"Wrote {self.bank}{keeping}",
                f"Review it with `crschat questions {self.bank}`; "
                "add --dropped to see what fell out.",
            ]
        )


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

    with connect(options.ray) as cluster, open_store(files.target, building=True) as store:
        convert_all(
            [*to_convert(options.model, options.weights), (embedding.MODEL, None)], progress
        )
        generator = load_generator(options.model, options.weights, progress)
        namer = Namer(generator, reading.usual_category, progress)
        embed = Embedder(progress)
        cues, critic = (
            load_cues(generator.screens / CUES),
            Critic(embed, generator.screens / CRITIC),
        )
        if cluster.remote:
            generator = PortableGenerator(generator, options.weights)

        # A domain with a noun of its own needs no subject for each item.
        unnamed = catalog if reading.usual_category == ANYTHING else None
        collector = Collector(store, reading, generator, namer, unnamed, cluster, progress)
        sources = {collector.collect(path) for path in paths}
        store.choose_sources(sources, adding)
        _write(store, generator, cluster, progress)
        vocabulary = set(content_words(" ".join(catalog.attributes if catalog else [])))
        _filter(store, partial(judge, vocabulary, cues), critic, cluster, progress)
        merge(store, _settled_usages(files, adding), embed, progress)
        store.drop_passing_mentions(Reason.PASSING)

        built: Iterable[Question]
        purposes = []
        if domain:
            progress("Finding purposes", 0, None)
            banned = banned_usages(files, True)
            built = domain_questions(store, domain, options.model, embed, critic, banned)
            purposes = [q.usage for q in sorted(built, key=lambda q: -q.support) if q.reviewed]
        else:
            built = usage_questions(store)
        if options.samples:
            built = with_wordings(store, built, generator, options.samples, cluster, progress)
        size = _save(store, files, built, catalog)
        store.purge()
        summary = _summary(store, sources, files.target, size, options.items)
        return replace(summary, purposes=purposes)


def _write(store: Store, generator: Generator, cluster: Cluster, progress: Progress) -> None:
    """Run the generator on each distinct sentence that it has not seen."""
    total, tasks = store.unwritten(generator.identity, SENTENCES_PER_COMMIT)
    done = 0
    if total:
        progress("Writing questions", done, total)
    for written in cluster.map(partial(_generate, generator), tasks, gpu=True):
        store.add_written(generator.identity, written)
        done += len(written)
        progress("Writing questions", done, total)


def _generate(generator: Generator, pairs: Sequence[Pair]) -> list[tuple[Pair, Draft]]:
    return list(zip(pairs, generator.write(pairs), strict=True))


def _filter(
    store: Store,
    rules: Callable[[list[Written]], list[Outcome]],
    critic: Critic,
    cluster: Cluster,
    progress: Progress,
) -> None:
    total, tasks = store.written(CANDIDATES_PER_TASK)

    def outcomes() -> Iterator[Outcome]:
        progress("Filtering", 0, total)
        for done, judged in enumerate(cluster.map(rules, tasks, ordered=True), 1):
            yield from criticised(judged, critic)
            progress("Filtering", min(done * CANDIDATES_PER_TASK, total), total)

    store.replace_outcomes(outcomes())


def _save(
    store: Store, files: BankFiles, built: Iterable[Question], catalog: Catalog | None
) -> int:
    """Returns the bank's size. Its old questions are read last, as a curator may be at work."""
    with store.transaction():
        found = store.stage(built, fresh=True)
        earlier = files.questions()
        if catalog:  # Retraining may have changed what the items and their attributes are called.
            category = catalog.wording.category
            earlier = (replace(q, category=category) for q in respelled(earlier, catalog))
            store.respell_built(respeller(catalog.attributes, catalog.aliases), category)
        if store.stage(earlier, fresh=False) and not found:
            raise CrschatError(
                f"These reviews gave no question, so {files.current} stays as it was: "
                f"`crschat questions {files.target} --dropped` says why."
            )
        store.claim_staged(adding=catalog is not None)
    size = write_in_order(files.target, joined(store.meetings(), banned_usages(files)))
    store.release_lapsed()
    return size


def _summary(
    store: Store, sources: Collection[int], bank: Path, size: int, items: Path | None
) -> Summary:
    files = [source for source in store.sources() if source.id in sources]
    candidates, dropped = store.count_candidates(sources)
    built, attributes = store.count_fresh()
    notes = [note for file in files for note in file.notes if note]
    for earlier in store.sources():
        if earlier.id not in sources and has_changed(earlier):
            name = Path(earlier.path).name
            notes.append(f"{name} has changed, and its old sentences stay until it is given again.")
    if items and not any(file.joined for file in files):
        notes.append(f"No review's item is in {items}.")
    if dropped[Reason.LOW_RATING] > candidates / 2:
        notes += [
            f"Most reviews were skipped for their rating. {Path(file.path).name} rates from "
            f"{file.lowest_rating:g} to {file.highest_rating:g}, and the bar is "
            f"{file.good_rating:g}: --min-rating moves it."
            for file in files
            if file.highest_rating is not None
        ]
    reviews = sum(file.reviews for file in files)
    notes = list(dict.fromkeys(notes))
    return Summary(bank, reviews, candidates, dropped, built, attributes, size - built, notes)


def _settled_usages(files: BankFiles, adding: bool) -> set[str]:
    """Those of the questions that will stay in the bank."""
    return {question.usage for question in files.questions() if question.curated or adding}


def _reading(options: Options) -> Reading:
    forced = noun_phrase(options.category) if options.category else None
    if forced == ANYTHING and (options.category or "").strip().lower() != ANYTHING:
        raise CrschatError('--category takes a few words, such as "tent" or "some jazz".')
    usual = options.domain.catalog.wording.category if options.domain else ANYTHING
    return Reading(options.items, options.text_column, forced, usual, options.min_rating)

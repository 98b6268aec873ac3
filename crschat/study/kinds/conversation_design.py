"""A conversation study's design: who gets which conditions, their domains, and its tasks."""

import json
import math
import shutil
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import closing
from itertools import product
from pathlib import Path
from random import Random
from typing import NamedTuple

from crschat import storage
from crschat.dialogue.chat import Chat
from crschat.domain import FIT, Domain, load_domain
from crschat.errors import CrschatError
from crschat.files import write_bytes
from crschat.questions.bank import to_line
from crschat.storage import BANK, MANIFEST, bank_to_write, expanded, installed_domains
from crschat.study.config import CONFIG, Condition, Config
from crschat.study.pages import Field, numbered
from crschat.study.store import Load, PlanStep, StudyStore, database

COPIES = "domains"
LIST_RATING = Field(
    name="list",
    label="How well does this list suit your task?",
    options=numbered(["Not at all", "Slightly", "Fairly well", "Well", "Very well"]),
    scale=True,
)
SITUATIONS = {
    "studying": "You have an exam next week, and will spend this evening over your notes.",
    "a party": "A dozen friends are coming over on Saturday night to celebrate.",
}
"""They avoid the purpose's name, or a question about it could be answered by matching words."""


class DesignCell(NamedTuple):
    conditions: tuple[int, ...]
    tasks: tuple[int, ...]


def latin_square(size: int) -> list[tuple[int, ...]]:
    """Williams' square: each value is equally often in each place and right after each other.

    An odd size needs the mirrored rows as well.
    """
    first = [(place + 1) // 2 if place % 2 else -(place // 2) % size for place in range(size)]
    rows = [tuple((value + shift) % size for value in first) for shift in range(size)]
    return rows + [row[::-1] for row in rows] if size % 2 and size > 1 else rows


def cells(config: Config) -> dict[str, DesignCell]:
    """Every order of conditions crossed with every order of tasks, by a name such as `2/1`."""
    count = len(config.conditions)
    within = config.conversation.design == "within"
    rows = latin_square(count) if within else [(condition,) for condition in range(count)]
    crossed = product(enumerate(rows, 1), enumerate(latin_square(len(config.tasks)), 1))
    return {f"{r}/{t}": DesignCell(row, tasks) for (r, row), (t, tasks) in crossed}


def assign(config: Config, load: Load, random: Random) -> list[PlanStep]:
    """The conversations of the emptiest cell. A place left by a drop-out is filled first."""
    design = cells(config)
    live: Counter[tuple[int, ...]] = Counter()
    ever: Counter[tuple[int, ...]] = Counter()
    live_tasks: Counter[tuple[int, ...]] = Counter()
    for name, cell in design.items():
        live[cell.conditions] += load.live(name)
        ever[cell.conditions] += load.ever[name]
        live_tasks[cell.tasks] += load.live(name)

    def fullness(name: str) -> tuple[float, ...]:
        row, tasks = design[name]
        return live[row], load.live(name), live_tasks[tasks], ever[row], random.random()

    chosen = min(design, key=fullness)
    row, tasks = design[chosen]
    # Each condition gets equally many conversations; tasks come round again if they must.
    each = math.ceil(len(tasks) / len(row))
    return [
        PlanStep(
            kind="chat",
            unit=chosen,
            condition=config.conditions[row[place // each]].name,
            task=config.tasks[tasks[place % len(tasks)]].name,
            period=place + 1,
        )
        for place in range(each * len(row))
    ]


class Conditions:
    def __init__(self, config: Config, folder: Path, keep: bool) -> None:
        """A study that has begun uses its copies of domains. With `keep`, missing ones are made."""
        self._folder, kept = folder, None
        if database(folder).exists():
            with closing(StudyStore(database(folder))) as store, store.transaction(write=False):
                kept = store.setup("domains") if store.enrolled() else None
        self.copies: dict[str, str] = {}
        """The name of each domain's folder under `COPIES`."""
        self._conditions = {condition.name: condition for condition in config.conditions}
        self.domains: dict[str, Domain] = {}
        """By condition."""
        self.warnings: list[str] = []
        loaded: dict[str, Domain] = {}
        for number, condition in enumerate(config.conditions, 1):
            key = "domain"
            try:
                if condition.domain not in loaded:
                    loaded[condition.domain] = self._load(condition.domain, kept or {}, keep)
                domain = self.domains[condition.name] = loaded[condition.domain]
                key = "policy"
                domain.policy(condition.policy)
                key = "wording"
                self._prepare(condition, domain)
            except CrschatError as error:
                place = f"conditions.{key} (conditions #{number})"
                raise CrschatError(f"{folder / CONFIG}: {place}: {error}") from error
        known = {purpose for domain in loaded.values() for purpose in domain.purposes}
        for task in config.tasks:
            if task.purpose and task.purpose not in known:
                self.warnings.append(
                    f"No domain has {task.purpose!r}, the purpose of the task {task.name!r}, so "
                    "simulated participants draw one at random."
                )

    def start(self, name: str, likes: Iterable[str] = (), seed: int = 0) -> Chat:
        condition = self._conditions[name]
        return self.domains[name].start(
            likes=likes,
            policy=condition.policy,
            pace=condition.pace,
            wording=condition.wording,
            seed=seed,
        )

    def remove_other_copies(self) -> None:
        """Those of earlier starts, which nobody joined."""
        for copy in (self._folder / COPIES).glob("*-" + "[0-9a-f]" * 16):
            if copy.name not in self.copies.values():
                shutil.rmtree(copy, ignore_errors=True)

    def _load(self, name: str, kept: Mapping[str, str], keep: bool) -> Domain:
        if name in kept and _is_intact(copy := self._folder / COPIES / kept[name]):
            domain = Domain(copy)
        else:
            beside = self._folder / expanded(name)
            domain = load_domain(beside if (beside / MANIFEST).is_file() else name)
            if not keep:
                return domain
            domain = Domain(_copy(domain, self._folder / COPIES))
        self.copies[name] = domain.folder.name
        return domain

    def _prepare(self, condition: Condition, domain: Domain) -> None:
        name = condition.domain
        if condition.wording == "usage" and not domain.purposes:
            self.warnings.append(
                f"{name} has no purposes, so the condition {condition.name!r} will only ask plain "
                f"questions; `crschat build-questions REVIEWS --domain {name}` finds some."
            )
        self.start(condition.name).next()


def _copy(domain: Domain, copies: Path) -> Path:
    """A copy is named after its content, so a second process never alters one that is in use."""
    with storage.reading(domain.folder, MANIFEST):
        manifest = (domain.folder / MANIFEST).read_bytes()
    bank = "".join(map(to_line, domain.bank)).encode()
    # The manifest names the other files by their checksums, which loading verifies.
    copy = copies / f"{domain.name[:60]}-{storage.checksum(manifest + bank)}"

    def write(file: str, content: bytes) -> None:
        write_bytes(copy / file, content, private=True)  # a domain may hold its users' histories

    if not _is_intact(copy):
        for file in domain.manifest.files:
            write(file, storage.read_part(domain.folder, file))
        for folder in (domain.folder, bank_to_write(domain.folder).parent):
            for fit in folder.glob(f"{FIT}.*.safetensors"):
                with storage.reading(folder, fit.name):
                    write(fit.name, fit.read_bytes())
        write(BANK, bank)
        write(MANIFEST, manifest)
    return copy


def _is_intact(copy: Path) -> bool:
    try:
        content = (copy / MANIFEST).read_bytes() + (copy / BANK).read_bytes()
        whole = all((copy / file).is_file() for file in storage.read_manifest(copy).files)
    except (OSError, CrschatError):
        return False
    return whole and copy.name.endswith(storage.checksum(content))


def blanks(name: str) -> dict[str, str]:
    """The parts of the starter that depend on its domain, as TOML."""
    domain = load_domain(name)
    words, purposes = domain.catalog.wording, domain.catalog.purposes
    known = [each for each in SITUATIONS if each in purposes.names]
    purpose = next(iter(known + purposes.commonest(1)), None)
    if known:
        situation = f"{SITUATIONS[known[0]]} Find {words.category} to suit that."
    elif purpose:
        situation = f"You want {words.category} for {purpose}. Find something new that suits it."
    else:
        situation = "Some friends are coming over this weekend. Find something to enjoy with them."
    texts = {
        "domain": name if name in installed_domains() else str(domain.folder),
        "situation": situation,
        "own": f"Think of a real occasion in the next few weeks for which you will want "
        f"{words.category}. Find something new that suits it.",
        "knowledge": f"How well can you tell genres and styles of {words.items} apart by name?",
    }
    line = (
        f"purpose = {_quoted(purpose)}   # that of the pilot's simulated participants\n"
        if purpose
        else ""
    )
    return {key: _quoted(text) for key, text in texts.items()} | {"purpose": line}


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)

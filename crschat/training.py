"""From a user's files to a domain on disk."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from crschat import storage
from crschat.catalog.attributes import OVERRIDES_TEMPLATE, clean, read_overrides
from crschat.catalog.catalog import Dataset, Wording, is_link
from crschat.catalog.kinds import load_kind
from crschat.catalog.purpose_fit import read_labels
from crschat.catalog.purposes import Labels
from crschat.catalog.raw import FileOptions, Report
from crschat.catalog.sources import find_data, gather
from crschat.catalog.sources.plain import read_files
from crschat.domain import Domain, save_domain
from crschat.errors import CrschatError
from crschat.files import check_writable, write_text
from crschat.language.english import plural, with_article
from crschat.progress import Progress, silent
from crschat.questions import store
from crschat.recommender.new_items import with_new_items_placed
from crschat.recommender.plus.policy import UpsRecPlus, fit_plus
from crschat.recommender.policy import Policy
from crschat.recommender.registry import DEFAULT_POLICY, policy_class, train_policy, weights_owner
from crschat.storage import (
    BANK,
    MANIFEST,
    MODELS,
    expanded,
    shadowed_bank,
    takes_shipped_bank,
    user_domains,
)

OVERRIDES = "overrides.csv"
REPORT = "training-report.txt"

_NAME = re.compile(r"\w(?:[\w .-]{0,58}\w)?")


@dataclass(frozen=True)
class TrainingRequest:
    """The arguments of `crschat train`, under the names of its flags."""

    name: str
    data: str | None = None
    items: Path | None = None
    interactions: Path | None = None
    out: Path | None = None
    overrides: Path | None = None
    purposes: tuple[Path, ...] = ()
    policies: tuple[str, ...] = ()
    """To train as well as the default one."""
    seed: int = 0
    kind: str | None = None
    noun: str | None = None
    question: str | None = None
    histories: bool = True
    options: FileOptions = field(default_factory=FileOptions)

    @classmethod
    def of(cls, flags: Mapping[str, Any]) -> "TrainingRequest":
        """A flag that was not given is None, and one that can be repeated is a list."""
        given = {
            k: tuple(v) if isinstance(v, list) else v for k, v in flags.items() if v is not None
        }
        own: dict[str, Any] = {f.name: given[f.name] for f in fields(cls) if f.name in given}
        return cls(**own, options=FileOptions.among(given))

    @property
    def folder(self) -> Path:
        return expanded(self.out) if self.out else user_domains() / self.name

    def command(self) -> str:
        """How to train this again. A domain meant for sharing names none of its maker's paths."""
        flags = asdict(self) | asdict(self.options)
        if self.data and Path(self.data).exists():
            flags["data"] = Path(self.data)
        if not self.histories:  # `crschat update` needs only how the files were read
            flags = {"data": "DIR"} if self.data else {"items": "FILE", "interactions": "FILE"}
            flags |= {"kind": self.kind, "purposes": ()} | asdict(self.options)
        words = ["crschat", "train", self.name]
        for column in flags["attribute_columns"]:
            words += ["--attribute-column", column]
        for flag in ("purposes", "tags"):
            for path in flags[flag]:
                words += [f"--{flag}", str(path.resolve()) if self.histories else "FILE"]
        words += ["--keep-unavailable"] * self.options.keep_unavailable
        for flag, value in flags.items():
            if type(value) in (str, int, float) or isinstance(value, Path):
                text = str(value.resolve() if isinstance(value, Path) else value)
                if flag != "name" and (flag, value) != ("seed", 0):
                    words += [f"--{flag.replace('_', '-')}", text]
        return shlex.join(words)


@dataclass(frozen=True)
class Prepared:
    """Cleaned data that is ready to train on."""

    request: TrainingRequest
    data: Dataset
    origin: str
    report: Report
    labels: Labels

    def describe(self, examples: int | None = None) -> Iterator[str]:
        yield from self.report.lines(examples)
        catalog, likes = self.data.catalog, self.data.likes
        yield (
            f"{self.request.name}: {likes.shape[0]:,} users, {len(catalog.ids):,} items, "
            f"{likes.nnz:,} likes, {len(catalog.attributes):,} attributes "
            f"({int(catalog.askable.sum()):,} to ask about)"
        )
        wording = catalog.wording
        name = catalog.attributes[int(catalog.askable.argmax())]
        sample = wording.question.replace("{}", wording.phrases.get(name, name))
        yield f"It will speak of {wording.items} and ask, say, “{sample}” (change with --kind)"


def prepare(request: TrainingRequest, progress: Progress = silent) -> Prepared:
    """Read and clean the data. Nothing is written."""
    _check(request)
    rules = request.overrides or request.folder / OVERRIDES
    edits = read_overrides(rules) if request.overrides or rules.is_file() else None
    if request.items:
        raw = read_files(request.items, request.interactions, request.options, Report(progress))
    else:
        raw = gather(find_data(request.data or "", progress), request.options, progress)
    raw.kind = request.kind or raw.kind
    data = clean(raw, edits)
    catalog = replace(data.catalog, wording=_reworded(data.catalog.wording, request))

    bare = np.flatnonzero(np.diff(catalog.has.indptr) == 0)
    raw.report.add("Items kept with no attributes", (catalog.names[item] for item in bare))
    if data.users:
        unliked = np.flatnonzero(data.likes.sum(axis=0) == 0)
        raw.report.add("Items kept with no likes", (catalog.names[item] for item in unliked))
    labels = read_labels(request.purposes, catalog, raw.report)
    raw.report.count("Purposes in the purposes file", len(labels.names))
    return Prepared(request, replace(data, catalog=catalog), raw.origin, raw.report, labels)


def train(prepared: Prepared, progress: Progress = silent) -> list[str]:
    """Train the policies and write the domain. Returns the closing report."""
    request, folder = prepared.request, prepared.request.folder
    check_writable(folder)
    earlier = storage.earlier_manifest(folder)
    placed = with_new_items_placed(prepared.data, request.seed)
    model, validation = fit_plus(placed, request.seed, progress)
    policies: dict[str, Policy] = {DEFAULT_POLICY: UpsRecPlus(placed.catalog, model.weights)}
    for name in map(weights_owner, request.policies):
        policies[name] = policies.get(name) or train_policy(name, placed, request.seed, progress)
    _settle_bank(prepared, earlier)
    saved = save_domain(
        folder,
        prepared.data,
        policies,
        prepared.origin,
        request.histories,
        request.command(),
        prepared.labels,
    )
    Domain(folder).store_purposes(folder)
    lines = validation.lines() if validation else []
    for name in earlier.policies if earlier else ():
        if name not in saved.policies:
            lines.append(
                f"The earlier {name} does not fit this data: add --policy {name} to have it."
            )
    if request.histories:  # the report quotes the data, so it stays out of a domain for sharing
        write_text(folder / REPORT, "\n".join([*prepared.describe(), *lines, ""]))
        if not (folder / OVERRIDES).exists():
            write_text(folder / OVERRIDES, OVERRIDES_TEMPLATE)
        lines.append(f"Every change is listed in {REPORT}; overrule them in {OVERRIDES}.")
    else:
        (folder / REPORT).unlink(missing_ok=True)
    domain = shlex.quote(str(folder.resolve()) if request.out else request.name)
    return [*lines, f"Saved in {folder}. Play it: crschat play --domain {domain}"]


def _settle_bank(prepared: Prepared, earlier: storage.Manifest | None) -> None:
    """A folder keeps only a bank that is about its items, and one for sharing no evidence."""
    folder = prepared.request.folder
    bank, aside = folder / BANK, shadowed_bank(folder.name)
    if not bank.exists():
        store.forget_evidence(bank)
    elif folder.parent == user_domains() and (MODELS / folder.name / MANIFEST).exists():
        was_shipped = not earlier or takes_shipped_bank(folder.name, earlier.origin)
        if was_shipped and not (takes_shipped_bank(folder.name, prepared.origin) or aside.exists()):
            store.move_bank(bank, aside)
    if not prepared.request.histories:
        for evidence in folder.glob("*.evidence.db"):
            store.keep_apart(folder / evidence.name.replace(".evidence.db", ".jsonl"))


def _check(request: TrainingRequest) -> None:
    if not _NAME.fullmatch(request.name):
        raise CrschatError(
            f"{request.name[:70]!r} cannot name a domain: use up to 60 letters, digits and dashes, "
            "and --out for a folder."
        )
    if bool(request.data) == bool(request.items) or (request.data and request.interactions):
        raise CrschatError("Give either --data DIR, or --items FILE with any --interactions FILE.")
    if request.question is not None and request.question.count("{}") != 1:
        raise CrschatError('--question needs one {} for the attribute, as in "Do you like {}?".')
    link = request.options.link
    if link and (request.options.link_column or not is_link(re.sub(r"\{[^{}]*\}", "x", link))):
        raise CrschatError("Give either --link-column, or --link as in https://shop.test/{id}.")
    if request.options.attribute_separator == "":
        raise CrschatError("--attribute-separator cannot be empty.")
    for policy in request.policies:
        policy_class(policy)
    load_kind(request.kind or "general")


def _reworded(wording: Wording, request: TrainingRequest) -> Wording:
    if request.noun:
        item, _, items = (part.strip() for part in request.noun.partition("/"))
        items = items or plural(item)
        wording = replace(wording, item=item, items=items, category=with_article(item))
    return replace(wording, question=request.question or wording.question)

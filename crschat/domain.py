"""A domain: a catalogue, its trained policies and its question bank, kept in one folder."""

import json
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError
from scipy.sparse import csr_array

from crschat import storage
from crschat.catalog.catalog import Catalog, Dataset, Facts, Wording, row
from crschat.catalog.purposes import Labels, Purposes, Space
from crschat.dialogue.chat import Chat
from crschat.dialogue.conversation import ItemRef
from crschat.dialogue.turns import Phrasebook, Style
from crschat.errors import MALFORMED, CrschatError
from crschat.files import read_bytes, write_bytes
from crschat.questions.bank import Question, read_bank, respelled, reviews_by_purpose
from crschat.recommender.policy import Evidence, Pace, Policy, Seeking, Weights
from crschat.recommender.registry import DEFAULT_POLICY, POLICIES, load_policy, weights_owner
from crschat.storage import MANIFEST, bank_to_read, bank_to_write, find_domain

if TYPE_CHECKING:
    from crschat.dialogue.libraries import Library

FIT = "purpose-fit"
_LISTS = ("ids", "names", "attributes")


class Domain:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.name = self.folder.name
        self.manifest = storage.read_manifest(self.folder)
        self.bare_catalog = self._read_catalog()
        """Without its purposes, which rest on the bank."""
        self._policies: dict[str, Policy] = {}

    @cached_property
    def catalog(self) -> Catalog:
        purposes = self._stored_purposes() or self.estimate_purposes(self.bank)
        return replace(self.bare_catalog, purposes=purposes.without(self.banned))

    @property
    def banned(self) -> set[str]:
        """The purposes and groups whose own question a curator has banned."""
        return {q.usage for q in self.bank if q.status == "banned" and not q.attribute}

    @property
    def policies(self) -> list[str]:
        """The names of the trained policies."""
        return list(self.manifest.policies)

    @property
    def purposes(self) -> list[str]:
        """What its items may be wanted for."""
        return list(self.catalog.purposes.names)

    def policy(self, name: str = DEFAULT_POLICY) -> Policy:
        if name not in self._policies:
            self._policies[name] = self._load_policy(name, self.catalog)
        return self._policies[name]

    def weights_file(self, policy: str) -> str:
        if not (file := self.manifest.policies.get(weights_owner(policy))):
            raise CrschatError(
                f"The domain {self.name} has no trained {policy}: "
                f"run `{self.manifest.command} --policy {shlex.quote(policy)}`."
            )
        return file

    @cached_property
    def users(self) -> dict[str, int]:
        """Rows by user id; empty in a domain that keeps no histories."""
        if "users" not in self.manifest.parts:
            return {}
        with self._part("users") as content:
            return {
                user: position for position, user in enumerate(storage.texts(json.loads(content)))
            }

    @cached_property
    def likes(self) -> csr_array:
        """Users x items."""
        if not self.users:
            return csr_array((0, len(self.catalog.ids)), dtype=np.float32)
        return self._matrix("likes", len(self.users), len(self.catalog.ids))

    @cached_property
    def rated_low(self) -> csr_array:
        """Users x items: ratings too low for a like."""
        if "rated-low" not in self.manifest.parts:
            return csr_array(self.likes.shape, dtype=np.float32)
        return self._matrix("rated-low", *self.likes.shape)

    def history(self, user: str) -> tuple[int, tuple[int, ...]]:
        """A known user's row in the training data, and the items that they like."""
        if not self.users:
            raise CrschatError(
                f"The domain {self.name} holds no users' histories: "
                "name some likes instead, or train it yourself with `crschat train`."
            )
        if (position := self.users.get(str(user))) is None:
            raise CrschatError(
                f"No user {user!r} likes anything in {self.name}: "
                f"give an id from its interactions, such as {next(iter(self.users))!r}."
            )
        return position, tuple(row(self.likes, position).tolist())

    @cached_property
    def questions(self) -> list[Question]:
        """Those of the bank that are not banned, best supported first."""
        return sorted((q for q in self.bank if q.status != "banned"), key=lambda q: -q.support)

    @cached_property
    def bank(self) -> list[Question]:
        path = bank_to_read(self.folder)
        return list(respelled(read_bank(path), self.bare_catalog)) if path else []

    @cached_property
    def words(self) -> Phrasebook:
        return Phrasebook(
            self.catalog, self.bank, ever_liked=self.manifest.counts.get("likes") != 0
        )

    def read_library(self, path: str | Path) -> "Library":
        """What a person's export from Spotify, Last.fm or Letterboxd says of these items."""
        from crschat.dialogue.libraries import read_library

        return read_library(Path(path), self.catalog)

    def start(
        self,
        likes: Iterable[ItemRef] = (),
        user: str | None = None,
        policy: str = DEFAULT_POLICY,
        pace: Pace = "balanced",
        seeking: Seeking = "several",
        seed: int = 0,
        *,
        wording: Style = "usage",
        dislikes: Iterable[ItemRef] = (),
        known: Iterable[ItemRef] = (),
        purposes: Iterable[str] = (),
    ) -> Chat:
        """Begin a conversation with a known user, someone who names some likes, or a stranger."""
        position, history = (None, ()) if user is None else self.history(user)
        return Chat(
            self.policy(policy),
            self.words,
            likes=likes,
            dislikes=dislikes,
            known=known,
            purposes=purposes,
            user=position,
            history=history,
            withheld=() if position is None else row(self.rated_low, position).tolist(),
            pace=pace,
            seeking=seeking,
            wording=wording,
            seed=seed,
        )

    @cached_property
    def labels(self) -> Labels:
        """The purposes file that it was trained with."""
        if "purposes" not in self.manifest.parts:
            return Labels()
        with self._part("purposes") as content:
            return Labels(**json.loads(content))

    @cached_property
    def space(self) -> Space:
        return space_of(self._load_policy(DEFAULT_POLICY, self.bare_catalog))

    def estimate_purposes(self, questions: Sequence[Question]) -> Purposes:
        """The purposes that the domain would have with this bank."""
        labels, reviews = self.labels, reviews_by_purpose(questions)
        if not (labels.names or reviews) or DEFAULT_POLICY not in self.policies:
            return Purposes()
        from crschat.catalog.purpose_fit import estimate  # slow to load, and a chat seldom needs it

        aliases = {alias: q.usage for q in questions if q.reviewed for alias in q.aliases}
        reviews = {usage: said for usage, said in reviews.items() if usage not in labels.aliases}
        return estimate(self.bare_catalog, self.space, labels, reviews, aliases)

    def store_purposes(self, folder: Path | None = None) -> None:
        """Keep the estimate beside the bank, so that a chat need not wait for it."""
        folder = folder or bank_to_write(self.folder).parent
        name, purposes = self._fit_file(), self.estimate_purposes(self.bank)
        if purposes.names:
            write_bytes(folder / name, purposes.to_bytes())
        for stale in folder.glob(f"{FIT}.*.safetensors"):
            if stale.name != name:
                stale.unlink(missing_ok=True)

    def _stored_purposes(self) -> Purposes | None:
        name = self._fit_file()
        for folder in (self.folder, bank_to_write(self.folder).parent):
            # It is only a cache: one that is missing or damaged is estimated again.
            with suppress(OSError, CrschatError, SafetensorError, *MALFORMED):
                purposes = Purposes.from_bytes(read_bytes(folder / name, storage.MAX_PART_BYTES))
                if purposes.fit.shape == (len(purposes.names), len(self.bare_catalog.ids)):
                    return purposes
        return None

    def _fit_file(self) -> str:
        """Named after all that the estimate rests on."""
        aliases = [q.aliases for q in self.bank if q.reviewed]
        weights = self.manifest.policies.get(DEFAULT_POLICY)
        inputs = [self.manifest.parts, weights, reviews_by_purpose(self.bank), aliases]
        return f"{FIT}.{storage.checksum(json.dumps(inputs, default=vars).encode())}.safetensors"

    def weights(self, policy: str) -> Weights:
        with storage.reading(self.folder, file := self.weights_file(policy)):
            return safetensors.numpy.load(storage.read_part(self.folder, file))

    def _load_policy(self, name: str, catalog: Catalog) -> Policy:
        with storage.reading(self.folder, self.weights_file(name)):
            policy = load_policy(name, catalog, self.weights(name))
            # Weights of the wrong shape show only in use. A plug-in's errors are its own.
            if name in POLICIES:
                policy.consider(Evidence()).scores.reshape(len(catalog.ids))
        return policy

    @contextmanager
    def _part(self, part: str) -> Iterator[bytes]:
        """A data file's content. What goes wrong in taking it apart is blamed on that file."""
        with storage.reading(self.folder, MANIFEST):
            file = self.manifest.parts[part]
        with storage.reading(self.folder, file):
            yield storage.read_part(self.folder, file)

    def _read_catalog(self) -> Catalog:
        with storage.reading(self.folder, MANIFEST):
            wording = _wording(self.manifest.wording)
        with self._part("catalog") as content:
            stored = json.loads(content)
            ids, names, attributes = (storage.texts(stored[key]) for key in _LISTS)
            has = self._matrix("has", len(ids), len(attributes))
            unspoken, aliases = frozenset(stored["unspoken"]), stored["aliases"]
            if len(names) != len(ids) or not {*aliases.values()} <= {*attributes}:
                raise ValueError
            facts = Facts.from_json(stored["facts"], len(ids)) if "facts" in stored else Facts()
            gone = {*storage.texts(stored.get("withdrawn", []))}
            withdrawn = tuple(at for at, item in enumerate(ids) if item in gone) if gone else ()
        catalog = Catalog(ids, names, attributes, has, unspoken, aliases, wording, facts=facts)
        return replace(catalog, withdrawn=withdrawn)

    def _matrix(self, part: str, height: int, width: int) -> csr_array:
        with self._part(part) as content:
            arrays = safetensors.numpy.load(content)
            values = np.ones(len(arrays["indices"]), dtype=np.float32)
            matrix = csr_array((values, arrays["indices"], arrays["indptr"]), shape=(height, width))
            matrix.check_format()  # or SciPy would read and write out of bounds
        return matrix


def load_domain(name_or_folder: str | Path) -> Domain:
    """Open an installed domain by name, or a folder written by `crschat train`."""
    return Domain(find_domain(name_or_folder))


def space_of(policy: Policy) -> Space:
    return Space(policy.consider(Evidence()).scores, policy.weights["items"].astype(np.float32))


def save_domain(
    folder: Path,
    data: Dataset,
    policies: Mapping[str, Policy],
    origin: str,
    keep_users: bool = True,
    command: str = "crschat train NAME --data DIR",
    labels: Labels | None = None,
    revises: storage.Manifest | None = None,
) -> storage.Manifest:
    """Write a domain, all or nothing. Earlier policies stay if they were trained on this data.

    So do those of the version that it `revises`.
    """
    catalog, contents = data.catalog, {}

    def add(part: str, suffix: str, content: bytes) -> str:
        contents[file := storage.part_name(part, suffix, content)] = content
        return file

    has, likes = _matrix_bytes(catalog.has), _matrix_bytes(data.likes)
    parts = {"catalog": add("catalog", "json", _catalog_bytes(catalog))}
    parts["has"] = add("has", "safetensors", has)
    if labels and labels.names:
        parts["purposes"] = add("purposes", "json", _json_bytes(vars(labels)))
    if keep_users:
        parts["users"] = add("users", "json", _json_bytes(data.users))
        parts["likes"] = add("likes", "safetensors", likes)
        if data.rated_low is not None and data.rated_low.nnz:
            parts["rated-low"] = add("rated-low", "safetensors", _matrix_bytes(data.rated_low))

    shape = [catalog.ids, catalog.attributes, sorted(catalog.unspoken), keep_users]
    fingerprint = storage.checksum(_json_bytes(shape) + has + likes)
    earlier = storage.earlier_manifest(folder)
    files = dict(earlier.policies) if earlier and earlier.fingerprint == fingerprint else {}
    files |= revises.policies if revises else {}
    for name, policy in policies.items():
        kept = {k: v for k, v in policy.weights.items() if keep_users or not k.startswith("user.")}
        files[name] = add(name, "safetensors", weight_bytes(kept))

    counts = {
        "items": len(catalog.ids) - len(catalog.withdrawn),
        "attributes": len(catalog.attributes),
        "users": len(data.users),
        "likes": int(data.likes[: len(data.users)].nnz),
    }
    if revises and not keep_users:
        counts |= {what: revises.counts[what] for what in ("users", "likes")}
    wording = asdict(catalog.wording)
    manifest = storage.Manifest(origin, command, counts, wording, fingerprint, parts, files)
    storage.commit(folder, manifest, contents)
    return manifest


def _catalog_bytes(catalog: Catalog) -> bytes:
    stored = {key: getattr(catalog, key) for key in _LISTS}
    stored["unspoken"] = sorted(catalog.unspoken)
    stored["aliases"] = dict(sorted(catalog.aliases.items()))
    if catalog.facts.texts or catalog.facts.numbers:
        stored["facts"] = catalog.facts.as_json()
    if catalog.withdrawn:
        stored["withdrawn"] = [catalog.ids[item] for item in catalog.withdrawn]
    return _json_bytes(stored)


def _wording(stored: Mapping[str, Any]) -> Wording:
    wording = Wording(**stored)
    texts = [wording.item, wording.items, wording.category, wording.question, wording.link or ""]
    storage.texts([*texts, *wording.phrases.values()])
    # The chat opens this link, and a domain may come from anyone.
    if wording.link and urlsplit(wording.link).scheme not in ("http", "https"):
        raise ValueError
    return wording


def _json_bytes(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def _matrix_bytes(matrix: csr_array) -> bytes:
    parts = {"indices": matrix.indices, "indptr": matrix.indptr}
    return weight_bytes({name: part.astype(np.int32) for name, part in parts.items()})


def weight_bytes(weights: Weights) -> bytes:
    # safetensors writes an array's memory as it lies, so a transposed view must be copied first.
    return safetensors.numpy.save({k: np.asarray(v, order="C") for k, v in weights.items()})

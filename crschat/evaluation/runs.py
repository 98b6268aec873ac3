"""Training and playing what an experiment needs, in tasks that any machine can take.

Weights and records are kept on disk, under a hash of the code and data behind them, so that a
killed run resumes. One that is missing or damaged is simply made again.
"""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
import safetensors.numpy
from filelock import FileLock, Timeout

from crschat.catalog.catalog import Catalog, Dataset
from crschat.cluster import Cluster, Cores, cores
from crschat.domain import weight_bytes
from crschat.errors import CrschatError
from crschat.evaluation.protocols import Experiment, Records, cases_for, record, split_off_test
from crschat.files import write_bytes
from crschat.progress import Progress, silent
from crschat.recommender.policy import Policy, Weights
from crschat.recommender.registry import load_policy, module_of, train_policy, weights_owner
from crschat.recommender.simulation import FEWEST_ITEMS_TO_SPREAD, Case, Rule
from crschat.storage import home

CHUNK = 150
CHECKSUM_BYTES = 32
PLAYING = ("crschat.recommender", "crschat.catalog.catalog", "crschat.evaluation.protocols")
"""The code that every result depends on."""


class Training:
    """A task: the weights that a policy plays on."""

    def __init__(self, policy: str, data: Dataset, seed: int) -> None:
        self.owner, self.data, self.seed = weights_owner(policy), data, seed
        self.code = of_code(self.owner)
        key = fingerprint(self.owner, self.code, _of_data(data), seed)
        self.path = place("weights", self.owner, key)

    def run(self, progress: Progress = silent) -> tuple[Path, Weights]:
        def labelled(stage: str, done: int, total: int | None) -> None:
            progress(f"{self.owner}, seed {self.seed}: {stage}", done, total)

        _check_code(self.owner, self.code)
        return self.path, train_policy(self.owner, self.data, self.seed, labelled).weights


class Chunk:
    """A task: some of one policy's conversations on one seed, under each rule that is `missing`."""

    def __init__(self, policy: str, training: Training, cases: list[Case], key: str) -> None:
        self.policy, self.code, self.cases, self.key = policy, of_code(policy), cases, key
        self.seed, self.weights_path = training.seed, training.path
        self.folder = place("records", policy, fingerprint(policy, self.code, training.path.name))
        self.records: dict[Rule, Records] = {}
        self.missing: list[Rule] = []

    def look_up(self, rule: Rule) -> None:
        stored = Records(**arrays) if (arrays := read(self._path(rule))) else None
        if stored and (isinstance(rule, str) or stored.asked.shape[1] > rule):
            self.records[rule] = stored
        else:
            self.missing.append(rule)

    def keep(self, played: Sequence[Records]) -> None:
        for rule, records in zip(self.missing, played, strict=True):
            self.records[rule] = Records(**write(self._path(rule), vars(records)))

    def under(self, rule: Rule) -> Records:
        if isinstance(rule, str):
            return self.records[rule]
        (longest,) = self.records.values()
        return longest.cut_short(rule)

    def _path(self, rule: Rule) -> Path:
        return self.folder / f"{'budget' if isinstance(rule, int) else rule}-{self.key}"


def run(
    data: Dataset, experiment: Experiment, progress: Progress, cluster: Cluster | None
) -> list[Chunk]:
    """Train and play what the cache lacks. Other processes see no files: this one keeps all."""
    if not (cluster and cluster.remote):
        pays = cores() > 1 and len(data.catalog.ids) >= FEWEST_ITEMS_TO_SPREAD
        cluster = Cores() if pays else None
    rules = (max(experiment.questions),) if experiment.protocol == "budget" else experiment.paces
    chunks, trainings = [], {}
    for seed in experiment.seeds:
        known, test = split_off_test(data, experiment.split, seed, experiment.validation)
        cases = cases_for(known, test, experiment, seed)
        parts = (cases[start : start + CHUNK] for start in range(0, len(cases), CHUNK))
        keyed = {_of_cases(part): part for part in parts}
        for policy in experiment.policies:
            training = Training(policy, known, seed)
            trainings[training.path] = training
            chunks += [Chunk(policy, training, part, key) for key, part in keyed.items()]
    for chunk, rule in product(chunks, rules):
        chunk.look_up(rule)
    if gaps := [chunk for chunk in chunks if chunk.missing]:
        needed = {chunk.weights_path: trainings[chunk.weights_path] for chunk in gaps}
        weights = _trained(needed, cluster, progress)
        _play(data.catalog, weights, gaps, cluster or Cluster(), progress)
    return chunks


def trained_policy(name: str, data: Dataset, seed: int, progress: Progress) -> Policy:
    training = Training(name, data, seed)
    (weights,) = _trained({training.path: training}, None, progress).values()
    return load_policy(name, data.catalog, weights)


def _trained(
    trainings: dict[Path, Training], cluster: Cluster | None, progress: Progress
) -> dict[Path, Weights]:
    weights, tasks = {}, []
    with ExitStack() as locks:
        for path in sorted(trainings):  # in one order, lest two runs block each other
            if (stored := read(path)) is None:
                locks.enter_context(locked(path, trainings[path].owner, progress))
                stored = read(path)  # another run may have trained them meanwhile
            if stored is None:
                tasks.append(trainings[path])
            else:
                weights[path] = stored
        # A lone training spreads its own work over this machine's cores.
        if cluster and (cluster.remote or len(tasks) > 1):
            done, report = cluster.map(Training.run, tasks), progress
        else:
            done, report = (task.run(progress) for task in tasks), silent
        report("Training", len(weights), len(trainings))
        for path, trained in done:
            weights[path] = write(path, trained)
            report("Training", len(weights), len(trainings))
    return weights


def _play(
    catalog: Catalog,
    weights: dict[Path, Weights],
    chunks: list[Chunk],
    cluster: Cluster,
    progress: Progress,
) -> None:
    total = sum(len(chunk.cases) for chunk in chunks)
    progress("Playing", done := 0, total)
    # A cluster gets all weights once. This machine's workers get them with each task.
    for sent in [weights] if cluster.remote else [{path: w} for path, w in weights.items()]:
        tasks = [task for task in enumerate(chunks) if task[1].weights_path in sent]
        for number, played in cluster.map(_Player(catalog, sent), tasks):
            chunks[number].keep(played)
            progress("Playing", done := done + len(chunks[number].cases), total)


class _Player:
    """It keeps the policy that it loaded last, as the next chunk is mostly for the same one."""

    def __init__(self, catalog: Catalog, weights: dict[Path, Weights]) -> None:
        self._catalog, self._weights = catalog, weights
        self._loaded: dict[Path, Policy] = {}

    def __call__(self, task: tuple[int, Chunk]) -> tuple[int, list[Records]]:
        number, chunk = task
        _check_code(chunk.policy, chunk.code)
        if chunk.folder not in self._loaded:
            # Ray lends arrays read-only, and a policy may write to its own.
            own = {name: array.copy() for name, array in self._weights[chunk.weights_path].items()}
            self._loaded = {chunk.folder: load_policy(chunk.policy, self._catalog, own)}
        return number, record(self._loaded[chunk.folder], chunk.cases, chunk.missing)


def _check_code(policy: str, code: str) -> None:
    if of_code(policy) != code:
        raise CrschatError(f"A worker has other code for {policy}: install the same on every node.")


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


@lru_cache(maxsize=1)
def _of_data(data: Dataset) -> str:
    catalog = data.catalog
    arrays = [part for m in (data.likes, catalog.has) for part in (m.indptr, m.indices)]
    hashes = [hashlib.sha256(array.astype(np.int64)).digest() for array in arrays]
    names = data.users, catalog.ids, catalog.names, catalog.attributes, sorted(catalog.unspoken)
    return fingerprint(hashes, names)


def _of_cases(cases: Sequence[Case]) -> str:
    users = [(sorted(c.user.targets), c.user.seed, float(c.user.noise)) for c in cases]
    return fingerprint(users, [(case.person, case.evidence) for case in cases])


def of_code(policy: str) -> str:
    """Of crschat's recommender and, for a plug-in, of the whole package that it lives in."""
    package = module_of(policy).partition(".")[0]
    return fingerprint([_of_files(name) for name in sorted({*PLAYING, package} - {"crschat"})])


@cache
def _of_files(module: str) -> str:
    spec = find_spec(module)
    folders = map(Path, spec.submodule_search_locations or ()) if spec else ()
    files = [file for folder in folders for file in sorted(folder.rglob("*.py"))]
    if spec and spec.origin and spec.has_location and not files:
        files = [Path(spec.origin)]
    return fingerprint([file.read_bytes() for file in files])


def place(kind: str, policy: str, key: str) -> Path:
    label = re.sub(r"[^\w-]+", "_", policy, flags=re.ASCII)[:60]
    return home() / "cache" / "evaluate" / kind / f"{label}-{key}"


def read(path: Path) -> Weights | None:
    try:
        content = path.read_bytes()
    except OSError:
        return None
    checksum, arrays = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
    return safetensors.numpy.load(arrays) if checksum == hashlib.sha256(arrays).digest() else None


def write(path: Path, arrays: Weights) -> Weights:
    """Returns the arrays as a later run will read them."""
    content = weight_bytes(arrays)
    write_bytes(path, hashlib.sha256(content).digest() + content)
    return safetensors.numpy.load(content)


@contextmanager
def locked(path: Path, owner: str, progress: Progress) -> Iterator[None]:
    """Keep others from training the same weights. This fails at once on a read-only home."""
    lock = FileLock(path.with_name(f".{path.name}.lock"))
    with ExitStack() as stack:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(lock.acquire(blocking=False))
            except Timeout:
                progress(f"Waiting for another run to train {owner}", 0, None)
                stack.enter_context(lock)
        except OSError as error:
            raise CrschatError(
                f"Cannot write in {path.parent}: {error.strerror or error}. "
                "Set CRSCHAT_HOME to a folder that has room and can be written."
            ) from error
        yield

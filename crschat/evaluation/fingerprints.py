"""Hashes of the code and data behind a result, so that a stale one is never taken for new."""

import ast
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.abc import InspectLoader
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, resolve_name
from pathlib import Path

import numpy as np

from crschat.catalog.catalog import Dataset
from crschat.recommender.simulation import Case

PLUMBING = {"crschat.errors", "crschat.files", "crschat.locations", "crschat.progress"}
"""No result depends on these."""


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def of_data(data: Dataset) -> str:
    catalog = data.catalog
    arrays = [part for m in (data.likes, catalog.has) for part in (m.indptr, m.indices)]
    hashes = [hashlib.sha256(array.astype(np.int64)).digest() for array in arrays]
    names = data.users, catalog.ids, catalog.names, catalog.attributes, sorted(catalog.unspoken)
    return fingerprint(hashes, names)


def of_cases(cases: Sequence[Case]) -> str:
    users = [(sorted(c.user.targets), c.user.seed, float(c.user.noise)) for c in cases]
    return fingerprint(users, [(case.person, case.evidence) for case in cases])


def of_code(roots: Iterable[str]) -> str:
    """Blind to layout, comments and docstrings."""
    return fingerprint([(name, _read(name)[0]) for name in reached_from(roots)])


def reached_from(roots: Iterable[str]) -> list[str]:
    """The roots, and all that they import from their own top-level packages and from crschat."""
    reached, waiting = set(PLUMBING), list(roots)
    packages = {"crschat", *(root.partition(".")[0] for root in waiting)}
    while waiting:
        if (name := waiting.pop()) not in reached:
            reached.add(name)
            for module, member in _read(name)[1]:
                if module.partition(".")[0] in packages:
                    waiting.append(_source_of(module, member))
    return sorted(reached - PLUMBING)


@cache
def _read(name: str) -> tuple[str, list[tuple[str, str]]]:
    """A module's hash, and each (module, member) that it imports."""
    spec = _find(name)
    if not (spec and spec.has_location and spec.origin):
        return "", []
    source = spec.loader.get_source(name) if isinstance(spec.loader, InspectLoader) else None
    if source is None:
        return fingerprint(Path(spec.origin).read_bytes()), []
    tree = _WhatRuns().visit(ast.parse(source))
    return fingerprint(ast.dump(tree)), list(_imports(tree, spec.parent))


def _source_of(module: str, member: str) -> str:
    """`from a import b` reads the module `a.b` if there is one, and else `a`."""
    spec, submodule = _find(module), f"{module}.{member}"
    # Asking for a plain module's submodule would import it, and with it perhaps torch.
    is_package = spec is not None and spec.submodule_search_locations is not None
    return submodule if member and is_package and _find(submodule) else module


def _find(name: str) -> ModuleSpec | None:
    try:
        return find_spec(name)
    except (ImportError, ValueError):
        return None


def _imports(tree: ast.AST, package: str | None) -> Iterator[tuple[str, str]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name, "") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((module, alias.name) for alias in node.names)


class _WhatRuns(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        self.generic_visit(node)
        return node.orelse if ast.unparse(node.test).endswith("TYPE_CHECKING") else node

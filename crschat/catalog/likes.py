"""Who likes what, from ratings, purchases, counts or bare pairs."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from unicodedata import normalize

import numpy as np
from scipy.sparse import csr_array

from crschat.catalog.catalog import ones
from crschat.catalog.cells import is_missing
from crschat.catalog.interactions import COLUMNS, Coded, Interactions, read_interactions
from crschat.catalog.ratings import are_latest, is_tick_column, read_scale
from crschat.catalog.raw import FileOptions, ItemFinder, RawItems
from crschat.catalog.report import Report
from crschat.catalog.tables import Column, Columns, Headerless
from crschat.errors import CrschatError
from crschat.progress import Progress, silent

_GENERATED = re.compile(r"[^@ ]*[a-z\d][A-Z][^@ ]*$")


def read_likes(
    paths: Sequence[Path],
    items: RawItems,
    options: FileOptions,
    report: Report,
    progress: Progress = silent,
    layout: Headerless | None = None,
    regulars: Collection[str] = (),
) -> tuple[list[str], csr_array, csr_array]:
    """The users who like anything, and users x items: what they like, and what they rated low.

    `regulars` are known to like something, even if these files do not say so.
    """
    if not paths:
        report.note("No interactions, so recommendations rest on attributes alone")
        nothing = ones([], [], (0, len(items.ids)))
        return [], nothing, nothing
    columns = _named_columns(options)
    users, finder, width = dict[str, int](), ItemFinder(items), len(items.ids)
    files = [read_interactions(p, columns, layout, finder, users, report, progress) for p in paths]
    user, item = np.concatenate([f.users for f in files]), np.concatenate([f.items for f in files])
    names = list(users)
    user, merged = _respelled_users(names, user, report)
    pairs, which = _distinct(user * width + item)
    report.count("Repeated user-item rows merged", len(which) - len(pairs))
    liked, rated = _rated_well(files, which, paths[0], options.min_rating, report, bool(regulars))

    low_user, low_item = np.divmod(pairs[rated & ~liked], width)

    counts = np.concatenate([file.counts for file in files])
    if (counts <= 0).any():
        none_left = np.bincount(which, counts) <= 0
        returned = none_left & (np.bincount(which, counts < 0) > 0)
        never = none_left & ~returned & ~rated
        report.count("Interactions dropped, as returned or taken back", int(returned.sum()))
        report.count("Interactions dropped, as cancelled or counted 0", int(never.sum()))
        liked &= ~returned & ~never

    user, item = np.divmod(pairs[liked], width)
    is_liker = np.bincount(user, minlength=len(names)) > 0
    is_liker |= np.array([name in regulars for name in names], bool)
    report.count("Users dropped, as they like nothing", len(names) - merged - int(is_liker.sum()))
    likers = [names[number] for number in np.flatnonzero(is_liker).tolist()]
    rows, shape, kept = np.cumsum(is_liker) - 1, (len(likers), width), is_liker[low_user]
    return likers, ones(rows[user], item, shape), ones(rows[low_user[kept]], low_item[kept], shape)


def _named_columns(options: FileOptions) -> Columns:
    """The usual columns, under any names that the user gave."""
    names = {"user": options.user_column, "item": options.item_column}
    names["rating"] = options.rating_column
    columns = {role: column.named(names.get(role)) for role, column in COLUMNS.items()}
    return columns | ({"rating": Column(())} if options.rating_column == "none" else {})


def _distinct(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct pairs, and which of them each row is. A plain sort is far the quicker test."""
    if np.diff(np.sort(pairs)).all():
        return pairs, np.arange(len(pairs))
    return np.unique(pairs, return_inverse=True)


def _rated_well(
    files: list[Interactions],
    which: np.ndarray,
    path: Path,
    bar: float | None,
    report: Report,
    adds: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """For each pair, whether its ratings let it be a like, and whether it has any."""
    import pyarrow as pa

    cells = Coded.of(pa.chunked_array([c for f in files for c in f.ratings], pa.large_string()))
    size, column = int(which.max(initial=-1)) + 1, files[0].rating_column
    if all(map(is_missing, cells.values)):
        if bar is not None:
            raise CrschatError(f"{path} has no ratings for --min-rating: give --rating-column.")
        if size and is_tick_column(column):
            raise CrschatError(f"Nothing is ticked in {column!r} of {path}: tick what is liked.")
        report.note("No ratings, so every interaction is a like (name any with --rating-column)")
        return np.ones(size, bool), np.zeros(size, bool)

    scale = read_scale(cells.uses(), column, path, bar)
    ratings = cells.each(lambda cell: scale.values.get(cell, np.nan), float)
    typos, least = cells.each(scale.typos.__contains__, bool), scale.liked_from - 1e-9
    report.count(f"Ratings dropped, as they are off the scale of {scale.top:g}", int(typos.sum()))
    report.note(f"A rating of {scale.liked_from:g} or more is a like (change with --min-rating)")
    liked, low, mistyped = (
        _any(which, rows, size) for rows in (ratings >= least, ratings < least, typos)
    )
    if (disputed := liked & low).any():
        rows = np.flatnonzero(disputed[which] & ~np.isnan(ratings))
        times = pa.chunked_array([chunk for file in files for chunk in file.times])
        rows = rows[are_latest(times, rows, which[rows], path)]
        liked[disputed] = np.bincount(which[rows], ratings[rows] - least, size)[disputed] >= 0
        settled = "Conflicting ratings settled by the latest, or else by their mean"
        report.count(settled, int(disputed.sum()))
    report.count("Interactions dropped, as their rating is lower", int((low & ~liked).sum()))
    rated = liked | low
    unrated = ~rated & ~mistyped
    if scale.is_yes_or_no:
        report.count("Interactions dropped, as they have no yes or no", int(unrated.sum()))
    else:
        report.count("Interactions with no rating, taken as likes", int(unrated.sum()))
        liked |= unrated
    if not (liked.any() or adds):
        cause = f"No rating in {path} is {scale.liked_from:g} or more"
        raise CrschatError(f"{cause}: lower --min-rating.")
    return liked, rated


def _any(which: np.ndarray, rows: np.ndarray, size: int) -> np.ndarray:
    found = np.zeros(size, bool)
    found[which[rows]] = True
    return found


def _respelled_users(names: list[str], user: np.ndarray, report: Report) -> tuple[np.ndarray, int]:
    """Typed names and addresses are one user in any letter case; generated ids are not."""
    alike: dict[str, list[int]] = {}
    for number, name in enumerate(names):
        if not name.isdigit():
            alike.setdefault(normalize("NFKC", name).casefold().rstrip("."), []).append(number)
    if not (twins := [numbers for numbers in alike.values() if len(numbers) > 1]):
        return user, 0
    shown = (" / ".join(names[number] for number in numbers) for numbers in twins)
    if sum(bool(_GENERATED.match(name)) for name in names) > 0.1 * len(names):
        report.add("User ids that differ only in case, which stay apart", shown)
        return user, 0
    report.add("Users merged, as their names differ only in case", shown)
    same, uses = np.arange(len(names)), np.bincount(user, minlength=len(names))
    for numbers in twins:
        same[numbers] = max(
            numbers, key=lambda n: (uses[n], names[n].isascii(), names[n][-1] != ".")
        )
    return same[user], sum(map(len, twins)) - len(twins)

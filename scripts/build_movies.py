"""Rebuild the shipped `movies` domain from MovieLens, Wikipedia, ReDial and labels/movies.

python scripts/build_movies.py DATA [--out DIR] [--hold-out PART]

With --hold-out, a quarter of ReDial's conversations plays no part in the domain. It is written to
held-out.jsonl in the domain's folder, for `crschat evaluate --protocol requests`.
"""

import argparse
import csv
import gzip
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import combinations
from operator import attrgetter
from pathlib import Path
from typing import Any, Generic, TypeVar
from urllib.parse import unquote
from zlib import crc32

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack

from crschat import training
from crschat.catalog.catalog import (
    ALSO_CALLED,
    FAME,
    SAME_AS,
    YEAR,
    Catalog,
    Dataset,
    Facts,
    ones_by_row,
    row,
)
from crschat.catalog.kinds import load_kind
from crschat.catalog.purpose_fit import read_labels
from crschat.catalog.purposes import Labels
from crschat.catalog.vocabulary import spelling_key
from crschat.cli import show_progress
from crschat.language.english import fold
from crschat.recommender.policy import best
from crschat.storage import MODELS

LABELS = Path(__file__).parent.parent / "labels" / "movies"
ORIGIN = "MovieLens, Wikipedia, ReDial and model-labelled films"
PARTS = 4

SUITABLE = {
    "young children": {"Children", "for young children", "family-friendly", "suitable for teens"},
    "families": {"family-friendly", "suitable for teens"},
    "anyone": {"suitable for teens"},
    "teenagers": {"suitable for teens"},
    "adults": {"for adults"},
}
"""The attributes of each labelled audience."""
UNSPOKEN = {"for young children", "suitable for teens"}
FEWEST_WITH_AN_ATTRIBUTE = 5
PEOPLE, BILLED = 320, 4
"""So many actors and directors become attributes, by their films with so high a billing."""

FAME_PER_LEVEL = 2.3
NAMED, RECOMMENDED, REDIAL_ENDS = 1.0, 3.0, 2018
"""What a mention in ReDial adds to fame. A film of level 5 starts with a fame of 1."""
SIMILAR, ON_A_SHELF, DESCRIBED_ALIKE, MENTIONED_TOGETHER = 1.0, 1.0, 0.07, 6.0
"""How much each kind of evidence makes two films kin."""
SHELF_REACH, ALIKE = 6, 6
VIEWERS, LIKED = 6, 12
"""A film with a fame of 1 has so many simulated viewers, and each draws so many of its kin."""
DRAWN_TO_FAME, SECOND_STEP = 0.3, 0.4
EMPHASIS = 4

_DATED = re.compile(r"(.*?)\s*\((\d{4})\)\s*")
_ASIDE = re.compile(r"\s*\((?:a\.k\.a\. )?([^()]*)\)$")
_ARTICLE_LAST = re.compile(r"(.+), (The|An?|Les?|La|L'|El|Il|Die|Der|Das|Los|Las)")
_SUBTITLE = re.compile(r": | [-–] ")
_MAKER = re.compile(r"^[\w.]+ [A-Z]\w+(?:'s|s') ")
"""As in "Tyler Perry's Diary of a Mad Black Woman"."""
_KIND_OF_FILM = re.compile(r" is an? (.{0,120}?) film")
_DIRECTOR = re.compile(
    r"directed[a-z ,-]{0,40}? by ((?:(?:[A-Z]\. ?|[A-Z][\w'’-]+|de[l]?|van) ?)+)"
)
_NAME = re.compile(r"(?!Voice|Narrat)[^\W\d][^():,]*")
_BROAD = re.compile(r"\d+s|for adults|suitable for teens|Drama|IMAX")
_NUMBERS = {
    word: str(number)
    for words in ("one two three four five six seven eight", "i ii iii iv v vi vii viii")
    for number, word in enumerate(words.split(), 1)
}
T = TypeVar("T")
_IDLE = {"the", "a", "an", "and", "part", "vol", "volume", "chapter"}


@dataclass(eq=False)
class Film:
    id: str
    title: str
    year: int | None
    attributes: set[str] = field(default_factory=set)
    other_titles: list[str] = field(default_factory=list)
    same_as: "Film | None" = None
    level: float = 1
    """Of fame, from 1 to 9."""
    audience: str = ""
    cast: list[str] = field(default_factory=list)
    director: str = ""
    summary: str = ""

    @property
    def name(self) -> str:
        return f"{self.title} ({self.year})" if self.year else self.title


class Titles(Generic[T]):
    """Finds a film under the title that another source gives it."""

    def __init__(self) -> None:
        self._whole: dict[str, list[tuple[int | None, T]]] = defaultdict(list)
        self._parts: dict[tuple[str, int | None], list[T]] = defaultdict(list)

    def add(self, title: str, year: int | None, film: T) -> None:
        self._whole[title_key(title)].append((year, film))
        self._parts[title_key(_MAKER.sub("", title)), year].append(film)
        head, *subtitles = _SUBTITLE.split(title)
        for part in (head, subtitles[-1]) if subtitles else ():
            self._parts[title_key(part), year].append(film)

    def find(self, title: str, year: int | None) -> T | None:
        """Sources differ by a year, and one may leave out a subtitle or the name of a series."""
        namesakes = self._whole.get(title_key(title), [])
        if not year:
            return namesakes[0][1] if len({id(film) for _, film in namesakes}) == 1 else None
        found = [f for apart in (0, 1) for y, f in namesakes if y and abs(y - year) == apart]
        found += self._parts.get((title_key(title), year), [])
        found += [f for y, f in self._whole[title_key(_MAKER.sub("", title))] if y == year]
        head, *subtitles = map(title_key, _SUBTITLE.split(title))
        if subtitles:
            found += [f for k in (head, subtitles[-1]) for y, f in self._whole[k] if y == year]
            found += self._parts[subtitles[-1], year] if len(subtitles[-1]) > 8 else []
        return found[0] if found else None


class Films:
    """The catalogue as it grows. MovieLens's films come first, under their own ids."""

    def __init__(self) -> None:
        self.all: list[Film] = []
        self.titles = Titles[Film]()

    def add(self, film: Film) -> Film:
        self.all.append(film)
        for title in (film.title, *film.other_titles):
            self.titles.add(title, film.year, film.same_as or film)
        return film

    def new(self, title: str, year: int | None) -> Film:
        return self.add(Film("-".join([*fold(title).split(), str(year)]), title, year))

    def named(self, name: str) -> Film:
        return self.titles.find(*split_year(name)) or self.new(*split_year(name))


def title_key(title: str) -> str:
    return "".join(_NUMBERS.get(w, w) for w in fold(title).split() if w not in _IDLE) or title


def split_year(name: str) -> tuple[str, int | None]:
    dated = _DATED.fullmatch(name)
    return (" ".join(dated[1].split()), int(dated[2])) if dated else (name.strip(), None)


def read_rows(name: str) -> list[dict[str, str]]:
    with (LABELS / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_lines(path: Path) -> list[dict[str, Any]]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return list(map(json.loads, file))


def listed(cell: str) -> list[str]:
    return cell.split("|") if cell else []


def movielens_films(data: Dataset) -> Films:
    """A film that is in twice, or under a working title, hands its place to the proper one."""
    catalog, fans, films = data.catalog, data.likes.sum(0), Films()
    proper = {row["other"]: row["title"] for row in read_rows("titles.csv")}
    first: dict[str, Film] = {}
    for item in np.argsort(-fans, kind="stable").tolist():
        (title, year), others = split_year(catalog.names[item]), []
        while (aside := _ASIDE.search(title)) and aside.start():
            title = title[: aside.start()]
            others.append(_ARTICLE_LAST.sub(r"\2 \1", aside[1]))
        film = Film(catalog.ids[item], title, year, other_titles=others)
        if better := proper.pop(film.name, None):
            first[film.name] = first.get(better) or films.new(*split_year(better))
            first[better] = first[film.name]
        main = first.setdefault(film.name, film)
        if main is not film and (better or not others):
            film.same_as = main
        elif main is not film:  # another film, which only its original title tells apart
            film.title, main = f"{title} ({others[0]})", film
        main.attributes |= {catalog.attributes[at] for at in catalog.attributes_of(item)}
        main.level = max(main.level, min(1 + 0.8 * np.log1p(fans[item]), 4))
        films.add(film)
    for other, title in proper.items():
        film = films.named(title)
        film.other_titles.append(split_year(other)[0])
        films.titles.add(*split_year(other), film)
    return films


def add_labels(films: Films) -> None:
    for label in read_rows("films.csv"):
        film = films.named(label["title"])
        film.level, film.audience = float(label["fame"] or film.level), label["audience"]
        film.attributes |= {*listed(label["attributes"]), *SUITABLE[film.audience]}
    for shelf in read_rows("shelves.csv"):
        for name in listed(shelf["films"]):
            films.named(name).attributes |= set(listed(shelf["attributes"]))


def add_wikipedia(films: Films, pages: list[dict[str, Any]], mentioned: Iterable[str]) -> None:
    """Describe the films, and add those that were mentioned or whose cast is known."""
    index = Titles[dict[str, Any]]()
    described: dict[Film, dict[str, Any]] = {}
    pages = [page for page in pages if not re.search(r"[( -]released?\b", page["title"])]
    for page in pages:
        index.add(page["title"], page["year"], page)
        film = films.titles.find(page["title"], page["year"])
        if film and (film not in described or film.name == f"{page['title']} ({page['year']})"):
            described[film] = page
    wanted = {id(index.find(*split_year(name))) for name in mentioned}
    roles = Counter(a for f, page in described.items() if f.level > 4 for a in page["cast"])
    for page in sorted(pages, key=lambda page: -page["year"]):
        stars = sum(min(roles[actor], 8) for actor in page["cast"][:BILLED])
        enough = 5 if page["year"] > 2015 else 14 if page["year"] > 1999 else 20
        released = "upcoming" not in (page.get("summary") or "upcoming")[:200]
        is_wanted = id(page) in wanted or (released and stars >= enough)
        if is_wanted and not films.titles.find(page["title"], page["year"]):
            film = films.new(page["title"], page["year"])
            film.level, described[film] = 1.5 + stars / 16, page
    words = {row["word"]: listed(row["attributes"]) for row in read_rows("genres.csv")}
    for film, page in described.items():
        describe(film, page, words)


def describe(film: Film, page: dict[str, Any], words: dict[str, list[str]]) -> None:
    film.cast = [actor for actor in page["cast"] if _NAME.fullmatch(actor)]
    film.summary = page.get("summary") or ""
    film.other_titles.append(page["title"])
    if director := _DIRECTOR.search(film.summary):
        film.director = director[1].strip() if " " in director[1].strip() else ""
    # The list's own genres are any that the summary mentions, so its first sentence is surer.
    kind = _KIND_OF_FILM.search(film.summary[:300])
    said = f" {fold(kind[1] if kind else '')} "
    found = {name for word, names in words.items() if f" {fold(word)} " in said for name in names}
    if (
        any(name[0].isupper() and name != "Children" for name in film.attributes)
        and film.id.isdigit()
    ):
        found = {name for name in found if name.islower()}  # MovieLens's genres stand
    film.attributes |= found


def settle_attributes(film: Film) -> None:
    has = film.attributes
    if film.year:
        has.add(f"{film.year // 10}0s")
    if len(has) > 2:
        has.discard("(no genres listed)")
    if "family-friendly" not in has:
        has.discard("Children")
    if "gory" in has:
        has.add("violent")
    if "Horror" in has and "Comedy" not in has:
        has.add("creepy")
    if {"Romance", "Comedy"} <= has and not {"Action", "Animation", "Horror", "Drama"} & has:
        has.add("romantic comedy")


def add_people(films: list[Film]) -> dict[str, str]:
    """The best-known actors and directors become attributes. Returns their phrases."""
    known = {spelling_key(name): name for film in films for name in film.attributes}
    renown: Counter[str] = Counter()
    for film in films:
        for person in filter(None, [film.director, film.director, *film.cast[:BILLED]]):
            renown[person] += max(film.level - 4, 0) ** 1.5
    people = {p: known.get(spelling_key(p), p) for p, _ in renown.most_common(PEOPLE)}
    for film in films:
        film.attributes |= {people[p] for p in [film.director, *film.cast[:6]] if p in people}
    return {name: f"{'an' if p[0] in 'AEIO' else 'a'} {p} film" for p, name in people.items()}


def talked_about(conversation: dict[str, Any], films: Films) -> dict[Film, float]:
    """What each film of a conversation adds to its fame. A film that was disliked is left out."""
    verdicts, brought_up_by = conversation["seeker_verdicts"] or {}, {}
    for message in conversation["messages"]:
        for key in re.findall(r"@(\d+)", message["text"]):
            brought_up_by.setdefault(key, message["role"])
    found = {}
    for key, name in conversation["films"].items():
        title, year = split_year(unquote(name or ""))
        if (film := films.titles.find(title, year)) and verdicts.get(key, {}).get("liked") != 0:
            film.other_titles.append(title)
            found[film] = NAMED if brought_up_by.get(key) == "seeker" else RECOMMENDED
    return found


def fame_of(films: list[Film], talks: list[dict[Film, float]]) -> np.ndarray:
    """Labelled fame and mentions. A film too new for ReDial gets what its peers got on average."""
    labelled = np.array([FAME_PER_LEVEL ** (film.level - 5) for film in films])
    mentions: Counter[Film] = Counter()
    for talk in talks:
        mentions.update(talk)
    mentioned = np.array([mentions[film] for film in films], float)
    new = np.array([(film.year or 0) > REDIAL_ENDS for film in films])
    mentioned[new] = labelled[new] * mentioned[~new].sum() / labelled[~new].sum()
    return np.round(labelled + mentioned, 2)


def make_catalog(films: list[Film], old: Catalog, fame: np.ndarray) -> Catalog:
    phrases = add_people(films)
    counts = Counter(name for film in films for name in film.attributes)
    added = sorted(n for n, count in counts.items() if count >= FEWEST_WITH_AN_ATTRIBUTE)
    attributes = {name: at for at, name in enumerate(dict.fromkeys(old.attributes + added))}
    rows = [[attributes[name] for name in f.attributes if name in attributes] for f in films]
    kind = load_kind("films")
    aliases = old.aliases | {w: name for w, name in kind.everyday.items() if name in attributes}
    phrases = kind.wording(attributes).phrases | phrases
    texts = {
        "cast": [", ".join(film.cast[:3]) for film in films],
        "director": [film.director for film in films],
        "audience": [film.audience for film in films],
        ALSO_CALLED: ["; ".join(other_names(film)) for film in films],
        SAME_AS: [film.same_as.id if film.same_as else "" for film in films],
    }
    numbers = {YEAR: np.array([f.year for f in films], float), FAME: fame}
    return Catalog(
        [film.id for film in films],
        [film.name for film in films],
        list(attributes),
        ones_by_row(rows, len(attributes)),
        old.unspoken | UNSPOKEN,
        {alias: name for alias, name in aliases.items() if alias not in attributes},
        replace(old.wording, phrases={n: p for n, p in phrases.items() if n in attributes}),
        facts=Facts(texts, numbers),
    )


def other_names(film: Film) -> list[str]:
    titles = {fold(title): title for title in film.other_titles if fold(title) != fold(film.title)}
    return [replace(film, title=title).name for title in titles.values() if len(title) > 3]


def kinship(films: Films, together: list[dict[Film, float]]) -> csr_array:
    """Films x films, from the labels, the descriptions and the conversations."""
    kin: Counter[tuple[Film, Film]] = Counter()
    for label in read_rows("films.csv"):
        for name in listed(label["similar"]):
            kin[films.named(label["title"]), films.named(name)] += SIMILAR
    for shelf in read_rows("shelves.csv"):
        members = list(map(films.named, listed(shelf["films"])))
        for at, film in enumerate(members):
            for apart, other in enumerate(members[at + 1 :]):
                kin[film, other] += ON_A_SHELF / (1 + apart / SHELF_REACH) / len(members) ** 0.5
    # A conversation wanders, and some people bring up the same favourites whatever was asked for.
    pairs = Counter(
        pair for t in together for pair in combinations(sorted(t, key=attrgetter("id")), 2)
    )
    for (film, other), count in pairs.items():
        ours, theirs = ({a for a in f.attributes if not _BROAD.fullmatch(a)} for f in (film, other))
        shared = len(ours & theirs) / (len(ours | theirs) + 2)
        kin[film, other] += MENTIONED_TOGETHER * shared**2 * count**0.5
    for film, other in described_alike([film for film in films.all if not film.same_as]):
        kin[film, other] += DESCRIBED_ALIKE
    index = {film: at for at, film in enumerate(films.all)}
    cells = tuple([index[pair[end]] for pair in kin] for end in (0, 1))
    return csr_array((list(kin.values()), cells), (len(index), len(index)))


def described_alike(films: list[Film]) -> Iterable[tuple[Film, Film]]:
    """Each film with those that share most of its attributes, people and words."""
    views = [
        (1.2, [{name for name in film.attributes if not name.islower()} for film in films]),
        (0.7, [{name for name in film.attributes if name.islower()} for film in films]),
        (0.5, [{film.director, *film.cast[:BILLED]} - {""} for film in films]),
        (0.6, [set(fold(f"{film.title} {film.summary}").split()) for film in films]),
    ]
    vectors = hstack([weight * weighted(terms) for weight, terms in views], "csr", np.float32)
    known, by_term = np.array([10 + film.level for film in films]), vectors.T.tocsr()
    for first in range(0, len(films), 500):
        for at, likeness in enumerate((vectors[first : first + 500] @ by_term).toarray(), first):
            likeness[at] = -np.inf
            if len(films[at].attributes) > 1:
                yield from ((films[at], films[other]) for other in best(likeness * known, ALIKE))


def weighted(terms: list[set[str]]) -> csr_array:
    """TF-IDF rows of unit length, without the words that tell nothing."""
    counts = Counter(term for own in terms for term in own)
    most = len(terms) if len(counts) < 1000 else 300
    kept = {term: at for at, term in enumerate(sorted(t for t in counts if 1 < counts[t] <= most))}
    rows = ones_by_row([[kept[term] for term in own if term in kept] for own in terms], len(kept))
    rows = rows @ diags_array(np.log(len(terms) / rows.sum(0)))
    return csr_array(diags_array(1 / np.sqrt((rows**2).sum(1) + 20)) @ rows)


def simulated_viewers(kin: csr_array, fame: np.ndarray) -> list[np.ndarray]:
    """Each likes one film and some of its kin, or of theirs. Every film has at least one."""
    rng, drawn = np.random.default_rng(0), diags_array(fame**DRAWN_TO_FAME)
    step = csr_array((kin + kin.T) @ drawn)
    step = csr_array(diags_array(1 / (step.sum(1) + 1e-9)) @ step)
    odds = csr_array(step + SECOND_STEP * step @ step)
    viewers = []
    for film in np.flatnonzero(np.diff(step.indptr)):
        near = odds[[film]]
        for _ in range(max(round(VIEWERS * fame[film] ** 0.5), 1)):
            liked = rng.choice(near.indices, LIKED, p=near.data / near.data.sum())
            viewers.append(np.append(liked, film))
    return viewers


def assemble(movielens: Dataset, pages: list[dict], conversations: list[dict]) -> Dataset:
    films = movielens_films(movielens)
    add_labels(films)
    add_wikipedia(
        films, pages, {name for c in conversations for name in c["films"].values() if name}
    )
    for film in films.all:
        if not film.same_as:
            settle_attributes(film)
    together = [talked_about(conversation, films) for conversation in conversations]
    kin = kinship(films, together)
    catalog = make_catalog(films.all, movielens.catalog, fame_of(films.all, together))
    moved = np.array([catalog.main(catalog.item_index[item]) for item in movielens.catalog.ids])
    likes = [moved[row(movielens.likes, user)] for user in range(len(movielens.users))]
    likes += simulated_viewers(kin, catalog.facts.numbers[FAME])
    return Dataset(catalog, movielens.users, ones_by_row(likes, len(catalog.ids)), of_a_kind=True)


def emphasised(labels: Labels) -> Labels:
    """Few films have a fit of their own, so attributes must outweigh fame and kinship."""
    attributes = {
        purpose: {name: EMPHASIS * fit for name, fit in fits.items()}
        for purpose, fits in labels.attributes.items()
    }
    return replace(labels, attributes=attributes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path)
    parser.add_argument("--hold-out", type=int, choices=range(PARTS))
    arguments = parser.parse_args()
    folder, is_whole = arguments.out or MODELS / "movies", arguments.hold_out is None
    if not (is_whole or arguments.out):
        parser.error("--hold-out needs --out, so that the shipped domain stays whole")
    seen, held_out = [], []
    for conversation in read_lines(arguments.data / "requests" / "redial.jsonl.gz"):
        part = crc32(str(conversation["id"]).encode()) % PARTS
        (held_out if part == arguments.hold_out else seen).append(conversation)
    request = training.TrainingRequest(
        "movies",
        str(arguments.data / "ml-latest-small"),
        out=folder,
        policies=("upsrec",) if is_whole else (),
        histories=False,
    )
    with show_progress() as progress:
        prepared = training.prepare(request, progress)
        pages = read_lines(arguments.data / "films" / "wikipedia.jsonl.gz")
        data = assemble(prepared.data, pages, seen)
        labels = emphasised(read_labels([LABELS / "purposes.csv"], data.catalog, prepared.report))
        lines = training.train(replace(prepared, data=data, labels=labels, origin=ORIGIN), progress)
    if held_out:
        (folder / "held-out.jsonl").write_text("".join(json.dumps(c) + "\n" for c in held_out))
    print(*lines, sep="\n")


if __name__ == "__main__":
    main()

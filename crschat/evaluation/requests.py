"""The `requests` protocol: real conversations, typed into the chat as people wrote them.

It reads CPCD's playlists and ReDial's films. A conversation is a row of moments, at each of which
the person has said something, and some items are about to be liked or recommended.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from crschat.catalog.fit import estimate
from crschat.catalog.tables import open_table
from crschat.catalog.tables.roles import Column
from crschat.dialogue.chat import Chat
from crschat.dialogue.turns import Phrasebook
from crschat.domain import Domain, load_domain
from crschat.errors import MALFORMED, CrschatError
from crschat.evaluation.people import FOLDS, Plan, Played, fold_of, ndcg
from crschat.language.english import fold
from crschat.progress import Progress, track
from crschat.questions.purposes import Mention, counted
from crschat.recommender.policy import Policy
from crschat.recommender.registry import DEFAULT_POLICY, load_policy

NOTHING, FIRST, SO_FAR = "nothing said", "the first request", "all that was said so far"
_COLUMNS = {
    "id": Column(("id",), required=True),
    **{name: Column((name,)) for name in ("turns", "messages", "films")},
}


@dataclass(frozen=True)
class Moment:
    said: list[str]
    """Since the last moment."""
    wanted: list[str]
    """Names that the conversation has not come to yet."""


@dataclass(frozen=True)
class Request:
    id: str
    moments: list[Moment]
    is_playlist: bool


def play_requests(path: Path, domain: Domain | None, plan: Plan, progress: Progress) -> Played:
    """The fit to purposes is estimated from the other folds' playlists, and not from the bank."""
    requests = list(read_requests(path))
    playlists = requests[0].is_playlist
    domain = domain or load_domain("lastfm" if playlists else "movies")
    chosen = np.random.default_rng(plan.seed).permutation(len(requests))[: plan.sample]
    tested = [requests[at] for at in sorted(chosen)]
    pairs = [(FIRST, NOTHING), (SO_FAR, NOTHING)]
    played = Played(pairs) if playlists else Played(pairs[1:], "Recall@10", "recommendations")
    policy, words = _knowing(domain, [], plan) if playlists else (domain.policy(), domain.words)
    reading = track(requests if playlists else [], "Reading the requests", progress)
    stated = {request.id: _mentions(Chat(policy, words), request) for request in reading}
    for part in range(FOLDS):
        if playlists:
            seen = [m for key, ms in stated.items() if fold_of(key, plan.seed) != part for m in ms]
            policy, words = _knowing(domain, seen, plan)
        held_out = [request for request in tested if fold_of(request.id, plan.seed) == part]
        for request in track(held_out, f"Playing fold {part + 1} of {FOLDS}", progress):
            purpose = next((mention.usage for mention in stated.get(request.id, ())), None)
            for person, scores in _replay(Chat(policy, words), request):
                played.add(person, purpose, scores)
    return played


def read_requests(path: Path) -> Iterator[Request]:
    found = False
    with open_table(path, _COLUMNS) as table:
        for line, record in table:
            try:
                moments = _playlist(record["turns"]) if record["turns"] else _films(record)
                request = Request(str(record["id"]), list(moments), bool(record["turns"]))
            except MALFORMED as error:
                raise CrschatError(
                    f"{path}, line {line}: not a conversation of CPCD or ReDial."
                ) from error
            if request.moments:
                found = True
                yield request
    if not found:
        raise CrschatError(f"{path} holds no conversation in which anything is liked.")


def read_playlists(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Each of CPCD's conversations, with all the artists liked in it."""
    with open_table(path, _COLUMNS) as table:
        for _, record in table:
            yield str(record["id"]), [a for artists in _liked(record["turns"]) for a in artists]


def _liked(turns: list[dict[str, Any]]) -> list[list[str]]:
    return [[artist for track in turn["liked"] for artist in track["artists"]] for turn in turns]


def _playlist(turns: list[dict[str, Any]]) -> Iterator[Moment]:
    """What is wanted is every artist liked from now on whom nobody has named or liked yet."""
    liked, heard, said = _liked(turns), "", []
    for at, turn in enumerate(turns):
        said.append(turn["user"])
        heard += f" {fold(turn['user'])} "
        later = dict.fromkeys(artist for artists in liked[at:] for artist in artists)
        if wanted := [artist for artist in later if f" {fold(artist)} " not in heard]:
            yield Moment(said, wanted)
            said = []
        heard += "".join(f" {fold(artist)} " for artist in liked[at])


def _films(record: dict[str, Any]) -> Iterator[Moment]:
    """What is wanted is each film that the recommender brings up first."""
    titles = {key: " ".join(unquote(title or "").split()) for key, title in record["films"].items()}
    mentioned: set[str] = set()
    said = []
    for message in record["messages"]:
        films = [key for key in re.findall(r"@(\d+)", message["text"]) if titles.get(key)]
        if message["role"] == "seeker":
            said.append(re.sub(r"@(\d+)", lambda at: titles.get(at[1], ""), message["text"]))
        else:
            for film in dict.fromkeys(film for film in films if film not in mentioned):
                yield Moment(said, [titles[film]])
                said = []
        mentioned.update(films)


def _replay(chat: Chat, request: Request) -> Iterator[tuple[str, dict[str, float]]]:
    unasked = chat.outlook.top()
    for number, moment in enumerate(request.moments):
        for text in moment.said:
            chat.say(text)
            if chat.state.over:  # the person went on talking
                chat.undo()
        targets, lists = _items(chat, moment.wanted), (unasked, chat.outlook.top())
        if request.is_playlist:
            before, now = (ndcg(shown, targets, len(moment.wanted)) for shown in lists)
            first = {NOTHING: before, FIRST: now} if number == 0 else {}
            yield request.id, first | {SO_FAR: now}
        else:
            before, now = (float(np.isin(targets, shown).any()) for shown in lists)
            yield f"{request.id} {number}", {NOTHING: before, SO_FAR: now}


def _items(chat: Chat, names: list[str]) -> list[int]:
    return list({item for name in names if (item := chat.find.names.exact(name)) is not None})


def _mentions(chat: Chat, request: Request) -> list[Mention]:
    first = request.moments[0]
    chat.say(" ".join(first.said))
    items = tuple(_items(chat, first.wanted))
    purposes = [p for p in chat.state.evidence.affirmed if p in chat.catalog.purposes.names]
    return [Mention(purpose, request.id, "", items, {}) for purpose in purposes]


def _knowing(domain: Domain, mentions: list[Mention], plan: Plan) -> tuple[Policy, Phrasebook]:
    stated: dict[str, list[Mention]] = defaultdict(list)
    for mention in mentions:
        stated[mention.usage].append(mention)
    reviews = {purpose: counted(domain.catalog, alike) for purpose, alike in stated.items()}
    purposes = estimate(domain.catalog, domain.space, domain.labels, reviews, without=plan.without)
    catalog = replace(domain.catalog, purposes=purposes)
    return load_policy(DEFAULT_POLICY, catalog, domain.policy().weights), Phrasebook(catalog)

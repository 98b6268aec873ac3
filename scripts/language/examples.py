"""What the model learns from: model-written replies, and three quarters of the real requests."""

import csv
import gzip
import json
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from random import Random

import numpy as np
from grammar import Grammar, Sentence, Word, span
from messages import DOMAINS, Messages

import crschat
from crschat.language.minilm import LABELS, WORD, Lexicon, Pieces
from crschat.language.names import YEAR_IN_NAME, ItemNames, index_items, key
from crschat.language.wishes import topic_key
from crschat.storage import MODELS

HERE = Path(__file__).parent
NOUNS = {
    "music": ["artist", "artist", "artist", "band"],
    "film": ["film", "film", "movie", "show"],
    "shop": ["item", "item", "product", "book", "game", "wine", "restaurant", "song", "tea", "car"],
}
FREE = {"none", "wish", "mood", "purpose", "aside", *LABELS["kind"][LABELS["kind"].index("min") :]}
"""What a word of a real request may be when all that is known is that it is no name."""
_WISH_SLOTS = ("for", "to", "feeling", "attribute")
_DETERMINERS = {"a", "an", "the", "my", "our", "some"}
_NEGATION = re.compile(r"\b(no|not|never|but|less|without|except|remove|hate|enough)\b|n['’]?t\b")


def is_unseen(identity: str) -> bool:
    """A quarter of each set is kept for benchmarks/language.py."""
    return zlib.crc32(identity.encode()) % 4 == 0


def lines(file: Path) -> list[dict]:
    with gzip.open(file, "rt", encoding="utf-8") as rows:
        return [json.loads(row) for row in rows]


def table(name: str) -> Iterator[list]:
    """The rows of purposes.txt or wishes.txt, with each cell split at its commas."""
    for line in (HERE / name).read_text("utf-8").splitlines():
        if not line.startswith("#"):
            yield [cell.split(", ") for cell in line.split(" | ")]


def links() -> list[tuple[str, str, list[str]]]:
    """A domain, a phrase, and what it should reach there."""
    rows = [(d, to, sum(cells, [])) for (d,), to, *cells in table("purposes.txt")]  # noqa: RUF017
    rows += [(domain, targets, said) for (domain,), _, targets, said in table("wishes.txt")]
    return [(d, phrase, [] if to == ["-"] else to) for d, to, said in rows for phrase in said]


@dataclass
class World:
    """A domain's words. Not all of `items` are in its catalogues, as with what people name."""

    items: list[str]
    """The best known first."""
    slots: dict[str, list[list[str]]]
    """Pools of texts; a pool is chosen first, so that a long one does not crowd out the rest."""
    attributes: list[str]
    lexicons: list[Lexicon]


class Examples:
    def __init__(self, data: Path, pieces: Pieces, seed: int) -> None:
        self._random, self._pieces = Random(seed), pieces
        self._grammar = Grammar(HERE / "replies.txt")
        self._messages = Messages(self._random)
        requests = data / "requests"
        self._cpcd = [c for c in lines(requests / "cpcd.jsonl.gz") if not is_unseen(c["id"])]
        self._redial = [c for c in lines(requests / "redial.jsonl.gz") if not is_unseen(c["id"])]
        reddit = lines(requests / "reddit-music.jsonl.gz")
        self._reddit = [row for row in reddit if not is_unseen(" ".join(row["words"]))]
        self.worlds = {"music": self._music(), "film": self._film(data), "shop": self._shop(data)}
        meaningless = {key(phrase) for _, phrase, targets in links() if not targets}
        self._wordings = {
            domain: {key(t) for slot in _WISH_SLOTS for pool in world.slots[slot] for t in pool}
            - meaningless
            for domain, world in self.worlds.items()
        }
        said = [turn["user"] for chat in self._cpcd for turn in chat["turns"]]
        said += [message["text"] for chat in self._redial for message in chat["messages"]]
        counts = Counter(WORD.findall(" ".join(said).lower()))
        self._small_talk = {word for word, count in counts.items() if count >= 25}

    def draw(self, count: int) -> Iterator[tuple[Sentence, Lexicon]]:
        cpcd = [(turn["user"], chat) for chat in self._cpcd for turn in chat["turns"]]
        redial = [
            (m["text"], c) for c in self._redial for m in c["messages"] if m["role"] == "seeker"
        ]
        choice = self._random.choice
        sources = [
            *((15, d, lambda d=d: self.written("$start", d)) for d in DOMAINS),
            *((14, d, lambda d=d: self.written(self._messages.draw(d), d)) for d in DOMAINS),
            (5, "music", lambda: self._from_reddit(choice(self._reddit))),
            (4, "music", lambda: self._from_cpcd(*choice(cpcd))),
            (4, "film", lambda: self._from_redial(*choice(redial))),
        ]
        for _, domain, make in self._random.choices(sources, [s[0] for s in sources], k=count):
            sentence = self._as_typed(make())
            if 0 < len(sentence.words) <= 48 and not _misleads(sentence):
                lexicon = choice(self.worlds[domain].lexicons)
                yield sentence, replace(lexicon, noun=choice(NOUNS[domain]))

    def _music(self) -> World:
        tracks = [t for chat in self._cpcd for turn in chat["turns"] for t in turn["liked"]]
        artists = Counter(artist for track in tracks for artist in track["artists"])
        titles = [re.sub(r" [(\[-].*", "", track["title"]) for track in tracks]
        return self._world(
            "music", *_shipped("lastfm"), [a for a, _ in artists.most_common()], titles
        )

    def _film(self, data: Path) -> World:
        films = [f for f in lines(data / "films/wikipedia.jsonl.gz") if f["year"] > 1975]
        cast = [name for film in films for name in film["cast"][:2]]
        titles = [f"{film['title']} ({film['year']})" for film in reversed(films)]
        return self._world("film", *_shipped("movies"), titles, cast)

    def _shop(self, data: Path) -> World:
        with (data / "yelp/items.csv").open(encoding="utf-8") as file:
            places = list(csv.DictReader(file))[:2500]
        products = [
            row
            for f in sorted(data.glob("reviews/products/*.gz"))
            for row in lines(f)
            if row["title"].strip()
        ]
        titles = sorted(
            {" ".join(row["title"].split()[: 2 + len(row["title"]) % 3]) for row in products}
        )
        names = [*titles, *(place["name"] for place in places if place["name"])]
        kinds = Counter(kind for place in places for kind in place["attributes"].split("|"))
        kinds.update({kind for row in products for kind in row["category"] if len(kind) < 20})
        with (data / "usage-questions/train.csv").open(encoding="utf-8") as file:
            asked = list(csv.DictReader(file))
        usages = (re.search(r" for ([a-z]+ing\b[a-z ]{0,25})\?", row["question1"]) for row in asked)
        self._random.shuffle(names)
        attributes = [kind for kind, _ in kinds.most_common(900) if kind]
        makers = [title.split()[0] for title in titles]
        world = self._world("shop", names[::2], attributes, names[1::2], makers)
        world.slots["for"].append([found[1] for found in usages if found])
        world.slots["attribute"].append(sorted({row["category"] for row in asked}))
        return world

    def _world(
        self,
        domain: str,
        names: list[str],
        attributes: list[str],
        more: list[str],
        other: list[str],
    ) -> World:
        slots: dict[str, list[list[str]]] = {"other": [other], "for": [], "to": [], "situation": []}
        purposes, said = [], {"wish": [], "mood": []}
        for (own,), targets, *wordings in table("purposes.txt"):
            if own == domain:
                purposes += targets[:1]
                slots["for"] += [wordings[0] + targets[:1]] * (targets != ["-"])
                slots["to"] += [wordings[1]] * (targets != ["-"])
                slots["situation"] += [wordings[2]] * (targets != ["-"])
        for (own,), (kind,), targets, wordings in table("wishes.txt"):
            vague = {"good", "great", "nice", "best", "cool", "different", "similar", "decent"}
            said[kind] += [w for w in wordings if w not in vague] * (own == domain)
            attributes = attributes + targets * (own == domain == "shop" and targets != ["-"])
        moods = {*said["mood"]}
        plain = [name for name in attributes if name.lower() not in moods]
        slots["attribute"] = [plain[:40], plain[:200], plain, said["wish"], said["wish"]]
        slots["feeling"] = [said["mood"] or said["wish"]]
        # Catalogues of several sizes, so that the model cannot count on what one of them holds.
        lexicons = []
        for share in (0, 0.3, 0.7):
            extra = [name for name in more if self._random.random() < share]
            places = [*range(len(names)), *(n * len(names) / len(extra) for n in range(len(extra)))]
            # A domain also knows some moods and wordings of purposes by name.
            wordings = [*said["mood"], *(text for pool in slots["for"] for text in pool)]
            wishes = {key(w) for w in attributes + purposes if self._random.random() > share / 2}
            wishes |= {key(topic_key(w)) for w in wordings if self._random.random() < 0.4}
            items = ItemNames(names + extra, -np.array(places), index_items(names + extra))
            lexicons.append(Lexicon("", items, wishes))
        slots["item"] = [names[:300], names[:1200], names[:1200], names, more[:1500], more]
        titles = (YEAR_IN_NAME.sub("", name) for name in names[:5000])
        short = (title for title in titles if len(title.split()) < 4)
        slots["ordinary"] = [[t for t in short if all(map(self._pieces.is_common, t.split()))]]
        return World(names, slots, attributes, lexicons)

    def _fill(self, domain: str, slot: str) -> str:
        random = self._random
        text = random.choice(random.choice(self.worlds[domain].slots[slot]))
        if slot == "item":
            text = re.sub(r"^(.*), (The|An?)$", r"\2 \1", re.sub(r"\s*\([^()]*\)", "", text)) + (
                year[0] if (year := YEAR_IN_NAME.search(text)) and random.random() < 0.1 else ""
            )
            text = text.split(": ")[0] if random.random() < 0.5 else text
            words = text.removeprefix("The ").split()
            if domain == "music" and len(words) == 2 and random.random() < 0.15:
                text = next((w for w in words[::-1] if not self._pieces.is_common(w)), text)
        if slot in ("item", "attribute") and len(text) > 6 and random.random() < 0.06:
            text = self._mistyped(text)
        if slot == "other" and random.random() < 0.2:
            text = text.split()[-1] if domain == "film" and text.split() else text
        if slot == "ordinary":
            return text.lower() if random.random() < 0.05 else text
        return text.lower() if random.random() < (0.85 if slot == "attribute" else 0.1) else text

    def written(self, pattern: str, domain: str) -> Sentence:
        sentence = self._grammar.draw(pattern, domain, partial(self._fill, domain), self._random)
        words = sentence.words
        # "For my" and "the gym" make "for the gym".
        sentence.words = [
            word
            for word, following in zip(words, [*words[1:], Word("")], strict=False)
            if not {word.text.lower(), following.text.lower()} <= _DETERMINERS
        ]
        if domain == "shop":  # few things for sale have moods
            for word in words:
                word.kind = {"wish", "mood"} if word.kind == {"mood"} else word.kind
        return sentence

    def _from_reddit(self, row: dict) -> Sentence:
        tokens = [
            ("." if w == "|" else w, t) for w, t in zip(row["words"], row["tags"], strict=True)
        ]
        tagged = [
            (letter, tag, not i) for w, tag in tokens for i, letter in enumerate(key(w)) if w != "."
        ]
        # Some rows' text belongs to another row's words.
        if "".join(t[0] for t in tagged) == key(row["text"]) and self._random.random() < 0.6:
            tokens, at = [], 0
            for word in WORD.findall(row["text"]):
                _, tag, first = tagged[min(at, len(tagged) - 1)]
                lettered = word[0].isalnum() or word == "&"
                inside = tag.startswith("I") or not first
                tokens.append((word, tag if lettered or inside else "O"))
                at += len(key(word)) * lettered
        stance = set() if _NEGATION.search(" ".join(row["words"])) else {"for", "similar"}
        words: list[Word] = []
        swapping = self._random.random() < 0.5
        for word, tag in tokens:
            kind = "name" if "Artist" in tag else "other"
            if tag == "O":
                words.append(Word(word, FREE))
            elif not swapping:
                words.append(Word(word, {kind}, {"yes" if tag[0] == "B" else "no"}, stance))
            elif tag[0] == "B":
                words += span(self._fill("music", "item" if kind == "name" else kind), kind, stance)
        return Sentence(words)

    def _from_cpcd(self, text: str, chat: dict) -> Sentence:
        tracks = [t for turn in chat["turns"] for t in turn["liked"] + turn["disliked"]]
        titles = (re.sub(r" [(\[-].*", "", track["title"]) for track in tracks)
        known = {key(title): "other" for title in titles if " " in title}
        known |= {key(a).removeprefix("the"): "name" for t in tracks for a in t["artists"]}
        stance = set() if _NEGATION.search(text.lower()) else {"for", "similar"}
        words = self._unlabelled(text, "music")
        keys = [key(word.text) if word.text[0].isalnum() else "" for word in words]
        for length in range(1, 7):
            for start in range(len(words) - length + 1):
                found = "".join(keys[start : start + length])
                if len(found) > 3 and found in known and keys[start] and keys[start + length - 1]:
                    own = " ".join(word.text for word in words[start : start + length])
                    words[start : start + length] = span(own, known[found], stance)
                    if start and keys[start - 1] == "the":
                        words[start - 1].kind, words[start].begins = set(), set()
        return _spoken(text, words)

    def _from_redial(self, text: str, chat: dict) -> Sentence:
        words: list[Word] = []
        for place, part in enumerate(re.split(r"@(\d+)", text)):
            if place % 2 == 0:
                words += self._unlabelled(part, "film")
                continue
            title = chat["films"].get(part) or self._fill("film", "item")
            verdict = (chat["seeker_verdicts"] or {}).get(part, {})
            sided = {"against", "known"} if verdict.get("liked") == 0 else {"for", "similar"}
            if verdict.get("seen") != 1 or re.search(r"seen|saw|watch|heard|you", text.lower()):
                sided |= {"known", "mention"}
            title = YEAR_IN_NAME.sub("", title) if self._random.random() < 0.5 else title
            words += span(title, "name", sided if verdict else set())
        return _spoken(text, words)

    def _unlabelled(self, text: str, domain: str) -> list[Word]:
        """Nobody marked these words, so one that looks like a name may be one."""
        words = WORD.findall(text)
        hints = self.worlds[domain].lexicons[-1].hints(words)

        def looks_odd(place: int, word: str) -> bool:
            case, name, _ = hints[place]
            capital = place > 0 and case > 1 and len(word) > 1
            rare = word.isalpha() and not self._pieces.is_common(word)
            return capital or rare or (domain == "music" and name in (4, 5, 7) and len(word) > 3)

        odd = [looks_odd(place, word) for place, word in enumerate(words)]
        near = [domain == "music" and any(odd[max(i - 1, 0) : i + 2]) for i in range(len(words))]
        kinds = [FREE | {"name", "other"} if odd[i] or near[i] else FREE for i in range(len(words))]
        # A clause of the chats' commonest words, with no known wish in it, asks for nothing.
        ends = [0, *(i + 1 for i, word in enumerate(words) if word in ".,!?"), len(words)]
        for start, end in pairwise(ends):
            runs = (
                words[a:b] for a in range(start, end) for b in range(a + 1, min(a + 4, end) + 1)
            )
            wishes = any(key("".join(run)) in self._wordings[domain] for run in runs)
            clause = " ".join(words[start:end]).lower()
            idle = {*clause.split()} <= self._small_talk and not re.search(
                "new|old|recent|popular", clause
            )
            if idle and not wishes and not any(odd[start:end]):
                kinds[start:end] = [{"none"}] * (end - start)
        return [Word(word, kind) for word, kind in zip(words, kinds, strict=True)]

    def _mistyped(self, text: str) -> str:
        random = self._random
        at = random.randrange(1, len(text) - 1)
        slip = random.choice(["", "", text[at] * 2, random.choice("aeiourstn")])
        swapped = text[:at] + text[at + 1] + text[at] + text[at + 2 :]
        return random.choices([text[:at] + slip + text[at + 1 :], swapped], [2, 1])[0]

    def _as_typed(self, sentence: Sentence) -> Sentence:
        """In some person's habits of case, punctuation and spelling."""
        random, words = self._random, []
        case = random.choices([str, str.lower, str.upper, str.title], [55, 40, 2, 3])[0]
        bare, unmarked = random.random() < 0.12, random.random() < 0.25
        for word in sentence.words:
            text = case(word.text).replace("'", "" if unmarked else "'")
            if len(text) > 2 and text.isalpha() and random.random() < 0.005 * min(len(text), 9):
                text = self._mistyped(text)
            if text and not (bare and text in ',.!?"-' and "none" in word.kind):
                words.append(replace(word, text=text))
        if words and case is str and random.random() < 0.4:
            words[0].text = words[0].text[0].upper() + words[0].text[1:]
        return replace(sentence, words=words)


def _shipped(name: str) -> tuple[list[str], list[str]]:
    """A shipped domain's names, the best known first, and its attributes."""
    chat = crschat.load_domain(MODELS / name).start()
    order = np.argsort(-chat.find.renown)
    return [chat.catalog.names[item] for item in order], chat.catalog.attributes


def _misleads(sentence: Sentence) -> bool:
    """Without its comma, "no, jazz" says the opposite."""
    return any(
        word.text.lower() in ("no", "not", "never")
        and word.kind == {"none"}
        and following.stance == {"for"}
        for word, following in pairwise(sentence.words)
    )


def _spoken(text: str, words: list[Word]) -> Sentence:
    """A message to a person, of which it is known only what it cannot be."""
    text = text.lower()
    named = any(word.kind == {"name"} for word in words)
    answers = re.match(r"\W*(oh )?(y[aeu]\w*|no\w*|nah|sure|ok\w*)\b", text)
    commands = {"none"} if named else {"none", "others", "show", "question"}
    if re.search(r"bye|done|all (for|i)|that'?s (all|it)|enough|have a|night|see y|good for", text):
        commands |= {"finish"}
    if re.search(r"\b(what|who|is it|is that|how|when)\b", text) and not re.search(
        "(how|what) abou", text
    ):
        commands |= {"about", "detail", "year", "where", "why", "question"}
    replies = set() if answers or not (named or len(words) > 9) else {"none"}
    if plain := re.match(r"(yes|yeah|yep|no(?=[,.!]))\b", text):
        replies = {"no" if plain[1] == "no" else "yes"}
    return Sentence(words, replies, commands)

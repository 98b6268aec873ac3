"""How well typed text is read: labelled sentences, and real requests that training never saw.

python benchmarks/language.py [DATA] [--sentences FILE ...] [--misses]

A file of sentences has the columns domain, context (question or list), text and expected. The
parts of `expected` are separated by "; ", " | " joins alternatives, and "?" marks a part that
may be there or not. A sentence is understood if all that is expected is done, and nothing else.
"""

import argparse
import csv
import gzip
import json
import re
import time
import zlib
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

import crschat
from crschat.catalog.catalog import Catalog, Wording
from crschat.catalog.purposes import Purposes
from crschat.dialogue.turns import Phrasebook
from crschat.language.meaning import INQUIRIES, Context, Meaning, UnclearError
from crschat.language.minilm import Lexicon
from crschat.language.names import ItemNames, key
from crschat.language.understanding import understand

HERE = Path(__file__).parent / "sentences"
ASKED = {"lastfm": "rock", "movies": "Crime", "shop": "Wool"}
HARMLESS = {"why", "about", "help", "top", "answers", "taste", "repeat", "save"}
"""These only tell something, so reading one wrongly is a miss and not an action."""


def shop() -> Catalog:
    rows = [line.split("\t") for line in (HERE / "shop.tsv").read_text("utf-8").splitlines()[1:]]
    tags = sorted({tag for _, own in rows for tag in own.split("|")})
    has = csr_array(np.array([[t in own.split("|") for t in tags] for _, own in rows], np.float32))
    uses = [
        "hiking",
        "camping",
        "running",
        "cycling",
        "commuting",
        "travel",
        "winter",
        "rain",
        "a gift",
        "school",
    ]
    purposes = Purposes(uses, np.zeros((len(uses), len(rows))), np.ones(len(uses)))
    names = [name for name, _ in rows]
    return Catalog(
        names, names, tags, has, wording=Wording("product", "products"), purposes=purposes
    )


@cache
def setting(domain: str) -> tuple[Catalog, Context]:
    if domain == "shop":
        words = Phrasebook(catalog := shop())
        names = ItemNames(catalog.names, -np.arange(len(catalog.names)), words.item_names)
        measure, top = {"fame": names.rank}.get, list(range(10))
    else:
        chat = crschat.load_domain(domain).start()
        catalog, words, names, measure = (
            chat.catalog,
            chat.words,
            chat.find.names,
            chat.find.measure,
        )
        top = chat.outlook.top().tolist()
    lexicon = Lexicon(catalog.wording.item, names, words.wishes.keys)
    asked = catalog.attribute_index[ASKED[domain]]
    return catalog, Context(lexicon, words.wishes, measure, asked, ranking=top, answered=[0, 1])


def read(domain: str, listing: bool, text: str) -> Meaning:
    context = setting(domain)[1]
    try:
        return understand(
            text, replace(context, asked=None, listing=True, visible=True) if listing else context
        )
    except UnclearError:
        return Meaning()


def parts(meaning: Meaning, domain: str, listing: bool) -> list[set[str]]:
    """What is done, each part under every name that a file may give it."""
    catalog, context = setting(domain)

    def called(verb: str, item: int) -> set[str]:
        place = [f"#{context.ranking.index(item) + 1}"] if item in context.ranking else []
        every = ["all"] * (len(meaning.ratings) == len(context.ranking))
        return {f"{verb}:{name}" for name in (catalog.names[item], *place, *every)}

    found = [called(rating, item) for item, rating in meaning.ratings.items()]
    wishes = [(catalog.attributes[at], reply) for at, reply in meaning.wishes.items()]
    for name, reply in [*wishes, *meaning.purposes.items()]:
        found.append({f"{'want' if reply == 'yes' else 'avoid'}:{name}"})
    for limit in meaning.limits:
        low, high = ("<", ">") if limit.measure == "fame" else (">", "<")
        found += [
            {f"limit:{limit.measure}{way}"}
            for way, end in ((low, limit.low), (high, limit.high))
            if end
        ]
    same = {"no", "others"} if listing and not meaning.tells else set()  # both set a list aside
    for word in filter(None, (meaning.reply, meaning.command)):
        if word == "accept":
            found.append(called(word, meaning.item))
        else:
            found.append({"about"} if word in INQUIRIES else same if word in same else {word})
    return found


def score(file: Path, show: bool = False) -> dict[str, Counter]:
    """For each domain: how many sentences there are, were understood, and did something unasked."""
    counts: dict[str, Counter] = {}
    with file.open(encoding="utf-8") as lines:
        for row in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE):
            domain, listing = row.get("domain", "lastfm"), row["context"] == "list"
            done = parts(read(domain, listing, row["text"]), domain, listing)
            expected = [
                part for part in row["expected"].split("; ") if part not in ("nothing", "unclear")
            ]
            allowed = {name for part in expected for name in part.lstrip("?").split(" | ")}
            needed = [{*part.split(" | ")} for part in expected if part[0] != "?"]
            extra = [names for names in done if not names & allowed]
            right = not extra and all(any(names & own for own in done) for names in needed)
            unasked = any(not names & HARMLESS for names in extra)
            counts.setdefault(domain, Counter()).update(
                all=1, understood=int(right), unasked=int(unasked)
            )
            if show and not right:
                got = "; ".join(min(names) for names in done) or "nothing"
                print(
                    f"{'UNASKED ' * unasked}{row['text']!r}: expected {row['expected']}, got {got}"
                )
    return counts


def unseen(file: Path, identity, development: bool) -> list[dict]:
    with gzip.open(file, "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    return [row for row in rows if (zlib.crc32(identity(row).encode()) % 4 != 0) == development]


def reddit(data: Path, development: bool, show: bool) -> None:
    catalog, context = setting("lastfm")
    items = context.lexicon.items
    rows = unseen(
        data / "requests/reddit-music.jsonl.gz", lambda row: " ".join(row["words"]), development
    )
    # In about a sixth of the rows, the text belongs to another row's words and marks.
    typed = [(row["text"], row) for row in rows if key(row["text"]) == key("".join(row["words"]))]
    for form, texts in (
        ("as typed", typed),
        ("as bare words", [(" ".join(r["words"]), r) for r in rows]),
    ):
        liked = named = held = taken = 0
        for text, row in texts:
            marked = "".join(
                f"{' ' if tag[0] == 'I' else '|'}{word}" if "Artist" in tag else "|"
                for word, tag in zip(row["words"], row["tags"], strict=True)
            )
            artists = [name for name in marked.split("|") if name]
            ratings = read("lastfm", False, text).ratings
            likes = [item for item, rating in ratings.items() if rating == "like"]
            known = {item for name in artists if (item := items.exact(name)) is not None}
            # A short form or a slip counts as named only if it is all but the same text.
            right = [
                i
                for i in likes
                if i in known or any(_resembles(a, catalog.names[i]) for a in artists)
            ]
            liked, named = liked + len(likes), named + len(right)
            held, taken = held + len(known), taken + len(known & {*ratings})
            if show and (len(right) < len(likes) or known - {*ratings}):
                print(f"{text!r}: marked {artists}, took {[catalog.names[i] for i in ratings]}")
        print(
            f"Reddit, {len(texts)} requests {form}:\n"
            f"  {named} of {liked} likes were named ({named / liked:.1%})"
        )
        print(f"  {taken} of {held} named artists in the catalogue were taken ({taken / held:.1%})")


def _resembles(marked: str, name: str) -> bool:
    from rapidfuzz.distance import OSA

    return key(marked) in key(name) or OSA.distance(key(marked), key(name).removeprefix("the")) < 2


def redial(data: Path, development: bool, show: bool) -> None:
    catalog, context = setting("movies")
    counts: Counter = Counter()
    for chat in unseen(data / "requests/redial.jsonl.gz", lambda row: row["id"], development)[:170]:
        titles = {film: " ".join((title or "").split()) for film, title in chat["films"].items()}
        for message in (m["text"] for m in chat["messages"] if m["role"] == "seeker"):
            films = [film for film in re.findall(r"@(\d+)", message) if titles.get(film)]
            text = re.sub(r"@(\d+)", lambda found, own=titles: own.get(found[1], ""), message)
            ratings = read("movies", False, text).ratings
            found = {context.lexicon.items.exact(titles[film]): film for film in films}
            verdicts = {
                i: (chat["seeker_verdicts"] or {}).get(f, {})
                for i, f in found.items()
                if i is not None
            }
            likes = [item for item, rating in ratings.items() if rating == "like"]
            loved = [i for i, v in verdicts.items() if v.get("liked") == v.get("seen") == 1]
            counts.update(
                messages=1,
                likes=len(likes),
                marked=sum(item in verdicts for item in likes),
                disliked=sum(verdicts.get(item, {}).get("liked") == 0 for item in likes),
                loved=len(loved),
                taken=sum(item in likes for item in loved),
            )
            if show and {*likes} != {*loved}:
                print(f"{text!r}: took {[(catalog.names[i], r) for i, r in ratings.items()]}")
    print(
        f"ReDial, {counts['messages']} messages:\n"
        f"  {counts['marked']} of {counts['likes']} likes were of a film marked in the message, "
        f"and {counts['disliked']} of one that the seeker disliked\n"
        f"  {counts['taken']} of {counts['loved']} films seen and liked were taken"
    )


def speed() -> None:
    began = time.process_time()
    crschat.load_domain("lastfm").start().warm_up()
    print(f"Loading a domain, the model and the vectors: {time.process_time() - began:.2f} s")
    seconds = []
    for line in (HERE / "fresh.tsv").read_text("utf-8").splitlines()[1:101]:
        began = time.process_time()
        read("lastfm", False, line.split("\t")[2])
        seconds.append(time.process_time() - began)
    median, high = np.percentile(seconds[20:], [50, 95]) * 1000
    print(f"A sentence: {median:.1f} ms of processor time at the median, {high:.1f} ms at p95")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="the folder of public data sets")
    parser.add_argument(
        "--sentences", nargs="*", type=Path, default=[HERE / "blind.tsv", HERE / "fresh.tsv"]
    )
    parser.add_argument("--misses", action="store_true", help="print what was misread")
    parser.add_argument("--development", action="store_true", help="use the requests of training")
    parser.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    if options.speed:
        return speed()
    for file in options.sentences:
        counts = score(file, options.misses)
        for name, n in (counts | {"all": sum(counts.values(), Counter())}).items():
            print(
                f"{file.name}, {name}: {n['understood']} of {n['all']} understood, "
                f"{n['unasked']} unasked"
            )
    for measure in (reddit, redial) if options.data else ():
        measure(options.data, options.development, options.misses)


if __name__ == "__main__":
    main()

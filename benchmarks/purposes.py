"""What stating a purpose is worth on HetRec's usage tags, and what each source of the fit adds.

python scripts/build_lastfm.py DATA --held-out --out DOMAIN
python benchmarks/purposes.py DATA DOMAIN
"""

import argparse
import runpy
from pathlib import Path

from crschat.catalog.purpose_fit import FIT
from crschat.cli import show_progress
from crschat.domain import Domain, load_domain
from crschat.evaluation.people import NOTHING, STATED, Plan, Played, ndcg, play_purposes

REFINER = tuple(source for source in FIT if source.startswith("direction"))
LEFT_OUT = {
    "nothing": (),
    "the refiner's directions": REFINER,
    "all but the refiner's directions": tuple(source for source in FIT if source not in REFINER),
    "the items' labels": tuple(source for source in FIT if source.startswith("labelled")),
    "the attributes": tuple(source for source in FIT if source.startswith("attributes")),
}
FEWEST_TAGGED = 3


def on_usage_tags(data: Path, domain: Domain) -> Played:
    """A listener who tagged some artists "for work" is a person who wants those for working."""
    build = runpy.run_path(str(Path(__file__).parent.parent / "scripts" / "build_lastfm.py"))
    played, unasked = Played([(STATED, NOTHING)]), domain.start().outlook.top()
    for (user, purpose), artists in build["usage_tags"](data, domain.catalog).items():
        if len(artists) >= FEWEST_TAGGED:
            lists = {NOTHING: unasked, STATED: domain.start(purposes=[purpose]).outlook.top()}
            scores = {name: ndcg(shown, artists, len(artists)) for name, shown in lists.items()}
            played.add(f"{user} {purpose}", purpose, scores)
    return played


def line(played: Played) -> str:
    means = played.as_json()["results"]
    return f"{means[NOTHING]:.3f} -> {means[STATED]:.3f} ({played.people} people)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("domain")
    arguments = parser.parse_args()
    domain, reviews = load_domain(arguments.domain), arguments.data / "reviews" / "music.jsonl.gz"
    print("Usage tags:", line(on_usage_tags(arguments.data, domain)))
    for name, sources in LEFT_OUT.items():
        with show_progress() as progress:
            played = play_purposes(reviews, domain, Plan(questions=0, without=sources), progress)
        print(f"Reviews, leaving out {name}:", line(played))


if __name__ == "__main__":
    main()

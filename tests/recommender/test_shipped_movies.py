"""Guards on the shipped `movies` domain: each fails if a rebuild makes it clearly worse."""

import csv
import gzip
import json
from collections import Counter

import numpy as np
import pytest

import crschat
from crschat.storage import BANKS, MODELS

CHILDREN = ["watching with young children", "family movie night"]


@pytest.fixture(scope="module")
def domain():
    return crschat.load_domain(MODELS / "movies")


def titles(chat, count=10):
    return {item.name.rpartition(" (")[0] for item in chat.top(count)}


def holders(chat, *attributes):
    return sum(bool({*attributes} & {*item.attributes}) for item in chat.top(10))


def test_it_is_small_and_reaches_2023(domain):
    files = [*domain.folder.iterdir(), BANKS / "movies.jsonl"]
    assert sum(file.stat().st_size for file in files) <= 20_000_000
    years = Counter(domain.catalog.facts.numbers["year"].tolist())
    assert all(years[year] >= 100 for year in range(2015, 2024))


def test_no_film_is_offered_twice(domain):
    catalog = domain.catalog
    scores = domain.start().outlook.scores
    offered = np.argsort(-scores)[: -sum(map(bool, catalog.facts.texts["same as"]))]
    assert all(catalog.main(item) == item for item in offered)
    assert len({catalog.names[item].casefold() for item in offered}) == len(offered)


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("Star Wars (1977)", "Star Wars: Episode IV - A New Hope (1977)"),
        ("the empire strikes back", "Star Wars: Episode V - The Empire Strikes Back (1980)"),
        ("Seven (a.k.a. Se7en) (1995)", "Seven (1995)"),
        ("se7en", "Seven (1995)"),
        ("12 Monkeys", "Twelve Monkeys (1995)"),
        ("It  (2017)", "It (2017)"),
        ("Jumanji (2017)", "Jumanji: Welcome to the Jungle (2017)"),
        ("Amélie", "Amelie (2001)"),
        ("oppenheimer", "Oppenheimer (2023)"),
        ("122926", "Spider-Man: Homecoming (2017)"),  # MovieLens's "Untitled Spider-Man Reboot"
        ("2571", "The Matrix (1999)"),
    ],
)
def test_a_film_is_found_as_people_write_it(domain, typed, name):
    assert [item.name for item in domain.start(likes=[typed]).likes] == [name]


def test_two_family_films_give_family_films(domain):
    assert holders(domain.start(likes=["Toy Story", "Finding Nemo"]), "family-friendly") >= 9


@pytest.mark.parametrize(
    ("liked", "kind"),
    [
        ("Before Sunrise", ["Romance"]),
        ("Hereditary", ["Horror"]),
        ("Spirited Away", ["Animation"]),
        ("Unforgiven", ["Western"]),
        ("Singin' in the Rain", ["Musical", "classic"]),
        ("Free Solo", ["Documentary"]),
        ("Knives Out", ["Mystery", "twist ending"]),
    ],
)
def test_one_film_gives_its_kin_and_not_the_chart(domain, liked, kind):
    chat = domain.start(likes=[liked])
    assert holders(chat, *kind) >= 6
    assert len(titles(chat) & titles(domain.start(), 20)) <= 3


@pytest.mark.parametrize("purpose", CHILDREN)
@pytest.mark.parametrize("policy", ["upsrec-plus", "upsrec"])
def test_nothing_brings_a_film_for_adults_to_children(domain, purpose, policy):
    chat = domain.start(likes=["Sausage Party", "Saw"], purposes=[purpose], policy=policy)
    chat.want("Christmas")
    chat.prefer("Horror")
    audience = domain.catalog.facts.texts["audience"]
    offered = np.flatnonzero(np.isfinite(chat.outlook.scores))
    assert len(offered) > 200
    assert {audience[item] for item in offered} <= {"young children", "families"}


@pytest.mark.parametrize("said", ["kids horror", "a scary family movie", "horror for my kids"])
def test_a_wish_for_children_is_as_safe_as_the_purpose(domain, said):
    chat = domain.start(likes=["Saw"])
    chat.say(said)
    assert holders(chat, "family-friendly") == 10


def test_christmas_with_children_is_both(domain):
    assert holders(domain.start(purposes=["Christmas", CHILDREN[0]]), "christmas") >= 3


def test_films_for_children_are_labelled_as_safe(domain):
    catalog = domain.catalog

    def having(*attributes):
        return {i for name in attributes for i in catalog.items_with(catalog.attribute_index[name])}

    unsafe = having("for adults", "sexual content", "violent", "disturbing", "crude humor")
    assert not having("Children", "family-friendly") & unsafe
    assert not having("for young children") & having("Horror", "Thriller", "War", "creepy")


@pytest.mark.parametrize(
    ("purpose", "kind"),
    [
        ("a good cry", ["sad"]),
        ("a good scare", ["Horror"]),
        ("a first date", ["Romance", "funny"]),
        ("Christmas", ["christmas"]),
        ("watching with grandparents", ["classic", "cosy", "true story", "heartwarming"]),
    ],
)
def test_a_purpose_fills_the_list(domain, purpose, kind):
    assert holders(domain.start(purposes=[purpose]), *kind) >= 9


def test_every_purpose_has_a_question_and_a_list_of_its_own(domain):
    assert len(domain.purposes) >= 25
    asked = {question.usage for question in domain.questions if not question.attribute}
    assert asked == set(domain.catalog.purposes.topics)
    chart = titles(domain.start())
    assert all(len(titles(domain.start(purposes=[p])) & chart) <= 4 for p in domain.purposes)


@pytest.mark.parametrize(
    ("word", "mood"),
    [
        ("funny", "funny"),
        ("scary", "creepy"),
        ("violent", "violent"),
        ("tearful", "sad"),
        ("heartfelt", "heartwarming"),
        ("intense", "tense"),
        ("action filled", "action-packed"),
        ("make you think", "thought-provoking"),
        ("twisty", "twist ending"),
        ("slow-paced", "slow-paced"),
    ],
)
def test_moods_agree_with_people(domain, real_data, word, mood):
    """Of two films that a person ordered and only one of which has the mood, it is the higher."""
    catalog, find = domain.catalog, domain.start().find
    has = set(catalog.items_with(catalog.attribute_index[mood]).tolist())
    verdicts = Counter()
    with gzip.open(real_data / "films" / "soft-attributes.csv.gz", "rt", encoding="utf-8") as file:
        for row in (row for row in csv.DictReader(file) if row["soft_attribute"] == word):
            less, more = (
                [item in has for name in names if (item := find.names.exact(name)) is not None]
                for names in (json.loads(row[side] or "[]") for side in ("less_than", "more_than"))
            )
            verdicts.update(high for low in less for high in more if low != high)
    print(f"{mood}: {verdicts[True]} of {verdicts.total()}")
    assert verdicts[True] > 0.7 * verdicts.total() > 0

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crschat import CrschatError
from crschat.catalog.kinds import load_kind
from crschat.catalog.vocabulary import is_offensive, merge_spellings, why_unsuitable


def merged(*spellings):
    return len(set(merge_spellings(Counter(spellings), {}).values())) == 1


def tagged(*tags):
    return "id,tags\n" + "".join(f"{number},{tag}\n" for number, tag in enumerate(tags))


@pytest.mark.parametrize(
    "spellings",
    [
        "hip-hop/Hip Hop/hiphop/hip_hop",
        "Café/cafe",
        "80s/80's/80’s/1980s",
        "R&B/rnb/r and b",
        "rock 'n' roll/rock and roll/Rock & Roll/rock'n'roll",
        "wine bar/Wine Bars",
        "comedy/comedies",
    ],
)
def test_spellings_merge(spellings):
    assert merged(*spellings.split("/"))


@pytest.mark.parametrize(
    "pair",
    """80s/90s 1880s/1980s 80/80s C/C++ C/C# 1.5L/15L 1-2/12 A/A- $/$$ rose/rosé blue/blues new/news
    short/shorts rap/trap men/women punk/funk カード/カート мой/мои 🙂/🙁 PS4/PS5 18+/18""".split(),  # noqa: SIM905
)
def test_distinct_names_stay_apart(pair):
    assert not merged(*pair.split("/"))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("abAé s-2&", min_size=1, max_size=5), max_size=12))
def test_merging_ignores_order_and_keeps_a_spelling_from_the_file(spellings):
    names = merge_spellings(Counter(spellings), {})
    assert names == merge_spellings(Counter(reversed(spellings)), {})
    assert all(names[name] == name for name in names.values())
    assert all(old.count("2") == new.count("2") for old, new in names.items())


@pytest.mark.parametrize(
    "tag",
    """seen live, my favourites, albums I own, to-read, awesome, Best Song Ever, <3, SEXY,
    absofuckinglutely, f*ck it, bullshit, songs to slit your wrists to, self-harm""".split(","),  # noqa: SIM905
)
def test_unsuitable_tags(tag):
    assert why_unsuitable(tag.strip())


@pytest.mark.parametrize(
    "tag",
    """Cocktail Bars, Gay Bars, death metal, Sussex, Scunthorpe, shiitake, bass, Moby Dick, love,
    Best Picture, Great Britain, good for kids, World War I, rapeseed oil, rap, sextet, unisex,
    cumin, classic, Myths""".split(","),  # noqa: SIM905
)
def test_innocent_tags(tag):
    assert why_unsuitable(tag.strip()) is None


def test_sentences_are_checked_too():
    assert is_offensive("Are you looking for music that's great for having sex?")
    assert not is_offensive("Are you looking for a bass that is great for assessing a class?")


def test_cleaning_hides_and_merges_but_drops_nothing(build):
    result = build(tagged("Hip-Hop|seen live", "Hip-Hop|rare", "hip hop"))
    catalog = result.catalog
    assert result.shown == {"0": {"Hip-Hop"}, "1": {"Hip-Hop", "rare"}, "2": {"Hip-Hop"}}
    assert catalog.unspoken == {"seen live"}
    assert catalog.attribute_index["hip hop"] == catalog.attribute_index["Hip-Hop"]
    assert "hip hop → Hip-Hop" in result.report


def test_everyday_words_lead_to_attributes_but_never_shadow_one(build):
    catalog = build("movieId,genres\n1,Horror\n2,Animation|Cartoon\n").catalog
    assert catalog.aliases["scary"] == "Horror"
    assert not {"cartoon", "kids"} & catalog.aliases.keys()


def test_overrides_overrule_the_cleaning(build):
    result = build(
        tagged("sexy|cheap|junk", "sf|Polish", "Polish|science fiction", "polish"),
        rules="sexy,keep\nCheap,hide\njunk,drop\nsf,merge,science fiction\npolish,keep\n"
        "science fiction,merge,Sci-Fi\nSci-Fi,phrase,a space story\nchaep,hide\n",
    )
    assert result.shown == {
        "0": {"sexy"},
        "1": {"Sci-Fi", "Polish"},
        "2": {"Sci-Fi", "Polish"},
        "3": {"polish"},
    }
    assert result.catalog.unspoken == {"cheap"}
    assert result.catalog.wording.phrases["Sci-Fi"] == "a space story"
    assert "match no attribute: 1\n  chaep (cheap?)" in result.report


@pytest.mark.parametrize(
    ("rules", "name"),
    [("hip hop,merge,hip hop\n", "hip hop"), ("a,merge,b\nb,merge,a\n", "Hip-Hop")],
)
def test_a_merge_can_rename_and_survives_a_cycle(build, rules, name):
    result = build(tagged("Hip-Hop", "Hip-Hop", "hip hop", "a", "b"), rules=rules)
    assert result.shown["0"] == result.shown["2"] == {name}
    assert (result.shown["3"] == result.shown["4"]) == rules.startswith("a")


@pytest.mark.parametrize("rule", ["spy,ban\n", "spy,merge\n"])
def test_a_bad_override_names_its_line(build, rule):
    with pytest.raises(CrschatError, match=r"rules\.csv, line 2"):
        build(rules=rule)


@pytest.mark.parametrize(
    ("kind", "attribute", "question"),
    [
        ("music", "britpop", "Are you in the mood for britpop?"),
        ("music", "80s", "Are you in the mood for music from the 80s?"),
        ("music", "swedish", "Are you in the mood for Swedish music?"),
        ("music", "mellow", "Are you in the mood for something mellow?"),
        ("films", "Action", "Are you in the mood for an action film?"),
        ("films", "Comedy", "Are you in the mood for a comedy?"),
        ("places", "Thai", "Are you looking for Thai food?"),
        ("places", "Irish Pub", "Are you looking for an Irish pub?"),
        ("places", "Coffee & Tea", "Are you looking for coffee and tea?"),
        ("books", "Memoir", "Are you in the mood for a memoir?"),
        ("games", "Puzzle", "Are you in the mood for a puzzle game?"),
        ("products", "Waterproof", "Are you interested in something waterproof?"),
        ("general", "Good for kids", "Are you interested in something good for kids?"),
        ("general", "camping", "Are you interested in camping?"),
    ],
)
def test_plain_questions_read_well(kind, attribute, question):
    wording = load_kind(kind).wording([attribute])
    assert wording.question.format(wording.phrases.get(attribute, attribute)) == question

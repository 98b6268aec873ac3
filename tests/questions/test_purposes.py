from collections import Counter

import numpy as np
import pytest
from scipy.sparse import csr_array

from crschat import load_domain
from crschat.catalog.catalog import Catalog, Wording
from crschat.catalog.purposes import Purposes
from crschat.catalog.vocabulary import is_offensive
from crschat.questions.embedding import Embedder
from crschat.questions.purposes import (
    AttributeFinder,
    Mention,
    Usages,
    attribute_phrase,
    backed_attributes,
    choose_purposes,
)
from crschat.questions.reviews import Subject

NAMES = ["metal", "thrash metal", "ambient", "house", "acoustic", "rock"]
METAL, THRASH, AMBIENT, HOUSE, ACOUSTIC, ROCK = range(6)


@pytest.fixture
def catalog():
    kinds = [[METAL], [METAL, THRASH], [AMBIENT], [HOUSE], [ACOUSTIC], [ROCK]] * 5
    has = np.array([[at in kind for at in range(6)] for kind in kinds], dtype=np.float32)
    ids = [str(at) for at in range(len(kinds))]
    wording = Wording(category="some music", phrases={"ambient": "ambient music"})
    return Catalog(ids, [f"Band {i}" for i in ids], NAMES, csr_array(has), wording=wording)


def test_a_review_of_many_items_counts_once(catalog):
    subject = Subject(items=("band 0", "Band 1", "2", "Band 3", "Unknown"))
    weights = AttributeFinder(catalog).weights(subject, "")
    assert weights == {METAL: 0.5, THRASH: 0.25, AMBIENT: 0.25, HOUSE: 0.25}


def test_labels_and_text_are_read_for_what_they_describe(catalog):
    find = AttributeFinder(catalog).weights
    assert find(Subject(attributes=("acoustic drums", "soft ambient music")), "") == {AMBIENT: 1}
    assert find(Subject(), "Some thrash metal please, but no rock.") == {THRASH: 1}


@pytest.mark.parametrize(
    ("attribute", "category", "phrase"),
    [
        ("metal", "some music", "some metal"),
        ("ambient", "some music", "ambient music"),
        ("Insulated", "a tent", "an insulated tent"),
        ("Wine Bars", "a place", "a wine bar"),
        ("canvas", "some shoes", "canvas shoes"),
    ],
)
def test_the_attribute_takes_the_place_of_the_category(catalog, attribute, category, phrase):
    assert attribute_phrase(catalog, attribute, category) == phrase


@pytest.mark.parametrize(("cakes_are", "apart"), [(0, False), (1, True)])
def test_a_narrower_usage_is_a_purpose_only_if_its_reviews_are_about_other_things(
    catalog, cakes_are, apart
):
    stated = [("a birthday", 0)] * 40 + [("a birthday cake", cakes_are)] * 10
    mentions = [Mention(usage, "", "", (), {attribute: 1.0}) for usage, attribute in stated]
    chosen = choose_purposes(Usages(catalog, mentions), Purposes(), Embedder())
    assert chosen["a birthday cake"] == ("a birthday cake" if apart else "a birthday")


@pytest.mark.parametrize(
    ("others", "backed"),
    [
        ([], {"house", "rock"}),
        ([[METAL]], {"house", "rock"}),
        ([[AMBIENT], [AMBIENT, METAL], [AMBIENT, THRASH], [AMBIENT, ACOUSTIC]], {"ambient"}),
    ],
)
def test_one_much_reviewed_thing_does_not_speak_for_its_kind(catalog, others, backed):
    reviewed = [[HOUSE, ROCK]] * 7 + others
    mentions = [Mention("yoga", "", "", (), dict.fromkeys(each, 1.0)) for each in reviewed]
    assert backed_attributes(catalog, mentions) == backed


def test_the_shipped_bank_fits_its_domain():
    domain = load_domain("lastfm")
    topics, attributes = domain.catalog.purposes.topics, domain.catalog.attribute_index
    assert len(domain.purposes) >= 50
    assert {q.usage for q in domain.questions if not q.attribute} == {*topics}
    assert not any(is_offensive(q.text) for q in domain.questions if q.usage != "making love")
    pairs = [q for q in domain.questions if q.attribute]
    assert len({q.attribute for q in pairs}) >= 100
    suiting = {topic: domain.catalog.suiting(topic) for topic in topics}
    assert all(suiting[q.usage][attributes[q.attribute]] for q in pairs)
    openings = Counter(" ".join(q.text.split()[:3]) for q in domain.questions)
    assert max(openings.values()) < len(domain.questions) / 3

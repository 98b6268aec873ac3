from collections import Counter

import numpy as np
import pytest
from scipy.sparse import csr_array

from crschat import load_domain
from crschat.catalog.catalog import Catalog, Wording
from crschat.catalog.vocabulary import is_offensive
from crschat.questions.attributes import AttributeFinder, attribute_phrase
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

import numpy as np
import pytest
from scipy.sparse import csr_array

from crschat import load_domain
from crschat.catalog.catalog import Catalog, Wording
from crschat.catalog.offensive import is_offensive
from crschat.questions.attributes import AttributeFinder, attribute_phrase
from crschat.questions.embedding import Embedder
from crschat.questions.linking import Linker, unnamed_links
from crschat.questions.subjects import Subject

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


def test_links_follow_the_evidence_and_not_a_shared_word(catalog):
    reviews = {
        "working out": [{METAL: 1.0}] * 12,
        "sleeping": [{AMBIENT: 1.0}] * 6,
        "cleaning the house": [{HOUSE: 1.0}] * 6,
        "cooking": [{at: 1.0} for at in (METAL, AMBIENT, HOUSE, ACOUSTIC, ROCK)],
    }
    linker = Linker(catalog, [r for some in reviews.values() for r in some], Embedder())
    links = [link for usage, some in reviews.items() for link in linker.links(usage, some)]
    direct = {(link.usage, link.attribute) for link in links if link.lift}
    assert direct == {("working out", METAL), ("sleeping", AMBIENT)}
    assert ("working out", THRASH) in {(link.usage, link.attribute) for link in links}
    assert ("sleeping", AMBIENT) in {(link.usage, link.attribute) for link in unnamed_links(links)}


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
    asked = [q for q in domain.questions if q.attribute in domain.catalog.attribute_index]
    assert all(q.status == "approved" and not is_offensive(q.text) for q in asked)
    assert len(asked) >= 300
    assert len({q.attribute for q in asked}) >= 100
    unnamed = [q for q in asked if not q.named]
    assert len({q.attribute for q in unnamed}) >= 20
    assert not any(q.attribute in q.text.lower().split() for q in unnamed)

import pytest

from crschat.language.english import plural, possible_singulars, singular, with_article

NOUNS = """tent/tents story/stories toy/toys movie/movies watch/watches dress/dresses box/boxes
knife/knives shelf/shelves mouse/mice series/series lens/lenses tomato/tomatoes tea/teas"""


@pytest.mark.parametrize("pair", NOUNS.split())
def test_the_singular_and_the_plural_undo_each_other(pair):
    one, many = pair.split("/")
    assert (plural(one), singular(many)) == (many, one)


def test_a_vocabulary_can_choose_a_singular():
    assert "zombie" in possible_singulars("zombies")
    assert "comedy" in possible_singulars("comedies")
    assert possible_singulars("jazz") == []


@pytest.mark.parametrize(
    "phrase", ["an album", "a ukulele", "an umbrella", "an 80s film", "a USB hub", "an R&B song"]
)
def test_the_article_goes_by_sound(phrase):
    assert with_article(phrase.partition(" ")[2]) == phrase

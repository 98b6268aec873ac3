"""A clothes shop whose category paths hold audiences and colours beside the things sold."""

from pathlib import Path

import pytest

from crschat import load_domain, training
from crschat.questions.bank import BankFiles, read_bank
from crschat.questions.build import Options, build_bank

SHOP = Path(__file__).parents[1] / "cases/shop"
SOLD = {"running": "a sports bra", "Halloween": "a vest", "work": "a shirt", "hunting": "a parka"}


@pytest.mark.parametrize("stated", [None, "an outfit"])
def test_the_subject_is_the_thing_sold_unless_one_is_stated(tmp_path, stated):
    options = Options(items=SHOP / "items.csv", category=stated)
    build_bank([SHOP / "reviews.csv"], BankFiles(tmp_path / "bank.jsonl"), options)
    asked = {(q.usage, q.category) for q in read_bank(tmp_path / "bank.jsonl")}
    right = {(usage, stated or thing) for usage, thing in SOLD.items()}
    # The model is unsure what a parka is, and then must not guess.
    assert {usage for usage, _ in asked} == set(SOLD)
    assert asked <= right | (set() if stated else {("hunting", "something")})


def test_a_domain_s_questions_offer_only_what_was_reviewed_for_the_purpose():
    files = {"items": SHOP / "items.csv", "interactions": SHOP / "ratings.csv"}
    training.train(training.prepare(training.TrainingRequest("shop", kind="products", **files)))
    shop = load_domain("shop")
    build_bank([SHOP / "reviews.csv"], BankFiles.to_build(None, shop.folder), Options(domain=shop))
    asked = {(q.usage, q.attribute): q.text for q in load_domain("shop").questions}
    assert "a vest that" in asked["Halloween", None]
    assert "a black sports bra that" in asked["running", "Black"]
    unfit = {"Boys", "Women", "Men", "Lingerie", "Military", "Clothing", "Blazers", "Caps"}
    assert not unfit & {attribute for _, attribute in asked}

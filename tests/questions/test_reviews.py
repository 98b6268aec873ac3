import csv
import gzip
import json
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from crschat import CrschatError
from crschat.catalog.tables import open_table
from crschat.questions.generators import load_generator
from crschat.questions.generators.naming import Namer
from crschat.questions.reviews import Items, read_reviews, review_columns
from crschat.questions.store import open_store

ROWS = [
    {"text": "Great for café runs.", "item": "b1", "category": "Bikes", "rating": 5},
    {"text": 'Fine, "really".', "item": "b2", "category": "Bikes", "rating": 2},
]


def read(path, items=None):
    with open_table(path, review_columns()) as table, open_store(path, building=True) as store:
        return list(read_reviews(table, items and Items(store, items))), table.broken


def subjects(reviews):
    listings = [review.subject.listing for review in reviews]
    named = Namer(load_generator("nsqg"), "something").subjects(listings)
    return [named[each] for each in listings]


def save(path):
    kind = path.name.removesuffix(".gz").rpartition(".")[2]
    if kind == "parquet":
        pq.write_table(pa.Table.from_pylist(ROWS), path)
    elif kind.startswith("json"):
        path.write_text(json.dumps(ROWS) if kind == "json" else "\n".join(map(json.dumps, ROWS)))
    else:
        with path.open("w", newline="", encoding="cp1252" if kind == "csv" else "utf-16") as file:
            writer = csv.DictWriter(file, list(ROWS[0]), delimiter="," if kind == "csv" else "\t")
            writer.writeheader()
            writer.writerows(ROWS)
    if path.suffix == ".gz":
        path.write_bytes(gzip.compress(path.read_bytes()))


@pytest.mark.parametrize("packed", ["", ".gz"])
@pytest.mark.parametrize("kind", ["jsonl", "json", "csv", "tsv", "parquet"])
def test_every_format_gives_the_same_reviews(tmp_path, kind, packed):
    save(path := tmp_path / f"reviews.{kind}{packed}")
    reviews, _ = read(path)
    assert [(r.text, r.rating, r.subject.listing, r.subject.items) for r in reviews] == [
        (row["text"], str(row["rating"]), "| Bikes", (row["item"],)) for row in ROWS
    ]


@pytest.mark.parametrize(
    ("review", "item", "category"),
    [
        (
            {"asin": "A1", "reviewText": "Dry.", "overall": 5},
            {"asin": "A1", "title": "Dome", "categories": [["Sports", "Camping", "Tents"]]},
            "a tent",
        ),
        (
            {"asin": "A1", "reviewText": "Dry.", "overall": 5},
            {"asin": "A1", "category": ["Sports", "Stoves", "Made of 100% steel"]},
            "stove",
        ),
        (
            {"asin": "V", "parent_asin": "A1", "title": "Wow", "text": "Dry."},
            {"parent_asin": "A1", "main_category": "Digital Music", "categories": []},
            "some music",
        ),
        (
            {"business_id": "A1", "text": "Dry.", "stars": 4},
            {"business_id": "A1", "name": "Ban", "categories": "Thai, Restaurants"},
            "restaurant",
        ),
        (
            {"business_id": "A1", "text": "Dry."},
            {"business_id": "A1", "categories": "Hotels, Travel", "attributes": {"Wifi": "no"}},
            "a hotel",
        ),
        ({"product_id": "7", "text": "Dry."}, {"id": "7", "app_name": "Moss"}, "a game"),
    ],
)
def test_the_item_file_gives_the_category(tmp_path, write_reviews, review, item, category):
    (tmp_path / "items.json").write_text(repr(item))
    found, _ = read(write_reviews([review]), tmp_path / "items.json")
    [subject] = subjects(found)
    assert subject.endswith(category)


@pytest.mark.parametrize(
    ("title", "category", "subject"),
    [
        (
            "Norvik Men's Rain Jacket, Navy",
            "Clothing > Men > Machine Wash",
            "a rain jacket",
        ),
        ("Tidewell Kids Snow Boots Size 3", "Clothing, Shoes & Jewelry > Boys", "some snow boots"),
        ("Brisa 1.7L Electric Kettle (Steel)", "Home & Kitchen", "an electric kettle"),
        ("", "Clothing > Boys", "something"),
        ("", "Women", "something"),
        ("Dome 2", "a winter tent", "a winter tent"),
    ],
)
def test_the_subject_is_the_thing_sold(write_reviews, title, category, subject):
    found, _ = read(write_reviews([{"text": "Dry.", "product_title": title, "category": category}]))
    assert subjects(found) == [subject]


@pytest.mark.parametrize(
    ("titles", "listings"),
    [(["Oak Desk", "Oak Desk"], {"Oak Desk | Office"}), (["Wow", "Nice lamp"], {"| Office"})],
)
def test_a_title_is_the_item_s_only_if_its_reviews_share_it(write_reviews, titles, listings):
    rows = [{"item": "d1", "title": title, "category": "Office", "text": "Ok."} for title in titles]
    found, _ = read(write_reviews(rows))
    assert {review.subject.listing for review in found} == listings


def test_an_item_in_the_item_file_has_one_listing_whatever_its_reviews_say(tmp_path, write_reviews):
    (tmp_path / "items.csv").write_text("id,name,category\n7,Dome,Tents")
    rows = [{"item": "7", "category": kind, "text": "Dry."} for kind in ("Camping", "Sale", "")]
    found, _ = read(write_reviews(rows), tmp_path / "items.csv")
    assert {review.subject.listing for review in found} == {"Dome | Tents"}


@pytest.mark.parametrize(("ours", "theirs"), [("7.0", "7"), ("7", "7.0"), ("DOME", "7")])
def test_an_item_is_found_as_people_write_it(tmp_path, write_reviews, ours, theirs):
    (tmp_path / "items.csv").write_text(f"id,name,category,tags\n{theirs},Dome,Tents.,red; light")
    [found], _ = read(write_reviews([{"item": ours, "text": "Dry."}]), tmp_path / "items.csv")
    assert (found.subject.items[-1], found.subject.attributes) == ("Dome", ("red", "light"))


@pytest.mark.parametrize(
    "styled", ["<b>{}</b>", '<a href="x">{}</a>', "**{}**", "[b]{}[/b]", "&nbsp;{}"]
)
def test_styling_is_not_part_of_the_text(write_reviews, styled):
    [found], _ = read(write_reviews([f"Great for {styled.format('hiking')}."]))
    assert found.text == "Great for hiking."


def test_broken_lines_are_counted_by_number(tmp_path):
    lines = ['{"text": "a"}', '{"text": ', '{"text": "b", "rating": "lots"}', '{"text": "c"}']
    (tmp_path / "reviews.jsonl").write_text("\n".join(lines))
    reviews, broken = read(tmp_path / "reviews.jsonl")
    assert [review.text for review in reviews] == ["a", "c"]
    assert sorted(line for line, _ in broken.first) == [2, 3]


def test_a_file_without_text_is_refused_with_its_columns(write_reviews):
    with pytest.raises(CrschatError, match=r"found: stars, words.*--text-column"):
        read(write_reviews([{"stars": 5, "words": "Nice."}]))


def test_the_published_layouts_join(real_data):
    pairs = {
        "amazon2014": ("reviews_Digital_Music_5.json", "meta_Digital_Music.json", "some music"),
        "amazon2018": ("Gift_Cards_5.json", "meta_Gift_Cards.json", "a gift card"),
        "amazon2023": ("Gift_Cards.jsonl", "meta_Gift_Cards.jsonl", "a gift card"),
        "steam": ("steam_reviews.json", "steam_games.json", "a game"),
        "yelp": (
            "yelp_academic_dataset_review.json",
            "yelp_academic_dataset_business.json",
            "a bistro",  # Mr. B's Bistro has the most reviews.
        ),
    }
    for name, (reviews, items, category) in pairs.items():
        folder = real_data / "reviews" / "native" / name
        found, broken = read(folder / reviews, folder / items)
        [(commonest, _)] = Counter(subjects(found)).most_common(1)
        assert (commonest, broken.count) == (category, 0)
        assert all(review.subject.listing for review in found)

"""Numbers, bands, and attributes that keep their column's meaning."""

from pathlib import Path

import numpy as np
import pytest

from crschat.catalog.catalog import row
from crschat.catalog.raw.facts import numbers_in
from crschat.catalog.tables import roles

SHOP = Path(__file__).parents[1] / "cases" / "shop"


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["$1,299.00", "$5", "1,299", "12.5 USD"], [1299, 5, 1299, 12.5]),
        (["1.299,00 €", "12,50", "1.299", "1 299,5"], [1299, 12.5, 1299, 1299.5]),
        (["$12.99 - $15.00", "−2", ".5", "13.5%"], [12.99, -2, 0.5, 13.5]),
        (["call us", "", "1.2.3", "3 for 2"], [np.nan] * 4),
    ],
)
def test_numbers_are_read_as_shops_write_them(cells, numbers):
    np.testing.assert_array_equal(numbers_in(cells), numbers)


def test_a_column_of_numbers_becomes_named_bands(build):
    result = build((SHOP / "boardgames.csv").read_text(), attribute_columns=("Complexity Average",))
    assert result.shown["2"] == {"low complexity average"}
    assert result.shown["4"] == {"high complexity average"}
    assert result.catalog.facts.of(0) == {"complexity average": 3.25}


@pytest.mark.parametrize("seed", range(8))
def test_bands_are_in_order_and_their_phrases_are_true(build, seed):
    prices = np.random.default_rng(seed).lognormal(3, seed / 4 + 0.02, 40).round(seed % 3)
    rows = "".join(f"{n},Item {n},tag,£{price}\n" for n, price in enumerate(prices))
    catalog = build("id,name,tags,price\n" + rows).catalog
    low, high = (catalog.items_with(catalog.attribute_index[f"{b} price"]) for b in ("low", "high"))
    top, bottom = (
        float(catalog.wording.phrases[f"{b} price"].split("£")[1]) for b in ("low", "high")
    )
    assert {*low} == {*np.flatnonzero(prices <= top)}
    assert {*high} == {*np.flatnonzero(prices > bottom)}


def test_a_product_costs_what_its_cheapest_variant_does(build):
    items = "Handle,Title,Tags,Variant Price,Cost\na,Mug,x,14,1\na,,,9.5,1\nb,Jug,y,,1\n"
    np.testing.assert_array_equal(build(items).catalog.facts.numbers["price"], [9.5, np.nan])


def test_years_become_decades_and_a_length_of_zero_is_unknown(build):
    rows = "".join(f"{n},Film {n},drama,{1960 + 4 * n}-05-01,{n * 10} min\n" for n in range(14))
    result = build("id,name,genres,release_date,runtime\n" + rows)
    assert result.shown["0"] == {"drama", "1960s"}
    assert result.shown["13"] == {"drama", "2010s", "long runtime"}


def test_an_attribute_keeps_its_columns_meaning(build):
    ciders = build((SHOP / "ciders.csv").read_text(), attribute_columns=("Acidity", "Country"))
    assert ciders.shown["501"] == {"high acidity", "France"}
    assert ciders.catalog.wording.phrases["France"] == "something from France"
    books = "id,title,Author,Grade\n1,One,Ann Brown,A\n2,Two,Bo Li,B\n"
    result = build(books, attribute_columns=("Author", "Grade"))
    assert result.shown["1"] == {"Ann Brown", "grade A"}
    assert result.catalog.wording.phrases["Ann Brown"] == "something by Ann Brown"


@pytest.mark.parametrize("mark", [" > ", ">", " › ", "/", " / "])
def test_category_paths_are_split(build, mark):
    items = "id,name,category\n1,Mug,Home*Kitchen*Mugs\n2,Rug,Home*Rugs\n".replace("*", mark)
    assert build(items).shown["1"] == {"Home", "Kitchen", "Mugs"}


def test_a_slash_within_a_name_is_no_path(build):
    items = "id,name,category\n1,A,Cajun/Creole\n2,B,Tapas/Small Plates\n3,C,Pizza\n"
    assert build(items).shown["1"] == {"Cajun/Creole"}


def test_items_may_state_their_fame_and_their_kin(build):
    items = 'id,name,tags,fame,similar\na,Ash,x,"1,200",b|Cob|Nobody\nb,Birch,x,0,\nc,Cob,y,40,c\n'
    result = build(items)
    assert result.catalog.facts.numbers["fame"].tolist() == [1200, 20, 40]
    assert [row(result.data.kin, item).tolist() for item in range(3)] == [[1, 2], [], []]
    assert "Nobody" in result.report


def test_a_new_number_takes_one_line_in_the_roles(build, monkeypatch):
    monkeypatch.setitem(roles.NUMBERS, "strength", roles.Column(("abv",)))
    result = build("id,tags,ABV\n" + "".join(f"{n},ale,{n + 1}%\n" for n in range(12)))
    assert result.catalog.facts.of(11) == {"strength": 12}
    assert result.shown["11"] == {"ale", "high strength"}
    assert "strength = ABV" in result.report

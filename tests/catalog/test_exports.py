"""Exports as shops and apps write them."""

from pathlib import Path

import pytest

from crschat import CrschatError, training
from crschat.catalog.raw import FileOptions, Report
from crschat.catalog.sources import gather
from crschat.catalog.sources.plain import read_files

SHOP = Path(__file__).parents[1] / "cases" / "shop"
PRODUCTS = (SHOP / "shopify_products.csv").read_text()
WOO = """\
ID,Type,SKU,Name,Published,Visibility in catalog,In stock?,Categories,Parent,\
Attribute 1 name,Attribute 1 value(s),Attribute 2 name,Attribute 2 value(s)
10,variable,,Hoodie,1,visible,1,"Clothing > Hoodies, Sale",,Color,"Red, Blue",Size,"S, M"
11,variation,h-red,Hoodie - Red,1,visible,0,,id:10,Color,Red,Size,S
12,variation,h-blue,Hoodie - Blue,0,visible,1,,id:10,Color,Blue,Size,M
20,simple,cap,Cap,1,visible,1,Clothing > Hats,,,,,
21,simple,belt,Belt,1,visible,0,Clothing,,,,,
22,simple,poster,Poster,-1,visible,1,Decor,,,,,
23,simple,pin,Pin,1,hidden,1,Decor,,,,,
"""


@pytest.mark.parametrize(
    ("orders", "guests"), [("shopify_orders", 0), ("shopify_orders_guests", 3)]
)
def test_a_variant_stands_for_its_product_and_a_guest_is_a_user(build, orders, guests):
    result = build(PRODUCTS, (SHOP / f"{orders}.csv").read_text())
    assert result.shown["fern-mug"] == {"Mugs", "stoneware", "green"}
    assert (len(result.names), len(result.data.users), len(result.likes)) == (
        3,
        3 + guests,
        5 + guests,
    )
    assert {item for user, item in result.likes if user[0] == "b"} == {"reed-bowl", "fern-mug"}


def test_an_orders_first_row_speaks_for_the_rest_and_a_name_for_a_missing_sku(build):
    orders = """Name,Email,Financial Status,Lineitem name,Lineitem sku
#1,a@x.test,paid,Moss Jug,MJ\n#1,,,Fern Mug - Small,
#2,b@x.test,refunded,Moss Jug,MJ\n#2,b@x.test,,Reed Bowl - Large,RB-L
#3,c@x.test,voided,Moss Jug,MJ\n#4,c@x.test,paid,Moss Jug,MJ\n"""
    likes = {(user[0], item) for user, item in build(PRODUCTS, orders).likes}
    assert likes == {("a", "moss-jug"), ("a", "fern-mug"), ("c", "moss-jug")}


def test_variations_join_their_parent_and_what_is_not_on_offer_is_left_out(build):
    orders = "Order Number,Customer ID,Item #,SKU\n1,0,1,h-red\n2,0,1,cap\n3,7,1,h-blue\n"
    result = build(WOO, orders)
    assert result.shown == {
        "10": {"Clothing", "Hoodies", "Sale", "Red", "Blue"},
        "20": {"Clothing", "Hats"},
    }
    assert result.likes == {("guest 1", "10"), ("guest 2", "20"), ("7", "10")}
    assert "sold out (see --keep-unavailable): 1\n  Belt" in result.report
    assert len(build(WOO, keep_unavailable=True).names) == 5


@pytest.mark.parametrize(
    ("columns", "rows", "kept"),
    [
        ("Variant Inventory Qty", "a:0 a:2 b:0 b:0", "a"),
        ("Variant Inventory Qty", "a:0 b:0", "a b"),
        ("Variant Inventory Qty,Variant Inventory Policy", "a:1,deny b:0,continue c:0,deny", "a b"),
        ("Variant Inventory Qty,Variant Inventory Tracker", "a:1,shop b:0, c:0,shop", "a b"),
        ("Status", "a:active b:draft c:Archived", "a"),
        ("Published", "a:TRUE b:FALSE", "a"),
        ("Published", "a:1999 b:0", "a b"),
        ("availability", "a:in_stock b:out_of_stock c:preorder", "a c"),
    ],
)
def test_stock_and_visibility(build, columns, rows, kept):
    items = f"Handle,Title,Tags,{columns}\n" + "".join(
        f"{row[0]},{row[0].upper()}!,x,{row[2:]}\n" for row in rows.split()
    )
    assert list(build(items).names) == kept.split()


def test_a_sequel_is_no_variant(build):
    assert len(build("id,name,tags,parent_id\n1,Canal,x,\n2,Canal: Locks,y,1\n").names) == 2


def test_a_country_code_is_not_the_id(build):
    assert len(build((SHOP / "ciders.csv").read_text()).names) == 6


def test_a_library_is_one_persons(built):
    result = built(read_files(SHOP / "library.csv", SHOP / "library.csv", FileOptions(), Report()))
    assert result.likes == {("me", "11"), ("me", "12")}
    assert (result.shown["11"], result.shown["14"]) == ({"fantasy"}, set())


def test_tags_in_tables_of_their_own(built, build, write):
    result = built(gather(SHOP / "longtags", FileOptions()))
    assert result.shown == {"1": {"fantasy", "mystery"}, "2": {"mystery"}, "3": {"travel"}}
    items, tags = (
        "book_id,other_id,title\n1,2,A\n2,1,B\n",
        write("t.csv", "other_id,tag\n1,x\n2,y\n"),
    )
    assert build(items, tags=(tags,)).shown == {"1": {"y"}, "2": {"x"}}
    with pytest.raises(CrschatError, match="are numbers"):
        build(items, tags=(SHOP / "longtags/book_tags.csv",))


def test_descriptions_supply_attributes_where_tags_are_few(build):
    result = build(
        "id,name,tags,description\n"
        "1,A,black tea|ginger,<p>A smoky cup that is not too sweet.</p>\n"
        "2,B,,Smoky and sweet black tea with ginger. Rare and floral.\n"
        "3,C,,Sweet &amp; caffeine-free; ginger free.\n"
        "4,D,,Caffeine-free; picked by Ann Sweet.\n"
        "5,E,a|b|c,Smoky.\n"
    )
    assert result.shown == {
        "1": {"black tea", "ginger", "smoky"},
        "2": {"black tea", "ginger", "smoky", "sweet"},
        "3": {"sweet", "caffeine-free"},
        "4": {"caffeine-free"},
        "5": {"a", "b", "c"},
    }


def test_namesakes_are_told_apart(build):
    result = build("id,title,artist,tags\n1,Hi,Ann,a\n2,Hi,Bo,b\n3,Yo,Bo,c\n")
    assert list(result.names.values()) == ["Hi (Ann)", "Hi (Bo)", "Yo"]


@pytest.mark.parametrize(
    ("options", "first", "second"),
    [
        ({}, "https://x.test/a%20b", None),
        ({"link": "https://x.test/{id}?q={}"}, "https://x.test/1?q=A%2FB", "https://x.test/2?q=C"),
        ({"link": "https://x.test/{Shelf Mark}"}, "https://x.test/s1", None),
    ],
)
def test_items_get_links(build, options, first, second):
    items = "id,name,tags,URL,Shelf Mark\n1,A/B,x,https://x.test/a b,s1\n2,C,y,javascript:x(),\n"
    items += "3,D,y,https://x.test/d,s3\n"
    catalog = build(items, **options).catalog
    assert (catalog.link(0), catalog.link(1)) == (first, second)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"link": "file:///{id}"}, "--link as in"),
        ({"link": "https://x.test/{slug}"}, "no column 'slug'"),
        ({"link_column": "Vendor"}, "holds no http"),
    ],
)
def test_a_wrong_link_is_refused(options, message):
    request = training.TrainingRequest(
        "x", items=SHOP / "shopify_products.csv", options=FileOptions(**options)
    )
    with pytest.raises(CrschatError, match=message):
        training.prepare(request)

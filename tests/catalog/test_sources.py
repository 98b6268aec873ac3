import gzip
import json
from collections import Counter

import pytest

from crschat import CrschatError
from crschat.catalog.raw import FileOptions
from crschat.catalog.sources import gather, read_folder
from crschat.catalog.vocabulary import why_unsuitable


@pytest.fixture
def folder(write, built, tmp_path):
    def read(files):
        for name, content in files.items():
            write(f"data/{name}", content)
        return built(gather(tmp_path / "data", FileOptions()))

    return read


def tabbed(*rows):
    return "".join("\t".join(map(str, row)) + "\r\n" for row in rows)


def test_hetrec(folder):
    tags = ["glam rock", "Glam-Rock", "rock", "seen live", "polka", "fucking great", "française"]
    bands = range(1, 13)
    agreed = [(user, band, user % 2) for user in range(6) for band in bands]
    noise = [(user, band, tag) for user in range(6) for band in bands for tag in (3, 5)]
    polka = [(user, band + 20, 4) for user in range(6) for band in bands]
    result = folder(
        {
            "artists.dat": tabbed(
                ("id", "name"),
                *((n, f"Bánd {n}") for n in range(1, 40)),
                (40, "[unknown]"),
            ),
            "tags.dat": tabbed(("tagID", "tagValue"), *enumerate(tags)).encode("latin-1"),
            "user_artists.dat": tabbed(
                ("userID", "artistID", "weight"),
                (9, 1, 5),
                (9, 39, 1),
                *((u, 40, 1) for u in range(9)),
            ),
            "user_taggedartists.dat": tabbed(
                ("userID", "artistID", "tagID"),
                *agreed,
                *noise,
                *polka,
                (0, 1, 4),
                (0, 2, 2),
                (0, 99, 2),
            ),
        }
    )
    assert result.names["1"] == "Bánd 1"
    assert not {"39", "40", "99"} & result.names.keys()
    assert len(result.shown["1"]) == 2 and "rock" in result.shown["1"]
    assert result.shown["21"] == {"polka"}
    assert len(result.catalog.attributes) == 3
    assert {("9", "1"), ("0", "1")} <= result.likes


def test_scpr(folder, tmp_path):
    def names(*texts):
        return json.dumps({n: {"real_name": [text]} for n, text in enumerate(texts)})

    result = folder(
        {
            "Graph_generate_data/item_dict.json": json.dumps(
                {n: {"feature_index": found} for n, found in enumerate([[0], [0, 1], [1]])}
            ),
            "ID_map_info/item_reverse_map.json": names("Alpha", "None", "Gamma"),
            "ID_map_info/tag_reverse_map.json": names("rock", "seen live"),
            "UI_Interaction_data/review_dict_train.json": '{"0": [0], "1": [2]}',
            "UI_Interaction_data/review_dict_valid.json": '{"0": [1]}',
            "UI_Interaction_data/review_dict_test.json": '{"0": [2], "1": []}',
        }
    )
    assert result.shown == {"0": {"rock"}, "2": set()}
    published = read_folder(tmp_path / "data", as_published=True)
    assert published.catalog.names == ["Alpha", "None", "Gamma"]
    assert published.catalog.askable.all()
    assert [part.nnz for part in published.official_split] == [2, 1, 1]
    with pytest.raises(CrschatError, match=r"review_dict_test\.json is damaged"):
        folder({"UI_Interaction_data/review_dict_test.json": '{"0": [3]}'})


@pytest.mark.parametrize(
    "files",
    [
        {
            "ml/movies.csv": 'movieId,title,genres\n1,"Rêve, The (1999)",Action\n2,B,War\n',
            "ml/ratings.csv": "userId,movieId,rating,timestamp\n5,1,4.0,9\n5,2,2.0,9\n",
        },
        {
            "movies.dat": "1::Rêve, The (1999)::Action\n2::B::War\n".encode("latin-1"),
            "ratings.dat": "5::1::4::9\n5::2::2::9\n",
        },
        {
            "u.item": f"1|Rêve, The (1999)||||0|1{'|0' * 17}\n2|B||||{'0|' * 17}1|0\n",
            "u.data": "5\t1\t4\t9\n5\t2\t2\t9\n",
        },
    ],
    ids=["csv", "1m", "100k"],
)
def test_movielens(folder, files):
    result = folder(files)
    assert result.names["1"] == "The Rêve (1999)"
    assert ("movies.dat: read as Windows-1252" in result.report) == ("movies.dat" in files)
    assert result.shown == {"1": {"Action", "1990s"}, "2": {"War"}}
    assert result.likes == {("5", "1")}
    assert result.catalog.wording.items == "films"


def lines(*records, dump=json.dumps):
    return "".join(dump(record) + "\n" for record in records)


AMAZON_REVIEWS = lines(
    *({"reviewerID": "u", "asin": a, "overall": r} for a, r in [("01", 5), ("02", 1)])
)
STORES = {
    "recbole": {
        "shop.item": tabbed(
            ("item_id:token", "movie_title:token_seq", "class:token_seq"),
            ("01", "Tom & Co", "Toys Games"),
            ("02", "B", "Toys"),
        ),
        "shop.inter": tabbed(
            ("user_id:token", "item_id:token", "rating:float"), ("u", "01", 5), ("u", "02", 1)
        ),
    },
    "amazon 2014": {
        "meta_Toys.json.gz": gzip.compress(
            lines(
                {
                    "asin": "01",
                    "title": "Tom &amp; Co",
                    "categories": [["Toys", "Games"], ["Toys"]],
                },
                {"asin": "02", "title": "B", "categories": [["Toys"]]},
                {"asin": "03", "categories": [["Toys"]]},
                dump=repr,
            ).encode()
        ),
        "reviews_Toys_5.json": AMAZON_REVIEWS,
    },
    "recbole ml-10m": {
        "ml-10m.item": tabbed(
            ("item_id:token", "movie_title:token_seq", "release_year:token", "type:token_seq"),
            ("01", "Tom & Co", 1995, "Toys Games"),
            ("02", "B", 1995, "Toys"),
        ),
        "ml-10m.inter": tabbed(("user_id:token", "item_id:token"), ("u", "01")),
    },
    **{
        f"amazon ratings of {year}": {
            "meta_Toys.json": lines(
                {"asin": "01", "title": "Tom & Co", "category": ["Toys", "Games"]},
                {"asin": "02", "title": "B", "category": ["Toys"]},
            ),
            name: ratings,
        }
        for year, name, ratings in [
            (2014, "ratings_Toys.csv", "u,01,5.0,14\nu,02,1.0,14\n"),
            (2018, "Toys.csv", "01,u,5.0,15\n02,u,1.0,15\n"),
        ]
    },
    "amazon 2023": {
        "meta_Toys.jsonl": lines(
            {
                "parent_asin": "01",
                "title": "Tom & Co",
                "main_category": "Toys",
                "categories": ["Games"],
            },
            {"parent_asin": "02", "title": "B", "main_category": "Toys", "categories": []},
        ),
        "Toys.jsonl": lines(
            {"user_id": "u", "asin": "02", "parent_asin": "01", "rating": 5, "title": "Good"}
        ),
    },
    "yelp": {
        "yelp_academic_dataset_business.json": lines(
            {
                "business_id": "01",
                "name": "Tom & Co",
                "categories": "Toys, Games",
                "attributes": {},
            },
            {"business_id": "02", "name": "B", "categories": "Toys", "attributes": {"WiFi": "no"}},
        ),
        "yelp_academic_dataset_review.json": lines(
            {"user_id": "u", "business_id": "01", "stars": 4}
        ),
        "yelp_academic_dataset_user.json": "not read",
    },
    "plain": {
        "Items.CSV": "item,name,attributes\n01,Tom & Co,Toys|Games\n02,B,Toys\n",
        "interactions.tsv": "user\titem\nu\t01\n",
    },
}


@pytest.mark.parametrize("layout", STORES)
def test_other_layouts(folder, layout):
    result = folder(STORES[layout])
    assert result.names == {"01": "Tom & Co", "02": "B"}
    assert result.shown == {"01": {"Toys", "Games"}, "02": {"Toys"}}
    assert result.likes == {("u", "01")}


def test_recbole_attributes_can_be_named(write, built):
    write("data/a.inter", "user_id:token\titem_id:token\nu\t1\n")
    path = write("data/a.item", "item_id:token\tfabric:token_seq\n1\twool silk\n").parent
    result = built(gather(path, FileOptions(attribute_columns=("fabric",))))
    assert result.shown == {"1": {"wool", "silk"}}


def test_a_table_that_is_passed_over_is_named(folder):
    assert "sales.csv" in folder({"items.csv": "id,tags\n1,a\n", "sales.csv": "user,item\n"}).report


def test_an_unknown_folder_says_what_it_holds(folder):
    with pytest.raises(CrschatError, match=r"it holds notes\.txt.*--items"):
        folder({"notes.txt": "hello"})


def test_the_real_lastfm_catalogue(real_data):
    catalog = read_folder(real_data / "hetrec2011-lastfm-2k").catalog
    assert len(catalog.ids) >= 7000 and 200 <= len(catalog.attributes) <= 500
    assert Counter(catalog.names).most_common(1)[0][1] == 1
    assert not {"[unknown]", "Various Artists", ""} & set(catalog.names)
    assert not any(map(why_unsuitable, catalog.attributes))
    assert catalog.attribute_index["hip hop"] == catalog.attribute_index["hip-hop"]
    assert catalog.attribute_index["80s"] != catalog.attribute_index["90s"]
    britney = catalog.item(catalog.names.index("Britney Spears")).attributes
    assert "pop" in britney and not any("metal" in name for name in britney)


@pytest.mark.parametrize(("name", "attributes"), [("lastfm", 33), ("lastfm_star", 8438)])
def test_the_real_benchmarks_are_as_published(real_data, name, attributes):
    data = read_folder(real_data / "scpr" / name, as_published=True)
    assert data.catalog.has.shape == (7432, attributes)
    assert (data.likes.shape, data.likes.nnz) == ((1801, 7432), 76_693)


def test_one_persons_labels_are_not_asked_in_the_real_benchmark(real_data):
    hidden = read_folder(real_data / "scpr" / "lastfm_star").catalog.unspoken
    assert "tbu" in hidden and not {"rock", "shoegaze"} & hidden


@pytest.mark.parametrize("name", ["amazon2014", "amazon2018", "amazon2023", "steam", "yelp"])
def test_real_downloads(real_data, name):
    data = read_folder(real_data / "reviews" / "native" / name)
    assert data.likes.nnz and data.catalog.askable.any()

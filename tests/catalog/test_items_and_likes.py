from pathlib import Path

import pytest

from crschat import CrschatError


def rated(*ratings):
    return "user;item;rating\n" + "".join(f"u{n};7;{r}\n" for n, r in enumerate(ratings))


def liked(result, ratings):
    return {ratings[int(user[1:])] for user, _ in result.likes}


def test_ids_stay_strings(build):
    result = build(interactions="userId,movieId\n01,007\n1,7\n1,8.0\n1,07\n")
    assert result.likes == {("01", "007"), ("1", "7"), ("1", "8")}
    assert "user = userId, item = movieId" in result.report
    assert "not in the catalogue: 1\n  07" in result.report


@pytest.mark.parametrize(
    ("ratings", "likes"),
    [
        ((1, 2, 3, 4, 5), {4, 5}),
        (("3,0", "3,5", "0,5"), {"3,5"}),
        ((2, 5, 6, 7, 10), {7, 10}),
        ((20, 69, 85), {85}),
        ((0, 1), {1}),
        ((-1, 1), {1}),
        (("yes", "no", "TRUE", "False"), {"yes", "TRUE"}),
        ((1, 2, 3, 4, 5, 55), {4, 5}),
        ((1, 2, 3, 4, 5) * 10 + (9,), {4, 5}),
        ((1, 2, 3, 4, 5, 6, 7) * 5, {5, 6, 7}),
        ((1, 5, "", "good"), {5, ""}),
    ],
)
def test_a_low_rating_is_not_a_like(build, ratings, likes):
    assert liked(build(interactions=rated(*ratings)), ratings) == likes


def test_letter_case_parts_generated_user_ids_but_not_typed_names(build):
    result = build(interactions="user,item\nANN,8\nann,7\nann,007\n")
    assert result.likes == {("ann", "7"), ("ann", "8"), ("ann", "007")}
    assert "differ only in case: 1\n  ANN / ann" in result.report
    assert build(interactions="user,item\naB1,7\nAb1,8\n").likes == {("aB1", "7"), ("Ab1", "8")}


def test_the_threshold_can_be_set(build):
    assert liked(build(interactions=rated(1, 2, 3), min_rating=2), (1, 2, 3)) == {2, 3}


@pytest.mark.parametrize("name", ["Rating (1-5)", "My Rating", "Book-Rating", "STARS", "Bewertung"])
def test_a_rating_column_is_not_missed(build, name):
    result = build(interactions=f"user,item,rated_at,{name}\na,7,9,1\na,8,9,5\n")
    assert result.likes == {("a", "8")}


def test_ratings_can_be_ignored(build):
    result = build(interactions="user,item,grade\na,7,first\n", rating_column="none")
    assert result.likes == {("a", "7")}


def test_a_count_is_not_a_rating(build):
    result = build(interactions="user,item,plays\na,7,1\na,8,900\na,007,0\n")
    assert result.likes == {("a", "7"), ("a", "8")}


def test_repeated_rows_count_once_at_their_mean(build):
    result = build(interactions="user,item,rating\na,7,5\na,7,1\na,8,4\na,8,4\n")
    assert result.likes == {("a", "8")}
    assert result.data.likes.data.tolist() == [1]
    assert "rows merged: 2" in result.report


@pytest.mark.parametrize("quote", ["", '"'], ids=["regular", "irregular"])
def test_a_few_broken_rows_are_reported(build, quote):
    result = build(interactions=f"Export\nuser,item\n{quote}a{quote},7\n,8\nb,8\n")
    assert result.likes == {("a", "7"), ("b", "8")}
    assert "name no user: 1 (first: line 4)" in result.report


@pytest.mark.parametrize(
    ("interactions", "message"),
    [
        ("user,item\na,x1\n", "No item in .*'x1'.*--item-column"),
        ("who,item\na,7\n", r"found: who, item\): name it with --user-column"),
        ("user,item,rating\n" + "a,7,4,5\n" * 3 + "b,7,5\n", "3 rows cannot be read, first line 2"),
        ("user,item,food score,service score\na,7,1,5\n", "choose one of"),
        (rated(1, 2), "lower --min-rating"),
        (rated(150, 3000), "with --min-rating"),
    ],
)
def test_what_is_ambiguous_is_refused(build, interactions, message):
    with pytest.raises(CrschatError, match=message):
        build(interactions=interactions)


def test_flags_name_other_columns(build):
    result = build(
        "ref,label,grape,area\nw1,Red One,merlot,Rhône\n",
        "who,ref,points\nana,w1,5\nben,w1,1\n",
        user_column="who",
        item_column="ref",
        rating_column="points",
        name_column="label",
        attribute_columns=("grape", "area"),
    )
    assert (result.names, result.shown) == ({"w1": "Red One"}, {"w1": {"merlot", "Rhône"}})
    assert result.likes == {("ana", "w1")}


def test_a_mistyped_column_flag_is_refused(build):
    with pytest.raises(CrschatError, match="no 'aera' column"):
        build("id,grape,area\n1,a,b\n", attribute_columns=("grape", "aera"))


def test_interactions_may_name_their_items(build):
    assert build(interactions="user,title\na,bond\n").likes == {("a", "007")}


def test_a_header_alone_means_no_interactions(build):
    assert build(interactions="user,item\n").data.likes.shape == (0, 3)


def test_untidy_items(build):
    result = build("id,name,tags\n1,Same,a\n1,Other,b\n2,Same,\n3,,a\nTotal,,\n", id_column="id")
    assert result.names == {"1": "Same", "2": "Same", "3": "3"}
    assert result.shown == {"1": {"a", "b"}, "2": set(), "3": {"a"}}
    for told in ("Same / Other", "Same ×2", "no name: 1\n  Total"):
        assert told in result.report


@pytest.mark.parametrize(
    ("cell", "attributes"),
    [
        ('"Beer, Wine|Bars"', {"Beer, Wine", "Bars"}),
        ('"Beer, Bars"', {"Beer", "Bars"}),
        ("Beer; Bars", {"Beer", "Bars"}),
        ('"Beer\nBars"', {"Beer", "Bars"}),
        ("Craft Beer", {"Craft Beer"}),
    ],
)
def test_attribute_separators(build, cell, attributes):
    assert build(f"id,tags\n1,{cell}\n").shown["1"] == attributes


def test_columns_of_ticks_are_attributes(build):
    result = build("id,Vegan,Spicy\n1,x,no\n2,,TRUE\n", attribute_columns=("vegan", "spicy"))
    assert result.shown == {"1": {"Vegan"}, "2": {"Spicy"}}


def test_json_items_may_differ_in_their_fields(build):
    result = build('{"id": 1, "tags": ["a"]}\n{"id": 2, "Genres": ["b"], "tags": null}\n')
    assert result.shown == {"1": {"a"}, "2": {"b"}}


@pytest.mark.parametrize("items", ["id,name\n1,a\n", "id,tags\n1,\n", "id,tags\n1,awesome\n"])
def test_a_catalogue_needs_something_to_ask(build, items):
    with pytest.raises(CrschatError, match="--attribute-column"):
        build(items)


CASES = Path(__file__).parents[1] / "cases" / "files"


def case(name):
    return (CASES / name).read_bytes()


@pytest.mark.parametrize(
    ("file", "likes"),
    [
        ("blankliked.csv", "ana:01 ben:04"),
        ("fraction.csv", "ana:01 ana:03 ben:04 ben:05"),
        ("percent.csv", "ana:01"),
        ("percent.xlsx", "ana:01"),
        ("returns.csv", "cho:03"),
        ("guest.csv", "ana:01"),
    ],
)
def test_likes_as_people_record_them(build, file, likes):
    assert build(case("teas.csv"), case(file)).likes == {(*p.split(":"),) for p in likes.split()}


@pytest.mark.parametrize("file", ["two-sheets.xlsx", "quote.tsv"])
def test_no_item_vanishes(build, file):
    assert len(build(case(file)).names) == 5


def test_decimal_commas_and_full_width_marks_in_attributes(build):
    assert build(case("decimals.csv")).shown == {"1": {"1,5 l"}, "2": {"0,5 l"}, "3": {"1,0 l"}}
    for mark in "｜；，、":
        assert build(f"id,tags\n1,绿茶{mark}清香\n").shown == {"1": {"绿茶", "清香"}}


@pytest.mark.parametrize(
    ("column", "ratings", "likes"),
    [
        ("rating", ("★★★★☆", "★★☆☆☆", "4 stars", "４", "3 out of 5"), {"★★★★☆", "4 stars", "４"}),
        ("rating", ("9/10", 8, 4), {"9/10", 8}),
        ("rating", (0.9, 0.55, 0.2), {0.9}),
        ("rating", (5, 4, 44), {5, 4}),
        ("rating", (-2, -1, 0, 1, 2), {1, 2}),
        ("rating", (-1, 5, 8, 10), {8, 10}),
        ("rating", (11, 15, 18), {15, 18}),
        ("rating", ("👍", "👎", "👍🏽", ""), {"👍", "👍🏽"}),
        ("rating", ("thumbs up", "Thumbs Down", "neutral"), {"thumbs up"}),
        ("liked", ("✓", "x", "✔️"), {"✓", "✔️"}),
        ("Disliked", ("x", "", "no"), {"", "no"}),
        ("reaction", ("👍", "👎"), {"👍"}),
        ("Favourite", (1, ""), {1}),
        ("Rating (1-10)", (4, 5, 7), {7}),
        ("rating out of 10", (5, 5, 8), {8}),
        ("score_0_100", (5, 10, 70), {70}),
        ("Score %", (9, 80), {80}),
        ("Rating (1-3)", (1, 2, 3), {3}),
        ("Rating (1 to 5)", (5, 9, 8), {5}),
    ],
)
def test_a_scale_is_read_from_the_cells_and_the_header(build, column, ratings, likes):
    assert liked(build(interactions=rated(*ratings).replace("rating", column)), ratings) == likes


@pytest.mark.parametrize(
    ("interactions", "message"),
    [
        (rated(5, 4, 5, 4, 7), "only the rating 7 is above 5"),
        (rated("4/5", "9/10", 4), "'4' does not say what it is out of"),
        (rated(1, 5).replace("rating", "Grade (1 = best)"), "low is good"),
        ("user,item,liked\na,7,\n", "Nothing is ticked"),
        ("user,item\nNULL,7\n", "names a user"),
        ("user,item,rating,date\na,7,5,01/02/2024\na,7,1,02/01/2024\n", "day or the month first"),
        ("user,item,rating,date\na,7,5,soon\na,7,1,2024-01-01\n", "'soon' is not a date"),
    ],
)
def test_unclear_ratings_are_refused(build, interactions, message):
    with pytest.raises(CrschatError, match=message):
        build(interactions=interactions)


@pytest.mark.parametrize(
    ("early", "late"),
    [
        ("999", "1000"),
        ("2024-01-02", "2024-02-01T09:00Z"),
        ("13/01/2024", "02/02/2024"),
        ("01/13/2024", "02/02/2024"),
        ("02.01.2024", "01.02.2024"),
        ("9 May 2024", "1 June 2024"),
        ("", "2024-01-01"),
    ],
)
def test_the_latest_dated_rating_counts(build, early, late):
    rows = f"a,7,1,{late}\na,7,5,{early}\na,7,5,{early}\na,8,1,{early}\na,8,4,{late}\n"
    assert build(interactions=f"user,item,rating,date\n{rows}").likes == {("a", "8")}


@pytest.mark.parametrize(
    ("column", "kept", "back"),
    [
        ("qty", 2, "(2)"),
        ("status", "paid", "Refunded"),
        ("returned", "no", "yes"),
        ("event", "view", "dislike"),
    ],
)
def test_what_was_returned_is_not_liked(build, column, kept, back):
    rows = f"user,item,rating,{column}\na,7,,{kept}\na,7,,{back}\na,8,5,{kept}\nb,8,5,{back}\n"
    assert build(interactions=rows).likes == {("a", "8")}


def test_a_parcel_s_weight_is_not_its_quantity(build):
    rows = "user,item,Weight (g),Quantity\na,7,250,1\na,7,250,-1\na,8,0,1\n"
    assert build(interactions=rows).likes == {("a", "8")}


SONGS = "id,name,artist_id,genres\n1,Creep,2,rock\n2,Idioteque,{},electronic\n3,Joga,1,pop\n"


@pytest.mark.parametrize("artist", [2, 3])
def test_a_foreign_key_is_not_the_id(build, artist):
    result = build(SONGS.format(artist), case("song-likes.csv"))
    assert result.names == {"1": "Creep", "2": "Idioteque", "3": "Joga"}
    assert result.likes == {("ana", "1"), ("ben", "2")}


@pytest.mark.parametrize(
    ("items", "ids"),
    [
        ("Code,name,tags\nFR,Dawn,a\nFR,Press,b\n", {"Dawn", "Press"}),
        ("CiderID,CiderName,Code,tags\n1,Dawn,FR,a\n2,Press,GB,b\n", {"1", "2"}),
        ("product_id,sku,name,tags\n1,a,Red,x\n1,b,Blue,y\n", {"a", "b"}),
        ("isbn,id,name,tags\n11,1,A,x\n,2,B,y\n", {"1", "2"}),
        ("title,artist,tags\nHi,Ann,a\nHi,Bo,b\nYo,Bo,c\n", {"Hi (Ann)", "Hi (Bo)", "Yo"}),
        ("title,tag\nHi,a\nHi,b\n", {"Hi"}),
        ("id,name,tags,size\n1,Tee,a,S\n1,TEE,b,L\n1,,c,M\n", {"1"}),
    ],
)
def test_the_id_tells_the_rows_apart(build, items, ids):
    assert build(items).names.keys() == ids


@pytest.mark.parametrize(
    ("items", "interactions", "message"),
    [
        ("title,length,tags\nHi,3,a\nHi,4,b\n", None, "'title', lines 2 and 3 share 'Hi'"),
        ("title,tags\nHi,a|b\nHi,c|d\n", None, "no column tells the items apart"),
        ("code,grape,tags\nFR,merlot,a\nFR,syrah,b\n", None, "no column tells the items apart"),
        (SONGS.format(2), "user,artist_id\nana,2\n", "by 'artist_id', but several items share"),
        ("id,name,tags\n1,A,x\n1,B,y\n", "user,item\nana,1\n", "several items share '1'"),
    ],
)
def test_an_id_that_merges_items_is_not_guessed(build, items, interactions, message):
    with pytest.raises(CrschatError, match=message):
        build(items, interactions)


def test_interactions_may_use_another_of_the_items_keys(build):
    items = "id,sku,name,tags\n1,AA,A,x\n2,BB,B,y\n"
    assert build(items, "user,item\nana,2\n").likes == {("ana", "BB")}
    songs = "track_id,artist_id,name,tags\n1,2,A,x\n2,1,B,y\n"
    assert build(songs, "user,artist_id,track_id\nana,2,1\n").likes == {("ana", "1")}


@pytest.mark.parametrize("row", ["{item},{user},{rating},15", "{user},{item},{rating},15"])
def test_ratings_without_a_header_are_matched_to_the_items(build, row):
    rows = [row.format(user="AX", item=i, rating=r) + "\n" for i, r in (("007", 5.0), ("8", 1.0))]
    assert build(interactions="".join(rows)).likes == {("AX", "007")}
    with pytest.raises(CrschatError, match="has no header"):
        build(interactions="7,8,5,15\n8,7,5,15\n")

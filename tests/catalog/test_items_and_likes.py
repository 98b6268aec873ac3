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


def test_user_ids_that_differ_in_case_stay_apart_but_are_reported(build):
    result = build(interactions="user,item\nann,7\nANN,8\n")
    assert result.likes == {("ann", "7"), ("ANN", "8")}
    assert "only in case, which stay apart: 1\n  ANN" in result.report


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
    assert "merged, by mean rating: 2" in result.report


@pytest.mark.parametrize("quote", ["", '"'], ids=["regular", "irregular"])
def test_a_few_broken_rows_are_reported(build, quote):
    result = build(interactions=f"Export\nuser,item\n{quote}a{quote},7\n,8\nb,8\n")
    assert result.likes == {("a", "7"), ("b", "8")}
    assert "line 4: no user" in result.report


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
    result = build("id,name,tags\n1,Same,a\n1,Other,b\n2,Same,\n3,,a\nTotal,,\n")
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

"""Every file that crschat reads or stores, with every kind of damage."""

import gzip
import io
import json
import os
import random
import re
import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import safetensors.numpy

from crschat import storage


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def scpr_names(*names):
    return json.dumps({n: {"real_name": [name]} for n, name in enumerate(names)})


ITEMS, PAIRS = "item,name,tags\n1,A,x\n2,B,y\n", "user,item\nu,1\nv,2\n"
LAYOUTS = {
    "plain": {"items.csv": ITEMS, "interactions.csv": PAIRS, "../rules.csv": "attribute,action\n"},
    "hetrec": {
        "artists.dat": "id\tname\n" + "".join(f"{n}\tBand {n}\n" for n in range(9)),
        "tags.dat": "tagID\ttagValue\n1\trock\n",
        "user_artists.dat": "userID\tartistID\n1\t1\n",
        "user_taggedartists.dat": "userID\tartistID\ttagID\n"
        + "".join(f"{user}\t{band}\t1\n" for user in range(4) for band in range(9)),
    },
    "scpr": {
        "Graph_generate_data/item_dict.json": '{"0": {"feature_index": [0]}}',
        "ID_map_info/item_reverse_map.json": scpr_names("A"),
        "ID_map_info/tag_reverse_map.json": scpr_names("rock"),
        **{
            f"UI_Interaction_data/review_dict_{part}.json": '{"0": [0]}'
            for part in ("train", "valid", "test")
        },
    },
    "movielens": {"movies.csv": ITEMS, "ratings.csv": PAIRS, "tags.csv": "user,item,tag\nu,1,z\n"},
    "ml-1m": {"movies.dat": "1::A::War\n", "ratings.dat": "5::1::4::9\n"},
    "ml-100k": {"u.item": f"1|A||||0|1{'|0' * 17}\n", "u.data": "5\t1\t4\t9\n"},
    "recbole": {"a.item": ITEMS.replace(",", "\t"), "a.inter": PAIRS.replace(",", "\t")},
    "amazon": {
        "meta_a.json": lines({"asin": "1", "title": "A", "categories": ["x"]}),
        "a.json": lines({"reviewerID": "u", "asin": "1", "overall": 5}),
    },
    "yelp": {
        "business.json": lines({"business_id": "1", "name": "A", "categories": "x"}),
        "review.json": lines({"user_id": "u", "business_id": "1", "stars": 5}),
    },
    "steam": {
        "steam_games.json": lines({"id": "1", "title": "A", "genres": ["x"]}),
        "steam_reviews.json": lines({"username": "u", "product_id": "1"}),
    },
}
TRAIN, PLAY = "train new --data data --dry-run", "play --domain bands --policy mf --json"
BANDS = "home/domains/bands"
STORED = {
    "manifest": (f"{BANDS}/domain.json", PLAY),
    "catalogue": (f"{BANDS}/catalog.*", PLAY),
    "attributes": (f"{BANDS}/has.*", PLAY),
    "weights": (f"{BANDS}/mf.*", PLAY),
    "users": (f"{BANDS}/users.*", f"{PLAY} --user u1"),
    "likes": (f"{BANDS}/likes.*", f"{PLAY} --user u1"),
    "profile": ("home/profiles/ana/*.json", f"{PLAY} --profile ana"),
    "settings": ("study/study.toml", "study pilot study --participants 1"),
    "questions to rate": ("study/questions.csv", "study pilot study --participants 1"),
    "sentences": ("writing/sentences.csv", "study pilot writing --participants 1"),
    "database": ("study/study.sqlite", "study export study"),
}
PARTS = ["catalogue", "attributes", "weights", "users", "likes"]


def bomb(unit, start=b""):
    """Five gigabytes in a few megabytes."""
    return gzip.compress(start) + gzip.compress(unit * (10**6 // len(unit))) * 5000


def writing(content):
    return lambda path: path.write_bytes(content(path.read_bytes()))


def truncate(path):
    """Cut text is just a shorter table, so that is cut within its first line."""
    sound = path.read_bytes()
    whole = path.suffix in (".json", ".safetensors", ".sqlite")
    path.write_bytes(sound[: len(sound) // 2 if whole else 2])


def make_pipe(path):
    path.unlink()
    os.mkfifo(path)


DAMAGES = {
    "empty": writing(lambda sound: b""),
    "truncated": truncate,
    "truncated gzip": writing(lambda sound: gzip.compress(sound)[:-12]),
    "binary": writing(lambda sound: random.Random(0).randbytes(5000)),
    "nested": writing(lambda sound: b'{"item":' * 100_000 + b"1" + b"}" * 100_000),
    "oversized": lambda path: os.truncate(path, 20 << 30),  # sparse, so it takes no space
    "expanding": writing(lambda sound: gzip.compress(sound) + BOMB),
    "pipe": make_pipe,
}
BOMB = bomb(b"1,1\n")[: 10**6]


@pytest.fixture
def lay_out(tmp_path):
    def lay_out(layout):
        for name, content in LAYOUTS[layout].items():
            path = tmp_path / "data" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content)
        return f"{TRAIN} --overrides rules.csv" if layout == "plain" else TRAIN

    return lay_out


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_undamaged_layouts_are_read(crschat, lay_out, layout):
    outcome = crschat(lay_out(layout))
    assert outcome.status == 0, outcome.err


@pytest.mark.parametrize("command", dict.fromkeys(command for _, command in STORED.values()))
def test_the_undamaged_stores_are_read(crschat, saved, command):
    outcome = crschat(command)
    assert outcome.status == 0, outcome.err


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize(
    ("layout", "file"),
    # SCPR's three parts are read alike, so one will do.
    [(layout, file) for layout in LAYOUTS for file in LAYOUTS[layout] if "dict_t" not in file],
)
def test_a_damaged_input_is_named(crschat, lay_out, tmp_path, layout, file, damage):
    command, path = lay_out(layout), tmp_path / "data" / file
    DAMAGES[damage](path)
    assert path.name in crschat(command).refusal()


@pytest.mark.parametrize(
    ("store", "damage"),
    # SQLite never looks past the pages that its header counts.
    [(s, d) for s in STORED for d in DAMAGES if (s, d) != ("database", "oversized")],
)
def test_a_damaged_store_is_named_and_left_alone(crschat, saved, store, damage):
    pattern, command = STORED[store]
    (path,) = saved.glob(pattern)
    DAMAGES[damage](path)
    assert path.name in crschat(command).refusal()


def workbook(edit):
    book, whole, edited = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for row in ITEMS.splitlines():
        book.active.append(row.split(","))
    book.save(whole)
    with zipfile.ZipFile(whole) as old, zipfile.ZipFile(edited, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, edit(old.read(name)) if "sheet1" in name else old.read(name))
    return edited.getvalue()


def parquet(value, rows):
    column = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int8), [value])
    saved = io.BytesIO()
    table = pa.table(dict.fromkeys(["item", "tags"], column))
    pq.write_table(table, saved, store_schema=False, write_statistics=False)
    return saved.getvalue()


HEAD = b"item,user,tags\n"
LONG_ROW = b"1,u," + b"x" * 100_000 + b"\n"
ODD_TABLES = {
    "endless line": (lambda: HEAD + b"x" * 17_000_000, "longer than 16,000,000"),
    "endless JSON value": (lambda: b'[{"item": "' + b"x" * 17_000_000, "too large"),
    "huge Python literal": (lambda: b"{'item': [" + b"1," * 3_000_000 + b"]}", "no row can be"),
    "millions of columns": (lambda: HEAD + (b"1," * 2_000_000 + b"\n") * 3, "cells under 3 column"),
    "empty lines": (lambda: b"\n" * 10_000_000 + HEAD, "first 1,000 lines"),
    "broken throughout": (lambda: HEAD + b"1,2,3,4\n" * 2_000_000, "10,000 rows cannot be"),
    "mixed encodings": (
        lambda: HEAD + "é,u,".encode() + b"x" * 4_000_000 + b"\n2,u,\xe9\n",
        "mixes encodings",
    ),
    "gzip of zeros": (lambda: bomb(b"\0"), "not text"),
    "gzip expanding late": (
        lambda: gzip.compress(HEAD + LONG_ROW * 50, 0) + bomb(LONG_ROW),
        "200 times",
    ),
    "gzip in gzip": (lambda: gzip.compress(bomb(b"\0")), "not text|200 times"),
    "gzipped Parquet": (lambda: bomb(b"\0", b"PAR1"), "200 times"),
    "Parquet of endless rows": (lambda: parquet("x", 5_000_000), "200 times"),
    "Parquet of long cells": (lambda: parquet("x" * 100_000, 100_000), "200 times"),
    "expanding workbook": (lambda: workbook(lambda xml: xml + b" " * 20_000_000), "200 times"),
    "workbook with a gap": (
        lambda: workbook(lambda xml: xml.replace(b'r="3"', b'r="2000000000"')),
        "1,048,576 rows",
    ),
}


@pytest.mark.parametrize("table", ODD_TABLES)
def test_a_table_past_a_limit_is_refused(crschat, tmp_path, table):
    content, message = ODD_TABLES[table]
    (tmp_path / "odd").write_bytes(content())
    assert re.search(message, crschat("train new --items odd --dry-run").refusal())


def test_the_quick_reader_of_interactions_has_the_same_limit(crschat, lay_out, tmp_path):
    lay_out("plain")
    (tmp_path / "odd.gz").write_bytes(ODD_TABLES["gzip expanding late"][0]())
    outcome = crschat("train new --items data/items.csv --interactions odd.gz --dry-run")
    assert "200 times" in outcome.refusal()


def test_nesting_just_short_of_the_limit_and_endless_labels_are_read(crschat, tmp_path):
    nested = [f'{{"item": {"[" * n}{"]" * n}, "tags": "x"}}\n' for n in range(900, 1000, 5)]
    long = {"item": "0", "name": "n" * 1_000_000, "tags": "_" * 1_000_000}
    sound = lines(*({"item": n, "name": n, "tags": "x"} for n in range(1, 500)))
    (tmp_path / "odd").write_text(sound + lines(long) + "".join(nested))
    outcome = crschat("train new --items odd --dry-run")
    assert outcome.status == 0, outcome.err
    assert max(map(len, outcome.out.splitlines())) < 3000


@pytest.mark.parametrize("number", ["2000000000", "1e400", "-1", "1" + "0" * 30, '"a"', "[0]"])
def test_an_impossible_scpr_attribute(crschat, lay_out, tmp_path, number):
    command = lay_out("scpr")
    path = tmp_path / "data/Graph_generate_data/item_dict.json"
    path.write_text(f'{{"0": {{"feature_index": [{number}]}}}}')
    assert path.name in crschat(command).refusal()


def forge(path, content):
    """Replace a domain's file, with a checksum that fits."""
    part, _, suffix = path.name.split(".")
    forged = path.with_name(storage.part_name(part, suffix, content))
    forged.write_bytes(content)
    manifest = path.with_name("domain.json")
    manifest.write_text(manifest.read_text().replace(path.name, forged.name))
    return forged


def out_of_range(sound):
    arrays = safetensors.numpy.load(sound)
    return safetensors.numpy.save(
        {name: a + 10**6 if name == "indices" else a for name, a in arrays.items()}
    )


def shortened(sound):
    arrays = safetensors.numpy.load(sound)
    return safetensors.numpy.save({k: a[:-1] if a.ndim else a for k, a in arrays.items()})


def with_fields(**fields):
    return lambda sound: json.dumps(json.loads(sound) | fields).encode()


@pytest.mark.parametrize(
    ("store", "edit"),
    [
        *((part, lambda sound: sound[:10]) for part in PARTS),
        *((part, lambda sound: b"[" * 100_000) for part in PARTS),
        ("catalogue", with_fields(names=["A"])),
        ("catalogue", with_fields(attributes=[None] * 20)),
        ("catalogue", with_fields(aliases={"a": "absent"})),
        ("attributes", out_of_range),
        ("likes", out_of_range),
        ("weights", shortened),
        ("weights", lambda sound: safetensors.numpy.save({})),
    ],
)
def test_a_checksum_does_not_make_a_file_trusted(crschat, saved, store, edit):
    pattern, command = STORED[store]
    (path,) = saved.glob(pattern)
    assert forge(path, edit(path.read_bytes())).name in crschat(command).refusal()


@pytest.mark.parametrize(
    ("store", "edit", "message"),
    [
        ("manifest", lambda sound: sound.replace(b'"item":', b"item:"), "from line"),
        ("manifest", with_fields(wording={"link": "file:///{}"}), "domain.json"),
        ("manifest", with_fields(wording={"link": "http://[{}"}), "domain.json"),
        ("manifest", with_fields(parts={}), "domain.json"),
        ("manifest", with_fields(format=2), "upgrade"),
        ("profile", with_fields(saved=1e99), "damaged"),
        ("profile", with_fields(names={"i1": []}, offered=["i1"]), "damaged"),
        ("profile", with_fields(format=3), "upgrade"),
        ("settings", lambda sound: b"a" + b".a" * 400_000 + b" = 1", "nested too deeply"),
        ("settings", lambda sound: b"a = " + b"[" * 100_000, "nested too deeply"),
        ("settings", lambda sound: b"a = " + b"9" * 100_000, "not valid TOML"),
        ("settings", lambda sound: b"k" * 500_000 + b" = 1\n" + sound, "not a known key"),
        ("settings", lambda sound: sound.replace(b"questions.csv", rb"\u0000"), "rating.files"),
        ("settings", lambda sound: sound.replace(b"questions.csv", b"~nobody7/q"), "rating.files"),
        ("database", lambda sound: sound[:8192] + b"\xff" * 4096 + sound[12288:], "damaged"),
    ],
)
def test_an_edited_store(crschat, saved, store, edit, message):
    pattern, command = STORED[store]
    (path,) = saved.glob(pattern)
    writing(edit)(path)
    assert message in crschat(command).refusal()


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE participants SET record = ?",
        "UPDATE events SET record = ?",
        "UPDATE setup SET value = ?",
    ],
)
@pytest.mark.parametrize("value", ["", "{}", "7", "[" * 100_000], ids=range(4))
def test_a_damaged_record(crschat, saved, statement, value):
    with closing(sqlite3.connect(saved / "study/study.sqlite")) as database, database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute(statement, [value])
    assert "study.sqlite is damaged" in crschat("study export study").refusal()


def test_an_emptied_database_keeps_the_answers_in_its_log(crschat, saved):
    (saved / "study/study.sqlite").write_bytes(b"")
    (saved / "study/study.sqlite-wal").write_bytes(b"answers")
    assert "damaged" in crschat("study serve study --port 0").refusal()


@pytest.mark.parametrize(
    "event", [7, {"type": "prefer", "attribute": "scene 1", "reply": "yes", "usage": 7}]
)
def test_a_chat_that_cannot_be_resumed_begins_afresh(crschat, saved, event):
    (path,) = saved.glob(STORED["profile"][0])
    writing(with_fields(events=[event]))(path)
    outcome = crschat(STORED["profile"][1])
    assert (outcome.status, outcome.changed) == (0, set())
    assert "Welcome back" in outcome.out


def test_a_dead_link_is_not_taken_for_a_file_that_was_left_out(crschat, lay_out, tmp_path):
    command, path = lay_out("plain"), tmp_path / "data/interactions.csv"
    path.unlink()
    path.symlink_to("moved.csv")
    assert "interactions.csv" in crschat(command).refusal()


def test_a_stray_folder_does_not_hide_the_profiles(crschat, saved):
    (saved / "home/profiles/ana (copy)").mkdir()
    assert crschat("profiles").out.startswith("ana: 1 chat")

import csv
import gzip
import io
import json
import tracemalloc

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from crschat import CrschatError
from crschat.catalog.tables import formats, open_table
from crschat.catalog.tables.cells import list_of, text_of
from crschat.catalog.tables.roles import Column

COLUMNS = {"id": Column(("item", "id"), required=True), "name": Column(("name", "title"))}
ROWS = [("007", "Café, “Noir”"), ("7", "Zoë; Ltd")]
RECORDS = [{"id": item_id, "name": name} for item_id, name in ROWS]
CSV = 'id,name\n007,"Café, “Noir”"\n7,Zoë; Ltd\n'
seeded = settings(
    derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


def read(path, columns=COLUMNS):
    with open_table(path, columns) as table:
        return [tuple(map(text_of, record.values())) for _, record in table], table.broken


def workbook(*sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for cells in rows:
            sheet.append(cells)
    book.save(saved)
    return saved.getvalue()


def parquet():
    saved = io.BytesIO()
    pq.write_table(pa.Table.from_pylist([{"other": 1} | record for record in RECORDS]), saved)
    return saved.getvalue()


FORMS = {
    "csv": CSV,
    "bom": CSV.encode("utf-8-sig"),
    "utf-16": CSV.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CSV).encode("utf-16-be"),
    "windows": CSV.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CSV.replace("\n", "\r"),
    "semicolons": 'sep=;\nID;Name;\n007;Café, “Noir”;\n;;\n7;"Zoë; Ltd";\n',
    "tabs": "title\tItem\nCafé, “Noir”\t007\nZoë; Ltd\t7",
    "title above": f"Item\nExported,today\n\n{CSV}\n  \n",
    "two files joined": CSV.replace("\n7,", "\nid,name\n7,"),
    "fenced": f"```csv\n{CSV}```\n",
    "spaced": 'id , name \n007, "Café, “Noir”"\n 7 , Zoe\u0308;\xa0Ltd\n',
    "json lines": "\n\n".join(map(json.dumps, RECORDS)),
    "json array": json.dumps(RECORDS, indent=2),
    "json array on one line": json.dumps(RECORDS, ensure_ascii=False).encode("utf-16"),
    "json below a remark": f"// exported today\n```json\n{json.dumps(RECORDS, indent=1)}\n```",
    "wrapped json array": json.dumps({"items": RECORDS}, indent=1),
    "json array among other fields": json.dumps({"total": 2, "data": RECORDS, "next": None}),
    "indented objects": "\n".join(json.dumps(record, indent=1) for record in RECORDS),
    "python literals": "\n".join(map(repr, RECORDS)),
    "parquet": parquet(),
    "xlsx": workbook([["Notes"]], [["Our shop"], [], ["ID", "Name"], ROWS[0], [], [7, ROWS[1][1]]]),
}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rows(write, form, packed):
    content = FORMS[form] if isinstance(FORMS[form], bytes) else FORMS[form].encode()
    rows, broken = read(write("file", gzip.compress(content) if packed else content))
    assert rows == ROWS
    assert broken.count == 0


@pytest.mark.parametrize(("encoding", "sample"), [("cp1252", 1000), ("utf-8", 1000)])
def test_the_first_accent_may_come_late(write, monkeypatch, encoding, sample):
    monkeypatch.setattr(formats, "BLOCK", sample)
    rows, _ = read(write("f", "id,name\n" + "1,a\n" * 40_000 + "2,Zoë\n", encoding))
    assert rows[-1] == ("2", "Zoë")


@pytest.mark.parametrize("sample", range(1000, 1004))
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_character_may_straddle_the_encoding_sample(write, monkeypatch, encoding, sample):
    monkeypatch.setattr(formats, "BLOCK", sample)
    rows, _ = read(write("f", f"id,name\n1,{'🎸' * 5000}\n", encoding))
    assert rows == [("1", "🎸" * 5000)]


def test_an_id_that_excel_pads_keeps_its_zeros(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["id"])
    book.active.append([7])
    book.active["A2"].number_format = "000"
    book.save(tmp_path / "f.xlsx")
    assert read(tmp_path / "f.xlsx")[0] == [("007", "")]


def test_broken_lines_are_counted_with_their_numbers(write):
    rows, broken = read(write("f", 'id,name\n1,"two\nlines"\n2,"open\n3,c\n4,d,extra\n5,"e"\n'))
    assert rows == [("1", "two lines"), ("2", '"open'), ("3", "c"), ("5", "e")]
    assert [line for line, _ in broken.first] == [6]

    rows, broken = read(write("g", '{"id": 1\n{"id": 2}\n[3]\n{"id": 4.0, "name": "late"}\n'))
    assert rows == [("2", ""), ("4", "late")]
    assert [line for line, _ in broken.first] == [1, 3]


def test_tab_separated_quotes_may_be_part_of_the_text(write):
    rows, _ = read(write("f", 'id\tname\n1\t"Odd Al" Smith\n2\t"12 inch\n3\tc\n'))
    assert [name for _, name in rows] == ['"Odd Al" Smith', '"12 inch', "c"]


def test_an_array_is_streamed_with_line_numbers(write, monkeypatch):
    monkeypatch.setattr(formats, "BLOCK", 16)
    with open_table(write("f", json.dumps(RECORDS * 3, indent=1)), COLUMNS) as table:
        assert [line for line, _ in table] == [2, 6, 10, 14, 18, 22]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("[]", "is empty"),
        ("sku,colour\n1,red\n", r"no 'item' column \(found: sku, colour\)"),
        ("id,id\n1,2\n", "two columns 'id'"),
        ('[{"id": 1},\n{"id": ', "cut short from line 2"),
        ('[{"id": ' + "[" * 100_000, "broken or cut short"),
        (gzip.compress(CSV.encode())[:-12], "damaged or cut short"),
        (FORMS["xlsx"][:500], "damaged"),
        (FORMS["parquet"][:-20], "damaged"),
        (b"\xd0\xcf\x11\xe0 an old workbook", "save it as"),
        (bytes(1000), "not text"),
    ],
    ids=range(11),
)
def test_an_unreadable_file_names_the_cause(write, content, message):
    with pytest.raises(CrschatError, match=message):
        read(write("f", content))


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(CrschatError, match="Cannot read"):
            read(path)


def test_an_endless_line_is_refused(write, monkeypatch):
    monkeypatch.setattr(formats, "MAX_RECORD", 100)
    with pytest.raises(CrschatError, match="line 2 is longer"):
        read(write("f", "id\n" + "x" * 200))


def test_memory_stays_flat(write):
    path = write("f", "[" + ",".join([json.dumps({"id": 1, "name": "x" * 2000})] * 15_000) + "]")
    read(write("warm", CSV))
    tracemalloc.start()
    with open_table(path, COLUMNS) as table:
        count = sum(1 for _ in table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 15_000
    assert peak < path.stat().st_size / 2


@seeded
@given(
    rows=st.lists(st.tuples(st.text("07a", min_size=1), st.text('aé語 ,;\t|"\n{[')), min_size=1),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_what_a_csv_writer_writes_is_read_back(write, rows, separator, encoding):
    # A cell whose further lines are themselves full rows is taken for two stray quotes.
    further = (name.split("\n")[1:] for _, name in rows)
    assume(not any(lines and separator in lines[-1] for lines in further))
    saved = io.StringIO()
    csv.writer(saved, delimiter=separator).writerows([("id", "name"), *rows])
    path = write("f", saved.getvalue(), encoding)
    expected = [(item_id, text_of(name)) for item_id, name in rows]
    assert read(path)[0] == expected


@seeded
@given(st.sampled_from(list(FORMS.values())), st.integers(0, 200), st.binary(max_size=6))
def test_damage_never_crashes(write, content, at, noise):
    content = content if isinstance(content, bytes) else content.encode()
    try:
        rows, broken = read(write("f", content[:at] + noise + content[at + 3 :]))
    except CrschatError as error:
        assert "\n" not in str(error)
    else:
        assert len(rows) + broken.count < 20


@pytest.mark.parametrize(
    "cell",
    ["a| b|a|", "['a', 'b']", "['a' 'b']", '["a","b"]', "[a, b]", "{a,b}", [["a"], {"name": "b"}]],
)
def test_lists(cell):
    assert list_of(cell) == ["a", "b"]


def test_text_loses_escape_codes_but_not_brackets():
    assert text_of("\x1b[31m[unknown]\x1b[0m\x00\u202e") == "[unknown]"


@pytest.mark.parametrize("separator", "，；｜")
def test_full_width_separators(write, separator):
    content = 'id#name\n007#"Café, “Noir”#"\n7#Zoë\n'.replace("#", separator)
    assert read(write("f", content))[0] == [("007", f"Café, “Noir”{separator}"), ("7", "Zoë")]
    assert read(write("g", f"id,name\n1,a\n2{separator}b\n"))[0] == [("1", "a"), ("2", "b")]


@pytest.mark.parametrize("separator", ",;\t|")
def test_two_stray_quotes_do_not_fuse_the_rows_between_them(write, separator):
    content = 'id#name\n1#"Heroes\n2#Blur\n3#Singles 12"\n4#"Two\nlines"\n'.replace("#", separator)
    names = [name for _, name in read(write("f", content))[0]]
    assert names == ['"Heroes', "Blur", 'Singles 12"', "Two lines"]


@pytest.mark.parametrize("block", [30, 31, 47, 1000])
def test_rows_and_their_lines_do_not_depend_on_the_blocks(write, monkeypatch, block):
    monkeypatch.setattr(formats, "BLOCK", block)
    row = '{0},"one, ""two""\nthree\n\nfour"\n\n{0}\n{0},a,,\n'
    with open_table(write("f", "id,name\n" + "".join(map(row.format, range(9)))), COLUMNS) as table:
        found = [(line, record["name"]) for line, record in table]
    rows = ((2, 'one, "two"\nthree\n\nfour'), (7, ""), (8, "a"))
    assert found == [(7 * n + line, name) for n in range(9) for line, name in rows]


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("cp1251", "Зелёный чай"),
        ("koi8-r", "Зелёный чай"),
        ("cp1250", "Żółta słodka herbata"),
        ("cp1250", "Černý čaj, silný a hořký"),
        ("cp1254", "Yeşil çay, yumuşak ve ılık"),
        ("cp1253", "Πράσινο τσάι"),
        ("cp932", "煎茶とさわやか"),
        ("gbk", "龙井茶"),
        ("big5", "烏龍茶"),
        ("cp949", "신선한 녹차"),
        ("mac-roman", "Crème brûlée et café"),
    ],
)
def test_another_code_page_is_refused_with_its_place(write, encoding, name):
    with pytest.raises(CrschatError, match="line 3 is not UTF-8"):
        read(write("f", f'id,name\n1,a\n2,"{name}"\n', encoding))


@pytest.mark.parametrize("block", [10, 1000])
@pytest.mark.parametrize("stray", ["’", "é"])
def test_a_stray_byte_in_utf8_is_named(write, monkeypatch, block, stray):
    monkeypatch.setattr(formats, "BLOCK", block)
    content = "id,name\n1,It isn’t\n2,a\n".encode() + f"3,Mum{stray}s\n".encode("cp1252")
    with pytest.raises(CrschatError, match="line 4 is not UTF-8"):
        read(write("f", content))


def test_like_sheets_are_joined_and_the_others_are_named(write):
    sheets = [["ID", "Name"], ROWS[0]], [["Notes"]], [["Title", "Item"], ROWS[1][::-1]]
    with open_table(write("f", workbook(*sheets)), COLUMNS) as table:
        assert [tuple(record.values()) for _, record in table] == ROWS
    assert table.notes == ["its sheets are Sheet1, Sheet2 (not read), Sheet3"]


def test_a_second_json_list_is_read_or_named(write):
    assert read(write("f", json.dumps(RECORDS[:1]) + "\n" + json.dumps(RECORDS[1:])))[0] == ROWS
    with open_table(write("g", json.dumps({"items": RECORDS, "more": RECORDS})), COLUMNS) as table:
        assert len(list(table)) == 2
    assert "the rest is not read" in table.notes[0]


@pytest.mark.parametrize(
    ("cell", "values"),
    [
        ("1,5 l", ["1,5 l"]),
        ("0,33 l, 1,5 l,rot", ["0,33 l", "1,5 l", "rot"]),
        ("10,000 mAh", ["10,000 mAh"]),
        ("38,40,42", ["38", "40", "42"]),
        ("mp3,4k", ["mp3", "4k"]),
        ("1990,2000", ["1990", "2000"]),
        ("绿茶，清香、甜", ["绿茶", "清香", "甜"]),
    ],
)
def test_a_comma_within_a_number_does_not_split(cell, values):
    assert list_of(cell, ",") == values

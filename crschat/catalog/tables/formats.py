"""A file's rows in batches, whatever its format. `tables.open_table` is the front door.

The bytes are unpacked and decoded, and their start tells the format.
Arrow parses delimited text and Parquet, openpyxl workbooks, and the standard library JSON.
"""

import codecs
import csv
import gzip
import io
import re
import tempfile
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO, Any, NamedTuple

import numpy as np

from crschat.catalog.tables.cells import JSON, literal, text_of

BLOCK = 1 << 20
MAX_EXPANSION = 200
MAX_RECORD, MAX_LINES_IN_CELL, MAX_COLUMNS, MAX_SHEET_ROWS = 16_000_000, 2000, 20_000, 1_048_576
ROWS_ABOVE_HEADER, LINES_SEARCHED = 30, 1000
SEPARATORS = "\t,;|，；｜"  # tab comes first, so that a file of one column keeps its commas

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Only the first is read. In a table of names, which of the others it is would be a guess.
_CODE_PAGES = tuple(f"cp{n}" for n in (1252, 1250, 1251, 1253, 1254, 1255, 1256, 932, 949))
_CODE_PAGES += ("gb18030", "big5", "mac-roman")
_GARBLED = re.compile(
    r"[ÂÃÄÅÐÑ][^\0-\x7fÀ-ÿ]|â€|ðŸ|[À-ÿ]{3}|[À-ÿƒ][^\0-\x7f\xa0]{3}"
    r"|[a-z](?:[ŠŒŽŸƒˆ˜]|[¡-¬¯±³¶¸¹¿][a-z])"
)
"""What UTF-8 and other code pages look like when they are read as Windows-1252."""
_PARQUET, _XLSX = b"PAR1", b"PK\x03\x04"
_FOREIGN = (b"\xd0\xcf\x11\xe0", b"%PDF", b"BZh9", b"\xfd7zX", b"\x28\xb5\x2f\xfd", b"\x89PNG")
_REMARKS = re.compile(r"(?:\s*(?:```|//|#).*)*+\s*")
_JSON_LINE = re.compile(r"""\s*\{\s*u?["'].*\}[ \t,]*$""")
# An array, a spread object, or as web services answer: {"page": 1, "results": [{...}]}.
_JSON_DOCUMENT = re.compile(
    _REMARKS.pattern + r'(?:(\[)(?=\s*[{\]])|\{\s*(?:"[^"\n]*"|[^[]{0,2000}"(?:data|items|results|'
    r'records|rows|reviews|ratings)")\s*:\s*(\[)(?=\s*\{)|(?=\{[ \t]*\n\s*"))'
)
_BETWEEN_VALUES = re.compile(r"(?:[\s,]|\]\s*\[|```)*+")

NumberedRows = Iterable[tuple[int, Any]]


class Unreadable(Exception):
    """The rest of the file cannot be read. The message follows the file's name."""


class Batch(NamedTuple):
    header: Sequence[str]
    lines: Sequence[int] = ()
    cells: Callable[[int], Any] = lambda at: []
    """The column at a position of the header, as a list or an Arrow array."""


class Headerless(NamedTuple):
    """The layout of a published file that does not name its columns."""

    separator: str
    header: tuple[str, ...]


class _Header(NamedTuple):
    merit: tuple[int, ...] = ()
    line: int = 0
    names: Sequence[str] = ()
    rows_above: int = 0


@dataclass
class Parser:
    roles_in: Callable[[Sequence[str]], tuple[int, frozenset[str]]]
    """How many of the required roles a row would name as a header, and all that it would."""
    is_used: Callable[[str], bool]
    broken: Callable[[int, str], None]
    note: Callable[[str], None]
    layout: Headerless | None = None

    def batches(self, file: IO[bytes]) -> Iterator[Batch]:
        chunks = _unpacked(file)
        chunks = chain([start := next(chunks, b"")], chunks)
        if start.startswith(_FOREIGN):
            raise Unreadable("it is not CSV, TSV, JSON, Parquet or xlsx; save it as one of those")
        if start.startswith((_PARQUET, _XLSX)):
            with ExitStack() as stack:
                if file.tell() != len(start):  # it is gzipped, and both are read from their end
                    file = stack.enter_context(tempfile.TemporaryFile())
                    file.writelines(chunks)
                yield from self._parquet(file) if start[:4] == _PARQUET else self._workbook(file)
            return
        blocks = decoded(chunks, self.note)
        blocks = chain([top := next(blocks, "")], blocks)
        lines = _REMARKS.sub("", top, count=1).split("\n", 3)[:3]
        several = sum(bool(_JSON_LINE.match(line)) for line in lines) > 1
        if (found := _JSON_DOCUMENT.match(top)) and not (found[2] and several):
            yield from self._objects(self._json_values(blocks, found))
        elif several or re.match(r"""\{\s*u?["']""", lines[0]):
            yield from self._objects(_json_lines(blocks))
        else:
            yield from self._delimited(top, blocks)

    def _header(self, rows: NumberedRows) -> _Header:
        found: list[_Header] = []
        with suppress(csv.Error):
            for line, cells in islice(rows, LINES_SEARCHED):
                if len(cells) <= MAX_COLUMNS and any(names := [text_of(c)[:200] for c in cells]):
                    required, roles = self.roles_in(names)
                    # With nothing recognised, the widest row gives the most useful message.
                    merit = (required, len(roles), sum(map(bool, names)), len(names) * bool(roles))
                    found.append(_Header(merit, line, names, len(found)))
                if len(found) > ROWS_ABOVE_HEADER:
                    break
        return max(found, key=lambda header: header.merit, default=_Header())

    def _delimited(self, top: str, blocks: Iterator[str]) -> Iterator[Batch]:
        def header_at(separator: str) -> _Header:
            reader = csv.reader(io.StringIO(top), delimiter=separator, skipinitialspace=True)
            return self._header((reader.line_num, cells) for cells in reader)

        if self.layout:
            separator, found = self.layout.separator, _Header(names=self.layout.header)
        else:
            headers = {mark: header_at(mark) for mark in SEPARATORS if mark in top + "\t"}
            separator, found = max(headers.items(), key=lambda pair: pair[1].merit)
        if not found.names or not top:
            raise Unreadable(f"it is empty, or its first {LINES_SEARCHED:,} lines are")
        if found.rows_above:
            self.note(f"the header is on line {found.line}, and what is above it is not read")
        mark = separator if len(separator.encode()) == 1 else "\x1f"  # Arrow splits at one byte
        line, rest = found.line + 1, "".join(next(blocks).split("\n", found.line)[found.line :])
        for block in chain([""], blocks, [None]):
            text = rest + ("\n" if block is None else block)
            text = text if mark == separator else text.replace(separator, mark)
            text, rest = _row_a_line(text, mark, len(found.names), last=block is None)
            _check_length(rest, line)
            yield self._parsed(text, found.names, line, mark, separator)
            line += text.count("\n") + ("\r" in text and text.count("\r"))

    def _parsed(self, text: str, header: Sequence[str], line: int, mark: str, meant: str) -> Batch:
        import pyarrow.compute as pc

        table, ragged = _arrow_table(text, mark, len(header))
        lines = line + np.arange(len(table) + len(ragged))
        if ragged or "\r" in text:
            rows = text.split("\n")[:-1]
            lines += np.cumsum([0, *(row.count("\r") for row in rows[:-1])])
        if ragged:
            for at, cells in ragged:
                rows[at] = self._evened(rows[at], cells, mark, len(header), int(lines[at]))
            table, _ = _arrow_table("\n".join([*rows, ""]), mark, len(header))
        idle = np.ones(len(table), bool)  # empty, or the header again where files were joined
        for name, column in zip(header, table.columns, strict=True):
            if idle.any():
                column = pc.utf8_trim(column, " \t\r\xa0\u3000\ufeff`")
                idle &= np.asarray(pc.or_(pc.equal(column, ""), pc.equal(column, name)))
        if idle.any():
            table, lines = table.filter(~idle), lines[~idle]

        def restored(at: int) -> Any:
            cells = table[at].chunk(0) if table[at].num_chunks == 1 else table[at].combine_chunks()
            cells = pc.replace_substring(cells, "\r", "\n") if "\r" in text else cells
            return cells if mark == meant else pc.replace_substring(cells, mark, meant)

        return Batch(header, lines, restored)  # type: ignore[arg-type]

    def _evened(self, row: str, cells: int, mark: str, width: int, line: int) -> str:
        """A row with as many cells as the header, or an empty one if it is beyond mending."""
        typed, full_width = re.subn("[，；｜]", mark, row)
        kept, *extra = row.rsplit(mark, max(cells - width, 0))
        if not row.strip() or row.startswith("```"):
            return ""
        if cells == 1 and full_width == width - 1 and '"' not in row:
            return typed
        if extra and all(cell.strip() in ("", '""') for cell in extra):
            return kept
        # With no header to go by, only its width tells a row from something else.
        if (width - 1 if self.layout else 1) <= cells < width and f'{mark}"""' not in mark + row:
            return row + mark * (width - cells)
        self.broken(line, f"{cells:,} cells under {width} column names; is a quote missing?")
        return ""

    def _objects(self, batches: Iterable[NumberedRows]) -> Iterator[Batch]:
        for batch in batches:
            rows = []
            for line, value in batch:
                if isinstance(value, dict) and len(value) <= MAX_COLUMNS:
                    rows.append((line, value))
                else:
                    self.broken(line, "not a JSON object, or too deep or wide")
            if rows:
                yield _batch_of_objects(*zip(*rows, strict=True))

    def _json_values(self, blocks: Iterator[str], start: re.Match[str]) -> Iterator[NumberedRows]:
        """Values that may span lines, decoded one at a time from a sliding window."""
        window, at, batch, in_list = next(blocks), start.end(), list[Any](), bool(start.lastindex)
        line = 1 + window.count("\n", 0, at)
        while True:
            begin = _BETWEEN_VALUES.match(window, at).end()  # type: ignore[union-attr]
            line += window.count("\n", at, begin)
            try:
                value, at = JSON.raw_decode(window, begin)
                batch.append((line, value))
                line += window.count("\n", begin, at)
            except (ValueError, RecursionError) as error:
                yield batch
                more = next(blocks, "") if len(window) - begin < MAX_RECORD else ""
                window, at, batch = window[begin:] + more, 0, []
                if in_list and window.startswith("]") and not re.match(r"\]\s*\[", window):
                    if "{" in window:
                        self.note(f"its first list ends on line {line}, and the rest is not read")
                    return
                if not more and (window or in_list):
                    cause = f"the JSON is too large or deep, broken or cut short from line {line}"
                    raise Unreadable(cause) from error
                if not more:
                    return

    def _parquet(self, file: IO[bytes]) -> Iterator[Batch]:
        from pyarrow.parquet import ParquetFile

        size, line, seen = file.seek(0, io.SEEK_END), 1, 0
        with _parsing("Parquet"):
            parquet = ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
            groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
            # A repeated value is stored once, so the rows count besides the bytes.
            check_expansion(size, sum(group.total_byte_size + group.num_rows for group in groups))
            yield Batch(header := parquet.schema_arrow.names)
            for rows in parquet.iter_batches(1024, None, list(filter(self.is_used, header)), False):
                check_expansion(size, seen := seen + rows.nbytes)
                yield Batch(rows.schema.names, range(line, line := line + len(rows)), rows.column)

    def _workbook(self, file: IO[bytes]) -> Iterator[Batch]:
        """Every visible sheet whose header has the same roles as the best one."""
        from openpyxl import load_workbook

        with _parsing("an xlsx workbook"), warnings.catch_warnings(action="ignore"):
            parts = zipfile.ZipFile(file).infolist()
            check_expansion(file.seek(0, io.SEEK_END), sum(part.file_size for part in parts))
            sheets = load_workbook(file, read_only=True, data_only=True).worksheets
        filled = {s: found for s in sheets if (found := self._header(_sheet_rows(s))).names}
        shown = {s: found for s, found in filled.items() if s.sheet_state == "visible"}
        roles = self.roles_in(max(shown.values(), default=_Header()).names)
        read = [sheet for sheet in shown if self.roles_in(shown[sheet].names) == roles]
        if len(filled) > 1:
            titles = (sheet.title + " (not read)" * (sheet not in read) for sheet in filled)
            self.note(f"its sheets are {', '.join(titles)}")
        for sheet in read:
            yield Batch(header := shown[sheet].names)
            rows = (
                (line, *cells, *[""] * len(header))
                for line, cells in islice(_sheet_rows(sheet), shown[sheet].line, None)
                if cells[: len(header)] != header and any(map(text_of, cells))
            )
            while some := list(islice(rows, 5000)):
                lines, *columns = map(list, zip(*some, strict=False))
                yield Batch(header, lines, columns.__getitem__)


def _row_a_line(text: str, mark: str, width: int, last: bool) -> tuple[str, str]:
    """Whole rows, and the start of the next. Line breaks in cells become carriage returns, and a
    stray quote becomes part of its cell, where Arrow would let it swallow the rows after it."""
    import pyarrow.compute as pc

    end = text.rfind("\n") + 1
    regular = f'^(?:(?:"(?:[^"\n]|"")*"|[^"{mark}\n]*)[{mark}\n])*$'
    if '"' not in text or pc.match_substring_regex(text[:end], regular).as_py():
        return text[:end], text[end:]
    quoted = re.compile(f'"(?=([^{mark}\n]*))(?:((?:[^"]++|"")*+)(" *(?=[{mark}\n])|\\Z))?')
    parts, at = list[str](), 0
    while found := quoted.search(text, at, end):
        (bare, cell, closing), (start, stop) = found.groups(), found.span()
        before = text[at:start].rstrip(" ")
        if not (before.endswith((mark, "\n")) or at == len(before) == 0):  # as in: 12" single
            parts.append(text[at : (at := found.end(1))])
        elif closing == "" and not last and cell.count("\n") < MAX_LINES_IN_CELL:
            done, newline, begun = "".join([*parts, before]).rpartition("\n")
            return done + newline, begun + text[start:]
        else:
            if not closing or ("\n" in cell and _are_rows(text, start, stop, mark, width)):
                cell, stop = '""' + bare.replace('"', '""'), found.end(1)
            parts.append(before + '"' + cell.replace("\n", "\r") + '"')
            at = stop
    return "".join([*parts, text[at:end]]), text[end:]


def _are_rows(text: str, start: int, stop: int, mark: str, width: int) -> bool:
    """Whether the lines between two quotes are full rows, and not the prose of one cell."""
    inside = text[start:stop]
    if (mark != "\t" and f"{mark} " in inside) or inside.count(mark) < 1 + (mark != "\t"):
        return False
    lines = text[text.rfind("\n", 0, start) + 1 : text.index("\n", stop)].split("\n")
    full = [line.count(mark) == width - 1 and line[0] != mark for line in lines if line]
    return sum(full) > 0.7 * len(full)


def _arrow_table(text: str, mark: str, width: int) -> tuple[Any, list[tuple[int, int]]]:
    """The rows that have `width` cells, and of each other row its position and its width."""
    import pyarrow as pa
    from pyarrow import csv

    def set_aside(row: Any) -> str:
        ragged.append((row.number - 1, row.actual_columns))
        return "skip"

    names, ragged, content = list(map(str, range(width))), list[Any](), text.encode() or b"\n"
    reading = csv.ReadOptions(column_names=names, block_size=len(content) + 1, use_threads=False)
    parsing = csv.ParseOptions(delimiter=mark, newlines_in_values=True, ignore_empty_lines=False)
    parsing.invalid_row_handler = set_aside
    as_text = csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()))
    as_text.check_utf8 = False
    with _parsing("a table"):
        return csv.read_csv(pa.BufferReader(content), reading, parsing, as_text), ragged


def _json_lines(blocks: Iterable[str]) -> Iterator[NumberedRows]:
    rest, first = "", 1
    for block in chain(blocks, ["\n"]):
        *lines, rest = (rest + block).split("\n")
        stripped = enumerate((line.strip().strip("\ufeff,") for line in lines), first)
        _check_length(rest, first := first + len(lines))
        yield ((n, literal(t)) for n, t in stripped if t and not t.startswith(("```", "//", "#")))


def _batch_of_objects(lines: Sequence[int], rows: Sequence[dict[Any, Any]]) -> Batch:
    keys = list(dict.fromkeys(chain.from_iterable(rows)))
    usual = {key: text_of(key).casefold() for key in keys}
    if max(Counter(usual.values()).values(), default=0) > 1:  # objects that differ in letter case
        rows = [{usual[key]: cell for key, cell in row.items()} for row in rows]
        keys = list(dict.fromkeys(usual.values()))
    return Batch(list(map(text_of, keys)), lines, lambda at: [row.get(keys[at]) for row in rows])


def _check_length(text: str, line: int) -> None:
    if len(text) > MAX_RECORD:
        raise Unreadable(f"line {line} is longer than {MAX_RECORD:,} characters")


def _sheet_rows(sheet: Any) -> NumberedRows:
    with _parsing("an xlsx workbook"):
        sheet.reset_dimensions()  # some programs record a wrong size
        for number, cells in enumerate(sheet.iter_rows(), 1):
            if number > MAX_SHEET_ROWS:  # rows that a workbook leaves out take time, but no space
                raise Unreadable(f"a sheet has over {MAX_SHEET_ROWS:,} rows; save it as CSV")
            yield number, [_shown(cell.value, cell) for cell in cells]


def _shown(value: Any, cell: Any) -> Any:
    """A cell as the sheet shows it: 007 where 7 is stored, and 55% where 0.55 is."""
    style = cell.number_format if type(value) in (int, float) else ""
    if re.match(r'[^"\\]*%', style):
        return f"{100 * value:g}%"
    if type(value) is int and re.fullmatch("00+", style):
        return str(value).zfill(len(style))
    return "" if value is None else value


@contextmanager
def _parsing(kind: str) -> Iterator[None]:
    # The libraries let through whatever their own parsers raise for a damaged file.
    try:
        yield
    except (Unreadable, MemoryError):
        raise
    except Exception as error:
        raise Unreadable(f"it is damaged, or not {kind}; save it again, or as CSV") from error


def _unpacked(file: IO[bytes]) -> Iterator[bytes]:
    """Checks as it goes, as a gzip file's own record of its size cannot be trusted."""
    packed = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    stream, marks = gzip.GzipFile(fileobj=file, mode="rb") if packed else file, [0]
    while chunk := stream.read(BLOCK):
        marks = [*marks[-16:], file.tell()]  # the last stretch only: a sound start is no excuse
        check_expansion(marks[-1] - marks[0], (len(marks) - 2) * BLOCK + len(chunk))
        yield chunk + stream.readline(1000)


def check_expansion(packed: int, whole: int) -> None:
    if whole > max(3_000_000, MAX_EXPANSION * packed):
        cause = f"it unpacks to over {MAX_EXPANSION} times its size"
        raise Unreadable(f"{cause}; if that is right, save it uncompressed")


def decoded(chunks: Iterable[bytes], note: Callable[[str], object] = str) -> Iterator[str]:
    """Text with plain line ends. The first chunk that is not ASCII tells the encoding."""
    encoding, foreign, line = "ascii", False, 1
    decoder = codecs.getincrementaldecoder(encoding)()
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    for chunk in chain(chunks, [b""]):
        if encoding == "ascii" and (not chunk.isascii() or (line == 1 and b"\0" in chunk)):
            encoding, foreign = _encoding_of(chunk)
            decoder = codecs.getincrementaldecoder(encoding)()
            if encoding == "cp1252":
                note("read as Windows-1252, as it is not valid UTF-8")
        try:
            text = newlines.decode(decoder.decode(chunk, not chunk), not chunk)
            if encoding == "cp1252" and (garbled := _GARBLED.search(text) or foreign):
                chunk.decode()  # in UTF-8 with a stray byte, that byte is the place to name
                raise _mixed(line + text.count("\n", 0, 0 if garbled is True else garbled.start()))
        except UnicodeDecodeError as error:
            before = error.object[: error.start].decode(encoding, "replace")
            raise _mixed(line + before.count("\n")) from error
        line += text.count("\n")
        if text:
            yield text


def _mixed(line: int) -> Unreadable:
    return Unreadable(f"line {line} is not UTF-8, or the file mixes encodings; save it as UTF-8")


def _encoding_of(sample: bytes) -> tuple[str, bool]:
    """The encoding to read it in, and whether a code page that reads otherwise is far likelier."""
    import chardet

    guesses = chardet.detect_all(
        sample,
        True,
        max_bytes=BLOCK * 2,
        include_encodings=_UNICODE + _CODE_PAGES,
        compat_names=False,
    )
    odds = {guess["encoding"]: guess["confidence"] for guess in guesses}
    if not (best := guesses[0]["encoding"]):
        raise Unreadable("it is not text; save it as CSV in UTF-8")
    if best in _UNICODE:
        return best, False
    differs = sample.decode(best, "replace") != sample.decode("cp1252", "replace")
    return "cp1252", differs and odds[best] > 1.5 * odds.get("cp1252", 0)

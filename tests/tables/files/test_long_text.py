"""A long file has its decimals parsed as it is split, which must change nothing but the speed."""

from datetime import UTC, timezone

import numpy as np
import pytest

from fitline.errors import FitlineError
from fitline.limits import Limits
from fitline.tables.cells.date_formats import parse_with_format
from fitline.tables.cells.format_shapes import read_shapes_of_format
from fitline.tables.cells.texts import ListTexts
from fitline.tables.files.formats import mending, regular, splitting
from fitline.tables.files.options import ReadOptions
from fitline.tables.files.reader import read_table
from fitline.tables.line_index import LineIndex

N_ROWS = 4000
ODD_CELLS = [
    *("", " ", "NA", "nan", "inf", "1e999", "abc", "<0.5", "-99.99", "$3.5", "1.2.3", "−2.5"),
    *(" 2.5", "2.5 ", "2,5", "2,5 ", "1.234", "1,234", "1.234,5", '"2.5"', '"1,234.5"', '""'),
    *("+.5", "5.", "0x10", "1_000", "Total", "2.5;2.5", "2.5,2.5", "2.5\n", "2.5\n# note"),
]


def all_odd(text, shape, survey=mending._survey):
    starts, is_odd = survey(text, shape)
    return starts, np.ones_like(is_odd)


def outcome(text):
    try:
        table = read_table(text, ReadOptions(), Limits())
    except FitlineError as error:
        return error.detail
    found = [table.names, table.reading, table.n_rows, table.empty_lines.tolist()]
    for at in range(len(table.names)):
        try:
            found.append(table.column(at, None).values.tobytes())
        except FitlineError as error:
            found.append(error.detail)
        found.append(table.given(at).texts.tolist())
    return found


@pytest.mark.parametrize("seed", range(120))
def test_a_file_reads_alike_parsed_at_once_split_as_text_or_row_by_row(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    delimiter, mark = [(",", "."), (";", ","), ("\t", ","), (";", "."), (" ", ".")][seed % 5]
    numbers = rng.normal(0, 20, (N_ROWS, rng.integers(1, 4))).round(rng.choice([1, 3, 9]))
    rows = [[str(number).replace(".", mark) for number in row] for row in numbers.tolist()]
    if rng.random() < 0.5:
        rows = [[f"{13 + at % 15}.01.2024", *row] for at, row in enumerate(rows)]
    names = list("abcd"[: len(rows[0])])
    for odd in rng.choice(ODD_CELLS, rng.integers(3)):
        for at in rng.integers(100, N_ROWS, rng.choice([1, 1, 1000])):
            rows[at][rng.integers(len(names))] = odd
    if rng.random() < 0.1:
        rows[rng.integers(100, N_ROWS)].pop()
    end = str(rng.choice(["\n", "\r\n"]))
    if rng.random() < 0.2:
        rows.insert(rng.choice([0, 1, 500]), [])
    if delimiter == " " and rng.random() < 0.5:
        rows = [[cell.rjust(14) for cell in row] + ["\t"] * (len(row) % 2) for row in rows]
    text = end.join(map(delimiter.join, [names, *rows])) + end * int(rng.integers(3))
    text += f"{end}Source: the lab" * (rng.random() < 0.2)
    as_text = outcome(text.encode())
    monkeypatch.setattr(splitting, "_ROWS_WORTH_PARSING", 0)
    monkeypatch.setattr(regular, "_SHARE_BY_LINE", 0.07)
    assert outcome(text.encode()) == as_text
    monkeypatch.setattr(splitting, "_if_regular", lambda *_: None)
    assert outcome(text.encode()) == as_text
    monkeypatch.setattr(mending, "_survey", all_odd)
    assert outcome(text.encode()) == as_text


@pytest.mark.parametrize("seed", range(10))
def test_mending_only_the_odd_lines_is_like_reading_every_row(seed, monkeypatch):
    rng, delimiter = np.random.default_rng(seed), ",;\t |"[seed % 5]
    quoted = ['"a"', '"a,; b"', '"a""b"', ' "a"', '"a" ', '5" pipe', '"a\nb"', '"', '"# a"', "---"]
    quoted += [f' "a{delimiter} "', f' "a{delimiter} ""b"""', ' ""']
    odd = [*ODD_CELLS, *quoted, "# a", "% a", f'"a\n1{delimiter}2\n\nb"', "\ufeffa", "a\u00a0b"]
    for _ in range(30):
        cells = rng.integers(99, size=(12, 2)).astype(str).astype(object)
        cells[rng.integers(12, size=3), rng.integers(2, size=3)] = rng.choice(odd, 3)
        lines = [f"x{delimiter}y", *map(delimiter.join, cells), *[""] * rng.integers(3)]
        text = str(rng.choice(["\n", "\r\n"])).join(lines).encode()
        mended = outcome(text)
        with monkeypatch.context() as patch:
            patch.setattr(mending, "_survey", all_odd)
            patch.setattr(splitting, "_tightly_quoted", lambda index, *_: index)
            assert outcome(text) == mended, text


@pytest.mark.parametrize("longest", [1, 3, 40, 3000])
def test_every_line_is_found(longest):
    rng = np.random.default_rng(longest)
    lines = [b"x" * length for length in rng.integers(longest, size=600_000 // (longest + 30))]
    index = LineIndex(b"\n".join(lines))
    assert index.n_line_ends == len(lines) - 1
    assert [index.line(number) for number in range(1, len(lines) + 1)] == lines
    assert index.start_of(len(lines) + 1) == len(index.text)
    assert index.before(8).text == b"\n".join([*lines[:7], b""])


@pytest.mark.parametrize(
    "date_format",
    [
        *(
            "%d/%m/%Y",
            "%m/%d/%y %H:%M",
            "%y(1950)-%m",
            "%Y%m%d%H%M%S",
            "%d%b%Y",
            "%b %d, %Y %I:%M %p",
        ),
        *("%Y-%m-%dT%H:%M:%S.%f", "%d.%m.%Y %Hh%M", "%Y %I%p", "%S%f %Y", "%Y %H %p"),
        *("%d %B %Y", "%a %b %d %H:%M:%S UTC %Y", "%A, %B %d, %Y", "%Y-%j %H", "%Y%j", "%j%y"),
        *("%d/%b/%Y:%H:%M:%S %z", "%Y-%m-%dT%H:%M%z", "%z %Y"),
    ],
)
def test_a_format_reads_by_shape_only_what_strptime_reads_alike(date_format):
    rng, plain = np.random.default_rng(len(date_format)), date_format.replace("(1950)", "")
    moments = rng.integers(-(10**15), 4 * 10**15, 1500).astype("M8[us]").tolist()
    offsets = rng.integers(-1439, 1440, len(moments)).astype("m8[m]").tolist()
    zones = map(timezone, offsets, ["UTC"] * len(offsets))
    texts = [m.replace(tzinfo=z).strftime(plain) for m, z in zip(moments, zones, strict=True)]
    for at in range(500, len(texts)):
        place = rng.integers(len(texts[at]))
        texts[at] = texts[at][:place] + rng.choice([*"00369 aZ", ""]) + texts[at][place + 1 :]
    found = read_shapes_of_format(ListTexts(texts), date_format).tolist()
    expected = [parse_with_format(text.strip(), date_format) for text in texts]
    expected = [m.astimezone(UTC).replace(tzinfo=None) if m and m.tzinfo else m for m in expected]
    assert [own or other for own, other in zip(found, expected, strict=True)] == expected
    assert all(found[:500]) or date_format == "%Y %H %p"


def test_a_delimiter_too_many_at_the_very_end_breaks_nothing_and_hides_no_short_row():
    rows = ["x,y", *(f"{at}.5,{at * 7 % 13}.5" for at in range(31_000))]
    assert outcome("\n".join(rows).encode() + b",") == outcome("\n".join(rows).encode())
    rows[9000] = "3.5"
    assert "Line 9001" in outcome("\n".join(rows).encode() + b",")

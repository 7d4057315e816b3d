import re
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fitline.errors import InvalidInputError, TooLargeError, UnreadableTableError
from fitline.limits import Limits
from fitline.tables.files.formats import splitting
from tests.reference import reference_path
from tests.tables.files.samples import (
    CLEAN,
    CONTENT,
    assert_mentions,
    content,
    read,
    refusal,
    values,
)

HEADER, BODY = CLEAN.split("\n", 1)
QUOTED = re.sub("[^,\n]+", r'"\g<0>"', CLEAN)
SAME_TABLE = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "quoted": QUOTED,
    "quoted decimal commas": QUOTED.replace(".", ","),
    "spaces around cells": CLEAN.replace(",", " , "),
    "spaces around quotes": QUOTED.replace(",", " , "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in the header": f"{HEADER},\n{BODY}",
    "trailing separator in the rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "leading separator": re.sub("(?m)^(?=.)", ",", CLEAN),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r", 1).replace("\n", "\r\n", 1),
    "doubled carriage returns": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "end of file mark": CLEAN + "\x1a",
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n"),
    "rows of separators": CLEAN.replace("\n", "\n,,,\n"),
    "rows of spaces": CLEAN.replace("\n", "\n  \n"),
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "utf-16-le": ("\ufeff" + CLEAN).encode("utf-16-le"),
    "utf-16-be": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "cp1252": CLEAN.encode("cp1252"),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_forms_of_the_same_table(form):
    assert content(SAME_TABLE[form]) == CONTENT


def test_reading_says_how_the_file_was_read():
    reading = read(("Houses\n" + CLEAN.replace(",", ";")).encode("cp1252")).reading
    assert (reading.format, reading.encoding, reading.delimiter) == ("csv", "cp1252", ";")
    assert (reading.header_line, reading.skipped_lines, reading.sheet) == (2, (1,), None)


def test_other_encodings_are_named():
    data = "面积,价格\n50,1\n".encode("gbk")
    assert content(data, encoding="gbk") == {"面积": [50], "价格": [1]}
    assert_mentions(refusal(data, encoding="utf-8"), "not valid utf-8", "`encoding`")


def test_utf16_without_a_mark_needs_its_name():
    data = CLEAN.encode("utf-16-le")
    assert_mentions(refusal(data), "utf-16-le")
    assert content(data, encoding="utf-16-le") == CONTENT


def test_reference_file_as_it_is():
    path = reference_path("mlia/ex0.txt")
    table = read(path.read_bytes())
    assert not table.named
    np.testing.assert_array_equal([values(table, i) for i in range(3)], np.loadtxt(path).T)


def test_columns_aligned_with_spaces():
    assert content("  x    y\n1.5   20\n  2  3e2 \n") == {"x": [1.5, 2], "y": [20, 300]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0,5;0,25\n1,5;2,25\n", {"x1": [0.5, 1.5], "x2": [0.25, 2.25]}),
        ("tags,y\na;b,1.5\nc;d,2\n", {"tags": ["a;b", "c;d"], "y": [1.5, 2]}),
        ("town;y\nA, north;1\nB, south;2\n", {"town": ["A, north", "B, south"], "y": [1, 2]}),
        ("1,5\n2,7\n", {"x1": [1, 2], "x2": [5, 7]}),
        ("x,y\n1,500\n2,700\n", {"x": [1, 2], "y": [500, 700]}),
        ("town\nNew York\nLos Angeles\n", {"town": ["New York", "Los Angeles"]}),
        ("when\n2024-01-31 10:30\n", {"when": ["2024-01-31T10:30"]}),
        ("when\nJan 31, 2024\nFeb 1, 2024\n", {"when": ["2024-01-31", "2024-02-01"]}),
        ('size,y\n5" pipe,1\n"6"" pipe",2\n', {"size": ['5" pipe', '6" pipe'], "y": [1, 2]}),
    ],
)
def test_delimiters_inside_cells(text, expected):
    assert content(text) == expected


def test_one_column_of_decimal_commas_or_two_columns():
    text = "x\n1,5\n2,5\n"
    assert_mentions(refusal(text), "one number or several", "`delimiter`")
    assert content(text, decimal=",") == content(text, delimiter=";") == {"x": [1.5, 2.5]}
    assert content(text, delimiter="comma") == {"x1": [1, 2], "x2": [5, 5]}


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_lines_are_an_editors(line_end):
    text = 'Title\n\n"the\nnote",y\na,1\n\n"b\n\nc",2\n# checked\n,\nd,oops\n'
    table = read(text.replace("\n", line_end))
    assert [table.line(row) for row in range(table.n_rows)] == [5, 7, 12]
    assert table.reading.skipped_lines == (1, 10)
    assert table.place(2, 1) == ("/2/1", "line 12, column 'y'")


@pytest.mark.parametrize("quote", ["", '"'])
def test_regular_and_irregular_text_split_alike(monkeypatch, quote):
    rng = np.random.default_rng(0)
    rows = [f"{quote}t{i % 3}{quote},{i}" if rng.random() < 0.8 else "," for i in range(300)]
    text = "name,y\r\n" + "".join(row + rng.choice(["\r\n", "\r"]) for row in rows)
    monkeypatch.setattr(splitting, "_END_BYTES", 50)
    with monkeypatch.context() as patch:
        patch.delattr(splitting, "mend")
        regular = read(text)
    for table in (regular, read(text + "# a comment makes it irregular\n,")):
        numbers = [i for i, row in enumerate(rows) if row != ","]
        assert values(table, 1) == numbers
        assert [table.line(row) - 2 for row in range(table.n_rows)] == numbers


def test_a_large_file_read_from_several_threads():
    numbers = np.random.default_rng(1).normal(size=(110_000, 2))
    text = "a,b\n" + "".join(f"{a},{b}\n" for a, b in numbers.tolist())
    with ThreadPoolExecutor(3) as pool:
        for table in pool.map(read, [text] * 3):
            np.testing.assert_array_equal(table.column(1, None).values, numbers[:, 1])
    assert_mentions(refusal(text + "1,oops\n"), "line 110002")


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("x,y\n1,2\n3\n4,5\n", ["Line 3", "1 cell where the table has 2"]),
        ("x,y\n1,2\n\n3,4,5\n6,7\n", ["Line 4", "3 cells", "quotes"]),
        ("x,y\n1,5,2,5\n3,5,4,5\n", ["Line 2", "4 cells"]),
        ("1,2,3\n4,5\n6,7,8\n", ["Line 2", "2 cells"]),
        ("x,y\n1,2\n3,4\nSource: us\n5,6\n", ["Line 4", "note"]),
        ("x,y\n1,2\n3,4\n5\n", ["Line 4", "1 cell"]),
        ('x,note\n1,"a\n2,b\n', ["Line 2", "quote"]),
        ('x,note\n1,a\n2,"b', ["Line 3", "quote"]),
        ('x,note\n1,"a\n2,b\n3,"c"\n', ["Line 2", "quote"]),
        ("area,y,a rea \n1,2,3\n", ["Duplicate", "line 1", "column 3", "Rename"]),
        ("", ["empty"]),
        ("\ufeff", ["empty"]),
        (" \n,,\n", ["empty"]),
        ("x,y\n", ["no rows"]),
        ('{"x": [1, 2], "y": [3, 4]}', ["JSON"]),
        (b"\x28\xb5\x2f\xfd", ["zstd"]),
        (b"\xd0\xcf\x11\xe0", ["xls"]),
    ],
)
def test_broken_files_are_refused(text, phrases):
    assert_mentions(refusal(text), *phrases)


def test_names_and_levels_match_loosely():
    decomposed = unicodedata.normalize("NFD", "ZÜRICH")
    table = read(f"Floor  Área,town\n1,Zürich\n2,{decomposed}\n3,NA\n4,\n5,zürich\0\n6,NA\n7,B\n")
    assert table.find(unicodedata.normalize("NFD", "floor área"), "/x") == 0
    assert values(table, 1) == ["Zürich", "Zürich", "NA", None, "Zürich", "NA", "B"]
    with pytest.raises(InvalidInputError, match="'Floor  Área', 'town'"):
        table.find("price", "/y")


def test_text_is_a_category_only_when_asked():
    table = read(CLEAN)
    assert [table.guess_type(i) for i in range(4)] == ["time", "category", "number", "number"]
    assert table.texts(2, 2) == ["50.5", "80.25"]
    assert table.column(2, "category").levels == ("50.5", "80.25", "120")
    with pytest.raises(UnreadableTableError, match=r"line 2, column 'town'.*`categorical`"):
        table.column(1, None)


def test_cells_are_limited():
    assert read(CLEAN, Limits(max_values=12)).n_rows == 3
    with pytest.raises(TooLargeError, match="FITLINE_MAX_VALUES"):
        read(CLEAN, Limits(max_values=11))
    assert_mentions(refusal("a," * 20_000), "16,384 columns")


@pytest.mark.parametrize(("delimiter", "mark"), [(";", ","), (" ", "."), (",", "."), ("\t", ",")])
def test_an_open_quote_in_a_short_file_is_named_whatever_the_delimiter(delimiter, mark):
    text = 'x|y\n1.5|2.5\n2.5|3.1\n3.5|4.2\n7|"5\n4.5|6.1\n'.replace(".", mark).replace(
        "|", delimiter
    )
    with pytest.raises(UnreadableTableError, match="Line 5 opens a quote"):
        read(text)


def test_a_row_that_is_commented_out_is_listed_unless_rows_are_named_so():
    for text in ("id,x,y\na,1,2\n# b,2,90\nc,3,6\nd,4,8\n", "x,y\n1,2\n# 2,90\n3,6\n4,8\n"):
        table = read(text)
        assert (values(table, len(table.names) - 1), table.reading.skipped_lines) == (
            [2, 6, 8],
            (3,),
        )
    assert values(read('id,x,y\na,1,2\n"# b",2,90\nc,3,6\n'), 2) == [2, 90, 6]
    assert values(read("id,x,y\n# 1,1,2\n# 2,2,90\n# 3,3,6\n"), 2) == [2, 90, 6]


@pytest.mark.parametrize(("opening", "closing"), [('"', '"'), ('"big', '6"')])
def test_two_stray_quotes_do_not_swallow_the_rows_between_them(opening, closing):
    notes = ["pipe"] * 300
    notes[210], notes[250] = opening, closing
    text = "x,note,y\n" + "".join(f"{at},{note},{at % 7}\n" for at, note in enumerate(notes))
    with pytest.raises(UnreadableTableError, match="line 212 and one on line 252"):
        read(text)
    address = '9,"12 High St, Flat 2\nLondon, UK",5\n'
    assert values(read(f"x,note,y\n1,a,2\n{address}3,b,4\n"), 2) == [2, 5, 4]


@pytest.mark.parametrize("n_rows", [3, 3000])
@pytest.mark.parametrize("note", ['"Big" box', '"He said "hi" twice"', '"a,b" c', '5" pipe'])
def test_quotes_that_do_not_wrap_a_cell_are_part_of_its_text(note, n_rows):
    above = "".join(f"{at},plain,{at % 7}\n" for at in range(n_rows))
    table = read(f'x,note,y\n{above}1,{note},2\n3, "a,b" ,4\n')
    assert table.texts(1, n_rows + 2)[-2:] == [note, "a,b"]
    assert values(table, 2)[-2:] == [2, 4]


@pytest.mark.parametrize("n_rows", [3, 3000])
def test_a_quote_that_a_comment_opens_ends_with_its_line(n_rows):
    rows = "".join(f"{at},{at % 7}\n" for at in range(n_rows))
    table = read(f'x,y\n{rows}# pipe 5,"ID\n{rows}# and 6"\n{rows}')
    assert table.n_rows == 3 * n_rows
    assert table.reading.skipped_lines == (n_rows + 2, 2 * n_rows + 3)

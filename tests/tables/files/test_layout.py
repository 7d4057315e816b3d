import pytest

from tests.tables.files.samples import CLEAN, CONTENT, assert_mentions, content, read, refusal

ABOVE_THE_HEADER = [
    "House sales\n",
    "House sales,,,\n,,,\n",
    "Sales, 2024\n",
    "Exported by,Ann\nDate,2024-04-01\nRows,3\n",
    "Operator,Ann\nShift,late\n\n",
    "Station:,north\n",
    "# made by hand\n# checked, twice\n",
    "sep=,\n",
    "# note\n" * 300,
]


@pytest.mark.parametrize("above", ABOVE_THE_HEADER, ids=lambda text: text[:20])
@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (CLEAN, CONTENT),
        ("x,y\n1,2\n3,5\n", {"x": [1, 3], "y": [2, 5]}),
        ("town,y\na,2\nb,5\n", {"town": ["a", "b"], "y": [2, 5]}),
    ],
    ids=["wide", "two numbers", "category and number"],
)
def test_titles_are_left_out_and_listed(above, table, expected):
    if above.startswith("Sales") and table.startswith("town"):  # could as well be a row of data
        assert_mentions(refusal(above + table), "'y'", "`header`")
        return
    assert content(above + table) == expected
    titles = [line for line, text in enumerate(above.splitlines(), 1) if text.strip(",")]
    assert list(read(above + table).reading.skipped_lines) == titles


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1\t2\n3\t4\n", {"x1": [1, 3], "x2": [2, 4]}),
        ("1.5\n2\n", {"x": [1.5, 2]}),
        ("Run 7 of 9\n1,2.5\n3,4\n", {"x1": [1, 3], "x2": [2.5, 4]}),
        ("east,1\nwest,2\n", {"x1": ["east", "west"], "x2": [1, 2]}),
        ("n/a,1\n2,3\n4,5\n", {"x1": [None, 2, 4], "x2": [1, 3, 5]}),
        ("1,,2\n3,,4\n", {"x1": [1, 3], "x2": [None, None], "x3": [2, 4]}),
        ("report,1\nletter,2\n", {"x1": ["report", "letter"], "x2": [1, 2]}),
    ],
)
def test_no_header(text, expected):
    assert content(text) == expected
    table = read(text)
    assert not table.named
    assert table.reading.header_line is None


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("# x,y\n1,2\n", ["x", "y"]),
        ("#,y\n1,2\n", ["#", "y"]),
        (",a,b\n0,1.5,2\n", ["column 1", "a", "b"]),
        ("a,,b\n1,,2\n", ["a", "b"]),
        ("a,b,c\n1,2,\n", ["a", "b", "c"]),
        ("source,b,c\n1,2,\n", ["source", "b", "c"]),
        ("source,amount\nweb,2\n", ["source", "amount"]),
        ("Na,K\n1,2\n", ["Na", "K"]),
        ("a,b,2020\n1,2,3\n", ["a", "b", "2020"]),
        ("town,Jan 2024,Feb 2024\na,1,2\nb,3,5\n", ["town", "Jan 2024", "Feb 2024"]),
        ("town,kind\na,b\nc,d\n", ["town", "kind"]),
        ("Inputs,,Output\na,b,c\n1,2,3\n", ["a", "b", "c"]),
    ],
)
def test_unusual_headers(text, names):
    assert list(read(text).names) == names


@pytest.mark.parametrize(
    "text",
    [
        "x,2020\n1,2\n3,4\n",
        "town,2020,2021\na,5,7\nb,6,9\n",
        "0,1,2\n0.5,0.7,0.1\n0.2,0.3,0.9\n",
    ],
)
def test_a_first_row_with_two_readings(text):
    assert_mentions(refusal(text), "Line 1", "names or data", "`header`")
    assert read(text, header=True).n_rows == 2
    assert read(text, header=False).n_rows == 3


@pytest.mark.parametrize("line_end", ["\n", "\n\n"])
@pytest.mark.parametrize("units", ["m,kg", "[m],[kg]", "-,kg"])
def test_a_row_of_units_is_left_out_and_listed(units, line_end):
    text = line_end.join(["x,y", units, "1,2", "3,4", "5,7"])
    assert content(text) == {"x": [1, 3, 5], "y": [2, 4, 7]}
    assert read(text).reading.skipped_lines == (1 + len(line_end),)


def test_a_second_row_of_other_words_needs_lines():
    text = "x,y\nfirst,second\n1,2\n3,4\n"
    assert_mentions(refusal(text), "line 2", "row of units", "`lines` to 3-")
    assert content(text, lines="3-") == content(text, lines="3-", header=1)
    assert content(text, lines="3-") == {"x": [1, 3], "y": [2, 4]}


def test_the_header_line_can_be_given():
    text = "Shift,late\nx,y\n1,2\n"
    assert_mentions(refusal(text), "`header` to 2")
    assert content(text, header=2) == {"x": [1], "y": [2]}
    assert_mentions(refusal(text, header=9), "line 9")


def test_a_bad_first_row_is_not_taken_for_a_title():
    assert_mentions(refusal("x,y\nabc,1\n2,3\n4,5\n"), "line 2", "'abc'")
    assert_mentions(refusal("#N/A,1\n2,3\n4,5\n"), "line 1", "spreadsheet error")


def test_a_repeated_header_is_refused():
    assert_mentions(refusal("x,y\n1,2\nx,y\n3,4\n5,6\n"), "line 3", "repeated header")


@pytest.mark.parametrize(
    "text",
    [
        "# conc abs\n1 1.5\n2 2.5\n",
        "# conc,abs\n1 1.5\n2 2.5\n",
        "# conc, abs\n1 1.5\n2 2.5\n",
        "# conc abs\n1,1.5\n2,2.5\n",
        "# conc, abs\n1,1.5\n2,2.5\n",
        "# conc abs\n1\t1.5\n2\t2.5\n",
        "# first run\n# conc abs\n1 1.5\n# checked\n2 2.5\n# the very end\n",
    ],
)
@pytest.mark.parametrize("header", [None, True])
def test_names_in_a_comment(text, header):
    assert content(text, header=header) == {"conc": [1, 2], "abs": [1.5, 2.5]}


def test_a_comment_that_does_not_name_each_column():
    assert not read("# made by hand\n1 1.5\n2 2.5\n").named
    assert not read("# a b\n1 1.5 2.5\n2 2.5 3.5\n").named


def test_a_sample_with_no_reading_is_not_called_units():
    error = refusal("id,conc,abs\nBlank,-,<LOD\nS1,1,1.5\nS2,2,2.5\n")
    assert_mentions(error, "line 2", "leave the cell empty")
    assert "header" not in error.detail
    assert read("id,conc,abs\nunit,-,AU\nS1,1,1.5\nS2,2,2.5\n").reading.skipped_lines == (2,)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('conc\n1.0\n""\n3.0\n', [1, None, 3]),
        ("conc\n1\n\n3\n\n \n", [1, None, 3]),
        ('conc\n""\n1\n""\n', [None, 1, None]),
        ('""\n1\n3\n', [None, 1, 3]),
        ("\n1\n\n3\n", [1, None, 3]),
        ("conc;\n1,5;\n\n# note\n3;\n;\n", [1.5, None, 3]),
        ("conc\r\r\n1\r\r\n3\r\r\n", [1, 3]),
    ],
)
def test_an_empty_row_of_one_column_is_a_missing_cell(text, expected):
    assert list(content(text).values()) == [expected]


@pytest.mark.parametrize("names", [["A", "B"], ["2023", "2024"]])
def test_names_in_two_tiers_as_merged_cells_leave_them(names):
    found = content(f"Dose,Response,\n,{','.join(names)}\n5,1.1,2\n10,2.3,4.1\n20,3.9,8.3\n")
    assert found == {"Dose": [5, 10, 20], names[0]: [1.1, 2.3, 3.9], names[1]: [2, 4.1, 8.3]}


def test_the_last_name_of_two_tiers_may_reach_down_too():
    assert [*content("id,Size,,price\n,w,h,\n1,2,3,10\n2,3,5,14\n3,7,4,21\n")] == [
        "id",
        "w",
        "h",
        "price",
    ]


@pytest.mark.parametrize("above", ["Operator,Ann,", "Sales report,,Confidential"])
def test_export_details_do_not_name_pandas_row_numbers(above):
    assert read(f"{above}\n,x,y\n0,3,6.1\n1,1,2.3\n2,4,8.4\n").is_idle(0)


@pytest.mark.parametrize("gap", ["", "NA"])
def test_a_header_over_row_numbers_text_and_gaps(gap):
    text = f",town,name,x\n0,west,Ann,1\n1,north,Bob,{gap}\n2,east,Cy,{gap}\n"
    assert content(text)["x"] == [1, None, None]

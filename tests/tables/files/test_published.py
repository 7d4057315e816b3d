"""Files as their publishers write them: what stands around the table, and codes within it."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest

from fitline.errors import InvalidInputError, TooLargeError
from fitline.limits import Limits
from fitline.tables.roles import file_roles, typed_columns
from tests.tables.files.samples import (
    CLEAN,
    CONTENT,
    assert_mentions,
    content,
    parquet,
    read,
    refusal,
    with_column,
    xlsx,
)

XY = {"x": [1, 2, 3], "y": [2.5, 4, 7]}
ROWS = "1 2.5\n2 4\n3 7\n"


@pytest.mark.parametrize("delimiter", [",", ";", "\t", "   "])
@pytest.mark.parametrize(
    ("above", "between", "below", "skipped"),
    [
        ("Run_7\n-----\n\n", "-----\n", "", (1, 2, 5)),
        ("", "[s] [V]\n\n", "", (2,)),
        ("", "--- ---\n", "=======\n", (2, 6)),
        ("", "", "\nSource:_our_own_data_of_2024\nAll_rights_reserved\n", (6, 7)),
        ("", "", "(3_rows_in_all)\n\n", (5,)),
        (">>>_begin_data_<<<\n", "", ">>>_end_data_<<<", (1, 6)),
    ],
)
def test_lines_around_the_table_are_left_out_and_listed(delimiter, above, between, below, skipped):
    text = f"{above}x y\n{between}{ROWS}{below}".replace(" ", delimiter).replace("_", " ")
    assert content(text) == XY
    assert read(text).reading.skipped_lines == skipped


def test_lines_around_a_table_in_a_workbook():
    rows = [["Title"], ["x", "y"], ["[s]", "[V]"], *zip(*XY.values(), strict=True), [], ["Source"]]
    assert content(xlsx(data=rows)) == XY
    assert read(xlsx(data=rows)).reading.skipped_lines == (1, 3, 8)
    assert content(xlsx(data=rows), lines="5-6") == {"x": [2, 3], "y": [4, 7]}


def test_notes_may_outnumber_the_rows():
    assert content("x,y\n" + ROWS.replace(" ", ",") + "\n" + "A note on methods\n" * 9) == XY


@pytest.mark.parametrize("last", ["c,", "c,oops", "\nc,oops"])
def test_a_bad_last_row_is_no_note(last):
    assert read(f"town,y\na,1\nb,2\n{last}\n").n_rows == 3


@pytest.mark.parametrize(
    "text",
    [
        "name x y\nbob 1 2\nann 3 4\nsue lee 5 6\n",
        "name x y\nbob 1 2\nann 3 4\nsue 5\n",
        "sue lee 5 6\nbob 1 2\nann 3 4\njo 4 4\n",
        "1 2.5\n2 3.5\n3 not read\n",
        "id,x\nA,1\nB,2\nC\n",
        "x,y\n1,2\n3,4\n<LOD,\n",
        "x,y,z\n1,2,3\n3,4,5\n-,-,-\n",
    ],
)
def test_a_damaged_row_at_either_end_is_refused_and_not_left_out(text):
    assert_mentions(refusal(text), "ine ")


def test_a_comment_with_as_many_cells_as_a_row():
    assert content("x,y\n1,2.5\n# checked, twice\n2,4\n3,7\n") == XY


def test_names_over_bare_row_numbers():
    text = "x y\n1 1 2.5\n2 2 4\n3 3 7\n"
    assert_mentions(refusal(text), "could be a title", "`header` to false or to 1")
    assert (
        content(text, header=1) == content(text.replace(" ", "\t")) == {"column 1": [1, 2, 3]} | XY
    )
    assert not read(text, header=False).named


def test_spaces_and_tabs_both_separate():
    text = '1.5   2  7\t"a b"\n2.5   3  8\t"c"\n'
    assert content(text) == {"x1": [1.5, 2.5], "x2": [2, 3], "x3": [7, 8], "x4": ["a b", "c"]}
    assert content("room\tuse\nRoom 1\ta\nRoom 2\tb\n")["room"] == ["Room 1", "Room 2"]


@pytest.mark.parametrize("sign", ["%", "//", "#"])
def test_comments_above_headerless_numbers(sign):
    assert list(content(f"{sign} made on a bench\n{sign} in 2024 too\n\n{ROWS}").values()) == [
        *XY.values()
    ]


PROSE = 'Set 5\n"b1 = 500 250\n\nData: x y\n' + ROWS + "End 1 2 3\n"


def test_lines_say_where_the_data_are():
    assert content(PROSE, lines="5-7", header=False) == {"x1": XY["x"], "x2": XY["y"]}
    assert content(PROSE, lines="5-7") == {"x1": XY["x"], "x2": XY["y"]}
    assert read(PROSE, lines="5-7").place(1, 0).words == "line 6, column 'x1'"
    assert_mentions(refusal(PROSE, lines="5-"), "Line 8")
    assert_mentions(refusal(PROSE, lines="50-"), "no row on lines 50-")


@pytest.mark.parametrize("options", [{}, {"header": True}, {"header": 2}])
@pytest.mark.parametrize(("lines", "n_rows"), [("2-4", 2), ("3-4", 2), ("4-", 2), ("5-5", 1)])
def test_lines_keep_the_names_above_them(lines, n_rows, options):
    table = read("Title\nx y\n" + ROWS, lines=lines, **options)
    assert (list(table.names), table.n_rows) == (["x", "y"], n_rows)


def test_both_remedies_for_a_totals_row_work():
    text = "firm,staff\na,1\nb,2\nc,4\nTotal,7\n"
    assert_mentions(refusal(text), "`lines` to 2-4", "`lines` to 2-.")
    assert content(text, lines="2-4")["staff"] == [1, 2, 4]
    assert content(text, lines="2-")["staff"] == [1, 2, 4, 7]


@pytest.mark.parametrize(
    ("readings", "code"),
    [
        ([14.1, 14.2, 15], "-99.99"),
        ([0, 120, 400], "-99"),
        ([-3, 0, 5], "9999"),
        ([1, 2, 5], "99"),
        ([1, 2, 5], "9.96921e36"),
    ],
)
def test_a_code_far_from_the_readings(readings, code):
    for data in (
        with_column([*readings, code]),
        xlsx(data=[["k", "v"], *enumerate([*readings, float(code)])]),
    ):
        assert_mentions(refusal(data), " 5, column 'v'", f"`missing_values` to {code} ")
        assert content(data, missing_values=code)["v"] == [*readings, None]
        assert content(data, missing_values=[])["v"] == [*readings, float(code)]


def test_naming_one_code_does_not_vouch_for_another():
    text = with_column([1, 2, 3, -999, -9999])
    assert_mentions(refusal(text, missing_values=[-9999]), "'-999'")
    assert content(text, missing_values=[-9999, ""])["v"] == [1, 2, 3, -999, None]


@pytest.mark.parametrize("cells", [[699, 799, 999], [10, 50, 75, 99], [-120, -99, 3], [5, 999]])
def test_nines_among_their_like_are_readings(cells):
    assert content(with_column(cells))["v"] == cells


def test_typed_files_are_taken_at_their_word():
    columns = {"day": [20240131, 20240201, 20240202, 20240203], "v": [1, 2, 3, -9999]}
    assert content(parquet(columns)) == columns
    assert content(parquet(columns), missing_values="-9999")["v"] == [1, 2, 3, None]
    assert content(parquet(columns), date_format="%Y%m%d")["day"][1] == "2024-02-01"
    assert read(parquet({"k": [*"abc", "Total"], "v": [1, 2, 4, 7]})).n_rows == 4
    single = parquet({"v": np.array([-99.99, 1], np.float32)})
    assert content(single, missing_values=[-99.99]) == {"v": [None, 1]}


def test_missing_values_hold_in_every_type_of_column():
    text = "when;town;v\n2024-01-31;none given;-99,990\n9999-12-31;a;#N/A\n2024-02-01;b;1,5\n"
    assert content(text, missing_values=["none given", -99.99, "#N/A", "9999-12-31"]) == {
        "when": ["2024-01-31", None, "2024-02-01"],
        "town": [None, "a", "b"],
        "v": [None, None, 1.5],
    }


@pytest.mark.parametrize(
    "text", ["v\n875\n951\n1.049\n1.172\n", "day\tv\n15.01.2024\t12.451\n15.02.2024\t13.122\n"]
)
def test_pasted_thousands_have_two_readings(text):
    assert_mentions(refusal(text), "two readings", "`decimal`")
    assert min(content(text, decimal=",")["v"]) > 800


def default_roles(data):
    roles = file_roles(read(data), [], None, None)
    return [series.name for series in roles.x], roles.y.name, roles.left_out


@pytest.mark.parametrize(
    ("text", "left_out"),
    [
        (",x,y\n0,5,2\n1,7,4\n", ["column 1"]),
        ('"","x","y"\n"7",5,2\n"3",7,4\n', ["column 1"]),
        ('"x" "y"\n"Fiat 128" 5 2\n"Valiant" 7 4\n', ["column 1"]),
        (",Unnamed: 0,x,y\n0,0,5,2\n1,1,7,4\n", ["column 1", "Unnamed: 0"]),
        ("x,note,y,check\n5,,2,\n7,,4,\n", ["note", "check"]),
    ],
)
def test_the_default_x_leaves_out_row_numbers_and_empty_columns(text, left_out):
    assert default_roles(text) == (["x"], "y", tuple(left_out))


@pytest.mark.parametrize(
    "text",
    [",x,y\n2001,5,2\n2002,7,4\n", ",x,y\n2024-01-31,5,2\n", ",x,y\n.5,5,2\n", ",y\n0,2\n1,4\n"],
)
def test_a_nameless_column_that_means_something_is_a_predictor(text):
    assert default_roles(text)[0][0] == "column 1"


def test_a_header_that_is_merely_short_is_refused():
    assert_mentions(refusal("x,y\n1,5,2\n2,5,3\n"), "3 cells")


def test_times_in_the_last_column_are_no_default_y():
    with pytest.raises(InvalidInputError, match=r"last column.*Set `y`"):
        default_roles("sales,date\n1,2024-01-31\n")


def test_columns_of_text_are_named_together_or_all_taken_as_categories():
    x = file_roles(read("a,b,c,y\nu,1,v,1\nw,2,v,2\nw,n.d.,z,3\n"), ["a", "c"], None, None).x
    with pytest.raises(Exception, match="columns of text are 'a', 'c'"):
        typed_columns(x, [])
    assert [column.levels for column in typed_columns(x, "auto")] == [("u", "w"), ("v", "z")]
    with pytest.raises(Exception, match=r"'n\.d\.' is not a number"):
        typed_columns([x[0]._replace(position=1)], "auto")


def test_readings_below_a_limit_make_no_category():
    assert read(with_column(["<LOD", "<0.1", "n.d.", 2.5])).guess_type(1) == "number"
    assert read(with_column(["<18", "18-64", ">64"])).guess_type(1) == "category"


def test_names_may_differ_in_case_alone():
    table = read("T,t,y\n1,2,3\n")
    assert [table.find(name, "/x") for name in ("T", "t", "Y")] == [0, 1, 2]


def test_gzip_is_unpacked_within_the_limits():
    assert content(gzip.compress(CLEAN.encode())) == CONTENT
    with pytest.raises(TooLargeError, match="unpacked"):
        read(gzip.compress(bytes(10**7)), Limits(max_body_bytes=10**5))
    with pytest.raises(InvalidInputError, match="cut short"):
        read(gzip.compress(CLEAN.encode())[:-9])


@pytest.mark.parametrize("seed", range(30))
def test_what_pandas_writes_reads_back(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(3, 300))
    frame = pd.DataFrame(
        {
            "when": pd.to_datetime(rng.integers(0, 2 * 10**9, n), unit="s"),
            "took": pd.to_timedelta(rng.integers(-(10**6), 10**6, n), unit="s"),
            "town": rng.choice(["a b", 'say "x"', "c,d;e", "two\nlines", "é"], n),
            "v": np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n) * 1e3),
        }
    )
    delimiter, mark = [(",", "."), (";", ","), ("\t", "."), ("|", ".")][seed % 4]
    file = io.BytesIO()
    frame.to_csv(file, sep=delimiter, decimal=mark, index=False, na_rep=["", "NA", "."][seed % 3])
    table = read(file.getvalue())
    np.testing.assert_array_equal(table.column(0, None).values, frame.when)
    np.testing.assert_allclose(table.column(1, None).values, frame.took / pd.Timedelta(days=1))
    town = table.column(2, "category")
    assert [town.levels[code] for code in town.codes] == frame.town.tolist()
    np.testing.assert_array_equal(table.column(3, None).values, frame.v)


@pytest.mark.parametrize("code", [-32768, 65535, -666666666, -7777, -9998])
def test_codes_other_than_nines(code):
    assert_mentions(refusal(with_column([1, 2, code, 4])), f"`missing_values` to {code} ")


def test_one_code_does_not_hide_another():
    text = with_column([1, 2, -9999, 4, -7777])
    assert_mentions(refusal(text), "`missing_values` to -9999 ", "same goes for -7777")
    assert content(text, missing_values=[-9999, -7777])["v"] == [1, 2, None, 4, None]


@pytest.mark.parametrize(
    ("rows", "levels"),
    [
        ('"a",1\nNA,2\n"b",NA\n', ["a", None, "b"]),
        ('"ZA",1\nNA,2\n"NA",NA\n', ["ZA", None, "NA"]),
        ("ZA,1\nNA,2\n", ["ZA", "NA"]),
        ('"EU, west",1\nNA,2\n', ["EU, west", "NA"]),
    ],
)
def test_a_bare_na_among_quoted_levels_is_missing(rows, levels):
    assert content('"c","y"\n' + rows)["c"] == levels


def test_text_with_a_point_among_the_numbers_of_a_workbook():
    data = xlsx(data=[["v"], [1000], ["2.000"], [3000]])
    assert_mentions(refusal(data), "row 3", "two readings")
    assert content(data, decimal=",")["v"] == [1000, 2000, 3000]
    assert content(xlsx(data=[["v"], [1.5], ["2.125"], [3]]))["v"] == [1.5, 2.125, 3]


@pytest.mark.parametrize("options", [{}, {"lines": "5-"}, {"lines": "6-"}, {"header": True}])
def test_years_as_names_below_titles(options):
    text = '"Data Source","WDI",\n\n"Last Updated Date","2024-06-28",\n\n'
    text += "Country,Code,2020,2021,\nAruba,ABW,1,2,\nChad,TCD,3,6,\nPeru,PER,5,,\n"
    assert content(text, **options)["2021"] == [2, 6, None]


def test_years_in_a_first_row_of_data():
    text = "Ann,Lee,2019,2020\nBob,Ray,2011,2018\nCy,Orr,2001,2009\n"
    assert_mentions(refusal(text), "could be column names or data")
    assert read(text, lines="1-").n_rows == read(text, header=False).n_rows == 3


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$(1,000.00)", "$ (2.50)", "$0.00"], [-1000, -2.5, 0]),
        (["(1.000,00) €", "2,50 €"], [-1000, 2.5]),
        (["Fr. 1'500.00", "Fr. 80.50"], [1500, 80.5]),
    ],
)
def test_amounts_as_accountants_write_them(cells, expected):
    assert content(with_column(cells))["v"] == expected


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("day;n;share\n;Anzahl;%\n2019;1;1,5\n2020;2;1,6\n2021;3;2\n_____\nStand: 2024\n", "3-5"),
        ("Title,GDP\nUnit,m\nRelease,15-08-2024\nNotes,\n2019,1\n2020,2\n2021,3\n", "5-"),
    ],
)
def test_the_lines_suggested_hold_just_the_data(text, lines):
    assert_mentions(refusal(text), f"`lines` to {lines} ")
    assert [*content(text, lines=lines).values()][1] == [1, 2, 3]


@pytest.mark.parametrize(
    ("first", "centre", "index"),
    [
        ("0,1", 0, False),
        ("0,1", 500, False),
        (",0,1", 0, True),
        ("400,450", 1, False),
        ("2023,2022", 9, False),
        ("532.1,280", 1, False),
    ],
)
def test_numbers_as_names_do_not_pass_for_a_row(first, centre, index):
    frame = pd.DataFrame(np.random.default_rng(0).normal(centre, 1, (30, 2)))
    text = first + "\n" + frame.to_csv(header=False, index=index)
    assert_mentions(refusal(text), "could be column names or data")
    assert read(text, header=True).n_rows == 30


@pytest.mark.parametrize("curve", [np.exp, np.cos, lambda x: 100 * np.exp(-x / 2), np.negative])
def test_a_table_of_a_function_needs_no_header(curve):
    assert read("".join(f"{x:g},{curve(x) + 0:g}\n" for x in np.arange(9) / 2)).n_rows == 9


def test_a_name_over_no_cells_is_read_once_the_header_is_vouched_for():
    text = "Separator\tTab\n\nX_Value\tV0\tComment\n0\t0.5\n1\t2.1\n2\t4\tlid off\n3\t6\n4\t8\n"
    assert_mentions(refusal(text), "line of the names")
    assert content(text, header=3)["V0"] == [0.5, 2.1, 4, 6, 8]


@pytest.mark.parametrize("n_rows", [4, 3000])
def test_the_nuls_of_a_power_cut_are_left_out_unless_they_may_cut_a_number(n_rows):
    text = "t,y\n" + "".join(f"{row},{row % 7}.25\n" for row in range(n_rows))
    assert content(text + "\0" * 512) == content(text)
    assert_mentions(refusal(text[:-2] + "\0" * 512), "NUL", "cut short")


@pytest.mark.parametrize("sign", "-/")
def test_fiscal_years_do_not_pass_for_months(sign):
    text = "fy,y\n" + "".join(f"200{at}{sign}0{at + 1},{at}\n" for at in range(5, 9))
    assert_mentions(refusal(text), "fiscal year", f"%Y{sign}%m")
    assert content(text, date_format=f"%Y{sign}%m")["fy"][0] == "2005-06-01"


def test_names_below_some_rows_are_pointed_to():
    table = read("Mean,2.5,7\n\nrun,temp,y\na,1,4\nb,2,6\nc,4,11\n")
    with pytest.raises(InvalidInputError, match="set `header` to 3"):
        table.find("temp", "/x")

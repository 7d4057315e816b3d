import io
import re
from datetime import date, datetime
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from fitline.errors import TooLargeError, UnreadableTableError
from fitline.limits import Limits
from tests.tables.files.samples import CONTENT, assert_mentions, content, read, refusal, xlsx

COLUMNS = CONTENT | {"sold": [date.fromisoformat(day) for day in CONTENT["sold"]]}
ROWS = [list(COLUMNS), *zip(*COLUMNS.values(), strict=True)]


def rewritten(workbook, change):
    """A workbook whose parts, a dict of name to bytes, have been through `change`."""
    with ZipFile(io.BytesIO(workbook)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    file = io.BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for name, part in change(parts).items():
            archive.writestr(name, part)
    return file.getvalue()


def test_the_same_table():
    assert content(xlsx(houses=ROWS)) == CONTENT


def test_a_table_away_from_the_corner():
    indented = [[None, *row] for row in ROWS]
    data = xlsx(houses=[[], [None, "Houses"], [], *indented[:2], [], *indented[2:]])
    assert content(data) == CONTENT
    table = read(data)
    assert [table.line(row) for row in range(3)] == [5, 7, 8]
    assert (table.reading.header_line, table.reading.skipped_lines) == (4, (2,))


def test_options_apply_only_to_text():
    rows = [["x", "when"], [1.234, datetime(2024, 1, 2, 9, 30)], ["2,5", "03/02/2024"]]
    assert content(xlsx(data=rows), decimal=",", date_format="%d/%m/%Y") == {
        "x": [1.234, 2.5],
        "when": ["2024-01-02T09:30", "2024-02-03"],
    }


def test_a_stored_number_does_not_settle_text():
    assert_mentions(refusal(xlsx(data=[["x"], [1.5], ["1,234"]])), "row 3", "two readings")


@pytest.mark.parametrize(("cell", "cause"), [("#DIV/0!", "spreadsheet error"), (True, "'true'")])
def test_cells_that_are_no_numbers(cell, cause):
    assert_mentions(refusal(xlsx(data=[["x", "y"], [1, 2], [3, cell], [4, 5]])), "row 3", cause)


def test_the_only_sheet_with_a_table_is_read():
    data = xlsx(cover=[["Report"], ["by Ann"]], houses=ROWS, spare=[])
    assert read(data).reading.sheet == "houses"


def test_several_tables_need_a_choice():
    data = xlsx(houses=ROWS, flats=[["x"], [1]])
    assert_mentions(refusal(data), "'houses', 'flats'", "`sheet`")
    assert content(data, sheet="FLATS") == content(data, sheet="2") == {"x": [1]}
    assert_mentions(refusal(data, sheet="barns"), "'barns'", "'houses', 'flats'")


def test_empty_and_damaged_workbooks():
    assert_mentions(refusal(xlsx(data=[])), "empty")
    assert_mentions(refusal(xlsx(data=ROWS)[:-100]), "damaged")
    assert_mentions(refusal(rewritten(xlsx(data=ROWS), lambda _: {"a.csv": b"1"})), "not xlsx")


def test_unpacked_size_is_limited():
    data = rewritten(xlsx(data=ROWS), lambda parts: parts | {"padding": bytes(10**6)})
    with pytest.raises(TooLargeError, match="unpacked"):
        read(data, Limits(max_body_bytes=10**5))


def test_shared_text_counts_each_time_it_is_used():
    def share(parts):
        rows = '<row><c t="s"><v>0</v></c></row>' * 100
        return parts | {
            "xl/sharedStrings.xml": f"<sst><si><t>{'a' * 30_000}</t></si></sst>",
            "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>",
        }

    with pytest.raises(TooLargeError, match="unpacked"):
        read(rewritten(xlsx(data=ROWS), share), Limits(max_body_bytes=10**6))


def test_one_far_cell_is_refused_before_the_sheet_is_built():
    with pytest.raises(TooLargeError, match="FITLINE_MAX_VALUES"):
        read(xlsx(data={"A1": "x", "A2": 1, "XFD1048576": 2}))


def test_an_empty_cell_of_one_column_keeps_its_place():
    assert content(xlsx(data=[["x"], [None], [1], [None], [3]])) == {"x": [None, 1, None, 3]}


def test_formulas_that_were_never_calculated():
    data = xlsx(
        cover=[["Report"]], data=[[], [None, "x", "y"], [None, 1, "=B3*2"], [None, 2, "=1"]]
    )
    assert_mentions(refusal(data), "row 3, column 'y'", "no saved result", "save it")
    assert read(data).column(0, "number").values.tolist() == [1, 2]
    assert_mentions(refusal(xlsx(data=[["x"], ["=1"], ["=2"]])), "row 2", "no saved result")


def test_hidden_rows_are_read():
    def hide(parts):
        name = "xl/worksheets/sheet1.xml"
        assert b'<row r="3"' in parts[name]
        return parts | {name: parts[name].replace(b'<row r="3"', b'<row hidden="1" r="3"')}

    assert content(rewritten(xlsx(data=ROWS), hide)) == CONTENT


def replaced(workbook, old, new):
    return rewritten(workbook, lambda parts: {k: v.replace(old, new) for k, v in parts.items()})


def test_numbers_keep_every_digit_beside_text():
    cells = [1e-12, 0.1234567890123456, "n/a", 1.5e300]
    assert content(xlsx(data=[["x"], *zip(cells)])) == {"x": [*cells[:2], None, cells[3]]}


def test_text_that_may_be_thousands_is_not_taken_for_a_stored_number():
    assert content(xlsx(data=[["x"], ["1.234"], [1.234]]), decimal=",") == {"x": [1234, 1.234]}


def test_codes_written_as_text_stay_as_written():
    table = read(xlsx(data=[["lot", "y"], ["007", 1], ["1.10", 2], ["1.1", 3], [7, 4]]))
    assert table.column(0, "category").levels == ("007", "1.10", "1.1", "7")
    assert table.column(0, None).values.tolist() == [7, 1.1, 1.1, 7]


def test_an_error_of_any_name_is_no_level():
    data = replaced(xlsx(data=[["g", "y"], ["a", 1], ["#N/A", 2]]), b"#N/A", b"#PYTHON!")
    assert_mentions(refusal(data), "row 3", "'#PYTHON!' is a spreadsheet error")


def test_the_main_part_may_have_another_name():
    def rename(parts):
        return {name.replace("workbook.xml", "book2.xml"): part for name, part in parts.items()}

    data = replaced(rewritten(xlsx(data=ROWS), rename), b"workbook.xml", b"book2.xml")
    assert content(data) == CONTENT


def test_a_zero_saved_for_every_formula_is_no_result():
    data = xlsx(data=[["x", "y"], [1, "=A2*2"], [0, "=A3*2"]])
    zeros = rewritten(
        data, lambda parts: {k: re.sub(b"<v ?/>|<v></v>", b"<v>0</v>", v) for k, v in parts.items()}
    )
    assert_mentions(refusal(zeros), "row 2", "no saved result")
    assert content(replaced(zeros, b"A2*2</f><v>0", b"A2*2</f><v>2"))["y"] == [2, 0]
    assert content(replaced(zeros, b'fullCalcOnLoad="1"', b""))["y"] == [0, 0]


@pytest.mark.parametrize("last", [7, None, "n/a", True, "#N/A"])
def test_the_end_of_a_long_sheet_is_read_as_its_start_is(last):
    def outcome(n_rows):
        data = xlsx(data=[["x", "y"], *([[1, 2.5]] * n_rows), [3, last]])
        try:
            return content(data)["y"][-2:]
        except UnreadableTableError as error:
            return error.detail.replace(f"row {n_rows + 2}", "the last row")

    assert outcome(2000) == outcome(4)


def test_dates_that_a_spreadsheet_has_half_converted():
    swapped, texts = (
        [datetime(2024, month, 1) for month in (10, 11, 12)],
        ["13/01/2024", "14/01/2024"],
    )
    error = refusal(xlsx(data=[["t", "y"], *([t, 1] for t in swapped + texts)]))
    assert_mentions(error, "row 2", "swapped")
    honest = [datetime(2024, 1, 12), datetime(2024, 1, 13), "14/01/2024"]
    assert content(xlsx(data=[["t", "y"], *([t, 1] for t in honest)]))["t"][-1] == "2024-01-14"

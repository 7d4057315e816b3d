"""A refusal comes in the page's words, with its remedy as a control."""

import io

import numpy as np
import pytest
from openpyxl import Workbook
from playwright.sync_api import expect

from tests.page.visitor import as_csv

LINE = "x,y\n1,3\n2,5\n3,7\n4,9\n"


@pytest.mark.parametrize(
    ("text", "remedies", "equation"),
    [
        (
            "day;cost\n01/02/2024;1,000\n02/02/2024;3,000\n03/02/2024;5,000\n",
            ["Day first", "Decimal comma: 1,000 is 1"],
            "cost = 1 + 2·day",
        ),
        (
            "t,y\n1/2/24 9:30 PM,1\n1/3/24 9:30 PM,3\n1/4/24 9:30 PM,5\n",
            ["Month first"],
            "y = 1 + 2·t",
        ),
        ("t,y\n00:00,1\n06:00,2\n12:00,3\n", ["Hours and minutes"], "y = 1 + 4·t"),
        (LINE + "5,-999\n", ["-999 means missing"], "y = 1 + 2·x"),
        ("x,y\n1,1\n2,2\n3,3\n4,4\n999,999\n", ["It is a real value"], "1000"),
        (LINE.replace("y", "2020"), ["It is names"], "= 1 + 2·x"),
        (LINE.replace("y\n", "y\nsecs,big units\n"), ["Start at line 3"], "y = 1 + 2·x"),
        (LINE + "Total,24\n", ["Stop after line 5"], "y = 1 + 2·x"),
        (LINE + "5,<LOD\n6,#DIV/0!\n?x,15\n", ["Treat these 3 texts as missing"], "y = 1 + 2·x"),
    ],
)
def test_a_click_settles_how_a_file_is_read(visitor, text, remedies, equation):
    visitor.upload(text)
    for remedy in remedies:
        assert remedy in visitor.messages()
        visitor.click(remedy)
    assert equation in visitor.plot()
    assert "unreadable" not in visitor["preview"].inner_text()


def test_the_keyboard_goes_on_from_where_a_remedy_was(visitor):
    visitor.upload("day;cost\n01/02/2024;1,000\n02/02/2024;3,000\n03/02/2024;5,000\n")
    visitor.page.get_by_role("button", name="Day first").press("Enter")
    visitor.settle()
    visitor.page.keyboard.press("Tab")
    expect(visitor.page.locator(":focus")).to_have_text("Decimal point: 1,000 is 1000")
    visitor.page.keyboard.press("Enter")
    assert "cost = 1000 + 2000·day" in visitor.plot().replace(",", "")
    expect(visitor["fit-outcome"]).to_be_focused()


def test_a_sheet_is_chosen_from_a_list(visitor):
    workbook, file = Workbook(), io.BytesIO()
    for slope, name in [(2, "Ann's run"), (3, "March, April")]:
        sheet = workbook.create_sheet(name)
        for row in [("x", "y"), *((x, 1 + slope * x) for x in range(4))]:
            sheet.append(row)
    workbook.save(file)
    visitor.upload(file.getvalue(), "runs.xlsx")
    visitor.click("Sheet “Ann's run”")
    assert "y = 1 + 2·x" in visitor.plot()
    visitor["source"].locator("summary").click()
    visitor["source"].get_by_label("Sheet").select_option("March, April")
    assert "y = 1 + 3·x" in visitor.plot()


def test_a_ragged_file_leads_to_the_options_that_help(visitor):
    visitor.upload(LINE + "3,4,5\n6,7\n")
    assert "Line 6" in visitor.messages()
    expect(visitor["fit-section"]).to_be_hidden()
    visitor.click("Change how it is read")
    lines = visitor["source"].get_by_label("Lines")
    expect(lines).to_have_attribute("aria-invalid", "true")
    lines.fill("2-5")
    lines.press("Enter")
    assert "y = 1 + 2·x" in visitor.plot()


def test_choices_outlast_another_reading_and_a_mended_file(visitor, tmp_path):
    path, rows = tmp_path / "runs.csv", "x,b,y\n1,4,3\n2,1,5\n3,5,7\n4,2,{}\n5,2,{}\n6,1,13\n"
    path.write_text(rows.format("nine", "1l"))
    visitor["file"].set_input_files(path)
    visitor.column("b").uncheck()
    assert "“1l” on line 6" in visitor.messages()
    path.write_text(rows.format(9, 11))
    visitor["source"].locator("summary").click()
    visitor["source"].get_by_label("Decimal mark").select_option(".")
    assert visitor.ticked() == ["x"]
    with visitor.page.expect_file_chooser() as chooser:
        visitor.click("Choose the mended file")
    chooser.value.set_files(path)
    expect(visitor["metrics"]).to_contain_text("Rows6")
    assert "y = 1 + 2·x" in visitor.plot()


def test_a_refused_fit_leaves_nothing_of_the_one_before(visitor):
    visitor.upload("a,twice,y\n1,2,1\n2,4,3\n3,6,2\n4,8,5\n5,10,\n")
    assert "linear combination" in visitor.messages()
    visitor.column("twice").uncheck()
    assert visitor.messages() == (
        "These rows have a missing value, and were left out: line 6, column 'y'."
    )
    visitor["slider"].fill("2")
    visitor.plot()
    visitor.column("twice").check()
    assert "Too few rows" in visitor.messages()
    for stale in ("plot", "report", "uses", "keep-section"):
        expect(visitor[stale]).to_be_hidden()
    visitor.column("twice").uncheck()
    visitor["drop-missing"].uncheck()
    assert "missing value at line 6" in visitor.messages()
    visitor.click("Leave them out")

    field = visitor["predict-fields"].locator("input")
    field.fill("lots")
    field.press("Enter")
    assert "“lots” is not a number" in visitor.messages()
    expect(field).to_have_attribute("aria-invalid", "true")


def test_levels_that_differ_in_case_can_be_kept_apart(visitor):
    visitor.upload(as_csv({"genotype": ["AA", "Aa", "aa"] * 3, "y": [1, 5, 9, 2, 6, 8, 1, 4, 9]}))
    assert "differ only in letter case" in visitor.messages()
    visitor.click("Keep them apart")
    expect(visitor["coefficients"]).to_contain_text("genotype[aa]")
    expect(visitor["match-case"]).to_be_checked()


def test_warnings_speak_the_language_of_the_page(visitor):
    x, noise = np.arange(1.0, 201), np.random.default_rng(0).normal(size=200)
    columns = {"x": x, "fan": x + x**2 * noise / 400, "drift": noise.cumsum(), "flat": x * 0 + 3}
    visitor.upload(as_csv(columns))
    for y, words in [("fan", "Uneven noise"), ("drift", "a pattern"), ("flat", "Nothing to")]:
        visitor["y"].select_option(y)
        for other in set(visitor.ticked()) - {"x"}:
            visitor.column(other).uncheck()
        assert words in visitor.messages()
    visitor["y"].select_option("drift")
    visitor.control("LWLR").check()
    assert "following noise" in visitor.messages()


def test_what_a_user_wrote_is_not_reworded(visitor):
    visitor.upload("x,null r_squared. Set `it`\n1,3\n2,5\n3,7\n4,oops\n")
    expect(visitor["fit-outcome"]).to_contain_text("column 'null r_squared. Set `it`', 'oops'")

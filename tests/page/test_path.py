"""From a table to a kept model, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.calls import SALES
from tests.page.visitor import run_in_shell, without_id
from tests.servers import serve

ROWS = "".join(f"{x},{y}\n" for x, y in zip(SALES["x"], SALES["y"], strict=True))
KEY = "a-key-for-this-test-alone"


def test_the_whole_path_by_keyboard(visitor, tmp_path):
    keyboard = visitor.page.keyboard
    visitor.tab_to("choose-file")
    keyboard.press("Tab")
    keyboard.press("Enter")
    visitor.tab_to("pasted")
    keyboard.insert_text(f"END,`sales` $HOME\n{ROWS}")
    keyboard.press("Tab")
    keyboard.press("Enter")
    expect(visitor["reading"]).to_contain_text("10 rows and 2 columns")
    assert "= 60 + 5·END" in visitor.plot()
    expect(visitor["metrics"]).to_contain_text("0.90273")
    expect(visitor["coefficients"]).to_contain_text("is 5 higher for each unit of END")

    visitor.tab_to("slider")
    keyboard.press("ArrowRight")
    assert "END²" in visitor.plot()
    visitor.tab_to("pin")
    keyboard.press("Tab")
    keyboard.press("ArrowRight")
    assert "Normal Q-Q" in visitor.plot()

    visitor.tab_to("automatic")
    keyboard.press("Space")
    expect(visitor["slider-value"]).to_have_value("1")
    visitor.settle()
    visitor["predict-fields"].locator("input").fill("40")
    keyboard.press("Enter")
    expect(visitor["prediction"]).to_contain_text("= 260")
    expect(visitor["prediction"]).to_contain_text("Beyond the data")

    visitor.tab_to("name")
    keyboard.type("Sales")
    keyboard.press("Enter")
    kept = visitor.kept_model()
    assert (kept["name"], kept["coefficients"]) == ("Sales", [5])
    assert "expires_at" not in kept
    assert without_id(run_in_shell(visitor.copied_command(), tmp_path)) == without_id(kept)

    visitor.tab_to("to-library")
    keyboard.press("Enter")
    expect(visitor["model-list"]).to_contain_text("Sales")
    visitor.tab_to(f"model-{kept['model_id']}")
    keyboard.press("Enter")
    assert "= 60 + 5·END" in visitor.plot()
    expect(visitor[f"model-{kept['model_id']}"]).to_be_focused()
    visitor.tab_to("delete")
    for key in ("Enter", "Tab", "Enter"):
        keyboard.press(key)
    expect(visitor[f"model-{kept['model_id']}"]).to_have_count(0)


def test_a_guarded_service_with_awkward_names(visit, tmp_path):
    file_name, name = "-it's $(touch made) a.csv", "Ann's `touch made` & co; 100% [1]"
    text = f"<img src=x>,面积 'm²'\n{ROWS}"
    (tmp_path / file_name).write_text(text, encoding="utf-8")
    with serve(tmp_path, store="memory", api_key=KEY) as server:
        visitor = visit(server)
        visitor.upload(text, file_name)
        visitor["key"].fill("wrong")
        visitor.click("Continue")
        expect(visitor["key-error"]).to_contain_text("not accepted")
        visitor["key"].fill(KEY)
        visitor.click("Continue")
        assert "面积 'm²' = 60 + 5·<img src=x>" in visitor.plot()
        expect(visitor["preview"]).to_contain_text("<img src=x>")
        assert visitor.page.context.storage_state() == {"cookies": [], "origins": []}

        kept = visitor.keep(name, {"Authorization": f"Bearer {KEY}"})
        command = visitor.copied_command()
        assert KEY not in command + visitor.page.content()
        assert without_id(run_in_shell(command, tmp_path, FITLINE_API_KEY=KEY)) == without_id(kept)
        assert kept["name"] == name
        assert not (tmp_path / "made").exists()

        visitor["log-y"].check()
        visitor.page.reload()
        assert "= exp(" in visitor.plot()  # the tab still has the key, and the work
        visitor["to-library"].click()
        expect(visitor["model-list"].locator("strong")).to_have_text([name, name])


@pytest.mark.parametrize(
    ("example", "words"),
    [("Ripples", "LWLR, k ="), ("Seasons", " days"), ("Rents", "Predicted rent")],
)
def test_each_example_works_at_phone_width(visit, server, example, words):
    visitor = visit(server, width=340)
    visitor.click(example)
    assert words in visitor.plot()
    expect(visitor["plot"]).to_be_in_viewport(ratio=0.9)
    visitor.click("Predict")
    expect(visitor["prediction"]).to_contain_text("Expect a new observation between")
    assert visitor.page.evaluate("document.documentElement.scrollWidth") <= 340
    assert visitor["plot"].evaluate("image => image.naturalWidth - image.width") < 5  # not shrunk


def test_each_kind_of_model_can_be_tuned(visitor):
    visitor.click("Ripples")
    visitor.control("Selection").check()
    assert f"Chosen: k = {visitor['slider-value'].input_value()}" in visitor.plot()
    visitor["slider"].press("End")
    assert f"LWLR, k = {visitor['slider-value'].input_value()}" in visitor.plot()
    visitor.control("LOESS").check()
    visitor["slider-value"].fill("0.2")
    visitor["robust"].check()
    assert "LOESS, span = 0.2, robust" in visitor.plot()
    visitor.control("Line or polynomial").check()
    assert "Huber loss" in visitor.plot()
    visitor.click("Predict")
    expect(visitor["prediction"]).to_contain_text("height =")


def test_a_table_may_be_dropped_anywhere(visitor):
    visitor.page.evaluate(
        """(text) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([text], "sales.csv"));
            document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
        }""",
        ROWS.replace(",", "\t"),
    )
    expect(visitor["reading"]).to_contain_text("split at tabs, with no line of names")
    assert "60 + 5·" in visitor.plot()


@pytest.mark.parametrize(
    "cells",
    [
        "Datum\tUmsatz \\n\r\n30.01.2024\t1.000,50 €\r\n31.01.2024\t1.250,50 €\r\n"
        "02.02.2024\t1.750,50 €\r\n",
        "Date\tJo's %s\n1/30/2024\t$1,000.50\n1/31/2024\t$1,250.50\n2/2/2024\t$1,750.50\n",
    ],
)
def test_cells_pasted_from_a_spreadsheet(visitor, tmp_path, cells):
    visitor.paste(cells)
    kept = visitor.keep("Pasted")
    assert [kept["intercept"], *kept["coefficients"]] == pytest.approx([1000.5, 250])
    command = visitor.copied_command()
    assert "\t" not in command
    assert without_id(run_in_shell(command, tmp_path)) == without_id(kept)


def test_the_work_outlasts_a_stray_paste_a_stray_click_and_a_visit_elsewhere(visitor):
    visitor.click("Rents")
    visitor.column("age").uncheck()
    visitor["name"].fill("Half done")
    visitor["data-title"].click()
    visitor.paste("Dear Ann,\nsee you soon")
    expect(visitor["read-pasted"]).to_be_focused()
    assert visitor.ticked() == ["area", "district"]

    visitor.click("Braking")
    visitor.click("Back to “Rents”")
    visitor.page.goto(f"{visitor.server.url}/health")
    visitor.page.go_back()
    assert "district = harbour" in visitor.plot()
    assert visitor.ticked() == ["area", "district"]
    expect(visitor["name"]).to_have_value("Half done")

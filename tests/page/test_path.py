"""From a table to a kept model, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.calls import SALES
from tests.page.visitor import run_in_shell, without_id
from tests.servers import serve, wait_until

ROWS = "".join(f"{x},{y}\n" for x, y in zip(SALES["x"], SALES["y"], strict=True))
KEY = "a-key-for-this-test-alone"


def test_the_whole_path_by_keyboard(visitor, tmp_path):
    keyboard = visitor.page.keyboard
    keyboard.press("Tab")
    keyboard.press("Tab")
    expect(visitor["choose-file"]).to_be_focused()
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
    keyboard.press("Shift+Tab")
    keyboard.press("ArrowRight")
    assert "Normal Q-Q" in visitor.plot()

    visitor.tab_to("automatic")
    keyboard.press("Space")
    expect(visitor["slider-value"]).to_have_text("1")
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
    visitor.tab_to("copy")
    keyboard.press("Enter")
    assert without_id(run_in_shell(visitor.copied_command(), tmp_path)) == without_id(kept)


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

        visitor["name"].fill(name)
        visitor.click("Keep this model")
        kept = visitor.kept_model({"Authorization": f"Bearer {KEY}"})
        visitor.click("Copy command")
        command = visitor.copied_command()
        assert KEY not in command + visitor.page.content()
        assert without_id(run_in_shell(command, tmp_path, FITLINE_API_KEY=KEY)) == without_id(kept)
        assert kept["name"] == name
        assert not (tmp_path / "made").exists()

        visitor.page.reload()
        visitor.click("Braking")
        assert "distance =" in visitor.plot()  # the tab still has the key


@pytest.mark.parametrize(
    ("example", "words"),
    [("Ripples", "LWLR, k ="), ("Seasons", " days"), ("Rents", "Predicted rent")],
)
def test_each_example_works_at_phone_width(visit, server, example, words):
    visitor = visit(server, width=340)
    visitor.click(example)
    assert words in visitor.plot()
    visitor.click("Predict")
    expect(visitor["prediction"]).to_contain_text("Expect a new observation between")
    assert visitor.page.evaluate("document.documentElement.scrollWidth") <= 340
    assert visitor["plot"].evaluate("image => image.naturalWidth - image.width") < 5  # not shrunk


def test_each_kind_of_model_can_be_tuned(visitor):
    visitor.click("Ripples")
    visitor.page.get_by_label("Selection").check()
    assert f"Chosen: k = {visitor['slider-value'].inner_text()}" in visitor.plot()
    visitor["slider"].press("End")
    assert f"LWLR, k = {visitor['slider-value'].inner_text()}" in visitor.plot()
    visitor.page.get_by_label("LOESS").check()
    visitor["slider"].fill("0.2")
    visitor["robust"].check()
    assert "LOESS, span = 0.2, robust" in visitor.plot()
    visitor.page.get_by_label("Line or polynomial").check()
    assert "Huber loss" in visitor.plot()
    visitor.click("Predict")
    expect(visitor["prediction"]).to_contain_text("height =")


def test_a_dragged_slider_skips_to_its_last_value_and_leaves_one_preview(visitor):
    def stored():
        models = visitor.server.client.get("/models?limit=1000").json()["models"]
        return {model["model_id"]: model["expires_at"] for model in models}

    before = stored()
    visitor.click("Braking")
    visitor.plot()
    held = []
    visitor.page.route("**/fit/table?*degree=2*", lambda route: held.append(route))
    for degree in range(2, 9):
        visitor["slider"].fill(str(degree))
    expect(visitor["fit-progress"]).to_contain_text("Fitting")
    held[0].continue_()
    assert "degree 8" in visitor.plot()
    assert [url.split("degree=")[1][0] for url in visitor.fits] == ["1", "2", "8"]
    wait_until(lambda: len(stored().keys() - before) == 1)
    [preview] = stored().keys() - before
    assert stored()[preview] is not None

    visitor.server.client.delete(f"/models/{preview}")  # as if it had expired
    visitor.click("Predict")
    expect(visitor["prediction"]).to_contain_text("distance =")


@pytest.mark.parametrize("event", ["drop", "paste"])
def test_a_table_may_be_dropped_or_pasted_anywhere(visitor, event):
    visitor.page.evaluate(
        """([event, text]) => {
            const data = new DataTransfer();
            if (event === "drop") data.items.add(new File([text], "sales.csv"));
            else data.setData("text/plain", text);
            document.body.dispatchEvent(event === "drop"
                ? new DragEvent(event, {dataTransfer: data, bubbles: true})
                : new ClipboardEvent(event, {clipboardData: data, bubbles: true}));
        }""",
        [event, ROWS.replace(",", "\t")],
    )
    assert "60 + 5·" in visitor.plot()
    expect(visitor["reading"]).to_contain_text("split at tabs, with no line of names")

"""While an answer is on its way, nothing stale is shown, copied or kept."""

import numpy as np
from playwright.sync_api import expect

from tests.page.visitor import as_csv
from tests.servers import serve, wait_until


def stored(server):
    models = server.client.get("/models?limit=1000").json()["models"]
    return {model["model_id"]: model for model in models}


def test_a_refit_in_progress_is_what_is_copied_and_kept(visitor):
    visitor.click("Braking")
    visitor.click("Predict")
    expect(visitor["prediction"]).to_contain_text("distance =")
    held = visitor.hold_back("**/fit/table?*degree=2*ttl_seconds*")
    visitor["slider"].fill("2")
    expect(visitor["prediction"]).to_be_empty()
    expect(visitor["report"]).to_have_attribute("inert", "")
    expect(visitor["plot"]).to_have_class("outdated")
    assert "degree=2" in visitor.copied_command()
    assert visitor.keep("During a refit")["degree"] == 2
    visitor.resume(held)
    assert "speed²" in visitor.plot()
    expect(visitor["prediction"]).to_contain_text("distance =")

    visitor["slider"].fill("3")
    expect(visitor["kept"]).to_be_empty()
    expect(visitor["copied"]).to_be_empty()


def test_one_model_is_kept_after_a_lost_answer_and_a_double_click(visitor):
    def lose(route):
        route.fetch()
        route.abort()

    visitor.click("Braking")
    visitor["name"].fill("Only once")
    visitor.page.route("**/fit/table?*name=*", lose, times=1)
    visitor.click("Keep this model")
    assert "did not answer" in visitor.messages()
    visitor.page.get_by_role("button", name="Keep this model").dblclick()
    visitor.kept_model()
    visitor.click("Keep this model")
    visitor.settle()
    assert [model["name"] for model in stored(visitor.server).values()].count("Only once") == 1


def test_a_prediction_is_only_ever_for_the_values_on_show(visitor):
    visitor.click("Rents")
    area = visitor["predict-fields"].get_by_label("area")
    area.fill("50")
    held = visitor.hold_back("**/predict")
    visitor.click("Predict")
    area.fill("60")
    with visitor.page.expect_response("**/predict"):
        visitor.resume(held)
    visitor.column("age").uncheck()
    visitor.settle()
    expect(visitor["prediction"]).to_be_empty()
    expect(area).to_have_value("60")
    visitor.click("Predict")
    expect(visitor["prediction"]).to_contain_text("rent =")
    area.press("0")
    expect(visitor["prediction"]).to_be_empty()


def test_a_late_answer_for_another_table_is_never_shown(visitor):
    held = visitor.hold_back("**/fit/table?y=distance*")
    visitor.click("Braking")
    expect(visitor["fit-outcome"]).to_contain_text("Fitting")
    visitor.click("Rents")
    later = visitor.hold_back("**/fit/table?y=rent*")
    with visitor.page.expect_request("**/fit/table?y=rent*"):
        held[0].continue_()
    for part in ("plot", "report", "uses"):
        expect(visitor[part]).to_be_hidden()
    visitor.resume(later)
    assert "Predicted rent" in visitor.plot()


def test_a_dragged_slider_skips_to_its_last_value_and_leaves_one_preview(visitor):
    before = stored(visitor.server)
    visitor.click("Braking")
    visitor.plot()
    held = visitor.hold_back("**/fit/table?*degree=2*")
    for degree in range(2, 9):
        visitor["slider"].fill(str(degree))
    visitor.resume(held)
    assert "degree 8" in visitor.plot()
    assert [fit["degree"] for fit in visitor.fits] == [["1"], ["2"], ["8"]]
    wait_until(lambda: len(stored(visitor.server).keys() - before) == 1)
    [preview] = stored(visitor.server).keys() - before
    assert stored(visitor.server)[preview]["expires_at"] is not None

    visitor.server.client.delete(f"/models/{preview}")  # as if it had expired
    visitor.click("Predict")
    expect(visitor["prediction"]).to_contain_text("distance =")


def test_after_stop_k_can_be_set_or_the_fit_tried_again(visitor):
    visitor.page.route("**/fit/table?*", lambda route: None, times=2)
    visitor.click("Ripples")
    visitor.click("Stop")
    assert "Stopped" in visitor.messages()
    visitor.click("Try again")
    visitor.click("Stop")
    visitor["slider"].fill("0")
    assert "LWLR, k = 0.49" in visitor.plot()
    visitor["slider-value"].fill("0.25")
    visitor["slider-value"].press("Enter")
    assert "LWLR, k = 0.25" in visitor.plot()


def test_a_large_table_is_sent_once_and_again_only_when_it_is_gone(visit, tmp_path):
    x = np.linspace(0, 1, 50_000).round(6)
    y = (np.sin(300 * x) + np.random.default_rng(0).normal(0, 0.1, len(x))).round(3)
    table = as_csv({"x": x, "y": y})
    with serve(tmp_path, store="memory", held_table_bytes=len(table) * 3 // 2) as server:
        visitor = visit(server)
        visitor.upload(table)
        visitor.control("LOESS").check()
        visitor.plot()
        automatic = float(visitor["slider-value"].input_value())
        assert automatic < 0.02
        visitor["slider"].press("ArrowLeft")
        span = float(visitor["slider-value"].input_value())
        assert 0.8 * automatic < span < automatic
        assert f"span = {span}" in visitor.plot()
        assert all("table_id" in fit for fit in visitor.fits)

        server.client.post("/tables/preview?hold=true", content=table + "2,2\n")
        visitor.fits.clear()
        for _ in range(2):
            visitor["slider"].press("ArrowRight")
            visitor.plot()
        assert ["table_id" in fit for fit in visitor.fits] == [True, False, True]


def test_a_span_that_arrives_just_before_typing_is_replaced_by_it(visitor):
    visitor.click("Ripples")
    visitor.settle()
    held = visitor.hold_back("**/fit/table?*model=loess*")
    visitor.control("LOESS").check()
    visitor["slider-value"].select_text()
    expect(visitor["slider-value"]).to_have_value("")
    visitor.resume(held)
    expect(visitor["slider-value"]).not_to_have_value("")
    visitor.page.keyboard.type("0.2\n")
    assert "LOESS, span = 0.2" in visitor.plot()

"""Coming back to a model: finding it, using it, and putting it to work."""

import csv
import io

import pytest
from playwright.sync_api import expect

from tests.calls import SALES, Api
from tests.servers import serve

TOWNS = {"area": [50, 80, 100, 120, 70, 90], "town": ["east", "west"] * 3}
PRICES = [152, 268, 297, 391, 208, 300]


def open_model(visitor, model):
    visitor.page.goto(f"{visitor.server.url}/#models/{model['model_id']}")


def test_the_list_has_every_kept_model_and_no_preview(visit, tmp_path):
    with serve(tmp_path, store="memory") as server:
        visitor, api = visit(server, width=360), Api(server.client)
        visitor["to-library"].click()
        expect(visitor["found"]).to_contain_text("None yet")
        visitor["to-fit"].click()
        visitor.page.route(  # short pages, so that there are several
            "**/models?*",
            lambda route: route.continue_(url=route.request.url.replace("=1000", "=25", 1)),
        )
        for number in range(60):
            api.fit(**SALES, name=f"Shop {number}")
        api.fit(**SALES, ttl_seconds=600)
        api.fit(**SALES, name="<b>Last</b>", alias="current", ttl_seconds=600)
        visitor["to-library"].click()
        expect(visitor["found"]).to_contain_text("61 models")
        expect(visitor["model-list"].locator("strong").first).to_have_text("<b>Last</b>")
        visitor.click("Show more")
        expect(visitor["model-list"].locator("li")).to_have_count(61)
        for words, name in [("57 SHOP", "Shop 57"), ("curr", "<b>Last</b>")]:
            visitor["search"].fill(words)
            expect(visitor["model-list"].locator("strong")).to_have_text([name])

        visitor["model-list"].locator("a").click()
        expect(visitor["fit-title"]).to_have_text("<b>Last</b>")
        visitor.page.reload()
        assert "y = 60 + 5·x" in visitor.plot()
        expect(visitor["plot"]).to_be_in_viewport()
        assert visitor.page.evaluate("document.documentElement.scrollWidth") <= 360
        visitor["predict-fields"].locator("input").fill("10")
        visitor.click("Predict")
        expect(visitor["prediction"]).to_contain_text("y = 110")


def test_a_file_is_scored_and_downloaded(visitor, api):
    model = api.fit(x=TOWNS, y=PRICES, categorical=["town"])
    open_model(visitor, model)
    visitor.control("Score a file").check()
    text = "town;area;y\neast;60,5;180\nnorth;70;200\nwest;n.d.;300\nwest;400;1200\n"
    visitor.upload(text, "new.csv", "score-file")
    visitor.click("Treat “n.d.” as missing")
    expect(visitor["scored"]).to_contain_text("2 rows predicted.Against its own y")
    assert "has not seen, so their answers are unknown. Data row 2." in visitor.messages()
    name, scored = visitor.download("Download CSV")
    rows = list(csv.DictReader(io.StringIO(scored), delimiter=";"))
    right = api.predict(model, [[60.5, "east"]], interval="prediction")
    assert name == "new-scored.csv"
    assert float(rows[0]["upper"].replace(",", ".")) == pytest.approx(right["upper"][0])
    assert [bool(row["prediction"]) for row in rows] == [True, False, False, True]

    open_model(visitor, api.fit(**SALES))
    assert "There is no column 'x'" in visitor.messages()
    expect(visitor["scored"]).to_be_empty()


def test_aliases_export_and_deletion(visitor, api):
    client = visitor.server.client
    earlier = api.fit(**SALES, name="Earlier", alias="page-sales")
    model = api.fit(**SALES, degree=2, name="Better")
    open_model(visitor, model)
    for answer, holder in [("Cancel", earlier), ("Move", model)]:
        visitor["alias"].fill("page-sales")
        visitor.click("Add alias")
        expect(visitor["confirm"]).to_contain_text("now stands for “Earlier”")
        visitor.click(answer)
        expect(visitor["aliases"].locator("li")).to_have_count(int(answer == "Move"))
        assert client.get("/aliases/page-sales").json()["model_id"] == holder["model_id"]
    expect(visitor["delete"]).to_be_disabled()

    visitor["language"].select_option("python")
    name, code = visitor.download("Download")
    exec(code, scope := {})
    assert name == "Better.py"
    assert scope["predict"]({"x": 9}) == pytest.approx(api.predict(model, [9])["predictions"][0])
    visitor["language"].select_option("json")
    copy = api.post("/models/import", visitor.download("Download")[1], 201)
    assert copy["coefficients"] == model["coefficients"]

    visitor.click("Remove the alias page-sales")
    visitor.click("Remove")
    visitor.click("Delete this model")
    visitor.click("Delete")
    expect(visitor["empty"]).to_be_visible()
    assert client.get(f"/models/{model['model_id']}").status_code == 404
    open_model(visitor, model)
    expect(visitor["fit-outcome"]).to_contain_text("There is no model")
    assert "was deleted" in visitor.messages()


@pytest.mark.parametrize(
    "options",
    [
        {"model": "loess", "span": 1},
        {"loss": "quantile", "quantile": 0.5},
        {"penalty": "ridge"},
        {"fit_intercept": False, "level": 0.9},
        {"keep_sample": False},
    ],
)
def test_a_model_made_elsewhere_opens_and_predicts(visitor, api, options):
    model = api.fit(**SALES, **options)
    open_model(visitor, model)
    visitor["predict-fields"].locator("input").fill("13")
    visitor.click("Predict")
    [right] = api.predict(model, [13])["predictions"]
    expect(visitor["prediction"]).to_contain_text(f"y = {right:.4g}")
    visitor.messages()
    expect(visitor.page.locator(".error:visible")).to_have_count(0)

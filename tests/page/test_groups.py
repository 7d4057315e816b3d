"""One fit for each group."""

import csv
import io

import pytest
from playwright.sync_api import expect

from tests.page.visitor import as_csv


def hosts(n_hosts):
    """Host i starts at 10 and fills by i + 1 a day."""
    rows = [(i, day) for i in range(n_hosts) for day in range(4)]
    return {
        "host": [f"<i>h{i:03}" for i, _ in rows],
        "day": [f"2026-01-0{day + 1}" for _, day in rows],
        "used": [10 + (i + 1) * day + [0.1, -0.1, -0.1, 0.1][day] for i, day in rows],
    }


def test_each_group_has_its_fit_its_prediction_and_its_inverse(visitor):
    visitor.upload(as_csv(hosts(3)) + "lone,2026-01-01,5\n")
    visitor["by"].select_option("host")
    assert visitor.ticked() == ["day"]
    assert "<i>h002" in visitor.plot()
    assert "1 of the 4 groups has no fit" in visitor.plot()
    assert "the first" not in visitor.plot()
    assert "No fit for lone. Too few rows" in visitor.messages()
    expect(visitor["group-table"].locator("th").nth(3)).to_have_text("dayper day")
    slopes = visitor["group-table"].locator("td:nth-child(4)")
    expect(slopes).to_have_text(["1", "2", "3"])
    visitor["predict-fields"].get_by_label("host").select_option("<i>h002")
    visitor["predict-fields"].get_by_label("day").fill("2026-01-11")
    visitor.click("Predict")
    expect(visitor["prediction"]).to_contain_text("used = 40")

    visitor.click("<i>h001")
    expect(visitor["coefficients"]).to_contain_text("used is 2 higher for each day")
    expect(visitor["prediction"]).to_contain_text("used = 30")
    visitor.control("Residuals").check()
    assert "Normal Q-Q" in visitor.plot()
    visitor.control("Read x back").check()
    visitor["measured"].fill("50")
    visitor.click("Read back")
    expect(visitor["inverse-answer"].locator("b")).to_have_text("2026-01-21")
    visitor["group"].select_option(label="All groups")
    expect(visitor["inverse-answer"]).to_be_empty()


def test_a_kept_model_of_many_groups(visitor, api):
    model = api.fit(data=hosts(120), formula="used ~ day", by=["host"])
    visitor.page.goto(f"{visitor.server.url}/#models/{model['model_id']}")
    _, text = visitor.download("All groups as a file", "button")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [float(row["day.estimate"]) for row in rows] == pytest.approx(range(1, 121))

    visitor.click("List more")
    visitor["group"].select_option(label="<i>h119")
    visitor["language"].select_option("python")
    exec(visitor.download("Download")[1], scope := {})
    assert scope["predict"]({"day": "2026-01-02"}) == pytest.approx(130)

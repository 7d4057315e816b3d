"""Each figure comes with its unit, and with what it assumes."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.page.visitor import as_csv


def months():
    dates = np.arange("2020-01", "2024-01", dtype="M8[M]").astype("M8[D]")
    days = (dates - dates[0]).astype(float)
    noise = np.random.default_rng(0).normal(size=len(days))
    return {"month": dates, "sales": 5 + days / 100 + np.sin(days / 58.13) + noise / 10}


def test_a_time_shows_its_unit_in_any_model(visitor):
    visitor.upload(as_csv(months()))
    visitor.control("Form of month").select_option("year")
    visitor.settle()
    expect(visitor["coefficients"].locator("tbody tr").nth(1)).to_contain_text("per day")
    expect(visitor["coefficients"]).to_contain_text("higher for each day")
    visitor["formula"].fill("sales ~ poly(month, 2)")
    visitor["formula"].press("Enter")
    expect(visitor["coefficients"]).to_contain_text("month^2")
    expect(visitor["clocks"]).to_contain_text("“month” is counted in days since 2020-01-01.")


@pytest.mark.parametrize(
    ("times", "right"),
    [
        (["2026-01-01", "2026-01-02", "2026-01-03"], "2026-01-05"),
        (["2026-01-01T00:00", "2026-01-01T01:00", "2026-01-01T02:00"], "2026-01-01 04:15 UTC"),
    ],
)
def test_a_time_is_read_back_as_finely_as_it_was_given(visitor, times, right):
    visitor.upload(as_csv({"t": times, "y": [0, 4, 8]}))
    visitor.control("Read x back").check()
    visitor["measured"].fill("17")
    visitor.click("Read back")
    expect(visitor["inverse-answer"].locator("b")).to_have_text(right)


def test_a_comparison_keeps_the_scale_of_a_miss(visitor):
    visitor.upload("area,price\n1,3\n2,5\n3,8\n4,13\n")
    visitor.click("Pin to compare")
    visitor["log-y"].check()
    misses = visitor["comparison"].locator("tr", has_text="Typical miss").locator("td")
    expect(misses.nth(2)).to_contain_text("in log(price)")
    expect(misses.nth(1)).not_to_contain_text("log")


@pytest.mark.parametrize("kind", ["fan", "drift"])
def test_textbook_intervals_are_offered_beside_the_warning(visitor, api, kind):
    x, noise = np.arange(1.0, 201), np.random.default_rng(0).normal(size=200)
    y = x + x**2 * noise / 400 if kind == "fan" else noise.cumsum()
    visitor.upload(as_csv({"x": x, "y": y}))
    visitor.settle()
    visitor["warnings"].get_by_role("button", name="Use textbook intervals").press("Enter")
    assert "Textbook intervals" in visitor.messages()
    expect(visitor["textbook"]).to_be_focused()
    right = api.fit(x=x.tolist(), y=y.tolist(), standard_errors="classical")["terms"][1]
    interval = visitor["coefficients"].locator("tbody tr").nth(1).locator("td").nth(2).inner_text()
    ends = [float(end.replace("−", "-")) for end in interval.split(" to ")]
    assert ends == pytest.approx([right["lower"], right["upper"]], rel=1e-3)

    visitor["robust"].check()
    assert "Textbook" not in visitor.messages()
    expect(visitor["coefficients"]).to_be_visible()
    visitor["robust"].uncheck()
    visitor.click("Let them follow the noise")
    assert "Use textbook intervals" in visitor.messages()

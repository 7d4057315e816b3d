"""The model that the controls make: by default, and with categories, logs, seasons or a formula."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.page.visitor import as_csv

N = 36
RANDOM = np.random.default_rng(1)
ROW = np.arange(N)
AREA, AGE = RANDOM.integers(30, 150, N), RANDOM.integers(1, 60, N)
PRICE = (40 * AREA**0.8 * np.exp(ROW % 3 / 5 + RANDOM.normal(0, 0.03, N))).round(1)
MONTHS = [f"month {chr(97 + row % 12)}" for row in ROW]
NOTES = ["" if row % 9 else "checked" if row % 2 else "again" for row in ROW]


@pytest.mark.parametrize(
    ("columns", "y", "x"),
    [
        (
            {"id": ROW + 7, "area": AREA, "sold": MONTHS, "price": PRICE, "extra": NOTES}
            | {"spare": [""] * N},
            "price",
            ["area", "sold"],
        ),
        (
            {"Sample No.": ROW, "owner": [f"Ann {chr(200 + row)}" for row in ROW], "area": AREA}
            | {"floors": [2] * N, "price": PRICE, "customerId": AGE},
            "price",
            ["area"],
        ),
        (
            {"": ROW, "day": ROW + 1, "price": PRICE, "retest": [5, 6] + [""] * (N - 2)},
            "price",
            ["day"],
        ),
        ({"id": ROW, "price": PRICE}, "price", ["id"]),
    ],
)
def test_the_default_columns_are_those_that_a_person_expects(visitor, columns, y, x):
    visitor.upload(as_csv(columns))
    assert visitor.ticked() == x
    expect(visitor["y"]).to_have_value(y)
    expect(visitor["metrics"]).to_contain_text(f"Rows{N}")


def test_logs_and_categories_amount_to_a_formula_that_can_be_edited(visitor):
    visitor.upload(as_csv({"floor `area`": AREA, "zone": ROW % 3, "price": PRICE}))
    visitor.control("Form of zone").select_option("category")
    expect(visitor["coefficients"]).to_contain_text("zone[2]")
    visitor["log-y"].check()
    visitor.control("Form of floor `area`").select_option("log")
    expect(visitor["formula"]).to_have_value("log(price) ~ log(`floor ``area```) + factor(zone)")
    design = np.column_stack([ROW * 0 + 1, np.log(AREA), ROW % 3 == 1, ROW % 3 == 2])
    right = np.linalg.lstsq(design, np.log(PRICE))[0]
    assert visitor.keep("Logs")["coefficients"] == pytest.approx(right[1:])
    for meaning in (
        f"price is {100 * (2 ** right[1] - 1):.3g}% higher for each doubling",
        f"price is {100 * np.expm1(right[3]):.3g}% higher than in 0",
    ):
        expect(visitor["coefficients"]).to_contain_text(meaning)
    visitor.click("Predict")
    expect(visitor["prediction"]).to_contain_text(f"price = {np.exp(design[0] @ right):.0f}")
    visitor.control("Effects").check()
    assert "zone" in visitor.plot()

    visitor["formula"].fill("price ~ lg(zone)")
    visitor["formula"].press("Enter")
    expect(visitor["formula-error"]).to_contain_text("no such function")
    visitor["formula"].fill("price ~ poly(zone, 2)")
    visitor["formula"].press("Enter")
    expect(visitor["coefficients"]).to_contain_text("zone^2")
    expect(visitor["columns"]).to_be_hidden()
    visitor.click("Back to choosing columns")
    expect(visitor["coefficients"]).to_contain_text("doubling")


def test_the_formula_shown_for_a_degree_is_the_same_model(visitor):
    zones = np.array(["a", "b", "c"])[ROW % 3]
    columns = {"area": AREA, "age": AGE, "lift": ROW // 3 % 2, "zone": zones, "price": PRICE}
    visitor.upload(as_csv(columns))
    visitor["slider"].fill("2")
    by_controls = visitor.keep("By degree")
    query = {"formula": visitor["formula"].input_value()}
    by_formula = visitor.server.client.post("/fit/table", params=query, content=as_csv(columns))
    assert by_formula.json()["metrics"] == pytest.approx(by_controls["metrics"])


def test_a_season_beside_a_pinned_fit(visitor):
    visitor.click("Seasons")
    visitor.click("Pin to compare")
    visitor.control("Line or polynomial").check()
    words = visitor.plot()
    assert "LWLR, k =" in words
    assert "temperature = " in words
    expect(visitor["comparison"]).to_contain_text("the pinned fit misses by")
    visitor.control("Form of date").select_option("year")
    expect(visitor["formula"]).to_have_value('temperature ~ date + season(date, "P1Y", 3)')
    expect(visitor["comparison"]).to_contain_text("this fit misses by")
    visitor["predict-fields"].locator("input").fill("2025-07-15")
    visitor.click("Predict")
    expect(visitor["prediction"]).to_contain_text("temperature = 20.")
    visitor["predict-fields"].locator("input").fill("01/02/2025")
    visitor.click("Predict")
    assert "Write it as 2024-01-31" in visitor.messages()
    visitor.click("Unpin")
    assert "LWLR" not in visitor.plot()


def test_fits_that_share_no_axes_stand_side_by_side_and_are_not_ranked(visitor):
    visitor.click("Rents")
    visitor.click("Pin to compare")
    visitor.column("age").uncheck()
    visitor.column("district").uncheck()
    visitor["weights"].select_option("1/x")
    words = visitor.plot()
    assert "Predicted rent" in words
    assert "weighted by 1/x" in words
    expect(visitor["comparison"]).to_contain_text("cannot be compared")


def test_long_levels_are_whole_and_a_short_k_is_in_seconds(visitor):
    stem = "Northern regional distribution centre and warehouse, building "
    visitor.upload(as_csv({"site": [f'"{stem}{"ABC"[row % 3]}"' for row in ROW], "y": PRICE}))
    expect(visitor["coefficients"]).to_contain_text(f"{stem}C")
    cells = visitor["coefficients"].locator("td")
    assert cells.evaluate_all("cells => cells.every((c) => c.scrollWidth <= c.clientWidth)")

    times = np.datetime64("2024-01-31T09:00:00") + 10 * ROW
    visitor.upload(as_csv({"t": times, "y": np.sin(ROW / 3).round(1)}), "fast.csv")
    visitor.control("LWLR").check()
    visitor.settle()
    expect(visitor["slider-unit"]).to_have_text("seconds")
    visitor["slider-value"].fill("54")
    assert visitor.keep("Fast")["k"] == pytest.approx(54 / 86_400)
    assert "k = 54 seconds" in visitor.plot()

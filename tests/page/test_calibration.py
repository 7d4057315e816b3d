"""The page as a laboratory uses it: few rows, long names, decimal commas."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.page.visitor import as_csv

NAMES = "Konzentration (mg/L);Extinktion bei 540 nm\n"
STANDARDS = {
    "conc": [1, 1, 2, 2, 5, 5, 10, 10, 20, 20, 50, 50, 100, 100],
    "signal": [10.6, 10.3, 20.1, 20.7, 50.9, 49.6, 97.8, 100.3, 196.0, 191.5, 458, 467, 843, 861],
}


def read_back(visitor):
    visitor.settle()
    cells = visitor["inverse-answer"].locator("td:not(:first-child)").all_inner_texts()
    return np.array(re.findall(r"[\d.]+", " ".join(cells)), float).reshape(-1, 3)


def as_rows(inverse):
    return np.transpose([inverse[key] for key in ("x", "lower", "upper")])


def standards(amounts):
    rows = (f"{x};{2 * x + 0.03 * (-1) ** i:.2f}\n" for i, x in enumerate(amounts))
    return NAMES + "".join(rows).replace(".", ",")


def test_the_result_is_shown_in_full(visitor):
    visitor.upload(standards(range(1, 15)))
    visitor.plot()
    expect(visitor["metrics"]).to_contain_text("0.99999")
    cells = visitor["coefficients"].locator("td")
    assert cells.evaluate_all("cells => cells.every((c) => c.scrollWidth <= c.clientWidth)")
    assert visitor["coefficients"].evaluate("box => box.scrollWidth <= box.clientWidth")


def test_a_typed_number_may_have_a_decimal_comma(visitor):
    visitor.upload(NAMES + "1;2,5\n2;4,5\n3;6,5\n")
    visitor.plot()
    field = visitor["predict-fields"].locator("input")
    for typed, slot, words in [
        ("2,5", "prediction", "= 5.5"),
        ("1,234", "prediction", "= 2.968"),
        ("2 mg", "predict-outcome", "is not a number. Write it as 2.5 or 2,5"),
    ]:
        field.fill(typed)
        field.press("Enter")
        expect(visitor[slot]).to_contain_text(words)


def test_the_slider_ends_at_a_degree_that_can_be_fitted(visitor):
    for amounts, highest in [(range(1, 15), "12"), ([1, 2, 4, 8, 16] * 2, "4")]:
        visitor.upload(standards(amounts), f"{highest}.csv")
        expect(visitor["reading"]).to_contain_text(f"{len(amounts)} rows")
        visitor.plot()
        visitor["slider"].press("End")
        expect(visitor["slider"]).to_have_attribute("max", highest)
        assert f"degree {highest}" in visitor.plot()


def test_a_weighted_curve_reads_a_concentration_back(visitor, api):
    visitor.upload(as_csv(STANDARDS))
    visitor["weights"].select_option("1/x^2")
    visitor.control("Read x back").check()
    visitor["measured"].fill("30,2; 612 2500")
    visitor["replicates"].fill("3")
    visitor.click("Read back")
    model = api.fit(x=STANDARDS["conc"], y=STANDARDS["signal"], weights="1/x^2")
    right = api.inverse(model, [30.2, 612, 2500], replicates=3)
    assert read_back(visitor) == pytest.approx(as_rows(right), rel=1e-3)
    assert "outside the range of the training data. For 2500." in visitor.messages()

    visitor["measured"].fill("1 200")
    expect(visitor["inverse-answer"]).to_be_empty()
    visitor.click("Read back")
    assert "could be one number or two" in visitor.messages()


def test_weights_from_a_column_ask_for_that_of_a_new_reading(visitor, api):
    weights = [1 / conc for conc in STANDARDS["conc"]]
    visitor.upload(as_csv({"w": weights} | STANDARDS))
    visitor["weights"].select_option(label="Column w")
    assert visitor.ticked() == ["conc"]
    visitor.click("Predict")
    expect(visitor["prediction"]).to_contain_text("signal =")
    expect(visitor["prediction"]).not_to_contain_text("between")
    visitor.control("Its weight, for an interval").fill("0,1")
    visitor.click("Predict")
    expect(visitor["prediction"]).to_contain_text("between")

    visitor.control("Read x back").check()
    visitor["measured"].fill("99")
    visitor.click("Read back")
    model = api.fit(x=STANDARDS["conc"], y=STANDARDS["signal"], weights=weights)
    right = api.inverse(model, [99], query_weights=[0.1])
    assert read_back(visitor) == pytest.approx(as_rows(right), rel=1e-3)


def test_a_blank_has_no_weight_by_rule_and_can_be_left_out(visitor, api):
    blanks = {"conc": [0, *STANDARDS["conc"], 0], "signal": [0.2, *STANDARDS["signal"], 0]}
    visitor.upload(as_csv(blanks))
    visitor["weights"].select_option("1/x^2")
    assert "line 2, column 'conc' is 0" in visitor.messages()
    visitor.click("Leave out rows with a 0")
    assert "left out: line 2, column 'conc'; line 17" in visitor.messages()
    right = api.fit(x=STANDARDS["conc"], y=STANDARDS["signal"], weights="1/x^2")
    assert visitor.keep("curve")["coefficients"] == pytest.approx(right["coefficients"])
    visitor["weights"].select_option("")
    expect(visitor["metrics"]).to_contain_text("Rows16")

"""The page as a laboratory uses it: few rows, long names, decimal commas."""

from playwright.sync_api import expect

NAMES = "Konzentration (mg/L);Extinktion bei 540 nm\n"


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
        ("1,234", "predict-error", "Write 1.234 or 1234"),
        ("2 mg", "predict-error", "is not a number. Write it as 2.5 or 2,5"),
    ]:
        field.fill(typed)
        field.press("Enter")
        expect(visitor[slot]).to_contain_text(words)


def test_the_slider_ends_at_a_degree_that_can_be_fitted(visitor):
    for amounts, highest in [(range(1, 15), "12"), ([1, 2, 4, 8, 16] * 2, "4")]:
        visitor.upload(standards(amounts))
        expect(visitor["reading"]).to_contain_text(f"{len(amounts)} rows")
        visitor.plot()
        visitor["slider"].press("End")
        expect(visitor["slider"]).to_have_attribute("max", highest)
        assert f"degree {highest}" in visitor.plot()
        expect(visitor["slider-error"]).to_be_empty()

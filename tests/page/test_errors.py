"""An error appears beside its cause, and no earlier result stays in its place."""

from playwright.sync_api import expect


def test_an_ambiguous_file_is_settled_by_the_remedies_offered(visitor):
    visitor.upload("day;cost\n01/02/2024;1,000\n02/02/2024;3,000\n03/02/2024;5,000\n")
    expect(visitor["data-error"]).to_contain_text("two readings")
    visitor.settle()
    visitor.click("Day first")
    visitor.settle()
    visitor.click("1,5 is a decimal")
    assert "cost = 1 + 2·day" in visitor.plot()
    expect(visitor["data-error"]).to_be_empty()
    expect(visitor["curl"]).to_contain_text("decimal=%2C&date_format=%25d%2F%25m%2F%25Y")


def test_a_refused_file_opens_the_option_that_the_refusal_names(visitor):
    visitor.upload("a,b\n1,2\n3,4,5\n6,7\n")
    expect(visitor["data-error"]).to_contain_text("Line 3")
    expect(visitor.page.get_by_label("Delimiter")).to_be_visible()
    expect(visitor.page.get_by_label("Delimiter")).to_have_attribute("aria-invalid", "true")
    expect(visitor["fit-section"]).to_be_hidden()


def test_errors_of_the_columns_the_slider_and_a_typed_value(visitor):
    visitor.upload("a,twice,y\n1,2,1\n2,4,3\n3,6,2\n4,8,5\n5,10,\n")
    expect(visitor["columns-error"]).to_contain_text("linear combination")
    visitor.page.get_by_role("checkbox", name="twice").uncheck()
    visitor.plot()
    expect(visitor["columns-error"]).to_be_empty()
    expect(visitor["warnings"]).to_have_text(
        "These rows have a missing value, and were left out: line 6, column 'y'."
    )

    visitor["slider"].fill("2")
    visitor.plot()
    visitor.page.get_by_role("checkbox", name="twice").check()
    expect(visitor["slider-error"]).to_contain_text("Too few rows")
    for stale in ("plot", "report", "uses"):
        expect(visitor[stale]).to_be_hidden()
    visitor.page.get_by_role("checkbox", name="twice").uncheck()
    visitor.plot()

    field = visitor["predict-fields"].locator("input")
    field.fill("lots")
    field.press("Enter")
    expect(visitor["predict-error"]).to_contain_text("lots")
    expect(field).to_have_attribute("aria-invalid", "true")


def test_long_work_can_be_stopped_and_tried_again(visitor):
    visitor.page.route("**/fit/table?*", lambda route: None, times=1)
    visitor.click("Braking")
    visitor["fit-progress"].get_by_role("button", name="Stop").click()
    expect(visitor["fit-error"]).to_contain_text("Stopped")
    visitor.click("Try again")
    assert "distance =" in visitor.plot()

"""What is typed or scored is read as the fitted table was, and a doubt is a question."""

import csv
import io

import pytest
from playwright.sync_api import expect

PEAKS = "Konz\tFläche\n0\t1,5\n1\t1.001,0\n2\t1.999,5\n3\t3.002,5\n4\t3.998,0\n5\t5.001,5\n"
PRICES = (
    "Menge;Preis\n1.000;3,50 €\n2.000;6,40 €\n3.000;9,60 €\n"
    "4.000;12,50 €\n5.000;15,40 €\n6.000;18,55 €\n"
)
DAYS = "day,y\n01/02/2024,1\n02/02/2024,2\n03/02/2024,3\n"
SETTLED_DAYS = DAYS + "13/02/2024,13\n"


def fit_prices(visitor):
    visitor.paste(PRICES)
    visitor.click("Decimal comma: 1.000 is 1000")
    visitor.plot()


def predict(visitor, text):
    visitor["predict-fields"].locator("input").fill(text)
    visitor.click("Predict")
    return visitor["prediction"]


def score(visitor, text):
    visitor.control("Score a file").check()
    visitor.upload(text, "new.csv", "score-file")


def scored(visitor, delimiter):
    rows = csv.DictReader(io.StringIO(visitor.download("Download CSV")[1]), delimiter=delimiter)
    return [float(row["prediction"].replace(",", ".")) for row in rows]


def test_a_measured_value_follows_the_mark_that_the_cells_show(visitor):
    visitor.paste(PEAKS)
    visitor.control("Read x back").check()
    visitor["measured"].fill("2.500; 2,500; 2.500,0; 2.5; 1,234")
    visitor.click("Read back")
    answer = visitor["inverse-answer"]
    expect(answer.locator("td:first-child")).to_have_text(["2500", "2.5", "2500", "2.5", "1.2340"])
    expect(answer.locator("b").first).to_contain_text("2.499")


def test_a_typed_value_follows_the_mark_that_was_chosen(visitor):
    fit_prices(visitor)
    expect(predict(visitor, "2.500")).to_contain_text("Preis = 7.987For Menge = 2500.")
    visitor.control("Read x back").check()
    visitor["measured"].fill("9,60 € 12,50 €")
    visitor.click("Read back")
    expect(visitor["inverse-answer"].locator("td:first-child")).to_have_text(["9.6", "12.5"])


@pytest.mark.parametrize(
    ("table", "typed", "understood"),
    [
        ("x;y\n1,234;1\n2,5;2\n3;4\n", None, "1.2340"),  # what the page put there itself
        ("x,y\n1.5,1\n2.5,2\n3,4\n", "2.500", "2.5"),
        ("x,y\n1.5,1\n2.5,2\n3,4\n", "2,500", "2500"),
        ("x,y\n1,1\n2,2\n3,4\n", "202401", "202401"),
        ("x,y\n1%,1\n2%,2\n3%,4\n", "12%", "0.12"),
        ("x,y\n1:00:00,1\n2:00:00,2\n3:00:00,4\n", "6:00:00", "0.25 days"),
    ],
)
def test_the_answer_says_what_was_understood(visitor, table, typed, understood):
    visitor.upload(table)
    visitor.plot()
    if typed:
        visitor["predict-fields"].locator("input").fill(typed)
    visitor.click("Predict")
    expect(visitor["prediction"]).to_contain_text(f"For x = {understood}.")


def test_whole_numbers_settle_no_mark(visitor):
    visitor.upload("x,y\n1000,1\n2000,2\n3000,3\n")
    expect(predict(visitor, "2.500")).to_be_empty()
    assert "“2.500” has two readings" in visitor.messages()
    visitor.click("Decimal point: 2.500 is 2.5")
    expect(visitor["prediction"]).to_contain_text("For x = 2.5.")
    predict(visitor, "2.500")
    visitor.click("Decimal comma: 2.500 is 2500")
    expect(visitor["prediction"]).to_contain_text("y = 2.5For x = 2500.")


def test_a_kept_model_asks_whatever_table_is_open(visitor):
    fit_prices(visitor)
    model = visitor.keep("prices")
    visitor.page.goto(f"{visitor.server.url}/#models/{model['model_id']}")
    expect(visitor["fit-title"]).to_have_text("prices")
    predict(visitor, "2.500")
    visitor.click("Decimal comma: 2.500 is 2500")
    expect(visitor["prediction"]).to_contain_text("Preis = 7.987")
    score(visitor, "Menge\n2.500\n3.500\n")
    assert "'Menge' have two readings" in visitor.messages()
    visitor.click("Decimal comma: 2.500 is 2500")
    assert scored(visitor, ";") == pytest.approx([7.99, 10.99], abs=0.005)


@pytest.mark.parametrize(
    ("text", "delimiter", "right"),
    [
        ("Menge\n2.500\n3.500\n", ";", [7.99, 10.99]),
        ("Menge;Preis\n2.500;8,00 €\n3.500;11,00 €\n", ";", [7.99, 10.99]),
        ("Menge\n2500.0\n3500.0\n", ",", [7.99, 10.99]),
        ("Menge\tRabatt\n2.500\t0.5\n3.500\t1.5\n", "\t", [0.484, 0.487]),  # it shows its own mark
    ],
)
def test_a_scored_file_takes_the_mark_of_the_fit_if_it_has_none(visitor, text, delimiter, right):
    fit_prices(visitor)
    score(visitor, text)
    assert scored(visitor, delimiter) == pytest.approx(right, rel=1e-3)


def test_a_scored_file_of_another_make_is_asked_about(visitor):
    fit_prices(visitor)
    score(visitor, "Ort,Menge\nUlm,2.500\nKiel,3.500\n")
    assert "two readings" in visitor.messages()


@pytest.mark.parametrize("table", [DAYS, SETTLED_DAYS])
def test_dates_follow_the_order_of_the_table(visitor, table):
    visitor.upload(table)
    if table == DAYS:
        visitor.click("Day first")
    for typed in ("01/03/2024", "2024-03-01", "1 Mar 2024"):
        expect(predict(visitor, typed)).to_contain_text("y = 30For day = 2024-03-01.")
    score(visitor, "day\n01/03/2024\n02/03/2024\n")
    assert scored(visitor, ",") == pytest.approx([30, 31])
    expect(visitor["score-reading"]).to_contain_text("Read like the fitted table")


def test_a_date_is_asked_about_if_the_table_shows_no_order(visitor):
    visitor.upload("day,y\n2024-02-01,1\n2024-02-02,2\n2024-02-03,3\n")
    predict(visitor, "01/03/2024")
    visitor.click("Day first")
    expect(visitor["prediction"]).to_contain_text("y = 30For day = 2024-03-01.")

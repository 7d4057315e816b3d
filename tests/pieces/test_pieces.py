import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import fitline
from fitline.pieces import fitting
from tests.pieces.data import answer_of, assert_same_answer, readings, write_parts

FRAME = readings()
# The options, and the standard errors that the data call for.
FITS = {
    "plain": ({"x": ["a", "b"], "y": "y"}, "classical"),
    "correlated": ({"x": ["a", "b", "twin"], "y": "y"}, "classical"),
    "small residuals": ({"x": ["a", "b"], "y": "sharp"}, "classical"),
    "exact": ({"x": "row", "y": "exact"}, "classical"),
    "weighted": ({"x": ["a", "b"], "y": "y", "weights": "w"}, "classical"),
    "a rule": ({"x": "a", "y": "fanned", "weights": "1/x^2"}, "hc3"),
    "no intercept": ({"x": ["a", "b"], "y": "sharp", "fit_intercept": False}, "classical"),
    "a late level": ({"formula": "y ~ t + a + town"}, "classical"),
    "many levels": ({"formula": "y ~ a + factor(shop) + town"}, None),
    "levels alone": ({"formula": "y ~ factor(shop)"}, None),
    "replicates": ({"x": "dose", "y": "y", "degree": 2}, None),
    "few values": ({"x": ["a", "flag"], "y": "y", "degree": 3}, None),
    "degree 14": ({"x": "t", "y": "y", "degree": 14}, None),
    "unequal noise": ({"x": ["a", "b"], "y": "fanned"}, "hc3"),
    "a noisy level": ({"formula": "loud ~ a + b + town"}, "hc3"),
    "drift": ({"x": ["a", "flag"], "y": "drifting"}, "ar1"),
    "drift in time": ({"x": "t", "y": "drifting"}, "ar1"),
    "drift by row": ({"x": ["row", "a"], "y": "drifting", "weights": "w"}, "ar1"),
    "formula": ({"formula": 'log(y) ~ log(a) * town + I(b / a) + season(t, "P1D")'}, None),
    "calendar": ({"formula": "y ~ a + month(t) + hour(t)", "standard_errors": "hc3"}, "hc3"),
    "ridge": ({"x": ["a", "b", "twin"], "y": "y", "penalty": "ridge"}, None),
    "ridge on products": ({"formula": "crossed ~ a * b", "penalty": "ridge", "weights": "w"}, None),
}


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(fitting, "PIECE_CELLS", 80_000)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_parts(FRAME, tmp_path_factory.mktemp("parts"))


def refusal(data, **options):
    with pytest.raises(fitline.FitlineError) as raised:
        fitline.fit(data=data, **options)
    return raised.value.detail


@pytest.mark.parametrize("name", FITS)
def test_the_answer_is_that_of_the_fit_in_memory(folder, name):
    options, kind = FITS[name]
    found, expected = fitline.fit(data=folder, **options), fitline.fit(data=FRAME, **options)
    assert_same_answer(found, expected)
    assert kind is None or found.standard_errors == kind
    asked = (
        {} if "penalty" in options or options.get("weights") == "w" else {"interval": "prediction"}
    )
    ours, theirs = (model.predict(FRAME[::997], **asked) for model in (found, expected))
    for key in ("predictions", "upper")[: 1 + len(asked)]:
        assert getattr(ours, key) == pytest.approx(getattr(theirs, key), rel=1e-10)


def test_a_drift_as_long_as_the_data_costs_the_f_test_no_digit(folder):
    """Without its intercept, this fit leaves a level in the residuals."""
    options = {"x": ["a", "b"], "y": "y", "fit_intercept": False}
    found, expected = fitline.fit(data=folder, **options), fitline.fit(data=FRAME, **options)
    assert found.standard_errors == "ar1"
    assert_same_answer(found, expected)


def test_text_is_cut_between_rows_and_never_inside_quotes(tmp_path):
    frame = FRAME.select("t", "a", "town", pl.lit('two\nlines, "quoted"').alias("note"), "y")
    frame.write_csv(tmp_path / "all.csv")
    options = {"formula": "y ~ t + a + town"}
    found = fitline.fit(data=[tmp_path / "all.csv"], **options)
    assert_same_answer(found, fitline.fit(data=frame, **options))


def test_files_may_be_tiny_or_empty_and_order_their_columns_freely(tmp_path):
    frame = FRAME[:40].select("a", "b", "y")
    frame[:0].write_parquet(tmp_path / "0.parquet")
    frame[:1].write_parquet(tmp_path / "1.parquet")
    frame[1:9].select("y", "b", "a").write_csv(tmp_path / "2.csv")
    frame[9:].write_parquet(tmp_path / "3.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert_same_answer(fitline.fit(data=tmp_path), fitline.fit(data=frame))


def test_a_row_that_decides_its_own_fit_is_listed_among_the_rows_given(tmp_path):
    frame = FRAME[:900].select("a", "town", "y")
    frame[700, "town"] = "lone"
    frame = frame.with_columns(pl.when(pl.int_range(900) >= 100).then("a").alias("a"))
    options = {"formula": "y ~ a + town", "missing": "drop"}
    found = fitline.fit(data=write_parts(frame, tmp_path), **options)
    dropped, alone = answer_of(found)["warnings"]
    assert dropped["message"].startswith("100 row(s) have a missing value")
    assert alone["rows"] == [700]
    assert found.coefficients == pytest.approx(fitline.fit(data=frame, **options).coefficients)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"loss": "huber"}, 'loss "huber" cannot be done in pieces'),
        ({"penalty": "lasso"}, 'penalty "lasso" cannot'),
        ({"model": "loess"}, 'model "loess" cannot'),
        ({"degree": "auto"}, 'degree "auto" cannot'),
        ({"standard_errors": "hac"}, 'standard_errors "hac" cannot'),
        ({"diagnostics": True}, "diagnostics cannot"),
        ({"by": "town"}, "by cannot"),
        ({"formula": "y ~ spline(a, 4)"}, "cannot be found in pieces"),
        ({"weights": [1, 2]}, "weights should name a column"),
    ],
)
def test_what_needs_all_the_rows_is_refused_by_name(folder, options, words):
    assert words in refusal(folder, **options)


def test_times_out_of_order_need_errors_that_do_not_follow_it(tmp_path):
    frame = FRAME.select("t", "y")
    frame[20_000, "t"] = frame[19_998, "t"]
    write_parts(frame, tmp_path)
    assert "standard_errors" in refusal(tmp_path)
    found, expected = (fitline.fit(data=d, standard_errors="hc3") for d in (tmp_path, frame))
    assert_same_answer(found, expected)


def test_a_bad_cell_is_named_with_its_file_and_line(tmp_path):
    lines = FRAME.select("a", "b", "y").write_csv().splitlines()
    lines[25_000] = "1,oops,3"
    (tmp_path / "big.csv").write_text("\n".join(lines))
    assert "big.csv: At line 25001, column 'b', 'oops'" in refusal(tmp_path)


@pytest.mark.parametrize("formula", ["y ~ log(a)", "y ~ I(1 / (a - b))"])
def test_a_value_outside_a_domain_is_named(tmp_path, formula):
    frame = FRAME.select("a", "b", "y")
    frame[29_500, "a"] = frame[29_500, "b"] = -1.0 if "log" in formula else 2.0
    detail = refusal(write_parts(frame, tmp_path), formula=formula)
    assert "part-11.parquet" in detail
    assert "row 2501, column 'a'" in detail


def test_a_bad_file_is_named(tmp_path):
    assert "has no file" in refusal(tmp_path)
    assert "no file or folder" in refusal([tmp_path / "absent.csv"])
    last = write_parts(FRAME.select("a", "b", "y"), tmp_path) / "part-11.parquet"
    FRAME.select("a", "y").write_parquet(last)
    assert "part-11.parquet: There is no column 'b'" in refusal(tmp_path)
    last.write_bytes(last.read_bytes()[:999])
    assert "part-11.parquet: The Parquet file is damaged" in refusal(tmp_path)


def test_levels_that_differ_in_case_need_a_decision(tmp_path):
    frame = FRAME[:900].select("a", "town", "y")
    frame[850, "town"] = "North"
    assert "match_case" in refusal(write_parts(frame, tmp_path), categorical="town")
    for match_case in (True, False):
        options = {"categorical": "town", "match_case": match_case}
        assert_same_answer(*(fitline.fit(data=data, **options) for data in (tmp_path, frame)))


def test_the_command_writes_an_ordinary_model(folder, tmp_path):
    command = [sys.executable, "-m", "fitline", "fit", folder, "--formula", "y ~ a + town"]
    done = subprocess.run([*command, "--json", "-o", tmp_path / "m.json"], capture_output=True)
    assert json.loads(done.stdout)["n_used"] == len(FRAME)
    model, expected = (
        fitline.load(tmp_path / "m.json"),
        fitline.fit(data=FRAME, formula=command[-1]),
    )
    np.testing.assert_allclose(model.coefficients, expected.coefficients, rtol=1e-11)
    assert model.plot("residuals").axes


def folder_of(tmp_path, *texts):
    for number, text in enumerate(texts):
        (tmp_path / f"part-{number}.csv").write_text(text.replace(" / ", "\n"))
    return tmp_path


@pytest.mark.parametrize(
    ("first", "second", "option"),
    [
        ("01.13.2024 01.14.2024 01.15.2024", "02.03.2024 02.04.2024 02.05.2024", "date_format"),
        ("2024-01-01T10:00+05:00 2024-01-02T10:00+05:00", "2024-01-03T10:00", "date_format"),
        ("10 20 30", "40% 50% 60%", "one unit"),
        ("$10 $20 $30", "€40 €50 €60", "one unit"),
        ('"1,5" "2,25"', "1.5 2.25", "decimal"),
    ],
)
def test_files_that_write_a_column_differently_are_refused(tmp_path, first, second, option):
    texts = [
        "x,y" + "".join(f" / {cell},{row}" for row, cell in enumerate(cells.split()))
        for cells in (first, second)
    ]
    detail = refusal(folder_of(tmp_path, *texts))
    assert all(words in detail for words in ("part-0.csv", "part-1.csv", option))


def test_a_date_format_settles_every_file(tmp_path):
    texts = "t,y / 01.13.2024,13 / 01.14.2024,14", "t,y / 02.03.2024,34 / 02.04.2024,35"
    model = fitline.fit(data=folder_of(tmp_path, *texts), date_format="%m.%d.%Y")
    assert model.equation == "y = 13 + 1*t"


def test_a_column_that_is_empty_only_at_first_is_not_passed_over(tmp_path):
    folder = folder_of(tmp_path, "x,e,y / 1,,1 / 2,,2", "x,e,y / 4,1,5 / 5,3,8 / 6,2,8 / 7,1,8")
    assert "List the predictors" in refusal(folder, missing="drop")
    assert fitline.fit(data=folder, x=["x", "e"], missing="drop").equation == "y = 0 + 1*x + 1*e"


def test_no_file_of_a_folder_is_passed_over_in_silence(tmp_path):
    folder = folder_of(tmp_path, "x,y\n", "x,y / 1,3 / 2,5 / 3,7", "")
    (folder / "notes.txt").touch()
    model = fitline.fit(data=folder)
    assert (model.equation, "notes.txt" in model.warnings[0]["message"]) == ("y = 1 + 2*x", True)
    (folder / "part-3.parquet").write_text("junk")
    assert "not Parquet" in refusal(folder)
    (folder / "part-4.csv.bz2").touch()
    assert "part-4.csv.bz2" in refusal(folder)


def test_a_column_that_only_names_folders_is_explained(tmp_path):
    (tmp_path / "c=1").mkdir()
    folder_of(tmp_path / "c=1", "x,y / 1,3 / 2,5 / 3,8")
    assert "names of folders" in refusal(tmp_path, formula="y ~ x + c")


@pytest.mark.parametrize("values", [["a", "b"], ["2024-01-31", "2024-02-01"]])
def test_a_column_that_is_empty_in_the_first_file_gets_its_type_from_a_later_one(tmp_path, values):
    parts = [
        pl.DataFrame({"c": cells * 3, "y": [1.0, 5, 2, 6, 3, 7]}) for cells in ([None] * 2, values)
    ]
    for number, part in enumerate(parts):
        part.write_parquet(tmp_path / f"{number}.parquet")
    model = fitline.fit(data=tmp_path, formula="y ~ c", missing="drop", standard_errors="classical")
    assert model.predict({"c": values}).predictions == pytest.approx([2, 6])
    with pytest.raises(fitline.FitlineError, match="is a folder"):
        model.predict(tmp_path)


@pytest.mark.parametrize(
    ("first", "second", "cause", "remedy"),
    [
        ("1,4\n2,7\n3,9\n4,11", "5,-9999\n6,-9999", "b.csv.*a code", {"missing_values": -9999}),
        (
            "2024-01-01,4\n2024-01-02,7\n2024-01-04,9",
            "9999-12-31,2",
            "b.csv.*a code",
            {"missing_values": "9999-12-31"},
        ),
        ("951,4\n987,7\n990,9", "1.049,11\n1.120,15", "`decimal`", {"decimal": ","}),
    ],
)
def test_what_only_the_files_together_show_is_refused(tmp_path, first, second, cause, remedy):
    (folder := tmp_path / "parts").mkdir()
    for path, rows in {
        folder / "a.csv": first,
        folder / "b.csv": second,
        tmp_path / "whole.csv": f"{first}\n{second}",
    }.items():
        path.write_text(f"x,y\n{rows}\n")
    with pytest.raises(fitline.FitlineError, match=cause):
        fitline.fit(data=folder)
    apart, whole = (
        fitline.fit(data=data, missing="drop", **remedy)
        for data in (folder, tmp_path / "whole.csv")
    )
    assert apart.coefficients == pytest.approx(whole.coefficients)


def test_every_line_of_a_list_is_counted_from_the_start_of_its_file(tmp_path):
    lines = FRAME.select("a", "b", "y").write_csv().splitlines()
    lines[25_000] = lines[25_005] = lines[25_010] = "# a note"
    model = fitline.fit(data=folder_of(tmp_path, "\n".join(lines)))
    assert model.warnings[0]["message"].endswith("notes: lines 25001, 25006, 25011.")


def test_a_cell_that_speaks_of_a_line_is_quoted_as_it_is(tmp_path):
    lines = FRAME.select("a", "b", "y").write_csv().splitlines()
    lines[25_000] = "1,Ann's line 7,3"
    detail = refusal(folder_of(tmp_path, "\n".join(lines)))
    assert "At line 25001, column 'b', 'Ann's line 7' is not" in detail


def test_a_file_of_one_unreadable_row_is_not_taken_for_an_empty_one(tmp_path):
    folder = folder_of(tmp_path, "1.5 100 / 2.5 104 / 3.5 111", "5 120")
    assert "part-1.csv: Line 1, '5 120', could be one number or several" in refusal(folder)
    assert fitline.fit(data=folder, delimiter="space").n_used == 4


@pytest.mark.parametrize("below", ["", "Mean,9,9\n", "Source: ERP,,\n", "Min,0,0\nMax,9,9\n"])
@pytest.mark.parametrize(("label", "centre"), [("Total", 0), ("", 9), ("Yhteensä", -9)])
def test_a_total_below_a_long_file_is_refused(tmp_path, label, centre, below):
    a, y = np.random.default_rng(0).normal(centre, 1, (2, 30_000))
    text = pl.DataFrame({"id": "u", "a": a, "y": y}).write_csv()
    text += f"{label},{a.sum()},{y.sum()}\n{below}"
    detail = refusal(folder_of(tmp_path, text), formula="y ~ a", missing="drop")
    assert "At line 30002" in detail
    assert "totals row" in detail


@pytest.mark.parametrize("label", ["North Total", "Subtotal", "Summe"])
def test_a_subtotal_within_a_long_file_is_refused(tmp_path, label):
    a, y = np.random.default_rng(0).normal(9, 1, (2, 30_000))
    lines = pl.DataFrame({"id": "u", "a": a, "y": y}).write_csv().splitlines()
    lines.insert(15_001, f"{label},{a[:15_000].sum()},{y[:15_000].sum()}")
    detail = refusal(folder_of(tmp_path, "\n".join(lines)), formula="y ~ a")
    assert "At line 15002" in detail
    assert "totals row" in detail


def test_a_firm_called_total_may_close_a_long_file(tmp_path):
    a, y = np.random.default_rng(0).lognormal(size=(2, 30_000))
    text = pl.DataFrame({"id": "u", "a": a, "y": y}).write_csv() + "Total,20,30\n"
    assert fitline.fit(data=folder_of(tmp_path, text), formula="y ~ a").n_used == 30_001

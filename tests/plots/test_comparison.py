import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.calls import SALES
from tests.plots.pictures import compare, ids, wave


@pytest.fixture(scope="module")
def line(api):
    return api.fit(**SALES, name="Line")


@pytest.fixture(scope="module")
def plane(api):
    return api.fit(x=np.c_[SALES["x"], np.arange(10) % 3], y=SALES["y"])


def test_an_overlay_draws_shared_points_once(api, line):
    picture = compare(api, line, api.fit(**SALES, model="lwlr", k=3))
    assert len(picture.groups("axes_")) == 1
    assert len(picture.strokes("curve")) == 2
    assert len(picture.markers("points")) == 10
    assert {"Line: y = 60 + 5·x", "LWLR, k = 3"} <= set(picture.texts)


def test_an_overlay_of_different_rows_draws_them_all(api, line):
    assert len(compare(api, line, api.fit(**wave(30))).markers("points")) == 40


def test_panels_of_like_models_have_like_axes(api, line):
    picture = compare(api, line, api.fit(**wave(), degree=2), layout="panels")
    assert [len(picture.markers("points", panel)) for panel in (0, 1)] == [10, 120]
    for axis in "xy":
        assert picture.tick_labels(axis, 0) == picture.tick_labels(axis, 1)


def test_test_rows_stand_beside_their_predictions(api, line):
    picture = compare(api, line, test={"x": [10, 40, None], "y": [113, 256, 1]})
    assert_allclose(picture.markers("tests"), [[10, 113], [40, 256]], atol=1e-3)
    assert_allclose(picture.markers("predictions"), [[10, 110], [40, 260]], atol=1e-3)
    [beyond] = picture.strokes("unsupported")
    assert_allclose(beyond[[0, -1], 0], [26, 40], atol=1e-3)
    assert "test RMSE 3.54" in picture.words
    assert "Some test rows have no prediction." in picture.texts


def test_test_rows_of_several_predictors_are_predicted_against_actual(api, plane):
    picture = compare(api, plane, test={"x": [[10, 1]], "y": [113]})
    [predicted] = api.predict(plane, [[10, 1]])["predictions"]
    assert_allclose(picture.markers("tests"), [[113, predicted]], atol=1e-3)


def test_the_most_test_rows_may_come_in_a_large_body(api, line):
    x = np.linspace(2, 26, 5000)
    test = {"x": {"x": x, "unused": ["a remark " * 15] * 5000}, "y": 60 + 5 * x}
    assert len(compare(api, line, test=test).markers("tests")) == 5000


def test_times_from_different_origins_share_one_calendar(api):
    early = api.fit(x=["2020-01-01", "2021-01-01", "2022-01-01"], y=[1, 3, 2])
    late = api.fit(x=["2023-01-01", "2024-01-01", "2025-01-01"], y=[5, 4, 6])
    x, _ = compare(api, early, late).markers("points").T  # the ticks are years
    assert_allclose(sorted(x), range(2020, 2026), atol=0.01)


def test_unlike_models_go_in_panels_only(api, line, plane):
    dated = api.fit(x=["2024-01-01", "2024-02-01", "2024-04-01"], y=[1, 3, 2])
    area, age = (api.fit(x={name: SALES["x"]}, y=SALES["y"]) for name in ("area", "age"))
    for models, reason in [
        ((line, plane), "predicted against actual"),
        ((line, dated), "a time in one"),
        ((area, line, age), "'area' in one and 'age' in another"),
    ]:
        problem = api.refused("/plot", {"model_ids": ids(*models)}, reason, '"panels"')
        assert problem["errors"][0]["pointer"] == f"/model_ids/{len(models) - 1}"
        assert len(compare(api, *models, layout="panels").groups("axes_")) == len(models)
    assert "area" in compare(api, line, area).texts


def test_the_list_of_models_is_checked(api, line):
    assert len(compare(api, *[line] * 6).strokes("curve")) == 6
    for count in (0, 7):
        api.refused("/plot", {"model_ids": ids(line) * count}, "1 to 6")
    api.refused("/plot", {"model_ids": [*ids(line), "gone"]}, "'gone'", code="model_not_found")


@pytest.mark.parametrize(
    ("test", "pointer"),
    [
        ({"x": [[1, "many"]], "y": [1]}, "/test/x/0/1"),
        ({"x": [[1, 2]], "y": [1, 2]}, "/test/y"),
        ({"x": [[1, 2]]}, "/test/y"),
        ({"x": [1, 2], "y": [1, 2]}, "/test/x"),
        ({"x": np.ones((5001, 2)), "y": [1]}, "/test/x"),
    ],
)
def test_bad_test_rows_are_pointed_at(api, plane, test, pointer):
    problem = api.refused("/plot", {"model_ids": ids(plane), "test": test})
    assert problem["errors"][0]["pointer"] == pointer

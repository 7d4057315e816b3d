"""Under unequal noise, a level with few rows costs the others neither their test nor their band."""

import numpy as np
import pytest

import fitline


def fitted(x, levels, y, **options):
    return fitline.fit(data={"x": x, "g": levels, "y": y}, formula="y ~ x + g", **options)


def width(model, level):
    band = model.predict({"x": [5], "g": [level]}, interval="confidence")
    return band.upper[0] - band.lower[0], band.std_error[0]


@pytest.mark.parametrize("stray", ["z", "_"], ids=["last", "the baseline"])
def test_one_stray_row_hides_no_effect(stray):
    rng = np.random.default_rng(0)
    x, levels = rng.lognormal(1, 0.6, 500), rng.choice([*"abc"], 500)
    y = x + 0.9 * (levels == "b") + 0.3 * x * rng.normal(size=500)
    levels[0] = stray
    model = fitted(x, levels, y)
    assert model.standard_errors == "hc3"
    assert model.effects[1]["p_value"] < 1e-4
    assert model.metrics["f_p_value"] < 1e-4


def test_only_the_rare_level_has_a_wider_band_and_it_is_stored(tmp_path):
    rng = np.random.default_rng(0)
    x, levels = rng.uniform(1, 10, 500), rng.choice([*"abc"], 500)
    levels[x.argmax()] = "z"
    levels[x.argmin()] = "z"
    fitted(x, levels, x + 0.3 * x * rng.normal(size=500)).save(tmp_path / "model.json")
    model = fitline.load(tmp_path / "model.json")
    assert model.standard_errors == "hc3"
    (common, error), (rare, rare_error) = width(model, "a"), width(model, "z")
    assert common / error == pytest.approx(2 * 1.96, rel=0.02)
    assert rare / rare_error == pytest.approx(2 * 4.30, rel=0.02)  # Student's t, with 2 df


def test_a_long_tailed_category_that_does_nothing_is_seldom_significant():
    p_values = []
    for rng in map(np.random.default_rng, range(150)):
        x, levels = rng.uniform(1, 10, 300), np.minimum(rng.zipf(2, 300), 30).astype(str)
        y = x + 0.3 * x * rng.normal(size=300)
        p_values.append(fitted(x, np.char.add("g", levels), y).effects[1]["p_value"])
    assert np.mean(np.less(p_values, 0.05)) <= 0.08
    assert np.mean(np.less(p_values, 0.5)) >= 0.25

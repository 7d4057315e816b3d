"""Awkward data with any options give a refusal, or an answer whose nulls are explained."""

import re
from collections import Counter
from contextlib import suppress

import numpy as np
import orjson
import pytest

from fitline.errors import FitlineError
from fitline.limits import Limits
from fitline.model.documents.read import from_document
from fitline.model.documents.write import to_document
from tests.model.direct import fit, inverse, predict, summary

REASONS = {"undetermined", "overflow", "exact_fit", "constant_y", "ones_column", "rows_dropped"}
REASONS |= {"unbounded_interval", "ambiguous_inverse"}
GROUNDS = (
    "Too few rows|not determined|does not vary|No row is left|beyond ±1e.300|A span of|"
    "leaves nothing to fit|positive definite|need x above 0|does not settle"
)


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def awkward(rng, size):
    values = pick(
        rng,
        rng.normal(size=size),
        np.arange(size, dtype=float),
        rng.integers(0, 3, size).astype(float),
        rng.standard_cauchy(size) ** 3,
        np.exp(rng.normal(size=size) * 9),
        np.where(rng.random(size) < 0.9, 1.0, rng.normal(size=size)),
        rng.choice([0, 1, -1, 5e-324, 1e-300, 1e300, -1.7e308, 1.7e308], size),
    )
    with np.errstate(all="ignore"):
        moved = values * pick(rng, 1, 1, 1, 1, 1e-170, 1e170, 1e-310) + pick(rng, 0, 0, 0, 1.76e9)
    return np.nan_to_num(moved)


def any_request(rng):
    n, width = pick(rng, 2, 3, 5, 12, 12, 40, 40), pick(rng, 1, 1, 2)
    request = {
        "x": np.column_stack([awkward(rng, n) for _ in range(width)]),
        "y": awkward(rng, n),
        "fit_intercept": pick(rng, True, True, True, False),
        "diagnostics": pick(rng, True, False),
        "weights": pick(rng, None, None, None, "1/x^2", np.abs(awkward(rng, n))),
    }
    if isinstance(request["weights"], str):
        request["x"] = np.abs(request["x"][:, :1]) + 1
    local = {"degree": pick(rng, 0, 1, 2), "robust": pick(rng, False, True)}
    return request | pick(
        rng,
        {
            "degree": pick(rng, 1, 2, 5, "auto"),
            "standard_errors": pick(rng, "auto", "auto", "classical", "hc3", "hac", "ar1"),
        },
        {"degree": pick(rng, 1, 2), "loss": pick(rng, "absolute", "huber")},
        {"weights": None, "covariance": np.diag(np.abs(awkward(rng, n)) + pick(rng, 0, 1, 1))},
        local | {"model": "lwlr", "k": pick(rng, "auto", 1, 1e-9, 1e-300, 1e300)},
        local | {"model": "loess", "span": pick(rng, "auto", 0.3, 1, 1e300)},
    )


def assert_nulls_are_explained(answer):
    content = orjson.dumps({key: value for key, value in answer.items() if key != "warnings"})
    assert b"null" not in content or REASONS & {found["code"] for found in answer["warnings"]}


@pytest.mark.parametrize("seed", range(500))
def test_any_input(seed):
    rng = np.random.default_rng(seed)
    request = any_request(rng)
    try:
        model = fit(**request)
    except FitlineError as refusal:
        assert re.search(GROUNDS, refusal.detail)  # noqa: PT017
        return
    assert_nulls_are_explained(summary(model))
    query = np.vstack([request["x"][:2], awkward(rng, request["x"].shape[1])])
    query[:, [factor.type == "ones" for factor in model.design.factors]] = 1
    is_local = "model" in request
    asked = (
        {} if "loss" in request else {"interval": "prediction", "query_weights": [1] * len(query)}
    )
    answer = predict(model, query, slopes=is_local, **asked)
    assert_nulls_are_explained(answer)
    copy = from_document(orjson.loads(to_document(model)), Limits())
    assert predict(copy, query, slopes=is_local, **asked) == answer
    if not is_local and model.design.axis:
        assert_nulls_are_explained(inverse(model, awkward(rng, 3), query_weights=[1, 2, 3]))


def test_most_of_those_requests_are_fitted_whatever_their_kind():
    asked, fitted = Counter(), Counter()
    for seed in range(200):
        request = any_request(np.random.default_rng(seed))
        kind = next((key for key in ("covariance", "loss", "k", "span") if key in request), "")
        asked[kind] += 1
        with suppress(FitlineError):
            fitted[kind] += bool(fit(**request))
    assert len(asked) == 5
    assert all(fitted[kind] > 0.45 * asked[kind] for kind in asked), (fitted, asked)

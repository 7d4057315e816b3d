"""Many small fits in one call, through `fitline.fit`."""

from functools import partial

import duckdb
import numpy as np
import polars as pl
import polars_ols  # noqa: F401  It adds `least_squares` to polars' expressions.
import statsmodels.formula.api as smf

import fitline
from benchmarks.measure import best_seconds, cost, in_turn, speedup

NAMES = ["a", "b", "c"]


def table(sizes):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(sizes.sum(), len(NAMES)))
    y = 1 + x @ [1, 2, -1] + rng.normal(size=len(x))
    return pl.DataFrame(x, NAMES).with_columns(y=y, g=np.repeat(np.arange(len(sizes)), sizes))


def ours(frame, x=NAMES, **options):
    return fitline.fit(data=frame, x=x, y="y", by="g", **options).group_table()


def by_polars_ols(frame):
    fit = pl.col("y").least_squares.ols(*NAMES, add_intercept=True, mode="coefficients")
    return frame.group_by("g").agg(fit)


def by_pandas(frame):
    def solve(rows):
        return np.linalg.lstsq(np.c_[np.ones(len(rows)), rows[NAMES]], rows["y"])[0]

    return frame.groupby("g").apply(solve)


def by_duckdb(frame):
    return duckdb.from_arrow(frame.to_arrow()).aggregate("g, regr_slope(y, a)").fetchnumpy()


def beside_statsmodels():
    """Groups that each need checks of their own, or a fit of their own."""
    rng, frame = np.random.default_rng(2), table(np.full(500, 100)).to_pandas()
    frame["town"] = rng.choice(list("nesw"), len(frame))
    frame["fan"] = frame["y"] + rng.normal(size=len(frame)) * np.exp(frame["a"])

    def each(formula, kind):
        return frame.groupby("g").apply(lambda rows: smf.ols(formula, rows).fit(cov_type=kind).bse)

    for words, formula, kind in (
        ("unequal noise", "fan ~ a + b + c", "HC3"),
        ("a category", "y ~ a + b + c + town", "nonrobust"),
    ):
        times = in_turn(
            partial(fitline.fit, data=frame, formula=formula, by="g"),
            partial(each, formula, kind),
            rounds=2,
        )
        yield speedup(
            f"500 groups of 100 rows, with {words}", "pandas' `apply` of statsmodels `ols`", *times
        )


def rows():
    even = table(np.full(10_000, 100))
    uneven = table(np.random.default_rng(1).lognormal(3.4, 1.5, 10_000).astype(int) + 6)
    for frame, work, targets in (
        (even, "10,000 groups of 100 rows, 3 predictors", (4, 8)),
        (uneven, "10,000 groups of 6 to 10,000 rows", (None, None)),
    ):
        auto, classical, polars, pandas = in_turn(
            partial(ours, frame),
            partial(ours, frame, standard_errors="classical"),
            partial(by_polars_ols, frame),
            partial(by_pandas, frame.to_pandas()),
            rounds=2,
        )
        for seconds, words in ((auto, work), (classical, "the same, with classical errors")):
            yield speedup(words, "polars-ols, coefficients alone", seconds, polars, targets[0])
            yield speedup(words, "pandas' `apply` of `lstsq`", seconds, pandas, targets[1])
    yield from beside_statsmodels()
    few, duck = in_turn(partial(ours, even, ["a"]), partial(by_duckdb, even), rounds=2)
    yield speedup("10,000 groups, 1 predictor", "DuckDB's `regr_slope`", few, duck)
    small, large = (table(np.full(n_groups, 30)) for n_groups in (10_000, 100_000))
    seconds = (best_seconds(partial(ours, frame), 1) for frame in (large, small))
    yield cost("100,000 groups of 30 rows", "10,000 of them", *seconds, 12)

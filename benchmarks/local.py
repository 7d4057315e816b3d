"""The local solver against statsmodels and fastlowess, with no HTTP. Ours includes its set-up."""

from dataclasses import replace
from functools import partial

import fastlowess
import numpy as np
from statsmodels.nonparametric.kernel_regression import KernelReg
from statsmodels.nonparametric.smoothers_lowess import lowess

import fitline
from benchmarks.measure import as_a_fit_runs, best_beside, best_seconds, cost, in_turn, speedup
from fitline.solver.local import (
    Gaussian,
    LocalProblem,
    Search,
    Smoother,
    Tricube,
    assess,
    choose_bandwidth,
)

K = 0.2
SPAN = 0.3


def curve(n, n_columns=1, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, (n, n_columns))
    return LocalProblem(x, np.sin(x).sum(axis=1) + 0.3 * rng.normal(size=n))


@as_a_fit_runs
def smooth(problem, kernel, query=None):
    return Smoother(problem, kernel).evaluate(problem.x if query is None else query).values


@as_a_fit_runs
def smooth_with_band(problem, kernel):
    smoother = Smoother(problem, kernel)
    return assess(smoother).sigma * np.sqrt(smoother.evaluate(problem.x, variance=True).variance)


def kernel_reg(problem, bandwidth):
    kinds = "c" * problem.x.shape[1]
    return KernelReg(problem.y, problem.x, kinds, reg_type="ll", bw=bandwidth, rng=0)


def race(work, peer, ours, theirs, target, peer_repeats=4):
    """A speed-up, once the two are seen to give the same answer."""
    answers = []
    seconds = best_beside(ours, lambda: answers.append(theirs()), peer_repeats)
    np.testing.assert_allclose(ours(), answers[0], rtol=0, atol=1e-5)
    return speedup(work, peer, *seconds, target)


def lwlr_row(work, n_columns, n_queries, k, target):
    problem, query = curve(10_000, n_columns), curve(n_queries, n_columns, seed=1).x
    return race(
        work,
        "statsmodels `KernelReg`",
        lambda: smooth(problem, Gaussian((k,) * n_columns), query),
        lambda: kernel_reg(problem, [k] * n_columns).fit(query)[0],
        target,
    )


def automatic_k_row():
    problem = curve(2_000)
    ours = best_seconds(as_a_fit_runs(lambda: choose_bandwidth(problem, Search("gaussian", False))))
    theirs = best_seconds(lambda: kernel_reg(problem, "cv_ls"), 1)
    return speedup("automatic k, n = 2,000", '`KernelReg(bw="cv_ls")`', ours, theirs, 100)


def fit(problem, **options):
    return fitline.fit(problem.x, problem.y, **options)


def automatic_rows(model, option):
    """Against the same fit with the choice given, on even and on skewed x."""
    even = curve(1_000_000)
    x = np.random.default_rng(1).lognormal(size=even.x.shape)
    skewed = LocalProblem(x, even.y + (np.sin(x) - np.sin(even.x))[:, 0])
    for problem, kind in ((even, ""), (skewed, ", lognormal x")):
        automatic = partial(fit, problem, model=model)
        chosen = automatic()
        given = {name: getattr(chosen, name) for name in option}
        seconds = in_turn(automatic, partial(automatic, **given), rounds=2)
        work = f"`fitline.fit`, automatic {option[0]}, n = 1e6{kind}"
        yield cost(work, f"the same with that {option[0]}", *seconds, 4)


def two_predictor_rows():
    for kind, shape in (("", lambda x: x), (", skewed", lambda x: -np.log(x / 10))):
        problems = [
            replace(each, x=shape(each.x)) for each in (curve(n, 2) for n in (10**5, 10**4))
        ]
        seconds = in_turn(*(partial(fit, each, model="lwlr", k=K) for each in problems), rounds=3)
        work = f"`fitline.fit`, LWLR, 2 predictors, n = 1e5{kind}"
        yield cost(work, "the same at 1e4", *seconds, 15)


def loess_rows():
    kernel, small, large = Tricube(SPAN), curve(10_000), curve(100_000)
    yield race(
        "LOESS, span 0.3, n = 1e4",
        "statsmodels `lowess`",
        lambda: smooth(small, kernel),
        lambda: lowess(small.y, small.x[:, 0], frac=SPAN, it=0, return_sorted=False),
        10,
        peer_repeats=5,
    )

    def peer(**options):
        model = fastlowess.Lowess(
            fraction=SPAN, iterations=0, boundary_policy="noboundary", **options
        )
        return model.fit(large.x[:, 0], large.y).y

    def ours():
        return smooth(large, kernel)

    work = "LOESS, span 0.3, n = 1e5"
    yield race(work, "fastlowess, `delta=0`", ours, lambda: peer(delta=0.0), 40, peer_repeats=1)
    interpolating = f"fastlowess, default delta (off by {np.abs(peer() - ours()).max():.0e})"
    yield speedup(work, interpolating, best_seconds(ours), best_seconds(peer))


def scaling_rows(name, kernel):
    problems = curve(100_000), curve(1_000_000)
    jobs = [partial(job, each, kernel) for each in problems for job in (smooth, smooth_with_band)]
    small, small_band, large, large_band = in_turn(*jobs, rounds=4)
    yield cost(f"{name}, n = m = 1e6", "the same at 1e5", large, small, 15)
    yield cost(f"{name} with bands, n = m = 1e6", "the same at 1e5", large_band, small_band, 15)
    yield cost(f"{name} with bands, n = m = 1e5", "the same without", small_band, small, 5)


def rows():
    # The large runs come first, so that the short ones find memory warm, as in a running service.
    yield from scaling_rows("LWLR", Gaussian((K,)))
    yield lwlr_row("LWLR, one predictor, n = m = 1e4", 1, 10_000, K, 300)
    yield lwlr_row("LWLR, 2 predictors, n = 1e4, m = 2,000", 2, 2_000, 1.0, 25)
    yield lwlr_row("LWLR, 8 predictors, n = 1e4, m = 2,000", 8, 2_000, 3.0, 25)
    yield from two_predictor_rows()
    yield automatic_k_row()
    yield from automatic_rows("lwlr", ("k", "neighbours"))
    yield from automatic_rows("loess", ("span",))
    yield from loess_rows()
    yield from scaling_rows("LOESS", Tricube(SPAN))

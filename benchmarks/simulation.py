"""Do the default intervals and choices hold? Seeded simulations, each against its target.

`scripts/simulate [RUNS] [WORD...]` prints the table of docs/noise.md, or the rows with those words.
"""

import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

import fitline

SHAPES = {
    "sine": lambda x: np.sin(2 * np.pi * x),
    "peak": lambda x: 2 * np.exp(-(((x - 0.5) / 0.05) ** 2) / 2),
    "knee": lambda x: 4 * np.maximum(x - 0.5, 0),
    "line": lambda x: 2 * x,
}
SIZES = {
    "even": lambda x: 0.3 + 0 * x,
    "fanning": lambda x: 0.03 + 0.6 * x,
    "bursting": lambda x: 0.1 + 0.5 * (np.abs(x - 0.6) < 0.1),
}
GRID = np.linspace(0.025, 0.975, 39)


@dataclass(frozen=True)
class Case:
    """`run` takes a generator, and `figure` sums up an array of its results."""

    what: str
    measure: str
    run: Callable
    figure: Callable = np.mean
    least: float = -np.inf
    most: float = np.inf
    share_of_runs: float = 1.0

    def measured(self, runs):
        rng = np.random.default_rng(zlib.crc32(self.what.encode()))
        count = max(round(runs * self.share_of_runs), 10)
        return float(self.figure(np.array([self.run(rng) for _ in range(count)], float)))


def drifting(rng, times, rho):
    """Variance 1, and correlation `rho` over the mean gap."""
    links, noise = rho ** (np.diff(times) / np.diff(times).mean()), rng.normal(size=len(times))
    for row, link in enumerate(links, 1):
        noise[row] = link * noise[row - 1] + np.sqrt(1 - link**2) * noise[row]
    return noise


def holds(term, value):
    return term["lower"] <= value <= term["upper"]


def independent(n, heavy, rng):
    x = rng.lognormal(size=n) if heavy else np.arange(float(n))
    model = fitline.fit(x, x + (rng.standard_t(4, n) if heavy else rng.normal(size=n)))
    noise_codes = {"unequal_noise", "correlated_residuals"}
    return holds(model.terms[1], 1), not noise_codes & {found["code"] for found in model.warnings}


def trend(n, rho, rng, *, uneven=False, second=None, white=0.0, fan=False, term=1, wild=0.0):
    t = np.sort(rng.uniform(0, n, n)) if uneven else np.arange(float(n))
    noise = (drifting(rng, t, rho) + white * rng.normal(size=n)) * (1 + fan * 9 * t / n)
    noise += wild * (rng.random(n) < 0.03) * rng.choice([-1, 1], n)
    x = t if second is None else np.column_stack([t, drifting(rng, t, second)])
    return holds(fitline.fit(x, t + noise).terms[term], 2 - term)


def proportional(x, rng):
    x = rng.lognormal(size=x) if isinstance(x, int) else x
    return holds(fitline.fit(x, x + 0.2 * x * rng.normal(size=len(x))).terms[1], 1)


def sample(rng, n, shape, size):
    x = rng.uniform(size=n)
    return x, SHAPES[shape](x) + SIZES[size](x) * rng.normal(size=n)


def readings(model, shape, size, rng, n=200):
    """For each point of the grid, the chance that a new reading falls in its interval."""
    from scipy.special import ndtr

    found = fitline.fit(*sample(rng, n, shape, size), model=model).predict(
        GRID, interval="prediction"
    )
    lower, upper = (
        (edge - SHAPES[shape](GRID)) / SIZES[size](GRID) for edge in (found.lower, found.upper)
    )
    return ndtr(upper) - ndtr(lower)


def band(model, shape, rng, n=200, size="even", **options):
    found = getattr(fitline, model)(
        *sample(rng, n, shape, size), GRID, interval="confidence", **options
    )
    return (found.lower <= SHAPES[shape](GRID)) & (SHAPES[shape](GRID) <= found.upper)


def drifting_band(rho, rng, n=400):
    x = np.linspace(0, 1, n)
    y = SHAPES["sine"](x) + 0.3 * drifting(rng, x, rho)
    found = fitline.lwlr(x, y, GRID, interval="confidence", leave_out="blocks")
    return (found.lower <= SHAPES["sine"](GRID)) & (SHAPES["sine"](GRID) <= found.upper)


def band_width(model, rng):
    x, y = sample(rng, 200, "line", "even")
    smooth = partial(getattr(fitline, model), x, y, GRID, interval="confidence")
    return [
        np.mean(found.upper - found.lower)
        for found in (smooth(), smooth(standard_errors="classical"))
    ]


def overshoot(has_gap, rng):
    """How far the curve leaves the range of y, as a share of that range."""
    x = rng.uniform(0, 0.8, 200) if has_gap else rng.lognormal(size=200)
    x += 0.2 * (x > 0.4) * has_gap
    y = np.sin(12 * x if has_gap else 2 * np.log(x)) + 0.2 * rng.normal(size=200)
    curve = fitline.lwlr(x, y, np.linspace(x.min(), x.max(), 400)).predictions
    return max(y.min() - curve.min(), curve.max() - y.max(), 0) / np.ptp(y)


def irrelevant(rng):
    x, new = rng.uniform(size=(2, 300, 5))
    y = SHAPES["sine"](x[:, 0]) + 0.2 * rng.normal(size=300)
    curves = (fitline.lwlr(x[:, :width], y, new[:, :width]).predictions for width in (5, 1))
    return [np.sqrt(np.mean((curve - SHAPES["sine"](new[:, 0])) ** 2)) for curve in curves]


def near_best_k(shape, rng):
    x, y = sample(rng, 200, shape, "even")
    curves = [
        fitline.lwlr(x, y, GRID, k=k).predictions for k in ("auto", *np.geomspace(0.01, 0.2, 9))
    ]
    return np.mean((np.array(curves) - SHAPES[shape](GRID)) ** 2, axis=1)


def finds_degree(copies, rng):
    x = np.repeat(np.linspace(0, 20, 40 // copies), copies)
    y = 40 - 2.4 * x + 1.4 * x**2 + rng.normal(0, 15, len(x))
    return fitline.fit(x, y, degree="auto").degree == 2


def worst_point(results):
    return results.mean(axis=0).min()


def ratio(results):
    return results[:, 0].mean() / results[:, 1].mean()


def slope_cases():
    for n, heavy in ((100, False), (20, False), (100, True)):
        what = f"slope: independent{', heavy tails, lognormal x' * heavy}, n = {n}"
        run = partial(independent, n, heavy)
        yield Case(what, "coverage", run, lambda r: r[:, 0].mean(), 0.93, 0.97, 3)
        yield Case(
            what, "runs left classical", run, lambda r: r[:, 1].mean(), 0.97 * (not heavy), 1, 3
        )
    runs = {
        f"AR(1) at {rho}, n = 100": partial(trend, 100, rho) for rho in (0.2, 0.3, 0.5, 0.7, 0.9)
    }
    runs |= {
        "AR(1) at 0.9, uneven times": partial(trend, 100, 0.9, uneven=True),
        "AR(1) at 0.9, beside a second column": partial(trend, 100, 0.9, second=0.0),
        "AR(1) at 0.9, of an unrelated second column": partial(trend, 100, 0.9, second=0.0, term=2),
        "AR(1) at 0.9, of a second column that drifts too": partial(
            trend, 100, 0.9, second=0.9, term=2
        ),
        "AR(1) at 0.7, and fanning": partial(trend, 100, 0.7, fan=True),
        "AR(1) at 0.5, n = 30": partial(trend, 30, 0.5),
        "slow drift under white noise, n = 3,000": partial(trend, 3000, 0.99, white=1.0),
    }
    for what, run in runs.items():
        yield Case(f"slope: {what}", "coverage", run, least=0.89 - 0.04 * ("n = 30" in what))
    yield Case(
        "slope: sd ∝ x, lognormal x, n = 100", "coverage", partial(proportional, 100), least=0.9
    )
    for what, run in {
        "AR(1) at 0.85 with 3% of wild rows, n = 200": partial(trend, 200, 0.85, wild=15),
        "weak, slow drift under white noise, n = 300": partial(trend, 300, 0.97, white=2.5),
        "AR(1) at 0.8, n = 15": partial(trend, 15, 0.8),
        "nearly a random walk, n = 200": partial(trend, 200, 0.9999),
    }.items():
        yield Case(f"slope: {what}", "coverage", run)
    standards = np.repeat([1.0, 2, 5, 10, 20, 50, 100], 2)
    yield Case("slope: sd ∝ x, 7 standards twice", "coverage", partial(proportional, standards))


def local_cases():
    for model, shape in (("linear", "line"), ("lwlr", "sine"), ("loess", "sine")):
        for size in ("fanning", "bursting"):
            what, run = f"new reading: {model}, {size} noise", partial(readings, model, shape, size)
            yield Case(what, "coverage at the worst point", run, worst_point, 0.89, 1, 0.3)
    for model in ("lwlr", "loess"):
        for shape in ("sine", "peak", "knee"):
            what, run = f"true curve: {model}, {shape}", partial(band, model, shape)
            yield Case(what, "mean coverage", run, np.mean, 0.93, 1, 0.5)
            yield Case(what, "coverage at the worst point", run, worst_point, 0.85, 1, 0.5)
        what, run = f"true curve: {model}, line", partial(band_width, model)
        yield Case(what, "width over the classical band's", run, ratio, 0, 1.25, 0.3)
    for what, run in {
        "peak, n = 2,000": partial(band, "lwlr", "peak", n=2000),
        "peak, degree 2": partial(band, "lwlr", "peak", degree=2),
        "sine, n = 50": partial(band, "lwlr", "sine", n=50),
        "sine, fanning noise": partial(band, "lwlr", "sine", size="fanning"),
        "sine, AR(1) at 0.6, blocks left out": partial(drifting_band, 0.6),
    }.items():
        yield Case(f"true curve: lwlr, {what}", "mean coverage", run, np.mean, 0.9, 1, 0.2)


def choice_cases():
    for what, has_gap in (("lognormal x", False), ("a gap of 20%", True)):
        run, measure = partial(overshoot, has_gap), "worst overshoot, in ranges of y"
        yield Case(f"automatic k: {what}", measure, run, np.max, 0, 0.5, 0.17)
    yield Case(
        "automatic k: four irrelevant columns",
        "error over that without",
        irrelevant,
        ratio,
        0,
        3,
        0.05,
    )
    for shape in ("sine", "peak"):
        yield Case(
            f"automatic k: {shape}",
            "error over that of the best fixed k",
            partial(near_best_k, shape),
            lambda r: np.sqrt(r[:, 0].mean() / r[:, 1:].mean(axis=0).min()),
            most=1.15,
            share_of_runs=0.17,
        )
    for what, copies in (("40 rows", 1), ("8 standards five times", 5)):
        yield Case(
            f"automatic degree: a parabola, {what}",
            "found",
            partial(finds_degree, copies),
            least=0.85,
        )


CASES = [*slope_cases(), *local_cases(), *choice_cases()]


def main(runs="600", *words):
    print("| simulation | measure | figure | target |\n|---|---|---|---|")
    n_missed = 0
    for case in CASES:
        if words and not any(word in case.what for word in words):
            continue
        figure = case.measured(int(runs))
        bounds = [f"≥ {case.least:g}"] * (case.least > 0) + [f"≤ {case.most:g}"] * (
            case.most not in (1, np.inf)
        )
        is_missed = not case.least <= figure <= case.most
        n_missed += is_missed
        target = ", ".join(bounds) + " **missed**" * is_missed
        print(
            f"| {case.what} | {case.measure} | {figure:.3f} | {target} |",
            flush=True,
        )
    return n_missed > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

"""Seeded data in one predictor, each of a kind that breaks fast smoothers."""

import numpy as np

from fitline.solver.local import LocalProblem


def gaps(rng, n):
    return rng.choice([0.0, 0.1, 0.45, 0.9], n) + rng.uniform(0, 0.1, n)


def clusters(rng, n):
    widths = np.array([1e-3, 1e-9, 1e-6, 1e-2, 1e-4])
    which = rng.integers(5, size=n)
    return which / 4 + widths[which] * rng.normal(size=n)


LAYOUTS = {
    "even": lambda rng, n: rng.uniform(0, 1, n),
    "gaps": gaps,
    "ties": lambda rng, n: rng.integers(0, n // 3, n) / (n // 3),
    "clusters": clusters,
    "heavy_tail": lambda rng, n: rng.standard_cauchy(n) / 10,
    "decades": lambda rng, n: 10 ** rng.uniform(-9, 1, n),
}
KINDS = [*LAYOUTS, "epoch", "offset", "spikes", "weights"]


def hard_problem(kind, n, degree, seed=0):
    """Most of x lies within a range of about 1."""
    rng = np.random.default_rng(seed)
    x = LAYOUTS.get(kind, gaps)(rng, n)
    y = np.sin(7 * x) + 0.1 * rng.normal(size=n)
    weights = 10 ** rng.uniform(-9, 9, n) if kind == "weights" else None
    if kind == "epoch":
        x += 1.7e9
    elif kind == "offset":
        y += 1e9
    elif kind == "spikes":
        y[rng.choice(n, 3)] = [1e4, -1e7, 1e3]
    return LocalProblem(x[:, None], y, degree, weights)


def awkward_queries(problem, seed=0):
    """Rows, the ends, the widest gap, and points just outside and far outside the data."""
    rng = np.random.default_rng(seed)
    x = np.sort(problem.x[:, 0])
    widest = np.diff(x).argmax()
    in_gap = x[widest] + (x[widest + 1] - x[widest]) * np.array([0.1, 0.5])
    between = np.quantile(x, 0.02) + rng.uniform(0, 1, 2)
    points = [rng.choice(x, 2), x[[0, -1]], in_gap, between, [x[-1] + 0.07, x[0] - 40]]
    return np.concatenate(points)[:, None]

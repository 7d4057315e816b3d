"""What a local regression is asked to do: the data, the degree and the kernel."""

import math
from dataclasses import dataclass, field
from typing import ClassVar, Literal

import numpy as np

from fitline.errors import InvalidInputError
from fitline.solver.arrays import Floats
from fitline.solver.local.sorting import Sorting

Family = Literal["gaussian", "tricube"]

# A query this far from every row has thin support.
THIN_BEYOND = 3.0  # in units of k
THIN_SHARE = 0.5  # of a tricube's radius: the fit is then carried farther than its rows extend
# Among levels, so has one whose kernel is this much wider than the typical row's. A span always
# follows the density, and is seldom wrong before it takes in the whole of a level.
THIN_STRETCH: dict[Family, float] = {"gaussian": 2.5, "tricube": 10.0}
_PAIRS_FOR_POINT = 1000  # pairs of a row and a query that cost as much as a point on the lattice


@dataclass(frozen=True)
class Gaussian:
    """Weights exp(-d²/2), where d is the distance with each column divided by its k.

    Where rows are sparse, every k is stretched until the nearest `neighbours` rows have d ≤ 2.
    """

    k: tuple[float, ...]
    neighbours: int = 0
    family: ClassVar[Family] = "gaussian"

    @property
    def bandwidth(self) -> tuple[float, ...]:
        return self.k

    def finest_detail(self, x: Floats) -> float:
        return self.k[0]


@dataclass(frozen=True)
class Tricube:
    """Weights (1 - d³)³ on the nearest share `span` of the rows (Cleveland and Devlin, 1988)."""

    span: float
    neighbours: ClassVar[int] = 0  # its span does that job
    family: ClassVar[Family] = "tricube"

    @property
    def bandwidth(self) -> tuple[float, ...]:
        return (self.span,)

    def finest_detail(self, x: Floats) -> float:
        """The narrowest bump of a curve through rows like x (n,)."""
        ordered, held = np.sort(x), min(max(int(self.span * len(x)), 1), len(x) - 1)
        return float((ordered[held:] - ordered[:-held]).min() / 4)

    def rank(self, n_rows: int) -> int:
        """The rank of the row that sets the radius. R's allowance makes 0.29 × 100 give 29."""
        return min(n_rows, math.floor(n_rows * min(self.span, 1.0) + 1e-5))

    @property
    def stretch(self) -> float:
        """The factor on the radius: above a span of 1, R multiplies its square by the span."""
        return math.sqrt(max(self.span, 1.0))


Kernel = Gaussian | Tricube


@dataclass(frozen=True)
class LocalProblem:
    """Finite training data, in any order. With an intercept, no column is constant."""

    x: Floats  # (n, d)
    y: Floats  # (n,)
    degree: int = 1
    weights: Floats | None = None  # inverse variances, all positive
    intercept: bool = True  # False: the local polynomial in raw x has no constant term
    variances: Floats | None = None  # of each row, beyond its weight; for standard errors alone
    # Shared by the copies that `replace` makes, so that their rows are sorted once.
    _sortings: list[Sorting] = field(default_factory=list, repr=False, compare=False)

    @property
    def sorting(self) -> Sorting:
        for sorting in self._sortings:
            if sorting.x is self.x:
                return sorting
        self._sortings.append(sorting := Sorting.of(self.x))
        return sorting

    @property
    def is_line(self) -> bool:
        """Whether it has one predictor and an intercept, so that fits take linear time."""
        return self.x.shape[1] == 1 and self.intercept

    @property
    def n_terms(self) -> int:
        return count_terms(self.x.shape[1], self.degree, self.intercept)


def count_terms(n_columns: int, degree: int, intercept: bool) -> int:
    return math.comb(n_columns + degree, degree) - (not intercept)


def check_solvable(problem: LocalProblem, kernel: Kernel) -> None:
    """Refuse a polynomial with no terms, and a span with too few rows to fit it."""
    n_rows, n_terms = len(problem.y), problem.n_terms
    if n_terms == 0:
        raise InvalidInputError(
            "Degree 0 without an intercept leaves nothing to fit. "
            "Raise the degree, or fit an intercept.",
            "/degree",
        )
    if isinstance(kernel, Gaussian):
        return
    held = kernel.rank(n_rows)
    needed = n_terms + (kernel.span <= 1)  # the row that sets the radius has no weight
    if held >= needed:
        return
    if n_rows > n_terms:
        remedy = f"Use a span of at least {math.ceil(needed / n_rows * 1e6) / 1e6:g}"
    else:
        remedy = "Use a span above 1" if n_rows == n_terms else "Send more rows"
    raise InvalidInputError(
        f"A span of {kernel.span:g} holds {held:,} of the {n_rows:,} rows, and a local fit of "
        f"degree {problem.degree} needs {needed:,}. {remedy}"
        f"{', or lower the degree' if problem.degree else ''}.",
        "/span",
    )


def pairs_saved(n_rows: int, n_queries: int) -> int:
    """By the lattice, which serves a Gaussian kernel in two predictors with an intercept."""
    return max(n_rows * n_queries - _PAIRS_FOR_POINT * (n_rows + n_queries), 0)


def work(
    n_rows: int,
    n_queries: int,
    n_columns: int,
    degree: int,
    intercept: bool = True,
    is_separable: bool = False,
) -> float:
    """Sums × (pairs + solves); 0 for one predictor with an intercept, which is linear."""
    if n_columns <= 1 and intercept:
        return 0.0
    n_terms = count_terms(n_columns, degree, intercept=True)
    solve = 64 * min(n_rows, 8 * n_terms + 16)  # the pivoted one, which any query may need
    pairs = (n_rows + solve) * n_queries
    if is_separable and intercept and n_columns == 2:
        pairs -= pairs_saved(n_rows, n_queries)
    return float(pairs * (n_terms * (n_terms + 3) // 2))

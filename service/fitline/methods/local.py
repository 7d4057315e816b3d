"""What the methods share that fit a small polynomial around each query."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from fitline.design.design import Design
from fitline.design.training import Training
from fitline.errors import InvalidInputError, SingularError, excerpt
from fitline.fields import DEFAULT_LEVEL, Level, Positive, WholeNumber, expecting
from fitline.limits import Limits
from fitline.methods.base import Band, Bounds, Evaluation, Fitted, Legend, Method, Needs, Tuning
from fitline.methods.local_cost import LocalCost
from fitline.methods.local_report import (
    assess,
    neighbour_order,
    rejection_notice,
    undersmoothing_notice,
)
from fitline.methods.noise import StoredNoise, noise_state
from fitline.methods.report import Report
from fitline.solver import local
from fitline.solver.arrays import Floats
from fitline.solver.linear.coded import Predictors
from fitline.solver.local.noise import LocalDrift
from fitline.solver.local.sharper import bias_left, share_covered, sharper_than
from fitline.solver.noise import Noise
from fitline.solver.ranges import column_ranges
from fitline.stored import (
    Count,
    Packed,
    State,
    pack,
    read_part,
    require,
    shaped,
)

_LARGEST_VALUE = 1e300  # beyond it, the difference of two values may overflow
_ROBUST_PASSES, _ASSESSMENT_PASSES = 4, 2
_FIRST_BAND_SECONDS = 0.01


class _State(StoredNoise):
    degree: Annotated[Count, Field(le=2)]
    bandwidth: Annotated[list[Positive], Field(min_length=1)]
    x: Packed
    y: Packed
    weights: Packed | None
    robustness: Packed | None
    neighbours: Count = 0
    variances: Packed | None = None
    allows_for_bias: bool = False
    drift: Annotated[list[Positive], Field(min_length=3, max_length=3)] | None = None


class LocalMethod(Method):
    """A subclass supplies the kernel."""

    takes_terms = False
    instead: ClassVar = {"loss": "set robust to true to resist outliers"}

    degree: Annotated[int, Field(ge=0, le=2), WholeNumber, expecting("0, 1 or 2")] = Field(
        default=1, description="Of the local polynomial; 1 by default."
    )
    level: Level = DEFAULT_LEVEL
    robust: bool = Field(
        default=False, description="Local: resist spikes, by bisquare reweighting."
    )
    standard_errors: Literal["auto", "classical"] = Field(
        default="auto",
        description="auto (the default): the band is for the true curve, and follows the noise. "
        "classical: it is for the smoothed curve, under equal noise.",
    )
    leave_out: Literal["rows", "blocks"] = Field(
        default="rows",
        description="Local: choose the bandwidth by leaving out rows (the default), or blocks of "
        "neighbours, for noise that drifts.",
    )

    @abstractmethod
    def search(self, design: Design) -> local.Search:
        """For its family of kernels."""

    @abstractmethod
    def given_kernel(self, design: Design) -> local.Kernel | None:
        """None if it is to be chosen."""

    @abstractmethod
    def stored_kernel(
        self, bandwidth: list[float], neighbours: int, design: Design
    ) -> local.Kernel: ...

    @abstractmethod
    def kernel_fields(self, kernel: Any, design: Design) -> dict[str, Any]:
        """The options that give this kernel, for the answer."""

    @abstractmethod
    def kernel_in_words(self, kernel: Any, design: Design) -> str: ...

    @abstractmethod
    def tuning(self, kernel: Any, design: Design) -> Tuning: ...

    def cost(self, training: Training, needs: Needs) -> float:
        design, n_rows = training.design, len(training.y)
        n_terms = _count_terms(design, self.degree, training.limits)
        design.check_size(max(n_rows, needs.n_queries), training.limits, is_written_out=True)
        if self.degree == 2 and design.has_indicators:
            raise InvalidInputError("A local model with categories has degree 0 or 1.", "/degree")
        if n_rows < max(n_terms, 2):
            raise InvalidInputError(
                f"Too few rows: x has {n_rows} usable row(s), and this local fit needs at least "
                f"{max(n_terms, 2)}.",
                "/x",
            )
        search = self.search(design)
        passes = _ROBUST_PASSES * self.robust + _ASSESSMENT_PASSES * needs.metrics
        if self.given_kernel(design) is None:
            is_line = design.n_predictors == 1 and design.has_intercept
            each = local.search_passes(n_rows, search, is_line, self.leave_out == "blocks")
            passes += each * (1 + self.robust)
        elif self.leave_out == "blocks":
            raise InvalidInputError(
                'leave_out applies to a bandwidth that is "auto". Leave one of them out.',
                "/leave_out",
            )
        cost = LocalCost(design, search.family, self.degree, n_rows, training.limits)
        seconds = cost.set_up() + cost.queries(needs.n_queries, passes)
        if needs.metrics and needs.n_queries:
            seconds += cost.set_up() + cost.band(needs.n_queries)
        return seconds

    def fit(self, training: Training, needs: Needs) -> tuple["FittedSmoother", Report]:
        _require_usable(training)
        # Copies, because a Python caller may change its own arrays afterwards.
        design, x, y = training.design, np.array(training.x, order="C"), training.y.copy()
        weights = None if training.weights is None else training.weights.copy()
        problem = local.LocalProblem(x, y, self.degree, weights, design.has_intercept)
        report = Report({"degree": self.degree}, [])
        kernel = self.given_kernel(design) or self._choose_kernel(problem, training, report)
        report.fields |= self.kernel_fields(kernel, design)
        robustness = local.robustness_weights(problem, kernel) if self.robust else None
        smoother = local.Smoother(problem, kernel, robustness)
        report.notices += rejection_notice(training, smoother)
        fitted = FittedSmoother(self, design, Noise.even(math.nan, math.nan), smoother)
        if needs.metrics:
            is_auto = self.standard_errors == "auto"
            report.fields["standard_errors"] = self.standard_errors
            noise, variances, drift = assess(smoother, training, needs, report, is_auto)
            if variances is not None:
                smoother = local.Smoother(replace(problem, variances=variances), kernel, robustness)
            fitted = FittedSmoother(self, design, noise, smoother, is_auto, drift)
        if not needs.n_queries:
            smoother.prepare()
        return fitted, report

    def restore(self, state: State, design: Design, limits: Limits) -> "FittedSmoother":
        stored = read_part(_State, state, "state")
        n_rows, intercept = len(stored.y), design.has_intercept
        require(_count_terms(design, stored.degree, limits) and n_rows > 1, "state")
        x = shaped(stored.x, (n_rows, design.n_predictors), "state/x")
        y = shaped(stored.y, (n_rows,), "state/y")
        require(max(np.abs(x).max(), np.abs(y).max()) <= _LARGEST_VALUE, "state")
        require(not intercept or np.ptp(x, axis=0).all(), "state/x")
        for values in (stored.weights, stored.variances):
            require(values is None or shaped(values, (n_rows,), "state").min() > 0, "state")
        if stored.robustness is not None:
            shares = shaped(stored.robustness, (n_rows,), "state/robustness")
            require(shares.min() >= 0 and 0 < shares.max() <= 1, "state/robustness")
        problem = local.LocalProblem(
            x, y, stored.degree, stored.weights, intercept, stored.variances
        )
        kernel = self.stored_kernel(stored.bandwidth, stored.neighbours, design)
        smoother = local.Smoother(problem, kernel, stored.robustness)
        smoother.prepare()
        drift = LocalDrift(*stored.drift) if stored.drift else None
        return FittedSmoother(
            self, design, stored.noise(design), smoother, stored.allows_for_bias, drift
        )

    def _choose_kernel(
        self, problem: local.LocalProblem, training: Training, report: Report
    ) -> local.Kernel:
        order = neighbour_order(training, problem) if self.leave_out == "blocks" else None
        search = replace(self.search(training.design), robust=self.robust, block_order=order)
        choice = local.choose_bandwidth(problem, search)
        report.fields["selection"] = {"candidates": choice.candidates, "loo_mse": choice.loo_mse}
        if order is None:
            report.notices += undersmoothing_notice(training, problem, choice)
        return choice.kernel


@dataclass(frozen=True)
class FittedSmoother(Fitted):
    method: LocalMethod
    smoother: local.Smoother
    allows_for_bias: bool = False
    drift: LocalDrift | None = None

    @property
    def nbytes(self) -> int:
        return self.smoother.nbytes * (1 + self.allows_for_bias)

    def cost(self, n_rows: int, has_band: bool, limits: Limits) -> float:
        problem, family = self.smoother.problem, self.smoother.kernel.family
        self.design.check_size(n_rows, limits, is_written_out=True)
        cost = LocalCost(self.design, family, problem.degree, len(problem.y), limits)
        if not has_band:
            return cost.queries(n_rows)
        # The first band builds the sharper smoother: off the event loop, but where it is kept.
        is_first = self.allows_for_bias and "_sharper" not in vars(self)
        return cost.queries(n_rows) + cost.band(n_rows) + _FIRST_BAND_SECONDS * is_first

    def evaluate(self, x: Predictors, band: Band | None = None, slopes: bool = False) -> Evaluation:
        x = x[:]
        found = self.smoother.evaluate(x, slopes=slopes, variance=band is not None)
        bounds = self._bounds(x, found, band) if band else None
        if band and bounds and self.allows_for_bias:
            sharper, share = self._sharper
            closer = sharper.evaluate(x, variance=True)
            if beyond := bias_left(sharper):
                closer.values[:] += beyond * (closer.values - found.values)
            other = self._bounds(x, closer, band, share)
            np.copyto(bounds.lower, other.lower, where=other.lower < bounds.lower)
            np.copyto(bounds.upper, other.upper, where=other.upper > bounds.upper)
            if found.thin.any():  # far from every row, the curve may be anywhere that y has been
                y = self.smoother.problem.y
                np.minimum(bounds.lower, y.min(), out=bounds.lower, where=found.thin)
                np.maximum(bounds.upper, y.max(), out=bounds.upper, where=found.thin)
        return Evaluation(found.values, bounds, found.slopes, found.thin, np.isnan(found.values))

    def _bounds(self, x: Floats, found: local.Estimates, band: Band, share: float = 1.0) -> Bounds:
        assert found.variance is not None
        variance = self.drift.inflate(found.variance) if self.drift else found.variance
        return self.bounds(x, found.values, share * self.noise.sigma * np.sqrt(variance), band)

    @cached_property
    def _sharper(self) -> tuple[local.Smoother, float]:
        sharper = sharper_than(self.smoother, self.design.has_indicators)
        if self.smoother.is_prepared:
            sharper.prepare()
        return sharper, share_covered(self.smoother)

    def state(self) -> State:
        smoother, problem = self.smoother, self.smoother.problem
        return {
            **noise_state(self.noise),
            "allows_for_bias": self.allows_for_bias,
            "drift": self.drift and list(map(float, self.drift)),
            "neighbours": smoother.kernel.neighbours,
            "variances": pack(problem.variances),
            "degree": problem.degree,
            "bandwidth": list(map(float, smoother.kernel.bandwidth)),
            "x": pack(problem.x),
            "y": pack(problem.y),
            "weights": pack(problem.weights),
            "robustness": pack(smoother.robustness),
        }

    def caption(self, legend: Legend) -> str:
        smoother, degree = self.smoother, self.smoother.problem.degree
        parts = [
            self.method.kernel_in_words(smoother.kernel, self.design),
            legend.formula,
            f"degree {degree}" * (degree != 1),
            "robust" * (smoother.robustness is not None),
            legend.weights_in_words,
        ]
        return ", ".join(filter(None, parts))

    def tuning(self) -> Tuning:
        return self.method.tuning(self.smoother.kernel, self.design)

    def finest_detail(self, sample: Floats) -> float:
        return 0.0 if self.design.formula_inputs else self.smoother.kernel.finest_detail(sample)


def _count_terms(design: Design, degree: int, limits: Limits) -> int:
    n_terms = local.count_terms(design.n_predictors, degree, design.has_intercept)
    limits.check("max_terms", n_terms, f"The number of local terms at degree {degree}")
    return n_terms


def _require_usable(training: Training) -> None:
    ranges = column_ranges(training.x)
    constant = ranges[0] == ranges[1]
    if constant.any() and training.design.has_intercept:
        name = excerpt(training.design.factor_of_predictor[int(constant.argmax())].name)
        raise SingularError(
            f"{name} does not vary, so no local fit is determined. Vary it, or remove it.", "/x"
        )
    for field, values in (("x", ranges), ("y", training.y)):
        if np.abs(values).max() > _LARGEST_VALUE:
            raise InvalidInputError(
                f"{field} holds a value beyond ±{_LARGEST_VALUE:g}, too large for a local fit. "
                "Rescale it; if it stands for a missing value, send null.",
                f"/{field}",
            )

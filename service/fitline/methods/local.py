"""What the methods share that fit a small polynomial around each query."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from fitline.design.design import Design
from fitline.design.training import Training
from fitline.errors import InvalidInputError, SingularError, excerpt
from fitline.fields import DEFAULT_LEVEL, Level, Positive, Strict, WholeNumber, expecting
from fitline.limits import Limits
from fitline.methods.base import Band, Evaluation, Fitted, Legend, Method, Needs, Tuning
from fitline.methods.local_report import assess
from fitline.methods.report import Report
from fitline.notices import notice
from fitline.solver import local
from fitline.solver.arrays import Floats
from fitline.stored import (
    Count,
    Packed,
    Spread,
    State,
    known,
    or_nan,
    pack,
    read_part,
    require,
    shaped,
)

_LARGEST_VALUE = 1e300  # beyond it, the difference of two values may overflow
_ROBUST_PASSES, _ASSESSMENT_PASSES = 4, 2


class _State(Strict):
    sigma: Spread
    df_residual: Spread
    degree: Annotated[Count, Field(le=2)]
    bandwidth: Annotated[list[Positive], Field(min_length=1)]
    x: Packed
    y: Packed
    weights: Packed | None
    robustness: Packed | None


class LocalMethod(Method):
    """A subclass supplies the kernel."""

    instead: ClassVar = {"loss": "set robust to true to resist outliers"}
    family: ClassVar[Literal["gaussian", "tricube"]]

    degree: Annotated[int, Field(ge=0, le=2), WholeNumber, expecting("0, 1 or 2")] = Field(
        default=1, description="Of the local polynomial; 1 by default."
    )
    level: Level = DEFAULT_LEVEL
    robust: bool = Field(
        default=False, description="Local: resist spikes, by bisquare reweighting."
    )

    @abstractmethod
    def given_kernel(self, design: Design) -> local.Kernel | None:
        """None if it is to be chosen."""

    @abstractmethod
    def stored_kernel(self, bandwidth: list[float], design: Design) -> local.Kernel: ...

    @abstractmethod
    def kernel_fields(self, kernel: Any, design: Design) -> dict[str, Any]:
        """The options that give this kernel, for the answer."""

    @abstractmethod
    def kernel_in_words(self, kernel: Any, design: Design) -> str: ...

    @abstractmethod
    def tuning(self, fitted: "FittedSmoother", candidates: Floats) -> Tuning: ...

    def cost(self, training: Training, needs: Needs) -> float:
        design, n_rows = training.design, len(training.y)
        n_terms = _count_terms(design, self.degree, training.limits)
        if self.degree == 2 and not all(f.is_quantity for f in design.factor_of_predictor):
            raise InvalidInputError("A local model with categories has degree 0 or 1.", "/degree")
        if n_rows < max(n_terms, 2):
            raise InvalidInputError(
                f"Too few rows: x has {n_rows} usable row(s), and this local fit needs at least "
                f"{max(n_terms, 2)}.",
                "/x",
            )
        passes = _ROBUST_PASSES * self.robust + _ASSESSMENT_PASSES * needs.metrics
        passes += local.SEARCH_EVALUATIONS * (self.given_kernel(design) is None)
        n_queries = needs.n_queries * (1 + needs.metrics) + passes * n_rows
        return _cost(design, self.degree, n_rows, n_queries, training.limits)

    def fit(self, training: Training, needs: Needs) -> tuple["FittedSmoother", Report]:
        _require_usable(training)
        # Copies, because a Python caller may change its own arrays afterwards.
        design, x, y = training.design, np.array(training.x, order="C"), training.y.copy()
        weights = None if training.weights is None else training.weights.copy()
        problem = local.LocalProblem(x, y, self.degree, weights, design.has_intercept)
        report = Report({"degree": self.degree}, [])
        kernel = self.given_kernel(design) or self._choose_kernel(problem, report)
        report.fields |= self.kernel_fields(kernel, design)
        robustness = local.robustness_weights(problem, kernel) if self.robust else None
        smoother = local.Smoother(problem, kernel, robustness)
        if not needs.n_queries:
            smoother.prepare()
        if needs.metrics:
            assess(smoother, training, needs, report)
        sigma = or_nan(known(report.metrics.get("residual_std", math.nan)))
        df_residual = report.metrics.get("df_residual", math.nan)
        return FittedSmoother(self, design, sigma, df_residual, smoother), report

    def restore(self, state: State, design: Design, limits: Limits) -> "FittedSmoother":
        stored = read_part(_State, state, "state")
        n_rows, intercept = len(stored.y), design.has_intercept
        require(_count_terms(design, stored.degree, limits) and n_rows > 1, "state")
        x = shaped(stored.x, (n_rows, design.n_predictors), "state/x")
        y = shaped(stored.y, (n_rows,), "state/y")
        require(max(np.abs(x).max(), np.abs(y).max()) <= _LARGEST_VALUE, "state")
        require(not intercept or np.ptp(x, axis=0).all(), "state/x")
        if stored.weights is not None:
            require(shaped(stored.weights, (n_rows,), "state/weights").min() > 0, "state/weights")
        if stored.robustness is not None:
            shares = shaped(stored.robustness, (n_rows,), "state/robustness")
            require(shares.min() >= 0 and 0 < shares.max() <= 1, "state/robustness")
        problem = local.LocalProblem(x, y, stored.degree, stored.weights, intercept)
        kernel = self.stored_kernel(stored.bandwidth, design)
        smoother = local.Smoother(problem, kernel, stored.robustness)
        smoother.prepare()
        return FittedSmoother(
            self, design, or_nan(stored.sigma), or_nan(stored.df_residual), smoother
        )

    def _choose_kernel(self, problem: local.LocalProblem, report: Report) -> local.Kernel:
        choice = local.choose_bandwidth(problem, self.family, robust=self.robust)
        report.fields["selection"] = {"candidates": choice.candidates, "loo_mse": choice.loo_mse}
        if choice.undersmoothed:
            report.notices += notice(
                "undersmoothed",
                "The automatic bandwidth follows the data almost point by point, as happens when "
                "the noise is correlated or tiny, or spikes come in long runs. If the curve is too "
                "rough, give a wider one.",
            )
        return choice.kernel


@dataclass(frozen=True)
class FittedSmoother(Fitted):
    method: LocalMethod
    smoother: local.Smoother

    @property
    def nbytes(self) -> int:
        return self.smoother.nbytes

    def cost(self, n_rows: int, has_band: bool, limits: Limits) -> float:
        problem = self.smoother.problem
        return _cost(self.design, problem.degree, len(problem.y), n_rows * (1 + has_band), limits)

    def evaluate(self, x: Floats, band: Band | None = None, slopes: bool = False) -> Evaluation:
        found = self.smoother.evaluate(x, slopes=slopes, variance=band is not None)
        bounds = None
        if band and found.variance is not None:
            bounds = self.bounds(found.values, self.sigma * np.sqrt(found.variance), band)
        return Evaluation(found.values, bounds, found.slopes, found.thin, np.isnan(found.values))

    def state(self) -> State:
        smoother, problem = self.smoother, self.smoother.problem
        return {
            "sigma": known(self.sigma),
            "df_residual": known(self.df_residual),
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
            f"degree {degree}" * (degree != 1),
            "robust" * (smoother.robustness is not None),
            legend.weights_in_words,
        ]
        return ", ".join(filter(None, parts))

    def tuning(self, candidates: Floats) -> Tuning:
        return self.method.tuning(self, candidates)

    def finest_detail(self, sample: Floats) -> float:
        return self.smoother.kernel.finest_detail(sample)


def _count_terms(design: Design, degree: int, limits: Limits) -> int:
    n_terms = local.count_terms(design.n_predictors, degree, design.has_intercept)
    limits.check("max_terms", n_terms, f"The number of local terms at degree {degree}")
    return n_terms


def _cost(design: Design, degree: int, n_rows: int, n_queries: int, limits: Limits) -> float:
    """Count every pass over the training rows among the queries."""
    work = local.work(n_rows, n_queries, design.n_predictors, degree, design.has_intercept)
    limits.check("max_local_work", work, "The work of this local fit (rows × queries × sums)")
    return 0.01 + n_queries * (degree + 1) * 3e-7 + work * 3e-10


def _require_usable(training: Training) -> None:
    constant = training.ranges[0] == training.ranges[1]
    if constant.any() and training.design.has_intercept:
        name = excerpt(training.design.factor_of_predictor[int(constant.argmax())].name)
        raise SingularError(
            f"{name} does not vary, so no local fit is determined. Vary it, or remove it.", "/x"
        )
    for field, values in (("x", training.ranges), ("y", training.y)):
        if np.abs(values).max() > _LARGEST_VALUE:
            raise InvalidInputError(
                f"{field} holds a value beyond ±{_LARGEST_VALUE:g}, too large for a local fit. "
                "Rescale it; if it stands for a missing value, send null.",
                f"/{field}",
            )

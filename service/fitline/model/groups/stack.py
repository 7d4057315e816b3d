"""Groups that were solved together. Each is one row of numbers, from which its model is rebuilt."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fitline.design.design import Design
from fitline.design.reach import Reach
from fitline.design.training import Training
from fitline.limits import NO_LIMITS
from fitline.methods.linear import FittedCurve
from fitline.methods.linear_report import equation_of
from fitline.methods.stacked import Remark
from fitline.model.model import Model
from fitline.model.sample import NO_SAMPLE, Sample, take_sample
from fitline.solver.arrays import Floats, Indices
from fitline.solver.double_double import Wide, widen
from fitline.solver.linear.curve import Curve
from fitline.solver.noise import Noise

# These two are part of the stored format.
OF_TERMS = "estimate", "std_error", "t", "p_value", "lower", "upper"
METRICS = (
    *("r_squared", "adj_r_squared", "residual_std", "ss_total", "ss_regression", "ss_residual"),
    *("rmse", "mae", "loo_rmse", "f_statistic", "f_p_value", "log_likelihood", "aic", "bic"),
    "durbin_watson",
)


def record_type(design: Design, n_effects: int) -> np.dtype[np.void]:
    """What is kept of a group. It is all float64, in this order."""
    n_inputs, width, n_terms = design.inputs.n_predictors, design.n_predictors, len(design.terms)
    shapes: dict[str, tuple[int, ...]] = {
        "n_rows": (),
        "sample_start": (),  # among the rows that are kept, or -1
        "day_zero": (len(design.inputs.factors),),
        "ranges": (3, n_inputs),  # low, high and typical
        "thin": (n_inputs + 1, Reach.most_directions(n_inputs)),
        "centre": (width,),
        "exponent": (width,),
        "y_exponent": (),
        "coefficients": (2, n_terms),
        "covariance_root": (n_terms, n_terms),
        "terms": (len(OF_TERMS), n_terms),
        "vif": (n_terms - 1,),
        "effects": (2, n_effects),
        "metrics": (len(METRICS),),
    }
    return np.dtype([(name, np.float64, shape) for name, shape in shapes.items()])


def sample_width(design: Design, is_weighted: bool) -> int:
    return 2 + is_weighted + n_plotted(design)


def n_plotted(design: Design) -> int:
    """Of its inputs: all of them for a curve, or a curve for each level, and else none."""
    return len(design.inputs.factors) if design.axis or design.axis_and_category else 0


@dataclass(frozen=True)
class Stack:
    template: Model  # the lone fit of one such group, for all that they share
    groups: Indices  # which they are, in rising order
    records: np.ndarray[tuple[int], np.dtype[np.void]]
    rows: Floats  # for plots: each row's y and residual, then any weight, then the inputs plotted

    @property
    def nbytes(self) -> int:
        return self.records.nbytes + self.rows.nbytes + self.template.nbytes

    def find(self, group: int) -> int | None:
        at = int(self.groups.searchsorted(group))
        return at if at < len(self.groups) and self.groups[at] == group else None

    def predictor(self, at: int, remark: Remark | None = None) -> Model:
        """With no report and no sample."""
        record, fitted = self.records[at], self._fitted
        exponent = record["exponent"].astype(np.intp)
        basis = replace(fitted.curve.basis, centre=record["centre"], exponent=exponent)
        sigma = float(record["metrics"][METRICS.index("residual_std")])
        own = FittedCurve(
            fitted.method,
            self._design(record["day_zero"]),
            (remark and remark.noise)
            or Noise.even(sigma, int(record["n_rows"]) - len(basis.terms)),
            Curve(basis, Wide(*record["coefficients"]), int(record["y_exponent"]), False),
            widen(record["covariance_root"]),
        )
        lows, highs, typical = record["ranges"]
        reach = Reach(lows, highs, record["thin"] if record["thin"].any() else None, typical)
        return replace(self.template, fitted=own, reach=reach, sample=NO_SAMPLE, report={})

    def model(self, at: int, remark: Remark | None) -> Model:
        model = self.predictor(at, remark)
        return replace(model, sample=self._sample(at, model.design), report=self.report(at, remark))

    @np.errstate(all="ignore")
    def report(self, at: int, remark: Remark | None) -> dict[str, Any]:
        record, shared, fitted = self.records[at], self.template.report, self.predictor(at).fitted
        assert isinstance(fitted, FittedCurve)
        estimates, n_rows = record["terms"][0], int(record["n_rows"])
        terms = [
            {"name": term["name"], **dict(zip(OF_TERMS, values, strict=True))}
            for term, values in zip(shared["terms"], record["terms"].T.tolist(), strict=True)
        ]
        for name, values in remark.of_terms.items() if remark else ():
            for term, value in zip(terms, values, strict=True):
                term[name] = value
        for term, inflation in zip(terms[1:], record["vif"].tolist(), strict=True):
            term["vif"] = inflation
        metrics = dict(zip(METRICS, record["metrics"].tolist(), strict=True))
        metrics["df_residual"] = n_rows - len(terms)
        return shared | {
            "n_used": n_rows,
            "intercept": terms[0]["estimate"],
            "coefficients": estimates[1:].tolist(),
            "equation": equation_of(self.template.response, fitted.design, fitted.curve, estimates),
            "terms": terms,
            "effects": [
                effect | {"f": f, "p_value": p_value}
                for effect, f, p_value in zip(
                    shared["effects"], *record["effects"].tolist(), strict=True
                )
            ],
            "standard_errors": remark.standard_errors if remark else "classical",
            "metrics": metrics | (remark.metrics if remark else {}),
            "columns": [factor.describe() for factor in fitted.design.inputs.factors],
            "warnings": remark.warnings if remark else [],
        }

    def reports(self, count: int) -> dict[str, Any]:
        """The figures of the first `count` as one report, with an array in place of each."""
        records, shared = self.records[:count], self.template.report
        n_rows = records["n_rows"].astype(np.intp)
        terms = zip(shared["terms"], records["terms"].T, strict=True)
        inputs = zip(self.template.design.inputs.factors, records["day_zero"].T, strict=True)
        metrics = dict(zip(METRICS, records["metrics"].T, strict=True))
        return {
            "n_used": n_rows,
            "terms": [
                {"name": t["name"], **dict(zip(OF_TERMS, own, strict=True))} for t, own in terms
            ],
            "metrics": metrics | {"df_residual": n_rows - len(shared["terms"])},
            "degree": shared["degree"],
            "standard_errors": "classical",
            "columns": [
                {
                    "name": factor.name,
                    "origin": [factor.time_text(int(zero)) for zero in own.tolist()],
                }
                for factor, own in inputs
                if factor.day_zero is not None
            ],
        }

    @cached_property
    def _fitted(self) -> FittedCurve:
        assert isinstance(self.template.fitted, FittedCurve)
        return self.template.fitted

    def _design(self, day_zeros: Floats) -> Design:
        design = self.template.design
        own = {
            factor.key: factor.from_day_zero(int(day_zero))
            for factor, day_zero in zip(design.inputs.factors, day_zeros.tolist(), strict=True)
            if factor.day_zero not in (None, day_zero)
        }

        def moved(some: Design) -> Design:
            return replace(some, factors=tuple(factor.moved(own) for factor in some.factors))

        if not own:
            return design
        inputs = design.formula_inputs and moved(design.formula_inputs)
        return replace(moved(design), formula_inputs=inputs)

    def _sample(self, at: int, design: Design) -> Sample:
        start, n_rows = (int(self.records[at][name]) for name in ("sample_start", "n_rows"))
        if start < 0 or not len(self.rows):
            return NO_SAMPLE
        y, residuals, *others = self.rows[start : start + n_rows].T
        template, used = self.template, np.ones(n_rows, bool)
        weights = None if template.weighting == "none" else others.pop(0)
        how = template.response, weights, None, template.weighting, True, used
        return take_sample(
            Training(design, others, y, *how, [], NO_LIMITS), y - residuals, residuals
        )

"""A fitted model. Nothing in it changes once it is made."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fitline.design.design import Design
from fitline.design.reach import Reach
from fitline.design.training import Weighting
from fitline.design.transforms import LINKS, TRANSFORMS
from fitline.errors import InvalidInputError
from fitline.methods.base import Band, Bounds, Evaluation, Fitted, Legend
from fitline.model.options import InverseOptions, PredictOptions
from fitline.model.sample import NO_SAMPLE, SAMPLE_SIZE, Sample
from fitline.solver.arrays import Floats, Mask
from fitline.solver.inverse import Outline, find_landmarks
from fitline.solver.linear.coded import Predictors, replaced, unusable_rows
from fitline.text import plain

PIXEL = 0.002  # of the range of y, roughly
_FORMULA_WIDTH = 100


@dataclass(frozen=True)
class Model:
    fitted: Fitted
    response: str  # the name of y
    weighting: Weighting
    level: float  # of the terms' intervals, and of the band in a plot
    default_level: float  # of a prediction's. It differs only in models stored by version 0.1
    reach: Reach
    sample: Sample = NO_SAMPLE
    report: dict[str, Any] = field(default_factory=dict)  # the answer of /fit, but for its ID

    @property
    def design(self) -> Design:
        return self.fitted.design

    def level_for(self, options: PredictOptions | InverseOptions) -> float:
        return options.level if "level" in options.model_fields_set else self.default_level

    def evaluate(
        self, inputs: Predictors, band: Band | None = None, slopes: bool = False
    ) -> Evaluation:
        """At some predictors of the raw columns, in y's own units."""
        found = self.on_fitted_scale(inputs, band, slopes)
        if not (link := LINKS.get(self.design.link or "")):
            return found
        if not (band or slopes):
            return Evaluation(link.inverse(found.values), *found[1:])
        steepness, bounds = link.slope(found.values), found.bounds
        return found._replace(
            values=link.inverse(found.values),
            bounds=bounds
            and Bounds(
                link.inverse(bounds.lower), link.inverse(bounds.upper), steepness * bounds.std_error
            ),
            slopes=None if found.slopes is None else found.slopes * steepness[:, None],
        )

    def on_fitted_scale(
        self, inputs: Predictors, band: Band | None = None, slopes: bool = False
    ) -> Evaluation:
        design = self.fitted.design
        if design.formula_inputs is None:
            return self.fitted.evaluate(inputs, band, slopes)
        if slopes and design.factors != design.inputs.factors:
            raise InvalidInputError(
                "slopes does not apply to a formula with transforms.", "/slopes"
            )
        x = design.derive(inputs)
        if (undefined := unusable_rows(x, _is_not_finite)) is None:
            return self.fitted.evaluate(x, band, slopes)
        found = self.fitted.evaluate(replaced(x, undefined, np.zeros(x.shape[1])), band, slopes)
        for values in (found.values, *(found.bounds or ())):
            values[undefined] = np.nan
        return found._replace(undefined=undefined)

    @np.errstate(all="ignore")
    def caption(self) -> str:
        """The model in one short line."""
        x, y = self.design.derive(self._across)[:], self.typical_y
        y = TRANSFORMS[self.design.link](y) if self.design.link else y
        reach, tolerance = np.nan_to_num(np.abs(x)).max(axis=0), PIXEL * (np.ptp(y) or abs(y[0]))
        formula = plain(self.report.get("formula", ""), _FORMULA_WIDTH)
        return self.fitted.caption(Legend(self.response, self.weighting, formula, reach, tolerance))

    @property
    def typical_y(self) -> Floats:
        """Those of its sample, or without one, its own values across the range of x."""
        return (
            self.sample.y
            if len(self.sample.y)
            else np.nan_to_num(self.evaluate(self._across).values)
        )

    @property
    def _across(self) -> Floats:
        shares = np.linspace(0, 1, 33)[:, None]
        return self.reach.lows * (1 - shares) + self.reach.highs * shares

    @cached_property
    def outline(self) -> Outline:
        """Of its one curve, for the inverse."""
        landmarks = self.fitted.landmarks()
        low, high = float(self.reach.lows[0]), float(self.reach.highs[0])
        if landmarks is None:
            detail = min(factor.finest_detail for factor in self.design.factors)
            landmarks = find_landmarks(self.curve, low, high, detail)
        return Outline.of(self.curve, landmarks, low, high)

    def curve(self, x: Floats) -> Floats:
        """At some values of its one column, on the fitted scale."""
        return self.on_fitted_scale(x[:, None]).values

    @property
    def brief(self) -> "Model":
        """Without its results for each row, if it has them. Only its report shows those."""
        warnings = self.report["warnings"]
        n_listed = sum(len(warning.get("rows", ())) for warning in warnings)
        if "diagnostics" not in self.report and n_listed <= SAMPLE_SIZE:
            return self
        report = {key: value for key, value in self.report.items() if key != "diagnostics"}
        report["warnings"] = [warning | {"rows": []} for warning in warnings]
        return replace(self, report=report)

    @cached_property
    def query_seconds(self) -> float:
        """Roughly what a query costs whatever its rows: names to match, a formula to follow."""
        derived = self.design.factors if self.design.formula_inputs else ()
        steps = sum(len(factor.name) + 8 * factor.width for factor in derived)
        return sum(map(len, self.design.names)) * 3e-7 + steps * 4e-6

    @cached_property
    def report_bytes(self) -> int:
        return size_of(self.report)

    @cached_property
    def nbytes(self) -> int:
        # The report names every column and level, so it also stands for the design.
        return 4096 + self.report_bytes + self.sample.nbytes + self.fitted.nbytes

    @cached_property
    def for_prediction(self) -> "Model":
        """Without what only reports and plots read, so that it is cheap to send to a process."""
        return replace(self, sample=NO_SAMPLE, report={})


def _is_not_finite(x: Floats) -> Mask:
    return ~np.isfinite(x)


def size_of(value: Any) -> int:
    if isinstance(value, dict | list):
        return 64 + sum(map(size_of, value.values() if isinstance(value, dict) else value))
    if isinstance(value, np.ndarray):
        return value.nbytes
    return 48 + (2 * len(value) if isinstance(value, str) else 0)

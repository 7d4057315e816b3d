"""A fitted model. Nothing in it changes once it is made."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fitline.design.design import Design
from fitline.design.reach import Reach
from fitline.design.training import Weighting
from fitline.methods.base import Fitted, Legend
from fitline.model.options import InverseOptions, PredictOptions
from fitline.model.sample import NO_SAMPLE, SAMPLE_SIZE, Sample
from fitline.solver.arrays import Floats

PIXEL = 0.002  # of the range of y, roughly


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

    @np.errstate(all="ignore")
    def caption(self) -> str:
        """The model in one short line."""
        reach, y = np.maximum(np.abs(self.reach.lows), np.abs(self.reach.highs)), self.typical_y
        tolerance = PIXEL * (np.ptp(y) or abs(y[0]))
        return self.fitted.caption(Legend(self.response, self.weighting, reach, tolerance))

    @property
    def typical_y(self) -> Floats:
        """Those of its sample, or without one, its own values across the range of x."""
        if len(self.sample.y):
            return self.sample.y
        return self.fitted.evaluate(np.linspace(self.reach.lows, self.reach.highs, 33)).values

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
    def report_bytes(self) -> int:
        return _size(self.report)

    @cached_property
    def nbytes(self) -> int:
        # The report names every column and level, so it also stands for the design.
        return 4096 + self.report_bytes + self.sample.nbytes + self.fitted.nbytes

    @cached_property
    def for_prediction(self) -> "Model":
        """Without what only reports and plots read, so that it is cheap to send to a process."""
        return replace(self, sample=NO_SAMPLE, report={})


def _size(value: Any) -> int:
    if isinstance(value, dict | list):
        return 64 + sum(map(_size, value.values() if isinstance(value, dict) else value))
    if isinstance(value, np.ndarray):
        return value.nbytes
    return 48 + (2 * len(value) if isinstance(value, str) else 0)

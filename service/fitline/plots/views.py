"""What each kind of plot shows, in arrays small enough to hand to a job process."""

from dataclasses import dataclass
from typing import Literal

from fitline.model.sample import Sample
from fitline.solver.arrays import Floats, Mask

ImageFormat = Literal["svg", "png"]
Arrangement = Literal["overlay", "panels"]


@dataclass(frozen=True)
class Trace:
    """A curve at rising x. NaN where the model has no answer."""

    x: Floats
    y: Floats
    lower: Floats  # of the confidence band; NaN where there is none
    upper: Floats
    unsupported: Mask  # beyond the training range, or with thin support
    is_resolved: bool = True  # False if it has wiggles between these points


@dataclass(frozen=True)
class HeldOut:
    """Test rows, and what one model makes of them."""

    x: Floats  # the lone predictor; empty for any other model
    y: Floats  # NaN where no true value was sent
    predicted: Floats
    rmse: float | None


@dataclass(frozen=True)
class View:
    name: str | None
    caption: str
    response: str
    n_used: int
    sample: Sample

    @property
    def is_sampled(self) -> bool:
        return 0 < len(self.sample.y) < self.n_used


@dataclass(frozen=True)
class FitView(View):
    """Without a trace, the model has no one curve, and is shown as predicted against actual."""

    level: float
    held_out: HeldOut | None
    trace: Trace | None = None
    predictor: str = ""
    origin: int | None = None  # x is in days from this many microseconds after 1970

    @property
    def point_heights(self) -> list[Floats]:
        """The true and the predicted y of its rows."""
        tested = [self.held_out.y, self.held_out.predicted] if self.held_out else []
        return [self.sample.y, self.sample.fitted, *tested]


@dataclass(frozen=True)
class ResidualView(View):
    is_weighted: bool
    link: str | None  # the transform of y, on whose scale the residuals are


@dataclass(frozen=True)
class SelectionView:
    name: str | None
    parameter: str
    unit: str  # of the candidates; empty if they have none
    candidates: Floats
    loo_mse: Floats
    chosen: float


@dataclass(frozen=True)
class LevelsView(View):
    curves: list[FitView]


@dataclass(frozen=True)
class LevelEffect:
    """The prediction at each level of a category, with its confidence interval."""

    name: str
    levels: list[str]  # the first of them
    n_levels: int
    y: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True)
class EffectsView:
    name: str | None
    caption: str
    response: str
    panels: list[FitView | LevelEffect]  # of the first columns
    n_columns: int
    level: float | None


@dataclass(frozen=True)
class GroupsView:
    panels: list[FitView]  # of the first groups
    n_groups: int
    n_failed: int

"""What a method is, and what it leaves behind to predict with."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, get_args, get_origin

import numpy as np

from fitline.design.design import Design
from fitline.design.training import Training, Weighting
from fitline.errors import InvalidInputError
from fitline.fields import Strict
from fitline.limits import Limits
from fitline.methods.report import Report
from fitline.solver.arrays import Floats, Mask
from fitline.solver.linear.coded import Predictors
from fitline.solver.noise import Noise
from fitline.stored import State


class Needs(NamedTuple):
    """What the caller will read of a fit. A method may leave out the rest."""

    metrics: bool = True
    diagnostics: bool = False
    n_queries: int = 0  # rows to predict at once, by a model that is not kept


class Band(NamedTuple):
    """An interval to compute: for new readings of these weights, or with None, for the mean."""

    level: float
    weights: Floats | None = None


class Bounds(NamedTuple):
    lower: Floats
    upper: Floats
    std_error: Floats  # of the fitted mean


class Evaluation(NamedTuple):
    values: Floats
    bounds: Bounds | None = None
    slopes: Floats | None = None
    thin: Mask | None = None
    singular: Mask | bool = False
    undefined: Mask | bool = False  # outside a formula's domain. Any other NaN has overflowed


class Tuning(NamedTuple):
    """The option that a method can choose for itself, and its value among the candidates."""

    option: str
    chosen: float | None  # None for the candidate of least error
    unit: str = ""


class Legend(NamedTuple):
    """What a caption needs to know besides the fit."""

    response: str
    weighting: Weighting
    formula: str
    reach: Floats  # the greatest size of each predictor
    tolerance: float  # in y, that rounded figures may miss the curve by

    @property
    def weights_in_words(self) -> str:
        words = {"none": "", "listed": "weighted"}
        return words.get(self.weighting, f"weighted by {self.weighting.replace('^2', '²')}")


class Method(Strict, ABC):
    """Its fields are its options. Those with only one value, such as `loss`, select it."""

    answer: ClassVar[type]  # the shape of its answer, for the OpenAPI document
    takes_covariance: ClassVar[bool] = False
    takes_pieces: ClassVar[bool] = False  # rows that are not all in memory
    takes_terms: ClassVar[bool] = True  # or else only the predictors of a design
    stored_options: ClassVar[tuple[str, ...]] = ()  # that a stored model keeps, with its selectors
    instead: ClassVar[dict[str, str]] = {}  # advice on options that it does not take

    @classmethod
    def selectors(cls) -> dict[str, Any]:
        return {
            name: field.default
            for name, field in cls.model_fields.items()
            if get_origin(field.annotation) is Literal and len(get_args(field.annotation)) == 1
        }

    @abstractmethod
    def cost(self, training: Training, needs: Needs) -> float:
        """Rough seconds on one core. It refuses what cannot be fitted, and never reads `x`."""

    @abstractmethod
    def fit(self, training: Training, needs: Needs) -> "tuple[Fitted, Report]": ...

    @abstractmethod
    def restore(self, state: State, design: Design, limits: Limits) -> "Fitted":
        """From what `Fitted.state` wrote, trusting none of it."""


@dataclass(frozen=True)
class Fitted(ABC):
    """A fitted function of the design's predictors."""

    method: Method
    design: Design
    noise: Noise

    @property
    @abstractmethod
    def nbytes(self) -> int: ...

    @abstractmethod
    def cost(self, n_rows: int, has_band: bool, limits: Limits) -> float:
        """Rough seconds to evaluate so many rows."""

    @abstractmethod
    def evaluate(
        self, x: Predictors, band: Band | None = None, slopes: bool = False
    ) -> Evaluation: ...

    @abstractmethod
    def state(self) -> State: ...

    @abstractmethod
    def caption(self, legend: Legend) -> str:
        """The model in one short line."""

    @abstractmethod
    def tuning(self) -> Tuning: ...

    @property
    def why_no_interval(self) -> str | None:
        return None

    def finest_detail(self, sample: Floats) -> float:
        """The narrowest bump that one curve can have, given a sample of its training x."""
        return np.inf

    def landmarks(self) -> Floats | None:
        """For the inverse: x between which its curve only rises or only falls, if it knows them."""
        raise InvalidInputError(
            "Inverse prediction needs a linear or polynomial model of one numeric predictor, and "
            "no other column. For a curve for each level of a category, fit with `by`.",
            "/model_id",
        )

    def bounds(self, x: Predictors, values: Floats, std_error: Floats, band: Band) -> Bounds:
        margin = self.noise.margin(band.level, std_error, x, values, band.weights)
        return Bounds(values - margin, values + margin, std_error)

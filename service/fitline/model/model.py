"""A fitted model. Nothing in it changes once it is made."""

from dataclasses import dataclass
from typing import Literal

from fitline.design.encoding import Encoding
from fitline.model.answers import Selection
from fitline.model.options import ModelKind
from fitline.model.regressors import Regressor
from fitline.model.sample import Sample
from fitline.solver.arrays import Floats
from fitline.tables.roles import WeightRule

Weighting = Literal["none", "listed"] | WeightRule  # a covariance counts as listed


@dataclass(frozen=True)
class Predictor:
    """All that a prediction needs."""

    encoding: Encoding
    regressor: Regressor
    weighting: Weighting
    lows: Floats  # of each predictor in the training data
    highs: Floats


@dataclass(frozen=True)
class Model:
    predictor: Predictor
    kind: ModelKind
    name: str | None
    n_used: int
    response: str  # the name of y
    level: float
    selection: Selection | None
    sample: Sample
    summary: bytes  # the answer of /fit as JSON, but for the model's ID

    @property
    def nbytes(self) -> int:
        # The summary names every column and level, so it also stands for the encoding.
        return 4096 + 2 * len(self.summary) + self.sample.nbytes + self.predictor.regressor.nbytes

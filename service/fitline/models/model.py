"""A fitted model. Nothing in it changes once it is made."""

from dataclasses import dataclass
from typing import Literal

from fitline.data.encoding import Encoding
from fitline.data.training import WeightRule
from fitline.models.answers import Selection
from fitline.models.options import ModelKind
from fitline.models.regressors import Regressor
from fitline.models.sample import Sample
from fitline.solver.arrays import Floats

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

"""The shapes of answers. Arrays stay in NumPy until they are written, when NaN becomes null."""

from typing import Annotated, Any, NotRequired

import numpy as np
import orjson
from pydantic import Field
from typing_extensions import TypedDict

from fitline.model.notices import Notice, sent_as
from fitline.model.options import ModelKind
from fitline.solver.arrays import Floats
from fitline.tables.columns import ColumnType

Values = Annotated[Floats, sent_as(list[float | None])]


def to_json(answer: object) -> bytes:
    return orjson.dumps(answer, default=np.ascontiguousarray, option=orjson.OPT_SERIALIZE_NUMPY)


class TermSummary(TypedDict):
    """One term, in the user's units. Inference is absent under the absolute loss."""

    name: str
    estimate: float | None
    std_error: NotRequired[float | None]
    t: NotRequired[float | None]
    p_value: NotRequired[float | None]
    lower: NotRequired[float | None]
    upper: NotRequired[float | None]


class Metrics(TypedDict):
    """A statistic that is not valid for the model or its loss is absent."""

    r_squared: NotRequired[float | None]
    adj_r_squared: NotRequired[float | None]
    rmse: float | None
    mae: float | None
    loo_rmse: NotRequired[float | None]
    residual_std: NotRequired[float | None]
    df_residual: NotRequired[float | None]
    df_model: NotRequired[float | None]
    ss_total: NotRequired[float | None]
    ss_regression: NotRequired[float | None]
    ss_residual: NotRequired[float | None]
    f_statistic: NotRequired[float | None]
    f_p_value: NotRequired[float | None]
    log_likelihood: NotRequired[float | None]
    aic: NotRequired[float | None]
    bic: NotRequired[float | None]
    durbin_watson: NotRequired[float | None]
    sum_abs_residuals: NotRequired[float | None]
    scale: NotRequired[float | None]


class ColumnSummary(TypedDict):
    name: str
    type: ColumnType
    origin: NotRequired[Annotated[str, Field(description="time: the instant that is day 0.")]]
    levels: NotRequired[Annotated[list[str], Field(description="category: the baseline first.")]]


class Selection(TypedDict):
    """The values tried for an automatic choice, and the leave-one-out error of each."""

    candidates: Annotated[Floats, sent_as(list[float])]
    loo_mse: Values


class Diagnostics(TypedDict):
    """One value for each row sent; null for a row left out."""

    fitted: Values
    residuals: Values
    leverage: NotRequired[Values]
    studentized: NotRequired[Values]
    cooks_distance: NotRequired[Values]


KernelWidth = float | str | list[float | str]


class Details(TypedDict):
    """What depends on the kind of model."""

    degree: int
    selection: NotRequired[Selection]
    intercept: NotRequired[float | None]
    coefficients: NotRequired[Values]
    equation: NotRequired[str | None]
    terms: NotRequired[list[TermSummary]]
    k: NotRequired[KernelWidth]
    span: NotRequired[float]


class Findings(TypedDict):
    name: NotRequired[str]
    n_used: int
    metrics: Metrics
    columns: list[ColumnSummary]
    diagnostics: NotRequired[Diagnostics]
    warnings: list[Notice]


class Summary(Details, Findings):
    """The answer of /fit for any kind of model, but for its ID."""

    model: ModelKind


class Scores(TypedDict):
    """How the predictions compare with the y that was sent."""

    rmse: float | None
    mae: float | None
    r_squared: float | None


class Predicted(TypedDict):
    predictions: Values
    lower: NotRequired[Values]
    upper: NotRequired[Values]
    std_error: NotRequired[Annotated[Values, Field(description="Of the fitted mean.")]]
    slopes: NotRequired[
        Annotated[
            Any,
            sent_as(
                list[float | None]
                | list[list[float | None]]
                | list[dict[str, float | None]]
                | dict[str, list[float | None]]
            ),
        ]
    ]
    warnings: list[Notice]


class Prediction(Predicted):
    """Each list has one entry for each row asked for, in order."""

    metrics: NotRequired[Scores]


class Smoothed(Predicted):
    """Predictions of a local model that is not stored. Its k or span comes with them."""

    selection: NotRequired[Selection]
    diagnostics: NotRequired[Diagnostics]


class InversePrediction(TypedDict):
    """For each y, the x that gives it, and its interval. Time is in days from its origin."""

    x: Values
    lower: Values
    upper: Values
    warnings: list[Notice]

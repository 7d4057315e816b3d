"""The shapes of predictions. Arrays stay in NumPy until they are written."""

from typing import Annotated, Any, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from fitline.fields import Values, sent_as
from fitline.methods.report import Diagnostics, Selection
from fitline.notices import Notice

ServedBy = Annotated[str, Field(description="The model that answered, if an alias named it.")]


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
    model_id: NotRequired[ServedBy]


class Smoothed(Predicted):
    """Predictions of a local model that is not stored. Its k or span comes with them."""

    standard_errors: NotRequired[str]
    selection: NotRequired[Selection]
    diagnostics: NotRequired[Diagnostics]


class Times(TypedDict):
    """For a column of times: the same, in ISO 8601."""

    x: list[str | None]
    lower: list[str | None]
    upper: list[str | None]


class InversePrediction(TypedDict):
    """For each y, the x that gives it, and its interval. Time is in days from its origin."""

    x: Values
    lower: Values
    upper: Values
    times: NotRequired[Times]
    keys: NotRequired[
        Annotated[
            list[dict[str, str]], Field(description="With groups and no `group`: each row's.")
        ]
    ]
    warnings: list[Notice]
    model_id: NotRequired[ServedBy]

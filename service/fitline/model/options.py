"""What a request may say about the model to fit, and about the answer it wants."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from fitline.errors import InvalidInputError
from fitline.solver.linear.inference import StandardErrors

ModelKind = Literal["linear", "lwlr", "loess"]
Interval = Literal["confidence", "prediction"]
DURATION = r"^P(?:([\d.]+)W)?(?:([\d.]+)D)?(?:T(?:([\d.]+)H)?(?:([\d.]+)M)?(?:([\d.]+)S)?)?$"


def expecting(what: str) -> WrapValidator:
    """One plain message, where a union would give one for each of its members."""

    def validate(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value.tolist() if isinstance(value, np.ndarray) else value)
        except ValidationError:
            is_quoted = isinstance(value, str) and value.replace(".", "", 1).isdecimal()
            raise ValueError(
                f"should be {what}{' (in JSON, without quotes)' * is_quoted}"
            ) from None

    return WrapValidator(validate)


def _whole(value: Any) -> Any:
    """Some languages write every number as 2.0."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


WholeNumber = BeforeValidator(_whole)
Positive = Annotated[float, Field(gt=0)]
Level = Annotated[float, Field(gt=0, lt=1), expecting("a number between 0 and 1, such as 0.95")]
Width = Positive | Annotated[str, Field(pattern=DURATION, max_length=40)]
K = Annotated[
    Literal["auto"] | Width | Annotated[list[Width], Field(min_length=1)],
    expecting(
        '"auto", a number above 0, a duration ("PT6H"; no months or years), or a list of them'
    ),
    Field(
        description="lwlr: the Gaussian kernel's width. A number, or for time a duration such as "
        '"PT6H"; a list of one for each column; or "auto" (the default), by leave-one-out error.'
    ),
]
Span = Annotated[
    Literal["auto"] | Positive,
    expecting('"auto" or a number above 0'),
    Field(description='loess: the share of rows in each neighbourhood (default 0.75), or "auto".'),
]


class Strict(BaseModel):
    """Unknown fields are refused, and `true` is not a number."""

    model_config = ConfigDict(
        strict=True, extra="forbid", allow_inf_nan=False, frozen=True, defer_build=True
    )


class SharedOptions(Strict):
    """Options of every kind of model."""

    degree: Annotated[
        Annotated[int, Field(ge=0, le=20), WholeNumber] | Literal["auto"],
        expecting('a whole number up to 20, or "auto"'),
        Field(description='1 by default. linear: 1 to 20, or "auto". Local: 0, 1 or 2.'),
    ] = 1
    fit_intercept: bool = Field(default=True, description="True by default.")
    robust: bool = Field(
        default=False, description="Local: resist spikes, by bisquare reweighting."
    )
    level: Level = Field(default=0.95, description="Of intervals; 0.95 by default.")
    diagnostics: bool = Field(default=False, description="Also return statistics for each row.")
    categorical: list[str] = Field(
        default_factory=list,
        fail_fast=True,
        description="Names of the columns that are categories.",
    )
    missing: Literal["error", "drop"] = Field(
        default="error", description="Refuse incomplete rows (the default), or drop and list them."
    )


class FitOptions(SharedOptions):
    model: Annotated[
        ModelKind, expecting('"linear" (with a degree, for a polynomial), "lwlr" or "loess"')
    ] = Field(default="linear", description="linear by default.")
    k: K = "auto"
    span: Span = 0.75
    loss: Literal["squared", "absolute", "huber"] = Field(
        default="squared", description="linear: squared by default."
    )
    standard_errors: StandardErrors = Field(
        default="classical",
        description="linear: classical (the default), hc3 for unequal variances, or hac "
        "(Newey-West) for errors that are also correlated.",
    )
    name: str | None = Field(
        default=None, max_length=200, pattern=r"^[^\x00]*$", description="A label."
    )
    ttl_seconds: float | None = Field(
        default=None,
        gt=0,
        le=1e10,
        description="Delete the model after this long. Never by default.",
    )

    def check_applicable(self, *, has_weights: bool, has_covariance: bool) -> None:
        given = self.model_fields_set | ({"covariance"} if has_covariance else set())
        given |= {"weights"} if has_weights else set()
        _refuse(given, _NOT_FOR_MODEL[self.model], f'model "{self.model}"')
        _refuse(given, _NOT_FOR_LOSS[self.loss], f'loss "{self.loss}"')
        if has_covariance:
            _refuse(given, ("weights",), "a fit with covariance, which holds the variances")
            if self.standard_errors != "classical":
                _refuse(given, ("standard_errors",), "a fit with covariance")
        if self.model == "linear" and self.degree == 0:
            raise InvalidInputError('A linear model has degree 1 to 20, or "auto".', "/degree")
        if self.model != "linear" and self.degree not in (0, 1, 2):
            raise InvalidInputError("A local model has degree 0, 1 or 2.", "/degree")
        if self.degree == "auto" and self.loss != "squared":
            raise InvalidInputError(
                'degree "auto" needs the squared loss. Give a degree.', "/degree"
            )


_NOT_FOR_MODEL = {
    "linear": ("k", "span", "robust"),
    "lwlr": ("span", "loss", "standard_errors", "covariance"),
    "loess": ("k", "loss", "standard_errors", "covariance"),
}
_NOT_FOR_LOSS = {
    "squared": (),
    "huber": ("standard_errors", "covariance"),
    "absolute": ("standard_errors", "covariance", "level"),
}
_INSTEAD = {
    "k": 'set model to "lwlr"',
    "span": 'set model to "loess"',
    "robust": 'set loss to "huber" to resist outliers',
    "loss": "set robust to true to resist outliers",
}


def _refuse(given: set[str], fields: tuple[str, ...], choice: str) -> None:
    for field in fields:
        if field in given:
            instead = f", or {_INSTEAD[field]}" if field in _INSTEAD else ""
            raise InvalidInputError(
                f"{field} does not apply to {choice}. Leave it out{instead}.", f"/{field}"
            )


class AnswerOptions(Strict):
    """What a prediction returns besides its values."""

    interval: Interval | None = Field(
        default=None, description="Add bounds: for the fitted mean, or for one new reading."
    )
    level: Level = Field(default=0.95, description="Of intervals; 0.95 by default.")
    slopes: bool = Field(
        default=False, description="Local: add the gradient, shaped like the query."
    )

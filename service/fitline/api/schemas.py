"""The shapes of requests."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, PlainValidator, ValidationInfo
from typing_extensions import TypeAliasType

from fitline.model.options import (
    AnswerOptions,
    FitOptions,
    K,
    Level,
    SharedOptions,
    Span,
    Strict,
    WholeNumber,
    expecting,
)
from fitline.store.entries import ID_PATTERN
from fitline.tables.files.options import ReadOptions
from fitline.tables.json_table import json_table
from fitline.tables.roles import RULE_POWERS, WeightRule
from fitline.tables.table import Table

Cell = TypeAliasType("Cell", float | str | None)
DataShape = TypeAliasType(
    "DataShape", list[Cell] | list[list[Cell]] | list[dict[str, Cell]] | dict[str, list[Cell]]
)
SeriesShape = TypeAliasType("SeriesShape", list[Cell] | list[list[Cell]])


def _table(value: Any, info: ValidationInfo) -> Table:
    return json_table(value, str(info.field_name))


def _weights(value: Any, info: ValidationInfo) -> Any:
    if isinstance(value, str) and value not in RULE_POWERS:
        raise ValueError('should be "1/x", "1/x^2", or a list with one number for each row')
    return value if isinstance(value, str) else _table(value, info)


Data = Annotated[Table, PlainValidator(_table, json_schema_input_type=DataShape)]
Numbers = Annotated[Table, PlainValidator(_table, json_schema_input_type=SeriesShape)]
Matrix = Annotated[Table, PlainValidator(_table, json_schema_input_type=list[list[float]])]
Weights = Annotated[
    Table | WeightRule,
    PlainValidator(_weights, json_schema_input_type=list[Cell] | WeightRule),
]
QueryWeights = Annotated[
    Numbers | None,
    Field(description="The inverse variance of each new reading. Needed after listed weights."),
]
ModelId = Annotated[str, Field(description="As /fit returned it.")]


class TrainingData(Strict):
    x: Data = Field(description="A list for one predictor; else rows, records or named columns.")
    y: Numbers = Field(description="One number for each row.")
    weights: Weights | None = Field(
        default=None, description="Inverse variances, one for each row, or a rule in x."
    )


class FitRequest(FitOptions, TrainingData):
    """Training data, and the model to fit."""

    covariance: Matrix | None = Field(
        default=None, description="linear: the n×n covariance of the errors, up to a factor."
    )


class SmoothRequest(SharedOptions, AnswerOptions, TrainingData):
    degree: Annotated[int, Field(ge=0, le=2), WholeNumber, expecting("0, 1 or 2")] = Field(
        default=1, description="Of the local polynomial; 1 by default."
    )
    query: Data | None = Field(default=None, description="Where to predict; x by default.")
    query_weights: QueryWeights = None


class LwlrRequest(SmoothRequest):
    """Data to smooth with a Gaussian kernel."""

    model: Literal["lwlr"] = "lwlr"
    k: K = "auto"


class LoessRequest(SmoothRequest):
    """Data to smooth with tricube weights on the nearest rows."""

    model: Literal["loess"] = "loess"
    span: Span = 0.75


class ModelReference(BaseModel):
    """What the server must know of a large request before a job process reads the rest."""

    model_id: ModelId


class PredictRequest(AnswerOptions):
    """Rows to predict with a stored model."""

    model_id: ModelId
    x: Data = Field(description="In any shape that /fit takes. Named columns match by name.")
    y: Numbers | None = Field(default=None, description="True values, to score the predictions.")
    query_weights: QueryWeights = None


class InverseRequest(Strict):
    """Measured values, to be read back to x."""

    model_id: ModelId
    y: Numbers = Field(description="Each the mean of `replicates` readings.")
    level: Level = Field(default=0.95, description="Of the intervals; 0.95 by default.")
    replicates: Annotated[
        int,
        Field(ge=1, le=10**9),
        WholeNumber,
        expecting(
            "one whole number from 1, for every y. Where they differ, send them as query_weights"
        ),
    ] = Field(default=1, description="How many readings each y is the mean of; 1 by default.")
    query_weights: QueryWeights = None


class FitTableQuery(FitOptions, ReadOptions):
    y: str | None = Field(default=None, description="The column to predict; the last by default.")
    x: list[str] = Field(default_factory=list, description="The predictors; all others by default.")
    weights: str | None = Field(default=None, description="A column, or 1/x or 1/x^2.")


class PredictTableQuery(AnswerOptions, ReadOptions):
    model_id: ModelId
    y: str | None = Field(default=None, description="A column of true values, to score against.")
    query_weights: str | None = Field(default=None, description="A column of inverse variances.")


class PageQuery(Strict):
    limit: int = Field(default=100, ge=1, le=1000, description="Models on a page; 100 by default.")
    cursor: Annotated[
        Annotated[str, Field(pattern=f"^[0-9]{{1,18}}-{ID_PATTERN}$")] | None,
        expecting("the next_cursor of the page before"),
    ] = Field(default=None, description="The next_cursor of the page before.")

"""The shapes of requests."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PlainValidator, ValidationInfo
from typing_extensions import TypeAliasType

from fitline.export import Language
from fitline.fields import OneIsAList, Strict, expecting
from fitline.methods.loess import Loess
from fitline.methods.lwlr import Lwlr
from fitline.model.groups.keys import GroupName
from fitline.model.options import (
    FitOptions,
    InverseOptions,
    ModelName,
    PredictOptions,
    SmoothOptions,
    TableFitOptions,
    TablePredictOptions,
)
from fitline.model.sample import SAMPLE_SIZE
from fitline.plots.figures import ImageOptions
from fitline.plots.sections import MOST_CURVES
from fitline.plots.views import Arrangement
from fitline.store.entries import ID_PATTERN, NAME_PATTERN, is_id
from fitline.tables.files.options import ReadOptions
from fitline.tables.json_table import json_table
from fitline.tables.table import Table

Cell = TypeAliasType("Cell", float | str | None)
DataShape = TypeAliasType(
    "DataShape",
    float
    | str
    | list[Cell]
    | list[list[Cell]]
    | list[dict[str, Cell]]
    | dict[str, list[Cell] | Cell],
)
SeriesShape = TypeAliasType("SeriesShape", float | str | list[Cell] | list[list[Cell]])


def _table(value: Any, info: ValidationInfo) -> Table:
    return json_table(value, str(info.field_name))


def _weights(value: Any, info: ValidationInfo) -> Any:
    return value if isinstance(value, str) else _table(value, info)


def _values_or_names(value: Any, info: ValidationInfo) -> Any:
    if not info.data.get("data"):
        return _table(value, info)
    names = [value] if isinstance(value, str) else value
    is_x = info.field_name == "x"
    if not (
        isinstance(names, list)
        and all(isinstance(name, str) for name in names)
        and (is_x or len(names) == 1)
    ):
        raise ValueError(f"should name {'columns' if is_x else 'a column'} of data")
    return names if is_x else names[0]


Data = Annotated[Table, PlainValidator(_table, json_schema_input_type=DataShape)]
Numbers = Annotated[Table, PlainValidator(_table, json_schema_input_type=SeriesShape)]
Matrix = Annotated[Table, PlainValidator(_table, json_schema_input_type=list[list[float]])]
Weights = Annotated[Table | str, PlainValidator(_weights, json_schema_input_type=list[Cell] | str)]
QueryWeights = Annotated[
    Numbers | None,
    Field(description="The inverse variance of each new reading. Needed after listed weights."),
]
ModelId = Annotated[str, Field(description="As /fit returned it, or an alias.")]
PageSize = Annotated[int, Field(ge=1, le=1000, description="Entries on a page; 100 by default.")]


def _unlike_an_id(name: str) -> str:
    if is_id(name):
        raise ValueError
    return name


AliasName = Annotated[
    str,
    Field(pattern=f"^{NAME_PATTERN}$"),
    AfterValidator(_unlike_an_id),
    expecting(
        "up to 100 ASCII letters, digits, dots, underscores and hyphens, from a letter or digit "
        "on, and not look like a model's ID"
    ),
]


class TrainingData(Strict):
    data: Data | None = Field(
        default=None, description="Records or named columns, for a formula or for x and y as names."
    )
    x: (
        Annotated[
            Table | list[str], PlainValidator(_values_or_names, json_schema_input_type=DataShape)
        ]
        | None
    ) = Field(
        default=None,
        description="A list for one predictor; else rows, records or columns. With data: names.",
    )
    y: (
        Annotated[Table | str, PlainValidator(_values_or_names, json_schema_input_type=SeriesShape)]
        | None
    ) = Field(default=None, description="One number for each row. With data: a name.")
    weights: Weights | None = Field(
        default=None, description="Inverse variances, one for each row; 1/x or 1/x^2; or a name."
    )


class Aliasing(Strict):
    alias: AliasName | None = Field(
        default=None, description="Move this alias to the new model, in the same commit."
    )


class Keeping(Aliasing):
    ttl_seconds: float | None = Field(
        default=None,
        gt=0,
        le=1e10,
        description="Delete the model after this long. Never by default.",
    )


class FitRequest(Keeping, FitOptions, TrainingData):
    """Training data, and the model to fit."""

    covariance: Matrix | None = Field(
        default=None, description="linear: the n×n covariance of the errors, up to a factor."
    )


class SmoothRequest(SmoothOptions, TrainingData):
    query: Data | None = Field(default=None, description="Where to predict; x by default.")
    query_weights: QueryWeights = None


class LwlrRequest(Lwlr, SmoothRequest):
    """Data to smooth with a Gaussian kernel."""


class LoessRequest(Loess, SmoothRequest):
    """Data to smooth with tricube weights on the nearest rows."""


class PredictRequest(PredictOptions):
    """Rows to predict with a stored model."""

    model_id: ModelId
    x: Data = Field(description="In any shape that /fit takes. Named columns match by name.")
    y: Numbers | None = Field(default=None, description="True values, to score the predictions.")
    query_weights: QueryWeights = None


class InverseRequest(InverseOptions):
    """Measured values, to be read back to x."""

    model_id: ModelId
    y: Numbers = Field(description="Each the mean of `replicates` readings.")
    query_weights: QueryWeights = None


class Holding(Strict):
    hold: bool = Field(
        default=False,
        description="Hold the file briefly. The header Fitline-Table-ID then names it.",
    )
    table_id: Annotated[
        Annotated[str, Field(pattern="^[0-9a-f]{64}$")] | None,
        expecting("the Fitline-Table-ID of an answer to hold=true"),
    ] = Field(default=None, description="A held file, in place of the body.")


class PreviewQuery(Holding, ReadOptions):
    pass


class FitTableQuery(Holding, Keeping, TableFitOptions):
    pass


class PredictTableQuery(Holding, TablePredictOptions):
    model_id: ModelId


def _test_table(value: Any, info: ValidationInfo) -> Table:
    table = json_table(value, f"test/{info.field_name}")
    if table.n_rows > SAMPLE_SIZE:
        raise ValueError(f"should have at most {SAMPLE_SIZE:,} rows, and has {table.n_rows:,}")
    return table


class HeldOutRows(Strict):
    """Up to 5,000 rows to mark beside their predictions."""

    x: Annotated[Table, PlainValidator(_test_table, json_schema_input_type=DataShape)] = Field(
        description="In any shape that /predict takes."
    )
    y: Annotated[Table, PlainValidator(_test_table, json_schema_input_type=SeriesShape)] | None = (
        Field(default=None, description="True values. Without them, only predictions are marked.")
    )


class PlotRequest(ImageOptions):
    """Stored models to compare."""

    model_ids: Annotated[
        list[ModelId],
        Field(min_length=1, max_length=MOST_CURVES),
        OneIsAList,
        expecting(f"a list of 1 to {MOST_CURVES} model IDs"),
    ]
    test: HeldOutRows | None = None
    group: GroupName | None = None
    layout: Arrangement = Field(
        default="overlay", description="overlay by default, or a panel each."
    )


class PageQuery(Strict):
    name: ModelName | None = Field(default=None, description="Only models with exactly this name.")
    limit: PageSize = 100
    cursor: Annotated[
        Annotated[str, Field(pattern=f"^[0-9]{{1,18}}-{ID_PATTERN}$")] | None,
        expecting("the next_cursor of the page before"),
    ] = Field(default=None, description="The next_cursor of the page before.")


class GroupsQuery(Strict):
    limit: int = Field(
        default=100, ge=1, le=10_000, description="Groups on a page; 100 by default."
    )
    cursor: Annotated[
        Annotated[str, Field(pattern="^[0-9]{1,9}$")],
        expecting("the next_cursor of the page before"),
    ] = Field(default="0", description="The next_cursor of the page before.")


class ExportQuery(Strict):
    group: GroupName | None = None
    format: Literal["json", Language] = Field(
        default="json", description="json, the document, by default; or a linear model as code."
    )


class AliasPath(Strict):
    name: AliasName


class AliasRequest(Strict):
    """The model that an alias is to stand for."""

    model_id: ModelId


class AliasPageQuery(Strict):
    limit: PageSize = 100
    cursor: AliasName | None = Field(
        default=None, description="The next_cursor of the page before."
    )

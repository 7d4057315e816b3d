"""The shapes of answers, as each route gives them to clients."""

import operator
from functools import reduce
from typing import Annotated, Any, Literal, NotRequired

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypeAliasType, TypedDict

from fitline.fields import sent_as
from fitline.methods.linear_report import TermSummary
from fitline.methods.lwlr import KernelWidth
from fitline.methods.registry import METHODS
from fitline.methods.report import Metrics
from fitline.model.answers import Smoothed
from fitline.model.documents.schema import ModelDocument
from fitline.model.groups.documents import GroupedDocument
from fitline.notices import Notice
from fitline.tables.columns import ColumnType
from fitline.tables.files.options import FileFormat

_ANSWERS: Any = reduce(operator.or_, [method.answer for method in METHODS])
_KINDS: Any = tuple(dict.fromkeys(method.selectors()["model"] for method in METHODS))
_Kind = Annotated[str, sent_as(Literal[_KINDS])]
_NextCursor = Annotated[str | None, Field(description="Null on the last page.")]


class GroupError(TypedDict):
    code: str
    detail: str


@with_config(ConfigDict(extra="allow"))
class Group(TypedDict):
    """With the fields of a lone fit but its ID, or else with an error."""

    key: dict[str, str]
    error: NotRequired[GroupError]
    n_used: NotRequired[int]
    metrics: NotRequired[Metrics]
    terms: NotRequired[list[TermSummary]]


class GroupedFit(TypedDict):
    """One model for each group of rows."""

    model_id: str
    expires_at: NotRequired[str]
    name: NotRequired[str]
    model: _Kind
    by: list[str]
    n_used: int
    n_groups: int
    n_failed: int
    groups: Annotated[list[Group], Field(description="The first 100.")]
    warnings: list[Notice]


class GroupPage(TypedDict):
    groups: list[Group]
    next_cursor: _NextCursor
    warnings: list[Notice]


FitAnswer = TypeAliasType(
    "FitAnswer", Annotated[_ANSWERS, Field(discriminator="model")] | GroupedFit
)
AnyDocument = TypeAliasType("AnyDocument", ModelDocument | GroupedDocument)


class LwlrPrediction(Smoothed):
    """Predictions, with the k that was used."""

    k: KernelWidth
    neighbours: int


class LoessPrediction(Smoothed):
    """Predictions, with the span that was used."""

    span: float


class ModelListing(TypedDict):
    model_id: str
    model: _Kind
    name: str | None
    n_used: int
    created_at: str
    expires_at: str | None


class ModelPage(TypedDict):
    """Stored models, oldest first."""

    models: list[ModelListing]
    next_cursor: _NextCursor
    warnings: list[Notice]


class AliasListing(TypedDict):
    name: str
    model_id: str
    previous: Annotated[str | None, Field(description="The model before, unless it was deleted.")]
    updated_at: str


class AliasAnswer(AliasListing):
    """A name, and the model that it stands for."""

    warnings: list[Notice]


class AliasPage(TypedDict):
    """Aliases, by name."""

    aliases: list[AliasListing]
    next_cursor: _NextCursor
    warnings: list[Notice]


class BadCell(TypedDict):
    line: Annotated[int, Field(description="As an editor or a spreadsheet counts.")]
    text: str


class PreviewColumn(TypedDict):
    name: str
    type: Annotated[
        ColumnType, Field(description="A fit needs a category listed in `categorical`.")
    ]
    n_missing: NotRequired[int]
    n_distinct: NotRequired[Annotated[int, Field(description="With AA apart from aa.")]]
    min: NotRequired[float | str | None]
    max: NotRequired[float | str | None]
    left_out: NotRequired[
        Annotated[bool, Field(description="It is empty or numbers the rows: no default x or y.")]
    ]
    problem: NotRequired[Annotated[str, Field(description="Why a fit would refuse this column.")]]
    bad_cells: NotRequired[Annotated[list[BadCell], Field(description="The first 20 at fault.")]]


class Reading(TypedDict):
    format: FileFormat
    encoding: str | None
    delimiter: str | None
    header_line: int | None
    sheet: str | None
    skipped_lines: Annotated[list[int], Field(description="Titles and comments.")]
    sheets: Annotated[list[str], Field(description="All those of a workbook.")]


class Preview(TypedDict):
    """A file as it was read."""

    columns: list[PreviewColumn]
    n_rows: int
    rows: Annotated[list[list[float | str | None]], Field(description="The first ten.")]
    reading: Annotated[dict[str, Any], sent_as(Reading)]
    warnings: list[Notice]


class Status(TypedDict):
    status: Literal["ok"]
    warnings: list[Notice]

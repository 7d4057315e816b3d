"""The shapes of the answers that belong to the service rather than to a model."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from fitline.data.columns import ColumnType
from fitline.data.files.options import FileFormat
from fitline.models.notices import Notice, sent_as
from fitline.models.options import ModelKind


class ModelListing(TypedDict):
    model_id: str
    model: Annotated[str, sent_as(ModelKind)]
    name: str | None
    n_used: int
    created_at: str
    expires_at: str | None


class ModelPage(TypedDict):
    """Stored models, oldest first."""

    models: list[ModelListing]
    next_cursor: Annotated[str | None, Field(description="Null on the last page.")]
    warnings: list[Notice]


class PreviewColumn(TypedDict):
    name: str
    type: Annotated[
        ColumnType, Field(description="A fit needs a category listed in `categorical`.")
    ]
    n_missing: NotRequired[int]
    problem: NotRequired[Annotated[str, Field(description="Why a fit would refuse this column.")]]


class Reading(TypedDict):
    format: FileFormat
    encoding: str | None
    delimiter: str | None
    header_line: int | None
    sheet: str | None
    skipped_lines: Annotated[list[int], Field(description="Titles and comments.")]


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

"""The requests for plots, and the work behind them.

A model is reduced where it lives, and only its view goes to a job process to be drawn. So a
large model is not copied, and the server never loads matplotlib.
"""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator, ValidationInfo

from fitline.api.schemas import DataShape, ModelId, SeriesShape
from fitline.api.validation import from_json
from fitline.jobs.body import Body
from fitline.model.budget import Budget
from fitline.model.model import Model
from fitline.model.options import Strict, WholeNumber, expecting
from fitline.model.sample import SAMPLE_SIZE
from fitline.plots import reduction
from fitline.plots.views import Arrangement, FitView, ImageFormat, ResidualView, SelectionView
from fitline.tables.json_table import json_table
from fitline.tables.roles import lone_series
from fitline.tables.table import Table

MAX_MODELS = 6  # as many as there are colours that everyone can tell apart


def _test_table(value: Any, info: ValidationInfo) -> Table:
    table = json_table(value, f"test/{info.field_name}")
    if table.n_rows > SAMPLE_SIZE:
        raise ValueError(f"should have at most {SAMPLE_SIZE:,} rows, and has {table.n_rows:,}")
    return table


class ImageOptions(Strict):
    format: ImageFormat = Field(default="svg", description="svg by default.")
    width: Annotated[int, Field(ge=280, le=2000), WholeNumber] = Field(
        default=760, description="In CSS pixels; 760 by default. A PNG has two pixels for each."
    )


class PlotQuery(ImageOptions):
    kind: Literal["fit", "residuals", "selection"] = Field(
        default="fit", description="fit by default. selection needs an automatic choice."
    )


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
        Field(min_length=1, max_length=MAX_MODELS),
        expecting(f"a list of 1 to {MAX_MODELS} model IDs"),
    ]
    test: HeldOutRows | None = None
    layout: Arrangement = Field(
        default="overlay", description="overlay by default, or a panel each."
    )


def read_request(body: Body, budget: Budget) -> PlotRequest:
    return from_json(PlotRequest, body, budget.limits)


def reduce_fit(model: Model, test: HeldOutRows | None, budget: Budget) -> FitView:
    y = lone_series(test.y, "test/y") if test and test.y else None
    return reduction.fit_view(model, test.x if test else None, y, budget)


def draw_fits(
    views: Sequence[FitView], layout: Arrangement, options: ImageOptions, budget: Budget
) -> bytes:
    from fitline.plots.drawing import fits

    return fits.draw_fits(views, layout, options.format, options.width)


def draw_residuals(view: ResidualView, options: ImageOptions, budget: Budget) -> bytes:
    from fitline.plots.drawing import residuals

    return residuals.draw_residuals(view, options.format, options.width)


def draw_selection(view: SelectionView, options: ImageOptions, budget: Budget) -> bytes:
    from fitline.plots.drawing import selection

    return selection.draw_selection(view, options.format, options.width)

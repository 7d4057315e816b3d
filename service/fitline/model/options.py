"""What a caller may say about the model to fit, and about the answer it wants."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from fitline.design.reading import DesignOptions
from fitline.errors import InvalidInputError
from fitline.fields import DEFAULT_LEVEL, Level, OneIsAList, Strict, WholeNumber, expecting
from fitline.methods.registry import MethodOptions
from fitline.model.groups.keys import GroupName
from fitline.tables.cells.options import CellOptions
from fitline.tables.files.options import ReadOptions

LevelOfTheFit = Annotated[Level, Field(description="Of intervals; by default the fit's.")]
ModelName = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]


class TrainingOptions(DesignOptions):
    diagnostics: bool = Field(default=False, description="Also return statistics for each row.")


class FitOptions(TrainingOptions, MethodOptions):
    by: Annotated[list[str], Field(max_length=20), OneIsAList] = Field(
        default_factory=list,
        description="Fit one model to each group of rows that share these columns.",
    )
    name: ModelName | None = Field(default=None, description="A label.")
    keep_sample: bool = Field(
        default=True, description="linear: false keeps no training rows, so plots show none."
    )


class PredictOptions(CellOptions):
    """What a prediction returns besides its values."""

    interval: Literal["confidence", "prediction"] | None = Field(
        default=None, description="Add bounds: for the fitted mean, or for one new reading."
    )
    level: LevelOfTheFit = DEFAULT_LEVEL
    slopes: bool = Field(
        default=False, description="Local: add the gradient, shaped like the query."
    )
    unknown: Literal["error", "null"] = Field(
        default="error", description="Refuse a level that the model has not seen, or answer null."
    )

    @model_validator(mode="after")
    def _level_is_of_an_interval(self) -> Self:
        if not self.interval and "level" in self.model_fields_set:
            raise InvalidInputError(
                'level does not apply without an interval. Set interval to "confidence" or '
                '"prediction", or leave level out.',
                "/level",
            )
        return self


class SmoothOptions(TrainingOptions, PredictOptions):
    """Joined with a local method, for a model that is used once."""


class InverseOptions(Strict):
    group: GroupName | None = None
    level: LevelOfTheFit = DEFAULT_LEVEL
    replicates: Annotated[
        int,
        Field(ge=1, le=10**9),
        WholeNumber,
        expecting(
            "one whole number from 1, for every y. Where they differ, send them as query_weights"
        ),
    ] = Field(default=1, description="How many readings each y is the mean of; 1 by default.")


class TableFitOptions(FitOptions, ReadOptions):
    y: str | None = Field(default=None, description="The column to predict; the last by default.")
    x: Annotated[list[str], OneIsAList] = Field(
        default_factory=list, description="The predictors; all others by default."
    )
    weights: str | None = Field(default=None, description="A column, or 1/x or 1/x^2.")


class TablePredictOptions(PredictOptions, ReadOptions):
    y: str | None = Field(default=None, description="A column of true values, to score against.")
    query_weights: str | None = Field(default=None, description="A column of inverse variances.")

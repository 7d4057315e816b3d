"""A model's stored form. A change that old documents do not fit needs a version and a migration."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from fitline.design.factors import AnyFactor, AnyInput
from fitline.design.training import Weighting
from fitline.fields import Level, Positive, Strict
from fitline.notices import Notice
from fitline.stored import Count, Packed

FORMAT, VERSION = "fitline-model", 2


class StoredSelection(Strict):
    candidates: Annotated[list[Positive], Field(min_length=1)]
    loo_mse: list[float | None]


class StoredReport(Strict):
    """The answer of /fit. Only what fitline reads back is fixed, so it can grow freely."""

    model_config = ConfigDict(extra="allow")

    model: str
    name: Annotated[str, Field(pattern=r"^[^\x00]*$")] | None = None
    n_used: Count
    formula: str = ""
    selection: StoredSelection | None = None
    metrics: dict[str, float | None]
    warnings: list[dict[str, Any]]


class StoredPositions(Strict):
    width: Count
    positions: list[Count]


class StoredDesign(Strict):
    factors: list[AnyFactor]
    terms: Annotated[list[Annotated[list[Count], Field(max_length=20)]], Field(min_length=1)]
    file_positions: StoredPositions | None
    # Each is a factor, then a term.
    absorbed: list[Annotated[list[Count], Field(min_length=1)]] = Field(default_factory=list)
    inputs: list[AnyInput] | None = None  # of a formula
    link: str | None = None


class StoredSample(Strict):
    x: Packed
    y: Packed
    fitted: Packed
    residuals: Packed
    quantiles: Packed
    level: Packed = Field(default="", validate_default=True)


class ModelDocument(Strict):
    """A whole model, as it is stored, exported and imported. Send it back unchanged."""

    format: Literal["fitline-model"]
    version: Literal[2]
    report: StoredReport
    diagnostics: dict[str, Packed] | None
    response: str
    level: Level
    default_level: Level
    weighting: Weighting
    design: StoredDesign
    lows: Packed
    highs: Packed
    thin: Packed | None = None
    typical: Packed | None = None
    method: Annotated[dict[str, Any], Field(description="The options that select it.")]
    state: Annotated[dict[str, Any], Field(description="What the method keeps.")]
    sample: StoredSample
    warnings: list[Notice]
    checksum: str

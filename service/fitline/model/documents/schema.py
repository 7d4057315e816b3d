"""Version 1 of a model's stored form. A change here needs a new version and a migration."""

import binascii
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PlainValidator

from fitline.model.answers import Summary
from fitline.model.model import Weighting
from fitline.model.notices import Notice, sent_as
from fitline.model.options import Level, Positive, Strict, WholeNumber
from fitline.solver.arrays import Floats

FORMAT, VERSION = "fitline-model", 1


def pack(array: Floats) -> str:
    return binascii.b2a_base64(np.ascontiguousarray(array, "<f8").data, newline=False).decode()


def _unpack(text: Any) -> Floats:
    if not isinstance(text, str):
        raise ValueError("should be base64 text")
    return np.frombuffer(binascii.a2b_base64(text, strict_mode=True), "<f8").astype(np.float64)


Packed = Annotated[
    Floats,
    sent_as(str),
    PlainValidator(_unpack, json_schema_input_type=str),
    Field(description="Little-endian float64, row by row, in base64."),
]
Count = Annotated[int, Field(ge=0, lt=2**53), WholeNumber]
Exponent = Annotated[int, Field(ge=-1000, le=1100), WholeNumber]
Spread = Annotated[float, Field(ge=0)] | None


class StoredColumn(Strict):
    name: str
    type: Literal["number", "time", "category", "ones"]
    origin: Annotated[str, Field(pattern=r"^-?[0-9]{1,18}$", description="Microseconds from 1970.")]
    levels: list[str]


class StoredLayout(Strict):
    width: Count
    positions: list[Count]


class StoredLinear(Strict):
    kind: Literal["linear"]
    degree: Annotated[Count, Field(ge=1, le=20)]
    intercept: bool
    loss: Literal["squared", "absolute", "huber"]
    centre: Packed
    exponent: list[Exponent]
    y_exponent: Exponent
    cancels: bool
    coefficients: Packed
    root: Packed | None


class StoredLocal(Strict):
    kind: Literal["lwlr", "loess"]
    degree: Annotated[Count, Field(le=2)]
    intercept: bool
    bandwidth: Annotated[list[Positive], Field(min_length=1)]
    x: Packed
    y: Packed
    weights: Packed | None
    robustness: Packed | None


class StoredSample(Strict):
    x: Packed
    y: Packed
    fitted: Packed
    residuals: Packed
    quantiles: Packed


class ModelDocument(Strict):
    """A whole model, as it is stored, exported and imported. Send it back unchanged."""

    format: Literal["fitline-model"]
    version: Literal[1]
    summary: Summary
    response: str
    level: Level
    weighting: Weighting
    sigma: Spread
    df_residual: Spread
    columns: list[StoredColumn]
    layout: StoredLayout | None
    lows: Packed
    highs: Packed
    regressor: Annotated[StoredLinear | StoredLocal, Field(discriminator="kind")]
    sample: StoredSample
    warnings: list[Notice]
    checksum: str

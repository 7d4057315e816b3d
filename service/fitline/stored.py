"""The parts of a stored model: arrays kept bit for bit, and checks that trust none of it."""

import binascii
import math
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import BaseModel, Field, PlainValidator, ValidationError

from fitline.errors import InvalidInputError, pointer_to
from fitline.fields import WholeNumber, sent_as
from fitline.solver.arrays import Floats

State = dict[str, Any]
_Part = TypeVar("_Part", bound=BaseModel)


def pack(array: Any) -> str | None:
    if array is None:
        return None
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
Spread = Annotated[float, Field(ge=0)] | None


def known(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def or_nan(value: float | None) -> float:
    return math.nan if value is None else value


def read_part(schema: type[_Part], fields: Any, *path: str) -> _Part:
    try:
        return schema.model_validate(fields)
    except ValidationError as error:
        raise damaged(pointer_to(*(*path, *error.errors()[0]["loc"])[:2])[1:]) from None


def damaged(path: str) -> InvalidInputError:
    return InvalidInputError(
        f"The model document is damaged or was edited: {path} does not fit. Export the model "
        "again, or refit it.",
        f"/{path}",
    )


def require(holds: object, path: str) -> None:
    if not holds:
        raise damaged(path)


def shaped(values: Floats, shape: tuple[int, ...], path: str) -> Floats:
    require(values.size == math.prod(shape) and np.isfinite(values).all(), path)
    return values.reshape(shape)

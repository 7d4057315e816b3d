"""The pieces from which options, answers and stored forms are declared."""

from typing import Annotated, Any, Self

import numpy as np
import orjson
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from fitline.solver.arrays import Floats


class Strict(BaseModel):
    """Unknown fields are refused, and `true` is not a number."""

    model_config = ConfigDict(
        strict=True, extra="forbid", allow_inf_nan=False, frozen=True, defer_build=True
    )

    @classmethod
    def part_of(cls, request: BaseModel) -> Self:
        """These fields of a larger request, which may also hold its data."""
        given = request.model_fields_set & cls.model_fields.keys()
        return cls.model_construct(given, **{name: getattr(request, name) for name in given})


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


def sent_as(json_type: Any) -> GetPydanticSchema:
    """Declare the JSON form of a value that stays a NumPy array until it is written."""
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(json_type))


def to_json(answer: object) -> bytes:
    """NaN and infinity become null."""
    return orjson.dumps(answer, default=np.ascontiguousarray, option=orjson.OPT_SERIALIZE_NUMPY)


def _whole(value: Any) -> Any:
    """Some languages write every number as 2.0."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _listed(value: Any) -> Any:
    """R sends a list of one as the value alone."""
    return [value] if isinstance(value, str | int | float) else value


WholeNumber = BeforeValidator(_whole)
OneIsAList = BeforeValidator(_listed)
Positive = Annotated[float, Field(gt=0)]
Values = Annotated[Floats, sent_as(list[float | None])]
NUMBER_BYTES = 20  # in JSON, as a rule
DEFAULT_LEVEL = 0.95
Level = Annotated[
    float,
    Field(gt=0, lt=1),
    expecting("a number between 0 and 1, such as 0.95"),
    Field(description="Of intervals; 0.95 by default."),
]

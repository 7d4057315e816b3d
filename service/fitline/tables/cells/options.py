"""What a user may say about cells, where they do not say it themselves."""

import re
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import Field, field_validator

from fitline.fields import OneIsAList, Strict, expecting

DURATION_FORMATS = ("%H:%M", "%M:%S")


class CellOptions(Strict):
    missing_values: Annotated[
        Annotated[list[Annotated[str, Field(max_length=100)] | float], Field(max_length=100)]
        | None,
        OneIsAList,
        expecting("up to 100 numbers or short texts"),
    ] = Field(
        default=None,
        description="Further cells that mean a missing value, such as -99.99 or n.d. Given empty, "
        "it says that numbers which look like such codes are real.",
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark of numbers written as text."
    )
    date_format: str | None = Field(
        default=None,
        max_length=100,
        description="The strptime format of dates written as text, such as %d/%m/%Y. For "
        "durations such as 12:30, it is %H:%M or %M:%S.",
    )

    @field_validator("date_format")
    @classmethod
    def _reads_what_it_writes(cls, date_format: str | None) -> str | None:
        if date_format is None or date_format in DURATION_FORMATS:
            return date_format
        moment = datetime(2024, 1, 31, tzinfo=UTC)
        try:
            usable = datetime.strptime(moment.strftime(date_format), date_format).year == 2024
        except (ValueError, re.error):
            usable = False
        if not usable:
            raise ValueError(
                "date_format must be a strptime format with a year, such as %d/%m/%Y, or for "
                "durations %H:%M or %M:%S"
            )
        if "%Z" in date_format:  # strptime accepts a zone's name and then ignores it
            raise ValueError(
                "date_format cannot use %Z: read offsets with %z, or put UTC itself in the format"
            )
        if ("%I" in date_format) != ("%p" in date_format):  # it would misread half of the day
            raise ValueError("date_format should have %I with %p, for AM and PM, or else %H alone")
        return date_format

    @property
    def of_cells(self) -> tuple[object, ...]:
        """Without the other fields of a request that includes these."""
        return self.missing_values, self.decimal, self.date_format

    @property
    def missing_texts(self) -> frozenset[str]:
        if not (given := self.missing_values):
            return frozenset()
        texts = (v.strip() if isinstance(v, str) else repr(v).removesuffix(".0") for v in given)
        return frozenset(texts) - {""}

    @property
    def codes_are_real(self) -> bool:
        return self.missing_values == [] or "" in (self.missing_values or ())

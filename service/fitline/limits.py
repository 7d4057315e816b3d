"""How much one request may ask for. Each limit is a setting."""

from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, ByteSize, ConfigDict, Field

from fitline.errors import TooLargeError

LimitName = Literal[
    "max_body_bytes",
    "max_answer_bytes",
    "max_name_length",
    "max_values",
    "max_nesting",
    "max_terms",
    "max_design_cells",
    "max_covariance_rows",
    "max_local_work",
]


def size_field(default: str, description: str) -> Any:
    return Field(default=default, validate_default=True, gt=0, description=description)


class Limits(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    max_body_bytes: ByteSize = size_field("256MiB", "largest body, and largest file once unpacked")
    max_answer_bytes: ByteSize = size_field(
        "1GiB", "largest answer or model document, and memory for all the answers in flight"
    )
    max_name_length: int = Field(
        default=1_000, gt=0, description="most characters in a model's column name or level"
    )
    max_values: int = Field(
        default=25_000_000, gt=0, description="most values in a JSON body, or cells in a file"
    )
    max_nesting: int = Field(default=32, ge=8, le=200, description="deepest nesting of JSON")
    max_terms: int = Field(default=1_000, gt=0, description="most terms in a model")
    max_design_cells: int = Field(
        default=100_000_000, gt=0, description="most rows × terms that a fit may hold in memory"
    )
    max_covariance_rows: int = Field(
        default=3_000, gt=0, description="most rows of an error covariance"
    )
    max_local_work: int = Field(
        default=10**12,
        gt=0,
        description="most work for a local fit in several predictors",
    )

    @cached_property
    def for_documents(self) -> "Limits":
        """A model's document may hold more than the request that made it."""
        most_values = 2 * max(self.max_values, Limits().max_values)
        return _ForDocuments.model_validate(dict(self) | {"max_values": most_values})

    def check(self, name: LimitName, amount: float, what: str) -> None:
        """Refuse `amount` if it is past the limit; `what` completes "… is 1,200"."""
        limit = getattr(self, name)
        if amount > limit:
            raise TooLargeError(
                f"{what} is {amount:,.0f}, past the limit of {limit:,}. "
                f"Ask for less, or raise FITLINE_{name.upper()}."
            )


class _ForDocuments(Limits):
    def check(self, name: LimitName, amount: float, what: str) -> None:
        super().check("max_answer_bytes" if name == "max_body_bytes" else name, amount, what)


class _Unlimited(Limits):
    def check(self, name: LimitName, amount: float, what: str) -> None:
        """Refuse nothing."""


NO_LIMITS = _Unlimited()  # for a caller's own machine, and for what is already stored

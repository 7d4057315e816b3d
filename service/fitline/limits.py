"""How much one request may ask for. Each limit is a setting."""

from typing import Literal

from pydantic import BaseModel, ByteSize, ConfigDict, Field

from fitline.errors import TooLargeError

LimitName = Literal[
    "max_body_bytes",
    "max_values",
    "max_nesting",
    "max_terms",
    "max_design_cells",
    "max_covariance_rows",
    "max_local_work",
]


class Limits(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    max_body_bytes: ByteSize = Field(
        default=ByteSize(256 * 2**20),
        gt=0,
        description="largest body, and largest file once unpacked",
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
        description="most work for a local fit in several predictors: rows × queries × sums",
    )

    def check(self, name: LimitName, amount: float, what: str) -> None:
        """Refuse `amount` if it is past the limit; `what` completes "… is 1,200"."""
        limit = getattr(self, name)
        if amount > limit:
            raise TooLargeError(
                f"{what} is {amount:,.0f}, past the limit of {limit:,}. "
                f"Ask for less, or raise FITLINE_{name.upper()}."
            )


class _Unlimited(Limits):
    def check(self, name: LimitName, amount: float, what: str) -> None:
        """Refuse nothing."""


NO_LIMITS = _Unlimited()  # for a caller's own machine, and for what is already stored

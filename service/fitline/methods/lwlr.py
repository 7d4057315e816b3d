"""Locally weighted linear regression: Gaussian weights of width k."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field

from fitline.design.design import Design
from fitline.design.factors import Factor
from fitline.design.periods import days_in
from fitline.errors import InvalidInputError, excerpt
from fitline.fields import Positive, WholeNumber, expecting
from fitline.methods.base import Tuning
from fitline.methods.local import LocalMethod
from fitline.methods.report import AnyFit
from fitline.solver.local import Gaussian, Search
from fitline.stored import require
from fitline.text import amount

_DURATION = r"^P(?:([\d.]+)W)?(?:([\d.]+)D)?(?:T(?:([\d.]+)H)?(?:([\d.]+)M)?(?:([\d.]+)S)?)?$"
_WIDTHS_IN_CAPTION = 4
_NEIGHBOURS = 5
_Width = Positive | Annotated[str, Field(pattern=_DURATION, max_length=40)]
KernelWidth = float | str | list[float | str]


class LwlrFit(AnyFit):
    """A local model with a Gaussian kernel."""

    model: Literal["lwlr"]
    k: KernelWidth
    neighbours: NotRequired[int]


class Lwlr(LocalMethod):
    answer = LwlrFit

    model: Literal["lwlr"] = "lwlr"
    k: Annotated[
        Literal["auto"] | _Width | Annotated[list[_Width], Field(min_length=1)],
        expecting(
            '"auto", a number above 0, a duration ("PT6H"; no months or years), or a list of them'
        ),
    ] = Field(
        default="auto",
        description="lwlr: the Gaussian kernel's width. A number, or for time a duration such as "
        '"PT6H"; a list of one for each column; or "auto" (the default), by leave-one-out error.',
    )
    neighbours: Annotated[int, Field(ge=0, le=1000), WholeNumber] | None = Field(
        default=None,
        description="lwlr: the kernel is at least half as wide as the distance to this many rows. "
        "5 with an automatic k, and 0 with a given one.",
    )

    def search(self, design: Design) -> Search:
        neighbours = _NEIGHBOURS if self.neighbours is None else self.neighbours
        return Search("gaussian", False, neighbours, list(map(id, design.factor_of_predictor)))

    def given_kernel(self, design: Design) -> Gaussian | None:
        """From one k in all, one for each column or one for each predictor."""
        if self.k == "auto":
            return None
        places = _places(design)
        widths = self.k if isinstance(self.k, list) else [self.k] * len(places)
        if len(widths) == len(places):
            widths = [width for width, factor in zip(widths, places, strict=True) if factor.width]
        elif len(widths) == len(design.factors):
            pairs = zip(widths, design.factors, strict=True)
            widths = [width for width, factor in pairs for _ in range(factor.width)]
        if len(widths) != design.n_predictors:
            raise InvalidInputError(
                f"k has {len(widths)} values and x has {len(design.factors)} column(s). "
                "Send one number, or one for each column.",
                "/k",
            )
        return Gaussian(
            tuple(map(_as_number, widths, design.factor_of_predictor)), self.neighbours or 0
        )

    def stored_kernel(self, bandwidth: list[float], neighbours: int, design: Design) -> Gaussian:
        require(len(bandwidth) == design.n_predictors, "state/bandwidth")
        return Gaussian(tuple(bandwidth), neighbours)

    def kernel_fields(self, kernel: Gaussian, design: Design) -> dict[str, Any]:
        widths = iter(map(float, kernel.k))
        listed = [next(widths) if factor.width else 1.0 for factor in _places(design)]
        chosen = kernel.k[0] if len(kernel.k) == 1 else listed
        return {"k": chosen if self.k == "auto" else self.k, "neighbours": kernel.neighbours}

    def kernel_in_words(self, kernel: Gaussian, design: Design) -> str:
        pairs = zip(kernel.k, design.factor_of_predictor, strict=True)
        widths = [amount(k, factor.unit) for k, factor in pairs]
        shown = widths[:1] if len(set(widths)) == 1 else widths
        rest = ["…"] * (len(shown) > _WIDTHS_IN_CAPTION)
        return "LWLR, k = " + ", ".join(shown[:_WIDTHS_IN_CAPTION] + rest)

    def tuning(self, kernel: Gaussian, design: Design) -> Tuning:
        if design.n_predictors == 1:
            return Tuning("k", kernel.k[0], design.factor_of_predictor[0].unit)
        return Tuning("k", None, "times each column’s own width")


def _places(design: Design) -> list[Factor]:
    """What a list of k covers: each predictor, and each column that gives none."""
    return [factor for factor in design.factors for _ in range(factor.width or 1)]


def _as_number(width: float | str, factor: Factor) -> float:
    if not isinstance(width, str):
        return width
    if factor.unit != "days":
        raise InvalidInputError(
            f"k is a duration, and {excerpt(factor.name)} is not a column of times. "
            "Send a number, or a list with one k for each column.",
            "/k",
        )
    days = days_in(width)
    if days <= 0:
        raise InvalidInputError('k must be a duration above 0, such as "PT6H".', "/k")
    return days

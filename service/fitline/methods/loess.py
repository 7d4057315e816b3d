"""LOESS: tricube weights on a share of the rows, the nearest ones."""

from typing import Annotated, Any, Literal

from pydantic import Field

from fitline.design.design import Design
from fitline.fields import Positive, expecting
from fitline.methods.base import Tuning
from fitline.methods.local import LocalMethod
from fitline.methods.report import AnyFit
from fitline.solver.local import Search, Tricube
from fitline.stored import require
from fitline.text import number


class LoessFit(AnyFit):
    """A local model with tricube weights on the nearest rows."""

    model: Literal["loess"]
    span: float


class Loess(LocalMethod):
    answer = LoessFit

    model: Literal["loess"] = "loess"
    span: Annotated[Literal["auto"] | Positive, expecting('"auto" or a number above 0')] = Field(
        default="auto",
        description='loess: the share of rows in each neighbourhood, or "auto" (the default).',
    )

    def search(self, design: Design) -> Search:
        return Search("tricube")

    def given_kernel(self, design: Design) -> Tricube | None:
        return None if self.span == "auto" else Tricube(float(self.span))

    def stored_kernel(self, bandwidth: list[float], neighbours: int, design: Design) -> Tricube:
        require(len(bandwidth) == 1, "state/bandwidth")
        return Tricube(bandwidth[0])

    def kernel_fields(self, kernel: Tricube, design: Design) -> dict[str, Any]:
        return {"span": kernel.span}

    def kernel_in_words(self, kernel: Tricube, design: Design) -> str:
        return f"LOESS, span = {number(kernel.span)}"

    def tuning(self, kernel: Tricube, design: Design) -> Tuning:
        return Tuning("span", kernel.span)

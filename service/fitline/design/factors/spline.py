"""A natural cubic spline: a smooth curve with knots at quantiles, and straight beyond the ends."""

from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, field_validator

from fitline.design.expression import Expression, call
from fitline.design.factors.base import Label
from fitline.design.factors.derived import Call, Derived
from fitline.solver.arrays import Floats
from fitline.solver.blocks import map_blocks

_MOST_TERMS = 100
_COST = 8  # in columns of plain arithmetic


class Spline(Derived):
    """Predictor j is the spline that is 1 at knot j, and 0 at the others. Knot 0 has none."""

    usage: ClassVar = {"spline": "spline(x, 5)"}
    n_arguments = (2,)

    type: Literal["spline"] = "spline"
    knots: Annotated[list[float], Field(min_length=2, max_length=_MOST_TERMS + 1)]

    @classmethod
    def called(cls, call: Call) -> Self:
        knots = np.quantile(call.values, np.linspace(0, 1, call.whole(1, _MOST_TERMS) + 1))
        if not (np.diff(knots) > 0).all():
            raise call.node.fault(
                "Its column has too many equal values for so many knots. Ask for fewer."
            )
        return cls(name=call.node.text, of=call.of, knots=knots.tolist())  # type: ignore[arg-type]

    @field_validator("knots")
    @classmethod
    def _rise(cls, knots: list[float]) -> list[float]:
        if knots != sorted(set(knots)):
            raise ValueError("should rise")
        return knots

    @property
    def labels(self) -> list[Label]:
        return [Label(f"{self.name}[{j}]", is_formula=True) for j in range(1, len(self.knots))]

    @property
    def knots_used(self) -> list[float]:
        return self.knots

    @cached_property
    def pieces(self) -> Floats:
        """(4, pieces, predictors): the cubic in the share of the way through each piece."""
        gaps, heights = np.diff(self.knots), np.eye(len(self.knots))[:, 1:]
        gaps = gaps[:, None] / gaps.mean()
        rises, bends = np.diff(heights, axis=0), np.zeros_like(heights)
        beside = np.diag(gaps[1:-1, 0], 1)
        if len(gaps) > 1:
            system = np.diag(2 * (gaps[1:] + gaps[:-1])[:, 0]) + beside + beside.T
            bends[1:-1] = np.linalg.solve(system, np.diff(rises / gaps, axis=0))
        left, right = bends[:-1] * gaps**2, bends[1:] * gaps**2
        return np.array([heights[:-1], rises - 2 * left - right, 3 * left, right - left])

    def expand(self, values: Floats, out: Floats) -> None:
        map_blocks(lambda rows: self._write_heights(values[rows], out[rows]), len(out), _COST)

    def _write_heights(self, values: Floats, out: Floats) -> None:
        knots = np.array(self.knots)
        piece = knots[1:-1].searchsorted(values)
        share = (values - knots[piece]) / np.diff(knots)[piece]
        inside = share.clip(0, 1)
        beyond = share - inside
        for column, cubic in enumerate(self.pieces.transpose(2, 0, 1)):
            out[:, column] = _height(cubic.take(piece, axis=1), inside, beyond)

    def expand_expression(self, value: Expression) -> list[Expression]:
        piece = sum((call("above", value, knot) for knot in self.knots[1:-1]), 0 * value)

        def of_piece(values: Floats) -> Expression:
            return call("pick", piece, dict(enumerate(values.tolist())))

        share = (value - of_piece(np.array(self.knots[:-1]))) / of_piece(np.diff(self.knots))
        is_past = call("above", share, 1)
        inside = (call("above", share, 0) - is_past) * share + is_past
        beyond = share - inside
        cubics = self.pieces.transpose(2, 0, 1)
        return [_height(map(of_piece, cubic), inside, beyond) for cubic in cubics]


def _height(cubic: Iterable[Any], inside: Any, beyond: Any) -> Any:
    a, b, c, d = cubic
    slope = b + inside * (2 * c + 3 * inside * d)
    return a + inside * (b + inside * (c + inside * d)) + beyond * slope

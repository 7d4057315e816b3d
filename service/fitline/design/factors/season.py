"""A season: pairs of a sine and a cosine, at a period and its halves, thirds and so on."""

import math
from itertools import starmap
from typing import Annotated, Any, ClassVar, Literal, Self, cast

import numpy as np
from pydantic import Field
from scipy.special import cosdg, sindg

from fitline.design.expression import Expression, call
from fitline.design.factors.base import Label
from fitline.design.factors.derived import Call, Derived
from fitline.design.periods import days_in
from fitline.design.syntax import quoted
from fitline.fields import Positive
from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats, Mask
from fitline.solver.cores import in_parts
from fitline.stored import Count

_MOST_PAIRS = 100
_GLIMPSE = 4096
_FEWEST_PER_WAVE = 2.05  # rows, with some room for months of unequal length
_WELL_SPREAD = 0.05  # the least mean square of any mix of the waves; 0.5 at even phases


class Season(Derived):
    usage: ClassVar = {"season": 'season(t, "P1Y", 3)'}
    n_arguments = (2, 3)
    can_be_shared = True

    type: Literal["season"] = "season"
    period: Positive
    pairs: Annotated[Count, Field(ge=1, le=_MOST_PAIRS)]

    @classmethod
    def called(cls, call: Call) -> Self:
        given = call.node.parts[1]
        if given.kind == "text" and call.of.unit != "days":
            raise given.fault("Its column holds no times, so give the period as a number.")
        period = float(given.value) if given.kind == "number" else days_in(given.value)
        if not 0 < period < np.inf:
            raise given.fault(
                'A period is a number above 0, or a duration such as "P1Y" or "PT24H".'
            )
        pairs = call.whole(2, _MOST_PAIRS, default=1)
        season = cls(name=call.node.text, of=call.of, period=period, pairs=pairs)  # type: ignore[arg-type]
        is_rising = (call.values[1:] > call.values[:-1]).all()
        places = call.values if is_rising else np.unique(call.values)
        gap = float(np.median(np.diff(places))) if len(places) > 1 else np.inf
        if (most := math.ceil(period / gap / _FEWEST_PER_WAVE) - 1) >= pairs:
            return season
        if given.kind == "number" and call.of.unit == "days":
            raise given.fault(
                f'This period is in days, and the rows are {gap:.3g} apart. A year is "P1Y".'
            )
        # Rows farther apart still carry a wave if they fall at all its phases.
        waves = np.ones((len(places[:_GLIMPSE]), 2 * pairs + 1))
        season.expand(places[:_GLIMPSE], waves[:, 1:])
        if np.linalg.eigvalsh(waves.T @ waves / len(waves))[0] > _WELL_SPREAD:
            return season
        remedy = f"Ask for at most {most} pair(s)" if most > 0 else "Use a longer period"
        raise call.node.fault(
            f"Rows that are {gap:.3g} apart cannot show so short a wave. {remedy}."
        )

    def suits(self, values: Floats) -> Mask:
        gaps = np.diff(np.sort(values))
        gaps[gaps == 0] = np.inf
        return np.asarray(self.period / np.median(gaps, axis=1) / _FEWEST_PER_WAVE > self.pairs)

    @property
    def labels(self) -> list[Label]:
        (source,), period = self.of.labels, repr(self.period).removesuffix(".0")
        name = source.name if source.is_formula else quoted(source.name)
        return [
            Label(f"{wave}({2 * turns}*pi*{name}/{period})", is_formula=True)
            for turns in range(1, self.pairs + 1)
            for wave in ("sin", "cos")
        ]

    @property
    def finest_detail(self) -> float:
        return self.period / self.pairs

    @property
    def cycle(self) -> float:
        return self.period

    def expand(self, values: Floats, out: Floats) -> None:
        in_parts(lambda rows: self._write_waves(values[rows], out[rows]), len(out), 16 * self.pairs)

    def _write_waves(self, values: Floats, out: Floats) -> None:
        degrees = np.fmod(values, self.period) / self.period * 360  # fmod is exact, even on epochs
        for pair in range(self.pairs):
            angle = degrees * (pair + 1)
            out[:, 2 * pair], out[:, 2 * pair + 1] = sindg(angle), cosdg(angle)

    def expand_expression(self, value: Expression) -> list[Expression]:
        """SQL has no fmod, so the whole periods are taken off in double-double."""
        factors: list[Any] = [(value // self.period, 0.0), (self.period, 0.0)]
        hi, lo = cast(Any, dd.multiply(*starmap(dd.Wide, factors)))
        turn = (value - hi - lo) / self.period
        angles = [turn * (2 * np.pi * (pair + 1)) for pair in range(self.pairs)]
        return [wave for angle in angles for wave in (call("sin", angle), call("cos", angle))]

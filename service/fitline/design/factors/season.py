"""A season: pairs of a sine and a cosine, at a period and its halves, thirds and so on."""

from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field
from scipy.special import cosdg, sindg

from fitline.design.factors.base import Label
from fitline.design.factors.derived import Call, Derived
from fitline.design.periods import days_in
from fitline.design.syntax import quoted
from fitline.fields import Positive
from fitline.solver.arrays import Floats
from fitline.stored import Count

_MOST_PAIRS = 100
_GLIMPSE = 1024


class Season(Derived):
    usage: ClassVar = {"season": 'season(t, "P1Y", 3)'}
    n_arguments = (2, 3)
    is_cyclic = True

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
        for values in (call.values[:_GLIMPSE], call.values):
            if (n_places := len(np.unique(np.round(values / period % 1, 9) % 1))) > 2 * pairs:
                return cls(name=call.node.text, of=call.of, period=period, pairs=pairs)  # type: ignore[arg-type]
        raise call.node.fault(
            f"The rows fall at {n_places} place(s) in the period, which carry at most "
            f"{(n_places - 1) // 2} pair(s). Ask for fewer, or use a category such as month(t)."
        )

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

    def expand(self, values: Floats, out: Floats) -> None:
        degrees = np.fmod(values, self.period) / self.period * 360  # fmod is exact, even on epochs
        for pair in range(self.pairs):
            angle = degrees * (pair + 1)
            out[:, 2 * pair], out[:, 2 * pair + 1] = sindg(angle), cosdg(angle)

"""The month, weekday or hour of a time, by its local clock if it has one, as a category."""

from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from fitline.design.expression import Expression, call
from fitline.design.factors.base import ExpressedInputs, Inputs, Label
from fitline.design.factors.derived import Call, Derived
from fitline.solver.arrays import Floats, Indices
from fitline.stored import Count
from fitline.tables.columns import MICROSECONDS_IN_DAY

Part = Literal["month", "weekday", "hour"]
NAMES = {
    "month": "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(),  # noqa: SIM905
    "weekday": "Mon Tue Wed Thu Fri Sat Sun".split(),  # noqa: SIM905
    "hour": list(map(str, range(24))),
}
_UNITS = {"month": "datetime64[M]", "weekday": "datetime64[D]", "hour": "datetime64[h]"}
_THURSDAY = 3  # 1 January 1970
_FARTHEST_DAY = 1e7
# Days hold a time only to about a microsecond, and 03:00 must not fall back into hour 2.
_SLACK = 50


class Calendar(Derived):
    usage: ClassVar = {part: f"{part}(t)" for part in NAMES}
    n_arguments = (1,)
    is_quantity = False
    takes_clock = True
    can_be_shared = True

    type: Literal["calendar"] = "calendar"
    part: Part
    seen: Annotated[list[Count], Field(min_length=1)]  # its levels, as positions in NAMES

    @classmethod
    def called(cls, call: Call) -> Self:
        if call.of.day_zero is None:
            raise call.node.fault(f"{call.node.value} needs a column of dates or times.")
        seen = np.unique(
            calendar_positions(call.node.value, call.of.day_zero, call.values)
        ).tolist()
        if len(seen) == 1:
            raise call.node.fault(f"Every row has the same {call.node.value}. Remove this term.")
        return cls(name=call.node.text, of=call.of, part=call.node.value, seen=seen)  # type: ignore[arg-type]

    @model_validator(mode="after")
    def _is_of_a_time(self) -> Self:
        if self.of.day_zero is None or max(self.seen) >= len(NAMES[self.part]):
            raise ValueError("should be a part of a time")
        return self

    @property
    def labels(self) -> list[Label]:
        return [Label(self.name, NAMES[self.part][level], True) for level in self.seen[1:]]

    @property
    def baseline(self) -> Label:
        return Label(self.name, NAMES[self.part][self.seen[0]], True)

    @property
    def finest_detail(self) -> float:
        return {"month": 56.0, "weekday": 2.0, "hour": 1 / 12}[self.part]

    @property
    def cycle(self) -> float:
        return {"month": 366.0, "weekday": 7.0, "hour": 1.0}[self.part]

    def compute(self, inputs: Inputs) -> Floats:
        """NaN for a level that the training rows did not have."""
        days, levels = self.of.compute(inputs), np.full(len(NAMES[self.part]), np.nan)
        levels[self.seen] = range(len(self.seen))
        is_dated = np.abs(days) < _FARTHEST_DAY
        positions = calendar_positions(
            self.part, self.of.day_zero or 0, np.where(is_dated, days, 0)
        )
        return np.where(is_dated, levels[positions], np.nan)

    def expand(self, values: Floats, out: Floats) -> None:
        np.equal(values[:, None], np.arange(1, len(self.seen)), out=out)
        out[np.isnan(values)] = np.nan

    def compute_expression(self, inputs: ExpressedInputs) -> Expression:
        first_day, first_time = divmod(self.of.day_zero or 0, 86_400 * 10**6)
        hours = (
            self.of.compute_expression(inputs) * MICROSECONDS_IN_DAY + (first_time + _SLACK)
        ) // 3600e6
        day = hours // 24 + first_day
        counts = {"hour": hours, "weekday": day + _THURSDAY, "month": _months(day)}
        levels = {position: float(level) for level, position in enumerate(self.seen)}
        return call("pick", counts[self.part] % len(NAMES[self.part]), levels)

    def expand_expression(self, value: Expression) -> list[Expression]:
        return [call("equals", value, level) for level in range(1, len(self.seen))]


def _months(day: Expression) -> Expression:
    """From January, of a day from 1970. Eras have 400 years, and years begin in March."""
    of_era = (day + 719_468) % 146_097
    year = (of_era - of_era // 1460 + of_era // 36_524 - of_era // 146_096) // 365
    return (5 * (of_era - 365 * year - year // 4 + year // 100) + 2) // 153 + 2


def calendar_positions(part: str, day_zero: int, days: Floats) -> Indices:
    instants = np.rint(days * MICROSECONDS_IN_DAY).astype(np.int64) + (day_zero + _SLACK)
    counts = instants.astype("datetime64[us]").astype(_UNITS[part]).astype(np.intp)
    return (counts + _THURSDAY * (part == "weekday")) % len(NAMES[part])

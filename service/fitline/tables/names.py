"""When two names of a column or a level are the same name."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from fitline.solver.caching import cached_property

_LONGEST_NORMALISED = 1000  # sorting a run of combining marks takes quadratic time
_WHOLE_WITH_POINT = re.compile(r"(-?[0-9]+)\.0+")
_ISO_TIME = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2})[Tt]?([0-9]{2}:[0-9:.]+|)[Zz]?")
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")


def name_key(name: str, match_case: bool = False) -> str:
    """What is left of a name without its spacing, its Unicode form and its letter case."""
    if name.isascii() or len(name) > _LONGEST_NORMALISED:
        return "".join((name if match_case else name.casefold()).split())
    plain = unicodedata.normalize("NFKD", name)
    plain = plain if match_case else unicodedata.normalize("NFKD", plain.casefold())
    return "".join(c for c in plain if not c.isspace() and unicodedata.category(c) != "Cf")


def level_key(level: str, match_case: bool = False) -> str:
    """A full stop after a word makes no new level, nor the .0 of a whole number, nor midnight."""
    if level.isascii() and level.isalnum():
        return level if match_case else level.lower()
    key = name_key(level, match_case)
    if time := _ISO_TIME.fullmatch(key):
        return time[1] + "".join(filter(str.isdecimal, time[2])).rstrip("0")
    if whole := _WHOLE_WITH_POINT.fullmatch(key):
        return whole[1]
    return key.removesuffix(".") if key[-2:-1].isalpha() else key


class LevelIndex:
    """Finds a level by its own spelling, then by its key, then by its value: 2.5 is "2.50"."""

    def __init__(self, levels: Sequence[str], match_case: bool = False):
        self._levels, self._match_case = levels, match_case
        self.spelt = {level: position for position, level in enumerate(levels)}

    def position(self, level: str) -> int:
        """-1 if no level matches, or several do."""
        if (position := self.spelt.get(level)) is not None:
            return position
        found = (self._positions[form] for form in self._forms(level) if form in self._positions)
        return next(found, -1)

    @cached_property
    def _positions(self) -> dict[tuple[int, object], int]:
        positions: dict[tuple[int, object], int] = {}
        for position, level in enumerate(self._levels):
            for form in self._forms(level):
                positions[form] = -1 if form in positions else position
        return positions

    def _forms(self, level: str) -> list[tuple[int, object]]:
        value = [_value(level)] if _PLAIN_NUMBER.fullmatch(level) else []
        return list(enumerate([level_key(level, self._match_case), *value]))


def _value(number: str) -> float:
    """0.10000000149011612 is a float32's 0.1, written out as a float64."""
    value = float(number)
    is_widened = len(number) > 15 and abs(value) < 1e7 and float(np.float32(value)) == value
    return float(str(np.float32(value))) if is_widened else value


@lru_cache(maxsize=8)
def default_names(count: int) -> tuple[str, ...]:
    return ("x",) if count == 1 else tuple(f"x{number}" for number in range(1, count + 1))

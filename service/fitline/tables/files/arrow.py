"""PyArrow, which ships no type annotations, and the two threads that its kernels run on."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa  # type: ignore[import-untyped]
import pyarrow.compute as pc  # type: ignore[import-untyped]

from fitline.solver.arrays import Indices, Mask

__all__ = ["Array", "distinct", "map_on_two_threads", "matches", "pa", "pc", "to_mask"]

Array: TypeAlias = Any  # an Arrow array, chunked or not

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def to_mask(flags: Array) -> Mask:
    return np.array(flags.to_numpy(zero_copy_only=False), dtype=bool)


def matches(texts: Array, pattern: str) -> Mask:
    """Which texts match the whole of an RE2 pattern."""
    return to_mask(pc.match_substring_regex(texts, f"^(?:{pattern})$"))


def distinct(texts: Array) -> tuple[list[str], Indices]:
    """The different texts in order of appearance, and each row's index among them."""
    different = pc.unique(texts)
    codes = pc.index_in(texts, value_set=different)
    return different.to_pylist(), np.asarray(codes.to_numpy(), dtype=np.intp)


def map_on_two_threads(work: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """Arrow's own pool would take every core, from the other requests too."""
    if len(items) < 2:
        return [work(item) for item in items]
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(work, items))

"""Memory that all the requests in flight share."""

from collections.abc import Iterator
from contextlib import contextmanager

from fitline.errors import BusyError

FREE_BYTES = 2**16  # for each connection, so that large requests never shut out small ones


class Allowance:
    def __init__(self, total: int, refusal: str):
        self._total, self._taken, self._refusal = total, 0, refusal

    def resize(self, old: int, new: int, *, may_refuse: bool = True) -> None:
        """One request's share. A request that is alone may have any."""
        before, after = max(old - FREE_BYTES, 0), max(new - FREE_BYTES, 0)
        others = self._taken - before
        if may_refuse and after > before and others and others + after > self._total:
            raise BusyError(f"{self._refusal} Try again shortly.")
        self._taken = others + after

    @contextmanager
    def holding(self, size: int, *, may_refuse: bool = True) -> Iterator[None]:
        self.resize(0, size, may_refuse=may_refuse)
        try:
            yield
        finally:
            self.resize(size, 0)

"""A column that repeats a few texts, held as those and each row's place among them."""

from collections.abc import Collection, Mapping

import numpy as np

from fitline.solver.arrays import Floats, Indices, Mask
from fitline.tables.cells.spelling import Mark
from fitline.tables.cells.texts import ListTexts, Packed, Texts


class CodedTexts(Texts):
    def __init__(self, few: Texts, codes: Indices):
        self._few, self._codes = few, codes

    def __len__(self) -> int:
        return len(self._codes)

    def take(self, rows: Indices) -> Texts:
        return CodedTexts(self._few, self._codes[rows])

    def _between(self, start: int, stop: int) -> Texts:
        return CodedTexts(self._few, self._codes[start:stop])

    def tolist(self) -> list[str]:
        return list(map(self._few.tolist().__getitem__, self._codes.tolist()))

    def matches(self, pattern: str) -> Mask:
        return self._few.matches(pattern)[self._codes]

    def among(self, texts: Collection[str]) -> Mask:
        return self._few.among(texts)[self._codes]

    def floats(self, mark: Mark) -> Floats:
        return self._few.floats(mark)[self._codes]

    def replace(self, changes: Mapping[str, str]) -> Texts:
        return CodedTexts(self._few.replace(changes), self._codes)

    def blank(self, rows: Mask) -> Texts:
        with_blank = ListTexts([*self._few.tolist(), ""])
        return CodedTexts(with_blank, np.where(rows, len(self._few), self._codes))

    def distinct(self) -> tuple[list[str], Indices]:
        texts, codes = self._few.distinct()
        codes, firsts = codes[self._codes], np.full(len(texts), len(self))
        np.minimum.at(firsts, codes, np.arange(len(self)))
        order = firsts.argsort()
        present = order[: np.count_nonzero(firsts < len(self))]
        return [texts[at] for at in present.tolist()], order.argsort()[codes]

    def _pack(self) -> Packed:
        return ListTexts(self.tolist()).packed

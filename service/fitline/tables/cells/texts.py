"""A column of text, and the few things that the reader does to all its cells at once.

Python serves JSON and lists, which so never wait for polars to load. `series.py` serves the rest.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fitline.solver.arrays import Floats, Indices, Mask
from fitline.solver.caching import cached_property
from fitline.tables.cells.spelling import PLAIN_WITH, Mark
from fitline.tables.line_index import count_byte

BLOCK_ROWS = 2**16


class Packed(NamedTuple):
    """The cells end to end in UTF-8, perhaps untrimmed."""

    data: bytes
    lengths: np.ndarray  # of each


class Texts(ABC):
    """Every cell counts as trimmed, and as empty where there is nothing."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, rows: Indices) -> "Texts": ...

    @abstractmethod
    def _between(self, start: int, stop: int) -> "Texts": ...

    @abstractmethod
    def tolist(self) -> list[str]: ...

    @abstractmethod
    def matches(self, pattern: str) -> Mask:
        """Which cells match as a whole."""

    @abstractmethod
    def among(self, texts: Collection[str]) -> Mask: ...

    def some(self, rows: Sequence[int]) -> list[str]:
        """The texts of a few rows."""
        return self.take(np.array(rows, np.intp)).tolist()

    def empty(self) -> Mask:
        return self.among([""])

    def count(self, sign: str) -> int:
        """How often an ASCII sign occurs in all the cells."""
        byte, each = sign.encode(), (block.packed.data for block in self.blocks())
        return sum(count_byte(data, byte) for data in each if byte in data)

    def is_ascii(self) -> bool:
        return all(block.packed.data.isascii() for block in self.blocks())

    def blocks(self) -> "list[Texts]":
        """Of `BLOCK_ROWS` each, which stay in cache. Each is packed only once."""
        return self._long_blocks if len(self) > BLOCK_ROWS else [self] * bool(len(self))

    @cached_property
    def _long_blocks(self) -> "list[Texts]":
        return [self._between(at, at + BLOCK_ROWS) for at in range(0, len(self), BLOCK_ROWS)]

    @abstractmethod
    def floats(self, mark: Mark) -> Floats:
        """The cells that are written as a program would, like -1.5e3. Others are not finite."""

    @abstractmethod
    def replace(self, changes: Mapping[str, str]) -> "Texts":
        """Replace pieces of text, all in one pass. Of two that start alike, the first counts."""

    @abstractmethod
    def blank(self, rows: Mask) -> "Texts": ...

    @abstractmethod
    def distinct(self) -> tuple[list[str], Indices]:
        """The different texts in order of appearance, and each row's index among them."""

    @cached_property
    def packed(self) -> Packed:
        return self._pack()

    @abstractmethod
    def _pack(self) -> Packed: ...


class ListTexts(Texts):
    def __init__(self, cells: list[str] | np.ndarray):
        """An array of any type is written out only when its text is needed."""
        self._cells = cells

    @cached_property
    def _texts(self) -> list[str]:
        cells = self._cells
        if isinstance(cells, list):
            return list(map(str.strip, cells))
        if cells.dtype.kind == "S":
            return [cell.decode(errors="replace").strip() for cell in cells.tolist()]
        texts = np.where(cells, "true", "false") if cells.dtype == bool else cells.astype(str)
        return list(np.where(cells != cells, "", texts).tolist())

    def __len__(self) -> int:
        return len(self._cells)

    def take(self, rows: Indices) -> Texts:
        cells = self._cells
        return ListTexts(
            [cells[i] for i in rows.tolist()] if isinstance(cells, list) else cells[rows]
        )

    def _between(self, start: int, stop: int) -> Texts:
        return ListTexts(self._cells[start:stop])

    def tolist(self) -> list[str]:
        return self._texts

    def matches(self, pattern: str) -> Mask:
        return np.array(list(map(bool, map(re.compile(pattern).fullmatch, self._texts))), bool)

    def among(self, texts: Collection[str]) -> Mask:
        return np.array([text in texts for text in self._texts], bool)

    def floats(self, mark: Mark) -> Floats:
        is_plain = re.compile(PLAIN_WITH[mark]).fullmatch
        return np.array(
            [float(t.replace(mark, ".") if is_plain(t) else "nan") for t in self._texts]
        )

    def replace(self, changes: Mapping[str, str]) -> Texts:
        pattern = re.compile("|".join(map(re.escape, changes)))
        return ListTexts([pattern.sub(lambda found: changes[found[0]], t) for t in self._texts])

    def blank(self, rows: Mask) -> Texts:
        return ListTexts(["" if gone else t for t, gone in zip(self._texts, rows, strict=True)])

    def distinct(self) -> tuple[list[str], Indices]:
        codes = {text: code for code, text in enumerate(dict.fromkeys(self._texts))}
        return list(codes), np.fromiter(map(codes.__getitem__, self._texts), np.intp, len(self))

    def _pack(self) -> Packed:
        cells = self._cells
        is_bytes = isinstance(cells, np.ndarray) and cells.dtype.kind == "S"
        if is_bytes and b"\0" not in (data := np.asarray(cells).tobytes()):  # so none is padded
            return Packed(data, np.full(len(cells), len(data) // len(cells)))
        texts = cells if isinstance(cells, list) else self._texts
        # The ends of the cells are found far sooner in their bytes than by asking each.
        parted = ("\0".join(texts) + "\0").encode(errors="replace")
        if len(ends := np.flatnonzero(np.frombuffer(parted, np.uint8) == 0)) == len(texts):
            return Packed(parted.replace(b"\0", b""), np.diff(ends, prepend=-1) - 1)
        each = [text.encode(errors="replace") for text in texts]
        return Packed(b"".join(each), np.array(list(map(len, each)), np.intp))

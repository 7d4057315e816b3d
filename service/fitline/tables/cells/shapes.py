"""Cells grouped by their shape, which is their text with every digit a 0: 00.00.0000.

A million dates have a handful of shapes. A pattern reads each shape once, to find where its fields
stand, and the digits of all its cells are then added up together.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fitline.solver.arrays import Indices
from fitline.tables.cells.spelling import to_ascii
from fitline.tables.cells.texts import ListTexts, Texts

_LONGEST = 100  # bytes; a longer cell is no date and no duration
_BLOCK_ROWS = 32_768  # which stay in the cache
_TO_SHAPE = bytes.maketrans(b"123456789", b"0" * 9)

Whole = NDArray[np.int32]


@dataclass(frozen=True)
class Block:
    shape: str
    rows: Indices | slice
    characters: NDArray[np.uint8]  # (bytes of a cell, cells)

    @classmethod
    def trimmed(cls, shape: bytes, rows: Indices | slice, characters: NDArray[np.uint8]) -> Self:
        return cls(shape.strip().decode(), rows, characters[len(shape) - len(shape.lstrip()) :])

    def field(self, start: int, stop: int) -> Whole:
        """The number, of up to 7 digits, that each cell has at these characters of the shape."""
        first = len(self.shape[:start].encode())
        number = np.zeros(self.characters.shape[1], np.int32)
        for digits in self.characters[first : first + stop - start]:
            number *= 10
            number += digits
        number -= ord("0") * (10 ** (stop - start) // 9)
        return number

    def microseconds(self, start: int, stop: int) -> Whole:
        """The same, for the digits after the decimal mark of the seconds."""
        stop = min(stop, start + 6)
        return self.field(start, stop) * np.int32(10 ** (6 - (stop - start)))


def blocks_by_shape(texts: Texts) -> Iterator[Block]:
    """Empty and very long cells are in no block."""
    data, lengths = texts.packed()
    if not data.isascii():
        data, lengths = ListTexts(list(map(to_ascii, texts.tolist()))).packed()
    characters = np.frombuffer(data, np.uint8)
    width = int(lengths[0]) if len(lengths) else 0
    if 0 < width <= _LONGEST and (lengths == width).all():
        yield from _blocks_of_one_length(characters.reshape(-1, width), None)
        return
    starts = np.cumsum(lengths) - lengths
    for width in (np.flatnonzero(np.bincount(lengths[lengths <= _LONGEST])[1:]) + 1).tolist():
        rows = np.flatnonzero(lengths == width)
        yield from _blocks_of_one_length(sliding_window_view(characters, width)[starts[rows]], rows)


def _blocks_of_one_length(cells: NDArray[np.uint8], rows: Indices | None) -> Iterator[Block]:
    width = cells.shape[1]
    for start in range(0, len(cells), _BLOCK_ROWS):
        part = cells[start : start + _BLOCK_ROWS]
        stop = start + len(part)
        characters = np.ascontiguousarray(part.T)
        shape = part[0].tobytes().translate(_TO_SHAPE)
        ranges = characters.min(axis=1).tobytes() + characters.max(axis=1).tobytes()
        if ranges.translate(_TO_SHAPE) == 2 * shape:
            yield Block.trimmed(
                shape, slice(start, stop) if rows is None else rows[start:stop], characters
            )
            continue
        shapes = np.frombuffer(part.tobytes().translate(_TO_SHAPE), f"V{width}")
        different, codes, counts = np.unique(shapes, return_inverse=True, return_counts=True)
        groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(counts)[:-1])
        for each, group in zip(different, groups, strict=True):
            at = start + group if rows is None else rows[start + group]
            yield Block.trimmed(each.tobytes(), at, characters[:, group])

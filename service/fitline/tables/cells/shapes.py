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
    for start in range(0, len(texts), _BLOCK_ROWS):
        rows = np.arange(start, min(start + _BLOCK_ROWS, len(texts)))
        data, lengths = texts.packed(slice(start, start + len(rows)))
        if not data.isascii():
            data, lengths = ListTexts(list(map(to_ascii, texts.take(rows).tolist()))).packed(
                slice(None)
            )
        characters = np.frombuffer(data, np.uint8)
        if 0 < lengths.min() == lengths.max() <= _LONGEST:
            yield from _blocks_of_one_length(characters.reshape(len(rows), -1), rows)
            continue
        starts = np.cumsum(lengths) - lengths
        for width in np.unique(lengths[(lengths > 0) & (lengths <= _LONGEST)]).tolist():
            cells = sliding_window_view(characters, width)[starts[lengths == width]]
            yield from _blocks_of_one_length(cells, rows[lengths == width])


def _blocks_of_one_length(cells: NDArray[np.uint8], rows: Indices) -> Iterator[Block]:
    characters = np.ascontiguousarray(cells.T)
    lowest, highest = (
        end(axis=1).tobytes().translate(_TO_SHAPE) for end in (characters.min, characters.max)
    )
    if lowest == highest:
        is_a_run = rows[-1] - rows[0] == len(rows) - 1
        yield Block.trimmed(lowest, slice(rows[0], rows[-1] + 1) if is_a_run else rows, characters)
        return
    shapes = np.frombuffer(cells.tobytes().translate(_TO_SHAPE), f"V{cells.shape[1]}")
    different, codes, counts = np.unique(shapes, return_inverse=True, return_counts=True)
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(counts)[:-1])
    for shape, group in zip(different, groups, strict=True):
        yield Block.trimmed(shape.tobytes(), rows[group], characters[:, group])

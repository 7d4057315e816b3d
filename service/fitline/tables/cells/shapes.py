"""Cells grouped by their shape, which is their text with every digit a 0: 00.00.0000.

A million dates have a handful of shapes. A pattern reads each shape once, to find where its fields
stand, and the digits of all its cells are then added up together.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fitline.solver.arrays import Indices
from fitline.solver.cores import in_parts
from fitline.tables.cells.spelling import to_ascii
from fitline.tables.cells.texts import ListTexts, Texts

_TYPICAL_BYTES = 10
_LONGEST = 100  # bytes; a longer cell is no date and no duration
_BLOCK_ROWS = 32_768  # which stay in the cache
_MOST_SHAPES = 1000  # among those rows; dates that people write have far fewer
_TO_SHAPE = bytes.maketrans(b"123456789", b"0" * 9)

Whole = NDArray[np.int32]


@dataclass(frozen=True)
class Block:
    found: re.Match[str]  # the pattern, in the shape without its margins
    rows: Indices
    characters: NDArray[np.uint8]  # (bytes of a cell, cells)

    @property
    def shape(self) -> str:
        return self.found.string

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


def read_by_shape(texts: Texts, pattern: re.Pattern[str], read: Callable[[Block], None]) -> None:
    """Only the cells whose shape matches are in a block. Several blocks may be read at once."""
    starts = range(0, len(texts), _BLOCK_ROWS)

    def read_some(some: slice) -> None:
        for start in starts[some]:
            rows = np.arange(start, min(start + _BLOCK_ROWS, len(texts)))
            groups = (_by_shape(*group, pattern) for group in _by_length(texts, rows))
            for block in islice(chain.from_iterable(groups), _MOST_SHAPES):
                read(block)

    in_parts(read_some, len(starts), _BLOCK_ROWS * _TYPICAL_BYTES)


def _by_length(texts: Texts, rows: Indices) -> Iterator[tuple[NDArray[np.uint8], Indices]]:
    data, lengths = texts.packed(slice(rows[0], rows[-1] + 1))
    if not data.isascii():
        data, lengths = ListTexts([*map(to_ascii, texts.take(rows).tolist())]).packed(slice(None))
    characters = np.frombuffer(data, np.uint8)
    if 0 < lengths.min() == lengths.max() <= _LONGEST:
        yield characters.reshape(len(rows), -1), rows
        return
    starts = np.cumsum(lengths) - lengths
    for width in np.unique(lengths[(lengths > 0) & (lengths <= _LONGEST)]).tolist():
        has_it = lengths == width
        yield sliding_window_view(characters, width)[starts[has_it]], rows[has_it]


def _by_shape(cells: NDArray[np.uint8], rows: Indices, pattern: re.Pattern[str]) -> Iterator[Block]:
    characters = np.ascontiguousarray(cells.T)
    lowest = characters.min(axis=1).tobytes().translate(_TO_SHAPE)
    if lowest == characters.max(axis=1).tobytes().translate(_TO_SHAPE):
        shapes, codes = [lowest], None
    else:
        each = np.frombuffer(cells.tobytes().translate(_TO_SHAPE), f"V{cells.shape[1]}")
        different, codes = np.unique(each, return_inverse=True)
        shapes = different.tolist()
    for code, shape in enumerate(shapes):
        if found := pattern.fullmatch(shape.strip().decode()):
            picked = slice(None) if codes is None else np.flatnonzero(codes == code)
            margin = len(shape) - len(shape.lstrip())
            yield Block(found, rows[picked], characters[margin:, picked])

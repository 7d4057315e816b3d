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
from fitline.solver.ranges import column_ranges
from fitline.tables.cells.spelling import to_ascii
from fitline.tables.cells.texts import BLOCK_ROWS, ListTexts, Packed, Texts

_LONGEST = 100  # bytes; a longer cell is no date and no duration
_TYPICAL_BYTES, _WORD = 10, 8
_MOST_SHAPES = 1000  # in a block of rows; dates that people write have far fewer
_TO_SHAPE = bytes.maketrans(b"123456789", b"0" * 9)

Whole = NDArray[np.int32]


@dataclass(frozen=True)
class Block:
    found: re.Match[str]  # the pattern, in the shape without its margins
    rows: Indices | slice
    characters: NDArray[np.uint8]  # (cells, bytes of a cell)

    @property
    def shape(self) -> str:
        return self.found.string

    def field(self, start: int, stop: int) -> Whole:
        """The number, of up to 7 digits, that each cell has at these characters of the shape."""
        first = len(self.shape[:start].encode())
        number = np.zeros(len(self.characters), np.int32)
        if is_odd := (stop - start) % 2:
            number += self.characters[:, first] & 15
        for at in range(first + is_odd, first + stop - start, 2):
            # Two digits are read as one word, in which a product brings ten times the first down.
            pairs = self.characters[:, at : at + 2].view("<u2")[:, 0].copy()
            pairs &= 0x0F0F
            pairs *= 10 << 8 | 1
            pairs >>= 8
            if at > first:
                number *= 100
            number += pairs
        return number

    def microseconds(self, start: int, stop: int) -> Whole:
        """The same, for the digits after the decimal mark of the seconds."""
        stop = min(stop, start + 6)
        return self.field(start, stop) * np.int32(10 ** (6 - (stop - start)))


def read_by_shape(texts: Texts, pattern: re.Pattern[str], read: Callable[[Block], None]) -> None:
    """Only the cells whose shape matches are in a block. Several blocks may be read at once."""
    starts, blocks = range(0, len(texts), BLOCK_ROWS), texts.blocks()

    def read_some(some: slice) -> None:
        for start, cells in zip(starts[some], blocks[some], strict=True):
            rows, own = slice(start, start + len(cells)), cells.packed
            if not own.data.isascii():
                own = ListTexts([*map(to_ascii, cells.tolist())]).packed
            groups = (_by_shape(*group, pattern) for group in _by_length(own, rows))
            for block in islice(chain.from_iterable(groups), _MOST_SHAPES):
                read(block)

    in_parts(read_some, len(starts), BLOCK_ROWS * _TYPICAL_BYTES)


def _by_length(cells: Packed, rows: slice) -> Iterator[tuple[NDArray[np.uint8], Indices | slice]]:
    data, lengths = cells
    characters = np.frombuffer(data, np.uint8)
    if 0 < lengths.min() == lengths.max() <= _LONGEST:
        yield characters.reshape(len(lengths), -1), rows
        return
    starts = np.cumsum(lengths, dtype=np.intp) - lengths
    counts = np.bincount(lengths[(lengths > 0) & (lengths <= _LONGEST)])
    for width in np.flatnonzero(counts).tolist():
        own = np.flatnonzero(lengths == width)
        yield sliding_window_view(characters, width)[starts[own]], own + rows.start


def _by_shape(
    cells: NDArray[np.uint8], rows: Indices | slice, pattern: re.Pattern[str]
) -> Iterator[Block]:
    lowest, highest = (ends.tobytes().translate(_TO_SHAPE) for ends in column_ranges(cells))
    if lowest == highest:
        shapes, codes = [lowest], None
    else:
        varying = [at for at, low in enumerate(lowest) if low != highest[at]]
        # Words sort far faster than strings do.
        marks = cells.take(varying + varying[:1] * (_WORD - len(varying)), axis=1)
        kind = np.uint64 if len(varying) <= _WORD else f"V{len(varying)}"
        each = np.frombuffer(marks.tobytes().translate(_TO_SHAPE), kind)
        codes = np.unique(each).searchsorted(each)
        examples = np.empty(codes.max() + 1, np.intp)
        examples[codes] = np.arange(len(codes))
        shapes = [cell.tobytes().translate(_TO_SHAPE) for cell in cells[examples]]
        rows = np.r_[rows]
    for code, shape in enumerate(shapes):
        if found := pattern.fullmatch(shape.strip().decode()):
            margin = len(shape) - len(shape.lstrip())
            if codes is None or isinstance(rows, slice):
                yield Block(found, rows, cells[:, margin:])
            else:
                own = np.flatnonzero(codes == code)
                yield Block(found, rows[own], cells.take(own, axis=0)[:, margin:])

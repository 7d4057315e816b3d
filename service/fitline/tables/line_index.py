"""Where the lines of a text are, from one quick count of its line feeds."""

from copy import copy

import numpy as np

from fitline.solver.arrays import Indices
from fitline.solver.cores import in_parts

_BLOCK = 2**10  # bytes. Eight counts of up to 128 then add up side by side in one word
_PIECE = 2**18


class LineIndex:
    """Lines count from 1, as an editor shows them."""

    def __init__(self, text: bytes):
        self.text = text
        self._before = np.append(0, _line_feeds_by_block(text).cumsum())
        self.n_line_ends, self.has_quotes = int(self._before[-1]), b'"' in text

    def start_of(self, line: int) -> int:
        """The end of the text, for a line beyond it."""
        if not 1 < line <= self.n_line_ends + 1:
            return len(self.text) * (line > 1)
        block = int(self._before.searchsorted(line - 1)) - 1
        start, n_passed = block * _BLOCK, line - 1 - int(self._before[block])
        some = self.text[start : start + _BLOCK]
        return start + len(some) - len(some.split(b"\n", n_passed)[-1])

    def before(self, line: int) -> "LineIndex":
        """Of the text above a line."""
        above = copy(self)
        above.text = self.text[: self.start_of(line)]
        above.n_line_ends = min(self.n_line_ends, line - 1)
        return above

    def line(self, number: int) -> bytes:
        """Without its line feed."""
        start = self.start_of(number)
        return self.text[start : end if (end := self.text.find(b"\n", start)) >= 0 else None]


def holds(text: bytes, piece: bytes, start: int = 0) -> bool:
    """A single byte is looked for ten times faster, and one of them is most often absent."""
    return all(text.find(part, start) >= 0 for part in (*piece, piece))


def count_byte(text: bytes | memoryview, byte: bytes) -> int:
    """Several times faster than `text.count`."""
    if isinstance(text, bytes) and len(text) <= 8 * _BLOCK:
        return text.count(byte)
    characters, starts = np.frombuffer(text, np.uint8), range(0, len(text), _PIECE)
    return sum(int(np.count_nonzero(characters[at : at + _PIECE] == byte[0])) for at in starts)


def _line_feeds_by_block(text: bytes) -> Indices:
    characters, lanes = np.frombuffer(text, np.uint8), np.zeros(-(-len(text) // _BLOCK), np.uint64)
    starts = range(0, len(text), _PIECE)

    def count(some: slice) -> None:
        found = np.zeros(min(_PIECE, len(lanes) * _BLOCK), bool)
        for start in starts[some]:
            piece = characters[start : start + _PIECE]
            own = lanes[start // _BLOCK :][: _PIECE // _BLOCK]
            np.equal(piece, ord("\n"), out=found[: len(piece)])
            found[len(piece) :] = False
            found.view(np.uint64).reshape(-1, _BLOCK // 8)[: len(own)].sum(axis=1, out=own)

    in_parts(count, len(starts), _PIECE // 8)
    return np.asarray(lanes.view(np.uint8).reshape(-1, 8) @ np.ones(8, np.intp))

"""One column as the file holds it, before anyone has said what it means."""

from functools import cached_property
from itertools import accumulate

import numpy as np

from fitline.solver.arrays import Floats, Mask
from fitline.tables.files.arrow import Array, map_on_two_threads, matches, pa, pc, to_mask
from fitline.tables.files.cells.spelling import MISSING, to_ascii

_SAMPLE_SIZE = 200
_ROWS_WORTH_A_THREAD = 50_000


class BadCellsError(Exception):
    """Cells that cannot be read. The table, which knows their lines, words the refusal."""

    def __init__(self, bad: Mask, cause: str, remedy: str):
        super().__init__(cause)
        self.rows = np.flatnonzero(bad)
        self.cause = cause  # completes "'abc' …"
        self.remedy = remedy


class Cells:
    def __init__(self, values: Array, stored: Mask | None = None):
        """`values` is a chunked array of text without nulls, or of Parquet's numbers.

        `stored` marks the cells that the file holds as numbers or dates. Their text is ours, so
        that no decimal mark or date format of the user's applies to it.
        """
        self.values = values
        self.stored = np.zeros(len(values), bool) if stored is None else stored
        # The commonest column by far needs no trimming and no pattern.
        self.plain_numbers = _plain_numbers(values)

    def __len__(self) -> int:
        return len(self.values)

    def keep(self, rows: Mask) -> "Cells":
        return Cells(self.values.filter(rows), self.stored[rows])

    @cached_property
    def texts(self) -> Array:
        """Each cell as trimmed text, empty where there is nothing."""
        return _as_text(self.values)

    def text(self, row: int) -> str:
        return self.slice(row, row + 1)[0]

    def slice(self, start: int, stop: int | None) -> list[str]:
        return list(_as_text(self.values[start:stop]).to_pylist())

    @cached_property
    def ascii_texts(self) -> Array:
        """The texts, with ASCII in place of full-width digits, true minus signs and the like."""
        if to_mask(pc.string_is_ascii(self.texts)).all():
            return self.texts
        return pa.chunked_array([map(to_ascii, self.texts.to_pylist())], pa.string())

    @cached_property
    def missing(self) -> Mask:
        """The cells that hold no value, if this is a column of numbers or times."""
        if self.plain_numbers is not None:
            return np.isnan(self.plain_numbers)
        return matches(self.texts, MISSING)

    def empty(self) -> Mask:
        return to_mask(pc.equal(self.texts, ""))

    def sample(self, among: Mask | None = None) -> list[str]:
        """Texts of cells that are not missing, from all along the column."""
        rows = np.flatnonzero(~self.missing if among is None else among & ~self.missing)
        if len(rows) > _SAMPLE_SIZE:
            rows = rows[np.linspace(0, len(rows) - 1, _SAMPLE_SIZE).astype(np.intp)]
        # Arrow's `take` would first copy the whole column into one chunk.
        picked = pa.array([self.values[row].as_py() for row in rows.tolist()], self.values.type)
        return [to_ascii(text) for text in _as_text(picked).to_pylist()]


def _as_text(values: Array) -> Array:
    return pc.utf8_trim_whitespace(pc.fill_null(values.cast(pa.string()), ""))


def _plain_numbers(values: Array) -> Floats | None:
    """The column's numbers, if all are finite and written as a program would: -1.5e3."""
    numbers = np.empty(len(values))
    is_text = pa.types.is_string(values.type)

    def convert(job: tuple[Array, int]) -> bool:
        chunk, start = job
        part = chunk.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        numbers[start : start + len(part)] = part
        return bool(np.isfinite(part).all() if is_text else not np.isinf(part).any())

    starts = accumulate(map(len, values.chunks), initial=0)
    jobs = list(zip(values.chunks, starts, strict=False))
    run = map_on_two_threads if len(values) >= _ROWS_WORTH_A_THREAD else map
    try:
        return numbers if all(run(convert, jobs)) else None
    except pa.ArrowInvalid:
        return None

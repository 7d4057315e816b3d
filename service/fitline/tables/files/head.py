"""The first rows of a file, from which its delimiter and its layout are told."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from fitline.errors import UnreadableTableError
from fitline.tables.files.cells.spelling import CellKind, kind_of

MAX_COLUMNS = 16_384  # as many as a spreadsheet has
_HEAD_ROWS = 200
_HEAD_CELLS = 20_000  # past these, a wide table gets by with fewer rows
_FEWEST_HEAD_ROWS = 20
_FURTHEST_START = 20_000  # rows of nothing or of comments, after which a file counts as empty


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]  # trimmed

    @cached_property
    def kinds(self) -> list[CellKind]:
        return [kind_of(cell) for cell in self.cells]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def extent(self) -> int:
        """How many cells there are up to the last filled one."""
        return max((index + 1 for index, cell in enumerate(self.cells) if cell), default=0)

    @property
    def has_values(self) -> bool:
        return "number" in self.kinds or "time" in self.kinds

    @property
    def is_comment(self) -> bool:
        first = self.cells[0]
        lone = self.filled == 1 and first.startswith(("#", "```")) and kind_of(first) == "text"
        return lone or first.startswith("# ")


def take_head(rows: Iterable[Row], header: bool | int | None) -> list[Row]:
    """Enough of the first filled rows to tell titles from data."""
    head = []
    n_rows = n_cells = 0
    for row in islice(rows, _FURTHEST_START):
        check_width(len(row.cells))
        if not row.filled:
            continue
        head.append(row)
        if row.line >= (header or 0) and not row.is_comment:
            n_rows += 1
            n_cells += len(row.cells)
        if n_rows >= (_HEAD_ROWS if n_cells < _HEAD_CELLS else _FEWEST_HEAD_ROWS):
            break
    return head


def check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise UnreadableTableError(
            f"A row has {n_columns:,} cells, and a table may have {MAX_COLUMNS:,} columns. "
            "Put each observation in a row of its own."
        )


def lower_half(head: Sequence[Row]) -> list[Row]:
    """The rows least likely to be titles."""
    rows = [row for row in head if not row.is_comment] or list(head)
    return rows[len(rows) // 2 :]

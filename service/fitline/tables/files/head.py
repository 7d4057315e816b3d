"""The rows at either end of a file, from which its delimiter and its layout are told."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from fitline.errors import UnreadableTableError
from fitline.solver.caching import cached_property
from fitline.tables.cells.spelling import VALUE_KINDS, CellKind, are_plain, kind_of

MAX_COLUMNS = 16_384  # as many as a spreadsheet has
YEARS = 1700, 2200  # a nameless column within these means something
_HEAD_ROWS = 200
_HEAD_CELLS = 20_000  # past these, a wide table gets by with fewer rows
_FEWEST_HEAD_ROWS = 20
_FURTHEST_START = 20_000  # rows of nothing or of comments, after which a file counts as empty
_RULE = re.compile(r"[-=_+:| ]*[-=_]{3}[-=_+:| ]*")


@dataclass
class Row:
    line: int
    cells: list[str]  # trimmed
    gaps: frozenset[str] = frozenset()  # what the user calls a missing value
    is_remark: bool = False  # a comment that only its line, and not its cells, shows to be one
    starts_quoted: bool = False
    n_lines: int = 1  # more, if a quoted cell has line breaks

    @cached_property
    def kinds(self) -> list[CellKind]:
        if self.gaps.isdisjoint(self.cells) and are_plain(self.cells):
            return ["number"] * len(self.cells)
        return ["gap" if cell in self.gaps else kind_of(cell) for cell in self.cells]

    def of_kind(self, wanted: CellKind) -> list[str]:
        return [cell for cell, kind in zip(self.cells, self.kinds, strict=True) if kind == wanted]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def extent(self) -> int:
        """How many cells there are up to the last filled one."""
        return max((index + 1 for index, cell in enumerate(self.cells) if cell), default=0)

    @cached_property
    def n_values(self) -> int:
        return sum(map(self.kinds.count, VALUE_KINDS))

    @cached_property
    def is_comment(self) -> bool:
        first = self.cells[0]
        lone = first.startswith(("#", "```")) and self.filled == 1 and self.kinds[0] == "text"
        return lone or first.startswith("# ") or self.is_remark

    @cached_property
    def is_rule(self) -> bool:
        """A line drawn with dashes or the like."""
        return bool(_RULE.fullmatch(" ".join(self.cells)[:200])) and "gap" not in self.kinds


def take_head(rows: Iterable[Row], first_line: int = 0) -> list[Row]:
    """Enough of the first filled rows to tell titles from data, which start below `first_line`."""
    head = []
    n_rows = n_cells = 0
    for row in islice(rows, _FURTHEST_START):
        check_width(len(row.cells))
        if not row.filled:
            continue
        head.append(row)
        if row.line >= first_line and not row.is_comment:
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


def core(head: Sequence[Row]) -> list[Row]:
    """The rows least likely to be titles or notes: the later ones of the shape with most values."""
    rows = [row for row in head if not row.is_comment and not row.is_rule] or list(head)
    n_values: Counter[int] = Counter()
    for row in reversed(rows):  # so that a tie goes to the later shape
        n_values[len(row.cells)] += row.n_values
    with_values = [row for row in rows if row.n_values]
    if len(with_values) > 2 or 4 * len(with_values) >= len(rows) > 0:  # else a table of text
        ((width, _),) = n_values.most_common(1)
        last = next(row for row in reversed(with_values) if len(row.cells) == width)
        rows = [row for row in rows if len(row.cells) == width and row.line <= last.line]
    return rows[len(rows) // 2 :]


def usual_width(rows: Sequence[Row]) -> int:
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda width: (counts[width], width))

"""Warnings about the lines of a file that are not rows of its table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from fitline.errors import MAX_FAULTS
from fitline.model.notices import Notice, notice

if TYPE_CHECKING:
    from fitline.tables.files.table import FileTable


def skipped_lines(table: "FileTable") -> list[Notice]:
    """A plain title above a header is no row. Any other line left out might have been one."""
    header_line = table.reading.header_line or 0
    below = [line for line in table.reading.skipped_lines if line > header_line]
    return _warning(
        table,
        table.rowlike_titles,
        f"Left out above the names on {table.line_word} {header_line}, though wide enough to be "
        "part of the table",
        " If the names are among them, set `header`.",
    ) + _warning(table, below, "Left out as titles or comments")


def empty_rows(table: "FileTable") -> list[Notice]:
    """For answers that are matched to the rows by position."""
    return _warning(table, table.empty_lines.tolist(), "Left out as empty, with no prediction")


def _warning(
    table: "FileTable", lines: Sequence[int], cause: str, remedy: str = ""
) -> list[Notice]:
    if not lines:
        return []
    shown = ", ".join(map(str, lines[:MAX_FAULTS]))
    rest = f" and {len(lines) - MAX_FAULTS:,} more" if len(lines) > MAX_FAULTS else ""
    word = table.line_word + "s" * (len(lines) > 1)
    return notice("rows_dropped", f"{cause}: {word} {shown}{rest}.{remedy}")

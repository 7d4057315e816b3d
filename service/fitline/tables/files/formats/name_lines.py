"""Lines of names that do not split as the data below them do."""

import re
from dataclasses import replace

from fitline.errors import UnreadableTableError, excerpt
from fitline.tables.files.head import Row, core, usual_width

# In order, so that the names of "# dose (mg), time (h)" stay whole.
_SEPARATORS = (re.compile("[,;\t]"), re.compile(r"\s+"))
_COMMENT_SIGN = re.compile("^[#%/;! ]+")


def with_names_aligned(head: list[Row], delimiter: str, header: bool | int | None) -> list[Row]:
    """Mend the line just above the data, if that gives each column one name."""
    width = usual_width(core(head)) if head else 0
    start = next((i for i, r in enumerate(head) if len(r.cells) == width and not r.is_comment), 0)
    if header is False or not start or not head[start].n_values:
        return head
    above = head[start - 1]
    cells = _of_comment(above, head[start].extent) or _over_row_names(
        above, head[start:], delimiter, header
    )
    if cells is None or (names := replace(above, cells=cells)).n_values:
        return head
    return [*head[: start - 1], names, *head[start:]]


def _of_comment(row: Row, width: int) -> list[str] | None:
    """As NumPy writes them: `# conc abs`, whatever separates the data."""
    if not row.is_comment or row.filled > 1 or width < 2 or row.cells[0].startswith("`"):
        return None
    words = _COMMENT_SIGN.sub("", row.cells[0])
    for separator in _SEPARATORS:
        name, *others = (word.strip() for word in separator.split(words))
        if len(others) + 1 == width:
            return [f"# {name}", *others]
    return None


def _over_row_names(
    row: Row, data: list[Row], delimiter: str, header: bool | int | None
) -> list[str] | None:
    """R and pandas give the rows names, and their column none."""
    labels = [each.cells[0] for each in data]
    is_short = len(row.cells) == len(data[0].cells) - 1 and not (row.is_comment or row.n_values)
    if not is_short or len(set(labels)) < len(labels):
        return None
    if row.starts_quoted and all(each.starts_quoted for each in data):
        return ["", *row.cells]
    # Under one word, it is a title; and between commas, the extra cell may be the decimals.
    if len(row.cells) == 1 or delimiter == "," or labels[:2] not in (["0", "1"], ["1", "2"]):
        return None
    if delimiter == " " and header is None and row.line + 1 == data[0].line:
        raise UnreadableTableError(
            f"Line {row.line}, {excerpt(' '.join(row.cells))}, could be a title, or the names of "
            f"the columns after the row numbers. Set `header` to false or to {row.line}."
        )
    return ["", *row.cells] if delimiter != " " or header else None

"""Lines of names that do not split as the data below them do."""

import re
from dataclasses import replace

from fitline.tables.files.head import Row, core, usual_width

# In order, so that the names of "# dose (mg), time (h)" stay whole.
_SEPARATORS = (re.compile("[,;\t]"), re.compile(r"\s+"))
_COMMENT_SIGN = re.compile("^[#%/;! ]+")


def with_names_aligned(head: list[Row]) -> list[Row]:
    """Mend the line just above the data, if that gives each column one name."""
    width = usual_width(core(head)) if head else 0
    start = next((i for i, r in enumerate(head) if len(r.cells) == width and not r.is_comment), 0)
    if not start or not head[start].n_values:
        return head
    above = head[start - 1]
    cells = _of_comment(above, head[start].extent) or _over_row_names(above, head[start:], width)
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


def _over_row_names(row: Row, data: list[Row], width: int) -> list[str] | None:
    """R's write.table gives the rows names, and their column none."""
    labels = [each.cells[0] for each in data]
    if len(row.cells) != width - 1 or row.is_comment or len(set(labels)) < len(labels):
        return None
    is_quoted = row.starts_quoted and all(each.starts_quoted for each in data)
    return ["", *row.cells] if is_quoted else None

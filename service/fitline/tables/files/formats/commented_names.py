"""Column names in a comment, as NumPy writes them: `# conc abs`, whatever separates the data."""

import re

from fitline.tables.files.head import Row

# In order, so that the names of "# dose (mg), time (h)" stay whole.
_SEPARATORS = (re.compile("[,;\t]"), re.compile(r"\s+"))


def split_commented_names(head: list[Row], delimiter: str) -> list[Row]:
    """Split the comment just above the numbers, if that gives each column one name."""
    start = next((i for i, row in enumerate(head) if not row.is_comment), 0)
    if not start:
        return head
    comment, first = head[start - 1], head[start]
    if comment.filled > 1 or not comment.cells[0].startswith("#") or not first.has_values:
        return head
    words = comment.cells[0].lstrip("# ")
    splits = [[word.strip() for word in separator.split(words)] for separator in _SEPARATORS]
    candidates = [[f"# {name}", *others] for name, *others in splits]
    if delimiter == " " and len(splits[-1]) > 1 and _are_numbered(head[start:]):
        candidates.append(["#", *splits[-1]])
    for cells in candidates:
        row = Row(comment.line, cells)
        if len(cells) == first.extent > 1 and not row.has_values:
            return [*head[: start - 1], row, *head[start:]]
    return head


def _are_numbered(rows: list[Row]) -> bool:
    """Then the sign may itself be the name of the first column."""
    return all(row.cells[0].isdecimal() for row in rows if not row.is_comment)

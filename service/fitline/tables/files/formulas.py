"""Keeping users' text from running as a formula when a spreadsheet opens our CSV."""

from fitline.tables.files.cells.spelling import is_number

_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # and their full-width forms


def defuse(text: str) -> str:
    """Put an apostrophe before trimmed text that would start a formula."""
    return f"'{text}" if text.startswith(_FORMULA_STARTS) and not is_number(text) else text


def restore(text: str) -> str:
    """Undo `defuse`, so that a name or a level in a file we wrote still matches its model."""
    return text[1:] if text.startswith("'") and defuse(text[1:]) == text else text

"""Keeping users' text from running as a formula when a spreadsheet opens our CSV."""

import re

from fitline.tables.cells.spelling import DURATION, QUANTITY

# A spreadsheet that splits by another delimiter than ours starts a cell after any of these.
_CELL_START = '((?:^|[,;\t\r\n])[ "]*)'
_FORMULA_SIGN = "([-=+@\uff1d\uff0b\uff0d\uff20])"  # with their full-width forms
FORMULA = _CELL_START + _FORMULA_SIGN  # an apostrophe goes between its groups
HARMLESS = f"{QUANTITY}|{DURATION.pattern}"
_DEFUSED = re.compile(f"{_CELL_START}'{_FORMULA_SIGN}")


def restore(text: str) -> str:
    """Drop our apostrophes, so that a name or a level in a file we wrote matches its model."""
    return _DEFUSED.sub(r"\1\2", text) if "'" in text else text

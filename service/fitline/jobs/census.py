"""The most that a JSON text can cost to read, told from its bytes without parsing it.

The figures are seconds for the worst case of each kind, so no shape of body holds the event loop.
"""

from typing import NamedTuple

_NOT_MARKS = b"0123456789.+- \t\r\n"
_VALUE, _LIST, _OBJECT, _KEY, _CHARACTER = 1.5e-7, 1e-6, 3e-7, 2e-6, 1.5e-6
_CELL, _COLUMN, _TEXT, _TEXT_BYTE = 4e-6, 8e-5, 5e-5, 1e-6


class Census(NamedTuple):
    parsing: float
    texts: float  # to read its texts as cells
    cells: float  # to read all its cells, however they are laid out in columns


NEGLIGIBLE = Census(0.0, 0.0, 0.0)


def take_census(text: bytes) -> Census:
    marks = text.translate(None, _NOT_MARKS)
    n_values, n_lists, n_objects = marks.count(b",") + 1, marks.count(b"["), marks.count(b"{")
    n_strings = marks.count(b'"') // 2
    n_keys = min(marks.count(b":"), n_strings)
    n_texts = n_strings - marks.count(b'":')
    n_characters = len(marks) - n_values - 2 * (n_lists + n_objects + n_strings) - n_keys
    is_ascii = marks.isascii() and b"\\u" not in marks  # other names are slow to compare
    parsing = n_values * _VALUE + n_lists * _LIST + n_objects * _OBJECT + n_keys * _KEY
    parsing += n_texts * _OBJECT * 2
    parsing += 0 if is_ascii else max(n_characters, 0) * _CHARACTER
    # No number needs more than 25 bytes, so any beyond those are in texts.
    texts = n_texts * _TEXT + max(len(text) - 25 * n_values, 0) * _TEXT_BYTE
    return Census(parsing, texts, texts + typing_seconds(n_values, n_keys * n_objects, n_values))


def typing_seconds(n_cells: int, n_absent: int, n_columns: int) -> float:
    return n_cells * _CELL + n_absent * _VALUE + n_columns * _COLUMN

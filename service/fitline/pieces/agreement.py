"""Each portion settles how its own cells are written. All must have come to one reading."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fitline.errors import FitlineError, UnreadableTableError, excerpt
from fitline.pieces.portions import Portion
from fitline.solver.arrays import Indices
from fitline.tables.cells.column import BadCellsError, Cells, list_cells
from fitline.tables.cells.missing import refuse_codes, refuse_placeholders
from fitline.tables.cells.numbers import looks_like_thousands
from fitline.tables.cells.options import CellOptions
from fitline.tables.columns import Numbers, Times
from fitline.tables.files.table import FileTable
from fitline.tables.json_table import json_table
from fitline.tables.roles import Series


class Witness(NamedTuple):
    """Some cells of one column of text, and what they were read as."""

    portion: Portion
    name: str
    texts: list[str]
    column: Numbers | Times


def witnesses(
    portion: Portion, table: FileTable, used: Sequence[Series], rows: Indices
) -> list[Witness]:
    if table.reading.format != "csv" or not len(rows):
        return []
    found = []
    for name, _, position in used:
        if (kind := table.guess_type(position)) in ("number", "time"):
            column = table.column(position, kind)
            assert isinstance(column, Numbers | Times)
            texts = table.cells(position).texts.some(rows.tolist())
            found.append(Witness(portion, name, texts, type(column)(column.values[rows])))  # type: ignore[arg-type]
    return found


def require_one_reading(every: Sequence[Witness], options: CellOptions) -> None:
    for name in dict.fromkeys(witness.name for witness in every):
        own = [witness for witness in every if witness.name == name]
        if len(own) > 1 and not _agree(own, options):
            first, odd = own[0], next((w for w in own if not _agree([own[0], w], options)), own[-1])
            option = "date_format" if isinstance(first.column, Times) else "decimal"
            raise UnreadableTableError(
                f"The column {excerpt(name)} does not read alike throughout. {first.portion.path} "
                f"has {excerpt(first.texts[0])}, and {odd.portion.path} has "
                f"{excerpt(odd.texts[0])}. Set `{option}`, or write it in one form and one unit.",
                f"/{option}",
            )
        if len(own) > 1 and not options.codes_are_real:
            _refuse_codes(own)


def _cells(own: Sequence[Witness]) -> Cells:
    return list_cells([text for witness in own for text in witness.texts], nan_is_missing=False)


def _refuse_codes(own: Sequence[Witness]) -> None:
    """A portion may hold nothing but a code, which only the others show to be one."""
    values: np.ndarray = np.concatenate([witness.column.values for witness in own])
    cells = _cells(own)
    try:
        if isinstance(own[0].column, Times):
            refuse_placeholders(values, cells)
        else:
            refuse_codes(values)
    except BadCellsError as bad:
        row = int(bad.rows[0])
        path = [witness.portion.path for witness in own for _ in witness.texts][row]
        raise UnreadableTableError(
            f"{path}: In column {excerpt(own[0].name)}, {excerpt(cells.text(row))} {bad.cause}. "
            f"{bad.remedy}",
            "/missing_values",
        ) from None


def _agree(own: Sequence[Witness], options: CellOptions) -> bool:
    """Whether their cells, read as one column, can give what they gave apart."""
    apart = (looks_like_thousands(_cells([witness]), ".") for witness in own)
    if not options.decimal and looks_like_thousands(_cells(own), ".") and not any(apart):
        return False
    texts = [text for witness in own for text in witness.texts]
    table = json_table(texts, "data")
    table.is_handwritten = True
    for mark in (".", ","):
        reading = CellOptions(decimal=mark, date_format=options.date_format, missing_values=[])
        try:
            column = table.using(reading).column(0, own[0].column.type)
        except FitlineError:
            continue
        assert isinstance(column, Numbers | Times)
        if np.array_equal(column.values, np.concatenate([w.column.values for w in own])):
            return True
    return False

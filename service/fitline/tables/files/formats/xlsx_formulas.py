"""Formulas that were never calculated, as in a workbook written by a program.

calamine gives them as empty cells, and "fill in the missing value" would be no remedy.
"""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

from fitline.tables.files.formats.xlsx_size import placed_cells

# Spares most sheets a second parse.
_FORMULA_WITHOUT_VALUE = re.compile(rb"(?:</f>|<f [^<>]*/>)(?:<v ?/>|<v></v>)?</c>")


def unsaved_formulas(archive: ZipFile, sheet_name: str) -> Iterator[tuple[int, int]]:
    """The row and the column, from 1, of each formula with no saved result."""
    content = _sheet_content(archive, sheet_name)
    if not _FORMULA_WITHOUT_VALUE.search(content):
        return
    for line, column, cell in placed_cells(content):
        has_result = cell.findtext("{*}v") or cell.get("t") == "str"  # which may be empty text
        if cell.find("{*}f") is not None and not has_result:
            yield line, column


def _sheet_content(archive: ZipFile, sheet_name: str) -> bytes:
    sheets = fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    ids = {
        value
        for sheet in sheets
        if sheet.get("name") == sheet_name
        for key, value in sheet.items()
        if key.endswith("}id")
    }
    for link in fromstring(archive.read("xl/_rels/workbook.xml.rels")):
        path = "xl/" + link.get("Target", "").removeprefix("/").removeprefix("xl/")
        if link.get("Id") in ids and path in archive.namelist():
            return archive.read(path)
    return b""

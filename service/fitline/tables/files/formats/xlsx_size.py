"""Holding a workbook to the limits before calamine opens it.

calamine fills a dense rectangle with a copy of every cell's text. One far-away cell in a tiny
file would ask for more memory than there is, and that ends the process.
"""

import io
import re
from collections.abc import Iterator
from functools import lru_cache
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from fitline.limits import Limits

_UNPACKED_SIZE = "The unpacked size of the workbook in bytes"
_REFERENCE = re.compile(r"\$?([A-Za-z]{1,7})\$?([0-9]+)")


def check_workbook_size(archive: ZipFile, limits: Limits) -> None:
    members = archive.infolist()
    size = sum(member.file_size for member in members)
    limits.check("max_body_bytes", size, _UNPACKED_SIZE)

    text_sizes = [
        sum(map(len, text.itertext()))
        for member in members
        if member.filename.lower().endswith("sharedstrings.xml")
        for text in _elements(archive.read(member), "si")
    ]
    for member in members:
        content = archive.read(member)  # fails if the member is larger than it claims
        if b"sheetData" in content:
            n_cells, shared_text = _measure_sheet(content, text_sizes)
            limits.check("max_values", n_cells, "The number of cells up to a sheet's last one")
            limits.check("max_body_bytes", size + shared_text, _UNPACKED_SIZE)


def _measure_sheet(content: bytes, text_sizes: list[int]) -> tuple[int, int]:
    """The cells from A1 to the furthest filled one, and the size of the text that they share."""
    height = width = shared_text = 0
    for line, column, cell in placed_cells(content):
        if len(cell):  # a cell with a style alone takes no room
            height, width = max(height, line), max(width, column)
            if cell.get("t") == "s" and (index := cell.findtext("{*}v")):
                shared_text += text_sizes[int(index)]
    return height * width, shared_text


def placed_cells(content: bytes) -> Iterator[tuple[int, int, Element]]:
    """Each cell of a sheet, after its row and its column, from 1."""
    line = 0
    for row in _elements(content, "row"):
        line = int(row.get("r", line + 1))
        column = 0
        for cell in row:
            if reference := _REFERENCE.fullmatch(cell.get("r", "")):
                column, cell_line = _column_number(reference[1]), int(reference[2])
            else:
                column, cell_line = column + 1, line
            yield cell_line, column, cell


def _elements(content: bytes, name: str) -> Iterator[Element]:
    for _, element in iterparse(io.BytesIO(content)):
        if element.tag.endswith(name) and element.tag.rpartition("}")[2] == name:
            yield element
            element.clear()


@lru_cache(maxsize=1024)
def _column_number(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number

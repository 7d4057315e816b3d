"""A workbook's archive, held to the limits and made safe for fastexcel to read.

fastexcel fills a dense rectangle, so one far cell in a tiny file would end the process. And it
gives an error cell, or a formula that was never calculated, as if it were empty.
"""

import io
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

import polars as pl

from fitline.limits import Limits
from fitline.tables.cells.spelling import UNSAVED_FORMULA

_UNPACKED_SIZE = "The unpacked size of the workbook in bytes"
_REFERENCE = re.compile(r"\$?([A-Za-z]{1,7})\$?([0-9]+)")
_COLUMNS_UP_TO = {24: "[A-X]", 234: "[A-H]?[A-Z]", 702: "[A-Z]{1,2}"}
_FORMULA = r"(?:<f[^<>]*/>|<f[^<>]*>[^<]*</f>)"
_NO_RESULT = '<c${1} t="str"><v>' + UNSAVED_FORMULA + "</v></c>"


def prepared(data: bytes, limits: Limits) -> tuple[bytes, bool]:
    """The workbook, unpacked, and whether it has a format for elapsed time, like [h]:mm."""
    with ZipFile(io.BytesIO(data)) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check("max_body_bytes", size, _UNPACKED_SIZE)
        # Reading fails if a member is larger than it claims.
        parts = {member.filename: archive.read(member) for member in archive.infolist()}
    if not any(b"sheetData" in content for content in parts.values()):
        raise ValueError("fastexcel opens other formats too, which we cannot size")
    shared = [content for content in parts.values() if re.search(rb"[<:]sst\b", content[:500])]
    text_sizes = [sum(map(len, t.itertext())) for xml in shared for t in _elements(xml, "si")]
    others = [content for content in parts.values() if b"sheetData" not in content[:100_000]]
    is_stale = any(re.search(rb'fullCalcOnLoad="(?:1|true)"', content) for content in others)
    has_elapsed = any(re.search(rb'numFmtId="46"|formatCode="\[h', content) for content in others)

    output = io.BytesIO()
    with ZipFile(output, "w") as archive:
        for name, content in parts.items():
            if is_sheet := b"sheetData" in content:
                _check_sheet(content, text_sizes, size, limits)
            archive.writestr(
                name, _mended(content, is_stale) if is_sheet or content in shared else content
            )
    return output.getvalue(), has_elapsed


def _mended(content: bytes, is_stale: bool) -> bytes:
    """Turn the cells that would pass for something else into text."""
    xml = pl.Series([content]).cast(pl.String)
    changes = {
        r"""(<(?:\w+:)?c\s[^<>]*\bt=)["']e["']""": '${1}"str"',
        # The text 1.234 may be a thousand. After a space, it is not taken for a stored number.
        r"(<t(?: [^<>]*)?>)([+-]?[1-9][0-9]{0,2}\.[0-9]{3}</t>)": "${1}\u00a0${2}",
    }
    if not xml.str.contains_any([' t="e"', "t='e'", "</t>", "</f>"]).item():
        return content
    # XlsxWriter saves 0 for every formula, and asks for the workbook to be calculated.
    has_results = xml.str.contains(_FORMULA + "<v>(?:[^0<]|0[^<])").item()
    nothing = "<v ?/>|<v></v>" + "|<v>0</v>" * (is_stale and not has_results)
    changes[f'<c( r="[^"]*")?(?: s="[^"]*"| t="n")*>{_FORMULA}(?:{nothing})?</c>'] = _NO_RESULT
    for pattern, replacement in changes.items():
        xml = xml.str.replace_all(pattern, replacement)
    return bytes(xml.cast(pl.Binary).item())


def _check_sheet(content: bytes, text_sizes: list[int], size: int, limits: Limits) -> None:
    xml = pl.Series([content]).cast(pl.String)
    n_cells = xml.str.count_matches(r"<(?:\w+:)?c[\s>]").item()
    if size + n_cells * max(text_sizes, default=0) <= limits.max_body_bytes:
        # Most sheets plainly lie inside a rectangle that is allowed, and need no second parse.
        for width, letters in _COLUMNS_UP_TO.items():
            digits = len(str(limits.max_values // width)) - 1
            inside = f'<c r="{letters}[0-9]{{0,{digits}}}"'
            if xml.str.count_matches(inside).item() == n_cells:
                return
    height = width = 0
    for line, column, cell in _placed_cells(content):
        if len(cell):  # a cell with a style alone takes no room
            height, width = max(height, line), max(width, column)
            if cell.get("t") == "s" and (index := cell.findtext("{*}v")):
                size += text_sizes[int(index)]
    limits.check("max_values", height * width, "The number of cells up to a sheet's last one")
    limits.check("max_body_bytes", size, _UNPACKED_SIZE)


def _placed_cells(content: bytes) -> Iterator[tuple[int, int, Element]]:
    """Each cell of a sheet, after its row and its column, from 1."""
    line = 0
    for row in _elements(content, "row"):
        line = int(row.get("r", line + 1))
        column = 0
        for cell in row:
            reference = _REFERENCE.fullmatch(cell.get("r", ""))
            letters = enumerate(reversed(reference[1].upper())) if reference else ()
            column = sum((ord(letter) - 64) * 26**place for place, letter in letters) or column + 1
            yield int(reference[2]) if reference else line, column, cell


def _elements(content: bytes, name: str) -> Iterator[Element]:
    for _, element in iterparse(io.BytesIO(content)):
        if element.tag.endswith(name) and element.tag.rpartition("}")[2] == name:
            yield element
            element.clear()

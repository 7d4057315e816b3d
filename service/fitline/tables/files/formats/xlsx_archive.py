"""A workbook's archive, held to the limits and made safe for fastexcel to read.

fastexcel fills a dense rectangle, so one far cell in a tiny file would end the process. And it
gives an error cell, or a formula that was never calculated, as if it were empty.
"""

import io
import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

import polars as pl

from fitline.limits import Limits
from fitline.tables.cells.spelling import UNSAVED_FORMULA

TEXT_MARK = "\u00a0"  # put before the text 007, so that it is not read as the number 7
_UNPACKED_SIZE = "The unpacked size of the workbook in bytes"
_REFERENCE = re.compile(r"\$?([A-Za-z]{1,7})\$?([0-9]+)")
_COLUMNS_BEYOND = {
    24: "[^A-X]|.[^0-9]",
    234: '[^A-Z]|[I-Z][^0-9]|..[^0-9"]',
    702: '[^A-Z]|..[^0-9"]',
}
_NUMBER_AS_TEXT = (
    r'(<(?:si|is)>\s*<t[^<>]*>|"str">(?:<f[^<>]*>[^<]*</f>)?<v>)([-+.0-9][-+.0-9eE]*<)'
)
_ODD_CELL = r"""</f>|<t(?: [^<>]*)?>[-+.0-9][-+.0-9eE]*<|"(?:e|b|str)"|'e'"""
_FLAGS = (0, "false"), (1, "true")
_START_BYTES = 2**16
_SHEET_END = b"</row></sheetData></worksheet>"
_FORMULA = r"(?:<f[^<>]*/>|<f[^<>]*>[^<]*</f>)"
_NO_RESULT = '<c${1} t="str"><v>' + UNSAVED_FORMULA + "</v></c>"


class Workbook(NamedTuple):
    whole: bytes
    start: bytes  # with only the first rows of each sheet, which fastexcel reads at once
    has_elapsed: bool  # a format such as [h]:mm


def prepared(data: bytes, limits: Limits) -> Workbook:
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

    whole, start = io.BytesIO(), io.BytesIO()
    with ZipFile(whole, "w") as archive, ZipFile(start, "w") as shortened:
        for name, content in parts.items():
            if (is_sheet := b"sheetData" in content) or content in shared:
                xml = pl.Series([content]).cast(pl.String)
                if is_sheet and not _is_plainly_small(
                    xml, size, max(text_sizes, default=0), limits
                ):
                    _check_sheet(content, text_sizes, size, limits)
                content = _mended(xml, is_stale) or content
            archive.writestr(name, content)
            cut = content.find(b"</row>", _START_BYTES) if is_sheet else -1
            shortened.writestr(name, content if cut < 0 else content[:cut] + _SHEET_END)
    return Workbook(whole.getvalue(), start.getvalue(), has_elapsed)


def _mended(xml: pl.Series, is_stale: bool) -> bytes | None:
    """Turn the cells that would pass for something else into text, if there are any."""
    if not xml.str.contains(_ODD_CELL).item():
        return None
    # XlsxWriter saves 0 for every formula, and asks for the workbook to be calculated.
    has_results = not is_stale or xml.str.contains(_FORMULA + "<v>(?:[^0<]|0[^<])").item()
    nothing = "<v ?/>|<v></v>" + "|<v>0</v>" * (not has_results)
    changes = {
        r""" t=["']e["']([^<>]*>)""": ' t="str"${1}',
        _NUMBER_AS_TEXT: "${1}" + TEXT_MARK + "${2}",
        f'<c( r="[^"]*")?(?: s="[^"]*"| t="n")*>{_FORMULA}(?:{nothing})?</c>': _NO_RESULT,
        **{f't="b"(>{_FORMULA}?<v>){n}<': f't="str"${{1}}{word}<' for n, word in _FLAGS},
    }
    for pattern, replacement in changes.items():
        xml = xml.str.replace_all(pattern, replacement)
    return bytes(xml.cast(pl.Binary).item())


def _is_plainly_small(xml: pl.Series, size: int, longest_text: int, limits: Limits) -> bool:
    """Most sheets lie well inside a rectangle that is allowed, and need no second parse."""
    n_texts = xml.str.count_matches("""t\\s*=\\s*["']s""").item() if longest_text else 0
    if size + n_texts * longest_text > limits.max_body_bytes:
        return False
    for width, beyond in _COLUMNS_BEYOND.items():
        digits = len(str(limits.max_values // width))
        outside = f"(?:{beyond}|[A-Z]+[0-9]{{{digits}}})"
        if not xml.str.contains(
            rf'[<:]c(?:[>\t\r\n]| [^r]| r[^=]| r=[^"]| r="{outside})|:c '
        ).item():
            return True
    return False


def _check_sheet(content: bytes, text_sizes: list[int], size: int, limits: Limits) -> None:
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

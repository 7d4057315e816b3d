"""JSON text to Python values, with long arrays of numbers going straight to NumPy.

As Python floats, numbers take five times the memory and most of the time. So each long array
of numbers, of rows or of records of them is cut out, read a piece at a time, and put back as an
ndarray. Records become a structured one, and dates of one length become an array of bytes.
"""

import json
import re
import struct
from collections.abc import Iterable, Iterator
from itertools import chain
from operator import itemgetter
from typing import Any, Literal

import jiter
import numpy as np
import orjson

from fitline.errors import InvalidInputError, MalformedJsonError, excerpt
from fitline.limits import Limits
from fitline.solver.arrays import Floats
from fitline.solver.ranges import column_ranges
from fitline.tables.line_index import count_byte

_LONG_ARRAY = 2048
_PIECE = 2**17
_ARRAY_START = re.compile(rb'\[(?:\s{0,99}(?=\{|"[0-9])|[^"{}]{100,%d})' % _LONG_ARRAY)
_FIRST_TEXT = re.compile(rb'\[[ \t\r\n]*("[0-9][ !#-~]{0,99}")(\s{0,99},\s{0,99})')
_FEWEST_TEXTS = 5000  # no option lists so many
_AFTER_A_KEY = re.compile(rb'"\s*:\s*\Z')
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_NESTING_STEP = np.zeros(256, np.int8)
_NESTING_STEP[list(b"[{")], _NESTING_STEP[list(b"]}")] = 1, -1
_STAND_IN = "\0array"
_REPEATED_KEY = re.compile('Detected duplicate key "(.*)" at', re.S)


def parse_json(
    text: bytes, limits: Limits, long_arrays: Literal["numpy", "lists"] = "numpy"
) -> Any:
    if not text.startswith(b'{"') and (encoding := json.detect_encoding(text)) != "utf-8":
        text = text.decode(encoding, "replace").encode()
    check_values(text, limits, "body")
    spans = list(_long_arrays(text)) if len(text) > _LONG_ARRAY and long_arrays != "lists" else []
    if spans:
        lifted = {span.start: _lifted(text, span, limits) for span in spans}
        cut = [span for span in spans if lifted[span.start] is not None]
        try:
            outline = _loads(_outline(text, cut), limits)
            return _put_back(outline, {span.start: lifted[span.start] for span in cut})
        except MalformedJsonError:
            pass  # only the text as it was sent gives the true line and column
    return _loads(text, limits)


def check_values(text: bytes, limits: Limits, what: str) -> None:
    if len(text) > 2 * limits.max_values:
        limits.check(
            "max_values", count_byte(text, b",") + 1, f"The number of values in the {what}"
        )


def _long_arrays(text: bytes) -> Iterator[slice]:
    position = 0
    while found := _ARRAY_START.search(text, position):
        start, position = found.span()
        has_quotes = found[0].strip() == b"[" and text[position : position + 1] in (b"{", b'"')
        if not has_quotes and position - start <= _LONG_ARRAY:
            continue
        if has_quotes:
            end = position = text.find(b"]", position) + 1 or len(text)
        else:
            position = len(text)
            for mark in b'"{}':
                at = text.find(mark, start, position)
                position = position if at < 0 else at
            end = (
                text.rfind(b"]", start, position) + 1
                if text[position : position + 1] != b"{"
                else 0
            )
        if end - start > _LONG_ARRAY and _AFTER_A_KEY.search(text, max(start - 100, 0), start):
            yield slice(start, end)


def _outline(text: bytes, cut: list[slice]) -> bytes:
    pieces, position = [], 0
    for span in cut:
        pieces += [text[position : span.start], json.dumps({_STAND_IN: span.start}).encode()]
        position = span.stop
    return b"".join([*pieces, text[position:]])


def _lifted(text: bytes, span: slice, limits: Limits) -> np.ndarray | None:
    if not (first := _FIRST_TEXT.match(text, span.start, span.stop)):
        return _numbers(text, span)
    width, joint = len(first[1]), first[2]
    items = text[first.start(1) : span.stop - 1].rstrip(b" \t\r\n") + joint
    count, rest = divmod(len(items), width + len(joint))
    if rest or count <= max(_FEWEST_TEXTS, limits.max_terms) or joint.strip(b" \t\r\n") != b",":
        return None
    each = np.frombuffer(items, np.uint8).reshape(count, -1)
    lows, highs = (ends.tobytes() for ends in column_ranges(each))
    is_framed = all(e[:1] + e[width - 1 :] == b'""' + joint for e in (lows, highs))
    is_plain = min(lows[:width]) >= ord(" ") and highs.isascii() and b"\\" not in items
    if not (is_framed and is_plain and count_byte(items, b'"') == 2 * count):
        return None
    return each[:, 1 : width - 1].view(f"S{width - 2}")[:, 0]


def _numbers(text: bytes, span: slice) -> np.ndarray | None:
    """Numbers, or rows or records that are all alike. The rest is left to the general parser."""
    start, stop = span.start + 1, span.stop - 1
    closing = next(
        (e for s, e in ((b"{", b"}"), (b"[", b"]")) if text.find(s, start, stop) >= 0), b","
    )
    if closing != b"}" and any(text.find(letter, start, stop) >= 0 for letter in b"ul"):
        return None  # true, null or false
    pieces, keys = [], None
    try:
        while start <= stop:
            last = text.find(closing, start + _PIECE, stop)
            end = text.find(b",", last, stop) if last >= 0 else -1
            end = stop if end < 0 else end
            piece = b"[%b]" % text[start:end]
            items = orjson.loads(piece)  # a third quicker than jiter on numbers
            if closing == b"}":
                keys = keys or list(items[0])
                pieces.append(_of_records(items, keys, piece))
            else:
                pieces.append(_of_rows(items) if closing == b"]" else _floats(items, len(items)))
            start = end + 1
        numbers = np.concatenate(pieces)
        fields = np.dtype({"names": keys, "formats": ["f8"] * len(keys)}) if keys else None
    except (ValueError, TypeError, LookupError, OverflowError, struct.error):
        return None
    if not np.isfinite(numbers).all():
        return None
    return numbers if fields is None else numbers.view(fields)[:, 0]


def _floats(items: Iterable[Any], count: int) -> Floats:
    if not count:
        raise ValueError("an empty list")
    return np.frombuffer(struct.pack(f"{count}d", *items))  # twice as quick as np.fromiter


def _of_rows(rows: list[Any]) -> Floats:
    (width,) = set(map(len, rows))
    return _floats(chain.from_iterable(rows), len(rows) * width).reshape(-1, width)


def _of_records(records: list[Any], keys: list[str], text: bytes) -> Floats:
    quotes = count_byte(text, b'"')
    # With each key present, any further quote is a text, or a key too many.
    if quotes != 2 * len(keys) * len(records) or b"true" in text or b"false" in text:
        raise ValueError("not numbers alone")
    return np.column_stack([_floats(map(itemgetter(key), records), len(records)) for key in keys])


def _loads(text: bytes, limits: Limits) -> Any:
    """NaN and Infinity are let through, so that their place in the table can be named."""
    if count_byte(text, b"[") + count_byte(text, b"{") > limits.max_nesting:
        limits.check("max_nesting", _depth(text), "The nesting of the body")
    try:
        return jiter.from_json(text, catch_duplicate_keys=True, cache_mode="keys")
    except ValueError as error:
        cause = str(error) if text else "it is empty"
    if repeated := _REPEATED_KEY.match(cause):
        raise InvalidInputError(
            f"The key {excerpt(repeated[1])} appears twice in one object. Keep one."
        )
    raise MalformedJsonError(
        f"The body is not valid JSON: {cause}. Send one JSON object, in UTF-8."
    )


def _put_back(value: Any, lifted: dict[int, np.ndarray | None]) -> Any:
    """The search ends with the last array, which is seldom deep."""
    holder = [value]
    containers: list[Any] = [holder]
    for container in containers:
        if not lifted:
            break
        for key, member in container.items() if type(container) is dict else enumerate(container):
            if type(member) is dict and type(member.get(_STAND_IN)) is int:
                container[key] = lifted.pop(member[_STAND_IN], None)
            elif isinstance(member, dict | list):
                containers.append(member)
    return holder[0]


def _depth(text: bytes) -> int:
    if b"\\" in text:
        text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(text.translate(None, _NOT_STRUCTURE).replace(b'""', b""), np.uint8)
    deepest = depth = quoted = 0
    for start in range(0, len(marks), _PIECE):
        piece = marks[start : start + _PIECE]
        quotes = (quoted + np.cumsum(piece == ord('"'))) % 2
        depths = depth + np.cumsum(np.where(quotes, 0, _NESTING_STEP[piece]))
        deepest, depth, quoted = max(deepest, depths.max()), depths[-1], quotes[-1]
    return int(deepest)

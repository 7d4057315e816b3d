"""JSON text to Python values, with long arrays of numbers going straight to NumPy.

As Python floats, numbers take five times the memory and most of the time. So each long array
that holds no string or object is cut out, read a piece at a time, and put back as an ndarray.
"""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, Literal

import jiter
import numpy as np

from fitline.errors import InvalidInputError, MalformedJsonError, excerpt
from fitline.limits import Limits
from fitline.solver.arrays import Floats

_LONG_ARRAY = 2048
_PIECE = 2**17
_ARRAY_START = re.compile(rb'\[[^"{}]{0,%d}' % _LONG_ARRAY)
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_NESTING_STEP = np.zeros(256, np.int8)
_NESTING_STEP[list(b"[{")], _NESTING_STEP[list(b"]}")] = 1, -1
_STAND_IN = "\0array"
_REPEATED_KEY = re.compile('Detected duplicate key "(.*)" at', re.S)


def parse_json(
    text: bytes, limits: Limits, long_arrays: Literal["numpy", "lists"] = "numpy"
) -> Any:
    if (encoding := json.detect_encoding(text)) != "utf-8":
        text = text.decode(encoding, "replace").encode()
    if len(text) > 2 * limits.max_values:
        limits.check("max_values", text.count(b",") + 1, "The number of values in the body")
    spans = list(_long_arrays(text)) if len(text) > _LONG_ARRAY and long_arrays != "lists" else []
    if spans:
        lifted = {span.start: _numbers(text, span) for span in spans}
        cut = [span for span in spans if lifted[span.start] is not None]
        try:
            outline = _loads(_outline(text, cut), limits)
            return _put_back(outline, {span.start: lifted[span.start] for span in cut})
        except MalformedJsonError:
            pass  # only the text as it was sent gives the true line and column
    return _loads(text, limits)


def _long_arrays(text: bytes) -> Iterator[slice]:
    position = 0
    while found := _ARRAY_START.search(text, position):
        start, position = found.span()
        before = (
            text[max(start - 100, 0) : start].rstrip() if position - start > _LONG_ARRAY else b""
        )
        if not (before.endswith(b":") and before[:-1].rstrip().endswith(b'"')):
            continue
        position = len(text)
        for mark in b'"{}':
            at = text.find(mark, start, position)
            position = position if at < 0 else at
        end = text.rfind(b"]", start, position) + 1
        if end and text[position : position + 1] != b"{":
            yield slice(start, end)


def _outline(text: bytes, cut: list[slice]) -> bytes:
    pieces, position = [], 0
    for span in cut:
        pieces += [text[position : span.start], json.dumps({_STAND_IN: span.start}).encode()]
        position = span.stop
    return b"".join([*pieces, text[position:]])


def _numbers(text: bytes, span: slice) -> Floats | None:
    """A list of numbers, or of equal rows of them. Anything else is left to the general parser."""
    start, stop = span.start + 1, span.stop - 1
    if any(text.find(letter, start, stop) >= 0 for letter in b"ul"):  # true, null, false
        return None
    has_rows = text.find(b"[", start, stop) >= 0
    pieces = []
    try:
        while start <= stop:
            last = text.find(b"]" if has_rows else b",", start + _PIECE, stop)
            end = text.find(b",", last, stop) if last >= 0 else -1
            end = stop if end < 0 else end
            pieces.append(_as_array(jiter.from_json(b"[%b]" % text[start:end]), has_rows))
            start = end + 1
    except (ValueError, TypeError, OverflowError):
        return None
    numbers = np.concatenate(pieces)
    return numbers if np.isfinite(numbers).all() else None


def _as_array(items: list[Any], has_rows: bool) -> Floats:
    (width,) = set(map(len, items)) if has_rows else {1}
    if not items or not width:
        raise ValueError("an empty list")
    if not has_rows:
        return np.fromiter(items, np.float64, len(items))
    return np.fromiter(chain.from_iterable(items), np.float64, len(items) * width).reshape(
        -1, width
    )


def _loads(text: bytes, limits: Limits) -> Any:
    """NaN and Infinity are let through, so that their place in the table can be named."""
    if len(text) > _PIECE or text.count(b"[") + text.count(b"{") > limits.max_nesting:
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


def _put_back(value: Any, lifted: dict[int, Floats | None]) -> Any:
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

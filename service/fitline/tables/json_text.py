"""JSON text to Python values, with long arrays of numbers going straight to NumPy.

As Python floats, numbers take five times the memory and most of the time. So each long array
that holds no string or object is cut out, read a piece at a time, and put back as an ndarray.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, Literal

import numpy as np
import orjson

from fitline.errors import InvalidInputError, MalformedJsonError, excerpt
from fitline.limits import Limits
from fitline.solver.arrays import Floats

_LONG_ARRAY = 2048
_PIECE = 2**17
_ARRAY_AS_VALUE = re.compile(rb'"\s*:\s*\[(?=[^"{}]{%d})' % _LONG_ARRAY)
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_NESTING_STEP = np.zeros(256, np.int8)
_NESTING_STEP[list(b"[{")], _NESTING_STEP[list(b"]}")] = 1, -1
_STAND_IN = "\0array"


def parse_json(
    text: bytes, limits: Limits, long_arrays: Literal["numpy", "lists"] = "numpy"
) -> Any:
    if len(text) > 2 * limits.max_values:
        limits.check("max_values", text.count(b",") + 1, "The number of values in the body")
    spans = list(_long_arrays(text)) if len(text) > _LONG_ARRAY and long_arrays != "lists" else []
    if spans:
        lifted = {span.start: _numbers(text, span) for span in spans}
        cut = [span for span in spans if lifted[span.start] is not None]
        try:
            return _loads(_outline(text, cut), limits, lifted)
        except MalformedJsonError:
            pass  # only the text as it was sent gives the true line and column
    return _loads(text, limits, {})


def _long_arrays(text: bytes) -> Iterator[slice]:
    position = 0
    while found := _ARRAY_AS_VALUE.search(text, position):
        start = found.end() - 1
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
        pieces += [text[position : span.start], orjson.dumps({_STAND_IN: span.start})]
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
            pieces.append(_as_array(orjson.loads(b"[%b]" % text[start:end]), has_rows))
            start = end + 1
        return np.concatenate(pieces)
    except (ValueError, TypeError):
        return None


def _as_array(items: list[Any], has_rows: bool) -> Floats:
    (width,) = set(map(len, items)) if has_rows else {1}
    if not items or not width:
        raise ValueError("an empty list")
    if not has_rows:
        return np.fromiter(items, np.float64, len(items))
    return np.fromiter(chain.from_iterable(items), np.float64, len(items) * width).reshape(
        -1, width
    )


def _loads(text: bytes, limits: Limits, lifted: dict[int, Floats | None]) -> Any:
    n_objects = text.count(b"{")
    if text.count(b"[") + n_objects > limits.max_nesting:
        limits.check("max_nesting", _depth(text), "The nesting of the body")
    # orjson is faster, but cannot report a repeated key, or read NaN to let us name its place.
    if n_objects == 1:
        with suppress(orjson.JSONDecodeError):
            members = orjson.loads(text)
            if isinstance(members, dict) and len(members) == text.count(b":"):
                return members
    return _loads_with_causes(text, lifted)


def _loads_with_causes(text: bytes, lifted: dict[int, Floats | None]) -> Any:
    def as_object(pairs: list[tuple[str, Any]]) -> Any:
        members = dict(pairs)
        if len(members) < len(pairs):
            ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
            raise InvalidInputError(
                f"The key {excerpt(key)} appears twice in one object. Keep one."
            )
        if lifted and type(members.get(_STAND_IN)) is int:
            return lifted.get(members[_STAND_IN])
        return members

    try:
        return json.loads(text, object_pairs_hook=as_object)
    except json.JSONDecodeError as error:
        cause = (
            f"{error.msg} at line {error.lineno}, column {error.colno}" if text else "it is empty"
        )
    except UnicodeDecodeError as error:
        cause = f"byte {error.start} is not UTF-8"
    except (ValueError, RecursionError):
        cause = "it holds a number of thousands of digits, or nests too deeply"
    raise MalformedJsonError(
        f"The body is not valid JSON: {cause}. Send one JSON object, in UTF-8."
    )


def _depth(text: bytes) -> int:
    unescaped = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE), np.uint8)
    deepest = depth = quoted = 0
    for start in range(0, len(marks), _PIECE):
        piece = marks[start : start + _PIECE]
        quotes = (quoted + np.cumsum(piece == ord('"'))) % 2
        depths = depth + np.cumsum(np.where(quotes, 0, _NESTING_STEP[piece]))
        deepest, depth, quoted = max(deepest, depths.max()), depths[-1], quotes[-1]
    return int(deepest)

"""JavaScript: a function `predict(row)`. Null is NaN until the end."""

import json
from textwrap import indent

from fitline.design.expression import Expression
from fitline.export.steps import Spellings, Table, to_steps

_NUMBER = r"""function number(value) {
  const isNumeric = typeof value === "number" || typeof value === "bigint" ||
    (typeof value === "string" && /^\s*[+-]?[\d.]+(e[+-]?\d+)?\s*$/i.test(value));
  return isNumeric && Number.isFinite(Number(value)) ? Number(value) : NaN;
}"""
_MICROSECONDS = r"""// Of a Date or ISO 8601 text. Without an offset, it is in UTC.
function microseconds(value, since) {
  if (value instanceof Date) return (value.getTime() - since * 1e3) * 1e3;
  const parts = String(value).trim().toUpperCase().match(
    /^(\d{4}-\d\d)(-\d\d)?(?:[T ](\d\d:\d\d)(:\d\d)?(?:\.(\d+))? ?(?:Z|([+-]\d\d):?(\d\d)?)?)?$/);
  if (!parts) return NaN;
  const [, month, day = "-01", clock = "00:00", second = ":00", fraction = ""] = parts;
  const [hours = "+00", minutes = "00"] = parts.slice(6);
  if (new Date(month + day).getUTCDate() !== -day) return NaN;
  const time = Date.parse(`${month}${day}T${clock}${second}${hours}:${minutes}`);
  return (time - since * 1e3) * 1e3 + Number(fraction.padEnd(6, "0").slice(0, 6));
}"""
_POSITION = """function position(value, positions) {
  if (value === null || value === undefined || value !== value) return NaN;
  const text = String(value).trim();
  return positions.find(([spelling]) => spelling === text)?.[1] ?? NaN;
}"""
_EQUALS = """function equals(a, b) {
  return Number.isNaN(a) ? NaN : Number(a === b);
}"""


def _text(text: str) -> str:
    """Safe inside an HTML script element too."""
    return json.dumps(text).replace("<", r"\u003c")


def _table(positions: Table) -> str:
    return f"[{', '.join(f'[{_text(text)}, {place}]' for text, place in positions.items())}]"


_JAVASCRIPT = Spellings(
    operations={
        "number": "number(row[{}])",
        "microseconds": "microseconds(row[{}], {})",
        "position": "position(row[{}], {})",
        "equals": "equals({}, {})",
    },
    name=_text,
    table=_table,
    helpers={
        "number": _NUMBER,
        "microseconds": _MICROSECONDS,
        "position": _POSITION,
        "equals": _EQUALS,
    },
)
_HEAD = """// A linear model, exported by fitline.
// The prediction for an object of columns; null if a value is missing, bad or unknown.
function predict(row) {
"""


def write_javascript(prediction: Expression) -> str:
    steps, helpers = to_steps(prediction, _JAVASCRIPT)
    result = steps[-1].name
    lines = [f"const {step.name} = {step.code};" for step in steps]
    lines.append(f"return Number.isFinite({result}) ? {result} : null;")
    return _HEAD + indent("\n\n".join(["\n".join(lines), *helpers]), "  ") + "\n}\n"

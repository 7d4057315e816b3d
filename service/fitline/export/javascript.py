"""JavaScript: a function `predict(row)`. Null is NaN until the end."""

import json
from textwrap import indent

from fitline.design.expression import Expression
from fitline.export.steps import Spellings, to_steps

_NUMBER = r"""function number(value) {
  const isNumeric = typeof value === "number" || typeof value === "bigint" ||
    (typeof value === "string" && /^\s*[+-]?[\d.]+(e[+-]?\d+)?\s*$/i.test(value));
  return isNumeric && Number.isFinite(Number(value)) ? Number(value) : NaN;
}"""
_MICROSECONDS = r"""// Of a Date or ISO 8601 text. Without an offset, it is in UTC.
function microseconds(value, since, takesOffset = true) {
  if (value instanceof Date) return (value.getTime() - since * 1e3) * 1e3;
  const parts = String(value).trim().toUpperCase().match(
    /^(\d{4}-\d\d)(-\d\d)?(?:[T ](\d\d:\d\d)(:\d\d)?(?:\.(\d+))? ?(?:Z|([+-]\d\d):?(\d\d)?)?)?$/);
  if (!parts) return NaN;
  const [, month, day = "-01", clock = "00:00", second = ":00", fraction = ""] = parts;
  const [hours = "+00", minutes = "00"] = takesOffset ? parts.slice(6) : [];
  if (new Date(month + day).getUTCDate() !== -day) return NaN;
  const time = Date.parse(`${month}${day}T${clock}${second}${hours}:${minutes}`);
  return (time - since * 1e3) * 1e3 + Number(fraction.padEnd(6, "0").slice(0, 6));
}"""
_DAYS = r"""// Of text such as 1:30:00, or a number of days.
function days(value) {
  const parts = String(value).trim().match(
    /^(?:(-?\d+) days?,? \+?)?(-?)(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)$/);
  if (!parts) return /^\s*[+-]?[\d.]+(e[+-]?\d+)?\s*$/i.test(value) ? Number(value) : NaN;
  const [, whole = 0, sign, hours, minutes, seconds] = parts;
  const clock = hours * 3600 + minutes * 60 + Number(seconds);
  return (whole * 86400 + (sign ? -clock : clock)) / 86400;
}"""
_LOOK_UP = """function lookUp(key, entries) {
  return entries.find(([each]) => each === key)?.[1] ?? NaN;
}"""
_FINITE = """function finite(value) {
  return Number.isFinite(value) ? value : NaN;
}"""


def _text(text: str) -> str:
    """Safe inside an HTML script element too."""
    return json.dumps(text).replace("<", r"\u003c")


_JAVASCRIPT = Spellings(
    operations={
        "number": "number(row[{0}])",
        "microseconds": "microseconds(row[{0}], {1})",
        "clock": "microseconds(row[{0}], {1}, false)",
        "days": "days(row[{0}])",
        "position": 'lookUp(String(row[{0}] ?? "").trim(), [{1}])',
        "divide": "finite(({0}) / ({1}))",
        "power": "finite(Math.pow({0}, {1}) + 0 * ({0}))",
        "log": "finite(Math.log({0}))",
        "exp": "finite(Math.exp({0}))",
        "sqrt": "Math.sqrt({0})",
        "abs": "Math.abs({0})",
        "sin": "Math.sin({0})",
        "cos": "Math.cos({0})",
        "floor": "Math.floor({0})",
        "equals": "(Number.isNaN({0}) ? NaN : Number({0} === {1}))",
        "above": "(Number.isNaN({0}) ? NaN : Number({0} > {1}))",
        "pick": "lookUp({0}, [{1}])",
    },
    name=_text,
    text=_text,
    entry="[{}, {}]",
    helpers={
        "number": _NUMBER,
        "microseconds": _MICROSECONDS,
        "clock": _MICROSECONDS,
        "days": _DAYS,
        "position": _LOOK_UP,
        "pick": _LOOK_UP,
        "divide": _FINITE,
        "power": _FINITE,
        "log": _FINITE,
        "exp": _FINITE,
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

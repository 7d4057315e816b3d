"""Python: a function `predict(row)`. Null is NaN until the end."""

from fitline.design.expression import Expression
from fitline.export.steps import Spellings, to_steps

_NUMBER = """def _number(value):
    if value is None or isinstance(value, bool):
        return math.nan
    value = float(value)
    return value if math.isfinite(value) else math.nan
"""
_MICROSECONDS = '''def _microseconds(value, since, offset=1):
    """Of a date, a datetime or ISO 8601 text. Without an offset, it is in UTC."""
    text = str(value).strip().upper()
    if text[4:5] != "-":
        return math.nan
    time = datetime.datetime.fromisoformat(text + "-01" * (len(text) == 7))
    utc = time.replace(tzinfo=None) - offset * (time.utcoffset() or datetime.timedelta())
    start = datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=since)
    return (utc - start) / datetime.timedelta(microseconds=1)
'''
_DAYS = '''def _days(value):
    """Of a timedelta, text such as 1:30:00, or a number of days."""
    form = r"(?:(-?\\d+) days?,? \\+?)?(-?)(\\d+):([0-5]\\d):([0-5]\\d(?:\\.\\d+)?)"
    if not (parts := re.fullmatch(form, str(value).strip())):
        return float(value) if math.isfinite(float(value)) else math.nan
    days, sign, hours, minutes, seconds = parts.groups("0")
    clock = int(hours) * 3600 + int(minutes) * 60 + float(seconds)
    return (int(days) * 86400 + (-clock if sign else clock)) / 86400
'''
_POSITION = """def _position(value, positions):
    text = str(value).lower() if isinstance(value, bool) else str(value).strip()
    return math.nan if value is None or value != value else positions.get(text, math.nan)
"""
_COMPARE = """def _compare(a, holds):
    return math.nan if math.isnan(a) else float(holds)
"""
_POWER = """def _power(a, b):
    return math.nan if math.isnan(a + b) else math.pow(a, b)
"""
_PYTHON = Spellings(
    operations={
        "number": "_number(row.get({0}))",
        "microseconds": "_microseconds(row.get({0}), {1})",
        "clock": "_microseconds(row.get({0}), {1}, offset=0)",
        "days": "_days(row.get({0}))",
        "position": "_position(row.get({0}), {{{1}}})",
        "divide": "(({0}) / ({1}))",
        "power": "_power({0}, {1})",
        "log": "math.log({0})",
        "exp": "math.exp({0})",
        "sqrt": "math.sqrt({0})",
        "abs": "abs({0})",
        "sin": "math.sin({0})",
        "cos": "math.cos({0})",
        "floor": "float(math.floor({0}))",
        "equals": "_compare({0}, {0} == {1})",
        "above": "_compare({0}, {0} > {1})",
        "pick": "{{{1}}}.get({0}, math.nan)",
    },
    name=ascii,
    text=ascii,
    entry="{}: {}",
    helpers={
        "number": _NUMBER,
        "microseconds": _MICROSECONDS,
        "clock": _MICROSECONDS,
        "days": _DAYS,
        "position": _POSITION,
        "power": _POWER,
        "equals": _COMPARE,
        "above": _COMPARE,
    },
)
_FUNCTION = '''def predict(row):
    """The prediction for a mapping of columns; None if a value is missing, bad or unknown."""
    try:
{steps}
    except (ArithmeticError, TypeError, ValueError):
        return None
    return {result} if math.isfinite({result}) else None
'''


def write_python(prediction: Expression) -> str:
    steps, helpers = to_steps(prediction, _PYTHON)
    lines = "\n".join(f"        {step.name} = {step.code}" for step in steps)
    used = "".join(["math.", *helpers])
    imports = "".join(
        f"import {name}\n" for name in ("datetime", "math", "re") if f"{name}." in used
    )
    function = _FUNCTION.format(steps=lines, result=steps[-1].name)
    return "\n\n".join([f"# A linear model, exported by fitline.\n{imports}", function, *helpers])

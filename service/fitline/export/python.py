"""Python: a function `predict(row)`. Null is NaN until the end."""

from fitline.design.expression import Expression
from fitline.export.steps import Spellings, to_steps

_NUMBER = """def _number(value):
    if value is None or isinstance(value, bool):
        return math.nan
    value = float(value)
    return value if math.isfinite(value) else math.nan
"""
_MICROSECONDS = '''def _microseconds(value, since):
    """Of a date, a datetime or ISO 8601 text. Without an offset, it is in UTC."""
    text = str(value).strip().upper()
    if text[4:5] != "-":
        return math.nan
    time = datetime.datetime.fromisoformat(text + "-01" * (len(text) == 7))
    utc = time.replace(tzinfo=None) - (time.utcoffset() or datetime.timedelta())
    start = datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=since)
    return (utc - start) / datetime.timedelta(microseconds=1)
'''
_POSITION = """def _position(value, positions):
    text = str(value).lower() if isinstance(value, bool) else str(value).strip()
    return math.nan if value is None or value != value else positions.get(text, math.nan)
"""
_EQUALS = """def _equals(a, b):
    return math.nan if math.isnan(a) else float(a == b)
"""
_PYTHON = Spellings(
    operations={
        "number": "_number(row.get({}))",
        "microseconds": "_microseconds(row.get({}), {})",
        "position": "_position(row.get({}), {})",
        "equals": "_equals({}, {})",
    },
    name=ascii,
    table=ascii,
    helpers={
        "number": _NUMBER,
        "microseconds": _MICROSECONDS,
        "position": _POSITION,
        "equals": _EQUALS,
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
    imports = "import datetime\n" * any("datetime." in code for code in helpers) + "import math\n"
    function = _FUNCTION.format(steps=lines, result=steps[-1].name)
    return "\n\n".join([f"# A linear model, exported by fitline.\n{imports}", function, *helpers])

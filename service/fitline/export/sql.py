"""SQL: one expression over the columns, the same for SQLite and PostgreSQL."""

from collections import Counter, defaultdict
from functools import partial, reduce

from fitline.design.expression import Expression
from fitline.errors import InvalidInputError, excerpt, listing
from fitline.export.steps import Spellings, Step, column_names, suits_inline, to_steps

_MOST_COLUMNS = 1600  # in one SELECT of PostgreSQL
_AS_WRITTEN = "LIMIT 1 OFFSET 0"  # or the planner would put each step's code in place of its name
_REAL = "CAST({} AS DOUBLE PRECISION)"
# In SQLite a column may hold text, which would be cast to 0. Text is above every number.
_NUMBER = f"CASE WHEN {{0}} <= {_REAL.format('1e308')} THEN {_REAL.format('{0}')} END"


def _digits(text: str, start: int, length: int = 2) -> str:
    return f"CAST('0' || substr({text}, {start}, {length}) AS INTEGER)"


def _shape(text: str) -> str:
    """With 0 for each digit, since the two share no patterns either."""
    return reduce("replace({}, '{}', '0')".format, range(1, 10), text)


def _leap_days(year: str) -> str:
    return f"({year} / 4 - {year} / 100 + {year} / 400)"


_LESS_OFFSET = (
    " - CASE substr(zone, 1, 1) WHEN '-' THEN -1 ELSE 1 END"
    f" * ({_digits('zone', 2)} * 3600 + {_digits('zone', 4)} * 60 + {_digits('zone', 6)})"
)
# The two share no function of time, and SQLite's stop at milliseconds. Both give ISO 8601 text.
# Here a year y starts in March, whose m is 0.
_MICROSECONDS = (
    f"(SELECT ({_REAL.format('365 * y + ' + _leap_days('y') + ' + (153 * m + 2) / 5 + d')}"
    " * 86400 - 62162121600 - {1} + h * 3600 + i * 60 + s"
    f"{_LESS_OFFSET}) * 1000000 + fraction FROM (SELECT"
    f" {_digits('t', 1, 4)} - (14 - {_digits('t', 6)}) / 12 AS y, {_digits('t', 6)} AS n,"
    f" ({_digits('t', 6)} + 9) - ({_digits('t', 6)} + 9) / 12 * 12 AS m, {_digits('t', 9)} AS d,"
    f" {_digits('t', 12)} AS h, {_digits('t', 15)} AS i, {_digits('t', 18)} AS s,"
    " CAST(substr(substr(t, 21) || '000000', 1, 6) AS INTEGER) AS fraction, zone"
    " FROM (SELECT t, zone FROM (SELECT replace(substr(t, 1, length(t) - length(zone)), 'T', ' ')"
    " AS t, replace(replace(trim(zone), ':', ''), 'UTC', 'Z') AS zone"
    " FROM (SELECT t, ltrim(substr(t, 12), '0123456789:.') AS zone"
    " FROM (SELECT t || CASE length(t) WHEN 7 THEN '-01' ELSE '' END AS t"
    " FROM (SELECT upper(trim(CAST({0} AS TEXT))) AS t) AS a) AS b"
    f" {_AS_WRITTEN}) AS c) AS f WHERE {_shape('substr(t, 1, 20)')} IN ('0000-00-00',"
    " '0000-00-00 00:00', '0000-00-00 00:00:00', '0000-00-00 00:00:00.')"
    " AND ltrim(substr(t, 21), '0123456789') = ''"
    f" AND replace({_shape('zone')}, '-', '+') IN ('', 'Z', '+00', '+0000', '+000000')"
    f" {_AS_WRITTEN}) AS g) AS e WHERE n BETWEEN 1 AND 12 AND h < 24 AND i < 60 AND s < 60"
    f" AND d BETWEEN 1 AND CASE n WHEN 2 THEN 28 + {_leap_days('(y + 1)')} - {_leap_days('y')}"
    " ELSE (153 * m + 155) / 5 - (153 * m + 2) / 5 END)"
)
# Of an interval, text such as "2 days 01:30:00", or a number of days.
_DAYS = (
    f"(SELECT CASE WHEN t <> '' AND ltrim(t, '0123456789.e+-') = '' THEN {_REAL.format('t')}"
    " WHEN tail LIKE ':__:__%' OR (whole <> '0' AND clock = '')"
    f" THEN ({_REAL.format('whole')} * 86400 + CASE WHEN clock LIKE '-%' THEN -1 ELSE 1 END * ("
    + _REAL.format("'0' || ltrim(substr(clock, 1, length(clock) - length(tail)), '-')")
    + f" * 3600 + {_digits('tail', 2)} * 60 + "
    + _REAL.format("'0' || substr(tail, 5)")
    + ")) / 86400 END FROM (SELECT t, whole, clock, ltrim(clock, '-0123456789') AS tail"
    " FROM (SELECT t, CASE WHEN rest LIKE ' day%' THEN substr(t, 1, length(t) - length(rest))"
    " ELSE '0' END AS whole,"
    " CASE WHEN rest LIKE ' day%' THEN ltrim(rest, ' days,+') ELSE t END AS clock"
    " FROM (SELECT t, ltrim(t, '-0123456789') AS rest"
    f" FROM (SELECT trim(CAST({{0}} AS TEXT)) AS t) AS a {_AS_WRITTEN}) AS b) AS c) AS e)"
)


def _quoted(text: str, mark: str) -> str:
    if "\0" in text or not text:
        raise InvalidInputError(
            f"SQL cannot hold the name or level {excerpt(text)}: it is empty, or has the "
            "character NUL. Rename it, or export to another language.",
            "/format",
        )
    return mark + text.replace(mark, mark * 2) + mark


def _number(value: float) -> str:
    """SQLite may misread the shortest form by a bit, and divides whole numbers as such."""
    text = f"{value:.17g}"
    return f"{text}.0" if text.lstrip("-").isdecimal() else text


_SQL = Spellings(
    operations={
        "number": _NUMBER,
        "microseconds": _MICROSECONDS,
        "clock": _MICROSECONDS.replace(_LESS_OFFSET, ""),
        "days": _DAYS,
        "position": _REAL.format("CASE trim(CAST({0} AS TEXT)) {1} END"),
        # Outside a function's domain, PostgreSQL would fail the whole query.
        "divide": "(({0}) / NULLIF({1}, 0))",
        "power": "CASE WHEN {0} = 0 THEN CASE WHEN {1} > 0 THEN 0.0 WHEN {1} = 0 THEN 1.0 END"
        " WHEN {0} < 0 AND {1} <> floor({1}) THEN NULL WHEN ({1}) * ln(abs({0})) < -700 THEN 0.0"
        " WHEN ({1}) * ln(abs({0})) < 709.78 THEN power({0}, {1}) END",
        "log": "CASE WHEN {0} > 0 THEN ln({0}) END",
        "exp": "CASE WHEN {0} < -700 THEN 0.0 WHEN {0} < 709.78 THEN exp({0}) END",
        "sqrt": "CASE WHEN {0} >= 0 THEN sqrt({0}) END",
        "abs": "abs({0})",
        "sin": "sin({0})",
        "cos": "cos({0})",
        "floor": "floor({0})",
        "equals": _REAL.format("CAST({0} = {1} AS INTEGER)"),
        "above": _REAL.format("CAST({0} > {1} AS INTEGER)"),
        "pick": _REAL.format("CASE {0} {1} END"),
    },
    name=partial(_quoted, mark='"'),
    text=partial(_quoted, mark="'"),
    entry="WHEN {} THEN {}",
    separator=" ",
    number=_number,
)


def write_sql(prediction: Expression) -> str:
    names = column_names(prediction)
    counts = Counter(name.encode().lower() for name in names)
    if twins := [name for name in names if counts[name.encode().lower()] > 1]:
        raise InvalidInputError(
            f"SQLite cannot tell apart the columns {listing(twins)}, which differ only in case. "
            "Rename one, or export to another language.",
            "/format",
        )
    is_inline = suits_inline(prediction, _SQL)
    *steps, result = to_steps(prediction, _SQL, is_inline=is_inline).steps
    if not steps:
        return f"({result.code})\n"
    selects = [
        f"s{number} AS (SELECT {', '.join(columns)}{f' FROM s{number - 1}' * (number > 1)}"
        f" {_AS_WRITTEN})"
        for number, columns in enumerate(_layers(steps, result), 1)
    ]
    return "(WITH " + ",\n".join(selects) + f"\nSELECT {result.code} FROM s{len(selects)})\n"


def _layers(steps: list[Step], result: Step) -> list[list[str]]:
    """A SELECT sees only the one before it, so each passes on what a later one needs."""
    layer_of: dict[str, int] = {}
    for step in steps:
        layer_of[step.name] = 1 + max((layer_of[name] for name in step.uses), default=-1)
    n_layers = layer_of[result.name] = 1 + max(layer_of.values())
    last_use: dict[str, int] = defaultdict(int)
    for step in (*steps, result):
        for name in step.uses:
            last_use[name] = max(last_use[name], layer_of[step.name])
    layers: list[list[str]] = [[] for _ in range(n_layers)]
    for name, code, _ in steps:
        layers[layer_of[name]].append(f"{code} AS {name}")
        for layer in layers[layer_of[name] + 1 : last_use[name]]:
            layer.append(name)
    if max(map(len, layers)) > _MOST_COLUMNS:
        raise InvalidInputError(
            "This model has too many terms that nearly cancel for one SQL expression to keep its "
            "digits. Fit fewer terms, or export to Python or JavaScript.",
            "/format",
        )
    return layers

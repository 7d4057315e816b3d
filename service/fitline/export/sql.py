"""SQL: one expression over the columns, the same for SQLite and PostgreSQL."""

from collections import defaultdict

from fitline.design.expression import Expression
from fitline.errors import InvalidInputError, excerpt
from fitline.export.steps import Spellings, Step, Table, growth_inline, to_steps

_MOST_GROWTH = 4
_MOST_COLUMNS = 1600  # in one SELECT of PostgreSQL
_AS_WRITTEN = "LIMIT 1 OFFSET 0"  # or the planner would put each step's code in place of its name
_SQLITE_TRUTHS = ("false", "0"), ("true", "1")
_REAL = "CAST({} AS DOUBLE PRECISION)"
# In SQLite a column may hold text, which would be cast to 0. Text is above every number.
_NUMBER = f"CASE WHEN {{0}} <= {_REAL.format('1e308')} THEN {_REAL.format('{0}')} END"


def _digits(text: str, start: int, length: int = 2) -> str:
    return f"CAST('0' || substr({text}, {start}, {length}) AS INTEGER)"


# The two share no function of time, and SQLite's stop at milliseconds. Both give ISO 8601 text.
_MICROSECONDS = (
    f"(SELECT ({_REAL.format('365 * y + y / 4 - y / 100 + y / 400 + (153 * m + 2) / 5 + d')}"
    " * 86400 - 62162121600 - {1} + clock - CASE substr(zone, 1, 1) WHEN '-' THEN -1 ELSE 1 END"
    f" * ({_digits('zone', 2)} * 3600 + {_digits('zone', 4)} * 60 + {_digits('zone', 6)}))"
    " * 1000000 + fraction FROM (SELECT"
    f" {_digits('t', 1, 4)} - (14 - {_digits('t', 6)}) / 12 AS y,"
    f" ({_digits('t', 6)} + 9) - ({_digits('t', 6)} + 9) / 12 * 12 AS m, {_digits('t', 9)} AS d,"
    f" {_digits('t', 12)} * 3600 + {_digits('t', 15)} * 60 + {_digits('t', 18)} AS clock,"
    " CAST(substr(substr(t, 21) || '000000', 1, 6) AS INTEGER) AS fraction,"
    " replace(trim(zone), ':', '') AS zone"
    " FROM (SELECT substr(t, 1, length(t) - length(zone)) AS t, zone"
    " FROM (SELECT t, ltrim(substr(t, 12), '0123456789:.') AS zone"
    " FROM (SELECT trim(CAST({0} AS TEXT)) AS t) AS a"
    f" WHERE t LIKE '____-__-__%' {_AS_WRITTEN}) AS b) AS c) AS e)"
)


def _quoted(text: str, mark: str) -> str:
    if "\0" in text or not text:
        raise InvalidInputError(
            f"SQL cannot hold the name or level {excerpt(text)}: it is empty, or has the "
            "character NUL. Rename it, or export to another language.",
            "/format",
        )
    return mark + text.replace(mark, mark * 2) + mark


def _text(text: str) -> str:
    return _quoted(text, "'")


def _table(positions: Table) -> str:
    truths = {digit: positions[word] for word, digit in _SQLITE_TRUTHS if word in positions}
    return " ".join(f"WHEN {_text(text)} THEN {at}" for text, at in (truths | positions).items())


def _number(value: float) -> str:
    """SQLite may misread the shortest form by a bit, and divides whole numbers as such."""
    text = f"{value:.17g}"
    return f"{text}.0" if text.lstrip("-").isdecimal() else text


_SQL = Spellings(
    operations={
        "number": _NUMBER,
        "microseconds": _MICROSECONDS,
        "position": _REAL.format("CASE trim(CAST({} AS TEXT)) {} END"),
        "equals": _REAL.format("CAST({} = {} AS INTEGER)"),
        "/": "{} / NULLIF({}, 0)",
    },
    name=lambda name: _quoted(name, '"'),
    table=_table,
    number=_number,
)


def write_sql(prediction: Expression) -> str:
    is_inline = growth_inline(prediction) <= _MOST_GROWTH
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

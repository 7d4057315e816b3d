"""The first pass. It keeps the few rows that a design can be learnt from as from all of them.

Those are the first with each level, the extremes of each column, the neighbours that show a
column to be out of order, and an even spread. The ordinary reader of a design then does the rest.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitline.design.factors.calendar import NAMES, calendar_positions
from fitline.design.reading import Observed, learn_training
from fitline.design.training import Training
from fitline.errors import InvalidInputError, excerpt
from fitline.limits import NO_LIMITS
from fitline.model.files import skipped_lines
from fitline.notices import Notice, notice
from fitline.pieces.agreement import Witness, require_one_reading, witnesses
from fitline.pieces.outline import Heading, Outline, moved
from fitline.pieces.portions import Portion
from fitline.solver.arrays import Indices, Mask
from fitline.solver.linear.terms import HIGHEST_DEGREE
from fitline.tables.columns import MICROSECONDS_IN_DAY, Categories, Clocks, Column, Times
from fitline.tables.roles import Series
from fitline.tables.table import Place

_HEAD, _FIRST_HEAD = 8, 1024
_MOST_LISTED = 5


class Digest(NamedTuple):
    """Of one portion. The last of the rows that it uses is among those kept."""

    portion: Portion
    n_given: int
    n_used: int
    n_missing: int
    kept: Observed
    lines: list[int]  # of the rows kept
    line_word: str
    is_typical: Mask
    notices: list[Notice]
    witnesses: list[Witness]


def take_digest(outline: Outline, n_typical: int, job: tuple[int, Portion]) -> Digest:
    number, portion = job
    with portion.named_in_errors():
        table, roles, observed = outline.read(portion)
        for name in roles.left_out:
            if table.has(name) and not table.is_idle(table.find(name, "/data")):
                raise InvalidInputError(
                    f"{excerpt(name)} has values here, but none that count in the first rows of "
                    "the first file. List the predictors in `x`.",
                    "/x",
                )
    used = np.flatnonzero(observed.used)
    typical = np.linspace(0, len(used), min(n_typical, len(used)), endpoint=False).astype(np.intp)
    is_kept = np.zeros(len(used), bool)
    is_kept[typical] = is_kept[: _HEAD if number else _FIRST_HEAD] = is_kept[-1:] = True
    for places in _telling_rows(outline, observed, typical) if len(used) else ():
        is_kept[places] = True
    places = np.flatnonzero(is_kept)
    notices = [
        found | {"message": f"{portion.path}: {portion.in_file(found['message'])}"}
        for found in skipped_lines(table)
    ]
    pairs = zip(roles.x, observed.x, strict=True)
    quantities = [series for series, column in pairs if not isinstance(column, Categories)]
    quantities += [series for series in (roles.y, roles.weights) if isinstance(series, Series)]
    return Digest(
        portion,
        table.n_rows,
        len(used),
        int(np.count_nonzero(observed.missing)),
        _some(observed, used[places]),
        list(map(table.line, used[places].tolist())),
        table.line_word,
        np.isin(places, typical),
        notices,
        witnesses(portion, table, quantities, used[places]),
    )


def learn_from(outline: Outline, digests: Sequence[Digest]) -> Training:
    require_one_reading([each for digest in digests for each in digest.witnesses], outline.options)
    sources = [(digest, line) for digest in digests for line in digest.lines]

    def origin(row: int, name: str) -> Place:
        digest, line = sources[row]
        words = digest.portion.in_file(f"{digest.line_word} {line}")
        return Place("/data", f"{digest.portion.path}, {words}, column {excerpt(name)}")

    options, parts = outline.options, [digest.kept for digest in digests]
    roles = moved(outline.roles, Heading(outline.roles.y.table, origin))
    x = [
        _joined(columns, options.match_case) for columns in zip(*(p.x for p in parts), strict=True)
    ]
    for series, column in zip(roles.x, x, strict=True):
        if options.match_case is None and isinstance(column, Categories) and _has_cases(column):
            raise InvalidInputError(
                f"Some levels of {excerpt(series.name)} differ only in letter case, and in pieces "
                "their y are not compared. Set `match_case` to true to keep them apart, or to "
                "false to merge them.",
                "/match_case",
            )
    listed = [part.weights for part in parts if part.weights is not None]
    y, used = np.concatenate([part.y for part in parts]), np.ones(len(sources), bool)
    observed = Observed(x, y, np.concatenate(listed) if listed else None, None, used, ~used, [])
    training = learn_training(roles, observed, options, NO_LIMITS, takes_terms=True)
    of_files = [found for digest in digests for found in digest.notices]
    return replace(training, notices=[*of_files, *training.notices, *_dropped(digests)])


def _has_cases(column: Categories) -> bool:
    return len(column.with_case().levels) > len(column.levels)


def _dropped(digests: Sequence[Digest]) -> list[Notice]:
    """Counted, since a list of them could itself be more than memory holds."""
    n_missing, notices = sum(digest.n_missing for digest in digests), []
    if n_missing:
        gaps = [(digest.portion, gap) for digest in digests for gap in digest.kept.gaps]
        places = "; ".join(f"{at.path}, {at.in_file(gap.words)}" for at, gap in gaps[:_MOST_LISTED])
        more = "; …" * (len(gaps) > _MOST_LISTED)
        message = f"{n_missing:,} row(s) have a missing value, and were left out: {places}{more}."
        notices += notice("rows_dropped", message)
    if n_weightless := sum(digest.n_given - digest.n_used for digest in digests) - n_missing:
        message = f"{n_weightless:,} row(s) have weight 0, and were left out."
        notices += notice("rows_dropped", message)
    return notices


def _telling_rows(outline: Outline, observed: Observed, typical: Indices) -> Iterator[Indices]:
    """As places among the rows used."""
    rows, options = observed.rows, outline.options
    yield from _extremes_and_turns(observed.y[rows])
    if observed.weights is not None:
        yield from _extremes_and_turns(observed.weights[rows])
    for column in observed.x:
        if isinstance(column, Categories):
            yield _firsts((column.written or column).codes[rows])
            continue
        values = column.values[rows]
        yield from _extremes_and_turns(
            values.view(np.int64) if isinstance(column, Times) else values
        )
        is_curved = getattr(options, "degree", None) not in (None, 1)
        if is_curved and len(np.unique(values[typical])) <= HIGHEST_DEGREE:
            yield np.unique(values, return_index=True)[1][: HIGHEST_DEGREE + 1]
        for part in NAMES if isinstance(column, Times) else ():
            if part in (options.formula or ""):
                yield _firsts(
                    calendar_positions(part, 0, values.view(np.int64) / MICROSECONDS_IN_DAY)
                )


def _extremes_and_turns(values: NDArray[Any]) -> Iterator[Indices]:
    """With a pair of neighbours that rise, one that fall and one that tie, if those could tell."""
    yield np.array([values.argmin(), values.argmax()])
    head = values[:_HEAD]
    if not ((head[1:] > head[:-1]).any() and (head[1:] < head[:-1]).any()):
        for compare in (np.greater, np.less, np.equal):
            if (found := compare(values[1:], values[:-1])).any():
                yield found.argmax() + np.arange(2)


def _firsts(codes: Indices) -> Indices:
    firsts = np.zeros(codes.max() + 1, np.intp)
    firsts[codes[::-1]] = np.arange(len(codes))[::-1]
    return firsts


def _some(observed: Observed, rows: Indices) -> Observed:
    x, y, weights, _, used, missing, gaps = observed
    columns: list[Column] = [
        Categories((c.written or c).levels, (c.written or c).codes[rows])
        if isinstance(c, Categories)
        else type(c)(c.values[rows])  # type: ignore[arg-type]
        for c in x
    ]
    weights = None if weights is None else weights[rows]
    return Observed(columns, y[rows], weights, None, used[rows], missing[rows], gaps)


def _joined(parts: Sequence[Any], match_case: bool | None) -> Any:
    if not isinstance(parts[0], Categories):
        kind = Clocks if Clocks in map(type, parts) else type(parts[0])  # London's winter is in UTC
        return kind(np.concatenate([part.values for part in parts]))
    spellings: dict[str, int] = {}
    codes = []
    for part in parts:
        of_levels = [spellings.setdefault(level, len(spellings)) for level in part.levels]
        codes.append(np.array(of_levels, np.intp)[part.codes])
    return Categories.of(list(spellings), np.concatenate(codes), bool(match_case))

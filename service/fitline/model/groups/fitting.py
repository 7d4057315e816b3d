"""From rows with `by` columns to a model for each group."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fitline.design.factors.category import Category
from fitline.design.spellings import check_spellings
from fitline.errors import FitlineError, InvalidInputError, SingularError, excerpt
from fitline.fields import to_json
from fitline.limits import NO_LIMITS, Limits
from fitline.model import fitting
from fitline.model.documents.write import to_document
from fitline.model.groups.grouped import GROUPS_IN_ANSWER, GroupedModel, compress
from fitline.model.groups.keys import Keys, split_rows
from fitline.model.groups.subsets import Subset, Subsets
from fitline.model.options import FitOptions
from fitline.notices import Notice, notice, notice_for_rows
from fitline.solver.arrays import Floats, Indices
from fitline.tables.columns import Categories
from fitline.tables.roles import Roles, Series, require_length

_SECONDS_PER_GROUP = 3e-3
_LEAST_BYTES_PER_GROUP = 500
_SAMPLED_ROWS = 10**6  # in all. Later groups keep no rows for their plots
_PATTERN_BYTES = 2**15  # all that zlib can look back on


@dataclass(frozen=True)
class GroupedPlan:
    roles: Roles
    options: FitOptions  # of each lone fit
    limits: Limits
    keys: Keys
    rows: list[Indices]
    name: str | None
    notices: list[Notice]
    seconds: float

    @property
    def n_rows(self) -> int:
        return sum(map(len, self.rows))


class _Groups:
    """Plans each group as a lone fit of its rows."""

    def __init__(self, roles: Roles, options: FitOptions, limits: Limits):
        self._roles, self._options, self._limits = roles, options, limits
        listed = [roles.weights] if isinstance(roles.weights, Series) else []
        self._subsets = {id(s.table): Subsets(s.table) for s in (roles.x[0], roles.y, *listed)}

    def plan(self, rows: Indices) -> fitting.Plan:
        roles, tables = self._roles, {key: Subset(s, rows) for key, s in self._subsets.items()}

        def part(series: Series) -> Series:
            return Series(series.name, tables[id(series.table)], series.position)

        own = replace(
            roles,
            x=list(map(part, roles.x)),
            y=part(roles.y),
            weights=part(roles.weights) if isinstance(roles.weights, Series) else roles.weights,
            covariance=None if roles.covariance is None else roles.covariance[np.ix_(rows, rows)],
        )
        return fitting.plan_fit(own, self._options, self._limits)

    def is_own(self, error: FitlineError) -> bool:
        """Whether it is one group's, and stops no other."""
        is_shared = any(subsets.refusal is error for subsets in self._subsets.values())
        return isinstance(error, InvalidInputError | SingularError) and not is_shared


def plan_groups(
    roles: Roles, options: FitOptions, limits: Limits, notices: Sequence[Notice]
) -> GroupedPlan:
    roles, n_rows = roles.using(options), roles.x[0].table.n_rows
    for series in (roles.y, roles.weights):
        if isinstance(series, Series):
            require_length(series, n_rows, "x")
    factors, positions, of_keys = _read_keys(roles, options, limits)
    keyed = ~np.isnan(np.sum(positions, axis=0))
    rows = list(split_rows(positions, np.flatnonzero(keyed)))
    limits.check(
        "max_answer_bytes", len(rows) * _LEAST_BYTES_PER_GROUP, "The size of the groups in bytes"
    )
    firsts = [part[0] for part in rows]
    keys = Keys(factors, np.column_stack([column[firsts] for column in positions]).astype(np.intp))
    of_keys += notice_for_rows(
        "rows_dropped", "These rows have no group, and were left out.", ~keyed
    )

    table = roles.x[0].table
    by = {table.find(name, "/by") for name in options.by}
    changes: dict[str, object] = {"by": [], "name": None}
    if options.categorical != "auto":
        is_key = [table.has(name) and table.find(name, "/by") in by for name in options.categorical]
        changes["categorical"] = [
            n for n, key in zip(options.categorical, is_key, strict=True) if not key
        ]
    lone = FitOptions.part_of(options).model_copy(update=changes)
    groups, largest, seconds = _Groups(roles, lone, limits), max(rows, key=len), 0.0
    try:
        seconds = groups.plan(largest).seconds * n_rows / len(largest)
    except FitlineError as error:
        if not groups.is_own(error):
            raise
        seconds = n_rows * 1e-4
    seconds += len(rows) * _SECONDS_PER_GROUP
    return GroupedPlan(roles, lone, limits, keys, rows, options.name, [*notices, *of_keys], seconds)


def fit_groups(plan: GroupedPlan) -> GroupedModel:
    groups, packer = _Groups(plan.roles, plan.options, plan.limits), _Packer()
    failures: dict[int, FitlineError] = {}
    n_used, largest, most_bytes = 0, 0, 0
    for index, rows in enumerate(plan.rows):
        try:
            lone = groups.plan(rows)
            is_sampled = lone.keeps_sample and (index < GROUPS_IN_ANSWER or n_used < _SAMPLED_ROWS)
            model = fitting.fit(replace(lone, keeps_sample=is_sampled))
        except FitlineError as error:
            if not groups.is_own(error):
                raise
            failures[index] = error.with_traceback(None)
            packer.add(to_json({"code": error.code, "detail": error.detail}), is_model=False)
            continue
        packer.add(to_document(model), is_model=True)
        plan.limits.check("max_answer_bytes", len(packer.packed), "The size of the groups so far")
        n_used += model.report["n_used"]
        if model.fitted.nbytes > most_bytes:
            largest, most_bytes = index, model.fitted.nbytes
    if not n_used:
        first = failures[0]
        detail = f"No group could be fitted. For {plan.keys.in_words(0)}: {first.detail}"
        raise type(first)(detail, faults=first.faults)
    parts = bytes(packer.packed), np.array(packer.ends), packer.pattern, frozenset(failures)
    grouped = GroupedModel(plan.keys, *parts, largest, packer.longest, NO_LIMITS)
    return replace(grouped, report=_report(plan, grouped, n_used))


class _Packer:
    def __init__(self) -> None:
        self.packed, self.ends, self.pattern, self.longest = bytearray(), list[int](), b"", 0

    def add(self, document: bytes, is_model: bool) -> None:
        if is_model and not self.pattern:
            self.pattern = document[:_PATTERN_BYTES]
        self.packed += compress(document, self.pattern) if is_model else zlib.compress(document)
        self.ends.append(len(self.packed))
        self.longest = max(self.longest, len(document))


def _read_keys(
    roles: Roles, options: FitOptions, limits: Limits
) -> tuple[tuple[Category, ...], list[Floats], list[Notice]]:
    """The factor of each `by` column, and each row's position among its levels."""
    table, factors, positions, notices = roles.x[0].table, [], [], []
    for index in dict.fromkeys(table.find(name, "/by") for name in options.by):
        column, name = table.column(index, "category"), table.names[index]
        assert isinstance(column, Categories)
        column, missing = column.with_case() if options.match_case else column, column.missing()
        if missing.all() or (missing.any() and options.missing != "drop"):
            pointer, words = table.place(int(missing.argmax()), index)
            raise InvalidInputError(
                f"{words} is missing, so the row has no group. Fill it in, or set missing to "
                '"drop".',
                pointer,
            )
        if options.match_case is None and column.written:
            y = roles.y.numbers()
            notices += check_spellings(
                name, [column], 0, y, np.flatnonzero(~missing & ~np.isnan(y))
            )
        longest = max([name, *column.levels], key=len)
        limits.check("max_name_length", len(longest), f"The length of the name {excerpt(longest)}")
        levels = Category.learn(name, column, np.flatnonzero(~missing)).levels
        factors.append(Category(name=name, levels=levels, match_case=bool(options.match_case)))
        positions.append(factors[-1].values(column))
    if np.isnan(np.sum(positions, axis=0)).all():
        raise InvalidInputError("No row has a value in every `by` column.", "/by")
    return tuple(factors), positions, notices


def _report(plan: GroupedPlan, grouped: GroupedModel, n_used: int) -> dict[str, object]:
    notices, failed = plan.notices, grouped.failed
    if failed:
        first = grouped.failure_of(min(failed))
        notices = notices + notice(
            "groups_failed", f"{len(failed):,} group(s) have no model. {first}"
        )
    return {
        "model": grouped.costliest.report["model"],
        **({} if plan.name is None else {"name": plan.name}),
        "by": [factor.name for factor in plan.keys.factors],
        "n_used": n_used,
        "n_groups": len(plan.keys),
        "n_failed": len(failed),
        "groups": list(map(grouped.entry, range(min(len(plan.keys), GROUPS_IN_ANSWER)))),
        "warnings": notices,
    }

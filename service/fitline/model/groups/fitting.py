"""From rows with `by` columns to a model for each group."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from fitline.design.factors.category import Category
from fitline.design.formula.binding import FormulaRoles
from fitline.design.reading import left_out_notice
from fitline.design.spellings import check_spellings
from fitline.errors import FitlineError, InvalidInputError, SingularError, excerpt
from fitline.fields import to_json
from fitline.limits import NO_LIMITS, Limits
from fitline.methods.stacked import Remark, stacked_design
from fitline.model import fitting
from fitline.model.documents.write import to_document
from fitline.model.groups.grouped import GROUPS_IN_ANSWER, GroupedModel, compress
from fitline.model.groups.keys import Keys, Runs
from fitline.model.groups.remarks import write_remark
from fitline.model.groups.stack import Stack
from fitline.model.groups.stacking import WholeColumns, settle
from fitline.model.groups.subsets import Subset, Subsets
from fitline.model.model import Model
from fitline.model.options import FitOptions
from fitline.notices import Notice, notice, notice_for_rows
from fitline.solver.arrays import Floats, Indices, Mask
from fitline.tables.columns import Categories
from fitline.tables.roles import Roles, Series, require_length

_SECONDS_PER_GROUP = 3e-3
_TRIES = 20  # groups, to find one whose design can be learnt
_LEAST_BYTES_PER_GROUP = 500
_SAMPLED_ROWS = 10**6  # in all. Later groups keep no rows for their plots
_PATTERN_BYTES = 2**15  # all that zlib can look back on


@dataclass(frozen=True)
class GroupedPlan:
    roles: Roles
    options: FitOptions  # of each lone fit
    limits: Limits
    keys: Keys
    runs: Runs
    name: str | None
    notices: list[Notice]
    seconds: float

    @property
    def n_rows(self) -> int:
        return len(self.runs.rows)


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

    def fit(self, rows: Indices, is_sampled: bool) -> Model:
        return fitting.fit(replace(self.plan(rows), keeps_sample=is_sampled))

    def whole(self, like: fitting.Plan) -> WholeColumns:
        """Typed as in the plan of one group."""
        roles, factors = self._roles, like.training.design.inputs.factors
        read = self._subsets[id(roles.x[0].table)].column
        clocks = roles.formula.clocks if isinstance(roles, FormulaRoles) else ()
        return WholeColumns(
            [
                read(s.position, "clock" if s.name in clocks and f.reads == "time" else f.expects)
                for s, f in zip(roles.x, factors, strict=True)
            ],
            roles.y.numbers(),
            roles.weights.numbers() if isinstance(roles.weights, Series) else None,
        )

    def is_own(self, error: FitlineError) -> bool:
        """Whether it is one group's, and stops no other."""
        is_shared = any(subsets.refusal is error for subsets in self._subsets.values())
        return isinstance(error, InvalidInputError | SingularError) and not is_shared


def plan_groups(
    roles: Roles, options: FitOptions, limits: Limits, notices: Sequence[Notice]
) -> GroupedPlan:
    notices = [*notices, *left_out_notice(roles)]
    roles, n_rows = replace(roles.using(options), left_out=()), roles.x[0].table.n_rows
    for series in (roles.y, roles.weights):
        if isinstance(series, Series):
            require_length(series, n_rows, "x")
    factors, positions, of_keys = _read_keys(roles, options, limits)
    keyed = ~np.isnan(np.sum(positions, axis=0))
    runs = Runs.of(positions, np.flatnonzero(keyed))
    n_groups, firsts = len(runs.starts), runs.rows[runs.starts]
    limits.check(
        "max_answer_bytes", n_groups * _LEAST_BYTES_PER_GROUP, "The size of the groups in bytes"
    )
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
    groups, largest = _Groups(roles, lone, limits), runs.run(int(runs.sizes.argmax()))
    seconds = n_rows * 1e-4
    try:
        seconds = groups.plan(largest).seconds * n_rows / len(largest)
    except FitlineError as error:
        if not groups.is_own(error):
            raise
    seconds += n_groups * _SECONDS_PER_GROUP
    return GroupedPlan(roles, lone, limits, keys, runs, options.name, [*notices, *of_keys], seconds)


def fit_groups(plan: GroupedPlan) -> GroupedModel:
    groups, packer, sizes = (
        _Groups(plan.roles, plan.options, plan.limits),
        _Packer(),
        plan.runs.sizes,
    )
    is_sampled = (np.arange(len(sizes)) < GROUPS_IN_ANSWER) | (sizes.cumsum() <= _SAMPLED_ROWS)
    is_sampled &= plan.options.keep_sample
    stack, remarks = _stack(plan, groups, is_sampled) or (None, {})
    is_left = np.ones(len(sizes), bool)
    failures: dict[int, FitlineError] = {}
    n_used, largest, most_bytes, ends = 0, 0, 0, np.zeros(len(sizes), np.intp)
    if stack:
        is_left[stack.groups] = False
        n_used, largest = int(stack.records["n_rows"].sum()), int(stack.groups[0])
    for index in sorted([*np.flatnonzero(is_left).tolist(), *remarks]):
        if index in remarks:
            ends[index] = packer.add(write_remark(remarks[index]), is_model=False)
            continue
        try:
            model = groups.fit(plan.runs.run(index), bool(is_sampled[index]))
        except FitlineError as error:
            if not groups.is_own(error):
                raise
            failures[index] = error.with_traceback(None)
            ends[index] = packer.add(to_json({"code": error.code, "detail": error.detail}), False)
            continue
        ends[index] = packer.add(to_document(model), is_model=True)
        plan.limits.check("max_answer_bytes", ends[index], "The size of the groups so far")
        n_used += model.report["n_used"]
        if model.fitted.nbytes > most_bytes:
            largest, most_bytes = index, model.fitted.nbytes
    if not n_used:
        raise _commonest(failures, plan.keys)
    parts = bytes(packer.packed), np.maximum.accumulate(ends), packer.pattern, frozenset(failures)
    grouped = GroupedModel(plan.keys, stack, *parts, largest, packer.longest, NO_LIMITS)
    return replace(grouped, report=_report(plan, grouped, n_used))


def _commonest(failures: dict[int, FitlineError], keys: Keys) -> FitlineError:
    """The first group may be the odd one out."""
    causes = {at: re.sub("[0-9]+", "", error.detail) for at, error in failures.items()}
    ((cause, _),) = Counter(causes.values()).most_common(1)
    error = failures[at := next(at for at in causes if causes[at] == cause)]
    detail = f"No group could be fitted. For {keys.in_words(at)}: {error.detail}"
    return type(error)(detail, faults=error.faults)


def _stack(
    plan: GroupedPlan, groups: _Groups, is_sampled: Mask
) -> tuple[Stack, dict[int, Remark]] | None:
    """The groups that can be solved together, if the model is of a kind that allows it."""
    if plan.roles.covariance is not None or plan.options.diagnostics:
        return None
    for index in np.argsort(-plan.runs.sizes)[:_TRIES].tolist():
        with suppress(InvalidInputError, SingularError):  # which its own fit will report
            like = groups.plan(plan.runs.run(index))
            break
    else:
        return None
    if not (design := stacked_design(like.method, like.training.design)):
        return None
    like, whole = replace(like, training=replace(like.training, design=design)), groups.whole(like)
    runs, dropped = _complete_rows(plan.runs, groups, whole)
    if not (settled := settle(like, whole, runs, is_sampled)):
        return None
    remarks = settled.remarks
    for index in dropped.keys() & settled.groups.tolist():
        remark = remarks.get(index, Remark("classical", None, {}, {}, []))
        remarks[index] = remark._replace(warnings=dropped[index] + remark.warnings)
    template = groups.fit(plan.runs.run(settled.groups[0]), is_sampled=False)
    return Stack(template, settled.groups, settled.records, settled.rows), remarks


def _complete_rows(
    runs: Runs, groups: _Groups, whole: WholeColumns
) -> tuple[Runs, dict[int, list[Notice]]]:
    """With what the lone fit says of the others. A group that it would refuse keeps none."""
    is_kept, notices = ~whole.incomplete()[runs.rows], {}
    if is_kept.all():
        return runs, {}
    for index in np.flatnonzero(runs.among(is_kept).sizes < runs.sizes).tolist():
        try:
            notices[index] = groups.plan(runs.run(index)).training.notices
        except FitlineError:
            is_kept[runs.starts[index] :][: runs.sizes[index]] = False
    return runs.among(is_kept), notices


class _Packer:
    def __init__(self) -> None:
        self.packed, self.pattern, self.longest = bytearray(), b"", 1

    def add(self, document: bytes, is_model: bool) -> int:
        """Returns where it ends."""
        if is_model and not self.pattern:
            self.pattern = document[:_PATTERN_BYTES]
        self.packed += compress(document, self.pattern) if is_model else zlib.compress(document, 1)
        self.longest = max(self.longest, len(document))
        return len(self.packed)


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

"""Gather the groups of each size into arrays, and solve them together."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from fitline.design.design import Design
from fitline.design.reach import thin_directions_of_stack, typical_of
from fitline.design.transforms import TRANSFORMS
from fitline.methods.stacked import MOST_ROWS, Remark, StackedFits, StackedRows, fit_stack
from fitline.model.fitting import Plan
from fitline.model.groups.keys import Runs
from fitline.model.groups.stack import METRICS, OF_TERMS, n_plotted, record_type
from fitline.model.groups.subsets import are_local
from fitline.solver.arrays import Floats, Indices, Mask
from fitline.tables.cells.number_dates import are_compact_dates
from fitline.tables.columns import Categories, Column, Times
from fitline.tables.roles import RULE_POWERS

_MOST_LEVELS = 100
_CELLS_AT_ONCE = 2**18  # enough groups for their checks to be shared too


class WholeColumns(NamedTuple):
    inputs: list[Column]
    y: Floats
    weights: Floats | None  # if they are listed

    def incomplete(self) -> Mask:
        """The rows that a fit would drop."""
        gaps = [np.isnan(self.y), *(column.missing() for column in self.inputs)]
        gaps += [] if self.weights is None else [np.isnan(self.weights), self.weights == 0]
        return np.asarray(np.logical_or.reduce(gaps))


class Settled(NamedTuple):
    groups: Indices  # in rising order
    records: np.ndarray[tuple[int], np.dtype[np.void]]
    rows: Floats
    remarks: dict[int, Remark]  # by group


def settle(like: Plan, whole: WholeColumns, runs: Runs, is_sampled: Mask) -> Settled | None:
    """Those groups that need no fit of their own. `like` is the plan of any one."""
    if not all(map(_reads_alike, whole.inputs)):
        return None
    stacks = _of_equal_size(runs.sizes, len(like.training.design.terms))
    parts = [_settle_alike(like, whole, runs, is_sampled, chosen) for chosen in stacks]
    if not sum(len(part.groups) for part in parts):
        return None
    groups, records, rows = (np.concatenate([part[at] for part in parts]) for at in range(3))
    n_kept = records["n_rows"] * is_sampled[groups]
    records["sample_start"] = np.where(is_sampled[groups], n_kept.cumsum() - n_kept, -1)
    order, remarks = groups.argsort(), {at: r for part in parts for at, r in part.remarks.items()}
    return Settled(groups[order], records[order], rows, remarks)


@np.errstate(all="ignore")
def _settle_alike(
    like: Plan, whole: WholeColumns, runs: Runs, is_sampled: Mask, chosen: Indices
) -> Settled:
    places = runs.starts[chosen, None] + np.arange(runs.sizes[chosen[0]])
    design, (rows, day_zeros, is_usable) = (
        like.training.design,
        _gather(like, whole, runs.rows[places]),
    )
    fits = fit_stack(like.method, like.training, rows, is_usable)
    records = _records(design, rows, fits, settled := np.flatnonzero(fits.is_settled))
    records["day_zero"] = day_zeros[settled]
    kept = _rows_for_plots(design, rows, fits, settled[is_sampled[chosen[settled]]])
    remarks = {int(chosen[at]): own for at, own in fits.remarks.items() if fits.is_settled[at]}
    return Settled(chosen[settled], records, kept, remarks)


def _reads_alike(column: Column) -> bool:
    """In most groups. Spellings are judged group by group, and few groups share so many levels."""
    if not isinstance(column, Categories):
        return True
    return column.written is None and len(column.levels) <= _MOST_LEVELS


def _of_equal_size(sizes: Indices, n_terms: int) -> Iterator[Indices]:
    order = sizes.argsort(kind="stable")
    for alike in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1):
        if n_terms < (size := sizes[alike[0]]) <= MOST_ROWS:
            step = max(_CELLS_AT_ONCE // (size * n_terms), 1)
            yield from (alike[start : start + step] for start in range(0, len(alike), step))


def _gather(like: Plan, whole: WholeColumns, rows: Indices) -> tuple[StackedRows, Floats, Mask]:
    """With each input's day zero, and whether each group is one that reads with no remark."""
    design, weighting = like.training.design, like.training.weighting
    inputs = np.empty((len(rows), len(whole.inputs), rows.shape[1]))
    day_zeros, is_usable = np.zeros(inputs.shape[:2]), np.ones(len(rows), bool)
    clocks = {}  # days from the design's own zero, which its calendars go by
    for at, (factor, column) in enumerate(zip(design.inputs.factors, whole.inputs, strict=True)):
        if isinstance(column, Categories):
            inputs[:, at] = factor.values(Categories(column.levels, column.codes[rows]))
            continue
        values: Any = column.values[rows]
        if isinstance(column, Times):
            is_usable &= are_local(column, rows) == (factor.expects == "clock")
            first = values.min(axis=1, keepdims=True)
            day_zeros[:, at] = first[:, 0].astype(np.int64)
            clocks[factor.key] = factor.values(Times(values.ravel())).reshape(rows.shape)
            values = (values - first) / np.timedelta64(1, "D")
        else:
            for group in np.flatnonzero(values[:, 0] == np.rint(values[:, 0])).tolist():
                is_usable[group] &= not are_compact_dates(values[group])
        inputs[:, at] = values
    is_usable &= (np.abs(day_zeros) < 2**53).all(axis=1)
    by_key = dict(zip(design.inputs.keys, inputs.swapaxes(0, 1), strict=True))
    computed = [f.compute(clocks if f.takes_clock else by_key) for f in design.factors]
    for factor, own in zip(design.factors, computed, strict=True):
        is_usable &= factor.suits(own)
    x = _expanded(design, computed) if design.formula_inputs or design.has_indicators else inputs
    y, weights = whole.y[rows], None if whole.weights is None else whole.weights[rows]
    y = TRANSFORMS[design.link](y) if design.link else y
    if weighting not in ("none", "listed"):
        weights = np.where(inputs[:, 0] > 0, 1 / inputs[:, 0] ** RULE_POWERS[weighting], 0)
    if weights is not None:
        is_usable &= (weights > 0).all(axis=1)
    return StackedRows(inputs, x, y, weights), day_zeros, is_usable


def _expanded(design: Design, values: Sequence[Floats]) -> Floats:
    """From each factor's values, (g, n), to the predictors, (g, d, n)."""
    expanded = design.expand([own.ravel() for own in values])
    return expanded.T.reshape(design.n_predictors, *values[0].shape).swapaxes(0, 1)


def _records(
    design: Design, rows: StackedRows, fits: StackedFits, chosen: Indices
) -> np.ndarray[tuple[int], np.dtype[np.void]]:
    solution, inputs = fits.solution, rows.inputs[chosen]
    records = np.zeros(len(chosen), record_type(design, len(design.effects)))
    if design.inputs.has_indicators:
        inputs = _expanded(design.inputs, list(inputs.swapaxes(0, 1)))
    lows, highs = inputs.min(axis=-1), inputs.max(axis=-1)
    typical = typical_of(design.inputs, inputs.mean(axis=-1).clip(lows, highs))
    records["n_rows"] = inputs.shape[-1]
    records["ranges"] = np.stack([lows, highs, typical], axis=1)
    records["thin"] = thin_directions_of_stack(design, inputs)
    solved = {
        "centre": solution.centre,
        "exponent": solution.exponent,
        "y_exponent": solution.totals.y_exponent,
        "coefficients": np.stack(solution.coefficients, axis=1),
        "covariance_root": solution.covariance_root,
        "terms": np.stack([fits.terms[name] for name in OF_TERMS], axis=1),
        "effects": fits.effects,
        "vif": solution.inflation,
        "metrics": np.stack([fits.metrics[name] for name in METRICS], axis=1),
    }
    for name, values in solved.items():
        records[name] = values[chosen]
    return records


def _rows_for_plots(
    design: Design, rows: StackedRows, fits: StackedFits, chosen: Indices
) -> Floats:
    residuals = fits.solution.residuals * np.ldexp(1.0, fits.solution.totals.y_exponent[:, None])
    parts = [rows.y, residuals, rows.weights, *rows.inputs.swapaxes(0, 1)[: n_plotted(design)]]
    return np.column_stack([part[chosen].ravel() for part in parts if part is not None])

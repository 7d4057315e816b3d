"""From paths to a model: the ordinary plan and fit, on rows that are never all in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from fitline.design.formula.binding import FormulaRoles
from fitline.design.row_order import row_orders
from fitline.design.training import Training
from fitline.errors import InvalidInputError
from fitline.limits import NO_LIMITS
from fitline.methods.base import Method
from fitline.methods.registry import choose_method, given_options
from fitline.model import fitting
from fitline.model.model import Model
from fitline.model.options import TableFitOptions
from fitline.model.sample import take_sample
from fitline.pieces.digest import learn_from, take_digest
from fitline.pieces.outline import Outline
from fitline.pieces.passes import Passes
from fitline.pieces.portions import ParquetRows, Portion, list_files, split
from fitline.pieces.runners import Runner, running_on
from fitline.progress import Step, silent
from fitline.solver.arrays import Indices
from fitline.solver.noise.drift import rows_to_judge
from fitline.solver.noise.trace import RowOrder
from fitline.solver.residuals import runs_of_rows
from fitline.solver.sampling import sample_rows
from fitline.solver.ties import rows_to_compare

PIECE_CELLS = 3_000_000
_FIRST_ROWS = 20_000  # that settle the types of the columns
_TYPICAL_ROWS = 4096


def fit_in_pieces(
    paths: Sequence[Path], options: TableFitOptions, cluster: object = None, step: Step = silent
) -> Model:
    method = choose_method(given_options(options), False)
    _require_sums(method, options)
    files, notices = list_files(paths)
    try:
        outline = Outline.of(_first_rows(files, options), options)
    except InvalidInputError as error:  # a column that is not found may be a folder's name
        advice = [found["message"] for found in notices if found["code"] == "columns_left_out"]
        raise InvalidInputError(" ".join([error.detail, *advice]), faults=error.faults) from None
    _require_no_splines(outline)
    with running_on(cluster, step) as runner:
        read = partial(_read, runner, outline, files, method)
        plan = fitting.plan_fit(outline.roles, options, NO_LIMITS, notices, read=read)
        model = fitting.fit(replace(plan, keeps_sample=False))
        if not (plan.keeps_sample and (pieces := plan.training.pieces)):
            return model
        shown = pieces.take(sample_rows(pieces.n_rows))
    with np.errstate(all="ignore"):
        fitted = model.fitted.evaluate(shown.coded).values
        return replace(model, sample=take_sample(shown, fitted, shown.y - fitted))


def _first_rows(files: Sequence[Path], options: TableFitOptions) -> Iterator[Portion]:
    """Of each portion."""
    for path in files:
        for part in split(options, PIECE_CELLS, 1, path):
            yield (
                replace(part, rows=part.rows[:_FIRST_ROWS])
                if isinstance(part, ParquetRows)
                else part
            )


def _portions(outline: Outline, n_cells: int, path: Path) -> list[Portion]:
    return list(split(outline.options, n_cells, len(outline.names), path))


def _read(runner: Runner, outline: Outline, files: Sequence[Path], method: Method) -> Training:
    divide = partial(_portions, outline, PIECE_CELLS)
    portions = [part for parts in runner.map(divide, files, "Opening the files") for part in parts]
    n_typical = max(_TYPICAL_ROWS // len(portions), 8)
    digests = list(runner.map(partial(take_digest, outline, n_typical), [*enumerate(portions)]))
    training = learn_from(outline, digests)
    orders = _orders(training) if getattr(method, "follows_order", False) else []
    wanted = _rows_wanted(training, sum(digest.n_used for digest in digests))
    return replace(training, pieces=Passes(runner, outline, digests, training, orders, wanted))


def _rows_wanted(training: Training, n_rows: int) -> Indices:
    """Those that the checks of a fit will ask for, so that none needs a pass of its own."""
    spread, runs = sample_rows(n_rows), np.r_[runs_of_rows(n_rows if training.design.axis else 0)]
    every = [
        spread,
        np.maximum(spread - 1, 0),
        rows_to_judge(n_rows),
        rows_to_compare(n_rows),
        runs,
    ]
    return np.concatenate(every).astype(np.intp)


def _orders(digested: Training) -> list[RowOrder]:
    """A digest is in order just where all the rows are."""
    orders = row_orders(digested)
    if any(order.rows is not None and (np.diff(order.rows) < 0).any() for order in orders):
        raise InvalidInputError(
            "The check for drift would have to sort these rows, which cannot be done in pieces: "
            "their times are out of order, or they are several series, or replicates sorted by y. "
            'Set standard_errors to "hc3" or "classical", or put one series in order of time.',
            "/standard_errors",
        )
    # Each piece brings its own stretch of the clock.
    return [
        RowOrder(None, None if order.clock is None else np.empty(0), order.column)
        for order in orders[:1]
    ]


def _require_sums(method: Method, options: TableFitOptions) -> None:
    if not method.takes_pieces:
        ordinary = {"model": "linear", "loss": "squared"}
        chosen = method.selectors().items()
        raise _refusal(*next(pair for pair in chosen if ordinary.get(pair[0]) != pair[1]))
    for name, value in (("degree", "auto"), ("standard_errors", "hac")):
        if getattr(method, name, None) == value:
            raise _refusal(name, value)
    for name in ("by", "diagnostics"):
        if getattr(options, name):
            raise _refusal(name)


def _require_no_splines(outline: Outline) -> None:
    roles = outline.roles
    for node in roles.formula.variables if isinstance(roles, FormulaRoles) else ():
        if node.kind == "call" and node.value == "spline":
            raise node.fault("Its knots are quantiles, which cannot be found in pieces. Use poly.")


def _refusal(option: str, value: str = "") -> InvalidInputError:
    asked = f'{option} "{value}"' if value else option
    return InvalidInputError(
        f"{asked} cannot be done in pieces, as it needs all the rows at once. Pieces take least "
        "squares and ridge, at a given degree. Leave it out, or fit one file that memory holds.",
        f"/{option}",
    )

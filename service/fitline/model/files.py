"""Fits and predictions on a file, which also say what lines of it are not rows."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from fitline.errors import MAX_FAULTS
from fitline.limits import Limits
from fitline.model.any_model import AnyModel, AnyPlan, plan_fit, predict
from fitline.model.options import TableFitOptions, TablePredictOptions
from fitline.model.prediction import Query
from fitline.model.sources import roles_of
from fitline.notices import Notice, notice
from fitline.tables.files.options import WrittenFormat
from fitline.tables.roles import named_series

if TYPE_CHECKING:
    from fitline.tables.files.table import FileTable


def plan_file_fit(table: "FileTable", options: TableFitOptions, limits: Limits) -> AnyPlan:
    roles = roles_of(options, limits, table, options.x, options.y, options.weights)
    return plan_fit(roles, options, limits, skipped_lines(table))


def file_query(table: "FileTable", options: TablePredictOptions) -> Query:
    weights = named_series(table, options.query_weights, "query_weights")
    return Query(table, "x", options, named_series(table, options.y, "y"), weights)


def predict_file(model: AnyModel, table: "FileTable", query: Query) -> dict[str, Any]:
    answer = predict(model, query)
    empty = _warning(table, table.empty_lines.tolist(), "Left out as empty, with no prediction")
    answer["warnings"][:0] = empty + skipped_lines(table)
    return answer


def score_file(
    model: AnyModel, table: "FileTable", query: Query, written: WrittenFormat = "csv"
) -> tuple[list[bytes], dict[str, Any]]:
    """The table with each answer beside its row, in chunks, and the answers themselves."""
    from fitline.tables.files.writer import append_columns

    answer = predict(model, query)
    answer["warnings"][:0] = skipped_lines(table)
    columns = {"prediction": answer["predictions"]}
    columns |= {name: answer[name] for name in ("lower", "upper", "std_error") if name in answer}
    columns |= {f"slope_{name}": values for name, values in answer.get("slopes", {}).items()}
    return append_columns(table, columns, written), answer


def skipped_lines(table: "FileTable") -> list[Notice]:
    """A plain title above a header is no row. Any other line left out might have been one."""
    header_line = table.reading.header_line or 0
    below = [line for line in table.reading.skipped_lines if line > header_line]
    return _warning(
        table,
        table.rowlike_titles,
        f"Left out above the names on {table.line_word} {header_line}, though wide enough to be "
        "part of the table",
        " If the names are among them, set `header`.",
    ) + _warning(table, below, "Left out as titles, units or notes")


def _warning(
    table: "FileTable", lines: Sequence[int], cause: str, remedy: str = ""
) -> list[Notice]:
    if not lines:
        return []
    shown = ", ".join(map(str, lines[:MAX_FAULTS]))
    rest = f" and {len(lines) - MAX_FAULTS:,} more" if len(lines) > MAX_FAULTS else ""
    word = table.line_word + "s" * (len(lines) > 1)
    return notice("rows_dropped", f"{cause}: {word} {shown}{rest}.{remedy}")

"""The work behind the routes that take a file. It always runs in a job process.

So the server never loads the file libraries, and a file that crashes one harms nothing else.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

import numpy as np

from fitline.api.replies import Preview, PreviewColumn
from fitline.api.schemas import FitTableQuery, PredictTableQuery
from fitline.api.tasks import NewModel
from fitline.errors import UnreadableTableError
from fitline.jobs.body import Body
from fitline.model import fitting, left_out, prediction
from fitline.model.answers import Prediction, to_json
from fitline.model.budget import Budget
from fitline.model.model import Predictor
from fitline.model.notices import notice
from fitline.model.prediction import Query
from fitline.tables.columns import Categories, Column, Numbers, iso_text
from fitline.tables.files.line_ends import explaining_lost_line_ends
from fitline.tables.files.options import ReadOptions
from fitline.tables.roles import file_roles, named_series

if TYPE_CHECKING:
    from fitline.tables.files.table import FileTable

_PREVIEW_ROWS = 10


@dataclass(frozen=True)
class Upload:
    body: Body
    content_type: str

    @contextmanager
    def table(self, options: ReadOptions, budget: Budget) -> Iterator["FileTable"]:
        from fitline.api.multipart import file_in
        from fitline.tables.files.reader import read_table

        with explaining_lost_line_ends(self.body.read):
            yield read_table(file_in(self.body.read(), self.content_type), options, budget.limits)


def fit(upload: Upload, query: FitTableQuery, is_durable: bool, budget: Budget) -> NewModel:
    with upload.table(query, budget) as table:
        source = file_roles(table, query.x, query.y, query.weights)
        model = fitting.fit(source, query, budget, left_out.skipped_lines(table))
    return NewModel.of(model, is_durable, query.ttl_seconds)


def predict(
    predictor: Predictor, upload: Upload, query: PredictTableQuery, budget: Budget
) -> bytes:
    with upload.table(query, budget) as table:
        answer = _predict(predictor, table, query, budget)
    answer["warnings"][:0] = left_out.empty_rows(table)  # in CSV, each answer is beside its row
    return to_json(answer)


def predict_as_csv(
    predictor: Predictor, upload: Upload, query: PredictTableQuery, budget: Budget
) -> tuple[bytes, list[str]]:
    """The table with its answers appended, and the codes of the warnings."""
    from fitline.tables.files.writer import append_columns

    with upload.table(query, budget) as table:
        answer = _predict(predictor, table, query, budget)
    columns = {"prediction": answer["predictions"]}
    if query.interval:
        columns |= {name: answer[name] for name in ("lower", "upper", "std_error")}
    columns |= {f"slope_{name}": values for name, values in answer.get("slopes", {}).items()}
    codes = dict.fromkeys(str(warning["code"]) for warning in answer["warnings"])
    return append_columns(table, columns), list(codes)


def preview(upload: Upload, options: ReadOptions, budget: Budget) -> bytes:
    with upload.table(options, budget) as table:
        budget.limits.check("max_terms", len(table.names) - 2, "The number of predictor columns")
    columns: list[PreviewColumn] = []
    cells: list[list[float | str | None]] = []
    warnings = left_out.skipped_lines(table)
    for index, name in enumerate(table.names):
        described: PreviewColumn = {"name": name, "type": table.guess_type(index)}
        try:
            column = table.column(index, described["type"])
        except UnreadableTableError as error:
            described["problem"] = error.detail
            warnings += notice("undetermined", error.detail)
            cells.append(list(table.texts(index, _PREVIEW_ROWS)))
        else:
            described["n_missing"] = int(np.count_nonzero(column.missing()))
            cells.append(_first_cells(column))
        columns.append(described)
    answer: Preview = {
        "columns": columns,
        "n_rows": table.n_rows,
        "rows": [list(row) for row in zip(*cells, strict=True)],
        "reading": asdict(table.reading),
        "warnings": warnings,
    }
    return to_json(answer)


def _predict(
    predictor: Predictor, table: "FileTable", query: PredictTableQuery, budget: Budget
) -> Prediction:
    y, weights = (
        named_series(table, query.y, "y"),
        named_series(table, query.query_weights, "query_weights"),
    )
    answer = prediction.predict(predictor, Query(table, "x", query, y, weights), budget)
    answer["warnings"][:0] = left_out.skipped_lines(table)
    return answer


def _first_cells(column: Column) -> list[float | str | None]:
    if isinstance(column, Categories):
        return [column.levels[code] if code >= 0 else None for code in column.codes[:_PREVIEW_ROWS]]
    if isinstance(column, Numbers):
        return list(column.values[:_PREVIEW_ROWS].tolist())
    return [None if np.isnat(time) else iso_text(time) for time in column.values[:_PREVIEW_ROWS]]

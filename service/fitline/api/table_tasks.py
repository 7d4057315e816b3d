"""The tasks behind the routes that take a file. They always run in a job process.

So the server never loads the file libraries, and a file that crashes one harms nothing else.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import Message
from functools import partial
from typing import TYPE_CHECKING

from fitline.api.schemas import FitTableQuery, PredictTableQuery
from fitline.api.table_preview import preview_of
from fitline.api.tasks import NewModel, as_json, fit_work
from fitline.fields import to_json
from fitline.jobs.body import Body
from fitline.jobs.messages import joined_on_arrival
from fitline.jobs.work import Found, NeedsModel, Work
from fitline.limits import Limits
from fitline.model import files
from fitline.model.any_model import prediction_cost
from fitline.model.prediction import Query
from fitline.tables.files.line_ends import explaining_lost_line_ends
from fitline.tables.files.options import ReadOptions, WrittenFormat

if TYPE_CHECKING:
    from fitline.tables.files.table import FileTable

Reply = tuple[bytes, list[str]]  # the content, and for a table the codes of its warnings


@dataclass(frozen=True)
class Upload:
    body: Body
    content_type: str
    limits: Limits

    @contextmanager
    def table(self, options: ReadOptions, is_echoed: bool = False) -> Iterator["FileTable"]:
        from fitline.api.multipart import file_in
        from fitline.tables.files.reader import read_table

        with explaining_lost_line_ends(self.body.read):
            header, data = Message(), self.body.content
            header["Content-Type"] = self.content_type
            if header.get_content_type() == "multipart/form-data":
                data = file_in(self.body.read(), self.content_type)
            elif self.body.gzip_limits:
                data = self.body.read()
            yield read_table(
                data, options, self.limits, header.get_content_charset(), is_echoed=is_echoed
            )


def fit(upload: Upload, options: FitTableQuery, is_durable: bool) -> Work[NewModel]:
    with upload.table(options) as table:
        plan = files.plan_file_fit(table, options, upload.limits)
    return fit_work(plan, is_durable, options)


def predict(
    upload: Upload, options: PredictTableQuery, written: WrittenFormat | None
) -> NeedsModel[Reply]:
    def plan(found: Found) -> Work[Reply]:
        with upload.table(options, is_echoed=written == "csv") as table:
            query = files.file_query(table, options)
        seconds = prediction_cost(found.model, query, upload.limits)
        return Work(partial(_predict, upload.body, found, table, query, written), seconds)

    return NeedsModel(options.model_id, plan)


def preview(upload: Upload, options: ReadOptions) -> Work[bytes]:
    with upload.table(options) as table:
        upload.limits.check("max_terms", len(table.names) - 2, "The number of predictor columns")
    return Work(partial(as_json, preview_of, table), 0.0)


def _predict(
    body: Body, found: Found, table: "FileTable", query: Query, written: WrittenFormat | None
) -> Reply:
    model, served_by = found
    with explaining_lost_line_ends(body.read):
        if written is None:
            return to_json(served_by | files.predict_file(model, table, query)), []
        content, answer = files.score_file(model, table, query, written)
    return joined_on_arrival(content), list(
        dict.fromkeys(warning["code"] for warning in answer["warnings"])
    )

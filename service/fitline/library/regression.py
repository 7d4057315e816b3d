"""A fitted model, as a Python caller holds it."""

import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import orjson

from fitline.design.factors import ColumnSummary
from fitline.export import Language, to_code
from fitline.fields import Strict, to_json
from fitline.library.arguments import Data, FilePath, Option, read_file, read_options, series
from fitline.library.results import Answer, Inverse, Prediction
from fitline.library.summary import summarise
from fitline.methods.linear_report import TermSummary
from fitline.methods.report import Diagnostics, Metrics
from fitline.model import files
from fitline.model.any_model import AnyModel, invert, lone, predict, to_document, with_groups
from fitline.model.groups.keys import GroupName
from fitline.model.groups.listing import as_columns
from fitline.model.options import InverseOptions, PredictOptions, TablePredictOptions
from fitline.model.prediction import Query
from fitline.plots.figures import PlotOptions, figure, view_of
from fitline.solver.arrays import Floats
from fitline.tables.python import python_table
from fitline.tables.roles import lone_series, named_series

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _CodeOptions(Strict):
    format: Language


_DATE = re.compile(r"\d{4}-\d\d(-\d\d)?([T ][\d:.+Z-]+)?")  # any other text is a path


class Regression(Answer):
    """A fitted model. Its attributes are the fields of the answer of POST /fit."""

    model: str
    n_used: int
    degree: int
    columns: list[ColumnSummary]
    metrics: Metrics
    diagnostics: Diagnostics
    intercept: float | None
    coefficients: Floats
    equation: str | None
    terms: list[TermSummary]

    def __init__(self, model: AnyModel):
        super().__init__(model.report)
        self._model = model

    def predict(
        self, x: Data | FilePath, *, y: Data = None, query_weights: Data = None, **options: Option
    ) -> Prediction:
        """Predict for new rows, or for those of a file, as POST /predict does.

        `interval` is "confidence" or "prediction". With `y`, true values or the name of their
        column, the answer has `metrics`.
        """
        if isinstance(x, PathLike) or (isinstance(x, str) and not _DATE.fullmatch(x)):
            asked = read_options(
                TablePredictOptions, options | {"y": y, "query_weights": query_weights}
            )
            file = read_file(x, asked)
            return Prediction(files.predict_file(self._model, file, files.file_query(file, asked)))
        table = python_table(x, "x")
        true, weights = (
            named_series(table, given, field) if isinstance(given, str) else series(given, field)
            for field, given in (("y", y), ("query_weights", query_weights))
        )
        query = Query(table, "x", read_options(PredictOptions, options), true, weights)
        return Prediction(predict(self._model, query))

    def inverse(self, y: Data, *, query_weights: Data = None, **options: Option) -> Inverse:
        """Read x back from measured y, with its interval, as POST /predict/inverse does."""
        measured, weights = (
            lone_series(python_table(y, "y"), "y"),
            series(query_weights, "query_weights"),
        )
        asked = read_options(InverseOptions, options | {"group": _group_name(options.get("group"))})
        return Inverse(invert(self._model, measured, weights, asked))

    def plot(self, kind: str = "fit", **options: Option) -> "Figure":
        """A matplotlib figure of the "fit", the "residuals", "effects" or "selection"."""
        asked = read_options(
            PlotOptions, options | {"kind": kind, "group": _group_name(options.get("group"))}
        )
        return figure(view_of(self._model, asked), asked.width)

    def group(self, *levels: object) -> "Regression":
        """The model of one group, by its key, or its level of each `by` column."""
        return Regression(lone(self._model, _group_name(levels[0] if len(levels) == 1 else levels)))

    def group_table(self) -> dict[str, list[Any]]:
        """Every group's estimates and metrics, as columns that pandas or polars can take."""
        return as_columns(with_groups(self._model))

    def save(self, path: FilePath) -> None:
        """Write the document that `fitline.load`, `fitline predict` and /models/import read."""
        Path(path).expanduser().write_bytes(to_document(self._model))

    def export(self, format: Language, *, group: object = None) -> str:
        """A linear model as code that needs no library: "sql", "javascript" or "python"."""
        language = read_options(_CodeOptions, {"format": format}).format
        return to_code(lone(self._model, _group_name(group)), language)

    def __repr__(self) -> str:
        return summarise(self._model)

    def _present(self, name: str, value: Any) -> Any:
        """A copy, and the same one whether the model was fitted here or loaded."""
        if name == "diagnostics":
            return {key: rows.copy() for key, rows in value.items()}
        return np.array(value, float) if name == "coefficients" else orjson.loads(to_json(value))


def _group_name(given: object) -> GroupName | None:
    """A level may be any value that prints as one, such as a Timestamp."""
    if isinstance(given, Mapping):
        return {str(name): str(level) for name, level in given.items()}
    if isinstance(given, list | tuple | np.ndarray):
        return [str(level) for level in given]
    return None if given is None else str(given)

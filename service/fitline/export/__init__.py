"""A linear model as code that needs no library, and holds no training rows."""

from typing import Literal

from fitline.export.javascript import write_javascript
from fitline.export.prediction import prediction_of, require_exportable
from fitline.export.python import write_python
from fitline.export.sql import write_sql
from fitline.model.model import Model

__all__ = ["Language", "require_exportable", "to_code"]

Language = Literal["sql", "javascript", "python"]
_WRITERS = {"sql": write_sql, "javascript": write_javascript, "python": write_python}


def to_code(model: Model, language: Language) -> str:
    return _WRITERS[language](prediction_of(model))

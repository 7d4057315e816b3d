"""Answers as Python objects: the fields of the JSON answer, as attributes."""

from typing import Any

import numpy as np
import orjson
from numpy.typing import DTypeLike, NDArray

from fitline.fields import to_json
from fitline.notices import Notice
from fitline.solver.arrays import Floats


class Answer:
    """Arrays are NumPy's, with NaN where JSON has null. `warnings` says why a value is missing."""

    warnings: list[Notice]

    def __init__(self, fields: dict[str, Any]):
        self._fields = fields

    def to_dict(self) -> dict[str, Any]:
        """Just as the service would answer, in plain Python types."""
        answer: dict[str, Any] = orjson.loads(to_json(self._fields))
        return answer

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._fields:
            fields = ", ".join(vars(self).get("_fields", []))
            hint = " See metrics." * (name in vars(self).get("_fields", {}).get("metrics", ()))
            hint += " Fit with diagnostics=True for those." * (name in ("residuals", "fitted"))
            raise AttributeError(f"This answer has no {name}. It has {fields}.{hint}")
        return self._present(name, self._fields[name])

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._fields]

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self._fields.items())
        return f"{type(self).__name__}({fields})"

    def _present(self, name: str, value: Any) -> Any:
        return value


class Prediction(Answer):
    """One value for each row asked for. A field that was not asked for is absent."""

    predictions: Floats
    lower: Floats
    upper: Floats
    std_error: Floats
    metrics: dict[str, float]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.predictions, dtype, copy=copy)


class Inverse(Answer):
    """For each y, the x that gives it, and its interval."""

    x: Floats
    lower: Floats
    upper: Floats

"""From version 1 of the document to version 2. What it gives is then checked as any document."""

from typing import Any

import numpy as np

from fitline.limits import Limits
from fitline.solver.linear.terms import count_terms, polynomial_terms
from fitline.stored import pack, require

_KEPT = (
    "format",
    "response",
    "level",
    "weighting",
    "lows",
    "highs",
    "sample",
    "warnings",
    "checksum",
)
_LEARNT = {"time": ["origin"], "category": ["levels"]}
_RENAMED = {"cancels": "needs_wide_sums", "root": "covariance_root"}


def migrate(old: dict[str, Any], limits: Limits) -> dict[str, Any]:
    report = dict(old["summary"])
    rows = report.pop("diagnostics", None)
    state = {_RENAMED.get(key, key): value for key, value in old["regressor"].items()}
    state |= {"sigma": old["sigma"], "df_residual": old["df_residual"]}
    method, intercept = {"model": state.pop("kind")}, bool(state.pop("intercept"))
    is_linear = method["model"] == "linear"
    require(state["degree"] == report["degree"] and state["degree"] <= 20, "summary")
    degree = int(state.pop("degree")) if is_linear else 1

    categories: list[int | None] = []
    for index, column in enumerate(old["columns"]):
        is_quantity = column["type"] in ("number", "time")
        categories += [None] if is_quantity else [index] * (len(column["levels"]) - 1)
    limits.check("max_terms", count_terms(categories, degree, intercept), "The number of terms")
    terms = [list(term) for term in polynomial_terms(categories, degree, intercept)]
    if is_linear:
        method["loss"] = state.pop("loss")
        state["stems"] = [[] if intercept else term[:1] for term in terms]
    factors = [
        {key: column[key] for key in ("name", "type", *_LEARNT.get(column["type"], []))}
        for column in old["columns"]
    ]
    return {key: old[key] for key in _KEPT} | {
        "version": 2,
        "default_level": 0.95,
        "report": report,
        "diagnostics": rows and {name: pack(np.array(rows[name], float)) for name in rows},
        "design": {"factors": factors, "terms": terms, "file_positions": old["layout"]},
        "method": method,
        "state": state,
    }

"""The groups of a model: a page of their answers, or all of them as one table."""

from collections import defaultdict
from typing import Any

import numpy as np

from fitline.model.groups.grouped import GroupedModel
from fitline.tables.files.options import WrittenFormat

_SECONDS_PER_GROUP = 2e-4
_OF_TERMS = "estimate", "std_error", "p_value", "lower", "upper"
_CHOSEN = "degree", "k", "span", "alpha", "standard_errors"


def cost(grouped: GroupedModel, n_groups: int) -> float:
    """Rough seconds to list so many."""
    return n_groups * (_SECONDS_PER_GROUP + grouped.longest * 1e-8)


def page(grouped: GroupedModel, start: int, size: int) -> dict[str, Any]:
    stop = min(start + size, len(grouped.keys))
    return {
        "groups": list(map(grouped.entry, range(start, stop))),
        "next_cursor": str(stop) if stop < len(grouped.keys) else None,
        "warnings": [],
    }


def as_columns(grouped: GroupedModel, n_groups: int | None = None) -> dict[str, list[Any]]:
    """A row for each group, or each of the first, with None for what it lacks."""
    size, stack = min(n_groups or len(grouped.keys), len(grouped.keys)), grouped.stack
    values: dict[str, Any] = defaultdict(lambda: np.full(size, None))
    stacked = stack.groups[stack.groups < size] if stack else np.empty(0, np.intp)
    if stack:
        for name, own in _flattened(stack.reports(len(stacked))).items():
            values[name][stacked if len(stacked) < size else ...] = own
    for index in stacked[np.diff(grouped.ends, prepend=0)[stacked] > 0].tolist():
        if remark := grouped.remark_of(index):
            for name, value in _flattened(remark._asdict()).items():
                values[name][index] = values[name][index] if value is None else value
    for index in np.setdiff1d(np.arange(size), stacked, assume_unique=True).tolist():
        for name, value in _flattened(grouped.entry(index)).items():
            values[name][index] = value
    columns = {
        factor.name: [factor.levels[position] for position in positions.tolist()]
        for factor, positions in zip(
            grouped.keys.factors, grouped.keys.positions[:size].T, strict=True
        )
    }
    by, names = list(columns), sorted(values, key=["warnings", "error"].__contains__)
    return columns | {_apart(name, by): values[name].tolist() for name in names}


def as_table(grouped: GroupedModel, written: WrittenFormat) -> bytes:
    from fitline.tables.files.writer import write_columns

    return write_columns(as_columns(grouped), written)


def _flattened(entry: dict[str, Any]) -> dict[str, Any]:
    row = {"n_used": entry.get("n_used")}
    for term in entry.get("terms", []):
        row |= {f"{term['name']}.{key}": term[key] for key in _OF_TERMS if key in term}
    row |= entry.get("metrics", {})
    for name in filter(entry.__contains__, _CHOSEN):
        row[name] = (
            ", ".join(map(str, entry[name])) if isinstance(entry[name], list) else entry[name]
        )
    row |= {f"{c['name']}.origin": c["origin"] for c in entry.get("columns", []) if "origin" in c}
    row["warnings"] = (
        ", ".join(dict.fromkeys(found["code"] for found in entry.get("warnings", []))) or None
    )
    row["error"] = entry.get("error", {}).get("detail")
    return row


def _apart(name: str, by: list[str]) -> str:
    return _apart(f"{name}_", by) if name in by else name

"""The groups of a model: a page of their answers, or all of them as one table."""

from collections.abc import Iterable
from typing import Any

from fitline.model.groups.grouped import GroupedModel
from fitline.tables.files.options import WrittenFormat

SECONDS_PER_GROUP = 2e-4
_OF_TERMS = "estimate", "std_error", "p_value", "lower", "upper"
_CHOSEN = "degree", "k", "span", "alpha", "standard_errors"


def page(grouped: GroupedModel, start: int, size: int) -> dict[str, Any]:
    stop = min(start + size, len(grouped.keys))
    return {
        "groups": list(map(grouped.entry, range(start, stop))),
        "next_cursor": str(stop) if stop < len(grouped.keys) else None,
        "warnings": [],
    }


def as_columns(grouped: GroupedModel, indices: Iterable[int] | None = None) -> dict[str, list[Any]]:
    """A row for each group, with None for what it lacks."""
    by = [factor.name for factor in grouped.keys.factors]
    rows = [_flattened(grouped.entry(index), by) for index in indices or range(len(grouped.keys))]
    names = dict.fromkeys(name for row in rows for name in row)
    last = [_apart(name, by) for name in ("warnings", "error")]
    return {
        name: [row.get(name) for row in rows]
        for name in (*(n for n in names if n not in last), *last)
    }


def as_table(grouped: GroupedModel, written: WrittenFormat) -> bytes:
    from fitline.tables.files.writer import write_columns

    return write_columns(as_columns(grouped), written)


def _flattened(entry: dict[str, Any], by: list[str]) -> dict[str, Any]:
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
    return {**entry["key"], **{_apart(name, by): value for name, value in row.items()}}


def _apart(name: str, by: list[str]) -> str:
    return _apart(f"{name}_", by) if name in by else name

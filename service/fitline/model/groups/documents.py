"""The stored form of a model with groups: a stack, and an ordinary document for each other."""

import binascii
from typing import Annotated, Any, Literal

import numpy as np
import orjson
from pydantic import ConfigDict, Field

from fitline.design.factors.category import Category
from fitline.fields import Strict, to_json
from fitline.limits import Limits
from fitline.methods.linear import FittedCurve
from fitline.model.documents import read, write
from fitline.model.documents.checksum import checksum, sealed
from fitline.model.documents.schema import FORMAT, VERSION
from fitline.model.groups.grouped import GroupedModel
from fitline.model.groups.keys import Keys
from fitline.model.groups.stack import Stack, record_type, sample_width
from fitline.model.options import ModelName
from fitline.notices import Notice
from fitline.stored import Count, Packed, damaged, pack, read_part, require, shaped


class GroupedReport(Strict):
    model_config = ConfigDict(extra="allow")

    model: ModelName
    name: ModelName | None = None
    n_used: Count
    warnings: list[dict[str, Any]]


class StoredStack(Strict):
    template: dict[str, Any]
    groups: Packed
    records: Packed
    rows: Packed


class GroupedDocument(Strict):
    """A whole model with groups. Send it back unchanged."""

    format: Literal["fitline-model"]
    version: Literal[2]
    report: GroupedReport
    by: Annotated[list[Category], Field(min_length=1)]
    keys: Packed
    stack: StoredStack | None
    ends: Packed
    failed: Packed
    largest: Count
    longest: Annotated[Count, Field(gt=0)]
    pattern: str
    groups: Annotated[str, Field(description="Their documents in zlib, end to end, in base64.")]
    warnings: list[Notice]
    checksum: str


def to_document(grouped: GroupedModel) -> bytes:
    document = {
        "format": FORMAT,
        "version": VERSION,
        "report": orjson.loads(to_json(grouped.report)),
        "by": [factor.model_dump() for factor in grouped.keys.factors],
        "keys": pack(grouped.keys.positions),
        "stack": grouped.stack and _stack_fields(grouped.stack),
        "ends": pack(grouped.ends),
        "failed": pack(sorted(grouped.failed)),
        "largest": grouped.largest,
        "longest": grouped.longest,
        "pattern": binascii.b2a_base64(grouped.pattern, newline=False).decode(),
        "groups": binascii.b2a_base64(grouped.packed, newline=False).decode(),
        "warnings": [],
    }
    return sealed(document)


def from_document(fields: dict[str, Any], limits: Limits) -> GroupedModel:
    """A group's own document is checked when it is first used."""
    document = read_part(GroupedDocument, fields)
    try:
        require(document.checksum == checksum(fields), "checksum")
        packed, pattern = (
            binascii.a2b_base64(text, strict_mode=True)
            for text in (document.groups, document.pattern)
        )
    except (OverflowError, ValueError):
        raise damaged("groups") from None
    limits.check("max_answer_bytes", document.longest, "The size of a group's document in bytes")
    n_groups = len(document.ends)
    positions = shaped(document.keys, (n_groups, len(document.by)), "keys")
    require(((positions >= 0) & (positions < [len(f.levels) for f in document.by])).all(), "keys")
    ends = shaped(document.ends, (n_groups,), "ends")
    stack = _read_stack(document.stack, limits) if document.stack else None
    is_packed = np.ones(n_groups, bool)
    if stack:
        require(0 <= stack.groups[0] <= stack.groups[-1] < n_groups, "stack")
        is_packed[stack.groups] = False
    lengths = np.diff(ends, prepend=0)
    require(document.largest < n_groups and (lengths >= is_packed).all(), "ends")
    require(ends[-1] == len(packed), "ends")
    require(((document.failed >= 0) & (document.failed < n_groups)).all(), "failed")
    require(is_packed[document.failed.astype(np.intp)].all(), "failed")
    return GroupedModel(
        Keys(tuple(document.by), positions.astype(np.intp)),
        stack,
        packed,
        ends.astype(np.intp),
        pattern,
        frozenset(map(int, document.failed)),
        document.largest,
        document.longest,
        limits,
        fields["report"],
    )


def _stack_fields(stack: Stack) -> dict[str, Any]:
    return {
        "template": orjson.loads(write.to_document(stack.template)),
        "groups": pack(stack.groups),
        "records": pack(stack.records.view(np.float64)),
        "rows": pack(stack.rows),
    }


def _read_stack(stored: StoredStack, limits: Limits) -> Stack:
    template, n_groups = read.from_document(stored.template, limits), len(stored.groups)
    design, report = template.design, template.report
    kind = record_type(design, len(report.get("effects", ())))
    records = shaped(stored.records, (n_groups, kind.itemsize // 8), "stack").view(kind)[:, 0]
    width = sample_width(design, template.weighting != "none")
    rows = shaped(stored.rows, (len(stored.rows) // width, width), "stack")
    groups, starts = shaped(stored.groups, (n_groups,), "stack"), records["sample_start"]
    require(
        n_groups
        and isinstance(template.fitted, FittedCurve)
        and len(report.get("terms", ())) == len(design.terms)
        and report.keys() >= {"effects", "degree"}
        and (np.diff(groups) >= 1).all()
        and (records["n_rows"] > len(design.terms)).all()
        and ((starts == -1) | ((starts >= 0) & (starts + records["n_rows"] <= len(rows)))).all()
        and all((np.abs(records[name]) < 1000).all() for name in ("exponent", "y_exponent"))
        and (np.abs(records["day_zero"]) < 2**53).all(),
        "stack",
    )
    return Stack(template, groups.astype(np.intp), records, rows)

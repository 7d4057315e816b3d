"""The stored form of a model with groups. Each group inside it is an ordinary document."""

import binascii
from typing import Annotated, Any, Literal

import numpy as np
import orjson
from pydantic import ConfigDict, Field

from fitline.design.factors.category import Category
from fitline.fields import Strict, to_json
from fitline.limits import Limits
from fitline.model.documents.checksum import checksum
from fitline.model.documents.schema import FORMAT, VERSION
from fitline.model.groups.grouped import GroupedModel
from fitline.model.groups.keys import Keys
from fitline.model.options import ModelName
from fitline.notices import Notice
from fitline.stored import Count, Packed, damaged, pack, read_part, require, shaped


class GroupedReport(Strict):
    model_config = ConfigDict(extra="allow")

    model: ModelName
    name: ModelName | None = None
    n_used: Count
    warnings: list[dict[str, Any]]


class GroupedDocument(Strict):
    """A whole model with groups. Send it back unchanged."""

    format: Literal["fitline-model"]
    version: Literal[2]
    report: GroupedReport
    by: Annotated[list[Category], Field(min_length=1)]
    keys: Packed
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
        "ends": pack(grouped.ends),
        "failed": pack(sorted(grouped.failed)),
        "largest": grouped.largest,
        "longest": grouped.longest,
        "pattern": binascii.b2a_base64(grouped.pattern, newline=False).decode(),
        "groups": binascii.b2a_base64(grouped.packed, newline=False).decode(),
        "warnings": [],
    }
    return to_json(document | {"checksum": checksum(document)})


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
    require(
        document.largest < n_groups
        and (np.diff(ends, prepend=0) > 0).all()
        and ends[-1] == len(packed),
        "ends",
    )
    require(((document.failed >= 0) & (document.failed < n_groups)).all(), "failed")
    return GroupedModel(
        Keys(tuple(document.by), positions.astype(np.intp)),
        packed,
        ends.astype(np.intp),
        pattern,
        frozenset(map(int, document.failed)),
        document.largest,
        document.longest,
        limits,
        fields["report"],
    )

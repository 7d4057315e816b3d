"""A model with groups. Each is a row of its stack, or else a compressed document, until used."""

import zlib
from collections import OrderedDict
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import orjson

from fitline.errors import InvalidInputError
from fitline.limits import Limits
from fitline.methods.stacked import Remark
from fitline.model.documents.read import from_document
from fitline.model.groups.keys import GroupName, Keys
from fitline.model.groups.remarks import read_remark
from fitline.model.groups.stack import Stack
from fitline.model.model import Model, size_of
from fitline.solver.arrays import Indices, Mask
from fitline.stored import damaged, require

GROUPS_IN_ANSWER = 100
_OPEN_BYTES = 2**23  # of the groups that stay open, unless one alone is larger


def compress(document: bytes, pattern: bytes) -> bytes:
    """Documents differ from a `pattern` only in their numbers."""
    packer = zlib.compressobj(1, zdict=pattern)
    return packer.compress(document) + packer.flush()


@dataclass(frozen=True)
class GroupedModel:
    keys: Keys
    stack: Stack | None
    packed: bytes  # end to end: each group's document or its error, or any remark if it is stacked
    ends: Indices  # of each group in `packed`
    pattern: bytes
    failed: frozenset[int]
    largest: int  # the group that costs most to use
    longest: int  # bytes in any one document
    limits: Limits  # that each document is held to, when it is opened
    report: dict[str, Any] = field(default_factory=dict)
    _open: OrderedDict[int, Model] = field(default_factory=OrderedDict, compare=False, repr=False)

    def __post_init__(self) -> None:
        self.named(list(self.keys.of(self.largest).values()))  # so that the first use is quick

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        """Without what it has opened, which another thread may be changing."""
        parts = self.keys, self.stack, self.packed, self.ends, self.pattern, self.failed
        return type(self), (*parts, self.largest, self.longest, self.limits, self.report)

    def has_model(self, index: int) -> bool:
        return index >= 0 and index not in self.failed

    def predictor(self, index: int) -> Model:
        """It may lack its report and its sample."""
        if (model := self._open.get(index)) is None:
            if self.stack and (at := self.stack.find(index)) is not None:
                model = self.stack.predictor(at, self.remark_of(index))
            else:
                model = from_document(self._document(index), self.limits)
            self._open[index] = model
            if len(self._open) > max(_OPEN_BYTES // model.nbytes, 1):
                self._open.popitem(last=False)
        return model

    def model_of(self, index: int) -> Model:
        if self.stack and (at := self.stack.find(index)) is not None:
            return self.stack.model(at, self.remark_of(index))
        return self.predictor(index)

    def named(self, group: GroupName | None) -> Model:
        if group is None:
            raise InvalidInputError(
                f"This model has {len(self.keys):,} groups. Say which with group, such as "
                f"{self.keys.in_words(0)}.",
                "/group",
            )
        if (index := self.keys.named(group)) in self.failed:
            raise InvalidInputError(self.failure_of(index), "/group")
        return self.model_of(index)

    def failure_of(self, index: int) -> str:
        cause = self.entry(index)["error"].get("detail")
        return f"The group {self.keys.in_words(index)} could not be fitted. {cause}"

    def entry(self, index: int) -> dict[str, Any]:
        """Its key, with the answer of its lone fit or with its error."""
        if self.stack and (at := self.stack.find(index)) is not None:
            return {"key": self.keys.of(index), **self.stack.report(at, self.remark_of(index))}
        document = self._document(index)
        if index in self.failed:
            return {"key": self.keys.of(index), "error": document}
        report = (
            self.model_of(index).report if document.get("diagnostics") else document.get("report")
        )
        require(isinstance(report, dict), "groups")
        return {"key": self.keys.of(index), **(report or {})}

    @cached_property
    def costliest(self) -> Model:
        return self.model_of(self.largest)

    @property
    def brief(self) -> Self:
        return self

    @cached_property
    def for_prediction(self) -> Self:
        """Without what only reports and plots read. It shares the open groups."""
        stack = self.stack and replace(self.stack, rows=self.stack.rows[:0])
        return replace(self, stack=stack, report={})

    @cached_property
    def report_bytes(self) -> int:
        return size_of(self.report)

    @cached_property
    def nbytes(self) -> int:
        keys = 500 * self.keys.positions.size
        opened = min(
            max(_OPEN_BYTES, self.costliest.nbytes), len(self.keys) * self.costliest.nbytes
        )
        stacked = self.stack.nbytes if self.stack else 0
        return self.report_bytes + len(self.packed) + stacked + keys + opened

    def has_remark(self, indices: Indices | int) -> Mask:
        """Of groups in the stack."""
        return np.asarray(self.ends[indices] > self.ends[indices - 1] * (indices > 0))

    def remark_of(self, index: int) -> Remark | None:
        """Of a group in the stack."""
        assert self.stack
        if not self.has_remark(index):
            return None
        return read_remark(self._document(index), self.stack.template.design)

    def _document(self, index: int) -> dict[str, Any]:
        start = self.ends[index - 1] if index else 0
        try:
            unpacker = zlib.decompressobj(zdict=self.pattern)
            document = orjson.loads(
                unpacker.decompress(self.packed[start : self.ends[index]], self.longest)
            )
        except (zlib.error, orjson.JSONDecodeError):
            raise damaged("groups") from None
        require(isinstance(document, dict), "groups")
        return dict(document)

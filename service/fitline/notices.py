"""Warnings: what a successful answer says about itself."""

from typing import Annotated, Literal, NotRequired

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from fitline.fields import sent_as
from fitline.solver.arrays import Indices, Mask

WarningCode = Literal[
    "extrapolation",
    "thin_support",
    "undetermined",
    "ones_column",
    "constant_y",
    "exact_fit",
    "overflow",
    "undersmoothed",
    "correlated_residuals",
    "unequal_noise",
    "lack_of_fit",
    "groups_failed",
    "outside_domain",
    "rows_rejected",
    "unbounded_interval",
    "ambiguous_inverse",
    "rows_dropped",
    "missing_input",
    "unknown_level",
    "levels_merged",
    "columns_left_out",
    "dates_as_numbers",
]


class Notice(TypedDict):
    """Something to know before trusting the answer."""

    code: WarningCode
    message: str
    rows: NotRequired[Annotated[Indices, sent_as(list[int]), Field(description="Counted from 0.")]]


def notice(code: WarningCode, message: str) -> list[Notice]:
    return [{"code": code, "message": message}]


def notice_for_rows(code: WarningCode, message: str, affected: Mask) -> list[Notice]:
    """One warning that lists the affected rows, or none if there are none."""
    if not np.count_nonzero(affected):
        return []
    return [{"code": code, "message": message, "rows": np.flatnonzero(affected)}]

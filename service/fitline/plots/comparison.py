"""Whether several models can share axes, and their points."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fitline.errors import InvalidInputError, excerpt
from fitline.plots.views import FitView
from fitline.tables.columns import MICROSECONDS_IN_DAY
from fitline.tables.names import name_key

_DEFAULT_NAME = re.compile(r"x\d*|y")


def require_shared_axes(views: Sequence[FitView]) -> None:
    if conflict := first_conflict(views):
        index, reason = conflict
        raise InvalidInputError(
            f'These models cannot share axes: {reason}. Set layout to "panels".',
            f"/model_ids/{index}",
        )


def first_conflict(views: Sequence[FitView]) -> tuple[int, str] | None:
    """The first view that cannot share axes with an earlier one, and why not."""
    for index, view in enumerate(views):
        for earlier in views[:index]:
            if reason := _conflict(earlier, view):
                return index, reason
    return None


def best_name(names: Sequence[str]) -> str:
    """For an axis that several models share: a user's name rather than one of ours."""
    return next((name for name in names if not _DEFAULT_NAME.fullmatch(name)), names[0])


def on_one_clock(views: Sequence[FitView]) -> list[FitView]:
    """Each model counts days from its own first row. Count them all from one origin."""
    return [_counted_from(view, views[0].origin) for view in views]


def have_same_rows(first: FitView, second: FitView) -> bool:
    """Samples of the same rows differ, but only in the extremes that each model picked."""
    if first.n_used != second.n_used or not len(first.sample.y):
        return False
    one, other = (view.sample.x + 1j * view.sample.y for view in (first, second))
    return bool(np.isin(one, other).mean() >= (0.8 if first.is_sampled else 1))


def _conflict(first: FitView, second: FitView) -> str | None:
    if (first.trace is None) != (second.trace is None):
        return "one is a curve in one predictor, and another is shown as predicted against actual"
    if (first.origin is None) != (second.origin is None):
        return "x is a time in one and a number in another"
    axes = {"x": (first.predictor, second.predictor), "y": (first.response, second.response)}
    for axis, names in axes.items():
        if len({name_key(name) for name in names if not _DEFAULT_NAME.fullmatch(name)}) > 1:
            return f"{axis} is {excerpt(names[0])} in one and {excerpt(names[1])} in another"
    return None


def _counted_from(view: FitView, origin: int | None) -> FitView:
    if origin is None or view.origin is None or view.trace is None:
        return view
    days = (view.origin - origin) / MICROSECONDS_IN_DAY
    return replace(
        view,
        origin=origin,
        sample=replace(view.sample, x=view.sample.x + days),
        trace=replace(view.trace, x=view.trace.x + days),
        held_out=view.held_out and replace(view.held_out, x=view.held_out.x + days),
    )

"""Models for job processes. A large one stays in the server, unless the work is worth the copy."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import methodcaller
from typing import Any, cast

import numpy as np

from fitline.design.design import Design
from fitline.jobs.messages import ask_server
from fitline.jobs.work import THREAD_SECONDS, Found
from fitline.limits import NO_LIMITS
from fitline.methods.base import Fitted
from fitline.model.model import Model
from fitline.solver.linear.coded import Predictors

_COPIED_BYTES = 2**20


class Lender:
    """In the server: answers what one request's jobs ask in mid-run."""

    def __init__(
        self,
        find: Callable[[str], Awaitable[Found]],
        in_thread: Callable[[Callable[[], Any]], Awaitable[Any]],
    ):
        self._find, self._in_thread = find, in_thread

    async def __call__(self, question: str | methodcaller | None) -> object:
        """A name finds a model. A call then runs on its fit, and None asks for all of that."""
        if question is None:
            return self._fitted
        if not isinstance(question, str):
            return await self._in_thread(partial(np.errstate(all="ignore")(question), self._fitted))
        found = await self._find(question)
        if not isinstance(found.model, Model):
            return found
        self._fitted: Fitted = found.model.fitted
        if self._fitted.nbytes <= _COPIED_BYTES:
            return found
        borrowed = cast(Fitted, _Borrowed(self._fitted.design, self._fitted.why_no_interval))
        return found._replace(model=replace(found.model, fitted=borrowed))


@dataclass
class _Borrowed:
    """In a job process: stands for a `Fitted`."""

    design: Design
    why_no_interval: str | None

    def cost(self, *arguments: Any) -> float:
        return float(ask_server(methodcaller("cost", *arguments)))

    def evaluate(self, x: Predictors, *arguments: Any) -> Any:
        evaluation = methodcaller("evaluate", x, *arguments)
        is_brief = self.cost(len(x), True, NO_LIMITS) <= THREAD_SECONDS
        return ask_server(evaluation) if is_brief else evaluation(self._whole)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._whole, name)

    @cached_property
    def _whole(self) -> Fitted:
        return cast(Fitted, ask_server(None))

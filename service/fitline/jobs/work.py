"""What a request becomes once it is read: work, with its cost."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from fitline.model.any_model import AnyModel

_T = TypeVar("_T")
LOOP_SECONDS, THREAD_SECONDS, SHORT_SECONDS = 0.005, 0.1, 0.5
IN_A_PROCESS = 0.11  # the least cost that goes to a job process, whatever the work holds


@dataclass(slots=True)
class Work(Generic[_T]):
    """`run` must pickle, and have no side effects."""

    run: Callable[[], _T]
    seconds: float  # a rough guess for one core. It chooses where work runs, never whether
    suits_thread: bool = False  # if it is brief: it holds a large model, or little memory at all


class Found(NamedTuple):
    model: AnyModel
    served_by: dict[str, str]  # for the answer: the model's ID, if an alias named it


@dataclass(slots=True)
class NeedsModel(Generic[_T]):
    """Work that cannot be planned before a stored model is found."""

    name: str  # an ID or an alias
    plan: Callable[[Found], Work[_T]]


Task = Callable[[], Work[_T] | NeedsModel[_T]]  # reads a request, wherever its size allows

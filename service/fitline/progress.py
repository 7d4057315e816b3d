"""What long work is doing, shown on a terminal and gone when it ends."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol


class Step(Protocol):
    def __call__(self, name: str, done: int = 0, total: int | None = None) -> None: ...


def silent(name: str, done: int = 0, total: int | None = None) -> None:
    """For where nobody watches."""


@contextmanager
def progress() -> Iterator[Step]:
    """Yields a function that takes the name of each step, and how far it is if that is known."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield silent
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    words = TextColumn("{task.description}", markup=False)
    columns = SpinnerColumn(), words, BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as display:

        def step(name: str, done: int = 0, total: int | None = None) -> None:
            if not done:
                for task in display.task_ids:
                    display.remove_task(task)
                display.add_task(name, total=total)
            display.update(display.task_ids[0], completed=done)

        yield step

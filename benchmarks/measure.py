"""What every benchmark shares: a timer, and a row of the table."""

import time
from dataclasses import dataclass

from fitline.threads import one_blas_thread


@dataclass(frozen=True)
class Row:
    work: str
    peer: str
    measured: str
    ratio: float
    target: float | None = None  # None: reported, with nothing to reach
    at_most: bool = False

    @property
    def met(self):
        if self.target is None:
            return True
        return self.ratio <= self.target if self.at_most else self.ratio >= self.target


def best_seconds(work, repeats=5):
    """The least time of several runs, which is the one least disturbed."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def in_turn(*works, rounds=5):
    """The best time of each. They take turns, because a machine's speed drifts."""
    times = [[best_seconds(work, 1) for work in works] for _ in range(rounds)]
    return list(map(min, zip(*times, strict=True)))


def best_beside(quick, slow, rounds=4):
    """As `in_turn`, where one work is so quick that a single run would find its caches cold."""
    times = [(best_seconds(quick, 15), best_seconds(slow, 1)) for _ in range(rounds)]
    return list(map(min, zip(*times, strict=True)))


def as_a_fit_runs(work):
    """For the solver alone. Peers keep BLAS's own threads."""
    return one_blas_thread()(work)


def duration(seconds):
    return f"{seconds * 1e3:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"


def speedup(work, peer, ours, theirs, target=None):
    """How many times faster we are, from both times in seconds."""
    return Row(work, peer, f"{duration(ours)} against {duration(theirs)}", theirs / ours, target)


def cost(work, baseline, seconds, baseline_seconds, limit):
    """How many times the baseline's time the work takes."""
    measured = f"{duration(seconds)} against {duration(baseline_seconds)}"
    return Row(work, baseline, measured, seconds / baseline_seconds, limit, at_most=True)

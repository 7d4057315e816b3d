"""For tests that count on the clock. On a machine that stands still, they prove nothing."""

import threading
import time
from contextlib import contextmanager
from itertools import pairwise

_PAUSE_SECONDS, _ATTEMPTS = 0.2, 5


@contextmanager
def _heartbeats():
    beats, is_over = [time.monotonic()], threading.Event()

    def beat():
        while not is_over.wait(0.02):
            beats.append(time.monotonic())

    (heart := threading.Thread(target=beat)).start()
    try:
        yield beats
    finally:
        is_over.set()
        heart.join()
        beats.append(time.monotonic())


def undisturbed(scenario):
    """Run it at once. Its failure stands, unless this process was paused meanwhile."""
    for attempts_left in reversed(range(_ATTEMPTS)):
        try:
            with _heartbeats() as beats:
                return scenario()
        except (AssertionError, OSError):
            longest = max(later - earlier for earlier, later in pairwise(beats))
            if longest < _PAUSE_SECONDS or not attempts_left:
                raise
    return None

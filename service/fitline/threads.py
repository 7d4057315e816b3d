"""BLAS gets one thread. Its own are slower on blocks that fit the cache, and vary the digits."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import OpenBLASController, ThreadpoolController

_VARIABLES = "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"
_OLDER_KERNELS = "Haswell", "Zen", "Sandybridge"
_turn, _restore, _calls = Lock(), ExitStack(), list[None]()
if hasattr(os, "register_at_fork"):  # or a child could inherit the lock from a thread that it lacks
    os.register_at_fork(
        before=_turn.acquire, after_in_parent=_turn.release, after_in_child=_turn.release
    )


def use_one_blas_thread() -> None:
    """For a process of our own, before NumPy loads."""
    for variable in _VARIABLES:
        os.environ.setdefault(variable, "1")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """In a caller's process, which gets its setting back when the last of our calls ends."""
    with _turn:
        if not _calls:
            _restore.enter_context(_libraries().limit(limits=1))
            OpenBLASController.clear_controlling_thread()  # or no other thread could restore it
        _calls.append(None)
    try:
        yield
    finally:
        with _turn:
            _calls.pop()
            if not _calls:
                _restore.close()


@cache
def has_small_kernels() -> bool:
    """OpenBLAS has them for products of small matrices, but not in its older x86 kernels."""
    return not any(own.get("architecture") in _OLDER_KERNELS for own in _libraries().info())


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")

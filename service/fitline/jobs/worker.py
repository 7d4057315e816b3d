"""A job process: `python -m fitline.jobs.worker MODULE SPOOL_PREFIX`.

It reads jobs from standard input and answers on standard output. When that input closes, the
server is gone, however it went, and the process ends at once.
"""

import gc
import glob
import importlib
import os
import signal
import struct
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from fitline.errors import FitlineError, TooLargeError
from fitline.jobs.crashes import CrashError
from fitline.jobs.messages import Parts, decode, encode, inbox, outbox, read_blocking, tell_server


def main(module: str, spool_prefix: str) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # the server drains first, then ends us
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(5)  # short requests on the event loop come first
    warnings.simplefilter("ignore")  # a library's warning may quote a user's data
    outbox()
    threading.Thread(target=_listen, args=(_own_input(), spool_prefix), daemon=True).start()
    importlib.import_module(module)
    n_modules = 0
    while True:
        if n_modules != len(sys.modules) and inbox.empty():
            n_modules = len(sys.modules)
            gc.collect()
            gc.freeze()  # so that no later collection walks the libraries again
        with suppress(BrokenPipeError):  # the listener is about to end this process
            tell_server(_run(inbox.get()))


def _own_input() -> BinaryIO:
    """On Windows, a library that loads while a thread waits on standard input would hang."""
    pipe = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    return pipe


def _listen(pipe: BinaryIO, spool_prefix: str) -> None:
    try:
        with suppress(struct.error):
            while True:
                inbox.put(read_blocking(pipe))
        for name in glob.glob(glob.escape(spool_prefix) + "*"):  # noqa: PTH207
            Path(name).unlink(missing_ok=True)
    finally:
        os._exit(0)


def _run(job: Parts) -> Iterator[bytes | memoryview]:
    try:
        return encode(decode(job)())
    except FitlineError as error:
        return encode(error)
    except MemoryError:
        return encode(
            TooLargeError("This request needs more memory than the service has. Send less.")
        )
    except Exception as error:
        return encode(CrashError.of(error))


if __name__ == "__main__":
    main(*sys.argv[1:])

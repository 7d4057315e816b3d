"""Sharing a pass among the cores changes no digit, and leaves the caller's BLAS as it was."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info, threadpool_limits

import fitline
from fitline.solver import cores
from fitline.solver.ranges import rows_beyond


@pytest.mark.parametrize(
    ("width", "options"),
    [(3, {}), (120, {}), (1, {"degree": 4}), (3, {"weights": np.linspace(1, 9, 20_001)})],
)
@pytest.mark.parametrize("noise", [1, 1e-7])
def test_parts_give_the_whole_answer_on_any_number_of_cores(monkeypatch, width, options, noise):
    rng = np.random.default_rng(0)
    x = rng.normal(50, 1, (20_001, width)) + rng.normal(0, 50, (20_001, 1))
    y = x @ rng.normal(size=width) + rng.normal(0, noise, len(x))
    shared = []
    for cells, n_cores in ((2**40, 1), (2**10, 1), (2**10, 4)):
        monkeypatch.setattr(cores, "_CELLS_IN_PART", cells)
        monkeypatch.setattr(cores, "count_cores", lambda n_cores=n_cores: n_cores)
        shared.append(fitline.fit(x, y, diagnostics=True, **options))
    whole, one, four = shared
    assert (one.equation, one.metrics) == (four.equation, four.metrics)
    for ours, theirs in zip(four.terms, whole.terms, strict=True):
        margin = 1e-12 * theirs["std_error"]
        assert ours["estimate"] == pytest.approx(theirs["estimate"], rel=1e-12, abs=margin)
        assert ours["std_error"] == pytest.approx(theirs["std_error"], rel=1e-12)
    for name in ("residuals", "leverage"):
        expected = np.asarray(whole.diagnostics[name])
        assert_allclose(four.diagnostics[name], expected, rtol=0, atol=1e-9 * expected.max())


@pytest.mark.parametrize("options", [{"model": "lwlr", "k": 0.3}, {"model": "loess", "span": 0.2}])
def test_a_local_fit_in_parts_is_the_whole_one_on_any_number_of_cores(monkeypatch, options):
    x = np.random.default_rng(0).normal(size=(1200, 3))
    y, bands = np.sin(x[:, 0]) + x[:, 1] * x[:, 2], []
    for cells, n_cores in ((2**40, 1), (2**10, 1), (2**10, 4)):
        monkeypatch.setattr(cores, "_CELLS_IN_PART", cells)
        monkeypatch.setattr(cores, "count_cores", lambda n_cores=n_cores: n_cores)
        found = fitline.fit(x, y, **options).predict(x / 2, interval="confidence")
        bands.append(np.array([found.predictions, found.lower, found.upper]))
    whole, one, four = bands
    assert (one == four).all()
    assert_allclose(four, whole, rtol=0, atol=1e-9)


def test_a_fault_in_any_part_reaches_the_caller_once_no_part_runs():
    running = []

    def work(part):
        running.append(part)
        time.sleep(0.01)
        running.remove(part)
        return 1 / (part.start != 2)

    with pytest.raises(ZeroDivisionError):
        cores.in_parts(work, 4, 2**22)
    assert not running


def test_fits_in_many_threads_give_the_caller_its_setting_back():
    x, y = np.random.default_rng(0).normal(size=(2, 500))
    fitline.fit(x, y)
    with threadpool_limits(3, "blas"), ThreadPoolExecutor(4) as threads:
        before = threadpool_info()
        assert len(set(threads.map(lambda _: fitline.fit(x, y).equation, range(40)))) == 1
        assert threadpool_info() == before


def test_the_setting_comes_back_when_another_thread_ends_last():
    program = """
import threading, fitline.library, fitline.threads as threads
from threadpoolctl import threadpool_info
before, first, second = threadpool_info(), threads.one_blas_thread(), threads.one_blas_thread()
first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
other = threading.Thread(target=second.__exit__, args=[None] * 3)
other.start(), other.join()
assert threadpool_info() == before
"""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    assert subprocess.run([sys.executable, "-c", program], env=environment).returncode == 0


@pytest.mark.parametrize("later", ["atexit.register(work)", "threading.Timer(0.1, work).start()"])
def test_a_large_fit_may_outlive_the_main_thread(later):
    program = f"""
import atexit, threading, numpy, fitline
x = numpy.random.default_rng(0).normal(size=(300_000, 8))
def work():
    print(fitline.fit(x[:, 1:] + x[:, :1], x[:, 0]).n_used, fitline.fit(x, x[:, 0] ** 2).n_used)
{later}
"""
    assert subprocess.check_output([sys.executable, "-c", program]).split() == [b"300000"] * 2


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
def test_a_child_can_fit_though_it_was_forked_as_another_thread_began_to():
    program = """
import os, signal, threading, fitline, fitline.threads as threads
fitline.fit([1, 2, 3], [2, 4, 6])
fitline.solver.cores.in_parts(str, 4, 2**22)
threads._turn.acquire()
threading.Timer(0.2, threads._turn.release).start()
if not os.fork():
    signal.alarm(20)
    assert len(fitline.solver.cores.in_parts(str, 4, 2**22)) == 4
    os._exit(int(fitline.fit([1, 2, 3], [2, 4, 6]).coefficients[0] != 2))
raise SystemExit(os.wait()[1] != 0)
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", [(9, 3), (300_001, 1), (150_001, 15), (70, 1000)])
def test_the_rows_beyond_a_range_are_found_in_any_layout(shape, order):
    x = np.asarray(np.random.default_rng(0).normal(size=shape), order=order)
    lows, highs = np.quantile(x, [0.001, 0.999], axis=0)
    x[0, 0] = np.nan
    assert (rows_beyond(x, lows, highs) == ((x < lows) | (x > highs)).any(axis=1)).all()
    assert rows_beyond(x, lows - 99, highs + 99) is None

"""A folder of Parquet files that is read in pieces, on one machine and on Dask."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from distributed import Client, LocalCluster

import fitline
from benchmarks.measure import Row, best_seconds, speedup

N_FILES, ROWS_IN_FILE, N_COLUMNS = 50, 10**6, 10
# Not ru_maxrss, which starts from the size of the parent.
PEAK = """
print(1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]))
"""
OURS = """
import sys, fitline
fitline.fit(data=sys.argv[1])
"""
THEIRS = """
import sys, polars, sklearn.linear_model
frame = polars.read_parquet(sys.argv[1])
x, y = frame.drop("y").to_numpy(), frame["y"].to_numpy()
del frame
sklearn.linear_model.LinearRegression(copy_X=False).fit(x, y)
"""


def write_files(folder, n_files=N_FILES):
    rng = np.random.default_rng(0)
    centres, slopes = rng.uniform(-50, 50, (2, N_COLUMNS))
    for number in range(n_files):
        x = rng.normal(centres, 3, (ROWS_IN_FILE, N_COLUMNS))
        frame = pl.DataFrame(x).with_columns(y=x @ slopes + rng.normal(0, 30, len(x)))
        frame.write_parquet(Path(folder) / f"part-{number}.parquet")


def in_a_process(program, folder):
    """Its seconds, imports included, and its peak memory in bytes."""
    start = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", program + PEAK, folder])
    return time.perf_counter() - start, int(peak)


def on_workers(files, n_workers):
    one_thread = {"POLARS_MAX_THREADS": "1"}
    place = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=n_workers, threads_per_worker=1, env=one_thread, **place) as cluster,
        Client(cluster) as client,
    ):
        return best_seconds(lambda: fitline.fit(data=files, cluster=client), 2)


def rows():
    work = "5e7×10 from a folder of Parquet files"
    with tempfile.TemporaryDirectory() as folder:
        write_files(folder)
        (ours, peak), (theirs, their_peak) = (in_a_process(p, folder) for p in (OURS, THEIRS))
        yield speedup(work, "polars, then `LinearRegression`", ours, theirs, 2)
        sizes = f"{peak / 1e6:,.0f} MB, where the peer takes {their_peak / 1e6:,.0f} MB"
        yield Row(f"peak memory of {work}", "600 MB", sizes, peak / 600e6, 1, at_most=True)
        files = sorted(Path(folder).iterdir())[:10]
        two, one = on_workers(files, 2), on_workers(files, 1)
        yield speedup("1e7×10 on two Dask workers", "one worker", two, one, 1.5)

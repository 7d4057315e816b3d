"""Measure each target beside its peer in one run, and print the table of docs/performance.md."""

import argparse
import compileall
import importlib
import logging
import os
import platform
import sys
from importlib.metadata import version
from pathlib import Path

INTERFACES = {
    "Python": ["linear", "local", "groups", "pieces"],
    "HTTP": ["load", "requests", "tables"],
    "Command line": ["commands"],
}
GROUPS = [group for groups in INTERFACES.values() for group in groups]
PACKAGES = [
    "numpy",
    "scipy",
    "scikit-learn",
    "statsmodels",
    "pyfixest",
    "fastlowess",
    "pandas",
    "polars",
    "polars-ols",
    "duckdb",
    "fastapi",
    "uvicorn",
]


def line(row):
    target = "" if row.target is None else f"{'≤' if row.at_most else '≥'} {row.target:g}"
    verdict = "" if row.met else " **missed**"
    ratio = f"{row.ratio:.3g}" if row.ratio < 1000 else f"{row.ratio:,.0f}"
    return f"| {row.work} | {row.peer} | {row.measured} | {ratio}× | {target}{verdict} |"


parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; all by default")
groups = parser.parse_args().groups or GROUPS
if unknown := set(groups) - set(GROUPS):
    parser.error(f"no such group: {', '.join(unknown)}")

# As pip does for all but an editable package. Or each start could be timed with its compiling.
compileall.compile_dir(Path(__file__).parents[1] / "service", quiet=1)
logging.disable(logging.INFO)  # one of the peers turns on every library's log
print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()},")
print(", ".join(f"{name} {version(name)}" for name in PACKAGES) + ".\n")
print("| work | beside | fitline, then the other | ratio | target |\n|---|---|---|---|---|")
all_met = True
for interface, own in INTERFACES.items():
    if chosen := [group for group in own if group in groups]:
        print(f"| **{interface}** | | | | |")
    for group in chosen:
        for row in importlib.import_module(f"benchmarks.{group}").rows():
            print(line(row), flush=True)
            all_met &= row.met
sys.exit(not all_met)

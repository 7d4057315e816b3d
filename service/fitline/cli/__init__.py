"""The `fitline` command. Each subcommand is a module whose `configure` returns what runs it."""

import argparse
import os
import sys
from importlib import import_module
from importlib.metadata import version

from fitline.errors import FitlineError

_COMMANDS = {
    "serve": "run the HTTP service",
    "key": "print the API key that is kept with the store",
}
_BLAS_THREADS = "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"


def main() -> None:
    # Before NumPy loads. Processes share the cores, and one thread keeps results reproducible.
    for variable in _BLAS_THREADS:
        os.environ.setdefault(variable, "1")
    parser = argparse.ArgumentParser(
        prog="fitline", description="Linear, polynomial and locally weighted regression."
    )
    parser.add_argument("--version", action="version", version=version("fitline"))
    commands = parser.add_subparsers(required=True, dest="command")
    for name, summary in _COMMANDS.items():
        subparser = commands.add_parser(name, help=summary)
        if name in sys.argv[1:2]:  # only the command in use is loaded
            run = import_module(f"{__name__}.{name}").configure(subparser)
    arguments = parser.parse_args()
    try:
        run(arguments)
    except FitlineError as error:
        sys.exit(f"fitline: {error.detail}")

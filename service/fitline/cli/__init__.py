"""The `fitline` command. Each subcommand is a module whose `configure` returns what runs it."""

import argparse
import os
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.metadata import version
from typing import NoReturn

from fitline.errors import FitlineError
from fitline.text import plain
from fitline.threads import use_one_blas_thread

Command = Callable[[argparse.Namespace], None]
_COMMANDS = {
    "fit": "fit a model to a file, and print its table",
    "predict": "predict the rows of a file with a saved model",
    "inverse": "read x back from y with a saved model",
    "export": "write a saved linear model as SQL, JavaScript or Python",
    "serve": "run the HTTP service",
    "key": "print the API key that is kept with the store",
}
_INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """One line, without the page of usage."""
        self.exit(2, f"fitline: {message}. See `{self.prog} --help`.\n")


def main() -> None:
    use_one_blas_thread()
    parser = _Parser(
        prog="fitline", description="Linear, polynomial and locally weighted regression."
    )
    parser.add_argument("--version", action="version", version=version("fitline"))
    commands = parser.add_subparsers(required=True, dest="command")
    for name, summary in _COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, allow_abbrev=False)
        if name in sys.argv[1:2]:  # only the command in use is loaded
            run = import_module(f"{__name__}.{name}").configure(subparser)
    arguments = parser.parse_args()
    try:
        run(arguments)
    except FitlineError as error:
        sys.exit(f"fitline: {plain(error.detail, 10_000)}")
    except BrokenPipeError:  # as under `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        sys.exit(f"fitline: {': '.join(filter(None, [error.filename, error.strerror]))}.")
    except MemoryError:
        sys.exit("fitline: This needs more memory than the machine has. Use fewer rows or terms.")
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)

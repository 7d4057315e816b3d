"""`fitline inverse`."""

import re
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from fitline.cli import Command
from fitline.cli.files import write_output
from fitline.cli.flags import add_flags, read_flags
from fitline.fields import to_json
from fitline.library.summary import warning_lines
from fitline.model.any_model import from_file, invert
from fitline.model.options import InverseOptions
from fitline.tables.json_table import json_table
from fitline.tables.roles import lone_series


def configure(parser: ArgumentParser) -> Command:
    parser.description = "Write the x behind each y, with its interval, as CSV."
    parser._negative_number_matcher = re.compile(r"-\.?\d")  # its own takes -1e-3 for a flag
    parser.add_argument("model", type=Path, help="a saved or exported model")
    parser.add_argument("y", type=float, nargs="+", help="a measured value, or a level to reach")
    parser.add_argument("--json", action="store_true", help="write the answer of /predict/inverse")
    parser.add_argument(
        "--query-weights", type=float, action="append", metavar="WEIGHT", help="of each y"
    )
    add_flags(parser, InverseOptions)
    return _run


def _run(arguments: Namespace) -> None:
    from fitline.tables.files.writer import write_columns

    y = lone_series(json_table(arguments.y, "y"), "y")
    given = arguments.query_weights
    answer = invert(
        from_file(arguments.model),
        y,
        lone_series(json_table(given, "query_weights"), "query_weights") if given else None,
        read_flags(InverseOptions, arguments),
    )
    if arguments.json:
        write_output(None, to_json(answer) + b"\n")
        return
    keys, found = answer.get("keys", [{}]), answer.get("times", answer)
    columns = {f"key.{name}": [key[name] for key in keys] for name in keys[0]}
    columns |= {name: found[name] for name in ("x", "lower", "upper")}
    write_output(None, write_columns(columns, "csv"))
    for line in warning_lines(answer["warnings"]):
        print(line, file=sys.stderr)

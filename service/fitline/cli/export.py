"""`fitline export`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import get_args

from fitline.cli import Command
from fitline.cli.files import check_outputs, write_output
from fitline.export import Language, to_code
from fitline.model.any_model import from_file, lone


def configure(parser: ArgumentParser) -> Command:
    parser.description = "Write a linear model as code that needs no library."
    parser.add_argument("model", type=Path, help="a saved or exported model")
    parser.add_argument("--format", choices=get_args(Language), required=True)
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="write here")
    parser.add_argument("--group", action="append", metavar="LEVEL", help="of a model with groups")
    return _run


def _run(arguments: Namespace) -> None:
    check_outputs([arguments.model], arguments.output)
    model = lone(from_file(arguments.model), arguments.group)
    write_output(arguments.output, to_code(model, arguments.format).encode())

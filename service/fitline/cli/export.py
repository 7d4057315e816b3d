"""`fitline export`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import get_args

from fitline.cli.flags import check_outputs, write_output
from fitline.export import Language, to_code
from fitline.limits import NO_LIMITS
from fitline.model.documents.read import from_text


def configure(parser: ArgumentParser) -> Callable[[Namespace], None]:
    parser.description = "Write a linear model as code that needs no library."
    parser.add_argument("model", type=Path, help="a saved or exported model")
    parser.add_argument("--format", choices=get_args(Language), required=True)
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="write here")
    return _run


def _run(arguments: Namespace) -> None:
    check_outputs([arguments.model], arguments.output)
    model = from_text(arguments.model.read_bytes(), NO_LIMITS)
    write_output(arguments.output, to_code(model, arguments.format).encode())

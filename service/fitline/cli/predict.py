"""`fitline predict`."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from fitline.cli import Command
from fitline.cli.files import check_outputs, read_input, table_format, write_output
from fitline.cli.flags import add_flags, read_flags
from fitline.fields import to_json
from fitline.library.summary import warning_lines
from fitline.model.any_model import from_file
from fitline.model.files import file_query, predict_file, score_file
from fitline.model.options import TablePredictOptions
from fitline.progress import progress


def configure(parser: ArgumentParser) -> Command:
    parser.description = "Write a file's rows as CSV, each with its prediction."
    parser.add_argument("model", type=Path, help="a saved or exported model")
    parser.add_argument("file", type=Path, help="a table, or - for standard input")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="a .csv, .parquet or .arrow file"
    )
    parser.add_argument("--json", action="store_true", help="write the answer of /predict instead")
    add_flags(parser, TablePredictOptions)
    return _run


def _run(arguments: Namespace) -> None:
    options, output = read_flags(TablePredictOptions, arguments), arguments.output
    check_outputs([arguments.model, arguments.file], output)
    written = table_format(output)
    with progress() as step:
        step(f"Reading {arguments.file}")
        model = from_file(arguments.model)
        table = read_input(arguments.file, options)
        step(f"Predicting {table.n_rows:,} rows")
        query = file_query(table, options)
        if arguments.json:
            content, notes = [to_json(predict_file(model, table, query)), b"\n"], []
        else:
            content, answer = score_file(model, table, query, written)
            notes = [f"{name}: {value}" for name, value in answer.get("metrics", {}).items()]
            notes += warning_lines(answer["warnings"])
    write_output(output, *content)
    for line in notes:
        print(line, file=sys.stderr)

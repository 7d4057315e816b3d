"""`fitline fit`."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from fitline.cli import Command
from fitline.cli.files import STANDARD_STREAM, check_outputs, read_input, table_format, write_output
from fitline.cli.flags import add_flags, read_flags
from fitline.errors import InvalidInputError
from fitline.fields import to_json
from fitline.library.summary import summarise
from fitline.limits import NO_LIMITS
from fitline.model.any_model import AnyModel, fit, to_document, with_groups
from fitline.model.files import plan_file_fit
from fitline.model.groups.listing import as_table
from fitline.model.options import TableFitOptions
from fitline.plots.figures import PlotOptions, image, view_of
from fitline.progress import Step, progress
from fitline.validation import validate


def configure(parser: ArgumentParser) -> Command:
    parser.description = "Fit a model to a file, or to many, and print its table."
    parser.add_argument(
        "files",
        type=Path,
        nargs="+",
        metavar="file",
        help="a table, or - for standard input. Several, or a folder, are read in pieces",
    )
    parser.add_argument("--pieces", action="store_true", help="read even one file in pieces")
    parser.add_argument("--cluster", metavar="ADDRESS", help="have a Dask cluster read the pieces")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="save the model")
    parser.add_argument("--json", action="store_true", help="print the answer of /fit instead")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw to a .png or .svg file")
    parser.add_argument("--plot-kind", metavar="KIND", help="fit, residuals, effects or selection")
    parser.add_argument("--groups", type=Path, metavar="FILE", help="with --by: their table")
    add_flags(parser, TableFitOptions)
    return _run


def _run(arguments: Namespace) -> None:
    options, plot = read_flags(TableFitOptions, arguments), _plot_options(arguments)
    for flag, path in ("-o", arguments.output), ("--groups", arguments.groups):
        if path == STANDARD_STREAM:
            raise InvalidInputError(
                f"{flag} needs the name of a file. Standard output has the table."
            )
    if options.diagnostics and not (arguments.json or arguments.output):
        raise InvalidInputError("The table has no diagnostics. Add --json to see them.")
    check_outputs(arguments.files, arguments.output, arguments.plot, arguments.groups)
    if arguments.groups and not options.by:
        raise InvalidInputError("--groups needs --by, the columns that make the groups.")
    of_groups = table_format(arguments.groups)
    with progress() as step:
        model = _fit(arguments, options, step)
        if arguments.output:
            arguments.output.write_bytes(to_document(model))
        if arguments.groups:
            arguments.groups.write_bytes(as_table(with_groups(model), of_groups))
        if plot:
            step("Drawing")
            arguments.plot.write_bytes(image(view_of(model, plot), plot.format, plot.width))
    if arguments.json:
        write_output(None, to_json(model.report) + b"\n")
    else:
        write_output(None, f"{summarise(model)}\n".encode(sys.stdout.encoding, "replace"))


def _fit(arguments: Namespace, options: TableFitOptions, step: Step) -> AnyModel:
    first, *others = arguments.files
    if others or first.is_dir() or arguments.pieces or arguments.cluster is not None:
        from fitline.pieces.fitting import fit_in_pieces

        return fit_in_pieces(arguments.files, options, arguments.cluster, step)
    step(f"Reading {first}")
    plan = plan_file_fit(read_input(first, options), options, NO_LIMITS)
    step(f"Fitting {plan.n_rows:,} rows")
    return fit(plan)


def _plot_options(arguments: Namespace) -> PlotOptions | None:
    if not (arguments.plot or arguments.plot_kind):
        return None
    ending = arguments.plot.suffix.lower() if arguments.plot else ""
    if ending not in (".png", ".svg"):
        raise InvalidInputError("--plot needs the name of a file that ends in .png or .svg.")
    return validate(PlotOptions, {"format": ending[1:], "kind": arguments.plot_kind})

"""The files that a command reads and writes."""

import sys
from pathlib import Path

from fitline.errors import InvalidInputError
from fitline.limits import NO_LIMITS
from fitline.tables.files.options import ReadOptions, WrittenFormat
from fitline.tables.files.reader import FileTable, read_table

STANDARD_STREAM = Path("-")
_FORMATS: dict[str, WrittenFormat] = {
    ".parquet": "parquet",
    ".arrow": "feather",
    ".feather": "feather",
    ".arrows": "arrow",
}


def read_input(path: Path, options: ReadOptions) -> FileTable:
    data = sys.stdin.buffer.read() if path == STANDARD_STREAM else path.read_bytes()
    return read_table(data, options, NO_LIMITS)


def check_outputs(inputs: list[Path], *outputs: Path | None) -> None:
    """Before the work, so that none of it is lost, and neither is an input."""
    taken = [path.resolve() for path in inputs if path != STANDARD_STREAM]
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InvalidInputError(f"Writing to {path} would overwrite a file of this command.")
        if path.is_dir() or not path.parent.is_dir():
            cause = "it is a folder" if path.is_dir() else f"there is no folder {path.parent}"
            raise InvalidInputError(f"Cannot write to {path}: {cause}.")
        taken.append(path.resolve())


def table_format(path: Path | None) -> WrittenFormat:
    ending = path.suffix.lower() if path else ""
    if ending in (".xlsx", ".xls", ".gz"):
        raise InvalidInputError(f"Tables are not written as {ending}. Name a .csv file.")
    return _FORMATS.get(ending, "csv")


def write_output(path: Path | None, *chunks: bytes) -> None:
    if path and path != STANDARD_STREAM:
        with path.open("wb") as file:
            file.writelines(chunks)
    else:
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.buffer.flush()

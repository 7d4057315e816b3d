"""The `fitline` command."""

import argparse
import gc
import math
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import nullcontext
from difflib import get_close_matches
from importlib.metadata import version

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from fitline.errors import FitlineError
from fitline.settings import (
    METRICS_FOLDER_VARIABLE,
    Settings,
    data_directory,
    is_loopback,
    variable_for,
)

_BLAS_THREADS = "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"


def main() -> None:
    flags = vars(_parser().parse_args())
    command = flags.pop("command")
    # Before NumPy loads. Processes share the cores, and one thread keeps results reproducible.
    for variable in _BLAS_THREADS:
        os.environ.setdefault(variable, "1")
    try:
        command(Settings.load(flags))
    except ValidationError as error:
        sys.exit("\n".join(map(_explain, error.errors())))
    except FitlineError as error:
        sys.exit(f"fitline: {error.detail}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="fitline", description="Regression as an HTTP service.")
    parser.add_argument("--version", action="version", version=version("fitline"))
    commands = parser.add_subparsers(required=True, metavar="{serve,key}")
    serve = commands.add_parser(
        "serve", help="run the service", description="Each flag is also a FITLINE_* variable."
    )
    serve.set_defaults(command=_serve)
    key = commands.add_parser("key", help="print the API key that is kept with the store")
    key.set_defaults(command=_print_key)
    for name, field in Settings.model_fields.items():
        default = (
            f" (default: {field.default})"
            if isinstance(field.default, int | float) or name == "host"
            else ""
        )
        for command in (serve, key) if name == "store" else (serve,):
            command.add_argument(
                _flag(name), default=argparse.SUPPRESS, help=f"{field.description}{default}"
            )
    return parser


def _flag(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def _explain(problem: ErrorDetails) -> str:
    if not problem["loc"]:
        return f"fitline: {problem['msg'].removeprefix('Value error, ')}"
    name = str(problem["loc"][0])
    is_pattern = problem["type"] == "string_pattern_mismatch"
    cause = f"Give {Settings.model_fields[name].description}" if is_pattern else problem["msg"]
    return f"fitline: {_flag(name)} or {variable_for(name)} is not valid. {cause}."


def _print_key(settings: Settings) -> None:
    key, place = (settings.api_key, "FITLINE_API_KEY") if settings.api_key else _kept_key(settings)
    print(f"From {place}:", file=sys.stderr)
    print(key)


def _misspelt_variables() -> Iterator[str]:
    known = list(map(variable_for, Settings.model_fields))
    for variable in os.environ.keys() - known:
        if variable.startswith("FITLINE_") and (
            close := get_close_matches(variable, known, 1, 0.85)
        ):
            yield f"{variable} is no setting, and is ignored. Did you mean {close[0]}?"


def _kept_key(settings: Settings) -> tuple[str, str]:
    from fitline.store.keys import kept_key

    return kept_key(settings.store, data_directory())


def _serve(settings: Settings) -> None:
    if settings.workers == 1:
        gc.disable()  # imports make no garbage to look for; the app enables it once loaded
    import uvicorn

    from fitline.api.logs import LOG_CONFIG, log
    from fitline.store.opening import check_store

    for message in _misspelt_variables():
        log("warning", message)
    check_store(settings.store)
    if settings.api_key is None and not is_loopback(settings.host):
        key, place = _kept_key(settings)
        settings = settings.model_copy(update={"api_key": key})
        log("info", f"Requests need the API key kept in {place}. `fitline key` prints it.")
    # Worker processes start afresh, and learn the settings from their environment.
    for name, value in settings.model_dump().items():
        os.environ[variable_for(name)] = "" if value is None else str(value)
    with (
        tempfile.TemporaryDirectory(prefix="fitline-metrics-")
        if settings.workers > 1
        else nullcontext() as metrics
    ):
        if metrics:
            os.environ[METRICS_FOLDER_VARIABLE] = metrics
        uvicorn.run(
            "fitline.api.app:create_app",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            log_config=LOG_CONFIG,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws="none",
            timeout_graceful_shutdown=math.ceil(settings.job_seconds),
        )

"""`fitline serve`."""

import gc
import math
import os
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from difflib import get_close_matches

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import CliSettingsSource

from fitline.cli import Command
from fitline.settings import (
    METRICS_FOLDER_VARIABLE,
    Settings,
    data_directory,
    is_loopback,
    variable_for,
)

_OTHER_FILES = 2048  # among them, connections that are being refused


def configure(parser: ArgumentParser) -> Command:
    return with_settings(parser, _serve)


def with_settings(parser: ArgumentParser, command: Callable[[Settings], None]) -> Command:
    parser.description = Settings.__doc__
    flags: CliSettingsSource[ArgumentParser] = CliSettingsSource(Settings, root_parser=parser)

    def run(arguments: Namespace) -> None:
        try:
            settings = Settings(_cli_settings_source=flags(parsed_args=arguments))  # type: ignore[call-arg]
        except ValidationError as error:
            sys.exit("\n".join(map(_explain, error.errors())))
        command(settings)

    return run


def _explain(problem: ErrorDetails) -> str:
    if not problem["loc"]:
        return f"fitline: {problem['msg'].removeprefix('Value error, ')}"
    name = str(problem["loc"][0])
    is_pattern = problem["type"] == "string_pattern_mismatch"
    cause = f"Give {Settings.model_fields[name].description}" if is_pattern else problem["msg"]
    return f"fitline: --{name.replace('_', '-')} or {variable_for(name)} is not valid. {cause}."


def _misspelt_variables() -> Iterator[str]:
    known = list(map(variable_for, Settings.model_fields))
    for variable in os.environ.keys() - known:
        if variable.startswith("FITLINE_") and (
            close := get_close_matches(variable, known, 1, 0.85)
        ):
            yield f"{variable} is no setting, and is ignored. Did you mean {close[0]}?"


def _allow_open_files(count: int) -> None:
    """Or connections could take the descriptors that the store and the jobs need."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < count:
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (min(count, hard) if hard > 0 else count, hard)
            )


def _serve(settings: Settings) -> None:
    if settings.workers == 1:
        gc.disable()  # imports make no garbage to look for; the app enables it once loaded
    import uvicorn

    from fitline.api.logs import LOG_CONFIG, log
    from fitline.store.keys import KeptKey
    from fitline.store.setup import check_store

    for message in _misspelt_variables():
        log("warning", message)
    check_store(settings.store)
    if settings.api_key is None and not is_loopback(settings.host):
        kept = KeptKey(settings.store, data_directory())
        settings = settings.model_copy(update={"api_key": kept.read_or_make()})
        log("info", f"Requests need the API key kept in {kept.place}. `fitline key` prints it.")
    _allow_open_files(settings.max_connections + _OTHER_FILES)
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
            http="fitline.api.connection:Connection",
            ws="none",
            timeout_graceful_shutdown=math.ceil(settings.job_seconds),
        )

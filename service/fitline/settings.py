"""Every setting. Each is both a flag of `fitline serve` and a FITLINE_* variable."""

import ipaddress
import sys
from pathlib import Path
from typing import Self

from platformdirs import user_data_path
from pydantic import BaseModel, ByteSize, Field, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from fitline.limits import Limits, size_field
from fitline.solver.cores import count_cores

METRICS_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"  # `fitline serve` sets it for its workers
_MOST_DEFAULT_JOB_WORKERS = 4  # a container sees all of its host's cores, whatever its quota


def data_directory() -> Path:
    return user_data_path("fitline", appauthor=False)


def default_store() -> str:
    return f"sqlite:///{data_directory() / 'models.db'}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower().removesuffix(".").rpartition(".")[2] == "localhost"


def variable_for(setting: str) -> str:
    return f"FITLINE_{setting.upper()}"


class _Serving(BaseModel):
    host: str = Field(default="127.0.0.1", description="address to listen on")
    port: int = Field(default=8000, ge=0, le=65535, description="port to listen on")
    root_path: str = Field(
        default="",
        pattern=r"^(/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)*/?$",
        description="the path that a proxy serves it under, such as /fitline",
    )
    workers: int = Field(default=1, ge=1, description="server processes")
    store: str = Field(
        default_factory=default_store,
        pattern=r"^(memory|sqlite:///[^:?].*|postgres(ql)?(\+psycopg)?://.*)$",
        description="memory, sqlite:///PATH or postgresql://…; unset, SQLite in the user's data "
        "directory",
    )
    memory_bytes: ByteSize = size_field("1GiB", "memory for models, in each server process")
    api_key: str | None = Field(
        default=None,
        pattern=r"^[!-~]+$",
        description="a key that requests must carry, in ASCII with no spaces; unset, none on "
        "loopback, and else a generated one",
    )
    cors_origins: str = Field(
        default="", description="web origins that may call the service, separated by commas"
    )
    job_workers: int | None = Field(
        default=None,
        ge=1,
        description="processes for heavy work, for each server process; unset, 2 to 4, by cores",
    )
    max_queue: int = Field(default=64, ge=0, description="most jobs that may wait for a process")
    job_seconds: float = Field(
        default=600, gt=0, description="time limit of a job, an upload or a download"
    )
    idle_seconds: float = Field(
        default=60, gt=0, description="how long a client may stall, or take over its headers"
    )
    max_connections: int = Field(
        default=2048, gt=0, description="most connections to each server process"
    )
    max_header_bytes: ByteSize = size_field("64KiB", "largest URL with its headers")
    bodies_bytes: ByteSize = size_field("128MiB", "memory for all the bodies in flight")
    held_table_bytes: ByteSize = size_field("128MiB", "memory for files sent with hold=true")
    held_table_seconds: float = Field(
        default=600, gt=0, description="how long such a file is held after its last use"
    )


class Settings(Limits, _Serving, BaseSettings):
    """Each flag is also a FITLINE_* variable. A flag wins, and an empty variable is unset."""

    model_config = SettingsConfigDict(
        env_prefix="FITLINE_", env_ignore_empty=True, cli_kebab_case=True, cli_hide_none_type=True
    )

    @model_validator(mode="after")
    def _workers_can_run(self) -> Self:
        if self.store == "memory" and self.workers > 1:
            raise ValueError("several workers cannot share the memory store: use a database")
        if sys.platform == "win32" and self.workers > 1:  # their event loop cannot start jobs
            raise ValueError("Windows takes one worker: start several services on one store")
        return self

    @property
    def limits(self) -> Limits:
        return Limits(**{name: getattr(self, name) for name in Limits.model_fields})

    @property
    def origins(self) -> list[str]:
        return [origin.rstrip("/") for origin in self.cors_origins.replace(",", " ").split()]

    @property
    def job_processes(self) -> int:
        share = count_cores() // self.workers
        return self.job_workers or min(max(share, 2), _MOST_DEFAULT_JOB_WORKERS)

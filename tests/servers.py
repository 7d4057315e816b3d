"""Real `fitline serve` processes on loopback, for tests, scripts and benchmarks."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return result


def clean_environment(folder):
    """No setting leaks in from the caller, and nothing is written outside `folder`."""
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith("FITLINE_")
    }
    return inherited | {"HOME": str(folder), "XDG_DATA_HOME": str(folder), "TMPDIR": str(folder)}


@dataclass
class Server:
    process: subprocess.Popen
    url: str
    client: httpx.Client
    log_path: Path

    def log(self):
        return [json.loads(line) for line in self.log_path.read_text().splitlines()]

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def answers(self):
        assert self.process.poll() is None, self.log_path.read_text()
        with suppress(httpx.TransportError):
            return self.client.get("/health").is_success
        return False


def serve(folder, *, before_start=None, environment=None, **settings):
    """Start fitline with its data in `folder`. Other keyword arguments are its settings."""
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    return launch(folder, ["fitline", "serve", *flags], before_start, environment)


@contextmanager
def launch(folder, module_and_arguments, before_start=None, environment=None):
    port = free_port()
    log_path = Path(folder) / f"server-{port}.log"
    with log_path.open("w") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", *module_and_arguments, f"--port={port}"],
            env=clean_environment(folder) | (environment or {}),
            stdout=log,
            stderr=log,
            preexec_fn=before_start,
        )
    url = f"http://127.0.0.1:{port}"
    try:
        with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
            server = Server(process, url, client, log_path)
            wait_until(server.answers)
            yield server
    finally:
        process.terminate()
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def are_gone(processes):
    """A zombie is gone too: in a container, nothing may be there to collect it."""

    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    return not any(map(is_alive, processes))

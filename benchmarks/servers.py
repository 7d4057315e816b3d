"""fitline with its default settings, and its peers, as processes on loopback."""

import http.client
import re
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.servers import launch, serve


@contextmanager
def fitline(**settings):
    with tempfile.TemporaryDirectory() as folder, serve(folder, **settings) as server:
        yield server


@contextmanager
def peer(module):
    """With the same event loop and HTTP parser as fitline, and with no access log."""
    with (
        tempfile.TemporaryDirectory() as folder,
        launch(folder, ["uvicorn", f"benchmarks.{module}:app", "--no-access-log"]) as server,
    ):
        yield server


@contextmanager
def warm(starting):
    """Wait until job processes have loaded, so that they disturb no measurement."""
    with starting as server:
        time.sleep(2)
        yield server


def post(server, path, body, accept="*/*"):
    """Through http.client, which adds far less time to a large body than httpx."""
    connection = http.client.HTTPConnection("127.0.0.1", server.client.base_url.port)
    connection.request("POST", path, body, {"Content-Type": "application/json", "Accept": accept})
    response = connection.getresponse()
    answer = response.read()
    connection.close()
    assert response.status in (200, 201), answer[:500]
    return answer


def peak_memory(server):
    """The sum of the peaks of the server's processes, in bytes. Linux only."""
    processes = [psutil.Process(server.process.pid), *server.descendants()]
    statuses = [Path(f"/proc/{process.pid}/status").read_text() for process in processes]
    return 1024 * sum(int(re.search(r"VmHWM:\s*(\d+)", status)[1]) for status in statuses)

"""What deleting leaves behind, a disk that is full, and PostgreSQL as people really run it."""

import ctypes
import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import psycopg
import pytest

from tests.calls import SALES, Api
from tests.servers import clean_environment, free_port, serve, wait_until

_X = np.random.default_rng(0).uniform(0, 9, 100_000)
SECRET = "patient-7731"
LARGE = {"x": {SECRET: _X}, "y": _X % 1, "model": "lwlr", "k": 1, "name": SECRET}  # 2.4 MB stored


def test_deleted_and_expired_models_leave_sqlite_s_files(tmp_path):
    def files_hold(*texts):
        files = [path.read_bytes() for path in tmp_path.glob("models.db*")]
        return any(text in content for text in texts for content in files)

    with serve(tmp_path, store=f"sqlite:///{tmp_path}/models.db") as server:
        api, client = Api(server.client), server.client
        kept, path = api.fit(**SALES), f"/models/{api.fit(**LARGE)['model_id']}"
        state = client.get(f"{path}/export").json()["state"]
        traces = SECRET.encode(), state["x"][:40].encode(), state["y"][-40:].encode()
        assert all(map(files_hold, traces))
        with closing(sqlite3.connect(tmp_path / "models.db")) as backup:
            backup.execute("BEGIN").execute("SELECT * FROM fitline_models").fetchone()
            assert client.delete(path).status_code == 204
        wait_until(lambda: not files_hold(*traces), 10)
        api.fit(**LARGE, ttl_seconds=0.5)
        wait_until(lambda: not files_hold(*traces), 10)
        assert (tmp_path / "models.db").stat().st_size < 200_000
        assert client.get(f"/models/{kept['model_id']}").json() == kept


@pytest.fixture
def small_disk(tmp_path):
    """40 MB, mounted where only a process of the test's own sees it."""
    (folder := tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=40m none "$0" && echo ready && read -r _'
    if not shutil.which("unshare"):
        pytest.skip("needs Linux's unshare")
    command = ["unshare", "--mount", "sh", "-c", script, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("may not mount a file system")
        yield holder.pid, folder


def test_a_full_disk_fails_ready_and_can_be_emptied(tmp_path, small_disk):
    pid, folder = small_disk

    def enter():
        namespace = os.open(f"/proc/{pid}/ns/mnt", os.O_RDONLY)
        assert ctypes.CDLL(None).setns(namespace, 0) == 0

    def fill_up():
        with suppress(OSError), Path(f"/proc/{pid}/root{folder}/other").open("ab", 0) as other:
            for _ in range(10_240):
                other.write(bytes(4096))

    with serve(tmp_path, store=f"sqlite:///{folder}/models.db", before_start=enter) as server:
        api, client = Api(server.client), server.client
        # A deletion brings on the start's scrub, which would else free the log's space mid-test.
        assert client.delete(f"/models/{api.fit(**SALES)['model_id']}").status_code == 204
        x = np.random.default_rng(0).uniform(0, 9, 450_000)  # more than the reserve
        largest, made = api.fit(x=x, y=x % 1, model="lwlr", k=1), []
        while (response := api.send("/fit", LARGE)).is_success:
            made.append(response.json())
        assert (response.json()["code"], len(made) > 2) == ("store_full", True)
        fill_up()
        assert client.get("/ready").json()["code"] == "store_full"
        api.refused("/fit", SALES, "delete models", code="store_full")
        assert client.delete(f"/models/{largest['model_id']}").status_code == 204
        assert client.get("/ready").status_code == 200
        made.append(api.fit(**LARGE))
        fill_up()
        for model in made:
            assert client.get(f"/models/{model['model_id']}/export").is_success
            assert client.delete(f"/models/{model['model_id']}").status_code == 204
        api.fit(**LARGE)


def run_as_owner(url, *statements):
    with psycopg.connect(url, autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)


def test_a_database_that_can_never_work_stops_the_start_with_its_cause(tmp_path, postgres):
    url = postgres.new_database()
    run_as_owner(url, "CREATE ROLE visitor LOGIN", "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    causes = {
        url.replace("fitline@", "visitor:hush@"): "permission denied for schema",
        url.replace("fitline@", "nobody:hush@"): 'role "nobody" does not exist',
        f"{url}_missing": "does not exist",
        f"{url}?colour=hush": "not a valid PostgreSQL URL",
    }
    for store, cause in causes.items():
        command = [sys.executable, "-m", "fitline", "serve", f"--store={store}", "--port=0"]
        result = subprocess.run(
            command, env=clean_environment(tmp_path), capture_output=True, text=True, timeout=60
        )
        assert (result.returncode, cause in result.stderr) == (1, True), result.stderr
        assert "hush" not in result.stderr


def test_a_fault_that_comes_later_is_not_called_passing(tmp_path, postgres):
    url = postgres.new_database()
    run_as_owner(url, "CREATE ROLE app LOGIN", "GRANT ALL ON SCHEMA public TO app")
    with serve(tmp_path, store=url.replace("fitline@", "app@")) as server:
        run_as_owner(url, "REVOKE INSERT ON fitline_models FROM app")
        refused = server.client.post("/fit", json=SALES)
        assert (refused.json()["code"], "retry-after" in refused.headers) == (
            "store_misconfigured",
            False,
        )
        assert "permission denied for table fitline_models" in refused.text
        run_as_owner(url, "GRANT INSERT ON fitline_models TO app")
        Api(server.client).fit(**SALES)


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_a_database_in_another_encoding_works_by_socket_or_among_hosts(
    tmp_path, postgres, encoding
):
    name, port = f"in_{encoding.lower()}", postgres.port
    creation = f"CREATE DATABASE {name} ENCODING {encoding} LOCALE 'C' TEMPLATE template0"
    run_as_owner(postgres.new_database(), creation)
    socket = str(postgres.folder).replace("/", "%2F")
    two_hosts = f"127.0.0.1:{free_port()},127.0.0.1:{port}"
    hosts = f"{socket}:{port}" if encoding == "LATIN1" else two_hosts
    with serve(tmp_path, store=f"postgresql://fitline@{hosts}/{name}") as server:
        api = Api(server.client)
        api.fit(x={"价": SALES["x"]}, y=SALES["y"], name="café")
        assert server.client.get("/models?name=café").json()["models"][0]["name"] == "café"
        if encoding == "LATIN1":
            api.refused("/fit", SALES | {"name": "价"}, "encoding")
        else:
            api.fit(**SALES, name="价")


def test_pgbouncer_in_transaction_mode_fails_no_request(tmp_path, postgres):
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        pytest.skip("PgBouncer is not installed")
    name, port = postgres.new_database().rpartition("/")[2], free_port()
    (settings := Path(postgres.folder) / "pgbouncer.ini").write_text(
        f"[databases]\n{name} = host=127.0.0.1 port={postgres.port} user=fitline\n[pgbouncer]\n"
        f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        "pool_mode = transaction\ndefault_pool_size = 2\n"
    )
    with subprocess.Popen([program, "-q", settings], user=postgres.user) as bouncer:
        try:
            with serve(tmp_path, store=f"postgresql://fitline@127.0.0.1:{port}/{name}") as server:
                api = Api(server.client)
                wait_until(lambda: server.client.get("/ready").is_success)
                with ThreadPoolExecutor(6) as threads:
                    list(threads.map(lambda _: api.fit(**SALES, alias="a"), range(90)))
                assert len(server.client.get("/models").json()["models"]) == 90
        finally:
            bouncer.kill()

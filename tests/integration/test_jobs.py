"""Heavy work in real processes: its queue, its limits, and every way that it can end."""

import resource
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import psutil
import pytest

from tests.calls import SALES, Api, encode
from tests.servers import are_gone, serve, wait_until

_rng = np.random.default_rng(0)
# A small body that asks for minutes of work, and a large one that asks for little.
ENDLESS = encode(
    {"x": _rng.integers(0, 99, (25_000, 5)), "y": _rng.integers(0, 9, 25_000), "degree": 2}
)
NO_WORK_LIMIT = {"max_local_work": 10**18}
LARGE = encode({"x": _rng.normal(size=(50_000, 8)), "y": _rng.normal(size=50_000)})


def working_process(server):
    def find():
        return next((p for p in server.descendants() if p.cpu_times().user > 1.5), None)

    return wait_until(find)


@contextmanager
def request_in_flight(server, path, body, length=None):
    """Send a request, and leave without its answer."""
    with socket.create_connection(("127.0.0.1", server.client.base_url.port)) as connection:
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\n"
        connection.sendall(f"{head}Content-Length: {length or len(body)}\r\n\r\n".encode() + body)
        yield connection


def test_a_long_job_stalls_nobody_fills_the_queue_and_ends_when_its_client_leaves(tmp_path):
    with serve(tmp_path, job_workers=2, max_queue=0, **NO_WORK_LIMIT) as server:
        api = Api(server.client)
        with request_in_flight(server, "/lwlr/predict", ENDLESS):
            worker = working_process(server)
            assert api.predict(api.fit(**SALES), [3])["predictions"] == [75]
            assert len(api.post("/lwlr/predict", SALES)["predictions"]) == 10
            refused = api.send("/lwlr/predict", ENDLESS)
            assert (refused.json()["code"], refused.headers["retry-after"]) == ("busy", "2")
        wait_until(lambda: are_gone([worker]))
        wait_until(lambda: len(server.descendants()) == 2)
        assert [line["status"] for line in server.log() if line.get("status") == 499] == [499]


def test_a_job_that_dies_takes_only_its_own_request(tmp_path):
    with serve(tmp_path, **NO_WORK_LIMIT) as server, ThreadPoolExecutor() as threads:
        api = Api(server.client)
        doomed = threads.submit(api.refused, "/lwlr/predict", ENDLESS, "died", code="job_failed")
        working_process(server).kill()
        doomed.result()
        assert api.post("/fit", LARGE, 201)["n_used"] == 50_000
        idle = server.descendants()
        for process in idle:
            process.kill()
        wait_until(lambda: not any(process.is_running() for process in idle))
        assert api.post("/fit", LARGE, 201)["n_used"] == 50_000


def test_a_job_past_its_time_limit_is_stopped(tmp_path):
    with serve(tmp_path, job_seconds=5, **NO_WORK_LIMIT) as server:
        Api(server.client).refused(
            "/lwlr/predict", ENDLESS, "FITLINE_JOB_SECONDS", code="timed_out"
        )
        assert Api(server.client).post("/lwlr/predict", SALES | {"k": 3})["k"] == 3


def test_sigterm_lets_a_request_finish_and_leaves_no_child(tmp_path):
    with serve(tmp_path) as server:
        with request_in_flight(server, "/fit", LARGE[:-1], len(LARGE)) as connection:
            wait_until(lambda: list(tmp_path.glob("fitline-*")))
            children = server.descendants()
            server.process.send_signal(signal.SIGTERM)
            wait_until(
                lambda: any("Waiting for connections" in line["message"] for line in server.log())
            )
            connection.sendall(LARGE[-1:])
            assert connection.recv(100).startswith(b"HTTP/1.1 201")
        server.process.wait(30)
        assert are_gone(children)
        assert not list(tmp_path.glob("fitline-*"))


def test_kill_9_leaves_no_child_and_no_upload(tmp_path):
    with (
        serve(tmp_path, **NO_WORK_LIMIT) as server,
        request_in_flight(server, "/lwlr/predict", ENDLESS),
        request_in_flight(server, "/fit", LARGE[:-1], len(LARGE)),
    ):
        working_process(server)
        (upload,) = tmp_path.glob("fitline-*")
        assert upload.stat().st_mode & 0o777 == 0o600
        children = server.descendants()
        server.process.kill()
        wait_until(lambda: are_gone(children))
        assert not upload.exists()


def test_a_large_prediction_matches_small_ones(api):
    model, x = api.fit(**SALES, degree=3), _rng.uniform(2, 26, 200_000)
    for query in (x, [{"x": value} for value in x[:30_000].tolist()]):
        large = api.predict(model, query, interval="confidence")
        assert large["upper"][-9:] == pytest.approx(
            api.predict(model, query[-9:], interval="confidence")["upper"]
        )


@pytest.mark.skipif(not psutil.LINUX, reason="needs Linux's cap on address space")
def test_past_each_default_limit_the_refusal_holds_under_a_2_gb_cap(tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 * 2**30,) * 2)

    with serve(tmp_path, before_start=cap) as server:
        api = Api(server.client)

        def too_large(path, body, setting):
            api.refused(path, body, f"FITLINE_{setting}", code="too_large")

        with request_in_flight(server, "/fit", b"", 2**28 + 1) as connection:
            assert connection.recv(100).startswith(b"HTTP/1.1 413")
        chunked = server.client.post("/fit", content=(b" " * 2**20 for _ in range(257)))
        assert "FITLINE_MAX_BODY_BYTES" in chunked.json()["detail"]
        too_large("/fit", b'{"x": [' + b"0," * 60_000_000 + b"0]}", "MAX_VALUES")
        too_large("/fit", b"[" * 10**7, "MAX_NESTING")
        too_large("/fit", {"x": np.ones((3, 200)) * 2, "y": [1, 2, 3], "degree": 20}, "MAX_TERMS")
        rows = np.arange(200_000)
        too_large("/fit", {"x": rows, "y": rows, "categorical": ["x"]}, "MAX_TERMS")
        levels = {"x": rows % 900, "y": np.sin(rows * rows), "categorical": ["x"]}
        for writing_out in ({"loss": "huber"}, {"model": "lwlr"}):
            too_large("/fit", levels | writing_out, "MAX_DESIGN_CELLS")
        scored = api.predict(api.fit(**levels), rows % 900)["predictions"]
        assert scored[7] == pytest.approx(levels["y"][7::900].mean(), rel=1e-9)
        too_large(
            "/lwlr/predict",
            {"x": np.column_stack([rows, rows % 7, rows % 11]), "y": rows},
            "MAX_LOCAL_WORK",
        )
        square = {"x": rows[:3001], "y": rows[:3001], "covariance": np.eye(3001, dtype=int)}
        too_large("/fit", square, "MAX_COVARIANCE_ROWS")
        assert api.post("/fit", LARGE, 201)["n_used"] == 50_000
        assert api.post("/fit/table", b"x,y\n1,2\n2,4\n", 201)["coefficients"] == [2]


def test_a_large_request_finds_its_model_or_its_absence_from_the_job(api):
    request = {"model_id": "0" * 32, "x": np.arange(200_000.0)}
    api.refused("/predict", request, "no model", code="model_not_found")
    assert api.predict(api.fit(**SALES), request["x"])["predictions"][-1] == 60 + 5 * 199_999


def test_long_work_that_a_short_job_read_queues_with_the_long_jobs(tmp_path):
    table = b"a,b,y\n" + b"".join(b"%d,%d,%d\n" % (n % 97, n % 89, n % 7) for n in range(9000))
    with (
        serve(tmp_path, job_workers=2, max_queue=0, **NO_WORK_LIMIT) as server,
        request_in_flight(server, "/lwlr/predict", ENDLESS),
    ):
        working_process(server)
        assert Api(server.client).post("/fit/table", table, 201)["n_used"] == 9000
        Api(server.client).refused("/fit/table?model=lwlr", table, code="busy")

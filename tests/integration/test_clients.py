"""Ordinary clients and proxies, and connections that misbehave."""

import gzip
import json
import re
import select
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, suppress

import numpy as np
import psutil
import pytest

from tests.calls import SALES, Api, encode
from tests.pauses import undisturbed
from tests.servers import serve, wait_until

BODY = encode(SALES)
OFFER = "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAEAAEAA\r\n"


def connect(server):
    return socket.create_connection(("127.0.0.1", server.client.base_url.port), timeout=20)


def head(path, length, more=""):
    sized = "Transfer-Encoding: chunked" if length is None else f"Content-Length: {length}"
    return f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{sized}\r\n{more}\r\n".encode()


def answer_on(connection):
    stream = connection.makefile("rb")
    lines = b"".join(iter(stream.readline, b"\r\n"))
    content = stream.read(int(re.search(rb"content-length: (\d+)", lines)[1]))
    return int(lines.split()[1]), json.loads(content)


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    limits = {"bodies_bytes": "1MiB", "max_answer_bytes": "30MB", "max_connections": 20}
    with serve(tmp_path_factory.mktemp("strict"), idle_seconds=1, **limits) as server:
        yield server
    assert [line for line in server.log() if line["level"] == "error"] == []


@pytest.mark.parametrize(
    "parts",
    [
        [head("/fit", len(BODY), OFFER) + BODY],
        [head("/fit", len(BODY), OFFER), BODY[:9], BODY[9:]],
        [head("/fit", None, OFFER), b"%x\r\n%b\r\n0\r\n\r\n" % (len(BODY), BODY)],
    ],
    ids=["at once", "in parts", "chunked"],
)
def test_a_post_that_offers_http_2_as_java_does_keeps_its_body(server, parts):
    with connect(server) as connection:
        for _ in range(2):
            for part in parts:
                connection.sendall(part)
                time.sleep(0.01)
            status, model = answer_on(connection)
            assert (status, model["intercept"]) == (201, 60)


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_curl_may_ask_for_http_2(server):
    command = ["curl", "-sS", "--noproxy", "*", "--http2", "--data-binary", "@-"]
    large = encode({"x": np.arange(200_000), "y": np.arange(200_000) % 7})
    for body, n_rows in ((BODY, 10), (large, 200_000)):
        output = subprocess.check_output([*command, f"{server.url}/fit"], input=body)
        assert json.loads(output)["n_used"] == n_rows


def test_gzip_and_the_habits_of_r_work(api):
    headers = {"content-encoding": "gzip"}
    model = api.client.post("/fit", content=gzip.compress(BODY), headers=headers).json()
    assert api.predict(model, 3)["predictions"] == [75]
    assert api.send("/plot", {"model_ids": model["model_id"]}).is_success
    path, refusing = f"/predict/table?model_id={model['model_id']}", {"accept": "text/csv;q=0"}
    assert api.client.post(path, content=b"x\n3", headers=refusing).json()["predictions"] == [75]


@pytest.mark.parametrize(
    ("path", "allowed"),
    [("/models/a", "GET, DELETE"), ("/aliases/a", "GET, PUT, DELETE"), ("/predict", "POST")],
)
def test_a_405_lists_every_method_of_its_path(server, path, allowed):
    response = server.client.patch(path)
    assert (response.status_code, response.headers["allow"]) == (405, allowed)


def test_under_a_prefix_every_link_has_it_whether_or_not_the_proxy_strips_it(tmp_path):
    with serve(tmp_path, root_path="/lab/fit/", api_key="k") as server:
        client, key = server.client, {"authorization": "Bearer k"}
        assert client.get("/lab/fit").headers["location"] == "/lab/fit/"
        for prefix in ("", "/lab/fit"):
            assert client.post(f"{prefix}/fit", content=BODY).status_code == 401
            made = client.post(f"{prefix}/fit", content=BODY, headers=key)
            assert made.headers["location"] == f"/lab/fit/models/{made.json()['model_id']}"
            question = {"model_id": made.json()["model_id"], "x": [3]}
            assert client.post(f"{prefix}/predict", json=question, headers=key).is_success
            assert client.get(f"{prefix}/openapi.json").json()["servers"] == [{"url": "/lab/fit"}]
            script = client.get(f"{prefix}/static/main.js")
            assert script.headers["content-type"].startswith("text/javascript")
            links = re.findall(r"""(?:src="|href="|url: ')([^"']+)""", client.get("/docs").text)
            assert len(links) >= 3
            for link in links:
                assert client.get(link.replace("/lab/fit", prefix)).is_success
                assert link.startswith("/lab/fit/")
        assert not re.findall(r'(?:src|href)="/', client.get("/lab/fit/").text)


@pytest.mark.parametrize(
    ("sent", "code"),
    [
        (head("/fit", 0, f"A: {'a' * 70_000}\r\n"), "headers_too_large"),
        (head("/fit", 0, f"A: {'a' * 20_000_000}\r\n"), "headers_too_large"),
        (head("/fit", 0, "A: a\r\n" * 20_000), "headers_too_large"),
        (head(f"/fit?{'a' * 70_000}", 0), "headers_too_large"),
        (head("/fit", None) + b"0\r\nA: " + b"a" * 2_000_000, "headers_too_large"),
        (head("/fit", 0, f"A: {'a' * 60_000}\r\n"), "malformed_json"),
        (b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", "malformed_http"),
        (b"\x16\x03\x01\x02\x00", "malformed_http"),
        (b"", "stalled"),
        (head("/fit", 9)[:20], "stalled"),
        (head("/fit", 9) + b"{", "stalled"),
        (head("/fit", 2**22) + b" " * 2**21, "stalled"),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_what_never_becomes_a_request_is_refused_with_its_cause(strict, sent, code):
    with connect(strict) as connection:
        connection.sendall(sent)
        assert answer_on(connection)[1]["code"] == code
    wait_until(lambda: not list(strict.log_path.parent.glob("fitline-*")))


def test_a_slow_body_is_read_but_headers_may_not_trickle(strict):
    @undisturbed
    def _():
        with connect(strict) as slow, connect(strict) as trickling:
            slow.sendall(head("/fit", len(BODY)))
            for at in range(0, len(BODY), 16):
                time.sleep(0.3)
                slow.sendall(BODY[at : at + 16])
                with suppress(OSError):
                    trickling.sendall(head("/fit", 0)[at // 16 :][:1])
            assert (answer_on(slow)[0], answer_on(trickling)[0]) == (201, 408)


def test_stalled_bodies_shut_out_only_large_ones_and_not_for_long(strict):
    @undisturbed
    def _():
        api, large = Api(strict.client), BODY + b" " * 500_000
        with connect(strict) as first, connect(strict) as second:
            for connection in (first, second):
                connection.sendall(head("/fit", 10**6) + b" " * 900_000)
            # The server reads the two in turns, so either may be the one that finds no room.
            select.select([first, second], [], [], 20)
            api.fit(**SALES)
            answers = dict(map(answer_on, (first, second)))
            assert set(answers) == {408, 503}
            assert "FITLINE_BODIES_BYTES" in answers[503]["detail"]
            wait_until(lambda: api.send("/fit", large).status_code == 201)


def test_an_answer_that_is_never_read_holds_its_memory_only_until_it_has_stalled(strict):
    def peers():
        connections = psutil.Process(strict.process.pid).net_connections()
        return [connection.raddr for connection in connections]

    api = Api(strict.client)
    model = api.fit(**SALES)
    question = encode({"model_id": model["model_id"], "x": np.arange(1_000_000) / 7e4 + 2})
    with connect(strict) as deaf:
        deaf.sendall(head("/predict", len(question)) + question)
        deaf.recv(1)
        api.predict(model, [3])
        wait_until(lambda: deaf.getsockname() not in peers(), 10)
        with suppress(ConnectionResetError):
            assert sum(map(len, iter(lambda: deaf.recv(2**20), b""))) < 15_000_000
    assert len(api.post("/predict", question)["predictions"]) == 1_000_000


def test_past_the_most_connections_a_new_one_is_told_so(strict):
    @undisturbed
    def _():
        with ExitStack() as stack:
            connections = [stack.enter_context(connect(strict)) for _ in range(21)]
            assert "FITLINE_MAX_CONNECTIONS" in answer_on(connections[-1])[1]["detail"]
        wait_until(strict.answers)

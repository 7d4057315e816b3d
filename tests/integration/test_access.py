"""Who may call, and what the logs and metrics give away."""

import subprocess
import sys

import pytest

from tests.calls import SALES, Api
from tests.servers import clean_environment, serve, wait_until


def fitline(folder, *arguments):
    command = [sys.executable, "-m", "fitline", *arguments]
    return subprocess.run(
        command, env=clean_environment(folder), capture_output=True, text=True, timeout=60
    )


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:1"}, 200),
        ({"host": "[::1]:1"}, 200),
        ({"host": "localhost:1", "origin": "http://localhost:1"}, 200),
        ({"host": "example.com"}, 403),
        ({"host": "localhost.example.com"}, 403),
        ({"host": "127.0.0.1.example.com"}, 403),
        ({"origin": "https://example.com"}, 403),
        ({"origin": "null"}, 403),
        ({"host": "localhost:1", "origin": "http://localhost:2"}, 403),
    ],
)
def test_on_loopback_foreign_hosts_and_origins_are_refused(server, headers, status):
    response = server.client.get("/models?limit=1", headers=headers)
    assert response.status_code == status
    assert "access-control-allow-origin" not in response.headers


def test_with_a_key_only_probes_and_static_assets_are_open(tmp_path):
    with serve(tmp_path, api_key="sesame") as server:
        client = server.client
        for path in ("/health", "/ready", "/", "/docs", "/openapi.json"):
            assert client.get(path).status_code == 200
        for path in ("/models", "/metrics", "/nothing", "/static/%2e%2e/models"):
            assert client.get(path).status_code in (401, 404)
        for header in ("Bearer sesam", "Basic sesame", "sesame", "Bearer"):
            refused = client.post("/fit", json=SALES, headers={"authorization": header})
            assert (refused.json()["code"], refused.headers["www-authenticate"]) == (
                "unauthorized",
                "Bearer",
            )
        proxied = {"authorization": "Bearer sesame", "host": "fit.example.com"}
        assert client.post("/fit", json=SALES, headers=proxied).status_code == 201
    assert "sesame" not in server.log_path.read_text()


def test_on_another_address_a_key_is_made_kept_and_not_logged(tmp_path):
    with serve(tmp_path, host="0.0.0.0") as server:
        assert server.client.get("/models").status_code == 401
        key = fitline(tmp_path, "key").stdout.strip()
        assert (
            server.client.get("/models", headers={"authorization": f"Bearer {key}"}).status_code
            == 200
        )
    (kept,) = tmp_path.rglob("api-key")
    assert kept.stat().st_mode & 0o777 == 0o600
    assert str(kept) in server.log_path.read_text()
    assert key not in server.log_path.read_text()


def test_the_key_command_makes_no_key_that_no_server_would_take(tmp_path):
    for flags in ([], [f"--store=sqlite:///{tmp_path}/other.db"]):
        result = fitline(tmp_path, "key", *flags)
        assert (result.returncode, result.stdout) == (1, "")
        assert "FITLINE_API_KEY" in result.stderr
    assert not list(tmp_path.iterdir())


def test_listed_origins_may_call(tmp_path):
    with serve(tmp_path, environment={"FITLINE_CORS_ORIGINS": "https://lab.example"}) as server:
        origin = {"origin": "https://lab.example"}
        preflight = server.client.options(
            "/fit", headers=origin | {"access-control-request-method": "POST"}
        )
        for response in (preflight, server.client.post("/fit", json=SALES, headers=origin)):
            assert response.is_success
            assert response.headers["access-control-allow-origin"] == "https://lab.example"
        assert (
            server.client.get("/models", headers={"origin": "https://other.example"}).status_code
            == 403
        )


def test_a_refused_preflight_is_a_problem_that_names_the_setting(tmp_path):
    with serve(tmp_path, cors_origins="https://lab.example", memory_bytes="1MiB") as server:
        asking = {"origin": "https://other.example", "access-control-request-method": "POST"}
        assert (
            "FITLINE_CORS_ORIGINS" in server.client.options("/fit", headers=asking).json()["detail"]
        )


def test_logs_and_metrics_hold_no_user_data(server):
    api = Api(server.client)
    model = api.fit(x={"private": [1, 2]}, y=[1, 2], name="private")
    server.client.get(f"/models/{model['model_id']}?private")
    server.client.post("/fit/table?y=private", content=b"private\xff,b\n1,2")
    response = server.client.get("/private", headers={"x-request-id": "trace-7"})
    assert response.headers["x-request-id"] == "trace-7"
    (line,) = wait_until(
        lambda: [line for line in server.log() if line.get("request_id") == "trace-7"]
    )
    assert (line["route"], line["status"]) == ("other", 404)
    metrics = server.client.get("/metrics").text
    assert 'fitline_request_seconds_count{method="POST",route="/fit"}' in metrics
    for text in (metrics, server.log_path.read_text()):
        assert "private" not in text
        assert model["model_id"] not in text


@pytest.mark.parametrize(
    ("flags", "mentions"),
    [
        (["--port", "many"], "FITLINE_PORT"),
        (["--store", "mysql://me:hush@localhost"], "FITLINE_STORE"),
        (["--store", "memory", "--workers", "2"], "cannot share"),
        (["--store", "sqlite:////dev/null/models.db"], "Cannot create"),
    ],
)
def test_a_bad_setting_stops_the_start_with_its_cause(tmp_path, flags, mentions):
    result = fitline(tmp_path, "serve", *flags)
    assert result.returncode == 1
    assert mentions in result.stderr
    assert "Traceback" not in result.stderr
    assert "hush" not in result.stderr

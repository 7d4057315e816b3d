"""The OpenAPI document is current, complete, and true of the running service."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from fitline import errors
from fitline.api.problems import STATUSES
from tests.examples import EXAMPLES_PATH, replay
from tests.servers import serve

DOCUMENT = json.loads((Path(__file__).parents[2] / "openapi" / "openapi.json").read_text())
EXAMPLES = json.loads(EXAMPLES_PATH.read_text())


def test_the_committed_document_is_the_one_served(server):
    assert server.client.get("/openapi.json").json() == DOCUMENT, "run scripts/export_openapi"


def test_every_error_has_a_status_and_an_example():
    assert {kind.code for kind in errors.FitlineError.__subclasses__()} <= STATUSES.keys()
    assert DOCUMENT["components"]["examples"].keys() == STATUSES.keys()


def test_every_example_runs_and_answers_in_the_shape_shown(server):
    for name, response in replay(server.client, EXAMPLES):
        assert response.is_success, response.text
        if shown := EXAMPLES["operations"][name].get("answer"):
            assert response.json().keys() == shown.keys()
            for key in shown.keys() & {"predictions", "coefficients", "lower"}:
                assert response.json()[key] == pytest.approx(shown[key])


def test_the_docs_page_needs_no_other_host(server):
    assets = re.findall(r'(?:src|href)="([^"]+)"', server.client.get("/docs").text)
    assert len(assets) >= 2
    for asset in assets:
        assert asset.startswith("/")
        assert server.client.get(asset).status_code == 200


def test_schemathesis_finds_nothing(tmp_path):
    with serve(tmp_path, store="memory") as server:
        options = [
            "--seed=1",
            "--max-examples=15",
            "--phases=examples,fuzzing,stateful",
            "--generation-database=none",
        ]
        # No schema can say that x and y must be equally long, so valid shapes may be refused.
        options.append("--exclude-checks=positive_data_acceptance")
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{server.url}/openapi.json",
            *options,
        ]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-6000:]

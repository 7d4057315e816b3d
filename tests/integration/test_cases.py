"""Small inputs that well-known tools get wrong, with answers from exact arithmetic."""

import json
from pathlib import Path

import pytest

from tests.calls import codes

CASES = json.loads(Path(__file__).with_name("cases.json").read_text())


def dig(answer, path):
    for step in path.split("."):
        answer = answer[int(step)] if isinstance(answer, list) else answer[step]
    return answer


def assert_close(found, expected):
    if isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_close(*pair)
    elif isinstance(expected, int | float):
        assert found == pytest.approx(expected, rel=1e-9, abs=0)
    else:
        assert found == expected


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(api, case):
    model = {}
    for call in case["calls"]:
        reference = {"model_id": model["model_id"]} if call["post"].startswith("/predict") else {}
        answer = api.post(call["post"], call["body"] | reference, call["status"])
        model = answer if call["status"] == 201 else model
        for path, expected in call.get("expect", {}).items():
            assert_close(dig(answer, path), expected)
        if "warning" in call:
            assert call["warning"] in codes(answer)
        if "mentions" in call:
            assert call["mentions"] in answer["detail"]

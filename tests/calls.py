"""Calls to the service, as short as a test would like them."""

import numpy as np
import orjson

SALES = {
    "x": [2, 6, 8, 8, 12, 16, 20, 20, 22, 26],
    "y": [58, 105, 88, 118, 117, 137, 157, 169, 149, 202],
}


def encode(body):
    return orjson.dumps(body, default=np.ascontiguousarray, option=orjson.OPT_SERIALIZE_NUMPY)


def warning(answer, code):
    """The first warning with this code, or None."""
    return next((found for found in answer["warnings"] if found["code"] == code), None)


def codes(answer):
    return [found["code"] for found in answer["warnings"]]


class Api:
    def __init__(self, client):
        self.client = client

    def send(self, path, body):
        return self.client.post(
            path, content=body if isinstance(body, bytes | str) else encode(body)
        )

    def post(self, path, body, status=200):
        response = self.send(path, body)
        assert response.status_code == status, response.text[:1000]
        return response.json()

    def fit(self, **body):
        return self.post("/fit", body, 201)

    def predict(self, model, x, **options):
        return self.post("/predict", {"model_id": model["model_id"], "x": x, **options})

    def inverse(self, model, y, **options):
        return self.post("/predict/inverse", {"model_id": model["model_id"], "y": y, **options})

    def refused(self, path, body, *mentions, code="invalid_input"):
        """Assert a short problem document with this code that mentions each text."""
        response = self.send(path, body)
        problem = response.json()
        assert problem.get("code") == code, response.text[:1000]
        assert response.headers["content-type"] == "application/problem+json"
        assert problem["status"] == response.status_code
        assert len(response.content) < 8000
        for text in mentions:
            assert text in problem["detail"]
        return problem

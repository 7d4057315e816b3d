"""Fit made-up data on a real server, and keep what POST /plot makes of the models."""

import tempfile
from pathlib import Path

import numpy as np

from tests.calls import Api
from tests.servers import serve

PICTURE = Path(__file__).parent.parent / "docs" / "picture.png"

rng = np.random.default_rng(7)
days = np.sort(rng.choice(3 * 365, 130, replace=False))
level = 4 + days / 450 + 0.9 * np.sin(days * 2 * np.pi / 365) + rng.normal(0, 0.28, len(days))
rows = [f"{np.datetime64('2022-01-01') + d},{y:.2f}" for d, y in zip(days, level, strict=True)]
table = "\n".join(["date,level", *rows])

with tempfile.TemporaryDirectory() as folder, serve(folder, store="memory") as server:
    api = Api(server.client)
    models = [api.post(f"/fit/table?model={kind}", table, 201) for kind in ("lwlr", "linear")]
    request = {"model_ids": [model["model_id"] for model in models], "format": "png", "width": 700}
    PICTURE.write_bytes(api.send("/plot", request).raise_for_status().content)

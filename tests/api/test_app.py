import asyncio
import subprocess
import sys

import httpx

from fitline.api import tasks
from fitline.api.app import create_app
from fitline.settings import Settings


def test_a_crash_answers_500_and_neither_the_reply_nor_the_log_quotes_it(monkeypatch, capfd):
    def crash(*_):
        raise KeyError("private")

    async def call():
        transport = httpx.ASGITransport(create_app(Settings(store="memory")))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            return await client.post("/fit", json={})

    monkeypatch.setattr(tasks, "fit", crash)
    response, log = asyncio.run(call()), capfd.readouterr().err
    assert (response.status_code, response.json()["code"]) == (500, "internal_error")
    assert response.headers["x-request-id"] in response.text
    assert "KeyError" in log
    assert "private" not in log + response.text


def test_the_server_loads_no_plotting_table_or_peer_library():
    heavy = "{'matplotlib', 'polars', 'bs4', 'fastexcel', 'scipy.stats', 'sklearn', 'pandas'}"
    code = f"import sys, fitline.api.app; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"

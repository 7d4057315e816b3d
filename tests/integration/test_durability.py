"""Real processes, killed, restarted, multiplied and cut off from their database."""

import resource
import shutil
import threading
import time
from contextlib import suppress

import httpx
import numpy as np
import psutil
import pytest

from tests.calls import SALES, Api
from tests.kinds import KINDS
from tests.pauses import undisturbed
from tests.servers import are_gone, serve, wait_until


def status_of_predict(client, model):
    return client.post("/predict", json={"model_id": model["model_id"], "x": [3]}).status_code


def test_after_kill_9_every_acknowledged_model_predicts_bit_for_bit(tmp_path, database):
    acknowledged, answered = [], []

    def keep_fitting(api):
        with suppress(httpx.TransportError):
            for _ in range(5000):
                acknowledged.append(api.fit(**SALES))

    with serve(tmp_path, store=database) as server:
        api = Api(server.client)
        for request, question in KINDS.values():
            model = api.fit(**request)
            answered.append((model, question, api.predict(model, **question)))
        writers = [threading.Thread(target=keep_fitting, args=(api,)) for _ in range(4)]
        for writer in writers:
            writer.start()
        wait_until(lambda: len(acknowledged) > 40)
        server.process.kill()
        for writer in writers:
            writer.join()
    with serve(tmp_path, store=database) as server:
        api = Api(server.client)
        for model, question, answer in answered:
            assert api.predict(model, **question) == answer
        for model in acknowledged:
            assert server.client.get(f"/models/{model['model_id']}").json() == model


def test_replicas_share_models_at_once_and_deletions_within_a_second(tmp_path, database):
    with serve(tmp_path, store=database) as one, serve(tmp_path, store=database) as other:

        @undisturbed
        def _():
            model = Api(one.client).fit(**SALES)
            assert status_of_predict(other.client, model) == 200
            # Fitted once both replicas are warm, so that no first call uses up its second.
            brief = Api(one.client).fit(**SALES, ttl_seconds=1)
            assert status_of_predict(other.client, brief) == 200
            assert one.client.delete(f"/models/{model['model_id']}").status_code == 204
            assert status_of_predict(one.client, model) == 404
            time.sleep(1)
            assert [status_of_predict(other.client, gone) for gone in (model, brief)] == [404, 404]


def test_workers_share_models_and_metrics_and_die_with_their_supervisor(tmp_path):
    with serve(tmp_path, workers=2) as server:
        wait_until(lambda: sum("startup complete" in line["message"] for line in server.log()) == 2)
        model, workers_seen, calls = Api(server.client).fit(**SALES), set(), 0
        while len(workers_seen) < 2 and calls < 2000:
            response = server.client.get(
                f"/models/{model['model_id']}", headers={"connection": "close"}
            )
            assert response.json() == model
            workers_seen.add(response.headers["x-request-id"].partition("-")[0])
            calls += 1
        assert len(workers_seen) == 2
        labels = 'method="GET",route="/models/{model_id}",status="200"'
        count = f"fitline_requests_total{{{labels}}} {calls}.0"
        wait_until(lambda: count in server.client.get("/metrics").text, 5)
        children = server.descendants()
        server.process.kill()
        wait_until(lambda: are_gone(children))
        assert not list(tmp_path.glob("fitline-*"))


def test_the_default_store_is_an_owner_only_file_and_memory_leaves_none(tmp_path):
    with serve(tmp_path, store="memory") as server:
        Api(server.client).fit(**SALES)
    assert not list(tmp_path.rglob("*.db*"))
    with serve(tmp_path) as server:
        Api(server.client).fit(**SALES)
        files = list(tmp_path.rglob("models.db*"))
        assert {path.stat().st_mode & 0o777 for path in files} == {0o600}
        assert files[0].parent.stat().st_mode & 0o777 == 0o700


def test_models_are_listed_page_by_page(tmp_path):
    with serve(tmp_path, store="memory") as server:
        made = [
            Api(server.client).fit(**SALES, name=f"m{number}")["model_id"] for number in range(5)
        ]
        listed, query = [], {"limit": 2}
        while query.get("cursor", True):
            page = server.client.get("/models", params=query).json()
            listed += [model["model_id"] for model in page["models"]]
            query["cursor"] = page["next_cursor"]
        assert listed == made
        assert server.client.get("/models?cursor=x").status_code == 422


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs Linux's prlimit")
def test_a_full_disk_gives_507_and_loses_nothing(tmp_path):
    x = np.arange(20_000.0)
    with serve(tmp_path) as server:
        api, process = Api(server.client), psutil.Process(server.process.pid)
        model = api.fit(**SALES)
        process.rlimit(psutil.RLIMIT_FSIZE, (200_000, resource.RLIM_INFINITY))
        api.refused("/fit", {"x": x, "y": x % 7}, "store's disk is full", code="store_full")
        api.refused("/fit", {"x": np.tile(x, 9), "y": np.tile(x, 9)}, "TMPDIR", code="store_full")
        assert status_of_predict(server.client, model) == 200
        process.rlimit(psutil.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        api.fit(x=x, y=x % 7)
        assert len(server.client.get("/models").json()["models"]) == 2


def test_while_the_database_is_down_cached_models_predict_and_then_it_recovers(tmp_path, postgres):
    store = postgres.new_database()
    with serve(tmp_path, store=store) as server:
        api = Api(server.client)
        model = api.fit(**SALES)
        postgres.stop()
        try:
            time.sleep(1)
            assert api.predict(model, [3])["predictions"] == [75]
            api.refused("/fit", SALES, code="store_unavailable")
            assert server.client.delete(f"/models/{model['model_id']}").status_code == 503
            assert server.client.get("/ready").status_code == 503
            with serve(tmp_path, store=store) as latecomer:
                assert latecomer.client.get("/ready").status_code == 503
        finally:
            postgres.start()
        assert server.client.get("/ready").status_code == 200
        assert api.predict(api.fit(**SALES), [3]) == api.predict(model, [3])


def test_a_restored_file_becomes_private_and_a_deleted_one_takes_no_more_models(tmp_path):
    path = tmp_path / "store" / "odd name?#%.db"
    path.parent.mkdir()
    path.touch(mode=0o644)
    with serve(tmp_path, store=f"sqlite:///{path}") as server:
        Api(server.client).fit(**SALES)
        assert path.stat().st_mode & 0o777 == 0o600
        path.unlink()
        Api(server.client).refused("/fit", SALES, code="store_unavailable")
        assert "was deleted" in server.log_path.read_text()
        shutil.rmtree(path.parent)
        Api(server.client).refused("/fit", SALES, code="store_unavailable")

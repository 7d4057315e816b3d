"""An app calls one name for ever, while a job refits it, retries, and goes back."""

import time
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import numpy as np
import pytest

from tests.calls import SALES, Api, encode
from tests.export.engines import in_python
from tests.pauses import undisturbed
from tests.servers import serve

TABLE = b"x,y\n1,2\n2,4\n3,7\n"


@pytest.fixture
def name():
    return f"price-{uuid4().hex[:8]}"


def constant(value):
    return {"x": [1, 2, 3], "y": [value] * 3}


def test_an_alias_works_wherever_an_id_does(api, name):
    client, model = api.client, api.fit(**SALES, alias=name)
    served_by, by_alias = {"model_id": model["model_id"]}, {"model_id": name}
    assert api.predict(by_alias, [3]) == api.predict(model, [3]) | served_by
    assert api.predict(by_alias, np.arange(200_000))["model_id"] == model["model_id"]
    assert api.inverse(by_alias, [99]) == api.inverse(model, [99]) | served_by
    assert api.post(f"/predict/table?model_id={name}", TABLE)["model_id"] == model["model_id"]
    assert client.get(f"/models/{name}").json() == model
    for response in (
        client.get(f"/models/{name}/export"),
        client.get(f"/models/{name}/export?format=sql"),
        client.get(f"/models/{name}/plot"),
        client.post("/plot", json={"model_ids": [name]}),
        client.post(
            f"/predict/table?model_id={name}", content=TABLE, headers={"accept": "text/csv"}
        ),
    ):
        assert (response.status_code, response.headers["fitline-model-id"]) == (
            200,
            model["model_id"],
        )
    for path in (name, model["model_id"]):
        refused = client.delete(f"/models/{path}")
        assert (refused.status_code, refused.json()["code"]) == (409, "in_use")


def test_an_alias_moves_with_a_file_or_an_import_and_goes_back(api, name):
    client, first = api.client, api.post(f"/fit/table?alias={name}", TABLE, 201)["model_id"]
    document = client.get(f"/models/{api.fit(**SALES)['model_id']}/export").content
    second = api.post(f"/models/import?alias={name}", document, 201)["model_id"]
    alias = client.get(f"/aliases/{name}").json()
    assert (alias["model_id"], alias["previous"]) == (second, first)
    api.refused("/fit", {"x": [1, 1], "y": [1, 2], "alias": name}, code="singular")
    assert client.put(f"/aliases/{name}", json={"model_id": "0" * 32}).status_code == 404
    assert client.put(f"/aliases/{name}", json={"model_id": first}).json()["previous"] == second
    assert api.predict({"model_id": name}, [1])["model_id"] == first
    assert client.put(f"/aliases/{name}.2", json={"model_id": name}).json()["model_id"] == first
    page = client.get("/aliases", params={"cursor": name[:-1], "limit": 1}).json()
    assert ([alias["name"] for alias in page["aliases"]], page["next_cursor"]) == ([name], name)
    assert client.delete(f"/aliases/{name}").status_code == 204
    assert client.get(f"/aliases/{name}").json()["code"] == "alias_not_found"
    api.refused("/predict", {"model_id": name, "x": [1]}, name, code="model_not_found")


@pytest.mark.parametrize("bad", ["0" * 32, "a b", ".hidden", "x" * 101, "价", "a\n"])
def test_a_bad_alias_is_refused_by_name(api, bad):
    api.refused("/fit", SALES | {"alias": bad}, "alias should be")


def test_under_load_on_two_replicas_no_answer_fails_while_an_alias_moves(tmp_path, database):
    with serve(tmp_path, store=database) as one, serve(tmp_path, store=database) as other:

        @undisturbed
        def _():
            job = Api(one.client)
            models, moved_at = [job.fit(**constant(0), alias="price", ttl_seconds=0.001)], [0]
            deadline = time.monotonic() + 60

            def keep_calling(server):
                seen = []
                while not seen or seen[-1][0] < deadline:
                    asked_at = time.monotonic()
                    seen.append((asked_at, Api(server.client).predict({"model_id": "price"}, [2])))
                return seen

            with ThreadPoolExecutor() as threads:
                callers = [threads.submit(keep_calling, server) for server in (one, other) * 2]
                for value in (1, 2, 3):
                    time.sleep(0.6)
                    models.append(job.fit(**constant(value), alias="price"))
                    moved_at.append(time.monotonic())
                    assert one.client.delete(f"/models/{models[-2]['model_id']}").status_code == 204
                deadline = moved_at[-1] + 1
            for caller in callers:
                for asked_at, answer in caller.result():
                    value = round(answer["predictions"][0])
                    assert answer["model_id"] == models[value]["model_id"]
                    assert value == 3 or asked_at < moved_at[value + 1] + 1
                assert value == 3


def test_twenty_retries_over_two_replicas_and_a_restart_make_one_model(tmp_path, database):
    def fit(server, body=SALES | {"alias": "price"}):
        return server.client.post("/fit", content=encode(body), headers={"idempotency-key": "k"})

    with serve(tmp_path, store=database) as one, serve(tmp_path, store=database) as other:
        with ThreadPoolExecutor(20) as threads:
            responses = list(threads.map(fit, [one, other] * 10))
        later = Api(one.client).fit(**constant(1), alias="price")
        one.process.kill()
    with serve(tmp_path, store=database) as server:
        responses.append(fit(server))
        assert len(server.client.get("/models").json()["models"]) == 2
        assert server.client.get("/aliases/price").json()["model_id"] == later["model_id"]
        changed = fit(server, SALES)
        assert (changed.status_code, "Idempotency-Key" in changed.text) == (422, True)
        server.client.delete(responses[0].headers["location"])
        assert "use a new key" in fit(server).json()["detail"]
    for response in responses:
        assert (response.status_code, response.json()) == (201, responses[0].json())
    assert sum("idempotent-replayed" not in response.headers for response in responses) == 1


def test_a_retry_is_known_whatever_its_boundary_or_the_order_of_its_options(api, name):
    def upload(query, content=TABLE, key=name):
        headers = {"idempotency-key": key}
        return api.client.post(f"/fit/table?{query}", files={"file": content}, headers=headers)

    assert upload("y=nothing").status_code == 422  # a refusal does not use up the key
    first = upload("y=y&diagnostics=true")
    assert (first.status_code, upload("diagnostics=true&y=y").json()) == (201, first.json())
    assert upload("y=x&diagnostics=true").status_code == 422
    assert upload("y=y&diagnostics=true", TABLE + b"4,9\n").status_code == 422
    assert "1 to 255" in upload("", key="k" * 256).text


def test_models_are_listed_by_name(api, name):
    made = [api.fit(**SALES, name=label)["model_id"] for label in (name, f"{name}%", name)]
    query = {"name": name, "limit": 1}
    first = api.client.get("/models", params=query).json()
    second = api.client.get("/models", params=query | {"cursor": first["next_cursor"]}).json()
    assert [page["models"][0]["model_id"] for page in (first, second)] == made[::2]
    assert second["next_cursor"] is None


def test_without_its_sample_a_model_holds_no_row_and_predicts_the_same(api):
    model, usual = api.fit(**SALES, keep_sample=False), api.fit(**SALES)
    path = f"/models/{model['model_id']}"
    document = api.client.get(f"{path}/export").json()
    assert set(document["sample"].values()) == {""}
    copy = api.post("/models/import", document, 201)
    band = {"interval": "prediction"}
    assert api.predict(copy, [3], **band) == api.predict(usual, [3], **band)
    assert "60 + 5" in api.client.get(f"{path}/plot").text
    assert api.send("/plot", {"model_ids": [model["model_id"], usual["model_id"]]}).is_success
    assert "keep_sample" in api.client.get(f"{path}/plot?kind=residuals").json()["detail"]
    api.refused("/fit", SALES | {"keep_sample": False, "model": "lwlr"}, "keep_sample", "local")
    api.refused("/fit", SALES | {"keep_sample": False, "diagnostics": True}, "diagnostics")


def test_a_linear_model_is_exported_as_code(api):
    path = "/models/{model_id}/export?format=python"
    response = api.client.get(path.format(**api.fit(**SALES)))
    assert response.headers["x-content-type-options"] == "nosniff"
    assert in_python(response.text, [{"x": 3}]) == [75]
    assert api.client.get(path.format(**api.fit(**SALES, model="loess"))).status_code == 422


@pytest.mark.parametrize("method", ["GET", "DELETE"])
def test_a_query_string_that_nothing_reads_is_refused(api, method):
    model = api.fit(**SALES)
    for path in (f"/models/{model['model_id']}", "/aliases/price"):
        refused = api.client.request(method, f"{path}?bogus=1")
        assert (refused.status_code, "bogus" in refused.json()["detail"]) == (422, True)

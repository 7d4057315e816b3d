"""Small requests that ask for a great deal, and large models that must come back."""

import resource

import numpy as np
import psutil
import pytest

from tests.calls import SALES, Api
from tests.servers import serve
from tests.shapes import send_odd_requests

_rng = np.random.default_rng(0)


def test_records_count_as_rows_times_columns_however_few_keys_they_hold(api):
    x = [dict.fromkeys(map(str, range(999)), 1), *[{}] * 90_000]
    api.refused("/fit", {"x": x, "y": [1] * len(x)}, "FITLINE_MAX_VALUES", code="too_large")


def test_a_name_or_a_level_that_a_model_would_keep_has_a_limit_and_an_unused_one_has_none(api):
    long, limit = "n" * 1001, "FITLINE_MAX_NAME_LENGTH"
    api.refused("/fit", SALES | {"x": {long: SALES["x"]}}, limit, code="too_large")
    levels = {"x": ["a", long] * 5, "categorical": ["x"]}
    api.refused("/fit", SALES | levels, limit, code="too_large")
    model = api.fit(x={long[1:]: SALES["x"]}, y=SALES["y"])
    assert api.predict(model, [{long[1:]: 3, "\u0315\u0300" * 50_000: 0}])["predictions"] == [75]


def test_an_answer_past_its_limit_is_refused_before_it_is_computed(api):
    name = "n" * 1000
    data = {"x": {name: SALES["x"]}, "y": SALES["y"], "k": 5}
    query, limit = [{name: 1}, *[{}] * 1_100_000], "FITLINE_MAX_ANSWER_BYTES"
    question = {"model_id": api.fit(**data, model="lwlr")["model_id"], "x": query}
    api.refused("/predict", question | {"slopes": True}, limit, code="too_large")
    api.refused("/lwlr/predict", data | {"query": query, "slopes": True}, limit, code="too_large")


def test_the_work_of_a_local_fit_counts_each_query_s_solve(api):
    rows = {"x": np.arange(500) % 250, "y": np.arange(500), "categorical": ["x"]}
    api.refused("/fit", rows | {"model": "lwlr"}, "FITLINE_MAX_LOCAL_WORK", code="too_large")


@pytest.mark.skipif(not psutil.LINUX, reason="needs Linux's cap on address space")
def test_odd_shapes_are_answered_or_refused_and_the_server_stays_small(tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 * 2**30,) * 2)

    with serve(tmp_path, before_start=cap, job_seconds=3) as server:
        process, statuses = psutil.Process(server.process.pid), set()
        at_start = process.memory_info().rss
        for seed, path, response in send_odd_requests(range(40), Api(server.client).send):
            statuses.add(response.status_code)
            assert response.status_code < 500 or "JOB_SECONDS" in response.text, (seed, path)
            assert response.is_success or len(response.content) < 20_000, (seed, path)
            assert process.memory_info().rss < at_start + 200e6, (seed, path)
    assert statuses >= {200, 201, 413, 422}


def test_whatever_is_fitted_comes_back_under_the_same_settings(tmp_path, database):
    settings = {"store": database, "max_body_bytes": "1MiB", "max_values": 150_000}
    settings["max_answer_bytes"] = "7MB"
    x, y = _rng.integers(0, 99, 60_000), _rng.integers(0, 9, 60_000)
    with serve(tmp_path, **settings) as server:
        api = Api(server.client)
        models = [api.fit(x=x, y=y, diagnostics=True), api.fit(x=x, y=y, model="lwlr", k=9)]
        answers = [api.predict(model, [3]) for model in models]
    with serve(tmp_path, **settings) as server:
        api = Api(server.client)
        for model, answer in zip(models, answers, strict=True):
            assert api.predict(model, [3]) == answer
            path = f"/models/{model['model_id']}"
            assert server.client.get(path).json() == model
            document = server.client.get(f"{path}/export").content
            assert len(document) > 2**20
            copy = api.post("/models/import", document, 201)
            assert copy == model | {"model_id": copy["model_id"]}


def test_a_model_too_large_to_import_is_not_stored(tmp_path):
    x = np.arange(60_000)
    with serve(tmp_path, max_answer_bytes="1MB") as server:
        for options in ({"diagnostics": True}, {"model": "lwlr", "k": 9}):
            fit = {"x": x, "y": x % 7} | options
            Api(server.client).refused("/fit", fit, "MAX_ANSWER_BYTES", code="too_large")
        assert server.client.get("/models").json()["models"] == []


@pytest.mark.parametrize("n_rows", [1, 150_000])
def test_a_job_gives_the_same_answers_whether_it_borrows_a_large_model_or_copies_it(api, n_rows):
    x = _rng.uniform(0, 9, 80_000)
    model, query = api.fit(x=x, y=np.sin(x), model="lwlr", k=0.2), _rng.uniform(1, 8, n_rows)
    table = "x\n" + "\n".join(map(repr, query.tolist()))
    path = f"/predict/table?model_id={model['model_id']}&interval=confidence"
    expected = api.predict(model, query[:1], interval="confidence")
    assert api.post(path, table)["upper"][0] == pytest.approx(expected["upper"][0], rel=1e-9)

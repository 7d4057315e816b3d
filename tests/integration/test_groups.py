"""Models with groups, over HTTP."""

import io

import numpy as np
import polars as pl
import pytest

from fitline.model.documents.checksum import checksum
from fitline.stored import pack

N_HOSTS = 130
HOSTS = [f"host {index:03}" for index in range(N_HOSTS)]
_DAY = np.tile(np.arange(5.0), N_HOSTS)
DATA = {
    "host": np.repeat(HOSTS, 5).tolist(),
    "day": _DAY,
    "used": np.repeat(np.arange(N_HOSTS) + 1, 5) * _DAY + np.tile([1, -2, 0, 2, -1], N_HOSTS) / 10,
}
SLOPES = np.arange(N_HOSTS) + 1.0


@pytest.fixture(scope="module")
def fleet(api):
    return api.fit(data=DATA, by="host")


def get(api, model, path, accept="*/*", **query):
    url = f"/models/{model['model_id']}/{path}"
    return api.client.get(url, params=query, headers={"accept": accept})


def test_the_answer_has_the_first_groups_and_pages_have_them_all(api, fleet):
    assert (fleet["n_groups"], fleet["n_failed"], len(fleet["groups"])) == (N_HOSTS, 0, 100)
    first = get(api, fleet, "groups").json()
    rest = get(api, fleet, "groups", cursor=first["next_cursor"]).json()
    assert (first["groups"], rest["next_cursor"]) == (fleet["groups"], None)
    groups = first["groups"] + rest["groups"]
    assert [group["key"]["host"] for group in groups] == HOSTS
    assert [group["coefficients"][0] for group in groups] == pytest.approx(SLOPES)


@pytest.mark.parametrize(
    ("accept", "read"),
    [("text/csv", pl.read_csv), ("application/vnd.apache.arrow.stream", pl.read_ipc_stream)],
)
def test_all_groups_come_as_a_table(api, fleet, accept, read):
    table = read(io.BytesIO(get(api, fleet, "groups", accept).content))
    assert table["host"].to_list() == HOSTS
    assert table["day.estimate"].to_list() == pytest.approx(SLOPES)


def test_a_key_stays_text_in_a_spreadsheet(api):
    model = api.fit(data={"=g": ["=1+1"] * 3, "x": [1, 2, 3], "y": [1, 2, 4]}, by="=g")
    lines = get(api, model, "groups", "text/csv").text.lstrip("\ufeff").splitlines()
    assert [line.lstrip('"')[:2] for line in lines] == ["'=", "'="]


def test_a_file_is_fitted_and_scored_by_group(api):
    text = pl.DataFrame(DATA).write_csv()
    model = api.client.post("/fit/table", params={"by": "host"}, content=text).json()
    scored = api.client.post(
        "/predict/table",
        params={"model_id": model["model_id"]},
        content="day,host\n2,host 120\n3,host 001\n",
    )
    assert scored.json()["predictions"] == pytest.approx([242, 6])


def test_one_group_is_inverted_drawn_and_exported(api, fleet):
    assert api.inverse(fleet, [30], group="host 009")["x"] == pytest.approx([3])
    assert api.inverse(fleet, [30], group={"host": "host 009"})["x"] == pytest.approx([3])
    assert "host 003" in get(api, fleet, "plot").text
    assert get(api, fleet, "plot", group="host 129", kind="residuals").status_code == 200
    namespace = {}
    exec(get(api, fleet, "export", format="python", group="host 009").text, namespace)
    assert namespace["predict"]({"day": 3}) == pytest.approx(30)


def test_mistakes_name_their_cause(api, fleet):
    body = {"model_id": fleet["model_id"]}
    api.refused("/predict", body | {"x": [1]}, "named columns", "host")
    api.refused("/predict", body | {"x": {"day": [1]}}, "host", "which group")
    api.refused("/predict", body | {"x": {"day": [1], "host": ["new"]}}, "not seen", "unknown")
    api.refused("/fit", {"data": DATA, "by": "hots"}, "hots", "host")
    lone = api.fit(x=[1, 2, 3], y=[1, 2, 4])
    assert "no groups" in get(api, lone, "groups").json()["detail"]


@pytest.mark.parametrize(
    "damage", [{"groups": "AAAA"}, {"keys": pack([[500.0]] * N_HOSTS)}, {"stack": None}]
)
def test_a_damaged_document_is_refused(api, fleet, damage):
    document = get(api, fleet, "export").json() | damage
    api.refused("/models/import", document | {"checksum": checksum(document)}, "damaged")

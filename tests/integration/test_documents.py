"""Export and import, and the stored forms of past releases."""

import json
import re
import sqlite3
from base64 import b64decode
from contextlib import closing
from pathlib import Path

import numpy as np
import psycopg
import pytest

from fitline.model.documents.checksum import checksum
from fitline.stored import pack
from tests.calls import SALES, Api
from tests.kinds import KINDS
from tests.servers import serve

RELEASED = Path(__file__).with_name("released")
DOCUMENTS = sorted(RELEASED.glob("*/*.json"))


def export(api, model):
    return api.client.get(f"/models/{model['model_id']}/export")


def report_in(document):
    if document["version"] == 1:
        return document["summary"]
    rows = {
        name: [
            None if np.isnan(value) else value for value in np.frombuffer(b64decode(text), "<f8")
        ]
        for name, text in (document.get("diagnostics") or {}).items()
    }
    return document["report"] | ({"diagnostics": rows} if rows else {})


def assert_answers_as_recorded(api, model, fixture):
    """To 1e-12, not to the bit: another machine may round a sum differently."""
    assert model == report_in(fixture["document"]) | {"model_id": model["model_id"]}
    answer = api.predict(model, **fixture["question"])
    for key, values in fixture["answer"].items():
        assert answer[key] == pytest.approx(values, rel=1e-12)


@pytest.mark.parametrize("kind", KINDS)
def test_an_imported_model_answers_bit_for_bit_the_same(api, kind):
    request, question = KINDS[kind]
    model = api.fit(**request)
    # As JavaScript or jq would pass it on: other spacing and key order, and 60.0 as 60.
    document = json.loads(
        export(api, model).text, parse_float=lambda t: int(t[:-2]) if t.endswith(".0") else float(t)
    )
    copy = api.post("/models/import", json.dumps(document, indent=1, sort_keys=True), 201)
    assert copy["model_id"] != model["model_id"]
    assert copy | {"model_id": model["model_id"]} == model
    assert api.predict(copy, **question) == api.predict(model, **question)


@pytest.mark.parametrize(
    "options", [{"diagnostics": True}, {"model": "lwlr", "k": 0.1}, {"model": "loess"}]
)
def test_a_large_model_survives_the_round_trip(api, options):
    x = np.random.default_rng(0).uniform(0, 9, 60_000)
    model = api.fit(x=x, y=np.sin(x) + np.sin(x * 1e5), **options)
    copy = api.post("/models/import", export(api, model).content, 201)
    assert api.predict(copy, x[:9], interval="confidence") == api.predict(
        model, x[:9], interval="confidence"
    )


@pytest.mark.parametrize("path", DOCUMENTS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_document_still_opens(api, path):
    fixture = json.loads(path.read_text())
    assert_answers_as_recorded(api, api.post("/models/import", fixture["document"], 201), fixture)


def test_every_kind_has_a_released_document():
    assert {path.stem for path in DOCUMENTS} >= KINDS.keys()


@pytest.mark.parametrize(
    "dump", sorted(RELEASED.glob("*/store.sql")), ids=lambda path: path.parent.name
)
def test_a_released_database_still_opens(tmp_path, dump):
    with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.executescript(dump.read_text())
    with serve(tmp_path, store=f"sqlite:///{tmp_path}/old.db") as server:
        (listed,) = server.client.get("/models").json()["models"]
        model = server.client.get(f"/models/{listed['model_id']}").json()
        assert_answers_as_recorded(
            Api(server.client), model, json.loads(dump.with_name("huber.json").read_text())
        )


@pytest.mark.parametrize("folder", sorted(RELEASED.iterdir()), ids=lambda path: path.name)
def test_a_released_postgresql_database_still_opens_whole(tmp_path, postgres, folder):
    store, fixtures = postgres.new_database(), sorted(folder.glob("*.json"))
    schema = re.sub(r"(?m)^INSERT.*$", "", (folder / "store.sql").read_text())
    with psycopg.connect(store, autocommit=True) as connection:
        connection.execute(schema.replace("BLOB", "BYTEA"))
        for number, path in enumerate(fixtures):
            document = json.loads(path.read_text())["document"]
            report = report_in(document)
            row = f"{number:032x}", number, report["model"], report.get("name"), report["n_used"]
            connection.execute(
                "INSERT INTO fitline_models VALUES (%s, %s, NULL, %s, %s, %s, %s)",
                (*row, json.dumps(document).encode()),
            )
    with serve(tmp_path, store=store) as server:
        listed = server.client.get("/models").json()["models"]
        for entry, path in zip(listed, fixtures, strict=True):
            model = server.client.get(f"/models/{entry['model_id']}").json()
            assert_answers_as_recorded(Api(server.client), model, json.loads(path.read_text()))


@pytest.mark.parametrize("path", DOCUMENTS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_document_survives_being_written_again(api, path):
    fixture = json.loads(path.read_text())
    written = export(api, api.post("/models/import", fixture["document"], 201)).content
    assert_answers_as_recorded(api, api.post("/models/import", written, 201), fixture)


@pytest.mark.parametrize("field", ["summary", "regressor", "columns", "sigma", "layout"])
@pytest.mark.parametrize("value", ["?", [1], {"degree": 1}])
def test_a_damaged_version_1_is_refused(api, field, value):
    document = json.loads((RELEASED / "version_1/line.json").read_text())["document"]
    document[field] = value
    api.refused("/models/import", document | {"checksum": checksum(document)}, "damaged")


def test_a_report_may_gain_fields_with_no_new_version(api):
    document = export(api, api.fit(**SALES)).json()
    document["report"]["metrics"]["later"] = 1.5
    document["report"]["more"] = [1]
    model = api.post("/models/import", document | {"checksum": checksum(document)}, 201)
    assert (model["metrics"]["later"], model["more"]) == (1.5, [1])


def test_a_version_1_model_still_predicts_at_95_percent_whatever_its_level(api):
    fixture = json.loads((RELEASED / "version_1/line.json").read_text())
    document = fixture["document"] | {"level": 0.5}
    model = api.post("/models/import", document | {"checksum": checksum(document)}, 201)
    assert_answers_as_recorded(api, model, fixture)


def test_a_newer_or_damaged_document_is_refused(api):
    document = export(api, api.fit(**SALES)).json()
    api.refused("/models/import", document | {"version": 3}, "version 3", "Upgrade")
    api.refused("/models/import", document | {"level": 0.5}, "damaged", "checksum")
    api.refused("/models/import", document | {"lows": "?"}, "damaged", "lows")
    api.refused("/models/import", SALES, "not a model document")


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("line", {"stems": [[0], []]}),
        ("line", {"coefficients": pack(np.full(4, np.nan))}),
        ("line", {"exponent": []}),
        ("line", {"covariance_root": pack(np.ones(3))}),
        ("lwlr", {"bandwidth": [0]}),
        ("lwlr", {"bandwidth": [1, 1]}),
        ("lwlr", {"x": pack(np.ones(16))}),
        ("lwlr", {"weights": pack(-np.ones(16))}),
        ("loess", {"y": pack(np.ones(3))}),
    ],
)
def test_a_right_checksum_does_not_excuse_wrong_contents(api, kind, change):
    document = export(api, api.fit(**KINDS[kind][0])).json()
    document["state"] |= change
    api.refused("/models/import", document | {"checksum": checksum(document)}, "damaged")

"""What every store promises, on memory, SQLite and PostgreSQL."""

import asyncio
import json
import time
from contextlib import closing

import pytest

from fitline.errors import ModelNotFoundError, StoreFullError, UnreadableModelError
from fitline.model.documents.write import to_document
from fitline.store.database import Database
from fitline.store.entries import new_entry
from fitline.store.keys import kept_key
from fitline.store.opening import open_store
from tests.calls import SALES
from tests.model.direct import fit, summary

MODEL = fit(**SALES, name="'; DROP TABLE fitline_models; --")
DOCUMENT = to_document(MODEL)
ROOM_FOR_TWO = 2 * MODEL.nbytes
run = asyncio.run


def add(store, ttl_seconds=None, document=DOCUMENT):
    entry = new_entry(MODEL, ttl_seconds)
    run(store.add(entry, document))
    return entry.record


def check_life_cycle(store):
    first, brief, second, third = add(store), add(store, 0.01), add(store), add(store)
    time.sleep(0.02)
    assert run(store.page(None, 2)) == [first, second]
    assert run(store.page(second[:2], 2)) == [third]
    run(store.delete(first.id))
    for gone in (first, brief):
        for call in (store.get, store.delete):
            with pytest.raises(ModelNotFoundError):
                run(call(gone.id))
    assert summary(run(store.get(second.id)).model) == summary(MODEL)


def test_life_cycle_in_memory():
    check_life_cycle(open_store("memory", 2**20))


@pytest.mark.parametrize("memory", [2**20, ROOM_FOR_TWO, 1])
def test_life_cycle_in_a_database_whatever_its_cache_holds(database, memory):
    with closing(open_store(database, memory)) as store:
        check_life_cycle(store)


def test_full_memory_refuses_and_drops_nothing_until_a_model_goes():
    store = open_store("memory", ROOM_FOR_TWO)
    kept, _ = add(store), add(store, 0.01)
    time.sleep(0.02)
    last = add(store)
    with pytest.raises(StoreFullError, match="FITLINE_MEMORY_BYTES"):
        add(store)
    assert run(store.page(None, 9)) == [kept, last]
    run(store.delete(kept.id))
    assert add(store) in run(store.page(None, 9))


@pytest.mark.parametrize(
    ("document", "mentions"),
    [
        (DOCUMENT[:-30], "not JSON"),
        (DOCUMENT.replace(b'"intercept":60.0', b'"intercept":61.0'), "damaged"),
        (json.dumps(json.loads(DOCUMENT) | {"version": 3}).encode(), "Upgrade"),
    ],
    ids=["cut short", "changed", "newer"],
)
def test_a_document_that_cannot_be_opened_harms_no_other(database, document, mentions):
    with closing(open_store(database, 1)) as store:
        bad, good = add(store, document=document), add(store)
        with pytest.raises(UnreadableModelError, match=mentions):
            run(store.get(bad.id))
        assert summary(run(store.get(good.id)).model) == summary(MODEL)
        run(store.delete(bad.id))


def test_expired_models_leave_the_database(database):
    with closing(Database(database)) as direct:
        record = new_entry(MODEL, 1e-6).record
        direct.insert(record, DOCUMENT)
        direct.delete_expired()
        direct.insert(record._replace(expires_at=None), DOCUMENT)  # its ID is free again
        assert direct.has(record.id)


def test_a_generated_key_is_kept_with_the_store(database, tmp_path):
    key, _ = kept_key(database, tmp_path / "one")
    assert len(key) >= 32
    assert kept_key(database, tmp_path / "another")[0] == key

"""What every store promises, on memory, SQLite and PostgreSQL."""

import asyncio
import json
import time
from contextlib import closing

import pytest

from fitline.errors import (
    InUseError,
    InvalidInputError,
    ModelNotFoundError,
    StoreFullError,
    UnreadableModelError,
)
from fitline.model.documents.write import to_document
from fitline.store import aliases
from fitline.store.entries import Documents, Entry, Retry, new_record
from fitline.store.keys import KeptKey
from fitline.store.schema import metadata
from fitline.store.store import open_store
from tests.calls import SALES
from tests.model.direct import fit, summary

MODEL = fit(**SALES, name="'; DROP TABLE fitline_models; --")
DOCUMENT = to_document(MODEL)
ROOM_FOR_TWO = 2 * MODEL.nbytes
run = asyncio.run


def add(store, ttl_seconds=None, document=DOCUMENT, alias=None, retry=None):
    entry = Entry(new_record(MODEL, ttl_seconds), MODEL)
    return run(store.add(entry, Documents(document), alias, retry))


def listed(store, after=None, size=9):
    return [record.id for record in run(store.page(after, size, None))]


def slowly(call):
    return lambda *arguments: time.sleep(0.02) or call(*arguments)


def row_counts(store):
    with store._database.transaction() as connection:
        counts = {
            name.removeprefix("fitline_"): len(connection.execute(table.select()).all())
            for name, table in metadata.tables.items()
        }
    return {name: count for name, count in counts.items() if count}


@pytest.fixture(params=["memory", "sqlite", "postgresql"])
def store(request, tmp_path):
    setting = {"memory": "memory", "sqlite": f"sqlite:///{tmp_path}/models.db"}.get(request.param)
    setting = setting or request.getfixturevalue("postgres").new_database()
    with closing(open_store(setting, 2**20)) as opened:
        yield opened


def check_life_cycle(store):
    first, brief, second, third = add(store), add(store, 0.01), add(store), add(store)
    time.sleep(0.02)
    assert listed(store, size=2) == [first, second]
    assert listed(store, run(store.page(None, 2, None))[1][:2]) == [third]
    run(store.delete(first))
    for gone in (first, brief):
        for call in (store.get, store.delete):
            with pytest.raises(ModelNotFoundError):
                run(call(gone))
    assert summary(run(store.get(second)).model) == summary(MODEL)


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
    assert listed(store) == [kept, last]
    run(store.delete(kept))
    assert add(store) in listed(store)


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
            run(store.get(bad))
        assert summary(run(store.get(good)).model) == summary(MODEL)
        run(store.delete(bad))


def test_a_long_document_comes_back_and_then_leaves_nothing_behind(database):
    padded = DOCUMENT + b" " * (3 * 2**20)
    with closing(open_store(database, 1)) as store:
        kept, brief = add(store, document=padded), add(store, 1e-6, padded)
        assert summary(run(store.get(kept)).model) == summary(MODEL)
        run(store.sweep())
        assert row_counts(store) == {"models": 1, "pieces": 3}
        run(store.delete(kept))
        assert row_counts(store) == {}
        assert brief not in listed(store)


def test_a_prediction_loads_no_results_for_each_row(database):
    whole = fit(**SALES, diagnostics=True)
    documents = Documents(to_document(whole), to_document(whole.brief))

    async def opened(entry):
        async with store.whole(entry) as document:
            return document.open()

    with closing(open_store(database, 1)) as store:
        for kept in (documents, documents._replace(brief=None)):  # the second as 0.1.0 wrote it
            entry = run(store.get(run(store.add(Entry(new_record(whole, None), whole), kept))))
            assert "diagnostics" not in entry.model.report
            assert summary(run(opened(entry))) == summary(whole)
        damaged = documents._replace(whole=b"?")
        assert run(store.get(run(store.add(Entry(new_record(whole, None), whole), damaged))))


def test_the_pieces_of_a_retry_that_came_second_are_erased(database):
    padded, retry = DOCUMENT + b" " * 2**20, Retry("key", "request")
    with closing(open_store(database, 2**20)) as store:
        assert add(store, document=padded, retry=retry) == add(store, document=padded, retry=retry)
        run(store.sweep())
        assert row_counts(store) == {"models": 1, "pieces": 1, "retries": 1}


def test_a_model_that_commits_late_is_listed_after_the_cursor(store):
    slow = Entry(new_record(MODEL, None), MODEL)
    add(store)
    (seen,) = run(store.page(None, 9, None))
    run(store.add(slow, Documents(DOCUMENT)))
    assert listed(store, seen[:2]) == [slow.record.id]


def test_an_alias_keeps_its_model_and_the_one_before_from_expiring(store):
    first, second = add(store, 1e-6, alias="price"), add(store, 1e-6, alias="price")
    run(store.sweep())
    assert run(store.get("price")).record[1:3] == (second, None)
    assert listed(store) == [first, second]
    with pytest.raises(InUseError, match="price"):
        run(store.delete(second))
    third = add(store, alias="price")
    assert listed(store) == [second, third]
    assert run(store.move_alias("price", second))[1:3] == (second, third)
    assert run(store.move_alias("price", second))[1:3] == (second, third)
    run(store.delete(third))
    assert run(store.alias("price")).previous is None
    run(store.delete_alias("price"))
    for name in ("price", second):
        with pytest.raises(ModelNotFoundError):
            run(store.get(name))
    run(store.sweep())
    assert row_counts(store) == {}


def test_a_slow_database_does_not_undo_what_this_process_did_to_an_alias(store, monkeypatch):
    first, second = add(store, 1e-6, alias="price"), add(store, 1e-6, alias="price")
    assert [run(store.get(name)).record.id for name in (first, second)] == [first, second]
    monkeypatch.setattr("fitline.store.store._CONFIRM_SECONDS", -1)
    monkeypatch.setattr("fitline.store.aliases.resolve", slowly(aliases.resolve))
    run(store.move_alias("price", first))
    assert run(store.get("price")).record.id == first
    run(store.delete_alias("price"))
    for name in ("price", first, second):
        with pytest.raises(ModelNotFoundError):
            run(store.get(name))


def test_a_key_is_bound_to_its_request_for_a_day(store, monkeypatch):
    first = add(store, retry=Retry("key", "request"))
    with pytest.raises(InvalidInputError, match="another request"):
        add(store, retry=Retry("key", "other"))
    clock = time.time_ns()
    monkeypatch.setattr(time, "time_ns", lambda: clock + 86_300 * 10**9)
    assert add(store, retry=Retry("key", "request")) == first
    monkeypatch.setattr(time, "time_ns", lambda: clock + 86_401 * 10**9)
    second = add(store, retry=Retry("key", "other"))
    assert listed(store) == [first, second]


def test_a_generated_key_is_kept_with_the_store(database, tmp_path):
    assert KeptKey(database, tmp_path / "one").read() is None
    key = KeptKey(database, tmp_path / "one").read_or_make()
    assert len(key) >= 32
    another = KeptKey(database, tmp_path / "another")
    assert another.read() == another.read_or_make() == key


def test_models_that_arrive_together_share_a_commit_and_its_failure(store, monkeypatch):
    async def add_many():
        entries = [Entry(new_record(MODEL, None), MODEL) for _ in range(12)]
        adding = (store.add(entry, Documents(DOCUMENT)) for entry in entries)
        return await asyncio.gather(*adding, return_exceptions=True)

    def refuse(size):
        raise StoreFullError("The disk is full.")

    changes, change = [], store._database.change
    monkeypatch.setattr(store._database, "change", lambda: changes.append(None) or change())
    added = run(add_many())
    assert (listed(store, size=99), len(changes)) == (added, 1)
    monkeypatch.setattr(store._database, "require_room", refuse)
    assert {type(outcome) for outcome in run(add_many())} == {StoreFullError}
    assert listed(store, size=99) == added

"""A file that the service holds is read as if it had been sent, until it is gone."""

import asyncio
import gzip

import pytest

from fitline.api.held_tables import HeldTables
from fitline.api.table_tasks import Upload
from fitline.errors import TableNotFoundError
from fitline.jobs.body import Body
from fitline.limits import Limits

TABLE = "x,y\n1,3\n2,5\n3,7\n"


def upload(letter, size=10_000):
    return Upload(Body(letter.encode() * size, size), "", Limits())


def is_held(tables, table_id):
    try:
        with tables.using(table_id):
            return True
    except TableNotFoundError:
        return False


@pytest.mark.parametrize(
    "sent",
    [
        {"content": TABLE},
        {"content": TABLE + "4,9\n" * 300_000},
        {"content": gzip.compress(TABLE.encode()), "headers": {"Content-Encoding": "gzip"}},
        {"files": {"file": TABLE}},
    ],
    ids=["small", "spooled", "gzip", "form"],
)
def test_every_table_route_takes_a_held_file(server, sent):
    post = server.client.post
    first = post("/tables/preview?hold=true", **sent)
    held = {"table_id": first.headers["fitline-table-id"]}
    assert post("/tables/preview", params=held).json() == first.json()
    model = post("/fit/table", params=held).json()
    assert model["coefficients"] == pytest.approx([2])
    answer = post("/predict/table", params=held | {"model_id": model["model_id"]}).json()
    assert answer["predictions"][:3] == pytest.approx([3, 5, 7])


def test_a_file_is_held_only_on_request_and_never_beside_a_body(server):
    post = server.client.post
    assert "fitline-table-id" not in post("/tables/preview", content=TABLE).headers
    unknown = {"table_id": "0" * 64}
    assert post("/fit/table", params=unknown).json()["code"] == "table_not_found"
    assert "one or the other" in post("/fit/table", params=unknown, content=TABLE).json()["detail"]


def test_room_is_made_by_the_least_used_but_never_by_one_in_use():
    async def scenario():
        tables = HeldTables(30_000, 600)
        assert await tables.hold(upload("a", 30_000)) is None
        a, b = await tables.hold(upload("a")), await tables.hold(upload("b"))
        assert await tables.hold(upload("a")) == a
        c = await tables.hold(upload("c"))
        assert [is_held(tables, each) for each in (a, b, c)] == [True, False, True]
        with tables.using(a), tables.using(c):
            assert await tables.hold(upload("d")) is None

    asyncio.run(scenario())


def test_a_table_expires_once_nothing_uses_it():
    async def scenario():
        tables = HeldTables(30_000, 0.001)
        with tables.using(table_id := await tables.hold(upload("a"))):
            await asyncio.sleep(0.01)
            assert is_held(tables, table_id)
        await asyncio.sleep(0.01)  # the loop runs its timers in order, so the expiry comes first
        assert not is_held(tables, table_id)

    asyncio.run(scenario())


def test_a_preview_describes_each_column_in_full(server):
    text = ",day,town,y\n0,2024-02-01,a,1\n1,2024-01-31,b,x\n2,,a,3\n3,2024-02-01,a,4\n4,,b,?!\n"
    numbers, day, town, y = server.client.post("/tables/preview", content=text).json()["columns"]
    assert (numbers["left_out"], numbers["min"], numbers["max"]) == (True, 0, 4)
    assert (day["n_missing"], day["n_distinct"], day["min"]) == (2, 2, "2024-01-31T00:00:00Z")
    assert town["n_distinct"] == 2
    assert y["bad_cells"] == [{"line": 3, "text": "x"}, {"line": 6, "text": "?!"}]

import gc

import pytest

pytest.register_assert_rewrite("tests.calls", "tests.servers")

from tests.calls import Api  # noqa: E402
from tests.postgres import running_postgres  # noqa: E402
from tests.servers import serve  # noqa: E402


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks every library, and pauses whichever test it meets


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server with default settings, which no test may crash."""
    with serve(tmp_path_factory.mktemp("server")) as running:
        yield running
    assert [line for line in running.log() if line["level"] == "error"] == []


@pytest.fixture(scope="session")
def api(server):
    return Api(server.client)


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as running:
        yield running


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """The `store` setting for an empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/models.db"
    return request.getfixturevalue("postgres").new_database()

"""A real scheduler and worker processes, on loopback."""

import os
import signal
import socket
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

import fitline
from fitline.model.options import TableFitOptions
from fitline.pieces import fitting
from tests.pieces.data import answer_of, readings, write_parts

FORMULA = "drifting ~ t + log(a) + town"


def local_cluster(n_workers):
    place = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    quiet = {"dashboard": False}
    return LocalCluster(n_workers=n_workers, threads_per_worker=1, scheduler_kwargs=quiet, **place)


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_parts(readings(6000), tmp_path_factory.mktemp("parts"))


@pytest.fixture(scope="module")
def alone(folder):
    return answer_of(fitline.fit(data=folder, formula=FORMULA))


def test_a_client_or_an_address_gives_the_answer_of_one_machine(client, folder, alone):
    assert alone["standard_errors"] == "ar1"
    for cluster in (client, client.scheduler.address):
        assert answer_of(fitline.fit(data=folder, formula=FORMULA, cluster=cluster)) == alone


def test_a_refusal_on_a_worker_keeps_its_words(client, tmp_path):
    write_parts(readings(100).select("a", "y"), tmp_path, "csv")
    (tmp_path / "part-12.csv").write_text("a,y\n1,2\n2,3\n4,\n5,6\n")
    with pytest.raises(fitline.FitlineError, match=r"part-12\.csv: .* missing value at line 4"):
        fitline.fit(data=tmp_path, cluster=client)


def test_a_worker_killed_during_the_fit_changes_no_digit(client, folder, alone):
    victims = list(client.run(os.getpid).values())[:1]

    def kill_one(name, done=0, total=None):
        if name.startswith("Pass 2") and done == 1:
            os.kill(victims.pop(), signal.SIGKILL)

    options = TableFitOptions(formula=FORMULA)
    model = fitting.fit_in_pieces([Path(folder)], options, client, kill_one)
    assert not victims
    assert answer_of(fitline.Regression(model)) == alone


def test_no_scheduler_and_no_workers_are_told_apart(folder, monkeypatch):
    monkeypatch.setattr("fitline.pieces.runners._PATIENCE", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(fitline.FitlineError, match=f"No Dask scheduler answers at {address}"):
            fitline.fit(data=folder, formula=FORMULA, cluster=address)
    with (
        local_cluster(0) as empty,
        Client(empty, set_as_default=False) as client,
        pytest.raises(fitline.FitlineError, match="has no workers"),
    ):
        fitline.fit(data=folder, formula=FORMULA, cluster=client)


def test_a_cluster_needs_paths():
    with pytest.raises(fitline.FitlineError, match="paths of files"):
        fitline.fit([1, 2, 3], [1, 2, 4], cluster="tcp://127.0.0.1:1")

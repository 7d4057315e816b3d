"""100,000 mixed requests on loopback: no 500, and memory that stays flat."""

import http.client
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import orjson
import psutil

from tests.calls import SALES, encode
from tests.pauses import undisturbed
from tests.servers import serve

ROUNDS, CALLERS, CALLS = 5, 4, 5000
BODY = encode(SALES)


def call_at_random(port, seed):
    rng, statuses, model_ids = random.Random(seed), Counter(), []
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)  # httpx is too slow

    def call(method, path, body=None):
        connection.request(method, path, body)
        response = connection.getresponse()
        statuses[response.status] += 1
        return response.read()

    def pick():
        """Mostly the newest model, and now and then one that has left the cache."""
        return model_ids[-1] if rng.random() < 0.95 else rng.choice(model_ids)

    def ask(path, **fields):
        call("POST", path, encode({"model_id": pick(), **fields}))

    def fit():
        options = rng.choice(
            [{}, {"degree": 3}, {"ttl_seconds": 0.5}] * 3 + [{"model": "lwlr", "k": 4}]
        )
        model_ids.append(orjson.loads(call("POST", "/fit", encode(SALES | options)))["model_id"])

    mix = {
        fit: 10,
        lambda: ask("/predict", x=[rng.uniform(0, 30)]): 700,
        lambda: ask("/predict", x=[1, None, 9], interval="prediction"): 50,
        lambda: ask("/predict/inverse", y=[100]): 2,
        lambda: call("POST", "/lwlr/predict", encode(SALES | {"k": 3})): 5,
        lambda: call("POST", "/fit/table", b"a;b\n1;2,5\n2;3,5\n4;4"): 2,
        lambda: call("POST", "/fit", BODY[: rng.randrange(len(BODY))]): 50,
        lambda: call("GET", f"/models/{pick()}"): 70,
        lambda: call("GET", f"/models/{pick()}/export"): 5,
        lambda: call("DELETE", f"/models/{pick()}"): 1,
        lambda: call("GET", rng.choice(["/health", "/ready", "/metrics", "/models?limit=5"])): 30,
        lambda: call("GET", f"/{rng.random()}"): 70,
    }
    fit()
    for action in rng.choices(list(mix), list(mix.values()), k=CALLS - 1):
        action()
    connection.close()
    return statuses


def test_soak(tmp_path):
    @undisturbed
    def _():
        statuses, memory = Counter(), []
        with serve(tmp_path, memory_bytes=2**20) as server, ThreadPoolExecutor(CALLERS) as threads:
            port, process = server.client.base_url.port, psutil.Process(server.process.pid)
            for number in range(ROUNDS):
                seeds = range(number * CALLERS, (number + 1) * CALLERS)
                statuses += sum(threads.map(call_at_random, [port] * CALLERS, seeds), Counter())
                memory.append(sum(p.memory_info().rss for p in [process, *server.descendants()]))
        assert statuses.total() == 100_000
        assert statuses.keys() == {200, 201, 204, 400, 404, 422}
        assert memory[-1] < 1.05 * memory[1]

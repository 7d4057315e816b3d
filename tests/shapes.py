"""Small requests in odd shapes, from a seed: each asks for far more than its size suggests."""

import json
import random
from urllib.parse import urlencode

_MOST_BYTES = 600_000


def _size(rng, most):
    """As often tiny as huge."""
    return max(int(most ** rng.random()), 1) if rng.random() < 0.7 else most


def _text(rng, most=100_000):
    unit = rng.choice(["a", "é", "\u0315\u0300", "1", " 1", "价", "\ufdfa", '"', "\x01"])
    return "n" + unit * (_size(rng, most) // len(unit))


def _cell_maker(rng):
    long = _text(rng, 3000)
    return rng.choice(
        [
            lambda n: n % 10,
            lambda n: n,
            lambda n: rng.random(),
            lambda n: None if n % 3 else n,
            lambda n: n or "a",
            lambda n: str(n),
            lambda n: f"level {n % 900}",
            lambda n: f"{long}{n % 900}",
            lambda n: f"2024-01-{n % 28 + 1:02}T10:{n % 59:02}:{n % 60:02}Z",
            lambda n: f"2024-01-01{' ' * (n % 40 + 1)}10:00:00.{'1' * (n % 9 + 1)}",
            lambda n: f"{n}:30:00",
            lambda n: [[]] * (n % 3),
        ]
    )


def _table(rng, names):
    """Returns the table and its number of rows."""
    cell, shape = _cell_maker(rng), rng.choice(["rows", "records", "sparse", "columns", "flat"])
    row_bytes = len(json.dumps(cell(1))) + 1
    row_bytes *= 1 if shape == "flat" else len(names)
    row_bytes += len(json.dumps(names)) * (shape == "records")
    n_rows = _size(rng, max(_MOST_BYTES // (6 if shape == "sparse" else row_bytes + 2), 1))
    if shape == "flat":
        return [cell(n) for n in range(n_rows)], n_rows
    if shape == "sparse":
        return [{name: cell(1) for name in names}] + [{}] * (n_rows - 1), n_rows
    rows = [[cell(n * (at + 1)) for at in range(len(names))] for n in range(n_rows)]
    if shape == "columns":
        return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True)), n_rows
    return (rows if shape == "rows" else [dict(zip(names, r, strict=True)) for r in rows]), n_rows


def _names(rng):
    count = rng.choice([1, 1, 2, 5, _size(rng, 999), _size(rng, 20_000)])
    stem = _text(rng, 100_000 // count) if rng.random() < 0.4 else "c"
    return [f"{stem}{number}" for number in range(count)]


def _some(rng, options):
    return {name: rng.choice(values) for name, values in options.items() if rng.random() < 0.35}


def _encode(fields):
    return json.dumps(fields, separators=(",", ":"), ensure_ascii=False).encode()


def _kind(rng):
    kinds = [{}, {"degree": 20}, {"degree": "auto"}, {"loss": "absolute"}, {"model": "loess"}]
    return rng.choice([*kinds, {}, {"model": "lwlr", "k": 0.3}, {"model": "lwlr"}])


def _formula(rng, names):
    first, count = f"`{names[0]}`", _size(rng, 1000)
    return "y ~ " + rng.choice(
        [
            f".^{_size(rng, 20)}",
            f"I({first}{'+1' * count})",
            f"spline({first}, {_size(rng, 25)})",
            "*".join(f"I({first}+{n})" for n in range(_size(rng, 14))),
            f"({'+'.join(f'I({first}^{n})' for n in range(_size(rng, 40)))})^9",
        ]
    )


def odd_requests(seed):
    """Yields (path, body), and is sent each response. A model is asked about its own columns."""
    rng = random.Random(seed)
    names = _names(rng)
    x, n_rows = _table(rng, names)
    options = {"categorical": ["auto", names[:1]], "missing": ["drop"], "diagnostics": [True]}
    fit = {"x": x, "y": [n * n % 7 for n in range(n_rows)]} | _kind(rng) | _some(rng, options)
    unknown = dict.fromkeys(_names(rng), 1) if rng.random() < 0.05 else {}
    yield rng.choice(["/fit"] * 4 + ["/lwlr/predict"]), _encode(fit | unknown)
    if rng.random() < 0.1:
        yield "/fit/table?" + urlencode([("x", n) for n in range(_size(rng, 8000))]), b"a,b\n1,2"

    names = [name[:990] for name in names[:3]]
    x = {name: [rng.random() for _ in range(60)] for name in names}
    if rng.random() < 0.3:
        x[names[-1]] = [f"level {n % 9}" for n in range(60)]
    kind = rng.choice([{}, {"degree": 3}, {"model": "lwlr", "k": 0.3}, {"model": "loess"}])
    y = [rng.random() for _ in range(60)]
    fit = {"x": x, "y": y, "categorical": "auto"} | kind
    if rng.random() < 0.3:
        fit = {"data": x | {"y": y}, "formula": _formula(rng, names)}
    made = yield "/fit", _encode(fit)
    model_id = made.json().get("model_id", "none")
    options = {"slopes": [True], "interval": ["prediction"], "unknown": ["null"]}
    for _ in range(2):
        x, _ = _table(rng, names + _names(rng) * (rng.random() < 0.3))
        yield "/predict", _encode({"model_id": model_id, "x": x} | _some(rng, options))
    yield "/predict/inverse", _encode({"model_id": model_id, "y": _table(rng, ["y"])[0]})


def send_odd_requests(seeds, post):
    """Yields each request's seed, path and response."""
    for seed in seeds:
        requests, response = odd_requests(seed), None
        while True:
            try:
                path, body = requests.send(response)
            except StopIteration:
                break
            response = post(path, body)
            yield seed, path, response

"""Requests without HTTP, for simulations that make thousands of fits."""

import orjson

from fitline.api import tasks
from fitline.fields import to_json
from fitline.jobs.body import Body
from fitline.jobs.work import Found
from fitline.limits import Limits
from tests.calls import encode


def body(fields):
    content = encode(fields)
    return Body(content, len(content))


def fit(**fields):
    return tasks.fit(body(fields), Limits(), False).run().entry.model


def summary(model):
    return orjson.loads(to_json(model.report))


def predict(model, x, **options):
    return _ask(tasks.predict, model, x=x, **options)


def inverse(model, y, **options):
    return _ask(tasks.predict_inverse, model, y=y, **options)


def _ask(task, model, **fields):
    return orjson.loads(
        task(body({"model_id": "", **fields}), Limits()).plan(Found(model, {})).run()
    )

"""The models layer without HTTP, for simulations that make thousands of fits."""

import orjson

from fitline.api import tasks
from fitline.jobs.body import Body
from fitline.limits import Limits
from fitline.model.budget import Budget
from tests.calls import encode

BUDGET = Budget(Limits())


def body(fields):
    content = encode(fields)
    return Body(content, len(content))


def fit(**fields):
    return tasks.fit(body(fields), False, BUDGET).model


def summary(model):
    return orjson.loads(model.summary)


def predict(model, x, **options):
    return orjson.loads(
        tasks.predict(model.predictor, body({"model_id": "", "x": x, **options}), BUDGET)
    )


def inverse(model, y, **options):
    request = body({"model_id": "", "y": y, **options})
    return orjson.loads(tasks.predict_inverse(model.predictor, request, BUDGET))

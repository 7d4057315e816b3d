"""What an engineer would write by hand, at its best: async routes, no store, log or metrics."""

import uuid

import numpy as np
from fastapi import FastAPI
from pydantic import BaseModel
from sklearn.linear_model import LinearRegression

app = FastAPI()
models = {}


class Fit(BaseModel):
    x: list[list[float]]
    y: list[float]


class Predict(BaseModel):
    model_id: str
    x: list[list[float]]


class Predictions(BaseModel):
    predictions: list[float]


@app.post("/constant")
async def constant(request: Predict) -> Predictions:
    return Predictions(predictions=[1.0])


@app.post("/predict")
async def predict(request: Predict) -> Predictions:
    return Predictions(predictions=models[request.model_id].predict(np.array(request.x)).tolist())


@app.post("/fit", status_code=201)
async def fit(request: Fit):
    model_id = uuid.uuid4().hex
    model = models[model_id] = LinearRegression().fit(np.array(request.x), np.array(request.y))
    return {"model_id": model_id, "coefficients": model.coef_.tolist()}


@app.get("/health")
async def health():
    return {}

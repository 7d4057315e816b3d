"""A service for files as an engineer would write it: told the format, and checking nothing."""

import io
import uuid

import orjson
import polars as pl
from fastapi import FastAPI, Request, Response
from sklearn.linear_model import LinearRegression

app = FastAPI()
models = {}


def from_records(body):
    fields = orjson.loads(body)
    return pl.DataFrame(fields["x"]).with_columns(y=pl.Series(fields["y"]))


def with_times(table, form="%Y-%m-%dT%H:%M:%S"):
    return table.with_columns(pl.first().str.to_datetime(form, cache=False))


def from_german(body):
    return with_times(pl.read_csv(body, separator=";", decimal_comma=True), "%d.%m.%Y %H:%M:%S")


READERS = {
    "parquet": pl.read_parquet,
    "arrow": pl.read_ipc_stream,
    "csv": pl.read_csv,
    "csv-comments": lambda body: pl.read_csv(body, comment_prefix="#"),
    "csv-times": lambda body: with_times(pl.read_csv(body)),
    "german": from_german,
    "json-records": from_records,
    "json-times": lambda body: with_times(pl.DataFrame(orjson.loads(body))),
    "xlsx": pl.read_excel,
}


@app.post("/fit/{form}", status_code=201)
async def fit(form: str, request: Request):
    table = READERS[form](await request.body())
    table = table.with_columns(pl.col(pl.Datetime).dt.epoch("us") / 86_400e6)
    model_id = uuid.uuid4().hex
    model = LinearRegression().fit(table.drop("y").to_numpy(), table["y"].to_numpy())
    models[model_id] = model
    return {"model_id": model_id, "coefficients": model.coef_.tolist()}


@app.post("/predict/{form}")
async def predict(form: str, model_id: str, request: Request):
    table = READERS[form](await request.body())
    table = table.with_columns(prediction=models[model_id].predict(table.to_numpy()))
    file = io.BytesIO()
    (table.write_csv if form == "csv" else table.write_ipc_stream)(file)
    return Response(file.getvalue())


@app.get("/health")
async def health():
    return {}

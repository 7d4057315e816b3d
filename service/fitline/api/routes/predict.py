"""Predictions, from a stored model or straight from data."""

from functools import partial

from fastapi import APIRouter, Request, Response

from fitline.api import tasks
from fitline.api.call import Call
from fitline.api.contract import operation
from fitline.api.replies import LoessPrediction, LwlrPrediction
from fitline.api.schemas import InverseRequest, LoessRequest, LwlrRequest, PredictRequest
from fitline.model.answers import InversePrediction, Prediction

router = APIRouter(tags=["predict"])


@router.post("/predict", **operation(Prediction, body=PredictRequest, names_model=True))
async def predict(request: Request) -> Response:
    """Predict y for new rows with a stored model, with intervals on request."""
    return await Call(request).answer_json(tasks.predict)


@router.post(
    "/predict/inverse", **operation(InversePrediction, body=InverseRequest, names_model=True)
)
async def predict_inverse(request: Request) -> Response:
    """Read x back from measured y on a calibration curve, with an interval."""
    return await Call(request).answer_json(tasks.predict_inverse)


@router.post("/lwlr/predict", **operation(LwlrPrediction, body=LwlrRequest))
async def predict_lwlr(request: Request) -> Response:
    """Smooth with a Gaussian kernel of width k. Nothing is stored."""
    return await Call(request).answer_json(partial(tasks.smooth, LwlrRequest), reads_cells=True)


@router.post("/loess/predict", **operation(LoessPrediction, body=LoessRequest))
async def predict_loess(request: Request) -> Response:
    """Smooth with LOESS over a share of the rows. Nothing is stored."""
    return await Call(request).answer_json(partial(tasks.smooth, LoessRequest), reads_cells=True)

"""The least that a numerical FastAPI service must load before it answers."""

import numpy  # noqa: F401
import scipy.linalg  # noqa: F401
from fastapi import FastAPI

app = FastAPI()


@app.get("/health")
async def health():
    return {}

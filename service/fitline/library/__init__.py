"""The Python API. It takes the same way as the service, with no limits on size."""

from fitline.library.calls import fit, load, loess, lwlr
from fitline.library.regression import Regression
from fitline.library.results import Inverse, Prediction

__all__ = ["Inverse", "Prediction", "Regression", "fit", "load", "loess", "lwlr"]

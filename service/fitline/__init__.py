"""Linear, polynomial and locally weighted regression. An answer is right, or it says why not.

>>> import fitline
>>> fitline.fit([1, 2, 3, 4], [3, 5, 7, 9]).equation
'y = 1 + 2*x'
"""

import concurrent.futures.thread  # noqa: F401  It cannot be loaded once the main thread has ended.
from importlib import import_module
from typing import TYPE_CHECKING

from fitline.errors import FitlineError

__all__ = ["FitlineError", "Inverse", "Prediction", "Regression", "fit", "load", "loess", "lwlr"]

if TYPE_CHECKING:
    from fitline.library import Inverse, Prediction, Regression, fit, load, loess, lwlr
else:

    def __getattr__(name: str) -> object:
        """On first use, so that the command can set up NumPy before it loads."""
        if name == "__version__":
            return import_module("importlib.metadata").version("fitline")
        if name not in __all__:
            raise AttributeError(f"module 'fitline' has no attribute '{name}'")
        return getattr(import_module("fitline.library"), name)

    def __dir__() -> list[str]:
        return __all__

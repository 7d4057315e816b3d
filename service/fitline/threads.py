"""How many threads the numerical libraries take."""

import os

_VARIABLES = "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"


def use_one_blas_thread() -> None:
    """Before NumPy loads. Processes share the cores, and one thread keeps results reproducible."""
    for variable in _VARIABLES:
        os.environ.setdefault(variable, "1")

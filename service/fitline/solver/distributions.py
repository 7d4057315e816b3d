"""Student's t and Fisher's F, from scipy.special: scipy.stats takes half a second to import."""

from typing import Any, overload

import numpy as np
from scipy import special

from fitline.solver.arrays import Floats, PerFit


@overload
def t_multiplier(level: float, df: float) -> float: ...
@overload
def t_multiplier(level: float, df: Floats) -> Floats: ...
def t_multiplier(level: float, df: Any) -> Any:
    """Standard errors on each side of an interval; NaN without degrees of freedom."""
    if isinstance(df, np.ndarray) and df.size > 100:  # which mostly repeat
        distinct, places = np.unique(df, return_inverse=True)
        return -special.stdtrit(distinct, (1 - level) / 2)[places]
    return -special.stdtrit(df, (1 - level) / 2)


def t_p_values(t: Floats, df: Floats | float) -> Floats:
    return np.asarray(2 * special.stdtr(df, -np.abs(t)), np.float64)


def f_p_value(f: PerFit, df_model: PerFit, df_residual: PerFit) -> PerFit:
    return special.fdtrc(df_model, df_residual, f)


def normal_quantiles(shares: Floats) -> Floats:
    return special.ndtri(shares)

"""The one model of the noise, for linear and local fits: how large it is, where, and its drift."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.solver.arrays import Floats
from fitline.solver.distributions import t_multiplier
from fitline.solver.linear.coded import Predictors, column_of
from fitline.solver.noise.profile import Profile

MATTERS = 1.15  # the factor by which an interval must grow before the classical one is given up


@dataclass(frozen=True)
class Noise:
    """What an interval needs to know of the noise. NaN stands for unknown."""

    sigma: float  # of a typical reading of weight 1
    df: float  # of sigma
    df_mean: float  # of the standard errors of fitted values
    profile: Profile | None = None
    level_df: Floats | None = None  # for each predictor: `df_mean` where it is not 0, if less

    @classmethod
    def even(cls, sigma: float, df: float) -> "Noise":
        return cls(sigma if np.isfinite(sigma) else np.nan, df, df)

    def margin(
        self, level: float, std_error: Floats, x: Predictors, values: Floats, weights: Floats | None
    ) -> Floats:
        """Half an interval for the `values` at x, or with `weights`, for new readings there."""
        multiplier: Floats | float = t_multiplier(level, df_mean := self._df_mean_at(x))
        if weights is None:
            return multiplier * std_error
        reading = self.sigma / np.sqrt(weights)
        if self.profile:
            df = np.minimum(self.profile.df_at(x, values), self.df)
            reading *= self.profile.at(x, values) * t_multiplier(level, df) / multiplier
        elif np.count_nonzero(self.df != df_mean):
            reading *= t_multiplier(level, self.df) / multiplier
        return multiplier * np.hypot(std_error, reading)

    def _df_mean_at(self, x: Predictors) -> Any:
        if self.level_df is None:
            return self.df_mean
        df = np.full(len(x), self.df_mean)
        for column in np.flatnonzero(self.level_df < self.df_mean).tolist():
            np.minimum(df, self.level_df[column], out=df, where=column_of(x, column) != 0)
        return df

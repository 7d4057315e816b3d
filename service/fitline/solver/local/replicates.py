"""Whether replicates show detail that leaving them out together would smooth away.

Tied rows may share an error, as when a standard is read twice, so they are left out together.
But then a sharp feature at a few sites passes for such an error, however many rows agree on it.
"""

import math

import numpy as np

from fitline.solver.arrays import Floats
from fitline.solver.distributions import f_p_value
from fitline.solver.local.fitters import fitters_for
from fitline.solver.local.leave_out import site_residuals
from fitline.solver.local.problem import Kernel
from fitline.solver.local.sites import MergedRows
from fitline.solver.local.solve import Wanted

_PLAIN = 4.0  # standard errors
_FEWEST_DF, _SIGNIFICANT = 3, 0.005
_MATTERS = 3.0  # the mean squared miss at a site, over the variance of its mean
_GAP_FACTOR = 1.5  # a site's variance, with that of the mean of its two neighbours
_LOPSIDED = 4.0  # the mean of some squares over their median, which is 2.2 for normal errors


class Replication:
    def __init__(self, merged: MergedRows):
        self._merged = merged
        self._live = np.flatnonzero(merged.sites.weight)
        self._df = int(merged.live_rows_at_site.sum()) - len(self._live)

    def is_missed_by(self, kernel: Kernel) -> bool:
        """The test for lack of fit, if the sites have two rows each on average."""
        if self._df < len(self._live):
            return False
        chance = 1 + _PLAIN * math.sqrt(2 / len(self._live) + 2 / self._df)
        return bool(np.nanmean(self._squares(kernel)[0]) > chance * self._variance())

    def lack_of_fit(self, residuals: Floats, df_residual: float) -> float | None:
        """F, if the residuals of the rows plainly miss their sites' means, by enough to matter."""
        merged = self._merged
        totals = np.bincount(merged.site_of_row, merged.weight * residuals / merged.y_unit)
        between = float(np.nansum(totals[self._live] ** 2 / merged.live.weight))
        df_fit = df_residual - self._df
        if self._df < _FEWEST_DF or df_fit <= 0 or not (variance := self._variance()):
            return None
        f = between / df_fit / variance
        matters = between > _MATTERS * len(self._live) * variance
        return f if matters and f_p_value(f, df_fit, self._df) < _SIGNIFICANT else None

    def bears_out(self, narrow: Kernel, wide: Kernel) -> bool:
        """Whether only a few sites, left out whole, speak against the narrow kernel.

        An error that replicates share would show at the typical site too.
        """
        by_narrow, by_wide = (self._squares(each)[1] for each in (narrow, wide))
        typical = np.nanmedian(by_narrow)
        is_small = typical < _GAP_FACTOR * self._variance() + np.nanmedian(by_wide) / 2
        return bool(is_small and np.nanmean(by_narrow) > _LOPSIDED * typical)

    def _variance(self) -> float:
        merged = self._merged
        return float(merged.weight @ merged.deviations**2) / self._df

    def _squares(self, kernel: Kernel) -> Floats:
        """Each site's weight × residual², with it in the fit and without."""
        merged, fitter = self._merged, fitters_for(self._merged)(kernel)
        fits = fitter.fit(merged.live.x, Wanted())
        residuals = merged.live.y - fits.values, site_residuals(merged, fitter, self._live, fits)
        return np.asarray(np.square(residuals) * merged.live.weight)

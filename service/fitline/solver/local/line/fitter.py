"""Local fits in one predictor: from quick sums, then carefully wherever their bound fails."""

import numpy as np

from fitline.solver.arrays import Floats, Indices, Mask
from fitline.solver.local.line.gaussian import GaussianLine
from fitline.solver.local.line.pivoted import pivoted_fits
from fitline.solver.local.line.tree import BlockTree
from fitline.solver.local.line.tricube import TricubeLine
from fitline.solver.local.line.windows import LineKernel, nearest_sites
from fitline.solver.local.problem import Gaussian, Kernel
from fitline.solver.local.sites import MergedRows
from fitline.solver.local.solve import Fits, Wanted, fits_from_sums

_BATCH = 4096
_FARTHEST_QUERY = 2.0**1020  # a query beyond has the same weights, and its mirror would overflow


class LineFitter:
    has_levels = False

    def __init__(self, merged: MergedRows, tree: BlockTree, kernel: Kernel):
        self._merged, self._tree = merged, tree
        self._kernel: LineKernel = (
            GaussianLine(merged, tree, kernel)
            if isinstance(kernel, Gaussian)
            else TricubeLine(merged, tree, kernel)
        )

    @property
    def nbytes(self) -> int:
        return self._tree.nbytes + self._kernel.nbytes

    def prepare(self) -> None:
        _ = self._tree.blocks

    def fit(self, sites: Floats, wanted: Wanted) -> Fits:
        query = sites[:, 0] / self._tree.x_unit
        fits = Fits.unknown(len(query), 1, wanted)
        for queries, sums in self._kernel.quick_sums(query, wanted):
            fits.put(queries, fits_from_sums(sums, self._merged))
        if len(missing := fits.missing()):
            for queries, sums in self._kernel.direct_sums(query[missing], wanted):
                fits.fill(missing[queries], fits_from_sums(sums, self._merged))
            self._fill_carefully(fits, query, wanted, leave_out=False)
        if fits.slopes is not None:
            fits.slopes[:] /= self._tree.x_unit
        return fits

    def fit_without(self, sites: Floats) -> Fits:
        fits = Fits.unknown(len(sites), 1, Wanted())
        self._fill_carefully(fits, sites[:, 0] / self._tree.x_unit, Wanted(), leave_out=True)
        return fits

    def fit_anywhere(self, query: Floats, wanted: Wanted) -> tuple[Fits, Mask]:
        if len(query) == 1:
            return self.fit(query, wanted), self._kernel.is_thin(query[0] / self._tree.x_unit)
        order = query[:, 0].argsort()
        ordered = query.take(order, axis=0)
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        thin = self._kernel.is_thin(ordered[:, 0] / self._tree.x_unit)[places]
        return self.fit(ordered, wanted).take(places), thin

    def _fill_carefully(self, fits: Fits, query: Floats, wanted: Wanted, leave_out: bool) -> None:
        if len(self._tree.x) - leave_out <= self._merged.problem.degree:
            return
        missing: Indices = fits.missing()
        for start in range(0, len(missing), _BATCH):
            batch = missing[start : start + _BATCH]
            fits.fill(batch, self._fit_carefully(query[batch], wanted, leave_out))

    def _fit_carefully(self, query: Floats, wanted: Wanted, leave_out: bool) -> Fits:
        x, degree = self._tree.x, self._merged.problem.degree
        bounded = query.clip(-_FARTHEST_QUERY, _FARTHEST_QUERY)
        windows = self._kernel.windows(bounded, nearest_sites(x, bounded, degree + 1, leave_out))
        extent = x[windows.stop - 1] - x[windows.first]
        fits = Fits.unknown(len(query), 1, wanted)
        for queries, points in self._tree.points(windows, query if leave_out else None):
            kernel = windows.weigh(queries[:, None], points.base, points.offset)
            if leave_out:
                kernel[points.base == query[queries, None]] = 0
            fits.put(
                queries,
                pivoted_fits(points, kernel, query[queries], extent[queries], degree, wanted),
            )
        fits.self_weight[:] *= windows.weigh(np.arange(len(query)), bounded, None)
        return fits

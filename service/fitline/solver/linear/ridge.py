"""Ridge regression. One decomposition gives every alpha, and its exact leave-one-out error."""

from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.solver.arrays import Floats
from fitline.solver.linear.covariance import ALL_ROWS
from fitline.solver.linear.penalised import Margins, Penalised, Standardised

_ALPHAS = np.geomspace(1e-6, 1e3, 28)
_WELL_POSED = 30.0  # the condition up to which the sums alone give 13 digits


class _Spectrum(NamedTuple):
    whole: Margins
    scales: Floats
    values: Floats  # the variances of the standardised terms, in rising order
    vectors: Floats  # their directions
    with_y: Floats  # each term's mean product with y


def ridge(terms: Standardised, alpha: float | None) -> tuple[Margins, Penalised]:
    """With None, the alpha of least leave-one-out error."""
    is_wide = terms.problem.is_whole and 2 * terms.problem.n_rows < terms.problem.n_terms
    whole, scales, values, vectors, with_y = (_from_rows if is_wide else _from_sums)(terms)
    kept = values > 1e-14 * len(vectors)  # no rows reach the other directions
    values, vectors = values[kept], vectors[:, kept]
    pulls = with_y @ vectors
    errors = None
    if alpha is None:
        rotation = vectors * scales[:-1, None]
        errors = terms.total(partial(_left_out_errors, whole, rotation, values, pulls))
        alpha = float(_ALPHAS[::-1][np.nan_to_num(errors, nan=np.inf)[::-1].argmin()])
    slopes = vectors @ (pulls / (values + alpha))
    if len(values) and values[-1] > _WELL_POSED * (values[0] + alpha):
        gradient = terms.total(partial(_gradient, whole, slopes * scales[:-1]))
        gradient = gradient * scales[:-1] - alpha * slopes
        slopes += vectors @ (gradient @ vectors / (values + alpha))
    df_model = 1 + float((values / (values + alpha)).sum())
    return whole, Penalised(slopes, alpha, df_model, None if errors is None else _ALPHAS, errors)


def _from_sums(terms: Standardised) -> _Spectrum:
    sums = terms.moments()
    scales = terms.scales(sums.margins)
    products = sums.about(sums.means) * scales * scales[:, None]
    values, vectors = map(np.asarray, np.linalg.eigh(products[:-1, :-1]))
    return _Spectrum(sums.margins, scales, values, vectors, products[-1, :-1])


def _from_rows(terms: Standardised) -> _Spectrum:
    """With no array of terms × terms."""
    rows, errors = np.hstack([block for _, block in terms.blocks()]), terms.problem.errors
    weighted = errors.weigh(rows, ALL_ROWS)
    whole = Margins.of(weighted.sum(axis=1), np.vecdot(weighted, rows))
    centred, scales = errors.whiten(rows[1:] - whole.means[:, None]), terms.scales(whole)
    centred *= scales[:, None] / np.sqrt(whole.weight)
    vectors, roots, _ = np.linalg.svd(centred[:-1], full_matrices=False)
    return _Spectrum(whole, scales, roots[::-1] ** 2, vectors[:, ::-1], centred[:-1] @ centred[-1])


def _left_out_errors(
    whole: Margins, rotation: Floats, values: Floats, pulls: Floats, terms: Standardised
) -> Floats:
    shrinks, total = 1 / (values + _ALPHAS[:, None]), whole.weight
    squares, weights = np.zeros(len(_ALPHAS)), terms.problem.errors.weights
    # Terms that could pass through every row leave only what alpha holds back. Summed as such, it
    # does not cancel.
    spans_rows = 0 < len(values) == terms.problem.n_rows - 1 and values[0] > _ALPHAS[0]
    held = shrinks * _ALPHAS[:, None] / values
    for rows, block in terms.blocks():
        block[1:] -= whole.means[:, None]
        turned, share = rotation.T @ block[1:-1], (1 if weights is None else weights[rows]) / total
        if spans_rows:
            missed = (held * pulls) @ turned / (share * (held @ np.square(turned)))
        else:
            missed = block[-1] - (shrinks * pulls) @ turned
            missed /= 1 - share * (1 + shrinks @ np.square(turned, out=turned))
        squares += np.einsum("ij,ij->i", missed, missed * share)
    return squares


def _gradient(whole: Margins, slopes: Floats, terms: Standardised) -> Floats:
    """The mean product of each term with the residuals, from the rows themselves."""
    gradient = np.zeros(len(slopes))
    for rows, block in terms.blocks():
        block[1:] -= whole.means[:, None]
        gradient += block[1:-1] @ terms.problem.errors.weigh(block[-1] - slopes @ block[1:-1], rows)
    return gradient / whole.weight

"""Choose a polynomial's degree by its error on rows left out."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from fitline.solver.arrays import Floats, Mask
from fitline.solver.distributions import f_p_value
from fitline.solver.linear.factorisation import DependentTermsError
from fitline.solver.linear.solution import Solution
from fitline.solver.residuals import freedom
from fitline.solver.ties import Ties

HIGHEST_AUTOMATIC_DEGREE = 10
_FEWEST_GROUPS = 4  # with fewer distinct x, rows are left out singly
_FEWEST_WITHOUT_ENDS = 6
_SIGNIFICANT = 0.02


@dataclass(frozen=True)
class DegreeChoice:
    degree: int
    loo_mse: Floats  # for degree 1, 2, … as far as the data allow
    solution: Solution | None  # if it was the last one tried


def choose_degree(solutions: Iterator[Solution], ties: Ties | None) -> DegreeChoice:
    """Of fits of degree 1, 2, …, the lowest within a standard error of the best.

    Rows that share an x are left out together, or each would vouch for a curve through its twin.
    The standard error is that of the difference at each x, which is free of the noise that all
    degrees share.
    """
    solution = next(solutions)
    ties = ties if ties and ties.n_groups >= _FEWEST_GROUPS else None
    y_exponent, weights = solution.problem.y_exponent, solution.problem.errors.weights
    first = _left_out(solution, ties, y_exponent)
    scored = _scored(~np.isnan(first), solution.problem.x, ties)
    shares = (np.ones(len(first)) if weights is None else weights) * scored
    shares /= shares.sum()

    def losses(missed: Floats) -> Floats:
        """Each x's part of the mean squared error."""
        parts = np.where(scored, missed, 0) ** 2 * shares
        return ties.total(parts)[ties.total(shares) > 0] if ties else parts[scored]

    def is_as_good(lower: int, best: int) -> bool:
        if _is_within_noise(errors[lower] - errors[best]):
            return True
        # A few groups are a noisy judge, so the replicates must also agree, by an F test.
        (more, df_more), (less, df_less) = squares[lower], squares[best]
        f = (more / less - 1) * df_less / (df_more - df_less) if less and df_more > df_less else 0.0
        return ties is not None and f_p_value(f, df_more - df_less, df_less) > _SIGNIFICANT

    errors, squares = [losses(first)], [_squares(solution, y_exponent)]
    with suppress(DependentTermsError):  # too few distinct x for a higher degree
        while scored.any() and not solution.is_exact and (higher := next(solutions, None)):
            if np.isnan(found := losses(_left_out(higher, ties, y_exponent))).any():
                break
            solution = higher
            errors.append(found)
            squares.append(_squares(higher, y_exponent))
    means = np.array([parts.sum() if len(parts) else np.nan for parts in errors])
    best = len(errors) - 1 if solution.is_exact else int(means.argmin())
    close = (lower for lower in range(best) if is_as_good(lower, best))
    chosen = best if solution.is_exact else next(close, best)
    last = solution if chosen == len(errors) - 1 else None
    return DegreeChoice(chosen + 1, np.ldexp(means, 2 * y_exponent), last)


def _squares(solution: Solution, y_exponent: int) -> tuple[float, int]:
    shift = 2 * (solution.problem.y_exponent - y_exponent)
    return float(np.ldexp(solution.ss_residual, shift)), solution.df_residual


def _left_out(solution: Solution, ties: Ties | None, y_exponent: int) -> Floats:
    """Each row's residual, for y · 2^-y_exponent, from the fit without its group; or NaN."""
    errors, residuals = solution.problem.errors, solution.residuals
    if ties:
        means = ties.mean(residuals, errors.weights)
        missed = residuals - means + means / freedom(ties.total(solution.leverage))[ties.group]
    else:
        missed = errors.unpredicted(residuals) / freedom(solution.leverage)
    return np.ldexp(missed, solution.problem.y_exponent - y_exponent)


def _scored(known: Mask, x: Floats, ties: Ties | None) -> Mask:
    """Without an end of a few distinct x the fit extrapolates, and that error drowns the rest."""
    if ties and x.shape[1] == 1 and ties.n_groups >= _FEWEST_WITHOUT_ENDS:
        known &= (x[:, 0] > x.min()) & (x[:, 0] < x.max())
    return known


def _is_within_noise(excess: Floats) -> bool:
    return bool(excess.mean() < excess.std(ddof=1) / np.sqrt(len(excess)))

"""Which products of columns a polynomial of some degree holds."""

import math
from collections import Counter
from collections.abc import Sequence

Term = tuple[int, ...]  # the columns multiplied, ascending: () is the intercept, (0, 0) is x1²


def polynomial_terms(
    categories: Sequence[int | None], degree: int, intercept: bool
) -> tuple[Term, ...]:
    """Every product up to `degree`; `categories` says which category a column indicates.

    A product of two indicators of one category is zero or a repeat, so it is left out.
    """
    terms: list[Term] = [()]
    latest: list[Term] = [()]
    for _ in range(degree):
        latest = [
            (*term, column)
            for term in latest
            for column in range(term[-1] if term else 0, len(categories))
            if not term or categories[column] is None or categories[column] != categories[term[-1]]
        ]
        terms += latest
    return tuple(terms if intercept else terms[1:])


def count_terms(categories: Sequence[int | None], degree: int, intercept: bool) -> int:
    """How many terms `polynomial_terms` would list, without listing them."""
    indicators = Counter(categories)
    n_numbers = indicators.pop(None, 0)
    products = [1] + [0] * degree  # of indicators alone, by degree
    for count in indicators.values():
        products = [1] + [products[d] + count * products[d - 1] for d in range(1, degree + 1)]
    total = sum(
        count * math.comb(n_numbers + degree - d, n_numbers) for d, count in enumerate(products)
    )
    return total - (not intercept)

"""A model's terms: products of columns."""

import math
from collections import Counter
from collections.abc import Sequence

from fitline.solver.arrays import Floats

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


def without(term: Term, part: Term) -> Term:
    rest = list(term)
    for column in part:
        rest.remove(column)
    return tuple(rest)


def stems_of(terms: Sequence[Term], offsets: Floats) -> tuple[Term, ...]:
    """For each term, the columns that must stay uncentred for the model to stay the same.

    Centring a column adds lower terms, which the model must hold. Columns far from 0, by their
    `offsets`, gain most from it, and so are tried first.
    """
    held = set(terms)
    if all(without(term, (column,)) in held for term in terms for column in set(term)):
        return ((),) * len(terms)
    stems = []
    for term in terms:
        stem, expansion = [], {term}
        for column in sorted(term, key=offsets.__getitem__)[::-1]:
            lower = {without(part, (column,)) for part in expansion}
            if lower <= held:
                expansion |= lower
            else:
                stem.append(column)
        stems.append(tuple(sorted(stem)))
    return tuple(stems)


def is_stem(stem: Term, term: Term, held: set[Term]) -> bool:
    """Whether centring the rest of the term adds only terms that are `held`."""
    if not Counter(stem) <= Counter(term):
        return False
    expansion = {term}
    for column in without(term, stem):
        expansion |= {without(part, (column,)) for part in expansion}
        if not expansion <= held:
            return False
    return True

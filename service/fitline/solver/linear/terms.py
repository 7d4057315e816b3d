"""A model's terms: products of columns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from operator import mul

from fitline.solver.arrays import Floats

Term = tuple[int, ...]  # the columns multiplied, ascending: () is the intercept, (0, 0) is x1²
Powers = Mapping[int, int]  # the highest of some columns; 0 keeps one out of all products
NO_CAPS: Powers = {}
HIGHEST_DEGREE = 20


def polynomial_terms(
    categories: Sequence[int | None], degree: int, intercept: bool, highest: Powers = NO_CAPS
) -> tuple[Term, ...]:
    """Every product up to `degree`; `categories` says which category a column indicates.

    A product of two indicators of one category is zero or a repeat, so it is left out.
    """

    def may_extend(term: Term, column: int) -> bool:
        if categories[column] is not None and categories[column] == categories[term[-1]]:
            return False
        return term.count(column) < highest.get(column, degree) and highest.get(term[0]) != 0

    terms: list[Term] = [()]
    latest: list[Term] = [()]
    for _ in range(degree):
        latest = [
            (*term, column)
            for term in latest
            for column in range(term[-1] if term else 0, len(categories))
            if not term or may_extend(term, column)
        ]
        terms += latest
    return tuple(terms if intercept else terms[1:])


def count_terms(
    categories: Sequence[int | None], degree: int, intercept: bool, highest: Powers = NO_CAPS
) -> int:
    """How many terms `polynomial_terms` would list, without listing them."""
    if degree == 1:
        return len(categories) + intercept
    joined = [(column, key) for column, key in enumerate(categories) if highest.get(column) != 0]
    choices = [[1, n] for n in Counter(key for _, key in joined if key is not None).values()]
    choices += [[1] * (1 + highest.get(column, degree)) for column, key in joined if key is None]
    products = [1] + [0] * degree  # by their degree
    for ways in choices:
        products = [sum(map(mul, ways, products[size::-1])) for size in range(degree + 1)]
    return sum(products) + len(categories) - len(joined) - (not intercept)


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
    products = (term for term in terms if len(term) > (() in held))
    if all(without(term, (column,)) in held for term in products for column in set(term)):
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

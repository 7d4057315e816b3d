"""From a formula's terms to a design's, with categories coded so that none is redundant.

Each term adds what the terms before it do not span, as contrasts with the baselines. Where it adds
a category both with and without its contrasts, it is reported with every level, as R does.
"""

import math
from collections.abc import Iterator
from itertools import chain, product

from fitline.design.design import Design, Effect
from fitline.design.formula.binding import Formula
from fitline.design.formula.variables import Variable, Variables
from fitline.design.syntax import Node
from fitline.limits import Limits
from fitline.solver.linear.terms import HIGHEST_DEGREE, Term

_MOST_CATEGORIES = 8  # in one term


def formula_design(
    formula: Formula, inputs: Design, maker: Variables, takes_terms: bool, limits: Limits
) -> Design:
    made = {node: maker.make(node, takes_terms) for node in formula.variables}
    terms: dict[Term, None] = {(): None} if formula.has_intercept else {}
    absorbed: list[tuple[Term, int]] = []
    blocks: list[list[Term]] = []
    for nodes in formula.terms:
        variables = [made[node] for node in nodes]
        _check(nodes, variables, takes_terms, limits)
        block = [term for term in dict.fromkeys(_spanned(variables)) if term not in terms]
        terms |= dict.fromkeys(block)
        limits.check("max_terms", len(terms), "The number of terms in the formula")
        absorbed += _absorptions(block, variables)
        blocks.append(block)
    ordered = tuple(sorted(terms, key=bool))  # the solver has the intercept first
    if not any(ordered):
        raise formula.terms[0][0].fault("This does not vary, so nothing can be fitted on it.")
    place = {term: index for index, term in enumerate(ordered)}
    effects = tuple(
        Effect(":".join(map(_name, nodes)), frozenset(nodes), [place[term] for term in block])
        for nodes, block in zip(formula.terms, blocks, strict=True)
        if block
    )
    return Design(
        tuple(maker.factors), ordered, None, tuple(absorbed), inputs, formula.link, effects
    )


def _name(node: Node) -> str:
    return node.value if node.kind == "name" else node.text


def _check(
    nodes: tuple[Node, ...], variables: list[Variable], takes_terms: bool, limits: Limits
) -> None:
    n_categories = sum(variable.category is not None for variable in variables)
    is_simple = len(nodes) == 1 and (n_categories or len(variables[0].columns) == 1)
    if not (takes_terms or is_simple):
        raise nodes[-1].fault(
            "A local model finds curves and products itself. List plain or transformed columns."
        )
    degree = sum(max(map(len, variable.columns), default=0) for variable in variables)
    if degree > HIGHEST_DEGREE or n_categories > _MOST_CATEGORIES:
        raise nodes[-1].fault(
            f"A term has at most {HIGHEST_DEGREE} columns, {_MOST_CATEGORIES} of them categories."
        )
    size = math.prod(len(v.columns) + (v.category is not None) for v in variables)
    limits.check("max_terms", size - 1, "The number of terms in the formula")


def _spanned(variables: list[Variable]) -> Iterator[Term]:
    """With each category's baseline as the empty product. The first variable changes fastest."""
    choices = [[()] * (v.category is not None) + v.columns for v in reversed(variables)]
    return (tuple(sorted(chain.from_iterable(parts))) for parts in product(*choices))


def _absorptions(block: list[Term], variables: list[Variable]) -> Iterator[tuple[Term, int]]:
    held = set(block)
    for columns, category in variables:
        if category is not None and columns:
            levels = {column for (column,) in columns}
            bases = [term for term in block if levels.isdisjoint(term)]
            crossed = {tuple(sorted((*base, level))) for base in bases for level in levels}
            if crossed | set(bases) == held:
                yield from ((base, category) for base in bases)

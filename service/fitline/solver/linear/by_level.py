"""A design in which some categories only add a constant for each level, and so are looked up."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fitline.solver.arrays import Floats, Indices
from fitline.solver.blocks import map_blocks, row_blocks
from fitline.solver.linear.basis import Basis
from fitline.solver.linear.coded import Coded
from fitline.solver.linear.terms import Term

_MOST_CANCELLED = 1000.0
_MOST_PRODUCTS = 32  # which are held for all the rows


def additive_categories(terms: Sequence[Term], x: Coded) -> dict[int, range]:
    """Those whose indicators are in no product, with their terms."""
    multiplied = {column for term in terms if len(term) > 1 for column in term}
    place, found = {term: at for at, term in enumerate(terms)}, {}
    for category, span in enumerate(x.spans):
        columns, first = range(span.start, span.stop), place.get((span.start,), 0)
        own = range(first, first + len(columns))
        if multiplied.isdisjoint(columns) and [place.get((c,)) for c in columns] == [*own]:
            found[category] = own
    return found


class ByLevel(NamedTuple):
    dense: Indices  # the intercept, and the other terms that are not looked up
    numbers: Floats  # those, (k, n)
    terms: list[Indices]  # of each level. A baseline's is a spare one, beyond the last and y
    levels: list[Indices]  # of each row
    scale: Floats  # of each term, of y, and 0 for the spare
    shift: Floats  # of the indicators that are looked up, if they were fitted as centred columns
    part: Basis  # of the dense terms, which are functions of `others`
    others: Coded

    @classmethod
    def of(cls, basis: Basis, x: Coded) -> "ByLevel | None":
        """None if it has no such category, or too much else."""
        additive = additive_categories(basis.terms, x) if basis.has_intercept else {}
        shift = np.zeros(len(basis.terms))
        is_dense, scale = (
            np.ones(len(basis.terms), bool),
            np.append(np.ones(len(basis.terms) + 1), 0),
        )
        for at, own in additive.items():
            is_dense[own], scale[own] = False, basis.scale[x.spans[at], 0]
            shift[own] = basis.shift[x.spans[at], 0]
        if not additive or len(dense := np.flatnonzero(is_dense)) > len(x.columns) + _MOST_PRODUCTS:
            return None
        others, columns = x.without(additive)
        numbers, part = np.empty((len(dense), len(x))), basis.part(dense, columns)
        map_blocks(lambda at: part.columns(others[at], out=numbers[:, at]).size, len(x), len(dense))
        terms = [np.append(len(scale) - 1, own) for own in additive.values()]
        levels = [x.levels[at] for at in additive]
        return cls(dense, numbers, terms, levels, scale, shift, part, others)

    def times(self, coefficients: Floats) -> Floats:
        padded = np.append(coefficients, [0, 0]) * self.scale
        padded[0] -= self.shift @ coefficients
        values, slopes = np.empty(self.numbers.shape[1]), padded[self.dense]
        tables = [padded[terms] for terms in self.terms]

        def fill(rows: slice) -> None:
            own = np.matmul(slopes, self.numbers[:, rows], out=values[rows])
            for table, levels in zip(tables, self.levels, strict=True):
                own += table.take(levels[rows])

        map_blocks(fill, len(values), len(slopes))
        return values

    def scaled(self, matrix: Floats) -> Floats:
        """A row for each term, times its scale, and then those of y and the spare."""
        padded = np.zeros((len(self.scale), matrix.shape[1]))
        np.multiply(matrix, self.scale[:-2, None], out=padded[:-2])
        padded[0] -= self.shift @ matrix
        return padded

    @property
    def pairs(self) -> Iterator[tuple[Indices, Indices, Indices]]:
        """For each two categories: their terms, and each row's cell in their table."""
        each = zip(self.terms, self.levels, strict=True)
        for (own, levels), (other, others) in combinations(each, 2):
            cells = levels * len(other)
            yield own, other, np.add(cells, others, out=cells)

    def squared_norms(self, root: Floats) -> Floats:
        """Of each row of the design @ root.

        A level's row of the root is split in two. The part that the dense terms can cancel is
        short, and is added to them row by row. The rest counts only by its products.
        """
        root = self.scaled(root)
        axes = np.linalg.qr(root[self.dense].T)[0]
        within = root @ axes
        root -= within @ axes.T
        apart, found = np.vecdot(root, root), np.empty(self.numbers.shape[1])
        tables = [(within[terms], apart[terms]) for terms in self.terms]

        def fill(rows: slice) -> None:
            mixed, own = self.numbers[:, rows].T @ within[self.dense], found[rows]
            for (table, _), levels in zip(tables, self.levels, strict=True):
                mixed += table.take(levels[rows], axis=0)
            np.einsum("ij,ij->i", mixed, mixed, out=own)
            for (_, squares), levels in zip(tables, self.levels, strict=True):
                own += squares.take(levels[rows])

        map_blocks(fill, len(found), len(self.dense))
        for own, other, cells in self.pairs:
            found += (2 * (root[own] @ root[other].T)).take(cells)
        return found

    def norms(self, root: Floats) -> Floats:
        """The rows in which two categories nearly cancel are summed in full, for their digits."""
        squares, root = self.squared_norms(root), self.scaled(root)
        sizes, pairs = np.vecdot(root, root), list(zip(self.terms, self.levels, strict=True))
        parts = sum(sizes[terms].take(levels) for terms, levels in pairs)
        lost = np.flatnonzero((len(pairs) > 1) & (squares * _MOST_CANCELLED < parts))
        for rows in (lost[some] for some in row_blocks(len(lost), root.shape[1])):
            mixed = self.numbers[:, rows].T @ root[self.dense]
            for terms, levels in pairs:
                mixed += root.take(terms.take(levels[rows]), axis=0)
            squares[rows] = np.vecdot(mixed, mixed)
        return np.sqrt(squares, out=squares)

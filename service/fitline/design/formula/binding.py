"""A formula set against a table: which columns it reads, and as what."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches

from fitline.design.factors import FOR_FUNCTION
from fitline.design.factors.computed import columns_in
from fitline.design.formula.terms import Expansion
from fitline.design.periods import days_in
from fitline.design.syntax import Node, parse, quoted
from fitline.design.transforms import LINKS, TRANSFORMS
from fitline.errors import listing
from fitline.tables.roles import Roles, file_roles
from fitline.tables.table import Table

_USAGE = {
    "log": ("log(x), log2(x) or log10(x)", (1,)),
    "poly": ("poly(x, 3)", (2,)),
    "factor": ('factor(x), or factor(town, "east") with that baseline', (1, 2)),
    **{name: (kind.usage[name], kind.n_arguments) for name, kind in FOR_FUNCTION.items()},
}
_KNOWN_ELSEWHERE = {"ns": "spline", "bs": "spline", "cr": "spline", "C": "factor", "ln": "log"}
_KNOWN_ELSEWHERE |= {"sin": "season", "cos": "season", "relevel": "factor", "as.factor": "factor"}


@dataclass(frozen=True)
class Formula:
    """Every name in it is spelt as the table has it."""

    text: str
    response: Node
    has_intercept: bool
    terms: list[tuple[Node, ...]]  # each crosses some variables: columns, or calls on them

    @property
    def link(self) -> str | None:
        return self.response.value if self.response.kind == "call" else None

    @property
    def variables(self) -> list[Node]:
        return list(dict.fromkeys(variable for term in self.terms for variable in term))

    @property
    def clocks(self) -> set[str]:
        """The columns whose times count as they are written, whatever their offsets."""
        calls = (v for v in self.variables if v.kind == "call" and v.value in FOR_FUNCTION)
        return {call.parts[0].value for call in calls if FOR_FUNCTION[call.value].takes_clock}


@dataclass(frozen=True, kw_only=True)
class FormulaRoles(Roles):
    formula: Formula
    as_category: tuple[bool, ...]  # for each of x: whether it is read through factor()


def formula_roles(
    table: Table, text: str, weights: str | None, kept_out: Collection[str] = ()
) -> FormulaRoles:
    """A dot leaves out the columns `kept_out`, as it does the response and the weights."""
    left, right = (_resolved(side, table) for side in parse(text).parts)
    column = left.parts[0] if left.kind == "call" and left.value in LINKS else left
    if column.kind != "name":
        raise left.fault(
            f"The response is one column, or its {', '.join(LINKS)}. log1p(y) is log(y + 1)."
        )
    taken = [name for name in (column.value, weights, *kept_out) if name and table.has(name)]
    positions = {table.find(name, "/formula") for name in taken}

    def others() -> Iterator[Node]:
        for position, name in enumerate(table.names):
            if position not in positions and not table.is_idle(position):
                yield Node("name", name, at=right.at)

    expansion = Expansion(right, others)
    formula = Formula(text, left, expansion.has_intercept, expansion.terms)
    reads: dict[tuple[str, bool], None] = {}
    for variable in formula.variables:
        for name in _columns_read(variable):
            if name == column:
                raise name.fault("The response cannot also be a predictor.")
            reads[name.value, variable.value == "factor" and variable.kind == "call"] = None
    roles = file_roles(table, [name for name, _ in reads], column.value, weights)
    return FormulaRoles(
        **vars(roles), formula=formula, as_category=tuple(flag for _, flag in reads)
    )


def _resolved(node: Node, table: Table) -> Node:
    if node.kind == "name":
        if not table.has(node.value):
            close = get_close_matches(node.value, table.names, n=1, cutoff=0.5)
            advice = f"The columns are {listing(table.names)}."
            advice = f"Did you mean {quoted(close[0])}?" if close else advice
            advice = "Put a duration in quotes." if days_in(node.value) else advice
            raise node.fault(f"There is no such column. {advice}")
        return replace(node, value=table.names[table.find(node.value, "/formula")])
    if node.kind == "call":
        _require_known_function(node)
    return replace(node, parts=tuple(_resolved(part, table) for part in node.parts))


def _require_known_function(node: Node) -> None:
    usage, counts = _USAGE.get(node.value, (f"{node.value}(x)", (1,)))
    if node.value not in (known := list(TRANSFORMS | _USAGE)):
        close = get_close_matches(node.value.rpartition(".")[2].lower(), known, n=1)
        meant = _KNOWN_ELSEWHERE.get(node.value) or "".join(close)
        advice = f"Did you mean {meant}?" if meant else f"The functions are {', '.join(known)}."
        raise node.fault(f"There is no such function. {advice}")
    if len(node.parts) not in counts:
        raise node.fault(f"Write it as {usage}.")


def _columns_read(variable: Node) -> list[Node]:
    inner = (
        variable.parts[0]
        if variable.kind == "call" and variable.value not in TRANSFORMS
        else variable
    )
    if variable.kind == "call" and variable.value == "factor" and inner.kind != "name":
        raise inner.fault("factor takes the name of a column.")
    if not (names := list(columns_in(inner))):
        raise variable.fault("This uses no column.")
    return names

"""From an expression to named steps in a language. What is used twice is computed once."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fitline.design.expression import Expression, Operation

_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2}
_TIGHTEST = 3
_MOST_GROWTH, _DEEPEST = 4, 100


@dataclass(frozen=True)
class Spellings:
    """A language. Users' text reaches it through `name` and `text` alone."""

    operations: Mapping[Operation, str]  # templates, for all but + - * /
    name: Callable[[str], str]  # of a column
    text: Callable[[str], str]
    entry: str  # of a table: a template for a key and its value
    separator: str = ", "  # of entries
    number: Callable[[float], str] = repr
    helpers: Mapping[Operation, str] = field(default_factory=dict)  # what a template calls

    def template(self, operation: Operation) -> str:
        return (
            f"{{0}} {operation} {{1}}" if operation in _PRECEDENCE else self.operations[operation]
        )

    def constant(self, value: Any) -> str:
        if isinstance(value, dict):
            return self.separator.join(
                self.entry.format(self.text(key) if isinstance(key, str) else key, self.number(at))
                for key, at in value.items()
            )
        return self.name(value) if isinstance(value, str) else self.number(float(value))

    def mentions(self, node: Expression) -> list[Expression]:
        """Its operands, each as often as its template has it."""
        template = self.template(node.operation)
        return [
            argument
            for place, argument in enumerate(node.arguments)
            if isinstance(argument, Expression)
            for _ in range(template.count(f"{{{place}}}"))
        ]


class Step(NamedTuple):
    name: str
    code: str
    uses: frozenset[str]  # the names of earlier steps


class Program(NamedTuple):
    steps: list[Step]  # the last is the result
    helpers: list[str]


class _Code(NamedTuple):
    text: str
    precedence: int = _TIGHTEST
    depth: int = 0
    uses: frozenset[str] = frozenset()


def to_steps(root: Expression, language: Spellings, *, is_inline: bool = False) -> Program:
    """Each column is read in a step that uses no other, unless all is to be inline."""
    nodes = list(_operands_first(root))
    n_uses = Counter(operand for node in nodes for operand in language.mentions(node))
    written: dict[Expression, _Code] = {}
    steps: list[Step] = []

    def spell(argument: object, needed: int) -> str:
        if not isinstance(argument, Expression):
            return language.constant(argument)
        code = written[argument]
        return code.text if code.precedence >= needed else f"({code.text})"

    for node in nodes:
        precedence, operands = _PRECEDENCE.get(node.operation, _TIGHTEST), _operands(node)
        # Floating point is not associative, so an equal precedence on the right needs brackets.
        needed = (precedence, precedence + 1) if precedence < _TIGHTEST else (0, 0)
        text = language.template(node.operation).format(*map(spell, node.arguments, needed))
        uses = frozenset().union(*(written[operand].uses for operand in operands))
        depth = _depth(node, lambda operand: written[operand].depth)
        written[node] = _Code(text, precedence, depth, uses)
        is_named = n_uses[node] > 1 or not operands or depth > _DEEPEST
        if node is root or (is_named and not is_inline):
            name = f"v{len(steps) + 1}"
            steps.append(Step(name, text, uses))
            written[node] = _Code(name, uses=frozenset([name]))
    used = {node.operation for node in nodes}
    helpers = [code for operation, code in language.helpers.items() if operation in used]
    return Program(steps, list(dict.fromkeys(helpers)))


def column_names(root: Expression) -> list[str]:
    arguments = (argument for node in _operands_first(root) for argument in node.arguments)
    return list(dict.fromkeys(argument for argument in arguments if isinstance(argument, str)))


def suits_inline(root: Expression, language: Spellings) -> bool:
    """Whether, with nothing named, the code is neither much longer nor too deep."""
    sizes: dict[Expression, int] = {}
    depths: dict[Expression, int] = {}
    total = 0
    for node in _operands_first(root):
        own = 20 + len(language.template(node.operation))
        own += 20 * sum(len(table) for table in node.arguments if isinstance(table, dict))
        sizes[node] = own + sum(map(sizes.__getitem__, language.mentions(node)))
        depths[node] = _depth(node, depths.__getitem__)
        total += own
    return sizes[root] <= _MOST_GROWTH * total and depths[root] <= _DEEPEST


def _depth(node: Expression, depth_of: Callable[[Expression], int]) -> int:
    """As a parser feels it: a chain such as a + b + c is far cheaper than nesting."""
    steps = (1, 5) if node.operation in _PRECEDENCE else (10, 10)
    pairs = zip(node.arguments, steps, strict=False)
    return max((depth_of(a) + step for a, step in pairs if isinstance(a, Expression)), default=0)


def _operands(node: Expression) -> list[Expression]:
    return [argument for argument in node.arguments if isinstance(argument, Expression)]


def _operands_first(root: Expression) -> Iterator[Expression]:
    done: set[Expression] = set()
    path = [root]
    while path:
        waiting = next((operand for operand in _operands(path[-1]) if operand not in done), None)
        if waiting:
            path.append(waiting)
        else:
            done.add(path[-1])
            yield path.pop()

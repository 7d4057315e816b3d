"""From an expression to named steps in a language. What is used twice is computed once."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fitline.design.expression import Expression, Operation

_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2}
_TIGHTEST = 3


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


def to_steps(root: Expression, language: Spellings, *, is_inline: bool = False) -> Program:
    """Each column is read in a step that uses no other, unless all is to be inline."""
    nodes = list(_operands_first(root))
    n_uses = Counter(operand for node in nodes for operand in language.mentions(node))
    written: dict[Expression, tuple[str, int, frozenset[str]]] = {}
    steps: list[Step] = []

    def spell(argument: object, needed: int) -> str:
        if isinstance(argument, Expression):
            code, precedence, _ = written[argument]
            return code if precedence >= needed else f"({code})"
        return language.constant(argument)

    for node in nodes:
        precedence = _PRECEDENCE.get(node.operation, _TIGHTEST)
        # Floating point is not associative, so an equal precedence on the right needs brackets.
        needed = (precedence, precedence + 1) if precedence < _TIGHTEST else (0, 0)
        code = language.template(node.operation).format(*map(spell, node.arguments, needed))
        uses = frozenset().union(*(written[operand][2] for operand in _operands(node)))
        if node is root or (not is_inline and (n_uses[node] > 1 or not _operands(node))):
            steps.append(Step(f"v{len(steps) + 1}", code, uses))
            code, precedence, uses = steps[-1].name, _TIGHTEST, frozenset([steps[-1].name])
        written[node] = code, precedence, uses
    used = {node.operation for node in nodes}
    helpers = [code for operation, code in language.helpers.items() if operation in used]
    return Program(steps, list(dict.fromkeys(helpers)))


def growth_inline(root: Expression, language: Spellings) -> float:
    """Roughly how many times longer the code is if nothing is named."""
    sizes: dict[Expression, int] = {}
    total = 0
    for node in _operands_first(root):
        own = 20 + len(language.template(node.operation))
        own += 20 * sum(len(table) for table in node.arguments if isinstance(table, dict))
        sizes[node] = min(own + sum(map(sizes.__getitem__, language.mentions(node))), 2**50)
        total += own
    return sizes[root] / total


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

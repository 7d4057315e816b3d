"""A formula's text as a tree. It is parsed by a grammar, and never run as code."""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

from fitline.errors import InvalidInputError, excerpt

if TYPE_CHECKING:
    from lark import Lark, Token

LONGEST, _DEEPEST = 5000, 30
_NAME = r"[^\W\d][\w.]*"
_GRAMMAR = rf"""
formula: sum TILDE sum
?sum: product (ADD product)*
?product: cross (TIMES cross)*
?cross: signed (COLON signed)*
?signed: ADD signed -> sign | power
?power: atom (POWER signed)?
?atom: NAME "(" (sum ("," sum)*)? ")" -> call
    | (NAME | QUOTED | NUMBER | TEXT | DOT) -> leaf
    | "(" sum ")"
TILDE: "~"
ADD: "+" | "-"
TIMES: /\*(?!\*)|\//
COLON: ":"
POWER: "^" | "**"
DOT: "."
NAME: /{_NAME}/
QUOTED: /`([^`]|``)+`/
TEXT: /"[^"]*"|'[^']*'/
NUMBER.2: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
%ignore /\s+/
"""
_BINDING = {"~": 0, "+": 1, "-": 1, "*": 2, "/": 2, ":": 3, "sign": 4, "^": 5}
_STRAY = {
    "=": "A function's arguments go by position, with no names. Between the sides, write ~",
    **dict.fromkeys("<>!&|%", "Formulas have no such operator. Compute that as a column first"),
    "`": "This backtick is never closed",
    '"': "This quote is never closed",
    "'": "This quote is never closed",
}


@dataclass(frozen=True)
class Node:
    kind: Literal["name", "number", "text", "dot", "call", "sign", "chain"]
    value: str  # the name, the literal, the function or the sign
    parts: tuple["Node", ...] = ()
    operators: tuple[str, ...] = ()  # of a chain: between its parts, and all of one precedence
    at: int = field(default=0, compare=False)
    depth: int = field(default=1, compare=False)

    @property
    def text(self) -> str:
        """In one spelling, however it was typed."""
        if self.kind == "call":
            return f"{self.value}({', '.join(part.text for part in self.parts)})"
        if self.kind == "sign":
            return self.value + self._wrapped(self.parts[0])
        if self.kind == "chain":
            spaced = (op if op in ":^" else f" {op} " for op in self.operators)
            return "".join(
                map("".join, zip(["", *spaced], map(self._wrapped, self.parts), strict=True))
            )
        if self.kind == "text":
            return f"'{self.value}'" if '"' in self.value else f'"{self.value}"'
        return quoted(self.value) if self.kind == "name" else self.value

    def fault(self, cause: str) -> InvalidInputError:
        return fault(self.at, self.text, cause)

    @property
    def _binding(self) -> int:
        return _BINDING.get(self.operators[0] if self.operators else self.kind, len(_BINDING))

    def _wrapped(self, part: "Node") -> str:
        return f"({part.text})" if part._binding <= self._binding else part.text


def quoted(name: str) -> str:
    return name if re.fullmatch(_NAME, name) else f"`{name.replace('`', '``')}`"


def fault(at: int, found: str, cause: str) -> InvalidInputError:
    place = f"at character {at + 1} ({excerpt(found)})" if found else "at its end"
    return InvalidInputError(f"In the formula, {place}: {cause}", "/formula")


def parse(text: str, start: Literal["formula", "sum"] = "formula") -> Node:
    from lark import UnexpectedCharacters, UnexpectedToken

    if len(text) > LONGEST:
        raise fault(LONGEST, text[LONGEST:], f"A formula has at most {LONGEST:,} characters.")
    try:
        tree: Any = _parser().parse(text, start)
    except UnexpectedCharacters as error:
        cause = _STRAY.get(error.char, "This is no part of a formula. Put an odd name in backticks")
        raise fault(error.pos_in_stream or 0, error.char, f"{cause}.") from None
    except UnexpectedToken as error:
        token = error.token
        raise fault(token.start_pos or 0, str(token), _expected(text, token, start)) from None
    assert isinstance(tree, Node)
    return tree


def _expected(text: str, token: "Token", start: str) -> str:
    before = text[: token.start_pos if str(token) else None].rstrip()
    if not before or before[-1] in "~+-*/:^(,":
        return "A name or a number is missing here. A formula reads like y ~ a + log(b)."
    if token.type in ("NAME", "QUOTED", "NUMBER", "TEXT", "DOT", "LPAR"):
        return (
            "An operator is missing before this. Put a name with spaces in backticks, and in a URL "
            "write + as %2B."
        )
    if start == "formula" and "~" not in text:
        return "There is no ~. A formula reads like y ~ a + log(b)."
    return "This does not belong here." if str(token) else "A bracket is never closed."


class _Builder:
    """Lark calls the method named after each rule."""

    def leaf(self, tokens: list["Token"]) -> Node:
        (token,), kinds = tokens, {"NUMBER": "number", "TEXT": "text", "DOT": "dot"}
        value = token[1:-1] if token.type in ("QUOTED", "TEXT") else str(token)
        value = value.replace("``", "`") if token.type == "QUOTED" else value
        return Node(kinds.get(token.type, "name"), value, at=token.start_pos or 0)  # type: ignore[arg-type]

    def call(self, children: list[Any]) -> Node:
        return _branch("call", str(children[0]), children[1:], (), children[0].start_pos)

    def sign(self, children: list[Any]) -> Node:
        return _branch("sign", str(children[0]), children[1:], (), children[0].start_pos)

    def formula(self, children: list[Any]) -> Node:
        operators = tuple(str(token).replace("**", "^") for token in children[1::2])
        return _branch("chain", "", children[::2], operators, children[0].at)

    sum = product = cross = power = formula


def _branch(kind: Any, value: str, parts: list[Node], operators: tuple[str, ...], at: int) -> Node:
    depth = 1 + max((part.depth for part in parts), default=0)
    if depth > _DEEPEST:
        raise fault(at, value or parts[0].text, f"A formula nests at most {_DEEPEST} deep.")
    return Node(kind, value, tuple(parts), operators, at, depth)


@cache
def _parser() -> "Lark":
    from lark import Lark

    return Lark(
        _GRAMMAR, parser="lalr", lexer="basic", start=["formula", "sum"], transformer=_Builder()
    )

"""XPath 1.0 as tokens: enough to check names, to see what a path reads, and to rewrite it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from scrapy_nary.flow.errors import StepError

_NAME = r"[^\W\d][\w.\-·]*"
_TOKEN = re.compile(
    rf"""(?P<space>\s*)(?:
        (?P<literal>"[^"]*"|'[^']*') | (?P<number>\d+\.?\d*|\.\d+) | (?P<variable>\${_NAME})
      | (?P<name>{_NAME}(?::(?:{_NAME}|\*))?|\*) | (?P<operator>//|!=|<=|>=|[/|+\-=<>])
      | (?P<sign>::|\.\.|\S))""",
    re.VERBOSE,
)
_NODE_TESTS = frozenset({"text", "node", "comment", "processing-instruction"})
_CONTEXT_FUNCTIONS = frozenset(
    {"string", "normalize-space", "number", "string-length", "name", "local-name", "namespace-uri"}
)
ORDERINGS = frozenset({"<", "<=", ">", ">="})
_OPERAND_ENDS = ORDERINGS | {",", "or", "and", "=", "!="}


@dataclass(frozen=True, slots=True)
class Token:
    """`kind` is literal, number, variable, name, function, node-test, axis, operator or sign.

    `starts` is "relative" or "absolute" on the first token of a path. `depth` counts open predicates.
    """

    kind: str
    text: str
    space: str = ""
    starts: str | None = None
    depth: int = 0

    @property
    def starts_at_context(self) -> bool:
        return self.starts == "relative" and not self.depth

    @property
    def reads_context(self) -> bool:
        is_call = self.kind == "function" and self.text in ("has-class", "lang") and not self.depth
        return is_call or self.starts_at_context


def tokenize(source: str) -> list[Token]:
    """The tokens, with ``string()`` and its kin written out as ``string(.)``."""
    matches = list(_TOKEN.finditer(source.strip()))
    tokens: list[Token] = []
    depth = 0
    for index, match in enumerate(matches):
        kind = match.lastgroup or ""
        text, last = match[kind], tokens[-1] if tokens else None
        wants_operand = last is None or last.kind == "operator" or last.text in ("@", "::", "(", "[", ",")
        if kind == "name":
            following = matches[index + 1][0].strip() if index + 1 < len(matches) else ""
            kind = _kind_of_name(text, following) if wants_operand else "operator"
        if (
            text == ")"
            and len(tokens) > 1
            and tokens[-1].text == "("
            and tokens[-2].text in _CONTEXT_FUNCTIONS
        ):
            tokens.append(Token("sign", ".", "", "relative", depth))
        depth += (text == "[") - (text == "]")
        begins = wants_operand and not (last and last.text in ("/", "//", "::", "@"))
        tokens.append(Token(kind, text, match["space"], _start(kind, text) if begins else None, depth))
    return tokens


def _kind_of_name(text: str, following: str) -> str:
    if following == "(":
        return "node-test" if text in _NODE_TESTS else "function"
    return "axis" if following == "::" else "name"


def _start(kind: str, text: str) -> str | None:
    if text in ("/", "//"):
        return "absolute"
    return "relative" if kind in ("name", "axis", "node-test") or text in ("@", ".", "..") else None


def written(tokens: Iterable[Token]) -> str:
    return "".join(token.space + token.text for token in tokens)


def fold_var_calls(tokens: Sequence[Token]) -> Iterator[Token]:
    """Make each ``var('a b')`` one variable token."""
    index = 0
    while index < len(tokens):
        token = tokens[index]
        if token.kind == "function" and token.text == "var":
            call = tokens[index + 2 : index + 4]
            if len(call) < 2 or call[0].kind != "literal" or call[1].text != ")":
                raise StepError("var() takes one name in quotes, as in var('row.unit price')")
            token = replace(token, kind="variable", text=f"${call[0].text[1:-1]}")
            index += 3
        yield token
        index += 1


def argument_count(tokens: Sequence[Token], index: int) -> int:
    """How many arguments the function at `index` is given."""
    level, commas = 0, 0
    for token in tokens[index + 1 :]:
        level += (token.text in ("(", "[")) - (token.text in (")", "]"))
        commas += level == 1 and token.text == ","
        if not level:
            break
    return 0 if tokens[index + 2].text == ")" else commas + 1


def operand_end(tokens: Sequence[Token], index: int, direction: int) -> int:
    """The index of the furthest token of the left (-1) or right (1) side of the comparison at `index`."""
    level = 0
    while 0 <= index + direction < len(tokens):
        token = tokens[index + direction]
        level += direction * ((token.text in ("(", "[")) - (token.text in (")", "]")))
        if level < 0 or (not level and token.kind != "name" and token.text in _OPERAND_ENDS):
            break
        index += direction
    return index

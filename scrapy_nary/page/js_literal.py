"""The literals in JavaScript, as JSON. A value that only running the code would give is null."""

import json
import re
from collections.abc import Iterator

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

_JAVASCRIPT = Language(tree_sitter_javascript.language())
# Where a literal may start. Asking the tree only there spares a walk through all the code.
_START = re.compile(rb"""\{(?=\s*+(?:["'/]|[\w$]++\s*+:))|\[(?=\s*+["'\d/{\[-])|JSON\.parse\(""")
_NAME_BEFORE = re.compile(rb"""([\w$]+)["'\]\s]*[=(:]\s*\Z""")
_DECIMAL = re.compile(r"0*(\d*)(?:(\.\d+)|\.)?([eE][-+]?\d+)?", re.ASCII)
_CONSTANTS = {"!0": "true", "!1": "false", "true": "true", "false": "false"}
_ESCAPE = re.compile(r"\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|u\{([\da-fA-F]{1,5})\}|(.))", re.DOTALL)
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v", "\n": ""}
_COLLECTIONS = ("object", "array")
_DEEP_RETRIES = 3


def literals(script: str, *, parts: bool = True) -> Iterator[tuple[str, str]]:
    """The JSON of each object and array, after the variable, key or function that it is given to.

    Without `parts`, the members of a broken literal are left out with it.
    """
    source = script.encode(errors="replace")
    if source.lstrip().startswith(b"{"):  # On its own it would be a block.
        source = b"0," + source
    root = Parser(_JAVASCRIPT).parse(source).root_node
    pending, retries = [(0, len(source))], _DEEP_RETRIES
    while pending:
        start, end = pending.pop()
        if not (match := _START.search(source, start, end)):
            continue
        rest = [(match.end(), end)]
        token = root.descendant_for_byte_range(match.end() - 1, match.end())
        if token and not token.is_named and (node := token.parent) and not node.has_error:
            name = _NAME_BEFORE.search(source, max(match.start() - 60, 0), match.start())
            code: list[Node] = []
            try:
                if text := _read(node, code, parts=parts):
                    yield name[1].decode() if name else "", text
                    rest = [(node.end_byte, end), *(it.byte_range for it in reversed(code))]
            except RecursionError:  # Trying each level of a very deep literal would take its square.
                if (retries := retries - 1) < 0:
                    rest = [(node.end_byte, end)]
        pending += rest


def _read(node: Node, code: list[Node], *, parts: bool) -> str | None:
    if node.type == "arguments":  # Of JSON.parse.
        return _string(node.named_children[0]) if node.named_children else None
    return _value(node, code) if node.type in _COLLECTIONS and (parts or not _is_part(node)) else None


def _is_part(node: Node) -> bool:
    """Whether it is a member of another literal, which was then broken."""
    before = node.prev_sibling
    is_in_literal = node.parent is not None and node.parent.type in ("pair", "array", "ERROR")
    return is_in_literal and before is not None and before.type in (",", ":", "[")


def _value(node: Node, code: list[Node]) -> str:
    """What is not data is added to `code`, since it may hold further literals."""
    if node.type == "object":
        return "{" + ",".join(filter(None, (_member(it, code) for it in node.named_children))) + "}"
    if node.type == "array":
        return "[" + ",".join(_items(node, code)) + "]"
    if (string := _string(node)) is not None:
        return json.dumps(string)
    number, sign = node, ""
    if node.type == "unary_expression" and node.children[0].type in ("-", "+"):
        number, sign = node.children[-1], node.children[0].type.strip("+")
    if number.type == "number":
        return sign + digits if (digits := _number(_text(number))) else "null"
    code.append(node)
    return _CONSTANTS.get(_text(node), "null") if node.end_byte - node.start_byte <= len("false") else "null"


def _member(node: Node, code: list[Node]) -> str:
    """Nothing for a method, a spread or a computed key."""
    if node.type == "shorthand_property_identifier":
        return f"{json.dumps(_text(node))}:null"
    if node.type == "pair" and (key := node.children[0]).type != "computed_property_name":
        name = unquote(_text(key)) if key.type == "string" else _text(key)
        return f"{json.dumps(name)}:{_value(node.children[-1], code)}"
    code.append(node)
    return ""


def _items(array: Node, code: list[Node]) -> Iterator[str]:
    """A comma that follows no value stands for a hole."""
    is_filled = False
    for child in array.children:
        if child.type == ",":
            yield from () if is_filled else ["null"]
            is_filled = False
        elif child.is_named and child.type != "comment":
            yield _value(child, code)
            is_filled = True


def _string(node: Node) -> str | None:
    """The text of a string, or of strings joined by +."""
    if node.type == "binary_expression" and node.children[1].type == "+":
        left, right = _string(node.children[0]), _string(node.children[-1])
        return None if left is None or right is None else left + right
    is_plain = node.type == "template_string" and "${" not in _text(node)
    return unquote(_text(node)) if is_plain or node.type == "string" else None


def _text(node: Node) -> str:
    return (node.text or b"").decode()


def _number(written: str) -> str | None:
    """Its decimals stay as they are written."""
    text = written.replace("_", "").removesuffix("n")
    if re.fullmatch("0[0-7]+", text):
        text = f"0o{text}"
    if parts := _DECIMAL.fullmatch(text):
        return (parts[1] or "0") + (parts[2] or "") + (parts[3] or "")
    try:
        return str(int(text, 0))
    except ValueError:
        return None


def unquote(string: str) -> str:
    def character(match: re.Match[str]) -> str:
        code = match[1] or match[2] or match[3]
        return chr(int(code, 16)) if code else _CONTROLS.get(match[4], match[4])

    return (
        _ESCAPE.sub(character, string[1:-1])
        .encode("utf-16", "surrogatepass")
        .decode("utf-16", "surrogatepass")
    )

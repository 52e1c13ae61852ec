"""The literals in JavaScript, as JSON. A value that only running the code would give is null."""

import json
import re
from collections.abc import Iterator
from typing import Any

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

from scrapy_nary.page.references import as_tree, iso_time

_JAVASCRIPT = Language(tree_sitter_javascript.language())
# Where a literal may start. Asking the tree only there spares a walk through all the code.
_PLAIN_START = re.compile(rb"""\{(?=\s*+(?:["'/]|[\w$]++\s*+:))|\[(?=\s*+["'\d/{\[-])|JSON\.parse\(""")
_START = re.compile(_PLAIN_START.pattern + rb"|(?<!\))\{|(?<![\w$)\]])\[|return\[|(?<=[(=])function|\)\s?=>")
_NAME_BEFORE = re.compile(rb"""([\w$]+)["'\]\s]*[=(:]\s*\Z""")
_DECIMAL = re.compile(r"0*(\d*)(?:(\.\d+)|\.)?([eE][-+]?\d+)?", re.ASCII)
_CONSTANTS = {"!0": True, "!1": False, "true": True, "false": False}
_ESCAPE = re.compile(
    r"\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|u\{0*((?:10|[\da-fA-F])?[\da-fA-F]{1,4})\}"
    r"|([0-3][0-7]{2}|[0-7]{1,2})|(\r\n|.))",
    re.DOTALL,
)
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v"}
_CONTROLS |= dict.fromkeys(("\n", "\r", "\r\n", "\u2028", "\u2029"), "")
_COLLECTIONS = ("object", "array")
_FUNCTIONS = ("function_expression", "arrow_function")
_STATEMENTS = ("expression_statement", "lexical_declaration", "variable_declaration")
_BUILT_IN = ("Array", "Date", "Map", "Object.assign", "Object.create", "Set", "URL")
_DEEP_RETRIES = 3
_LONGEST_GAP = 1000  # Before the item of an array that a statement sets.


class _JsonNumber(str):
    """As JSON writes it."""


class _NotData(Exception):
    """A function does more than to put data together."""


def literals(script: str, *, parts: bool = True, reads_frameworks: bool = True) -> Iterator[tuple[str, str]]:
    """The JSON of each object and array, after the variable, key or function that it is given to.

    Without `parts`, the members of a broken literal are left out with it.
    Without `reads_frameworks`, a literal must start as JSON would, and every call in it is null.
    """
    source = script.encode(errors="replace")
    if source.lstrip().startswith(b"{"):  # On its own it would be a block.
        source = b"0," + source
    root = Parser(_JAVASCRIPT).parse(source).root_node
    pending, retries = [(0, len(source))], _DEEP_RETRIES
    while pending:
        start, end = pending.pop()
        if not (match := (_START if reads_frameworks else _PLAIN_START).search(source, start, end)):
            continue
        rest = [(match.end(), end)]
        token = root.descendant_for_byte_range(match.end() - 1, match.end())
        if token and not token.is_named and (node := _whole(token, start)) and not node.has_error:
            at = match.start() if node.type == "arguments" else node.start_byte
            name, reader = _NAME_BEFORE.search(source, max(at - 60, 0), at), _LiteralReader(reads_frameworks)
            try:
                if text := reader.json(node, parts=parts):
                    yield name[1].decode() if name else "", text
                    code = sorted((it.byte_range for it in reader.code), reverse=True)
                    rest = [(node.end_byte, end), *code]
            except RecursionError:  # Trying each level of a very deep literal would take its square.
                if (retries := retries - 1) < 0:
                    rest = [(node.end_byte, end)]
        pending += rest


def _whole(token: Node, start: int) -> Node | None:
    """The literal that a token opens, or the call of a function that is called where it is written."""
    if (node := token.parent) is None or node.type not in _FUNCTIONS:
        return node
    while node.parent and node.parent.type == "parenthesized_expression":
        node = node.parent
    if (call := node.parent) is None or call.type != "call_expression" or call.start_byte < start:
        return None
    return call.parent if call.parent and call.parent.type == "parenthesized_expression" else call


def _is_part(node: Node) -> bool:
    """Whether it is a member of another literal, which was then broken."""
    before = node.prev_sibling
    is_in_literal = node.parent is not None and node.parent.type in ("pair", "array", "ERROR")
    return is_in_literal and before is not None and before.type in (",", ":", "[")


class _LiteralReader:
    """Of one literal. What is not data is added to `code`, since it may hold further literals."""

    def __init__(self, reads_calls: bool) -> None:
        self.code: list[Node] = []
        self._reads_calls = reads_calls
        self._names: dict[str, Any] = {}
        self._has_copies = False

    def json(self, node: Node, *, parts: bool) -> str | None:
        if node.type == "arguments":  # Of JSON.parse.
            return _string(node.named_children[0]) if node.named_children else None
        if node.type not in (*_COLLECTIONS, "call_expression", "parenthesized_expression"):
            return None
        data = self._value(node) if parts or not _is_part(node) else None
        data = as_tree(data) if self._has_copies else data
        is_data = isinstance(data, dict | list) and (_has_value(data) or not self._reads_calls)
        return _json(data) if is_data else None

    def _value(self, node: Node) -> Any:
        if node.type == "object":
            return dict(filter(None, map(self._member, node.named_children)))
        if node.type == "array":
            return list(self._items(node))
        if (string := _string(node)) is not None:
            return string
        number, sign = node, ""
        if node.type == "unary_expression" and node.children[0].type in ("-", "+"):
            number, sign = node.children[-1], node.children[0].type.strip("+")
        if number.type == "number":
            return _JsonNumber(sign + digits) if (digits := _number(_text(number))) else None
        if node.type == "identifier":
            return self._names.get(_text(node))
        if self._reads_calls and node.type == "parenthesized_expression":
            return self._value(_inner(node))
        if self._reads_calls and node.type in ("call_expression", "new_expression"):
            names, known = self._names, len(self.code)
            try:
                return self._call(node)
            except _NotData:
                del self.code[known:]
            finally:
                self._names = names
        self.code.append(node)
        return _CONSTANTS.get(_text(node)) if node.end_byte - node.start_byte <= len("false") else None

    def _member(self, node: Node) -> tuple[str, Any] | None:
        """Nothing for a method, a spread or a computed key."""
        if node.type == "shorthand_property_identifier":
            return _text(node), self._names.get(_text(node))
        if node.type == "pair" and (key := node.children[0]).type != "computed_property_name":
            return unquote(_text(key)) if key.type == "string" else _text(key), self._value(node.children[-1])
        self.code.append(node)
        return None

    def _items(self, array: Node) -> Iterator[Any]:
        """A comma that follows no value stands for a hole."""
        is_filled = False
        for child in array.children:
            if child.type == ",":
                yield from () if is_filled else [None]
                is_filled = False
            elif child.is_named and child.type != "comment":
                yield self._value(child)
                is_filled = True

    # Nuxt 2 and SvelteKit write what comes twice as a variable of a function that only puts data together.

    def _call(self, node: Node) -> Any:
        called, listed = _inner(_children(node)[0]), _children(node)[-1]
        given = _children(listed) if listed.type == "arguments" else []
        if any(it.type == "spread_element" for it in given):
            raise _NotData
        if called.type in _FUNCTIONS:
            return self._result(called, given)
        name = _text(called) if called.end_byte - called.start_byte < 20 else ""
        if name not in _BUILT_IN:
            raise _NotData
        match name, list(map(self._value, given)):
            case ("Array", [_JsonNumber()]) | ("Set", []):
                return []
            case ("Object.create", [None]) | ("Map", []):
                return {}
            case "Object.create", [None, dict(members)]:
                return {key: it.get("value") for key, it in members.items() if isinstance(it, dict)}
            case "Object.assign", [dict(first), dict(second)] if not first:
                return second
            case "Date", [_JsonNumber(time)]:
                return iso_time(time)
            case ("Date" | "URL", [str(value)]) | ("Set", [list(value)]):
                return value
            case "Map", [list(pairs)]:
                return {it[0]: it[1] for it in pairs if _is_pair(it)}
        raise _NotData

    def _result(self, function: Node, given: list[Node]) -> Any:
        *_, listed, body = _children(function)
        names = _children(listed) if listed.type == "formal_parameters" else [listed]
        *statements, last = _children(body) or [body] if body.type == "statement_block" else [body]
        if body.type == "statement_block":
            if last.type != "return_statement" or not _children(last):
                raise _NotData
            last = _children(last)[0]
        if any(it.type != "identifier" for it in names):
            raise _NotData
        texts = list(map(_text, names))
        own = dict(zip(texts, list(map(self._value, given)), strict=False))
        self._names, self._has_copies = dict.fromkeys(texts) | own, True
        for statement in statements:
            if statement.type not in _STATEMENTS:
                raise _NotData
            for part in _children(statement):
                if part.type == "variable_declarator" and _children(part)[0].type == "identifier":
                    self._names[_text(_children(part)[0])] = self._value(_children(part)[-1])
                else:
                    self._change(part)
        return self._value(last)

    def _change(self, node: Node) -> Any:
        """By ``a.key = …``, ``a[0] = …``, ``a.add(…)`` or ``a.set(…)``. Gives what is changed."""
        if node.type == "identifier":
            return self._value(node)
        is_assigned = node.type == "assignment_expression"
        if not (is_assigned or node.type == "call_expression"):
            raise _NotData
        target, given = _children(node)[0], _children(node)[-1]
        if target.type not in ("member_expression", "subscript_expression"):
            raise _NotData
        holder, name = self._change(_children(target)[0]), _children(target)[-1]
        key = _text(name) if target.type == "member_expression" else self._value(name)
        match holder, key, [self._value(it) for it in ([given] if is_assigned else _children(given))]:
            case dict(), str(), [value] if is_assigned:
                holder[key] = value
            case list(), _JsonNumber(), [value] if (
                key.isdecimal() and float(key) < len(holder) + _LONGEST_GAP
            ):
                holder += [None] * (int(key) + 1 - len(holder))
                holder[int(key)] = value
            case list(), "add", [value]:
                holder.append(value)
            case dict(), "set", [str(key), value]:
                holder[key] = value
            case _:
                raise _NotData
        return holder


def _children(node: Node) -> list[Node]:
    return [it for it in node.named_children if it.type != "comment"]


def _inner(node: Node) -> Node:
    return _inner(_children(node)[0]) if node.type == "parenthesized_expression" else node


def _is_pair(data: Any) -> bool:
    return isinstance(data, list) and len(data) == 2 and isinstance(data[0], str)


def _has_value(data: Any) -> bool:
    if isinstance(data, dict | list):
        return any(map(_has_value, data.values() if isinstance(data, dict) else data))
    return data is not None


def _json(data: Any) -> str:
    if isinstance(data, dict):
        return "{" + ",".join(f"{json.dumps(key)}:{_json(it)}" for key, it in data.items()) + "}"
    if isinstance(data, list):
        return "[" + ",".join(map(_json, data)) + "]"
    return data if isinstance(data, _JsonNumber) else json.dumps(data)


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
        if code := match[1] or match[2] or match[3] or match[4]:
            return chr(int(code, 8 if match[4] else 16))
        return _CONTROLS.get(match[5], match[5])

    return (
        _ESCAPE.sub(character, string[1:-1])
        .encode("utf-16", "surrogatepass")
        .decode("utf-16", "surrogatepass")
    )

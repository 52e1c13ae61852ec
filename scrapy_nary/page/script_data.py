"""The data that a script writes out: JSON, JavaScript literals and Next.js chunks. No code is run."""

import html
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from scrapy_nary.page.js_literal import COMMENT, SKIPPED, STRING, as_json, unquote

_OBJECT = rf"\{{\s*+(?:(?:{COMMENT})\s*+)*+(?:[\"']|[\w$]++\s*+:)"
_OPENING = rf"(?:\[\s*+){{0,9}}+{_OBJECT}|(?:\[\s*+){{1,9}}+[\"'\d/-]"
_START = re.compile(
    rf"{SKIPPED}|(?:\A|[=(,:?|]|\breturn)\s*+(?P<literal>)(?={_OPENING})|JSON\.parse\(\s*(?P<quoted>{STRING})",
    re.DOTALL,
)
_BRACKET = re.compile(rf"{SKIPPED}|(?P<opens>[\[{{])|(?P<closes>[\]}}])", re.DOTALL)
_NAME_BEFORE = re.compile(r"""([\w$]+)["'\]\s]*[=(:]\s*\Z""")
_CHUNK = re.compile(rf"__next_f\.push\(\[\s*1\s*,\s*({STRING})", re.DOTALL)
_CHUNK_ROW = re.compile(rb"([\da-f]*):(?:T([\da-f]+),)?")
_ENCODED = re.compile(r"[\s\[]*+\{\s*+&(?:quot|#34|#x22);")
_REREADINGS = 4  # How often a script may be read in all, in search of literals inside others.


class ScriptValue(NamedTuple):
    """An object or array, and the variable, key or function that it is given to, if any."""

    name: str
    data: Any


def script_data(
    *scripts: str, numbers_as_text: bool = False, decoder: json.JSONDecoder | None = None, parts: bool = True
) -> list[ScriptValue]:
    """The objects and arrays in the texts of a page's scripts, in order.

    Next.js may end a chunk anywhere, so its chunks are joined, and their data comes last.
    What only running the code would tell, such as a variable's value, is null.
    Without `parts`, the members of a literal that cannot be read are left out with it.
    """
    number = str if numbers_as_text else None
    decoder = decoder or json.JSONDecoder(strict=False, parse_int=number, parse_float=number)
    found: list[ScriptValue] = []
    chunks: list[str] = []
    for text in scripts:
        if its := _CHUNK.findall(text):
            chunks += map(unquote, its)
        else:
            found += _literals(html.unescape(text) if _ENCODED.match(text) else text, decoder, parts)
    return [*found, *_next_rows(chunks, decoder)]


def _literals(text: str, decoder: json.JSONDecoder, parts: bool) -> Iterator[ScriptValue]:
    text = re.sub(r"\A\s*(?:(?://|/\*)?\s*(?:<!\[CDATA\[|<!--)(?:\s*\*/)?)?", "", text)
    left, pending = _REREADINGS * len(text), [text]
    for code in pending:  # It grows by the functions and calls inside literals, whose data comes last.
        at = broken_end = 0
        while left > 0 and (match := _START.search(code, at)):
            start = at = match.end()
            if match["quoted"]:
                start, source = match.start(), unquote(match["quoted"])
            elif match["literal"] is not None and (parts or at >= broken_end or match[0][0] not in ",:"):
                source = code[start : _end_of_literal(code, start)]
            else:
                continue
            left -= len(source)
            data, inner = _decode(source, decoder)
            if isinstance(data, dict | list):
                name = _NAME_BEFORE.search(code, max(start - 60, 0), start)
                yield ScriptValue(name[1] if name else "", data)
                at += 0 if match["quoted"] else len(source)
                pending += inner
            elif not match["quoted"]:
                at, broken_end = at + 1, max(broken_end, at + len(source))


def _end_of_literal(text: str, start: int) -> int:
    depth = 0
    for match in _BRACKET.finditer(text, start):
        depth += (match.lastgroup == "opens") - (match.lastgroup == "closes")
        if not depth:
            return match.end()
    return len(text)


def _decode(source: str, decoder: json.JSONDecoder) -> tuple[Any, list[str]]:
    """The data, or None, and the code inside it."""
    with suppress(ValueError, RecursionError):
        return decoder.decode(source), []
    with suppress(ValueError, RecursionError):
        text, code = as_json(source)
        return decoder.decode(text), code
    return None, []


def _next_rows(chunks: Iterable[str], decoder: json.JSONDecoder) -> Iterator[ScriptValue]:
    """A row is ``id:JSON`` and a line break, or ``id:Tlength,text`` for a long text that others refer to."""
    stream = "".join(chunks).encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()
    rows, texts, at = [], {}, 0
    while at < len(stream):
        row = _CHUNK_ROW.match(stream, at)
        if row and row[2]:
            at = row.end() + int(row[2], 16)
            texts["$" + row[1].decode()] = stream[row.end() : at].decode(errors="replace")
            continue
        at = stream.find(b"\n", at) + 1 or len(stream)
        if row and stream[row.end() : row.end() + 1] in (b"[", b"{"):
            rows.append(stream[row.end() : at].decode(errors="replace"))
    for source in rows:
        with suppress(ValueError, RecursionError):
            yield ScriptValue("__next_f", _resolved(decoder.decode(source), texts))


def _resolved(data: Any, texts: dict[str, str]) -> Any:
    """React marks with ``$`` what is no plain text: a date, a long number, a reference, ``$`` itself."""
    if isinstance(data, list):
        return [_resolved(each, texts) for each in data]
    if isinstance(data, dict):
        return {key: _resolved(each, texts) for key, each in data.items()}
    if not isinstance(data, str) or not data.startswith("$"):
        return data
    return {"$": data[1:], "D": data[2:], "n": data[2:]}.get(data[1:2]) or texts.get(data)

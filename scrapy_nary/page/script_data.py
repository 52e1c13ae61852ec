"""The data that a script writes out: JSON, JavaScript literals and Next.js chunks. No code is run."""

import html
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from scrapy_nary.page.js_literal import literals, unquote

_CHUNK = re.compile(r"""__next_f\.push\(\[\s*1\s*,\s*("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')""", re.DOTALL)
_CHUNK_ROW = re.compile(rb"([\da-f]*):(?:T([\da-f]+),)?")
_ENCODED = re.compile(r"[\s\[]*+\{\s*+&(?:quot|#34|#x22);")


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
    try:
        candidates = [("", decoder.decode(text))]
    except (ValueError, RecursionError):
        candidates = [(name, _decode(source, decoder)) for name, source in literals(text, parts=parts)]
    yield from (ScriptValue(name, data) for name, data in candidates if isinstance(data, dict | list))


def _decode(source: str, decoder: json.JSONDecoder) -> Any:
    try:
        return decoder.decode(source)
    except (ValueError, RecursionError):
        return None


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

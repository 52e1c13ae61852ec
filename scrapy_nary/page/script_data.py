"""The data that a script writes out: JSON, JavaScript literals and frameworks' streams. No code is run."""

import html
import json
import re
from functools import partial
from typing import Any, NamedTuple

from scrapy_nary.page.framework_data import decoded, react_rows, stream_data
from scrapy_nary.page.js_literal import literals, unquote

_STRING = r"""\s*("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
_REACT, _ROUTER = "__next_f", "streamController"
# How a script adds a chunk to each stream.
_CHUNKS = {
    _REACT: re.compile(rf"__next_f\.push\(\[\s*1\s*,{_STRING}", re.DOTALL),
    "__FLIGHT_DATA": re.compile(rf"__FLIGHT_DATA[|=\[\]\s)]*\.push\({_STRING}", re.DOTALL),
    _ROUTER: re.compile(rf"streamController\.enqueue\({_STRING}", re.DOTALL),
}
_ENCODED = re.compile(r"[\s\[]*+\{\s*+&(?:quot|#34|#x22);")


class ScriptValue(NamedTuple):
    """An object or array, and the variable, key or function that it is given to, if any."""

    name: str
    data: Any


def is_chunk(script: str, *, reads_frameworks: bool = True) -> bool:
    """Whether it may have a part of a stream, which is read with the other parts."""
    return _REACT in script or (reads_frameworks and any(it.search(script) for it in _CHUNKS.values()))


def script_data(
    *scripts: str,
    numbers_as_text: bool = False,
    decoder: json.JSONDecoder | None = None,
    parts: bool = True,
    reads_frameworks: bool = True,
) -> list[ScriptValue]:
    """The objects and arrays in the texts of a page's scripts, in order.

    A stream may end a chunk anywhere, so its chunks are joined, and their data comes last.
    What only running the code would tell, such as a variable's value, is null.
    With `parts`, as for a search at any depth, the members of a literal that cannot be read are given, and
    a row of a stream that another holds is given only there.
    Rules that were written without `reads_frameworks` rely on references being null.
    """
    number = str if numbers_as_text else None
    decode = partial(_decode, decoder or json.JSONDecoder(strict=False, parse_int=number, parse_float=number))
    found: list[ScriptValue] = []
    streams: dict[str, list[str]] = {name: [] for name in (_CHUNKS if reads_frameworks else [_REACT])}
    for text in scripts:
        if name := next((it for it in streams if _CHUNKS[it].search(text)), None):
            streams[name] += map(unquote, _CHUNKS[name].findall(text))
            continue
        text = html.unescape(text) if _ENCODED.match(text) else text
        text = re.sub(r"\A\s*(?:(?://|/\*)?\s*(?:<!\[CDATA\[|<!--)(?:\s*\*/)?)?", "", text)
        if (data := decode(text)) is not None:
            found.append(ScriptValue("", decoded(data) if reads_frameworks else data))
            continue
        for name, source in literals(text, parts=parts, reads_frameworks=reads_frameworks):
            found.append(ScriptValue(name, decode(source)))
    for name, chunks in streams.items():
        text = "".join(chunks).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if text and name == _ROUTER:
            found.append(ScriptValue(name, stream_data(text, decode)))
        elif text:
            rows = react_rows(text.encode(), decode, follows=reads_frameworks, once=parts)
            found += (ScriptValue(name, it) for it in rows)
    return [it for it in found if isinstance(it.data, dict | list)]


def _decode(decoder: json.JSONDecoder, source: str) -> Any:
    try:
        return decoder.decode(source)
    except (ValueError, RecursionError):
        return None

"""The records of a JSON, JSON Lines or XML file, one at a time."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any, TextIO

from lxml import etree

from scrapy_nary.errors import TableError
from scrapy_nary.tables.delimited import open_text
from scrapy_nary.tables.header import Hints

MAX_RECORD_CHARACTERS = 1 << 24

Entry = tuple[str, Any]  # Its place in the file, and what is there.

_CHUNK = 1 << 16
_SPACE = re.compile(r"\s*")


def read_json(path: Path, hints: Hints, has_numbers: bool = False) -> Iterator[Entry]:
    """Read a list of objects, or objects that follow one another. By default, numbers stay text."""
    with open_text(path, hints) as file:
        stream = _JsonStream(file, path, has_numbers)
        in_list = stream.take("[")
        number = 0
        while not (stream.take("]") if in_list else stream.at_end()):
            number += 1
            yield f"{path}, row {number}", stream.value()
            if not stream.take(",") and in_list and stream.peek() != "]":
                raise stream.error("expecting ',' or ']'")
        if not stream.at_end():
            raise stream.error("there is more after the end of the list")
        if not number and not in_list and path.suffix.lower() == ".json":
            raise TableError(f"{path}: the file is empty; for no rows, write []")


class _JsonStream:
    """`json` reads a whole file at once; this feeds it one value at a time."""

    def __init__(self, file: TextIO, path: Path, has_numbers: bool) -> None:
        self._file, self._path = file, path
        self._text, self._position, self._lines_before = "", 0, 0
        self._decode = json.JSONDecoder(
            parse_float=Decimal if has_numbers else str,
            parse_int=int if has_numbers else str,
            object_pairs_hook=self._object,
            strict=False,
        ).raw_decode

    def peek(self) -> str:
        while True:
            if space := _SPACE.match(self._text, self._position):
                self._position = space.end()
            if self._position < len(self._text) or not self._read_more():
                return self._text[self._position : self._position + 1]

    def at_end(self) -> bool:
        return not self.peek()

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self._position += found
        return found

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, self._position = self._decode(self._text, self._position)
            except RecursionError:
                raise self.error("values are nested too deeply") from None
            except json.JSONDecodeError as error:
                if len(self._text) > MAX_RECORD_CHARACTERS or not self._read_more():
                    self._position = error.pos
                    raise self.error(error.msg.lower().removesuffix(" at")) from error
            else:
                return value

    def error(self, cause: str) -> TableError:
        line = self._lines_before + self._text.count("\n", 0, self._position) + 1
        return TableError(
            f'{self._path}:{line}: not valid JSON: {cause}; rows look like [{{"name": "Lamp"}}]'
        )

    def _read_more(self) -> bool:
        if more := self._file.read(max(_CHUNK, len(self._text) - self._position)):
            self._lines_before += self._text.count("\n", 0, self._position)
            self._text, self._position = self._text[self._position :] + more, 0
        return bool(more)

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        values = dict(pairs)
        if len(values) < len(pairs):
            raise self.error("a key is there twice in one object")
        return values


def read_xml(path: Path, *, is_whole: bool = False) -> Iterator[Entry]:
    """Read what `XmlExporter` writes: each child of the root is a row, and its children are columns.

    Unless it is read whole, an object in a column is just its text.
    """
    value = _whole_value if is_whole else _value
    with path.open("rb") as file:
        try:
            for _, item in etree.iterparse(file, resolve_entities=False, remove_comments=True):
                if (root := item.getparent()) is not None and root.getparent() is None:
                    fields = item.iterchildren(etree.Element)
                    yield f"{path}:{item.sourceline}", {it.get("name", it.tag): value(it) for it in fields}
                    item.clear()
                    del root[: root.index(item)]
        except etree.XMLSyntaxError as error:
            raise TableError(f"{path}:{error.lineno}: not well-formed XML: {error.msg}") from error


def _whole_value(field: etree._Element) -> Any:
    parts = [(it.get("name", it.tag), _whole_value(it)) for it in field.iterchildren(etree.Element)]
    if any(name != "value" for name, _ in parts):
        return dict(parts)
    return [it for _, it in parts] or field.text


def _value(field: etree._Element) -> str | list[str]:
    return ["".join(value.itertext()) for value in field.iterchildren("value")] or "".join(field.itertext())

"""The lines of a CSV or TSV file, in the encoding and with the separator that it was saved with."""

import csv
import io
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes

from scrapy_nary.errors import TableError
from scrapy_nary.tables.cells import unguard_formula
from scrapy_nary.tables.header import SAMPLE_ROWS, Hints, Line, filled, find_header

logger = logging.getLogger(__name__)

_SAMPLE_BYTES = 1 << 20
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp1251"]
# In a small file these pass for one another. Only the page that the values came from tells them apart.
_MORE_ENCODINGS = ["cp1250", "cp1253", "cp1254", "cp932", "cp949", "cp950", "gb18030"]
_ADVICE = 'save it as "CSV UTF-8"'
_SEPARATORS = "\t;,|"
_ONE_COLUMN = "\x1f"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_COMMENT_LINE = re.compile(r"# [^,;\t]*: |```")


@contextmanager
def open_text(path: Path, hints: Hints) -> Iterator[TextIO]:
    with path.open("rb") as binary:
        encoding = _encoding(binary.read(_SAMPLE_BYTES), path, hints)
    if not hints.source and not encoding.startswith("utf"):
        logger.warning("%s: read as %s; if its letters come out wrong, %s", path, encoding, _ADVICE)
    try:
        with path.open(encoding=encoding, newline="") as file:
            yield file
    except UnicodeError as error:
        raise TableError(f"{path}: its encoding changes part of the way through; {_ADVICE}") from error


def _encoding(sample: bytes, path: Path | str, hints: Hints) -> str:
    if len(sample) == _SAMPLE_BYTES:  # Do not end inside a character.
        sample = sample.rpartition(b"\n" if b"\n" in sample else b",")[0]
    allowed = _ENCODINGS + _MORE_ENCODINGS if hints.source else _ENCODINGS
    readings = from_bytes(sample, cp_isolation=allowed, threshold=1, preemptive_behaviour=False)
    letters = set(hints.source)
    reading = min(readings, key=lambda it: _misfit(it.could_be_from_charset, str(it), letters), default=None)
    if reading is None:
        raise TableError(f"{path}: is not text in an encoding that spreadsheets write; {_ADVICE}")
    return "utf_8_sig" if "utf_8" in reading.could_be_from_charset else reading.encoding


def _misfit(encodings: list[str], text: str, letters: set[str]) -> tuple[bool, float]:
    foreign = [letter for letter in set(text) if not letter.isascii() and not letter.isspace()]
    off_page = sum(letter not in letters for letter in foreign) / max(len(foreign), 1)
    return not any(name.startswith("utf") for name in encodings), off_page


def read_lines(path: Path, hints: Hints) -> Iterator[Line]:
    with open_text(path, hints) as file:
        yield from _lines(file, str(path), hints)


def sent_lines(content: bytes | str, name: str, hints: Hints) -> Iterator[Line]:
    if isinstance(content, bytes):
        try:
            content = content.decode(_encoding(content[:_SAMPLE_BYTES], name, hints))
        except UnicodeError as error:
            raise TableError(f"{name}: its encoding changes part of the way through") from error
    return _lines(io.StringIO(content, newline=""), name, hints)


def _lines(file: TextIO, name: str, hints: Hints) -> Iterator[Line]:
    head = list(islice(file, SAMPLE_ROWS * 4))
    comments = len(list(takewhile(_COMMENT_LINE.match, head)))
    head[:comments] = "\n" * comments
    if head and (declared := _SEPARATOR_LINE.fullmatch(head[0])):
        separator, head[0] = declared[1], "\n"
    else:
        separator = (
            "\t" if name.lower().endswith(".tsv") and "\t" in "".join(head) else _separator(head, hints)
        )
    return _split(chain(head, file), separator, name)


def _split(text: Iterable[str], separator: str, name: str) -> Iterator[Line]:
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for row in reader:
            cells = [unguard_formula(cell).strip() for cell in row]
            if any(cells) and cells != ["```"]:  # A code fence comes along with copied text.
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        if "limit" in str(error):
            cause = f"a cell is longer than the limit of {csv.field_size_limit():,} characters"
            raise TableError(f"{name}:{number}: {cause}, or its closing quote is missing") from error
        raise TableError(
            f"{name}:{number}: a quoted value does not end where its cell does; "
            'put the whole value in quotes and double each quote inside it: "say ""hi"""'
        ) from error


def _separator(head: list[str], hints: Hints) -> str:
    """The separator under which the first lines look most like a table."""
    fits = {separator: _fit(head, separator, hints) for separator in _SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    return best if fits[best] else _ONE_COLUMN


def _fit(head: list[str], separator: str, hints: Hints) -> tuple[float, ...]:
    lines: list[Line] = []
    with suppress(TableError):  # The sample may end inside a quoted cell.
        lines.extend(islice(_split(head, separator, ""), SAMPLE_ROWS))
    if not lines:
        return ()
    index = find_header(lines, hints)
    number, header = lines[index]
    if len(header) == 1:
        return ()
    widths = Counter(len(cells) for _, cells in lines[index:])
    if index and len(lines[index - 1][1]) == 1 and number == lines[index - 1][0] + 1:
        # A title straight above the header, or one column whose values hold the separator?
        line = head[number - 1].strip()
        if not hints.names_in(header) and (
            widths[len(header)] == 1 or (hints.is_copied(line) if hints.source else f"{separator} " in line)
        ):
            return ()
    regular = widths[len(header)] / (len(lines) - index)
    return hints.names_in(header), regular, len(filled(header)) > 1, -index, min(len(header), 3)

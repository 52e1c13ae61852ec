"""Examples: saved pages, each with the rows wanted from it."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import Any

from scrapy.http import Response

from scrapy_nary.errors import TableError, TrainingError
from scrapy_nary.page.document import PAGE_SUFFIXES, ClientResponse, Document, Element, PageSource, parse
from scrapy_nary.tables.cells import LIST_SEPARATOR, Cell, fold
from scrapy_nary.tables.reader import JSON_SUFFIXES, Table, from_records, read_table

MAX_LABEL_ROWS = 20_000
MAX_COLUMNS = 200
LABEL_SUFFIXES = (".csv", ".tsv", ".xlsx", ".json", ".jsonl")
_OTHER_SHEETS = (".xls", ".xlsm", ".xlsb", ".ods", ".numbers")
_PAGE_TYPES = (Document, Response, ClientResponse, bytes, str, os.PathLike)

LabelSource = Iterable[Mapping[str, Any]] | str | os.PathLike[str] | None


@dataclass(frozen=True, slots=True)
class Label:
    """One wanted row. `place` is like "a.csv:3".

    A column that is None is missing from the record; one that is left out is not labelled yet.
    `pins` holds the element that was clicked for a value, if known, and `readings` how it was read.
    """

    values: Mapping[str, Cell]
    place: str
    pins: Mapping[str, Element] = field(default_factory=dict)
    readings: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Example:
    """A page and its labels, which `source` names. `rows` is None for a page that has no labels.

    `json` is the tree of the page's JSON, if some pins are in it.
    """

    document: Document
    rows: tuple[Label, ...] | None
    source: str
    rejected: tuple[Mapping[str, str | None], ...] = ()
    json: Element | None = None

    def on(self, document: Document, copies: Mapping[Element, Element]) -> "Example":
        """The labels on a copy of the page. A pin is kept if it is among `copies`."""
        rows = self.rows and tuple(
            replace(label, pins={column: copies[pin] for column, pin in label.pins.items() if pin in copies})
            for label in self.rows
        )
        return replace(self, document=document, rows=rows)


def columns_of(examples: Iterable[Example]) -> list[str]:
    return list({column: None for it in examples for label in it.rows or () for column in label.values})


def read_examples(folder: str | os.PathLike[str], *, columns: Sequence[str] = ()) -> list[Example]:
    """Read each page of a folder with the label file of the same name. `columns` fixes their spelling."""
    pairs, strays = pair_files(Path(folder))
    if not any(labels for _, labels in pairs):
        found = f"{strays[0].name} is beside no page of that name" if strays else "there are no labels"
        raise TrainingError(f"{folder}: {found}; save a page as NAME.html, and its rows as NAME.csv")
    examples = from_pairs(pairs, columns=columns)
    for stray in strays:
        _refuse_if_labels(stray, columns_of(examples))
    return examples


def pair_files(folder: Path) -> tuple[list[tuple[Path, Path | None]], list[Path]]:
    """The pages of a folder, each with its label file, and the files of rows that have no page."""
    try:
        files = sorted(it for it in folder.iterdir() if it.is_file() and not it.name.startswith((".", "~$")))
    except OSError as error:
        raise TrainingError(f"{folder}: {error.strerror}; name a folder of pages and label files") from error
    pages = [it for it in files if it.suffix.lower() in PAGE_SUFFIXES]
    owners = defaultdict(list)
    for page in pages:
        for key in {page.name, page.stem, fold(page.stem)}:
            owners[key].append(page)
    labels: dict[Path, Path] = {}
    strays = []
    for file in (it for it in files if it.suffix.lower() in LABEL_SUFFIXES):
        found = [it for it in owners[file.stem] if file.stem in (it.stem, it.name)] or owners[fold(file.stem)]
        if not found:
            strays.append(file)
        elif len(found) > 1:
            raise TrainingError(f"{file}: could label {found[0].name} or {found[1].name}; rename one of them")
        elif (other := labels.setdefault(found[0], file)) != file:
            raise TrainingError(f"{found[0]}: has two label files, {other.name} and {file.name}; keep one")
    for file in files:
        if file.suffix.lower() in _OTHER_SHEETS and any(page not in labels for page in owners[file.stem]):
            raise TableError(f"{file}: this kind of spreadsheet cannot be read; save it as .xlsx or .csv")
    return [(page, labels.get(page)) for page in pages], strays


def _refuse_if_labels(file: Path, columns: Sequence[str]) -> None:
    """Other files, such as a wrapper, may share the folder. Labels must not be left out in silence."""
    with suppress(TableError):
        if set(read_table(file, columns=columns).columns) >= set(columns) > set():
            raise TrainingError(
                f"{file}: has the labels' columns, but there is no page {file.stem}.html; "
                "add the page, or move the file out of the folder"
            )


def from_pairs(
    pairs: Iterable[tuple[PageSource, LabelSource]], *, columns: Sequence[str] = ()
) -> list[Example]:
    """Make examples of pages and their rows: dicts, the path of a label file, or None for no labels."""
    known = dict.fromkeys(columns)
    examples, headers, texts = [], {}, {}
    for number, pair in enumerate(pairs, 1):
        document, rows = _unpack(pair, number)
        if rows is None:
            examples.append(Example(document, None, document.name))
            continue
        if isinstance(rows, str | os.PathLike):
            source, text = str(rows), _all_text(document)
            table = read_table(rows, columns=list(known), source=text)
            is_sheet = Path(rows).suffix.lower() not in JSON_SUFFIXES
        else:
            source, text, is_sheet = f"the labels of {document.name}", "", False
            table = from_records(((f"{source}, row {n}", it) for n, it in enumerate(rows, 1)), list(known))
        example = Example(document, _labels(table, source, text if is_sheet else ""), source)
        examples.append(example)
        if names := columns_of([example]):
            headers[source], texts[source] = (names, is_sheet), text
            known.update(dict.fromkeys(names))
    _require_headers(headers, texts)
    _check_columns(headers)
    return _with_same_columns(examples, list(known))


def _unpack(pair: Any, number: int) -> tuple[Document, LabelSource]:
    if not isinstance(pair, tuple | list) or len(pair) != 2 or not isinstance(pair[0], _PAGE_TYPES):
        raise TrainingError(f'example {number}: give (page, rows), such as (html, [{{"name": "Lamp"}}])')
    page, rows = pair
    if isinstance(page, str) and "<" not in page:
        raise TrainingError(f"example {number}: {page[:60]!r} is not HTML; give a file as a pathlib.Path")
    if hasattr(rows, "notna"):
        rows = _rows_of_frame(rows, f"example {number}")
    elif hasattr(rows, "to_dicts"):  # Polars.
        rows = rows.to_dicts()
    return parse(page, f"page {number}"), [rows] if isinstance(rows, Mapping) else rows


def _rows_of_frame(frame: Any, place: str) -> list[dict[str, Any]]:
    """The rows of a pandas DataFrame, or a Series as one row. An index with a name is a column."""
    if frame.ndim == 1:
        frame = frame.to_frame().T
    elif all(frame.index.names):
        frame = frame.reset_index([name for name in frame.index.names if name not in frame.columns])
    if not frame.columns.is_unique:
        raise TableError(f"{place}: two columns of the DataFrame have one name; give each its own")
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def _all_text(document: Document) -> str:
    root = document.root
    return "".join("".join([*root.itertext(), *(f"<{it}>" for it in root.xpath("//@*"))]).split())


def _labels(table: Table, source: str, page_text: str) -> tuple[Label, ...]:
    rows = list(islice(table.rows, MAX_LABEL_ROWS + 1))
    if len(rows) > MAX_LABEL_ROWS:
        raise TableError(f"{source}: has more than the limit of {MAX_LABEL_ROWS:,} rows; a few are enough")
    if rows and len(rows[-1].values) > MAX_COLUMNS:
        raise TableError(f"{source}: has more than the limit of {MAX_COLUMNS} columns")
    return tuple(
        Label({name: _unjoined(cell, page_text) for name, cell in row.values.items()}, row.place)
        for row in rows
    )


def _unjoined(cell: Cell, page_text: str) -> Cell:
    """A sheet holds a list as "a | b". It is one value only if the page writes it like that."""
    if not page_text or not isinstance(cell, str) or LIST_SEPARATOR not in cell:
        return cell
    return cell if "".join(cell.split()) in page_text else tuple(cell.split(LIST_SEPARATOR))


def _require_headers(headers: Mapping[str, tuple[list[str], bool]], texts: Mapping[str, str]) -> None:
    """Where two files differ in most names, the one whose names are values of its own page is at fault."""
    for source, (names, is_sheet) in headers.items():
        copied = [key for name in names if is_sheet and (key := "".join(name.split())) in texts[source]]
        for other, (its, _) in headers.items() if 2 * len(copied) > len(names) else ():
            if 2 * len(set(names) & set(its)) < len(names) and any(it not in texts[other] for it in copied):
                raise TableError(
                    f"{source}: seems to have no header, as its first row ({', '.join(names)[:100]}) is text "
                    "of its page; start each label file with the same row of column names"
                )


def _check_columns(headers: Mapping[str, tuple[list[str], bool]]) -> None:
    """A JSON row may leave out what is missing. Otherwise a column that one file lacks is a slip."""
    first_seen: dict[str, str] = {}
    for source, (names, _) in headers.items():
        for name in names:
            first_seen.setdefault(name, source)
    for source, (names, is_sheet) in reversed(list(headers.items())):
        for lacking in (name for name in first_seen if name not in names):
            other = first_seen[lacking]
            own = [name for name in names if name not in headers[other][0]]
            if near := get_close_matches(lacking, own, n=1, cutoff=0.6 if is_sheet else 0.8):
                raise TableError(f"{source}: has {near[0]!r} where {other} has {lacking!r}; use one name")
            if is_sheet:
                raise TableError(
                    f"{source}: has no column {lacking!r}, which {other} has (its own are "
                    f"{', '.join(names)}); give both the same header, with empty cells for missing values"
                )


def _with_same_columns(examples: list[Example], known: list[str]) -> list[Example]:
    """Give every row every column. A column with a list anywhere has lists everywhere."""
    labels = [label for example in examples for label in example.rows or ()]
    used = set(columns_of(examples))
    lists = {name for label in labels for name, cell in label.values.items() if isinstance(cell, tuple)}

    def whole(label: Label) -> Label:
        cells = {name: label.values.get(name) for name in known if name in used}
        wrapped = {name: (cell,) for name, cell in cells.items() if name in lists and isinstance(cell, str)}
        return Label(cells | wrapped, label.place)

    return [replace(it, rows=tuple(map(whole, it.rows))) if it.rows else it for it in examples]

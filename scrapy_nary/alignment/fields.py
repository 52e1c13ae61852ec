"""The fields of like records: every text and attribute that they have in the same place. None is pruned."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice, takewhile
from operator import is_not
from typing import Literal, NamedTuple, cast

from scrapy_nary.alignment.aligner import Aligner, PlaceAligner, Role
from scrapy_nary.alignment.cents import cents_reading
from scrapy_nary.alignment.cuts import cut
from scrapy_nary.alignment.grids import column_of, row_of, time_column
from scrapy_nary.alignment.lines import Line, Lines
from scrapy_nary.alignment.records import RecordFinder, RecordSet
from scrapy_nary.alignment.site import DATE, RATING_CLASS, is_struck
from scrapy_nary.alignment.texts import Texts, count_own_texts, has_own_text, has_words
from scrapy_nary.page.document import Element
from scrapy_nary.page.grid import Grid
from scrapy_nary.page.index import PageIndex, TextPlace
from scrapy_nary.page.labels import HEADING_TAGS, as_label
from scrapy_nary.page.readings import IMAGE, LAZY_ATTRIBUTES, WITHOUT, flat_reader, reader
from scrapy_nary.page.signature import step
from scrapy_nary.page.text import collapse

# Where a field stands, from the record's seed. The names are those of a route's scope.
Relation = Literal["inside", "within", "after", "above", "column", "row", "up", "page", "json"]

_ATTRIBUTES = ("href", "data-href", "datetime", "content", "title", "alt", "aria-label")
_BACKGROUND = r"""url\(\s*['"]?(?!data:)([^'")\s]+)"""
_MAX_TEXTS = 60  # In one value.
_MAX_TWINS = 8
_HEADING_LEVELS = 6
_CELL_LEVELS = 3  # How deep in a cell a record may be.
_MAX_HEADERS = 3
_MAX_HEADING_TEXTS = 12
_DAY_OR_YEAR = re.compile(rf"(?:\w+,? )?(?:{DATE})|(?:\w+ )?(?:19|20)\d\d")


class FieldValue(NamedTuple):
    """A record's value in one field, and the element that it is read from."""

    page: PageIndex
    element: Element
    reading: str
    value: str

    @property
    def place(self) -> TextPlace:
        return self.page.place(self.element, self.reading, self.value)


@dataclass(eq=False)
class Field:
    """`cells` has one for each record that has a value, by the record's number.

    `regexp` cuts the value out of a text that also has a label. `label` is what the page
    calls the field, if that is known. A field that `joins` others is the whole text of an element whose
    parts are fields too; it `is_prose` if those parts mean little alone. `items` are the further items of
    the list inside the records that the field is the first item of, or lies in. A field that is
    cut from a text with several values has that text's field as its `whole`. One that its regexp
    picks from among lines, or like siblings, has a `line`.
    """

    cells: dict[int, FieldValue]
    relation: Relation
    label: str = ""
    regexp: str = ""
    joins: bool = False
    is_prose: bool = False
    items: Sequence[Element] = ()
    whole: "Field | None" = None
    line: Line | None = None

    @cached_property
    def first(self) -> FieldValue:
        return next(iter(self.cells.values()))

    @cached_property
    def values(self) -> Counter[str]:
        return Counter(cell.value for cell in self.cells.values())

    @property
    def reading(self) -> str:
        return self.first.reading


def fields_of(
    finder: RecordFinder,
    records: RecordSet,
    *,
    readings: Sequence[str] = (),
    by_place: bool = False,
    as_columns: bool = False,
) -> list[Field]:
    """The records' own fields in page order, then those that they share with their group or page.

    Every element is also read in the ways of `readings`. With `by_place`, elements are lined up by their
    order and not by their looks. With `as_columns`, lines are told apart by what they say, and raised cents
    get their point.
    """
    reader = FieldReader(finder, readings, by_place=by_place, as_columns=as_columns)
    seeds = {number: record.seed for number, record in enumerate(records.records)}
    if records.layout == "detail":
        scripts = {number: record.page.view.json for number, record in enumerate(records.records)}
        fields = _joined(
            finder,
            [*reader.read(Role(seeds), "page"), *reader.read(Role(scripts), "json")],
            any_tag=as_columns,
        )
        return [*reader.titles(records), *fields]
    if records.layout in ("rotated", "cross"):
        return [*reader.in_grid(records), *(reader.titles(records) if as_columns else ())]
    fields = list(reader.read(Role(seeds), "inside", stops=frozenset(seeds.values())))
    if as_columns:
        fields = [_as_heading(records, it) for it in fields]
    if records.layout == "flat":
        fields += _read(finder, Role(seeds), "tail", "inside")
        parts = {number: it.parts[1:] for number, it in enumerate(records.records)}
        if as_columns:
            fields += _loose_lines(finder, parts)
            parts = {number: tuple(it for it in some if it.tag != "br") for number, some in parts.items()}
        for slot in reader.aligner.slots(parts):
            fields += [*reader.read(slot, "after"), *_read(finder, slot, "tail", "after")]
    return [*_joined(finder, fields, any_tag=as_columns), *reader.shared(records), *reader.titles(records)]


def _as_heading(records: RecordSet, field: Field) -> Field:
    """A heading that opens each page's first record and some later ones holds for those between."""
    cells, every = field.cells, records.records
    if (
        field.first.element.tag not in HEADING_TAGS
        or field.reading != "text"
        or len(cells) > 0.7 * len(every)
    ):
        return field
    firsts = {it.page: number for number, it in reversed(list(enumerate(every)))}
    opens = all(it.page.spans[it.element][0] == it.page.spans[every[n].seed][0] for n, it in cells.items())
    # In the others, a heading of its rank or above would be their title, and this one a title too.
    ranks = HEADING_TAGS[: HEADING_TAGS.index(field.first.element.tag) + 1]
    others = [it.seed for number, it in enumerate(every) if number not in cells]
    is_title = any(next(it.iter(*ranks), None) is not None for it in others) or not all(
        next(every[n].seed.iter(*HEADING_TAGS[len(ranks) :], "a"), None) is not None for n in cells
    )
    if is_title or not (opens and len(cells) > len(firsts) and cells.keys() >= set(firsts.values())):
        return field
    filled: dict[int, FieldValue] = {}
    for number in range(len(every)):
        filled[number] = cells.get(number) or filled[number - 1]
    return replace(field, cells=filled, relation="above")


def _without_heading(field: Field) -> Field:
    """The heading that opens a section in every record names its text, and is no part of it."""
    firsts = [it.page.nodes[it.page.spans[it.element][0]] for it in field.cells.values()]
    label = firsts[0].text
    if (
        field.regexp
        or len(firsts) < 2
        or any(it.text != label or it.holder.tag not in HEADING_TAGS for it in firsts)
    ):
        return field
    regexp = rf"^(?:{re.escape(label)}\s)?(.+)$".replace(r"\ ", r"\s")
    cells = {n: it._replace(value=it.value.removeprefix(f"{label} ")) for n, it in field.cells.items()}
    return replace(field, cells=cells, label=as_label(label), regexp=regexp)


def _loose_lines(finder: RecordFinder, parts: Mapping[int, Sequence[Element]]) -> Iterator[Field]:
    """Those after the ``<br>`` elements among each record's parts."""
    read = flat_reader("tail")
    breaks = {n: [it for it in some if it.tag == "br" and has_words(read(it))] for n, some in parts.items()}
    if not (texts := [list(map(read, some)) for some in breaks.values() if some]):
        return
    for line in Lines(texts).one_by_one():
        cells, find = {}, re.compile(line.regexp).search
        for number, some in breaks.items():
            found = [(it, match[1]) for it in some if (match := find(read(it)))]
            if found := found[line.nth - 1 : line.nth] if line.nth else found:
                value = " ".join(text for _, text in found)
                cells[number] = FieldValue(finder.site.page_of[some[0]], found[0][0], "tail", value)
        yield from [Field(cells, "after", line.label, line.regexp, line=line)] * bool(cells)


def _joined(finder: RecordFinder, fields: Sequence[Field], *, any_tag: bool) -> list[Field]:
    """A field that some records wrap in other elements, or have elsewhere, is still one field."""
    for depth in 2, 1:
        alike: dict[object, list[Field]] = defaultdict(list)
        for field in fields:
            line = [field.first.element, *islice(field.first.element.iterancestors(), depth - 1)]
            label = field.label if depth == 2 else ""
            if not field.line and (label or line[0].tag == "h1" or any(map(finder.site.marks, line))):
                marks = [(it.tag, finder.site.marks(it)) for it in line]
                if any_tag and marks[0][1]:
                    marks[0] = "", marks[0][1]
                alike[field.relation, field.reading, label, is_struck(line[0]), *marks].append(field)
        twins: dict[Field, list[Field]] = {}
        for some in (it for it in alike.values() if len(it) > 1):
            twins.update(_twins(some, is_strict=depth == 1))
        gone = {twin for some in twins.values() for twin in some[1:]}
        fields = [_as_one(finder, twins[it]) if it in twins else it for it in fields if it not in gone]
    return list(fields)


def _twins(fields: Sequence[Field], *, is_strict: bool) -> dict[Field, list[Field]]:
    """Sets of like fields of which no record has two. If `is_strict`, all must be one set."""
    sets: list[tuple[set[int], list[Field]]] = []
    for field in fields:
        free = (it for it in sets[:_MAX_TWINS] if it[0].isdisjoint(field.cells))
        if not (joined := next((it for it in free if not _are_in_two_boxes(field, it[1][0])), None)):
            sets.append(joined := (set(), []))
        joined[0].update(field.cells)
        joined[1].append(field)
    if is_strict and (len(sets) > 1 or len({it.label for it in fields} - {""}) > 1):
        return {}
    return {some[0]: some for _, some in sets if len(some) > 1}


def _are_in_two_boxes(one: Field, other: Field) -> bool:
    """Whether like elements with no label lie in boxes of two classes, which can stand side by side."""
    lines = (islice(it.first.element.iterancestors(), 3) for it in (one, other))
    return not one.label and any(
        step(box) != step(rival)
        and any(step(it) == step(rival) for it in box.getparent().iterchildren(rival.tag))
        for pair in zip(*lines, strict=False)
        for box, rival in (pair, pair[::-1])
        if box.get("class") and rival.get("class") and box.getparent() is not None
    )


def _as_one(finder: RecordFinder, twins: Sequence[Field]) -> Field:
    main = max(twins, key=lambda it: len(it.cells))
    slot = Role({number: cell.element for it in twins for number, cell in it.cells.items()}, main.label)
    [field] = _read(finder, slot, main.reading, main.relation)
    items = [item for it in twins for item in it.items]
    return replace(
        field, joins=all(it.joins for it in twins), is_prose=any(it.is_prose for it in twins), items=items
    )


class FieldReader:
    def __init__(
        self,
        finder: RecordFinder,
        readings: Sequence[str] = (),
        *,
        by_place: bool = False,
        as_columns: bool = False,
    ) -> None:
        self.finder, self.site, self.readings = finder, finder.site, readings
        self.as_columns, self.texts = as_columns, Texts(finder.site)
        self._tops: frozenset[Element] = frozenset()
        self.aligner = (PlaceAligner if by_place else Aligner)(finder.groups)

    def read(self, top: Role, relation: Relation, stops: frozenset[Element] = frozenset()) -> Iterator[Field]:
        """The fields in and below a slot. `stops` are other records, which a tree has inside its records."""
        self._tops = stops
        pending: list[tuple[Role, Sequence[Element], bool] | Field] = [(top, top.others, False)]
        while pending:
            if isinstance(task := pending.pop(), Field):
                yield task
                continue
            slot, items, reads_tail = task
            children = {
                number: [it for it in self.site.with_blanks(element) if it not in stops]
                for number, element in slot.elements.items()
            }
            below = (slot is top and self.aligner.columns(slot.elements)) or self.aligner.slots(children)
            if self.as_columns and slot is top and stops:
                below = self.aligner.unboxed(children, below, stops)
            below = self.texts.in_turns(below, len(children)) if self.as_columns else below
            fields, has_lines = self._own_fields(slot, below, relation)
            if reads_tail:
                fields += _read(self.finder, slot, "tail", relation)
            if self.readings and self.site.text_count(slot.first) <= 5 * _MAX_TEXTS:
                others = (it for it in self.readings if all(it != field.reading for field in fields))
                fields += [field for it in others for field in _read(self.finder, slot, it, relation)]
            for field in fields:
                field.items = items
            are_late = any(it.line for it in fields) and not has_words(slot.first.text or "")
            pending += reversed(fields) if are_late else ()
            yield from () if are_late else fields
            named = [it for it in below if self._has_value(it, slot.label)] if slot.label else []
            if len(named) == 1 and len(below) == 2 == self.site.text_count(slot.first):
                below[0].label = below[1].label = slot.label
            elif len(named) == 1 and (named[0].others or self.site.text_count(slot.first) <= _MAX_TEXTS / 3):
                named[0].label = named[0].label or slot.label
            elif 1 < len(named) < 9 and slot.first.tag in ("td", "dd") and relation == "page":
                named[0].label = named[0].label or slot.label  # The rest are notes on the first.
            for each in reversed(below):
                pending.append((each, each.others or items, has_lines))

    def _has_value(self, slot: Role, label: str) -> bool:
        texts = (text for it in islice(slot.elements.values(), 5) for text in self.site.texts(it)[:9])
        return any(as_label(text) != label and has_words(text) for text in texts)

    def _own_fields(self, slot: Role, below: Sequence[Role], relation: Relation) -> tuple[list[Field], bool]:
        """Those of the slot itself, and whether its own texts are several values, each after a child."""
        site, elements = self.site, slot.elements.values()
        counts = list(map(site.text_count, elements))
        fields: list[Field] = []
        has_lines = False
        note = self.texts.note(slot, below) if self.as_columns and 1 < max(counts) < 5 else ""
        if self.as_columns and max(counts) > 1 and (reading := cents_reading(site, elements)):
            fields += [
                replace(it, joins=True, is_prose=True) for it in _read(self.finder, slot, reading, relation)
            ]
        elif self.as_columns and slot.regexp:
            texts = {number: site.text(slot.elements[number]) for number in sorted(slot.elements)}
            fields += self._picked(slot, texts, "text", relation, Line(slot.regexp, slot.label))
        elif max(counts) == 1 or note.startswith("sup") or self.texts.is_one_text(slot, below):
            fields += _read(self.finder, slot, WITHOUT + note if note else "text", relation)
        elif self.as_columns and (lines := self._lines(slot, below, relation)):
            fields += lines
        elif max(counts):
            own = _read(self.finder, slot, "own", relation) if any(map(has_own_text, elements)) else []
            own_varies = any(len(it.values) > 1 and any(map(has_words, it.values)) for it in own)
            parts = [it for it in below if any(map(site.text_count, it.elements.values()))]
            has_lines = own_varies and self.texts.has_lines(below, len(counts))
            is_prose = not has_lines and self.texts.is_prose(slot, parts, own_varies)
            if self.as_columns and own_varies and not is_prose:  # Texts on two sides of a child are two.
                has_lines = has_lines or 2 * sum(count_own_texts(it) > 1 for it in elements) > len(counts)
            if sum(counts) <= len(counts) * _MAX_TEXTS * (1 + 4 * is_prose):
                whole = _read(self.finder, slot, "text", relation)
                # If the children are only a label, the whole text is safer: other pages may mark words in it.
                is_prose = is_prose or (
                    own_varies and [it.values for it in whole] == [it.values for it in own]
                )
                whole = [_without_heading(it) for it in whole] if self.as_columns else whole
                fields += [replace(it, joins=True, is_prose=is_prose) for it in whole]
            fields += [replace(it, joins=has_lines) for it in own]
            if has_lines:
                firsts = {n: it.elements[n] for it in reversed(below) for n in it.elements}
                firsts = {n: it for n, it in firsts.items() if it.getprevious() is None}
                fields += _read(self.finder, Role(firsts), "lead", relation)
        is_data = site.page_of[next(iter(elements))].view.document.is_xml
        names = dict.fromkeys(name for it in elements for name in it.attrib if is_data or name in _ATTRIBUTES)
        if not max(counts) and all(RATING_CLASS.search(it.get("class", "")) for it in elements):
            fields += _read(self.finder, replace(slot, label="rating"), "@class", relation)
        if self.as_columns and "url(" in slot.first.get("style", ""):
            styles = {number: slot.elements[number].get("style", "") for number in sorted(slot.elements)}
            fields += self._picked(slot, styles, "@style", relation, Line(_BACKGROUND, "image"))
        if slot.first.tag == "img" and not is_data:
            is_lazy = any(name in it.attrib for it in elements for name in LAZY_ATTRIBUTES)
            names = {IMAGE[1:] if is_lazy else "src": None} | names
        return [
            *fields,
            *(it for name in names for it in _read(self.finder, slot, f"@{name}", relation)),
        ], has_lines

    def _lines(self, slot: Role, below: Sequence[Role], relation: Relation) -> list[Field]:
        """The values in an element's own lines, if it has such."""
        breaks = (each for each in below if each.first.tag == "br")
        named = [
            bool(each.label) for each in breaks for it in each.elements.values() if has_words(it.tail or "")
        ]
        if 2 * sum(named) >= len(named):
            return []
        has_labels = any(it.label and as_label(self.site.text(it.first)) == it.label for it in below)
        reading = "text" if has_labels else "own"
        texts = {
            number: text
            for number in sorted(slot.elements)
            if (text := reader(reading)(slot.elements[number]))
        }
        first = slot.first
        starts_record = relation == "inside" and first in self._tops and has_words(first.text or "")
        lines = Lines([it.split("\n") for it in texts.values()], starts_record=starts_record)
        if not lines.are_values and not self.texts.has_lines(below, len(slot.elements)):
            return []
        fields = []
        for line in lines.in_one_text(is_one_fact=bool(slot.label) or relation == "page"):
            fields += self._picked(
                slot, texts, reading, relation, line if line.nth else line._replace(label=slot.label)
            )
        fullest = max(texts, key=lambda it: texts[it].count("\n"))
        text = collapse(texts[fullest])
        return sorted(
            fields, key=lambda it: text.find(it.cells[fullest].value) if fullest in it.cells else len(text)
        )

    def _picked(
        self, slot: Role, texts: Mapping[int, str], reading: str, relation: Relation, line: Line
    ) -> list[Field]:
        find = re.compile(line.regexp or "(?s)(.+)").search
        found = ((number, slot.elements[number], find(text)) for number, text in texts.items())
        cells = {
            n: FieldValue(self.site.page_of[it], it, reading, collapse(match[1]))
            for n, it, match in found
            if match
        }
        return [Field(cells, relation, line.label, line.regexp, line=line)] * bool(cells)

    def shared(self, records: RecordSet, *, is_loose: bool = False) -> Iterator[Field]:
        """The headings of the groups that the records are in. In XML these are attributes too.

        If `is_loose`, each class of sibling may be a heading, and of however few records.
        """
        nodes = {number: record.seed for number, record in enumerate(records.records)}
        taken = {it for record in records.records for it in record.elements}
        pages = len({record.page for record in records.records})
        for _ in range(_HEADING_LEVELS):
            for heads in self._heads(nodes, taken, step if is_loose else self.finder.groups.of.get):
                if self.as_columns and self._is_like(next(iter(heads.values())), records.records[0].seed):
                    continue
                count = len(set(heads.values()))
                least = pages + (not self._is_heading(next(iter(heads.values()))))
                if is_loose or (max(least, 2) <= count < len(nodes) and len(heads) > 0.8 * len(nodes)):
                    yield from self._read_once(heads, "above")
            nodes = {n: parent for n, it in nodes.items() if (parent := _parent(it)) is not None}
            taken.update(nodes.values())
            groups = set(nodes.values())
            if pages < len(groups) < len(nodes) and all(has_words(it.text or "") for it in groups):
                yield from _read(self.finder, Role(nodes), "own", "within")
            if nodes and records.records[0].page.view.document.is_xml:
                for name in dict.fromkeys(name for it in dict.fromkeys(nodes.values()) for name in it.attrib):
                    yield from _read(self.finder, Role(nodes), f"@{name}", "within")

    def titles(self, records: RecordSet) -> Iterator[Field]:
        """The heading of each record's page, whatever its markup."""
        titles = {page: self.site.title(page) for page in self.site.pages}
        heads = {n: title for n, it in enumerate(records.records) if (title := titles[it.page]) is not None}
        if records.tree == "page" and not self.finder.in_code and heads:
            yield from _read(self.finder, Role(heads), "text", "page")

    def _heads(
        self, nodes: Mapping[int, Element], taken: set[Element], sort_of: Callable[[Element], object]
    ) -> list[dict[int, Element]]:
        """For each sort of their siblings, the nearest one before each node."""
        numbers = defaultdict(list)
        for number, node in nodes.items():
            numbers[node].append(number)
        found: dict[object, dict[int, Element]] = defaultdict(dict)
        for parent in dict.fromkeys(map(_parent, numbers)):
            last: dict[object, Element] = {}
            children = self.site.children(parent) if parent in self.finder.groups.of else ()
            for child in (
                it
                for each in children
                for it in (self.site.children(each) if each.tag == "thead" else [each])
            ):
                if child in numbers:
                    for group, head in last.items():
                        found[group].update(dict.fromkeys(numbers[child], head))
                elif (
                    child not in taken
                    and not self._is_header(child)
                    and 0 < self.site.text_count(child) <= _MAX_HEADING_TEXTS
                ):
                    last[sort_of(child)] = child
                    if len(last) > _MAX_HEADING_TEXTS:
                        last.popitem()
        return list(found.values())

    def _is_like(self, head: Element, seed: Element) -> bool:
        """Whether it has most of a record's markup, at any depth, and so is a record and heads none."""
        own, parts = ({each[1:] for each in self.site.shape(it, 6)} for it in (head, seed))
        return len(parts) > 3 and len(own & parts) > 0.7 * len(parts)

    def _is_heading(self, element: Element) -> bool:
        """Whether it names a group, even where each page has only one."""
        return element.tag in HEADING_TAGS[1:] or bool(_DAY_OR_YEAR.fullmatch(self.site.text(element)))

    def _is_header(self, element: Element) -> bool:
        return (
            element.tag == "tr"
            and len(element.findall("*" if element.getparent().tag == "thead" else "th")) > 1
        )

    def _read_once(
        self, heads: Mapping[int, Element], relation: Relation, label: str = ""
    ) -> Iterator[Field]:
        """The fields of elements that serve several records each."""
        numbers = {head: number for number, head in enumerate(dict.fromkeys(heads.values()))}
        for field in self.read(Role({number: head for head, number in numbers.items()}, label), relation):
            cells = {n: cell for n, head in heads.items() if (cell := field.cells.get(numbers[head]))}
            yield replace(field, cells=cells)

    def headers(self, records: RecordSet) -> Iterator[Field]:
        """The fields of the cells that head the column, and the row, of records in the cells of a table."""
        lines: dict[tuple[Relation, int, int], dict[int, Element]] = defaultdict(dict)
        for number, record in enumerate(records.records):
            for level, cell in enumerate([record.seed, *islice(record.seed.iterancestors(), _CELL_LEVELS)]):
                column = column_of(self.site, cell, _MAX_HEADERS + 1)
                for relation, line in ("up", column), ("row", row_of(self.site, cell) if column else []):
                    for at, head in enumerate(takewhile(partial(is_not, cell), line[:_MAX_HEADERS])):
                        lines[cast(Relation, relation), level, at][number] = head
        for (relation, _, _), heads in lines.items():
            if len(set(heads.values())) < len(heads) > len(records.records) / 2:
                yield from self._read_once(heads, relation)

    def in_grid(self, records: RecordSet) -> Iterator[Field]:
        """A rotated record has a field for each row. A cell of a cross table has its headers."""
        corners = {self.site.text(self.site.children(it.seed.getparent())[0]) for it in records.records[:99]}
        corner = corners.pop() if len(corners) == 1 else ""
        lines: dict[tuple[Relation, str, int], dict[int, Element]] = defaultdict(dict)
        starts: dict[Grid, int] = {}  # How many cells head each row.
        for number, record in enumerate(records.records):
            view = record.page.view
            if records.layout == "rotated":
                seen = Counter[str]()
                for cell in record.parts:
                    first = row_of(self.site, cell)[0]
                    label = view.text(first) if cell is not record.seed else corner
                    seen[label] += 1
                    lines["column", label, seen[label]][number] = cell
                continue
            if (at := view.slot(record.seed)) and at.grid not in starts:
                starts[at.grid] = (time_column(record.page, at.grid) or 0) + 1
            for column, head in enumerate(row_of(self.site, record.seed)[: starts[at.grid] if at else 1]):
                lines["row", "", column][number] = head
            lines["up", "", 0][number] = record.parts[0]
            lines["inside", "", 0][number] = record.seed
        for (relation, label, _), cells in lines.items():
            yield from self._read_once(cells, relation, label)


def _read(finder: RecordFinder, slot: Role, reading: str, relation: Relation) -> list[Field]:
    """The field, if any record has a value."""
    read = finder.site.text if reading == "text" else flat_reader(reading)
    elements, page_of = slot.elements, finder.site.page_of
    texts = {number: text for number in sorted(elements) if (text := read(elements[number]))}
    is_loose = reading in ("own", "tail", "lead")
    regexp, words = ("", "") if reading[0] == "@" else cut(set(texts.values()), slot.label, is_loose=is_loose)
    regexp = RATING_CLASS.pattern if reading == "@class" and slot.label == "rating" else regexp
    if (
        words
        and regexp.startswith("^(?:")
        and not words.endswith((":", "："))
        and _is_title(elements[min(texts)])
    ):
        regexp = words = ""
    if regexp.startswith("^(.+?)") and is_among_figures(elements[min(texts)]):
        regexp = words = ""
    if regexp:
        find = re.compile(regexp).search
        texts = {number: match[1].strip() for number, text in texts.items() if (match := find(text))}
    cells = {
        n: FieldValue(page_of[elements[n]], elements[n], reading, text) for n, text in texts.items() if text
    }
    return [Field(cells, relation, words if len(words) > 3 else slot.label, regexp)] if cells else []


def _is_title(element: Element) -> bool:
    """Titles may start alike, as "Lamp 1" and "Lamp 2" do, and are whole all the same."""
    return any(it.tag in ("a", *HEADING_TAGS) for it in (element, element.getparent()) if it is not None)


def is_among_figures(element: Element) -> bool:
    """Whether it is one of a row like "94 m²", "3 beds", "1 garage", which only their units tell apart."""
    others = (it for it in (element.getprevious(), element.getnext()) if it is not None)
    twins = (it for it in others if it.tag == element.tag != "td" and step(it) == step(element))
    return any((it.text or "").strip()[:1].isdigit() for it in twins)


def _parent(element: Element) -> Element | None:
    parent = element.getparent()
    return _parent(parent) if parent is not None and parent.tag == "tbody" else parent

"""The fields of like records: every text and attribute that they have in the same place. None is pruned."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise, takewhile
from operator import is_not
from typing import cast

from scrapy_nary.alignment.aligner import Role
from scrapy_nary.alignment.field import Field, FieldValue, Relation
from scrapy_nary.alignment.grids import column_of, headers_above, row_of, time_column
from scrapy_nary.alignment.pieces import Pieces, lined_up
from scrapy_nary.alignment.reader import RoleReader
from scrapy_nary.alignment.records import RecordFinder, RecordSet
from scrapy_nary.alignment.site import DATE
from scrapy_nary.alignment.table_rows import group_headers, wide_cell
from scrapy_nary.alignment.texts import has_words
from scrapy_nary.alignment.twins import joined
from scrapy_nary.page.document import Element
from scrapy_nary.page.grid import CELL_TAGS, MAX_COLSPAN, Grid
from scrapy_nary.page.signature import step
from scrapy_nary.page.vocabulary import HEADING_TAGS, is_header_row
from scrapy_nary.wrapper.filters import parent_of

_HEADING_LEVELS = 6
_CELL_LEVELS = 3  # How deep in a cell a record may be.
_MAX_HEADERS = 3
_MAX_HEADING_TEXTS = 12
_HEADED = 0.8  # The share of the records that a sort of heading must serve.
_DAY_OR_YEAR = re.compile(rf"(?:\w+,? )?(?:{DATE})|(?:\w+ )?(?:19|20)\d\d")


def fields_of(finder: RecordFinder, records: RecordSet, *, readings: Sequence[str] = ()) -> list[Field]:
    """The records' own fields in page order, then those that they share with their group or page.

    Every element is also read in the ways of `readings`.
    """
    reader = FieldReader(finder, readings)
    seeds = Role({number: record.seed for number, record in enumerate(records.records)})
    if records.layout == "detail":
        scripts = Role({number: record.page.view.json for number, record in enumerate(records.records)})
        fields = [*reader.read(seeds, "page"), *reader.read(scripts, "json")]
        return [*reader.titles(records), *joined(finder.site, fields, len(records.records))]
    if records.layout == "rotated":
        return [
            *joined(finder.site, list(reader.in_columns(records)), len(records.records)),
            *reader.titles(records),
        ]
    if records.layout == "cross":
        fields = [*reader.crossing(records), *reader.read(seeds, "inside")]
        return [
            *joined(finder.site, fields, len(records.records)),
            *reader.shared(records),
            *reader.titles(records),
        ]
    headers = {} if group_headers(finder.site, seeds.elements) else headers_above(finder.site, records)
    fields = list(reader.read(seeds, "inside", frozenset(seeds.elements.values()), headers))
    if any(it.parts for it in records.records):
        roles = reader.aligner.roles({number: it.parts[1:] for number, it in enumerate(records.records)})
        fields += [replace(field, has_header=False) for it in roles for field in reader.read(it, "after")]
        fields += reader.tails([seeds, *roles], "after")
        leads, lines = reader.leads(seeds), reader.lines([seeds, *roles], Role())
        ends = {it.getprevious() for it in seeds.elements.values()} if leads else set()
        own = {
            n: kept for n, some in lines.items() if (kept := [it for it in some if it.element not in ends])
        }
        fields = [*leads, *fields, *_loose_lines(own)]
    fields = [
        it for each in joined(finder.site, fields, len(records.records)) for it in _filled_down(records, each)
    ]
    return [*fields, *reader.crossing(records), *reader.shared(records), *reader.titles(records)]


def _loose_lines(lines: Pieces) -> list[Field]:
    """Lines with no element around them. Where their number varies, they are also one text."""
    fields = lined_up(lines, "after")
    if len(set(map(len, lines.values()))) < 2 or all(it.label for it in fields):
        return [replace(it, is_spare=False) for it in fields]
    cells = {
        number: some[0]._replace(
            value=" ".join(it.value for it in some), parts=tuple(it.element for it in some)
        )
        for number, some in lines.items()
    }
    return [Field(cells, "after"), *fields]


def _filled_down(records: RecordSet, field: Field) -> list[Field]:
    """A heading that opens each page's first record and some later ones holds for those between.

    So may a table's first cell or, on several pages, a date, if it changes each time. That field stays too.
    """
    cells, every, element = field.cells, records.records, field.first.element
    is_cell = element.getparent() is every[min(cells)].seed and element.tag in CELL_TAGS
    if element.tag not in HEADING_TAGS and every[0].page is not every[-1].page:
        is_cell |= all(map(_DAY_OR_YEAR.fullmatch, field.values))
    if not (is_cell or element.tag in HEADING_TAGS) or field.is_attribute or 2 * len(cells) > len(every):
        return [field]
    firsts = {it.page: number for number, it in reversed(list(enumerate(every)))}
    opens = all(it.page.spans[it.element][0] == it.page.spans[every[n].seed][0] for n, it in cells.items())
    repeats = any((one.page, one.value) == (two.page, two.value) for one, two in pairwise(cells.values()))
    if not (opens and cells.keys() > set(firsts.values())) or (is_cell and repeats):
        return [field]
    filled: dict[int, FieldValue] = {}
    for number in range(len(every)):
        filled[number] = cells.get(number) or filled[number - 1]
    label = f"{field.label} group".strip() if is_cell else field.label
    return [*[field] * is_cell, replace(field, cells=filled, relation="above", label=label, has_header=False)]


class FieldReader(RoleReader):
    """Reads what stands outside the records too: their headings and headers."""

    def shared(self, records: RecordSet) -> Iterator[Field]:
        """The headings of the groups that the records are in. In XML these are attributes too."""
        nodes = {number: record.seed for number, record in enumerate(records.records)}
        taken = {it for record in records.records for it in record.elements}
        pages = len({record.page for record in records.records})
        sorts = list(filter(None, [group_headers(self.site, nodes)]))
        for _ in range(_HEADING_LEVELS):
            is_across = all(it.tag in CELL_TAGS for it in nodes.values()) and records.layout == "cross"
            for heads in () if is_across else self._heads(nodes, taken):
                inner = next((it for it in sorts if self._opens_list(heads, it)), None)
                if inner:
                    inner.update({number: self._innermost(it) for number, it in (heads | inner).items()})
                else:
                    sorts.append(heads)
            nodes = {n: parent for n, it in nodes.items() if (parent := parent_of(it)) is not None}
            taken.update(nodes.values())
            groups = set(nodes.values())
            if pages < len(groups) < len(nodes) and all(has_words(it.text) for it in groups):
                yield from self.field(Role(nodes), "own", "within")
            if nodes and records.records[0].page.view.document.is_xml:
                for name in dict.fromkeys(name for it in dict.fromkeys(nodes.values()) for name in it.attrib):
                    yield from self.field(Role(nodes), f"@{name}", "within")
        for heads in sorts:
            first, count, every = next(iter(heads.values())), len(set(heads.values())), len(records.records)
            is_heading = self._is_heading(first)
            is_usual = len(heads) > (_HEADED / 2 if is_heading else _HEADED) * every
            is_usual &= count >= pages + (not is_heading)
            is_wide = wide_cell(self.site, first) is not None  # Each of its groups may have one record.
            if 2 <= count < every + is_wide and (is_usual or (is_wide and len(heads) <= _HEADED * every)):
                yield from self._read_once(dict(sorted(heads.items())), "above")

    def _opens_list(self, outer: Mapping[int, Element], inner: Mapping[int, Element]) -> bool:
        """Whether headings above a list are those of its first groups, and `inner` those of the others."""
        if not inner.keys() < outer.keys():
            return False
        one, other = ({self._innermost(it) for it in set(some.values())} for some in (outer, inner))
        is_alike = set(map(step, one)) == set(map(step, other)) and next(iter(one)).tag in HEADING_TAGS
        return is_alike or not set(map(self.site.text, one)).isdisjoint(map(self.site.text, other))

    def _innermost(self, box: Element) -> Element:
        """The last of the boxes, one inside the other, that hold all of its texts."""
        count = self.site.text_count
        while box.tag not in HEADING_TAGS and (
            same := [it for it in self.site.children(box) if count(it) == count(box)]
        ):
            box = same[0]
        return box

    def titles(self, records: RecordSet) -> Iterator[Field]:
        """The heading of each record's page, whatever its markup."""
        titles = {page: self.site.title(page) for page in self.site.pages}
        heads = {n: title for n, it in enumerate(records.records) if (title := titles[it.page]) is not None}
        if records.tree == "page" and not self.finder.in_code and heads:
            yield from self.field(Role(heads), "text", "page")

    def _heads(self, nodes: Mapping[int, Element], taken: set[Element]) -> list[dict[int, Element]]:
        """For each sort of their siblings, the nearest one before each node."""
        numbers = defaultdict(list)
        for number, node in nodes.items():
            numbers[node].append(number)
        found: dict[object, dict[int, Element]] = defaultdict(dict)
        for parent in dict.fromkeys(map(parent_of, numbers)):
            last: dict[object, Element] = {}
            served: dict[object, dict[int, Element]] = defaultdict(dict)
            opening = None  # The sorts that stand before the first node.
            children = self.site.children(parent) if parent in self.finder.groups.of else ()
            for child in (
                it
                for each in children
                for it in (self.site.children(each) if each.tag == "thead" else [each])
            ):
                if child in numbers:
                    opening = set(last) if opening is None else opening
                    for group, head in last.items():
                        served[group].update(dict.fromkeys(numbers[child], head))
                elif (
                    child not in taken
                    and not (child.tag == "tr" and len(child) > 1 and is_header_row(child))
                    and 0 < self.site.text_count(child) <= _MAX_HEADING_TEXTS
                ):
                    last[self.finder.groups.of.get(child)] = child
                    if len(last) > _MAX_HEADING_TEXTS:
                        last.popitem()
            for group, heads in served.items():
                is_closing = group in last and last[group] not in heads.values()  # It follows its record.
                if group in (opening or ()) or not is_closing or self._is_heading(last[group]):
                    found[group].update(heads)
        return list(found.values())

    def _is_heading(self, element: Element) -> bool:
        """Whether it names a group, even where each page has only one."""
        return element.tag in HEADING_TAGS[1:] or bool(_DAY_OR_YEAR.fullmatch(self.site.text(element)))

    def _read_once(
        self, heads: Mapping[int, Element], relation: Relation, label: str = ""
    ) -> Iterator[Field]:
        """The fields of elements that serve several records each."""
        numbers = {head: number for number, head in enumerate(dict.fromkeys(heads.values()))}
        for field in self.read(Role({number: head for head, number in numbers.items()}, label), relation):
            cells = {n: cell for n, head in heads.items() if (cell := field.cells.get(numbers[head]))}
            yield replace(field, cells=cells, has_header=False)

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

    def in_columns(self, records: RecordSet) -> Iterator[Field]:
        """A rotated record has a field for each row."""
        corners = {self.site.text(self.site.children(it.seed.getparent())[0]) for it in records.records}
        corner = corners.pop() if len(corners) == 1 else ""
        lines: dict[tuple[str, int], dict[int, Element]] = defaultdict(dict)
        for number, record in enumerate(records.records):
            seen = Counter[str]()
            for cell in record.parts:
                label = self.site.text(row_of(self.site, cell)[0]) if cell is not record.seed else corner
                seen[label] += 1
                lines[label, seen[label]][number] = cell
        for (label, _), cells in lines.items():
            yield from self._read_once(cells, "column", label)

    def crossing(self, records: RecordSet) -> Iterator[Field]:
        """For records in the cells of several columns: the heads of their row, and of their column."""
        slots = {n: at for n, it in enumerate(records.records) if (at := it.page.view.slot(it.seed))}
        if len({at.column for at in slots.values()}) < 2:
            return
        lines: dict[tuple[Relation, int], dict[int, Element]] = defaultdict(dict)
        starts: dict[Grid, int] = {}  # How many cells head each row.
        for number, at in slots.items():
            if (grid := at.grid).marked_header_rows and grid not in starts:
                starts[grid] = (time_column(records.records[number].page, grid) or 0) + 1
            if at.column >= starts.get(grid, MAX_COLSPAN):
                for column, head in enumerate(grid.row(at.row)[: starts[grid]]):
                    lines["row", column][number] = head
                heads = (it for it in grid.rows[: grid.marked_header_rows] if len(set(it)) > 1)
                for level, head in enumerate(reversed(grid.column(at.column, list(heads)))):
                    lines["up", -level][number] = head
        for (relation, _), cells in sorted(lines.items()):
            if len(lines["row", 0]) > _HEADED * len(records.records):
                yield from self._read_once(cells, relation)

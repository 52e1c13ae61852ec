"""Reading the fields in and below elements that play one part in their records."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from scrapy_nary.alignment import texts
from scrapy_nary.alignment.aligner import Aligner, Role
from scrapy_nary.alignment.cuts import cut
from scrapy_nary.alignment.field import Field, FieldValue, Relation
from scrapy_nary.alignment.pieces import lined_up
from scrapy_nary.alignment.records import RecordFinder
from scrapy_nary.alignment.site import RATING_CLASS
from scrapy_nary.page.document import Element
from scrapy_nary.page.labels import as_label
from scrapy_nary.page.readings import IMAGE, flat_reader
from scrapy_nary.page.signature import step
from scrapy_nary.page.text import BLOCK_TAGS, collapse, squeeze
from scrapy_nary.page.vocabulary import HEADING_TAGS

_ATTRIBUTES = ("href", "data-href", "datetime", "content", "title", "alt", "aria-label")
_ICON_ATTRIBUTES = (
    "checked",
    "aria-label",
    "alt",
    "title",
    "src",
    "class",
    "href",
    "xlink:href",
    "d",
    "style",
)
_PATTERNS = {"@class": RATING_CLASS.pattern, "@style": r"""url\(\s*['"]?(?!data:)([^'")\s]+)"""}
_MAX_TEXTS = 300  # In one value.
_FACT_TEXTS = 20


class _Pending(NamedTuple):
    """A role to read. It lies in a list with these further `items`, or in a text that is `read` whole."""

    role: Role
    items: Sequence[Element]
    read: bool


class RoleReader:
    """Every element is also read in the ways of `readings`."""

    def __init__(self, finder: RecordFinder, readings: Sequence[str] = ()) -> None:
        self.finder, self.site, self.readings = finder, finder.site, readings
        self._seeds: frozenset[Element] = frozenset()
        self.aligner = Aligner(finder.groups)

    def read(
        self,
        top: Role,
        relation: Relation,
        stops: frozenset[Element] = frozenset(),
        headers: Mapping[Element, str] | None = None,
    ) -> Iterator[Field]:
        """In page order. `stops` are other records, which a tree has inside its records.

        `headers` name some children of the first record.
        """
        self._seeds = stops
        pending = [_Pending(top, top.others, False)]
        while pending:
            role, items, is_read = pending.pop()
            children = {
                number: [it for it in self.site.with_blanks(element) if it not in stops]
                for number, element in role.elements.items()
            }
            below = (role is top and self.aligner.columns(role.elements)) or self.aligner.roles(children)
            for child in below if role is top else ():
                if headers and not child.label and (header := headers.get(child.elements.get(0))):
                    child.label, child.has_header = header, True
            self._pass_label(role, below)
            fields, covered = self._texts(role, below, relation)
            for field in fields:
                field.is_spare |= is_read
            if role.others and role is not top and not self._is_one_list(role):
                fields += (replace(it, is_spare=True) for it in self._items(role, relation))
            is_named = role.has_header or (role.label and role.first.tag == "td" and not fields)
            fields += self._icons(role, relation) if is_named and not role.others else ()
            fields += self._attributes(role, relation)
            fields += self._other_readings(role, fields, relation)
            for field in fields:
                field.items = () if field.first.parts else items
            yield from fields
            pending += (_Pending(it, it.others or items, is_read or it in covered) for it in reversed(below))

    def field(
        self, role: Role, reading: str, relation: Relation, patterns: Mapping[str, str] = _PATTERNS
    ) -> list[Field]:
        """The field, if any record has a value. `patterns` cut it out of some attributes."""
        read = self.site.text if reading == "text" else flat_reader(reading)
        elements, page_of = role.elements, self.site.page_of
        values = {number: text for number in sorted(elements) if (text := read(elements[number]))}
        regexp, words = patterns.get(reading, ""), ""
        if values and reading[0] != "@":
            is_loose = reading in ("own", "tail", "lead")
            tags = (it.tag for it in (role.first, *islice(role.first.iterancestors(), 1)))
            is_title = self.site.is_data(role.first) or not (
                is_loose or {"a", *HEADING_TAGS}.isdisjoint(tags)
            )
            regexp, words = cut(set(values.values()), role.label, is_loose=is_loose, is_title=is_title)
            if role.has_header and as_label(words) != role.label and not is_loose:
                regexp = words = ""
        if regexp:
            find = re.compile(regexp).search
            values = {number: match[1].strip() for number, text in values.items() if (match := find(text))}
        cells = {
            n: FieldValue(page_of[elements[n]], elements[n], reading, it) for n, it in values.items() if it
        }
        has_header = role.has_header and reading[0] != "@"
        label = role.label if has_header else as_label(words) or role.label
        return [Field(cells, relation, label, regexp, has_header)] if cells else []

    def tails(self, roles: Sequence[Role], relation: Relation) -> list[Field]:
        """The texts after these siblings, but for those that start a line."""
        return [field for it in roles if it.first.tag != "br" for field in self.field(it, "tail", relation)]

    def leads(self, seeds: Role) -> list[Field]:
        """The texts before the seeds of a flat list, if they open the seeds' lines, the first one's too."""
        before = [it.getprevious() for it in seeds.elements.values()]
        if seeds.first.tag in BLOCK_TAGS or any(it is not None and it.tag not in BLOCK_TAGS for it in before):
            return []
        fields = self.field(seeds, "lead", "inside")
        return [it for it in fields if 0 in it.cells and len(it.cells) > texts.NEARLY_ALL * len(before)]

    def lines(self, roles: Sequence[Role], around: Role) -> dict[int, list[FieldValue]]:
        """For each record, the first text of the element `around` these, and those after a ``br``."""
        places = [(n, it, "own", it.text) for n, it in around.elements.items()]
        places += [
            (n, it, "tail", it.tail) for role in roles for n, it in role.elements.items() if it.tag == "br"
        ]
        found: dict[int, list[FieldValue]] = defaultdict(list)
        for number, element, reading, text in places:
            if texts.has_words(text):
                found[number].append(FieldValue(self.site.page_of[element], element, reading, collapse(text)))
        return dict(sorted(found.items()))

    def _pass_label(self, role: Role, below: Sequence[Role]) -> None:
        """The label of a small box names the value in it. Further values in a cell are notes on the first."""
        if not role.label:
            return
        values = [
            it
            for it in below
            if any(
                as_label(text) != role.label and texts.has_words(text) for text in self.site.texts(it.first)
            )
        ]
        if not values and role.first.tag == "tr" and len(below) == 2:
            values = [below[1]]  # The first record leaves it blank, or has an icon there.
        is_small = self.site.text_count(role.first) <= _FACT_TEXTS
        if len(values) == 1 and len(below) == 2 == self.site.text_count(role.first):
            below[0].label = below[1].label = role.label
            values[0].has_header = role.has_header
        elif (
            values
            and (values[0].others or is_small)
            and (len(values) == 1 or role.has_header or role.first.tag in ("td", "dd"))
        ):
            values[0].has_header = role.has_header and not values[0].label
            values[0].label = values[0].label or role.label

    def _texts(self, role: Role, below: Sequence[Role], relation: Relation) -> tuple[list[Field], list[Role]]:
        """The role's own texts, and the roles below it that add nothing to them."""
        site, elements = self.site, role.elements.values()
        counts = list(map(site.text_count, elements))
        if not max(counts):
            return [], []
        if role.others and self._is_one_list(role):
            firsts = (replace(it, is_spare=True) for it in self.field(role, "text", relation))
            return [*self._items(role, relation), *firsts], list(below)
        parts = [it for it in below if any(map(site.text_count, it.elements.values()))]
        if not parts and max(counts) == 1:
            return self.field(role, "text", relation), []
        if site.is_data(role.first):  # An object's members are never one text.
            return self.field(role, "own", relation), []
        reading = texts.whole_reading(site, elements)
        whole = self.field(role, reading, relation) if sum(counts) <= _MAX_TEXTS * len(counts) else []
        own = self.field(role, "own", relation) if any(map(texts.own_texts, elements)) else []
        has_own = any(len(it.values) > 1 for it in own)
        has_lines = has_own and texts.has_lines(site, role, below)
        is_box = len(parts) == 1 and not (own or parts[0].others or role.first.tag in ("td", "dd"))
        is_fact = role.first.tag == "tr" and bool(role.label)
        are_apart = has_lines or is_box or is_fact or texts.has_two_prices(site, parts)
        is_prose = has_own and not are_apart and texts.is_prose(site, role, parts)
        is_whole = is_prose or reading != "text" or (not are_apart and texts.is_one_value(site, role, parts))
        story = [] if is_whole or role.first in self._seeds else texts.story_among(site, role, parts)
        whole = [replace(self._as_list(it), joins=True, is_spare=not (is_whole or story)) for it in whole]
        if whole and story:
            return whole, story
        if is_whole:
            facts = [it for it in parts if is_prose and self._is_fact(it, len(counts))]
            return whole, [it for it in below if it not in facts]
        if has_lines or (has_own and texts.has_words_on_both_sides(elements)):
            own = [*self._first_lines(role, below, relation, whole), *self.tails(below, relation)]
        return whole + own, []

    def _first_lines(
        self, role: Role, below: Sequence[Role], relation: Relation, whole: Sequence[Field]
    ) -> list[Field]:
        """The `whole` text is spare only if each of its lines has a label."""
        if all(it.first.tag != "br" for it in below):
            firsts = {
                number: it[0]
                for number, it in role.elements.items()
                if len(it) and it[0] in self.site.page_of
            }
            return self.field(Role(firsts), "lead", relation)
        lines = self.lines(below, role)
        fields = lined_up(lines, relation, starts_record=role.first in self._seeds)
        for field in whole:
            field.is_spare = sum(len(it.cells) for it in fields if it.label) == sum(map(len, lines.values()))
        return fields

    def _is_fact(self, role: Role, records: int) -> bool:
        """Whether nearly every record has these words marked in its text, as an author's name may be.

        Of a link that opens the text, most are enough.
        """
        opens = all(
            it.tag == "a" and it.getprevious() is None and not it.getparent().text
            for it in role.elements.values()
        )
        return not role.others and len(role.elements) > (1 / 2 if opens else texts.NEARLY_ALL) * records

    def _is_one_list(self, role: Role) -> bool:
        """Whether its first item alone would be a part of a value: of paragraphs, or of a plain array."""
        is_plain = all(self.site.text_count(it) <= 1 for it in (role.first, *role.others))
        return role.first.tag == "p" or (is_plain and self.site.is_data(role.first))

    def _items(self, role: Role, relation: Relation) -> list[Field]:
        """Like siblings as one value: paragraphs are a text, and others a list."""
        site, others, cells = self.site, set(role.others), {}
        for number, first in sorted(role.elements.items()):
            if parts := tuple(filter(site.text, (first, *filter(others.__contains__, first.itersiblings())))):
                text = " ".join(map(site.text, parts))
                cells[number] = FieldValue(site.page_of[first], parts[0], "text", text, parts)
        return [Field(cells, relation, role.label, has_header=role.has_header)] * bool(cells)

    def _as_list(self, field: Field) -> Field:
        """A text that is only a row of like, short items, such as tags, has those as its parts."""
        site, cells = self.site, {}
        for number, cell in field.cells.items():
            items = tuple(it for it in site.children(cell.element) if site.text_count(it) == 1)
            if squeeze("".join(map(site.text, items))) != squeeze(cell.value):
                return field
            cells[number] = cell._replace(parts=items)
        every = [it for cell in cells.values() for it in cell.parts]
        are_words = 2 * sum(site.text(it)[:1].isalpha() for it in every) > len(every) > len(cells)
        is_list = are_words and len(set(map(step, every))) == 1 and every[0].tag != "p"
        return replace(field, cells=cells) if is_list else field

    def _icons(self, role: Role, relation: Relation) -> list[Field]:
        """Cells that mostly have no text have their value in the attribute that best tells them apart.

        One that sorts them into a few kinds comes first. Of buttons and links, only such a one says anything.
        """
        cells = {n: it for n, it in role.elements.items() if not self.site.text_count(it)}
        if 2 * len(cells) <= len(role.elements):
            return []
        holders: dict[str, dict[int, Element]] = {name: {} for name in _ICON_ATTRIBUTES}
        for number, cell in cells.items():
            for element in cell.iter("*"):
                for name in (it for it in element.attrib if it in holders or it.startswith("data-")):
                    holders.setdefault(name, {})[number] = element
        kinds = {name: {it[n].get(name) if n in it else None for n in cells} for name, it in holders.items()}
        names = [it for it in kinds if 1 < len(kinds[it]) <= max(2, len(cells) // 2)]
        if not any(next(it.iter("a", "button", "input"), None) is not None for it in cells.values()):
            shown = [it for it in kinds if any(holder is not cells[n] for n, holder in holders[it].items())]
            names += sorted(shown, key=lambda it: len(kinds[it]) == 1)
        for name in names[:1]:
            reading = {"src": IMAGE, "checked": "@type" * ("" in kinds[name])}.get(name) or f"@{name}"
            fields = self.field(Role(holders[name], role.label), reading, relation, {})
            return [replace(it, has_header=True) for it in fields]
        return []

    def _attributes(self, role: Role, relation: Relation) -> list[Field]:
        is_data = self.site.page_of[role.first].view.document.is_xml
        names = dict.fromkeys(name for it in role.elements.values() for name in it.attrib)
        readings = [f"@{it}" for it in names if is_data or it in _ATTRIBUTES]
        readings += [IMAGE] * (role.first.tag == "img" and not is_data)
        readings += ["@style"] * ("url(" in role.first.get("style", ""))
        readings += ["@class"] * (not self.site.text_count(role.first) and "class" in names and not is_data)
        return [field for it in readings for field in self.field(role, it, relation)]

    def _other_readings(self, role: Role, fields: Sequence[Field], relation: Relation) -> list[Field]:
        done = {it.reading for it in fields if it.first.element in role.elements.values()}
        others = (
            it for it in self.readings if it not in done and self.site.text_count(role.first) <= _MAX_TEXTS
        )
        return [field for it in others for field in self.field(role, it, relation)]

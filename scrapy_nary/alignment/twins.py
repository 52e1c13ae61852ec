"""A field that some records wrap in other elements, style in another way or have elsewhere is one field."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import islice

from scrapy_nary.alignment.field import Field
from scrapy_nary.alignment.site import Site
from scrapy_nary.alignment.texts import NEARLY_ALL
from scrapy_nary.page.icons import icons_of
from scrapy_nary.page.kinds import kind_of
from scrapy_nary.page.signature import step
from scrapy_nary.page.vocabulary import HEADING_TAGS, is_price, is_struck

_MAX_TWINS = 8


def joined(site: Site, fields: Sequence[Field], records: int) -> list[Field]:
    """Like fields of which no record has two become one. The surest likeness is tried first.

    Fields that are alike only in their values must also be, together, in nearly all the records of a list.
    """
    for likeness in (*_BY_MARKUP, *_BY_VALUES) if records > len(site.pages) else _BY_MARKUP:
        alike: dict[Hashable, list[Field]] = defaultdict(list)
        for field in (it for it in fields if len(it.cells) < records):
            if key := likeness(site, field):
                reading = field.reading if field.is_attribute else ""
                alike[key, field.relation, reading, field.is_spare, is_struck(field.first.element)].append(
                    field
                )
        twins: dict[Field, Field | None] = {}
        for some in alike.values():
            sets = _disjoint_sets(some)
            if likeness is not _by_label_and_box and (
                len(sets) > 1 or len({it.label for it in some} - {""}) > 1
            ):
                continue
            for each in (it for it in sets if len(it) > 1):
                if len((one := _as_one(each)).cells) > NEARLY_ALL * records or likeness in _BY_MARKUP:
                    twins |= dict.fromkeys(each) | {each[0]: one}
        fields = [twin for it in fields if (twin := twins.get(it, it))]
    return list(fields)


def _by_label_and_box(site: Site, field: Field) -> Hashable:
    element = field.first.element
    marks = [site.marks(it) for it in (element, *islice(element.iterancestors(), 1))]
    icons = () if field.label else icons_of(element, field.first.page.view)
    return (field.label or any(marks)) and (field.label, *marks, marks[0] or element.tag, *icons)


def _by_label(site: Site, field: Field) -> Hashable:
    return field.label


def _by_marks(site: Site, field: Field) -> Hashable:
    element = field.first.element
    return element.tag == "h1" or site.marks(element)


def _by_place(site: Site, field: Field) -> Hashable:
    """For a link or a loose text: which of its box's texts it always is. Some names are no links."""
    is_loose = field.reading in ("own", "tail", "lead")
    if not is_loose and (field.reading, field.first.element.tag) != ("text", "a"):
        return None
    places = set()
    for cell in field.cells.values():
        box = cell.element if cell.reading == "own" else cell.element.getparent()
        places.add(
            (*map(step, (box, *islice(box.iterancestors(), 1))), cell.place.start - cell.page.spans[box][0])
        )
        if len(places) > 1:
            return None
    return places.pop()


def _as_heading(site: Site, field: Field) -> Hashable:
    element = field.first.element
    return not {it.tag for it in (element, *islice(element.iterancestors(), 1))}.isdisjoint(HEADING_TAGS)


def _by_tag_and_kind(site: Site, field: Field) -> Hashable:
    return field.reading == "tail" or field.first.element.tag, kind_of(field.first.value)


def _by_tag_kind_and_label(site: Site, field: Field) -> Hashable:
    return _by_tag_and_kind(site, field), field.label


def _as_price(site: Site, field: Field) -> Hashable:
    return all(map(is_price, field.values))


_BY_MARKUP = (_by_label_and_box, _by_label, _by_marks)
_BY_VALUES = (_by_place, _as_heading, _as_price, _by_tag_and_kind, _by_tag_kind_and_label)


def _disjoint_sets(fields: Sequence[Field]) -> list[list[Field]]:
    sets: list[tuple[set[int], list[Field]]] = []
    for field in fields:
        if not (found := next((it for it in sets[:_MAX_TWINS] if it[0].isdisjoint(field.cells)), None)):
            sets.append(found := (set(), []))
        found[0].update(field.cells)
        found[1].append(field)
    return [some for _, some in sets]


def _as_one(twins: Sequence[Field]) -> Field:
    """A twin of too few texts to show a label of its own loses that of the main one."""
    main = max(twins, key=lambda it: len(it.cells))
    cells = dict(sorted(pair for it in twins for pair in it.cells.items()))
    for number in (n for it in twins if main.regexp and not it.regexp for n in it.cells):
        if match := re.search(main.regexp, cells[number].value):
            cells[number] = cells[number]._replace(value=match[1].strip())
    return replace(main, cells=cells, items=[item for it in twins for item in it.items])

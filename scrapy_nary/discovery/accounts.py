"""What the pages have and a table has not: fields that are no columns, and siblings that are no rows."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from scrapy_nary.alignment.field import Field
from scrapy_nary.discovery.tables import FoundTable
from scrapy_nary.page.document import Element
from scrapy_nary.page.vocabulary import is_header_row, says_advert
from scrapy_nary.wrapper.filters import parent_of

UNLIKE = "unlike record"


class LeftOut(NamedTuple):
    """A field that is in no column, with one of its values. With no `reason`, it was judged unlikely."""

    name: str
    value: str
    reason: str
    field: Field


class Skipped(NamedTuple):
    """Siblings of the records that are no rows. Unless the `reason` `is_sure`, they may be lost records."""

    reason: str
    count: int  # type: ignore[assignment]
    example: str
    is_sure: bool


def unread_fields(table: FoundTable, columns: Sequence[Field]) -> list[Field]:
    """Those that vary between records, and have more than the columns and the fields before them."""
    count = len(table.records.records)
    others = [it for it in table.offers if it not in columns]
    varying = (it for it in others if len(it.values) > 1 or len(it.cells) < count or count == 1)
    read = {node for it in columns if not it.whole for node in _texts(it)}
    found = []
    for field in sorted(varying, key=lambda it: (it.is_spare, it.is_aside)):
        if field.whole:
            continue
        texts = set(_texts(field))
        if any(not table.site.is_template(text) or not field.is_spare for text, *_ in texts - read):
            found.append(field)
            read |= texts
    return found


def _texts(field: Field) -> Iterator[tuple[str, object, object]]:
    """What it reads on the pages, each with its place."""
    for cell in field.cells.values():
        if field.is_attribute:
            yield cell.value, cell.element, cell.reading
            continue
        places = [cell.page.spans[it] for it in cell.parts if cell.reading == "text"]
        for start, end in places or [cell.place[1:3]]:
            yield from ((cell.page.nodes[at].text, cell.page, at) for at in range(start, end))


def skipped_siblings(table: FoundTable, rows: Collection[Element]) -> list[Skipped]:
    """`rows` are the seeds that the wrapper reads, which may be more than the table's."""
    found = defaultdict(list)
    for element, reason in (_unlike(table) | table.non_records).items():
        if element not in rows:
            found[reason].append(table.site.text(element))
    return [Skipped(reason, len(texts), texts[0], reason != UNLIKE) for reason, texts in found.items()]


def _unlike(table: FoundTable) -> dict[Element, str]:
    """The siblings with the records' tag and a good part of their texts, from which no field is read."""
    site, records = table.site, table.records.records
    if table.records.layout not in ("list", "flat"):
        return {}
    seeds = [it.seed for it in records]
    read = {cell.element for it in table.texts if it.relation == "above" for cell in it.cells.values()}
    taken = {it for record in records for it in record.elements}
    taken.update(it for each in (*read, *seeds) for it in (each, *each.iterancestors()))
    least = min(*map(site.text_count, seeds), 2)
    others = [
        it
        for parent in dict.fromkeys(map(parent_of, seeds))
        for it in site.children(parent)
        if it.tag == seeds[0].tag and it not in taken and site.text_count(it) >= least
        if not (it.tag == "tr" and is_header_row(it)) and not site.is_in_margin(it)
    ]
    plain = set(table.finder.without_headers(table.finder.groups.in_order([*seeds, *others])))

    def reason(element: Element) -> str:
        if any(map(says_advert, site.texts(element))):
            return "advert"
        return UNLIKE if element in plain else "header"

    news = (it for it in others if not all(map(site.is_template, site.texts(it))))
    return {it: reason(it) for it in news}

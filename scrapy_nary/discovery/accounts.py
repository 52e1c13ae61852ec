"""What the pages have and a table has not: fields that are no columns, siblings that are no rows, values."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from scrapy_nary.alignment.field import Field, FieldValue
from scrapy_nary.alignment.table_rows import wide_cell
from scrapy_nary.alignment.texts import NEARLY_ALL
from scrapy_nary.discovery.non_records import folder_of
from scrapy_nary.discovery.tables import FoundTable
from scrapy_nary.learning.known_routes import is_unlinked
from scrapy_nary.page.document import Element
from scrapy_nary.page.grid import CELL_TAGS
from scrapy_nary.page.kinds import kind_of
from scrapy_nary.page.text import squeeze
from scrapy_nary.page.vocabulary import HEADING_TAGS, is_header_row, says_advert
from scrapy_nary.wrapper.filters import parent_of
from scrapy_nary.wrapper.routes import Hit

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


def misread_counts(
    table: FoundTable, columns: Sequence[Field], rows: Mapping[Element, Sequence[Hit | None]]
) -> list[int]:
    """For each column, the records whose row has another value than the field, or may have it shifted."""
    read = {n: rows[it.seed] for n, it in enumerate(table.records.records) if it.seed in rows}
    return [
        len(_may_be_shifted(field, columns) | {n for n in read if not _is_value(read[n][at], field, n)})
        for at, field in enumerate(columns)
    ]


def _is_value(hit: Hit | None, field: Field, number: int) -> bool:
    if field.is_empty:
        return hit is None
    if (cell := field.cells.get(number)) is None or hit is None:
        return not cell and (hit is None or is_unlinked(hit) or bool(field.fallback))
    own, got = squeeze(cell.value), squeeze("".join(hit.value))
    return own == got or (field.has_header and own in got)


def _may_be_shifted(field: Field, columns: Sequence[Field]) -> set[int]:
    """The records that lack the next of its like siblings, where only their order tells the two apart."""
    if field.label or field.is_attribute or field.whole or field.first.element.tag in (*CELL_TAGS, "p"):
        return set()
    for other in (it for it in columns if it is not field and it.reading == field.reading and not it.label):
        cell, own = other.first, field.cells.get(min(other.cells))
        if own and _look(own) == _look(cell) and cell.element.getprevious() is own.element:
            known = {it.value for n, it in field.cells.items() if n in other.cells}
            return {n for n, it in field.cells.items() if n not in other.cells and it.value not in known}
    return set()


def _look(cell: FieldValue) -> tuple[object, ...]:
    return cell.element.tag, cell.element.items(), kind_of(cell.value), len(cell.element)


def skipped_siblings(table: FoundTable, rows: Collection[Element]) -> list[Skipped]:
    """`rows` are the seeds that the wrapper reads, which may be more than the table's."""
    found = defaultdict(list)
    for element, reason in (_unlike(table) | _leads(table) | table.non_records).items():
        if element not in rows:
            found[reason].append(table.site.text(element))
    return [Skipped(reason, len(texts), texts[0], reason != UNLIKE) for reason, texts in found.items()]


def _leads(table: FoundTable) -> dict[Element, str]:
    """The headings above the list that lead where its records do, to a page that none of them has."""
    site, records = table.site, table.records.records
    link = next((it for it in table.copies if it.reading == "@href" and it.relation == "inside"), None)
    if link is None or len(link.values) < NEARLY_ALL * len(records):
        return {}
    folders = set(map(folder_of, link.values)) - {"", "/"}
    starts = {it.page: it.page.number[it.seed] for it in reversed(records)}
    return {
        heading: UNLIKE
        for page, start in starts.items()
        for heading in page.view.document.root.iter(*HEADING_TAGS)
        if page.number[heading] < start
        and not (site.is_in_margin(heading) or site.is_template(site.text(heading)))
        for address in heading.xpath("(.//a | ancestor::a)/@href")[:1]
        if folder_of(address) in folders and address not in link.values
    }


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
        if it.tag == seeds[0].tag
        and it not in taken
        and (site.text_count(it) >= least or wide_cell(site, it) is not None)
        if not (it.tag == "tr" and is_header_row(it))
    ]
    plain = set(table.finder.without_headers(table.finder.groups.in_order([*seeds, *others])))

    def reason(element: Element) -> str:
        if any(map(says_advert, site.texts(element))):
            return "advert"
        if wide_cell(site, element) is not None:
            return "wide row"
        return UNLIKE if element in plain else "header"

    def has_news(element: Element) -> bool:
        page = site.page_of[element]
        nodes = page.nodes[slice(*page.spans[element])]
        return any(not (site.is_template(it.text) or site.is_in_margin(it.holder)) for it in nodes)

    return {it: reason(it) for it in filter(has_news, others)}

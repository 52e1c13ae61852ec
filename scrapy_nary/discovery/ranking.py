"""Which of a page's tables is the one that it was made to show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from scrapy_nary.discovery.columns import choose_columns
from scrapy_nary.discovery.fields import Field, fields_of
from scrapy_nary.discovery.grids import evenness, grid_sets
from scrapy_nary.discovery.pages import Site
from scrapy_nary.discovery.records import RecordFinder, RecordSet
from scrapy_nary.page.document import Element
from scrapy_nary.page.index import PageIndex

_MAX_SETS = 14
_TRIFLE = 0.02
_SCRIPT_SHARE = 0.2


@dataclass(frozen=True, eq=False, slots=True)
class Table:
    """Records with all their `fields`. `columns` are those worth keeping, the most useful first."""

    records: RecordSet
    fields: Sequence[Field]
    columns: Sequence[Field]
    score: float


def ranked_tables(finder: RecordFinder) -> list[Table]:
    """The tables with the most to say, best first."""
    tables = sorted((it for it in _lists(finder) if it.columns), key=lambda it: -it.score)
    if len(finder.site.pages) > 1 and (detail := _table(finder, finder.detail)).columns:
        tables.append(replace(detail, score=_detail_score(finder.site, detail, tables[:1])))
    return sorted(tables, key=lambda it: -it.score)


def is_worth_offering(site: Site, table: Table, better: Sequence[Table]) -> bool:
    """Not a menu, a trifle beside the best table, or a better one's values in another shape."""
    records, layout = table.records.records, table.records.layout
    if layout != "detail" and 2 * sum(site.is_in_margin(it.seed) for it in records) > len(records):
        return False
    if not table.score or (better and table.score < better[0].score * _TRIFLE):
        return False
    if layout in ("rotated", "cross", "detail"):
        return True
    read = _elements(table)
    others = (_elements(it) for it in better if it.records.layout in ("list", "flat"))
    return not any(2 * len(read & other) > len(read) for other in others)


def _elements(table: Table) -> set[Element]:
    return {cell.element for it in table.columns if it.reading[0] != "@" for cell in it.cells.values()}


def _lists(finder: RecordFinder) -> Iterator[Table]:
    for tree, count in ("page", _MAX_SETS), ("json", 3):
        best = 0.0
        for records in [it for it in finder.sets if it.tree == tree][:count]:
            if finder.weight(records) < best / 30:
                break
            yield (table := _table(finder, records))
            best = max(best, table.score)
    for records in sorted(grid_sets(finder), key=finder.weight, reverse=True)[:3]:
        yield _table(finder, records)


def _table(finder: RecordFinder, records: RecordSet) -> Table:
    fields = fields_of(finder, records)
    columns = choose_columns(finder.site, records, fields)
    return Table(records, fields, columns, _score(finder.site, records, columns))


def _weight(site: Site, field: Field) -> float:
    """Of the texts that the field reads, each counted once, and a long one no more than a few short ones."""
    places = {cell.element: cell for cell in field.cells.values()}
    if field.reading == "text":
        return sum(site.weight(it) / max(site.text_count(it), 1) ** 0.7 for it in places)
    spans = [(cell.page, cell.place) for cell in places.values() if cell.reading[0] != "@"]
    return sum(site.weight_between(page, it.start, min(it.end, it.start + 1)) for page, it in spans)


def _score(site: Site, records: RecordSet, columns: Sequence[Field]) -> float:
    count, is_xml = len(records.records), site.pages[0].view.document.is_xml
    own = shared = width = 0.0
    for field in columns:
        if field.relation == "page" or len(field.values) == 1:
            continue
        fill, is_attribute = len(field.cells) / count, field.reading[0] == "@"
        said = (len(field.values) if is_xml and is_attribute else _weight(site, field)) * fill**0.5
        own, shared = (own, shared + said) if field.relation == "above" else (own + said, shared)
        width += (fill if fill > 0.3 else 0) * (0.5 if is_attribute and not is_xml else 1)
    score = (own + min(shared, own / 3)) * min(width / 2.5, 1) ** 2 * (count / len(site.pages)) ** 0.2
    if records.layout == "rotated":
        return score * (10 if _is_rotated(site, records) else 0.3)
    if records.records[0].seed.tag == "p" and not any(
        it.reading == "@href" and len(it.cells) > count / 2 for it in columns
    ):
        score *= 0.2  # Paragraphs are mostly one text.
    if records.tree == "json":  # A script has much that no reader sees.
        return score * _SCRIPT_SHARE * min(6 / (width or 1), 1)
    return score * (0.2 if records.layout == "cross" else 1)


def _is_rotated(site: Site, records: RecordSet) -> bool:
    """Whether the values are more alike along the rows of the page than down its columns."""
    columns = [[site.text(cell) for cell in it.parts[1:]] for it in records.records]
    rows: dict[object, list[str]] = {}
    for record in records.records:
        for cell in record.parts[1:]:
            rows.setdefault(cell.getparent(), []).append(site.text(cell))
    return evenness(rows.values()) > evenness(columns) + 0.15


def _detail_score(site: Site, table: Table, best: Sequence[Table]) -> float:
    """What the pages say outside their best list. Pages about one thing each have headings of their own."""
    listed = {it for other in best for record in other.records.records for it in record.elements}
    own = [
        it
        for it in table.columns
        if it.relation == "page" and not it.items and it.first.element.tag != "title"
        if listed.isdisjoint((it.first.element, *it.first.element.iterancestors()))
    ]
    titles = {_title(page) for page in site.pages}
    return sum(_weight(site, it) for it in own) * (4 if len(titles) > 0.7 * len(site.pages) else 1.5)


def _title(page: PageIndex) -> str:
    """Without its numbers, which may be those of the page."""
    texts = (page.view.text(it) for it in page.view.document.root.iter("title", "h1"))
    return "".join(filter(str.isalpha, "".join(texts)))

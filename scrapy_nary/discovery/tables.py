"""A set of records with its columns, and the measures by which tables are ranked."""

from collections.abc import Sequence
from dataclasses import dataclass

from scrapy_nary.alignment.fields import Field
from scrapy_nary.alignment.records import RecordSet
from scrapy_nary.alignment.site import Site


@dataclass(frozen=True, eq=False, slots=True)
class FoundTable:
    """Records with all their `fields`. `columns` are those worth keeping, the most useful first."""

    records: RecordSet
    fields: Sequence[Field]
    columns: Sequence[Field]
    score: float


def weight_of(site: Site, field: Field) -> float:
    """Of the texts that the field reads, each counted once, and a long one no more than a few short ones."""
    if field.reading[0] == "@":
        return len(field.values) * field.first.page.view.document.is_xml
    places = {cell.element: cell for cell in field.cells.values()}
    if field.reading == "text" and not field.line:
        return sum(site.weight(it) / max(site.text_count(it), 1) ** 0.7 for it in places)
    spans = [(cell.page, cell.place) for cell in places.values()]
    return sum(site.weight_between(page, it.start, min(it.end, it.start + 1)) for page, it in spans)


def width_of(records: RecordSet, columns: Sequence[Field]) -> float:
    """How many values a record has. A link, an image, or all that it shares with others, counts for half."""
    is_xml = records.records[0].page.view.document.is_xml
    own = shared = 0.0
    for field in columns:
        if len(field.values) > 1 and (fill := len(field.cells) / len(records.records)) > 0.3:
            if field.relation in ("above", "within"):
                shared = 0.5
            elif field.relation != "page":
                own += fill * (0.5 if field.reading[0] == "@" and not is_xml else 1)
    return own + shared

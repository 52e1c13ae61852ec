"""What the model of columns knows of a field."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice
from math import asinh, log1p
from statistics import fmean

from scrapy_nary.alignment.field import Field
from scrapy_nary.alignment.site import DATE
from scrapy_nary.discovery.distinct import is_hidden, is_link
from scrapy_nary.discovery.tables import FoundTable
from scrapy_nary.page.document import Element
from scrapy_nary.page.index import PageIndex
from scrapy_nary.page.kinds import WORDS, kind_of
from scrapy_nary.page.labels import own_labels
from scrapy_nary.page.teasers import is_in_teaser
from scrapy_nary.page.vocabulary import BOLD_TAGS, HEADING_TAGS, is_price

_SAMPLE = 12
_NEAR = 3  # Ancestors.
_NAMES_FACT = re.compile(
    r"title|name|price|date|time|author|rating|score|count|categor|genre|address|locat|desc|value",
    re.IGNORECASE,
)


def share(test: Callable[[str], object], values: Iterable[str]) -> float:
    return fmean([bool(test(it)) for it in islice(values, _SAMPLE)] or [0])


def column_features(table: FoundTable, fields: Iterable[Field] = ()) -> dict[Field, dict[str, float]]:
    """For these `fields`, or else for each that the table offers."""
    plain, found = 0, {}
    boxes = Counter(box for it in table.texts if it.label for box in _boxes(it))
    stated = {page: _stated(page) for page in table.site.pages}
    for field in fields or table.offers:
        found[field] = {
            "is_detail": table.is_detail,
            "fields": log1p(len(table.texts)),
            "fields_before": log1p(plain),
            "copies": log1p(table.copies.get(field, 0)),
            "copies_of_whole": log1p(table.copies.get(field.whole or field, 0)),
            "labelled_neighbours": log1p(max((boxes[it] for it in _boxes(field)), default=0)),
            "is_stated": fmean(it.value in stated[it.page] for it in islice(field.cells.values(), _SAMPLE)),
            **_of_values(table, field),
            **_of_markup(table, field),
            **_of_place(table, field),
        }
        plain += not (field.is_spare or field.is_aside or field.is_attribute)
    return found


def _stated(page: PageIndex) -> str:
    """What the page says of itself in its head."""
    return " ".join(page.view.document.root.xpath("head/title/text() | head/meta/@content"))


def _boxes(field: Field) -> Iterable[Element]:
    return islice(field.first.element.iterancestors(), _NEAR)


def _of_values(table: FoundTable, field: Field) -> dict[str, float]:
    values = list(islice(field.values, _SAMPLE))
    text = "".join(values)
    return {
        "fill": len(field.cells) / len(table.records.records),
        "variety": len(field.values) / len(field.cells),
        "is_constant": len(field.values) == 1,
        "length": log1p(len(text) / len(values)),
        "digits": sum(map(str.isdigit, text)) / len(text),
        "words": share(lambda it: kind_of(it) == WORDS, values),
        "prices": share(is_price, values),
        "dates": share(re.compile(DATE).search, values),
        "template": share(table.site.is_template, values),
        "kinds": len(set(map(kind_of, values))) / len(values),
        "share_of_whole": len(field.first.value) / len((field.whole or field).cells[min(field.cells)].value),
    }


def _of_markup(table: FoundTable, field: Field) -> dict[str, float]:
    cell = field.first
    line = [cell.element, *_boxes(field)]
    tags = {it.tag for it in (*line[:2], *cell.element[:1])}
    return {
        "is_spare": field.is_spare,
        "is_aside": field.is_aside,
        "has_header": field.has_header,
        "is_part": bool(field.whole),
        "joins": field.joins,
        "joins_closely": field.joins and " ".join(table.site.texts(cell.element)) != cell.value,
        "is_list": bool(cell.parts) and cell.parts[0].tag != "p",
        "is_named_part": bool(field.whole and field.label),
        "is_cut": bool(field.regexp),
        "is_loose": cell.reading in ("own", "tail", "lead"),
        "texts": log1p(table.site.text_count(cell.element)),
        "further_items": log1p(len(field.items) / len(field.cells)),
        "has_label": bool((field.whole or field).label),
        "has_marked_label": bool(own_labels(cell.element, cell.page.view)),
        "is_hidden": is_hidden(field),
        "is_link": cell.reading == "@href",
        "is_image": is_link(field) and cell.reading != "@href",
        "in_title": "h1" in tags,
        "in_heading": not tags.isdisjoint(HEADING_TAGS),
        "in_link": "a" in tags,
        "in_bold": not tags.isdisjoint(BOLD_TAGS),
        "in_cell": not tags.isdisjoint(("td", "dd")),
        "is_named_as_fact": any(_NAMES_FACT.search(" ".join(it.values())) for it in line[:2]),
    }


def _of_place(table: FoundTable, field: Field) -> dict[str, float]:
    cell, site = field.first, table.site
    page, title = cell.page, site.title(cell.page)
    start = table.records.records[min(field.cells)].seed
    start = title if table.is_detail and title is not None else start
    common = page.common_ancestor(start, cell.element)
    return {
        "is_shared": not table.is_detail and field.relation in ("above", "within", "row", "up"),
        "is_of_page": not table.is_detail and field.relation == "page",
        "has_title": title is not None,
        "texts_from_start": asinh(page.spans[cell.element][0] - page.spans[start][0]),
        "texts_in_common_box": log1p(len(page.nodes) if common is None else site.text_count(common)),
        "in_margin": site.is_in_margin(cell.element),
        "in_teaser": table.is_detail and is_in_teaser(cell.element, page.view),
    }

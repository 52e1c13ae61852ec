"""Which of a page's tables is the one that it was made to show."""

import re
from collections.abc import Iterator, Sequence

from scrapy_nary.alignment.records import RecordFinder
from scrapy_nary.discovery.distinct import is_link
from scrapy_nary.discovery.table_features import table_features
from scrapy_nary.discovery.tables import FoundTable, tables_in
from scrapy_nary.learning.options import Records
from scrapy_nary.models import load_model
from scrapy_nary.page.index import PageIndex
from scrapy_nary.page.unpacking import unpacked
from scrapy_nary.page.view import View

_FILE_NAME = re.compile(r".+(?:\.\w{1,5}|/)")
_MENU_LENGTH = 80  # Characters, on a page.
_LEAST_FACTS = 4  # Of a single page.
_LEAD = 1  # Of a product's own page over its lists.
_PLENTY = 300  # The weight of what a page says.


def ranked_tables(finder: RecordFinder, records: Records) -> Iterator[FoundTable]:
    """Best first, without the values of a better table in another shape."""
    tables = (
        candidates(finder)
        if records != "one"
        else list(filter(is_table, [FoundTable(finder, finder.detail)]))
    )
    scores = {table: load_model("table").score(it) for table, it in table_features(tables).items()}
    scores |= dict.fromkeys(filter(_is_product_page, scores), max(scores.values(), default=0) + _LEAD)
    offered: list[FoundTable] = []
    for table in sorted(scores, key=lambda it: -scores[it]):
        if (records != "many" or not table.is_detail) and not _repeats(table, offered):
            table.score = scores[table]
            offered.append(table)
            yield table


def _is_product_page(table: FoundTable) -> bool:
    """The model knows sites by several pages. On one alone, related products can outweigh the page's own.

    A page that states only its lowest price may be a list.
    """
    if not (table.is_one_product and table.is_about_item and table.has_main_price):
        return False
    return table.items[0].kind == "product" and not table.items[0].has_price_range


def candidates(finder: RecordFinder) -> list[FoundTable]:
    """The pages' code is unpacked only where they show little."""
    tables, site = list(filter(is_table, tables_in(finder))), finder.site
    documents = [page.view.document for page in site.pages]
    if not documents[0].is_xml and sum(site.weight(it.root) for it in documents) < _PLENTY * len(documents):
        code = RecordFinder([PageIndex(View(unpacked(it)[0])) for it in documents], in_code=True)
        tables += filter(is_table, tables_in(code))
    return tables


def is_table(table: FoundTable) -> bool:
    """Not a menu, a run of paragraphs, or a single page with hardly any facts."""
    site, records = table.site, table.records.records
    if table.is_detail:
        has_facts = len(table.texts) >= _LEAST_FACTS if len(records) == 1 else len(table.copies) > 1
        return has_facts or sum(bool(it.declared) for it in table.offers) > 1
    own = [it for it in table.texts if it.relation not in ("page", "above", "within")]
    texts = [it for it in own if 2 * len(it.cells) > len(records)]
    values = [value for it in texts for value in it.values]
    links = {it.reading for it in table.copies if is_link(it)}
    if 2 * sum(site.is_in_margin(it.seed) for it in records) > len(records):
        return len(texts) > 1 and not all(map(str.isalpha, "".join(values).split()))
    if len(texts) != 1 or site.pages[0].view.document.is_xml:
        return bool(own)
    if all(map(site.is_template, values)) or (records[0].seed.tag == "p" and not links):
        return False
    is_long = len("".join(values)) >= _MENU_LENGTH * len(site.pages)
    are_new = len({it.page for it in records}) > 1 and len(values) == len(records) > _LEAST_FACTS * len(
        site.pages
    )
    return is_long or are_new or bool(links - {"@href"}) or all(map(_FILE_NAME.fullmatch, values))


def _repeats(table: FoundTable, better: Sequence[FoundTable]) -> bool:
    if table.records.layout not in ("list", "flat"):
        return False
    read = _values(table)
    others = (_values(it) for it in better if it.records.layout in ("list", "flat"))
    return any(2 * len(read & other) > len(read) for other in others)


def _values(table: FoundTable) -> set[str]:
    return {value for it in table.texts if it.relation != "page" for value in it.values}

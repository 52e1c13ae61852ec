"""Rows of a table that are no records of it: its totals, its header, and the way up from a folder."""

import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation

from scrapy_nary.alignment.fields import Field
from scrapy_nary.alignment.records import RecordSet
from scrapy_nary.alignment.site import Site
from scrapy_nary.page.document import Element
from scrapy_nary.page.features import gist_of
from scrapy_nary.page.labels import as_label
from scrapy_nary.tables.reader import FileRow
from scrapy_nary.tables.totals import Totals, has_total_word, is_total_label
from scrapy_nary.wrapper.filters import Test

_SORTING = re.compile(r"\?C=\w[;&]O=\w.*")
_MAX_OPENING = 5


def total_tests(site: Site, records: RecordSet, columns: Sequence[Field]) -> set[Test]:
    """Tests that only the rows of totals fail. The word alone proves nothing, as Total is a company too."""
    labels = {n: label for n, it in enumerate(records.records) if (label := _label(site, it.seed))}
    if records.layout != "list" or not labels or 2 * len(labels) > len(records.records):
        return set()
    own = [it for it in columns if it.relation == "inside" and it.reading[0] != "@"]
    others = set(range(len(records.records))) - labels.keys()
    usual = [it for it in columns if it.relation == "inside" and others <= it.cells.keys()]
    totals = set()
    for number, record in enumerate(records.records):
        if not number or record.page is not records.records[number - 1].page:
            sheet = Totals(_number)
        values = {str(n): it.cells[number].value for n, it in enumerate(own) if number in it.cells}
        is_last = record.seed.getnext() is None
        is_sum = sheet.judge(FileRow(dict(values), ""), is_last=is_last) == "total"
        if label := labels.get(number, ""):
            is_apart = (is_last and site.is_template(label)) or any(number not in it.cells for it in usual)
            totals.update([gist_of(as_label(label))] * (is_sum or (is_apart and is_total_label(label))))
    return {Test("child", "gist", it, negated=True) for it in totals if it}


def header_tests(records: RecordSet, columns: Sequence[Field]) -> set[Test]:
    """A test that only the rows fail in which each value is its column's header."""
    named = [it for it in columns if it.relation == "inside" and it.label and it.reading == "text"]
    rows = [{n for n, cell in it.cells.items() if cell.value == it.label} for it in named]
    if len(named) < 2 or records.records[0].seed.tag != "tr" or not rows[0] or rows[0] != rows[1]:
        return set()
    return {Test("child", "text", as_label(named[0].label), negated=True)}


def listing_tests(site: Site, records: RecordSet) -> set[Test]:
    """Tests that only the lines above a folder's files fail: links that sort it, or lead to its parent."""
    tests, places = set(), Counter[object]()
    for record in records.records:
        places[record.page] += 1
        links = (it for part in record.elements for it in part.iter("a"))
        if places[record.page] > _MAX_OPENING or (link := next(links, None)) is None:
            continue
        text, seed = site.text(link), record.seed
        axis = "self" if link is seed else "next" if link is seed.getnext() else "descendant"
        if _SORTING.fullmatch(address := link.get("href", "")):
            tests.add(Test(axis, "link-start", address[:3], negated=True))
        elif address in ("..", "../") and text.startswith(".."):
            tests.add(Test(axis, "attribute", f"href={address}", negated=True))
        elif text.lower().rstrip("/") == "parent directory":
            tests.add(Test(axis, "text", as_label(text), negated=True))
    return tests


def _label(site: Site, row: Element) -> str:
    cells = (site.text(it) for it in site.children(row)[:3] if 0 < site.text_count(it) < 3)
    return next(filter(has_total_word, cells), "")


def _number(text: str) -> Decimal | None:
    """The digits alone, which add up if a column has as many decimals in each row."""
    try:
        return Decimal("-" * ("-" in text or "−" in text) + "".join(filter(str.isdecimal, text)))
    except InvalidOperation:
        return None

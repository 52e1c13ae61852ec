"""Whether a page is one record, or the list on it is the point."""

import re
from collections.abc import Sequence
from dataclasses import replace

from scrapy_nary.alignment.fields import Field
from scrapy_nary.alignment.site import Site
from scrapy_nary.discovery.columns import are_comments
from scrapy_nary.discovery.tables import FoundTable, weight_of, width_of
from scrapy_nary.page.index import PageIndex
from scrapy_nary.page.labels import HEADING_TAGS
from scrapy_nary.page.teasers import is_in_teaser

_FACTS = 5  # Pages that differ in fewer texts are likely lists.
_FACT_LENGTH = 80  # Characters.
_PAGE_TYPE = re.compile(r"Page|Site|List|Organization|Collection|Catalog|^Article|^Blog$|^Thing")


def detail_score(site: Site, table: FoundTable, best: Sequence[FoundTable]) -> float:
    """What the pages say outside their best list. Pages about one thing each have headings of their own."""
    lists = [
        it for it in best if len(it.records.records) > 3 * len(site.pages) or it.records.layout == "rotated"
    ]
    listed = {it for other in lists for record in other.records.records for it in record.elements}
    are_facts = any(width_of(it.records, it.columns) < 2.6 for it in lists)
    own = [
        it
        for it in table.columns
        if it.relation == "page" and not it.items and it.first.element.tag != "title"
        if len(it.values) > 1 or len(it.cells) < max(len(site.pages), 2)
        if (are_facts and it.label and 2 * len(it.cells) > len(site.pages))
        or listed.isdisjoint((it.first.element, *it.first.element.iterancestors()))
    ]
    if (
        len(site.pages) == 1
        and sum(it.reading[0] != "@" and not site.is_in_margin(it.first.element) for it in own) < 4
    ):
        return 0.0
    have_titles = len({_title(page) for page in site.pages}) > max(0.7 * len(site.pages), 1)
    score = sum(weight_of(site, it) for it in own) * (6 if have_titles else 1.5)
    score *= min(sum(it.reading[0] != "@" for it in own) / _FACTS, 1)
    is_one_thing = 2 * sum(map(_describes_one_thing, site.pages)) > len(site.pages)
    score *= 3 if is_one_thing else 1
    for other in best:
        is_near = other.score > score / 10
        if (
            not is_one_thing
            and _may_be_the_point(site, other)
            and ((is_near and _opens_the_page(site, other, own)) or _fills_the_page(site, other, own))
        ):
            return min(score, 0.9 * other.score)
        if other.records.layout == "rotated" and len(other.columns) > sum(
            bool(it.label) and len(it.first.value) < 60 for it in own
        ):
            return min(score, 0.9 * other.score)  # That table has most of the page's facts.
        if have_titles and (
            are_comments(other.records.records[0].seed) or _are_suggestions(site, other, own)
        ):
            score *= 3
    return score


def with_facts(site: Site, table: FoundTable, detail: FoundTable) -> FoundTable:
    """The records of a page about one thing, such as an album's tracks, share its first facts."""
    records = table.records.records
    if len(set(map(_title, site.pages))) < max(len(site.pages), 2) or table.records.tree != "page":
        return table
    first = {it.page: it.page.number[it.seed] for it in reversed(records)}
    facts = [
        it
        for it in detail.columns
        if _is_fact(site, it) and len(it.values) > 1 and not site.is_in_margin(it.first.element)
        if it.first.page.number[it.first.element] < first.get(it.first.page, 0)
    ]
    shared = []
    for field in facts[:_FACTS]:
        of_page = {cell.page: cell for cell in field.cells.values()}
        shared.append(
            replace(field, cells={n: of_page[it.page] for n, it in enumerate(records) if it.page in of_page})
        )
    return replace(table, fields=[*table.fields, *shared], columns=[*table.columns, *shared])


def _is_fact(site: Site, field: Field) -> bool:
    """A short text that most pages have under a label. A noun after a count is no such label."""
    is_shown = field.relation == "page" and field.reading[0] != "@" and not field.items
    is_named = bool(field.label) and not field.regexp.startswith("^(.+?)")
    return (
        is_shown
        and is_named
        and 2 * len(field.cells) > len(site.pages)
        and len(field.first.value) < _FACT_LENGTH
    )


def _describes_one_thing(page: PageIndex) -> bool:
    """Whether the page's JSON-LD has a product, a recipe or the like, named as its heading is."""
    titles = {page.view.text(it) for it in page.view.document.root.iter("h1")}
    return any(
        name.text in titles and (kind := name.getparent().get("type")) and not _PAGE_TYPE.search(kind)
        for name in page.view.json.iter("name", "headline")
    )


def _may_be_the_point(site: Site, table: FoundTable) -> bool:
    records = table.records.records
    first = records[0].seed
    is_list = table.records.layout in ("list", "flat") and table.records.tree == "page" and first.tag != "p"
    is_large = len(records) >= 4 * len(site.pages) and width_of(table.records, table.columns) >= 2
    return is_list and is_large and not (site.is_in_margin(first) or are_comments(first))


def _has_headers(table: FoundTable) -> bool:
    labels = sum(bool(it.label) for it in table.columns if it.relation == "inside")
    return table.records.records[0].seed.tag == "tr" and labels > 2


def _opens_the_page(site: Site, table: FoundTable, facts: Sequence[Field]) -> bool:
    """Whether a list with headers, or a link or title in each record, comes soon after the headings."""
    records = table.records.records
    first, page = records[0].seed, records[0].page
    labelled = (it.cells[0] for it in facts if it.label and it.reading[0] != "@" and 0 in it.cells)
    if sum(it.page.number[it.element] < page.number[first] for it in labelled) > 2:
        return False
    names = (it for it in table.columns if it.reading == "@href" or it.first.element.tag in HEADING_TAGS)
    has_names = any(len(it.values) > 0.8 * len(records) for it in names)
    if width_of(table.records, table.columns) < 2.4 or not (has_names or _has_headers(table)):
        return False
    soon = 0
    for page, seed in {it.page: it.seed for it in reversed(records)}.items():
        if (title := site.title(page)) is not None and page.number[title] < page.number[seed]:
            between = page.nodes[page.spans[title][1] : page.spans[seed][0]]
            soon += sum(not site.is_template(it.text) for it in between) < _FACTS
    return 2 * soon > len(site.pages)


def _fills_the_page(site: Site, table: FoundTable, facts: Sequence[Field]) -> bool:
    """Whether pages with hardly any facts have a table with headers, or a list that is much of their text."""
    records = table.records.records
    first, page = records[0].seed, records[0].page
    if len({it.page for it in records}) < 0.8 * len(site.pages):
        return False
    listed = {it for record in records for it in record.elements}
    if sum(listed.isdisjoint(it.first.element.iterancestors()) for it in facts if _is_fact(site, it)) > 2:
        return False
    openings = [text for it in records for text in site.texts(it.seed)[:1]]
    if 2 * sum(map(site.is_template, openings)) > len(records):
        return False  # The facts themselves.
    if _has_headers(table):
        return True
    is_teaser = any(is_in_teaser(it, page.view) for it in site.children(first)[:1])
    return _share(site, table) > (0.7 if is_teaser else 0.4)


def _are_suggestions(site: Site, table: FoundTable, facts: Sequence[Field]) -> bool:
    """Whether cards that lead to other pages are the lesser part of pages with many facts."""
    records = table.records.records
    has_links = any(it.reading == "@href" and len(it.cells) > 0.8 * len(records) for it in table.columns)
    has_facts = sum(_is_fact(site, it) for it in facts) >= _FACTS
    return has_links and has_facts and records[0].seed.tag != "tr" and _share(site, table) < 0.5


def _share(site: Site, table: FoundTable) -> float:
    """Of all that the pages say."""
    said = sum(site.weight(it) for record in table.records.records for it in record.elements)
    return said / (sum(site.weight(it.view.document.root) for it in site.pages) or 1)


def _title(page: PageIndex) -> str:
    """Without its numbers, which may be those of the page."""
    texts = (page.view.text(it) for it in page.view.document.root.iter("title", "h1"))
    return "".join(filter(str.isalpha, "".join(texts)))

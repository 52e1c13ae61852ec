"""Which of a page's tables is the one that it was made to show."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from scrapy_nary.discovery.columns import are_comments, choose_columns, is_in_sentence, is_link
from scrapy_nary.discovery.fields import Field, fields_of
from scrapy_nary.discovery.grids import evenness, grid_sets
from scrapy_nary.discovery.pages import Site
from scrapy_nary.discovery.records import RecordFinder, RecordSet
from scrapy_nary.page.index import PageIndex
from scrapy_nary.page.kinds import WORDS, kind_of
from scrapy_nary.page.labels import HEADING_TAGS
from scrapy_nary.page.teasers import is_in_teaser

_MAX_SETS = 14
_RECORD_TEXTS = 50
_MENU_LENGTH = 80  # Characters.
_FACTS = 5  # Pages that differ in fewer texts are likely lists.
_TRIFLE = 0.02
_SCRIPT_SHARE = 0.2
_PAGE_TYPE = re.compile(r"Page|Site|List|Organization|Collection|Catalog|^Article|^Blog$|^Thing")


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
    if outer := next((it for it in tables[1:5] if _holds_facts(finder.site, it, tables[0])), None):
        tables.remove(outer)
        tables.insert(0, replace(outer, score=tables[0].score))
    if not finder.in_code and (detail := table_of(finder, finder.detail)).columns:
        detail = replace(detail, score=_detail_score(finder.site, detail, tables[:1]))
        tables = [*(_with_facts(finder.site, it, detail) for it in tables), detail]
    return sorted(tables, key=lambda it: -it.score)


def _with_facts(site: Site, table: Table, detail: Table) -> Table:
    """The records of a page about one thing, such as an album's tracks, share its first facts."""
    records = table.records.records
    if len(set(map(_title, site.pages))) < max(len(site.pages), 2) or table.records.tree != "page":
        return table
    first = {it.page: it.page.number[it.seed] for it in reversed(records)}
    facts = [
        it
        for it in detail.columns
        if it.relation == "page"
        and it.label
        and it.reading[0] != "@"
        and not (it.items or it.regexp.startswith("^(.+?)"))
        if len(it.values) > 1 and 2 * len(it.cells) > len(site.pages) and len(it.first.value) < _MENU_LENGTH
        if it.first.page.number[it.first.element] < first.get(it.first.page, 0)
        and not site.is_in_margin(it.first.element)
    ]
    shared = []
    for field in facts[:_FACTS]:
        of_page = {cell.page: cell for cell in field.cells.values()}
        shared.append(
            replace(field, cells={n: of_page[it.page] for n, it in enumerate(records) if it.page in of_page})
        )
    return replace(table, fields=[*table.fields, *shared], columns=[*table.columns, *shared])


def _holds_facts(site: Site, outer: Table, inner: Table) -> bool:
    """Whether a narrow list is only a part of each record of another: its facts, or its two sides."""
    if outer.records.layout != "list" or inner.records.layout not in ("list", "flat"):
        return False
    own = [it for it in inner.columns if it.relation in ("inside", "after")]
    if outer.score < inner.score / 5 or _width(inner.records, [it for it in own if not is_link(it)]) > 2.2:
        return False
    seeds, count = {it.seed for it in outer.records.records}, len(inner.records.records)
    holders = Counter(
        next((it for it in record.seed.iterancestors() if it in seeds), None)
        for record in inner.records.records
    )
    texts = sum(site.text_count(record.seed) for record in inner.records.records)
    if None in holders or sum(map(site.text_count, holders)) < texts + len(holders) / 2:
        return False
    has_labels = any(
        it.reading == "text" and len(it.cells) > 0.9 * count and len(it.values) < 2 * max(holders.values())
        for it in own
    )
    are_sides = set(holders.values()) == {2}
    return are_sides or (has_labels and count > 2 * max(holders.values()))


def is_worth_offering(site: Site, table: Table, better: Sequence[Table]) -> bool:
    """Not a menu, a trifle beside the best table, or a better one's values in another shape."""
    layout = table.records.layout
    if layout != "detail" and _is_menu(site, table):
        return False
    if not table.score or (better and table.score < better[0].score * _TRIFLE):
        return False
    if layout in ("rotated", "cross", "detail"):
        return True
    read = _values(table)
    others = (_values(it) for it in better if it.records.layout in ("list", "flat"))
    return not any(2 * len(read & other) > len(read) for other in others)


def _is_menu(site: Site, table: Table) -> bool:
    """A narrow list with no figures that the markup calls a menu, that every page has, or of plain words."""
    records = table.records.records
    texts = [
        it
        for it in table.columns
        if it.reading[0] != "@" and it.relation != "page" and 2 * len(it.cells) > len(records)
    ]
    values = [value for it in texts for value in it.values]
    has_figures = any(all(any(map(str.isdigit, value)) for value in it.values) for it in texts)
    if len(texts) > 2 or (len(texts) == 2 and has_figures) or site.pages[0].view.document.is_xml:
        return False
    if records[0].seed.tag == "p" and len(texts) < 2 and not any(map(is_link, table.columns)):
        return True
    is_template = sum(map(site.is_template, values)) >= 0.8 * len(values)
    is_few_words = len(texts) < 2 and sum(map(len, values)) < _MENU_LENGTH * len(site.pages)
    return is_template or is_few_words or 2 * sum(site.is_in_margin(it.seed) for it in records) > len(records)


def _values(table: Table) -> set[str]:
    return {
        value for it in table.columns if it.reading[0] != "@" and it.relation != "page" for value in it.values
    }


def _lists(finder: RecordFinder) -> Iterator[Table]:
    for tree, count in ("page", _MAX_SETS), ("json", 3):
        best = 0.0
        promise = {
            it: finder.weight(it) * _smallness(finder.site, it) for it in finder.sets if it.tree == tree
        }
        for records in sorted(promise, key=lambda it: -promise[it])[:count]:
            if promise[records] < best / 30:
                break
            yield (table := table_of(finder, records))
            best = max(best, table.score)
    for records in sorted(grid_sets(finder), key=finder.weight, reverse=True)[:3]:
        yield table_of(finder, records)


def table_of(finder: RecordFinder, records: RecordSet) -> Table:
    fields = fields_of(finder, records, as_columns=True)
    columns = choose_columns(finder.site, records, fields)
    return Table(records, fields, columns, _score(finder, records, columns))


def _weight(site: Site, field: Field) -> float:
    """Of the texts that the field reads, each counted once, and a long one no more than a few short ones."""
    if field.reading[0] == "@":
        return len(field.values) * field.first.page.view.document.is_xml
    places = {cell.element: cell for cell in field.cells.values()}
    if field.reading == "text" and not field.line:
        return sum(site.weight(it) / max(site.text_count(it), 1) ** 0.7 for it in places)
    spans = [(cell.page, cell.place) for cell in places.values()]
    return sum(site.weight_between(page, it.start, min(it.end, it.start + 1)) for page, it in spans)


def _score(finder: RecordFinder, records: RecordSet, columns: Sequence[Field]) -> float:
    """What the columns say. Many records count for more, as do marked tables; narrow ones for less."""
    site, count, width = finder.site, len(records.records), _width(records, columns)
    own = shared = 0.0
    for field in columns:
        if field.relation != "page" and len(field.values) > 1:
            said = _weight(site, field) * (len(field.cells) / count) ** 0.5
            own, shared = (
                (own, shared + said) if field.relation in ("above", "within") else (own + said, shared)
            )
    score = (own + min(shared, own / 3)) * min(width / 2.5, 1) ** 2 * (count / len(site.pages)) ** 0.2
    if records.layout == "rotated":
        return score * (10 if _is_rotated(site, records) else 0.3 * _has_row_headers(site, records))
    if records.layout == "cross":
        return score * (4 if _are_headers_data(site, records) else 0.2)
    if records.tree == "json" or finder.in_code:  # A script has much that no reader sees.
        return score * _SCRIPT_SHARE * min(6 / (width or 1), 1)
    first = records.records[0].seed
    if first.tag in ("p", "br") and not any(
        len(it.cells) > 0.8 * count and (it.line or (it.reading == "@href" and not is_in_sentence(it.first)))
        for it in columns
    ):
        return score * 0.2  # Paragraphs are mostly one text.
    if (
        first.tag == "tr"
        and site.children(first)
        and (at := records.records[0].page.view.slot(site.children(first)[0]))
    ):
        return score * (2 if at.grid.marked_header_rows else 1)
    return score * _smallness(site, records) * min(0.3 + 1.4 * _regularity(finder, records, columns), 1)


def _smallness(site: Site, records: RecordSet) -> float:
    """Below 1 for elements so large that they are likely sections, with records inside them."""
    texts = sum(site.text_count(it) for record in records.records for it in record.elements)
    most = _RECORD_TEXTS * (4 if records.records[0].seed.tag == "tr" else 1)
    return min(most * len(records.records) / (texts or 1), 1)


def _width(records: RecordSet, columns: Sequence[Field]) -> float:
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


def _regularity(finder: RecordFinder, records: RecordSet, columns: Sequence[Field]) -> float:
    """The share of what the records say that is in fields which most of them have."""
    steady = [it for it in columns if 2 * len(it.cells) > len(records.records) and it.reading[0] != "@"]
    read = {cell.element for it in steady if it.relation in ("inside", "after") for cell in it.cells.values()}
    weight = sum(map(finder.site.weight, read))
    has_tails = any(it.reading in ("tail", "lead") or it.line for it in steady)
    return 1.0 if has_tails else min(weight / (finder.weight(records) or 1), 1)


def _has_row_headers(site: Site, records: RecordSet) -> bool:
    firsts = [site.children(cell.getparent())[0] for cell in records.records[0].parts[1:]]
    return all(it.tag == "th" or site.is_template(site.text(it)) for it in firsts)


def _are_headers_data(site: Site, records: RecordSet) -> bool:
    """Whether the column headers are figures such as years, or differ from page to page."""
    heads = {site.text(record.parts[0]) for record in records.records}
    if (
        len(heads) > 3
        and len(kinds := set(map(kind_of, filter(None, heads)))) == 1
        and WORDS not in "".join(kinds)
    ):
        return True
    return len(site.pages) > 1 and 2 * sum(map(site.is_template, heads)) < len(heads)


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
    lists = [
        it for it in best if len(it.records.records) > 3 * len(site.pages) or it.records.layout == "rotated"
    ]
    listed = {it for other in lists for record in other.records.records for it in record.elements}
    are_facts = any(_width(it.records, it.columns) < 2.6 for it in lists)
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
    score = sum(_weight(site, it) for it in own) * (6 if have_titles else 1.5)
    score *= min(sum(it.reading[0] != "@" for it in own) / _FACTS, 1)
    is_one_thing = 2 * sum(map(_describes_one_thing, site.pages)) > len(site.pages)
    score *= 3 if is_one_thing else 1
    for other in best:
        if not is_one_thing and other.score > score / 10 and _opens_the_page(site, other, own):
            return min(score, 0.9 * other.score)
        if not is_one_thing and _fills_the_page(site, other, own):
            return min(score, 0.9 * other.score)
        if other.records.layout == "rotated" and len(other.columns) > sum(
            bool(it.label) and len(it.first.value) < 60 for it in own
        ):
            return min(score, 0.9 * other.score)  # That table has most of the page's facts.
        if have_titles and are_comments(other.records.records[0].seed):
            score *= 3
    return score


def _describes_one_thing(page: PageIndex) -> bool:
    """Whether the page's JSON-LD has a product, a recipe or the like, named as its heading is."""
    titles = {page.view.text(it) for it in page.view.document.root.iter("h1")}
    return any(
        name.text in titles and (kind := name.getparent().get("type")) and not _PAGE_TYPE.search(kind)
        for name in page.view.json.iter("name", "headline")
    )


def _opens_the_page(site: Site, table: Table, facts: Sequence[Field]) -> bool:
    """Whether a list with headers, or a link or title in each record, comes soon after the headings."""
    records = table.records.records
    first = records[0].seed
    if (
        table.records.layout not in ("list", "flat")
        or table.records.tree != "page"
        or len(records) < 4 * len(site.pages)
    ):
        return False
    if site.is_in_margin(first) or are_comments(first) or _width(table.records, table.columns) < 2.4:
        return False
    page = records[0].page
    labelled = (it.cells[0] for it in facts if it.label and it.reading[0] != "@" and 0 in it.cells)
    if first.tag == "p" or sum(it.page.number[it.element] < page.number[first] for it in labelled) > 2:
        return False
    has_links = any(it.reading == "@href" and len(it.values) > 0.8 * len(records) for it in table.columns)
    has_titles = any(
        it.first.element.tag in HEADING_TAGS and len(it.values) > 0.8 * len(records) for it in table.columns
    )
    if not (has_links or has_titles) and not (
        first.tag == "tr" and sum(bool(it.label) for it in table.columns) > 2
    ):
        return False
    soon = 0
    for page, seed in {it.page: it.seed for it in reversed(records)}.items():
        if (title := site.title(page)) is not None and page.number[title] < page.number[seed]:
            between = page.nodes[page.spans[title][1] : page.spans[seed][0]]
            soon += sum(not site.is_template(it.text) for it in between) < _FACTS
    return 2 * soon > len(site.pages)


def _fills_the_page(site: Site, table: Table, facts: Sequence[Field]) -> bool:
    """Whether pages with hardly any facts have a table with headers, or a list that is much of their text."""
    records = table.records.records
    first, page = records[0].seed, records[0].page
    if table.records.layout not in ("list", "flat") or table.records.tree != "page" or first.tag == "p":
        return False
    if len(records) < 4 * len(site.pages) or len({it.page for it in records}) < 0.8 * len(site.pages):
        return False
    if site.is_in_margin(first) or are_comments(first) or _width(table.records, table.columns) < 2:
        return False
    listed = {it for record in records for it in record.elements}
    short = (it for it in facts if it.label and it.reading[0] != "@" and len(it.first.value) < _MENU_LENGTH)
    usual = (it.first.element for it in short if 2 * len(it.cells) > len(site.pages))
    if sum(listed.isdisjoint(it.iterancestors()) for it in usual) > 2:
        return False
    if 2 * sum(site.is_template(site.texts(it.seed)[0]) for it in records if site.text_count(it.seed)) > len(
        records
    ):
        return False  # The facts themselves.
    if first.tag == "tr" and sum(bool(it.label) for it in table.columns if it.relation == "inside") > 2:
        return True
    total = sum(site.weight(it.view.document.root) for it in site.pages)
    is_teaser = any(is_in_teaser(it, page.view) for it in site.children(first)[:1])
    return not is_teaser and sum(map(site.weight, listed)) > 0.4 * total


def _title(page: PageIndex) -> str:
    """Without its numbers, which may be those of the page."""
    texts = (page.view.text(it) for it in page.view.document.root.iter("title", "h1"))
    return "".join(filter(str.isalpha, "".join(texts)))

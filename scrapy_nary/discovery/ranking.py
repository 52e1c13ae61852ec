"""Which of a page's tables is the one that it was made to show."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from scrapy_nary.alignment.fields import Field, fields_of
from scrapy_nary.alignment.grids import evenness, grid_sets, time_column
from scrapy_nary.alignment.records import RecordFinder, RecordSet
from scrapy_nary.alignment.site import Site
from scrapy_nary.alignment.texts import has_own_text
from scrapy_nary.discovery.columns import choose_columns, is_in_sentence, is_link
from scrapy_nary.discovery.detail_pages import detail_score, with_facts
from scrapy_nary.discovery.filters import spread
from scrapy_nary.discovery.tables import FoundTable, weight_of, width_of
from scrapy_nary.page.document import Element
from scrapy_nary.page.kinds import WORDS, kind_of
from scrapy_nary.page.labels import HEADING_TAGS
from scrapy_nary.page.readings import IMAGE
from scrapy_nary.page.text import BLOCK_TAGS

_FILE_NAME = re.compile(r".+(?:\.\w{1,5}|/)")
_MAX_SETS = 14
_RECORD_TEXTS = 50
_MENU_LENGTH = 80  # Characters.
_TRIFLE = 0.02
_SCRIPT_SHARE = 0.2
_PROSE_SHARE = 0.2
_SAMPLE = 40


def ranked_tables(finder: RecordFinder) -> list[FoundTable]:
    """The tables with the most to say, best first."""
    tables = sorted((it for it in _lists(finder) if it.columns), key=lambda it: -it.score)
    if outer := next((it for it in tables[1:5] if _holds_facts(finder.site, it, tables[0])), None):
        tables.remove(outer)
        tables.insert(0, replace(outer, score=tables[0].score))
    if not finder.in_code and (detail := table_of(finder, finder.detail)).columns:
        detail = replace(detail, score=detail_score(finder.site, detail, tables[:1]))
        tables = [*(with_facts(finder.site, it, detail) for it in tables), detail]
    return sorted(tables, key=lambda it: -it.score)


def _holds_facts(site: Site, outer: FoundTable, inner: FoundTable) -> bool:
    """Whether a narrow list is only a part of each record of another: its facts, or its two sides."""
    if outer.records.layout != "list" or inner.records.layout not in ("list", "flat"):
        return False
    own = [it for it in inner.columns if it.relation in ("inside", "after")]
    if outer.score < inner.score / 5 or width_of(inner.records, [it for it in own if not is_link(it)]) > 2.2:
        return False
    seeds, count = {it.seed for it in outer.records.records}, len(inner.records.records)
    holders = Counter(
        next((it for it in record.seed.iterancestors() if it in seeds), None)
        for record in inner.records.records
    )
    texts = sum(site.text_count(record.seed) for record in inner.records.records)
    has_own_link = any(it.reading == "@href" and it.first.element in seeds for it in outer.columns)
    if None in holders or not (
        has_own_link or sum(map(site.text_count, holders)) >= texts + len(holders) / 2
    ):
        return False
    if set(holders.values()) == {2}:
        return True
    if any(it.reading == "@href" and len(it.values) > 0.9 * count for it in own):
        return False  # Records in groups, each with a page of its own.
    has_labels = any(
        it.reading == "text" and len(it.cells) > 0.9 * count and len(it.values) < 2 * max(holders.values())
        for it in own
    )
    return has_labels and count > 2 * max(holders.values())


def is_worth_offering(site: Site, table: FoundTable, better: Sequence[FoundTable]) -> bool:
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


def _is_menu(site: Site, table: FoundTable) -> bool:
    """Links in a margin. Or a narrow list with no figures: in a margin, on every page, or of plain words."""
    records = table.records.records
    is_in_margin = 2 * sum(site.is_in_margin(it.seed) for it in records) > len(records)
    has_pictures = any(it.reading in ("@src", "@style", IMAGE) for it in table.columns)
    if is_in_margin and not has_pictures and _are_links(site, table.records):
        return True
    texts = [
        it
        for it in table.columns
        if it.reading[0] != "@" and it.relation != "page" and 2 * len(it.cells) > len(records)
        if not (is_in_margin and it.relation == "above")
    ]
    values = [value for it in texts for value in it.values]
    has_figures = any(all(any(map(str.isdigit, value)) for value in it.values) for it in texts)
    if len(texts) > 2 or (len(texts) == 2 and has_figures) or site.pages[0].view.document.is_xml:
        return False
    if records[0].seed.tag == "p" and len(texts) < 2 and not any(map(is_link, table.columns)):
        return True
    is_template = sum(map(site.is_template, values)) >= 0.8 * len(values)
    are_words = not (has_pictures or (values and all(map(_FILE_NAME.fullmatch, values))))
    is_few_words = len(texts) < 2 and are_words and sum(map(len, values)) < _MENU_LENGTH * len(site.pages)
    return is_template or is_few_words or is_in_margin


def _are_links(site: Site, records: RecordSet) -> bool:
    """Whether the records are little but links. Those with several texts are cards, unless in a ``nav``."""
    elements = [it for record in records.records for it in record.elements]
    links = [site.text_count(link) for it in elements for link in it.iter("a")]
    share = sum(links) / (sum(map(site.text_count, elements)) or 1)
    if next(elements[0].iterancestors("nav"), None) is not None:
        return share > 0.5
    return share > 0.8 and 2 * links.count(1) > len(links)


def _values(table: FoundTable) -> set[str]:
    return {
        value for it in table.columns if it.reading[0] != "@" and it.relation != "page" for value in it.values
    }


def _lists(finder: RecordFinder) -> Iterator[FoundTable]:
    for tree, count in ("page", _MAX_SETS), ("json", 3):
        best = 0.0
        promise = {
            it: finder.weight(it) * _smallness(finder.site, it) * _standing(finder.site, it)
            for it in finder.sets
            if it.tree == tree and not _is_source_code(it)
        }
        for records in sorted(promise, key=lambda it: -promise[it])[:count]:
            if promise[records] < best / 30:
                break
            yield (table := _with_variants(finder, records))
            best = max(best, table.score)
    for records in sorted(grid_sets(finder), key=finder.weight, reverse=True)[:3]:
        yield table_of(finder, records)


def _with_variants(finder: RecordFinder, records: RecordSet) -> FoundTable:
    """The table, with those variants of its records that have nearly all the usual columns."""
    if (whole := finder.completed(records)) is records:
        return table_of(finder, records)
    table, seeds = table_of(finder, whole), {it.seed for it in records.records}
    known = {n for n, it in enumerate(whole.records) if it.seed in seeds or it.seed.getparent() in seeds}
    own = (it.cells for it in table.columns if it.relation == "inside")
    usual = [cells for cells in own if len(known.intersection(cells)) > 0.9 * len(known)]
    kept = tuple(
        record
        for number, record in enumerate(whole.records)
        if number in known or sum(number in cells for cells in usual) > 0.7 * len(usual)
    )
    if len(kept) == len(whole.records):
        return table
    return table_of(finder, replace(whole, records=kept) if len(kept) > len(known) else records)


def _standing(site: Site, records: RecordSet) -> float:
    """Rows under headers are surely records. Words marked in sentences, or an article's blocks, hardly."""
    first, some = records.records[0], spread(records.records, _SAMPLE)
    if first.seed.tag == "tr":
        at = next(filter(None, map(first.page.view.slot, site.children(first.seed)[:1])), None)
        return 2 if at and at.grid.marked_header_rows else 1
    if first.seed.tag not in BLOCK_TAGS:
        return _PROSE_SHARE if 2 * sum(_is_in_paragraph(it.seed) for it in some) > len(some) else 1
    if records.layout == "flat" and first.seed.tag not in (*HEADING_TAGS, "dt", "hr", "br"):
        runs = [it.parts for it in some]
        is_uneven = 2 * max(Counter(map(len, runs)).values()) <= len(runs)
        if is_uneven and 2 * sum(part.tag == "p" for it in runs for part in it[1:]) > sum(map(len, runs)):
            return _PROSE_SHARE
    return 1


def _is_in_paragraph(element: Element) -> bool:
    """Whether it is part of one running line, with words or commas between its parts."""
    line = takewhile(lambda it: it.tag not in BLOCK_TAGS, (element, *element.iterancestors()))
    block = list(line)[-1].getparent()
    return block is not None and block.tag == "p" and has_own_text(block) and block.find(".//br") is None


def _is_source_code(records: RecordSet) -> bool:
    """The lines and coloured words of a listing are one text."""
    seed = records.records[0].seed
    return seed.tag == "span" and next(seed.iterancestors("pre", "code"), None) is not None


def table_of(finder: RecordFinder, records: RecordSet) -> FoundTable:
    fields = fields_of(finder, records, as_columns=True)
    columns = choose_columns(finder.site, records, fields)
    return FoundTable(records, fields, columns, _score(finder, records, columns))


def _score(finder: RecordFinder, records: RecordSet, columns: Sequence[Field]) -> float:
    """What the columns say. Many records count for more, as do marked tables; narrow ones for less."""
    site, count, width = finder.site, len(records.records), width_of(records, columns)
    own = shared = 0.0
    for field in columns:
        if field.relation != "page" and len(field.values) > 1:
            said = weight_of(site, field) * (len(field.cells) / count) ** 0.5
            own, shared = (
                (own, shared + said) if field.relation in ("above", "within") else (own + said, shared)
            )
    score = (own + min(shared, own / 3)) * min(width / 2.5, 1) ** 2 * (count / len(site.pages)) ** 0.2
    if records.layout == "rotated":
        is_rotated = _is_rotated(site, records) or (
            records.records[0].seed.tag == "th" and _are_rows_fields(site, records)
        )
        return score * (10 if is_rotated else 0.3 * _has_row_headers(site, records))
    if records.layout == "cross":
        return score * (4 if _are_headers_data(site, records) else 0.2)
    if records.tree == "json" or finder.in_code:  # A script has much that no reader sees.
        return score * _SCRIPT_SHARE * min(6 / (width or 1), 1)
    first = records.records[0].seed
    if first.tag in ("p", "br") and not any(
        len(it.cells) > 0.8 * count and (it.line or (it.reading == "@href" and not is_in_sentence(it.first)))
        for it in columns
    ):
        return score * _PROSE_SHARE  # Paragraphs are mostly one text.
    score *= _standing(site, records)
    if first.tag == "tr":
        return score
    return score * _smallness(site, records) * min(0.3 + 1.4 * _regularity(finder, records, columns), 1)


def _smallness(site: Site, records: RecordSet) -> float:
    """Below 1 for elements so large that they are likely sections, with records inside them."""
    texts = sum(site.text_count(it) for record in records.records for it in record.elements)
    most = _RECORD_TEXTS * (4 if records.records[0].seed.tag == "tr" else 1)
    return min(most * len(records.records) / (texts or 1), 1)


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
    """Whether the column headers are figures such as years, differ from page to page, or head a timetable."""
    first = records.records[0]
    if not ((at := first.page.view.slot(first.seed)) and at.grid.marked_header_rows):
        return False  # The first row may be a record.
    heads = {site.text(record.parts[0]) for record in records.records}
    if len(heads) > 2 and time_column(first.page, at.grid) is not None and _are_cells_alike(site, records):
        return True
    if (
        len(heads) > 3
        and len(kinds := set(map(kind_of, filter(None, heads)))) == 1
        and WORDS not in "".join(kinds)
    ):
        return True
    return _do_heads_vary(site, records) and not _are_rows_fields(site, records)


def _are_cells_alike(site: Site, records: RecordSet) -> bool:
    """Whether each cell is a record of several texts, or a week of columns has the same words."""
    cells = [(site.text(it.seed), site.text(it.parts[0])) for it in records.records]
    columns = Counter(text for text, _ in set(cells) if kind_of(text) == WORDS)
    several = sum(site.text_count(it.seed) > 1 for it in records.records)
    is_week = len({head for _, head in cells}) >= 5
    shared = sum(columns[text] > 1 for text, _ in cells)
    return several > 0.8 * len(cells) or (is_week and 2 * shared > len(cells))


def _do_heads_vary(site: Site, records: RecordSet) -> bool:
    heads = {site.text(record.parts[0]) for record in records.records}
    return len(site.pages) > 1 and 2 * sum(map(site.is_template, heads)) < len(heads)


def _are_rows_fields(site: Site, records: RecordSet) -> bool:
    """Whether the pages have the same rows under other names, as the figures of two teams are."""
    rows = {cell.getparent() for record in records.records for cell in record.parts[1:]}
    are_same = all(site.is_template(site.text(site.children(it)[0])) for it in rows)
    return (
        are_same
        and _do_heads_vary(site, records)
        and any(map(str.isalpha, site.text(records.records[0].parts[0])))
    )


def _is_rotated(site: Site, records: RecordSet) -> bool:
    """Whether the values are more alike along the rows of the page than down its columns."""
    columns = [[site.text(cell) for cell in it.parts[1:]] for it in records.records]
    rows: dict[object, list[str]] = {}
    for record in records.records:
        for cell in record.parts[1:]:
            rows.setdefault(cell.getparent(), []).append(site.text(cell))
    return evenness(rows.values()) > evenness(columns) + 0.15

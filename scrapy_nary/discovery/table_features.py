"""What the model of tables knows of each way to read the pages."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice
from math import expm1, log, log1p
from statistics import fmean

from scrapy_nary.alignment.field import Field
from scrapy_nary.alignment.grids import time_column
from scrapy_nary.alignment.site import Site
from scrapy_nary.alignment.texts import NEARLY_ALL
from scrapy_nary.discovery.column_features import share
from scrapy_nary.discovery.tables import RECORD_TEXTS, FoundTable
from scrapy_nary.page.index import PageIndex
from scrapy_nary.page.kinds import WORDS, kind_of
from scrapy_nary.page.labels import as_label
from scrapy_nary.page.teasers import is_in_teaser
from scrapy_nary.page.text import BLOCK_TAGS
from scrapy_nary.page.vocabulary import has_hiding_class, hides, is_price

Features = dict[str, float]

_NEAR = 4  # Ancestors.
_FACTS = 5  # Of a plain detail page.
_WIDTH = 2.5  # The values of a plain record.
_UNEVEN = 0.15
_COMMENTS = re.compile(r"comment|(?<!p)review", re.IGNORECASE)


def table_features(tables: Sequence[FoundTable]) -> dict[FoundTable, Features]:
    """A list is measured against the others. The page as one record is measured against its fullest list."""
    lists = {it: _of_list(it) for it in tables if not it.is_detail}
    fullest = max(lists, key=lambda it: lists[it]["said_in_steady_fields"], default=None)
    most = lists[fullest]["said_in_steady_fields"] if fullest else 0
    found: dict[FoundTable, Features] = {}
    of_page: Features = {}
    for table in (it for it in tables if it.is_detail):
        found[table] = own = _of_pages(table, fullest)
        own["lead"] = own["said_outside_list"] - most
        own["lead_in_facts"] = own["facts_outside_list"] - (lists[fullest]["steady_fields"] if fullest else 0)
        of_page = {f"page_{name}": value for name, value in own.items()}
    for table, own in lists.items():
        grid = _of_grid(table) if table.records.layout in ("rotated", "cross") else {}
        found[table] = own | of_page | grid | _nesting(table, lists)
        said, facts = own["said_in_steady_fields"], own["steady_fields"]
        found[table] |= {
            "said_below_most": most - said,
            "said_above_page": said - of_page.get("page_said_outside_list", 0),
            "fields_above_page": facts - of_page.get("page_facts_outside_list", 0),
        }
    return with_promise(found)


def with_promise(found: dict[FoundTable, Features]) -> dict[FoundTable, Features]:
    """A rough measure on one scale for all layouts. A few sites are too few for a model to find it."""
    promises = {table: _promise(defaultdict(float, it)) for table, it in found.items()}
    return {table: it | {"promise": promises[table] - max(promises.values())} for table, it in found.items()}


def _promise(known: Features) -> float:
    """The log of what a table says, less for a narrow, large or irregular one and for an unusual layout."""
    if known["is_detail"]:
        narrowness = min(known["facts_outside_list"] - log1p(_FACTS), 0)
        return (
            known["said_outside_list"] + narrowness + 2 * known["titles_vary"] + known["describes_one_thing"]
        )
    width = expm1(known["steady_fields"]) + (known["has_own_link"] + bool(known["shared_fields"])) / 2
    said = known["said_in_steady_fields"] + 2 * log(min(max(width, 1) / _WIDTH, 1)) + 0.2 * known["records"]
    if known["is_rotated_layout"] or known["is_cross_layout"]:
        is_likely = known["rotated_lead_of_rows"] > _UNEVEN or known["cross_heads_are_figures"] == 1
        return said + (2 if is_likely or known["cross_rows_are_times"] else -2)
    if known["is_row"]:
        return said + known["has_headers"]
    largeness = max(known["texts_of_record"] - log(RECORD_TEXTS), 0)
    regularity = log(min(0.3 + known["share_in_steady_fields"] * 1.5, 1))
    return said - largeness + regularity - known["is_paragraph"] - 2 * known["is_in_script"]


def _said(site: Site, fields: Iterable[Field]) -> float:
    """The weight of the fields' texts, each counted once, and a long one as no more than its start."""
    places = {(it.page, it.place.start) for field in fields for it in field.cells.values()}
    said = sum(site.weight_between(page, at, min(at + 1, len(page.nodes))) for page, at in places)
    return log1p(said / len(site.pages))


def _of_list(table: FoundTable) -> Features:
    site, records, layout = table.site, table.records.records, table.records.layout
    first, page = records[0].seed, records[0].page
    counts = {it.page for it in records}
    own = [it for it in table.texts if it.relation not in ("page", "above", "within") and len(it.values) > 1]
    steady = [it for it in own if 2 * len(it.cells) > len(records)]
    unique = [it for it in table.copies if len(it.values) > NEARLY_ALL * len(records)]
    elements = [it for record in records for it in record.elements]
    texts = sum(map(site.text_count, elements)) or 1
    weight = table.finder.weight(table.records)
    cell = next(filter(None, map(page.view.slot, site.children(first)[:1])), None)
    return {
        f"is_{layout}_layout": 1,
        "is_in_script": table.records.tree == "json" or table.finder.in_code,
        "is_row": first.tag == "tr",
        "has_headers": first.tag == "tr" and bool(cell and cell.grid.marked_header_rows),
        "is_paragraph": first.tag in ("p", "br"),
        "records": log1p(len(records) / len(counts)),
        "share_of_pages": len(counts) / len(site.pages),
        "texts_of_record": log1p(texts / len(records)),
        "share_of_page": weight / (sum(site.weight(it.view.document.root) for it in site.pages) + 1),
        "weight_of_text": log1p(weight / texts),
        "said_in_steady_fields": _said(site, steady),
        "steady_fields": log1p(len(steady)),
        "is_narrow": len(steady) < 2,
        "shared_fields": log1p(sum(it.relation in ("above", "within") for it in table.texts)),
        "labelled_fields": log1p(sum(bool(it.label) for it in steady)),
        "share_in_steady_fields": min(sum(len(it.cells) for it in steady) / texts, 1),
        "further_items": log1p(max((len(it.items) for it in own), default=0) / len(records)),
        "has_own_link": any(it.reading == "@href" for it in unique),
        "has_prices": any(is_price(it.first.value) for it in steady),
        "figures": log1p(sum(kind_of(it.first.value) != WORDS for it in steady)),
        "share_in_links": sum(site.text_count(link) for it in elements for link in it.iter("a")) / texts,
        "opens_with_template": share(
            site.is_template, (text for it in records for text in site.texts(it.seed)[:1])
        ),
        **_of_runs(table),
        "mixed_kinds": fmean([_mixture(it.values.elements()) for it in steady] or [0]),
        **_of_place(table),
    }


def _of_runs(table: FoundTable) -> Features:
    """Where many boxes each have the same few records, those may be the fields of one."""
    records = table.records.records
    runs = Counter(it.seed.getparent() for it in records)
    return {
        "records_of_box": log1p(len(records) / len(runs)),
        "is_fixed_run": len(set(runs.values())) == 1 and len(runs) > 2 * len(table.site.pages),
        "is_inline": records[0].seed.tag not in BLOCK_TAGS,
    }


def _of_place(table: FoundTable) -> Features:
    site, records = table.site, table.records.records
    first, page, title = records[0].seed, records[0].page, site.title(records[0].page)
    line = [first, *islice(first.iterancestors(), _NEAR)]
    said = site.weight_between(page, 0 if title is None else page.spans[title][1], page.spans[first][0])
    return {
        "in_margin": fmean(site.is_in_margin(it.seed) for it in records),
        "in_teaser": is_in_teaser(first, page.view),
        "in_comments": any(_COMMENTS.search(" ".join(it.values())) for it in line),
        "is_not_shown": any(hides(it) or has_hiding_class(it) for it in line),
        "said_since_title": log1p(abs(said)),
        "facts_before": log1p(sum(bool(it.label) for it in table.facts_before)),
    }


def _nesting(table: FoundTable, lists: dict[FoundTable, Features]) -> Features:
    """How the fullest lists around its records, and inside them, compare with it."""

    def holds(outer: FoundTable, inner: FoundTable) -> bool:
        seed = inner.records.records[len(inner.records.records) // 2].seed
        line = {seed, *seed.iterancestors()}
        are_fewer = len(outer.records.records) < len(inner.records.records)
        return are_fewer and any(not line.isdisjoint(it.elements) for it in outer.records.records)

    around = [lists[it] for it in lists if holds(it, table)]
    inside = [lists[it] for it in lists if holds(table, it)]
    own = lists[table]
    return {
        f"{name}_{where}": max(it[name] for it in some) - own[name]
        for where, some in {"around": around, "inside": inside}.items()
        for name in ("said_in_steady_fields", "steady_fields", "has_own_link")
        if some
    }


def _of_grid(table: FoundTable) -> Features:
    """Whether the headers are data, and along which way the cells are alike."""
    site, records, layout = table.site, table.records.records, table.records.layout
    heads = {site.text(it.parts[0]) for it in records} - {""}
    rows, columns = defaultdict(list), defaultdict(list)
    for record in records:
        for cell in record.parts[1:]:
            rows[cell.getparent()].append(site.text(cell))
            columns[record.parts[0]].append(site.text(cell))
    at = records[0].page.view.slot(records[0].seed)
    features = {
        "heads_are_figures": share(lambda it: kind_of(it) != WORDS, sorted(heads)),
        "heads_vary": (len(site.pages) > 1) - share(site.is_template, sorted(heads)),
        "rows_recur": share(site.is_template, (site.text(site.children(it)[0]) for it in rows)),
        "rows_are_times": bool(at and time_column(records[0].page, at.grid) is not None),
        "mixed_rows": fmean(list(map(_mixture, rows.values())) or [0]),
        "mixed_columns": fmean(list(map(_mixture, columns.values())) or [0]),
    }
    features["lead_of_rows"] = features["mixed_columns"] - features["mixed_rows"]
    return {f"{layout}_{name}": value for name, value in features.items()}


def _mixture(values: Iterable[str]) -> float:
    """The share of the values that are not of the commonest kind."""
    kinds = Counter(map(kind_of, filter(None, values)))
    return 1 - max(kinds.values()) / kinds.total() if kinds else 0


def _of_pages(table: FoundTable, fullest: FoundTable | None) -> Features:
    site, pages = table.site, table.site.pages
    listed = {it for record in fullest.records.records for it in record.elements} if fullest else set()
    varying = [it for it in table.texts if len(it.values) > 1 or len(pages) == 1]
    steady = [it for it in varying if 2 * len(it.cells) > len(pages)]
    are_pairs = fullest is not None and len(fullest.texts) <= 2  # The list may be the facts themselves.
    outside = [
        it
        for it in steady
        if (are_pairs and it.label and as_label(it.first.value))
        or listed.isdisjoint((it.first.element, *it.first.element.iterancestors()))
    ]
    return {
        "is_detail": 1,
        "is_one_page": len(pages) == 1,
        "facts": log1p(len(steady)),
        "facts_outside_list": log1p(len(outside)),
        "labelled_facts": log1p(sum(bool(it.label) for it in steady)),
        "labelled_facts_outside_list": log1p(sum(bool(it.label) for it in outside)),
        "said_outside_list": _said(site, outside),
        "titles_vary": (len(set(map(_title, pages))) - 1) / max(len(pages) - 1, 1),
        "has_title": fmean(site.title(it) is not None for it in pages),
        "describes_one_thing": table.is_about_item,
    }


def _title(page: PageIndex) -> str:
    """Without its numbers, which may be those of the page."""
    texts = (page.view.text(it) for it in page.view.document.root.iter("title", "h1"))
    return "".join(filter(str.isalpha, "".join(texts)))

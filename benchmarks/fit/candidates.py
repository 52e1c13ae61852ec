"""What discovery offers on labelled pages, and how well each offer agrees with the labels."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from benchmarks.corpus import Rows, Task
from benchmarks.fit.estimators import cached
from benchmarks.fit.made_sites import made_sites
from scrapy_nary.alignment.field import Field
from scrapy_nary.alignment.records import RecordFinder
from scrapy_nary.discovery.column_features import column_features
from scrapy_nary.discovery.ranking import candidates
from scrapy_nary.discovery.table_features import table_features
from scrapy_nary.discovery.tables import FoundTable
from scrapy_nary.garbage import rare_collections
from scrapy_nary.page.document import parse
from scrapy_nary.page.index import PageIndex
from scrapy_nary.page.text import squeeze
from scrapy_nary.page.view import View

PAGES = 5
MADE_OF_EACH_LAYOUT = 30
FOUND_AT = 0.8  # The F1 at which a field counts as a wanted column.


class OfferedField(NamedTuple):
    features: dict[str, float]
    wanted_as: frozenset[str]


class OfferedTable(NamedTuple):
    """`quality` is the share of the wanted columns among its fields, times the F1 of whole rows over them."""

    features: dict[str, float]
    quality: float
    fields: list[OfferedField]


class SiteOffers(NamedTuple):
    """The tables that five pages offer, and those of the first page alone."""

    name: str
    columns: int
    tables: list[OfferedTable]
    of_one_page: list[OfferedTable]


def site_offers(task: Task) -> SiteOffers:
    return cached(task, "offers", _site_offers)


def _site_offers(task: Task) -> SiteOffers:
    pages = [*task.pages("train"), *task.pages("test")][:PAGES]
    paths, rows, columns = [it.path for it in pages], [it.rows for it in pages], task.about["columns"]
    with rare_collections():
        alone = offered_tables(paths[:1], rows[:1], columns)
        return SiteOffers(task.name, len(columns), offered_tables(paths, rows, columns), alone)


@cache
def made_offers() -> list[list[OfferedTable]]:
    return [offered_tables(it.pages, it.rows, list(it.rows[0][0])) for it in made_sites(MADE_OF_EACH_LAYOUT)]


def offered_tables(
    sources: Sequence[Path | str], rows: Sequence[Rows], columns: Sequence[str]
) -> list[OfferedTable]:
    """Only the best table has its fields."""
    pages = [PageIndex(View(parse(it))) for it in sources]
    wanted = labelled_values(rows, columns)
    features = table_features(candidates(RecordFinder(pages)))
    judged = {table: judge(table, wanted) for table in features}
    found = [OfferedTable(features[it], quality, []) for it, (quality, _) in judged.items()]
    if judged and judged[best := max(judged, key=lambda it: (judged[it][0], it.is_detail))][0]:
        fields = [OfferedField(it, judged[best][1][field]) for field, it in column_features(best).items()]
        found[list(judged).index(best)].fields.extend(fields)
    return found


def labelled_values(rows: Sequence[Rows], columns: Sequence[str]) -> dict[str, list]:
    """Each column's values, with the numbers of their pages."""
    return {name: [(n, _key(row[name])) for n, some in enumerate(rows) for row in some] for name in columns}


def judge(
    table: FoundTable, wanted: dict[str, list], fields: Sequence[Field] = ()
) -> tuple[float, dict[Field, frozenset[str]]]:
    """The table's quality, and the columns that each of these `fields`, or of its offers, gives."""
    pages = [table.site.pages.index(it.page) for it in table.records.records]
    got = {
        field: [(page, _key(it.value) if (it := field.cells.get(n)) else "") for n, page in enumerate(pages)]
        for field in fields or table.offers
    }
    filled = {name: Counter(it for it in values if it[1]) for name, values in (wanted | got).items()}
    agreement = {field: {name: _f1(filled[field], filled[name]) for name in wanted} for field in got}
    best = {name: max(got, key=lambda it: agreement[it][name]) for name in wanted}
    found = {name: field for name, field in best.items() if agreement[field][name] >= FOUND_AT}
    rows = _f1(
        Counter(zip(*(got[it] for it in found.values()), strict=True)),
        Counter(zip(*(wanted[it] for it in found), strict=True)),
    )
    names = {
        field: frozenset(name for name, f1 in it.items() if f1 >= FOUND_AT) for field, it in agreement.items()
    }
    return len(found) / len(wanted) * rows, names


def _key(value: str | None) -> str:
    return normalize("NFC", squeeze(value or ""))


def _f1(got: Counter, wanted: Counter) -> float:
    return 2 * (got & wanted).total() / (got.total() + wanted.total() or 1)

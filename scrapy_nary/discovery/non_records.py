"""What stands among the records, in their markup, and is none: adverts, totals, copies and the way up."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from decimal import Decimal
from urllib.parse import urlsplit

from scrapy_nary.alignment.field import Field
from scrapy_nary.alignment.records import FoundRecord, RecordSet
from scrapy_nary.alignment.site import Site
from scrapy_nary.page.document import Element
from scrapy_nary.page.vocabulary import has_total_word, is_total_label, says_advert
from scrapy_nary.tables.reader import FileRow
from scrapy_nary.tables.totals import Totals

_MOST = 0.7
_RARE = 0.2
_FEW = 3  # Adverts on a page.
_OUT_OF_FOLDER = re.compile(r"\?C=\w[;&]O=\w.*|\.\./?|parent directory/?", re.IGNORECASE)


def non_records(site: Site, records: RecordSet, fields: Collection[Field]) -> dict[int, str]:
    """What each of them is, by its number among the records."""
    found = dict.fromkeys(_folder_links(site, records), "folder link")
    if records.layout == "list" and records.tree == "page":
        own = [it for it in fields if it.relation == "inside"]
        found |= dict.fromkeys(_copies(site, records), "repeated record")
        found |= dict.fromkeys(_adverts(site, records, own), "advert")
        found |= dict.fromkeys(_totals(site, records, own), "total")
    if records.layout in ("list", "flat") and records.tree == "page":
        sparse = _sparse(records, fields)
        found = dict.fromkeys(sparse & _headings(site, records), "heading") | found
        found |= {n: "menu" for n in sparse if _is_menu(site, records.records[n])}
        found |= dict.fromkeys(_contents(site, records), "link within the page")
    return found


def recurring(site: Site, records: RecordSet) -> list[int]:
    """The few records that all the pages have."""
    texts = [tuple(map(site.text, it.elements)) for it in records.records]
    pages = Counter(text for text, _ in set(zip(texts, (it.page for it in records.records), strict=True)))
    found = [n for n, it in enumerate(texts) if any(it) and pages[it] == len(site.pages)]
    return found if len(found) <= min(_FEW * len(site.pages), _RARE * len(texts)) else []


def shows_records_again(records: RecordSet, fields: Collection[Field]) -> bool:
    """Whether a few stand on several pages, with the same links and values, as pinned ones do.

    The links must tell all the others apart. In a log, two lines may be alike and lead to the same page.
    """
    shown = defaultdict(list)
    for number, record in enumerate(records.records):
        if any(links := tuple(link.get("href") for it in record.elements for link in it.iter("a"))):
            values = tuple(it.cells[number].value for it in fields if number in it.cells)
            shown[links].append((values, record.page))
    shared = [it for it in shown.values() if len(it) > 1]
    are_repeats = all(len({values for values, _ in it}) < len({page for _, page in it}) for it in shared)
    return are_repeats and 0 < 2 * len(shared) < len(shown)


def _sparse(records: RecordSet, fields: Collection[Field]) -> set[int]:
    """Those that lack most of what a record has."""
    count = len(records.records)
    usual = [it for it in fields if it.relation in ("inside", "after") and len(it.cells) > _MOST * count]
    return {n for n in range(count) if 2 * sum(n in it.cells for it in usual) < len(usual)}


def _headings(site: Site, records: RecordSet) -> set[int]:
    """Those that open every page. A table's row may lack its figures."""
    firsts = {it.page: n for n, it in reversed(list(enumerate(records.records))) if it.seed.tag != "tr"}
    return set(firsts.values()).intersection(recurring(site, records))


def _is_menu(site: Site, record: FoundRecord) -> bool:
    """Whether most of its texts are in a pager or the like, which it holds."""
    nodes = record.page.nodes[slice(*record.page.spans[record.seed])]
    inside = sum(site.is_in_margin(it.holder) for it in nodes)
    return 2 * inside > len(nodes) and not site.is_in_margin(record.seed)


def _contents(site: Site, records: RecordSet) -> list[int]:
    """A list with nothing but links to places on the page, before lists that have more."""
    first = {it.page: it.seed.getparent() for it in reversed(records.records)}
    found = [n for n, it in enumerate(records.records) if it.seed.getparent() is first[it.page]]

    def is_link(record: FoundRecord) -> bool:
        links = (it for it in record.seed.iter("a") if re.match("#.", it.get("href", "")))
        return sum(map(site.text_count, links)) == sum(map(site.text_count, record.elements)) > 0

    are_links = all(is_link(records.records[n]) for n in found)
    return found if are_links and 2 * sum(map(is_link, records.records)) < len(records.records) else []


def _folder_links(site: Site, records: RecordSet) -> Iterator[int]:
    """The lines above a folder's files: links that sort it, or lead to its parent."""
    for number, record in enumerate(records.records):
        link = next((it for part in record.elements for it in part.iter("a")), None)
        if link is not None and (
            _OUT_OF_FOLDER.fullmatch(site.text(link)) or link.get("href", "").startswith("?C=")
        ):
            yield number


def _adverts(site: Site, records: RecordSet, fields: Collection[Field]) -> list[int]:
    """Those with a mark, if all of them are foreign. A paid place for one of the site's own is no advert."""
    count = len(records.records)
    marked = [n for n, it in enumerate(records.records) if _is_marked(site, it.seed)]
    usual = [it for it in fields if 2 * len(it.cells) > count]

    def is_foreign(number: int) -> bool:
        return sum(number in it.cells for it in usual) < _MOST * len(usual) or number in leading_away(usual)

    return marked if 2 * len(marked) < count and all(map(is_foreign, marked)) else []


def _is_marked(site: Site, record: Element) -> bool:
    links = (it.get("rel", "").split() for it in record.iter("a"))
    return any(map(says_advert, site.texts(record))) or any("sponsored" in it for it in links)


def leading_away(fields: Collection[Field]) -> list[int]:
    """The few records whose first link leads to another site than that of all the others."""
    link = next((it for it in fields if it.reading == "@href"), None)
    hosts = {number: _host(it.value) for number, it in link.cells.items()} if link else {}
    usual = max(counts := Counter(hosts.values()), key=counts.__getitem__, default="")
    return [n for n, it in hosts.items() if it not in ("", usual)] * (counts[usual] > _MOST * len(hosts))


def folder_of(link: str) -> str:
    """The first folder of its path, without its numbers."""
    return re.sub(r"^(?:\w+:)?//[^/]*|(?<=[^/])[/?].*|[^/]*$|\d", "", link)


def _host(link: str) -> str:
    """Without its subdomains."""
    try:
        return ".".join((urlsplit(link).hostname or "").split(".")[-2:])
    except ValueError:
        return ""


def _totals(site: Site, records: RecordSet, fields: Collection[Field]) -> Iterator[int]:
    """The word alone proves nothing, as Total is a company too."""
    labels = {n: label for n, it in enumerate(records.records) if (label := _total_label(site, it.seed))}
    texts = [it for it in fields if not it.is_attribute]
    lasts = [n for n, it in enumerate(records.records) if it.seed.tag == "tr" and it.seed.getnext() is None]
    has_gap = any(n not in it.cells for n in lasts for it in texts[:1])
    if not (labels or has_gap) or 2 * len(labels) > len(records.records):
        return
    others = set(range(len(records.records))) - labels.keys()
    usual = [it for it in fields if others <= it.cells.keys()]
    sheets: dict[object, Totals] = defaultdict(lambda: Totals(_number))
    for number, record in enumerate(records.records):
        values = {str(n): it.cells[number].value for n, it in enumerate(texts) if number in it.cells}
        is_last = record.seed.getnext() is None
        is_sum = sheets[record.page].judge(FileRow(dict(values), ""), is_last=is_last) == "total"
        label = labels.get(number, "")
        is_apart = (is_last and site.is_template(label)) or any(number not in it.cells for it in usual)
        yield from [number] * (is_sum or (is_apart and is_total_label(label)))


def _total_label(site: Site, row: Element) -> str:
    return next(filter(has_total_word, site.texts(row)[:2]), "")


def _number(text: str) -> Decimal | None:
    """The digits alone, which add up if a column has as many decimals in each row."""
    digits = "".join(filter(str.isdecimal, text))
    return Decimal("-" * ("-" in text or "−" in text) + digits) if digits else None


def _copies(site: Site, records: RecordSet) -> Iterator[int]:
    """The records of a list that repeats another with fewer values, as for a small screen."""
    lists: dict[object, dict[Element, dict[int, set[str]]]] = defaultdict(lambda: defaultdict(dict))
    for number, record in enumerate(records.records):
        lists[record.page][record.seed.getparent()][number] = set(site.texts(record.seed))
    for of_page in lists.values():
        fullest = max(of_page.values(), key=lambda it: sum(map(len, it.values())))
        for other in (it for it in of_page.values() if len(it) == len(fullest) > 2):
            if all(map(set.__lt__, other.values(), fullest.values())):
                yield from other

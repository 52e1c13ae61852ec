"""The flow that Save writes: from each start, through the pages, to rows with their details and types."""

import re
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from urllib.parse import urlsplit

from lxml import etree
from w3lib.url import add_or_replace_parameter, canonicalize_url, url_query_parameter

from scrapy_nary.discovery.paging.rules import Paging
from scrapy_nary.labeller.folder import Folder
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.paging import next_url
from scrapy_nary.labeller.work import STAY, ActionError, Column
from scrapy_nary.page.document import Element
from scrapy_nary.page.text import text_of

OUT, FLOW = Path("out"), Path("out/flow.xml")
WRAPPER, DETAILS_WRAPPER = "wrapper.json", "details.json"

_DIGITS = re.compile(r"\d{1,18}")


def flow_for(folder: Folder, details: Folder | None = None) -> bytes:
    """With `details`, each row is joined to its `link`'s page. With no known start, the flow asks for one."""
    work, paging, columns = folder.work, folder.work.paging, folder.work.columns
    if details and work.link:
        rows, columns = _joined(folder, work.link, details), columns + details.work.columns
    else:
        _add_types(rows := etree.Element("extract", wrapper=WRAPPER), "row", columns)
    starts = folder.starts
    starts = [it for n, it in enumerate(starts) if not any(_is_same(a, it, paging) for a in starts[:n])]
    sources = [it.source for it in starts if it.source and not any(_leads_to(a, it, paging) for a in starts)]
    flow = new_flow(sources[0].url if sources else "", folder.login)
    if hosts := _hosts(folder, details):
        flow.set("allowed-domains", " ".join(hosts))
    if fields := _fields(columns, work.link if details else None):
        etree.SubElement(flow, "setting", name="FEED_EXPORT_FIELDS").text = as_literal(", ".join(fields))
    wait_for = next((it.wait_for for it in sources if it.wait_for), None)
    rendering = _given({"render": "true", "wait-for": wait_for, "scroll": "true" * scrolls(folder)})
    steps = [{"url": as_literal(it.url), **(rendering if it.is_rendered else {})} for it in sources]
    if not steps:
        etree.SubElement(flow, "param", name="url")
    for attributes in steps or [{"url": "${url}"}]:
        parent = etree.SubElement(flow, "http", attributes)
        if (rule := work.paginate) and rule != STAY:
            value = as_literal(rule.value) if rule.attribute == "param" else rule.value
            way = _given({rule.attribute: value, "total": rule.total, "distinct": "true" * rule.distinct})
            parent = etree.SubElement(parent, "paginate", way)
        parent.append(deepcopy(rows))
    return etree.tostring(flow, encoding="utf-8", pretty_print=True)


def _given(attributes: dict[str, str | None]) -> dict[str, str]:
    return {name: value for name, value in attributes.items() if value}


def _fields(columns: Sequence[Column], link: str | None) -> list[str]:
    """Those that were asked for, then those added since. Empty if that is what a crawl gives anyway."""
    asked = sorted((it for it in columns if it.place is not None), key=lambda it: it.place or 0)
    names = [it.name for it in (*asked, *(it for it in columns if it.place is None and it.name != link))]
    return names if asked and names != [it.name for it in columns] else []


def scrolls(folder: Folder) -> bool:
    """Beside a Next link, a crawl scrolls only if that brings more, and not the next page's rows."""
    sources, work = [it.source for it in folder.pages if it.source and it.source.is_rendered], folder.work
    if not (work.one_record or (work.paging and work.paging.attribute != "click")):
        return bool(sources)
    if not any(it.grows for it in sources):
        return False
    later = folder.page_from(next_url(folder.pages[0], work.paging) or "")
    if not (later and folder.wrapper):
        return True
    first, second = (folder.wrapper.extract(it.document, warn=False) for it in (folder.pages[0], later))
    return not second or second[0] not in first


def _hosts(*folders: Folder | None) -> list[str]:
    """Those that rendered pages have had scripts or data from, and that no start names."""
    sources = [page.source for it in folders if it for page in it.pages if page.source]
    named = {urlsplit(it.url).hostname for it in sources if it.is_start}
    return sorted({host for it in sources for host in it.hosts.split()} - named)


def _joined(folder: Folder, link: str, details: Folder) -> Element:
    loop = etree.Element("for-each", {"wrapper": WRAPPER, "as": "listed"})
    fetch = etree.SubElement(loop, "http", url=_variable("listed", link))
    if any(page.is_rendered for page in details.pages):
        fetch.set("render", "true")
    extract = etree.SubElement(fetch, "extract", {"wrapper": DETAILS_WRAPPER, "from": "listed"})
    _add_types(extract, "listed", folder.work.columns)  # By this name they are read in the list's language.
    _add_types(extract, "row", details.work.columns)
    return loop


def _add_types(extract: Element, row: str, columns: Sequence[Column]) -> None:
    for column in (it for it in columns if it.type):
        options = {"type": column.type, "locale": column.locale, "all": "true" * (column.kind == "list")}
        step = etree.SubElement(extract, "text", _given({"name": column.name, **options}))
        step.text = _variable(row, column.name)


def _variable(row: str, column: str) -> str:
    if "}" in column or "|" in column:
        raise ActionError(f"A flow cannot name the column “{column}”. Give it a name with no }} or | in it.")
    return f"${{{row}.{column}}}"


def new_flow(url: str, login: str | None) -> Element:
    """It is named after its site."""
    name = "".join(re.findall(r"^(?:www\.)?([a-z][a-z0-9]*)", urlsplit(url).hostname or ""))
    flow = etree.Element("flow", name=name or "site")
    if login:
        etree.SubElement(flow, "include", href=login, only="login")
    return flow


def as_literal(text: str) -> str:
    return text.replace("${", "$${")


def _is_same(first: SavedPage, other: SavedPage, paging: Paging | None) -> bool:
    """Whether two addresses are one page, as a list with and without ``?page=1`` is."""
    urls = {it.source and canonicalize_url(it.source.final_url) for it in (first, other)}
    texts = {(text_of(it.document.root), next_url(it, paging)) for it in (first, other)}
    return len(urls) == 1 or len(texts) == 1


def _leads_to(first: SavedPage, later: SavedPage, paging: Paging | None) -> bool:
    """Whether paging from one page will come to the other, whose rows would then come out twice."""
    if first is later or not paging or not first.source or not later.source:
        return False
    start, target = (canonicalize_url(it.final_url, False) for it in (first.source, later.source))
    if paging.attribute == "param":
        step = canonicalize_url(
            add_or_replace_parameter(start, paging.value, str(_page_after(start, paging)))
        )
    else:
        step = canonicalize_url(next_url(first, paging) or start, False)
    if step == start or _DIGITS.split(step) != _DIGITS.split(target):
        return False
    old, new, wanted = (list(map(int, _DIGITS.findall(it))) for it in (start, step, target))
    moves = (
        [a != b for a, b in zip(old, new, strict=True)]
        if len(old) == len(new)
        else [it not in old for it in new]
    )
    return all(b >= a if moving else b == a for a, b, moving in zip(new, wanted, moves, strict=True))


def _page_after(url: str, paging: Paging) -> int:
    number = url_query_parameter(url, paging.value) or "1"
    return int(number) + 1 if _DIGITS.fullmatch(number) else 2

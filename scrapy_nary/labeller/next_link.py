"""From a click on the site's Next link to paging, and from that to a flow."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import parse_qsl, urlsplit

from lxml import etree
from w3lib.url import add_or_replace_parameter, canonicalize_url, url_query_parameter

from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.work import ActionError, Paging
from scrapy_nary.page.document import Element
from scrapy_nary.page.text import collapse, text_of

_NEXT_WORDS = re.compile(
    r"\W*(next( page| \d+( \w+)?| results)?|older( posts| entries)?|(load|show) more|more results|weiter"
    r"|nächste( seite)?|(page )?suivante?|(página )?siguiente|successiv[ao]|avanti|próxim[ao]( página)?"
    r"|następna|dalej|nästa|volgende"
    r"|далее|следующая|впер[её]д|下一[页頁]|次へ|次のページ|다음)\W*|[>›»→❯▶►]{1,2}",
    re.IGNORECASE,
)
_NEXT_TOKEN = re.compile(r"(?<![a-z])next(?![a-z])", re.IGNORECASE)
_DIGITS = re.compile(r"\d{1,18}")


def control_at(element: Element) -> Element | None:
    """The link or button that a click on this element would work."""
    return next(
        (it for it in (element, *element.iterancestors()) if it.tag in ("a", "button", "input")), None
    )


def looks_like_next(control: Element) -> bool:
    says = _caption(control)
    if "next" in control.get("rel", "").split() or any(
        map(_NEXT_WORDS.fullmatch, (says, control.get("aria-label", "")))
    ):
        return True
    is_icon = not any(map(str.isalnum, says))
    return is_icon and bool(_NEXT_TOKEN.search(control.xpath("concat(@class, ' ', @id, ' ', ../@class)")))


def paging_for(page: SavedPage, control: Element | None) -> Paging:
    if control is None:
        raise ActionError("That is not a link or a button. Click the one that leads to the next page.")
    address, caption = control.get("href", "").strip(), _caption(control)
    is_inert = control.tag == "a" and (not address or address.startswith(("#", "javascript:")))
    if (is_inert and "__doPostBack" not in address) or (
        control.tag != "a" and not control.xpath("ancestor::form")
    ):
        raise ActionError("That works only through the page's script, so a crawl cannot follow it.")
    for path in _paths(control):
        found = page.document.root.xpath(path)
        if control in found and all(it.get("href") == control.get("href") for it in found):
            return Paging("next", path, caption or "Next")
    counted = [name for name, value in parse_qsl(address.partition("?")[2]) if value == caption]
    if caption.isdecimal() and len(counted) == 1:
        return Paging("param", counted[0], f"{counted[0]}=2, 3, …")
    raise ActionError("Nothing marks that link as the next one on every page. Click the link that says Next.")


def _caption(control: Element) -> str:
    described = control.xpath("string(@value | @aria-label | @title | .//img/@alt)")
    return text_of(control) or collapse(described)


def _paths(control: Element) -> Iterator[str]:
    """XPaths for the control, from the one most likely to hold on other pages to the least."""
    start, text = f"//{control.tag}", control.xpath("normalize-space()")
    if "next" in control.get("rel", "").split():
        yield f"{start}[@rel={_literal(control.get('rel'))}]"
    if text and not _DIGITS.search(text):
        yield f"{start}[normalize-space()={_literal(text)}]"
    for step, element in ((start, control), ("//*", control.getparent())):
        for name in filter(_NEXT_TOKEN.search, element.get("class", "").split()):
            test = f"[contains(concat(' ', normalize-space(@class), ' '), {_literal(f' {name} ')})]"
            yield step + test + ("" if element is control else f"/{control.tag}")
    for attribute in ("@aria-label", "@title", "@value", "@id", "@name", ".//img/@alt", ".//img/@src"):
        if (value := control.xpath(f"string({attribute})")) and not _DIGITS.search(value):
            yield f"{start}[{attribute}={_literal(value)}]"
    if word := _DIGITS.split(text)[0].strip():
        yield f"{start}[starts-with(normalize-space(), {_literal(word)})]"
    for inner in control.iterdescendants(etree.Element):
        if name := inner.get("class"):
            yield f"{start}[.//*[@class={_literal(name)}]]"


def _literal(text: str) -> str:
    if "'" not in text:
        return f"'{text}'"
    return "concat('" + "', \"'\", '".join(text.split("'")) + "')"


def next_control(page: SavedPage, paging: Paging | None) -> Element | None:
    found = page.document.root.xpath(paging.value) if paging and paging.attribute == "next" else []
    return found[0] if found else None


def next_url(page: SavedPage, paging: Paging | None) -> str | None:
    """The page after this one, if a plain link on the same host leads to it."""
    control = next_control(page, paging)
    url = page.absolute(control.get("href")) if control is not None and control.get("href") else None
    return (
        url
        if url and page.source and urlsplit(url).netloc == urlsplit(page.source.final_url).netloc
        else None
    )


def write_flow(pages: Sequence[SavedPage], paging: Paging | None, wrapper: str) -> bytes:
    """A flow that starts where the user did. With no known address, it asks for one."""
    starts = [page for page in pages if page.source and page.source.is_start]
    sources = [it.source for it in starts if it.source and not any(_leads_to(a, it, paging) for a in starts)]
    host = urlsplit(sources[0].url).hostname or "" if sources else ""
    name = "".join(re.findall(r"^(?:www\.)?([a-z][a-z0-9]*)", host)) or "site"
    flow = etree.Element("flow", name=name)
    steps = [{"url": _as_text(it.url), **({"render": "true"} if it.is_rendered else {})} for it in sources]
    if not steps:
        etree.SubElement(flow, "param", name="url")
    for attributes in steps or [{"url": "${url}"}]:
        parent = etree.SubElement(flow, "http", attributes)
        if paging:
            value = paging.value if paging.attribute == "next" else _as_text(paging.value)
            parent = etree.SubElement(parent, "paginate", {paging.attribute: value})
        etree.SubElement(parent, "extract", wrapper=wrapper)
    return etree.tostring(flow, encoding="utf-8", pretty_print=True)


def _as_text(text: str) -> str:
    return text.replace("${", "$${")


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

"""A rule for `<paginate>` that finds a Next link again on later pages, and nothing on the last."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from urllib.parse import parse_qsl

from lxml import etree

from scrapy_nary.discovery.paging.controls import caption_of, is_switched_off, link_of, needs_script
from scrapy_nary.discovery.paging.next_link import NextLink, address_of, find_next, next_number
from scrapy_nary.discovery.paging.numbered import CURRENT_NAME, NumberedLink, is_numeral, is_step
from scrapy_nary.page.document import Document, Element
from scrapy_nary.page.text import NOT_XML

_DIGITS = re.compile(r"\d+")
_NEXT_NAME = re.compile(r"(?<![a-z])next(?![a-z])|Next(?![a-z])")
_STATE_NAME = re.compile(r"\d|first|last|active|disabled")
_ENABLED = "[not(contains(concat(@class, ../@class), 'disabled'))]"
_IN_NUMBERS = "0123456789.…-–—~ "
_VARYING = re.compile(r"\d|(?<=\w) ?[(\[:“„]")  # Where a caption may go on to name its page.
_SCOPES = 3


@dataclass(frozen=True, slots=True)
class Paging:
    """An attribute of `<paginate>`, what its link says, and an XPath for the number of records stated.

    A list that shows records again is read as `distinct`.
    """

    attribute: str
    value: str
    caption: str
    total: str | None = None
    distinct: bool = False


def find_paging(documents: Sequence[Document]) -> Paging | None:
    """For the first of the pages that has a next one. The others show which rule holds."""
    for document in documents:
        if link := find_next(document):
            return _paging(document, link, [it for it in documents if it is not document])
    return None


def paging_by(document: Document, control: Element) -> Paging | None:
    """For a link that the user chose. None if nothing marks it as the next one."""
    numbered = next_number(document)
    if numbered and address_of(document, numbered.link) != address_of(document, control):
        numbered = None
    is_number = numbered is not None and caption_of(numbered.link) == caption_of(control)
    found = find_next(document) if is_number else None
    link = NextLink(
        control, address_of(document, control), numbered if is_number else None, found and found.jump
    )
    return _paging(document, link, [])


def paging_to(document: Document, control: Element, later: Document, onward: Element | None) -> Paging | None:
    """For a link that proved to lead to the `later` page. There the rule must select `onward`, if any."""
    url, back = address_of(document, control), document.url

    def holds(path: str) -> bool:
        addresses = {address_of(later, it) for it in matches(later, path)}
        return addresses <= {later.url, back} if onward is None else addresses == {address_of(later, onward)}

    caption, scopes = caption_of(control) or "Next", [*scopes_of(control.getparent()), ""]
    # By its address alone: the parameter that is new in it, or the path up to what names the page.
    new = [name for name, value in _query(url).items() if _query(back).get(name) != value]
    start = f"{new[-1]}=" if new else re.sub(r"(?:\d+(?:\.\w+)?|(?<=/)[^/]*)/?$", "", control.get("href"))
    alike = [f"{scope}//a[contains(@href, {literal(start)})]" for scope in scopes if start]
    if is_numeral(caption) and not is_step(caption):
        # Of several numbered links, a crawl takes the one after the page that it is on.
        return next((Paging("next", it, "1 2 3 …") for it in alike if control in matches(document, it)), None)
    paths = (*paths_to(control), *(f"({it})[{end}]" for it in alike for end in ("last()", "1")))
    sound = (it for it in paths if _selects_only(document, it, control) and holds(it))
    return next((Paging("next", it, caption) for it in sound), None)


def _query(url: str | None) -> dict[str, str]:
    return dict(parse_qsl((url or "").partition("?")[2]))


def either(first: Paging | None, second: Paging) -> Paging | None:
    """The second rule leads on from the pages on which the first finds nothing."""
    if first is None or first.attribute != "next":
        return None if first else second
    return replace(first, value=f"{first.value} | ({second.value})[not({first.value})]")


def selected(document: Document, paging: Paging) -> Element | None:
    """The link that leads on from this page, by that rule."""
    found = [] if paging.attribute == "param" else matches(document, paging.value)
    if paging.attribute != "param" and len({link_of(it) for it in found}) < 2:
        return found[0] if found else None
    numbered = next_number(document)
    return numbered.link if numbered else None


def _paging(document: Document, link: NextLink, others: Sequence[Document]) -> Paging | None:
    control, caption = link.control, caption_of(link.control)
    paths = _numbered_paths(document, link.numbered, link.jump) if link.numbered else paths_to(control)
    sound = [it for it in paths if _selects_only(document, it, control)]
    wanted = [(it, find_next(it)) for it in others] if sound else []
    # A pager that is a list tends to keep its Next link on the last page, and only marks it.
    guards = (_ENABLED, "") if control.getparent().tag == "li" and not link.numbered else ("", _ENABLED)
    guarded = (it + guard for it in sound for guard in guards if matches(document, it + guard))
    holding = (path for path in guarded if all(_holds(it, path, found) for it, found in wanted))
    if path := next(holding, None):
        return Paging("next", path, "1 2 3 …" if link.numbered else caption or "Next")
    counted = [
        name for name, value in parse_qsl(control.get("href", "").partition("?")[2]) if value == caption
    ]
    if caption.isdecimal() and len(counted) == 1:
        return Paging("param", counted[0], f"{counted[0]}=2, 3, …")
    if link.numbered:  # Of several numbered links, a crawl takes the one after the page that it is on.
        scope = next(scopes_of(link.numbered.row), "")
        return Paging("next", f"{scope}//a[number(normalize-space()) > 0]", "1 2 3 …")
    return Paging("next", sound[0], caption or "Next") if sound else None


def matches(document: Document, path: str) -> list[Element]:
    return [] if NOT_XML.search(path) else list(document.root.xpath(path))


def _selects_only(document: Document, path: str, control: Element) -> bool:
    found = matches(document, path)
    return bool(found) and all(
        it.get("href") == control.get("href") and it.get("value") == control.get("value") for it in found
    )


def _holds(document: Document, path: str, wanted: NextLink | None) -> bool:
    found = [it for it in matches(document, path) if not needs_script(it)]
    addresses = {address_of(document, it) for it in found}
    if wanted:
        return addresses == {wanted.url}
    return not any(map(is_switched_off, found)) and addresses <= {document.url}


def paths_to(control: Element) -> Iterator[str]:
    """XPaths for the control, from the one most likely to hold on other pages to the least."""
    scopes = list(scopes_of(control.getparent()))
    # A word or an arrow could be anywhere on a later page, so it is looked for in the pager first.
    near = [it for it in scopes if "pag" in it.lower()][:1]
    for step in _steps(control):
        yield from (f"{scope}//{step}" for scope in ([] if "@rel=" in step else near))
        yield f"//{step}"
        yield from (f"{scope}//{step}" for scope in scopes)


def _steps(control: Element) -> Iterator[str]:
    tag, text = control.tag, control.xpath("normalize-space()")
    if "next" in control.get("rel", "").lower().split():
        yield f"{tag}[@rel={literal(control.get('rel'))}]"
    if text and (is_step(text) or not _VARYING.search(text)):
        yield f"{tag}[normalize-space()={literal(text)}]"
    for name in filter(_NEXT_NAME.search, control.get("class", "").split()):
        yield tag + has_class(name)
    for name in filter(_NEXT_NAME.search, control.getparent().get("class", "").split()):
        yield f"*{has_class(name)}/{tag}"
    for attribute in "@aria-label @title @value @id @name @data-testid .//*/@alt .//*/@src".split():
        if (value := control.xpath(f"string({attribute})")) and not _DIGITS.search(value):
            yield f"{tag}[{attribute.replace('*', 'img')}={literal(value)}]"
    if word := _VARYING.split(text)[0].strip():
        yield f"{tag}[starts-with(normalize-space(), {literal(word)})]"
    for attribute in ("@aria-label", "@title"):
        if word := _DIGITS.split(control.xpath(f"string({attribute})"))[0].strip():
            yield f"{tag}[starts-with({attribute}, {literal(word)})]"
    for inner in control.iterdescendants(etree.Element):
        for name in ("class", "data-testid", "data-icon", "aria-label"):
            if value := inner.get(name):
                yield f"{tag}[.//*[@{name}={literal(value)}]]"


def _numbered_paths(document: Document, numbered: NumberedLink, jump: Element | None) -> Iterator[str]:
    """The number after the current page's. Where the row has no more, the link to the next row."""
    if numbered.current is None:
        return
    words = "".join(it for it in numbered.link.xpath("normalize-space()") if it not in _IN_NUMBERS)
    is_number = f"[normalize-space()][translate(normalize-space(), '{_IN_NUMBERS}', '')={literal(words)}]"
    after = f"following-sibling::*[descendant-or-self::a][1]/descendant-or-self::a{is_number}"
    jumps = (
        (it for it in paths_to(jump) if _selects_only(document, it, jump)) if jump is not None else iter(())
    )
    onwards = next(jumps, None)
    for item in current_steps(numbered.current):
        for scope in (*scopes_of(numbered.row), ""):
            path = f"{scope}//{item}/{after}"
            yield f"({path} | {onwards})[1]" if onwards else path


def current_steps(item: Element) -> Iterator[str]:
    for inner in item.iter(etree.Element):
        tests = [has_class(it) for it in inner.get("class", "").split() if CURRENT_NAME.search(it)]
        if value := inner.get("aria-current"):
            tests.insert(0, f"[@aria-current={literal(value)}]")
        yield from (item.tag + (test if inner is item else f"[.//*{test}]") for test in tests)
    yield f"{item.tag}[not(descendant-or-self::a[@href])][translate(., '0123456789', '') != .]"


def scopes_of(element: Element) -> Iterator[str]:
    """XPaths for the nearest elements around that have a name."""
    named = (path for it in (element, *element.iterancestors()) if (path := _by_name(it)))
    return (path for path, _ in zip(named, range(_SCOPES), strict=False))


def _by_name(element: Element) -> str | None:
    if not element.tag.isalnum() or element.tag in ("li", "body", "html"):
        return None
    names = [it for it in element.get("class", "").split() if not _STATE_NAME.search(it)]
    if names:
        return f"//{element.tag}{has_class(min(names, key=lambda it: 'pag' not in it.lower()))}"
    for name in ("id", "aria-label"):
        if (value := element.get(name)) and not _DIGITS.search(value):
            return f"//{element.tag}[@{name}={literal(value)}]"
    return "//nav" if element.tag == "nav" else None


def has_class(name: str) -> str:
    return f"[contains(concat(' ', normalize-space(@class), ' '), {literal(f' {name} ')})]"


def literal(text: str) -> str:
    if "'" not in text:
        return f"'{text}'"
    return "concat('" + "', \"'\", '".join(text.split("'")) + "')"

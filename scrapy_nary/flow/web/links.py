"""The request that a click on a link or a button makes."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from lxml.etree import iselement

from scrapy_nary.flow.errors import StepError, shown
from scrapy_nary.flow.expressions.variables import as_text
from scrapy_nary.flow.tasks import TaskRequest
from scrapy_nary.flow.web.forms import HtmlForm, is_disabled, is_submit, owners
from scrapy_nary.flow.web.response import FetchedPage
from scrapy_nary.flow.web.secrets import Secrets
from scrapy_nary.page.document import Element
from scrapy_nary.page.text import text_of
from scrapy_nary.page.urls import resolve

_POSTBACK = re.compile(
    r"""(?:__doPostBack|WebForm_PostBackOptions)\(\s*\\?(['"])([^'"]*?)\\?\1\s*,\s*\\?(['"])(.{0,2000}?)\\?\3"""
)
_LOCATION = re.compile(r"""location(?:\.href)?\s*=\s*(['"])([^'"]+)\1\s*;?\s*(?:return false;?\s*)?$""")
_NOWHERE = re.compile(r"#.*|javascript:\s*(?:void\s*\(?0?\)?)?\s*;?|", re.IGNORECASE)
_IDLE_SCRIPT = re.compile(r"\s*(?:return\s+false\s*;?\s*)?")
_HEADER_LINK = re.compile(
    r"""(?:<([^<>]*)>|(?:^|,)\s*+([^\s<>;,"]++)(?=\s*;))((?:[^,"<]|"(?:[^"\\]|\\.)*+")*+)"""
)
_LINK_PARAMETER = re.compile(r""";\s*([\w*-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*+)"|([^;]*))""")
_ASIDE = re.compile(r"[(\[:“„]")
_DESCRIPTIONS = ("aria-label", "alt", "title")
_CLICKABLE = ("a", "area", "link", "button", "input")


def click(target: Any, page: FetchedPage, secrets: Secrets) -> TaskRequest | None:
    """`target` is an element or an address. None if it is switched off or leads nowhere."""
    if not iselement(target):
        return _follow(as_text(target).strip(), "", None, page, secrets)
    element = _clickable(target)
    if element is None:  # As in a feed's <next>URL</next>, or a last page's <span>Next</span>.
        address = target.get("href") or (text_of(target) if page.document.is_xml else "")
        return _follow(address.strip(), target.get("onclick", ""), target, page, secrets)
    if is_disabled(element) or element.get("aria-disabled") == "true":
        return None
    submits = is_submit(element) and "__doPostBack" not in element.get("onclick", "")
    if submits and (form := owners(page).get(element)) is not None:
        return HtmlForm(form, page).submit(element, secrets)
    address = element.get("href")
    if address is None and page.document.is_xml:
        address = text_of(element)
    return _follow((address or "").strip(), element.get("onclick", ""), element, page, secrets)


def _clickable(element: Element) -> Element | None:
    around = [element, *element.iterancestors("a", "button"), *element.iterdescendants(*_CLICKABLE)]
    return next(
        (other for other in around if other.tag in _CLICKABLE and other.get("type") != "hidden"), None
    )


def _follow(
    address: str, script: str, element: Element | None, page: FetchedPage, secrets: Secrets
) -> TaskRequest | None:
    is_script = address.lower().startswith("javascript:")
    code = f"{script} {unquote(address)}" if is_script else script
    if (postback := _POSTBACK.search(code)) and page.kind == "HTML":
        return _post_back(postback[2], postback[4], element, page, secrets)
    if not is_script and not _NOWHERE.fullmatch(address):
        return TaskRequest(page.resolve(address))
    if location := _LOCATION.search(code):
        return TaskRequest(page.resolve(location[2]))
    if _NOWHERE.fullmatch(address) and _IDLE_SCRIPT.fullmatch(script):
        return None
    raise StepError(
        f"the link runs a script, {shown(code.strip())}; send what it sends with <paginate param> or <http>"
    )


def _post_back(
    target: str, argument: str, link: Element | None, page: FetchedPage, secrets: Secrets
) -> TaskRequest:
    root = page.document.root
    forms = [
        *(link.iterancestors("form") if link is not None else ()),
        *root.xpath("//form[.//input[@name = '__VIEWSTATE' or @name = '__EVENTTARGET']]"),
        *root.iter("form"),
    ]
    if not forms:
        raise StepError("the link is a postback, but the page has no form")
    given = (("__EVENTTARGET", target), ("__EVENTARGUMENT", argument))
    return HtmlForm(forms[0], page).submit(None, secrets, given=given)


def related(page: FetchedPage, rel: str) -> list[list[Any]]:
    """The links with that `rel`, the best group first: in the ``Link`` header, in `<a>`, in `<link>`."""
    rel = rel.strip().lower()
    if addresses := [address for address, rels in header_links(page) if rel in rels]:
        return [addresses[:1]]
    if page.kind not in ("HTML", "XML"):
        return []
    return [
        [it for it in page.document.root.iter(*tags) if rel in it.get("rel", "").lower().split()]
        for tags in (("a", "area"), ("link",))
    ]


def header_links(page: FetchedPage) -> Iterator[tuple[str, list[str]]]:
    """The address and relations of each link (RFC 8288), even if it lacks its angle brackets.

    One with an `anchor` is about another page.
    """
    for address, unbracketed, rest in _HEADER_LINK.findall(page.header("Link") or ""):
        found = {name.lower(): quoted or bare for name, quoted, bare in _LINK_PARAMETER.findall(rest)[::-1]}
        if "anchor" not in found:
            yield (
                resolve(page.response.url, address.strip() or unbracketed),
                found.get("rel", "").strip("' ").lower().split(),
            )


def labelled(root: Element, label: str) -> list[list[Element]]:
    """The links and buttons that say `label`, the best group first. Case and arrows do not matter.

    Last come those that go on to name their page, as "Next page (Heidi)" does.
    """
    wanted = label.casefold().strip()
    words, ranked = _words(wanted), []
    for element in root.iter("a", "area", "button", "input"):
        if element.tag == "input" and element.get("type", "").lower() not in ("submit", "image", "button"):
            continue
        visible = element.get("value", "") if element.tag == "input" else text_of(element)
        described = (value for e in element.iter("*") for name, value in e.items() if name in _DESCRIPTIONS)
        for is_described, text in [(False, visible), *((True, value) for value in described)]:
            if (text := text.casefold().strip()) == wanted or (words and _words(text) == words):
                ranked.append(((False, is_described, text != wanted), element))
            elif words and _words(_ASIDE.split(text, 1)[0]) == words:
                ranked.append(((True, is_described, True), element))
    return [[element for rank, element in ranked if rank == best] for best in sorted(dict(ranked))]


@lru_cache(maxsize=4096)
def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text))

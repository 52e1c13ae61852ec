"""A page as inert HTML: written anew from the learner's tree, with each element's number and no code.

It is also served with a content security policy that allows no script. Either guard would do alone.
"""

import re
from collections.abc import Callable, Iterator
from html import escape

from scrapy_nary.labeller.clicks import image_address
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.page.document import Element

_LEFT_OUT = frozenset("applet audio base frame iframe meta noembed script template title".split())
_SHOWN_AS_DIV = frozenset("embed frameset noframes noscript object plaintext xmp".split())
_VOID = frozenset("area br col hr img input link source track wbr".split())
_NAME = re.compile(r"[a-z][a-z0-9:_-]*", re.ASCII | re.IGNORECASE)
# `name` would let an element stand in for a property of the document, which our own script reads.
_UNWANTED_ATTRIBUTE = re.compile(
    r"on.*|data-nary.*|auto(focus|play)|contenteditable|crossorigin|disabled|download|draggable|(form)?action"
    r"|inert|integrity|name|ping|referrerpolicy|target"
)
_STYLING = frozenset({"style", "hidden"})


def snapshot(page: SavedPage, style_sheet: str, *, plain: bool) -> str:
    """`plain` leaves the page's own styles out, which shows what they hide."""
    head = f'<meta charset="utf-8"><style>{style_sheet}</style>'
    if page.document.is_xml:
        return f'<!doctype html>{head}<body class="nary-xml">{"".join(_walk(page, _xml_tags))}'
    if base := page.absolute(""):
        head += f'<base href="{escape(base)}">'
    doctype = page.document.root.getroottree().docinfo.doctype or ""
    start = doctype if re.fullmatch(r"<[^<>]*>", doctype) else ""
    return start + head + "".join(_walk(page, lambda element, number: _html_tags(element, number, plain)))


def _walk(page: SavedPage, tags: Callable[[Element, int], tuple[str, str] | None]) -> Iterator[str]:
    pending: list[Element | str] = [page.document.root]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            yield node
            continue
        pending.append(escape(node.tail or "", quote=False))
        if node in page.index.number and (pair := tags(node, page.index.number[node])):
            yield pair[0]
            pending += [pair[1], *reversed(node)]


def _html_tags(element: Element, number: int, plain: bool) -> tuple[str, str] | None:
    tag = element.tag
    if tag in _LEFT_OUT or tag in (("style", "link") if plain else ("noscript",)):
        return None
    attributes = {
        name: value
        for name, value in element.items()
        if _NAME.fullmatch(name)
        and not _UNWANTED_ATTRIBUTE.fullmatch(name)
        and not (plain and name in _STYLING)
    }
    if tag == "link":
        if "stylesheet" not in attributes.get("rel", "").lower().split():
            return None
        attributes["rel"] = "alternate stylesheet" if "alternate" in attributes["rel"] else "stylesheet"
    elif tag == "img" and (address := image_address(element)):
        attributes["src"] = address  # The script that would load it lazily does not run.
    elif tag == "details":
        attributes["open"] = ""
    if tag in ("a", "img"):
        attributes["draggable"] = "false"
    tag = "div" if tag in _SHOWN_AS_DIV else tag if _NAME.fullmatch(tag) else "span"
    text = element.text or ""
    text = re.sub(r"<(?=[/a-zA-Z])", r"\\3c ", text) if tag == "style" else escape(text, quote=False)
    written = "".join(f' {name}="{escape(value)}"' for name, value in attributes.items())
    return f'<{tag} data-nary="{number}"{written}>{text}', "" if tag in _VOID else f"</{tag}>"


def _xml_tags(element: Element, number: int) -> tuple[str, str]:
    attributes = "".join(
        f'<span data-nary="{number}" data-nary-attribute="{escape(name)}">{escape(value)}</span>'
        for name, value in element.items()
    )
    start = f'<div data-nary="{number}" data-tag="{escape(element.tag)}">'
    return start + attributes + escape(element.text or ""), "</div>"

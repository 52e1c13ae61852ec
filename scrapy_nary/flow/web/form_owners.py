"""Which form each control belongs to. A browser goes by the order of the tags, and not by our tree.

It ignores a ``<form>`` while another is open, and keeps a form open past stray end tags until ``</form>``.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from scrapy_nary.flow.web.page import Reply
from scrapy_nary.page.document import Element, parse

_CONTROLS = ("input", "select", "textarea", "button")
_START_TAG = re.compile(r"<form(?=[\s/>])", re.IGNORECASE)
_END_TAG = re.compile(r"</form\s*>", re.IGNORECASE)
_START, _END = "data-nary-form-start", "data-nary-form-end"
_TABLE_PARTS = frozenset({"table", "thead", "tbody", "tfoot", "tr"})
_SCOPES = frozenset({"table", "caption", "td", "th", "object", "marquee"})  # No end tag reaches out of these.
_IMPLIED_ENDS = frozenset({"p", "li", "dd", "dt", "option", "optgroup"})


@lru_cache(maxsize=1)
def owners(page: Reply) -> dict[Element, Element]:
    """The form of each control that has one, in page order, and the form that each ``<form>`` stands for."""
    root = page.document.root
    found = {
        element: element if element.tag == "form" else next(element.iterancestors("form"), None)
        for element in root.iter("form", *_CONTROLS)
        if not _is_inert(element)
    }
    if not page.document.is_xml and not page.request.render:  # A rendered page is the browser's own tree.
        found.update(_by_source_order(page))
    if pointing := [control for control in found if control.tag != "form" and "form" in control.attrib]:
        by_id = {element.get("id"): element for element in reversed(root.xpath("//*[@id != '']"))}
        for control in pointing:
            named = by_id.get(control.get("form"))
            found[control] = named if named is not None and found.get(named) is named else None
    return {element: form for element, form in found.items() if form is not None}


def _is_inert(element: Element) -> bool:
    """No control at all: a part of a template or a picture, or a select that only ends the one around it."""
    if element.tag == "select" and next(element.iterancestors("select"), None) is not None:
        return True
    around = next(element.iterancestors("template", "svg", "foreignobject"), None)
    return around is not None and around.tag != "foreignobject"


def _by_source_order(page: Reply) -> Iterator[tuple[Element, Element | None]]:
    """Walks a twin of the page, in which an input marks the place of each of the forms' tags."""
    marked = _END_TAG.sub(f"<input {_END}>", _START_TAG.sub(f"<input {_START} ", page.text))
    originals = page.document.root.iter("form", *_CONTROLS)
    form, start = None, None
    left_open: dict[Element | None, Element | None] = {}
    for twin in parse(f"<!---->{marked}").root.iter(*_CONTROLS):  # With a comment first, it is never XML.
        if _END in twin.attrib:
            if start is not None and not _is_inert(twin):
                left_open[_left_open(start, twin)] = form
                form = start = None
            continue
        element = next(originals, None)
        if element is None or element.tag != ("form" if _START in twin.attrib else twin.tag):
            return
        if _is_inert(element):
            continue
        if form is not None:
            yield element, form
        elif element.tag == "form":
            form, start = element, twin
        else:
            yield element, next((left_open[it] for it in twin.iterancestors() if it in left_open), None)


def _left_open(start: Element, end: Element) -> Element | None:
    """The element whose further content is still inside the form, because ``</form>`` did not end it."""
    parent, around = start.getparent(), list(end.iterancestors())
    if parent not in around or parent.tag in _TABLE_PARTS:
        return None
    inside = around[: around.index(parent)]
    tags = {element.tag for element in inside}
    return parent if tags & _SCOPES else inside[-1] if tags - _IMPLIED_ENDS else None

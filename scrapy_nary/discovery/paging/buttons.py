"""A rule for `<paginate click>`: the button that pages a rendered list by a script."""

from collections.abc import Iterator
from itertools import chain

from scrapy_nary.discovery.paging import controls
from scrapy_nary.discovery.paging.controls import CONTROLS, NextEvidence, caption_of, link_of, place_of
from scrapy_nary.discovery.paging.more_pages import buttons_near
from scrapy_nary.discovery.paging.numbered import MOST_ALIKE
from scrapy_nary.discovery.paging.rules import (
    Paging,
    current_steps,
    has_class,
    matches,
    paths_to,
    scopes_of,
)
from scrapy_nary.discovery.paging.surroundings import Surroundings
from scrapy_nary.page.document import Document, Element
from scrapy_nary.page.text import is_small


def button_paging(document: Document, records: list[Element]) -> Paging | None:
    """An arrow may be for the next ten pages or for the last, so a row of numbers comes before it."""
    around = Surroundings(records)
    # What is no link or button is one to its script even so.
    others = (
        it
        for it in around.after
        if is_small(it) and not it.xpath(".//a | .//button | ancestor::a | ancestor::button")
    )
    found = {
        it: evidence
        for it in chain(buttons_near(document, records), others)
        if not (link_of(it) or controls.is_switched_off(it)) and (evidence := controls.evidence_for(it))
    }
    inner = (it for it in found if _is_button(it) or found.keys().isdisjoint(it.iterdescendants()))
    best = min(inner, key=lambda it: (not _is_button(it), found[it]), default=None)
    by_button = None if best is None else clicking(document, best)
    if best is not None and by_button and found[best] < NextEvidence.ARROW:
        return by_button
    if (item := around.next_number(1)) is not None and (path := _after_current(document, item)):
        return Paging("click", f"{path} | {by_button.value}" if by_button else path, "1 2 3 …")
    loader = around.loader()
    return by_button or (clicking(document, loader) if loader is not None and _is_button(loader) else None)


def clicking(document: Document, control: Element) -> Paging | None:
    """None if nothing tells the control from others. A pager above the list and one below are alike."""
    caption = caption_of(control)
    if caption.isdecimal():
        items = (it for it in (control, *control.iterancestors()) if caption_of(it) == caption)
        path = next(filter(None, (_after_current(document, it) for it in items)), None)
        return Paging("click", path, "1 2 3 …") if path else None
    for path in chain(paths_to(control), _by_place(control)):
        found = matches(document, path)
        is_alone = len(found) <= (MOST_ALIKE if caption or place_of(control) == "pager" else 1)
        if control in found and is_alone and all(_is_twin(it, control) for it in found):
            return Paging("click", path, caption or "Next")
    return None


def _is_button(element: Element) -> bool:
    return element.tag in CONTROLS or element.get("role") == "button"


def _is_twin(other: Element, control: Element) -> bool:
    is_neighbour = other is not control and other.getparent() is control.getparent()
    return caption_of(other) == caption_of(control) and not is_neighbour


def _by_place(control: Element) -> Iterator[str]:
    if control.tag.isalnum():
        yield from (f"//{control.tag}{has_class(it)}" for it in control.get("class", "").split())
        for place in "last()", "last() - 1":
            yield from (f"({it}//{control.tag})[{place}]" for it in (*scopes_of(control.getparent()), ""))


def _after_current(document: Document, item: Element) -> str | None:
    """Whatever follows the current page's number: the next, or the way to the next row of them."""
    if (current := next(item.itersiblings("*", preceding=True), None)) is None:
        return None
    inner = next((f"//{it.tag}" for it in item.iterdescendants(*CONTROLS)), "")
    for step in (*current_steps(current), f"{current.tag}[descendant-or-self::*/@disabled][number(.) > 0]"):
        for scope in (*scopes_of(item.getparent()), ""):
            found = matches(document, path := f"{scope}//{step}/following-sibling::*[1]")
            if item in found and all(caption_of(it) == caption_of(item) for it in found):
                return path + inner
    return None

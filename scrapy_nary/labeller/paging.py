"""From a click on the site's Next link to paging."""

from urllib.parse import urlsplit

from scrapy_nary.discovery.paging.buttons import clicking
from scrapy_nary.discovery.paging.controls import (
    CONTROLS,
    caption_of,
    control_at,
    evidence_for,
    link_of,
    needs_script,
    place_of,
)
from scrapy_nary.discovery.paging.next_link import NextLink, address_of, find_next
from scrapy_nary.discovery.paging.rules import Paging, paging_by, selected
from scrapy_nary.flow.steps.next_page import rise_between
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.work import ActionError
from scrapy_nary.page.document import Document, Element
from scrapy_nary.page.text import is_small


def turns_page(control: Element) -> bool:
    """Whether a click on it is meant for paging, and not for a column."""
    return bool(evidence_for(control)) or (caption_of(control).isdecimal() and place_of(control) == "pager")


def paging_for(page: SavedPage, element: Element) -> Paging:
    """In a rendered page, a script may make a button of any small element."""
    control = control_at(element)
    if control is None and page.is_rendered and is_small(element):
        control = element
    if control is None:
        raise ActionError("That is not a link or a button. Click the one that leads to the next page.")
    is_button = control.tag not in CONTROLS or needs_script(control)
    if is_button and not page.is_rendered:
        raise ActionError(
            "That works only through the page's script. To click it, start again with --render."
        )
    if (usual := find_next(page.as_fetched)) and _skips(page.as_fetched, control, usual):
        caption = caption_of(usual.control) or "Next"
        raise ActionError(f"That link skips pages. Click the one that leads to the next page: “{caption}”.")
    if paging := (clicking if is_button else paging_by)(page.as_fetched, control):
        return paging
    raise ActionError("Nothing marks that link as the next one on every page. Click the link that says Next.")


def _skips(page: Document, control: Element, usual: NextLink) -> bool:
    """Whether it leads further the same way, as a link to the last page does."""
    step = rise_between(page.url or "", usual.url or "") or 1
    return step * (rise_between(usual.url or "", address_of(page, control) or "") or 0) > 0


def next_control(page: SavedPage, paging: Paging | None) -> Element | None:
    control = selected(page.as_fetched, paging) if paging else None
    return control if control in page.index.number else None


def next_url(page: SavedPage, paging: Paging | None) -> str | None:
    """The page after this one, if a plain link on the same host leads to it."""
    control = next_control(page, paging)
    url = page.absolute(control.get("href")) if control is not None and link_of(control) else None
    return url if urlsplit(url or "").netloc == urlsplit(page.as_fetched.url or "").netloc else None

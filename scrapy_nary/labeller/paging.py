"""From a click on the site's Next link to paging."""

from urllib.parse import urlsplit

from scrapy_nary.discovery.paging.controls import needs_script
from scrapy_nary.discovery.paging.rules import Paging, paging_by, selected
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.work import ActionError
from scrapy_nary.page.document import Element


def paging_for(page: SavedPage, control: Element | None) -> Paging:
    if control is None:
        raise ActionError("That is not a link or a button. Click the one that leads to the next page.")
    if needs_script(control):
        raise ActionError("That works only through the page's script, so a crawl cannot follow it.")
    if paging := paging_by(page.as_fetched, control):
        return paging
    raise ActionError("Nothing marks that link as the next one on every page. Click the link that says Next.")


def next_control(page: SavedPage, paging: Paging | None) -> Element | None:
    control = selected(page.as_fetched, paging) if paging else None
    return control if control in page.index.number else None


def next_url(page: SavedPage, paging: Paging | None) -> str | None:
    """The page after this one, if a plain link on the same host leads to it."""
    control = selected(page.as_fetched, paging) if paging else None
    url = page.absolute(control.get("href")) if control is not None and control.get("href") else None
    return (
        url
        if url and page.source and urlsplit(url).netloc == urlsplit(page.source.final_url).netloc
        else None
    )

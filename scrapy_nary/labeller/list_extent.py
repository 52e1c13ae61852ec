"""How far a table goes on: the paging that a crawl follows, and the pages that it cannot."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from lxml import etree
from scrapy.http import HtmlResponse

from scrapy_nary.discovery.paging.buttons import button_paging
from scrapy_nary.discovery.paging.controls import caption_of, evidence_for
from scrapy_nary.discovery.paging.more_pages import StatedTotal, sign_of_more, stated_total
from scrapy_nary.discovery.paging.next_link import UNKNOWN_ADDRESS, find_next
from scrapy_nary.discovery.paging.rules import Paging, either, find_paging, paging_by, paging_to
from scrapy_nary.discovery.paging.surroundings import Surroundings
from scrapy_nary.discovery.paging.unread import (
    PLAIN,
    Lead,
    end_leads,
    first_leads,
    has_own_subject,
    is_same_list,
    later_leads,
)
from scrapy_nary.flow.scope import Constants, Scope
from scrapy_nary.flow.steps.further_pages import further_pages
from scrapy_nary.flow.tasks import TaskRequest
from scrapy_nary.flow.web.response import FetchedPage
from scrapy_nary.flow.web.secrets import Secrets
from scrapy_nary.labeller.fetcher import Fetcher
from scrapy_nary.labeller.flow_writer import scrolls
from scrapy_nary.labeller.folder import Folder
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.work import NO_LINK
from scrapy_nary.model import Wrapper
from scrapy_nary.page.document import Document, Element
from scrapy_nary.wording import counted
from scrapy_nary.wrapper.rules import Row

_MOST_LEADS = 2  # Of a page.
_MOST_ENDS = 5  # That are looked past.


class Shortfall(NamedTuple):
    """The `sign` of more pages than those up to `page`. A crawl that scrolls may yet get `enough` rows."""

    page: str
    sign: str
    enough: int | None = None


class ListEnd(NamedTuple):
    """A page from which the paging leads no further, with its `number` and the page `before` it."""

    page: Document
    number: int = 1
    before: Document | None = None


class ListExtent:
    """For the folder's table. `is_main` if the pages were made for it, so that their total is about it.

    `other_link` is a Next link that is not followed, because it leads to something else.
    """

    def __init__(
        self, folder: Folder, pages: Sequence[SavedPage], starts: Sequence[SavedPage], *, is_main: bool
    ) -> None:
        self.other_link: str | None = None
        self._folder, self._is_main = folder, is_main
        self._pages, self._starts = ([it.as_fetched for it in each] for each in (pages, starts))
        self._is_saved = not any(it.source for it in starts)
        self._is_rendered = any(it.is_rendered for it in starts)
        self._has_link = self._goes_on()
        self._rule = find_paging(self._pages) if self._has_link else None
        self._unread: Shortfall | None = None

    @property
    def _wrapper(self) -> Wrapper:
        assert self._folder.wrapper
        return self._folder.wrapper

    @property
    def paginate(self) -> Paging | None:
        """A list of one page gets `NO_LINK`, unless a crawl would take something there for a further page."""
        if self._rule:
            return replace(self._rule, total=_common_path(map(self._total, self._starts)))
        if self._folder.work.one_record or any(map(self._seems_to_go_on, self._starts)):
            return None
        totals = (self._total(it, is_scrolled=True) for it in self._starts if scrolls(self._folder))
        return Paging("next", NO_LINK, "", _common_path(totals))

    def _seems_to_go_on(self, page: Document) -> bool:
        url = page.url or UNKNOWN_ADDRESS
        response = HtmlResponse(url, body=etree.tostring(page.root, method="html"))
        scope = Scope(
            Constants({}, datetime.min, Secrets((), "")), {}, FetchedPage(response, TaskRequest(url), url)
        )
        further = further_pages(scope, None, len(self._rows(page)))
        return bool(further.url or further.has_more or further.stated > 1)

    def _goes_on(self) -> bool:
        """Whether a link that is known for a Next link leads to more of this table."""
        if not (link := next(filter(None, map(find_next, self._starts)), None)):
            return False
        is_plain = link.numbered is not None or evidence_for(link.control) in PLAIN
        if self._folder.work.one_record:
            return is_plain and len(self._starts) == 1 and not self._is_saved
        first, *later = map(self._rows, self._pages)
        if len(self._starts) == 1 and not self._is_saved and later and self._lengthens(first, later[0]):
            self._pages = self._starts
            return False
        has_new_rows = not later or any(rows not in ([], first) for rows in later)
        return has_new_rows or (is_plain and self._is_main)  # The crawl then finds out what is wrong.

    def _lengthens(self, rows: Sequence[Row], later: Sequence[Row]) -> bool:
        """Whether the later page is the same list made longer. To follow it would give each row again."""
        return 0 < len(rows) < len(later) and not _count_new(rows, later, self._wrapper.link_columns)

    # Past the end

    def look_past_starts(self, fetcher: Fetcher) -> None:
        if not self._is_saved:
            ends = (ListEnd(it) for it in self._starts if not (self._has_link and find_next(it)))
            if self.look_past(ends, {it.url for it in self._pages}.__contains__, fetcher):
                self._unread = None
        elif not self._rule and (records := self._records(page := self._starts[0])):
            # Nothing can be fetched, so a link is taken at its word.
            around = Surroundings(records)
            if lead := next(first_leads(page, around), None):
                self._rule = paging_by(page, lead.control) if evidence_for(lead.control) else None
            sign = f"{_quoted(lead)} may lead to more" if lead else around.script_pager(1)
            self._unread = Shortfall(page.name, sign) if sign and not self._rule else None

    def look_past(self, ends: Iterable[ListEnd], is_read: Callable[[str], bool], fetcher: Fetcher) -> bool:
        """Fetch the few pages that may come after these. True if the paging now leads further.

        What lies past them is a shortfall until a later look finds nothing.
        """
        self._unread, rule = None, self._rule
        for end in islice(ends, 0 if rule and rule.attribute == "click" else _MOST_ENDS):
            if not (records := self._records(end.page)):
                continue
            around = Surroundings(records)
            found: Iterable[Lead] = first_leads(end.page, around)
            if end.before:
                found = [*later_leads(end.page, around, end.before), *end_leads(end.page, around, end.before)]
            leads = list(islice((it for it in found if not is_read(it.url)), _MOST_LEADS))
            signs = (self._look_behind(it, end, fetcher) for it in leads)
            sign = next((it for it in signs if it or self._rule != rule), None)
            if self._is_rendered and not self._rule:
                self._rule = button_paging(end.page, records)
            if sign := sign or around.script_pager(end.number):
                self._unread = self._unread or Shortfall(end.page.url or "", sign)
            if self._rule != rule:
                self._unread = None if self._rule and self._rule.attribute == "click" else self._unread
                return True
        return False

    def _look_behind(self, lead: Lead, end: ListEnd, fetcher: Fetcher) -> str | None:
        """Take the link into the paging if it leads to more of the list. Else any sign that there is more."""
        (fetched,) = fetcher.fetch([lead.url])
        if isinstance(fetched, str):
            is_past_end = fetched.endswith(("HTTP 404", "HTTP 410"))
            is_due = lead.is_pager and lead.is_within and not is_past_end
            return f"{_quoted(lead)} leads to {fetched}" if is_due else None
        later = fetched.document
        rows = self._rows(later)
        known = [row for it in (end.page, end.before, *self._pages) if it for row in self._rows(it)]
        new = _count_new(rows, known, self._wrapper.link_columns)
        records = self._records(later)
        sign = f"{_quoted(lead)} leads to {counted(new, 'more record')}, at {lead.url}"
        if not (new and is_same_list(lead, end.page, later)):
            if evidence_for(lead.control) not in PLAIN:
                return None
            if new and records and not has_own_subject(lead, end.page, later, records):
                return f"{sign}, under another heading"  # Only the user knows whether it is the same list.
            self.other_link = self.other_link or lead.url
            return None
        onward = later_leads(later, Surroundings(records), end.page) if records else []
        is_further = 2 * new > len(rows) and not self._lengthens(self._rows(end.page), rows)
        if is_further and (not lead.may_skip or (onward and not end.before)):
            rule = paging_to(end.page, lead.control, later, onward[0].control if onward else None)
            self._rule = (rule and either(self._rule, rule)) or self._rule
        return sign

    def shortfall(self) -> Shortfall | None:
        is_scrolled = scrolls(self._folder)
        for page in self._starts[: 1 if self._is_saved else None]:
            has_link = self._has_link and find_next(page)
            is_paged = self._rule and (has_link or self._is_saved or not self._has_link)
            if is_paged or not self._is_main or not (records := self._records(page)):
                continue
            if has_link:
                return Shortfall(page.url or page.name, "nothing marks its Next link on every page")
            total = self._total(page)
            sign = sign_of_more(page, records, is_scrolled=is_scrolled) or (
                total and f"it says “{total.text}”, but shows {len(records):,}"
            )
            if sign:
                return Shortfall(page.url or page.name, sign, total.number if total and is_scrolled else None)
        return self._unread

    def unpressed_button(self) -> str | None:
        """The caption of one right after a list that has no paging, and shows no other sign of more."""
        records = [] if self._rule or self.shortfall() else self._records(self._starts[0])
        button = Surroundings(records).bare_button() if records else None
        return None if button is None else caption_of(button) or "button"

    # What a page has

    def _rows(self, page: Document) -> list[Row]:
        return self._wrapper.extract(page, warn=False)

    def _records(self, page: Document) -> list[Element]:
        return [] if self._folder.work.one_record else record_elements(self._wrapper, page)

    def _total(self, page: Document, *, is_scrolled: bool = False) -> StatedTotal | None:
        records = self._records(page) if self._is_main else []
        return stated_total(page, records, len(records), is_scrolled=is_scrolled) if records else None


def _common_path(totals: Iterable[StatedTotal | None]) -> str | None:
    paths = {it.path if it else None for it in totals}
    return paths.pop() if len(paths) == 1 else None


def record_elements(wrapper: Wrapper, page: Document) -> list[Element]:
    """An element of each record."""
    stages = zip(wrapper.columns, wrapper.cascades[0].stages, strict=True)
    own = [name for name, stage in stages if not stage.shared]
    found = (
        [it.elements[0] for name in own if (it := row[name]) and it.elements] for row in wrapper.locate(page)
    )
    return [elements[0] for elements in found if elements]


def _count_new(rows: Sequence[Row], known: Sequence[Row], links: Collection[str]) -> int:
    """Another view of a record may differ in all but its name or its own link."""
    values = {name: {str(row[name]) for row in known if row[name]} for name in known[0]}
    name = max(values, key=lambda it: (it not in links, len(values[it]), sum(map(len, values[it]))))
    keys = [name, *(it for it in links if len(values[it]) >= len(values[name]))]
    said = ([str(row[it]) in values[it] for it in keys if row[it]] for row in rows)
    return sum(bool(it) and not any(it) for it in said)


def _quoted(lead: Lead) -> str:
    return f"its link “{caption_of(lead.control) or lead.url}”"

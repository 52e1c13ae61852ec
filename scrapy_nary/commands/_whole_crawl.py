"""How ``scrapy nary discover`` learns from every page before it writes a row.

The flow of the first pages is run for its pages alone, and the rules are chosen again from a sample of those.
"""

import signal
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from scrapy_nary.crawling.gathering import gather
from scrapy_nary.crawling.kept_pages import KeptPages, Visit
from scrapy_nary.discovery.sample import VariedSample
from scrapy_nary.errors import NaryError, PageError
from scrapy_nary.flow.web.urls import page_key
from scrapy_nary.labeller.draft import LIST_PAGES, DiscoveryFolder, template_test
from scrapy_nary.labeller.fetcher import Fetched, Fetcher
from scrapy_nary.labeller.folder import Folder
from scrapy_nary.labeller.list_extent import ListEnd
from scrapy_nary.page.document import Document, parse
from scrapy_nary.terminal import progress

_MOST_RULES = 3  # That the paging is made of.
_ENDED = ("finished", "limit")


class StoppedEarly(NaryError):
    """The pages are not all there, and can be fetched by another run."""

    status = 1


def learn_from_files(draft: DiscoveryFolder, files: Sequence[str]) -> None:
    """Saved pages that have anything new join those that the draft has."""
    if len(files) <= len(draft.pages):
        return
    fits = template_test(draft.folder)
    sample = VariedSample[str]([it.document for it in draft.pages], draft.wrapper)
    with progress("Reading all pages") as advance:
        for done, file in enumerate(files, 1):
            advance(done, len(files))
            with suppress(PageError):  # It is reported when the rows are written.
                if fits(document := parse(Path(file))):
                    sample.add(file, document)
    if later := sample.pages(0, _later_pages(draft.folder)[1]):
        with progress("Learning from all pages"):
            draft.copy(later)
            draft.learn_again()


def _later_pages(folder: Folder) -> tuple[int, int]:
    """The fewest and the most to learn from, beside the first."""
    return (5, 20) if folder.work.one_record else (3, 10)


def gather_pages(flow: Path, description: str, fetcher: Fetcher, kept: KeptPages, *, is_lasting: bool) -> str:
    """If it is stopped, the command goes on with the pages that it has, unless its job `is_lasting`."""
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    arguments = fetcher.login.arguments if fetcher.login else {}
    try:
        with progress(description) as advance:
            reason = gather(flow, arguments, fetcher.settings, kept, lambda done: advance(done, None))
    except KeyboardInterrupt:
        reason = "shutdown"
    finally:
        signal.signal(signal.SIGTERM, handler)
    if reason not in _ENDED and is_lasting:
        raise StoppedEarly(
            f"Stopped before the end ({reason}), with no row yet. Run the same command to go on."
        )
    kept.is_closed |= reason not in _ENDED
    return reason


class WholeCrawl:
    def __init__(
        self, draft: DiscoveryFolder, fetcher: Fetcher, kept: KeptPages, *, is_lasting: bool
    ) -> None:
        self._draft, self._fetcher, self._kept, self._is_lasting = draft, fetcher, kept, is_lasting

    def learn(self) -> None:
        draft, kept = self._draft, self._kept
        has_details = bool(draft.folder.work.link)
        if draft.has_unseen_pages:
            self._gather_list()
            if pages := self._sample(kept.listings(), draft.folder, LIST_PAGES):
                with progress("Learning from all pages"):
                    draft.learn_again(pages)
        if has_details:
            self._gather("Fetching details", with_details=True)
            if pages := self._sample(kept.details(), draft.folder.details, 0):
                with progress("Learning from all details"):
                    draft.learn_details_again(pages, (it.document for it in self._pages(kept.listings())))

    def _gather_list(self) -> None:
        for _ in range(_MOST_RULES):
            is_whole = self._gather("Fetching", with_details=False) == "finished"
            if not (is_whole and self._draft.extent.look_past(self._ends(), self._is_read, self._fetcher)):
                return
            self._draft.store_paging()

    def _gather(self, description: str, *, with_details: bool) -> str:
        flow = self._draft.write_flow(with_details=with_details)
        return gather_pages(flow, description, self._fetcher, self._kept, is_lasting=self._is_lasting)

    def _page(self, visit: Visit) -> Fetched | None:
        page = self._fetcher.as_page(visit.url, self._kept.response(visit))
        return None if isinstance(page, str) else page

    def _pages(self, visits: Iterable[Visit]) -> Iterator[Fetched]:
        return filter(None, map(self._page, visits))

    def _ends(self) -> Iterator[ListEnd]:
        for visit in self._kept.last_pages():
            earlier = (it for it in self._kept.listings() if it.final_url == visit.before)
            before = next(self._pages(earlier), None)
            if page := self._page(visit):
                yield ListEnd(page.document, visit.number, before.document if before else None)

    def _is_read(self, url: str) -> bool:
        return any(
            page_key(url) in (page_key(it.url), page_key(it.final_url)) for it in self._kept.listings()
        )

    def _sample(self, visits: Iterable[Visit], folder: Folder, first: int) -> list[Fetched]:
        """The `first` pages of the table's template, and those that add most to them or to the folder's."""
        fits = template_test(folder)
        found: Iterator[tuple[Visit, Fetched, Document]] = (
            (visit, page, document)
            for visit in visits
            if (page := self._page(visit)) and fits(document := page.document)
        )
        known = list(islice(found, first))
        sample = VariedSample[Visit](
            [it for *_, it in known] or [it.document for it in folder.pages], folder.wrapper
        )
        for visit, _, document in found:
            sample.add(visit, document)
        later = sample.pages(*_later_pages(folder))
        return [*(page for _, page, _ in known), *self._pages(later)]

"""Turning a tab's pages, for ``<paginate click>``."""

import time
from operator import eq

from lxml.etree import iselement
from playwright.async_api import ElementHandle
from playwright.async_api import TimeoutError as BrowserTimeout

from scrapy_nary.crawling.browser.frames import MARK
from scrapy_nary.crawling.browser.tab import Tab
from scrapy_nary.errors import PageError
from scrapy_nary.flow.errors import StepError

_COVERED_SECONDS = 1
_IS_ON = """it => it.checkVisibility({visibilityProperty: true})
    && !it.closest(':disabled, [disabled]:not([disabled=false]), [aria-disabled=true]')
    && !it.querySelector(':scope > :disabled:only-child')
    && ![...it.classList, ...it.parentElement?.classList ?? []]
        .some(name => /^[\\w-]*(?<!no[nt]-?)disabled$/i.test(name))"""


class Pager:
    """`clicks` have been made in the tab. A list that cannot go on raises StepError."""

    def __init__(self, tab: Tab) -> None:
        self.tab, self.clicks = tab, 0

    async def turn(self, *, is_new: bool) -> bool:
        """Go to the page that is asked for. False if the list ends before it.

        A new tab, as after a resume, is first taken to the page that the flow has last read.
        """
        tab, options = self.tab, self.tab.options
        if is_new and options.records_of:
            last = set(options.last_records)
            while (now := set(await tab.records())) != last and self.clicks < options.clicks - 1:
                if not await self._click():
                    break
            if 2 * len(now & last) < len(last) or now < last:
                raise StepError("the list is not as it was, so the way back to this page is lost")
        self.clicks = options.clicks - 1
        return await self._click()

    async def _click(self) -> bool:
        tab, routes = self.tab, self.tab.routes
        whole = await tab.records()
        if not (control := await self._control()):
            await tab.settle(time.monotonic(), is_patient=True)  # It may be switched off only for a moment.
            if not (control := await self._control()):
                return False
        await tab.call("forget")
        await tab.call("begin")
        routes.refusal, since = None, time.monotonic()
        async with tab.one_wait():
            await _press(control)
        for is_patient in (False, True, True):
            await tab.settle(since, is_patient=is_patient)
            async with tab.one_wait():
                await tab.page.wait_for_load_state(timeout=0)
            now = await tab.records()
            new = set(now).difference(whole)
            is_filled = len(new) > 1 or (new and now.count(*new) == 1)  # Placeholders are all alike.
            if is_filled and not _is_same(now, whole):
                break
        if new:
            await tab.wait_for_match()
        await tab.scroll(is_from_top=now[: len(whole)] != whole)
        now = await tab.records() if tab.options.scrolls or tab.options.wait_for else now
        if not _is_same(now, whole) and (now or not routes.refusal):
            self.clicks += 1
            return True
        if routes.refusal or routes.cause:
            raise StepError(f"the click brought no new records: {routes.cause or routes.refusal}")
        if not self.clicks and routes.own_answered_at < since and await self._control():
            raise StepError(f"a click on {tab.options.click} changes none of the records")
        return False

    async def _control(self) -> ElementHandle | None:
        """The first match that can be clicked."""
        tab = self.tab
        try:
            found = await tab.select(tab.options.click or "", await tab.html(is_marked=True))
        except PageError as error:
            raise StepError(str(error)) from error
        if not isinstance(found, list) or not all(map(iselement, found)):
            raise StepError("click= gives a value; select the button or the link itself")
        for match in found:
            if mark := match.get(MARK):
                async with tab.one_wait():
                    if await (control := await tab.frames.element(mark)).evaluate(_IS_ON):
                        return control
        return None


def _is_same(now: list[str], before: list[str]) -> bool:
    """A few records may have changed by themselves. Where some look alike, any change may be a new page."""
    is_plain = len(set(now)) == len(now) == len(before)
    return now == before or (is_plain and 3 * sum(map(eq, now, before)) > 2 * len(now))


async def _press(control: ElementHandle) -> None:
    try:
        await control.click(trial=True, timeout=_COVERED_SECONDS * 1000)
    except BrowserTimeout:  # A banner lies over it.
        await control.dispatch_event("click")
    else:
        await control.click(force=True, no_wait_after=True)

"""A page and its frames from the same site, as one page. The scripts beside this file run in each frame."""

from contextlib import suppress
from html import escape
from importlib.resources import files
from typing import Any

from playwright.async_api import ElementHandle, Frame, Page
from playwright.async_api import Error as BrowserFailure

from scrapy_nary.flow.web.urls import is_same_site

MARK = "nary-mark"  # The attribute by which `Frames.element` finds an element of the HTML again.

_SOURCES = "".join(
    files(__package__).joinpath(f"{it}.js").read_text("utf-8") for it in ("page", "rows", "scrolling")
)
# The page's scripts may use these names for something else.
_OWN = "const {Element, Map, Node, Promise, Reflect, Set, URL, WeakMap, getComputedStyle} = window;"
# A frame that may run no scripts of its own has not run this one when it opened.
SCRIPT = (
    f'(window[Symbol.for("nary")] ??= (() => {{ {_OWN} {_SOURCES} const page = openPage();'
    " return Object.assign(page, openScrolling(page)); })())"
)


class Frames:
    def __init__(self, page: Page) -> None:
        self._page = page
        self._marked: list[Frame] = []

    def _is_own(self, frame: Frame) -> bool:
        """One that a script has written belongs to the frame around it."""
        if not (parent := frame.parent_frame):
            return True
        is_written = frame.url.startswith(("about:", "blob:"))
        return (is_written or is_same_site(frame.url, self._page.url)) and self._is_own(parent)

    async def call(self, name: str, argument: Any = None) -> list[Any]:
        """The results of a function of the scripts. A frame that is going to another page gives none."""
        found = [await self._call(it, name, argument) for it in self._page.frames if self._is_own(it)]
        return [it for it in found if it is not None]

    async def _call(self, frame: Frame, name: str, argument: Any) -> Any:
        try:
            return await frame.evaluate(f"it => {SCRIPT}.{name}(it)", argument)
        except BrowserFailure as error:
            if (frame.parent_frame and frame.is_detached()) or "navigat" in error.message:
                return None
            raise

    async def html(self, *, is_marked: bool = False) -> str:
        """Shadow roots stand in their hosts, and each frame's body in a ``nary-frame`` after the frame."""
        self._marked = []
        while (html := await self._html(self._page.main_frame, is_marked)) is None:
            await self._page.wait_for_load_state(timeout=0)
        return html

    async def _html(self, frame: Frame, is_marked: bool) -> str | None:
        pieces = await self._call(frame, "html", f"{len(self._marked)} " * is_marked)
        self._marked.append(frame)
        for at in range(1, len(pieces or ()), 2):
            number, pieces[at] = pieces[at], ""
            with suppress(BrowserFailure):  # It may be gone by now.
                inner = await (await _element(frame, number)).content_frame()
                if inner and self._is_own(inner) and (body := await self._html(inner, is_marked)):
                    pieces[at] = f'<nary-frame src="{escape(inner.url)}">{body}</nary-frame>'
        return pieces and "".join(pieces)

    async def element(self, mark: str) -> ElementHandle:
        frame, number = map(int, mark.split())
        return await _element(self._marked[frame], number)


async def _element(frame: Frame, number: int) -> ElementHandle:
    element = (await frame.evaluate_handle(f"it => {SCRIPT}.elements[it]", number)).as_element()
    if element is None:
        raise BrowserFailure("the page has changed while it was read")
    return element

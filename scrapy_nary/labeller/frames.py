"""Which of a page and its frames holds the list, where the page is not rendered."""

from collections.abc import Callable, Iterator

from scrapy_nary.discovery.proposal import Proposal
from scrapy_nary.flow.web.urls import is_same_site
from scrapy_nary.labeller.fetcher import Fetched, Fetcher
from scrapy_nary.page.document import Document
from scrapy_nary.page.urls import base_of, resolve
from scrapy_nary.page.vocabulary import is_invisible

_MOST_FRAMES = 4  # That are fetched, of each level.
_LEVELS = 3
_UNREAD = (
    "(//iframe | //frame)[not(following-sibling::*[1][self::nary-frame] | ancestor::noscript"
    " | ancestor::aside | ancestor::footer)][not(@width < 200 or @height < 100 or @allowfullscreen)]"
)


def unread_frames(document: Document) -> list[str]:
    """The addresses of those that could hold a list. A video or a tracker's pixel does not."""
    frames = (it for it in document.root.xpath(_UNREAD) if not is_invisible(it))
    links = filter(None, (it.get("data-src") or it.get("src") for it in frames))
    urls = (resolve(base_of(document, document.url or ""), it, document.encoding) for it in links)
    return [it for it in dict.fromkeys(urls) if it.startswith(("http://", "https://"))]


def frame_with_list(
    page: Fetched, fetcher: Fetcher, tables_of: Callable[[Document], list[Proposal]]
) -> tuple[str | None, set[str]]:
    """The frame of the same site whose table is larger than the page's, and those that have none."""

    def size(it: Fetched) -> tuple[bool, int]:
        table = next(iter(tables_of(it.document)), None)
        rows = table.wrapper.extract(it.document, warn=False) if table and table.wrapper else []
        letters = sum(len(str(value)) for row in rows for value in row.values() if value)
        return bool(table and not table.unmatched), letters

    sizes = {it: size(it) for it in _frames(page, fetcher)}
    best = max(sizes, key=sizes.__getitem__, default=None)
    seen = {
        it.url for it, (_, letters) in sizes.items() if not (letters or it.document.root.xpath("//script"))
    }
    return best.url if best and sizes[best][1] and sizes[best] > size(page) else None, seen


def _frames(page: Fetched, fetcher: Fetcher) -> Iterator[Fetched]:
    level = [page]
    for _ in range(_LEVELS):
        urls = [
            url for it in level for url in unread_frames(it.document) if is_same_site(url, page.final_url)
        ]
        if not urls:
            return
        level = [it for it in fetcher.fetch(urls[:_MOST_FRAMES]) if not isinstance(it, str)]
        yield from level

"""Running wrappers on the pages of a crawl, and watching whether they still fit."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scrapy.settings import BaseSettings

from scrapy_nary.crawling.command import COMMAND
from scrapy_nary.drift.check import Drift
from scrapy_nary.drift.monitor import FIRST_PAGES, DriftWatch
from scrapy_nary.drift.review import CHECKED_PAGES, Redact, Review, make_folder
from scrapy_nary.errors import OutputError, PageError
from scrapy_nary.flow.tasks import Problem
from scrapy_nary.model import Wrapper
from scrapy_nary.page.document import Document

DOUBTS_STAT = "pages_with_doubts"


class Extractor:
    """Watches a crawl's wrappers, for the pipeline and for flows alike."""

    def __init__(self, settings: BaseSettings) -> None:
        folder = settings["NARY_REVIEW"]
        self._folder = make_folder(Path(folder).expanduser()) if folder else None
        self.checks_all = bool(folder)  # Whether each page gets a close look, as far as `CHECKED_PAGES`.
        self._watches: dict[Wrapper, tuple[DriftWatch, Review]] = {}
        self._drifts: list[Drift] = []

    def watch(
        self, wrapper: Wrapper, document: Document, rows: list[dict[str, Any]], *, refuses: bool = False
    ) -> bool:
        """Whether the page has doubts. If it `refuses`, an error page or the like raises PageError."""
        if wrapper not in self._watches:
            self._watches[wrapper] = (
                DriftWatch(wrapper, CHECKED_PAGES if self.checks_all else FIRST_PAGES),
                Review(keeps_pages=bool(self._folder)),
            )
        watch, review = self._watches[wrapper]
        observation = watch.observe(document, rows)
        if refuses and observation.wrong:
            raise PageError(f"{observation.page}: {observation.wrong}")
        self._drifts += watch.add(observation)
        review.add(observation, document)
        return bool(observation.doubts)

    def take_drift(self) -> list[Problem]:
        """What has been seen since the last call. A problem's cause is its stat."""
        drifts, self._drifts = self._drifts, []
        return [
            Problem(f"drift/{it.cause}", f"drift in {it.column or 'the rows'}", it.message) for it in drifts
        ]

    def finish(self, redact: Redact) -> list[Problem]:
        """What only the whole run shows, and its doubts. This saves the pages to review."""
        for watch, _ in self._watches.values():
            self._drifts += watch.finish()
        return [*self.take_drift(), *self._doubts(redact)]

    def _doubts(self, redact: Redact) -> Iterator[Problem]:
        """Pages of two templates cannot be trained on together, so several wrappers get a folder each."""
        option = "--review DIR" if COMMAND.is_nary else "-s NARY_REVIEW=DIR"
        names: set[str] = set()
        for number, (wrapper, (watch, review)) in enumerate(self._watches.items(), 1):
            name = wrapper.name or "wrapper"
            names.add(name := f"{name}-{number}" if name in names else name)
            if not review.doubtful or (watch.has_drifted and not self._folder):  # Then `repair` comes first.
                continue
            folder, saved = self._folder, 0
            if folder:
                own = folder / name if len(self._watches) > 1 else folder
                try:
                    saved = review.save(own, redact, wrapper, wrapper.path)
                except OutputError as error:  # The rows are sound, so this must not hold them back.
                    folder = None
                    yield Problem("review", "review", str(error), fails=False)
            yield Problem("doubts", name, redact(review.summary(option, folder, saved)), fails=False)

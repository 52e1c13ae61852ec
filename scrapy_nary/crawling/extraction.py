"""Running wrappers on the pages of a crawl, and watching whether they still fit."""

from typing import Any

from scrapy_nary.drift.check import Drift
from scrapy_nary.drift.monitor import DriftWatch
from scrapy_nary.flow.tasks import Problem
from scrapy_nary.page.document import Document
from scrapy_nary.wrapper.model import Wrapper


class Extractor:
    """Gives a page's rows, to the pipeline and to flows alike."""

    def __init__(self) -> None:
        self._watches: dict[int, DriftWatch] = {}
        self._drifts: list[Drift] = []

    def rows(self, wrapper: Wrapper, document: Document) -> list[dict[str, Any]]:
        rows = wrapper.extract(document)
        self.watch(wrapper, document, rows)
        return rows

    def watch(self, wrapper: Wrapper, document: Document, rows: list[dict[str, Any]]) -> None:
        if id(wrapper) not in self._watches:
            self._watches[id(wrapper)] = DriftWatch(wrapper)
        self._drifts += self._watches[id(wrapper)].see(document, rows)

    def take_drift(self) -> list[Problem]:
        """What has been seen since the last call. A problem's cause is its stat."""
        drifts, self._drifts = self._drifts, []
        return [
            Problem(f"drift/{it.cause}", f"drift in {it.column or 'the rows'}", it.message) for it in drifts
        ]

    def finish(self) -> list[Problem]:
        """What only the whole run shows."""
        for watch in self._watches.values():
            self._drifts += watch.finish()
        return self.take_drift()

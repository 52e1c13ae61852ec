"""Undo and Redo. Several browser tabs may show the work, and each takes back only its own edits."""

from collections import deque
from dataclasses import dataclass, replace

from scrapy_nary.labeller.live_table import LiveTable
from scrapy_nary.labeller.preview import Preview
from scrapy_nary.labeller.work import ActionError

_UNDO_STEPS = 200


@dataclass(frozen=True, slots=True)
class _Step:
    """A table as it was, and the page that was in view."""

    table: LiveTable
    preview: Preview
    page: str
    tab: str | None


class History:
    """If the `open_tabs` are known, any tab may take back the edits of one that was closed."""

    def __init__(self) -> None:
        self.open_tabs: list[str | None] | None = None
        self._past: deque[_Step] = deque(maxlen=_UNDO_STEPS)
        self._future: deque[_Step] = deque()

    def change(self, table: LiveTable, preview: Preview, page: str, tab: str | None) -> None:
        old = table.preview
        if preview.work != old.work or preview.wrapper is not old.wrapper:
            table.show(preview)
            self._past.append(_Step(table, old, page, tab))
            self._future.clear()

    def can_undo(self, tab: str | None) -> bool:
        return self._is_for(self._past, tab)

    def can_redo(self, tab: str | None) -> bool:
        return self._is_for(self._future, tab)

    def undo(self, tab: str | None) -> str | None:
        """Gives the page on which the edit was made."""
        return self._move(self._past, self._future, tab)

    def redo(self, tab: str | None) -> str | None:
        return self._move(self._future, self._past, tab)

    def _is_for(self, steps: deque[_Step], tab: str | None) -> bool:
        is_closed = steps and self.open_tabs is not None and steps[-1].tab not in self.open_tabs
        return bool(steps and (steps[-1].tab == tab or is_closed))

    def _move(self, source: deque[_Step], target: deque[_Step], tab: str | None) -> str | None:
        if not source:
            return None
        if not self._is_for(source, tab):
            raise ActionError("The last change was made in another tab. Undo it there.")
        left = (step := source[-1]).table.preview
        step.table.show(step.preview)
        target.append(replace(source.pop(), preview=left))
        return step.page

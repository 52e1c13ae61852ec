"""Undo and Redo. Several browser tabs may show the work, and each takes back only its own edits."""

from collections import deque
from dataclasses import dataclass, replace
from itertools import takewhile

from scrapy_nary.labeller.live_table import LiveTable
from scrapy_nary.labeller.preview import Preview
from scrapy_nary.labeller.work import ActionError, LabelState

_UNDO_STEPS = 200


@dataclass(frozen=True, slots=True)
class _Step:
    """A table as it was, and the page that was in view. `switch` names the setting that the edit turned."""

    table: LiveTable
    preview: Preview
    page: str
    tab: str | None
    switch: str | None


class History:
    def __init__(self) -> None:
        self._past: deque[_Step] = deque(maxlen=_UNDO_STEPS)
        self._future: deque[_Step] = deque()

    def change(
        self, table: LiveTable, preview: Preview, page: str, tab: str | None, switch: str | None = None
    ) -> None:
        old = table.preview
        if preview.work != old.work or preview.wrapper is not old.wrapper:
            table.show(preview)
            self._past.append(_Step(table, old, page, tab, switch))
            self._future.clear()

    def switched_back(self, table: LiveTable, switch: str, work: LabelState) -> Preview | None:
        """If the latest edits all turned this setting, and it is now as before one of them: that table."""
        run = takewhile(lambda it: (it.table, it.switch) == (table, switch), reversed(self._past))
        for old in (step.preview for step in run):
            if (old.work.columns, old.work.one_record) == (work.columns, work.one_record):
                return old
        return None

    def can_undo(self, tab: str | None) -> bool:
        return bool(self._past) and self._past[-1].tab == tab

    def can_redo(self, tab: str | None) -> bool:
        return bool(self._future) and self._future[-1].tab == tab

    def undo(self, tab: str | None) -> str | None:
        """Gives the page on which the edit was made."""
        return _move(self._past, self._future, tab)

    def redo(self, tab: str | None) -> str | None:
        return _move(self._future, self._past, tab)


def _move(source: deque[_Step], target: deque[_Step], tab: str | None) -> str | None:
    if not source:
        return None
    if (step := source[-1]).tab != tab:
        raise ActionError("The last change was made in another tab. Undo it there.")
    left = step.table.preview
    step.table.show(step.preview)
    target.append(replace(source.pop(), preview=left))
    return step.page

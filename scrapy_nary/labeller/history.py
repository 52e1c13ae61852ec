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
        self._steps = {way: deque[_Step](maxlen=_UNDO_STEPS) for way in ("undo", "redo")}

    def change(self, table: LiveTable, preview: Preview, page: str, tab: str | None) -> None:
        old = table.preview
        if preview.work != old.work or preview.wrapper is not old.wrapper:
            table.show(preview)
            self._steps["undo"].append(_Step(table, old, page, tab))
            self._steps["redo"].clear()

    def can(self, way: str, tab: str | None) -> bool:
        if not (steps := self._steps[way]):
            return False
        return steps[-1].tab == tab or (self.open_tabs is not None and steps[-1].tab not in self.open_tabs)

    def go(self, way: str, tab: str | None) -> str | None:
        """Undo or redo. Gives the page on which the edit was made."""
        if not (steps := self._steps[way]):
            return None
        if not self.can(way, tab):
            raise ActionError("The last change was made in another tab. Undo it there.")
        left = (step := steps[-1]).table.preview
        step.table.show(step.preview)
        self._steps["redo" if way == "undo" else "undo"].append(replace(steps.pop(), preview=left))
        return step.page

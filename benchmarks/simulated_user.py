"""A user of the labeller who knows the right rows, and always corrects the first wrong cell or row."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmarks.corpus import Rows
from scrapy_nary import NaryError
from scrapy_nary.labeller.fetcher import Fetcher
from scrapy_nary.labeller.folder import Folder
from scrapy_nary.labeller.message import Message
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.preview import Preview, ShownRow
from scrapy_nary.labeller.session import LabelSession
from scrapy_nary.learning.value_index import Location, ValueIndex
from scrapy_nary.page.document import Element
from scrapy_nary.page.row_matching import RowMatcher, row_pattern, squeezed_items
from scrapy_nary.page.text import squeeze
from scrapy_nary.page.tree import shared_depth

CLICKS_A_COLUMN, CORRECTIONS = 2, 3

Edit = tuple[str, dict[str, Any]]


class SimulatedUser:
    """`wanted` has the right rows of each page in the folder.

    `seconds` has the CPU time of each click that adds a column, and of each edit. `harmful` are the edits
    that left some column with fewer right cells.
    """

    def __init__(self, path: Path, wanted: Mapping[str, Rows], *, from_proposal: bool) -> None:
        self.session = LabelSession(Folder(path), Fetcher(False, {}), lambda _: None, propose=from_proposal)
        self.table = self.session.tables.main
        self.wanted = {page: wanted[page.name] for page in self.table.folder.pages}
        self.columns = list(next(row for rows in wanted.values() for row in rows))
        self.seconds: dict[str, list[float]] = {"column": [], "edit": []}
        self.edits: list[Edit] = []
        self.harmful: list[Edit] = []
        self._indexes = {page: ValueIndex(page.document, page.index.view.json) for page in self.wanted}
        self._view = self.session.act("view", Message({}))

    def label(self) -> bool:
        """Whether the table is right within two clicks a column and three more corrections."""
        clicks = Counter(self.set_up_columns())
        while edit := next(self.mistakes(), None):
            clicks[edit[1].get("column", "")] += 1
            if sum(max(n - CLICKS_A_COLUMN * bool(name), 0) for name, n in clicks.items()) > CORRECTIONS:
                return False
            if not self.correct(edit):
                return False
        return True

    def correct(self, edit: Edit) -> bool:
        """An offer is taken if it leaves no more rows wrong or missed, and costs no right cell."""
        before = self._right_cells()
        if not self._act(*edit, timed="edit"):
            return False
        self.edits.append(edit)
        after = self._right_cells()
        if before - after:
            self.harmful.append(edit)
        if self._view.get("mayOffer") and self._act("offer", edit[1]) and self._view.get("offer"):
            wrong = self._wrong_rows()
            self._act("apply", edit[1])
            if after - self._right_cells() or self._wrong_rows() > wrong:
                self._act("undo", edit[1])
        return True

    def mistakes(self) -> Iterator[Edit]:
        """The edit that each wrong cell or row asks for, in reading order."""
        for page, number, row, right, name in self._differences():
            fields: dict[str, Any] = {"page": page.name, "row": number}
            if right is None:
                yield "reject", fields
            elif row is None:
                yield "pick", fields | self._click_in_missed(page, right)
            elif right[name] and (click := self._click(page, right, name, row.elements(but=name))):
                yield "pick", fields | click | {"column": name}
            else:
                yield "type", fields | {"column": name, "value": right[name] or ""}

    def _click_in_missed(self, page: SavedPage, right: Any) -> dict[str, Any]:
        """On the value that tells it best from the other records, and that no row of the table has."""
        shown = {page.index.number[it] for row in self.table.preview.rows(page) for it in row.elements()}

        def rarity(name: str) -> tuple[int, int]:
            return sum(it[name] == right[name] for it in self.wanted[page]), len(
                self._places(page, right[name])
            )

        names = sorted(filter(right.get, self.columns), key=rarity)
        clicks = [self._click(page, right, name, []) | {"column": name} for name in names]
        return next((it for it in clicks if it.get("node") not in shown), clicks[0])

    def _differences(self) -> Iterator[tuple[SavedPage, int | None, ShownRow | None, Any, str]]:
        for page, wanted in self.wanted.items():
            rows, pairs = self.table.preview.rows(page), self._pairs(self.table.preview, page)
            missed = [at for at in range(len(wanted)) if at not in pairs.values()]
            for number, row in enumerate(rows):
                while missed and missed[0] < pairs.get(number, 0):
                    yield page, None, None, wanted[missed.pop(0)], ""
                if number not in pairs:
                    yield page, number, row, None, ""
                    continue
                right = wanted[pairs[number]]
                yield from (
                    (page, number, row, right, it) for it in self.columns if not _is_right(row, it, right[it])
                )
            yield from ((page, None, None, wanted[at], "") for at in missed)

    def _wrong_rows(self) -> int:
        return sum(not name for *_, name in self._differences())

    def _pairs(self, table: Preview, page: SavedPage) -> dict[int, int]:
        """For each row of the table, the right row that it stands for."""
        wanted = self.wanted[page]
        telling = [name for name in self.columns if len({row[name] for row in wanted}) > 1] or self.columns
        shown = (
            {name: it.value for name, it in row.cells.items() if name in telling} for row in table.rows(page)
        )
        matcher, patterns = RowMatcher(wanted), dict(enumerate(map(row_pattern, shown)))
        if table.work.one_record:
            return {0: 0} if patterns and wanted else {}
        pairs = matcher.match_equal(patterns)
        return pairs | matcher.match_nearest({n: it for n, it in patterns.items() if n not in pairs})

    def _right_cells(self) -> Counter[str]:
        table = self.table.preview
        return Counter(
            name
            for page, wanted in self.wanted.items()
            for number, at in self._pairs(table, page).items()
            for name in self.columns
            if _is_right(table.rows(page)[number], name, wanted[at][name])
        )

    def set_up_columns(self) -> list[str]:
        """Keep the proposed columns that are mostly right, and click the others in the fullest row."""
        is_detail = all(len(rows) <= 1 for rows in self.wanted.values())
        kept = self._mostly_right() if self.table.work.one_record == is_detail else {}
        if not kept:
            self._act("choose_table", {})
            self._act("one_record", {"on": is_detail})
        for name in [it for it in self.table.work.names if it not in kept]:
            self._act("remove", {"column": name})
        for old, new in [
            *((it, f"to be {kept[it]}") for it in kept),
            *((f"to be {it}", it) for it in kept.values()),
        ]:
            self._act("change", {"column": old, "name": new, "kind": self.table.work.column(old).kind})
        rows = [(page, row) for page, found in self.wanted.items() for row in found]
        rows = sorted(rows, key=lambda it: (it[0] is not rows[0][0], -sum(map(bool, it[1].values()))))
        clicked = [it for it in self.columns if it not in kept.values()]
        for name in clicked:
            for page, row in (it for it in rows if it[1][name]):
                if click := self._click(page, row, name, []):
                    self._act("pick", click | {"page": page.name, "name": name}, timed="column")
                    break
        self.columns = [
            it for it in self.columns if it in self.table.work.names or any(row[it] for _, row in rows)
        ]
        return clicked

    def _mostly_right(self) -> dict[str, str]:
        shown = [row for page in self.wanted for row in self.table.preview.rows(page)]
        shares = {}
        for name in self.columns:
            right = Counter(
                squeezed_items(row[name]) for rows in self.wanted.values() for row in rows if row[name]
            )
            for old in self.table.work.names:
                found = Counter(squeezed_items(value) for row in shown if (value := row.cells[old].value))
                shares[old, name] = (right & found).total() / max(right.total(), found.total(), 1)
        kept: dict[str, str] = {}
        for old, name in sorted(shares, key=lambda it: -shares[it]):
            if shares[old, name] >= 1 / 2 and old not in kept and name not in kept.values():
                kept[old] = name
        return kept

    def _places(self, page: SavedPage, value: str) -> list[Location]:
        """Where it can be clicked. If nowhere, in its markup."""
        index = self._indexes[page]
        places = [
            it
            for it in index.locations(squeeze(value))
            if page.index.number.get(it.element, len(page.elements)) < len(page.elements)
        ]
        is_address = {it: it.whole and (it.element.tag, it.reading) in _KINDS for it in places}
        return [it for it in places if is_address[it] or not index.is_hidden(it)] or places

    def _click(self, page: SavedPage, row: Any, name: str, near: Sequence[Element]) -> dict[str, Any]:
        """Of the places that have the value, the one nearest to the rest of its record."""
        places = {key: found for key, it in row.items() if it and (found := self._places(page, it))}
        if name not in places:
            return {}

        def closeness(place: Location, others: Sequence[Sequence[Element]]) -> tuple[int, bool, int]:
            number = page.index.number
            depth = sum(
                max(shared_depth(place.element, it) - (it is place.element) for it in some) for some in others
            )
            apart = sum(min(abs(number[it] - number[place.element]) for it in some) for some in others)
            return depth, place.whole, -apart

        if not near:
            every = [[it.element for it in found[:20]] for found in places.values()]
            near = [max(min(places.values(), key=len), key=lambda it: closeness(it, every)).element]
        whole = [it for it in places[name] if it.whole and self.table.work.one_record]
        labels = self.table.work.sheet(page.name).rows
        taken = {
            it.node for marks in labels for key, it in marks.items() if key != name and it.value == row[name]
        }
        free = [it for it in whole or places[name] if page.index.number[it.element] not in taken]
        place = max(free or whole or places[name], key=lambda it: closeness(it, [[at] for at in near]))
        kind = _KINDS.get((place.element.tag, place.reading), "text") if place.whole else "text"
        return {
            "node": page.index.number[place.element],
            "kind": kind,
            "text": row[name] if kind == "text" else None,
        }

    def _act(self, action: str, fields: Mapping[str, Any], timed: str = "") -> bool:
        started = time.process_time()
        try:
            self._view = self.session.act(action, Message({"version": self._view["version"], **fields}))
        except NaryError:
            return False
        if timed:
            self.seconds[timed].append(time.process_time() - started)
        return True


_KINDS = {("a", "@href"): "link", ("img", "@src"): "image"}


def _is_right(row: ShownRow, name: str, value: str | None) -> bool:
    return name in row.cells and squeezed_items(row.cells[name].value) == squeezed_items(value)

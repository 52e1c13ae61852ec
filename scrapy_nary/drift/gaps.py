"""Telling a value that was missed from one that the page lacks: is its like still there, unread?"""

from collections.abc import Iterator

from scrapy_nary.drift.check import ExpectedColumn, PageCheck
from scrapy_nary.drift.probes import MAX_ROWS
from scrapy_nary.drift.profile import path_digest
from scrapy_nary.page.document import Element
from scrapy_nary.page.index import TextPlace

_MAX_TEXTS = 200  # Of one record in a list.


def missed_values(check: PageCheck, column: ExpectedColumn) -> Iterator[tuple[int, str]]:
    """For the rows with a gap, a text of the record that no column reads and that may be the value."""
    records, index = check.page.records, check.page.index
    gaps = [row for row, it in enumerate(records[:MAX_ROWS]) if it.hits[column.number] is None]
    for row in gaps if not column.attribute else ():
        if check.profile.is_detail:
            numbers = range(len(index.nodes))
        else:
            numbers = range(*index.spans.get(_box(check, row), (0, 0)))[:_MAX_TEXTS]
        unread = (n for n in numbers if n not in check.page.taken)
        if texts := _likely(check, column, [TextPlace(index.nodes[n].holder, n, n + 1) for n in unread]):
            yield row, texts[0]


def _likely(check: PageCheck, column: ExpectedColumn, places: list[TextPlace]) -> list[str]:
    """Those with the column's unit or label, or else in its very markup, if training had fewer there."""
    named, alike = [], []
    for place in places:
        text = check.page.index.nodes[place.start].text
        if column.ends_alike(text) and _has_markup(check, column, place):
            named.append(text)
        elif column.is_required and column.could_be(text):
            labels = check.clues.marked_labels(place) if column.labels else []
            if column.own_label(labels):
                named.append(text)
            elif not labels and _has_markup(check, column, place):
                alike.append(text)
    return named or (alike if len(alike) > column.column.markup_lookalikes else [])


def _has_markup(check: PageCheck, column: ExpectedColumn, place: TextPlace) -> bool:
    """The profile has the paths of all columns as one set, so the clues must say that it is this one's."""
    if path_digest(place.element) not in check.profile.record_paths:
        return False
    clues = check.profile.stored_clues(check.clues.clues(place, ""))
    return all({*column.column.usual(family)} <= {*clues[family]} for family in ("tags", "name"))


def _box(check: PageCheck, row: int) -> Element:
    """The widest element around the row's seed that holds no other row's."""
    records, index = check.page.records, check.page.index
    box, *_ = seeds = [records[n].seed for n in (row, row - 1, row + 1) if 0 <= n < len(records)]
    others = [it for it in seeds[1:] if it in index.spans]
    for outer in box.iterancestors() if others and box in index.spans else ():
        if any(index.holds(outer, other) for other in others):
            break
        box = outer
    return box

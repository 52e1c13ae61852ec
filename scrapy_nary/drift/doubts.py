"""Which rows of a page need a look, because training did not show their like."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from scrapy_nary.drift.check import (
    COLUMN_EMPTY,
    ROWS_MISSING,
    ExpectedColumn,
    LoadedProfile,
    PageCheck,
    quoted,
)
from scrapy_nary.drift.gaps import missed_values
from scrapy_nary.drift.probes import FALLBACK, MAX_ROWS, SECOND_VALUE, UNREAD_VALUE, PassedOver, passed_over
from scrapy_nary.drift.profile import path_digest
from scrapy_nary.drift.rivals import disputes
from scrapy_nary.drift.sample import Rows
from scrapy_nary.wording import counted
from scrapy_nary.wrapper.fallbacks import naming_tests
from scrapy_nary.wrapper.profile import MAX_VALUE_LENGTH
from scrapy_nary.wrapper.routes import Hit

# How much a cause counts when pages are chosen for review. Any other is drift, and counts most.
_WEIGHTS = {
    "unread_rows": 4,
    "extra_rows": 4,
    UNREAD_VALUE: 3,
    SECOND_VALUE: 3,
    "rival": 3,
    FALLBACK: 2,
    "new_setting": 2,
    "new_kind": 1,
    "gaps": 2,
    "gap": 1,
}
_REASONS = {
    UNREAD_VALUE: "{column} is empty, but {value} stands where it might be",
    SECOND_VALUE: "{column} could also be {value}",
    FALLBACK: "{column} is not in its usual place, and a fallback found {value}",
}
_STEADY = 8  # So many values of one kind make it the column's only kind.


@dataclass(frozen=True, slots=True)
class Doubt:
    """`row` indexes the page's rows, or is None where rows may be missing. No `column` means all."""

    row: int | None
    column: str | None
    reason: str
    cause: str = field(default="", repr=False, compare=False)


def weight_of(cause: str) -> int:
    return _WEIGHTS.get(cause, 5)


def page_doubts(check: PageCheck) -> list[Doubt]:
    """One doubt at most for a cell, in the order of the rows."""
    names = check.expected.names
    found = list(_about_rows(check))
    if check.rows:
        found += [*_disputed(check), *_passed_over(check), *_out_of_place(check), *_mostly_empty(check)]
    if sample := check.sample:
        rows = sample.rows
        found = [it if it.row is None else replace(it, row=sample.numbers[it.row]) for it in found]
    else:
        values = ([hit and hit.value for hit in it.hits] for it in check.page.records)
        rows = [dict(zip(names, it, strict=True)) for it in values]
    looked_at = set(sample.numbers[:MAX_ROWS] if sample else range(MAX_ROWS))
    found += (it for it in row_doubts(check.expected, rows) if it.cause != "gap" or it.row not in looked_at)
    doubted = {doubt.column for doubt in found}
    for drift in check.drifts:
        if drift.cause == ROWS_MISSING:
            found.insert(0, Doubt(None, None, drift.detail, drift.cause))
        elif drift.column not in doubted:
            is_gap = drift.cause == COLUMN_EMPTY
            first = next((n for n, row in enumerate(rows) if (row[drift.column] is None) == is_gap), 0)
            found.append(Doubt(first, drift.column, drift.detail, drift.cause))
    cells: dict[tuple[int | None, str | None], Doubt] = {}
    for doubt in found:
        cells.setdefault((doubt.row, doubt.column), doubt)
    return sorted(cells.values(), key=lambda doubt: -1 if doubt.row is None else doubt.row)


# What the rows alone show.


def row_doubts(expected: LoadedProfile, rows: Rows) -> Iterator[Doubt]:
    if expected.profile.is_detail and len(rows) > 1:
        yield Doubt(
            1, None, f"the page gives {len(rows):,} rows, where each in training gave one", "extra_rows"
        )
    for column in expected.columns:
        name = column.name
        for number, row in enumerate(rows):
            if (value := row[name]) is None and column.is_required:
                yield Doubt(number, name, f"{name!r} is empty, and was always filled in training", "gap")
            elif isinstance(value, str) and not column.is_link and _is_new_kind(value, column):
                usual = f"where training had the shape {quoted(column.example)}"
                yield Doubt(number, name, f"{name!r} is {quoted(value)}, {usual}", "new_kind")


def _is_new_kind(value: str, column: ExpectedColumn) -> bool:
    """Words come in any shape. So may figures under a label or a class, until many have shown just one."""
    if column.fits(value) or (column.has_words and any(map(str.isalpha, value))):
        return False
    is_steady = len(column.kinds) == 1 and column.column.places >= _STEADY
    is_named = all(naming_tests(route.filter[0]) and not route.regexp for route in column.routes)
    return is_steady or not is_named or column.is_other_sort(value)


# What a close look shows.


def _about_rows(check: PageCheck) -> Iterator[Doubt]:
    if not check.rows:
        is_unlike = check.profile.is_detail or check.is_redesigned or check.unread_records()
        if is_unlike and not check.says_nothing_found():
            yield Doubt(None, None, "the page gives no rows, and does not say it has none", "unread_rows")
    elif not check.profile.is_detail and (left := check.unread_records()):
        more = "at least " * bool(check.sample) + counted(left, "record")
        reason = f"the page seems to have {more} more than the {check.all_rows:,} read"
        yield Doubt(None, None, reason, "unread_rows")


def _disputed(check: PageCheck) -> Iterator[Doubt]:
    for column in check.expected.columns:
        for row, reason in disputes(check, column):
            yield Doubt(row, column.name, reason, "rival")
        for row, text in missed_values(check, column):
            reason = _REASONS[UNREAD_VALUE].format(column=repr(column.name), value=quoted(text))
            yield Doubt(row, column.name, reason, UNREAD_VALUE)


def _passed_over(check: PageCheck) -> Iterator[Doubt]:
    columns = {it.number: it for it in check.expected.columns}
    for it in passed_over(check.prober):
        if (column := columns.get(it.column)) and _is_telling(check, column, it):
            reason = _REASONS[it.probe].format(column=repr(column.name), value=quoted(str(it.hit.value)))
            yield Doubt(it.row, column.name, reason, it.probe)


def _is_telling(check: PageCheck, column: ExpectedColumn, passed: PassedOver) -> bool:
    if passed.probe not in column.column.probes:
        return False
    if passed.probe == FALLBACK:
        return not check.is_usual(passed.hit, column)
    return not column.is_template(str(passed.hit.value))


def _mostly_empty(check: PageCheck) -> Iterator[Doubt]:
    """A record may lack a value or two. One that lacks most is likelier laid out in another way."""
    required = [it for it in check.expected.columns if it.is_required]
    for row, record in enumerate(check.page.records[:MAX_ROWS]):
        if check.lacks_most(row):
            empty = [repr(it.name) for it in required if record.hits[it.number] is None]
            reason = f"the row lacks most of what training always had: {', '.join(empty)}"
            yield Doubt(row, None, reason, "gaps")


def _out_of_place(check: PageCheck) -> Iterator[Doubt]:
    for column in check.expected.columns:
        for row, record in enumerate(check.page.records[:MAX_ROWS]):
            if (hit := record.hits[column.number]) and (news := _news(check, column, hit)):
                reason = f"{column.name!r} is {quoted(str(hit.value))}, which {news}"
                yield Doubt(row, column.name, reason, "new_setting")


def _news(check: PageCheck, column: ExpectedColumn, hit: Hit) -> str:
    """How a value differs from those in training. Values vary, so one difference says nothing."""
    if not isinstance(value := hit.value, str):
        return ""
    summary = column.column.values
    is_long = summary.longest < MAX_VALUE_LENGTH and len(value) > 2 * summary.longest + 4
    is_template = column.is_template(value)
    if not (is_long or is_template):
        return ""
    place = next(check.page.places_of(hit))[0]
    if check.has_label(place, column) and column.fits(value):
        return ""
    differences = {
        "is much longer than in training": is_long,
        "is a text that every page has": is_template,
        "stands in new markup": path_digest(place.element) not in check.profile.record_paths,
        "has more parts": place.end - place.start > 1 and column.column.usual("texts", 0.99) == ["1"],
    }
    found = [text for text, holds in differences.items() if holds]
    return " and ".join(found) if len(found) > 1 else ""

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
from scrapy_nary.drift.probes import MAX_ROWS, PROBES, SECOND_VALUE, UNREAD_PART
from scrapy_nary.drift.sample import Rows
from scrapy_nary.drift.values import unlikely_values
from scrapy_nary.wording import counted

# The least telling first, for choosing pages to review. Any other cause is drift, and counts most.
_CAUSES = ("unmet", "gap", "new_kind", "gaps", *PROBES, "unlikely", "extra_rows", "unread_rows")
_PROBE_WORDINGS = {
    SECOND_VALUE: "{} could also be {}",
    UNREAD_PART: "{} is cut from a text that also has {}, which no column reads",
}


@dataclass(frozen=True, slots=True)
class Doubt:
    """`row` indexes the page's rows, or is None where rows may be missing. No `column` means all."""

    row: int | None
    column: str | None
    reason: str
    cause: str = field(default="", repr=False, compare=False)


def weight_of(cause: str) -> int:
    return 1 + (*_CAUSES, cause).index(cause)


def page_doubts(check: PageCheck) -> list[Doubt]:
    """One doubt at most for a cell, in the order of the rows."""
    names = check.expected.names
    found = list(_about_rows(check))
    if check.rows:
        found += [
            *(it for column in check.expected.columns for it in _about_values(check, column)),
            *_mostly_empty(check),
        ]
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
    if unmet := expected.profile.unmet:
        yield Doubt(None, None, f"the wrapper got {counted(unmet, 'row')} wrong in its own training", "unmet")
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
    """Words come in any shape. So may figures, if a label or a class says what they are."""
    if column.fits(value) or (column.has_words and any(map(str.isalpha, value))):
        return False
    return column.is_other_sort(value) or not column.is_named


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


def _about_values(check: PageCheck, column: ExpectedColumn) -> Iterator[Doubt]:
    name = column.name
    for row, own, other in unlikely_values(check, column):
        why = f"but another rule that fits the labels gives {quoted(str(other.value))}"
        yield Doubt(row, name, f"{name!r} is {quoted(str(own.value)) if own else 'empty'}, {why}", "unlikely")
    for probe, wording in _PROBE_WORDINGS.items():
        for row, text in check.prober.probe(probe, column.number) if probe in column.column.probes else ():
            yield Doubt(row, name, wording.format(repr(name), quoted(text)), probe)
    goes_by_place = bool(column.column.label_paths) and not column.is_named
    for row, record in enumerate(check.page.records[:MAX_ROWS] if goes_by_place else ()):
        own = record.hits[column.number]
        if own and (column.is_unlike_labels(own) or check.is_template_text(str(own.value), column)):
            why = "which is found by its place, and is unlike every label"
            yield Doubt(row, name, f"{name!r} is {quoted(str(own.value))}, {why}", "new_kind")
    for row, record in enumerate(check.page.records[:MAX_ROWS] if column.is_required else ()):
        places = check.unread_in(row, column) if record.hits[column.number] is None else []
        # A whole page always has texts that no column reads. There they must be like the column's.
        likely = [it for it in places if check.may_be_value(it, column)]
        if place := next(iter(likely if check.profile.is_detail else likely or places), None):
            text = quoted(check.page.index.nodes[place.start].text)
            yield Doubt(
                row, name, f"{name!r} is empty, but its record has {text}, which no column reads", "gaps"
            )


def _mostly_empty(check: PageCheck) -> Iterator[Doubt]:
    """A record may lack a value or two. One that lacks most is likelier laid out in another way."""
    required = [it for it in check.expected.columns if it.is_required]
    for row, record in enumerate(check.page.records[:MAX_ROWS]):
        if check.lacks_most(row):
            empty = [repr(it.name) for it in required if record.hits[it.number] is None]
            reason = f"the row lacks most of what training always had: {', '.join(empty)}"
            yield Doubt(row, None, reason, "gaps")

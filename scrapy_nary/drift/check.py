"""A close look at one page: is its markup new, are values where they belong, and are records left over?"""

import json
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import takewhile
from weakref import WeakKeyDictionary

from scrapy_nary.drift.clues import PageClues
from scrapy_nary.drift.probes import Prober
from scrapy_nary.drift.profile import ColumnMatcher, ExtractedPage, markup_of, path_digest
from scrapy_nary.drift.sample import PageExcerpt
from scrapy_nary.excerpts import excerpt
from scrapy_nary.page.document import Document, Element
from scrapy_nary.page.index import TextPlace
from scrapy_nary.page.kinds import LINK, WORDS, fits, is_placeholder, kind_of
from scrapy_nary.page.view import View
from scrapy_nary.page.vocabulary import says_nothing_found
from scrapy_nary.wording import counted
from scrapy_nary.wrapper.base import BaseWrapper
from scrapy_nary.wrapper.extraction import parse_for
from scrapy_nary.wrapper.fallbacks import naming_tests
from scrapy_nary.wrapper.profile import Profile, digest
from scrapy_nary.wrapper.routes import Hit

ROWS_MISSING = "rows_missing"
COLUMN_EMPTY = "column_empty"
KIND_CHANGED = "kind_changed"
COLUMN_MOVED = "column_moved"


_KEPT_MARKUP = 0.7  # A page with less of the template's markup has been redesigned.
_KEPT_WORDING = 0.95  # A page with more of the template's texts is no error page in the site's frame.
_TOLERATED = 0.08  # The share of its rows that may look wrong on a redesigned page.
_MAX_SURPLUS = 0.2  # How many records it may seem to have beyond each row, if it has lost some rows.
_MAX_PLACES = 200
_FEW = 3
_NUMBER = re.compile(r"\d+")
_HEX_ID = re.compile(r"[0-9a-f]{7,}|[0-9A-F]{7,}")
_HEX_SHAPE = re.compile(r"(?=.*9)(?=.*[aA])[9aA]+")


@dataclass(frozen=True, slots=True)
class Drift:
    """`cause` is the last part of a stats key, and `page` is one that shows it."""

    cause: str
    column: str
    page: str
    detail: str

    @property
    def message(self) -> str:
        return (
            f"{self.page}: {self.detail}. The site may have changed: "
            "save a few of its pages, and run `scrapy nary repair`"
        )


def quoted(value: str) -> str:
    return json.dumps(excerpt(value, 40), ensure_ascii=False)


def kind_changed(column: str, page: str, found: str, usual: str) -> Drift:
    detail = (
        f"column {column!r} has values like {quoted(found)}, where training had the shape {quoted(usual)}"
    )
    return Drift(KIND_CHANGED, column, page, detail)


class ExpectedColumn(ColumnMatcher):
    def __init__(self, wrapper: BaseWrapper, profile: Profile, number: int) -> None:
        super().__init__(profile, wrapper.cascades, number)
        self.name = wrapper.columns[number]
        self.is_link = self.name in wrapper.link_columns
        self.is_required = self.fill == 1
        self.example = self.column.values.example
        self.has_words = WORDS in self.kinds or 2 * sum(map(str.isalpha, self.example)) > len(self.example)
        self.is_named = all(naming_tests(it.filter[0]) for it in self.routes)
        self._sorts = frozenset(map(_sort, self.kinds))
        self._label_kinds = wrapper.cascades[0].stages[number].kinds

    def fits(self, value: str) -> bool:
        return _is_of_kinds(value, self.kinds) or self._is_hex_id(value)

    def _is_hex_id(self, value: str) -> bool:
        """Ids of one length, such as hashes, have their letters and digits in any order."""
        summary = self.column.values
        is_as_long = summary.shortest == summary.longest == len(value)
        return is_as_long and bool(_HEX_ID.fullmatch(value) and _HEX_SHAPE.fullmatch(self.example))

    def is_template(self, value: str) -> bool:
        return any(map(str.isalpha, value)) and digest(value) in self.template

    def is_other_sort(self, value: str) -> bool:
        """Words where there were numbers, or the like."""
        return _sort(kind_of(value)) not in self._sorts

    def is_unlike_labels(self, hit: Hit) -> bool:
        """In its markup or its sort, though the rows that nobody labelled in training may have been alike."""
        if path_digest(hit.element) not in self.column.label_paths:
            return True
        text, kinds = str(hit.value), self._label_kinds
        if (
            self.attribute
            or not isinstance(hit.value, str)
            or _is_of_kinds(text, kinds)
            or self._is_hex_id(text)
        ):
            return False
        has_words = WORDS in kinds and any(map(str.isalpha, text))
        return not has_words and _sort(kind_of(text)) not in map(_sort, kinds)


def _is_of_kinds(value: str, kinds: Collection[str]) -> bool:
    """A stand-in for no value, such as a dash, fits any column."""
    if fits(value, kinds) or not any(map(str.isalnum, value)) or is_placeholder(value):
        return True
    # By its kind "Item 1" is words and "Item 10" a code, but a number's length makes no new kind.
    return value[0].isalpha() and kind_of(_NUMBER.sub("9" * 8, value)) in kinds


def _sort(kind: str) -> str:
    return kind if kind in (WORDS, LINK) else "9"


class LoadedProfile:
    def __init__(self, wrapper: BaseWrapper, profile: Profile) -> None:
        self.profile, self.cascades = profile, wrapper.cascades
        self.names = tuple(wrapper.columns)
        self.columns = [
            ExpectedColumn(wrapper, profile, n) for n, it in enumerate(profile.columns) if it.filled
        ]
        # The columns that show a record: each has a value of its own there.
        self.own = [it for it in self.columns if it.fill > 0.9 and not it.is_shared] or self.columns
        self.scope_kinds = {it.scope.kind for column in self.own for it in column.routes}
        self.few_rows = min(min(profile.rows) / 2, min(profile.rows) - 2)  # One row of three is chance.


_READY: WeakKeyDictionary[BaseWrapper, LoadedProfile] = WeakKeyDictionary()


def loaded_profile(wrapper: BaseWrapper) -> LoadedProfile | None:
    if (ready := _READY.get(wrapper)) is None and wrapper.profile is not None:
        ready = _READY[wrapper] = LoadedProfile(wrapper, wrapper.profile)
    return ready


class PageCheck:
    """Odd rows alone are ordinary variety, and new markup alone may do no harm. Drift is both at once."""

    def __init__(
        self, expected: LoadedProfile, document: Document, sample: PageExcerpt | None = None
    ) -> None:
        document, self.sample = sample.document if sample else document, sample
        self.expected, self.profile, self.document = expected, expected.profile, document
        self.page = ExtractedPage(expected.cascades, View(parse_for(expected.cascades, document)))
        self.rows = len(self.page.records)
        self.all_rows = len(sample.rows) if sample else self.rows
        self.clues = PageClues(self.page.index, expected.profile.texts)
        self._unread_values: dict[ExpectedColumn, list[TextPlace]] = {}

    @cached_property
    def drifts(self) -> tuple[Drift, ...]:
        columns = self.expected.columns if self.rows else ()
        found = (self._moved(it) or self._emptied(it) or self._changed(it) for it in columns)
        return *self._missing_rows(), *filter(None, found)

    @cached_property
    def prober(self) -> Prober:
        return Prober(self.expected.cascades[0], self.page.records, self.page.index.view)

    @cached_property
    def is_redesigned(self) -> bool:
        found = [places for places in self.page.places if places]
        if 2 * sum(self._share_on_new_paths(list(places)) > 0.5 for places in found) > len(found):
            return True
        markup = self.profile.markup
        return len(markup & markup_of(self.document.root)) < _KEPT_MARKUP * len(markup)

    def _share_on_new_paths(self, places: list[TextPlace]) -> float:
        paths = [path_digest(place.element) for place in places[:_MAX_PLACES]]
        return sum(path not in self.profile.record_paths for path in paths) / len(paths)

    def unread_values(self, column: ExpectedColumn) -> list[TextPlace]:
        if column not in self._unread_values:
            self._unread_values[column] = column.unread_values(self.page)
        return self._unread_values[column]

    def has_label(self, place: TextPlace, column: ExpectedColumn) -> bool:
        return bool(column.own_label(self.clues.labels(place)))

    # Rows.

    def unread_records(self) -> int:
        """How many unread values most columns have in just the markup of those that are read."""
        counts = []
        for column in self.expected.own:
            paths = {path_digest(it.element) for it in list(self.page.places[column.number])[:_MAX_PLACES]}
            paths = paths or set(self.profile.record_paths)
            unread = sum(path_digest(place.element) in paths for place in self.unread_values(column))
            scale = max(1.0, self.rows / max(self.profile.rows))
            counts.append(max(unread - round(2 * scale * column.column.markup_lookalikes), 0))
        if listed := sorted(counts)[(len(counts) - 1) // 2]:
            return listed
        return self.profile.has_one_list and self.prober.records_apart()

    def _missing_rows(self) -> Iterator[Drift]:
        own = self.expected.own
        if self.profile.is_detail:
            seen = (self._is_in_its_setting(column, self.unread_values(column)) for column in own)
            left = not self.rows and (2 * sum(seen) > len(own) or self._has_old_wording())
        else:
            left = self._has_records_left()
        if left and (self.rows or not self.says_nothing_found()):
            name = max(own, key=lambda column: bool(self.unread_values(column))).name
            found = f"only {counted(self.all_rows, 'row')}" if self.rows else "no rows"
            detail = f"the wrapper finds {found}, but the page still has values like those of {name!r}"
            yield Drift(ROWS_MISSING, own[0].name, self.document.name, detail)

    def _has_old_wording(self) -> bool:
        """Whether nearly all of the template's texts are there, with those that stood around the values."""
        texts, columns = self.profile.texts, [it.column for it in self.expected.own]
        around = {words for it in columns for side in ("above", "below") for words in it.usual(side)}
        return (
            bool(around)
            and around <= set(map(self.profile.salted, self.clues.template_words))
            and len(texts & {it.digest for it in self.page.unread_texts}) > _KEPT_WORDING * len(texts)
        )

    def _is_in_its_setting(self, column: ExpectedColumn, places: list[TextPlace]) -> bool:
        """Whether something like a value stands under the column's label, or between its old neighbours."""
        above, below = column.column.usual("above"), column.column.usual("below")
        labels, stored = set(column.column.usual("label")), self.profile.stored_clue
        return any(
            labels.intersection(map(self.profile.salted, self.clues.labels(place)))
            or [stored("above", words) for words in self.clues.template_neighbours(place)] == [*above, *below]
            for place in places
        )

    def _has_records_left(self) -> bool:
        """Whether it has few rows or new markup, and three columns of four have more values to read."""
        if self.is_redesigned:
            least = 2 + self.rows * (_MAX_SURPLUS if self.rows < max(self.profile.rows) else 1)
        elif self.rows < max(self.expected.few_rows, 1):
            # A page may just be short. What is left must then make it as long as the others.
            least = max(2 + 2 * self.rows, bool(self.rows) * min(self.profile.rows) - self.rows)
        else:
            return False
        left = sorted(map(self._unexplained, self.expected.own))
        return left[len(left) // 4] >= least

    def _unexplained(self, column: ExpectedColumn) -> int:
        """The longest run of likely values with one markup, leaving out the markup of other things."""
        paths = Counter(path_digest(place.element) for place in self.unread_values(column))
        known = sum(paths.pop(path) for path in self.profile.record_paths & paths.keys())
        new = (count for path, count in paths.items() if path not in self.profile.other_paths)
        return max(known - column.column.markup_lookalikes, *new, 0)

    def says_nothing_found(self) -> bool:
        """Scripts may hold every message of a site, so they count only if the rows come from them."""
        index, tree = self.page.index, self.expected.cascades[0].seed.tree
        return any(
            says_nothing_found(it.text, is_template=it.digest in self.profile.texts)
            and (tree in ("json", "unpacked") or index.tree_of(index.nodes[it.number].holder) == "page")
            for it in self.page.unread_texts
        )

    # Columns.

    def _moved(self, column: ExpectedColumn) -> Drift | None:
        """Its values have lost their label, which now stands by others. A label that is reworded is gone."""
        hits = (it.hits[column.number] for it in self.page.records[:_MAX_PLACES])
        places = {
            place
            for hit in hits
            if hit and hit.route in column.routes
            for place, _ in self.page.places_of(hit)
        }
        if not column.labels or 2 * sum(self.has_label(place, column) for place in places) >= len(places):
            return None
        others = [place for found in self.page.places for place in list(found)[:_MAX_PLACES]]
        under_label = {
            place for place in others + self.unread_values(column) if self.has_label(place, column)
        }
        if 2 * len(under_label - places) < len(places):
            return None
        label = quoted(column.own_label(self.clues.labels(min(under_label, key=lambda place: place.order))))
        detail = f"column {column.name!r} is no longer read from under its label {label}"
        return Drift(COLUMN_MOVED, column.name, self.document.name, detail)

    def _emptied(self, column: ExpectedColumn) -> Drift | None:
        """Gaps alone are ordinary. They are drift where the values are still there, or the markup is new."""
        gaps = [row for row, record in enumerate(self.page.records) if record.hits[column.number] is None]
        usual = self.rows * column.fill
        lost = usual - self.rows + len(gaps)
        if lost <= _TOLERATED * usual or not (column.is_required or lost > max(_FEW, usual / 2)):
            return None
        is_value = self.is_like_value if column.is_required or self.is_redesigned else self.may_be_value
        missed = sum(
            any(is_value(it, column) for it in self.unread_in(row, column)) for row in gaps[:_MAX_PLACES]
        )
        if not self.is_redesigned:
            is_drift = missed > max(2, min(usual, _MAX_PLACES) / 2)
        elif self.profile.is_detail:  # A second template may lack a field.
            is_drift = self._is_in_its_setting(column, self.unread_values(column)) or self.lacks_most(0)
        else:
            is_drift = 2 * lost > usual or missed > 2
        share = f"{len(gaps):,} of {self.rows:,} rows" + " sampled" * bool(self.sample)
        detail = f"the markup has changed, and column {column.name!r} is empty in {share}"
        return Drift(COLUMN_EMPTY, column.name, self.document.name, detail) if is_drift else None

    def unread_in(self, row: int, column: ExpectedColumn) -> list[TextPlace]:
        """A record's texts that no column reads, but for the template's and those in known markup."""
        index = self.page.index
        start, end = self._span(row)
        texts = self.page.unread_texts
        first, last = (bisect_left(texts, it, key=lambda text: text.number) for it in (start, end))
        places = (
            TextPlace(index.nodes[it.number].holder, it.number, it.number + 1)
            for it in texts[first:last]
            if it.digest not in column.template and any(map(str.isalnum, it.text))
        )
        return [it for it in places if path_digest(it.element) not in self.profile.other_paths]

    def is_template_text(self, value: str, column: ExpectedColumn) -> bool:
        """Not if the template still has its own outside the list, as a box of recent posts does."""
        if not column.is_template(value):
            return False
        listed = range(self._span(0)[0], self._span(self.rows - 1)[1])
        return all(it.number in listed for it in self.page.unread_texts if it.text == value)

    def is_like_value(self, place: TextPlace, column: ExpectedColumn) -> bool:
        """Whether the text could be the column's, and stands under no label of something else."""
        if column.start_in(self.page.index.nodes[place.start].text) is None:
            return False
        return self.has_label(place, column) or not self.clues.marked_labels(place)

    def may_be_value(self, place: TextPlace, column: ExpectedColumn) -> bool:
        """By its label, its markup or its shape. Words and plain numbers have no shape that tells."""
        if self.has_label(place, column) or self.clues.marked_labels(place):
            return self.has_label(place, column)
        is_vague = column.has_words or "9" in column.kinds
        return path_digest(place.element) in column.column.paths or (
            not is_vague and self.is_like_value(place, column)
        )

    def _span(self, row: int) -> tuple[int, int]:
        """The texts of a row's box. In a flat list, also those beside it that its routes look through."""
        spans, box = self.page.index.spans, self._box(row)
        (start, end), kinds = spans[box], self.expected.scope_kinds
        first, last = spans.get(box.getparent(), (start, end))
        if "before" in kinds:
            start = min(start, max(first, spans[self._box(row - 1)][1]) if row else first)
        if "after" in kinds:
            end = max(end, min(last, spans[self._box(row + 1)][0]) if row + 1 < self.rows else last)
        return start, end

    def _box(self, row: int) -> Element:
        """The widest element that has only this row's seed. For a lone row, the one around its values."""
        records, index = self.page.records, self.page.index
        near = (records[n].seed for n in (row - 1, row + 1) if 0 <= n < len(records))
        others = [it for it in near if it in index.spans]
        own = [hit.element for hit in records[row].hits if hit and index.tree_of(hit.element) == "page"]
        if self.profile.is_detail and len(own) == 1 and not others:
            return index.view.document.root  # One value does not say where the others are.
        if not others or records[row].seed not in index.spans:
            return reduce(index.common_ancestor, own or [index.view.document.root])
        line = takewhile(
            lambda it: not any(index.holds(it, other) for other in others), records[row].seed.iterancestors()
        )
        return [records[row].seed, *line][-1]

    def lacks_most(self, row: int) -> bool:
        """Of the values that training always had."""
        hits = [self.page.records[row].hits[it.number] for it in self.expected.columns if it.is_required]
        return 2 * hits.count(None) > len(hits)

    def _changed(self, column: ExpectedColumn) -> Drift | None:
        places = self.page.places[column.number]
        values = list(places.values())
        odd = [
            place
            for place, value in places.items()
            if (column.is_template(value) or not column.resembles(value))
            and (column.is_other_sort(value) or not self.has_label(place, column))
            and (fits(value, column.kinds) or not column.fits(value))
        ]
        swapped = [value for value in values if self._is_of_another(value, column)]
        if len(swapped) >= max(_FEW, 0.6 * len(values)):
            return kind_changed(column.name, self.document.name, swapped[0], column.example)
        if len(odd) <= 2 * _TOLERATED * len(values) or not self.is_redesigned:
            return None
        if 2 * len(odd) < len(values) and not self._share_on_new_paths(odd):
            return None  # A few new forms in the old markup, on a page that only lacks some other parts.
        return kind_changed(column.name, self.document.name, places[odd[0]], column.example)

    def _is_of_another(self, value: str, column: ExpectedColumn) -> bool:
        is_telling = not column.had(value) and any(map(str.isalpha, value))
        return is_telling and any(other.had(value) for other in self.expected.columns)

"""A close look at one page: is its markup new, are values where they belong, and are records left over?"""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from scrapy_nary.page.document import Document
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.drift.causes import (
    COLUMN_EMPTY,
    COLUMN_MOVED,
    ROWS_MISSING,
    Drift,
    kind_changed,
    quoted,
)
from scrapy_nary.wrapper.drift.expectations import Expectations, Expected
from scrapy_nary.wrapper.drift.notices import says_nothing_found
from scrapy_nary.wrapper.kinds import WORDS
from scrapy_nary.wrapper.profile.clues import Surroundings
from scrapy_nary.wrapper.profile.model import MAX_VALUE_LENGTH, digest
from scrapy_nary.wrapper.profile.sightings import ReadPage
from scrapy_nary.wrapper.profile.texts import Place, markup_of, path_digest

_KEPT_MARKUP = 0.7  # A page with less of the template's markup has been redesigned.
_TOLERATED = 0.08  # The share of its rows that may look wrong on a redesigned page.
_LOST = 0.2  # How many records it may seem to have beyond each row.
_MAX_PLACES = 200


class Inspection:
    """Odd rows alone are ordinary variety, and new markup alone may do no harm. Drift is both at once."""

    def __init__(self, expected: Expectations, document: Document) -> None:
        self.expected, self.document = expected, document
        self.page = ReadPage(expected.cascades, View(document))
        self.rows = len(self.page.records)
        self.around = Surroundings(self.page.texts, expected.texts)
        self._sightings: dict[Expected, list[Place]] = {}

    def drifts(self) -> Iterator[Drift]:
        yield from self._missing_rows()
        for column in self.expected.columns if self.rows else ():
            if drift := self._moved(column) or self._emptied(column) or self._changed(column):
                yield drift

    @cached_property
    def is_redesigned(self) -> bool:
        found = [places for places in self.page.places if places]
        if 2 * sum(self._share_on_new_paths(list(places)) > 0.5 for places in found) > len(found):
            return True
        markup = self.expected.markup
        return len(markup & markup_of(self.document.root)) < _KEPT_MARKUP * len(markup)

    def _share_on_new_paths(self, places: list[Place]) -> float:
        paths = [path_digest(place.element) for place in places[:_MAX_PLACES]]
        return sum(path not in self.expected.record_paths for path in paths) / len(paths)

    def sightings(self, column: Expected) -> list[Place]:
        if column not in self._sightings:
            self._sightings[column] = column.sightings(self.page)
        return self._sightings[column]

    def _has_label(self, place: Place, column: Expected) -> bool:
        return not column.labels.isdisjoint(self.around.labels(place))

    # Rows.

    def _missing_rows(self) -> Iterator[Drift]:
        columns = self.expected.columns
        own = [it for it in columns if it.fill > 0.9 and not it.is_shared] or columns
        if self.expected.profile.is_detail:
            seen = (self._is_in_its_setting(column, self.sightings(column)) for column in own)
            left = int(not self.rows and 2 * sum(seen) > len(own))
        else:
            left = self._records_left(own)
        if left and (self.rows or not self._says_nothing_found()):
            name = max(own, key=lambda column: bool(self.sightings(column))).name
            found = f"only {self.rows:,} row{'s' * (self.rows > 1)}" if self.rows else "no rows"
            detail = f"the wrapper finds {found}, but the page still has values like those of {name!r}"
            yield Drift(ROWS_MISSING, own[0].name, self.document.name, detail)

    def _is_in_its_setting(self, column: Expected, places: list[Place]) -> bool:
        """Whether something like a value stands under the column's label, or between its landmarks."""
        above, below = column.column.usual("above"), column.column.usual("below")
        labels = set(column.column.usual("label"))
        return any(
            labels.intersection(self.around.labels(place)) or self.around.landmarks(place) == (*above, *below)
            for place in places
        )

    def _records_left(self, columns: list[Expected]) -> int:
        """How many records the page has beyond the rows, or 0 if that is within chance."""
        if not self.rows:
            is_vague = all(WORDS in column.kinds for column in columns)
            count, least = self._unexplained, 3 if is_vague else 2
        elif self.is_redesigned:
            count, least = self._surplus, max(2, round(_LOST * self.rows))
        elif self.rows < self.expected.few_rows:
            count, least = self._unexplained, max(4, 2 * self.rows)
        else:
            return 0
        left = sorted(map(count, columns))[len(columns) // (4 if self.rows else 3)]
        return left if left >= least else 0

    def _unexplained(self, column: Expected) -> int:
        """The longest run of likely values with one markup, leaving out the markup of other things."""
        paths = Counter(path_digest(place.element) for place in self.sightings(column))
        known = sum(paths.pop(path) for path in self.expected.record_paths & paths.keys())
        new = (count for path, count in paths.items() if path not in self.expected.other_paths)
        return max(known - column.column.twins, *new, 0)

    def _surplus(self, column: Expected) -> int:
        """Likely values, less the look-alikes that a page of this length had in training."""
        scale = max(1.0, self.rows / max(self.expected.profile.rows))
        return len(self.sightings(column)) - round(1.2 * scale * column.column.lookalikes)

    def _says_nothing_found(self) -> bool:
        standing = self.expected.texts
        return any(says_nothing_found(text, is_standing=key in standing) for _, text, key in self.page.left)

    # Columns.

    def _moved(self, column: Expected) -> Drift | None:
        """Its values have lost their label, which now stands by others. A label that is reworded is gone."""
        places = list(self.page.places[column.number])[:_MAX_PLACES]
        if not column.labels or 2 * sum(self._has_label(place, column) for place in places) >= len(places):
            return None
        others = [place for found in self.page.places for place in list(found)[:_MAX_PLACES]]
        under_label = {place for place in others + self.sightings(column) if self._has_label(place, column)}
        if 2 * len(under_label - set(places)) < len(places):
            return None
        label = quoted(
            next(
                it
                for it in self.around.labels(min(under_label, key=lambda place: place.order))
                if it in column.labels
            )
        )
        detail = f"column {column.name!r} is no longer read from under its label {label}"
        return Drift(COLUMN_MOVED, column.name, self.document.name, detail)

    def _emptied(self, column: Expected) -> Drift | None:
        filled = sum(record.hits[column.number] is not None for record in self.page.records)
        usual = self.rows * column.fill
        is_short = (
            filled < (1 - _TOLERATED) * usual if column.is_required else usual >= 4 and filled < usual / 8
        )
        if not is_short or not self._explains_gap(column, usual - filled, usual):
            return None
        share = f"{self.rows - filled:,} of {self.rows:,} rows"
        detail = f"the markup has changed, and column {column.name!r} is empty in {share}"
        return Drift(COLUMN_EMPTY, column.name, self.document.name, detail)

    def _explains_gap(self, column: Expected, gap: float, usual: float) -> bool:
        """Whether the page has new markup, or about as many likely values as are missing have."""
        if self.is_redesigned:
            return 2 * gap > usual or bool(self.sightings(column))
        if self.expected.profile.is_detail and not column.column.twins:
            paths = self.expected.record_paths
            return self._is_in_its_setting(
                column, [it for it in self.sightings(column) if path_digest(it.element) in paths]
            )
        if WORDS in column.kinds:
            return sum(self._is_old_value(place, column) for place in self.sightings(column)) > max(
                2, gap / 2, column.column.lookalikes
            )
        return 2 * gap > usual and self._unexplained(column) > max(2, gap / 2)

    def _is_old_value(self, place: Place, column: Expected) -> bool:
        return not place.attribute and self.page.texts.nodes[place.start].text in column.values

    def _changed(self, column: Expected) -> Drift | None:
        values = list(self.page.places[column.number].values())
        odd = [value for value in values if not self._suits(value, column)]
        swapped = [value for value in values if self._is_of_another(value, column)]
        if len(swapped) >= max(3, 0.6 * len(values)):
            return kind_changed(column.name, self.document.name, swapped[0], column.example)
        if len(odd) > 2 * _TOLERATED * len(values) and self.is_redesigned:
            return kind_changed(column.name, self.document.name, odd[0], column.example)
        return None

    def _suits(self, value: str, column: Expected) -> bool:
        is_template = any(map(str.isalpha, value)) and digest(value) in column.template
        return not is_template and (column.resembles(value) or not any(map(str.isalnum, value)))

    def _is_of_another(self, value: str, column: Expected) -> bool:
        key = value[:MAX_VALUE_LENGTH]
        is_telling = key not in column.values and any(map(str.isalpha, key))
        return is_telling and any(key in other.values for other in self.expected.columns)

"""The columns to find again, each with all that is known of it."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence

from scrapy_nary.learning.repair.known import KnownRow, key_of
from scrapy_nary.learning.spellings import meanings
from scrapy_nary.wrapper.model import Wrapper
from scrapy_nary.wrapper.profile.model import Profile
from scrapy_nary.wrapper.profile.sightings import Likeness, cuts_of

_AROUND_NUMBER = re.compile(r"^\D+|\D+$")


class Target(Likeness):
    """One column. `kept` and `known` have its key in each row from training and from `--known`, or ""."""

    def __init__(self, wrapper: Wrapper, profile: Profile, number: int, known: Sequence[KnownRow]) -> None:
        column = profile.columns[number]
        self.old_cuts = cuts_of(wrapper.cascades, number)
        super().__init__(column, self.old_cuts, profile.texts.split())
        self.number, self.name = number, wrapper.columns[number]
        self.is_link = self.name in wrapper.link_columns
        self.fill = column.filled / sum(profile.rows)
        self.is_shared = column.places < 0.9 * column.filled
        self.separator, self.gathers = list_form(wrapper, number)
        self.known_items = [item for row in known for item in row[number]]
        self._typed: dict[Hashable, str] = {}
        self.kept = [self.key(value.partition("\n")[0]) for value in column.values]
        self.known = [self.key(row[number][0]) if row[number] else "" for row in known]
        self.known_keys = Counter(map(self.key, self.known_items))
        if not self.is_link and 2 * sum(map(self.resembles, self.known_items)) < len(self.known_items):
            self._typed = {meaning: key for key in self.known_keys for meaning in meanings(key)}

    def __repr__(self) -> str:
        return self.name

    def key(self, value: str) -> str:
        """How the known rows would have this value. A flow may have turned it into a number or a date."""
        value = (value.partition(self.separator)[0].strip() or value) if self.separator else value
        if self._typed and len(value) < 40:
            senses = meanings(value) or meanings(_AROUND_NUMBER.sub("", value))
            if keys := [self._typed[sense] for sense in senses if sense in self._typed]:
                return min(keys)
        return key_of(value, self.is_link)

    def items(self, value: str) -> list[str]:
        """The values in a text: several, if the column is a list that is written as one text."""
        parts = value.split(self.separator) if self.separator else []
        return [part.strip() for part in parts if part.strip()] or [value]


def list_form(wrapper: Wrapper, number: int) -> tuple[str, bool]:
    """For a list column, the separator of its items in one text, or whether each has an element."""
    routes = (route for cascade in wrapper.cascades for route in cascade.stages[number].routes)
    return next(((route.separator, not route.nth) for route in routes), ("", False))


def are_twins(one: Target, other: Target) -> bool:
    """Whether one's value was mostly within the other's, so that both may be read from one text."""
    pairs = [(a, b) for a, b in zip(one.column.values, other.column.values, strict=True) if a and b]
    return sum(a in b or b in a for a, b in pairs) > 0.8 * len(pairs)

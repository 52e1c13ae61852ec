"""The columns to find again, each with all that is known of it."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence

from scrapy_nary.learning.repair.known import KnownRow, key_of
from scrapy_nary.learning.spellings import meanings
from scrapy_nary.wrapper.model import Wrapper
from scrapy_nary.wrapper.profile.model import Profile
from scrapy_nary.wrapper.profile.sightings import Likeness, cuts_of

_SEPARATORS = (" | ", " · ", "; ", ", ")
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
        self.is_list = is_list(wrapper, number)
        self.separators = self._separators(wrapper) if self.is_list else []
        self.known_items = [item for row in known for item in row[number]]
        self._typed: dict[Hashable, str] = {}
        self.kept = [self.key(value.partition("\n")[0]) for value in column.values]
        self.known = [self.key(row[number][0]) if row[number] else "" for row in known]
        self.known_keys = Counter(map(self.key, self.known_items))
        if not self.is_link and 2 * sum(map(self.resembles, self.known_items)) < len(self.known_items):
            self._typed = {meaning: key for key in self.known_keys for meaning in meanings(key)}

    def _separators(self, wrapper: Wrapper) -> list[str]:
        """The old one, and the usual ones that no item has in it."""
        old = [route.separator for it in wrapper.cascades for route in it.stages[self.number].routes]
        usual = [it for it in _SEPARATORS if not any(it in value for value in self.values)]
        return list(filter(None, old + usual))

    def __repr__(self) -> str:
        return self.name

    def key(self, value: str) -> str:
        """How the known rows would have this value. A flow may have turned it into a number or a date."""
        value = self.items(value)[0] if self.separators else value
        if self._typed and len(value) < 40:
            senses = meanings(value) or meanings(_AROUND_NUMBER.sub("", value))
            if keys := [self._typed[sense] for sense in senses if sense in self._typed]:
                return min(keys)
        return key_of(value, self.is_link)

    def items(self, value: str) -> list[str]:
        """The values in a text: several, if the column is a list that is written as one text."""
        parts = next((value.split(it) for it in self.separators if it in value), [])
        return [part.strip() for part in parts if part.strip()] or [value]


def is_list(wrapper: Wrapper, number: int) -> bool:
    return any(
        it.separator or not it.nth for cascade in wrapper.cascades for it in cascade.stages[number].routes
    )


def are_twins(one: Target, other: Target) -> bool:
    """Whether one's value was mostly within the other's, so that both may be read from one text."""
    pairs = [(a, b) for a, b in zip(one.column.values, other.column.values, strict=True) if a and b]
    return sum(a in b or b in a for a, b in pairs) > 0.8 * len(pairs)

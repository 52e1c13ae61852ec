"""A wrapper's profile, made ready for checking pages against."""

from weakref import WeakKeyDictionary

from scrapy_nary.wrapper.kinds import LINK, WORDS, fits, kind_of
from scrapy_nary.wrapper.model import Wrapper
from scrapy_nary.wrapper.profile.model import Profile
from scrapy_nary.wrapper.profile.sightings import Likeness, cuts_of


class Expected(Likeness):
    """One column. A `shared` value serves several rows, like a group's heading."""

    def __init__(self, wrapper: Wrapper, profile: Profile, number: int) -> None:
        column = profile.columns[number]
        super().__init__(column, cuts_of(wrapper.cascades, number), profile.texts.split())
        self.number, self.name = number, wrapper.columns[number]
        self.is_link = self.name in wrapper.link_columns
        self.fill = column.filled / sum(profile.rows)
        self.is_required = self.fill == 1
        self.is_shared = column.places < 0.9 * column.filled
        self.example = column.items[0]
        self._sorts = frozenset(map(_sort, self.kinds))

    def fits(self, value: str) -> bool:
        """A stand-in for no value, such as a dash, fits any column."""
        return fits(value, self.kinds) or not any(map(str.isalnum, value))

    def is_other_sort(self, value: str) -> bool:
        """Words where there were numbers, or the like."""
        return _sort(kind_of(value)) not in self._sorts


def _sort(kind: str) -> str:
    return kind if kind in (WORDS, LINK) else "9"


class Expectations:
    def __init__(self, wrapper: Wrapper, profile: Profile) -> None:
        self.profile, self.cascades = profile, wrapper.cascades
        self.columns = [Expected(wrapper, profile, n) for n, it in enumerate(profile.columns) if it.filled]
        self.texts = frozenset(profile.texts.split())
        self.markup = frozenset(profile.markup.split())
        self.record_paths = frozenset(profile.record_paths.split())
        self.other_paths = frozenset(profile.other_paths.split())
        self.few_rows = min(profile.rows) / 2


_READY: WeakKeyDictionary[Wrapper, Expectations] = WeakKeyDictionary()


def expectations_of(wrapper: Wrapper) -> Expectations | None:
    if (ready := _READY.get(wrapper)) is None and wrapper.profile is not None:
        ready = _READY[wrapper] = Expectations(wrapper, wrapper.profile)
    return ready

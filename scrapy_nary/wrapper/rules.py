"""The parts of a wrapper: plain, frozen data."""

from dataclasses import dataclass

from scrapy_nary.wrapper.filters import PASS_ALL, Filter
from scrapy_nary.wrapper.scopes import Scope

Value = str | list[str]
Row = dict[str, Value | None]


@dataclass(frozen=True, slots=True)
class Route:
    """A way from a seed to a value: the `nth` element in `scope` that has `tag` and passes `filter`.

    The value is its `reading`, or the first group of the regexp `cut` in that. `nth` 0 makes a list of
    them all, and `separator` makes a list out of one text.
    """

    scope: Scope
    tag: str
    filter: Filter = PASS_ALL
    reading: str = "text"
    cut: str = ""
    nth: int = 1
    separator: str = ""


def is_open_cut(cut: str) -> bool:
    """Whether a cut takes whatever stands between its marks, and not a text of one shape."""
    return "(.+" in cut or "([^\\n]+)" in cut


@dataclass(frozen=True, slots=True)
class Stage:
    """One column. The first of `routes` to give a value wins.

    `spares` are asked only where that value is missing or not of the column's `kinds`.
    `foreign` are the kinds of the other columns, where a gap could make a route slip to one of them.
    A `shared` value may serve several rows, like a group's heading.
    """

    routes: tuple[Route, ...]
    spares: tuple[Route, ...] = ()
    kinds: tuple[str, ...] = ()
    foreign: tuple[str, ...] = ()
    shared: bool = False


@dataclass(frozen=True, slots=True)
class Seed:
    """The elements that stand for records, one each. Without a `tag`, the page is the one record.

    `tree` is "page", "json" for the data in its scripts, or "lines" for a copy with an element for each line.
    """

    tag: str = ""
    filter: Filter = PASS_ALL
    tree: str = "page"


@dataclass(frozen=True, slots=True)
class Cascade:
    """Seeds, and a stage for each column.

    A seed gives a row if `least` unshared values are found. With fewer than `enough` in all, it must also
    be as `typical` as those in training, or it is taken for something else with a like name.
    A cascade that `rescues` looks among the records found so far, for those that lack their seed.
    """

    seed: Seed
    stages: tuple[Stage, ...]
    least: int = 1
    enough: int = 0
    typical: Filter = PASS_ALL
    rescues: bool = False

"""The parts of a wrapper: plain, frozen data."""

from dataclasses import dataclass

from scrapy_nary.wrapper.filters import PASS_ALL, Filter
from scrapy_nary.wrapper.scopes import RouteScope

Value = str | list[str]
Row = dict[str, Value | None]


@dataclass(frozen=True, slots=True)
class Route:
    """A way from a seed to a value: the `nth` element in `scope` that has `tag` and passes `filter`.

    The value is its `reading`, or the first group of `regexp` in that. `nth` 0 makes a list of
    them all, and `separator` makes a list out of one text. With `joined`, all make one text.
    """

    scope: RouteScope
    tag: str
    filter: Filter = PASS_ALL
    reading: str = "text"
    regexp: str = ""
    nth: int = 1
    separator: str = ""
    joined: bool = False


def is_open_regexp(regexp: str) -> bool:
    """Whether a regexp takes whatever stands between its marks, and not a text of one shape."""
    return "(.+" in regexp or "([^\\n]+)" in regexp


@dataclass(frozen=True, slots=True)
class Stage:
    """One column. The first of `routes` to give a value wins.

    `fallbacks` fill a gap, with a value of the column's `kinds`.
    `other_kinds` are the kinds of the other columns, where a gap could make a route slip to one of them.
    A `shared` value may serve several rows, like a group's heading.
    `rivals` fitted the labels too. They raise doubts, and fill a gap if enough of their `votes` agree.
    """

    routes: tuple[Route, ...]
    fallbacks: tuple[Route, ...] = ()
    kinds: tuple[str, ...] = ()
    other_kinds: tuple[str, ...] = ()
    shared: bool = False
    rivals: tuple[Route, ...] = ()
    votes: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class Seed:
    """The elements that stand for records, one each. Without a `tag`, the page is the one record.

    `tree` is "page", "json" for its JSON scripts, "lines" for a copy with an element for each line, or
    "unpacked" for a copy with elements for the data and markup in its scripts, attributes and comments.
    With `as_written`, the page's nesting is not repaired. Older wrappers lack `mends_end_tags` and
    `reads_frameworks`.
    Where some seeds are in a table under `table_heading`, the tables under other headings are left out.
    """

    tag: str = ""
    filter: Filter = PASS_ALL
    tree: str = "page"
    table_heading: str = ""
    as_written: bool = False
    mends_end_tags: bool = True
    reads_frameworks: bool = True


@dataclass(frozen=True, slots=True)
class Cascade:
    """Seeds, and a stage for each column.

    A seed gives a row if `min_own_values` unshared values are found. With fewer than
    `min_values_if_untypical` in all, it must also pass `typical_seed`, or it is taken for something else
    with a like name. A cascade with `near_records` looks among the records found so far, for those that
    lack their seed. With `each_slot`, a cell gives a row for each row and column that it spans.
    """

    seed: Seed
    stages: tuple[Stage, ...]
    min_own_values: int = 1
    min_values_if_untypical: int = 0
    typical_seed: Filter = PASS_ALL
    near_records: bool = False
    each_slot: bool = False

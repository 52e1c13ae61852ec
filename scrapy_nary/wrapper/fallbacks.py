"""Filling gaps from a column's fallback routes, on evidence that they find the same field."""

from collections.abc import Sequence
from enum import Enum
from functools import lru_cache

from scrapy_nary.page.document import Element
from scrapy_nary.page.features import STEMS
from scrapy_nary.page.kinds import WORDS, fits, kind_of, shapes_of
from scrapy_nary.page.readings import plain_reading, reader
from scrapy_nary.wrapper.filters import ANY_TAG, Clause, Test
from scrapy_nary.wrapper.routes import Hit, Hits, compiled, follow, is_same_place
from scrapy_nary.wrapper.rules import Route, Stage, Value, is_open_regexp
from scrapy_nary.wrapper.scopes import Frame

_WORDING = frozenset(
    "label label-gist header header-gist header-part row-header row-header-gist own-label own-label-gist "
    "caption caption-gist wording icon own-icon icon-after tooltip cell-above starts opening "
    "after unit-after".split()
).union(it for name, it in STEMS.items() if name != "text")
_MARKUP = frozenset({"class", "classes", "class-stem", "id-stem", "attribute"})
_NEAR_AXES = ("self", "parent", "child")
_MANY = 5
_VAGUE_KINDS = (WORDS, "9")


class Evidence(Enum):
    """Why a fallback's value may be the field that the column's own route missed."""

    NAME = "it has the route's own label or class, or another name that only this field had"
    TEXT = "it is another part of the same text"
    SHAPE = "the route only counts, and this is one of the elements that it counts"


_Offer = tuple[int, Hit, Evidence]  # For the column of this number.
_Claim = tuple[Element, str]


@lru_cache(maxsize=4096)
def evidence_for(fallback: Route, first: Route) -> Evidence | None:
    """None for a route that only agreed on the training pages, such as one to a copy in a script."""
    names = {test.value for test in naming_tests(first.filter[0])}
    is_alike = fallback.tag in (first.tag, ANY_TAG) and fallback.reading == first.reading
    is_near = is_alike and fallback.scope == first.scope
    if is_near and first.regexp and fallback.regexp and fallback.filter == first.filter:
        return Evidence.TEXT
    if (fallback.scope.kind == "json") != (first.scope.kind == "json") or fallback.nth > 1:
        return None
    if fallback.reading != first.reading and "@" in (fallback.reading[0], first.reading[0]):
        return None
    if names and all(names <= {test.value for test in clause} for clause in fallback.filter):
        return Evidence.NAME
    if any(test.property in STEMS.values() for test in fallback.filter[0]):
        return Evidence.NAME
    if is_alike and all(_names_alone(clause, first) for clause in fallback.filter):
        return Evidence.NAME
    has_new_test = not set(fallback.filter[0]) <= set(first.filter[0])
    return Evidence.SHAPE if is_near and not names and has_new_test else None


def is_wording(test: Test) -> bool:
    return test.property in _WORDING or (test.property in ("text", "gist") and test.axis != "self")


def _is_markup(test: Test) -> bool:
    return test.property in _MARKUP and test.axis in _NEAR_AXES


def naming_tests(clause: Clause) -> list[Test]:
    """What says which field is meant: the page's words for it, or else its markup.

    A class that comes with a count is one that the field's neighbours have too.
    """
    tests = [test for test in clause if not test.negated]
    if words := list(filter(is_wording, tests)):
        return words
    if any(test.property.startswith("position") and test.axis == "self" for test in tests):
        return []
    return [it for it in tests if _is_markup(it) or it.property in ("link-start", "link-path", "class-word")]


def _names_alone(clause: Clause, first: Route) -> bool:
    """Whether names pick the element, with no help from its place or shape, and not just fewer of them."""
    is_named = all(
        not test.negated and (is_wording(test) or test.property in _MARKUP)
        for test in clause
        if test.property != "struck"
    ) and any(is_wording(test) or (_is_markup(test) and test.axis != "parent") for test in clause)
    return is_named and not set(clause) < set(first.filter[0])


def apply_fallbacks(stages: Sequence[Stage], columns: list[Hits], frame: Frame) -> None:
    """Mend `columns` in place. A value that a route found goes only if it proves to be another column's."""
    asked = list(map(_rows_to_ask, columns, stages))
    if not any(asked):
        return
    # Among seeds that give values, one that gives none is no record, such as a row of headers.
    own = [column for stage, column in zip(stages, columns, strict=True) if not stage.shared]
    if len(own) > 1 and any(has_value := list(map(any, zip(*own, strict=True)))):
        asked = [[number for number in numbers if has_value[number]] for numbers in asked]
    offers: dict[int, list[_Offer]] = {n: [] for numbers in asked for n in numbers}
    for index, (stage, numbers) in enumerate(zip(stages, asked, strict=True)):
        for route in stage.fallbacks if numbers else ():
            if evidence := evidence_for(route, stage.routes[0]):
                for number, hit in zip(numbers, follow(route, frame, numbers), strict=True):
                    if hit and _may_fill(hit, stage):
                        offers[number].append((index, hit, evidence))
    wanted = {hit.element for offered in offers.values() for _, hit, _ in offered}
    owners = {
        (hit.element, str(hit.value)): index
        for index, column in enumerate(columns if wanted else ())
        for hit in column
        if hit and hit.element in wanted and not has_slipped(hit, stages[index])
    }
    for number, offered in offers.items():
        row = [column[number] for column in columns]
        _mend(row, offered, stages, owners)
        for column, hit in zip(columns, row, strict=True):
            column[number] = hit


def _mend(row: Hits, offers: Sequence[_Offer], stages: Sequence[Stage], owners: dict[_Claim, int]) -> None:
    """No value ends in two places: it stays with the column whose kind it is."""
    slipped = {index: hit for index, hit in enumerate(row) if hit and has_slipped(hit, stages[index])}

    def drop_what_is_anothers() -> None:
        usual = [hit for index, hit in enumerate(row) if hit and hit is not slipped.get(index)]
        for index, hit in slipped.items():
            if row[index] is hit and any(_overlap(hit, other) for other in usual):
                row[index] = None

    drop_what_is_anothers()
    for index, hit, evidence in offers:
        claim = hit.element, str(hit.value)
        is_free = claim not in owners or (owners[claim] == index and stages[index].shared)
        if not is_free or (row[index] is not None and row[index] is not slipped.get(index)):
            continue
        # Another column holds it, and should not: a gap has shifted the values of this row.
        is_shift = any(_overlap(held, hit) for other, held in slipped.items() if other != index)
        is_telling = evidence is not Evidence.SHAPE or kind_of(str(hit.value)) not in _VAGUE_KINDS
        if is_shift or (is_telling and row[index] is None):
            row[index], owners[claim] = hit, index
    drop_what_is_anothers()


def _rows_to_ask(column: Hits, stage: Stage) -> list[int]:
    if stage.other_kinds and (len(column) < _MANY or not _are_all_usual(column, stage)):
        return [number for number, hit in enumerate(column) if hit is None or has_slipped(hit, stage)]
    if not (stage.fallbacks or stage.other_kinds) or all(column):
        return []
    return [number for number, hit in enumerate(column) if hit is None]


def _are_all_usual(column: Hits, stage: Stage) -> bool:
    """Most values differ only in their digits, so that one can stand for the others."""
    texts = [hit.value for hit in column if hit and isinstance(hit.value, str)]
    return all(_is_usual(text, stage) for text in shapes_of(texts))


def has_slipped(hit: Hit, stage: Stage) -> bool:
    """Whether a route that a gap can mislead has found something unlike the column's values."""
    regexp = hit.route.regexp
    return (
        bool(stage.other_kinds) and (not regexp or is_open_regexp(regexp)) and not _is_usual(hit.value, stage)
    )


def _is_usual(value: Value, stage: Stage) -> bool:
    if not isinstance(value, str):
        return True
    return fits(value, stage.kinds) and not (stage.other_kinds and kind_of(value) in stage.other_kinds)


def _may_fill(hit: Hit, stage: Stage) -> bool:
    """A value of a new kind will do if it has the column's class, or is a figure in its place."""
    value, route = hit.value, hit.route
    if _is_usual(value, stage):
        return True
    if route.regexp and isinstance(value, str):
        is_figure = not value[0].isalpha() and " " not in value
        return is_figure and is_open_regexp(route.regexp) and kind_of(value) not in stage.other_kinds
    return route.tag == ANY_TAG


def _overlap(hit: Hit, other: Hit) -> bool:
    """Whether a route has slipped onto the other value, or cut a part of the text that is the other's."""
    is_same_text = plain_reading(hit.route.reading) == plain_reading(other.route.reading)
    if not (is_same_text and hit.element is other.element and hit.route.regexp and other.route.regexp):
        return is_same_text and is_same_place(hit, other)
    text = reader(hit.route.reading)(hit.element)
    one, two = (compiled(it.route.regexp).search(text) for it in (hit, other))
    return bool(one and two and one.start(1) < two.end(1) and two.start(1) < one.end(1))

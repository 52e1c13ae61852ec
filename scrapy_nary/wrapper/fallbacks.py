"""Asking a column's fallback routes, where a value is missing or of a new kind."""

from collections.abc import Sequence

from scrapy_nary.page.document import Element
from scrapy_nary.page.kinds import fits, kind_of
from scrapy_nary.wrapper.filters import ANY_TAG
from scrapy_nary.wrapper.routes import Hit, Hits, follow
from scrapy_nary.wrapper.rules import Stage, is_open_regexp
from scrapy_nary.wrapper.scopes import Frame

Claim = tuple[Element, str]


def apply_fallbacks(stages: Sequence[Stage], columns: list[Hits], frame: Frame) -> None:
    """Mend `columns` in place. No value ends in two places: it stays with the column whose kind it is."""
    retries = list(map(_rows_to_retry, columns, stages))
    if not any(retries):
        return
    # Among seeds that give values, one that gives none is no record, such as a row of headers.
    own = [column for stage, column in zip(stages, columns, strict=True) if not stage.shared]
    if len(own) > 1 and any(has_value := list(map(any, zip(*own, strict=True)))):
        retries = [[number for number in numbers if has_value[number]] for numbers in retries]
    owners: dict[Claim, int] = {}
    for index, (stage, column, asked) in enumerate(zip(stages, columns, retries, strict=True)):
        for route in stage.fallbacks:
            if not asked:
                break
            for number, hit in zip(asked, follow(route, frame, asked), strict=True):
                if hit and (_is_sure(hit, stage) or (column[number] is None and _may_fill(hit, stage))):
                    owners = owners or _owners(stages, columns)
                    if _claim(hit) not in owners or (owners[_claim(hit)] == index and stage.shared):
                        column[number], owners[_claim(hit)] = hit, index
            asked = [number for number in asked if not _is_sure(column[number], stage)]
    for index, (stage, column) in enumerate(zip(stages, columns, strict=True)):
        for number in retries[index]:
            if (hit := column[number]) and not _is_sure(hit, stage):
                others = zip(stages, (other[number] for other in columns), strict=True)
                if any(other and _is_sure(other, its) and _overlap(hit, other) for its, other in others):
                    column[number] = None


def _overlap(hit: Hit, other: Hit) -> bool:
    """Whether a route has slipped onto the other value, or cut a text around it."""
    if hit.element is not other.element or hit.route.reading != other.route.reading:
        return False
    return hit.value == other.value or (
        bool(hit.route.regexp and other.route.regexp) and f" {other.value} " in f" {hit.value} "
    )


def _rows_to_retry(column: Hits, stage: Stage) -> list[int]:
    """A value is trusted whatever its kind if a class, a header or a shape picked it out of its record."""
    if not stage.fallbacks and not stage.other_kinds:
        return []
    first = stage.routes[0]
    if is_open_regexp(first.regexp) or (
        not first.regexp and (stage.other_kinds or first.scope.kind == "page")
    ):
        return [number for number, hit in enumerate(column) if not _is_sure(hit, stage)]
    return [number for number, hit in enumerate(column) if hit is None] if not all(column) else []


def _is_sure(hit: Hit | None, stage: Stage) -> bool:
    if hit is None or not isinstance(value := hit.value, str):
        return hit is not None
    return fits(value, stage.kinds) and not (stage.other_kinds and kind_of(value) in stage.other_kinds)


def _may_fill(hit: Hit, stage: Stage) -> bool:
    """A value of a new kind is better than none if it has the column's class, or is a figure in its place."""
    value, route = hit.value, hit.route
    if route.regexp and isinstance(value, str):
        is_figure = not value[0].isalpha() and " " not in value
        return is_figure and is_open_regexp(route.regexp) and kind_of(value) not in stage.other_kinds
    return route.tag == ANY_TAG


def _claim(hit: Hit) -> Claim:
    return hit.element, str(hit.value)


def _owners(stages: Sequence[Stage], columns: list[Hits]) -> dict[Claim, int]:
    pairs = enumerate(zip(stages, columns, strict=True))
    return {
        _claim(hit): index for index, (stage, hits) in pairs for hit in hits if hit and _is_sure(hit, stage)
    }

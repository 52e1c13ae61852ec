"""The scopes that reach an element from a seed, with their features."""

from collections.abc import Iterator

from scrapy_nary.learning.costs import Features, merge
from scrapy_nary.learning.seed_set import SeedSet
from scrapy_nary.learning.training_set import TrainingPage, TrainingSet
from scrapy_nary.page.document import Element
from scrapy_nary.page.features import banner
from scrapy_nary.page.grid import CELL_TAGS
from scrapy_nary.page.labels import HEADING_TAGS
from scrapy_nary.wrapper.anchors import Anchor
from scrapy_nary.wrapper.filters import Test
from scrapy_nary.wrapper.scopes import OWN, SECTION, RouteScope


def scopes_between(
    seed_set: SeedSet, page: TrainingPage, seed: Element, element: Element
) -> Iterator[tuple[RouteScope, Features]]:
    index = page.index
    if element is seed:
        yield RouteScope("self"), {}
    if (common := index.common_ancestor(seed, element)) is None:
        return
    if common is seed:
        yield RouteScope("inside", option=seed_set.edge), {"scope.inside": 1}
    yield from _grid_scopes(seed_set, page, seed, element, common)
    if common is seed:
        if len(seed) and seed.getparent() is not None and element is not seed:
            yield (
                RouteScope("above", _anchors(seed_set.training_set, seed, seed.getparent())[0][0]),
                {"scope.above_own_value": 1},
            )
        return
    is_beyond = seed_set.has_seed_between(page, seed, element)
    anchors = _anchors(seed_set.training_set, seed, common)
    # Around the only record of a page, an element may as well be the list, where "after" is right.
    is_record = len(seed_set.bounds[page]) > 1 and seed_set.is_alone_in(page, seed, common)
    is_parent = bool(seed_set.edge) and common in seed_set.rank
    for anchor, features in anchors:
        yield (
            RouteScope("within", anchor, OWN * is_parent),
            {**features, "scope.within_record" if is_record or is_parent else "scope.within": 1},
        )
    if common is element or is_parent:  # The record before a reply is its parent only if it is the first.
        return
    yield RouteScope("page"), {"scope.page": 1}
    for anchor, features in [*anchors, (None, {"scope.no_anchor": 1})]:
        if index.number[element] > index.number[seed]:
            if is_beyond:
                yield RouteScope("below", anchor), {**features, "scope.below": 1}
                continue
            yield RouteScope("after", anchor), {**features, "scope.after": 1}
            if next(common.iter("hr"), None) is not None:
                yield RouteScope("after", anchor, "hr"), {**features, "scope.after_to_rule": 1}
        else:
            above = {**features, _above_feature(seed_set, page, element, common, is_beyond): 1}
            above["scope.past_anchor"] = anchor is None and anchors[0][0] is not None
            yield RouteScope("above", anchor), above
            if _heads_section(page, element, seed):
                yield RouteScope("above", anchor, SECTION), above
            if not is_beyond:
                yield RouteScope("before", anchor), {**features, "scope.before": 1}


def _heads_section(page: TrainingPage, element: Element, seed: Element) -> bool:
    """Whether it is a subheading, with no higher one between it and the seed."""
    if element.tag not in HEADING_TAGS[2:]:
        return False
    number, higher = page.index.number, HEADING_TAGS[: HEADING_TAGS.index(element.tag)]
    return not any(
        number[element] < number[it] < number[seed] for it in page.view.document.root.iter(*higher)
    )


def _above_feature(
    seed_set: SeedSet, page: TrainingPage, element: Element, common: Element, is_beyond: bool
) -> str:
    """Looking past other seeds suits a group's heading, but would fill a record's gap from the one before."""
    count = len(seed_set.bounds[page])
    is_rare = page.index.alike_count(element) < 0.6 * count
    # A page with one group shows no difference between its heading and the page's, but the next may.
    if _is_heading(page, element, common) and (is_beyond or is_rare or count == 1):
        return "scope.above_heading"
    if is_beyond:
        is_heading = element.getparent() is common and element.tag not in CELL_TAGS
        return "scope.above_heading" if is_heading else "scope.above_past_seeds"
    return "scope.above_rare" if is_rare else "scope.above_common"


def _is_heading(page: TrainingPage, element: Element, common: Element) -> bool:
    """In a table, a row that is one wide cell serves as a heading, unless the records lie in it too."""
    slot = page.view.slot(element)
    is_banner = slot and banner(slot.cell, page.view) and not page.index.holds(slot.cell, common)
    return element.tag in HEADING_TAGS[1:] or bool(is_banner)


def _anchors(
    training_set: TrainingSet, seed: Element, ancestor: Element
) -> list[tuple[Anchor | None, Features]]:
    """The ways to name an ancestor from the seed: by its class, or by counting its tag."""
    if ancestor.tag in ("tbody", "thead", "tfoot") and ancestor.getparent() is not None:
        ancestor = ancestor.getparent()
    if ancestor.tag == "body" or ancestor.getparent() is None:
        return [(None, {"scope.no_anchor": 1})]
    chain = [node for node in (seed, *seed.iterancestors()) if node.tag == ancestor.tag]
    nth = chain.index(ancestor) + 1
    found: list[tuple[Anchor | None, Features]] = [
        (Anchor(ancestor.tag, nth), {"scope.anchor_level": min(nth - 1, 4)})
    ]
    for name in ancestor.get("class", "").split()[:3] if nth > 1 else ():
        is_plain = merge(training_set.features(Test("self", "class", name))).keys() == {"property.class"}
        if is_plain and not any(name in node.get("class", "").split() for node in chain[: nth - 1]):
            return [*found, (Anchor(ancestor.tag, 1, name), {})]
    return found


def _grid_scopes(
    seed_set: SeedSet, page: TrainingPage, seed: Element, element: Element, common: Element
) -> Iterator[tuple[RouteScope, Features]]:
    mine, theirs = page.view.slot(seed), page.view.slot(element)
    if mine and theirs and mine.grid is theirs.grid:
        grid, r, c, cell = mine.grid, mine.row, mine.column, theirs.cell
        if r != theirs.row and cell in grid.rows[r]:
            yield RouteScope("row"), {"scope.spanning_row": 1}
        elif r == theirs.row and c != theirs.column:
            yield RouteScope("row"), {"scope.row": 1}
        # A wide cell among the records heads those below it, and is no part of their column.
        is_below_first = page.index.number[cell] > page.index.number[seed_set.bounds[page][0]]
        is_between = theirs.row < r and is_below_first and banner(cell, page.view)
        if cell in grid.rows[theirs.row][c : c + 1] and cell not in grid.rows[r] and not is_between:
            yield RouteScope("column"), {"scope.column": 1}
            yield RouteScope("up" if theirs.row < r else "down"), {"scope.up_or_down": 1}
        return
    paths = [
        [node for node in (end, *end.iterancestors()) if page.index.holds(common, node)]
        for end in (seed, element)
    ]
    if min(map(len, paths)) < 3 or paths[0][-3].tag in ("td", "th"):
        return
    cell, other = paths[0][-3], paths[1][-3]
    if len(paths[0]) > 6 or not seed_set.is_alone_in(page, seed, cell):
        return
    anchor = Anchor(cell.tag, sum(node.tag == cell.tag for node in paths[0][:-2]))
    for option in "", "from-end":
        slots = [page.view.sibling_slot(node, bool(option)) for node in (cell, other)]
        if slots[0] and slots[1] and slots[0].column == slots[1].column:
            yield (
                RouteScope("column", anchor, option),
                {"scope.sibling_column": 1},
            )

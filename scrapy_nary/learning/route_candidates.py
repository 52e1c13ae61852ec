"""From where a column's values stand, the routes that may reach them: scopes, tags, readings and cuts."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, pairwise
from typing import NamedTuple

from lxml import etree

from scrapy_nary.learning.costs import Features, average, merge, total
from scrapy_nary.learning.regexps import Cut, learn_cuts
from scrapy_nary.learning.route_filter import MAX_NEAREST, RouteFilterSearch, RowCandidates, ScoredRoute
from scrapy_nary.learning.seed_candidates import Seeds
from scrapy_nary.learning.training_set import LabelledRow, LabelledValue, TrainingPage, TrainingSet, distance
from scrapy_nary.learning.value_index import Location, ValueIndex, occurrences
from scrapy_nary.page.document import Element
from scrapy_nary.page.grid import CELL_TAGS
from scrapy_nary.page.kinds import WORDS, kind_of
from scrapy_nary.page.labels import HEADING_TAGS
from scrapy_nary.page.readings import LINK_ATTRIBUTES, WITHOUT
from scrapy_nary.page.signature import step
from scrapy_nary.page.teasers import is_in_teaser
from scrapy_nary.page.text import squeeze
from scrapy_nary.wrapper.filters import ANY_TAG, PASS_ALL, Test
from scrapy_nary.wrapper.routes import compiled
from scrapy_nary.wrapper.rules import Route
from scrapy_nary.wrapper.scopes import NEAREST_KINDS, OWN, Anchor, Frame, RouteScope, candidates

_UNSEEN_TAGS = frozenset({"script", "title", "option"})
_PROBES = 8

_SEPARATORS = (",", ";", "|", "/", "·", "•", ">", "、", "，", " ")
_MAX_IN_SCOPE = 3000
_MAX_ROWS = 60
_STEPS_A_SEARCH = 500  # What a search for a filter takes, however few its candidates.
_MAX_CHILDREN = 40
_PROSE_LENGTH = 150
_LOCATION_MARGIN = 6.0  # A place this much less likely than the likeliest is another record's.


@dataclass
class SeedSet:
    """The seeds of the labelled rows, among all that each page is thought to have."""

    training_set: TrainingSet
    seeds: Seeds
    bounds: dict[TrainingPage, list[Element]]

    @cached_property
    def rank(self) -> dict[Element, int]:
        return {seed: rank for seeds in self.bounds.values() for rank, seed in enumerate(seeds)}

    @cached_property
    def frames(self) -> dict[TrainingPage, Frame]:
        return {page: Frame(page.view, seeds) for page, seeds in self.bounds.items()}

    @cached_property
    def edge(self) -> str:
        """`OWN` where records stand inside records, so that a route must keep out of the nested ones."""
        pairs = ((page, *pair) for page, seeds in self.bounds.items() for pair in pairwise(seeds))
        return OWN if any(page.index.holds(one, other) for page, one, other in pairs) else ""

    @cached_property
    def is_detail(self) -> bool:
        """Whether each page is one record."""
        return all(seed.getparent() is None for seed in self.seeds.values())

    def is_alone_in(self, page: TrainingPage, seed: Element, outer: Element) -> bool:
        near = self.bounds[page][max(self.rank[seed] - 1, 0) : self.rank[seed] + 2]
        return sum(page.index.holds(outer, other) for other in near) == 1

    def has_seed_between(self, page: TrainingPage, seed: Element, other: Element) -> bool:
        number = page.index.number
        place = bisect_left(self.bounds[page], number[other], key=number.__getitem__)
        return place - self.rank[seed] not in (0, 1)


class RouteCandidate(NamedTuple):
    features: Features
    scope: RouteScope
    tag: str
    reading: str
    support: float  # The share of the probed rows whose value it reaches.
    whole_share: float  # The share of those in which the value is the whole text.

    @property
    def cost(self) -> float:
        return total(self.features)

    @property
    def needs_cut(self) -> bool:
        return self.whole_share < 1


class _Reach(NamedTuple):
    """How a scope, tag and reading reach one row's value."""

    location: Location
    cost: float
    features: Features

    @property
    def rank(self) -> tuple[bool, float]:
        return not self.location.whole, self.cost


def route_candidates(seed_set: SeedSet, column: str, rows: Sequence[LabelledRow]) -> list[RouteCandidate]:
    """Candidates that reach the column's value in `rows`: those that reach most first, then the cheapest."""
    probes = list(dict.fromkeys([*rows[:2], *rows[:: len(rows) // _PROBES + 1], rows[-1]]))
    reached: dict[tuple[RouteScope, str, str], dict[LabelledRow, _Reach]] = defaultdict(dict)
    for row in probes:
        for scope, location, features in _ways(seed_set, row, column):
            reach = _Reach(location, total(features), features)
            for tag in location.element.tag, ANY_TAG:
                best = reached[scope, tag, location.reading]
                if row not in best or reach.rank < best[row].rank:
                    best[row] = reach
    found = []
    for (scope, tag, reading), best in reached.items():
        if reading == "own" or reading.startswith(WITHOUT):
            best = _without_child(reading, reached.get((scope, tag, "text"), {})) | best
            if all(reach.features.get("reading.without_for_element") for reach in best.values()):
                continue  # The value has an element of its own in every row.
        inside = reached.get((RouteScope("inside", option=seed_set.edge), tag, reading), ())
        if scope.kind == "above" and len(inside) == len(probes):
            continue  # Every record has the value itself.
        parts = [reach.features for reach in best.values()]
        features = min(parts, key=total) if scope.kind in ("above", "below") else average(parts)
        whole = sum(reach.location.whole for reach in best.values()) / len(best)
        features = merge(features, {"reading.any_tag": tag == ANY_TAG, "reading.needs_regexp": whole < 1})
        found.append(RouteCandidate(features, scope, tag, reading, len(best) / len(probes), whole))
    return sorted(found, key=lambda candidate: (-candidate.support, candidate.cost))


def _without_child(reading: str, by_text: dict[LabelledRow, _Reach]) -> dict[LabelledRow, _Reach]:
    """A reading that leaves a child out also serves the rows that have no such child."""
    own = _reading_name(reading)
    return {
        row: reach._replace(features={**reach.features, own: 1})
        for row, reach in by_text.items()
        if reach.location.whole
        and row.page.index.read(reach.location.element, reading)
        == row.page.index.read(reach.location.element, "text")
    }


def _readings(index: ValueIndex, location: Location, key: str) -> Iterator[Location]:
    """The readings that take in a location, with those that are the value once a child is left out."""
    for near in index.readings_near(location, key):
        yield near
        if near.reading == "text" and not near.whole and len(near.element) <= _MAX_CHILDREN:
            others = list(filter(index.text_length, near.element.iterchildren(etree.Element)))
            for name in dict.fromkeys(name for it in others[:1] + others[-1:] for name in (step(it), it.tag)):
                if squeeze(index.read(near.element, WITHOUT + name)) == key:
                    yield Location(near.element, WITHOUT + name, True)


def _ways(
    seed_set: SeedSet, row: LabelledRow, column: str
) -> Iterator[tuple[RouteScope, Location, Features]]:
    seed, labelled, index = seed_set.seeds[row], row.filled[column], row.page.index
    is_page = seed is index.view.document.root
    if is_page:
        locations = sorted(labelled.locations, key=labelled.cost)[:30]
    else:
        ranked = labelled.nearest(seed)
        locations = [location for cost, location in ranked[:6] if cost < ranked[0][0] + _LOCATION_MARGIN]
        # A group's heading is far from most of its rows, which may each repeat it in a tag.
        headings = (it for _, it in ranked if it.whole and it.element.tag in HEADING_TAGS[1:])
        locations += islice((it for it in headings if it not in locations), 1)
    for location in locations:
        key = labelled.locations[location]
        for near in _readings(index, location, key):
            reading = merge(
                _reading_features(near, index.view.document.is_xml),
                _widening_features(location, near, kind_of(labelled.items[0]) == WORDS),
                _outer_features(index, location, near),
                {
                    # A longer text may have a link, a line break or a second paragraph on the next page.
                    "reading.line_of_prose": len(key) > _PROSE_LENGTH
                    and near.reading in ("tail", "rest", "lead", "own"),
                    "reading.around_clicked_paragraph": location.element.tag == "p"
                    and labelled.pin is location.element
                    and near.element is not location.element,
                    "reading.respelt": key != labelled.keys[0],
                    "reading.outer_xml": near != location
                    and near.reading == "text"
                    and index.view.document.is_xml,
                    # One item fills its whole list, but the list is not the item.
                    "reading.list_for_item": labelled.is_list
                    and near.whole
                    and near != location
                    and near.element.tag not in ("li", "p"),
                },
            )
            if index.tree_of(near.element) != index.tree_of(seed):
                yield RouteScope(index.tree_of(near.element)), near, {**reading, "scope.other_tree": 1}
            elif is_page:
                yield (
                    RouteScope("page"),
                    near,
                    {**reading, **_detail_page_features(row, column, location.element)},
                )
            else:
                for scope, features in _scopes(seed_set, row.page, seed, near.element):
                    yield scope, near, {**reading, **features}


def _detail_page_features(row: LabelledRow, column: str, element: Element) -> Features:
    """A page's own values come early and stand together; those of related items come later."""
    index = row.page.index
    nearest = min(row.distances(element, column), default=0)
    return {
        "scope.in_teaser": is_in_teaser(element, index.view),
        "scope.linked_title": _is_linked_title(index, element),
        "scope.detail_page": 1,
        "scope.late_in_page": index.number[element] / len(index.elements),
        "scope.far_from_values": min(nearest / 12.5, 1),
    }


def _is_linked_title(index: ValueIndex, element: Element) -> bool:
    """Whether a link or a list's entry repeats the page's title, as in a trail or under "See also"."""
    around = {node.tag for node in (element, *islice(element.iterancestors(), 2))}
    if "h1" in around or around.isdisjoint(("a", "li")) or not (text := index.view.text(element)):
        return False
    titles = map(index.view.text, islice(index.view.document.root.iter("h1"), 3))
    return any(text in title and 3 * len(text) > len(title) for title in titles)


def _outer_features(index: ValueIndex, location: Location, near: Location) -> Features:
    """Of reading a box around the value's element, which on another page may hold more."""
    inner, outer = location.element, near.element
    if near.reading.startswith(WITHOUT):
        return {"reading.without_for_element": location.reading == "text" and inner is not outer}
    if near.reading != "text" or not near.whole or inner is outer or outer.tag in CELL_TAGS:
        return {}
    return {"reading.around_class": inner.tag != "a" and "class" in inner.attrib}


def _widening_features(location: Location, near: Location, is_words: bool) -> Features:
    """Of reading more of the page than the place where the value is."""
    if near.reading == "rest" and location.reading == "text":
        return {"reading.rest_for_element": 1}  # Its own element says more than what it follows.
    if near.reading == "own" and location.reading == "tail" and is_words:
        return {"reading.own_for_tail": 1}
    if near.reading != "text":
        return {}
    if near.whole and near != location and len(near.element) > 1:  # The others may have text on other pages.
        return {"reading.other_children": near.element.tag not in CELL_TAGS}
    if near.whole:  # Of elements with one text the outer is the safer, as a link may come and go.
        return {"reading.innermost": near == location}
    return {
        "reading.part_children": min(len(near.element), 6),
        "reading.part_of_outer": len(near.element) > 0 and location.reading == "text" and near != location,
    }


def _reading_name(reading: str) -> str:
    if reading.startswith(WITHOUT):
        return "reading.without_class" if "." in reading else "reading.without_tag"
    return f"reading.{reading}"


def _reading_features(location: Location, is_xml: bool) -> Features:
    if location.reading[0] != "@":
        return {
            _reading_name(name): 1
            for name in (location.reading, *_UNSEEN_TAGS & {location.element.tag})
            if name != "text"
        }
    is_link = is_xml or location.reading[1:] in LINK_ATTRIBUTES
    return {
        "reading.link" if is_link else "reading.attribute": 1,
        "reading.part_of_attribute": not location.whole,
    }


def _scopes(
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
            yield (
                RouteScope("above", anchor),
                {**features, _above_feature(seed_set, page, element, common, is_beyond): 1},
            )
            if not is_beyond:
                yield RouteScope("before", anchor), {**features, "scope.before": 1}


def _above_feature(
    seed_set: SeedSet, page: TrainingPage, element: Element, common: Element, is_beyond: bool
) -> str:
    """Looking past other seeds suits a group's heading, but would fill a record's gap from the one before."""
    count = len(seed_set.bounds[page])
    is_rare = page.index.alike_count(element) < 0.6 * count
    # A page with one group shows no difference between its heading and the page's, but the next may.
    if element.tag in HEADING_TAGS[1:] and (is_beyond or is_rare or count == 1):
        return "scope.above_heading"
    if is_beyond:
        is_heading = element.getparent() is common and element.tag not in CELL_TAGS
        return "scope.above_heading" if is_heading else "scope.above_past_seeds"
    return "scope.above_rare" if is_rare else "scope.above_common"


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
            return [*found, (Anchor(ancestor.tag, 1, name), {"scope.anchor_class": 1})]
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
        if cell in grid.rows[theirs.row][c : c + 1] and cell not in grid.rows[r]:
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
                {"scope.sibling_column": 1, "scope.from_end": bool(option)},
            )


class RouteLearner:
    def __init__(self, seed_set: SeedSet) -> None:
        self.seed_set = seed_set
        self.steps = 0
        self._scopes: dict[tuple[TrainingPage, RouteScope, str], dict[Element, list[Element]]] = {}

    def routes(
        self, candidate: RouteCandidate, column: str, rows: Sequence[LabelledRow], limit: float, exact: bool
    ) -> Iterator[ScoredRoute]:
        """The best routes of this candidate that cost less than `limit`, judged on `rows`.

        With `exact`, only those without label errors are wanted.
        """
        lines = self._lines(candidate, column, rows)
        base = Route(candidate.scope, candidate.tag, reading=candidate.reading)
        variants = [(base, [Cut("", {})])] if not candidate.needs_cut else self._cut_variants(base, lines, "")
        if candidate.needs_cut and candidate.whole_share >= 0.5:
            variants.append((base, [Cut("", {"reading.regexp_left_out": 1})]))
        if any(line.labelled and line.labelled.is_list for line in lines):
            variants = [(replace(route, nth=0), cuts) for route, cuts in variants]
            for separator in _SEPARATORS if candidate.needs_cut else ():
                variants += self._cut_variants(replace(base, separator=separator), lines, separator)
        for route, cuts in variants:
            if (left := limit - candidate.cost - cuts[0].cost) < 0:
                continue
            self.steps += _STEPS_A_SEARCH + sum(len(line.elements) for line in lines)
            found = RouteFilterSearch(
                self.seed_set.training_set,
                column,
                replace(route, regexp=cuts[0].pattern),
                lines,
                is_detail=self.seed_set.is_detail,
            ).best(left, exact)
            for rank, scored in enumerate(found):
                for cut in cuts[: 1 if rank else None]:
                    whole = scored.plus(candidate.features, cut.features)
                    yield whole._replace(route=replace(scored.route, regexp=cut.pattern))

    def _lines(
        self, candidate: RouteCandidate, column: str, rows: Sequence[LabelledRow]
    ) -> list[RowCandidates]:
        lines = {}
        for row in rows[:: len(rows) // _MAX_ROWS + 1]:
            elements, labelled = self._candidates(row, candidate.scope, candidate.tag), row.cells[column]
            lines[id(elements), labelled and labelled.keys] = RowCandidates(row, labelled, elements)
        return list(lines.values())

    def _candidates(self, row: LabelledRow, scope: RouteScope, tag: str) -> list[Element]:
        page = row.page
        if (found := self._scopes.get((page, scope, tag))) is None:
            found = self._scopes[page, scope, tag] = {}
            scopes, _ = candidates(scope, self.seed_set.frames[page], tag, PASS_ALL)
            limit = MAX_NEAREST if scope.kind in NEAREST_KINDS else _MAX_IN_SCOPE
            listed: dict[int, list[Element]] = {}
            for seed in (seed for other, seed in self.seed_set.seeds.items() if other.page is page):
                elements = scopes[self.seed_set.rank[seed]]
                if id(elements) not in listed:
                    listed[id(elements)] = list(islice(elements, limit))
                found[seed] = listed[id(elements)]
        return found[self.seed_set.seeds[row]]

    def _cut_variants(
        self, route: Route, lines: list[RowCandidates], separator: str
    ) -> list[tuple[Route, list[Cut]]]:
        """Cuts for the texts that hold the values, grouped by what they make of every candidate."""
        groups: dict[object, dict[LabelledRow, tuple[float, str, str]]] = defaultdict(dict)
        for row, labelled, elements in lines:
            if labelled is None:
                continue
            seed, index = self.seed_set.seeds[row], row.page.index
            keys = [squeeze(separator.join(labelled.keys))] if separator else labelled.spellings[0]
            for element in _holders(labelled, route.reading, elements):
                text = index.read(element, route.reading)
                if key := next((key for key in keys if next(occurrences(text, key), None)), None):
                    rank = (distance(index, seed, element) + len(text) / 100, text, key)
                    for markup in None, (index.signature(element)):
                        groups[markup][row] = min(groups[markup].get(row, rank), rank)
        cuts: dict[str, Cut] = {}
        for group in [group for group in groups.values() if len(group) == len(groups[None])][:4]:
            pairs = tuple(dict.fromkeys((text, key) for _, text, key in group.values()))
            found = learn_cuts(pairs)
            # Two forms of text, or one slip in a label, leave no cut that fits all.
            for part in () if found or len(pairs) < 3 else (pairs[::2], pairs[1::2], pairs[:2]):
                found += learn_cuts(part)[:3]
            cuts.update((cut.pattern, cut) for cut in found)
        met = ((line.row.page, element) for line in lines for element in line.elements[:200])
        texts = {page.index.read(element, route.reading)[:1000] for page, element in islice(met, 400)}
        alike: dict[object, list[Cut]] = defaultdict(list)
        for cut in sorted(cuts.values(), key=lambda cut: cut.cost):
            alike[tuple(map(bool, map(compiled(cut.pattern).search, texts)))].append(cut)
        return [(route, same[:25]) for same in list(alike.values())[:4]]


def _holders(labelled: LabelledValue, reading: str, elements: list[Element]) -> list[Element]:
    """Those of `elements` whose reading may hold the value."""
    if len(elements) <= 12:
        return elements
    locations = sorted(labelled.locations, key=labelled.cost)[:40] if len(labelled.locations) <= 200 else []
    near = (
        near
        for location in locations
        for near in labelled.index.readings_near(location, labelled.locations[location])
    )
    known = {location.element for location in near if location.reading == reading}
    return [element for element in elements if element in known] if locations else elements[:40]

"""From where a column's values stand, the routes that may reach them: scopes, tags and readings."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from lxml import etree

from scrapy_nary.learning.costs import Features, average, merge, total
from scrapy_nary.learning.route_scopes import scopes_between
from scrapy_nary.learning.seed_set import SeedSet
from scrapy_nary.learning.training_set import LabelledRow
from scrapy_nary.learning.value_index import Location, ValueIndex
from scrapy_nary.page.grid import CELL_TAGS
from scrapy_nary.page.labels import HEADING_TAGS
from scrapy_nary.page.readings import LINK_ATTRIBUTES, WITHOUT, WITHOUT_ANY
from scrapy_nary.page.signature import step
from scrapy_nary.page.teasers import is_in_teaser
from scrapy_nary.page.text import squeeze
from scrapy_nary.page.vocabulary import has_currency
from scrapy_nary.wrapper.filters import ANY_TAG
from scrapy_nary.wrapper.scopes import SECTION, RouteScope

_UNSEEN_TAGS = frozenset({"script", "title", "option"})
_PICTURE_TAGS = ("svg", "img", "picture")
_PROBES = 8

_MAX_CHILDREN = 40
_PROSE_LENGTH = 100
_LOCATION_MARGIN = 6.0  # A place this much less likely than the likeliest is another record's.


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


_Reached = dict[tuple[RouteScope, str, str], dict[LabelledRow, _Reach]]  # By scope, tag and reading.


def route_candidates(seed_set: SeedSet, column: str, rows: Sequence[LabelledRow]) -> list[RouteCandidate]:
    """Candidates that reach the column's value in `rows`: those that reach most first, then the cheapest."""
    probes = list(dict.fromkeys([*rows[:2], *rows[:: len(rows) // _PROBES + 1], rows[-1]]))
    reached: _Reached = defaultdict(dict)
    for row in probes:
        for scope, location, features in _ways(seed_set, row, column):
            reach = _Reach(location, total(features), features)
            for tag in location.element.tag, ANY_TAG:
                best = reached[scope, tag, location.reading]
                if row not in best or reach.rank < best[row].rank:
                    best[row] = reach
    found = []
    for (scope, tag, reading), best in _with_all_left_out(reached).items():
        if reading == "own" or reading.startswith(WITHOUT):
            best = _without_child(reading, reached.get((scope, tag, "text"), {})) | best
            if all(reach.features.get("reading.beside_element") for reach in best.values()):
                continue  # The value has an element of its own in every row.
        inside = reached.get((RouteScope("inside", option=seed_set.edge), tag, reading), ())
        if scope.kind == "above" and len(inside) == len(probes):
            continue  # Every record has the value itself.
        if not scope.option and len(reached.get((replace(scope, option=SECTION), tag, reading), ())) == len(
            best
        ):
            continue  # A subheading does not reach into a section that has none.
        parts = [reach.features for reach in best.values()]
        features = min(parts, key=total) if scope.kind in ("above", "below") else average(parts)
        whole = sum(reach.location.whole for reach in best.values()) / len(best)
        features = merge(features, {"reading.any_tag": tag == ANY_TAG, "reading.needs_regexp": whole < 1})
        found.append(RouteCandidate(features, scope, tag, reading, len(best) / len(probes), whole))
    return sorted(found, key=lambda candidate: (-candidate.support, candidate.cost))


def _with_all_left_out(reached: _Reached) -> _Reached:
    """Rows have different things in or around their values. One reading leaves them all out."""
    merged: _Reached = {}
    groups: dict[tuple[RouteScope, str], list[tuple[LabelledRow, _Reach]]] = defaultdict(list)
    for (scope, tag, reading), best in reached.items():
        if reading.startswith(WITHOUT_ANY):
            groups[scope, tag] += best.items()
        else:
            merged[scope, tag, reading] = best
    for (scope, tag), pairs in groups.items():
        pairs.sort(key=lambda pair: -pair[1].cost)
        readings = (it.location.reading.removeprefix(WITHOUT_ANY) for it in dict(pairs).values())
        steps = sorted({name for it in readings for name in it.split()})
        best = {
            row: it._replace(features={**it.features, "reading.left_out": len(steps)}) for row, it in pairs
        }
        if len(steps) > 1 or reached.get((scope, tag, WITHOUT + steps[0]), {}).keys() != best.keys():
            merged[scope, tag, WITHOUT_ANY + " ".join(steps)] = best
    return merged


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
            if reading := index.reading_without(near.element, key):
                yield Location(near.element, reading, True)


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
    shown = [it for it in locations if _is_shown(index, it, labelled.locations[it], is_page)]
    for location in locations:
        key = labelled.locations[location]
        for near in _readings(index, location, key):
            cuts_box = not near.whole and near.element is not location.element
            reading = merge(
                _reading_features(near, index.view.document.is_xml),
                _widening_features(location, near),
                _copy_features(index, near, is_page) if shown and (location not in shown or cuts_box) else {},
                {
                    # A longer text may have a link, a line break or a second paragraph on the next page.
                    "reading.line_of_prose": len(key) > _PROSE_LENGTH
                    and near.reading in ("tail", "rest", "lead", "own"),
                    "reading.section_of_prose": len(key) > _PROSE_LENGTH
                    and (near.reading, near.whole, location.reading) == ("section", True, "text"),
                    "reading.around_clicked_paragraph": location.element.tag == "p"
                    and labelled.pin is location.element
                    and near.element is not location.element,
                    "reading.around_price": is_page
                    and labelled.pin is not None
                    and near.element in labelled.pin.iterancestors()
                    and has_currency(key),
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
                # A page's own values come early, and those of related items later.
                late = index.number[near.element] / len(index.elements)
                yield RouteScope("page"), near, {**reading, "scope.late_in_page": late}
            else:
                for scope, features in scopes_between(seed_set, row.page, seed, near.element):
                    yield scope, near, {**reading, **features}


def _is_shown(index: ValueIndex, location: Location, key: str, is_page: bool) -> bool:
    """Whether a reader sees the value there by itself, but for a comma or the like."""
    if index.is_hidden(location) or location.element.tag in _UNSEEN_TAGS:
        return False
    if is_page and is_in_teaser(location.element, index.view):
        return False
    return location.whole or squeeze(index.read(location.element, location.reading)).strip(",;·|") == key


def _copy_features(index: ValueIndex, location: Location, is_page: bool) -> Features:
    """Of reading a copy of a value that the page shows. Users label what they see, and copies differ from it:
    8 for 8.0, 0 for none, or nothing where a picture is missing."""
    if not index.is_hidden(location):
        return {"reading.part_for_shown": is_page and not location.whole and location.element.tag != "h1"}
    return {"reading.hidden_for_shown": is_page, "reading.picture_for_shown": location.element.tag == "img"}


def _widening_features(location: Location, near: Location) -> Features:
    """Of reading more of the page than the place where the value is, which on another page may hold more."""
    inner, outer = location.element, near.element
    if near == location or outer.tag in CELL_TAGS:
        return {"reading.innermost": near == location and near.reading == "text"}  # A link may come and go.
    if near.reading != "text":
        name = "around_link" if inner.tag == "a" and near.reading.startswith(WITHOUT) else "beside_element"
        return {
            f"reading.{name}": inner is not outer and (location.reading == "text" or near.reading == "own")
        }
    if not near.whole:
        return {"reading.part_of_outer": location.reading == "text"}
    return {
        "reading.other_children": sum(it.tag not in _PICTURE_TAGS for it in outer) > 1,
        "reading.around_class": "a" not in (inner.tag, outer.tag) and "class" in inner.attrib,
    }


def _reading_name(reading: str) -> str:
    if reading.startswith(WITHOUT_ANY):
        return "reading.without_any"
    if reading.startswith(WITHOUT):
        return "reading.without_class" if "." in reading else "reading.without_tag"
    return f"reading.{reading}"


def _reading_features(location: Location, is_xml: bool) -> Features:
    if location.reading == "source-lines" and location.element.tag == "pre":
        return {}  # These are the lines that a reader sees.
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

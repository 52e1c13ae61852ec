"""Making routes of a candidate: its cuts, its separators and its filters."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from scrapy_nary.learning.regexps import Cut, by_content, learn_cuts
from scrapy_nary.learning.route_candidates import RouteCandidate
from scrapy_nary.learning.route_filter import MAX_NEAREST, RouteFilterSearch, RowCandidates, ScoredRoute
from scrapy_nary.learning.seed_set import SeedSet
from scrapy_nary.learning.training_set import LabelledRow, LabelledValue, TrainingPage, distance
from scrapy_nary.learning.value_index import occurrences
from scrapy_nary.page.document import Element
from scrapy_nary.page.text import squeeze
from scrapy_nary.wrapper.filters import PASS_ALL
from scrapy_nary.wrapper.routes import compiled
from scrapy_nary.wrapper.rules import Route
from scrapy_nary.wrapper.scopes import NEAREST_KINDS, RouteScope, candidates

_SEPARATORS = (",", ";", "|", "/", "·", "•", ">", "、", "，", " ")
_MAX_IN_SCOPE = 3000
_MAX_ROWS = 60
_TEMPLATE_TEXTS = 8  # A word in so many different texts is no content, though a column has them whole.
_STEPS_A_SEARCH = 500  # What a search for a filter takes, however few its candidates.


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
            data = self.seed_set.training_set.data if len(pairs) < _TEMPLATE_TEXTS else ()
            cuts.update((cut.pattern, by_content(cut, data)) for cut in found)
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

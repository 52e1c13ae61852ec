"""Turning a proposal into routes: its candidates, and the cuts that its values need."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from scrapy_nary.learning.cuts import Cut, learn_cuts
from scrapy_nary.learning.index import occurrences
from scrapy_nary.learning.layout import MAX_NEAREST, Layout, Line, Scored
from scrapy_nary.learning.proposals import Proposal, Seeding
from scrapy_nary.learning.study import LabelledRow, StudyPage, Wanted, distance
from scrapy_nary.page.document import Element
from scrapy_nary.page.text import squeeze
from scrapy_nary.wrapper.filters import PASS_ALL
from scrapy_nary.wrapper.following import compiled
from scrapy_nary.wrapper.rules import Route
from scrapy_nary.wrapper.scopes import NEAREST_KINDS, Scope, candidates

_SEPARATORS = (",", ";", "|", "/", "·", "•", ">", "、", "，", " ")
_MAX_CANDIDATES = 3000
_MAX_ROWS = 60


class RouteLearner:
    def __init__(self, seeding: Seeding) -> None:
        self.seeding = seeding
        self._scopes: dict[tuple[StudyPage, Scope, str], dict[Element, list[Element]]] = {}

    def routes(
        self, proposal: Proposal, column: str, rows: Sequence[LabelledRow], limit: float
    ) -> Iterator[Scored]:
        """The best routes of this proposal that cost less than `limit`, judged on `rows`."""
        lines = self._lines(proposal, column, rows)
        base = Route(proposal.scope, proposal.tag, reading=proposal.reading)
        variants = [(base, [Cut(0.0, "")])] if not proposal.needs_cut else self._cut_variants(base, lines, "")
        if proposal.needs_cut and proposal.whole_share >= 0.5:
            variants.append((base, [Cut(-1.0, "")]))
        if any(line.wanted and line.wanted.is_list for line in lines):
            variants = [(replace(route, nth=0), cuts) for route, cuts in variants]
            for separator in _SEPARATORS if proposal.needs_cut else ():
                variants += self._cut_variants(replace(base, separator=separator), lines, separator)
        for route, cuts in variants:
            if (left := limit - proposal.cost - cuts[0].cost) < 0:
                continue
            found = Layout(self.seeding.study, column, replace(route, cut=cuts[0].pattern), lines).best(left)
            for rank, scored in enumerate(found):
                for cut in cuts[: 1 if rank else None]:
                    cost = proposal.cost + scored.cost + cut.cost
                    yield scored._replace(cost=cost, route=replace(scored.route, cut=cut.pattern))

    def _lines(self, proposal: Proposal, column: str, rows: Sequence[LabelledRow]) -> list[Line]:
        lines = {}
        for row in rows[:: len(rows) // _MAX_ROWS + 1]:
            elements, wanted = self._candidates(row, proposal.scope, proposal.tag), row.cells[column]
            lines[id(elements), wanted and wanted.keys] = Line(row, wanted, elements)
        return list(lines.values())

    def _candidates(self, row: LabelledRow, scope: Scope, tag: str) -> list[Element]:
        page = row.page
        if (found := self._scopes.get((page, scope, tag))) is None:
            found = self._scopes[page, scope, tag] = {}
            scopes, _ = candidates(scope, self.seeding.frames[page], tag, PASS_ALL)
            limit = MAX_NEAREST if scope.kind in NEAREST_KINDS else _MAX_CANDIDATES
            listed: dict[int, list[Element]] = {}
            for seed in (seed for other, seed in self.seeding.seeds.items() if other.page is page):
                elements = scopes[self.seeding.rank[seed]]
                if id(elements) not in listed:
                    listed[id(elements)] = list(islice(elements, limit))
                found[seed] = listed[id(elements)]
        return found[self.seeding.seeds[row]]

    def _cut_variants(self, route: Route, lines: list[Line], separator: str) -> list[tuple[Route, list[Cut]]]:
        """Cuts for the texts that hold the values, grouped by what they make of every candidate."""
        groups: dict[object, dict[LabelledRow, tuple[float, str, str]]] = defaultdict(dict)
        for row, wanted, elements in lines:
            if wanted is None:
                continue
            seed, index = self.seeding.seeds[row], row.page.index
            keys = [squeeze(separator.join(wanted.keys))] if separator else wanted.spellings[0]
            for element in _holders(wanted, route.reading, elements):
                text = index.read(element, route.reading)
                if key := next((key for key in keys if next(occurrences(text, key), None)), None):
                    rank = (distance(index, seed, element) + len(text) / 100, text, key)
                    for markup in None, (index.path(element), element.get("class")):
                        groups[markup][row] = min(groups[markup].get(row, rank), rank)
        cuts: dict[str, float] = {}
        for group in [group for group in groups.values() if len(group) == len(groups[None])][:4]:
            pairs = tuple(dict.fromkeys((text, key) for _, text, key in group.values()))
            found = learn_cuts(pairs)
            # Two forms of text, or one slip in a label, leave no cut that fits all.
            for part in () if found or len(pairs) < 3 else (pairs[::2], pairs[1::2], pairs[:2]):
                found += learn_cuts(part)[:3]
            cuts.update((pattern, cost) for cost, pattern in found)
        met = ((line.row.page, element) for line in lines for element in line.elements[:200])
        texts = {page.index.read(element, route.reading)[:1000] for page, element in islice(met, 400)}
        alike: dict[object, list[Cut]] = defaultdict(list)
        for pattern, cost in sorted(cuts.items(), key=lambda pair: pair[1]):
            alike[tuple(map(bool, map(compiled(pattern).search, texts)))].append(Cut(cost, pattern))
        return [(route, same[:25]) for same in list(alike.values())[:4]]


def _holders(wanted: Wanted, reading: str, elements: list[Element]) -> list[Element]:
    """Those of `elements` whose reading may hold the value."""
    if len(elements) <= 12:
        return elements
    spots = sorted(wanted.spots, key=wanted.cost)[:40] if len(wanted.spots) <= 200 else []
    near = (near for spot in spots for near in wanted.index.readings_near(spot, wanted.spots[spot]))
    known = {spot.element for spot in near if spot.reading == reading}
    return [element for element in elements if element in known] if spots else elements[:40]

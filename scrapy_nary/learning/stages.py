"""Choosing a column's routes, by their cost and by what they make of the rows that are not labelled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from scrapy_nary.learning.cuts import WORD_IN_CUT
from scrapy_nary.learning.features import is_about_text, is_naming, is_positional
from scrapy_nary.learning.proposals import Seeding, propose
from scrapy_nary.learning.routes import TELLING_TAGS, RouteLearner, Scored
from scrapy_nary.learning.study import LabelledRow
from scrapy_nary.page.document import Element
from scrapy_nary.wrapper.extraction import Hit, follow
from scrapy_nary.wrapper.filters import ANY_TAG, Test
from scrapy_nary.wrapper.kinds import WORDS, fits, kind_of
from scrapy_nary.wrapper.rules import Route, Stage, Value, is_open_cut
from scrapy_nary.wrapper.scopes import NEAREST_KINDS

_MARGIN = 3.0  # A route that costs this much more than the best is still a good one.
_MAX_ROUTES = 3
_MAX_SPARES = 3
_MAX_EXTRA_ROUTE_COST = 7.0
_MAX_UNLABELLED = 120
_FAULTY = 9.0  # About what the cheapest route costs that gets a labelled row wrong.
_HOPELESS = 30.0

Results = dict[Element, Hit | None]


@dataclass(frozen=True)
class LearntStage:
    """`rivals` reproduce the labels nearly as cheaply as the chosen route."""

    stage: Stage
    cost: float
    rivals: tuple[Route, ...] = ()
    vague: bool = False


class StageLearner:
    def __init__(self, seeding: Seeding, *, quick: bool) -> None:
        self.seeding, self.quick = seeding, quick
        self.learner = RouteLearner(seeding)
        self.kinds = {
            column: {
                kind_of(row.filled[column].items[0]) for row in seeding.study.sample if column in row.filled
            }
            for column in seeding.study.columns
        }
        labelled = set(seeding.seeds.values())
        self.asked = {}
        for page, seeds in seeding.bounds.items():
            step = len(seeds) // _MAX_UNLABELLED + 1
            self.asked[page] = [n for n, seed in enumerate(seeds) if seed in labelled or not n % step]
        self._results: dict[Route, Results] = {}

    def learn(self, column: str) -> LearntStage:
        rows = [row for row in self.seeding.seeds if column in row.cells]
        if not (ranked := self._rank(column, rows)):
            return LearntStage(Stage(()), _HOPELESS)
        routes, cost = self._cover(column, rows, ranked[0])
        if routes[0].reading == "tail" and not routes[0].cut and self.kinds[column] == {WORDS}:
            whole_line = replace(routes[0], reading="rest")  # Words may go on in bold type or in a link.
            routes[0] = (
                whole_line if self._agrees_on_labels(whole_line, self.results(routes[0])) else routes[0]
            )
        results = self.results(routes[0])
        labelled = (results[seed] for seed in self.seeding.seeds.values())
        kinds = self.kinds[column] | {kind_of(hit[0]) for hit in labelled if hit and isinstance(hit[0], str)}
        good = [
            scored for scored in ranked[1:] if not scored.faults and scored.cost < ranked[0].cost + _MARGIN
        ]
        shared = self._is_shared(routes[0]) or routes[0].scope.kind in ("above", "below")
        foreign = set().union(*self.kinds.values()) - kinds if _may_slip(routes[0]) else set()
        # Where labels show gaps, a gap is no cause for doubt, unless the route could slip into it.
        is_optional = any(row.cells[column] is None for row in rows)
        is_settled = (
            is_optional and routes[0].scope.kind != "page" and not _may_slip(replace(routes[0], cut=""))
        )
        spares = () if is_settled else self._spares(routes[0], good, WORDS in kinds)
        stage = Stage(tuple(routes), spares, tuple(sorted(kinds)), tuple(sorted(foreign)), shared)
        rivals = tuple(scored.route for scored in good if scored.cost < ranked[0].cost + 1.8)
        return LearntStage(stage, cost, rivals, ranked[0].vague)

    def _cover(self, column: str, rows: Sequence[LabelledRow], best: Scored) -> tuple[list[Route], float]:
        """Where one route cannot serve every row: one before it for the rows that it gets wrong, as with
        a sale price or a lazy image, and others after it for those that it misses."""
        routes, cost = [best.route], best.cost
        if wrong := [
            row
            for row in rows
            if self._value(best.route, row) and not self._is_right(best.route, row, column)
        ]:
            for scored in self._rank(column, wrong, _MAX_EXTRA_ROUTE_COST):
                answered = (row for row in rows if self._value(scored.route, row))
                if (
                    not scored.faults
                    and _is_plain(scored.route)
                    and all(self._is_right(scored.route, row, column) for row in answered)
                ):
                    routes, cost = [scored.route, best.route], cost + scored.cost - 9
                    break
        while len(routes) < _MAX_ROUTES:
            rows = [row for row in rows if not any(self._value(route, row) for route in routes)]
            more = self._rank(column, rows, _MAX_EXTRA_ROUTE_COST + 9)
            if not more or more[0].cost > _MAX_EXTRA_ROUTE_COST + 9 * bool(more[0].faults):
                break
            routes.append(more[0].route)
            cost += more[0].cost - 8
        return routes, cost

    def _value(self, route: Route, row: LabelledRow) -> Value | None:
        hit = self.results(route)[self.seeding.seeds[row]]
        return hit and hit[0]

    def _is_right(self, route: Route, row: LabelledRow, column: str) -> bool:
        value, wanted = self._value(route, row), row.cells[column]
        return value is None if wanted is None else wanted.is_value(value)

    def results(self, route: Route) -> Results:
        if (results := self._results.get(route)) is None:
            results = self._results[route] = {}
            for page, seeds in self.seeding.bounds.items():
                asked = self.asked[page]
                results.update(
                    zip(
                        (seeds[n] for n in asked),
                        follow(route, self.seeding.frames[page], asked),
                        strict=True,
                    )
                )
        return results

    def _rank(self, column: str, rows: Sequence[LabelledRow], limit: float = _HOPELESS) -> list[Scored]:
        if not (filled := [row for row in rows if column in row.filled]):
            return []
        found: list[Scored] = []
        best, tried = limit, 0
        for proposal in propose(self.seeding, column, filled):
            margin = 0.0 if best > _FAULTY else 1.0 if self.quick or tried >= 8 else _MARGIN
            floor = proposal.cost + (0 if proposal.support == 1 else 18 - 14 * proposal.support)
            if floor + 0.5 > best + margin or tried >= (8 if self.quick else 20):
                continue
            tried += 1
            scored = list(self.learner.routes(proposal, column, rows, best + margin))
            scored = [self._weigh(each, column, rows) for each in scored if each.cost < best + margin]
            found += scored
            best = min([best, *(each.cost for each in scored)])
        found.sort(key=lambda scored: scored.cost)
        found = sorted([*map(self._mind_rivals, found[:10]), *found[10:]], key=lambda scored: scored.cost)
        if found and self._is_shared(found[0].route):
            # Labels may agree by chance, so a route that gives most rows a value of their own comes first.
            near = (scored for scored in found if not scored.faults and scored.cost < found[0].cost + _MARGIN)
            own = (scored for scored in near if self._is_likelier(scored.route, found[0].route, filled))
            return list(dict.fromkeys([*islice(own, 1), *found]))
        return found

    def _is_shared(self, route: Route) -> bool:
        elements = [hit[1] for hit in self.results(route).values() if hit]
        return len(set(elements)) < len(elements)

    def _is_likelier(self, own: Route, shared: Route, rows: Sequence[LabelledRow]) -> bool:
        if self._is_shared(own):
            return False
        hits = list(self.results(own).values())
        elements = [hit[1] for row in rows if (hit := self.results(shared)[self.seeding.seeds[row]])]
        has_copies = len(set(elements)) < len(elements)
        is_close = own.scope.kind in ("self", "inside", "after") and shared.scope.kind in ("page", "within")
        return has_copies or is_close or hits.count(None) < 0.35 * len(hits)

    def _mind_rivals(self, scored: Scored) -> Scored:
        """A filter that lets two values by in an unlabelled row may be taking the wrong one."""
        route = scored.route
        if scored.vague or route.nth != 1 or route.scope.kind in ("self", *NEAREST_KINDS):
            return scored
        firsts, seconds = self.results(route), self.results(replace(route, nth=2))
        count = sum(
            bool(hit and (first := firsts[seed]) and hit[0] != first[0]) for seed, hit in seconds.items()
        )
        return scored._replace(cost=scored.cost + 1.2 + count / len(firsts), vague=True) if count else scored

    def _weigh(self, scored: Scored, column: str, rows: Sequence[LabelledRow]) -> Scored:
        """Run the route for real. A null where no label says so is a little suspect, another column's value very."""
        results, seeds = self.results(scored.route), self.seeding.seeds
        values = {seed: hit and hit[0] for seed, hit in results.items()}
        faults = sum(not self._is_right(scored.route, row, column) for row in rows)
        cost = scored.cost + (9 if faults and not scored.faults else 0)
        if scored.route.cut:  # The more text around the value, the more ways for a cut to go wrong.
            hits = ((row.page.index, hit) for row in rows[:10] if (hit := results[seeds[row]]))
            extra = [len(index.read(hit[1], scored.route.reading)) - len(str(hit[0])) for index, hit in hits]
            cost += min(max(sum(extra) / max(len(extra), 1) - 20, 0) / 60, 2.5)
        for seed in seeds.values():
            values.pop(seed, None)
        if values:
            others = {kind for name, kinds in self.kinds.items() if name != column for kind in kinds}
            strange = [v for v in values.values() if isinstance(v, str) and not fits(v, self.kinds[column])]
            foreign = (
                sum(fits(value, others) for value in strange) if _may_slip(scored.route, cells=False) else 0
            )
            nulls = sum(value is None for value in values.values())
            is_optional = any(row.cells[column] is None for row in rows)
            cost += (0.4 + 2.5 * nulls / len(values)) * (0.3 if is_optional else 1) if nulls else 0
            cost += 1.5 + 4 * foreign / len(values) if foreign else 0
            is_loose_cut = scored.route.cut and not any(
                test.property == "label" for test in scored.route.filter[0]
            )
            cost += (0.9 if is_loose_cut else 0.2) + 1.5 * len(strange) / len(values) if strange else 0
        return scored._replace(cost=cost, faults=faults)

    def _spares(self, first: Route, good: Sequence[Scored], is_words: bool) -> tuple[Route, ...]:
        """Other routes to the same values, which do not fail for the same reasons and cannot take a neighbour."""
        mine, spares = self.results(first), []
        for scored in sorted(good, key=lambda scored: any(map(is_positional, scored.route.filter[0]))):
            route = scored.route
            if (
                scored.vague
                or route.tag == ANY_TAG
                or any(_is_narrower(route, other) for other in (first, *spares))
            ):
                continue
            if first.scope.kind == "self" and not first.cut and first.reading == "text":
                break
            if route.reading == "source-lines":
                continue
            if WORD_IN_CUT.search(first.cut) and route.cut and not WORD_IN_CUT.search(route.cut):
                continue  # A word says which figure is meant, as in "2 beds, 1 bath".
            if (route.cut and not first.cut and route.scope.kind not in ("page", "json")) or any(
                test.property.endswith("word") for test in route.filter[0]
            ):
                continue  # "Weight" is a word of "Shipping weight" too.
            if not _is_safe(route, is_words, self._is_xml) and (
                spares or _is_safe(first, True, self._is_xml)
            ):
                continue
            if route.scope.kind in ("above", "below", "page") and first.scope.kind not in (
                "above",
                "below",
                "page",
            ):
                continue
            theirs = self.results(route)
            if all(hit[0] == other[0] for seed, hit in mine.items() if hit and (other := theirs[seed])):
                spares.append(route)
            if len(spares) == _MAX_SPARES:
                break
        if any(test[:2] == ("self", "class") and not test.negated for test in first.filter[0]):
            untagged = replace(first, tag=ANY_TAG)
            if first.scope.kind != "page" and first.tag != ANY_TAG and self._agrees_on_labels(untagged, mine):
                spares.append(untagged)
        return tuple(dict.fromkeys([*spares, *self._by_place(first)]))

    def _by_place(self, first: Route) -> list[Route]:
        """For a table that words a header anew: the column's old place, if the table is as wide as before
        or the new header has the old one in it."""
        header = next((t for t in first.filter[0] if t[:2] == ("self", "header") and not t.negated), None)
        hits = ((row.page.view, self.results(first)[seed]) for row, seed in self.seeding.seeds.items())
        slots = [slot for view, hit in hits if hit and (slot := view.slot(hit[1]))]
        if header is None or len({slot[2] for slot in slots}) != 1:
            return []
        tests = [test for test in first.filter[0] if test != header]
        tests += [
            Test("self", "table-header", header.value, True),
            Test("self", "column", str(slots[0][2] + 1)),
        ]
        widths = sorted({len(slot[0].headers) for slot in slots})
        others = set.intersection(*({text for texts in slot[0].headers for text in texts} for slot in slots))
        clauses = [(*tests, Test("self", "header-part", header.value))]
        for other in sorted(others - {header.value})[: 2 * (len(widths) == 1)]:
            clauses.append(
                (*tests, Test("self", "table-width", str(widths[0])), Test("self", "table-header", other))
            )
        return [replace(first, filter=tuple(clauses))]

    def _agrees_on_labels(self, route: Route, others: Results) -> bool:
        results = self.results(route)
        return all(
            (results[seed] or [0])[0] == (others[seed] or [0])[0] for seed in self.seeding.seeds.values()
        )

    @property
    def _is_xml(self) -> bool:
        return all(page.view.document.is_xml for page in self.seeding.bounds)


def _is_plain(route: Route) -> bool:
    return route.nth == 1 and not any(
        is_positional(t) or is_about_text(t) for clause in route.filter for t in clause
    )


def _may_slip(route: Route, *, cells: bool = True) -> bool:
    """Whether a gap in a record could make the route take a neighbour's value. A table seldom drops `cells`."""
    steady = (is_naming(test) or (test.property == "column" and not cells) for test in route.filter[0])
    return bool(route.cut) or not any(steady)


def _is_safe(route: Route, is_words: bool, is_xml: bool) -> bool:
    """Whether the route finds its value by what it is. The kind of a value can tell that, unless it is words."""
    tests = [test for clause in route.filter for test in clause]
    if route.nth > 1 or any(map(is_positional, tests)):
        return False
    if route.scope.kind == "self" or is_xml or route.scope.kind == "json" or route.tag in TELLING_TAGS:
        return True
    if any(is_naming(test) and test.axis == "self" and "heading" not in test.property for test in tests):
        return True
    if any(is_naming(test) and test.axis == "parent" for test in tests) and not is_words:
        return True
    return not is_words and route.scope.kind != "page" and (bool(route.cut) or any(map(is_about_text, tests)))


def _is_narrower(route: Route, other: Route) -> bool:
    """Whether `route` finds nothing where `other` does not."""
    is_alike = (route.tag, route.reading, bool(route.cut)) == (other.tag, other.reading, bool(other.cut))
    if route.cut != other.cut and is_alike:
        return is_open_cut(route.cut) == is_open_cut(other.cut)
    if other.scope.kind == "self":
        return route.tag == other.tag and route.reading == other.reading
    return is_alike and set(other.filter[0]) <= set(route.filter[0])

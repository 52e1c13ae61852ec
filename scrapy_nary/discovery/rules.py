"""Turning records and fields into a wrapper's rules."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from scrapy_nary.alignment.fields import Field, FieldValue, is_among_figures
from scrapy_nary.alignment.records import RecordSet
from scrapy_nary.alignment.site import without_ids
from scrapy_nary.discovery.filters import FilterSearch, cost
from scrapy_nary.page.document import Element
from scrapy_nary.page.index import PageIndex
from scrapy_nary.page.kinds import kind_of
from scrapy_nary.page.labels import as_label
from scrapy_nary.page.readings import flat_reader
from scrapy_nary.page.signature import signature, step
from scrapy_nary.page.text import squeeze
from scrapy_nary.wrapper.anchors import Anchor
from scrapy_nary.wrapper.filters import PASS_ALL, Clause, Test, parent_of
from scrapy_nary.wrapper.routes import follow, value_reader
from scrapy_nary.wrapper.rules import Route, Seed, Stage
from scrapy_nary.wrapper.scopes import NEAREST_KINDS, Frame, RouteScope, candidates

_RIGHT = 0.8  # The share of a field that its rule must reproduce.
_MAX_COST = 8.0  # Of a filter. Each value that it fits allows a little more.
_MAX_RECORDS = 300
_MAX_KINDS = 12
_HEADER_LENGTH = 30  # Characters.
_MAX_TAGS = 3  # A name may be a link in some records, and not in others.


class RuleWriter:
    """Writes the rules for one set of records."""

    def __init__(self, search: FilterSearch, records: RecordSet) -> None:
        self.search, self.site, self.records = search, search.site, records
        self.numbers: dict[PageIndex, list[int]] = defaultdict(list)
        for number, record in enumerate(records.records):
            self.numbers[record.page].append(number)
        self._items: dict[tuple[Element, ...], set[Element]] = {}
        self.frames = {
            page: Frame(page.view, [records.records[n].seed for n in numbers])
            for page, numbers in self.numbers.items()
        }

    def seed(self, tests: Collection[Test] = ()) -> Seed:
        """`tests` keep out what looks like a record and is none."""
        if self.records.layout == "detail":
            return Seed()
        tree = self.records.tree
        tag = Counter(record.seed.tag for record in self.records.records).most_common(1)[0][0]
        seeds = [record.seed for record in self.records.records if record.seed.tag == tag]
        wanted = set(seeds)
        others = [it for page in self.site.pages for it in page.view.tree(tree).iter(tag) if it not in wanted]
        if self.records.layout != "flat":  # An empty element gives no row.
            others = list(filter(self.site.text_count, others))
        if self.records.layout in ("list", "flat"):
            places = {(parent_of(it), self._kind_of(it)) for it in seeds}
            firsts = {parent_of(it): it for it in reversed(seeds)}
            others = [
                it
                for it in others
                if not self._kind_of(it)
                or (parent_of(it), self._kind_of(it)) not in places
                or self._may_head(it, firsts[parent_of(it)])
            ]
        for test in tests:
            others = self.search.passing(test, others)
        clauses = (
            self.search.clause(some, others, may_lose=False)[0] or self._plainest(some)
            for some in self._sorts(seeds, others)
        )
        return Seed(tag, tuple((*it, *sorted(tests)) for it in clauses), tree)

    def _sorts(self, seeds: list[Element], others: Sequence[Element]) -> list[list[Element]]:
        """Lead stories with none of the records' classes get a clause of their own."""
        usual = Counter(map(self.site.marks, seeds)).most_common(1)[0][0]
        leads = [it for it in seeds if usual.isdisjoint(self.site.marks(it))]
        if not (others and 0 < len(leads) <= min(len(self.site.pages), len(seeds) / 3)):
            return [seeds]
        return [[it for it in seeds if it not in leads], leads]

    def _may_head(self, element: Element, first: Element) -> bool:
        """Whether it stands before the first record, and lacks the figures and long texts of one."""
        page, texts = self.site.page_of[element], self.site.texts(element)
        is_full = len(texts) > 2 and max(map(len, texts)) > _HEADER_LENGTH and element.tag != "tr"
        return page.number[element] < page.number[first] and not (
            is_full and any(map(str.isdigit, "".join(texts)))
        )

    def _kind_of(self, element: Element) -> object:
        """An element among the records that is of their kind is one too, though its content is unusual."""
        if element.tag == "tr":
            return tuple(it.tag for it in element) if len(element) > 2 else None
        is_named = element.tag in ("li", "article", "dt") or self.site.page_of[element].view.document.is_xml
        marks = self.site.marks(element)
        return without_ids(marks) or is_named or marks

    def stage(self, field: Field) -> Stage | None:
        """None if no rule gives the field's values."""
        by_tag: dict[str, dict[int, FieldValue]] = defaultdict(dict)
        for number, cell in field.cells.items():
            by_tag[cell.element.tag][number] = cell
        routes: list[Route] = []
        share = 0.0
        for cells in sorted(by_tag.values(), key=len, reverse=True)[:_MAX_TAGS]:
            route, _ = max(self._routes(replace(field, cells=cells)), key=lambda it: it[1])
            is_contrived = sum(map(cost, route.filter[0])) > _MAX_COST + len(cells) / 2
            if not is_contrived and (more := self._agreement([*routes, route], field)) > share:
                routes, share = [*routes, route], more
        if share < _RIGHT:
            return None
        is_shared = self.records.layout != "detail" and field.relation in (
            "within",
            "above",
            "page",
            "row",
            "up",
        )
        return Stage(tuple(routes), kinds=_kinds(field), shared=is_shared)

    def part_stage(self, part: Field, whole: Stage) -> Stage:
        """Reads what the rule of the whole text does, and cuts it."""
        return replace(
            whole, routes=tuple(replace(it, regexp=part.regexp) for it in whole.routes), kinds=_kinds(part)
        )

    def list_stage(self, field: Field) -> Stage | None:
        """For a text that is only a row of like, short items, such as tags: a rule that gives their list."""
        if not field.is_prose or field.relation not in ("inside", "page"):
            return None
        cells = {n: cell for n, cell in field.cells.items() if as_label(cell.value) != as_label(field.label)}
        lists = {number: self._list_in(cell) for number, cell in cells.items()}
        wanted = [it for some in lists.values() for it in some]
        if (
            not wanted
            or not all(lists.values())
            or len(wanted) < 1.3 * len(lists)
            or len(set(map(step, wanted))) > 1
        ):
            return None
        if wanted[0].tag == "p" or sum(self.site.text(it)[0].isalpha() for it in wanted) < 0.8 * len(wanted):
            return None
        route = self._route_to_all(field, wanted)
        return Stage((route,)) if route else None

    def paragraphs_stage(self, field: Field) -> Stage | None:
        """For the first of several paragraphs with no element around them alone: a rule that joins them."""
        if field.relation not in ("inside", "page") or field.reading != "text" or field.regexp:
            return None
        wanted = [*(it.element for it in field.cells.values()), *field.items]
        if not field.items or any(it.tag != "p" for it in wanted):
            return None
        route = self._route_to_all(field, wanted)
        return Stage((replace(route, joined=True),)) if route else None

    def _route_to_all(self, field: Field, wanted: Sequence[Element]) -> Route | None:
        route = Route(RouteScope(field.relation), wanted[0].tag, nth=0)
        own = set(wanted)
        pools = self._pools(route).values()
        others = [it for pool in pools for it in pool if it not in own and self.site.text_count(it)]
        clause, left = self.search.clause(wanted, others, may_lose=False)
        if left or sum(map(cost, clause)) > _MAX_COST:
            return None
        return replace(route, filter=(clause or self._plainest(wanted),))

    def _list_in(self, cell: FieldValue) -> list[Element]:
        """The children, if they have all of the value, and one text each."""
        items = [it for it in self.site.children(cell.element) if self.site.text_count(it) == 1]
        return items if squeeze("".join(map(self.site.text, items))) == squeeze(cell.value) else []

    def _routes(self, field: Field) -> Iterator[tuple[Route, float]]:
        """Routes with the share of the field that each gets right, until one is exact."""
        tag = field.first.element.tag
        for scope in self._scopes(field):
            plain = Route(scope, tag, PASS_ALL, field.reading, field.regexp)
            if field.line and tag == "br":
                route = replace(plain, nth=field.line.nth, joined=not field.line.nth)
                yield route, self._agreement([route], field)
                return
            trusts = (True, False) if field.label and self.records.layout == "detail" else (False,)
            for route in (it for trust in trusts for it in self._filtered(field, plain, trusts_label=trust)):
                yield route, (share := self._agreement([route], field))
                if share == 1:
                    return

    def _scopes(self, field: Field) -> Iterator[RouteScope]:
        seed = self.records.records[min(field.cells)].seed
        if field.relation == "inside" and field.first.element is seed:
            yield RouteScope("self")
        elif field.relation == "after":
            yield RouteScope("after", self._anchor(seed, parent_of(seed)))
        elif field.relation == "within":
            yield RouteScope("within", self._anchor(seed, field.first.element))
        elif field.relation == "above":
            yield RouteScope(
                "above", self._anchor(seed, field.first.page.common_ancestor(seed, field.first.element))
            )
            yield RouteScope("above")
        else:
            yield RouteScope(field.relation)

    def _anchor(self, seed: Element, top: Element | None) -> Anchor | None:
        if top is None:
            return None
        top = top.getparent() if top.tag == "tbody" else top
        line = [seed, *seed.iterancestors()]
        return Anchor(top.tag, sum(it.tag == top.tag for it in line[: line.index(top) + 1]))

    def _filtered(self, field: Field, route: Route, *, trusts_label: bool) -> Iterator[Route]:
        """The rule should pass nothing else in a record, so that a gap stays a gap."""
        wanted = list(dict.fromkeys(it.element for it in field.cells.values() if it.element.tag == route.tag))
        if route.scope.kind == "self":
            yield route
            return
        pools = self._pools(route)
        read = flat_reader(route.reading)
        own, items = set(wanted), self._within(field.items)
        others = [it for it in dict.fromkeys(it for pool in pools.values() for it in pool) if it not in own]
        if route.scope.kind not in NEAREST_KINDS:
            has_value = self.site.text_count if route.reading == "text" else read
            others = [it for it in others if it not in items and has_value(it)]
        if field.line:  # The regexp passes over its like that lack the value.
            picks, like = (
                value_reader(route.reading, route.regexp, field.first.page.view),
                signature(wanted[0]),
            )
            others = [it for it in others if signature(it) != like or picks(it)]
        if route.scope.kind in ("inside", "page", "json") and route.reading != "own":
            others = self._without_copies(field, others)
        start = self._column_test(field, wanted) or self.search.label_test(
            field.label * (not field.line), wanted
        )
        if start and route.tag == "a" and field.label in self.site.texts(wanted[0])[:1]:
            start = tuple(dict.fromkeys((*start, *self.search.label_test(field.label, wanted))))
        if not start and is_among_figures(wanted[0]):
            start = self.search.shared_test("unit", wanted)
        if trusts_label and self._is_found_by_label(field, start):
            # Its like elsewhere is a copy, or one that was not lined up.
            others = [
                it
                for it in others
                if self.site.marks(it) != self.site.marks(wanted[0]) or not self.site.marks(it)
            ]
        clause, left = self.search.clause(wanted, others, start, harmless=self._later(field, pools))
        if (
            route.tag == "a"
            and route.scope.kind == "page"
            and not start
            and all(it.axis != "self" for it in clause)
        ):
            clause += self.search.shared_test("link-start", wanted)  # Else a gap would take the next link.
        yield (route := replace(route, filter=(clause or self._plainest(wanted),)))
        passing = own.union(left)
        places = Counter(
            some.index(cell.element)
            for number, cell in field.cells.items()
            if cell.element in (some := [it for it in pools.get(number, ()) if it in passing])
        )
        if places and (nth := places.most_common(1)[0][0]):
            yield replace(route, nth=nth + 1)

    def _is_found_by_label(self, field: Field, clause: Clause) -> bool:
        return self.records.layout == "detail" and any(it.value == field.label for it in clause[:1])

    def _later(self, field: Field, pools: dict[int, list[Element]]) -> set[Element]:
        """What comes after the value in its record, and so is not read while the value is there."""
        found: set[Element] = set()
        for number, cell in field.cells.items() if field.relation != "above" else ():
            if cell.element in (pool := pools.get(number, [])):
                found.update(pool[pool.index(cell.element) + 1 :])
        return found

    def _within(self, items: Sequence[Element]) -> set[Element]:
        if (key := tuple(items)) not in self._items:
            self._items[key] = {it for item in items for it in item.iter()}
        return self._items[key]

    def _pools(self, route: Route) -> dict[int, list[Element]]:
        """What each record has in the route's scope. Those that reach far back are cut short."""
        pools = {}
        for page, frame in self.frames.items():
            if route.scope.kind in ("page", "json"):
                pools[self.numbers[page][0]] = list(page.view.tree(route.scope.kind).iter(route.tag))
                continue
            if route.scope.kind == "above":
                pools[self.numbers[page][0]] = self._before_last(route, frame)
                continue
            scopes, _ = candidates(route.scope, frame, route.tag, PASS_ALL)
            most = _MAX_RECORDS if route.scope.kind == "up" else None
            pools.update(
                {n: list(islice(it, most)) for n, it in zip(self.numbers[page], scopes, strict=True)}
            )
        return pools

    def _before_last(self, route: Route, frame: Frame) -> list[Element]:
        anchors = dict.fromkeys(it for it in frame.anchors(route.scope.anchor) if it is not None)
        page = self.site.page_of[frame.seeds[-1]]
        end = page.number[frame.seeds[-1]] + page.size(frame.seeds[-1])
        return [it for anchor in anchors for it in anchor.iter(route.tag) if page.number[it] < end]

    def _without_copies(self, field: Field, others: list[Element]) -> list[Element]:
        """An element around the wanted one or inside it, with the same text, does as well."""
        copies: set[Element] = set()
        for cell in field.cells.values():
            span = cell.page.spans[cell.element]
            near = (*islice(cell.element.iterancestors(), 3), *islice(cell.element.iterdescendants("*"), 3))
            copies.update(it for it in near if cell.reading == "text" and cell.page.spans[it] == span)
        if self.records.layout == "detail" and field.reading == "text":
            # So does a copy for another size of screen.
            marks = self.site.marks
            own = {(it.page, marks(it.element)): self.site.text(it.element) for it in field.cells.values()}
            named = {it for _, it in own if it}
            alike = (it for it in others if marks(it) in named)
            copies.update(
                it for it in alike if own.get((self.site.page_of[it], marks(it))) == self.site.text(it)
            )
        return [it for it in others if it not in copies]

    def _column_test(self, field: Field, wanted: Sequence[Element]) -> Clause:
        """A row's values are found by header or column, which also reaches cells that span rows."""
        seed = self.records.records[min(field.cells)].seed
        slot = field.first.page.view.slot(field.first.element)
        if field.relation != "inside" or seed.tag != "tr" or slot is None:
            return ()
        if field.first.page.view.table_of(slot.cell) is not field.first.page.view.table_of(seed):
            return ()
        headers = slot.grid.headers if slot.grid.marked_header_rows else []
        texts = headers[slot.column] if slot.column < len(headers) else ()
        tests = [
            Test("self", "header", it) for it in reversed(texts) if sum(it in each for each in headers) == 1
        ]
        tests.append(Test("self", "column", str(slot.column + 1)))
        return tuple(islice((it for it in tests if len(self.search.passing(it, wanted)) == len(wanted)), 1))

    def _plainest(self, wanted: Sequence[Element]) -> Clause:
        """Where the tag alone would do on these pages, a class that they all have keeps it so on others."""
        tests = (
            Test("self", "class", name) for name in wanted[0].get("class", "").split()[:1] if name.isalpha()
        )
        return tuple(it for it in tests if len(self.search.passing(it, wanted)) == len(wanted))

    def _agreement(self, routes: Sequence[Route], field: Field) -> float:
        right = found = 0
        is_by_label = self._is_found_by_label(field, routes[0].filter[0])
        for page, frame in self.frames.items():
            for number, *hits in zip(self.numbers[page], *(follow(it, frame) for it in routes), strict=True):
                hit = next(filter(None, hits), None)
                found += hit is not None and (number in field.cells or not is_by_label)
                right += hit is not None and number in field.cells and hit.value == field.cells[number].value
        return 2 * right / (found + len(field.cells))


def _kinds(field: Field) -> tuple[str, ...]:
    return tuple(it for it, _ in Counter(map(kind_of, field.values)).most_common(_MAX_KINDS))

"""How much each guessed seed's values look like a labelled record's."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import groupby, pairwise

from scrapy_nary.drift.profile import path_digest
from scrapy_nary.learning.training_set import TrainingPage, TrainingSet
from scrapy_nary.page.document import Element
from scrapy_nary.page.kinds import WORDS, fits, kind_of
from scrapy_nary.page.signature import step
from scrapy_nary.wrapper.extraction import Record
from scrapy_nary.wrapper.filters import parent_of
from scrapy_nary.wrapper.rules import Stage, Value

_MIN_REPEATS = 5  # A column whose values each come this often holds headings, not what a record says.


class RecordGrades:
    """`records` has one for every guessed seed, and `labelled` are the seeds of the labelled rows."""

    def __init__(
        self,
        training_set: TrainingSet,
        stages: Sequence[Stage],
        records: dict[TrainingPage, list[Record]],
        labelled: Collection[Element],
    ) -> None:
        self.training_set, self.stages, self.labelled = training_set, stages, labelled
        self._groups = training_set.groups
        self.records = {record.seed: record for found in records.values() for record in found}
        self.pages = {record.seed: page for page, found in records.items() for record in found}
        self.reads_columns = any(r.scope.kind in ("column", "up") for stage in stages for r in stage.routes)
        self._own = [n for n, stage in enumerate(stages) if not stage.shared] or list(range(len(stages)))
        self._full = [n for n in range(len(stages)) if all(self.records[it].hits[n] for it in labelled)]
        self._fewest = min(len(self.values(seed)) for seed in labelled)
        is_cut = any(route.regexp for route in stages[0].routes)
        self._is_one_cut = len(stages) == 1 and is_cut and WORDS not in stages[0].kinds
        self._grades = {seed: self._grade(seed) for seed in self.records}
        # In page order, the seeds that give any value, each with those next to it.
        self.neighbours: dict[Element, list[Element]] = {}
        for found in records.values():
            seeds = [it.seed for it in found if self._grades[it.seed] or it.seed in labelled]
            for n, seed in enumerate(seeds):
                self.neighbours[seed] = seeds[max(n - 1, 0) : n] + seeds[n + 1 : n + 2]

    def values(self, seed: Element) -> dict[int, Value]:
        """The record's unshared values, by the number of their column."""
        return {number: hit.value for number in self._own if (hit := self.records[seed].hits[number])}

    def _grade(self, seed: Element) -> float:
        """1 for as many values as a labelled row has. A value of another kind counts for little."""
        marks = [1.0 if _is_like(value, self.stages[n]) else 0.2 for n, value in self.values(seed).items()]
        return min(sum(marks) / (self._fewest or len(marks)), 1.0) if marks else float(not self._fewest)

    def gaps(self, seeds: Collection[Element]) -> float:
        """How many values these records lack, in the mean, of those that every labelled one has."""
        return sum(self.records[it].hits[n] is None for it in seeds for n in self._full) / max(len(seeds), 1)

    def plausible(self) -> set[Element]:
        """Records with the right kinds of value, and their neighbours with fewer."""
        grades, groups = self._grades, defaultdict(list)
        for seed in self.neighbours:
            groups[self.container(seed)].append(seed)
        # Where a labelled record opens its list, a first row that others repeat is a record too.
        has_heads = not any(len(seeds) > 1 and seeds[0] in self.labelled for seeds in groups.values())
        firsts = Counter(str(self.values(seeds[0])) for seeds in groups.values() if has_heads)
        found: set[Element] = set()
        lists = {self._markup(self.container(seed), seed) for seed in self.labelled}
        for container, seeds in groups.items():
            sure = [seed for seed in seeds if grades[seed] == 1 or seed in self.labelled]
            if 2 * len(sure) < len(seeds) and self._markup(container, seeds[0]) not in lists:
                found.update(sure if self._fewest > 2 else ())
                continue
            is_alike = self._groups.resembling(sure)
            for seed in seeds:
                # A bare element gives its own text whatever it is, and a cut a part of any text.
                is_bare = (not len(seed) and self._fewest >= 3) or self._is_one_cut
                if grades[seed] > 0.5 or (grades[seed] > 0.35 * is_bare and is_alike(seed)):
                    found.add(seed)
            if len(seeds) > 1 and self._is_header(seeds[0], seeds[1:], firsts):
                found.discard(seeds[0])
        partial = [seed for seed in found if grades[seed] < 1]
        # One that has every value, most of the right kind, may be a record that two pages happen to share.
        odd = [seed for seed in partial if grades[seed] <= 0.5 or len(self.values(seed)) < self._fewest]
        return found - self._on_every_page(odd) - self._with_only_headings(partial)

    def _with_only_headings(self, seeds: Sequence[Element]) -> set[Element]:
        """Those that repeat a heading and say nothing else, as the empty cell of a grid does."""
        if len(self._own) == len(self.stages):
            return set()  # A grid's cells share the head of their row.
        columns = {
            n: [str(hit.value) for it in self.records.values() if (hit := it.hits[n])] for n in self._own
        }
        words = {n for n in self._own if not any(map(_is_figure, self.stages[n].kinds))}
        headings = {n for n in words if _MIN_REPEATS * len(set(columns[n])) <= len(columns[n])}

        def is_blank(seed: Element) -> bool:
            values = self.values(seed).items()
            return not any(n not in headings and any(map(str.isalnum, str(value))) for n, value in values)

        return set() if not headings or any(map(is_blank, self.labelled)) else set(filter(is_blank, seeds))

    def _markup(self, container: Element | None, seed: Element) -> object:
        """What a list has in common with the same list on another page."""
        page = self.pages[seed]
        if container is None:
            return None
        headers = page.view.head(container).headers if container.tag == "table" else None
        return page.index.signature(container), str(headers)

    def _on_every_page(self, seeds: list[Element]) -> set[Element]:
        """Those that every labelled page has once with the same text, such as a link to the parent folder."""
        alike = defaultdict(list)
        for seed in seeds if self.training_set.is_repeated else ():
            alike[str([hit and hit.value for hit in self.records[seed].hits])].append(seed)
        labelled = {page for page in self.pages.values() if page.rows}
        counts = [(same, Counter(map(self.pages.get, same))) for same in alike.values()]
        return {
            seed for same, on in counts if labelled <= on.keys() and len(on) == len(same) for seed in same
        }

    def container(self, seed: Element) -> Element | None:
        """The nearest ancestor that holds another record."""
        page = self.pages[seed]
        if self.reads_columns and (table := page.view.table_of(seed)) is not None:
            return table
        if outer := [
            it for it in seed.iterancestors(seed.tag) if it in self.neighbours and step(it) == step(seed)
        ]:
            return parent_of(outer[-1])  # A tree of records is one list.
        if any(other.tag == seed.tag and page.index.holds(seed, other) for other in self.neighbours[seed]):
            return parent_of(seed)
        ancestors = (page.index.common_ancestor(seed, other) for other in self.neighbours[seed])
        nearest = max(
            (a for a in ancestors if a is not None), key=page.index.number.__getitem__, default=None
        )
        return parent_of(nearest) if nearest is not None and nearest.tag in ("tbody", "thead") else nearest

    def _is_header(self, first: Element, rest: list[Element], firsts: Counter[str]) -> bool:
        """Whether the first of a run of records is the row of their headings."""
        if not len(first) and self.pages[first].view.slot(first) is None:
            return False
        if self._heads_columns(first):
            return True
        texts = {number: value for number, value in self.values(first).items() if isinstance(value, str)}
        if any(
            text.casefold().rstrip(":") == self.training_set.columns[n].casefold()
            for n, text in texts.items()
        ):
            return True
        if any(character.isdigit() for text in texts.values() for character in text):
            return False
        if any(text[0].isalpha() and not fits(text, self.stages[n].kinds) for n, text in texts.items()):
            return True
        is_repeated = self.training_set.is_repeated and firsts[str(self.values(first))] > 1
        return is_repeated and (len(texts) > 1 or not self._groups.resembling(rest)(first))

    def _heads_columns(self, seed: Element) -> bool:
        """Whether the page marks the seed's row as the head of its table, or the routes take it for that."""
        if not self.reads_columns and any(it.get("role") == "columnheader" for it in (seed, *seed[:1])):
            return True
        tests = (test for stage in self.stages for route in stage.routes[:1] for test in route.filter[0])
        slot = self.pages[seed].view.slot(seed[0] if seed.tag == "tr" and len(seed) else seed)
        if slot is None or self.reads_columns or slot.row >= slot.grid.header_rows:
            return False
        return any(test.property in ("header", "header-gist") for test in tests)

    def twins(self) -> set[Element]:
        """The unlabelled seeds of a labelled one's list that are built just as it is."""

        def place(seed: Element) -> tuple[object, ...]:
            return self.container(seed), self._groups.of.get(seed)

        places = set(map(place, self.labelled))
        return {seed for seed in self.neighbours if seed not in self.labelled and place(seed) in places}

    def jumps(self, wanted: Collection[Element]) -> int:
        """How many labelled records are not the first, the last, or next to the one labelled before.

        People label from the top, and then the end. What they seem to jump over is often no record: an
        advert, another list, or a further part of the last record.
        """
        kept = {*wanted, *self.labelled}
        if self.reads_columns:  # In a cross table, they also go down a column.
            columns = {it: (slot := self.pages[it].view.slot(it)) and slot.column for it in kept}
            used = {columns[it] for it in self.labelled}
            kept = {it for it in kept if columns[it] in used}
        pages = groupby((it for it in self.records if it in kept), self.pages.__getitem__)
        marks = ([it in self.labelled for it in seeds][:-1] for _, seeds in pages)
        return sum(mark and not before for page in marks for before, mark in pairwise(page))

    def like_labelled(self, seeds: Collection[Element]) -> list[Element]:
        """Those that stand in the markup of a labelled one, and lack no value that all of those have."""
        paths = set(map(path_digest, self.labelled))
        return [it for it in seeds if path_digest(it) in paths and not self.gaps([it])]


def _is_like(value: Value, stage: Stage) -> bool:
    """Whether it is of the column's kind, or a number among numbers with another sign or currency."""
    if not isinstance(value, str) or fits(value, stage.kinds):
        return True
    return _is_figure(kind_of(value)) and any(map(_is_figure, stage.kinds))


def _is_figure(kind: str) -> bool:
    return kind.count("9") == 1 and WORDS not in kind

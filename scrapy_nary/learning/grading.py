"""Telling the unlabelled records from headers, menus and other junk, by the rows that they would give."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import groupby, pairwise

from scrapy_nary.learning.study import Study, StudyPage
from scrapy_nary.page.document import Element
from scrapy_nary.wrapper.extraction import Record
from scrapy_nary.wrapper.filters import parent_of
from scrapy_nary.wrapper.kinds import WORDS, fits, kind_of
from scrapy_nary.wrapper.rules import Stage, Value


class Grading:
    """`records` has one for every guessed seed, and `labelled` are the seeds of the labelled rows."""

    def __init__(
        self,
        study: Study,
        stages: Sequence[Stage],
        records: dict[StudyPage, list[Record]],
        labelled: Collection[Element],
    ) -> None:
        self.study, self.stages, self.labelled = study, stages, labelled
        self.records = {record.seed: record for found in records.values() for record in found}
        self.pages = {record.seed: page for page, found in records.items() for record in found}
        self.reads_columns = any(r.scope.kind in ("column", "up") for stage in stages for r in stage.routes)
        self._own = [n for n, stage in enumerate(stages) if not stage.shared] or list(range(len(stages)))
        self._fewest = min(len(self._values(seed)) for seed in labelled)
        self._grades = {seed: self._grade(seed) for seed in self.records}
        # In page order, the seeds that give any value, each with those next to it.
        self.neighbours: dict[Element, list[Element]] = {}
        for found in records.values():
            seeds = [seed for seed, _ in found if self._grades[seed] or seed in labelled]
            for n, seed in enumerate(seeds):
                self.neighbours[seed] = seeds[max(n - 1, 0) : n] + seeds[n + 1 : n + 2]

    def _values(self, seed: Element) -> dict[int, Value]:
        """The record's unshared values, by the number of their column."""
        return {number: hit[0] for number in self._own if (hit := self.records[seed].hits[number])}

    def _grade(self, seed: Element) -> float:
        """1 for as many values as a labelled row has. A value of another kind counts for little."""
        marks = [1.0 if _is_like(value, self.stages[n]) else 0.2 for n, value in self._values(seed).items()]
        return min(sum(marks) / (self._fewest or len(marks)), 1.0) if marks else float(not self._fewest)

    def plausible(self) -> set[Element]:
        """Records with the right kinds of value, and their neighbours with fewer."""
        grades, groups = self._grades, defaultdict(list)
        for seed in self.neighbours:
            groups[self.container(seed)].append(seed)
        firsts = Counter(str(self._values(seeds[0])) for seeds in groups.values())
        found: set[Element] = set()
        lists = {self._markup(self.container(seed), seed) for seed in self.labelled}
        for container, seeds in groups.items():
            sure = [seed for seed in seeds if grades[seed] == 1 or seed in self.labelled]
            if 2 * len(sure) < len(seeds) and self._markup(container, seeds[0]) not in lists:
                found.update(sure if self._fewest > 2 else ())
                continue
            shapes = set(map(_shape, sure))
            for seed in seeds:
                # A bare element gives its own text whatever it is, so it needs more than that.
                is_bare = not len(seed) and self._fewest >= 3
                if grades[seed] > 0.5 or (grades[seed] > 0.35 * is_bare and _shape(seed) in shapes):
                    found.add(seed)
            if len(seeds) > 1 and self._is_header(seeds[0], seeds[1:], firsts):
                found.discard(seeds[0])
        return found - self._furniture([seed for seed in found if grades[seed] < 1])

    def _markup(self, container: Element | None, seed: Element) -> object:
        """What a list has in common with the same list on another page."""
        page = self.pages[seed]
        if container is None:
            return None
        headers = page.view.head(container).headers if container.tag == "table" else None
        return page.index.path(container), container.get("class"), str(headers)

    def _furniture(self, seeds: list[Element]) -> set[Element]:
        """Those that every page has once with the same text, such as a link to the parent folder."""
        alike = defaultdict(list)
        for seed in seeds if self.study.is_repeated else ():
            alike[str(self._values(seed))].append(seed)
        once_each = Counter(set(self.pages.values()))
        return {
            seed
            for same in alike.values()
            if Counter(map(self.pages.get, same)) == once_each
            for seed in same
        }

    def container(self, seed: Element) -> Element | None:
        """The nearest ancestor that holds another record."""
        page = self.pages[seed]
        if self.reads_columns and (table := page.view.table_of(seed)) is not None:
            return table
        ancestors = (page.index.common_ancestor(seed, other) for other in self.neighbours[seed])
        nearest = max(
            (a for a in ancestors if a is not None), key=page.index.number.__getitem__, default=None
        )
        return parent_of(nearest) if nearest is not None and nearest.tag in ("tbody", "thead") else nearest

    def _is_header(self, first: Element, rest: list[Element], firsts: Counter[str]) -> bool:
        """Whether the first of a run of records is the row of their headings."""
        if not len(first) and self.pages[first].view.slot(first) is None:
            return False
        texts = {number: value for number, value in self._values(first).items() if isinstance(value, str)}
        if any(text.casefold().rstrip(":") == self.study.columns[n].casefold() for n, text in texts.items()):
            return True
        if any(character.isdigit() for text in texts.values() for character in text):
            return False
        if any(text[0].isalpha() and not fits(text, self.stages[n].kinds) for n, text in texts.items()):
            return True
        is_repeated = self.study.is_repeated and firsts[str(self._values(first))] > 1
        return is_repeated and (len(texts) > 1 or all(_shape(first) != _shape(other) for other in rest[:20]))

    def parts_skipped(self) -> int:
        """How often the labels take the first of the records that share a value, and pass over the rest.

        That says that these seeds are too fine: they are parts of one record, like its paragraphs.
        """
        return max((self._skipped(n) for n, stage in enumerate(self.stages) if stage.shared), default=0)

    def _skipped(self, number: int) -> int:
        runs = groupby(
            self.records.values(), lambda r: (self.pages[r.seed], (hit := r.hits[number]) and hit[1])
        )
        groups = [(page, [seed in self.labelled for seed, _ in run]) for (page, _), run in runs]
        if any(any(marks[1:]) for _, marks in groups):
            return 0
        goes_on = [marks[0] or page is not last for (last, _), (page, marks) in pairwise(groups)] + [True]
        return sum(marks[0] and len(marks) > 1 and on for (_, marks), on in zip(groups, goes_on, strict=True))


def _is_like(value: Value, stage: Stage) -> bool:
    """Whether it is of the column's kind, or a number among numbers with another sign or currency."""
    if not isinstance(value, str) or fits(value, stage.kinds):
        return True
    return _is_figure(kind_of(value)) and any(map(_is_figure, stage.kinds))


def _is_figure(kind: str) -> bool:
    return kind.count("9") == 1 and WORDS not in kind


def _shape(seed: Element) -> tuple[object, ...]:
    return tuple(child.tag for child in seed[:12])

"""Look-alikes that are no records for a reason that can be named: a mark, being a hidden copy, or a total.

Each reason is a negated test, which goes into the seeds' filter as it is.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from itertools import groupby, islice, takewhile
from operator import and_

from scrapy_nary.learning.filter_tests import is_positional
from scrapy_nary.learning.record_grades import RecordGrades
from scrapy_nary.learning.training_set import TrainingPage
from scrapy_nary.page.document import Element
from scrapy_nary.page.features import PROPERTIES
from scrapy_nary.page.labels import as_label
from scrapy_nary.page.signature import step
from scrapy_nary.page.text import collapse
from scrapy_nary.wrapper.filters import AXES, MAX_INSIDE, Test, bind

_OUTWARD = ("self", "parent", "grandparent", "great-grandparent")
_MARKS = ("inner-class", "inner-text")
_MAX_SKIPPED = 30  # How many of a page's first unlabelled records are searched for a mark.
MIN_JUMPS = 2  # A rule that explains fewer may do so by chance.
_MIN_SUMMED = 3
SHOWN = Test("self", "hidden", "", negated=True)
_NOT_FOOTER = Test("ancestor", "tag", "tfoot", negated=True)


class ExclusionFinder:
    """`lookalikes` are the unlabelled seeds that pass for records."""

    def __init__(self, grades: RecordGrades, lookalikes: Collection[Element]) -> None:
        self.grades, self.labelled, self.pages = grades, set(grades.labelled), grades.pages
        self.seeds: dict[TrainingPage, list[Element]] = defaultdict(list)
        for seed in grades.records:
            if seed in self.labelled or seed in lookalikes:
                self.seeds[self.pages[seed]].append(seed)

    @cached_property
    def _usual(self) -> set[Test]:
        return {mark for seed in self.labelled for mark in self._marks(seed)}

    @cached_property
    def _fewest_texts(self) -> Counter[str]:
        return reduce(and_, (Counter(place for place, _ in self._texts(seed)) for seed in self.labelled))

    def passes(self, test: Test, seed: Element) -> bool:
        keep = bind(((test,),), self.pages[seed].view)
        return keep is None or keep(seed)

    def unasked(self) -> Iterator[Test]:
        """The reasons that the labels and the pages give, with no row rejected."""
        yield from self._totals()
        yield from islice(self._stepped_over(), 1)

    def for_rejected(self, rejected: Collection[Element]) -> Iterator[Test]:
        """The marks of rejected records that few others have."""
        seeds = [seed for found in self.seeds.values() for seed in found]
        if all(self.passes(SHOWN, seed) for seed in self.labelled):
            yield SHOWN
        for mark, count in self._unusual(rejected):
            others = sum(seed not in rejected and not self.passes(mark, seed) for seed in seeds)
            is_name = mark.property == "inner-class" or count + others > 1  # Not one record's own words.
            if is_name and 3 * others < len(seeds):
                yield mark

    @cached_property
    def _axis(self) -> str:
        """The axis to the widest element that each labelled record has to itself."""
        pairs = [(seed, other) for seed in self.labelled for other in self.grades.neighbours[seed]]

        def is_own(axis: str) -> bool:
            return not any(
                self.pages[seed].index.holds(node, other)
                for seed, other in pairs
                for node in AXES[axis](seed)
            )

        return next(filter(is_own, reversed(_OUTWARD)), "self") if pairs else "self"

    def _marks(self, seed: Element) -> set[Test]:
        return {
            Test(self._axis, name, value, negated=True)
            for node in AXES[self._axis](seed)
            for name in _MARKS
            for value in PROPERTIES[name](node, self.pages[seed].view)
            if not any(map(str.isdigit, value)) and any(map(str.isalpha, value))
            if name != "inner-class" or not is_positional(Test("self", "class", value))
        }

    def _texts(self, seed: Element) -> list[tuple[str, str]]:
        """The record's texts, each with the step of the element that holds it."""
        nodes = (node for top in AXES[self._axis](seed) for node in islice(top.iter("*"), MAX_INSIDE))
        texts = ((node, raw) for node in nodes for raw in (node.text, *(it.tail for it in node)))
        return [(step(node), text) for node, raw in texts if raw and (text := collapse(raw))]

    def _added(self, seed: Element) -> Iterator[Test]:
        """Its marks that no labelled record has, but for texts that are only another value of a field."""
        texts = self._texts(seed)
        more = Counter(place for place, _ in texts) - self._fewest_texts
        extra = {as_label(text) for place, text in texts if place in more}
        marks = self._marks(seed) - self._usual
        return (mark for mark in marks if mark.property == "inner-class" or mark.value in extra)

    def _unusual(self, seeds: Collection[Element]) -> list[tuple[Test, int]]:
        """What these records have and no labelled one has: the commonest first, classes before texts."""
        counts = Counter(mark for seed in seeds for mark in self._added(seed))
        return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))

    def _stepped_over(self) -> Iterator[Test]:
        """Marks without whose records the labels would run unbroken from the top of each page."""
        labelled = {page: [s for s in seeds if s in self.labelled] for page, seeds in self.seeds.items()}
        pages = [page for page, seeds in labelled.items() if len(seeds) > 1]
        skipped: list[Element] = []
        for page in pages:
            before = self.seeds[page][: self.seeds[page].index(labelled[page][-1])]
            skipped += islice((seed for seed in before if seed not in self.labelled), _MAX_SKIPPED)
        for mark, count in self._unusual(skipped):
            if count >= MIN_JUMPS:
                runs = [list(self._top_run(page, mark)) for page in pages]
                is_unbroken = all(sum(seed in self.labelled for seed in run) > 1 for run in runs)
                if is_unbroken and sum(map(self._steps, runs)) >= MIN_JUMPS:
                    yield mark

    def _top_run(self, page: TrainingPage, mark: Test) -> Iterator[Element]:
        """The page's records, up to the first that is neither labelled nor marked."""
        return takewhile(lambda seed: seed in self.labelled or not self.passes(mark, seed), self.seeds[page])

    def _steps(self, run: Sequence[Element]) -> int:
        """How often a labelled record follows one left out, and was not sought out for its values or gaps."""
        steps, seen = 0, set[frozenset[int]]()
        for before, seed in zip([None, *run], run, strict=False):
            if seed in self.labelled:
                filled = frozenset(self.grades.values(seed))
                is_step = (
                    before is not None
                    and before not in self.labelled
                    and self._are_listed_together(before, seed)
                )
                steps += is_step and (not seen or filled in seen)
                seen.add(filled)
        return steps

    def _are_listed_together(self, one: Element, other: Element) -> bool:
        """Passing over another list, above the labelled one, says nothing about a mark."""
        lists = [self.grades.container(seed) for seed in (one, other)]
        return self._table(one) is self._table(other) and len({it is None or step(it) for it in lists}) == 1

    def copies(self) -> set[Element]:
        """The records of unlabelled lists that mostly repeat a labelled one, as a translation does."""
        found: set[Element] = set()
        for seeds in self.seeds.values():
            lists = defaultdict(list)
            for seed in seeds:
                lists[self.grades.container(seed)].append(seed)
            originals = [it for some in lists.values() if not self.labelled.isdisjoint(some) for it in some]
            holders = defaultdict(list)
            for seed in originals:
                for item in self._items(seed):
                    holders[item].append(seed)
            for some in (it for it in lists.values() if self.labelled.isdisjoint(it)):
                if 2 * sum(self._is_copy(it, holders) for it in some) > len(some) > 1:
                    found.update(some)
        return found

    def _items(self, seed: Element) -> set[tuple[int, str]]:
        return {(number, str(value)) for number, value in self.grades.values(seed).items()}

    def _is_copy(self, seed: Element, holders: Mapping[tuple[int, str], list[Element]]) -> bool:
        """Whether it has half the values of another record, and among them one that only that record has."""
        items = self._items(seed)
        others = (found[0] for item in items if len(found := holders.get(item, [])) == 1)
        return any(2 * len(items & self._items(other)) >= len(items) for other in others)

    def _totals(self) -> Iterator[Test]:
        """A table's footer, and the caption of a last row whose figure is the sum of those above it."""
        lists = [list(run) for seeds in self.seeds.values() for _, run in groupby(seeds, self._table)]
        lists = [seeds for seeds in lists if self._table(seeds[0]) is not None]
        is_in_body = all(self.passes(_NOT_FOOTER, seed) for seed in self.labelled)
        for *rest, last in (seeds for seeds in lists if seeds[-1] not in self.labelled):
            if is_in_body and not self.passes(_NOT_FOOTER, last):
                yield _NOT_FOOTER
            elif len(rest) >= _MIN_SUMMED and self._is_sum(last, rest):
                marks = sorted(self._marks(last) - self._usual)
                yield from islice((it for it in marks if all(self.passes(it, seed) for seed in rest)), 1)

    def _table(self, seed: Element) -> Element | None:
        return self.pages[seed].view.table_of(seed)

    def _is_sum(self, last: Element, rest: Sequence[Element]) -> bool:
        rows = [self.grades.values(seed) for seed in rest]
        for number, value in self.grades.values(last).items():
            parts = [_figure(row.get(number)) for row in rows]
            if sum(map(bool, parts)) >= _MIN_SUMMED and sum(parts) == _figure(value):
                return True
        return False


def _figure(value: object) -> int:
    """A value's digits as one number. A column has as many decimals in every row, so these add up."""
    digits = re.sub(r"\D", "", value) if isinstance(value, str) else ""
    return int(digits) if 0 < len(digits) < 19 else 0

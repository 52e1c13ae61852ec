"""Unlabelled elements that look like the labelled records: are they wanted too?"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from scrapy_nary.learning.alignment import Seeds
from scrapy_nary.learning.features import is_about_text, is_positional
from scrapy_nary.learning.search import Option, conjunctions
from scrapy_nary.learning.seeds import Field, fault_cost, learn_filter
from scrapy_nary.learning.study import Study, StudyPage
from scrapy_nary.page.document import Element
from scrapy_nary.wrapper.extraction import Record
from scrapy_nary.wrapper.filters import Clause, Test, parent_of
from scrapy_nary.wrapper.kinds import WORDS, fits, kind_of
from scrapy_nary.wrapper.properties import stem
from scrapy_nary.wrapper.rules import Stage

_ADVERT = re.compile(
    r"(?:^|[-_])(?:ads?|adv|banner)(?:$|[-_\d])|advert|sponsor|promoted|promo$|^promo\b", re.I
)
_CONTAINER_AXES = ("parent", "grandparent", "great-grandparent", "ancestor")


def kin(study: Study, seeds: Seeds) -> dict[StudyPage, list[Element]]:
    """On each page, the elements that stand where the seeds do and are not plainly something else."""
    paths = {row.page.index.path(seed) for row, seed in seeds.items()}
    marks = {mark for seed in seeds.values() for mark in _marks(seed)}
    tags = {seed.tag for seed in seeds.values()}
    found = {
        element: page
        for page in study.pages
        for element in page.index.elements
        if element.tag in tags and page.index.path(element) in paths and not marks.isdisjoint(_marks(element))
    }
    wanted = set(seeds.values())
    lines = _lines(seeds)
    not_seeds = dict.fromkeys([*_other_values(seeds), *_other_lines(seeds, lines)])
    if others := [element for element in not_seeds if element in found and element not in wanted]:
        pool = Field(study, found)

        def narrowness(mask: int, clause: Clause) -> float:
            """In a cross table every cell is a record, however it is styled."""
            return (1.5, 0.5, 8)[len(lines)] * math.log2(len(found) / max(mask.bit_count(), 1))

        mask = learn_filter(pool, wanted, others, narrowness)[2]
        found = {element: found[element] for element in pool.members(mask & ~pool.mask(others))}
    return {page: [element for element, its in found.items() if its is page] for page in study.pages}


def _marks(element: Element) -> list[object]:
    """Kin share one of these: the exact way down from the root, or the element's classes."""
    way = tuple(node.tag for node in element.iterancestors() if node.tag != "tbody")
    return [(element.tag, way), (element.tag, stem(element.get("class", "")))]


def _beside(seeds: Seeds) -> Iterator[tuple[StudyPage, Element, Element]]:
    """Each seed with the elements outside it that hold its row's values."""
    for row, seed in seeds.items():
        for wanted in row.filled.values():
            for _, spot in wanted.nearest(seed)[:1]:
                if not row.page.index.holds(seed, spot.element):
                    yield row.page, seed, spot.element


def _other_values(seeds: Seeds) -> Iterator[Element]:
    """What holds a labelled seed, lies in one, or has another of its row's values."""
    wanted = set(seeds.values())
    if not any(node in wanted for seed in wanted for node in seed.iterancestors(seed.tag)):
        for seed in seeds.values():
            yield from (*seed.iterancestors(seed.tag), *seed.iterdescendants(seed.tag))
    for page, seed, element in _beside(seeds):
        yield from (
            node for node in (element, *element.iterancestors(seed.tag)) if not page.index.holds(node, seed)
        )


def _lines(seeds: Seeds) -> set[str]:
    """Whether the other values of a seed in a table stand in its "row", its "column", or both."""
    counts: Counter[str] = Counter()
    for page, seed, element in _beside(seeds):
        mine, theirs = page.view.slot(seed), page.view.slot(element)
        if mine and theirs and mine[0] is theirs[0] and mine != theirs:
            cells = mine[0].rows[theirs[1]]
            counts["column" if cells[theirs[2]] in cells[mine[2] : mine[2] + 1] else "row"] += 1
    return {line for line, count in counts.items() if 2 * count > len(seeds)}


def _other_lines(seeds: Seeds, lines: set[str]) -> Iterator[Element]:
    """Where records run down a table its other columns hold fields; where they run across, its other rows."""
    slots = [slot for row, seed in seeds.items() if (slot := row.page.view.slot(seed))]
    are_cards = (
        not lines and all(len(row.filled) > 1 for row in seeds) and all(s.tag == "td" for s in seeds.values())
    )
    if len(slots) < len(seeds) or len(lines) == 2 or are_cards:
        return
    is_header = all(slot[1] < slot[0].marked_header_rows for slot in slots)
    axis = 1 if "column" in lines or is_header else 2
    used = defaultdict(set)
    for slot in slots:
        used[slot[0]].add(slot[axis])
    if all(len(numbers) == 1 for numbers in used.values()):
        tags = {seed.tag for seed in seeds.values()}
        for grid, numbers in used.items():
            for cell, place in grid.places.items():
                if place[axis - 1] not in numbers:
                    yield from cell.iter(*tags)


@dataclass
class Verdict:
    """What to do with the unlabelled records. `unwanted` were parted from the labelled ones by `reasons`."""

    wanted: list[Element] = field(default_factory=list)
    unwanted: list[Element] = field(default_factory=list)
    junk: list[Element] = field(default_factory=list)
    reasons: list[Test] = field(default_factory=list)


class Judge:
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
        self.own = [n for n, stage in enumerate(stages) if not stage.shared] or list(range(len(stages)))
        counts = (sum(self.records[seed].hits[n] is not None for n in self.own) for seed in labelled)
        self.fewest = min(counts)
        self.grades = {seed: self._grade(record) for seed, record in self.records.items()}
        self._neighbours: dict[Element, list[Element]] = {}
        for found in records.values():
            seeds = [record.seed for record in found if self.grades[record.seed] or record.seed in labelled]
            self._neighbours.update(
                (s, seeds[max(n - 1, 0) : n] + seeds[n + 1 : n + 2]) for n, s in enumerate(seeds)
            )

    def verdict(self) -> Verdict:
        verdict = Verdict()
        plausible = self._plausible()
        for seed, page in self.pages.items():
            if seed in self.labelled:
                continue
            if seed not in plausible or (page.is_labelled and not page.rows):
                verdict.junk.append(seed)
            elif page.is_labelled and self.study.labels == "complete":
                verdict.unwanted.append(seed)
            else:
                verdict.wanted.append(seed)
        if verdict.wanted and self.study.labels == "auto":
            self._separate(verdict)
        return verdict

    def parts_skipped(self) -> int:
        """How often the labels take the first of the records that share a value, and pass over the rest.

        That says that these seeds are too fine: they are parts of one record, like its paragraphs.
        """
        skips = 0
        for number in (number for number, stage in enumerate(self.stages) if stage.shared):
            runs = groupby(
                self.records.values(), lambda r, n=number: (self.pages[r.seed], r.hits[n] and r.hits[n][1])
            )
            groups = [(page, [record.seed in self.labelled for record in run]) for (page, _), run in runs]
            if not any(any(marks[1:]) for _, marks in groups):
                following = [marks[0] or page is not last for (last, _), (page, marks) in pairwise(groups)]
                pairs = zip(groups, [*following, True], strict=False)
                skips = max(
                    skips, sum(marks[0] and len(marks) > 1 and goes_on for (_, marks), goes_on in pairs)
                )
        return skips

    def _plausible(self) -> set[Element]:
        """Records with the right kinds of value, and their neighbours with fewer."""
        grades, groups = self.grades, defaultdict(list)
        for seed in self._neighbours:
            groups[self._container(seed)].append(seed)
        texts = Counter(self._text(seeds[0]) for seeds in groups.values())
        plausible = set()
        for seeds in groups.values():
            sure = [seed for seed in seeds if grades[seed] == 1 or seed in self.labelled]
            if 2 * len(sure) < len(seeds) and not any(seed in self.labelled for seed in sure):
                plausible.update(sure if self.fewest > 2 else ())
                continue
            shapes = {_shape(seed) for seed in sure}
            plausible.update(
                s
                for s in seeds
                if grades[s] > 0.5
                or (grades[s] > (0 if len(s) or self.fewest < 3 else 0.35) and _shape(s) in shapes)
            )
            if len(seeds) > 1 and self._is_header(seeds[0], seeds[1:], texts):
                plausible.discard(seeds[0])
        return plausible - self._furniture([seed for seed in plausible if grades[seed] < 1])

    def _furniture(self, seeds: list[Element]) -> set[Element]:
        """Those that every page has with just the same text, such as a link to the parent folder."""
        pages = defaultdict(list)
        for seed in seeds:
            pages[self._text(seed)].append(self.pages[seed])
        with_records = Counter(set(self.pages.values()))
        is_furniture = {
            text: self.study.is_repeated and Counter(on) == with_records for text, on in pages.items()
        }
        return {seed for seed in seeds if is_furniture[self._text(seed)]}

    def _container(self, seed: Element) -> Element | None:
        """The nearest ancestor that holds another record."""
        index, seeds = self.pages[seed].index, self._neighbours[seed]
        if self._has_column_scope() and (table := next(seed.iterancestors("table"), None)) is not None:
            return table
        ancestors = [index.common_ancestor(seed, other) for other in seeds]
        nearest = max(
            (node for node in ancestors if node is not None), key=index.number.__getitem__, default=None
        )
        return parent_of(nearest) if nearest is not None and nearest.tag in ("tbody", "thead") else nearest

    def _grade(self, record: Record) -> float:
        """1 for as many values as a labelled row has. A value of another kind counts for little."""
        hits = [(hit, self.stages[number]) for number in self.own if (hit := record.hits[number])]
        marks = [1.0 if _fits(hit[0], stage) or _is_figure(hit[0], stage) else 0.2 for hit, stage in hits]
        return min(sum(marks) / (self.fewest or len(marks)), 1.0) if marks else float(not self.fewest)

    def _text(self, seed: Element) -> str:
        return str([hit and hit[0] for hit in map(self.records[seed].hits.__getitem__, self.own)])

    def _is_header(self, first: Element, rest: list[Element], texts: Counter[str]) -> bool:
        """Whether the first of a run of records is the row of their headings."""
        if (
            first.tag not in ("tr", "td", "th")
            and self.pages[first].view.slot(first) is None
            and not len(first)
        ):
            return False
        hits = [(self.records[first].hits[number], number) for number in self.own]
        values = [(hit[0], number) for hit, number in hits if hit and isinstance(hit[0], str)]
        if any(
            value.casefold().rstrip(":") == self.study.columns[number].casefold() for value, number in values
        ):
            return True
        if any(character.isdigit() for value, _ in values for character in value):
            return False
        typed = [
            number for value, number in values if not _fits(value, self.stages[number]) and value[0].isalpha()
        ]
        is_odd = all(_shape(first) != _shape(other) for other in rest[:20])
        return bool(typed) or (
            texts[self._text(first)] > 1 and self.study.is_repeated and (is_odd or len(values) > 1)
        )

    def _separate(self, verdict: Verdict) -> None:
        """Part the look-alikes from the labelled records, if a simple rule that is not about position does."""
        pool = Field(self.study, {seed: self.pages[seed] for seed in (*self.labelled, *verdict.wanted)})
        doubted = [seed for seed in verdict.wanted if self.pages[seed].is_labelled]
        choices = [option for option in pool.options(self.labelled, doubted) if self._is_simple(option, pool)]
        drop = pool.mask(doubted)
        cost, clause, mask = conjunctions(choices, pool.all, lambda mask, _: fault_cost(mask & drop, 9))[0]
        if mask & drop or cost > min(7.0, 1.6 + 0.45 * self._surprise(doubted)):
            clause, mask = (), pool.all
            for option in choices:
                lost = pool.members(mask & ~option.mask)
                if lost and option.cost < 4.5 and self._sets_apart(option.test, lost):
                    clause, mask = (*clause, option.test), mask & option.mask
        verdict.unwanted += pool.members(~mask)
        verdict.wanted = [seed for seed in pool.members(mask) if seed not in self.labelled]
        verdict.reasons = list(clause)

    def _surprise(self, doubted: Sequence[Element]) -> float:
        """In bits, how unlikely it is that rows picked by chance are just those that a rule picks."""
        picked, left = (Counter(self.pages[seed] for seed in seeds) for seeds in (self.labelled, doubted))
        return sum(math.log2(math.comb(count + left[page], count)) for page, count in picked.items())

    def _is_simple(self, option: Option, pool: Field) -> bool:
        test = option.test
        if is_positional(test) or test.property == "classes":
            return False
        is_many = len(self.labelled) >= 10
        if is_about_text(test) or test.axis in ("child", "descendant") or test.property in ("has-attribute",):
            is_advert = bool(_ADVERT.search(test.value)) and test.negated
            if not is_advert and not (
                is_many and len(self.labelled) > 2 * (~option.mask & pool.all).bit_count()
            ):
                return False
        if test.property.startswith("class") or test.property in ("tag", "banner", "table-header"):
            return True
        if test.property in ("label", "label-word") and self.study.is_repeated and is_many:
            return True
        # Any one record has a text or an attribute of its own, so such a test must hold on several pages.
        if test.negated:
            return len({self.pages[seed] for seed in pool.members(~option.mask)}) > 1
        return self.study.is_repeated or is_many or (test.axis in _CONTAINER_AXES and "id=" in test.value)

    def _sets_apart(self, test: Test, lost: list[Element]) -> bool:
        """Whether a test that drops some of the look-alikes, and leaves others, drops things of another sort."""
        if test.negated and _ADVERT.search(test.value):
            return True
        is_class = test.property in ("class", "class-stem")
        if test.axis == "self" and is_class:
            return self._skips(set(lost)) >= 2
        if test.axis not in _CONTAINER_AXES and test.property not in ("table-header", "header", "heading"):
            return False
        spans = self._spans()
        if any(
            (span := spans.get(self.pages[s])) is not None and self.pages[s].index.holds(span, s)
            for s in lost
        ):
            is_table = test.property in ("table-header", "header") and not self._has_column_scope()
            return (is_table and not test.negated) or (is_class and self._skips(set(lost)) >= 2)
        if is_class or test.property == "table-header":
            return not (test.property == "table-header" and self._has_column_scope())
        return not any(stage.shared for stage in self.stages) and not test.negated

    def _has_column_scope(self) -> bool:
        return any(route.scope.kind in ("column", "up") for stage in self.stages for route in stage.routes)

    def _spans(self) -> dict[StudyPage, Element | None]:
        """For each page, the smallest element that holds the lists of all its labelled records."""
        spans: dict[StudyPage, Element | None] = {}
        for seed in self.labelled:
            page, container = self.pages[seed], self._container(seed)
            other = spans.get(page, container)
            spans[page] = (
                None if other is None or container is None else page.index.common_ancestor(other, container)
            )
        return spans

    def _skips(self, lost: set[Element]) -> int:
        """How often the labels step over these, from the top of a page or from one labelled record to the next."""
        skips = 0
        for _, seeds in groupby(self._neighbours, self.pages.__getitem__):
            marks = ("kept" if seed in self.labelled else "lost" if seed in lost else "" for seed in seeds)
            runs = [mark for mark, _ in groupby(["kept", *marks])]
            skips += sum(runs[n : n + 3] == ["kept", "lost", "kept"] for n in range(len(runs)))
        return skips


def _fits(value: str | list[str], stage: Stage) -> bool:
    return not isinstance(value, str) or fits(value, stage.kinds)


def _is_figure(value: str | list[str], stage: Stage) -> bool:
    """Whether it is a number in a column of numbers, though with another sign, bracket or currency."""
    kinds = [kind_of(value)] if isinstance(value, str) else []
    return all(
        any(kind.count("9") == 1 and WORDS not in kind for kind in each) for each in (kinds, stage.kinds)
    )


def _shape(seed: Element) -> tuple[object, ...]:
    return tuple(child.tag for child in seed[:12])

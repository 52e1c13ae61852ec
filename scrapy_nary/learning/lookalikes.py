"""Unlabelled records that look like the labelled ones: are they wanted too?"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

from scrapy_nary.learning.features import is_about_text, is_positional
from scrapy_nary.learning.grading import Grading
from scrapy_nary.learning.search import Option, conjunctions
from scrapy_nary.learning.seeds import Field, fault_cost
from scrapy_nary.learning.study import StudyPage
from scrapy_nary.page.document import Element
from scrapy_nary.wrapper.filters import Test

_ADVERT = re.compile(
    r"(?:^|[-_])(?:ads?|adv|banner)(?:$|[-_\d])|advert|sponsor|promoted|promo$|^promo\b", re.I
)
_CONTAINER_AXES = ("parent", "grandparent", "great-grandparent", "ancestor")


@dataclass
class Verdict:
    """What to do with the unlabelled records. `unwanted` were parted from the labelled ones by `reasons`."""

    wanted: list[Element] = field(default_factory=list)
    unwanted: list[Element] = field(default_factory=list)
    junk: list[Element] = field(default_factory=list)
    reasons: list[Test] = field(default_factory=list)


class Judge:
    def __init__(self, grading: Grading) -> None:
        self.grading = grading
        self.study, self.labelled, self.pages = grading.study, grading.labelled, grading.pages

    def verdict(self, rejected: Sequence[Element]) -> Verdict:
        verdict = Verdict()
        plausible = self.grading.plausible()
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
        if rejected:
            self._reject(verdict, rejected)
        return verdict

    def _reject(self, verdict: Verdict, rejected: Sequence[Element]) -> None:
        """Drop the rejected records, and the others of their class."""
        pool = Field(
            self.study, {seed: self.pages[seed] for seed in (*self.labelled, *verdict.wanted, *rejected)}
        )
        drop = pool.mask(rejected)
        options = pool.options(self.labelled, rejected)
        choices = [option for option in options if option.cost < 3 and self._is_simple(option, pool)]
        mask = conjunctions(choices, pool.all, lambda mask, _: 9 * (mask & drop).bit_count())[0].mask & ~drop
        verdict.unwanted += pool.members(~mask)
        verdict.wanted = [seed for seed in pool.members(mask) if seed not in self.labelled]

    def _separate(self, verdict: Verdict) -> None:
        """Part the look-alikes from the labelled records, if a simple rule does that is not about place."""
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
        if is_about_text(test) or test.axis in ("child", "descendant") or test.property == "has-attribute":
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
        """Whether a test that drops only some of the look-alikes drops things of another sort."""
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
            is_table = test.property in ("table-header", "header") and not self.grading.reads_columns
            return (is_table and not test.negated) or (is_class and self._skips(set(lost)) >= 2)
        if is_class or test.property == "table-header":
            return not (test.property == "table-header" and self.grading.reads_columns)
        return not any(stage.shared for stage in self.grading.stages) and not test.negated

    def _spans(self) -> dict[StudyPage, Element | None]:
        """For each page, the smallest element that holds the lists of all its labelled records."""
        spans: dict[StudyPage, Element | None] = {}
        for seed in self.labelled:
            page, container = self.pages[seed], self.grading.container(seed)
            other = spans.get(page, container)
            spans[page] = (
                None if other is None or container is None else page.index.common_ancestor(other, container)
            )
        return spans

    def _skips(self, lost: set[Element]) -> int:
        """How often the labels step over these, from the top of a page or from the last labelled record."""
        skips = 0
        for _, seeds in groupby(self.grading.neighbours, self.pages.__getitem__):
            marks = ("kept" if seed in self.labelled else "lost" if seed in lost else "" for seed in seeds)
            runs = [mark for mark, _ in groupby(["kept", *marks])]
            skips += sum(runs[n : n + 3] == ["kept", "lost", "kept"] for n in range(len(runs)))
        return skips

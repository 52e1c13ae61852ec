"""Choosing, from any number of pages of a site, the few that show all its variety.

A page has *traits*: at a place in its markup stands a certain child, class, label or kind of value, and the
rules so far give a column values of some kinds, or none. Those pages are chosen that have most new traits.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import Generic, TypeVar

from lxml import etree

from scrapy_nary.discovery.proposal import Proposal
from scrapy_nary.model import Wrapper
from scrapy_nary.page.document import Document, Element
from scrapy_nary.page.kinds import kind_of
from scrapy_nary.page.signature import stem, step
from scrapy_nary.page.text import CODE_TAGS
from scrapy_nary.page.vocabulary import marks_label
from scrapy_nary.sampling import spread

Page = TypeVar("Page")
Trait = tuple[tuple[str, Hashable], Hashable]  # What is asked of which place, and the answer.

_MOST_ANSWERS = 50
_TEXTS = 2  # Enough to show that a text is not constant.
_EXAMPLES = 2  # Of each trait: one shows that it is there, and two what belongs to it.
_MOST_CANDIDATES = 500
_LONGEST_TEXT = 80
_LEAST_LIKENESS, _NEARLY = 0.02, 0.5


class VariedSample(Generic[Page]):
    """Beside the pages that are `known`. It holds no document, and only so many traits of each place."""

    def __init__(self, known: Iterable[Document], wrapper: Wrapper | None) -> None:
        self._wrapper = wrapper
        self._answers: dict[Hashable, set[Hashable]] = defaultdict(set)
        self._known = {trait for document in known for trait in self._traits(document)}
        self._known_places = set(self._answers)
        self._counts: Counter[Trait] = Counter()
        self._candidates: list[tuple[Page, set[Trait]]] = []
        self._spread: list[Page] = []
        self._last: list[Page] = []  # It may end with a total.
        self._pages, self._stride = 0, 1

    def add(self, page: Page, document: Document) -> None:
        if self._pages % self._stride == 0:
            self._spread.append(page)
            if len(self._spread) > _MOST_CANDIDATES:
                self._spread, self._stride = self._spread[::2], 2 * self._stride
        self._pages, self._last = self._pages + 1, [page]
        if len(self._candidates) < _MOST_CANDIDATES:
            new = self._traits(document) - self._known
            if any(self._counts[it] < _EXAMPLES for it in new):
                self._counts.update(new)
                self._candidates.append((page, new))

    def pages(self, fewest: int, most: int) -> list[Page]:
        """The most telling first. To make up the `fewest`, the last page and others from all over join in."""
        chosen: list[Page] = []
        shown: Counter[Trait] = Counter()

        def news(candidate: tuple[Page, set[Trait]]) -> float:
            return sum(self._weight(it) / 10 ** shown[it] for it in candidate[1] if shown[it] < _EXAMPLES)

        left = list(self._candidates)
        while left and len(chosen) < most and news(best := max(left, key=news)):
            left.remove(best)
            chosen.append(best[0])
            shown.update(best[1])
        chosen += [it for it in self._last if fewest and it not in chosen]
        return chosen + spread([it for it in self._spread if it not in chosen], fewest - len(chosen))

    def _weight(self, trait: Trait) -> float:
        """One more of many answers, as of a class for each tag, says little. So does a new part's inside."""
        return (1 if trait[0] in self._known_places else 1 / _MOST_ANSWERS) / len(self._answers[trait[0]])

    def _traits(self, document: Document) -> set[Trait]:
        found = set()
        for question, answer in chain(_markup_traits(document.root), self._value_traits(document)):
            answers = self._answers[question]
            if len(answers) < (_TEXTS if question[0] == "text" else _MOST_ANSWERS):
                answers.add(answer)
            if answer in answers:
                found.add((question, answer))
        return found

    def _value_traits(self, document: Document) -> Iterator[Trait]:
        for row in self._wrapper.extract(document, warn=False) if self._wrapper else ():
            for name, value in row.items():
                yield ("column", name), kind_of(value) if value and isinstance(value, str) else bool(value)


def same_table(chosen: Proposal, tables: Sequence[Proposal]) -> Proposal | None:
    """Of those found in more pages, the likeliest that has about the same records on the first."""
    count, texts = _first_records(chosen)

    def likeness(table: Proposal) -> float:
        number, own = _first_records(table)
        sizes = min(count, number) / max(count, number, 1)
        return sizes * (len(texts & own) + 1) / (len(texts | own) + 1)

    scores = {it: likeness(it) for it in tables if it.table.is_detail == chosen.table.is_detail}
    least = max(_LEAST_LIKENESS, _NEARLY * max(scores.values(), default=0))
    return next((it for it, score in scores.items() if score >= least), None)


def _first_records(proposal: Proposal) -> tuple[int, set[str]]:
    site = proposal.table.site
    records = [it for it in proposal.table.records.records if it.page is site.pages[0]]
    return len(records), {text for it in records for element in it.elements for text in site.texts(element)}


def _markup_traits(root: Element) -> Iterator[Trait]:
    waiting = [(root, "", 0)]
    while waiting:
        element, around, column = waiting.pop()
        name, children = step(element), list(element.iterchildren(etree.Element))
        place = around, name, column
        yield ("child", around), name
        yield ("attributes", place), tuple(sorted(element.keys()))
        yield ("classes", place), frozenset(map(stem, element.get("class", "").split()))
        runs = groupby(map(step, children))
        yield ("children", place), tuple((it, len(list(run)) > 1) for it, run in runs)
        written = (element.text, *(it.tail for it in children))
        texts = [it.strip()[:_LONGEST_TEXT] for it in written if it and not it.isspace()]
        yield ("kinds", place), tuple(dict.fromkeys(map(kind_of, texts)))
        for text in texts if element.tag not in CODE_TAGS else ():
            yield ("label" if marks_label(element) or text.endswith(":") else "text", place), text
        numbers = range(len(children)) if element.tag == "tr" else [column] * len(children)
        waiting += [(it, name, number) for it, number in zip(children, numbers, strict=True)][::-1]

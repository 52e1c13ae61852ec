"""Taking the profile of the training pages, and telling which texts of a page resemble its columns."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from scrapy_nary.drift.clues import Surroundings
from scrapy_nary.page.document import Element
from scrapy_nary.page.index import PageIndex, TextPlace
from scrapy_nary.page.kinds import LINK, WORDS, fits, kind_of
from scrapy_nary.page.readings import reader
from scrapy_nary.page.signature import step, step_pairs
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.extraction import Record, run
from scrapy_nary.wrapper.profile import MAX_VALUE_LENGTH, Clue, ColumnProfile, Profile, digest, packed
from scrapy_nary.wrapper.routes import Hit
from scrapy_nary.wrapper.rules import Cascade

_MAX_CUT_TEXT = 400

KEPT_ROWS = 60
_MAX_DIGESTS = 600
_PATH_STEPS = 3
_MAX_KINDS = 30
_MAX_ITEMS = 10
_CLUES_A_FAMILY = 4

_T = TypeVar("_T")


def cuts_of(cascades: Sequence[Cascade], number: int) -> list[str]:
    """The regexps that cut a column's value out of a longer text."""
    routes = (route for cascade in cascades for route in cascade.stages[number].routes)
    return list(dict.fromkeys(route.cut for route in routes if route.cut))


class ExtractedPage:
    """A page, and what a wrapper reads from it. `places[column]` has each value once, by its place."""

    def __init__(self, cascades: Sequence[Cascade], view: View) -> None:
        self.index = PageIndex(view)
        self.records = run(cascades, view)
        self.places: list[dict[TextPlace, str]] = [{} for _ in cascades[0].stages]
        for number, places in enumerate(self.places):
            hits = {hit.element: hit for record in self.records if (hit := record.hits[number])}
            places.update(pair for hit in hits.values() for pair in self.places_of(hit))
        every = [place for places in self.places for place in places]
        self.taken = {n for place in every if not place.attribute for n in range(place.start, place.end)}
        self.taken_attributes = {(place.element, place.attribute) for place in every if place.attribute}

    @cached_property
    def left(self) -> list[tuple[int, str, str]]:
        """The number, text and digest of each node that no value is read from."""
        nodes = enumerate(self.index.nodes)
        return [(number, node.text, digest(node.text)) for number, node in nodes if number not in self.taken]

    def places_of(self, hit: Hit) -> Iterator[tuple[TextPlace, str]]:
        value, route = hit.value, hit.route
        items = [value] if isinstance(value, str) else value
        for element, item in zip(hit.items or [hit.element] * len(items), items, strict=True):
            text = reader(route.reading)(element) if route.cut else ""
            match = re.search(route.cut, text, re.DOTALL) if text else None
            skip = len("".join(text[: match.start(1)].split())) if match else 0
            yield self.index.place(element, route.reading, item, skip), item


class ColumnMatcher:
    """Tells whether a text could be a value of one column. `template` has the texts that could not."""

    def __init__(self, column: ColumnProfile, cuts: Sequence[str], template: Collection[str]) -> None:
        self.column = column
        self.values = frozenset(column.items)
        digests = set(map(digest, self.values))
        is_in_menus = len(digests.intersection(template)) > max(1, len(digests) // 3)
        self.template = frozenset(() if is_in_menus else template) - digests
        is_wordy = any(value[0].isalpha() and sum(map(str.isalpha, value)) > 6 for value in self.values)
        self.kinds = frozenset([*column.kinds, *[WORDS] * (is_wordy and LINK not in column.kinds)])
        self.attribute = next(iter(column.usual("attribute")), "")
        self.labels = frozenset(column.usual("marked", 0.8))
        self._cuts = [re.compile(cut, re.DOTALL) for cut in cuts]
        lengths = list(map(len, self.values)) or [0]
        slack = 2 if len(self.values) > 8 else 4
        self._shortest = min(min(lengths), 30) // slack
        self._longest = slack * max(lengths) + 8 if max(lengths) < MAX_VALUE_LENGTH else 1 << 30
        starts = {value[:4] for value in self.values}
        self._start = starts.pop() if self.attribute and len(starts) == 1 and len(self.values) > 8 else ""

    def resembles(self, value: str) -> bool:
        is_sized = self._shortest <= len(value) <= self._longest
        return bool(value) and is_sized and value.startswith(self._start) and fits(value, self.kinds)

    def unread_values(self, page: ExtractedPage) -> list[TextPlace]:
        """The places that hold something like a value, and that the wrapper does not read."""
        if self.attribute:
            return [
                TextPlace(element, *span, attribute=self.attribute)
                for element, span in page.index.spans.items()
                if (text := element.get(self.attribute, "").strip())
                and (element, self.attribute) not in page.taken_attributes
                and self._part(text) is not None
            ]
        return [
            TextPlace(page.index.nodes[number].holder, number, number + 1, text[:at].strip())
            for number, text, key in page.left
            if key not in self.template and (at := self._part(text)) is not None
        ]

    def _part(self, text: str) -> int | None:
        """Where something like a value begins in the text."""
        label, _, rest = text.partition(": ")
        if rest and self.resembles(rest):
            return len(label) + 2
        if self.resembles(text):
            return 0
        for cut in self._cuts:
            if (match := cut.search(text[:_MAX_CUT_TEXT])) and self.resembles(match[1].strip()):
                return match.start(1)
        return None


def take_profile(cascades: Sequence[Cascade], views: Sequence[View]) -> Profile | None:
    """None if no page has a row."""
    pages = [ExtractedPage(cascades, view) for view in views]
    if not (listing := [page for page in pages if page.records]):
        return None
    texts = packed(_standing_texts(listing), _MAX_DIGESTS)
    around = [Surroundings(page.index, set(texts.split())) for page in listing]
    records = [record for page in listing for record in page.records]
    in_records = [path_digest(place.element) for it in listing for places in it.places for place in places]
    others = (path_digest(node.holder) for it in pages for node in it.index.nodes)
    markup = set.intersection(*(markup_of(it.index.view.document.root) for it in listing))
    columns = []
    for number, rank in enumerate(_ranks(listing[0])):
        column = replace(_with_clues(_values(records, number), listing, around, number), rank=rank)
        matcher = ColumnMatcher(column, cuts_of(cascades, number), set(texts.split()))
        columns.append(_with_lookalikes(column, map(matcher.unread_values, pages), set(in_records)))
    return Profile(
        rows=tuple(len(page.records) for page in listing),
        columns=tuple(columns),
        texts=texts,
        markup=packed(sorted(markup), _MAX_DIGESTS),
        record_paths=packed(in_records, _MAX_DIGESTS),
        other_paths=packed(sorted(set(others) - set(in_records)), _MAX_DIGESTS),
    )


def _standing_texts(pages: Sequence[ExtractedPage]) -> list[str]:
    """The texts that every page has outside its values, those nearest to a value first."""
    digests = [
        {n: digest(node.text) for n, node in enumerate(it.index.nodes) if n not in it.taken} for it in pages
    ]
    common = set.intersection(*(set(page.values()) for page in digests))
    starts = [place.start for places in pages[0].places for place in _spread(list(places), 4)]
    nearest_first = sorted(digests[0], key=lambda n: min((abs(n - start) for start in starts), default=0))
    return [digests[0][n] for n in nearest_first if digests[0][n] in common]


def _ranks(page: ExtractedPage) -> list[int]:
    """For each column, how many others come before it in the page's fullest record."""
    hits = max(page.records, key=lambda record: sum(map(bool, record.hits))).hits
    orders = [next(page.places_of(hit))[0].order if hit else (0, 0) for hit in hits]
    return [sum(other < order for other in orders) for order in orders]


def _values(records: Sequence[Record], number: int) -> ColumnProfile:
    hits = [record.hits[number] for record in records]
    cells = [[] if hit is None else [hit.value] if isinstance(hit.value, str) else hit.value for hit in hits]
    kinds = Counter(kind_of(item) for cell in cells for item in cell)
    kept = _spread(cells, KEPT_ROWS)
    if not any(kept):
        kept = [*kept[:-1], next(filter(None, cells), [])]
    return ColumnProfile(
        filled=sum(map(bool, cells)),
        kinds=tuple(kind for kind, _ in kinds.most_common(_MAX_KINDS)),
        values=tuple("\n".join(item[:MAX_VALUE_LENGTH] for item in cell[:_MAX_ITEMS]) for cell in kept),
    )


def _with_clues(
    column: ColumnProfile, pages: Sequence[ExtractedPage], around: Sequence[Surroundings], number: int
) -> ColumnProfile:
    """The commonest clues of each family, counted in a sample and scaled up to all places."""
    places = [
        (page, *pair) for it, page in zip(pages, around, strict=True) for pair in it.places[number].items()
    ]
    sample = _spread(places, KEPT_ROWS)
    counts: dict[str, Counter[str]] = {}
    for page, place, value in sample:
        for family, values in page.clues(place, value).items():
            counts.setdefault(family, Counter()).update(values)
    least = min(len(sample), max(2, len(sample) // 8))
    clues = tuple(
        Clue(family, value, round(count * len(places) / len(sample)))
        for family, counter in counts.items()
        for value, count in counter.most_common(_CLUES_A_FAMILY)
        if count >= least
    )
    return replace(column, places=len(places), clues=clues)


def _with_lookalikes(
    column: ColumnProfile, pages: Iterable[list[TextPlace]], paths: set[str]
) -> ColumnProfile:
    counts = [(len(page), sum(path_digest(place.element) in paths for place in page)) for page in pages]
    lookalikes, twins = map(max, zip(*counts, strict=True))
    return replace(column, lookalikes=lookalikes, twins=twins)


def _spread(items: list[_T], count: int) -> list[_T]:
    """At most `count` of the items, at even steps."""
    return items if len(items) <= count else [items[n * len(items) // count] for n in range(count)]


def path_digest(element: Element) -> str:
    """Stands for the last steps of the way down to an element."""
    steps: list[str] = []
    node: Element | None = element
    while node is not None and len(steps) < _PATH_STEPS:
        if node.tag != "tbody":
            steps.append(step(node))
        node = node.getparent()
    return digest("<".join(steps))


def markup_of(root: Element) -> set[str]:
    """Stands for each pair of a step and a step right below it."""
    return {digest(f"{outer}>{inner}") for outer, inner in step_pairs(root)}

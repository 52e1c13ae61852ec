"""Where each seed falls among the elements of its anchor, for the scopes that follow the page's order."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import compress, count, filterfalse
from typing import NamedTuple

from scrapy_nary.page.document import Element
from scrapy_nary.wrapper.filters import ANY_TAG

# Where the anchor starts, where the bound before the seed, the seed and the next bound fall, and its end.
Stretch = tuple[int, int, int, int, int]


class Stretches(NamedTuple):
    """The `nodes` of one anchor after another, and a stretch of them for each seed."""

    nodes: list[Element]
    of_seeds: list[Stretch]


def stretches_of(
    seeds: Sequence[Element], anchors: Sequence[Element | None], tag: str, stop: str
) -> Stretches:
    """The bounds are the seeds and the elements of tag `stop`. The nodes are the others of `tag`."""
    numbers = dict(zip(seeds, count()))
    other_tags = {seed.tag for seed in seeds} - {tag} if tag != ANY_TAG else set()
    tags = {tag, stop or tag, *other_tags}
    nodes: list[Element] = []
    result: list[Stretch] = [(0, 0, 0, 0, 0)] * len(seeds)
    no_nodes = set(seeds)
    for anchor in dict.fromkeys(anchors):
        if anchor is None:
            continue
        every = list(anchor.iter(*tags))
        stops = set(anchor.iter(stop)) if stop else ()
        no_nodes.update(stops, anchor.iter(*other_tags) if other_tags else ())
        marks, met = [len(nodes)], []
        for passed, place in enumerate(compress(count(), map(no_nodes.__contains__, every))):
            if (number := numbers.get(every[place])) is not None and anchors[number] is anchor:
                met.append((number, len(marks)))
            if number is not None or every[place] in stops:
                marks.append(marks[0] + place - passed)
        nodes += filterfalse(no_nodes.__contains__, every)
        marks.append(len(nodes))
        for number, at in met:
            result[number] = marks[0], marks[at - 1], marks[at], marks[at + 1], marks[-1]
    return Stretches(nodes, result)


class Passing:
    """Numbered elements that pass a filter. Sifting them once keeps a search past other seeds linear."""

    def __init__(self, numbers: list[int], nodes: list[Element]) -> None:
        self.numbers, self.nodes = numbers, nodes

    def before(self, number: int, start: int = 0) -> Iterable[Element]:
        last, first = bisect_left(self.numbers, number), bisect_left(self.numbers, start)
        return map(self.nodes.__getitem__, range(last - 1, first - 1, -1))

    def from_(self, number: int, end: int | None = None) -> Iterable[Element]:
        last = len(self.nodes) if end is None else bisect_left(self.numbers, end)
        return map(self.nodes.__getitem__, range(bisect_left(self.numbers, number), last))

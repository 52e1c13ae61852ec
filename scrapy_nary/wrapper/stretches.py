"""Where each seed falls among the elements of its anchor, for the scopes that follow the page's order."""

from collections.abc import Iterable, Sequence
from itertools import count

from scrapy_nary.page.document import Element
from scrapy_nary.wrapper.filters import ANY_TAG

Stretch = Sequence[Element]
Place = tuple[Stretch, int]  # Some elements, and how many of them come before the seed.


def stretches_of(
    seeds: Sequence[Element], anchors: Sequence[Element | None], tag: str, stop: str
) -> tuple[list[Stretch], list[Stretch]]:
    """The elements of `tag` before each seed and after it, as far as another seed or one of tag `stop`."""
    numbers, tags = dict(zip(seeds, count())), {tag, stop or tag, *{seed.tag for seed in seeds}}
    befores: list[Stretch] = [()] * len(seeds)
    afters, is_mixed = befores[:], bool(stop) or (len(tags) > 1 and tag != ANY_TAG)
    for anchor in dict.fromkeys(anchors):
        stretch: list[Element] = []
        for node in () if anchor is None else anchor.iter(*tags):
            if node in numbers:
                last, stretch = stretch, []
                if anchors[number := numbers[node]] is anchor:
                    befores[number], afters[number] = last, stretch
            elif not is_mixed:
                stretch.append(node)
            elif (name := node.tag) == stop:
                stretch = []
            elif tag in (name, ANY_TAG):
                stretch.append(node)
    return befores, afters


def places_among(
    seeds: Sequence[Element], anchors: Sequence[Element | None], tags: set[str], wanted: set[Element]
) -> list[Place]:
    """For each seed, the `wanted` elements of its anchor that are no seeds. They have these tags."""
    numbers, tags = dict(zip(seeds, count())), tags | {seed.tag for seed in seeds}
    places: list[Place] = [((), 0)] * len(seeds)
    is_marked = wanted.union(seeds).__contains__
    for anchor in dict.fromkeys(anchors):
        found: list[Element] = []
        for node in () if anchor is None else filter(is_marked, anchor.iter(*tags)):
            if node not in numbers:
                found.append(node)
            elif anchors[number := numbers[node]] is anchor:
                places[number] = found, len(found)
    return places


def backward(places: Iterable[Place]) -> list[Iterable[Element]]:
    return [map(found.__getitem__, range(at - 1, -1, -1)) for found, at in places]


def forward(places: Iterable[Place]) -> list[Iterable[Element]]:
    return [map(found.__getitem__, range(at, len(found))) for found, at in places]

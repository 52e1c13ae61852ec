"""The ways in which a column's values may belong to the records of a page. A record is known by its seed."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from statistics import mode

from scrapy_nary.page.document import Element
from scrapy_nary.page.tree import lineage
from scrapy_nary.repair.candidates import TextCandidate

_MAX_OFFERS = 50

# For each seed, the values that may be its own, the likeliest first.
Offers = list[Sequence[TextCandidate]]


class PageField:
    """The candidates of one field on one page, in order."""

    def __init__(self, candidates: Sequence[TextCandidate]) -> None:
        self.candidates = candidates
        self.orders = [candidate.order for candidate in candidates]

    @cached_property
    def lines(self) -> list[list[Element]]:
        """For each candidate, the elements from the root down to it."""
        return [lineage(it.place.element) for it in self.candidates]

    @cached_property
    def under(self) -> dict[Element, list[TextCandidate]]:
        found = defaultdict(list)
        for candidate, line in zip(self.candidates, self.lines, strict=True):
            for element in line:
                found[element].append(candidate)
        return dict(found)

    @cached_property
    def records(self) -> list[Element | None]:
        """For each candidate, the largest element that holds no other."""
        return [next((it for it in line if len(self.under[it]) == 1), None) for line in self.lines]

    @cached_property
    def cells(self) -> list[Element | None]:
        """The same, but all at the commonest depth: the cells, if the candidates are in rows."""
        depths = [line.index(it) for it, line in zip(self.records, self.lines, strict=True) if it is not None]
        depth = mode(depths or [0])
        return [line[depth] if 0 < depth < len(line) else None for line in self.lines]

    def is_misplaced(self, value: TextCandidate, seed: TextCandidate) -> bool:
        """Whether `value` is in an element that holds only another of these candidates, or outside all."""
        element = value.place.element
        holder = next((it for it in (element, *element.iterancestors()) if it in self.under), None)
        if holder is None or len(self.under[holder]) == 1:
            return holder is None or self.under[holder][0] is not seed
        return len(self.under[holder]) == len(self.candidates) > 2 and holder is not self._top

    @cached_property
    def _top(self) -> Element | None:
        """The smallest element that holds all the candidates."""
        return next(
            (it for it in reversed(self.lines[0]) if len(self.under[it]) == len(self.candidates)), None
        )


def inside(seeds: PageField, values: PageField) -> Offers:
    """The values in the seed's own element."""
    return [() if record is None else values.under.get(record, ()) for record in seeds.records]


def after(seeds: PageField, values: PageField) -> Offers:
    """The values from the seed to the next."""
    edges = [*(bisect_left(values.orders, order) for order in seeds.orders), len(values.orders)]
    return [values.candidates[start:end] for start, end in pairwise(edges)]


def before(seeds: PageField, values: PageField) -> Offers:
    """The values back to the previous seed."""
    edges = [0, *(bisect_right(values.orders, order) for order in seeds.orders)]
    return [values.candidates[start:end][::-1] for start, end in pairwise(edges)]


def above(seeds: PageField, values: PageField) -> Offers:
    """The nearest value before the seed, like a group's heading."""
    return [
        values.candidates[max(at - 1, 0) : at]
        for at in (bisect_right(values.orders, it) for it in seeds.orders)
    ]


def around(seeds: PageField, values: PageField) -> Offers:
    """The values in the smallest element around the seed that has any."""
    holders = (next((it for it in reversed(line) if it in values.under), None) for line in seeds.lines)
    return [() if holder is None else values.under[holder][:_MAX_OFFERS] for holder in holders]


def column(seeds: PageField, values: PageField) -> Offers:
    """The values in the seed's column of a table."""
    return _by_key(
        seeds, values, [_columns(it)[:1] for it in seeds.candidates], map(_columns, values.candidates)
    )


def _columns(candidate: TextCandidate) -> Sequence[Hashable]:
    slot = candidate.page.view.slot(candidate.place.element)
    return slot.columns[:_MAX_OFFERS] if slot else []


def parallel(seeds: PageField, values: PageField) -> Offers:
    """The same in a table that is made of other elements. Its rows may differ in their first cells."""
    return _by_key(seeds, values, _from_end(seeds), _from_end(values))


def _from_end(run: PageField) -> list[list[Hashable]]:
    rows = Counter(cell.getparent() for cell in run.cells if cell is not None)
    numbers = {
        cell: number for row in rows for number, cell in enumerate(row.iterchildren("*", reversed=True))
    }
    return [[] if cell is None else [numbers[cell]] for cell in run.cells]


def _by_key(
    seeds: PageField,
    values: PageField,
    wanted: Iterable[Sequence[Hashable]],
    keys: Iterable[Sequence[Hashable]],
) -> Offers:
    """For each seed, the nearest value above it with its key, else the nearest below."""
    lines: dict[Hashable, list[TextCandidate]] = defaultdict(list)
    for candidate, own in zip(values.candidates, keys, strict=True):
        for key in own:
            lines[key].append(candidate)
    offers: Offers = []
    for order, own in zip(seeds.orders, wanted, strict=True):
        line = lines[own[0]] if own else []
        at = max(bisect_right(line, order, key=lambda candidate: candidate.order) - 1, 0)
        offers.append(line[at : at + 1])
    return offers


Relation = Callable[[PageField, PageField], Offers]

# Where two relations explain a page equally well, the earlier is taken.
OWN: tuple[Relation, ...] = (inside, column, after, before, parallel)
SHARED: tuple[Relation, ...] = (column, above, around, parallel)

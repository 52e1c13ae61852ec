"""Running cascades on a page, a column at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

from scrapy_nary.page.document import Element
from scrapy_nary.page.lines import in_lines
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.fallbacks import apply_fallbacks
from scrapy_nary.wrapper.filters import bind
from scrapy_nary.wrapper.lookup import search
from scrapy_nary.wrapper.routes import Hit, Hits, follow
from scrapy_nary.wrapper.rules import Cascade, Route, Seed, Stage
from scrapy_nary.wrapper.scopes import Frame


@dataclass(slots=True)
class Record:
    seed: Element
    hits: Sequence[Hit | None]


def run(cascades: Sequence[Cascade], view: View) -> list[Record]:
    """The records of a page, in its order. A later cascade adds those that the earlier ones did not see."""
    if cascades[0].seed.tree == "lines":
        return _run_on_lines(cascades, view)
    return _run(cascades, view)


def _run_on_lines(cascades: Sequence[Cascade], view: View) -> list[Record]:
    copy, originals = in_lines(view.document)

    def original(element: Element) -> Element:
        return originals.get(element, element)

    return [
        Record(
            original(record.seed),
            [
                hit and Hit(hit.value, original(hit.element), hit.route, list(map(original, hit.items)))
                for hit in record.hits
            ],
        )
        for record in _run(cascades, View(copy))
    ]


def _run(cascades: Sequence[Cascade], view: View) -> list[Record]:
    records = _run_cascade(cascades[0], find_seeds(cascades[0].seed, view), view)
    for cascade in cascades[1:]:
        if cascade.seed.tag or not records:
            records = _add_records(records, cascade, view)
    return records


def find_seeds(seed: Seed, view: View, inside: Element | None = None) -> list[Element]:
    root = view.tree(seed.tree) if inside is None else inside
    return list(search(root, seed.tag, seed.filter, view)) if seed.tag else [root]


def fill(stages: Sequence[Stage], seeds: Sequence[Element], view: View) -> list[Record]:
    """A record for every seed, whatever is found for it."""
    if not seeds:
        return []
    frame = Frame(view, seeds)
    columns = [_run_routes(stage.routes, frame) for stage in stages]
    apply_fallbacks(stages, columns, frame)
    return list(map(Record, seeds, zip(*columns, strict=True)))


def _run_routes(routes: Sequence[Route], frame: Frame) -> Hits:
    column: Hits = follow(routes[0], frame) if routes else [None] * len(frame.seeds)
    for route in routes[1:]:
        if empty := [number for number, hit in enumerate(column) if hit is None]:
            for number, hit in zip(empty, follow(route, frame, empty), strict=True):
                column[number] = hit
    return column


def _run_cascade(cascade: Cascade, seeds: Sequence[Element], view: View) -> list[Record]:
    records = fill(cascade.stages, seeds, view)
    if all(map(all, map(attrgetter("hits"), records))):
        return records
    own = [number for number, stage in enumerate(cascade.stages) if not stage.shared]
    is_typical = bind(cascade.typical_seed, view) or (lambda seed: True)

    def is_row(record: Record, last: Record) -> bool:
        mine = {number: hit.element for number in own if (hit := record.hits[number])}
        if len(record.hits) - record.hits.count(None) >= max(cascade.min_values_if_untypical, 1):
            return len(mine) >= cascade.min_own_values
        # A cell that reaches down from the row above does not make this one a record.
        new = [
            n
            for n, element in mine.items()
            if last is record or not (hit := last.hits[n]) or hit.element is not element
        ]
        return len(new) >= max(cascade.min_own_values, 1) and is_typical(record.seed)

    pairs = zip(records, [records[0], *records], strict=False)
    return [record for record, last in pairs if all(record.hits) or is_row(record, last)]


def _around(records: Sequence[Record]) -> Element | None:
    """An element a little wider than the list of these records."""
    last = set(records[-1].seed.iterancestors())
    common = [node for node in records[0].seed.iterancestors() if node in last]
    return common[2] if len(records) > 1 and len(common) > 2 else None


def _add_records(records: list[Record], cascade: Cascade, view: View) -> list[Record]:
    seeds = find_seeds(cascade.seed, view, _around(records) if cascade.near_records and records else None)
    used = {hit.element for record in records for hit in record.hits if hit}
    used.update(record.seed for record in records)
    if used.issuperset(seeds):
        return records
    own = [index for index, stage in enumerate(cascade.stages) if not stage.shared]
    added = []
    for record in _run_cascade(cascade, seeds, view):
        found = [hit.element for index in own if (hit := record.hits[index])]
        if record.seed not in used and 2 * sum(element in used for element in found) <= len(found):
            added.append(record)
    if not added:
        return records
    # In a flat list, the record before may have run on into one that lacks the first seed.
    taken = {hit.element for record in added for index in own if (hit := record.hits[index])}
    kept = [
        Record(
            it.seed,
            [None if hit and hit.element in taken and hit.element is not it.seed else hit for hit in it.hits],
        )
        for it in records
    ]
    return _in_page_order(kept + added, view)


def _in_page_order(records: list[Record], view: View) -> list[Record]:
    """By a column that each record has to itself, since in a rotated table two sorts of seed are two rows."""
    order = {element: number for number, element in enumerate(view.document.root.iter())}
    columns = (
        [hit.element for hit in hits if hit] for hits in zip(*(it.hits for it in records), strict=True)
    )
    marks = next((found for found in columns if len(set(found)) == len(records)), [it.seed for it in records])
    return [records[n] for n in sorted(range(len(records)), key=lambda n: order.get(marks[n], len(order)))]

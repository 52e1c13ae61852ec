"""Running cascades on a page, a column at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

from scrapy_nary.page.document import Document, Element, PageSource, parse, parse_as_written
from scrapy_nary.page.labels import heading_above
from scrapy_nary.page.lines import in_lines
from scrapy_nary.page.unpacking import unpacked
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.fallbacks import apply_fallbacks, has_slipped
from scrapy_nary.wrapper.filters import bind
from scrapy_nary.wrapper.lookup import search
from scrapy_nary.wrapper.read_values import ReadValues
from scrapy_nary.wrapper.routes import Hit, Hits, follow
from scrapy_nary.wrapper.rules import Cascade, Route, Seed, Stage
from scrapy_nary.wrapper.scopes import Frame
from scrapy_nary.wrapper.spans import Covered, covered_slots
from scrapy_nary.wrapper.votes import apply_votes

# The trees of a `Seed` that are copies of the page.
COPIES = {"lines": in_lines, "unpacked": unpacked}


@dataclass(slots=True)
class Record:
    seed: Element
    hits: Sequence[Hit | None]


def parse_for(cascades: Sequence[Cascade], page: PageSource) -> Document:
    """The page, nested as it was for the pages that the cascades were learnt from."""
    seed = cascades[0].seed
    if seed.as_written:
        return replace(parse_as_written(page), reads_frameworks=False)
    return parse(page, mends_end_tags=seed.mends_end_tags, reads_frameworks=seed.reads_frameworks)


def run(cascades: Sequence[Cascade], view: View) -> list[Record]:
    """The records of a page, in its order. A later cascade adds those that the earlier ones did not see."""
    if make := COPIES.get(cascades[0].seed.tree):
        return _run_on_copy(cascades, *make(view.document))
    return _run(cascades, view)


def _run_on_copy(
    cascades: Sequence[Cascade], copy: Document, originals: dict[Element, Element]
) -> list[Record]:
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
    records = _run_cascade(cascades[0], Frame(view, find_seeds(cascades[0].seed, view)))
    if cascades[0].each_slot:
        records = _in_each_slot(records, cascades[0].stages, view)
    for cascade in cascades[1:]:
        if cascade.seed.tag or not records:
            records = _add_records(records, cascade, view)
    return _once_each(records)


def _in_each_slot(records: list[Record], stages: Sequence[Stage], view: View) -> list[Record]:
    covered = list(covered_slots([it.seed for it in records], view))
    cells = {cell: None for slots in covered for it in slots for cell in it[1:] if cell is not None}
    read = {it.seed: it.hits for it in fill(stages, list(cells), view)}

    def at(slot: Covered, record: Record) -> Record:
        sources = enumerate(map(slot.source, stages))
        return Record(record.seed, [(record.hits if it is None else read[it])[n] for n, it in sources])

    pairs = ((slot, record) for record, slots in zip(records, covered, strict=True) for slot in slots)
    return [at(*pair) for pair in sorted(pairs, key=lambda pair: pair[0].order)]


def _once_each(records: list[Record]) -> list[Record]:
    """Without any record that only reads again what another has read, as a seed inside a seed may."""
    if len(records) < 2:
        return records
    for column in range(len(records[0].hits)):
        if len({hit.element for it in records if (hit := it.hits[column])}) == len(records):
            return records
    places = (tuple([hit and (hit.element, str(hit.value)) for hit in it.hits]) for it in records)
    firsts: dict[object, Record] = {}
    return [it for it, key in zip(records, places, strict=True) if firsts.setdefault(key, it) is it]


def find_seeds(seed: Seed, view: View, inside: Element | None = None) -> list[Element]:
    root = view.tree(seed.tree) if inside is None else inside
    seeds = list(search(root, seed.tag, seed.filter, view)) if seed.tag else [root]
    return _under_heading(seeds, seed.table_heading, view) if seed.table_heading else seeds


def _under_heading(seeds: list[Element], heading: str, view: View) -> list[Element]:
    if not seeds or view.table_of(seeds[0]) is view.table_of(seeds[-1]):
        return seeds
    tables = list(map(view.table_of, seeds))
    wanted = {it for it in set(tables) if it is not None and heading in heading_above(it, view)}
    return [seed for seed, table in zip(seeds, tables, strict=True) if table in wanted] or seeds


def fill(stages: Sequence[Stage], seeds: Sequence[Element], view: View) -> list[Record]:
    """A record for every seed, whatever is found for it."""
    return _fill(stages, Frame(view, seeds))


def _fill(stages: Sequence[Stage], frame: Frame) -> list[Record]:
    if not frame.seeds:
        return []
    columns = [_column(stage, frame)[:] for stage in stages]
    apply_votes(stages, columns, frame)
    apply_fallbacks(stages, columns, frame)
    return list(map(Record, frame.seeds, zip(*columns, strict=True)))


def _column(stage: Stage, frame: Frame) -> Hits:
    if (column := frame.columns.get(id(stage))) is None:
        column = frame.columns[id(stage)] = _run_routes(stage.routes, frame)
    return column


def _run_routes(routes: Sequence[Route], frame: Frame) -> Hits:
    column: Hits = follow(routes[0], frame) if routes else [None] * len(frame.seeds)
    for route in routes[1:]:
        if empty := [number for number, hit in enumerate(column) if hit is None]:
            for number, hit in zip(empty, follow(route, frame, empty), strict=True):
                column[number] = hit
    return column


def _run_cascade(cascade: Cascade, frame: Frame) -> list[Record]:
    records = _fill(cascade.stages, frame)
    if all(map(all, map(attrgetter("hits"), records))):
        return records
    own = [number for number, stage in enumerate(cascade.stages) if not stage.shared]
    is_typical = bind(cascade.typical_seed, frame.view) or (lambda seed: True)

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
    if cascade.near_records and _are_around(seeds, records):
        return records
    used = {hit.element for record in records for hit in record.hits if hit}
    used.update(record.seed for record in records)
    own = [index for index, stage in enumerate(cascade.stages) if not stage.shared]
    frame = Frame(view, seeds)
    if used.issuperset(seeds) or _are_all_read(cascade.stages, own, frame, used):
        return records
    read = ReadValues([it.hits for it in records], used)
    added = [it for it in _run_cascade(cascade, frame) if it.seed not in used and read.is_new(it.hits, own)]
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


def _are_around(seeds: list[Element], records: list[Record]) -> bool:
    """Whether each seed is a box around the seed of just one of the records."""
    if len(seeds) != len(records):
        return False
    return all(it in record.seed.iterancestors() for it, record in zip(seeds, records, strict=True))


def _are_all_read(stages: Sequence[Stage], own: list[int], frame: Frame, used: set[Element]) -> bool:
    """Whether a few columns show that each seed has over half of its `own` values in `used` elements."""
    counts = [len(own) * (seed in used) for seed in frame.seeds]
    for stage in (stages[index] for index in own) if used else ():
        for number, hit in enumerate(_column(stage, frame)):
            if hit and hit.element in used and not (stage.other_kinds and has_slipped(hit, stage)):
                counts[number] += 1
        if 2 * min(counts) > len(own):
            return True
    return False


def _in_page_order(records: list[Record], view: View) -> list[Record]:
    """By a column that each record has to itself, since in a rotated table two sorts of seed are two rows."""
    order = {element: number for number, element in enumerate(view.document.root.iter())}
    columns = (
        [hit.element for hit in hits if hit] for hits in zip(*(it.hits for it in records), strict=True)
    )
    marks = next((found for found in columns if len(set(found)) == len(records)), [it.seed for it in records])
    return [records[n] for n in sorted(range(len(records)), key=lambda n: order.get(marks[n], len(order)))]

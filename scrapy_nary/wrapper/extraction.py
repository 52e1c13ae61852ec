"""Running cascades on a page, a column at a time."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from scrapy_nary.page.document import Element
from scrapy_nary.page.lines import in_lines
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.filters import ANY_TAG, Keep, bind
from scrapy_nary.wrapper.kinds import fits, kind_of
from scrapy_nary.wrapper.lookup import search
from scrapy_nary.wrapper.readings import Reader, flat_reader, reader
from scrapy_nary.wrapper.rules import Cascade, Route, Seed, Stage, Value, is_open_cut
from scrapy_nary.wrapper.scopes import NEAREST_KINDS, Frame, candidates

# A value, the first element that holds it, all of them for a list, and the route that found it.
Hit = tuple[Value, Element, Sequence[Element], Route]
Column = list[Hit | None]

_UNSHARED_KINDS = frozenset({"self", "inside", "after", "before"})


class Record(NamedTuple):
    seed: Element
    hits: Sequence[Hit | None]


def value_reader(reading: str, cut: str, view: View) -> Reader:
    """A function from an element to its value, which is empty if there is none."""
    if not cut and not view.remembers:
        return flat_reader(reading)
    read = text_reader(reading, view)
    if not cut:
        return lambda element: read(element).replace("\n", " ")
    find = compiled(cut).search
    return lambda element: " ".join((match[1] or "").split()) if (match := find(read(element))) else ""


def text_reader(reading: str, view: View) -> Reader:
    if not view.remembers:
        return reader(reading)
    if (read := view.memo.get(reading)) is None:
        read = view.memo[reading] = cache(reader(reading))
    return read


@lru_cache(maxsize=8192)
def compiled(cut: str) -> re.Pattern[str]:
    return re.compile(cut, re.DOTALL)


def find_seeds(seed: Seed, view: View, inside: Element | None = None) -> list[Element]:
    root = view.tree(seed.tree) if inside is None else inside
    return list(search(root, seed.tag, seed.filter, view)) if seed.tag else [root]


def follow(route: Route, frame: Frame, asked: Iterable[int] | None = None) -> Column:
    """What the route finds from each seed, or from those whose numbers are `asked`."""
    scopes, keep = candidates(route.scope, frame, route.tag, route.filter)
    if asked is not None:
        scopes = [scopes[number] for number in asked]
    if route.nth == 1 and not route.separator and route.scope.kind not in NEAREST_KINDS:
        return _firsts(route, scopes, keep, value_reader(route.reading, route.cut, frame.view))
    pick = _picker(route, frame.view)
    distinct = {id(scope): scope for scope in scopes}
    hits = {key: pick(scope if keep is None else filter(keep, scope)) for key, scope in distinct.items()}
    return [hits[id(scope)] for scope in scopes]


def _firsts(route: Route, scopes: list[Iterable[Element]], keep: Keep | None, read: Reader) -> Column:
    """The usual case, and the inner loop of extraction."""
    distinct = {} if route.scope.kind in _UNSHARED_KINDS else dict(zip(map(id, scopes), scopes, strict=True))
    is_shared = 0 < len(distinct) < len(scopes)
    column: Column = []
    for scope in distinct.values() if is_shared else scopes:
        for element in scope:
            if (keep is None or keep(element)) and (value := read(element)):
                column.append((value, element, (), route))
                break
        else:
            column.append(None)
    return list(map(dict(zip(distinct, column, strict=True)).get, map(id, scopes))) if is_shared else column


def _picker(route: Route, view: View) -> Callable[[Iterable[Element]], Hit | None]:
    read = value_reader(route.reading, route.cut, view)
    stops_at_blank = route.scope.kind in NEAREST_KINDS
    values: dict[Element, str] = {}

    def nth(elements: Iterable[Element]) -> Hit | None:
        left = route.nth
        for element in elements:
            if (value := values.get(element)) is None:
                value = values[element] = read(element)
            if (value or stops_at_blank) and not (left := left - 1):
                return (split(value, route.separator), element, (), route) if value else None
        return None

    def every(elements: Iterable[Element]) -> Hit | None:
        found = {element: value for element in elements if (value := read(element))}
        order = list(found)[:: -1 if route.scope.kind == "before" else 1]
        return ([found[element] for element in order], order[0], order, route) if found else None

    return nth if route.nth else every


def split(text: str, separator: str) -> Value:
    return [part.strip() for part in text.split(separator) if part.strip()] if separator else text


def _run_routes(routes: Sequence[Route], frame: Frame) -> Column:
    column: Column = follow(routes[0], frame) if routes else [None] * len(frame.seeds)
    for route in routes[1:]:
        if empty := [number for number, hit in enumerate(column) if hit is None]:
            for number, hit in zip(empty, follow(route, frame, empty), strict=True):
                column[number] = hit
    return column


def _in_doubt(column: Column, stage: Stage) -> list[int]:
    """A value that its class or header names is trusted, whatever its kind. A whole page has more look-alikes."""
    if not stage.spares:
        return []
    first = stage.routes[0]
    if is_open_cut(first.cut) or (not first.cut and (stage.foreign or first.scope.kind == "page")):
        return [number for number, hit in enumerate(column) if not _is_sure(hit, stage)]
    return [number for number, hit in enumerate(column) if hit is None] if None in column else []


def _is_sure(hit: Hit | None, stage: Stage) -> bool:
    if hit is None or not isinstance(value := hit[0], str):
        return hit is not None
    return fits(value, stage.kinds) and not (stage.foreign and kind_of(value) in stage.foreign)


def _may_fill(hit: Hit, stage: Stage) -> bool:
    """Whether a value of a new kind is better than none: it has the column's class, or is a figure in its place."""
    value, _, _, route = hit
    if route.cut and isinstance(value, str):
        return (
            is_open_cut(route.cut)
            and not value[0].isalpha()
            and " " not in value
            and kind_of(value) not in stage.foreign
        )
    return route.tag == ANY_TAG


def _settle_doubts(stages: Sequence[Stage], columns: list[Column], frame: Frame) -> None:
    """Ask the spare routes where a value is missing or of a new kind. None may take another's value."""
    doubts = list(map(_in_doubt, columns, stages))
    if not any(doubts):
        return
    # Among seeds that give values, one that gives none is no record, such as a row of headers.
    own = [column for stage, column in zip(stages, columns, strict=True) if not stage.shared]
    if len(own) > 1 and any(map(any, own)):
        has_value = list(map(any, zip(*own, strict=True)))
        doubts = [[number for number in numbers if has_value[number]] for numbers in doubts]
    owners: dict[tuple[Element, str], int] | None = None
    for index, stage in enumerate(stages):
        for route in stage.spares:
            if not doubts[index]:
                break
            for number, hit in zip(list(doubts[index]), follow(route, frame, doubts[index]), strict=True):
                if hit is None or not (
                    _is_sure(hit, stage) or (columns[index][number] is None and _may_fill(hit, stage))
                ):
                    continue
                owners = _owners(stages, columns) if owners is None else owners
                owner = owners.get((hit[1], str(hit[0])))
                if owner is None or (owner == index and stage.shared):
                    columns[index][number] = hit
                    owners[hit[1], str(hit[0])] = index
            doubts[index] = [
                number for number in doubts[index] if not _is_sure(columns[index][number], stage)
            ]
    if owners is not None:
        for index, column in enumerate(columns):
            for number, hit in enumerate(column):
                if (
                    hit
                    and owners.get((hit[1], str(hit[0])), index) != index
                    and not _is_sure(hit, stages[index])
                ):
                    column[number] = None


def _owners(stages: Sequence[Stage], columns: list[Column]) -> dict[tuple[Element, str], int]:
    return {
        (hit[1], str(hit[0])): index
        for index, (stage, column) in enumerate(zip(stages, columns, strict=True))
        for hit in column
        if hit is not None and _is_sure(hit, stage)
    }


def fill(stages: Sequence[Stage], seeds: Sequence[Element], view: View) -> list[Record]:
    """A record for every seed, whatever is found for it."""
    if not seeds:
        return []
    frame = Frame(view, seeds)
    columns = [_run_routes(stage.routes, frame) for stage in stages]
    _settle_doubts(stages, columns, frame)
    return list(map(Record._make, zip(seeds, zip(*columns, strict=True), strict=True)))


def run_cascade(cascade: Cascade, seeds: Sequence[Element], view: View) -> list[Record]:
    records = fill(cascade.stages, seeds, view)
    if all(None not in hits for _, hits in records):
        return records
    own = [number for number, stage in enumerate(cascade.stages) if not stage.shared]
    is_typical = bind(cascade.typical, view) or (lambda seed: True)

    def is_row(record: Record) -> bool:
        found_own = sum(record.hits[number] is not None for number in own)
        if len(record.hits) - record.hits.count(None) >= max(cascade.enough, 1):
            return found_own >= cascade.least
        return found_own >= max(cascade.least, 1) and is_typical(record.seed)

    return [record for record in records if None not in record.hits or is_row(record)]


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
            original(seed),
            [hit and (hit[0], original(hit[1]), list(map(original, hit[2])), hit[3]) for hit in hits],
        )
        for seed, hits in _run(cascades, View(copy))
    ]


def _run(cascades: Sequence[Cascade], view: View) -> list[Record]:
    records = run_cascade(cascades[0], find_seeds(cascades[0].seed, view), view)
    for cascade in cascades[1:]:
        if cascade.seed.tag or not records:
            records = _add_records(records, cascade, view)
    return records


def _around(records: Sequence[Record]) -> Element | None:
    """An element a little wider than the list of these records."""
    last = set(records[-1].seed.iterancestors())
    common = [node for node in records[0].seed.iterancestors() if node in last]
    return common[2] if len(records) > 1 and len(common) > 2 else None


def _add_records(records: list[Record], cascade: Cascade, view: View) -> list[Record]:
    seeds = find_seeds(cascade.seed, view, _around(records) if cascade.rescues and records else None)
    used = {hit[1] for _, hits in records for hit in hits if hit}
    used.update(seed for seed, _ in records)
    if used.issuperset(seeds):
        return records
    own = [index for index, stage in enumerate(cascade.stages) if not stage.shared]
    added = []
    for record in run_cascade(cascade, seeds, view):
        found = [hit[1] for index in own if (hit := record.hits[index])]
        if record.seed not in used and 2 * sum(element in used for element in found) <= len(found):
            added.append(record)
    if not added:
        return records
    # In a flat list, the record before may have run on into one that lacks the first seed.
    taken = {hit[1] for record in added for index in own if (hit := record.hits[index])}
    records = [
        Record(
            record.seed,
            [None if hit and hit[1] in taken and hit[1] is not record.seed else hit for hit in record.hits],
        )
        for record in records
    ]
    order = {element: number for number, element in enumerate(view.document.root.iter())}
    # Seeds of two sorts need not be in the records' order, as in a rotated table, but one column's values are.
    records += added
    full = next(
        (index for index in own if len({hit[1] for r in records if (hit := r.hits[index])}) == len(records)),
        None,
    )
    return sorted(
        records,
        key=lambda r: order.get(hit[1] if full is not None and (hit := r.hits[full]) else r.seed, len(order)),
    )

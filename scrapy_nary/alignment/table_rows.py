"""Table rows that are no records by themselves: they head a group, or go on with the record above."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from operator import ne

from scrapy_nary.alignment.site import Site
from scrapy_nary.page.document import Element
from scrapy_nary.page.grid import Grid, span
from scrapy_nary.page.kinds import kind_of
from scrapy_nary.page.signature import step
from scrapy_nary.page.vocabulary import BOLD_TAGS, HEADING_TAGS, is_header_row, says_advert
from scrapy_nary.wrapper.filters import parent_of

_LEAST_PAIRS = 4


def wide_cell(site: Site, row: Element) -> Element | None:
    """The row's only cell with a text, if it spans several columns, or blank cells fill them."""
    cells = list(filter(site.text_count, site.children(row))) if row.tag == "tr" else []
    return cells[0] if len(cells) == 1 and (span(cells[0], "colspan") > 1 or _is_padded(site, row)) else None


def _is_padded(site: Site, row: Element) -> bool:
    """A record with only its first value would have that in the markup of the next one's."""
    below = next(row.itersiblings("tr"), None)
    if below is None or len(row) < 2 or any(len(it) or site.text_count(it) for it in site.children(row)[1:]):
        return False
    looks = {(step(it), _is_set_off(site, it)) for each in (row, below) for it in site.children(each)[:1]}
    return site.text_count(below) > 1 and step(row) != step(below) and len(looks) > 1


def further_rows(site: Site, seeds: Sequence[Element]) -> dict[Element, list[Element]]:
    """For each record that has any, the wide rows below it that are no headings.

    Rows of one sort play one part. Headings open a table, or are set off and never end one.
    """
    below: dict[object, dict[Element, Element]] = defaultdict(dict)
    opening, inner, closing, own = set[object](), set[object](), set[object](), set(seeds)
    set_off: set[object] = set()
    for table in dict.fromkeys(map(parent_of, seeds)):
        seed, sorts = None, set[object]()
        for row in site.children(table):
            if row in own:
                (opening if seed is None else inner).update(sorts)
                seed, sorts = row, set()
            elif (cell := wide_cell(site, row)) is not None and not says_advert(site.text(cell)):
                sorts.add(sort := (step(row), step(cell), is_set_off := _is_set_off(site, cell)))
                set_off.update([sort] * is_set_off)
                below[sort].update({} if seed is None else {row: seed})
            elif seed is None and (row.tag == "thead" or is_header_row(row)):
                sorts = set()  # A title above the headers.
        closing.update(sorts)
    found = defaultdict(list)
    for notes in inner - opening - (set_off - closing):
        for row, seed in below[notes].items():
            found[seed].append(row)
    return {seed: sorted(rows, key=site.page_of[seed].number.__getitem__) for seed, rows in found.items()}


def group_headers(site: Site, rows: Mapping[int, Element]) -> dict[int, Element]:
    """The first header of each row's table, if the tables differ in that alone. It then names a group."""
    heads: dict[Element, Element] = {}
    names = set()
    for table in dict.fromkeys(map(parent_of, rows.values())):
        if table is None or table.tag != "table":
            return {}
        grid = site.page_of[table].view.head(table)
        if not grid.marked_header_rows:
            return {}
        heads[table] = grid.row(grid.marked_header_rows - 1)[0]
        names.add((site.text(heads[table]), tuple(grid.headers[1:])))
    are_groups = len(names) > 1 == len({others for _, others in names})
    return {number: heads[parent_of(row)] for number, row in rows.items() if are_groups}


def spanning_rows(rows: Sequence[Element]) -> list[Element]:
    """The first of every few rows, if each of those starts with a cell that reaches down over the others."""
    if rows[0].tag != "tr" or not all(map(len, rows)) or (height := span(rows[0][0], "rowspan")) < 2:
        return []
    firsts = list(rows[::height])
    is_regular = all(span(it[0], "rowspan") == height for it in firsts)
    return firsts if is_regular and len(rows[1]) != len(rows[0]) and span(rows[1][0], "rowspan") == 1 else []


def reach_over_others(rows: Sequence[Element]) -> bool:
    """Whether each starts with a cell that reaches down into a row which is none of them."""
    are_tall = all(it.tag == "tr" and len(it) and span(it[0], "rowspan") > 1 for it in rows)
    return are_tall and {None, *rows}.isdisjoint(it.getnext() for it in rows)


def second_rows(site: Site, rows: Sequence[Element]) -> dict[Element, Element]:
    """Every other row, with the next, if there is more than one sign that the two are one record."""
    return dict(zip(rows[::2], rows[1::2], strict=True)) if signs_of_pairs(site, rows) > 1 else {}


def may_be_pairs(rows: Sequence[Element]) -> bool:
    """Whether there are enough of them to tell, and every other one has the next right after it."""
    if len(rows) % 2 or len(rows) < 2 * _LEAST_PAIRS:
        return False
    return all(one.getnext() is two for one, two in zip(rows[::2], rows[1::2], strict=True))


def signs_of_pairs(site: Site, rows: Sequence[Element]) -> int:
    """A header of two lines, stripes or boxes of two rows, and a column whose values alternate are one each.

    Half of the columns alternating are two.
    """
    if rows[0].tag != "tr" or not may_be_pairs(rows):
        return 0

    def sorts(some: Sequence[Element], column: int) -> set[tuple[str, bool]]:
        cells = (it for row in some for it in site.children(row)[column : column + 1] if site.text(it))
        return {(kind_of(site.text(it)), it.find(".//a") is None) for it in cells}

    columns = [(sorts(rows[::2], at), sorts(rows[1::2], at)) for at in range(len(site.children(rows[0])))]
    unlike = sum(bool(one and two) and one.isdisjoint(two) and len(one | two) <= 3 for one, two in columns)
    stripes = [(it.getparent(), it.get("class"), it.get("bgcolor")) for it in rows]
    are_striped = stripes[::2] == stripes[1::2] and all(map(ne, stripes, stripes[2:]))
    at = site.page_of[rows[0]].view.slot(rows[0][0]) if len(rows[0]) else None
    return bool(unlike) + (2 * unlike >= len(columns)) + are_striped + bool(at and _has_two_lines(at.grid))


def _has_two_lines(grid: Grid) -> bool:
    """Whether each column has two names of its own, and not a group's, or a name and a unit."""
    names = [it for column in grid.headers for it in column]
    are_names = all(it[0].isalpha() and not it[0].islower() for it in names)
    return grid.marked_header_rows == 2 and are_names and len(set(names)) == 2 * len(grid.headers)


def _is_set_off(site: Site, cell: Element) -> bool:
    """Whether it is a header cell, or all in bold type or a heading."""
    return site.text_count(cell) in map(site.text_count, cell.iter("th", *BOLD_TAGS, *HEADING_TAGS))

"""The tables that `discover` finds, as work to start from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from scrapy_nary.discovery.wanted import OF_DETAILS, WantedColumn
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.work import Column, LabelState
from scrapy_nary.model import Wrapper
from scrapy_nary.tables.cells import Cell, fold
from scrapy_nary.wrapper.base import LocatedValue

PAGES = 3

# Each column's values in the list, which a detail page need not give again.
Listed = Mapping[str, Collection[Cell]]


def as_work(
    work: LabelState, wrapper: Wrapper, pages: Sequence[SavedPage], listed: Listed
) -> tuple[LabelState, Wrapper]:
    """The wrapper's columns take the place of the work's. None repeats the list's name or values."""
    rows = [row for page in pages for row in wrapper.locate(page.document)]
    taken = set(map(fold, listed))
    names = [f"{OF_DETAILS} {name}" if fold(name) in taken else name for name in wrapper.columns]
    columns = []
    for old, name in zip(wrapper.columns, names, strict=True):
        cells = [cell for row in rows if (cell := row[old])]
        values = {it.value if isinstance(it.value, str) else tuple(it.value) for it in cells}
        if not cells:
            columns.append(Column(name))
        elif not any(values.issubset(it) for it in listed.values()):
            columns.append(Column(name, _kind(cells[0], is_link=old in wrapper.link_columns)))
    is_detail = not wrapper.cascades[0].seed.tag
    work = replace(work, columns=tuple(columns), sheets={}, one_record=is_detail, link=None, proposal=0)
    return work, wrapper if names == wrapper.columns else Wrapper(names, wrapper.cascades, wrapper.profile)


def with_types(work: LabelState, wanted: Sequence[WantedColumn]) -> LabelState:
    """And with their places."""
    types, places = {it.name: it.type for it in wanted}, {it.name: at for at, it in enumerate(wanted)}
    columns = (replace(it, type=types.get(it.name), place=places.get(it.name)) for it in work.columns)
    return replace(work, columns=tuple(columns))


def _kind(cell: LocatedValue, *, is_link: bool) -> str:
    if not isinstance(cell.value, str):
        return "list"
    if is_link:
        return "link" if cell.attribute == "href" else "image"
    return "text"

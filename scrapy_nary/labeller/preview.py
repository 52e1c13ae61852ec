"""Learning from the clicks so far, and the rows that this gives beside what the user said."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from scrapy_nary.errors import NaryError
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.work import LabelState, Mark, Marks, PageMarks, given_marks
from scrapy_nary.learning.evaluation import Speller
from scrapy_nary.learning.examples import Example, Label
from scrapy_nary.learning.learner import learn
from scrapy_nary.model import Wrapper
from scrapy_nary.page.document import Element
from scrapy_nary.page.row_matching import RowMatcher, row_pattern, squeezed_items
from scrapy_nary.tables.cells import Cell

if TYPE_CHECKING:
    from scrapy_nary.wrapper.base import LocatedValue

# An unlabelled page is evidence for the learner, but makes each click slower.
_UNLABELLED_PAGES = 2
_PREVIEW_ELEMENTS = 2500


@dataclass(frozen=True, slots=True)
class ShownCell:
    """`is_given` if the user said so, and `is_unmet` if the learner then finds something else."""

    value: Cell = None
    elements: tuple[Element, ...] = ()
    is_given: bool = False
    is_unmet: bool = False

    def as_mark(self, page: SavedPage) -> Mark:
        return Mark(self.value, page.index.number[self.elements[0]] if self.elements else None)


@dataclass(frozen=True, slots=True, eq=False)
class ShownRow:
    """`label` is its place in the page's sheet, and `found` its place among the wrapper's rows."""

    cells: Mapping[str, ShownCell]
    label: int | None = None
    found: int | None = None

    def elements_of(self, column: str) -> tuple[Element, ...]:
        return self.cells.get(column, ShownCell()).elements

    def elements(self, but: str | None = None) -> list[Element]:
        return [it for column, cell in self.cells.items() if column != but for it in cell.elements]

    def as_marks(self, page: SavedPage) -> Marks:
        return {name: cell.as_mark(page) for name, cell in self.cells.items()}

    @property
    def is_given(self) -> bool:
        return any(cell.is_given for cell in self.cells.values())

    @property
    def is_confirmed(self) -> bool:
        return all(cell.is_given for cell in self.cells.values())


class Preview:
    def __init__(
        self,
        pages: Sequence[SavedPage],
        work: LabelState,
        wrapper: Wrapper | None = None,
        *,
        every_page: bool = False,
        is_complete: bool = False,
    ) -> None:
        """With no wrapper, one is learnt: for speed, from few unlabelled pages unless `every_page`."""
        self.work, self._pages = work, training_pages(pages, work)
        if every_page:
            self._pages = list(pages)
        elif wrapper is None and sum(len(page.elements) for page in self._pages) > _PREVIEW_ELEMENTS:
            self._pages = [page for page in self._pages if page.name in work.sheets]
        self._rows: dict[str, list[ShownRow]] = {}
        self.wrapper, self.problem = wrapper, None
        if wrapper is None and any(sheet.rows for sheet in work.sheets.values()):
            examples = [example(page, work.sheets.get(page.name)) for page in self._pages]
            try:
                self.wrapper = (
                    learn(examples, labels="complete", records="one", quick=True)
                    if work.one_record
                    else learn(examples, labels="complete" if is_complete else "auto", quick=True)
                )
            except NaryError:
                self.problem = "No rule could be learnt from these clicks. Undo one, or click another value."

    def rows(self, page: SavedPage) -> list[ShownRow]:
        """What the wrapper finds, with what the user said laid over it."""
        if page.name not in self._rows:
            sheet = self.work.sheet(page.name)
            rows = _with_sheet(page, self.found_rows(page), sheet, self.work.names)
            self._rows[page.name] = [row for row in rows if not _is_rejected(page, row, sheet)]
        return self._rows[page.name]

    def found_rows(self, page: SavedPage) -> list[ShownRow]:
        """What a crawl with this wrapper would give."""
        return [
            ShownRow({name: _found_cell(page, row.get(name)) for name in self.work.names}, found=index)
            for index, row in enumerate(self.wrapper.locate(page.document) if self.wrapper else ())
            if any(map(row.get, self.work.names))
        ]


def training_pages(pages: Sequence[SavedPage], work: LabelState) -> list[SavedPage]:
    """The pages to learn from."""
    unlabelled = [page for page in pages if page.name not in work.sheets][:_UNLABELLED_PAGES]
    return [page for page in pages if page.name in work.sheets or page in unlabelled]


def example(page: SavedPage, sheet: PageMarks | None) -> Example:
    if sheet is None:
        return Example(page.document, None, page.name)
    labels = tuple(
        Label(
            {name: mark.value for name, mark in marks.items() if not mark.is_exception},
            f"{page.name}, labelled row {number}",
            {name: page.element(mark.node) for name, mark in marks.items() if mark.node is not None},
        )
        for number, marks in enumerate(sheet.rows, 1)
    )
    corrected = _not_to_give(sheet.corrected)
    return Example(page.document, labels, page.name, (*_not_to_give(sheet.rejected), *corrected), corrected)


def _not_to_give(rows: Sequence[Marks]) -> tuple[dict[str, str | None], ...]:
    return tuple(
        {name: mark.value for name, mark in given_marks(marks).items() if not isinstance(mark.value, tuple)}
        for marks in rows
        if not any(mark.is_exception for mark in marks.values())
    )


def _is_rejected(page: SavedPage, row: ShownRow, sheet: PageMarks) -> bool:
    return row.label is None and any(
        marks and all(_is_at(page, mark, row.cells[name]) for name, mark in marks.items())
        for marks in map(given_marks, sheet.rejected)
    )


def _is_at(page: SavedPage, mark: Mark, cell: ShownCell) -> bool:
    return _agreement(page, mark, cell) > 0 if mark.value else not cell.value


def _found_cell(page: SavedPage, found: "LocatedValue | None") -> ShownCell:
    if found is None:
        return ShownCell()
    value = found.value if isinstance(found.value, str) else tuple(found.value)
    return ShownCell(value, tuple(it for it in found.elements if it in page.index.number))


def _with_sheet(
    page: SavedPage, found: list[ShownRow], sheet: PageMarks, columns: list[str]
) -> list[ShownRow]:
    """Lay each label over the found row that it speaks of. A label with no such row stands by itself."""
    rows = list(found)
    spellers = {name: Speller(row.cells[name].value for row in found) for name in columns}
    labels = [
        {
            name: it if it.node is not None else Mark(spellers[name].spell(it.value))
            for name, it in marks.items()
        }
        for marks in sheet.rows
    ]
    places = _match(page, found, labels)
    for number, marks in enumerate(labels):
        row = found[places[number]] if number in places else ShownRow(dict.fromkeys(columns, ShownCell()))
        given = {name: _given_cell(page, mark, row.cells[name]) for name, mark in marks.items()}
        row = replace(row, cells={**row.cells, **given}, label=number)
        if number in places:
            rows[places[number]] = row
        else:
            rows.append(row)
    return rows


def _given_cell(page: SavedPage, mark: Mark, found: ShownCell) -> ShownCell:
    if squeezed_items(mark.value) == squeezed_items(found.value):
        return replace(found, is_given=not mark.is_assumed)
    return ShownCell(
        mark.value, () if mark.node is None else (page.element(mark.node),), not mark.is_assumed, True
    )


def _match(page: SavedPage, found: Sequence[ShownRow], labels: Sequence[Marks]) -> dict[int, int]:
    def score(label: int, row: int) -> int:
        return sum(_agreement(page, mark, found[row].cells[name]) for name, mark in labels[label].items())

    matcher = RowMatcher({name: cell.value for name, cell in row.cells.items()} for row in found)
    patterns = (row_pattern({name: mark.value for name, mark in marks.items()}) for marks in labels)
    return matcher.match_nearest(dict(enumerate(patterns)), score)


def _agreement(page: SavedPage, mark: Mark, cell: ShownCell) -> int:
    """2 for the very value that was clicked, 1 for an equal one that may be it, else 0."""
    if not mark.value or squeezed_items(mark.value) != squeezed_items(cell.value):
        return 0
    if mark.node is None or not cell.elements:
        return 1
    clicked, found = page.element(mark.node), cell.elements[0]
    is_near = clicked is found or clicked in found.iterancestors() or found in clicked.iterancestors()
    return 2 if is_near else int(found.getparent() is clicked.getparent() and clicked.tag != found.tag)

"""The rows that the rules give, with what the user said laid over them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from scrapy_nary.drift.profile import take_profile
from scrapy_nary.errors import NaryError
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.work import CORRECTS, LabelState, Mark, Marks, PageMarks, given_marks
from scrapy_nary.learning.evaluation import Speller
from scrapy_nary.learning.examples import Example, Label
from scrapy_nary.learning.learner import learn
from scrapy_nary.model import Wrapper
from scrapy_nary.page.document import Element
from scrapy_nary.page.row_matching import RowMatcher, row_pattern, squeezed_items
from scrapy_nary.page.view import View
from scrapy_nary.tables.cells import Cell
from scrapy_nary.wrapper.extraction import Record, parse_for, run
from scrapy_nary.wrapper.routes import Hit
from scrapy_nary.wrapper.rules import Stage

# An unlabelled page is evidence for the learner, but makes each click slower.
_UNLABELLED_PAGES = 2
_PREVIEW_ELEMENTS = 2500

NO_RULE = "No rule could be learnt from these clicks. Undo one, or click another value."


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
    seed: Element | None = None

    def elements_of(self, column: str) -> tuple[Element, ...]:
        return self.cells.get(column, ShownCell()).elements

    def elements(self, but: str | None = None) -> list[Element]:
        return [it for column, cell in self.cells.items() if column != but for it in cell.elements]

    def as_marks(self, page: SavedPage) -> Marks:
        return {name: cell.as_mark(page) for name, cell in self.cells.items()}

    def has(self, page: SavedPage, marks: Marks) -> bool:
        return all(
            it.seed in (None, page.index.number.get(self.seed))
            and (_agreement(page, it, self.cells[name]) if it.value else not self.cells[name].value)
            for name, it in marks.items()
        )

    @property
    def is_given(self) -> bool:
        return any(cell.is_given for cell in self.cells.values())


class Preview:
    def __init__(self, work: LabelState, wrapper: Wrapper | None = None, problem: str | None = None) -> None:
        self.work, self.wrapper, self.problem = work, wrapper, problem
        self._rows: dict[str, tuple[list[ShownRow], list[ShownRow]]] = {}

    def rows(self, page: SavedPage) -> list[ShownRow]:
        """What the wrapper finds, with what the user said laid over it."""
        return self._sorted(page)[0]

    def rejected_rows(self, page: SavedPage) -> list[ShownRow]:
        """Those that the wrapper still finds. A rejection speaks of one row, however alike others are."""
        return self._sorted(page)[1]

    def _sorted(self, page: SavedPage) -> tuple[list[ShownRow], list[ShownRow]]:
        if page.name not in self._rows:
            sheet, rejected = self.work.sheet(page.name), []
            rows = _with_sheet(page, self.found_rows(page), sheet, self.work.names)
            for marks in filter(None, map(given_marks, sheet.rejected)):
                if row := next((it for it in rows if it.label is None and it.has(page, marks)), None):
                    rows.remove(row)
                    rejected.append(row)
            self._rows[page.name] = rows, rejected
        return self._rows[page.name]

    def found_rows(self, page: SavedPage) -> list[ShownRow]:
        """What a crawl with this wrapper would give."""
        if not self.wrapper:
            return []
        places = {name: self.wrapper.columns.index(name) for name in self.work.names}
        return [
            ShownRow(
                {name: found_cell(page, it.hits[at]) for name, at in places.items()}, None, index, it.seed
            )
            for index, it in enumerate(_records(self.wrapper, page))
            if any(it.hits[at] for at in places.values())
        ]

    def filled(self, pages: Sequence[SavedPage]) -> set[str]:
        """The columns that have a value on these pages."""
        return {
            name for page in pages for row in self.rows(page) for name, it in row.cells.items() if it.value
        }

    def unmet(self, pages: Sequence[SavedPage]) -> int:
        """How many of the user's values and rejections the rules do not give."""
        labelled = [page for page in pages if page.name in self.work.sheets]
        cells = (cell for page in labelled for row in self.rows(page) for cell in row.cells.values())
        return sum(len(self.rejected_rows(it)) for it in labelled) + sum(it.is_unmet for it in cells)


@lru_cache(maxsize=64)
def _records(wrapper: Wrapper, page: SavedPage) -> list[Record]:
    document = parse_for(wrapper.cascades, page.document)
    return run(wrapper.cascades, page.index.view if document is page.document else View(document))


def with_columns(wrapper: Wrapper, names: Sequence[str], old: Sequence[str] | None = None) -> Wrapper:
    """The rules of these columns, if the wrapper's are called `old`. A new one has none."""
    old = old or wrapper.columns
    if names == old == wrapper.columns:
        return wrapper
    dropped = len(set(old).difference(names))  # A row can no longer be asked to have those.
    cascades = [
        replace(
            it,
            stages=tuple(it.stages[old.index(name)] if name in old else Stage(()) for name in names),
            min_own_values=max(it.min_own_values - dropped, min(it.min_own_values, 1)),
            min_values_if_untypical=max(it.min_values_if_untypical - dropped, 0),
        )
        for it in wrapper.cascades
    ]
    return Wrapper(names, cascades, wrapper.profile if names == old else None)


def profiled(wrapper: Wrapper, names: Sequence[str], pages: Sequence[SavedPage], salt: str = "") -> Wrapper:
    """The rules of these columns, taking for usual what these pages have."""
    cascades = with_columns(wrapper, names).cascades
    return Wrapper(names, cascades, take_profile(cascades, [it.index.view for it in pages], salt=salt))


def learnt(pages: Sequence[SavedPage], work: LabelState) -> Preview:
    """Learn records and columns from the labels: for speed, with few other pages."""
    if not work.filled:
        return Preview(work)
    pages = training_pages(pages, work)
    if sum(len(it.elements) for it in pages) > _PREVIEW_ELEMENTS:
        pages = [page for page in pages if page.name in work.sheets]
    # A page that has only rejections would be taken for one with no rows.
    sheets = {name: it for name, it in work.sheets.items() if it.rows or not it.rejected}
    examples = [example(page, sheets.get(page.name)) for page in pages]
    try:
        wrapper = (
            learn(examples, labels="complete", records="one", quick=True)
            if work.one_record
            else learn(examples, quick=True)
        )
    except NaryError:
        return Preview(work, problem=NO_RULE)
    return Preview(work, with_columns(wrapper, work.names))


def training_pages(pages: Sequence[SavedPage], work: LabelState) -> list[SavedPage]:
    """The pages to learn from."""
    unlabelled = [page for page in pages if page.name not in work.sheets][:_UNLABELLED_PAGES]
    return [page for page in pages if page.name in work.sheets or page in unlabelled]


def example(page: SavedPage, sheet: PageMarks | None) -> Example:
    if sheet is None:
        return Example(page.document, None, page.name)
    labels = tuple(
        Label(
            {name: mark.value for name, mark in marks.items()},
            f"{page.caption}, row {number}",
            {name: page.element(mark.node) for name, mark in marks.items() if mark.node is not None},
        )
        for number, marks in enumerate(sheet.rows, 1)
    )
    rejected = tuple(
        {name: mark.value for name, mark in given_marks(marks).items() if not isinstance(mark.value, tuple)}
        for marks in sheet.rejected
    )
    return Example(page.document, labels, page.name, rejected)


def found_cell(page: SavedPage, hit: Hit | None) -> ShownCell:
    if hit is None:
        return ShownCell()
    shown = (
        it
        for it in hit.items or [hit.element]
        if page.index.number.get(it, len(page.elements)) < len(page.elements)
    )
    return ShownCell(hit.value if isinstance(hit.value, str) else tuple(hit.value), tuple(shown))


def _with_sheet(
    page: SavedPage, found: list[ShownRow], sheet: PageMarks, columns: list[str]
) -> list[ShownRow]:
    """Lay each label over the found row that it speaks of. A label with no such row stands by itself."""
    if not sheet.rows:
        return found
    rows = list(found)
    spellers = {name: Speller(row.cells[name].value for row in found) for name in columns}
    labels = [
        {
            name: it if it.node is not None else replace(it, value=spellers[name].spell(it.value))
            for name, it in marks.items()
        }
        for marks in sheet.rows
    ]
    matcher = RowMatcher({name: cell.value for name, cell in row.cells.items()} for row in found)
    places = _match(page, found, matcher, dict(enumerate(labels)))
    before = {
        number: {name: it.earlier.get(CORRECTS, it) for name, it in marks.items()}
        for number, marks in enumerate(labels)
        if number not in places
    }
    places |= _match(page, found, matcher, before)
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
        return replace(found, is_given=True)
    return ShownCell(mark.value, () if mark.node is None else (page.element(mark.node),), True, True)


def _match(
    page: SavedPage, found: Sequence[ShownRow], matcher: RowMatcher, labels: Mapping[int, Marks]
) -> dict[int, int]:
    def score(label: int, row: int) -> int:
        return sum(_agreement(page, mark, found[row].cells[name]) for name, mark in labels[label].items())

    values = {number: {name: it.value for name, it in marks.items()} for number, marks in labels.items()}
    return matcher.match_nearest({number: row_pattern(it) for number, it in values.items()}, score)


def _agreement(page: SavedPage, mark: Mark, cell: ShownCell) -> int:
    """2 for the very value that was clicked, 1 for an equal one that may be it, else 0."""
    if not mark.value or squeezed_items(mark.value) != squeezed_items(cell.value):
        return 0
    if mark.node is None or not cell.elements:
        return 1
    clicked, found = page.element(mark.node), cell.elements[0]
    is_near = clicked is found or clicked in found.iterancestors() or found in clicked.iterancestors()
    return 2 if is_near else int(found.getparent() is clicked.getparent() and clicked.tag != found.tag)

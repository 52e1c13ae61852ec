"""What the user has said so far. It is never changed in place, so undoing is going back to an earlier one."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from scrapy_nary.discovery.paging.rules import Paging
from scrapy_nary.errors import NaryError
from scrapy_nary.tables.cells import Cell

KINDS = ("text", "link", "image", "list")
TYPES = ("number", "date", "datetime", "url")
CORRECTS = "corrects"

STAY = Paging("", "", "")  # The user wants no `<paginate>`.
NO_LINK = "false()"  # A crawl then only reads the pages that a list gains, and counts its records.


class ActionError(NaryError):
    """What the user just tried cannot be done. The message is shown in the page."""


@dataclass(frozen=True, slots=True)
class Column:
    """`kind` is what a click takes from the page. `type` and `locale` are as on a flow's value step.

    `place` is its number among the columns that were asked for, which a list and its details share.
    """

    name: str
    kind: str = "text"
    type: str | None = None
    locale: str | None = None
    place: int | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Mark:
    """A value that the user gave, None for "missing", and the number of the element that holds it.

    In a rejected row, one that `is_assumed` was only shown, and one that `was_label` is given again if the
    rejection is taken back. `earlier` has what it was in a column of another kind, and what it `CORRECTS`.
    If another row had the same values from the same elements, `seed` says which of the two was rejected.
    """

    value: Cell
    node: int | None = None
    is_assumed: bool = False
    was_label: bool = False
    seed: int | None = None
    earlier: Mapping[str, "Mark"] = field(default_factory=dict, compare=False)


Marks = Mapping[str, Mark]


@dataclass(frozen=True, slots=True)
class PageMarks:
    """One page's labelled rows, the last touched at the end, and the rows that are not wanted.

    `unmerged` are the labelled rows as they were before One record a page made one of them.
    """

    rows: tuple[Marks, ...] = ()
    rejected: tuple[Marks, ...] = ()
    unmerged: tuple[Marks, ...] = ()

    def with_row(self, index: int | None, marks: Marks) -> Self:
        """Replace a row, or add one. A row with no value left is dropped."""
        others = tuple(row for number, row in enumerate(self.rows) if number != index)
        return replace(self, rows=(*others, marks) if has_value(marks) else others)


@dataclass(frozen=True, slots=True)
class LabelState:
    """`sheets` is by page name. A page with no sheet is not labelled; one with an empty sheet has no rows.

    `link` is the column that leads to the detail pages. `starts` says of a page whether the crawl starts
    there, where the user has changed that. `removed` pages are no longer shown. `proposal` is the number
    of the discovered table that the columns came from. `paginate` is the rule of the flow's `<paginate>`.
    """

    columns: tuple[Column, ...] = ()
    sheets: Mapping[str, PageMarks] = field(default_factory=dict)
    paginate: Paging | None = None
    one_record: bool = False
    link: str | None = None
    starts: Mapping[str, bool] = field(default_factory=dict)
    removed: tuple[str, ...] = ()
    proposal: int | None = None

    @property
    def paging(self) -> Paging | None:
        """The rule, if it leads to further pages."""
        return self.paginate if self.paginate and self.paginate.value not in (STAY.value, NO_LINK) else None

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def filled(self) -> set[str]:
        """The columns that have an example."""
        rows = (marks for sheet in self.sheets.values() for marks in sheet.rows)
        return {name for marks in rows for name, mark in marks.items() if mark.value}

    @property
    def has_corrections(self) -> bool:
        """Whether it has more than a click for each column. In a further row, one mark says which that is."""
        marks = sum(len(it) - 1 for sheet in self.sheets.values() for it in sheet.rows)
        return marks >= len(self.columns) or any(it.rejected for it in self.sheets.values())

    def column(self, name: str) -> Column:
        if name not in self.names:
            raise ActionError(f"There is no column “{name}”.")
        return self.columns[self.names.index(name)]

    def with_column(self, name: str, new: Column | None) -> Self:
        """In place of the one of that name, or with none. The details follow it while it is a link."""
        kept = (new and replace(new, place=it.place) if it.name == name else it for it in self.columns)
        link = new.name if new and new.kind == "link" else None
        return replace(self, columns=tuple(filter(None, kept)), link=link if self.link == name else self.link)

    def sheet(self, page: str) -> PageMarks:
        return self.sheets.get(page, PageMarks())

    def with_sheet(self, page: str, sheet: PageMarks) -> Self:
        others = {name: it for name, it in self.sheets.items() if name != page}
        return replace(self, sheets=others if sheet == PageMarks() else {**others, page: sheet})

    def with_marks(self, change: Callable[[str, Marks], Marks]) -> Self:
        """Put every row, wanted or not, through `change(page, marks)`."""
        work = self
        for page, sheet in self.sheets.items():
            groups = (
                tuple(filter(has_value, (change(page, marks) for marks in group)))
                for group in (sheet.rows, sheet.rejected, sheet.unmerged)
            )
            if (changed := PageMarks(*groups)) != sheet:
                work = work.with_sheet(page, changed)
        return work

    @classmethod
    def from_json(cls, data: Any) -> Self:
        """The inverse of `dataclasses.asdict`. Older files lack some fields, and have hints for a learner."""

        def mark(value: Any, node: Any, earlier: Any = (), is_exception: Any = None, **flags: Any) -> Mark:
            others = {kind: mark(**it) for kind, it in dict(earlier).items()}
            number = None if node is None else int(node)
            return Mark(cell_from_json(value), number, earlier=others, **flags)

        def sheet(**groups: Any) -> PageMarks:
            read = {
                key: tuple({name: mark(**it) for name, it in marks.items()} for marks in group)
                for key, group in groups.items()
            }
            rows = tuple(filter(None, map(given_marks, read["rows"])))
            return PageMarks(rows, read["rejected"], read.get("unmerged", ()))

        rule = data.get("paginate") or data.get("paging")
        rule = rule or (asdict(STAY) if data.get("stays") else data.get("unpaged"))  # Before format 3.
        return cls(
            tuple(Column(**it) for it in data["columns"]),
            {page: sheet(**it) for page, it in data["sheets"].items()},
            Paging(**rule) if rule else None,
            bool(data["one_record"]),
            data.get("link"),
            dict(data.get("starts", {})),
            tuple(data.get("removed", ())),
            data.get("proposal"),
        )


def cell_from_json(value: Any) -> Cell:
    return (tuple(map(str, value)) if isinstance(value, list) else value and str(value)) or None


def given_marks(marks: Marks) -> Marks:
    return {name: mark for name, mark in marks.items() if not mark.is_assumed}


def has_value(marks: Marks) -> bool:
    return any(mark.value for mark in marks.values())

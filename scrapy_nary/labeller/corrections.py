"""What the rules learn from an edit: a form of one column's values, or of the records, and nothing else.

The rows that the user has kept are the evidence. Rules are taken only if they leave those rows as they are.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice, product, takewhile
from statistics import fmean

from scrapy_nary.labeller.changes import RowChange, main_records, records_in, table_changes
from scrapy_nary.labeller.pages import SavedPage
from scrapy_nary.labeller.preview import Preview, ShownCell, ShownRow, found_cell
from scrapy_nary.learning.filter_tests import is_positional
from scrapy_nary.learning.writer import KnownRecord, KnownValue, RuleWriter, with_form
from scrapy_nary.model import Wrapper
from scrapy_nary.page.document import Element
from scrapy_nary.page.features import PROPERTIES
from scrapy_nary.page.kinds import fits, kind_of
from scrapy_nary.page.signature import is_alike, step
from scrapy_nary.page.tree import lineage
from scrapy_nary.tables.cells import Cell
from scrapy_nary.wrapper.extraction import COPIES, fill, find_seeds
from scrapy_nary.wrapper.filters import AXES, Test, compile_filter
from scrapy_nary.wrapper.rules import Cascade, Stage

_LIKE_FOR_ONE_OTHER = 4  # A rule that corrects so many cells as the user did may change one more.
_CLASSES, _CAPTIONS = [("self", "inner-class"), ("ancestor", "class")], [("self", "inner-text")]
_MAX_CLAUSES = 12


class Correction:
    """An edit to `row`, on the first of `pages`. `table` has it laid over the rules from before."""

    def __init__(self, table: Preview, pages: Sequence[SavedPage], row: ShownRow) -> None:
        assert table.wrapper
        self.table, self.pages, self.row, self.wrapper = table, pages, row, table.wrapper
        self.rows = {it: page for page in pages for it in table.rows(page)}
        holders = (it for it in self.wrapper.cascades if row.seed in _seeds(it, pages[0]))
        self.cascade = next(holders, self.wrapper.cascades[0])
        self.stages = dict(zip(self.wrapper.columns, self.cascade.stages, strict=True))
        self.seeds = {page: _seeds(self.cascade, page) for page in pages}
        # The user has let stand the rows above this one, and those of the other pages that they worked on.
        above = takewhile(lambda it: (it.found or 0) < (row.found or 0), table.rows(pages[0]))
        worked = [page for page in pages[1:] if page.name in table.work.sheets]
        self.kept = {*above, *(it for it, page in self.rows.items() if page in worked)}

    def writer(self, known: Iterable[ShownRow], seeds: dict[SavedPage, list[Element]]) -> RuleWriter:
        """The `seeds` of other rows than the `known` are unlabelled records."""
        values = {it.seed: _known_values(it, it.seed) for it in known if it.seed is not None}
        records = {
            page.index.view: [KnownRecord(seed, values.get(seed, {})) for seed in found]
            for page, found in seeds.items()
        }
        return RuleWriter(records, is_preview=True)

    def staged(self, stages: dict[str, Stage]) -> Cascade:
        return replace(self.cascade, stages=tuple((self.stages | stages).values()))

    def with_cascade(self, cascade: Cascade, *more: Cascade) -> Preview:
        cascades = [cascade if it is self.cascade else it for it in self.wrapper.cascades]
        return Preview(self.table.work, Wrapper(self.wrapper.columns, [*cascades, *more]))

    def reseeded(self, cascade: Cascade, known: Iterable[ShownRow], likely: Iterable[object] = ()) -> Cascade:
        """It finds the `known` rows and, as far as a simple filter allows, the `likely` seeds."""
        wanted = {*(it.seed for it in known), *likely}
        seeds = {page: [it for it in page.index.elements if it in wanted] for page in self.pages}
        return self.writer(known, seeds).reseeded(cascade)

    def changes(self, other: Preview) -> list[RowChange] | None:
        """How it differs, if its rules give more of what the user said."""
        is_better = other.unmet(self.pages) < self.table.unmet(self.pages)
        return table_changes(self.table, other, self.pages) if is_better else None


class RowRejection(Correction):
    """A row that the rules find, and the user does not want."""

    def applied(self) -> Preview:
        """With a mark that sets it apart, if no other row goes with it."""
        return next((it for it, lost in self._fitting(self._excluding()) if not lost), self.table)

    def offer(self, *, keeps_rules: bool) -> Preview | None:
        """Rules that drop its like too. With `keeps_rules`, the filter of records only gains tests."""
        cascades = chain([] if keeps_rules else [self._refiltered()], self._excluding())
        return next((it for it, lost in self._fitting(cascades) if 2 * len(lost) < len(self.rows)), None)

    def _fitting(self, cascades: Iterable[Cascade]) -> Iterator[tuple[Preview, list[RowChange]]]:
        """Those that explain the rejection, and change nothing but which rows are dropped."""
        for table in map(self.with_cascade, cascades):
            if (changes := self.changes(table)) is not None and not any(it.new for it in changes):
                yield table, changes

    @cached_property
    def _known(self) -> list[ShownRow]:
        """The rows that must stay, of the cascade that gave this one."""
        seeds = {it for found in self.seeds.values() for it in found}
        own = [it for it in self.rows if it.seed in seeds]
        return [it for it in own if it in self.kept or it.is_given] or own[:1]

    def _refiltered(self) -> Cascade:
        marks = _parts(self.row).difference(*map(_parts, self._known))  # The markup that may set it apart.
        likely = (it.seed for it in self.rows if not (marks and marks <= _parts(it)))
        return self.reseeded(self.cascade, self._known, likely)

    def _excluding(self) -> Iterator[Cascade]:
        """The cascade without the records that have all this one's own classes, or else its own captions.

        Any one of them might be on right records too, on pages that are not at hand.
        """
        seed = self.cascade.seed
        for marks in (_CLASSES, _CAPTIONS) if seed.tag else ():
            if tests := list(islice(self._tests(marks), max(_MAX_CLAUSES // len(seed.filter), 1))):
                clauses = tuple((*clause, test) for clause in seed.filter for test in tests)
                yield replace(self.cascade, seed=replace(seed, filter=clauses))

    def _tests(self, marks: Iterable[tuple[str, str]]) -> Iterator[Test]:
        """Those that the row fails and the known ones pass, but not for its values, number or place."""
        values = " ".join(str(it.value) for it in self.row.cells.values()).casefold()
        for axis, name in marks:
            nodes, view = AXES[axis](self.row.seed), self.pages[0].index.view
            for text in sorted({it for node in nodes for it in PROPERTIES[name](node, view)}):
                passes = compile_filter(((test := Test(axis, name, text, negated=True),),))
                is_own = (
                    text.casefold() in values
                    if marks is _CAPTIONS
                    else is_positional(Test("self", "class", text))
                )
                is_mark = not is_own and not any(map(str.isdigit, text))
                if (
                    is_mark
                    and passes
                    and all(passes(self.rows[it].index.view, it.seed) for it in self._known)
                ):
                    yield test


class RowAddition(Correction):
    """A record that the rules missed."""

    def applied(self, *, keeps_rules: bool) -> Preview:
        """With rules that find it and change no other row."""
        tables = self._tables(self._like, (), may_join=not keeps_rules)
        return next((it for it in tables if self.changes(it) == []), self.table)

    def offer(self, afresh: Callable[[Preview], Preview | None]) -> Preview | None:
        """Rules for its like too, or those learnt `afresh`: whichever add the fullest new records."""
        names = [name for name, it in self.stages.items() if not it.shared]
        values = {}
        for table in filter(None, [*self._tables(self._like), afresh(self.table)]):
            changes = self.changes(table) or []
            added = [it.new for it in changes if it.new]
            rows = [row for page in self.pages for row in table.rows(page)]
            uses = Counter((name, at) for row in rows for name in names for at in row.elements_of(name))
            is_own = all(uses[name, at] == 1 for it in added for name in names for at in it.elements_of(name))
            is_full = all(it.cells[name].value for it in added for name in self._given)
            is_gain = 2 * len(added) > len(changes) and not any(it.columns for it in changes)
            seed = next(it.seed for it in rows if it.label == self.row.label)
            if is_gain and is_full and is_own and (seed is self._seed or seed not in self._holders):
                values[table] = fmean(len(it.elements()) for it in added)
        return max(values, key=values.__getitem__, default=None)

    def _tables(self, *choices: Collection[Element], may_join: bool = True) -> Iterator[Preview]:
        """The record joins the others or, first if it is not built like them, has a cascade of its own."""
        row, read = replace(self.row, seed=self._seed), self._read(self._seed)
        writer = self.writer([row], {self.pages[0]: self._with(self._seed)})
        forms = {name: writer.stage(name) for name, it in self._given.items() if read.get(name) != it}
        joined = self.staged(
            {name: with_form(self.stages[name], it, is_first=False) for name, it in forms.items()}
        )
        own = {it: replace(forms.get(it, self.stages[it]), shared=False) for it in self._given}
        apart = self.staged({name: Stage(()) for name, it in read.items() if not it} | own)
        is_usual = any(is_alike(it, self._seed) for seeds in self.seeds.values() for it in seeds[:1])
        for likely, joins in product(choices, (is_usual, not is_usual) if may_join else [False]):
            if joins:
                yield self.with_cascade(self.reseeded(joined, [*self.rows, row], likely))
            else:
                yield self.with_cascade(self.cascade, self.reseeded(apart, [row], likely))

    @property
    def _given(self) -> dict[str, Cell]:
        return {name: it.value for name, it in self.row.cells.items() if it.value}

    @cached_property
    def _like(self) -> set[Element]:
        found = (it for page in self.pages for it in page.document.root.iter(self._seed.tag))
        return {it for it in found if is_alike(it, self._seed)}

    @cached_property
    def _holders(self) -> set[Element]:
        """What holds another record of this one's list, which may have no row yet."""
        others = set(main_records(self.pages[0], self.row)) - records_in(self.pages[0], [self.row])
        return {node for it in others for node in it.seed.iterancestors()}

    @cached_property
    def _seed(self) -> Element:
        """The element at the row's value from which the rules read most, and which holds no other record."""
        page, tag = self.pages[0], self.cascade.seed.tag
        if not tag or not self.row.elements():
            return page.document.root
        taken = self._holders | {at for it in self.rows if it.seed is not None for at in lineage(it.seed)}
        around = [it for it in lineage(self.row.elements()[0]) if it not in taken] or self.row.elements()
        near = [around[0], *around[0].itersiblings("*", preceding=True)][:2]

        def merit(seed: Element) -> tuple[bool, bool, int]:
            read = self._read(seed)
            is_met = self._given.items() <= read.items()
            return is_met or seed in around, is_met and seed.tag == tag, sum(map(bool, read.values()))

        return max([*around, *(it for at in near for it in at.iter(tag) if it not in taken)], key=merit)

    def _with(self, seed: Element) -> list[Element]:
        return sorted({*self.seeds[self.pages[0]], seed}, key=self.pages[0].index.number.__getitem__)

    def _read(self, seed: Element) -> dict[str, Cell]:
        """What the columns' rules give for it, and None where they reach into another record."""
        seeds, page = self._with(seed), self.pages[0]
        taken = {at for it in self.rows for at in it.elements()}.difference(self.row.elements())
        hits = fill(self.cascade.stages, seeds, page.index.view)[seeds.index(seed)].hits
        return {
            name: found_cell(page, hit).value if stage.shared or hit.element not in taken else None
            for (name, stage), hit in zip(self.stages.items(), hits, strict=True)
            if hit
        }


class CellCorrection(Correction):
    """The value that the user gave in `column`, or said was missing."""

    def __init__(self, table: Preview, pages: Sequence[SavedPage], row: ShownRow, column: str) -> None:
        super().__init__(table, pages, row)
        self._column, self._old, self._given = column, self.stages[column], row.cells[column].value
        self._was = next(it for it in table.found_rows(pages[0]) if it.found == row.found).cells[column]
        given = {it for it in self.rows if it.cells[column].is_given}
        self.kept = self.kept | given if self._old.routes else given

    def applied(self, *, keeps_rules: bool) -> Preview:
        """With the first rule that gives the cell, and changes only cells that were wrong in the same way.

        With `keeps_rules`, the column's routes stay, since they were learnt from other pages than these.
        """
        routes = len(self._old.routes)
        may_replace = not (keeps_rules and routes) or (routes == 1 and not self._given)
        for stage in self._stages():
            safe = []
            for table, changes in self._tried(stage, may_replace):
                # A new column may take a value that another had only for want of it.
                if routes and any(it.columns != (self._column,) for it in changes):
                    continue
                like = sum(self._is_like(it, table) for it in changes)
                harms = any(it.old in self.kept or not self._cell(it.new).value for it in changes)
                if not routes or (like and not harms and like >= _LIKE_FOR_ONE_OTHER * (len(changes) - like)):
                    return table
                if not changes:
                    safe.append(table)  # It may be bent around this one cell.
            if safe:
                return safe[0]
        return self.table

    def offer(self, shown: Preview) -> Preview | None:
        """A rule that takes the edit further than `shown` does, or at least gives the cell."""

        def gain(table: Preview) -> int:
            changes = table_changes(shown, table, self.pages)
            return 2 * sum(self._is_like(it, table) for it in changes) - len(changes)

        tables = (it for it, _ in self._tried(next(self._stages()), True))
        best = max(tables, key=gain, default=None)
        return best if best and gain(best) >= (shown is not self.table) else None

    def _tried(self, stage: Stage, may_replace: bool) -> Iterator[tuple[Preview, list[RowChange]]]:
        """The stage in place of the column's, before it and after it, if each changed row changes in it."""
        orders = (True, False) if self._was.value else (False, True)  # A gap needs no route put first.
        forms = [stage] * may_replace + [with_form(self._old, stage, is_first=it) for it in orders]
        for form in dict.fromkeys(forms if stage.routes else ()):
            changes = self.changes(table := self.with_cascade(self.staged({self._column: form})))
            if changes is not None and all(self._column in it.columns for it in changes):
                yield table, changes

    def _stages(self) -> Iterator[Stage]:
        """Learnt from this cell alone, and then from all but those that may be wrong in the same way."""
        if self._given:
            yield self.writer([self.row], self.seeds).stage(self._column)
        others = {it for it in self.rows if _sort(it.cells[self._column]) != _sort(self._was)}
        yield self.writer(self.kept | others, self.seeds).stage(self._column)

    def _cell(self, row: ShownRow | None) -> ShownCell:
        return row.cells[self._column] if row else ShownCell()

    def _is_like(self, change: RowChange, table: Preview) -> bool:
        """Whether a cell goes from the corrected form, or a gap, to the form and kind that they gave."""
        own = next(it for it in table.rows(self.pages[0]) if it.label == self.row.label)
        old, new, given = map(self._cell, (change.old, change.new, own))
        is_of_kind = not isinstance(new.value, str) or fits(new.value, [kind_of(str(given.value))])
        is_cut_alike = _is_part(new, old) or not _is_part(given, self._was)
        was_alike = not old.value or (_form(old) == _form(self._was) and is_cut_alike)
        return is_of_kind and was_alike and _form(new) == _form(given)


def _is_part(cell: ShownCell, of: ShownCell) -> bool:
    return isinstance(cell.value, str) and cell.value in (of.value or "")


def _seeds(cascade: Cascade, page: SavedPage) -> list[Element]:
    seed = replace(cascade.seed, tree="page") if cascade.seed.tree in COPIES else cascade.seed
    return find_seeds(seed, page.index.view)


def _parts(row: ShownRow) -> set[object]:
    return set() if row.seed is None else {(it.tag, it.get("class")) for it in row.seed.iter()}


def _sort(cell: ShownCell) -> object:
    return _form(cell), kind_of(str(cell.value))


def _form(cell: ShownCell) -> list[str] | None:
    """The markup that a value stands in."""
    return [step(it) for at in cell.elements[:1] for it in lineage(at)[-2:]] if cell.value else None


def _known_values(row: ShownRow, seed: Element) -> dict[str, KnownValue]:
    return {name: KnownValue(it.value, (*it.elements, seed)[0]) for name, it in row.cells.items() if it.value}

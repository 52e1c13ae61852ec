"""A draft's records as labels for the ordinary learner, and the check of what it makes of them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from scrapy_nary.errors import TrainingError
from scrapy_nary.learning.examples import Example, Label
from scrapy_nary.learning.repair.drafting import Choice
from scrapy_nary.learning.repair.finding import Finding
from scrapy_nary.learning.repair.pieces import Claims, NewPage, Piece
from scrapy_nary.learning.repair.records import Records
from scrapy_nary.learning.training import Labels, Progress, learn
from scrapy_nary.page.document import Element
from scrapy_nary.page.text import squeeze
from scrapy_nary.tables.cells import Cell
from scrapy_nary.wrapper.extraction import run
from scrapy_nary.wrapper.kinds import fits
from scrapy_nary.wrapper.model import Wrapper
from scrapy_nary.wrapper.profile.building import take_profile

_ODD = -2.0

Key = tuple[str, ...] | None
Row = dict[str, Key]


@dataclass(frozen=True, slots=True)
class Attempt:
    """Of `labels` rows, the wrapper gives `matched`; and `strays` others that are unlike the columns."""

    wrapper: Wrapper
    labels: int
    matched: int
    others: int
    strays: int
    worst_column: str

    @property
    def agreement(self) -> float:
        return 2 * self.matched / (self.labels + self.matched + self.strays + self.others / 4)


class Relearner:
    def __init__(self, finding: Finding, records: Records) -> None:
        self.finding, self.draft = finding, records.draft
        self.labels: dict[NewPage, list[Label]] = {page: [] for page in finding.pages}
        for number in records.wanted:
            page = self.draft.pages[number]
            self.labels[page].append(
                self._label(number, f"{page.document.name}, row {len(self.labels[page]) + 1}")
            )

    def _label(self, number: int, place: str) -> Label:
        """A column is left out, for the learner to find, where it is in doubt, or missing as it never was."""
        values: dict[str, Cell] = dict.fromkeys(self.finding.columns)
        pins = {}
        for target, choice in self.draft.choices.items():
            if (cell := choice.cells[number]) and self._is_doubtful(choice, number):
                del values[target.name]
            elif cell:
                values[target.name] = _cell(choice, cell)
                pins[target.name] = _pin(cell[0])
            elif target.fill == 1:
                del values[target.name]
        return Label(values, place, {} if self.finding.profile.is_detail else pins)

    def _is_doubtful(self, choice: Choice, number: int) -> bool:
        """Whether a value is of a new kind and unlike the others, or is a better value of another column."""
        target, piece = choice.target, choice.cells[number][0]
        value, evidence = target.items(piece.value)[0], self.finding.evidence
        if target.key(value) in target.known_keys:
            return False
        rivals = (
            evidence[other].gain(theirs)
            for other, it in self.draft.choices.items()
            if other is not target and (target, other) not in self.finding.drafter.twins
            for theirs in it.cells[number]
            if Claims([theirs]).overlap(piece)
        )
        is_odd = not fits(value, target.column.kinds) and evidence[target].content(value) < _ODD
        return (is_odd and len(choice.pieces) > 3) or any(it > evidence[target].gain(piece) for it in rivals)

    def attempts(self, old: Wrapper, progress: Progress | None) -> Iterator[Attempt]:
        """The old rules; then new ones, from all the labels, and from the whole rows among them."""
        if profile := take_profile(old.cascades, [page.view for page in self.finding.pages]):
            yield self.check(Wrapper(old.columns, old.cascades, profile))
        width = len(self.finding.columns)
        whole = {page: [it for it in rows if len(it.values) == width] for page, rows in self.labels.items()}
        plans: list[tuple[dict[NewPage, list[Label]], Labels]] = [(self.labels, "auto")]
        plans += [(whole, "partial")] if whole != self.labels else []
        plans += [] if self.finding.profile.is_detail else [(self.labels, "complete")]
        for labels, mode in plans:
            try:
                yield self.check(learn(self._examples(labels), labels=mode, progress=progress))
            except TrainingError:
                continue  # Another plan may do, and if none does, the caller says so.

    def _examples(self, labels: dict[NewPage, list[Label]]) -> list[Example]:
        """A first label with no values names the columns, in their order."""
        header = Label(dict.fromkeys(self.finding.columns), "")
        return [
            Example(page.document, (header, *rows) if rows else None, page.document.name)
            for page, rows in labels.items()
        ]

    def check(self, wrapper: Wrapper) -> Attempt:
        matched = others = strays = 0
        faults: Counter[str] = Counter()
        for page, labels in self.labels.items():
            rows = [
                {name: _key(hit and hit[0]) for name, hit in zip(wrapper.columns, record.hits, strict=True)}
                for record in run(wrapper.cascades, page.view)
            ]
            wanted = [{name: _key(cell) for name, cell in label.values.items()} for label in labels]
            missed, left = _unmatched(wanted, rows)
            matched += len(wanted) - len(missed)
            others += max(len(left) - len(missed), 0)
            strays += len(left) if missed else sum(map(self._is_stray, left))
            for row in missed[:20]:
                faults.update(min((_differences(row, it) for it in left[:200]), key=len, default=row.keys()))
        worst = next((name for name, _ in faults.most_common(1)), self.finding.targets[0].name)
        return Attempt(wrapper, sum(map(len, self.labels.values())), matched, others, strays, worst)

    def _is_stray(self, row: Row) -> bool:
        return self.finding.profile.is_detail or any(
            target.fill == 1 and not row[target.name] for target in self.finding.targets
        )


def _cell(choice: Choice, pieces: Sequence[Piece]) -> Cell:
    if choice.target.gathers or choice.target.separator:
        return tuple(item for piece in pieces for item in choice.target.items(piece.value))
    return pieces[0].value


def _pin(piece: Piece) -> Element:
    """The element that holds the piece; for a text between elements, the one before it."""
    place = piece.place
    if place.attribute or place.end == place.start:
        return place.element
    first, last = (piece.page.texts.nodes[number] for number in (place.start, place.end - 1))
    if first is last:
        return first.holder if first.after is None else first.after
    around = {last.holder, *last.holder.iterancestors()}
    return next(it for it in (first.holder, *first.holder.iterancestors()) if it in around)


def _key(cell: Cell | list[str]) -> Key:
    return tuple(map(squeeze, [cell] if isinstance(cell, str) else cell)) if cell else None


def _unmatched(wanted: list[Row], rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """The labels that no row has, and the rows that no label has. Fuller labels choose first."""
    missed = []
    for names in sorted({tuple(label) for label in wanted}, key=lambda names: (-len(names), names)):
        needed = Counter(tuple(label.values()) for label in wanted if tuple(label) == names)
        left = []
        for row in rows:
            if needed[key := tuple(row[name] for name in names)]:
                needed[key] -= 1
            else:
                left.append(row)
        missed += [dict(zip(names, key, strict=True)) for key in needed.elements()]
        rows = left
    return missed, rows


def _differences(label: Row, row: Row) -> list[str]:
    return [name for name, key in label.items() if row[name] != key]

"""A draft's records as labels for the ordinary learner, and the check of what it makes of them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median_high

from scrapy_nary.drift.check import LoadedProfile, PageCheck
from scrapy_nary.errors import TrainingError
from scrapy_nary.learning.examples import Example, Label
from scrapy_nary.learning.learner import ProgressCallback, learn
from scrapy_nary.learning.options import Labels, Records
from scrapy_nary.page.document import Element
from scrapy_nary.page.row_matching import RowMatcher, row_pattern, squeezed_items
from scrapy_nary.repair.candidates import NewPage, TextCandidate
from scrapy_nary.repair.column_search import ColumnSearch
from scrapy_nary.repair.columns import RepairColumn
from scrapy_nary.repair.drafts import DraftRecord
from scrapy_nary.repair.old_rules import profiled, with_old_rules
from scrapy_nary.repair.shortened import shortened
from scrapy_nary.tables.cells import Cell
from scrapy_nary.wrapper.extraction import run
from scrapy_nary.wrapper.model import Wrapper
from scrapy_nary.wrapper.rules import Row

_GAP = 6.0

_PageLabels = dict[NewPage, list[Label]]


@dataclass(frozen=True, slots=True)
class CheckedWrapper:
    """Of `labels` rows, the wrapper gives `matched`. It also gives `others`, and `strays` that look wrong.

    `recall` is the share of each column's values that it reads, and `cut` has a value for each column that
    it reads cut short.
    """

    wrapper: Wrapper
    labels: int
    matched: int
    others: int
    strays: int
    recall: dict[str, float]
    cut: dict[str, str]

    @property
    def agreement(self) -> float:
        """Like F1 on whole rows, but lower if a column that few rows have is lost."""
        if self.cut:
            return 0
        on_rows = 2 * self.matched / (self.labels + self.matched + self.strays + self.others / 4)
        return min(on_rows, (1 + min(self.recall.values())) / 2)


class Relearner:
    """The `absent` columns have no value in these records."""

    def __init__(self, search: ColumnSearch, records: Sequence[DraftRecord], absent: Sequence[str]) -> None:
        self.search, self._absent = search, list(map(search.columns.index, absent))
        self._targets = [it for it in search.targets if it.name not in absent]
        self._usual_gains = {
            target: median_high(
                [scorer.gain(it.cells[target][0]) for it in records if target in it.cells] or [0]
            )
            for target, scorer in search.scorers.items()
        }
        self._shortened = {it: shortened(it, records) for it in self._targets}
        self.labels: _PageLabels = {page: [] for page in search.pages}
        for record in records:
            labels = self.labels[record.page]
            labels.append(self._label(record, f"{record.page.document.name}, row {len(labels) + 1}"))

    def _label(self, record: DraftRecord, place: str) -> Label:
        """A column is left out, for the learner to find, where it is in doubt, or missing as it never was."""
        values: dict[str, Cell] = dict.fromkeys(self.search.columns)
        pins = {}
        for target in self._targets:
            cell, whole = record.cells.get(target), self._shortened[target]
            if cell and (cell[0] in whole or not self._is_odd(target, cell[0])):
                values[target.name] = _cell(target, [whole.get(it, it.value) for it in cell], record.known)
                # JSON is parsed anew, and the whole copies of shortened values are elsewhere.
                if not whole and record.page.index.tree_of(pin := _pin(cell[0])) == "page":
                    pins[target.name] = pin
            elif cell or (target.fill == 1 and not target.was_null(record.known)):
                del values[target.name]
        return Label(values, place, pins)

    def _is_odd(self, target: RepairColumn, candidate: TextCandidate) -> bool:
        """Whether a value may be a stand-in for one that its record lacks."""
        usual = self._usual_gains[target]
        is_poor = self.search.scorers[target].gain(candidate) < usual - max(_GAP, 0.7 * usual)
        return is_poor and target.key(candidate.value) not in target.known_keys

    def attempts(self, old: Wrapper, progress: ProgressCallback | None) -> Iterator[CheckedWrapper]:
        """The old rules, if they give just these rows; then new ones."""
        views = [page.view for page in self.search.pages]
        if (unchanged := self.check(old)).agreement == 1:
            if not self._absent or self._is_redesigned(old):  # Else nothing has upset an absent one's rule.
                unchanged = replace(unchanged, wrapper=profiled(old.cascades, old, self._absent, views))
            yield unchanged
        records: Records = "one" if self.search.profile.is_detail else "many"
        for labels, mode in self._plans():
            try:
                new = learn(self._examples(labels), labels=mode, records=records, progress=progress)
            except TrainingError:
                continue  # Another plan may do, and if none does, the caller says so.
            yield self.check(with_old_rules(new, old, self._absent, views))

    def _is_redesigned(self, old: Wrapper) -> bool:
        expected = LoadedProfile(old, self.search.profile)
        return any(PageCheck(expected, page.document).is_redesigned for page in self.search.pages)

    def _plans(self) -> Iterator[tuple[_PageLabels, Labels]]:
        """All labels, then the whole ones. On detail pages the learner first picks among a value's copies."""
        labels, is_detail, width = self.labels, self.search.profile.is_detail, len(self.search.columns)
        if is_detail:
            labels = {page: [replace(it, pins={}) for it in rows] for page, rows in labels.items()}
        yield labels, "auto"
        whole = {page: [it for it in rows if len(it.values) == width] for page, rows in labels.items()}
        if whole != labels:
            yield whole, "partial"
        yield self.labels, "auto" if is_detail else "complete"

    def _examples(self, labels: _PageLabels) -> list[Example]:
        """A first label with no values names the columns, in their order."""
        header = Label(dict.fromkeys(self.search.columns), "")
        return [
            Example(page.document, (header, *rows) if rows else None, page.document.name)
            for page, rows in labels.items()
        ]

    def check(self, wrapper: Wrapper) -> CheckedWrapper:
        matched = others = strays = 0
        found: Counter[tuple[str, tuple[str, ...]]] = Counter()
        labelled: Counter[tuple[str, tuple[str, ...]]] = Counter()
        for page, labels in self.labels.items():
            rows = [
                {
                    name: hit.value if hit else None
                    for name, hit in zip(wrapper.columns, record.hits, strict=True)
                }
                for record in run(wrapper.cascades, page.view)
            ]
            wanted, matcher = [label.values for label in labels], RowMatcher(rows)
            missed = len(wanted) - len(matcher.match_equal(dict(enumerate(map(row_pattern, wanted)))))
            left = [rows[number] for number in matcher.free]
            matched += len(wanted) - missed
            others += max(len(left) - missed, 0)
            strays += len(left) if missed else sum(map(self._is_stray, left))
            for counts, some in (found, rows), (labelled, wanted):
                counts.update((name, squeezed_items(it)) for row in some for name, it in row.items() if it)
        read, total = (Counter(name for name, _ in it.elements()) for it in (found & labelled, labelled))
        recall = {
            it.name: read[it.name] / total[it.name] if total[it.name] else 1 for it in self.search.targets
        }
        cut = {
            target.name: it.value
            for target, some in self._shortened.items()
            for it in some
            if found[target.name, squeezed_items(it.value)]
        }
        total_labels = sum(map(len, self.labels.values()))
        return CheckedWrapper(wrapper, total_labels, matched, others, strays, recall, cut)

    def _is_stray(self, row: Row) -> bool:
        return self.search.profile.is_detail or any(
            target.fill == 1 and not row[target.name] for target in self._targets
        )


def _cell(target: RepairColumn, texts: Sequence[str], known: int | None) -> Cell:
    """Without a comma or the like at its end, if the known row has none."""
    if target.is_list:
        return tuple(item for text in texts for item in target.items(text))
    value = texts[0]
    return next((it for it in (value, value.strip(" ,;|·")) if known in target.rows_with(it)), value)


def _pin(candidate: TextCandidate) -> Element:
    """The element that holds the candidate; for a text between elements, the one before it."""
    place = candidate.place
    if place.attribute or place.end == place.start:
        return place.element
    first, last = (candidate.page.index.nodes[number] for number in (place.start, place.end - 1))
    if first is last:
        return first.holder if first.after is None else first.after
    return candidate.page.index.common_ancestor(first.holder, last.holder)

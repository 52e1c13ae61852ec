"""Writing the report of a training run."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations

from scrapy_nary.drift.likelihood import key_of
from scrapy_nary.learning.absent_labels import is_filled_by_script, script_advice
from scrapy_nary.learning.selection import Selection
from scrapy_nary.learning.training_set import LabelledRow, TrainingPage, TrainingSet
from scrapy_nary.page.document import Element
from scrapy_nary.page.kinds import fits
from scrapy_nary.page.row_matching import RowMatcher
from scrapy_nary.page.text import squeeze
from scrapy_nary.wording import counted
from scrapy_nary.wrapper.description import describe_clause
from scrapy_nary.wrapper.extraction import Record, find_seeds
from scrapy_nary.wrapper.report import PageReport, Report, RowToLabel, brief
from scrapy_nary.wrapper.routes import follow
from scrapy_nary.wrapper.scopes import Frame
from scrapy_nary.wrapper.votes import QUORUM

_OF_CONTENT = ("test.labelled_value", "test.names_value", "seed_test.varying_class", "seed_test.one_record")
_UNLEARNT_GAP = ", which could not be learnt, as no simple rule tells it from the other values"


def review(training_set: TrainingSet, selection: Selection) -> Report:
    pages = tuple(_page_report(page, selection) for page in training_set.pages)
    is_partial = training_set.labels == "partial" or any(page.others and page.labelled for page in pages)
    doubts = [
        doubt for number, page in enumerate(training_set.pages) for doubt in _doubts(number, page, selection)
    ]
    by_column = {
        doubt.column: (rank, doubt) for rank, doubt in sorted(doubts, key=lambda pair: pair[0])[::-1]
    }
    worst_first = tuple(doubt for _, doubt in sorted(by_column.values(), key=lambda pair: pair[0]))
    decision = _decision(training_set, selection, is_partial)
    return Report(
        pages,
        "partial" if is_partial else "complete",
        decision,
        worst_first,
        tuple(_notes(training_set, selection)),
    )


def _unlabelled(page: TrainingPage, selection: Selection) -> list[Record]:
    result = selection.result
    taken = {result.matched[row].seed for row in page.rows if row in result.matched}
    return [record for record in result.records[page] if record.seed not in taken]


def _page_report(page: TrainingPage, selection: Selection) -> PageReport:
    left = {record.seed: page.values(record) for record in _unlabelled(page, selection)}
    differences = []
    seeds, missed = list(left), [row for row in selection.result.missed if row.page is page]
    nearest = RowMatcher(left.values()).match_nearest({n: row.pattern for n, row in enumerate(missed)})
    for number, row in enumerate(missed):
        if number not in nearest:
            differences.append(f"{row.label.place}: not found: {brief(page.shown(row.label.values))}")
            continue
        found = left.pop(seeds[nearest[number]])
        given, wanted = page.shown(found), page.shown(row.label.values)
        parts = (
            f"{name} is {brief(given[name])}, labelled {brief(wanted[name])}"
            + _UNLEARNT_GAP * (name not in row.filled)
            for name in row.differences(found)
        )
        differences.append(f"{row.label.place}: {'; '.join(parts)}")
    for record in selection.result.unwanted:
        if record.seed in left:
            differences.append(f"found, but not wanted: {brief(page.shown(left.pop(record.seed)))}")
    for record in selection.result.rejected:
        if record.seed in left:
            differences.append(
                "rejected, but that could not be learnt, as no simple rule tells it from the other rows: "
                + brief(page.shown(left.pop(record.seed)))
            )
    labelled = len(page.rows) if page.is_labelled else None
    found_count = len(selection.result.records[page])
    return PageReport(
        page.view.document.name,
        labelled,
        found_count,
        tuple(differences),
        tuple(map(page.shown, left.values())),
    )


def _decision(training_set: TrainingSet, selection: Selection, is_partial: bool) -> str:
    lookalikes = selection.main.lookalikes
    kind = "partial" if is_partial else "complete"
    text = f"Labels are {kind}, as asked." if training_set.labels != "auto" else f"Labels taken as {kind}"
    if training_set.labels == "auto":
        text += ": the other rows like them are wanted too (--complete if not)." if is_partial else "."
    if training_set.options.records == "auto" and all(len(page.rows) <= 1 for page in training_set.pages):
        if is_partial and selection.main.cascade.seed.tag:
            text += " Each page repeats the whole record (--one-record if only one is wanted)."
        else:
            text += " Each page is one record (--many-records if it lists several)."
    if lookalikes.reasons and lookalikes.unwanted:
        text += (
            f" Left out: {counted(len(lookalikes.unwanted), 'row')} like them, but not "
            f"{describe_clause(tuple(lookalikes.reasons))} (--partial keeps them)."
        )
    return text


def _doubts(number: int, page: TrainingPage, selection: Selection) -> Iterator[tuple[int, RowToLabel]]:
    """Rows on which good rules disagree, then rows with a value of a new kind or with an unexpected gap."""
    cascade, name = selection.main.cascade, page.view.document.name
    places = {record.seed: place for place, record in enumerate(selection.result.records[page])}
    if not (unlabelled := {record.seed: record for record in _unlabelled(page, selection)}):
        return
    seeds, labelled = find_seeds(cascade.seed, page.view), selection.result.matched

    frame = Frame(page.view, seeds)

    def doubt(record: Record, column: str, trouble: str) -> RowToLabel:
        advice = f"Label this row next: {brief(page.shown(page.values(record)))}"
        return RowToLabel(
            number, places[record.seed], column, f"{name}, row {places[record.seed] + 1}: {trouble}. {advice}"
        )

    for index, (column, learnt) in enumerate(zip(page.columns, selection.main.stages, strict=True)):
        others: dict[Element, Counter[str]] = defaultdict(Counter)
        against = Counter[Element]()
        for rival, votes in zip(learnt.stage.rivals, learnt.stage.votes, strict=True):
            for seed, hit in zip(seeds, follow(rival, frame), strict=True):
                if seed in unlabelled and key_of(hit) != key_of(unlabelled[seed].hits[index]):
                    against[seed] += votes
                    if hit:
                        others[seed][brief(page.shown({column: hit.value})[column])] += votes
        for seed, values in others.items():
            if against[seed] + values.total() >= QUORUM:  # Another value counts twice, and a gap once.
                ours = brief(page.shown(page.values(unlabelled[seed]))[column])
                other = values.most_common(1)[0][0]
                yield (
                    0,
                    doubt(
                        unlabelled[seed], column, f"two good rules disagree on {column}: {ours} or {other}"
                    ),
                )
                break
        is_optional = any(row.cells.get(column, 0) is None for row in labelled)
        for record in unlabelled.values():
            if (hit := record.hits[index]) is None and not is_optional:
                yield 1, doubt(record, column, f"{column} is missing, which no label shows")
                break
            if hit and isinstance(hit.value, str) and not fits(hit.value, learnt.stage.kinds):
                yield 2, doubt(record, column, f"{column} is {brief(hit.value)}, unlike any label")
                break


def _notes(training_set: TrainingSet, selection: Selection) -> Iterator[str]:
    respelt: dict[str, str] = {}
    for row, record in selection.result.matched.items():
        for column, value in row.page.values(record).items():
            if (
                isinstance(value, str)
                and column in row.filled
                and squeeze(value) != row.filled[column].keys[0]
            ):
                respelt.setdefault(column, _respelling(row, column, value))
    yield from respelt.values()
    yield from _weak_evidence(training_set, selection)
    for column in training_set.columns:
        if not any(column in row.filled for row in training_set.sample):
            yield f"no row has a value for {column!r}, so it will always be null; label a row that has one"
    for page in training_set.pages:
        is_lost = (
            any(row.page is page for row in selection.result.missed) or not selection.result.records[page]
        )
        if is_lost and is_filled_by_script(page):
            yield script_advice(page)
        elif not page.is_labelled and not selection.result.records[page]:
            yield f"{page.view.document.name} gives no rows; if it has records, label one of them"


def _weak_evidence(training_set: TrainingSet, selection: Selection) -> Iterator[str]:
    stages = zip(training_set.columns, selection.main.stages, strict=True)
    rules = {"the rule for records": selection.main.features}
    rules |= {f"the rule for {column!r}": learnt.features for column, learnt in stages}
    for name, features in rules.items():
        if any(map(features.get, _OF_CONTENT)):
            yield f"{name} tests what these records say, as nothing else fits; label a row of another page"
    keys = {
        column: [row.filled[column].keys if column in row.filled else () for row in training_set.sample]
        for column in training_set.columns
    }
    for one, other in combinations(keys, 2):
        if keys[one] == keys[other] and any(keys[one]):
            yield f"{one!r} and {other!r} are equal in every label; label a row in which they differ"


def _respelling(row: LabelledRow, column: str, value: str) -> str:
    return (
        f"{row.label.place}: {column} is labelled {brief(row.label.values[column])}, and the page writes "
        f"{brief(value)}; rows will have the page's spelling"
    )

"""With one labelled row a page: is the page that one record, or a list of many?"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from scrapy_nary.errors import TrainingError
from scrapy_nary.learning.cascades import CascadeCandidate
from scrapy_nary.learning.seed_candidates import SeedCandidate
from scrapy_nary.learning.training_set import LabelledRow, TrainingSet
from scrapy_nary.page.document import Element
from scrapy_nary.page.index import PageIndex
from scrapy_nary.page.labels import HEADING_TAGS, labels_of
from scrapy_nary.page.text import squeeze
from scrapy_nary.wrapper.extraction import Record
from scrapy_nary.wrapper.filters import Test
from scrapy_nary.wrapper.rules import Cascade

_MAX_RECORD_SIZE = 80  # In elements.
_ITEM_TAGS = ("tr", "li", "article")


def require_single_rows(training_set: TrainingSet) -> None:
    for page in training_set.pages:
        if len(page.rows) > 1:
            raise TrainingError(
                f"{page.rows[1].label.place}: is a second row for {page.view.document.name}, but each page "
                "was said to be one record; label one row a page, or leave out --one-record"
            )


def expects_more(training_set: TrainingSet) -> bool:
    """Whether the user said that there are other rows, or clicks in a table and sees them come."""
    is_clicked = any(row.label.pins for row in training_set.sample)
    return training_set.options.records == "many" or training_set.labels == "partial" or is_clicked


def is_titled(training_set: TrainingSet) -> bool:
    """Whether each page's only main heading is a value of its row, so that the page is about that row."""

    def is_about(row: LabelledRow) -> bool:
        titles = {squeeze(row.page.view.text(it)) for it in row.page.view.document.root.iter("h1")} - {""}
        return len(titles) == 1 and any(titles <= {*it.spellings[0]} for it in row.filled.values())

    return not expects_more(training_set) and all(map(is_about, training_set.sample))


def may_be_record(candidate: SeedCandidate) -> bool:
    return not any(seed.tag in ("title", "meta", "script") for seed in candidate.seeds.values())


def is_list(training_set: TrainingSet, option: CascadeCandidate) -> bool:
    """Whether the look-alikes are records in their own right, and not parts or fields of the labelled one."""
    pages = [
        (option.result.matched[page.rows[0]], records)
        for page, records in option.result.records.items()
        if page.rows
    ]
    counts = [len(records) for _, records in pages]
    repeated = [_repeated_columns(*page) for page in pages]
    most = max(map(sum, repeated))
    if training_set.options.records == "many":
        return max(counts) > 1
    if min(counts) < 2:
        return False
    if expects_more(training_set):
        return most >= min(2, len(training_set.columns)) or (most == 1 and _are_items(option))
    places = {(len(records), records.index(labelled)) for labelled, records in pages}
    count, place = next(iter(places))
    is_fixed_field = len(pages) > 1 and len(places) == 1 and (place > 0 or count <= 3) and most <= 2
    return any(map(all, repeated)) and not is_fixed_field


def _are_items(option: CascadeCandidate) -> bool:
    """Whether seeds with one value each are a list's items, not labelled fields or a text's paragraphs."""
    row, labelled = next(iter(option.result.matched.items()))
    seeds = [record.seed for record in option.result.records[row.page]]
    is_run = labelled.seed.tag in ("li", "tr") or len({seed.getparent() for seed in seeds}) > 2
    own = (hit for hit, stage in zip(labelled.hits, option.cascade.stages, strict=True) if not stage.shared)
    labels = {label for hit in own if hit for label in labels_of(hit.element, row.page.view)}
    return len(seeds) > 2 and is_run and not labels


def _repeated_columns(labelled: Record, records: Sequence[Record]) -> list[bool]:
    """For each value of the labelled record, whether another record has one of its own in that column."""
    return [
        any((other := record.hits[number]) and other.element is not hit.element for record in records)
        for number, hit in enumerate(labelled.hits)
        if hit
    ]


def finds_one(option: CascadeCandidate) -> bool:
    """Whether each labelled page gives just its row. Pages without labels may list any number."""
    return all(len(records) <= 1 for page, records in option.result.records.items() if page.is_labelled)


def is_compact(option: CascadeCandidate) -> bool:
    """Whether the one record of each page is small enough for a page to list many."""
    for row, record in option.result.matched.items():
        elements, index = _elements(record), row.page.index
        box = _box(index, [record.seed, *elements])
        if box is None or box.tag == "html" or index.size(box) > _MAX_RECORD_SIZE:
            return False
        if any(it.tag == "h1" for it in elements):
            return False
    return True


def has_title(option: CascadeCandidate) -> bool:
    """Whether a value is in the page's main heading. A small record that has it too is only a copy."""
    return any(_has_value_in(record, ["h1"]) for record in option.result.matched.values())


def is_sheet_of_facts(option: CascadeCandidate) -> bool:
    """Whether most values stand after labels, and the record is no item and has no heading of its own."""
    for row, record in option.result.matched.items():
        elements = _elements(record)
        box = _box(row.page.index, elements)
        if (box is not None and box.tag in _ITEM_TAGS) or _has_value_in(record, HEADING_TAGS):
            return False
        if 2 * sum(bool(labels_of(it, row.page.view)) for it in elements) <= len(elements):
            return False
    return True


def _elements(record: Record) -> list[Element]:
    return [hit.element for hit in record.hits if hit]


def _box(index: PageIndex, elements: Sequence[Element]) -> Element | None:
    """The smallest element around them all."""
    box: Element | None = elements[0]
    for element in elements:
        box = None if box is None else index.common_ancestor(box, element)
    return box


def _has_value_in(record: Record, tags: Collection[str]) -> bool:
    return any(node.tag in tags for it in _elements(record) for node in (it, *it.iterancestors()))


def may_repeat(candidate: SeedCandidate) -> bool:
    """An element around the only record may as well be the list, unless it is a row or an item."""
    return not candidate.is_ancestor or all(seed.tag in _ITEM_TAGS for seed in candidate.seeds.values())


def once_in_its_box(option: CascadeCandidate) -> Cascade:
    """Where the seed is one value in the record's box, a second like it there is no second record."""
    cascade, seeds = option.cascade, [record.seed for record in option.result.matched.values()]
    kinds = {route.scope.kind for stage in cascade.stages for route in stage.routes}
    is_first = all(next(seed.itersiblings(seed.tag, preceding=True), None) is None for seed in seeds)
    if "within" not in kinds or "inside" in kinds or not is_first or cascade.seed.tag in ("tr", "li", "td"):
        return cascade
    clauses = tuple((*clause, Test("self", "position", "1")) for clause in cascade.seed.filter)
    return replace(cascade, seed=replace(cascade.seed, filter=clauses))

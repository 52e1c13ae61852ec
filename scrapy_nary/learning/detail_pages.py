"""With one labelled row a page: is the page that one record, or a list of many?"""

from collections.abc import Sequence
from functools import reduce

from scrapy_nary.errors import TrainingError
from scrapy_nary.learning.cascades import CascadeCandidate
from scrapy_nary.learning.seed_candidates import SeedCandidate
from scrapy_nary.learning.training_set import LabelledRow, TrainingSet
from scrapy_nary.page.labels import HEADING_TAGS, labels_of
from scrapy_nary.page.text import squeeze
from scrapy_nary.wrapper.extraction import Record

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


def may_be_item(whole: CascadeCandidate) -> bool:
    """Whether a later page may list many like the one record of each page.

    It must be small, and lack the page's title. Labelled facts must be in an item, or have a heading.
    """
    for row, record in whole.result.matched.items():
        elements, index = [hit.element for hit in record.hits if hit], row.page.index
        box = reduce(index.common_ancestor, elements)
        around = {node.tag for it in elements for node in (it, *it.iterancestors())}
        if box is None or box.tag == "html" or index.size(box) > _MAX_RECORD_SIZE or "h1" in around:
            return False
        is_sheet = 2 * sum(bool(labels_of(it, row.page.view)) for it in elements) > len(elements)
        if is_sheet and box.tag not in _ITEM_TAGS and around.isdisjoint(HEADING_TAGS):
            return False
    return True


def may_repeat(candidate: SeedCandidate) -> bool:
    """An element around the only record may as well be the list, unless it is a row or an item."""
    return not candidate.is_ancestor or all(seed.tag in _ITEM_TAGS for seed in candidate.seeds.values())

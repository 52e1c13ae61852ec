"""Learning from the unpacked pages, where some labelled values are written only in their code."""

import re

from scrapy_nary.learning.examples import Example
from scrapy_nary.learning.training_set import LabelledValue, TrainingSet
from scrapy_nary.learning.value_index import Location, ValueIndex
from scrapy_nary.page.unpacking import looks_like_data, unpacked

_ID_TAG = re.compile(r"^_\d|\d{3}")


def with_hidden_data(training_set: TrainingSet) -> TrainingSet | None:
    """The training set of the unpacked pages, if they show labelled values that the pages do not."""
    if not (hidden := _count_hidden(training_set)):
        return None
    other = TrainingSet([_unpacked(page.example) for page in training_set.pages], training_set.options)
    return other if _count_hidden(other) < hidden else None


def _unpacked(example: Example) -> Example:
    document, originals = unpacked(example.document)
    copies = {original: copy for copy, original in reversed(originals.items())}
    return example.on(document, copies)


def _count_hidden(training_set: TrainingSet) -> int:
    return sum(_is_hidden(labelled) for row in training_set.sample for labelled in row.filled.values())


def _is_hidden(labelled: LabelledValue) -> bool:
    return all(_is_code(location, labelled.index) for location in labelled.locations)


def _is_code(location: Location, index: ValueIndex) -> bool:
    element, reading, _ = location
    if reading[0] == "@":
        return looks_like_data(element.get(reading[1:], ""))
    if index.tree_of(element) == "json":  # There, records under their ids have no tag in common.
        is_under_id = any(_ID_TAG.search(node.tag) for node in element.iterancestors())
        return is_under_id or looks_like_data(element.text or "")
    return element.tag == "script"

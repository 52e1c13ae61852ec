"""Values that are several paragraphs or lines, with no element of their own: learnt as lists, then joined."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from scrapy_nary.learning.examples import Example, Label
from scrapy_nary.learning.training_set import TrainingSet
from scrapy_nary.learning.value_index import ValueIndex
from scrapy_nary.page.readings import WITHOUT
from scrapy_nary.page.text import BLOCK_TAGS, squeeze
from scrapy_nary.wrapper.rules import Cascade, Route

_MAX_SKIPPED = 30  # Blocks between two paragraphs of one text: a figure, an advert, a box of links.


def _blocks(index: ValueIndex) -> list[str]:
    """The texts of the innermost blocks that have any."""
    blocks = [it for it in index.elements if it.tag in BLOCK_TAGS and index.text_length(it)]
    return [
        index.view.text(block)
        for block, following in zip(blocks, [*blocks[1:], None], strict=False)
        if following is None or not index.holds(block, following)
    ]


def _lines(index: ValueIndex) -> list[str]:
    return index.read(index.view.document.root, "text").split("\n")


class _Paragraphs:
    def __init__(self, texts: list[str]) -> None:
        self._texts = texts
        self._keys = list(map(squeeze, self._texts))
        self._by_start: dict[str, list[int]] = defaultdict(list)
        for number, key in enumerate(self._keys):
            self._by_start[key[:3]].append(number)

    def of(self, value: str) -> tuple[str, ...]:
        """The paragraphs that make `value`; or else the value alone."""
        key = squeeze(value)
        for first in self._by_start.get(key[:3], ()):
            found, at, number, last = [], 0, first, first
            while number <= min(last, len(self._keys) - 1):
                if key.startswith(self._keys[number], at):
                    found.append(self._texts[number])
                    at, last = at + len(self._keys[number]), number + _MAX_SKIPPED
                    if at == len(key):
                        return tuple(found)
                number += 1
        return (value,)


def as_lists(training_set: TrainingSet) -> tuple[TrainingSet, set[str]] | None:
    """The training set with a list of paragraphs for each value of some columns, and those columns."""
    values = [(row.page, *pair) for row in training_set.sample for pair in row.filled.items()]
    lists = {column for _, column, labelled in values if labelled.is_list}
    parts = [
        (page, column, labelled.items[0])
        for page, column, labelled in values
        if column not in lists and " " in labelled.items[0]
        if not any(it.whole and not it.reading.startswith((WITHOUT, "section")) for it in labelled.locations)
    ]
    if not parts:
        return None
    for texts_of in _blocks, _lines:
        paragraphs = {page: _Paragraphs(texts_of(page.index)) for page in training_set.pages}
        if columns := {column for page, column, value in parts if len(paragraphs[page].of(value)) > 1}:
            examples = [_with_lists(page.example, paragraphs[page], columns) for page in training_set.pages]
            listed = TrainingSet(examples, training_set.options)
            for page in listed.pages:
                page.joined = columns
            return listed, columns
    return None


def _with_lists(example: Example, paragraphs: _Paragraphs, columns: Collection[str]) -> Example:
    def listed(label: Label) -> Label:
        lists = {
            column: paragraphs.of(cell)
            for column, cell in label.values.items()
            if column in columns and cell and isinstance(cell, str)
        }
        pins = {column: pin for column, pin in label.pins.items() if column not in columns}
        return replace(label, values={**label.values, **lists}, pins=pins)

    return replace(example, rows=example.rows and tuple(map(listed, example.rows)))


def joining(cascade: Cascade, names: list[str], columns: Collection[str]) -> Cascade:
    """The cascade, with one text in place of each list in these of its columns."""

    def joined(routes: tuple[Route, ...]) -> tuple[Route, ...]:
        return tuple(replace(route, separator="", joined=not route.nth) for route in routes)

    stages = (
        replace(
            stage, routes=joined(stage.routes), fallbacks=joined(stage.fallbacks), rivals=joined(stage.rivals)
        )
        if name in columns
        else stage
        for name, stage in zip(names, cascade.stages, strict=True)
    )
    return replace(cascade, stages=tuple(stages))

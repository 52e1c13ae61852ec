"""Learning from an excerpt of a long page, and checking the result on the whole.

Of each long list, the excerpt has the start, the end, the items around the labels, and a few of each form.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, islice

from lxml import etree

from scrapy_nary.learning.attempts import Attempt
from scrapy_nary.learning.examples import Example
from scrapy_nary.learning.spellings import typed
from scrapy_nary.model import Wrapper
from scrapy_nary.page.document import Element
from scrapy_nary.page.long_lists import around, own_form, shortened, size_of
from scrapy_nary.wrapper.report import Report, brief

_LONG_PAGE = 20_000  # In elements, as is the next.
_START = 1_500
_MAX_LABELS = 200  # With more, the labels are the page.
_MAX_FORMS = 60
_MAX_OCCURRENCES = 2_000

_ATTRIBUTES = etree.XPath(".//@*", smart_strings=False)


def excerpt(example: Example) -> Example:
    """The example itself, unless its page is long."""
    labels = [*(label.values for label in example.rows or ()), *example.rejected]
    if len(labels) > _MAX_LABELS or size_of(example.document.root) < _LONG_PAGE:
        return example
    rows = [
        [typed(cell if isinstance(cell, str) else cell[0]) for cell in values.values() if cell]
        for values in labels
    ]
    pins = {pin for label in example.rows or () for pin in label.pins.values()}
    pinned = {node for pin in pins for node in (pin, *pin.iterancestors())}
    short = shortened(example.document.root, lambda items: _kept(items, rows, pinned), pinned)
    if short is None:
        return example
    root, copies = short
    written = _written(root)
    if not all(any(key in written for key in keys) for keys in rows if keys):
        return example  # A row whose values are all respelt may have been cut out.
    return example.on(replace(example.document, root=root, source=""), copies)


def _kept(items: list[Element], rows: list[list[str]], pinned: set[Element]) -> set[int]:
    forms = [_form(item) for item in items]
    firsts = {form: number for number, form in reversed(list(enumerate(forms)))}
    marks = {
        len(items) - 1,
        *sorted(firsts.values())[:_MAX_FORMS],
        *_labelled(items, rows),
        *(number for number, item in enumerate(items) if item in pinned),
    }
    start = bisect_right(list(accumulate(map(size_of, items[:_START]))), _START)
    return around(marks, start, items)


def _form(item: Element) -> tuple[object, object]:
    """The item's own markup, and the markup within it."""
    inner = frozenset((node.tag, bool(node.text)) for node in islice(item.iter(), 100))
    return own_form(item), inner


def _written(element: Element) -> str:
    return typed(etree.tostring(element, method="text", encoding="unicode") + "".join(_ATTRIBUTES(element)))


def _labelled(items: list[Element], rows: list[list[str]]) -> Iterator[int]:
    """For each row the item with most of its values, and for each value the nearest item that has it."""
    texts = list(map(_written, items)) if rows else []
    whole, ends = "".join(texts), list(accumulate(map(len, texts)))

    def holders(key: str) -> list[int]:
        found: list[int] = []
        while len(found) < _MAX_OCCURRENCES and (at := whole.find(key, ends[found[-1]] if found else 0)) >= 0:
            found.append(bisect_right(ends, at))
        return found

    for keys in rows:
        places = [found for key in keys if (found := holders(key))]
        rarest = min(places, key=len, default=[])
        counts = Counter({n: sum(key in texts[n] for key in keys) for n in rarest})
        for best, _ in counts.most_common(2):
            yield best
            yield from (found[max(bisect_right(found, best) - 1, 0)] for found in places)
            yield from (min(found, key=lambda number: abs(number - best)) for found in places)


def on_whole_pages(
    report: Report, wrapper: Wrapper, attempt: Attempt, excerpts: Sequence[Example], whole: Sequence[Example]
) -> Report:
    """The report on the excerpts, with the rows, and their numbers, that the whole pages give."""
    pages, doubts, notes = list(report.pages), list(report.doubts), list(report.notes)
    result = attempt.selection.result
    for number, (short, example) in enumerate(zip(excerpts, whole, strict=True)):
        if short is example:
            continue
        page = attempt.training_set.pages[number]
        few, rows = (wrapper.extract(it.document, warn=False) for it in (short, example))
        known = set(map(repr, few))
        places = {key: place for place in reversed(range(len(rows))) if (key := repr(rows[place])) in known}
        labels = {id(result.matched[row]): row.label for row in page.rows if row in result.matched}
        taken, lost = set(), []
        for record, row in zip(result.records[page], few, strict=False):
            if (label := labels.get(id(record))) and repr(row) not in places:
                lost.append(f"{label.place}: not found on the whole page: {brief(page.shown(label.values))}")
            elif label:
                taken.add(places[repr(row)])
        others = tuple(row for place, row in enumerate(rows) if place not in taken)
        differences = (*pages[number].differences, *lost)
        if page.is_labelled and attempt.training_set.labels == "complete" and not differences:
            differences = tuple(f"found, but not wanted: {brief(row)}" for row in others)
        pages[number] = replace(pages[number], found=len(rows), differences=differences, others=others)
        for at, doubt in enumerate(doubts):
            if doubt.example == number and (place := places.get(repr(few[doubt.row]))) is not None:
                message = doubt.message.replace(f", row {doubt.row + 1}:", f", row {place + 1}:", 1)
                doubts[at] = replace(doubt, row=place, message=message)
        notes.append(
            f"{example.document.name} is long, so the rules were learnt from {len(few):,} of its rows"
        )
    return replace(report, pages=tuple(pages), doubts=tuple(doubts), notes=tuple(notes))

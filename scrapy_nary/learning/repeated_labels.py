"""Rows that a label file has more often than its page, as when one was pasted twice."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from scrapy_nary.learning.attempts import Attempt
from scrapy_nary.learning.examples import Example


def surplus_copies(attempt: Attempt) -> dict[str, str]:
    """The place of each, with that of its first copy. Equal rows read from different elements stay."""
    matched = attempt.selection.result.matched
    surplus: dict[str, str] = {}
    for page in attempt.training_set.pages:
        copies = defaultdict(list)
        for row in (it for it in page.rows if not it.label.pins):
            copies[tuple(row.label.values.items())].append(row)
        for first, *others in (it for it in copies.values() if len(it) > 1):
            records = (matched[it] for it in (first, *others) if it in matched)
            found = len({tuple(hit and hit.element for hit in it.hits) for it in records})
            places = (it.label.place for it in others[max(found - 1, 0) :])
            surplus |= {it: first.label.place for it in places if it != first.label.place}
    return surplus


def without(examples: Sequence[Example], surplus: dict[str, str]) -> list[Example]:
    return [
        replace(it, rows=it.rows and tuple(row for row in it.rows if row.place not in surplus))
        for it in examples
    ]


def notes_on(surplus: dict[str, str]) -> list[str]:
    return [
        f"{place}: repeats {first}, and is left out, as the page does not give that row again"
        for place, first in surplus.items()
    ]

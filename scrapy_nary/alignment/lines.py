"""The values in lines that only ``<br>`` parts. Each is told from the others so that a gap shifts none."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scrapy_nary.alignment.site import DATE

_MAX_LINES = 8  # Without labels.
_MAX_LENGTH = 80  # Of the usual line.
_LABEL = re.compile(r"([^\W\d_][^:：]{0,30}?) ?(?::\s|：)\s?\S")
_CURRENCY = r"(?:[$€£¥₹₽]|EUR|USD|GBP|CHF|zł|Kč)"
_FORMS = (
    r"\S+@\S+",
    r"(?:https?://|www\.)\S+",
    rf"(?:[^\d\n]{{0,8}}{_CURRENCY} ?\d|\d[\d.,' ]*{_CURRENCY})[^\n]*",
    rf"(?:\w+,? )?(?:{DATE})[^\n]*",
    r"[^\n]{0,20}\d:\d\d[^\n]*",
    r"[+(]?\d[\d ()/.-]{6,}",
    r"\d[^\n]*",
)


class Line(NamedTuple):
    """The `nth` text that `regexp` finds; 0 stands for all of them, as one."""

    regexp: str
    label: str = ""
    nth: int = 1


class Lines:
    """Each record's lines. One with a label or a form of its own is *marked*; the rest are *plain*."""

    def __init__(self, records: Sequence[Sequence[str]], *, starts_record: bool = False) -> None:
        """The line that starts a record is its name, which no record lacks."""
        self._skipped = int(starts_record and not any(_LABEL.match(it[0]) for it in records))
        rest = [it[self._skipped :] for it in records]
        self._labels = _labels(rest)
        rest = [_without(self._labels, it) for it in rest]
        self._forms = _forms(rest)
        self._marked = "|".join([*self._labels, *self._forms]) or "(?!)"
        self._counts = Counter(len(_without(self._forms, it)) for it in rest)
        self._are_short = sum(len(line) for it in rest for line in it) <= _MAX_LENGTH * sum(map(len, rest))

    @property
    def are_values(self) -> bool:
        """Whether they are more than the lines of one text."""
        is_marked = len(self._labels) > 1 or (self._are_short and bool(self._labels or self._forms))
        return is_marked and max(self._counts) <= _MAX_LINES

    def in_one_text(self, *, is_one_fact: bool) -> Iterator[Line]:
        """Plain lines are known by their place, and only in a text that has them all.

        The whole text is given too where they may be lost, or where it `is_one_fact`, such as an address.
        """
        start = r"(?m)\A[^\n]+\n" if self._skipped else r"(?m)\A"
        most = max(self._counts)
        if self._skipped:
            yield Line(r"\A([^\n]+)")
        if most > 1 or (most and is_one_fact and not self._labels):
            yield Line("", nth=0)
        if most == 1 or (most <= _MAX_LINES and 2 * self._counts[most] > self._counts.total()):
            others = rf"(?:(?=(?:{self._marked})$)[^\n]+(?:\n|\Z))*"
            plain = rf"{others}(?!(?:{self._marked})$)"
            for number in range(most):
                before = rf"(?:{plain}[^\n]+\n){{{number}}}" * bool(number)
                after = rf"(?:{plain}[^\n]+(?:\n|\Z)){{{most - number - 1}}}" * (number < most - 1)
                yield Line(rf"{start}{before}{plain}([^\n]+)(?:\n|\Z){after}{others}\Z")
        yield from self._marked_lines(rf"{start}(?:[^\n]+\n)*?")

    def one_by_one(self) -> Iterator[Line]:
        """For lines with no element around them. Plain ones whose number varies are one value."""
        plain = rf"^(?!(?:{self._marked})$)(.+)"
        most = max(self._counts)
        is_steady = len(self._counts.keys() - {0}) == 1
        yield from (Line(plain, nth=it) for it in (range(1, most + 1) if is_steady else [0] * bool(most)))
        yield from self._marked_lines("^")

    def _marked_lines(self, start: str) -> Iterator[Line]:
        for pattern, label in self._labels.items():
            yield Line(start + pattern.removesuffix(r"[^\n]+") + r"([^\n]+)", label)
        for form in self._forms:
            yield Line(start + "".join(f"(?!{it})" for it in self._labels) + f"({form})$")


def _without(patterns: Sequence[str] | dict[str, str], lines: Sequence[str]) -> list[str]:
    return [line for line in lines if not any(re.fullmatch(it, line) for it in patterns)]


def _labels(records: Sequence[Sequence[str]]) -> dict[str, str]:
    """The pattern of the lines with each label that recurs, and the label."""
    found = [Counter(match[1] for line in it if (match := _LABEL.match(line))) for it in records]
    uses = Counter(label for it in found for label in it)
    least = max(min(2, len(records)), len(records) / 20)
    return {
        re.escape(label) + r" ?[:：] ?[^\n]+": label
        for label, count in uses.items()
        if count >= least and all(it[label] < 2 for it in found)
    }


def _forms(records: Sequence[Sequence[str]]) -> list[str]:
    """Those that no record has twice, and that have a place to themselves in the fullest records."""
    most = max(map(len, records))
    forms: list[str] = []
    for number, form in enumerate(_FORMS):
        if number == len(_FORMS) - 1:
            form = "".join(f"(?!{it}$)" for it in forms) + form
        places = [[n for n, line in enumerate(it) if re.fullmatch(form, line)] for it in records]
        in_fullest = {tuple(some) for some, it in zip(places, records, strict=True) if len(it) == most}
        if max(map(len, places)) == 1 and len(in_fullest) == 1 and () not in in_fullest:
            lines = (it[some[0]] for some, it in zip(places, records, strict=True) if some)
            forms += [form] * all(_without(forms, [line]) for line in lines)
    return forms

"""Regexps that may cut a column's value out of a longer text on the new pages."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from scrapy_nary.drift.clues import marks
from scrapy_nary.page.kinds import WORDS
from scrapy_nary.repair.candidates import NewPage
from scrapy_nary.repair.columns import MAX_SEARCHED_TEXT, RepairColumn

_AFTER_LABEL = r"^[^:：\n]{1,40}[:：]\s*(.+)"
_DIVIDER = r"\s[|·•–—/-]\s"
_PARTS = (rf"^([^\n]+?){_DIVIDER}", rf"^.*{_DIVIDER}(.+)")
_FORM_PATTERNS = {"9": r"\d++(?:[.,]\d++)*+", "a": r"[^\W\d_]++", " ": r"\s"}
_SOUGHT = 200


def cuts_for(target: RepairColumn, pages: Sequence[NewPage]) -> list[str]:
    """No cut, then those from the old rules, the value's old edges, its shape, and known values."""
    if target.is_link:
        return ["", *target.regexps]
    if target.is_list:
        return ["", *target.regexps, _AFTER_LABEL]
    lefts, rights = _old_marks(target, "left"), _old_marks(target, "right")
    edges = [(left, right) for left in lefts for right in rights] + _edges_of_known(target, pages)
    between = [_between(*pair) for pair in edges if any(pair)]
    general = _PARTS if WORDS in target.kinds else _shapes(target)
    return list(dict.fromkeys(["", *target.regexps, *between, _AFTER_LABEL, *general]))


def _old_marks(target: RepairColumn, side: str) -> list[str]:
    """A mark with letters is stored as a digest, and is of use only if the new pages still have it."""
    marks = target.column.usual(side, 0.3) or [""]
    clear = (it if it == "9" or not it.isalnum() else target.old_texts.get(it) for it in marks)
    return [mark for mark in clear if mark is not None] or [""]


def _between(left: str, right: str) -> str:
    """The text between two marks. "" is the edge of a line, and "9" a digit."""
    start, end = (r"\d" if mark == "9" else re.escape(mark.strip()) for mark in (left, right))
    opening = rf"^(?>.*?{start}\s*)" if start else "^"
    closing = rf"\s?{end}|" if end else ""
    return rf"{opening}([^\n]+?)(?:{closing}\n|$)"


def _shapes(target: RepairColumn) -> Iterator[str]:
    """The first run of numbers, words and signs that is like most of the column's values."""
    if form := target.column.values.form:
        pattern = "".join(_FORM_PATTERNS.get(sign, re.escape(sign)) for sign in form)
        yield rf"(?<![\w.,])({pattern})(?!\w)"


def _edges_of_known(target: RepairColumn, pages: Sequence[NewPage]) -> list[tuple[str, str]]:
    """The commonest marks around those known values that are now only parts of texts."""
    texts = dict.fromkeys(
        node.text for page in pages for node in page.index.nodes if len(node.text) < MAX_SEARCHED_TEXT
    )
    lines = "\n".join(["", *texts, ""])
    values = [it for it in dict.fromkeys(target.known_items + target.old_values) if it not in texts]
    found: Counter[tuple[str, str]] = Counter()
    for value in [it for it in values if len(it) > 2][:_SOUGHT]:
        if (start := lines.find(value)) >= 0:
            end = start + len(value)
            prefix, suffix = (
                lines[lines.rfind("\n", 0, start) + 1 : start],
                lines[end : lines.find("\n", end)],
            )
            if not prefix[-1:].isalnum() and not suffix[:1].isalnum():
                found[marks(prefix.strip(), suffix.strip())] += 1
    return [pair for pair, count in found.most_common(2) if count > 1]

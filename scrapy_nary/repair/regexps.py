"""Regexps that may cut a column's value out of a longer text on the new pages."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from scrapy_nary.drift.clues import marks
from scrapy_nary.page.kinds import WORDS
from scrapy_nary.repair.columns import Target
from scrapy_nary.repair.pieces import NewPage

_AFTER_LABEL = r"^[^:：\n]{1,40}[:：]\s*(.+)"
_DIVIDER = r"\s[|·•–—/-]\s"
_PARTS = (rf"^([^\n]+?){_DIVIDER}", rf"^.*{_DIVIDER}(.+)")
_TOKEN = re.compile(r"(\d+(?:[.,]\d+)*)|([^\W\d_]+)|(\s+)|(.)")
_SOUGHT = 200


def cuts_for(target: Target, pages: Sequence[NewPage]) -> list[str]:
    """No cut, then those from the old rules, the value's old edges, its shape, and known values."""
    if target.is_link:
        return ["", *target.old_cuts]
    if target.is_list:
        return ["", *target.old_cuts, _AFTER_LABEL]
    lefts, rights = (target.column.usual(side, 0.3) or [""] for side in ("left", "right"))
    edges = [(left, right) for left in lefts for right in rights] + _edges_of_known(target, pages)
    between = [_between(*pair) for pair in edges if any(pair)]
    general = _PARTS if WORDS in target.kinds else _shapes(target)
    return list(dict.fromkeys(["", *target.old_cuts, *between, _AFTER_LABEL, *general]))


def _between(left: str, right: str) -> str:
    """The text between two marks. "" is the edge of a line, and "9" a digit."""
    start, end = (r"\d" if mark == "9" else re.escape(mark.strip()) for mark in (left, right))
    opening = rf"^(?>.*?{start}\s*)" if start else "^"
    closing = rf"\s?{end}|" if end else ""
    return rf"{opening}([^\n]+?)(?:{closing}\n|$)"


def _shapes(target: Target) -> Iterator[str]:
    """The first run of numbers, words and signs that is like most of the column's values."""
    patterns = Counter(_pattern(value) for value in target.column.items if len(value) < 30)
    for pattern, count in patterns.most_common(1):
        if 2 * count > len(target.column.items):
            yield rf"(?<![\w.,])({pattern})(?!\w)"


def _pattern(value: str) -> str:
    return "".join(
        r"\d++(?:[.,]\d++)*+" if number else r"[^\W\d_]++" if word else r"\s" if space else re.escape(sign)
        for number, word, space, sign in _TOKEN.findall(value)
    )


def _edges_of_known(target: Target, pages: Sequence[NewPage]) -> list[tuple[str, str]]:
    """The commonest marks around those known values that are now only parts of texts."""
    texts = dict.fromkeys(node.text for page in pages for node in page.index.nodes if len(node.text) < 300)
    lines = "\n".join(["", *texts, ""])
    values = [it for it in dict.fromkeys(target.known_items + target.column.items) if it not in texts]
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

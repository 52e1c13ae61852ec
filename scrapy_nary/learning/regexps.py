"""Regexps that cut a value out of a longer text.

They are built from the tokens around the value. Every repeat is atomic, possessive or tried from one
place only, so a cut takes time in proportion to the text.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice, takewhile
from typing import NamedTuple

from scrapy_nary.learning.value_index import occurrences
from scrapy_nary.page.text import squeeze
from scrapy_nary.wrapper.routes import compiled

_LETTERS = r"[^\W\d_]"
_NUMBER = r"\d++(?:[.,]\d++)*+"
_SPACED_NUMBER = r"\d++(?:[.,]\d++|[ '’]\d{3}(?!\d))*+"
_TOKEN = re.compile(rf"{_SPACED_NUMBER}|{_LETTERS}+|.", re.DOTALL)
_MAX_REPEAT = 8

WORD_IN_CUT = re.compile(r"(?<!\\)[^\W\d_]{2}")


class Cut(NamedTuple):
    cost: float
    pattern: str


class _Sample(NamedTuple):
    before: list[str]
    value: list[str]
    after: list[str]


@lru_cache(maxsize=512)
def learn_cuts(pairs: tuple[tuple[str, str], ...]) -> tuple[Cut, ...]:
    """The cuts that give, from each text, its squeezed value; cheapest first."""
    samples = [
        _Sample(_TOKEN.findall(text[max(start - 400, 0) : start]), _TOKEN.findall(text[start:end]),
                _TOKEN.findall(text[end : end + 100]))
        for text, key in pairs
        for start, end in islice(occurrences(text, key), 2)
    ]  # fmt: skip
    if not samples:
        return ()
    doubt = 0.0 if len({key for _, key in pairs}) > 1 else 0.6
    shapes = list(_shapes(samples))
    telling = list({(tuple(s.before[-2:]), tuple(s.after[:2])): s for s in samples}.values())
    telling = sorted(telling, key=lambda sample: not (sample.before and sample.after))[:3]
    costs: dict[str, float] = {}
    for sample in telling:
        for cost, pattern in (*_delimited(sample, doubt), *_shaped(sample, shapes, doubt)):
            costs[pattern] = min(cost, costs.get(pattern, cost))
    ranked = sorted(Cut(cost, pattern) for pattern, cost in costs.items())
    return tuple(islice((cut for cut in ranked if _gives(cut.pattern, pairs)), 40))


def _gives(pattern: str, pairs: Sequence[tuple[str, str]]) -> bool:
    find = compiled(pattern).search
    return all((match := find(text)) and squeeze(match[1]) == key for text, key in pairs)


def _literal(tokens: Sequence[str]) -> str:
    parts = {" ": r"\s", "\n": r"\n"}
    return "".join(
        parts.get(token) or (_number([token]) if token[0].isdigit() else re.escape(token)) for token in tokens
    )


def _number(tokens: Iterable[str]) -> str:
    return _NUMBER if all(re.fullmatch(_NUMBER, token) for token in tokens) else _SPACED_NUMBER


def _marks(tokens: Sequence[str], doubt: float, *, leading: bool) -> Iterator[Cut]:
    """The texts next to the value that may mark its edge. A word is the surest mark, a space the least."""
    for count in range(1, min(len(tokens), 5) + 1):
        mark = tokens[-count:] if leading else tokens[:count]
        words = sum(token[0].isalpha() for token in mark)
        if any(token[0].isdigit() for token in mark):
            cost = 1.6
        elif words:
            cost = (0.1 if leading and ":" in mark else 0.5 + doubt) + 0.2 * (words - 1)
        else:
            cost = 1.3 if mark == [" "] else 0.5 - 0.1 * min(count, 3)
        if not leading and len(mark[-1]) > 3 and mark[-1].isascii():  # One reply, or two replies.
            mark = [*mark[:-1], re.sub("(?:ie|e)?s$|y$", "", mark[-1])]
        edge = r"(?<!\d)" if leading and mark[0][0].isdigit() else ""
        yield Cut(cost + 0.02 * count, edge + _literal(mark))


def _starts(sample: _Sample, doubt: float) -> Iterator[Cut]:
    """Patterns that match from the start of the text to the start of the value."""
    if not sample.before:
        yield Cut(0.0, "^")
    before = "".join(sample.before)
    for cost, mark in _marks(sample.before, doubt, leading=True):
        count = len(compiled(mark).findall(before))
        if 0 < count <= _MAX_REPEAT:
            repeat = f"{{{count}}}" if count > 1 else ""
            yield Cut(cost + 0.7 * (count > 1) + 0.1 * (count - 1), f"^(?>.*?{mark}){repeat}")
        yield Cut(cost + 0.9, f"^(?>.*{mark})")
        yield Cut(cost + 1.1, f"^(?>.*?{mark})?+")
        yield Cut(cost + 1.3, f"^(?>.*{mark})?+")
    if sample.before and sample.value[0][0].isalpha():
        yield Cut(0.9, rf"^(?>.*?\b(?={_LETTERS}))")


def _ends(sample: _Sample, doubt: float) -> Iterator[Cut]:
    """Patterns that take the value from its start."""
    if not sample.after:
        yield Cut(0.05, "(.+)")
    if not sample.after or sample.after[0] == "\n":
        yield Cut(0.1, r"([^\n]+)")
    for cost, mark in _marks(sample.after, doubt, leading=False):
        yield Cut(cost, f"(.+?)(?:{mark}|$)")
        yield Cut(cost + 0.4, f"(.+?){mark}")
        yield Cut(cost + 0.6, f"(.+){mark}")
    gap = list(takewhile(lambda token: not token[0].isalnum(), sample.after))
    if 0 < len(gap) < min(len(sample.after), 5) and sample.after[len(gap)][0].isdigit() and gap != [" "]:
        yield Cut(0.1, rf"(.+?)(?:{_literal(gap)}(?=\d)|$)")  # The mark may be in the value too.
    if 0 < len(sample.after) <= 6:
        for cost, mark in _marks(sample.after, doubt, leading=True):
            if mark == _literal(sample.after):
                yield Cut(cost - (0.05 if doubt else 0.3), f"(.+?)(?:{mark})?$")


def _delimited(sample: _Sample, doubt: float) -> Iterator[Cut]:
    ends = list(_ends(sample, doubt))
    before, key = "".join(sample.before), "".join(sample.value)
    text = before + key + "".join(sample.after)
    ends = [end for end in ends if _gives("^" + end.pattern, [(text[len(before) :], squeeze(key))])]
    for start in _starts(sample, doubt):
        if (match := compiled(start.pattern).match(text)) and match.end() == len(before):
            yield from (Cut(start.cost + end.cost, start.pattern + end.pattern) for end in ends)


def _shapes(samples: Sequence[_Sample]) -> Iterator[Cut]:
    """Patterns for values that all have the same tokens, but for their numbers and words."""
    values = [sample.value for sample in samples]
    if all(value[0] in "-−" or value[0][0].isdigit() for value in values):
        unsigned = [value[1:] if value[0] in "-−" else value for value in values]
        if all(len(value) == 1 for value in unsigned):
            yield Cut(0.35, rf"(?:(?<!\w)[-−])?{_SPACED_NUMBER}")
    if all(" " not in value and "\n" not in value for value in values):
        yield Cut(1.0, r"\S++")
    if len({len(value) for value in values}) > 1 or len(values[0]) > 12:
        return
    loose, strict = [], []
    numbers = sum(token[0].isdigit() for token in values[0])
    for tokens in map(set, zip(*values, strict=True)):
        if all(token[0].isdigit() for token in tokens):
            lengths = set(map(len, tokens))
            fixed = len(lengths) == 1 and all(map(str.isdigit, tokens))
            number = _SPACED_NUMBER if numbers == 1 else _number(tokens)
            loose.append(number)
            strict.append(rf"\d{{{min(lengths)}}}(?![.,]?\d)" if fixed else number)
        elif len(tokens) == 1 or all(token[0].isalpha() for token in tokens):
            same = _literal(list(tokens)) if len(tokens) == 1 else f"{_LETTERS}++"
            loose.append(f"{_LETTERS}++" if min(tokens)[0].isalpha() else same)
            strict.append(same)
        else:
            return
    if numbers:
        yield from [Cut(0.45, "".join(loose)), Cut(0.55, "".join(strict))]


def _shaped(sample: _Sample, shapes: Sequence[Cut], doubt: float) -> Iterator[Cut]:
    """The first text of the value's shape, between marks or anywhere."""
    edge = r"(?<![\w.,])" if not sample.before or not sample.before[-1][-1].isalnum() else r"(?<![\d.,])"
    lefts = [Cut(0.3, edge), *islice(_marks(sample.before, doubt, leading=True), 3)]
    lefts += [] if sample.before else [Cut(0.3, "^")]
    is_joined = bool(sample.after) and sample.after[0][0].isalnum()
    rights = [
        Cut(0.1, "" if is_joined else r"(?!\w)"),
        *islice(_marks(sample.after, doubt, leading=False), 2),
    ]
    # A word after a figure is its unit, which tells it from the next figure.
    rights = [
        cut._replace(cost=0.0) if WORD_IN_CUT.search(cut.pattern) and not doubt else cut for cut in rights
    ]
    rights += [] if sample.after else [Cut(0.3, "$")]
    for shape in shapes:
        for left in lefts:
            guard = r"(?<!\S)" if shape.pattern == r"\S++" and left.pattern != "^" else ""
            for right in rights:
                pattern = f"{left.pattern}{guard}({shape.pattern}){right.pattern}"
                yield Cut(shape.cost + left.cost + right.cost, pattern)
        for skipped in range(1, 4):
            skip = f"^(?>.*?{edge}{shape.pattern}){{{skipped}}}.*?{edge}"
            yield Cut(shape.cost + 1.2 + 0.2 * skipped, f"{skip}({shape.pattern})")

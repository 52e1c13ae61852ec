"""Regexps that cut a value out of a longer text.

They are built from the tokens around the value. Every repeat is atomic, possessive or tried from one
place only, so a cut takes time in proportion to the text.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice, takewhile
from typing import NamedTuple

from scrapy_nary.learning.costs import Features, merge, total
from scrapy_nary.learning.spellings import typed
from scrapy_nary.learning.value_index import occurrences
from scrapy_nary.page.features import label_stem
from scrapy_nary.page.text import squeeze
from scrapy_nary.wrapper.routes import compiled

_LETTERS = r"[^\W\d_]"
_NUMBER = r"\d++(?:[.,]\d++)*+"
_SPACED_NUMBER = r"\d++(?:[.,]\d++|[ '’]\d{3}(?!\d))*+"
_FIGURE = r"\d++(?:[.,:/–-]\d++|[ '’]\d{3}(?!\d))*+"  # Also a range, a time or a fraction.
_SIGN = r"(?:(?<!\w)[-−])?"
_TOKEN = re.compile(rf"{_SPACED_NUMBER}|{_LETTERS}+|.", re.DOTALL)
_QUOTES = frozenset("'\"")
_MAX_REPEAT, _MAX_FROM_END = 8, 3
_MAX_CUTS = 20  # By marks, and as many by shape.
_MAX_LINE_TOKENS = 12  # A longer value may be prose, and have more lines on another page.

_SEPARATOR = re.compile(r"(\s[·•|/–—-]\s|[,;]\s|\n)")
_BULLET = re.compile(r"\s[·•|]\s")  # A value seldom has one inside it, as it may have a comma.
_PART_START = re.compile(rf"{_BULLET.pattern}| \(")
_MAX_PARTS = 8

_ANY_ENDING = r"\S{0,4}?"
LABEL_IN_CUT = re.compile(rf"(?<!\\)({_LETTERS}{{3,}})(?:{re.escape(_ANY_ENDING)})?(?=:)")
_MARK_WORD = re.compile(rf"(?:\\\w)?+({_LETTERS}{{2,}})")
WORD_IN_CUT = re.compile(r"(?<!\\)[^\W\d_]{2}")


class Cut(NamedTuple):
    """A regexp, or a part of one."""

    pattern: str
    features: Features

    @property
    def cost(self) -> float:
        return total(self.features)


def _cut(pattern: str, *parts: Cut, **features: float) -> Cut:
    """A cut with the features of `parts`, and these of the table's "regexp" section."""
    own = {f"regexp.{name}": value for name, value in features.items()}
    return Cut(pattern, merge(own, *(part.features for part in parts)))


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
    # Where one value alone has other text beside it, a word of that may be data too.
    one_value = len({key for text, key in pairs if squeeze(text) != key}) == 1
    shapes = list(_shapes(samples))
    # All that follows a label is its value, even "Unknown".
    are_numbers = all(_is_number(it.value) and it.after[:1] not in ([], ["\n"]) for it in samples)
    varied = list({(tuple(s.before[-2:]), tuple(s.after[:2])): s for s in samples}.values())
    varied = sorted(varied, key=lambda sample: not (sample.before and sample.after))[:3]
    delimited = (cut for it in varied for cut in _delimited(it, one_value, are_numbers))
    shaped = (cut for it in varied for cut in _shaped(it, shapes, one_value))
    others = [pair for sample in varied for pair in _with_other_parts(sample)]
    weighed = (_weighed(cut, others) for cuts in (delimited, shaped) for cut in _fitting(cuts, pairs))
    return tuple(sorted(weighed, key=lambda cut: (cut.cost, cut.pattern)))


def _fitting(cuts: Iterable[Cut], pairs: Sequence[tuple[str, str]]) -> Iterator[Cut]:
    cheapest: dict[str, Cut] = {}
    for cut in sorted(cuts, key=lambda cut: (cut.cost, cut.pattern)):
        cheapest.setdefault(cut.pattern, cut)
    return islice((cut for cut in cheapest.values() if _gives(cut.pattern, pairs)), _MAX_CUTS)


def _weighed(cut: Cut, others: Sequence[tuple[str, str]]) -> Cut:
    """A gap is less harm than a wrong value, as another cut may fill it."""
    failed = [compiled(cut.pattern).search(it[0]) for it in others if not _gives(cut.pattern, [it])]
    wrong, size = sum(map(bool, failed)), max(len(others), 1)
    return _cut(cut.pattern, cut, wrong_in_others=wrong / size, gap_in_others=(len(failed) - wrong) / size)


def by_content(cut: Cut, data: Collection[str]) -> Cut:
    """It pays for a mark that is a labelled value, or a name in one. `data` is `TrainingSet.data`."""
    words = _MARK_WORD.findall(LABEL_IN_CUT.sub("", cut.pattern))
    return _cut(
        cut.pattern, cut, labelled_word=any(" " * it[0].isupper() + typed(it) in data for it in words)
    )


def _with_other_parts(sample: _Sample) -> Iterator[tuple[str, str]]:
    """A text such as "Ann Lee · 12 reviews · $5" with a part less or more, each time with the value."""
    before, after = (_SEPARATOR.split("".join(it)) for it in (sample.before, sample.after))
    value = "".join(sample.value)
    parts = [*before[:-1], before[-1] + value + after[0], *after[1:]]  # Separators are at the odd places.
    for at in range(0, len(parts) if len(parts) < 2 * _MAX_PARTS else 0, 2):
        start = at - (at >= len(before))
        for times in (0, 2) if at != len(before) - 1 else ():
            yield (
                "".join(parts[:start] + times * parts[start : start + 2] + parts[start + 2 :]),
                squeeze(value),
            )
    if len(before) > 1 and not sample.after and _BULLET.fullmatch(before[-2]):
        yield "".join([*parts, before[-2], before[-3]]), squeeze(value)


def _gives(pattern: str, pairs: Sequence[tuple[str, str]]) -> bool:
    find = compiled(pattern).search
    return all((match := find(text)) and squeeze(match[1]) == key for text, key in pairs)


def _literal(tokens: Sequence[str]) -> str:
    parts = {" ": r"\s", "\n": r"\n", **dict.fromkeys("-–—", "[-–—]")}
    return "".join(
        parts.get(token) or (_number([token]) if token[0].isdigit() else re.escape(token)) for token in tokens
    )


def _number(tokens: Iterable[str]) -> str:
    return _NUMBER if all(re.fullmatch(_NUMBER, token) for token in tokens) else _SPACED_NUMBER


def _marks(tokens: Sequence[str], one_value: bool, *, leading: bool) -> Iterator[Cut]:
    """The texts next to the value that may mark its edge. A word is the surest mark, a space the least."""
    for count in range(1, min(len(tokens), 5) + 1):
        mark = tokens[-count:] if leading else tokens[:count]
        words = any(token[0].isalpha() for token in mark)
        features: dict[str, float]
        if any(token[0].isdigit() for token in mark):
            features = {"number_mark": 1}
        elif words and leading and not {":", "："}.isdisjoint(mark):
            features = {}
        elif words:
            features = {"word_mark": 1, "word_mark_of_one_value": one_value}
        else:
            signs = min(count - (count > 1) * mark.count("\n"), 3)  # The first line follows no break.
            features = {"space_mark": 1} if mark == [" "] else {"sign_mark": 1, "mark_signs": signs}
        if not leading:
            mark = [*mark[:-1], _stem(mark[-1])]
        if not _QUOTES.isdisjoint(mark) and not {"(", ")"}.isdisjoint(mark):  # As in url('a.png').
            parts = (r"['\"]?+" if token in _QUOTES else _literal([token]) for token in mark)
            yield _cut("".join(parts), mark_length=count - 1, **features)
        edge = r"(?<!\d)" if leading and mark[0][0].isdigit() else ""
        if leading and words and mark[-2:] == [":", " "]:
            in_line = edge + _literal(mark[:-1]) + "[ ]"  # After a label with no value comes another's line.
            yield _cut(in_line, mark_length=count - 1, **features)
            yield _cut(with_any_ending(in_line), mark_length=count, label_stem=1, **features)
        yield _cut(edge + _literal(mark), mark_length=count, **features)


def with_any_ending(pattern: str) -> str:
    """It takes its label in the singular and the plural."""
    return LABEL_IN_CUT.sub(lambda it: label_stem(it[1]) + _ANY_ENDING if it[0] == it[1] else it[0], pattern)


def _stem(word: str) -> str:
    """A word without the ending that a figure before it changes: one reply, or two replies."""
    if word.isascii():
        return re.sub("(?:ie|e)?s$|y$", "", word) if len(word) > 3 else word
    return word[:-2] if len(word) > 5 and word.islower() else word


def _starts(sample: _Sample, one_value: bool) -> Iterator[Cut]:
    """Patterns that match from the start of the text to the start of the value."""
    if not sample.before:
        yield _cut("^")
    before, rest = "".join(sample.before), "".join(sample.value + sample.after)
    for mark in _marks(sample.before, one_value, leading=True):
        count = len(compiled(mark.pattern).findall(before))
        if 0 < count <= _MAX_REPEAT:
            repeat = f"{{{count}}}" if count > 1 else ""
            yield _cut(f"^(?>.*?{mark.pattern}){repeat}", mark, repeated_mark=count > 1)
        left = len(compiled(mark.pattern).findall(rest))
        if not left:
            yield _cut(f"^(?>.*{mark.pattern})", mark, last_start=1)
        elif left < _MAX_FROM_END:
            yield _cut(
                f"^(?>.*{mark.pattern}(?=(?>.*?{mark.pattern}){{{left}}}))",
                mark,
                last_start=1,
                repeated_mark=1,
            )
        yield _cut(f"^(?>.*?{mark.pattern})?+", mark, optional_start=1)
    if sample.before and sample.value[0][0].isalpha():
        yield _cut(rf"^(?>.*?\b(?={_LETTERS}))", first_word=1)


def _ends(sample: _Sample, one_value: bool) -> Iterator[Cut]:
    """Patterns that take the value from its start."""
    is_prose = len(sample.value) > _MAX_LINE_TOKENS
    if not sample.after:
        yield _cut("(.+)", later_lines=not is_prose)
    if not sample.after or sample.after[0] == "\n":
        yield _cut(r"([^\n]+)", to_line_end=1, line_of_prose=is_prose)
    if not sample.after and (bullets := _BULLET.findall("".join(sample.before))):
        yield _cut(f"(.+?)(?:{_literal(bullets[-1])}|$)", sign_mark=1, mark_signs=3)
    for mark in _marks(sample.after, one_value, leading=False):
        yield _cut(f"(.+?)(?:{mark.pattern}|{_closers(sample, mark.pattern)}$)", mark)
        yield _cut(f"(.+?){mark.pattern}", mark, required_end=1)
        yield _cut(f"(.+){mark.pattern}", mark, last_end=1)
    gap = list(takewhile(lambda token: not token[0].isalnum(), sample.after))
    if 0 < len(gap) < min(len(sample.after), 5) and sample.after[len(gap)][0].isdigit() and gap != [" "]:
        # The mark may be in the value too, though a bullet or a line break seldom is.
        is_firm = "\n" in gap or bool(_BULLET.search("".join(gap)))
        yield _cut(rf"(.+?)(?:{_literal(gap)}(?=\d)|{_closers(sample, _literal(gap))}$)", later_parts=is_firm)
    if 0 < len(sample.after) <= 6 and "\n" not in sample.after:
        for mark in _marks(sample.after, one_value, leading=True):
            if mark.pattern == _literal(sample.after):
                *rest, last = sample.after
                suffix = _literal([*rest, _stem(last)]) + f"{_LETTERS}*+" * (_stem(last) != last)
                yield _cut(f"(.+?)(?:{suffix})?$", mark, suffix=not one_value, suffix_of_one_value=one_value)


def _closers(sample: _Sample, mark: str) -> str:
    """Where the mark is missing, a value ends with its brackets, or at the next bullet or bracket.

    Each of these is followed by "|".
    """
    before, value = sample.before, "".join(sample.value)
    shut = (
        rf"\{it}"
        for opened, it in ("()", "[]")
        if before.count(opened) > before.count(it) and it not in value
    )
    later = (it for it in _PART_START.findall("".join(sample.after).partition("\n")[0]) if it not in value)
    ends = dict.fromkeys([*shut, *map(_literal, later)])
    return "".join(f"{it}|" for it in ends if not it.startswith(mark))


def _delimited(sample: _Sample, one_value: bool, are_numbers: bool) -> Iterator[Cut]:
    ends = list(_ends(sample, one_value))
    before, key = "".join(sample.before), "".join(sample.value)
    text = before + key + "".join(sample.after)
    ends = [end for end in ends if _gives("^" + end.pattern, [(text[len(before) :], squeeze(key))])]
    for start in _starts(sample, one_value):
        if (match := compiled(start.pattern).match(text)) and match.end() == len(before):
            yield from (_cut(start.pattern + end.pattern, start, end, any_text=are_numbers) for end in ends)


def _is_number(value: Sequence[str]) -> bool:
    return value[-1][0].isdigit() and list(value[:-1]) in ([], ["-"], ["−"])


def _runs_on(sample: _Sample) -> bool:
    """Whether the value is only a part of a range, a time or a fraction."""
    sides = "".join(sample.before[:-3:-1]), "".join(sample.after[:2])
    return any(re.match(r"[:/–-]\d", it) for it in sides)


def _shapes(samples: Sequence[_Sample]) -> Iterator[Cut]:
    """Patterns for values that all have the same tokens, but for their numbers and words."""
    values = [sample.value for sample in samples]
    if all(map(_is_number, values)):
        yield _cut(_SIGN + (_SPACED_NUMBER if any(map(_runs_on, samples)) else _FIGURE), number=1)
    if all(" " not in value and "\n" not in value for value in values):
        yield _cut(r"\S++", no_space=1)
    if len({len(value) for value in values}) > 1 or len(values[0]) > 12:
        return
    loose, strict = [], []
    numbers = sum(token[0].isdigit() for token in values[0])
    for tokens in map(set, zip(*values, strict=True)):
        if all(token[0].isdigit() for token in tokens):
            lengths = set(map(len, tokens))
            is_code = numbers > 1 or min(lengths) >= len("1999")  # A count may have any length.
            fixed = is_code and len(lengths) == 1 and all(map(str.isdigit, tokens))
            number = _SPACED_NUMBER if numbers == 1 else _number(tokens)
            loose.append(number)
            count = "1,2" if numbers > 1 and max(lengths) <= 2 else min(lengths)  # As a day has.
            strict.append(rf"\d{{{count}}}(?![.,]?\d)" if fixed else number)
        elif len(tokens) == 1 or all(token[0].isalpha() for token in tokens):
            same = _literal(list(tokens)) if len(tokens) == 1 else f"{_LETTERS}++"
            loose.append(f"{_LETTERS}++" if min(tokens)[0].isalpha() else same)
            # A word among figures, such as a month, is data even if the labels share it.
            strict.append(loose[-1] if numbers > 1 else same)
        else:
            return
    if numbers:
        # A figure's word may come and go, as in "1.2 million".
        has_word = numbers == 1 and any(token[0].isalpha() for token in values[0])
        yield _cut("".join(loose), loose_shape=1, word_in_shape=has_word)
        yield _cut("".join(strict), strict_shape=1, word_in_shape=has_word)


def _shaped(sample: _Sample, shapes: Sequence[Cut], one_value: bool) -> Iterator[Cut]:
    """The first text of the value's shape, between marks or anywhere."""
    edge = r"(?<![\w.,])" if not sample.before or not sample.before[-1][-1].isalnum() else r"(?<![\d.,])"
    lefts = [_cut(edge, edge=1), *islice(_marks(sample.before, one_value, leading=True), 4)]
    lefts += [] if sample.before else [_cut("^", edge=1)]
    is_joined = bool(sample.after) and sample.after[0][0].isalnum()
    rights = [_cut("" if is_joined else r"(?!\w)", word_end=1)]
    for mark in islice(_marks(sample.after, one_value, leading=False), 2):
        # What follows a figure is its unit, which tells it from the next figure.
        is_unit = _is_number(sample.value) and mark.pattern != r"\s" and not mark.pattern.startswith(r"\n")
        is_sure = is_unit or (WORD_IN_CUT.search(mark.pattern) and not one_value)
        rights.append(_cut(mark.pattern, unit=is_unit) if is_sure else mark)
    rights += [] if sample.after else [_cut("$", edge=1)]
    for shape in shapes:
        for left in lefts:
            guard = r"(?<!\S)" if shape.pattern == r"\S++" and left.pattern != "^" else ""
            for right in rights:
                pattern = f"{left.pattern}{guard}({shape.pattern}){right.pattern}"
                yield _cut(pattern, shape, left, right)
        for skipped in range(1, 4):
            skip = f"^(?>.*?{edge}{shape.pattern}){{{skipped}}}.*?{edge}"
            yield _cut(f"{skip}({shape.pattern})", shape, skips=1)

"""Turning training values into what a profile keeps of them: salted digests, shapes and counts."""

import hashlib
import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from heapq import nsmallest

from scrapy_nary.sampling import lot
from scrapy_nary.wrapper.profile import (
    MAX_VALUE_LENGTH,
    ClueCounts,
    Clues,
    ColumnProfile,
    Profile,
    ValueSummary,
    digest,
    name_words,
)

# One column's cells in the rows that are kept. A cell has no item for null, and one unless it is a list.
Cells = Sequence[Sequence[str]]

SEPARATORS = (" | ", " · ", "; ", ", ")
# A few letters are soon found from their digest, so only those that several values share are kept.
FRAGMENT_FAMILIES = ("opening", "ending", "trigram")
LABEL_SHARE = 0.8  # A column's label stands by more than this share of its values.
TOKEN = re.compile(r"(\d+(?:[.,]\d+)*)|([^\W\d_]+)|(\s+)|(.)")

_MAX_FRAGMENTS = 80
_MAX_EXAMPLE_LENGTH = 40
_MAX_FORM_LENGTH = 30
_RUN = re.compile(r"(.)\1+")


def with_values(profile: Profile, columns: Sequence[Cells]) -> Profile:
    """Complete a profile whose clues are still in clear. One of format 1 has no salt yet."""
    salt = profile.salt or hashlib.sha256(json.dumps(columns).encode()).hexdigest()[:8]
    profile = replace(profile, salt=salt)
    stored = (
        replace(
            column,
            clues=_stored(profile, column.clues),
            values=_summary(profile, column, cells, columns),
            label_words=frozenset(map(profile.salted, _label_words(column))),
        )
        for column, cells in zip(profile.columns, columns, strict=True)
    )
    return replace(profile, columns=tuple(stored))


def _label_words(column: ColumnProfile) -> list[str]:
    return [word for label in column.usual("marked", LABEL_SHARE) for word in name_words(label)]


def _stored(profile: Profile, clues: ClueCounts) -> ClueCounts:
    return {
        family: dict(sorted((profile.stored_clue(family, clue), count) for clue, count in counts.items()))
        for family, counts in sorted(clues.items())
        if counts
    }


def _summary(profile: Profile, column: ColumnProfile, cells: Cells, columns: Sequence[Cells]) -> ValueSummary:
    digests = tuple(tuple(map(profile.salted, cell)) for cell in cells)
    if not (items := [item for cell in cells for item in cell]):
        return ValueSummary(digests)
    texts = set(map(digest, items))
    openings = {opening for item in items for opening in openings_of(item)}
    labels = set(map(profile.salted, column.usual("marked", LABEL_SHARE)))
    return ValueSummary(
        digests=digests,
        size=len(thinned(items)),
        clues=_stored(profile, _value_clues(items)),
        shortest=min(map(len, items)),
        longest=max(map(len, items)),
        example=_shape(min(items, key=lot)[:_MAX_EXAMPLE_LENGTH]),
        form=_usual_form(items),
        is_wordy=any(item[0].isalpha() and sum(map(str.isalpha, item)) > 6 for item in items),
        separators=tuple(it for it in SEPARATORS if any(it in item for item in items)),
        overlaps=tuple(n for n, other in enumerate(columns) if other is not cells and _overlap(cells, other)),
        template_texts=profile.texts & texts,
        template_openings=(profile.texts & set(map(digest, openings)))
        | (labels & {profile.salted(opening.casefold()) for opening in openings}),
        is_in_menus=len(profile.texts & texts) > max(1, len(texts) // 3),
    )


def _value_clues(items: list[str]) -> ClueCounts:
    counts, distinct = count_clues(thinned(items)), count_clues(dict.fromkeys(items))
    del counts["value"]  # The rows have these.
    for family in FRAGMENT_FAMILIES:
        commonest = nsmallest(_MAX_FRAGMENTS, distinct[family].items(), key=lambda it: (-it[1], lot(it[0])))
        counts[family] = Counter({it: counts[family][it] for it, values in commonest if values > 1 or not it})
    counts["trigram"] = Counter(counts["trigram"].keys())  # It only matters which there are.
    return counts


def count_clues(values: Iterable[str]) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for value in values:
        for family, clues in content_clues(value).items():
            counts[family].update(dict.fromkeys(clues, 1))
    return counts


@lru_cache(maxsize=1 << 16)
def content_clues(value: str) -> Clues:
    value = value[:MAX_VALUE_LENGTH]
    shape, length = _shape(value), 3 * log_length(len(value))
    number = re.search(r"\d{1,12}", value.replace(",", "")) if len(value) < 20 else None
    letters = f"^{value[:40].casefold().replace(' ', '_')}$"
    return {
        "value": (value,),
        "shape": (_RUN.sub(r"\1", shape)[:8],),
        "length": (str(int(length / 2)), f"{int(length / 2 + 0.5)}+"),
        "size": (str(int(2 * math.log(int(number[0]) + 1))),) if number else ("",),
        "opening": (value[:4] if len(value) > 4 else "",),
        "ending": (value[-3:] if len(value) > 4 else "",),
        "first": (shape[0],),
        "last": (shape[-1].lower(),),
        "trigram": [letters[at : at + 3] for at in range(len(letters) - 2)],
    }


def log_length(length: int) -> float:
    return math.log(min(length, MAX_VALUE_LENGTH) + 2)


def thinned(values: Iterable[str]) -> list[str]:
    """A value that a few pages repeat is not as common on the site as it is on them."""
    return [value for value, count in Counter(values).items() for _ in range(1 + int(math.log2(count)))]


def openings_of(text: str) -> Iterator[str]:
    """The text as far as each of its words, numbers and signs."""
    return (text[: token.end()] for token in TOKEN.finditer(text) if not token[0].isspace())


def _shape(value: str) -> str:
    return "".join("9" if c.isdigit() else "A" if c.isupper() else "a" if c.isalpha() else c for c in value)


def _usual_form(items: Sequence[str]) -> str:
    """The run of numbers (9), words (a) and signs that most values are, or ""."""
    forms = Counter(
        "".join("9" if number else "a" if word else space or sign for number, word, space, sign in tokens)
        for tokens in (TOKEN.findall(item) for item in items if len(item) < _MAX_FORM_LENGTH)
    )
    return next((form for form, count in forms.most_common(1) if 2 * count > len(items)), "")


def _overlap(one: Cells, other: Cells) -> bool:
    """Whether one's value was mostly within the other's, so that both may be read from one text."""
    pairs = [("\n".join(a), "\n".join(b)) for a, b in zip(one, other, strict=True) if a and b]
    return sum(a in b or b in a for a, b in pairs) > 0.8 * len(pairs)

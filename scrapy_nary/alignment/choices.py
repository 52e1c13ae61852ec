"""Like siblings that only their words tell apart, as "Full-time" or "Contract" is from a town."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

_LEAST_USES = 6  # Of each word, on average. With fewer, other pages likely have further words.


def choices_in(rows: Sequence[Sequence[str]]) -> list[frozenset[str]]:
    """The few words that take turns in one place of the fullest rows, where gaps shift them or others."""
    most = max(map(len, rows))
    fullest = [row for row in rows if len(row) == most]
    if most < 2 or not 3 < len(fullest) < len(rows):
        return []
    uses = Counter(text for row in rows for text in row)
    found = []
    for place in range(most):
        words = frozenset(row[place] for row in fullest)
        counts = [uses[it] for it in words]
        is_closed = min(counts) > 1 and sum(counts) >= _LEAST_USES * len(words) and len(words) <= _LEAST_USES
        are_words = all(it[0].isalpha() for it in words)
        moves = any(it in words for row in rows for number, it in enumerate(row) if number != place)
        is_skipped = place < most - 1 and any(words.isdisjoint(row) for row in rows)
        if (
            is_closed
            and are_words
            and (moves or is_skipped)
            and all(sum(it in words for it in row) < 2 for row in rows)
        ):
            found.append(words)
    return found


def regexp_for(own: Collection[str], others: Collection[str]) -> str:
    """It takes one of a value's `own` words; or, if it has none, any text but the `others`."""
    listed = "|".join(map(re.escape, sorted(own or others)))
    return f"^({listed})$" if own else f"^(?!(?:{listed})$)(.+)"


def after_symbol(text: str) -> str:
    """The regexp for texts that start with this one's emoji, as with an icon. Empty if it has none."""
    is_icon = unicodedata.category(text[0]) == "So" and text[0] not in "★☆©" and any(map(str.isalnum, text))
    return rf"^{text[0]}[\s\ufe0f]*(.+)" if is_icon else ""

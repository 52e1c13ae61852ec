"""The kind of a value: ``a`` for words, ``9`` for a number, ``$9`` for a price, ``9/9/9`` for a date."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

WORDS = "a"
LINK = "/"

_DIGITS = bytes.maketrans(b"012345678", b"999999999")  # Bytes are five times as quick as text.
_NUMBER = re.compile(r"(?<![\w])[-+−](?=\d)|(?<=\d)(?:[.,'’]| (?=\d{3}\b))(?=\d)")
_LETTERS = re.compile(r"[^\W\d_]+(?:[\W_]+[^\W\d_]+)*\.?")
_LINK = re.compile(r"(?:https?:|\.{0,2}/\w|[\w./-]+\.(?:html?|php|aspx?|cgi|pl|jpe?g|png|gif|pdf)\b|\?\w)\S*")
_PLACEHOLDER = re.compile(r"[-‐‑‒–—―−_.…·•?/\s]+|n[/.]\s?[ad]\.?|tb[acd]", re.IGNORECASE)
ELLIPSIS = re.compile(r"[\[(]?(?:…|\.\.[.>])[\])]?")
_LAST_ELLIPSIS = re.compile(ELLIPSIS.pattern + "$")


def is_placeholder(value: str) -> bool:
    """Whether a text only says that there is no value, as a dash or "n/a" does."""
    return bool(_PLACEHOLDER.fullmatch(value))


def before_ellipsis(value: str) -> str:
    """What is left of a text that ends as if it were cut short, or "" if it does not end so."""
    match = _LAST_ELLIPSIS.search(value, max(len(value) - 5, 0))
    return value[: match.start()].rstrip() if match else ""


def kind_of(value: str) -> str:
    return _kind(value[:80].encode("utf-8", "surrogatepass").translate(_DIGITS))


def shapes_of(values: Iterable[str]) -> set[str]:
    """The values, each of one line, with 9 for every digit. That keeps their kinds."""
    text = "\n".join(values).encode("utf-8", "surrogatepass").translate(_DIGITS)
    return set(text.decode("utf-8", "surrogatepass").split("\n")) - {""}


def fits(value: str, kinds: Collection[str]) -> bool:
    """Whether `value` is of one of these kinds. Words may have a number among them."""
    if value[0].isalpha() and WORDS in kinds and not value.startswith("http"):
        return True
    return kind_of(value) in kinds


@lru_cache(maxsize=4096)
def _kind(nines: bytes) -> str:
    value = nines.decode("utf-8", "surrogatepass")
    if _LINK.fullmatch(value):
        return LINK
    letters = sum(map(str.isalpha, value))
    digits = value.count("9")
    if letters > 14 or (letters and not digits) or (value[0].isalpha() and letters >= max(4, 2 * digits + 1)):
        return WORDS
    shape = re.sub(r"\d+", "9", _LETTERS.sub(WORDS, _NUMBER.sub("", value)))
    return shape.replace(" ", "")[:8]

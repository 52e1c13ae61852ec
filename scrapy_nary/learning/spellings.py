"""How a label may differ from the page's value: a spreadsheet respelt it, or a person typed it."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import permutations
from urllib.parse import unquote

from scrapy_nary.page.text import squeeze
from scrapy_nary.page.urls import resolve

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_TIME = r"\d{1,2}:\d\d(?::\d\d)?(?: ?[ap]m\b)?"
_DATE = (
    rf"\d{{1,4}}[-/.]\d{{1,2}}[-/.]\d{{1,4}}|\d{{4}}年\d\d?月\d\d?日|\d\d?月\d\d?日"
    rf"|{_DAY}[-. ]+{_MONTH}(?:[-, ]+\d{{2,4}})?"
    rf"|{_MONTH}[- ]{_DAY},? \d{{4}}|{_MONTH}[- ]\d{{1,4}}|\d\d?[-/]\d\d?"
)
_MOMENT = re.compile(rf"(?<![^\W年月日])(?:({_DATE})(?:[ T,]+({_TIME}))?|({_TIME}))(?!\d)", re.IGNORECASE)
_NUMBER = re.compile(r"(?<![\d.,])[-+−]?(?:\d{1,3}(?:[ '’]\d{3})+(?!\d)|\d+|(?=\.\d))(?:[.,]\d+)*(?: ?%)?")
_DIGIT = re.compile(r"\d")
_SCIENTIFIC = re.compile(r"(\d(?:[.,]\d+)?)E\+(\d\d)", re.IGNORECASE)
_TYPED = str.maketrans(
    "‘’‚′“”„″«»‐‑‒–—−", '\'\'\'\'""""""------', "\u00ad\u200b\u200c\u200d\u200e\u200f\ufeff"
)


def typed(text: str) -> str:
    """A value as anyone might type it: any letter case, plain quotes and dashes."""
    return squeeze(text).translate(_TYPED).replace("…", "...").casefold()


@lru_cache(maxsize=1 << 14)
def meanings(text: str) -> set[Hashable]:
    """The numbers, dates and times that the whole text may stand for."""
    found: set[Hashable] = set()
    if len(text) < 40 and _NUMBER.fullmatch(text):
        found.update(_numbers(text))
    if len(text) < 40 and (moment := _MOMENT.fullmatch(text)):
        clock = _clock(moment[2] or moment[3] or "0:00")
        found.update((day, clock) for day in (_days(moment[1]) if moment[1] else [None]))
    return found


def _numbers(text: str) -> Iterator[Decimal]:
    digits = re.sub(r"[ '’%+]", "", text).replace("−", "-")
    for group, point in (",", "."), (".", ","):
        if re.fullmatch(rf"-?(?:\d{{1,3}}(?:\{group}\d{{3}})+|\d*)(?:\{point}\d+)?", digits):
            number = Decimal(digits.replace(group, "").replace(point, "."))
            yield number / 100 if text.endswith("%") else number


def _clock(text: str) -> tuple[int, ...]:
    hour, minute, second = map(int, [*re.findall(r"\d+", text), "0"][:3])
    if (half := text[-2:].lower()) in ("am", "pm"):
        hour = hour % 12 + 12 * (half == "pm")
    return hour, minute, second


def _days(text: str) -> Iterator[tuple[int | None, int, int]]:
    """Each (year, month, day) that fits. A sheet adds a missing year or day, and may hide it."""
    parts = [int(part) for part in re.findall(r"\d+", text)]
    named = [number for number, name in enumerate(_MONTHS, 1) if name in text.lower()]
    if len(parts) + len(named) == 2:
        for month, other in [(named[0], parts[0])] if named else permutations(parts):
            yield from [(None, month, other), (other % 100, month, 1)]
    elif named:
        yield parts[1] % 100, named[0], parts[0]
    elif parts[0] > 31:
        yield parts[0] % 100, parts[1], parts[2]
    else:
        yield from [(parts[2] % 100, parts[0], parts[1]), (parts[2] % 100, parts[1], parts[0])]


def _rounds_to(number: str, label: str) -> bool:
    """Whether a sheet shows this long number as `label`, such as 9.78031E+12."""
    if not (short := _SCIENTIFIC.fullmatch(label)) or not number.isdecimal() or len(number) > 99:
        return False
    mantissa = Decimal(short[1].replace(",", "."))
    return abs(Decimal(number).scaleb(-int(short[2])) - mantissa) <= Decimal(5).scaleb(
        -max(len(short[1]) - 1, 1)
    )


def _resolves_to(link: str, label: str) -> bool:
    """Whether `label` is the address that a browser makes of the page's `link`."""
    if not label.startswith(("http://", "https://")) or link in ("", "/", "#"):
        return False
    if link.startswith(("/", "?", "#", "http")):
        return unquote(resolve(label, link)) == unquote(resolve(None, label))
    link, label = unquote(link), unquote(label)
    return label.endswith("/" + re.sub(r"^(?:\.\.?/)+", "", link))


def likely_cause(label: str) -> str:
    """Why a label may be on no page, if it looks like a spreadsheet's work."""
    advice = "; type it as the page writes it, in a cell formatted as text"
    if _SCIENTIFIC.fullmatch(label):
        return "a spreadsheet has rounded a long number" + advice
    if _MOMENT.fullmatch(label):
        return "a spreadsheet may have respelt it as a date or time" + advice
    if _NUMBER.fullmatch(label):
        return "a spreadsheet may have changed the number" + advice
    if label.startswith("#") and label.endswith(("?", "!")):
        return "a spreadsheet took it for a formula" + advice
    return ""


class Spellings:
    """The texts of one page, by what a label may have made of them."""

    def __init__(self, texts: Iterable[str], links: Iterable[str]) -> None:
        self._texts = set(texts)
        self._links = set(links)

    def of(self, label: str, *, on_page: bool) -> set[str]:
        """Other ways in which the page may write `label`, squeezed."""
        found = {text for meaning in meanings(label) for text in self._meaning(meaning)}
        if not on_page:
            found.update(self._by_typing.get(typed(label), ()))
            found.update(
                link for link in self._by_ending.get(unquote(label)[-3:], ()) if _resolves_to(link, label)
            )
            if _SCIENTIFIC.fullmatch(label):
                found.update(n for same in self._by_number.values() for n in same if _rounds_to(n, label))
            if not found and (moment := _MOMENT.fullmatch(label)) and moment[1]:
                days = [(None, month, day) for _, month, day in _days(moment[1])]
                found.update(text for day in days for text in self._by_moment.get((day, (0, 0, 0)), ()))
        return set(map(squeeze, found))

    def _meaning(self, meaning: Hashable) -> Iterable[str]:
        return (self._by_number if isinstance(meaning, Decimal) else self._by_moment).get(meaning, ())

    @cached_property
    def _by_number(self) -> dict[Hashable, set[str]]:
        return self._by_meaning(_NUMBER)

    @cached_property
    def _by_moment(self) -> dict[Hashable, set[str]]:
        return self._by_meaning(_MOMENT)

    def _by_meaning(self, pattern: re.Pattern[str]) -> dict[Hashable, set[str]]:
        texts = filter(_DIGIT.search, self._texts)
        tokens = {match[0] for text in texts for match in pattern.finditer(text[:2000])}
        index = defaultdict(set)
        for token in tokens:
            for meaning in meanings(token):
                index[meaning].add(token)
        return index

    @cached_property
    def _by_typing(self) -> dict[str, set[str]]:
        index = defaultdict(set)
        for text in self._texts:
            index[typed(text)].add(text)
        return index

    @cached_property
    def _by_ending(self) -> dict[str, set[str]]:
        index = defaultdict(set)
        for link in self._links:
            index[unquote(link)[-3:]].add(link)
        return index

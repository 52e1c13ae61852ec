"""The names of months and days, and years that are counted from another start."""

import re
from collections import defaultdict
from datetime import datetime
from functools import cache, lru_cache
from typing import Any

import regex

from scrapy_nary.flow.types.locales import (
    WORD,
    Unclear,
    any_name,
    every_language,
    folded,
    language_of,
    leaves,
    locale_or_english,
    name_key,
    territory_of,
)

# The year before the first of each era. Babel has only the Gregorian calendar.
_ERAS = {"令和": 2018, "平成": 1988, "昭和": 1925, "大正": 1911, "民國": 1911, "民国": 1911}
_ERA_YEAR = re.compile(rf"({'|'.join(_ERAS)}) ?(\d{{1,3}}|元)(?!\d)")
_TAIWAN_YEAR = re.compile(r"(?<![\d國国])(?<![國国] )(?=1\d\d ?[年/.-] ?\d\d? ?[月/.-])")
_ERA_LETTER = re.compile(r"(?<![A-Za-z])[RHS]\.? ?\d\d?[./]\d\d?[./]\d\d?(?!\d)")
_BEFORE_OUR_ERA = re.compile(
    r"\d (?:BCE?|B\.C\.|v\. ?Chr|a\. ?C\.|av\. J|до н\.)(?![A-Za-z])|[公紀西]元前|기원전"
)
_AROUND_MONTH = regex.compile(r"([^\P{L}A-Za-z]*)MMM+(?:'(\p{L}+)'|([^\P{L}A-Za-z]*))")
_BUDDHIST_LEAD = 543
_BUDDHIST_SCRIPT = regex.compile(r"[\p{Thai}\p{Lao}]|\bB\.?E\b")
_ARABIC_SCRIPT = regex.compile(r"\p{Arabic}|\bA\.?H\b")
# Where a year of two digits is as likely to be of the country's own calendar.
_OWN_CALENDARS = frozenset({"TH", "LA", "IR", "AF", "NP", "TW"})


def without_eras(text: str, locale: str | None) -> str:
    """With a Gregorian year for one such as 令和6."""
    if _BEFORE_OUR_ERA.search(text) or _ERA_LETTER.search(text):
        raise _other_calendar()
    if territory_of(locale) == "TW":
        text = _TAIWAN_YEAR.sub("民國", text)
    return _ERA_YEAR.sub(lambda match: str(_ERAS[match[1]] + int(match[2].replace("元", "1"))), text)


def full_year(written: str, text: str, locale: str | None, now: datetime) -> int:
    """The Gregorian year that two or four digits in `text` stand for."""
    year = int(written)
    if len(written) == 2:
        if territory_of(locale) in _OWN_CALENDARS or _BUDDHIST_SCRIPT.search(text):
            raise _other_calendar()
        return year + (2000 if year < 69 else 1900)
    if 2400 <= year < 2700 and (language_of(locale) in ("th", "lo") or _BUDDHIST_SCRIPT.search(text)):
        return year - _BUDDHIST_LEAD
    # The Persian and Islamic calendars are in their 1400s, and Nepal's is 57 years ahead.
    is_behind = 1200 <= year < 1500 and (_ARABIC_SCRIPT.search(text) or not regex.search(r"\p{L}{3}", text))
    is_ahead = 2400 <= year < 9999 or (year > now.year + 20 and territory_of(locale) == "NP")
    if is_behind or is_ahead:
        raise _other_calendar()
    return year


def _other_calendar() -> Unclear:
    return Unclear("may be in another calendar than the Gregorian; rewrite it with <regexp replace>")


def _names(tree: Any) -> dict[str, set[int]]:
    found: dict[str, set[int]] = defaultdict(set)
    for path, name in leaves(tree):
        if "narrow" not in path and isinstance(name, str) and WORD.search(name):
            found[name_key(name)].add(path[-1])
    return dict(found)


class CalendarNames:
    """The words that a locale writes in dates and times."""

    def __init__(self, tag: str | None) -> None:
        locale = locale_or_english(tag)
        self._months, self._days = _names(locale.months), _names(locale.days)
        if locale.language == "en":
            self._months |= {"sep": {9}, "sept": {9}}
        formats = (locale.date_formats, locale.time_formats, locale.datetime_formats)
        patterns = [str(getattr(it, "pattern", it)) for group in formats for it in group.values()]
        # Some languages join a preposition or an ending to the month.
        for lead, quoted, ending in {found for it in patterns for found in _AROUND_MONTH.findall(it)}:
            self._months |= {name_key(lead + name + quoted + ending): it for name, it in self._months.items()}
        literals = [re.sub("'([^']*)'|[A-Za-z]", lambda match: match[1] or " ", it) for it in patterns]
        eras = [locale.eras[width].get(1, "") for width in ("abbreviated", "wide")]
        self.words = frozenset(
            WORD.findall(name_key(" ".join([*self._months, *self._days, *literals, *eras])))
        )
        self._name = regex.compile(any_name({*self._months, *self._days}))

    def take_month(self, text: str) -> tuple[int, str] | None:
        """The month in folded text, and that text with a NUL for it and no day of the week."""
        found = [match for match in self._name.finditer(text) if match[0] in self._months]
        if len(found) > 1:  # The "mar" of Spanish is Tuesday too.
            found = [match for match in found if match[0] not in self._days] or found[-1:]
        if len(found) > 1:  # "May" is a name too.
            found = [it for it in found if regex.search(r"\d\W*\0|\0\W*\d", _marked(text, it))]
        if len(found) != 1 or len(months := self._months[found[0][0]]) != 1:
            return None
        return next(iter(months)), self.without_names(_marked(text, found[0]))

    def without_names(self, text: str) -> str:
        """Folded text with spaces over its months and days."""
        return self._name.sub(lambda match: " " * len(match[0]), text)


def _marked(text: str, match: regex.Match[str]) -> str:
    return f"{text[: match.start()]}\0{text[match.end() :]}"


@lru_cache(maxsize=64)
def calendar_names(tag: str | None) -> CalendarNames:
    return CalendarNames(tag)


@cache
def _disputed_months() -> frozenset[str]:
    months: dict[str, set[int]] = defaultdict(set)
    for data in every_language():
        for name, numbers in _names(data["months"]).items():
            months[name] |= numbers
    return frozenset(name for name, numbers in months.items() if len(numbers) > 1)


def is_disputed(text: str) -> bool:
    """Whether the text has a name such as "listopad", which is November in Poland and October in Croatia."""
    return not _disputed_months().isdisjoint(regex.findall(r"(?<=\d\W*)[\p{L}\p{M}]+", folded(text)))

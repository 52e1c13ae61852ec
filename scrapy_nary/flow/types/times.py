"""The time of day in a text, with its part of the day and its zone."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cache, lru_cache

import regex

from scrapy_nary.flow.types.calendars import calendar_names
from scrapy_nary.flow.types.locales import (
    UNSPACED,
    WORD,
    Unclear,
    any_name,
    every_language,
    folded,
    leaves,
    locale_or_english,
    name_key,
)
from scrapy_nary.flow.types.zones import (
    BARE_OFFSET,
    Zone,
    abbreviated_zone,
    fixed_zone,
    take_spelt_zone,
)

_HOURS = {"am": range(12), "pm": range(12, 24), "noon": [12], "midnight": [0]}
_ENGLISH_PERIODS = {f"{half}{rest}": _HOURS[f"{half}m"] for half in "ap" for rest in ("m", ".m", ". m")}
# How far outside its hours a part of the day is stretched, as in "4 in the morning".
_SLACK_HOURS = 3
_HOUR_WORDS = "h hs hr hrs uhr uur o'clock 時 时 点 點 시".split()
_MINUTE_WORDS = "m min 分 분".split()
_SECOND_WORDS = "s 秒 초".split()
# These say nothing about the time, beside the words of the locale's own formats.
_FILLERS = frozenset("t at on of the st nd rd th h hs hrs hours uhr uur horas ч น local time".split())
_WORDS_FOR_AT = frozenset("a à às alle las la om um kl klo o v u в о".split())
_COLONS = regex.compile(
    r"(?<!\d|[-+−]\d?\d:)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<part>\d+))?)?(?!\d)"
)
_OFFSET_BEFORE = regex.compile(r" (?P<sign>[-+−])(?P<hours>0\d|1[0-4])(?P<minutes>00|30|45) $")
_END_OF_DATE = regex.compile(r"[|·•]|\bby\b")
_FIRST_WORD = regex.compile(r"[ ,.]*[(\[]?([\p{L}\p{M}]+)[)\]]?")
_LAST_WORD = regex.compile(r"([\p{L}\p{M}]+)[ .,)\]]*$")
_SET_APART = regex.compile(r"[(\[](\p{Lu}{2,5})[)\]]|\b(UTC|GMT)\b|(?<=\d,? )(\p{Lu}{2,5})$")


class _Words:
    """How one locale writes a time."""

    def __init__(self, tag: str | None) -> None:
        locale = locale_or_english(tag)
        periods: dict[str, set[int]] = defaultdict(set)
        rules = locale.day_period_rules.get(None, {})
        for (_, width, kind), name in leaves(locale.day_periods):
            hours = list(_HOURS.get(kind, []))
            for rule in [] if hours else rules.get(kind, []):
                start, end = rule.get("from", 0) // 3600, rule.get("before", 0) // 3600
                hours += [hour % 24 for hour in range(start, end + 24 * (end <= start))]
            if hours and (width != "narrow" or len(name) > 2 or UNSPACED.match(name)):
                periods[name_key(name)].update(hours)
        if locale.language == "en":
            periods |= {name.rpartition(" ")[2]: hours for name, hours in periods.items()}
        self.periods = {name: set(hours) for name, hours in _ENGLISH_PERIODS.items()} | periods
        names = any_name(self.periods)
        self.period = regex.compile(names)
        self.period_after = regex.compile(rf"[ ,]*({names})\.?|([ap])\b")
        patterns = [it.pattern for it in locale.time_formats.values()]
        self.period_is_first = any(re.search("[aB].*[hHK]", re.sub("'[^']*'", "", it)) for it in patterns)

        def between(first: str, second: str, usual: list[str]) -> str:
            found = (re.search(rf"{first}((?:'[^']*'|[^A-Za-z'])+){second}", it) for it in patterns)
            own = {name_key(match[1].replace("'", "")) for match in found if match}
            return any_name({*usual, *filter(WORD.search, own)})

        hour_word, minute_word = between("[hH]", "m", _HOUR_WORDS), between("m", "s", _MINUTE_WORDS)
        second_word = between("s", "(?:z|$)", _SECOND_WORDS)
        self.clock = regex.compile(
            rf"(?<!\d|\d[.:/])(?P<hour>\d\d?)(?:"
            rf"\.(?P<minute>\d\d)(?:[.:](?P<second>\d\d))?(?!\.?\d)"
            rf"| ?(?:{hour_word})(?: ?(?P<minute>\d\d?)(?![\d./])"
            rf"(?: ?(?:{minute_word})(?: ?(?P<second>\d\d?) ?(?:{second_word}))?)?)?"
            rf"|(?= ?(?:{names})))"
        )


@lru_cache(maxsize=64)
def _words(tag: str | None) -> _Words:
    return _Words(tag)


@cache
def _periods_of_any_language() -> frozenset[str]:
    names = (
        name for data in every_language() for _, name in leaves(data["day_periods"]) if isinstance(name, str)
    )
    return frozenset(words[-1] for name in names if (words := WORD.findall(name_key(name))))


@dataclass(frozen=True, slots=True)
class Clock:
    """A time that was found in a text. `before` and `after` are what is left of that text."""

    figures: regex.Match[str]
    periods: list[set[int]]  # The hours of each part of the day that is named.
    zone: Zone | None
    before: str
    after: str
    locale: str | None

    @property
    def is_certain(self) -> bool:
        """Whether it cannot be a part of the date, as 10.30 can."""
        return ":" in self.figures[0]

    @property
    def rest(self) -> str:
        """The text for the date. The end of a span such as 10:00-12:00 is no part of it."""
        last = _LAST_WORD.search(self.before)
        before = self.before[: last.start()] if last and folded(last[1]) in ("t", "at") else self.before
        return f"{before.rstrip(': ')} {_COLONS.sub('', self.after)}".strip()

    def on(self, day: date) -> datetime:
        hour, minute, second = (int(self.figures[name] or 0) for name in ("hour", "minute", "second"))
        part = int((self.figures.groupdict().get("part") or "").ljust(6, "0")[:6])
        self._check_all_is_read(hour)
        hours = {_hour_in(period, hour) for period in self.periods} or {hour}
        if len(hours) > 1:
            raise _unclear_period()
        hour = hours.pop()
        if (hour, minute, second) == (24, 0, 0):
            day, hour = day + timedelta(days=1), 0
        moment = datetime.combine(day, time(hour, minute, second, part))
        return self.zone.place(moment) if self.zone else moment

    def _check_all_is_read(self, hour: int) -> None:
        """A word that is left beside the time may be a part of the day, or a zone."""
        if _COLONS.search(self.after):
            raise Unclear("holds more than one time; pick one with <regexp>")
        after = _END_OF_DATE.split(folded(self.after))[0]
        last = _LAST_WORD.search(folded(self.before))
        if not last and not WORD.search(after):
            return
        names, english = calendar_names(self.locale), calendar_names("en")

        def is_unknown(word: str) -> bool:
            return word not in _FILLERS and word not in names.words and word not in english.words

        if any(map(is_unknown, WORD.findall(re.sub(r"\d.*\d", " ", names.without_names(after))))):
            raise Unclear(
                "has words after its time that are not read; name their language with locale=, "
                "or pick the date out with <regexp>"
            )
        if last and hour <= 12 and not self.periods and is_unknown(word := last[1]):
            ends = {word[start:] for start in range(len(word) - 1)} if UNSPACED.match(word) else {word}
            if not ends.isdisjoint(_periods_of_any_language()) and word not in _WORDS_FOR_AT:
                raise _unclear_period()
        if (
            last
            and not self.zone
            and is_unknown(last[1])
            and regex.search(r"\d\W+\p{Lu}{3,5}\W*$", self.before)
        ):
            raise Unclear("has a zone that is not read; rewrite it as an offset with <regexp replace>")


def _hour_in(period: set[int], hour: int) -> int:
    def distance(candidate: int) -> int:
        return min(min((candidate - other) % 24, (other - candidate) % 24) for other in period)

    candidates = sorted([hour] if hour > 12 else [hour % 12, hour % 12 + 12], key=distance)
    best = distance(candidates[0])
    # "12 at night" may end the day or begin it.
    is_midnight = hour == 12 and candidates[0] == 0 and 23 in period
    is_stretched = best > (0 if len(period) >= 12 or hour == 12 else _SLACK_HOURS)
    if is_midnight or is_stretched or best in map(distance, candidates[1:]):
        raise _unclear_period()
    return candidates[0]


def _unclear_period() -> Unclear:
    return Unclear(
        "has a part of the day that is not clear; name its language with locale=, or give a format"
    )


def _words_for(text: str, locale: str | None) -> _Words:
    """Chinese, Japanese and Korean show themselves, whatever the page declares."""
    if not text.isascii() and locale_or_english(locale).language not in ("zh", "yue", "ja", "ko"):
        for tag, letters in (("ja", "午[前後]"), ("ko", "오[전후]"), ("zh", "[上下中]午|[晚早]上|凌晨")):
            if re.search(letters, text):
                return _words(tag)
    return _words(locale)


def clocks(text: str, locale: str | None) -> Iterator[Clock]:
    """What may be the time in the text, the likeliest first."""
    words = _words_for(text, locale)
    if not _COLONS.search(text) and not words.clock.search(folded(text)):
        return
    zone, text = take_spelt_zone(text, locale)
    first = _COLONS.search(text)
    is_plain = first and not regex.search(r"\d\.$|\d\.\d\d(?:\.\d\d)? ?[-+−]$", text[: first.start()])
    for figures in [first] if is_plain else reversed(list(words.clock.finditer(folded(text)))):
        yield _clock(text, figures, zone, words, locale)


def _clock(
    text: str, figures: regex.Match[str], zone: Zone | None, words: _Words, locale: str | None
) -> Clock:
    before, after = text[: figures.start()], text[figures.end() :]
    periods = []
    if match := words.period_after.match(folded(after)):
        periods.append(words.periods[match[1] or f"{match[2]}m"])
        after = after[match.end() :]
    if (offset := BARE_OFFSET.match(after)) and _is_offset(offset, figures, after, words):
        zone = fixed_zone(offset)
        after = regex.sub(r"^ ?(?:\(.*?\)|[A-Z]{3,5}\b)", "", after[offset.end() :]) if zone else after
    elif offset := _OFFSET_BEFORE.search(before):
        zone, before = zone or fixed_zone(offset), before[: offset.start()]
    before, earlier = _take_periods(before, words, locale, is_before=True, wanted=not periods)
    after, later = _take_periods(after, words, locale, is_before=False, wanted=True)
    named, before, after = _take_abbreviation(before, after, locale)
    return Clock(figures, periods + earlier + later, zone or named, before, after, locale)


def _is_offset(offset: regex.Match[str], figures: regex.Match[str], after: str, words: _Words) -> bool:
    """Tell 10:00 -05:00 from the span 10:00-12:00, and from "10:00 - 3 March"."""
    if offset["sign"] == "+":
        return True
    if not regex.search(r"[-−]\d\d", offset[0]) or words.period_after.match(folded(after[offset.end() :])):
        return False
    is_run_together = offset["minutes"] and not regex.search("[:.]", offset[0])
    return bool(figures["second"] or is_run_together or regex.match(r" \(?[-−]0\d(?::|\)?$)", after))


def _take_periods(
    text: str, words: _Words, locale: str | None, *, is_before: bool, wanted: bool
) -> tuple[str, list[set[int]]]:
    """A short name, which may be another word too, counts only where the locale puts it."""
    periods: list[set[int]] = []
    if not wanted or not WORD.search(text):
        return text, periods
    lower, names = folded(text), calendar_names(locale)
    for match in words.period.finditer(lower):
        is_beside = is_before and not lower[match.end() :].strip(" .")
        is_in_place = is_before and words.period_is_first and not re.search(r"\d", lower[match.end() :])
        is_clear = len(match[0]) > 3 or (len(match[0]) > 1 and UNSPACED.match(match[0])) or match[0] == "pm"
        is_name = not names.without_names(lower)[match.start() : match.end()].strip()
        if (is_in_place and is_beside) or ((is_in_place or is_clear) and not is_name):
            periods.append(words.periods[match[0]])
            text = text[: match.start()] + " " * len(match[0]) + text[match.end() :]
    return text, periods


def _take_abbreviation(before: str, after: str, locale: str | None) -> tuple[Zone | None, str, str]:
    def zone_of(word: str) -> Zone | None:
        known = folded(word) in _FILLERS or folded(word) in calendar_names(locale).words
        return None if known and word not in ("UTC", "GMT") else abbreviated_zone(word, locale)

    start = 0
    while match := _FIRST_WORD.match(after, start):
        if zone := zone_of(match[1]):
            return zone, before, after[match.end() :]
        if folded(match[1]) not in _FILLERS and folded(match[1]) not in calendar_names(locale).words:
            break
        start = match.end()
    last = regex.search(r"(?<!\p{Lu})(\p{Lu}{2,5})[ ,]*$", before)
    if last and (zone := zone_of(last[1])):
        return zone, before[: last.start()], after
    for match in _SET_APART.finditer(text := f"{before}\0{after}"):
        if zone := zone_of(match[match.lastindex or 0]):
            before, _, after = f"{text[: match.start()]} {text[match.end() :]}".partition("\0")
            return zone, before, after
    return None, before, after


def has_day_period(text: str, locale: str | None) -> bool:
    rest = calendar_names(locale).without_names(folded(text))
    names = _words_for(text, locale).period.findall(rest)
    return any(len(name) > 3 or (len(name) > 1 and UNSPACED.match(name)) for name in names)


def with_am_pm(text: str, locale: str | None) -> str:
    """With the locale's words for the halves of the day in English."""
    words = _words_for(text, locale)
    for match in words.period.finditer(folded(text)):
        hours = words.periods[match[0]]
        if len(hours) == 12 and (max(hours) < 12 or min(hours) >= 12):
            end = match.end() + (match[0].count(".") > 0 and text[match.end() :].startswith("."))
            return text[: match.start()] + ("AM" if 0 in hours else "PM") + text[end:]
    return text

"""Dates as pages write them. Text with two readings, or with a part missing, is refused, never guessed."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from typing import Any

import regex
from dateutil.relativedelta import relativedelta

from scrapy_nary.flow.errors import StepError, shown
from scrapy_nary.flow.types.calendars import calendar_names, full_year, is_disputed, without_eras
from scrapy_nary.flow.types.locales import WORD, Unclear, date_order, folded, language_of, normalised
from scrapy_nary.flow.types.times import Clock, clocks, has_day_period, with_am_pm
from scrapy_nary.flow.types.zones import take_zone

MAX_LENGTH = 200
_YEARS_AHEAD = 10  # A short year that is further off may as well be of the last century.

_TODAY = re.compile(r"today(?:\s*([-+]\s*\d{1,5})\s*([dwmy])[a-z]*)?", re.IGNORECASE)
_UNITS = {"d": "days", "w": "weeks", "m": "months", "y": "years"}
# Other years may be of another calendar, and "10:00-12:00" after a space is a span of time.
_ISO = re.compile(r"(?:19|20)(?:\d\d-\d\d-\d\d(?:$|T| \d\d:\d\d(?:$|:))|\d{6}(?:$|T))|(?:0001|9999)-")
_TIMESTAMP = re.compile(r"\d{9,10}(?:\.\d+)?|(\d{12,13})")
_RUN_TOGETHER = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d[0-2]\d(?:[0-5]\d)?")
_NUMERIC = re.compile(r"\D*(\d{1,4}) ?([-/. 年년]) ?(\d{1,2}) ?[-/. 月월] ?(\d{1,4})\D*")
_DIGITS = re.compile(r"\d+")
_ZONE_AT_END = re.compile(r"\(?(?:GMT|UTC) ?[-+−][\d:]+\)?$")
_LABEL = re.compile(r"^[^\d:]{1,40}: ?")
_LOOSE_ENDS = regex.compile(r"^[\s,،@|-]+|[\s,،@|-]+$")


def from_today(text: str, today: date) -> date | None:
    """The date that ``today`` or ``today-7d`` stands for, or None for other text."""
    if not (match := _TODAY.fullmatch(text.strip())):
        return None
    if not match[1]:
        return today
    try:
        return today + span(int("".join(match[1].split())), match[2])
    except (ValueError, OverflowError) as error:
        raise StepError(f"{shown(text)} is out of range") from error


def span(count: int, unit: str) -> relativedelta:
    """`unit` is a word that starts with d, w, m or y."""
    lengths: dict[str, Any] = {_UNITS[unit[0].lower()]: count}
    return relativedelta(**lengths)


def read_day(text: str, today: date) -> date:
    """A date that the flow's author wrote: a range's end, or `since`."""
    if re.fullmatch(r"\d{4}-\d\d", text):
        text += "-01"
    now = datetime(today.year, today.month, today.day)
    return from_today(text, today) or read_moment(text, None, None, now, timed=False).date()


@lru_cache(maxsize=4096)
def read_moment(
    text: str, pattern: str | None, locale: str | None, now: datetime, *, timed: bool, is_of_page: bool = True
) -> datetime:
    """`pattern` is a strptime format. `now` is what "yesterday" counts from.

    Unless the result is to be `timed`, only its day counts, and a doubt about the time is no fault.
    A locale that is given, and not `is_of_page`, allows only its own order of day and month.
    """
    clean = normalised(text)
    try:
        if len(clean) > MAX_LENGTH:
            moment = None
        elif pattern:
            moment = _by_pattern(clean, normalised(pattern), locale, now)
        else:
            moment = _machine_made(clean) or _written(without_eras(clean, locale), locale, now, timed)
            if not is_of_page:
                _check_order(clean, locale)
    except Unclear as error:
        raise StepError(f"{shown(text)} {error}", error.cause) from None
    except (ValueError, OverflowError):
        moment = None
    if moment is None:
        advice = f"does not fit the format {pattern!r}" if pattern else "is not a whole date"
        raise StepError(f"{shown(text)} {advice}; give a format, or pick it out with <regexp>", "unconverted")
    return moment


def _check_order(text: str, locale: str | None) -> None:
    """One 12/25/2024 where the day should come first shows that 03/04/2024 would be misread."""
    if match := re.search(r"(?<![\d:/])(\d\d?)/(\d\d?)/\d\d", text):
        month = {"MDY": match[1], "DMY": match[2]}.get(date_order(locale, "/") or "")
        if month and int(month) > 12:
            raise Unclear(
                f"has no month {month}; give the locale or the format that the site writes dates in"
            )


def checked_pattern(pattern: str) -> str:
    try:
        if "%" not in pattern:
            raise ValueError("it has no % code")
        datetime.strptime(datetime(2024, 3, 3, tzinfo=UTC).strftime(pattern), pattern)
    except (ValueError, re.error) as error:
        raise StepError(f"bad date format {shown(pattern)}: {error}; write one such as %d/%m/%Y") from error
    return pattern


def _by_pattern(text: str, pattern: str, locale: str | None, now: datetime) -> datetime | None:
    if not re.search("%[Yycx]", pattern):
        return None
    zone = None
    if "%Z" in pattern and "%z" not in pattern:  # strptime would drop the zone.
        zone, text = take_zone(text, locale)
        text, pattern = (" ".join(it.replace("()", "").split()) for it in (text, pattern.replace("%Z", "")))
    if "%p" in pattern:  # strptime knows only AM and PM, and heeds them only beside %I.
        text = with_am_pm(text, locale)
        if not re.search(r"(?<![\d:.])(?:1[3-9]|2\d|00?)[:.]\d\d(?!\.\d{4})", text):
            pattern = pattern.replace("%H", "%I")
    if (moment := _strptime(text, pattern, locale)) is None:
        return None
    written = f"{moment:%y}" if "%y" in pattern else f"{moment.year:04}"
    moment = moment.replace(year=full_year(written, text, locale, now))
    if zone:
        return zone.place(moment)
    return moment.replace(tzinfo=UTC) if re.search("(?<!%)(?:Z|UTC|GMT)$", pattern) else moment


def _strptime(text: str, pattern: str, locale: str | None) -> datetime | None:
    with suppress(ValueError):
        return datetime.strptime(text, pattern)
    if not re.search("%[bBaA]", pattern):
        return None
    # strptime knows only English names.
    settings: dict[str, Any] = {"PARSERS": ["custom-formats"], "PREFER_DAY_OF_MONTH": "first"}
    return _ask(text, _likely_languages(locale), [pattern], **settings) or _ask(
        text, None, [pattern], **settings
    )


def _machine_made(text: str) -> datetime | None:
    if _ISO.match(text):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    if match := _TIMESTAMP.fullmatch(text):
        if _RUN_TOGETHER.fullmatch(text):
            raise Unclear('may be a Unix time or a date; for a date, add format="%Y%m%d%H%M"', "ambiguous")
        return datetime.fromtimestamp(float(text) / (1000 if match[1] else 1), UTC)
    return None


def _written(text: str, locale: str | None, now: datetime, timed: bool) -> datetime | None:
    """The time of day is taken out first. What is left must be a date, with no number to spare."""
    found = list(clocks(text, locale))
    splits: list[tuple[Clock | None, str]] = [(clock, clock.rest) for clock in found]
    if not any(clock.is_certain for clock in found):
        # A zone means nothing to a date that has no time.
        splits.append((None, _ZONE_AT_END.sub("", text)))
    for clock, moment in _days(splits, locale, now):
        if clock and timed:
            return clock.on(moment.date())
        if timed and moment.tzinfo is None and has_day_period(text, locale):
            raise Unclear('names a part of the day, but no time; use type="date"')
        return moment
    return None


def _days(
    splits: list[tuple[Clock | None, str]], locale: str | None, now: datetime
) -> Iterator[tuple[Clock | None, datetime]]:
    """Each way to read the date, the quickest first. Each language that dateparser tries costs time."""
    for clock, rest in splits:
        if day := _in_figures(rest, locale, now) or _with_month_name(rest, locale, now):
            yield clock, datetime.combine(day, time())
    for languages in (_likely_languages(locale), None):
        for clock, rest in splits:
            if moment := _in_words(rest, languages, locale, now):
                yield clock, moment


def _in_figures(text: str, locale: str | None, now: datetime) -> date | None:
    if not (match := _NUMERIC.fullmatch(text)):
        return None
    first, separator, second, third = match.groups()
    if separator in "年년" and len(first) != 4:  # A short year there counts from the start of an era.
        return None
    usual = "YMD" if separator in "年년" else date_order(locale, separator)
    year_is_last = usual in ("DMY", "MDY") and len(first) != 4
    # Any language may write 24-03-04 for 2024-03-04.
    orders = {"DMY", "MDY"} if year_is_last and separator != "-" else {"DMY", "MDY", "YMD", usual or "YMD"}
    readings = {}
    for order in orders:
        parts = dict(zip(order, (first, second, third), strict=True))
        if day := _day(parts["Y"], parts["M"], parts["D"], text, locale, now):
            readings[order] = day
    if len(set(readings.values())) > 1:
        # Those who write the month first do not use dots.
        if usual not in readings or (usual == "MDY" and separator == "."):
            raise _ambiguous()
        return readings[usual]
    return next(iter(readings.values()), None)


def _with_month_name(text: str, locale: str | None, now: datetime) -> date | None:
    """A month of the locale's language or of English, with a day and a year."""
    # Arabic has a second set of names, from the Levant.
    others = {"en": (), "ar": ("ar-SY", "ar-EG", "en")}.get(language_of(locale) or "en", ("en",))
    for tag in (locale, *others):
        if found := calendar_names(tag).take_month(folded(text)):
            month, rest = found
            numbers = _DIGITS.findall(rest)
            if len(numbers) != 2:
                continue
            first, last = numbers
            if len(first) < 4 and len(last) < 4 and not _has_short_year(rest):
                return None
            readings = {
                is_year_first: day
                for is_year_first, (year, number) in ((True, (first, last)), (False, (last, first)))
                if (day := _day(year, str(month), number, text, locale, now))
            }
            if len(set(readings.values())) < 2:
                return next(iter(readings.values()), None)
            # In "03 Mar 04", either end may be the year.
            if (order := date_order(locale)) is None:
                raise _ambiguous()
            return readings[order[0] == "Y"]
    return None


def _has_short_year(text: str) -> bool:
    """Whether two small numbers can be a day and a year, unlike "3-15 March". The month is a NUL."""
    return bool(re.search(r"\d\D*\0[-/.,' ]*(?:de )?\d\d\W*$|\0\W*\d+[a-z]{0,2},? '?\d\d\W*$", text))


def _day(year: str, month: str, day: str, text: str, locale: str | None, now: datetime) -> date | None:
    if len(year) not in (2, 4) or len(day) > 2 or len(month) > 2 or int(month) > 12 or int(day) > 31:
        return None
    if len(year) == 2 and now.year + _YEARS_AHEAD < 2000 + int(year) < 2069:
        raise Unclear(f"may be in 19{year} or 20{year}; for 20{year}, give a format with %y", "ambiguous")
    with suppress(ValueError):
        return date(full_year(year, text, locale, now), int(month), int(day))
    return None


def _in_words(text: str, languages: list[str] | None, locale: str | None, now: datetime) -> datetime | None:
    """Dates in a language that the page does not declare, and those such as "3 days ago"."""
    text = _LOOSE_ENDS.sub("", _LABEL.sub("", text))
    numbers = _DIGITS.findall(text)
    if not WORD.search(text) or len(numbers) > 3:
        return None
    if years := [number for number in numbers if len(number) == 4]:
        year = full_year(years[0], text, locale, now)
        parts = _without_other_words(text.replace(years[0], str(year))) if len(numbers) == 2 else []
        moment = next(filter(None, (_absolute(part, languages) for part in parts)), None)
        if moment and is_disputed(text):
            raise Unclear('has a month that differs by language; say which with locale="pl"', "ambiguous")
        return moment if moment and moment.year == year else None
    base = now.replace(tzinfo=None)
    if moment := _ask(text, languages, PARSERS=["relative-time"], RELATIVE_BASE=base):
        # "3 days ago" names a day. "3 months ago" does not.
        is_near = abs(moment.replace(tzinfo=None) - base) < timedelta(days=28)
        return moment.replace(tzinfo=now.tzinfo) if is_near and moment.tzinfo is None else None
    return None


def _without_other_words(text: str) -> list[str]:
    """The text, and then the date in one such as "Posted on March 3, 2024 by Ann"."""
    words = text.split()
    places = [index for index, word in enumerate(words) if any(map(str.isdecimal, word))]
    if not places:
        return []
    end = places[-1] + 1 if re.search(r"\d{4}\W*$", words[places[-1]]) else len(words)
    parts = (" ".join(words[start:end]) for start in (places[0], max(places[0] - 1, 0)))
    return [part for part in dict.fromkeys([text, *parts]) if any(map(str.isalpha, part))]


def _absolute(text: str, languages: list[str] | None) -> datetime | None:
    moment = _ask(text, languages, PARSERS=["absolute-time"], STRICT_PARSING=True, DATE_ORDER="DMY")
    is_as_written = moment and moment.time() == time() and moment.day in map(int, _DIGITS.findall(text))
    return moment.replace(tzinfo=None) if moment and is_as_written else None


def _likely_languages(locale: str | None) -> list[str]:
    from dateparser.data.languages_info import language_order

    return [name for name in dict.fromkeys([language_of(locale), "en"]) if name and name in language_order]


def _ask(
    text: str, languages: list[str] | None, patterns: list[str] | None = None, **settings: Any
) -> datetime | None:
    from dateparser.date import DateDataParser  # It takes 0.3 s to import.

    parser = DateDataParser(languages, use_given_order=bool(languages), settings=settings)
    return parser.get_date_data(text, patterns).date_obj


def _ambiguous() -> Unclear:
    return Unclear('has two readings; say which with format="%d/%m/%Y" or locale="en-GB"', "ambiguous")

"""Dates as pages write them. Text with two readings, or with a part missing, is refused, never guessed."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import Any

from dateutil.relativedelta import relativedelta

from scrapy_nary.flow.expressions.locales import date_order, language_of
from scrapy_nary.flow.faults import StepError, shown

MAX_LENGTH = 200

_TODAY = re.compile(r"today(?:\s*([-+]\s*\d{1,5})\s*([dwmy])[a-z]*)?", re.IGNORECASE)
_UNITS = {"d": "days", "w": "weeks", "m": "months", "y": "years"}
_ISO = re.compile(r"\d{4}-\d\d-\d\d|(?:19|20)\d{6}$")
_TIMESTAMP = re.compile(r"\d{9,10}(?:\.\d+)?|(\d{12,13})")
_NUMERIC = re.compile(
    r"\D*(\d{1,4}) ?([-/. 年년]) ?(\d{1,2}) ?[-/. 月월] ?(\d{1,4})(?!\d|:)[.日일]?(\D*\d{1,2}[:h]\d\d.*|\D*)"
)
_CLOCK = re.compile(r"\d{1,2}[:h]\d\d.*")
_LABEL = re.compile(r"^[^\d:]{1,40}: ?")
_SPAN_OF_DAYS = re.compile(r"(?<![\d:-])\d\d? ?[-–/] ?\d\d?(?![\d:/-])")
_MAIL = re.compile(r"[A-Z][a-z]{2}, \d\d? [A-Z][a-z]{2} \d{4} \d\d:\d\d")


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
    return from_today(text, today) or read_moment(text, None, None, now).date()


@lru_cache(maxsize=4096)
def read_moment(text: str, pattern: str | None, locale: str | None, now: datetime) -> datetime:
    """`pattern` is a strptime format. `now` is what "yesterday" counts from."""
    clean = " ".join(unicodedata.normalize("NFKC", text).split())
    try:
        if len(clean) > MAX_LENGTH:
            moment = None
        elif pattern:
            moment = _by_pattern(clean, pattern, locale)
        else:
            moment = _machine_made(clean) or _in_figures(clean, locale, now) or _in_words(clean, locale, now)
    except (ValueError, OverflowError):
        moment = None
    if moment is None:
        advice = f"does not fit the format {pattern!r}" if pattern else "is not a whole date"
        raise StepError(f"{shown(text)} {advice}; give a format, or pick it out with <regexp>", "unconverted")
    return moment


def checked_pattern(pattern: str) -> str:
    try:
        if "%" not in pattern:
            raise ValueError("it has no % code")
        datetime.strptime(datetime(2024, 3, 3, tzinfo=UTC).strftime(pattern), pattern)
    except (ValueError, re.error) as error:
        raise StepError(f"bad date format {shown(pattern)}: {error}; write one such as %d/%m/%Y") from error
    return pattern


def _by_pattern(text: str, pattern: str, locale: str | None) -> datetime | None:
    if not re.search("%[Yycx]", pattern):
        return None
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
        return datetime.fromtimestamp(float(text) / (1000 if match[1] else 1), UTC)
    return parsedate_to_datetime(text) if _MAIL.match(text) else None


def _in_figures(text: str, locale: str | None, now: datetime) -> datetime | None:
    if not (match := _NUMERIC.fullmatch(text)):
        return None
    first, separator, second, third, rest = match.groups()
    if separator in "年년" and len(first) != 4:  # A short year there counts from the start of an era.
        raise ValueError(text)
    usual = date_order(locale)
    year_is_last = usual in ("DMY", "MDY") and len(first) != 4
    orders = ("DMY", "MDY") if year_is_last else ("DMY", "MDY", "YMD")
    readings = {
        order: day for order in orders if (day := _day(dict(zip(order, (first, second, third), strict=True))))
    }
    if not readings:
        raise ValueError(text)
    chosen = set(readings.values())
    if len(chosen) > 1:
        # Those who write the month first do not use dots.
        if usual not in readings or (usual == "MDY" and separator == "."):
            raise _ambiguous(text)
        chosen = {readings[usual]}
    day = chosen.pop()
    clock = _CLOCK.search(rest)
    return _in_words(f"{day:%d %B %Y} {clock[0].replace('h', ':', 1)}", "en", now) if clock else day


def _day(parts: dict[str, str]) -> datetime | None:
    if len(parts["Y"]) not in (2, 4) or len(parts["D"]) > 2 or len(parts["M"]) > 2:
        return None
    with suppress(ValueError):
        year = int(parts["Y"])
        return datetime(
            year if len(parts["Y"]) == 4 else year + (2000 if year < 69 else 1900),
            int(parts["M"]),
            int(parts["D"]),
        )
    return None


def _in_words(text: str, locale: str | None, now: datetime) -> datetime | None:
    text = _LABEL.sub("", text)
    if not any(map(str.isalpha, text)) or _SPAN_OF_DAYS.search(text):
        return None
    # Each language that is tried costs time, so the likely ones go first.
    for languages in (_likely_languages(locale), None):
        for part in _without_other_words(text):
            if moment := _absolute(part, languages, locale):
                return moment
        base = now.replace(tzinfo=None)
        if moment := _ask(text, languages, PARSERS=["relative-time"], RELATIVE_BASE=base):
            # "3 days ago" names a day. "3 months ago" does not.
            return moment if abs(moment.replace(tzinfo=None) - base) < timedelta(days=28) else None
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


def _absolute(text: str, languages: list[str] | None, locale: str | None) -> datetime | None:
    whole: dict[str, Any] = {"PARSERS": ["absolute-time"], "STRICT_PARSING": True}
    moment = _ask(text, languages, DATE_ORDER="DMY", **whole)
    if moment is None or re.search(r"\d{4}", text):
        return moment
    # In "03 Mar 04", either end may be the year.
    other = _ask(text, languages, DATE_ORDER="YMD", **whole) or moment
    if other != moment and date_order(locale) is None:
        raise _ambiguous(text)
    return other if date_order(locale) == "YMD" else moment


def _likely_languages(locale: str | None) -> list[str]:
    from dateparser.data.languages_info import language_order

    return [name for name in dict.fromkeys([language_of(locale), "en"]) if name and name in language_order]


def _ask(
    text: str, languages: list[str] | None, patterns: list[str] | None = None, **settings: Any
) -> datetime | None:
    from dateparser.date import DateDataParser  # It takes 0.3 s to import.

    parser = DateDataParser(languages, use_given_order=bool(languages), settings=settings)
    return parser.get_date_data(text, patterns).date_obj


def _ambiguous(text: str) -> StepError:
    return StepError(
        f'{shown(text)} has two readings; say which with format="%d/%m/%Y" or locale="en-GB"', "ambiguous"
    )

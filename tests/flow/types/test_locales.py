"""What Babel writes, in any of its locales, is read rightly or refused.

LOCALE_SAMPLES=40 draws that many samples of each kind in every locale, in place of a seeded few.
"""

import os
import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from babel import Locale, dates, localedata, numbers

from scrapy_nary.flow.errors import StepError
from scrapy_nary.flow.types.dates import read_moment
from scrapy_nary.flow.types.numbers import read_number

NOW = datetime(2024, 3, 10, tzinfo=UTC)
LOCALES = sorted(set(localedata.locale_identifiers()) - {"root"})
SWEEP = int(os.environ.get("LOCALE_SAMPLES", 0))
WIDTHS = ["short", "medium", "long", "full"]
ZONES = """UTC Europe/London Europe/Dublin Europe/Berlin Europe/Moscow America/New_York America/Chicago
America/Los_Angeles America/Sao_Paulo Asia/Kolkata Asia/Shanghai Asia/Tokyo Asia/Kathmandu
Asia/Jerusalem Australia/Sydney Africa/Lagos""".split()


def amount(draw, places):
    return Decimal(draw.randrange(1, 10 ** draw.randint(1, 9)) * draw.choice([1, -1])).scaleb(-places)


def currency_for(draw, locale):
    own = numbers.get_territory_currencies(locale.territory or "US", NOW.date())
    return draw.choice([*own, *own, "USD", "EUR", "JPY", "CHF", "INR"])


def decimal(draw, locale):
    value = amount(draw, draw.randint(0, 3))
    return numbers.format_decimal(
        value, locale=locale, numbering_system=draw.choice(["latn", "default"])
    ), value


def currency(draw, locale, style="standard"):
    code = currency_for(draw, locale)
    value = amount(draw, numbers.get_currency_precision(code))
    return numbers.format_currency(value, code, locale=locale, format_type=style), value


def accounting(draw, locale):
    return currency(draw, locale, "accounting")


def percent(draw, locale):
    value = amount(draw, 0)
    return numbers.format_percent(value / 100, locale=locale), value


def compact(draw, locale):
    # Two digits, so that nothing is rounded away.
    value = draw.randint(11, 99) * 10 ** draw.randint(2, 12) * draw.choice([1, -1])
    formats = locale.compact_decimal_formats
    if any(";" in it.pattern for width in formats.values() for it in width["other"].values()):
        # Babel counts the zeros on both sides of the ";", and misplaces the point.
        return decimal(draw, locale)
    if (style := draw.choice([*sorted(formats), "currency"])) == "currency":
        return numbers.format_compact_currency(
            value, currency_for(draw, locale), locale=locale, fraction_digits=2
        ), value
    return numbers.format_compact_decimal(value, format_type=style, locale=locale, fraction_digits=2), value


def some_moment(draw):
    return datetime(2019, 1, 1, tzinfo=UTC) + timedelta(minutes=draw.randrange(6 * 365 * 24 * 60))


def date(draw, locale):
    day = some_moment(draw).date()
    return dates.format_date(day, draw.choice(WIDTHS), locale), day.isoformat()


def moment(draw, locale):
    value = some_moment(draw).astimezone(ZoneInfo(draw.choice(ZONES)))
    width = draw.choice(WIDTHS)
    has_zone = "z" in locale.time_formats[width].pattern
    if width == "full" and value.tzinfo.key in ("Europe/London", "Europe/Dublin"):
        value = value.astimezone(ZoneInfo("UTC"))  # Babel often calls their summer Greenwich Mean Time.
    text = dates.format_datetime(value, width, value.tzinfo, locale)
    if text.endswith("-"):  # One locale has only a dash for the name of UTC.
        return moment(draw, locale)
    return text, (value if has_zone else value.replace(tzinfo=None)).isoformat()


def read(kind, text, tag):
    if kind is date:
        return read_moment(text, None, tag, NOW, timed=False).date().isoformat()
    if kind is moment:
        return read_moment(text, None, tag, NOW, timed=True).isoformat()
    return read_number(text.strip(), pattern=None, locale=tag)


# The least share of each kind that must be read, and not refused.
FLOORS = {
    decimal: 0.98,
    currency: 0.95,
    accounting: 0.95,
    percent: 0.98,
    compact: 0.75,
    date: 0.93,
    moment: 0.85,
}


@pytest.mark.parametrize(
    "kinds", [[decimal, currency, accounting, percent, compact], [date, moment]], ids=["numbers", "dates"]
)
def test_what_babel_writes_is_right_or_refused(kinds):
    draw, right, wrong = random.Random(6), Counter(), []
    tags, samples = (LOCALES, SWEEP) if SWEEP else (draw.sample(LOCALES, 40), 10)
    for tag in tags:
        for kind in kinds * samples:
            text, expected = kind(draw, Locale.parse(tag))
            try:
                found = read(kind, text, tag)
            except StepError:
                continue
            if found == expected:
                right[kind] += 1
            else:
                wrong.append((tag, text, expected, found))
    shares = {kind.__name__: right[kind] / (len(tags) * samples) for kind in kinds}
    print(len(tags) * samples, "of each kind; right:", shares, "wrong:", len(wrong))
    assert wrong == []
    assert all(shares[kind.__name__] >= FLOORS[kind] for kind in kinds), shares

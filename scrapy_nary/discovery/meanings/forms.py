"""The forms that a field's values have: a price, a date, a name and so on."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from itertools import islice, pairwise
from statistics import fmean

from babel import Locale, UnknownLocaleError

from scrapy_nary.alignment.field import Field
from scrapy_nary.alignment.site import DATE
from scrapy_nary.discovery.distinct import is_link
from scrapy_nary.page.kinds import LINK, is_placeholder, kind_of
from scrapy_nary.page.readings import IMAGE
from scrapy_nary.page.vocabulary import AMOUNT, has_currency, is_struck

_SAMPLE = 8
_LONGEST = 200  # Characters that are looked at.
_FIGURE = r"\d[\d.,'’ ]*"
_CLOCK = r"\d\d?[:h]\d\d"
_TIME_UNIT = r"(?i:h|m|s\b|sec|std|d\b|day|week|year|ч|мин|[分時小시분])"
_MARK = r"(?:\d[.,]\d{1,3}|(?:10|\d)(?:[.,]\d+)?(?= ?(?:/|out of) ?(?:5|10)))"
_PATTERNS = {
    "price": rf"\D{{0,12}}(?:{AMOUNT}|{_FIGURE}\w{{1,4}}\.? ?[€$£₽]).{{0,16}}",
    "date": rf"(?=.{{,45}}$).*(?:{DATE}|\d ?[年月년월] ?\d|\b\d\d?\. ?\d\d?\. ?\d{{4}}|\d{{4}}-\d\d?\b).*",
    "year": r"\W?(?:1[5-9]|20)\d\d(?:\W{1,3}(?:\d{4})?|\s?\D{1,4})?",
    "time": rf"{_CLOCK}(?::\d\d)?\D{{0,8}}(?:{_CLOCK}\D{{0,8}})?",
    "duration": rf"\D{{0,8}}(?:\d+ ?{_TIME_UNIT}\D{{0,12}}){{1,3}}|\d+(?::\d\d)+",
    "number": rf"[-+−~#(]?{_FIGURE}[kKMB)+]?",
    "count": r"\(?(?:\d+|\d{1,3}(?:[.,'’ ]\d{3})+|\d+[.,]\d ?[kKM])(?:\D{0,20})",
    "rating": rf"\D{{0,8}}{_MARK}(?:\D.{{0,20}})?|[★☆ ]+",
    "percent": r"\D{0,8}[\d.,]+ ?%\D{0,8}",
    "measure": rf"{_FIGURE}(?:[x×/-] ?{_FIGURE})*[^\W\d_].{{0,16}}",
    "code": r"(?=.*\d)(?=.{3})(?:\w+ )?[\w#][\w./:-]*(?: \(?[A-Z]+\)?)?|[A-Z]{2,6}",
    "phone": r"(?=(?:\D*\d){8})\D{0,6}[+(0]?\d[\d ()./-]{7,18}",
    "email": r"\S+@\S+\.\w+",
    "address": r"(?=.{10,120}$)(?=.*\d)(?=.*[^\W\d]{4}).*[, ].*[, ].*|.*[市区區県路街].*\d.*",
    "term": r"[^\W\d_][^\s\d]*(?: [^\s\d]+){0,2}(?:(?:,| /) \D{2,25})*",
    "words": r"(?=.{,150}$)(?=.*[^\W\d_]{2})(?!.*\d.*\d.*\d.*\d.*\d).*",
    "prose": r"(?=.{60})(?:\S+ ){8}.*|[^\x00-\u2fff]{8}.{22,}",
}
_TESTS = {name: re.compile(it).fullmatch for name, it in _PATTERNS.items()}
_PICTURE = re.compile(r"\.(?:jpe?g|png|gif|webp|svg|avif)\b", re.IGNORECASE)


def forms_of(field: Field) -> dict[str, float]:
    """For each form, the share of the values that have it."""
    if field.reading in ("@src", "@style", IMAGE):
        return {"image": 1}
    language = field.first.page.view.document.root.get("lang", "")[:2].lower()
    found = forms_of_texts(field.values, language, are_links=is_link(field))
    if "price" in found or "number" in found:
        found["struck"] = fmean(is_struck(it.element) for it in islice(field.cells.values(), 2))
        found["sequence"] = _rises(field)
    return found


def forms_of_texts(texts: Iterable[str], language: str = "", *, are_links: bool = False) -> dict[str, float]:
    values = list(islice((it[:_LONGEST] for it in texts if not is_placeholder(it)), _SAMPLE))

    def share(test: Callable[[str], object]) -> float:
        return sum(bool(test(it)) for it in values) / (len(values) or 1)

    if values and (scheme := re.match("tel:|mailto:", values[0])):
        return {"phone" if scheme[0] == "tel:" else "email": 1}
    if are_links or share(lambda it: kind_of(it) == LINK) == 1:
        image = share(_PICTURE.search)
        return {"image": image, "link": 1 - image, "outer_link": share(lambda it: "//" in it) * (1 - image)}
    names = _local_names(language)
    found = {name: share(test) for name, test in _TESTS.items()}
    found |= {name: share(lambda it: it.split(",")[0].casefold() in some) for name, some in names.items()}  # noqa: B023
    found["date"] = max(found["date"], share(lambda it: _has_month(it, names["month"])))
    found["price"] = max(found["price"], share(lambda it: has_currency(it) and len(it) < 24))
    found["name"] = share(_is_name)
    return {name: it for name, it in found.items() if it}


def _is_name(text: str) -> bool:
    """A few words, mostly with a capital. Some scripts have none."""
    words = text.split(",")[0].split()
    capitals = sum(it[0].isalpha() and not it[0].islower() for it in words)
    return len(words) <= 5 and 2 * capitals > len(words) and sum(map(str.isdigit, text)) < 3


def _has_month(text: str, months: frozenset[str]) -> bool:
    words = re.findall(r"[^\W\d]+", text.casefold())
    return len(words) <= 5 and any(map(str.isdigit, text)) and not months.isdisjoint(words)


def _rises(field: Field) -> float:
    """The share of the steps from one record to the next that are by one."""
    figures = [re.fullmatch(r"\W?(\d{1,6})\W?", it.value) for it in islice(field.cells.values(), 2 * _SAMPLE)]
    return fmean([bool(a and b and int(b[1]) - int(a[1]) == 1) for a, b in pairwise(figures)] or [0])


@cache
def _local_names(language: str) -> dict[str, frozenset[str]]:
    """From Unicode's CLDR, in English and in the page's language."""
    locales = [Locale("en")]
    with suppress(UnknownLocaleError, ValueError):
        locales.append(Locale(language))
    widths = [(use, width) for use in ("format", "stand-alone") for width in ("wide", "abbreviated")]
    tables = {
        "country": [it.territories for it in locales],
        "language": [it.languages for it in locales],
        "weekday": [it.days[use][width] for it in locales for use, width in widths],
        "month": [it.months[use][width] for it in locales for use, width in widths],
    }
    return {
        name: frozenset(it.casefold().rstrip(".") for table in some for it in table.values())
        for name, some in tables.items()
    }

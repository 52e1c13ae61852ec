"""What a locale or a page's language says about numbers and dates, from Unicode's CLDR."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from scrapy_nary.flow.faults import StepError, shown

if TYPE_CHECKING:
    from babel import Locale


@lru_cache(maxsize=256)
def _find(tag: str | None) -> "Locale | None":
    from babel import Locale, UnknownLocaleError

    parts = re.split("[-_]", tag.strip()) if tag else []
    for length in range(min(len(parts), 3), 0, -1):
        try:
            return Locale.parse("_".join(parts[:length])) if parts[0] not in ("und", "root") else None
        except (ValueError, UnknownLocaleError):
            continue
    return None


def checked_locale(tag: str) -> str:
    if tag and _find(tag) is None:
        raise StepError(f"unknown locale {shown(tag)}; write one such as en, en-GB or pt-BR")
    return tag


def language_of(tag: str | None) -> str | None:
    locale = _find(tag)
    return locale.language if locale else None


def decimal_symbol(tag: str | None) -> str | None:
    locale = _find(tag)
    return locale.number_symbols["latn"]["decimal"] if locale else None


def date_order(tag: str | None) -> str | None:
    """Such as "DMY"."""
    if (locale := _find(tag)) is None:
        return None
    pattern = re.sub("'[^']*'", "", locale.date_formats["short"].pattern)
    return "".join(dict.fromkeys(re.findall("[yMd]", pattern))).upper()

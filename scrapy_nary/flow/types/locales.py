"""What a locale or a page's language says about numbers and dates, from Unicode's CLDR."""

import pickle
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

import regex

from scrapy_nary.flow.errors import StepError, shown

if TYPE_CHECKING:
    from babel import Locale

# Scripts in which a word need not end at a space.
UNSPACED = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Yi}ー]"
)
WORD = regex.compile(r"[\p{L}\p{M}]+")

_INVISIBLE = regex.compile(r"\p{Cf}")
_NATIVE_DIGIT = regex.compile(r"[^\P{Nd}0-9]")
# NFKC would make plain digits of raised ones.
_COMPATIBLE = regex.compile(r"\P{No}+")
_DASHES = str.maketrans("‐‒–—―﹘˗⁻₋➖", "------−−−−")
_KEPT_OF_EACH_LANGUAGE = ("compact_decimal_formats", "currency_symbols", "months", "day_periods")


class Unclear(Exception):
    """Why a text is not converted. The message is written to follow that text."""

    def __init__(self, reason: str, cause: str = "unconverted") -> None:
        super().__init__(reason)
        self.cause = cause


def normalised(text: str) -> str:
    """With ASCII digits, plain dashes and single spaces, and without direction marks."""
    if not text.isascii():
        text = _INVISIBLE.sub("", text).translate(_DASHES)
        text = _COMPATIBLE.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text).translate(_DASHES)
        text = _NATIVE_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0], digit[0])), text)
    return " ".join(text.split())


def folded(text: str) -> str:
    """In lower case, with each character where it was."""
    return text.replace("İ", "i").lower().replace("ς", "σ").replace("’", "'")


def name_key(name: str) -> str:
    """The form in which a name from CLDR is looked for."""
    return folded(normalised(name)).strip(" .")


def any_name(names: Iterable[str]) -> str:
    """A pattern for the `regex` module that matches the longest of the names, as a whole word."""

    def edge(character: str, look: str) -> str:
        if character.isdecimal():
            return rf"(?{look}!\d)"
        return (
            rf"(?{look}![\p{{L}}\p{{M}}])" if WORD.match(character) and not UNSPACED.match(character) else ""
        )

    ordered = sorted(filter(None, names), key=lambda name: (-len(name), name))
    return (
        "|".join(edge(name[0], "<") + regex.escape(name) + edge(name[-1], "") for name in ordered) or "(?!)"
    )


def leaves(tree: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each value in nested mappings, with the keys that lead to it.

    Babel's aliases are passed over. They only repeat other values, and following one changes data that
    locales share.
    """
    tree = getattr(tree, "_data", tree)
    if isinstance(tree, tuple):  # An alias, and what differs from it.
        tree = tree[1]
    if isinstance(tree, Mapping):
        for key, branch in tree.items():
            yield from leaves(branch, (*path, key))
    elif type(tree).__name__ != "Alias":
        yield path, tree


@cache
def every_language() -> list[dict[str, Any]]:
    """A little data of each national language, for text that is not in the language of its page.

    The files are read directly, as Babel would keep the whole of each in memory.
    """
    from babel.core import get_global
    from babel.localedata import exists, resolve_locale_filename

    names = {
        name
        for (_, name, key), value in leaves(get_global("territory_languages"))
        if key == "official_status" and value in ("official", "de_facto_official")
    }
    languages = []
    for name in filter(exists, sorted(names)):
        with open(resolve_locale_filename(name), "rb") as file:
            data = pickle.load(file)
        languages.append({key: data.get(key, {}) for key in _KEPT_OF_EACH_LANGUAGE})
    return languages


@lru_cache(maxsize=256)
def find_locale(tag: str | None) -> "Locale | None":
    from babel import Locale, UnknownLocaleError

    parts = re.split("[-_]", tag.strip()) if tag else []
    for length in range(min(len(parts), 3), 0, -1):
        try:
            return Locale.parse("_".join(parts[:length])) if parts[0] not in ("und", "root") else None
        except (ValueError, UnknownLocaleError):
            continue
    return None


def checked_locale(tag: str) -> str:
    if tag and find_locale(tag) is None:
        raise StepError(f"unknown locale {shown(tag)}; write one such as en, en-GB or pt-BR")
    return tag


def language_of(tag: str | None) -> str | None:
    locale = find_locale(tag)
    return locale.language if locale else None


def decimal_symbol(tag: str | None) -> str | None:
    locale = find_locale(tag)
    return locale.number_symbols["latn"]["decimal"] if locale else None


def locale_or_english(tag: str | None) -> "Locale":
    locale = find_locale(tag) or find_locale("en")
    assert locale
    return locale


def territory_of(tag: str | None) -> str | None:
    """The country of a locale, or the one where its language is most used."""
    from babel.core import get_global, parse_locale

    if (locale := find_locale(tag)) is None:
        return None
    if named := re.search(r"[-_]([A-Za-z]{2})(?:[-_]|$)", tag or ""):
        return named[1].upper()
    likely = get_global("likely_subtags")
    return locale.territory or parse_locale(likely.get(str(locale)) or likely.get(locale.language, "und"))[1]


@lru_cache(maxsize=256)
def date_order(tag: str | None, separator: str = "") -> str | None:
    """Such as "DMY". A locale may have one order for dashes, and another for slashes."""
    if (locale := find_locale(tag)) is None:
        return None
    patterns = [re.sub("'[^']*'", "", locale.date_formats[width].pattern) for width in ("short", "medium")]
    pattern = next((it for it in patterns if separator in it and "MMM" not in it), patterns[0])
    return "".join(dict.fromkeys(re.findall("[yMd]", pattern))).upper()

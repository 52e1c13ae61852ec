"""The one definition of price, struck out, advert, total, header, label, hidden, "nothing found" and failure.

Their words are in vocabulary.toml.
"""

import re
import tomllib
from collections.abc import Iterable
from functools import cache, lru_cache
from http import HTTPStatus
from itertools import islice
from pathlib import Path

from lxml import etree

from scrapy_nary.page.document import Element

_WORDS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_LETTER = r"[^\W\d_]"
_MAX_NOTICE_LENGTH = 200
_STRIKING_REACH = 4  # An element and three around it.


def _any_of(patterns: Iterable[str]) -> str:
    return f"(?:{'|'.join(patterns)})"


@cache
def _pattern(template: str) -> re.Pattern[str]:
    """Compiled at its first use, with the entries of the data file in place of each ``{section.key}``."""
    filled = re.sub(r"\{(\w+)\.(\w+)\}", lambda name: _any_of(_WORDS[name[1]][name[2]]), template)
    return re.compile(filled.replace("{things}", _any_of(_WORDS["nothing_found"]["things"])), re.IGNORECASE)


# Price

CURRENCY_NAMES: tuple[str, ...] = (*_WORDS["price"]["codes"], *_WORDS["price"]["words"])
# As regexps, to be part of others.
CURRENCY = (
    rf"(?:[{re.escape(_WORDS['price']['signs'])}]"
    rf"|(?<!{_LETTER}){_any_of(map(re.escape, CURRENCY_NAMES))}(?!{_LETTER}))"
)
AMOUNT = rf"(?:{CURRENCY}\.? ?\d[\d.,' ]*|\d[\d.,' ]*-? ?{CURRENCY})"


def has_currency(text: str) -> bool:
    return bool(_pattern(f"(?-i:{CURRENCY})").search(text))


def is_price(text: str) -> bool:
    """One amount of money, with no more around it than a short word such as "from" or "/kg"."""
    return bool(_pattern(rf"\D{{0,5}}(?-i:{AMOUNT})\D{{0,5}}").fullmatch(text))


def has_price_word(entry: str, text: str) -> bool:
    """Whether a text or a class has a word of this entry under ``[amount]``."""
    return bool(_pattern(f"{{amount.{entry}}}").search(text))


def is_sku_label(text: str) -> bool:
    return bool(_pattern(r"\W*{sku.labels}\W*").fullmatch(text.replace(".", "")))


# Struck out

STRUCK_TAGS: tuple[str, ...] = tuple(_WORDS["struck"]["tags"])


def strikes(element: Element) -> bool:
    """Whether its own tag or class strikes out what it holds. Stored rules ask this."""
    return element.tag in STRUCK_TAGS or names_old_price(element.get("class", ""))


@lru_cache(maxsize=4096)
def names_old_price(classes: str) -> bool:
    old, box = _pattern("{struck.classes}"), _pattern("{struck.classes_of_boxes}")
    return any(old.search(name) and not box.search(name) for name in classes.split())


def is_struck(element: Element) -> bool:
    """Whether its figure is struck out, as a former price is: by itself, from around it or from within.

    A class further out counts only if its box has no other digits, as a whole record may be "old" too.
    """
    line = [element, *islice(element.iterancestors(), _STRIKING_REACH - 1)]
    if any(it.tag in STRUCK_TAGS or _pattern("{struck.styles}").search(it.get("style", "")) for it in line):
        return True
    near = (*line, *islice(element.iterdescendants(etree.Element), _STRIKING_REACH))
    return any(strikes(it) and (it is element or _digits(it) == _digits(element) != "") for it in near)


def _digits(element: Element) -> str:
    return "".join(filter(str.isdigit, "".join(element.itertext())))


@lru_cache(maxsize=4096)
def names_badge(classes: str) -> bool:
    return bool(_pattern("{badge.classes}").search(classes))


# Advert


def says_advert(text: str) -> bool:
    """Whether a text is an advert's badge, such as "Sponsored" or "Sponsored link"."""
    return bool(_pattern(r"{advert.words}(?:(?<=ed) \w+)?").fullmatch(text))


def names_advert(name: str) -> bool:
    """Whether a class, or an attribute's name or value, marks an advert."""
    return bool(_pattern(r"(?:^|[-_]){advert.words}(?:$|[-_\d])|{advert.classes}").search(name))


# Total


def has_total_word(text: str) -> bool:
    return bool(_pattern(r"(?<!\w){total.words}(?!\w)").search(text))


def is_total_label(text: str) -> bool:
    """Such as "Grand total:" or "Total (3 items)". "Total Recall" may be a name."""
    return bool(_pattern(r"\W*(?:{total.words_before}\W)?{total.words}\W*(?:[:(\d].*)?").fullmatch(text))


# Header and label

HEADING_TAGS: tuple[str, ...] = tuple(_WORDS["header"]["heading_tags"])
# Only labels are written in these. In the next, values are too.
NAMING_TAGS: tuple[str, ...] = tuple(_WORDS["label"]["tags"])
BOLD_TAGS: tuple[str, ...] = tuple(_WORDS["label"]["bold_tags"])
LABEL_TAGS = frozenset({*NAMING_TAGS, *BOLD_TAGS, *HEADING_TAGS} - {"h1"})
LABEL_ATTRIBUTES: tuple[str, ...] = tuple(_WORDS["label"]["attributes"])


def is_header_row(row: Element) -> bool:
    """Whether the markup of a ``tr`` says so. `Grid.header_rows` also reads the rows around it."""
    return row.getparent().tag == "thead" or (row.find("th") is not None and row.find("td") is None)


def marks_label(element: Element) -> bool:
    """Whether its tag or class is that of a label."""
    return element.tag in LABEL_TAGS or names_label(element.get("class", ""))


@lru_cache(maxsize=4096)
def names_label(classes: str) -> bool:
    return bool(_pattern("{label.classes}").search(classes))


# Hidden


def hides(element: Element) -> bool:
    """Whether its own attribute or inline style takes it off the page. Stored rules ask this."""
    style = element.get("style")
    return element.get("hidden") is not None or bool(style and _pattern("{hidden.styles}").search(style))


def is_invisible(element: Element) -> bool:
    """As `hides`, or it keeps its place and is not drawn."""
    return hides(element) or bool(_pattern("{hidden.invisible_styles}").search(element.get("style", "")))


def has_hiding_class(element: Element) -> bool:
    return _has_class(element, "{hidden.classes}") or is_for_screen_readers(element)


def is_for_screen_readers(element: Element) -> bool:
    return _has_class(element, "{hidden.screen_reader_classes}")


def _has_class(element: Element, template: str) -> bool:
    return any(map(_pattern(template).fullmatch, element.get("class", "").split()))


# Nothing found


def says_nothing_found(text: str, *, is_template: bool) -> bool:
    """A text that every page has `is_template`, whatever its numbers: only a count of 0 in it is news."""
    return len(text) <= _MAX_NOTICE_LENGTH and bool(
        _pattern("{nothing_found.counts_of_zero}").search(text)
        or (not is_template and _pattern("{nothing_found.phrases}").search(text))
    )


# Failure

_STATUSES = _any_of(rf"{it.value}\W+(?:error\W+)?(?:page )?{it.phrase}" for it in HTTPStatus if it >= 400)


def failures_in(text: str) -> list[str]:
    """The words in which it says that the site has failed, or turns the visitor away."""
    return _pattern("{failure.phrases}").findall(text.casefold())


def names_error_status(text: str) -> bool:
    """Whether it opens as the heading of a server's error page does, such as "403 Forbidden"."""
    return bool(_pattern(rf"(?:http |error |status )*(?:{_STATUSES}|page not found)").match(text.strip()))

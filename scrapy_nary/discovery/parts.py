"""The values in a text that holds several, such as ``2019 · 46,730 km · petrol``."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from statistics import fmean

from scrapy_nary.alignment.field import Field, FieldValue
from scrapy_nary.alignment.pieces import lined_up
from scrapy_nary.alignment.site import DATE
from scrapy_nary.alignment.texts import NEARLY_ALL
from scrapy_nary.discovery.distinct import shows_value
from scrapy_nary.page.kinds import LINK, is_placeholder, kind_of
from scrapy_nary.page.labels import as_label
from scrapy_nary.page.readings import flat_reader
from scrapy_nary.page.vocabulary import HEADING_TAGS, is_price

_MAX_LENGTH = 120
_LEAST_TEXTS = 3
_SIGN = r"\s?[·•|]\s?|\s[/»›]\s"
_MARK = rf"{_SIGN}|[,;]\s|\s[–—-]\s|\s?[()（）]\s?"
_DAY = rf"(?:{DATE}|\d\d?-\w{{3}}-\d{{4}})"
_MOMENT = re.compile(
    rf"{_DAY}(?:(?:T|,? )\d\d?(?::\d\d[\d:.Z+-]*(?: ?[ap]\.?m\.?| UTC)?| ?[ap]\.?m\.?))?"
    rf"|\w{{3}}, {_DAY} [\d:]+ (?:GMT|[+-]\d{{4}})",  # As in mail and feeds.
    re.I,
)
_SENTENCE = re.compile(r"\D.*\.")
# Each way to part a text, and whether what it gives is spare.
_SEPARATORS = {re.compile(_SIGN): False, re.compile(_MARK): True}
# Values that their form shows among other words, each with its label and whether it is spare.
_FORMS = {
    re.compile(rf"\b({_DAY}(?: \d\d:\d\d)?)"): ("date", False),
    re.compile(rf"\b[Bb]y:?\s(\D+?)(?:\s(?:on|in|at)\s|{_MARK}|\s{_DAY}|$)"): ("author", False),
    re.compile(rf"^{_DAY} \d\d:\d\d ([\d.]+[KMGT]?|-)$"): ("size", False),
    re.compile(rf"^(?!{_DAY})(?=(?:\S+ ){{2}})[^\d:]*\b(\d+(?:[.,]\d+| \d{{3}}\b)*)\D*$"): ("", True),
    re.compile(r"^[^\d:：]+[:：] ?(.+)"): ("", True),
    re.compile(r"^([^:：]+)$"): ("", True),
}


def parts_of(field: Field) -> Iterator[Field]:
    """Those that a weak sign parts are spare, and so are the parts of a title."""
    is_text = (
        field.reading in ("text", "own", "tail", "lead")
        and field.relation != "json"
        and not (field.first.parts or field.sources)
    )
    is_one_value = sum(map(_is_one_value, field.values)) > NEARLY_ALL * len(field.values)
    if is_text and fmean(map(len, field.values)) <= _MAX_LENGTH and not is_one_value:
        is_title = field.first.element.tag in ("a", *HEADING_TAGS) and field.reading != "tail"
        is_phrase = not (is_title or ":" in field.first.value or _SENTENCE.fullmatch(field.first.value))
        worded = _by_words(field) if is_phrase else ()
        for part in (it for it in (*_by_sign(field), *_by_form(field), *worded) if _is_new(it, field)):
            is_spare = part.is_spare or is_title
            yield replace(
                field,
                cells=part.cells,
                label=part.label,
                has_header=False,
                whole=field,
                is_piece=True,
                is_spare=is_spare,
            )


def _is_one_value(text: str) -> bool:
    """A price, an address, a date with or without its time, or a sign that there is none."""
    is_link = kind_of(text) == LINK and " " not in text
    return is_link or is_price(text) or is_placeholder(text) or bool(_MOMENT.fullmatch(text))


def _is_new(part: Field, whole: Field) -> bool:
    """Whether it varies, and is not just the whole text in nearly all the records."""
    same = sum(it.value.strip(" ·•|,") == whole.cells[number].value for number, it in part.cells.items())
    return len(part.values) > 1 and same < NEARLY_ALL * len(part.cells)


def _by_sign(field: Field) -> Iterator[Field]:
    for separator, is_spare in _SEPARATORS.items():
        pieces = {
            number: [cell._replace(value=it.strip()) for it in separator.split(cell.value) if shows_value(it)]
            for number, cell in field.cells.items()
        }
        if 2 * sum(len(it) > 1 and not _SENTENCE.fullmatch(it[-1].value) for it in pieces.values()) > len(
            pieces
        ):
            yield from (
                replace(it, is_spare=it.is_spare or is_spare) for it in lined_up(pieces, field.relation)
            )


def _by_form(field: Field) -> Iterator[Field]:
    """From the texts as they were before any cut, since what was cut may belong to the value."""
    read = flat_reader(field.reading)
    texts = {number: read(it.element) if field.regexp else it.value for number, it in field.cells.items()}
    for form, (label, is_spare) in _FORMS.items():
        found = {number: match[1].strip() for number, text in texts.items() if (match := form.search(text))}
        if len(found) >= NEARLY_ALL * len(texts):
            cells = {number: field.cells[number]._replace(value=it) for number, it in found.items()}
            yield Field(cells, field.relation, label, is_spare=is_spare)


def _by_words(field: Field) -> Iterator[Field]:
    """What stands between the words that nearly all the texts have, as in "Sold in May by Ann"."""
    read = flat_reader(field.reading)
    texts = {number: read(it.element).split() for number, it in field.cells.items()}
    distinct = set(map(tuple, texts.values()))
    uses = Counter(word for text in distinct for word in dict.fromkeys(text) if word.isalpha())
    steady = {word for word, count in uses.items() if count >= max(NEARLY_ALL * len(distinct), _LEAST_TEXTS)}
    found: dict[str, dict[int, FieldValue]] = defaultdict(dict)
    for number, words in texts.items() if steady else ():
        label = ""
        for is_steady, run in groupby(words, steady.__contains__):
            if is_steady:
                label = " ".join(run)
            elif shows_value(value := " ".join(run).strip(" ,;:·•|")):
                found[label].setdefault(number, field.cells[number]._replace(value=value))
    usual = {label: cells for label, cells in found.items() if len(cells) >= NEARLY_ALL * len(texts)}
    for label, cells in usual.items() if len(usual) > 1 else ():
        yield Field(cells, field.relation, as_label(label), is_spare=True)

"""What all the texts of a field have around their values: a label, a noun or punctuation."""

import calendar
import re
from collections.abc import Collection
from itertools import takewhile

from scrapy_nary.alignment.site import DATE, DURATION
from scrapy_nary.page.labels import as_label
from scrapy_nary.page.vocabulary import has_currency

_CALENDAR = frozenset({*calendar.month_name, *calendar.month_abbr, *calendar.day_name, *calendar.day_abbr})
_COUNT = re.compile(r"(\d+(?:[.,' ]\d{3})*|[\d.,]+ ?[kKmM]) ([^\W\d_]{4}\D*)")
_NOUN_STEM = 4  # Letters.
_OPENING = r"(?:[—–·•|:,;]\s?|-\s(?!\d))"
_CLOSING = r"(?:\s?[—–·•|:,;]|\s-)"


def cut(texts: Collection[str], label: str, *, is_loose: bool, is_title: bool) -> tuple[str, str]:
    """A regexp that leaves out the words which the texts share, and those words.

    A text that `is_loose` stands between elements, so a sign at its end only parts it from the next.
    Titles may start alike, as "Lamp 1" and "Lamp 2" do, and are whole all the same.
    """
    if lead := _lead(texts, label, is_title):
        start, end = re.escape(lead).replace(r"\ ", r"\s"), r"\)?" * lead.startswith("(")
        return rf"^(?:{start})?\s?(.+?){end}$", lead
    edge = rf"^{_OPENING}\S|\S{_CLOSING}$" if is_loose else rf"^{_OPENING}\S"
    if 2 * sum(bool(re.search(edge, it)) for it in texts) >= len(texts):
        return rf"^{_OPENING}*(.+?){_CLOSING}*$", ""
    if len(texts) < 2:
        return "", ""
    if all(re.fullmatch(r"\([^()]+\)", it) for it in texts):
        return r"^\(?([^()]+(?=\)$)|.+$)", ""
    nouns = [match[2] if (match := _COUNT.fullmatch(it)) else "" for it in texts]
    if len(stem := _common_start(nouns)[:_NOUN_STEM]) == _NOUN_STEM and not DURATION.match(nouns[0]):
        return rf"^(.+?)(?:\s{re.escape(stem)}\D*)?$", max(nouns)
    return "", ""


def _lead(texts: Collection[str], label: str, is_title: bool) -> str:
    """The label that the texts start with. Without a colon, a few may start alike by chance."""
    common = _common_start(texts)
    if colon := re.match(r".{0,60}?[^\W\d_] ?[:：](?![/:])", common):
        is_label = len(texts) > 1 or as_label(colon[0]) == label
        return colon[0] if is_label and re.search("[ ：]", max(texts, key=len)) else ""
    lead = common[: max(map(common.rfind, " #")) + 1]
    rests = [it.removeprefix(lead) for it in texts]
    is_label = lead.strip() == label or all(it[:1].isdigit() for it in rests)
    is_value = has_currency(lead) or lead.strip(",. ") in _CALENDAR or all(re.match(DATE, it) for it in texts)
    is_words = re.fullmatch(r"\D*[^\W\d_]{2}\D*", lead)
    return lead.strip() if is_label and is_words and len(texts) > 1 and not (is_value or is_title) else ""


def _common_start(texts: Collection[str]) -> str:
    pairs = zip(min(texts), max(texts), strict=False)
    return "".join(one for one, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))

"""What all the texts of a field have around their values: a label, a noun or punctuation."""

import re
from collections.abc import Collection
from itertools import takewhile

from scrapy_nary.alignment.site import DURATION

_MONTH = re.compile(
    r"\b(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|(?:nov|dec)(?:ember)?|(?:mon|tues|wednes|thurs|fri|satur|sun)day)\W+$",
    re.IGNORECASE,
)
_DAY_AND_YEAR = re.compile(r"\d\d?(?:st|nd|rd|th)?,? \d{4}\b")
_COUNT = re.compile(r"(\d+(?:[.,' ]\d{3})*|[\d.,]+ ?(?:[kKmM]|тыс|млн|mil|Mio|Tsd|tys)\.?) ([^\W\d_]{4}\D*)")
_DAY = re.compile(r"(?:\d\d?\.? ?([^\W\d]{3,})|([^\W\d]{3,}) ?\d\d?)(?P<year>\.?,? ?(?:19|20)\d\d)?")
_NAME_LENGTH = 60
_BY_CHANCE = 7  # So many names may start with one word.
_OPENING = r"(?:[—–·•|:,;]\s?|-\s(?!\d))"
_CLOSING = r"(?:\s?[—–·•|:,;]|\s-)"


def cut(texts: set[str], label: str, *, is_loose: bool) -> tuple[str, str]:
    """A regexp that leaves out the words which the texts share, and those words.

    A text that `is_loose` stands between elements, so a sign at its end only parts it from the next.
    """
    is_labelled = label and all(it.startswith(f"{label}: ") for it in texts)
    if lead := f"{label}:" if is_labelled else _lead(texts, label).strip() if len(texts) > 1 else "":
        closing = {"(": r"\)?", "[": r"\]?"}.get(lead[0], "")
        start = re.escape(lead).replace(r"\ ", r"\s")
        return rf"^(?:{start})?\s?(.+?){closing}$" if closing else rf"^(?:{start})?\s?(.+)$", lead
    if (len(texts) > 1 or is_loose) and all(re.match(rf"{_OPENING}\S", it) for it in texts):
        return rf"^{_OPENING}?(.+?){_CLOSING}*$", ""
    if len(texts) < 2:
        return "", ""
    if is_loose and 2 * sum(bool(re.search(rf"\S{_CLOSING}$", it)) for it in texts) > len(texts):
        return rf"^{_OPENING}?(.+?){_CLOSING}*$", ""
    if all(re.fullmatch(r"\([^()]+\)", it) for it in texts):
        return r"^\(?([^()]+(?=\)$)|.+$)", ""
    if any(it.startswith(": ") for it in texts):
        return r"^(?::\s)?(.+)$", ""
    counts = list(map(_COUNT.fullmatch, texts))
    nouns = [it[2] for it in counts if it]
    if all(counts) and len(stem := _common_start(nouns)) > 3 and not DURATION.match(stem):
        return rf"^(.+?)(?:\s{re.escape(stem[:4])}\D*)?$", max(nouns)
    return "", ""


def _lead(texts: set[str], label: str) -> str:
    """The label that the texts start with. Without a colon, a few may start alike by chance."""
    if not any(map(str.isalpha, common := _common_start(texts))):
        return ""
    if (colon := re.search(r"[^\W\d_] ?[:：](?![/:])", common)) and colon.start() < 60:
        return common[: colon.end()] if " " in max(texts, key=len) else ""
    lead = common[: common.rfind(" ") + 1]
    lead += "#" * common.startswith("#", len(lead))
    are_figures = all(text[len(lead) :][:1].isdigit() for text in texts)
    is_currency = len(lead) == 4 and lead.isupper()
    are_names = (
        len(texts) > _BY_CHANCE and label in ("", lead.strip()) and max(map(len, texts)) < _NAME_LENGTH
    )
    is_label = not any(map(str.isdigit, lead)) and (are_names or (are_figures and len(lead) > 4))
    is_month = _MONTH.search(lead) or all(_DAY_AND_YEAR.match(text, len(lead)) for text in texts)
    return lead if is_label and not (is_currency or is_month) else ""


def _common_start(texts: Collection[str]) -> str:
    pairs = zip(min(texts), max(texts), strict=False)
    return "".join(one for one, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def is_day(text: str) -> bool:
    """Whether it is only a date, even one whose parts run together."""
    match = _DAY.fullmatch(text)
    return bool(match and (match["year"] or _MONTH.search(f"{match[1] or match[2]} ")))

"""Values that the new pages cut short with an ellipsis, though the old ones had them whole."""

from collections.abc import Sequence
from itertools import chain, islice

from scrapy_nary.page.kinds import before_ellipsis
from scrapy_nary.page.text import squeeze
from scrapy_nary.repair.candidates import TextCandidate
from scrapy_nary.repair.columns import RepairColumn
from scrapy_nary.repair.drafts import DraftRecord

_SLACK = 1.2  # Texts that are cut at one limit differ in length, as they end with a whole word.
_NEAR = 3
_TOOLTIPS = ("title", "aria-label", "data-title")


def shortened(target: RepairColumn, records: Sequence[DraftRecord]) -> dict[TextCandidate, str]:
    """Those of the column's texts that are newly cut short, each with its whole copy on the page, or "".

    An ellipsis may be the author's. It is the site's if a known value goes on from there, or if no value is
    much longer now, as some were before.
    """
    candidates = [it for record in records for it in record.cells.get(target, ())]
    old = {*target.known_items, *target.old_values}
    cut = [it for it in candidates if before_ellipsis(it.value) and it.value not in old]
    if not cut:
        return {}
    known = {it: [whole for whole in old if _goes_on(whole, it.value)] for it in cut}
    limit = _SLACK * max(len(it.value) for it in cut)
    has_limit = all(len(it.value) <= limit for it in candidates) and limit < target.column.values.longest
    if not (has_limit or any(known.values())):
        return {}
    return {it: _whole_copy(it, known[it]) for it in cut}


def _goes_on(whole: str, cut: str) -> bool:
    start, text = squeeze(before_ellipsis(cut)), squeeze(whole)
    is_longer = text.startswith(start) and any(map(str.isalnum, text[len(start) :]))
    return is_longer and not text.startswith(squeeze(cut)) and not before_ellipsis(whole)


def _whole_copy(candidate: TextCandidate, known: Sequence[str]) -> str:
    """Its tooltip, or a known value that the page has. Other texts that begin alike may have more words."""
    element = candidate.place.element
    near = chain(islice(element.iter("*"), _NEAR), islice(element.iterancestors(), _NEAR))
    tooltips = (" ".join(it.get(name, "").split()) for it in near for name in _TOOLTIPS)
    copies = [it for it in known if any(it in text for text in candidate.page.texts)]
    found = set(copies) or {it for it in tooltips if _goes_on(it, candidate.value)}
    return found.pop() if len(found) == 1 else ""

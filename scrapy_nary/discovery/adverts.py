"""Adverts that stand among the records, in their markup."""

import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from scrapy_nary.alignment.fields import Field
from scrapy_nary.alignment.records import RecordSet
from scrapy_nary.alignment.site import Site

_BADGE = re.compile(
    r"ads?|advert(?:isement)?|sponsored(?: \w+)?|promoted|anzeige|werbung|gesponsert|publicité|sponsorisé"
    r"|publicidade?|patrocinado|anuncio|pubblicità|sponsorizzato|advertentie|reklama?|annons|реклама|広告|广告|광고",
    re.IGNORECASE,
)
_MOST_FIELDS = 0.7


def advert_badges(site: Site, records: RecordSet, columns: Sequence[Field]) -> set[str]:
    """The words that mark adverts. A paid place for one of the site's own records is no advert."""
    if records.layout != "list":
        return set()
    marked: dict[str, list[int]] = {}
    for number, record in enumerate(records.records):
        for text in set(filter(_BADGE.fullmatch, site.texts(record.seed)[:60])):
            marked.setdefault(text, []).append(number)
    count = len(records.records)
    usual = [it for it in columns if len(it.cells) > 0.6 * count and it.relation == "inside"]
    return {
        badge
        for badge, numbers in marked.items()
        if 3 * len(numbers) < count and all(_is_foreign(number, usual) for number in numbers)
    }


def _is_foreign(number: int, usual: Sequence[Field]) -> bool:
    """Whether a record lacks much of what the others have, or alone leads to another site."""
    if sum(number in it.cells for it in usual) < _MOST_FIELDS * len(usual):
        return True
    for field in usual:
        if field.reading == "@href" and number in field.cells:
            host = _host(field.cells[number].value)
            others = [it for it in map(_host, field.values) if it != host]
            return len(set(others)) == 1 and 2 * len(others) > len(field.values)
    return False


def _host(link: str) -> str:
    try:
        return urlsplit(link).netloc
    except ValueError:
        return ""

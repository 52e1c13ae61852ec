"""With one labelled row a page: is the page one record, or a list?"""

from scrapy_nary.learning.alignment import Hypothesis
from scrapy_nary.learning.cascades import Attempt
from scrapy_nary.learning.study import Study

_MAX_RECORD_SIZE = 80


def may_be_record(hypothesis: Hypothesis) -> bool:
    return not any(seed.tag in ("title", "meta", "script") for seed in hypothesis.seeds.values())


def is_list(study: Study, attempt: Attempt) -> bool:
    """Whether the look-alikes are records in their own right."""
    columns = range(len(study.columns))
    pages = {page: records for page, records in attempt.outcome.records.items() if page.rows}
    varying = max(
        sum(len({hit[1] for record in records if (hit := record.hits[n])}) > 1 for n in columns)
        for records in pages.values()
    )
    if varying < min(2, len(columns)) or min(map(len, pages.values())) < 2:
        return False
    places = {
        (len(records), records.index(attempt.outcome.matched[page.rows[0]]))
        for page, records in pages.items()
    }
    count, place = next(iter(places))
    is_fixed_field = len(pages) > 1 and len(places) == 1 and (place > 0 or count <= 3)
    is_clicked = any(row.label.pins for row in study.sample)
    return study.labels == "partial" or is_clicked or not is_fixed_field or varying > 2


def is_compact(attempt: Attempt) -> bool:
    """Whether the one record of each page is small enough for a page to list many."""
    for row, record in attempt.outcome.matched.items():
        top, index = record.seed, row.page.index
        for hit in filter(None, record.hits):
            top = None if top is None or hit[1].tag == "h1" else index.common_ancestor(top, hit[1])
        if top is None or top.tag == "html" or index.size(top) > _MAX_RECORD_SIZE:
            return False
    return True


def may_repeat(hypothesis: Hypothesis) -> bool:
    """An element around the only record may as well be the list, unless it is a row or an item."""
    return not hypothesis.lifted or all(seed.tag in ("tr", "li") for seed in hypothesis.seeds.values())

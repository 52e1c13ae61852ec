"""`<paginate distinct>`: the records that a list shows again, as a forum does its announcements."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from lxml.etree import iselement

from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.steps.repeated_page import record_text
from scrapy_nary.flow.steps.wrapper_records import record_parts
from scrapy_nary.flow.task_run import TaskRun
from scrapy_nary.flow.tasks import Count, digest


def leave_out_repeats(run: TaskRun, scope: Scope, chain: str, records: Sequence[Any]) -> None:
    """Those with the values and the links of one on an earlier page. With no link, they may be twins."""
    parts = {
        id(row): some
        for (path, _), found in scope.fetched.extracted.items()
        for row, some in zip(found.rows, record_parts(run, path, found), strict=True)
    }
    repeats, known = Counter[str](), scope.page.read_before or Counter()
    for record in records:
        elements = [record] if iselement(record) else parts.get(id(record), ())
        text, links = record_text(record), [link.get("href") for it in elements for link in it.iter("a")]
        if any(links) and not run.crawl.memory.claim(digest(chain, text, links), str(scope.number)):
            repeats[text] += 1
    run.events += [Count("paging/repeats")] * (repeats - known).total()
    scope.page.read_before = repeats | known

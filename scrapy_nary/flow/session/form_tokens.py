"""The hidden fields of a form that was filled in in another session than the one that sends it.

Its task holds, under ``tokens``: the `login`, the `names` of the fields, and the `page` that shows them.
"""

import re
from dataclasses import replace
from typing import Any

from lxml import etree

from scrapy_nary.flow.task_run import TaskRun
from scrapy_nary.flow.tasks import TaskRequest, request_to_data
from scrapy_nary.flow.web.requests import parameter
from scrapy_nary.flow.web.response import FetchedPage

_HIDDEN = etree.XPath("//input[@name][translate(@type, 'HIDEN', 'hiden') = 'hidden']")
# Not every name with "token" in it: a page_token is a cursor.
_TOKEN = re.compile(r"[cx]srf|authenticity|verification|nonce|sesskey|^_*(?:form_?)?token$", re.IGNORECASE)


def hidden_fields(page: FetchedPage) -> dict[str, str]:
    """Those that belong to the whole page. One that differs from form to form may say which row is meant."""
    values: dict[str, list[str]] = {}
    for field in _HIDDEN(page.document.root) if page.kind == "HTML" else ():
        values.setdefault(field.get("name"), []).append(field.get("value", ""))
    return {name: found[0] for name, found in values.items() if len(set(found)) == 1 or _TOKEN.search(name)}


def noted(run: TaskRun, page: FetchedPage, request: TaskRequest) -> dict[str, Any]:
    """What the task of a form or a next page must hold, so that its tokens can be read again."""
    if request.method == "GET" and not any(map(_TOKEN.search, re.findall(r"[?&]([^=&]+)=", request.url))):
        return {}
    shown = [name for name, value in hidden_fields(page).items() if parameter(request, name) == value]
    earlier = run.task.state.get("tokens")
    reload = page.reload
    if reload and not (earlier and any(parameter(reload, name) for name in earlier["names"])):
        source, names = request_to_data(reload), shown
    elif earlier:  # Only tokens, and what was handed on unchanged, are also on the page of the earlier form.
        kept = (
            name for name in earlier["names"] if parameter(request, name) == parameter(page.request, name)
        )
        source, names = earlier["page"], sorted({*kept, *filter(_TOKEN.search, shown)})
    else:
        return {}
    names = [name for name in names if request.method != "GET" or _TOKEN.search(name)]
    return {"tokens": {"login": run.crawl.login, "names": names, "page": source}} if names else {}


def without_tokens(request: TaskRequest) -> TaskRequest:
    return replace(request, fields=tuple(pair for pair in request.fields if not _TOKEN.search(pair[0])))

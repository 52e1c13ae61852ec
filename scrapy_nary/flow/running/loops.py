"""`<for-each>`."""

from collections.abc import Iterator
from typing import Any

from lxml.etree import iselement

from scrapy_nary.errors import TableError
from scrapy_nary.flow import nodes
from scrapy_nary.flow.expressions.jmespaths import JmesPath
from scrapy_nary.flow.expressions.ranges import Range
from scrapy_nary.flow.expressions.templates import Template
from scrapy_nary.flow.expressions.variables import as_text
from scrapy_nary.flow.expressions.watch_lists import WatchList
from scrapy_nary.flow.expressions.xpaths import XPath
from scrapy_nary.flow.faults import StepError
from scrapy_nary.flow.running import misses
from scrapy_nary.flow.running.rows import widen
from scrapy_nary.flow.running.run import BATCH, Run
from scrapy_nary.flow.running.scope import Scope
from scrapy_nary.flow.running.values import json_matches, markup, plain, xpath_matches
from scrapy_nary.flow.tasks import Count

# A loop that needs its page goes on by fetching the page again, so it does that less often.
_BATCH_WITH_PAGE = 10 * BATCH


def for_each(run: Run, step: nodes.ForEach, scope: Scope) -> None:
    if isinstance(step.over, Range | WatchList):
        go_on(run, step, scope, 0)
        return
    found = matches(run, step, scope)
    if not found and isinstance(step.over, XPath) and not step.source:
        misses.explain(run, step, step.over, scope)
    if isinstance(step.over, JmesPath):
        for item in step.items_from_alias:  # A key that only some of the objects have is a column of all.
            widen(run, item, scope, (key for match, _ in found if isinstance(match, dict) for key in match))
    for match, inner in found:
        run.steps(step.children, inner.bind(step.alias, held(match)) if step.alias else inner)


def matches(run: Run, step: nodes.ForEach, scope: Scope) -> list[tuple[Any, Scope]]:
    """Each match, with the scope that has it as its context."""
    over = step.over
    if isinstance(over, XPath):
        places = markup(step.source, scope) if step.source else [scope]
        return [(node, scope.at(node)) for place in places for node in _nodes(over, place)]
    if isinstance(over, JmesPath):
        return [(data, scope._replace(data=data)) for data in json_matches(over, step.source, scope)]
    if isinstance(over, nodes.Learnt):
        return [(row, scope) for row in run.wrapper_rows(over, scope)]
    if isinstance(over, Template):
        value = over.value(scope)
        words = value if isinstance(value, list) else map(str.strip, as_text(value).split(","))
        return [(word, scope) for word in words if word not in (None, "")]
    return []


def _nodes(xpath: XPath, scope: Scope) -> list[Any]:
    found = scope.xpath(xpath, placed=True)
    if not isinstance(found, list):
        return [as_text(value) for value in xpath_matches(found) if value not in ("", False)]
    return [
        node.text or "" if iselement(node) and not isinstance(node.tag, str) else node
        for node in found
        if iselement(node) or (isinstance(node, str) and not node.isspace())
    ]


def held(match: Any) -> Any:
    """What `as` holds."""
    if iselement(match):
        is_link = match.tag in ("a", "area", "link") and "href" in match.attrib
        return match.get("href").strip() or None if is_link else plain(match)
    return " ".join(match.split()) or None if hasattr(match, "getparent") else match


def go_on(run: Run, step: nodes.ForEach, scope: Scope, start: int) -> None:
    """Run a long loop from `start` for a while, and leave a task for the rest."""
    needs_reply = run.crawl.needs[step.address].reply
    request = scope.reply.reload if needs_reply and scope.page.kind != "absent" else None
    can_pause = not needs_reply or (request is not None and scope.is_whole_page)
    for position, value in _entries(run, step, scope, start):
        spent = run.entries_left <= (BATCH - _BATCH_WITH_PAGE if needs_reply else 0)
        if spent and can_pause and position > start:
            run.events.append(run.make_task(step, scope, request, {"position": position}))
            return
        run.entries_left -= 1
        run.steps(step.children, scope.bind(step.alias, value))


def _entries(run: Run, step: nodes.ForEach, scope: Scope, start: int) -> Iterator[tuple[int, Any]]:
    if isinstance(step.over, WatchList):
        try:
            yield from step.over.entries(start)
        except TableError as error:
            raise StepError(f"the list is not read past {error}") from error
    elif isinstance(step.over, Range) and step.over.bounds.is_whole(scope):
        yield from step.over.series(scope, scope.constants.started.date()).entries(start)
    else:
        run.events.append(Count("null_ranges"))

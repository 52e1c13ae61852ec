"""What a `<for-each>` or an `<extract>` goes over on a page."""

from dataclasses import replace
from typing import Any

from lxml.etree import iselement

from scrapy_nary.errors import PageError
from scrapy_nary.flow import nodes
from scrapy_nary.flow.analysis import on_same_page, reads_page
from scrapy_nary.flow.errors import StepError, shown
from scrapy_nary.flow.expressions.jmespath import JmesPath
from scrapy_nary.flow.expressions.query import Query
from scrapy_nary.flow.expressions.template import Template
from scrapy_nary.flow.expressions.variables import as_text
from scrapy_nary.flow.expressions.xpath import XPath
from scrapy_nary.flow.scope import Records, Scope, raw_text
from scrapy_nary.flow.steps.values import json_matches, markup, plain, xpath_matches
from scrapy_nary.flow.steps.wrapper_records import listed, record_parts
from scrapy_nary.flow.task_run import TaskRun
from scrapy_nary.flow.tasks import Extracted
from scrapy_nary.flow.web.markup import in_its_place, parse_source
from scrapy_nary.flow.web.response import FetchedPage
from scrapy_nary.page.document import Document


def matches(run: TaskRun, step: nodes.Loop, scope: Scope) -> list[tuple[Any, Scope]]:
    """Each match, with the scope that has it as its context."""
    over = step.over
    if isinstance(over, XPath):
        places = markup(step.source, scope) if step.source else [scope]
        return [(node, scope.at(node)) for place in places for node in _nodes(over, place)]
    if isinstance(over, JmesPath):
        return [(data, scope._replace(data=data)) for data in json_matches(over, step.source, scope)]
    if isinstance(over, nodes.WrapperFile):
        return wrapper_matches(run, step, over, scope)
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


def wrapper_rows(wrapper_file: nodes.WrapperFile, source: Query | None, scope: Scope) -> list[dict[str, Any]]:
    return [row for part in _extracted_from(wrapper_file, source, scope) for row in part.rows]


def wrapper_matches(
    run: TaskRun, step: nodes.Loop | nodes.Extract, wrapper_file: nodes.WrapperFile, scope: Scope
) -> list[tuple[dict[str, Any], Scope]]:
    """Each row. Its record is the context, if any step below reads one."""
    found = _extracted_from(wrapper_file, step.source, scope)
    if not any(map(reads_page, on_same_page(step.children))):
        return [(row, scope) for part in found for row in part.rows]
    parts = [it for part in found for it in record_parts(run, wrapper_file.path, part)]
    records = Records({it[0]: it for it in parts}, listed(parts), {})
    rows = (row for part in found for row in part.rows)
    return [(row, scope.at(it[0])._replace(records=records)) for row, it in zip(rows, parts, strict=True)]


def _extracted_from(wrapper_file: nodes.WrapperFile, source: Query | None, scope: Scope) -> list[Extracted]:
    """The page, or each piece of HTML that `source` selects."""
    if source is None and scope.page.kind == "JSON":
        raise StepError('the reply is JSON, which has no elements; for HTML inside it, add source="KEY"')
    is_whole = source is None and not _is_bare_reply(scope.fetched)
    found = scope.page.extracted if isinstance(scope.page, FetchedPage) else {}
    texts = map(_fragment, scope.select(source)) if source else [] if is_whole else [scope.fetched.text]
    keys = [(wrapper_file.path, text) for text in ([""] if is_whole else filter(str.strip, texts))]
    for key in keys:
        if key not in found:
            found[key] = _extracted(wrapper_file, key[1], scope)
    return [found[key] for key in keys]


def _is_bare_reply(page: FetchedPage) -> bool:
    """The start of the body tells, so that a whole page is not decoded for this."""
    from scrapy_nary.wrapper.fragments import lacks_parent  # A flow with no wrapper does not load them.

    return page.kind in ("HTML", "text") and lacks_parent(page.response.body[:1024].decode("latin-1"))


def _extracted(wrapper_file: nodes.WrapperFile, fragment: str, scope: Scope) -> Extracted:
    from scrapy_nary.wrapper.fragments import read_fragment

    def parse(whole: str) -> Document:
        return replace(parse_source(whole, scope.page.url or "the source"), url=scope.page.base)

    wrapper = wrapper_file.wrapper
    try:
        if fragment:
            return Extracted(wrapper, *read_fragment(wrapper, fragment, parse))
        return Extracted(wrapper, scope.fetched.document, wrapper.extract(scope.fetched.document, warn=False))
    except PageError as error:
        raise StepError(str(error)) from error


def _fragment(match: Any) -> str:
    if iselement(match):
        is_text = (
            match.tag == "script"
            or not isinstance(match.tag, str)
            or (not len(match) and "<" in raw_text(match))
        )
        return raw_text(match) if is_text else in_its_place(match)
    if not isinstance(match, str | bool):
        raise StepError(f"source= gives {shown(as_text(match))}; select the text that holds the HTML")
    return match if isinstance(match, str) else ""

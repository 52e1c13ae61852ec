"""What a page holds for the steps of a `<paginate>`, to tell whether an earlier page held the same.

Whole pages cannot be compared, since they carry clocks and tokens.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from lxml import etree

from scrapy_nary.flow import nodes
from scrapy_nary.flow.analysis import is_over_page, on_same_page
from scrapy_nary.flow.faults import StepError
from scrapy_nary.flow.running import control, discovery, loops
from scrapy_nary.flow.running.run import Run
from scrapy_nary.flow.running.scope import Scope
from scrapy_nary.flow.running.values import value_of
from scrapy_nary.flow.tasks import digest

_TEXTS = etree.XPath("descendant::text()[not(parent::script or parent::style)]", smart_strings=False)
_IDENTIFYING = re.compile(r"href|src|alt|data-.*id")
_CLOCKS = re.compile(r"\d:\d\d[:.\d]*|\d{9}[.\d]*|\d\.\d{3,}")
_PAGE_PART = re.compile(r"(?:/page)?/\d{1,9}/?$|/$")
_NO_DIGITS = str.maketrans("", "", "0123456789")


def signatures(run: Run, step: nodes.Paginate, scope: Scope) -> list[str]:
    """A page is a repeat if it shares one of these with another. There are none if it has no records."""
    probe = _Probe(Run(run.crawl, run.task))
    probe.steps(step.children, scope)
    has_records = looks_for_records(step)
    if has_records and not probe.records:
        return []
    found = probe.records or probe.values or [_CLOCKS.sub("", _whole_page(scope))]
    # Links in a record often say which page they are on.
    own_parameter = re.escape(step.param.text(scope)) if step.param else "page"
    texts = sorted(re.sub(rf"[?&]{own_parameter}=\d+", "", "\0".join(found)).split("\0"))
    if (step.counts and has_records) or scope.page.kind != "HTML":
        return [digest(texts)]
    # Chapters that link one to the next may share a heading. A repeat also shares its words, or its path.
    words = "".join(_TEXTS(scope.reply.document.root)).translate(_NO_DIGITS)
    path = _PAGE_PART.sub("", (scope.page.url or "").partition("?")[0])
    return [digest(texts, words), digest(texts, path)] if has_records else [digest(texts, words)]


def looks_for_records(step: nodes.Paginate) -> bool:
    return any(map(_finds_records, on_same_page(step.children)))


def _finds_records(step: nodes.Step) -> bool:
    return (
        is_over_page(step)
        if isinstance(step, nodes.ForEach)
        else isinstance(step, nodes.Extract | nodes.Follow)
    )


def _only_leads_to_records(step: nodes.ForEach) -> bool:
    inner = [child for child in step.children if not isinstance(child, nodes.Value | nodes.Log)]
    return bool(inner) and all(map(_finds_records, inner))


def _whole_page(scope: Scope) -> str:
    return scope.reply.text if scope.page.kind in ("JSON", "text") else _text(scope.reply.document.root)


def _text(match: Any) -> str:
    """An element is told by its text and by what it links to, or else by all of its attributes."""
    if not etree.iselement(match):
        return str(match)
    attributes = [pair for element in match.iter(etree.Element) for pair in element.items()]
    links = [value for name, value in attributes if _IDENTIFYING.fullmatch(name)]
    text = "".join(_TEXTS(match)).strip() or (match.text or "").strip()
    return " ".join([text, *links]) if text or links else str(attributes)


class _Probe:
    """Goes through steps as they would run on the page, but only looks. What it reports is dropped."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self.records: list[str] = []
        self.values: list[str] = []

    def steps(self, steps: Iterable[nodes.Step], scope: Scope) -> None:
        for step in steps:
            if isinstance(step, nodes.Value):
                value = value_of(self._run, step, scope)
                scope = scope.bind(step.name if step.binds else None, value)
                self.values += [repr(value)] if step.reads_page else []
                continue
            try:
                for match in self._matches(step, scope):
                    self.records.append(_text(match))
            except StepError:  # The page must run, so that this is reported.
                self.records.append("failed")

    def _matches(self, step: nodes.Step, scope: Scope) -> Iterator[Any]:
        if isinstance(step, nodes.Extract) and step.learnt:
            yield from self._run.wrapper_rows(step.learnt, scope)
        elif isinstance(step, nodes.Follow):
            yield from discovery.links(step, scope)
        elif isinstance(step, nodes.ForEach):
            found = loops.matches(self._run, step, scope)
            # A lone match around the records, such as their table, is there on an empty page too.
            if is_over_page(step) and not (len(found) == 1 and _only_leads_to_records(step)):
                yield from (match for match, _ in found)
                return
            for match, inner in found:
                self.steps(step.children, inner.bind(step.alias, loops.held(match)))
        elif isinstance(step, nodes.Choose | nodes.Branch):
            if branch := control.taken(step, scope):
                self.steps(branch.children, scope)
        elif isinstance(step, nodes.Item | nodes.Once | nodes.Paginate):
            self.steps(step.children, scope)

"""What a page holds for the steps of a `<paginate>`, to tell whether an earlier page held the same.

Whole pages cannot be compared, since they carry clocks and tokens.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from lxml import etree
from lxml.etree import iselement

from scrapy_nary.flow import nodes
from scrapy_nary.flow.analysis import is_over_page, on_same_page
from scrapy_nary.flow.faults import StepError
from scrapy_nary.flow.running import control, discovery, loops
from scrapy_nary.flow.running.run import Run
from scrapy_nary.flow.running.scope import Scope
from scrapy_nary.flow.running.values import value_of
from scrapy_nary.flow.tasks import digest

_IDENTIFYING = etree.XPath(
    ".//text()[not(parent::script or parent::style)] | .//@href | .//@src | .//@alt | .//option/@value"
    " | .//@*[starts-with(name(), 'data-') and substring(name(), string-length(name()) - 1) = 'id']",
    smart_strings=False,
)
_ATTRIBUTES = etree.XPath(".//@*", smart_strings=False)
_WORDS = etree.XPath("//body//text()[not(parent::script or parent::style)]", smart_strings=False)
_CLOCKS = re.compile(r"\d+:\d\d[:.\d]*|\d{9}[.\d]*|\d+\.\d{3,}")
_NO_DIGITS = str.maketrans("", "", "0123456789")


def signature(run: Run, step: nodes.Paginate, scope: Scope) -> str | None:
    """A digest of the page's records, or None if steps look for records and find none."""
    probe = _Probe(Run(run.crawl, run.task))
    probe.steps(step.children, scope)
    has_records = any(map(_finds_records, on_same_page(step.children)))
    if has_records and not probe.records:
        return None
    found = probe.records or probe.values or [_CLOCKS.sub("", _whole_page(scope))]
    # Links in a record often say which page they are on.
    own_parameter = re.escape(step.param.text(scope)) if step.param else "page"
    texts = sorted(re.sub(rf"[?&]{own_parameter}=\d+", "", text) for text in found)
    if (step.counts and has_records) or scope.page.kind != "HTML":
        return digest(texts)
    # Pages that a site links one to the next may well share a value or a heading.
    return digest(texts, "".join(_WORDS(scope.reply.document.root)).translate(_NO_DIGITS))


def _finds_records(step: nodes.Step) -> bool:
    return isinstance(step, nodes.Extract | nodes.Follow) or (
        isinstance(step, nodes.ForEach) and is_over_page(step)
    )


def _whole_page(scope: Scope) -> str:
    return scope.reply.text if scope.page.kind in ("JSON", "text") else _text(scope.reply.document.root)


def _text(match: Any) -> str:
    if iselement(match):
        return "".join(_IDENTIFYING(match)).strip() or " ".join(_ATTRIBUTES(match))
    return str(match)


class _Probe:
    """Goes through steps as they would run on the page, but only looks. What it reports is dropped."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self.records: list[str] = []
        self.values: list[str] = []

    def steps(self, steps: Iterable[nodes.Step], scope: Scope) -> None:
        for step in steps:
            if isinstance(step, nodes.Value):
                scope = scope.bind(
                    step.name if step.binds else None, value := value_of(self._run, step, scope)
                )
                self.values += [repr(value)] * step.reads_page
                continue
            try:
                self.records += map(_text, self._matches(step, scope))
            except StepError:  # The page must run, so that this is reported.
                self.records.append("failed")

    def _matches(self, step: nodes.Step, scope: Scope) -> Iterator[Any]:
        if isinstance(step, nodes.Extract) and step.learnt:
            yield from self._run.wrapper_rows(step.learnt, scope)
        elif isinstance(step, nodes.Follow):
            yield from discovery.links(step, scope)
        elif isinstance(step, nodes.ForEach):
            for match, inner in loops.matches(self._run, step, scope):
                if is_over_page(step):
                    yield match
                else:
                    self.steps(step.children, inner.bind(step.alias, match))
        elif isinstance(step, nodes.Choose | nodes.Branch):
            if branch := control.taken(step, scope):
                self.steps(branch.children, scope)
        elif isinstance(step, nodes.Item | nodes.Once | nodes.Paginate):
            self.steps(step.children, scope)

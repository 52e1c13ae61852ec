"""Going through steps as they would run on a page, only to see what they find."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from scrapy_nary.flow import nodes
from scrapy_nary.flow.analysis import finds_records, is_over_page, reads_page
from scrapy_nary.flow.errors import StepError, WrongPage
from scrapy_nary.flow.expressions.xpath import XPath
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.steps import choose, expect, follow, form
from scrapy_nary.flow.steps.loop_matches import held, matches, wrapper_rows
from scrapy_nary.flow.steps.nested import column_value
from scrapy_nary.flow.steps.values import value_of
from scrapy_nary.flow.task_run import TaskRun
from scrapy_nary.flow.trace import Trace

_ONLY_TAGS = re.compile(r"[\w\s/>,|:()*]*|\.")


class Probe:
    """What the steps report is dropped. A false `<expect>` raises WrongPage.

    `values` are those read outside the records, and `listed` the matches of nested lists there.
    `filled` and `missed` name value steps and wrappers' columns.
    `is_recognised`: a condition holds on the page, or it has the form that the flow fills in.
    `is_expected`: the flow's own `<expect>` has passed it. `is_specific`: something was found that a notice
    is unlikely to have by chance, as it may have an ``h1`` or an ``li``.
    If it `is_deep`, its `records` are those inside any groups.
    """

    def __init__(
        self, run: TaskRun, steps: Iterable[nodes.Step], scope: Scope, *, is_deep: bool = False
    ) -> None:
        self._run, self._is_deep = TaskRun(run.crawl, run.task), is_deep
        self._run.trace = Trace()
        self.records: list[Any] = []
        self.row_records: list[Any] = []
        self.values: list[Any] = []
        self._single: list[tuple[XPath, Scope]] = []
        self.listed: list[Any] = []
        self.filled: set[str] = set()
        self.missed: set[str] = set()
        self.seeks_records = self.is_recognised = self.is_expected = self.has_failed = self.is_specific = (
            False
        )
        self._steps(steps, scope)

    @property
    def is_empty(self) -> bool:
        """Whether the steps looked for something, and found none of it."""
        if self.records or self.is_recognised:
            return False
        return self.seeks_records or (bool(self.missed or self.has_failed) and not self.filled)

    @property
    def has_rivals(self) -> bool:
        """Whether there are several records, or several matches where a step takes only the first."""
        found = (self.records, *(scope.xpath(xpath) for xpath, scope in self._single))
        return any(isinstance(it, list) and len(it) > 1 for it in found)

    def _steps(self, steps: Iterable[nodes.Step], scope: Scope) -> None:
        for step in steps:
            if isinstance(step, nodes.Value) and step.tag != "call":
                value = value_of(self._run, step, scope)
                scope = scope.bind(step.name if step.binds else None, value)
                if step.reads_page:
                    self._note_value(step, value, scope)
                continue
            if isinstance(step, nodes.Column):
                scope = self._compound(step, scope)
                continue
            try:
                found = list(self._matches(step, scope))
                self.records += found
                self.row_records += found if step.gives_rows else ()
            except StepError:
                self.has_failed = True

    def _compound(self, step: nodes.Column, scope: Scope) -> Scope:
        """A call or an object is judged by what it reads, and a nested list is one value that may be missing.

        Its own value is worked out only if another step uses it.
        """
        if isinstance(step, nodes.Value):
            for argument in step.children:  # None is a variable for the next.
                self._steps([argument], scope)
        elif isinstance(step, nodes.NestedItem):
            self._steps(step.children, scope)
        elif reads_page(step):
            self._note_list(step, scope)
        is_used = step.binds and step.name in self._run.crawl.needs[self._run.task.step].variables
        return scope.bind(step.name, column_value(self._run, step, scope)) if is_used else scope

    def _note_list(self, step: nodes.NestedList, scope: Scope) -> None:
        try:
            found = [match for match, _ in matches(self._run, step, scope)]
        except StepError:
            found, self.has_failed = [], True
        self.listed += found
        (self.filled if found else self.missed).add(str(step.address))
        self.is_specific |= bool(found) and _is_specific(step.over)

    def _note_value(self, step: nodes.Value, value: Any, scope: Scope) -> None:
        self.values.append(value)
        is_default = step.default is not None and str(value) == step.default.source
        is_found = value is not None and value is not False and not is_default
        (self.filled if is_found else self.missed).add(str(step.address))
        self.is_specific |= is_found and _is_specific(step.reader)
        if is_found and isinstance(step.reader, XPath) and not (step.all or step.join or step.source):
            self._single.append((step.reader, scope))

    def _matches(self, step: nodes.Step, scope: Scope) -> Iterator[Any]:
        if isinstance(step, nodes.Extract) and step.wrapper_file:
            self.seeks_records = True
            rows = wrapper_rows(step.wrapper_file, step.source, scope)
            for column in step.wrapper_file.wrapper.columns:
                is_found = any(row[column] is not None for row in rows)
                (self.filled if is_found else self.missed).add(f"{step.address}/{column}")
            self.is_specific |= (
                len(rows) > 1 or sum(value is not None for row in rows for value in row.values()) > 1
            )
            yield from rows
        elif isinstance(step, nodes.Follow):
            self.seeks_records = True
            yield from follow.links(step, scope)
        elif isinstance(step, nodes.ForEach):
            yield from self._loop(step, scope)
        elif isinstance(step, nodes.Choose | nodes.Branch):
            if branch := choose.taken(self._run, step, scope):
                self.is_recognised |= branch.condition is not None and branch.condition.reads_page
                self._steps(branch.children, scope)
        elif isinstance(step, nodes.ExpectPage):
            if scope.language(step.condition) is None:
                raise WrongPage(
                    f"{step.place}: the reply is {scope.page.kind}, which the condition cannot test"
                )
            expect.expect(self._run, step, scope)
            self.is_expected = True
        elif isinstance(step, nodes.Form):
            form.form_element(step, scope, set())
            self.is_recognised = True
        elif isinstance(step, nodes.Item | nodes.Once | nodes.Paginate):
            self._steps(step.children, scope)

    def _loop(self, step: nodes.ForEach, scope: Scope) -> Iterator[Any]:
        self.seeks_records |= is_over_page(step)
        found = matches(self._run, step, scope)
        # A lone match around the records, such as their table, is there on an empty page too.
        if is_over_page(step) and not ((self._is_deep or len(found) == 1) and _only_leads_to_records(step)):
            self.is_specific |= bool(found) and _is_specific(step.over)
            yield from (match for match, _ in found)
            return
        for match, inner in found:
            self._steps(step.children, inner.bind(step.alias, held(match)))
        if not found and not is_over_page(step):  # A range or a watch list, which may fill in a form.
            self._steps((it for it in step.children if isinstance(it, nodes.Form)), scope)


def _is_specific(query: object) -> bool:
    return not isinstance(query, XPath) or not _ONLY_TAGS.fullmatch(query.source)


def _only_leads_to_records(step: nodes.ForEach) -> bool:
    inner = [child for child in step.children if not isinstance(child, nodes.Value | nodes.Log)]
    return bool(inner) and all(map(finds_records, inner))

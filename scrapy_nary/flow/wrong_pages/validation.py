"""Telling the page that was asked for from another that came with status 200, such as a captcha.

The evidence is what the steps find, and how the page differs from the step's earlier ones. Where that leaves
a doubt, a GET is sent again: a true "no results" comes back the same.
"""

from dataclasses import replace

from scrapy_nary.flow import nodes
from scrapy_nary.flow.analysis import reads_list
from scrapy_nary.flow.errors import Control, StepError, WrongPage
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.task_run import TaskRun
from scrapy_nary.flow.tasks import Count, State, Task, TaskRequest, Unfinished, digest
from scrapy_nary.flow.web.response import FetchedPage
from scrapy_nary.flow.web.urls import host_of
from scrapy_nary.flow.wrong_pages import graphql
from scrapy_nary.flow.wrong_pages.comparison import BARE_PARTS, Comparison, Suspicion
from scrapy_nary.flow.wrong_pages.evidence import own_words, take_sample
from scrapy_nary.flow.wrong_pages.probe import Probe
from scrapy_nary.flow.wrong_pages.samples import MOST_SAMPLES, PageSample, SampleGroup
from scrapy_nary.flow.wrong_pages.structure import structure_of

SITE_IS_DOWN = "a page that was right before now looks the same"
_NOTICE, _REAL = "notice", "real"
_LARGEST_NOTICE_BYTES = 20_000
_RETRIES_IN_DOUBT = 2
_MOST_CONFIRMED = 5  # A step with this many odd structures that proved real has no usual one.


def check(run: TaskRun, step: nodes.Fetch, scope: Scope) -> None:
    """Raises WrongPage, unless the response is the page that the step's children are meant for."""
    page = Validation(run, step, scope)
    page.settle()
    page.accept()


def control_task(run: TaskRun, control: Control, **state: str) -> Task:
    """It fetches a page that was right before, to see whether the whole site now shows the doubted one."""
    task = run.task
    assert task.request
    request = TaskRequest(control.url, headers=task.request.headers, render=task.request.render)
    own = {"tries": 1, "control": control.key, "shape": control.shape, "from": task.state.get("from", ())}
    return replace(task, id=run.new_id(), priority=task.priority + 1, request=request, state=own | state)


def shows_notice(run: TaskRun, page: FetchedPage | None, state: State) -> bool:
    """Judge the response to a `control_task`, and remember the verdict."""
    try:
        is_same = page is not None and structure_of(page).shape == state.get("shape")
    except StepError:
        is_same = False
    run.crawl.memory.claim(state["control"], _NOTICE if is_same else _REAL)
    return is_same


class Validation:
    """One response, with its `suspicion` if anything is odd about it, and any `failure` that it names."""

    def __init__(self, run: TaskRun, step: nodes.Fetch, scope: Scope) -> None:
        self._run, self._step, self._scope = run, step, scope
        self.probe = probe = Probe(run, step.children, scope)
        page, needs = scope.fetched, run.crawl.needs
        host, before = host_of(page.response.url), needs[step.address].page_before
        self._group = needs[step.address].template, host
        self._usual = usual = run.crawl.samples.of(self._group)
        self._site = (
            SampleGroup(()) if before is None else run.crawl.samples.of((needs[before].template, host))
        )
        self._sample: PageSample | None = None
        self.suspicion: Suspicion | None = None
        self.failure: str | None = None
        graphql.check(run, step, scope, has_data=not probe.is_empty)
        is_small = len(page.response.body) < _LARGEST_NOTICE_BYTES
        is_plain = (
            len(usual) == MOST_SAMPLES
            and not run.is_redirected(scope)
            and not probe.is_empty
            and usual.filled.isdisjoint(probe.missed)
            and (probe.is_specific or not (probe.filled or probe.records or is_small))
        )
        if is_plain or probe.is_expected or page.status == 204:
            return
        self._sample = take_sample(run, scope, probe)
        if needs[step.address].content or page.request.is_safe or self._sample.structure.has_password:
            comparison = Comparison(step, self._sample, usual, self._site)
            self.suspicion, self.failure = comparison.suspicion(), comparison.failure
        if self.suspicion and page.is_csv:
            try:
                _ = page.table
            except StepError as error:  # This says more than that its values are missing.
                self.suspicion = self.suspicion._replace(cause=str(error))

    # Pages in doubt

    def settle(self) -> None:
        """Raises WrongPage if the page is wrong, or is in doubt and has not been asked for often enough."""
        if self.suspicion and self.suspicion.is_certain:
            raise WrongPage(self.suspicion.cause)
        if self.suspicion:
            self.doubt(self.suspicion.cause)

    def doubt(self, cause: str) -> None:
        """Pages of a step that are built alike, and say the same of different searches, share a verdict."""
        run, page, memory = self._run, self._scope.fetched, self._run.crawl.memory
        shape, is_plain = structure_of(page).shape, not self.probe.is_specific
        key = digest("structure", run.task.step, shape, sorted(own_words(page)) if is_plain else ())
        if memory.owner(key) == _NOTICE:
            raise WrongPage(f"{cause}, and {SITE_IS_DOWN}")
        if memory.claimed(digest(key, _REAL)) or memory.claimed(digest(self._group, _MOST_CONFIRMED)):
            return
        self.ask_again(cause)
        if not (page.request.is_safe or self.probe.is_empty or self.probe.missed):  # A POST may say little.
            return
        if is_plain and not memory.claimed(key) and (url := self._good_page(shape)):
            if page.request.is_safe:
                raise WrongPage(cause, Control(url, key, shape))
            doubted = run.without_tries().to_json()
            run.events.append(control_task(run, Control(url, key, shape), taken=doubted, cause=cause))
        memory.claim(digest(key, _REAL), "")
        any(memory.claim(digest(self._group, count), key) for count in range(1, _MOST_CONFIRMED + 1))

    def _good_page(self, shape: str) -> str | None:
        """One that was right before and looked different, if there is a retry left to spend on it."""
        samples = (
            (*self._usual.samples, *self._site.samples) if self._run.tries < self._run.crawl.retries else ()
        )
        return next((it.url for it in samples if it.is_plain_get and it.structure.shape != shape), None)

    def ask_again(self, cause: str) -> None:
        """Only a GET. A bare first page gets every retry: no other can show what it should be."""
        if not self._scope.fetched.request.is_safe:
            return
        sample, retries = self._sample, self._run.crawl.retries
        is_bare = sample is not None and sample.is_empty and len(sample.structure.parts) < BARE_PARTS
        is_first = not self._usual and self._scope.page.kind != "JSON"
        if self._run.tries < (retries if is_bare and is_first else min(_RETRIES_IN_DOUBT, retries)):
            raise WrongPage(cause)

    @property
    def most_records(self) -> int:
        return max((sample.records for sample in self._usual.samples), default=0)

    # Pages that are taken

    def accept(self) -> None:
        run, sample = self._run, self._sample
        if run.crawl.needs[self._step.address].gives_rows:
            run.events.append(Count("pages/empty" if self.probe.is_empty else "pages/filled"))
        if sample and self.suspicion and not (sample.is_specific or sample.is_titled):
            is_record = bool(self._usual) and not reads_list(self._step)
            if is_record or (sample.is_empty and not self._usual):
                run.events.append(Unfinished(self._scope.once))
            if is_record:
                message = f"a page was taken, though {self.suspicion.cause}"
                run.report(self._step, self._scope, "odd_page", message, fails=False)
        if sample and len(self._usual) < MOST_SAMPLES:
            run.crawl.samples.add(("unjudged", self._group) if sample.is_empty else self._group, sample)
            if not sample.is_empty:
                self._judge_earlier_pages()

    def _judge_earlier_pages(self) -> None:
        """The first pages had none before them to be compared with."""
        run, samples = self._run, self._run.crawl.samples
        if not (run.crawl.needs[self._step.address].content or self._scope.fetched.request.is_safe):
            return
        known = samples.of(self._group).samples
        for sample in (
            *samples.of(("unjudged", self._group)).samples,
            *(known[:-1] if len(known) > 2 else ()),
        ):
            others = SampleGroup([other for other in known if other is not sample])
            suspicion = Comparison(self._step, sample, others, self._site).suspicion()
            if suspicion and suspicion.is_certain and run.crawl.memory.claim(digest(sample.url), run.task.id):
                cause = f"{suspicion.cause}; that showed only on later pages, so run the crawl again"
                run.lose(sample.url, cause, self._scope._replace(once=tuple(sample.once)), step=self._step)

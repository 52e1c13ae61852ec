"""Telling the page that was asked for from another that came with status 200, such as a captcha.

No words are read. The evidence is what the steps find, and how the page differs from the step's earlier
ones. Where that leaves a doubt, the page is asked for again: a true "no results" comes back the same.
"""

import re
from urllib.parse import parse_qsl, unquote_plus, urlsplit

from scrapy_nary.flow import nodes
from scrapy_nary.flow.errors import Control, StepError, WrongPage
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.session.prerequisites import is_temporarily_redirected
from scrapy_nary.flow.task_run import TaskRun
from scrapy_nary.flow.tasks import Count, Unfinished, digest
from scrapy_nary.flow.web.response import FetchedPage
from scrapy_nary.flow.web.urls import host_of
from scrapy_nary.flow.wrong_pages.comparison import BARE_PARTS, Comparison, Suspicion
from scrapy_nary.flow.wrong_pages.probe import Probe
from scrapy_nary.flow.wrong_pages.samples import MOST_SAMPLES, PageSample, SampleGroup
from scrapy_nary.flow.wrong_pages.structure import structure_of
from scrapy_nary.page.text import text_of

_WORD = re.compile(r"[^\W\d]+")
_NOTICE, _REAL = "notice", "real"
_LARGEST_NOTICE_BYTES = 20_000
RETRIES_IN_DOUBT = 2
_MOST_CONFIRMED = 5  # A step with this many odd structures that proved real has no usual one.


def check(run: TaskRun, step: nodes.Fetch, scope: Scope) -> None:
    """Raises WrongPage, unless the response is the page that the step's children are meant for."""
    page = Validation(run, step, scope)
    page.settle()
    page.accept()


def controlled(run: TaskRun, page: FetchedPage | None, key: str) -> None:
    """A page that was right has been fetched again. If it too has the doubted structure, that is a notice."""
    try:
        is_same = page is not None and _key_of(run, page, has_words=True) == key
    except StepError:
        is_same = False
    run.crawl.memory.claim(key, _NOTICE if is_same else _REAL)


def _key_of(run: TaskRun, page: FetchedPage, *, has_words: bool) -> str:
    """The same for pages of a step that are built alike, and perhaps say the same of different searches."""
    structure, words = structure_of(page), set()
    if has_words and structure.kind in ("HTML", "JSON"):
        text = page.text if structure.kind == "JSON" else text_of(page.document.root)
        asked = f"{unquote_plus(page.request.url)} {page.request.fields} {page.request.body}"
        words = set(_WORD.findall(text.casefold())) - set(_WORD.findall(asked.casefold()))
    return digest("structure", run.task.step, structure.kind, sorted(structure.parts), sorted(words))


def _has_strayed(page: FetchedPage) -> bool:
    """Whether a GET's final address lacks one of the values of its query."""
    if page.request.method != "GET":
        return False
    final = unquote_plus(page.url or "").casefold()
    values = [value for _, value in parse_qsl(urlsplit(page.request.url).query) if value not in ("0", "1")]
    return any(value.casefold() not in final for value in values)


def _is_unfiltered(run: TaskRun, page: FetchedPage) -> bool:
    """Whether a page that has strayed is the same list, and cannot have kept the search in the session."""
    final, asked = urlsplit(page.response.url), urlsplit(page.request.url)
    is_same_list = final.path == asked.path and is_temporarily_redirected(page)
    return (
        is_same_list
        and set(parse_qsl(final.query)).isdisjoint(parse_qsl(asked.query))
        and (bool(final.query) or not run.has_session(page))
    )


def _is_small(page: FetchedPage) -> bool:
    return len(page.response.body) < _LARGEST_NOTICE_BYTES


class Validation:
    """One response, with its `suspicion` if anything is odd about it."""

    def __init__(self, run: TaskRun, step: nodes.Fetch, scope: Scope) -> None:
        self._run, self._step, self._scope = run, step, scope
        self.probe = probe = Probe(run, step.children, scope)
        host, needs = host_of(scope.fetched.response.url), run.crawl.needs
        self._group = needs[step.address].template, host
        self._usual = usual = run.crawl.samples.of(self._group)
        self._sample: PageSample | None = None
        self.suspicion: Suspicion | None = None
        self._is_redirected = run.is_redirected(scope)
        is_plain = (
            len(usual) == MOST_SAMPLES
            and not self._is_redirected
            and not probe.is_empty
            and usual.filled.isdisjoint(probe.missed)
            and (probe.is_specific or not (probe.filled or probe.records or _is_small(scope.fetched)))
        )
        if is_plain or probe.is_expected or scope.fetched.status == 204:
            return
        before = needs[step.address].page_before
        self._site = (
            run.crawl.samples.of((needs[before].template, host)) if before is not None else SampleGroup(())
        )
        self._comparison = Comparison(step, self._site.template)
        self._sample = self._take_sample()
        self.suspicion = self._comparison.suspicion(self._sample, usual)
        if self.suspicion and scope.fetched.is_csv:
            try:
                _ = scope.fetched.table
            except StepError as error:  # This says more than that its values are missing.
                self.suspicion = self.suspicion._replace(cause=str(error))

    def _take_sample(self) -> PageSample:
        page, probe = self._scope.fetched, self.probe
        has_strayed = self._is_redirected and _has_strayed(page)
        return PageSample(
            self._run.secrets.conceal(page.url or ""),
            self._run.task.step,
            structure_of(page, len(probe.records)),
            len(probe.records),
            frozenset(probe.filled),
            frozenset(probe.missed - probe.filled),
            probe.is_empty,
            probe.is_specific,
            once=frozenset(self._scope.once),
            is_plain_get=page.request.method == "GET" and not self._is_redirected,
            is_redirected=self._is_redirected,
            has_strayed=has_strayed,
            is_unfiltered=has_strayed and _is_unfiltered(self._run, page),
        )

    # Pages in doubt

    def settle(self) -> None:
        """Raises WrongPage if the page is wrong, or is in doubt and has not been asked for often enough."""
        if not (suspicion := self.suspicion):
            return
        if suspicion.is_certain:
            raise WrongPage(suspicion.cause)
        memory = self._run.crawl.memory
        key = _key_of(self._run, self._scope.fetched, has_words=self.probe.is_empty)
        if memory.owner(key) == _NOTICE:
            raise WrongPage(f"{suspicion.cause}, and a page that was right before now looks the same")
        if memory.claimed(digest(key, _REAL)) or memory.claimed(digest(self._group, _MOST_CONFIRMED)):
            return
        self.ask_again(suspicion.cause)
        if self.probe.is_empty and not memory.claimed(key) and (url := self._good_page()):
            raise WrongPage(suspicion.cause, Control(url, key))
        memory.claim(digest(key, _REAL), "")
        any(memory.claim(digest(self._group, count), key) for count in range(1, _MOST_CONFIRMED + 1))

    def _good_page(self) -> str | None:
        """One that was right before, if there is a retry left to spend on it."""
        samples = (*self._usual.samples, *self._site.samples)
        has_retry = self._run.tries < self._run.crawl.retries
        return next((sample.url for sample in samples if sample.is_plain_get and has_retry), None)

    def ask_again(self, cause: str) -> None:
        """A bare first page gets every retry: no other can show what it should be."""
        sample, retries = self._sample, self._run.crawl.retries
        is_bare = sample is not None and sample.is_empty and len(sample.structure.parts) < BARE_PARTS
        is_first = not self._usual and sample is not None and sample.structure.kind != "JSON"
        if self._run.tries < (retries if is_bare and is_first else min(RETRIES_IN_DOUBT, retries)):
            raise WrongPage(cause)

    @property
    def most_records(self) -> int:
        return max((sample.records for sample in self._usual.samples), default=0)

    # Pages that are taken

    def accept(self) -> None:
        run, sample = self._run, self._sample
        if run.crawl.needs[self._step.address].gives_rows:
            run.events.append(Count("pages/empty" if self.probe.is_empty else "pages/filled"))
        if sample is None or len(self._usual) == MOST_SAMPLES:
            return
        if not sample.is_empty:
            run.crawl.samples.add(self._group, sample)
            self._judge_earlier_pages()
        else:
            run.crawl.samples.add(("unjudged", self._group), sample)
        if (
            self.suspicion
            and not self._usual
            and (sample.is_empty or (sample.missed and self.suspicion.is_unlike))
        ):
            run.events.append(Unfinished(self._scope.once))

    def _judge_earlier_pages(self) -> None:
        """The first pages had none before them to be compared with."""
        samples = self._run.crawl.samples
        known = samples.of(self._group).samples
        for sample in (*samples.of(("unjudged", self._group)).samples, *known[:-1]):
            others = SampleGroup([other for other in known if other is not sample])
            suspicion = (
                self._comparison.suspicion(sample, others) if sample.is_empty or len(others) > 1 else None
            )
            if (
                suspicion
                and suspicion.is_certain
                and self._run.crawl.memory.claim(digest(sample.url), self._run.task.id)
            ):
                cause = f"{suspicion.cause}; that showed only on later pages, so run the crawl again"
                self._run.lose(
                    sample.url, cause, self._scope._replace(once=tuple(sample.once)), step=self._step
                )

"""Telling the page that was asked for from another that came with status 200, such as a captcha.

No words are read. The evidence is what the steps find, and how the page differs from the step's earlier
ones. Where that leaves a doubt, the page is asked for again: a true "no results" comes back the same.
"""

from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote_plus, urlsplit

from scrapy_nary.flow import nodes
from scrapy_nary.flow.errors import Control, StepError, WrongPage
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.task_run import TaskRun
from scrapy_nary.flow.tasks import Count, Unfinished, digest
from scrapy_nary.flow.web.response import FetchedPage
from scrapy_nary.flow.web.urls import host_of
from scrapy_nary.flow.wrong_pages.probe import Probe
from scrapy_nary.flow.wrong_pages.samples import MOST_SAMPLES, PageSample, SampleGroup
from scrapy_nary.flow.wrong_pages.structure import Structure, structure_of

EMPTY = "the reply is empty"
_STRAYED = "it was redirected to a list that lacks what was asked for"
_NOTICE, _REAL = "notice", "real"
RETRIES_IN_DOUBT = 2
_MOST_CONFIRMED = 5  # A step with this many odd structures that proved real has no usual one.
_FEWEST_PARTS = 3  # A smaller template is no evidence against a page that says "no results".
_BARE_PARTS = 6  # No real page is smaller than this, though many a notice is.
_LEAST_SHARED = 0.25


class Suspicion(NamedTuple):
    """`is_unlike`: the page is not of the step's template, though that may be too small to be certain."""

    cause: str
    is_certain: bool = False
    is_unlike: bool = False


def check(run: TaskRun, step: nodes.Fetch, scope: Scope) -> None:
    """Raises WrongPage, unless the response is the page that the step's children are meant for."""
    page = Validation(run, step, scope)
    page.settle()
    page.accept()


def controlled(run: TaskRun, page: FetchedPage | None, key: str) -> None:
    """A page that was right has been fetched again. If it too has the doubted structure, that is a notice."""
    try:
        is_same = page is not None and _key_of(structure_of(page), run.task.step, False) == key
    except StepError:
        is_same = False
    run.crawl.memory.claim(key, _NOTICE if is_same else _REAL)


def _key_of(structure: Structure, step: int, has_strayed: bool) -> str:
    return digest("structure", step, structure.kind, sorted(structure.parts), has_strayed)


def _has_strayed(page: FetchedPage) -> bool:
    """Whether a GET's final address lacks one of the values of its query."""
    if page.request.method != "GET":
        return False
    final = unquote_plus(page.url or "").casefold()
    values = [value for _, value in parse_qsl(urlsplit(page.request.url).query) if value not in ("0", "1")]
    return any(value.casefold() not in final for value in values)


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
            and (probe.is_specific or len(scope.fetched.response.body) in usual.sizes)
        )
        if is_plain or probe.is_expected or scope.fetched.status == 204:
            return
        before = needs[step.address].page_before
        self._site = (
            run.crawl.samples.of((needs[before].template, host)) if before is not None else SampleGroup(())
        )
        self._comparison = _Comparison(step, self._site.template)
        self._sample = self._take_sample()
        self.suspicion = self._comparison.suspicion(self._sample, usual, is_redirected=self._is_redirected)

    def _take_sample(self) -> PageSample:
        page, probe = self._scope.fetched, self.probe
        return PageSample(
            self._run.secrets.conceal(page.url or ""),
            len(page.response.body),
            structure_of(page, len(probe.records)),
            len(probe.records),
            frozenset(probe.filled),
            frozenset(probe.missed - probe.filled),
            probe.is_empty,
            probe.is_specific,
            once=frozenset(self._scope.once),
            is_plain_get=page.request.method == "GET" and not self._is_redirected,
            has_strayed=self._is_redirected and _has_strayed(page),
        )

    # Pages in doubt

    def settle(self) -> None:
        """Raises WrongPage if the page is wrong, or is in doubt and has not been asked for often enough."""
        if not (suspicion := self.suspicion):
            return
        memory, key = self._run.crawl.memory, self._structure_key
        if suspicion.is_certain:
            raise WrongPage(suspicion.cause)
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
        if self._run.tries < min(RETRIES_IN_DOUBT, self._run.crawl.retries):
            raise WrongPage(cause)

    @property
    def most_records(self) -> int:
        return max((sample.records for sample in self._usual.samples), default=0)

    @property
    def _structure_key(self) -> str:
        """The same for pages of this step that are built alike."""
        sample = self._sample or self._take_sample()
        return _key_of(sample.structure, self._run.task.step, sample.has_strayed)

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


@dataclass(frozen=True, slots=True)
class _Comparison:
    """`site` is the template of the page before."""

    step: nodes.Fetch
    site: frozenset[int]

    def suspicion(
        self, page: PageSample, usual: SampleGroup, *, is_redirected: bool = False
    ) -> Suspicion | None:
        if not usual:
            return self._without_samples(page, is_redirected)
        if page.is_empty and any(
            it.records > 1 and page.structure.parts == it.structure.template != set() for it in usual.samples
        ):
            return None  # It is an earlier page without its records.
        if page.has_strayed and page.records and 2 * sum(it.has_strayed for it in usual.samples) < len(usual):
            is_list = page.records > 1 and not isinstance(self.step, nodes.Paginate)
            return Suspicion(_STRAYED, is_list, True)
        gaps = usual.filled & page.missed
        if not (page.is_empty or gaps):
            if not page.is_specific and _is_bare_beside(page.structure, usual.template):
                return self._unlike("it is built like none of the step's other pages", is_certain=True)
            return None
        if gaps and _only_lacks(page.structure.parts, usual, len(gaps)):
            return None
        lack = "none" if page.is_empty else "only some"
        lack = f"the flow finds {lack} of its values there"
        return (
            self._other_kind(page, usual)
            or self._other_template(page, usual, lack)
            or (Suspicion(lack) if page.is_empty or 2 * len(gaps) >= len(usual.filled) else None)
        )

    def _without_samples(self, page: PageSample, is_redirected: bool) -> Suspicion | None:
        structure = page.structure
        if page.is_empty and is_redirected and structure.has_password:
            return Suspicion("it was redirected to a login page", True, True)
        if page.has_strayed and page.records > 1:
            return Suspicion(_STRAYED)
        if not page.is_specific and _is_bare_beside(
            structure, self.site
        ):  # A fragment, or an API's response, may well be bare.
            is_notice = page.is_empty and not page.structure.is_fragment and structure.kind == "HTML"
            return self._unlike(
                "it is built like none of the site's other pages", is_notice and bool(page.missed)
            )
        if page.is_empty or (self.step.in_loop and len(page.missed) >= len(page.filled) > 0):
            return Suspicion("the flow does not find its values there")
        return None

    def _other_kind(self, page: PageSample, usual: SampleGroup) -> Suspicion | None:
        structure, known = page.structure, [sample.structure for sample in usual.samples]
        if structure.kind == "empty":  # So ends a list that comes in fragments.
            is_fragment = all(it.is_fragment for it in known) and any(it.records for it in usual.samples)
            return Suspicion(EMPTY, not is_fragment, True)
        if usual.kinds and structure.kind not in usual.kinds:
            return self._unlike(
                f"it is {structure.kind}, and the step's other pages are not", is_certain=True
            )
        if structure.has_password and not any(it.has_password for it in known):
            return self._unlike("it asks for a password, and the step's other pages do not", is_certain=True)
        return None

    def _other_template(self, page: PageSample, usual: SampleGroup, lack: str) -> Suspicion | None:
        parts, template = page.structure.parts, usual.template
        is_list = any(sample.records > 1 for sample in usual.samples) or (
            page.is_empty and not page.missed and page.structure.kind != "JSON"
        )
        if _is_unlike(parts, template):
            is_telling = len(template) >= _FEWEST_PARTS or (page.is_empty and not is_list)
            # A page that has only lost the elements of its values, and gained none, just lacks those values.
            is_telling &= page.is_empty or len(template - parts) > _FEWEST_PARTS or not parts <= template
            is_telling &= bool(parts) or page.structure.kind != "JSON"  # An empty list or object.
            return self._unlike(f"{lack}, and it is not built like the step's other pages", is_telling)
        # A link promises a record, so the site's header and footer are not enough.
        own = template - self.site
        has_lost_content = len(own) >= _FEWEST_PARTS and 2 * len(own & parts) < len(own)
        if self.site and has_lost_content and not is_list:
            is_promised = len(usual) > 1 and not isinstance(self.step, nodes.Form | nodes.Paginate)
            cause = f"{lack}, and it lacks the main part of the step's other pages"
            return Suspicion(cause, is_promised and not self._is_mixed)
        return None

    def _unlike(self, cause: str, is_certain: bool) -> Suspicion:
        return Suspicion(cause, is_certain and not self._is_mixed, True)

    @property
    def _is_mixed(self) -> bool:
        """A step that takes every page of a site meets many templates."""
        step = self.step
        if isinstance(step, nodes.Follow):
            return not (step.links or step.match)
        return isinstance(step, nodes.Sitemap) and not step.match


def _only_lacks(parts: frozenset[int], usual: SampleGroup, values: int) -> bool:
    """Whether a page has nothing new, and has lost no more than an element and a label for each value."""
    lost = len(usual.template - parts)
    return parts <= usual.parts and lost <= 2 * values and 2 * lost < len(usual.template)


def _is_unlike(parts: frozenset[int], template: frozenset[int]) -> bool:
    shared = len(parts & template)
    return 2 * shared < min(2 * _FEWEST_PARTS, len(template)) or shared < _LEAST_SHARED * min(
        len(parts), len(template)
    )


def _is_bare_beside(structure: Structure, template: frozenset[int]) -> bool:
    is_smaller = len(template) >= max(_BARE_PARTS, 2 * len(structure.parts))
    return is_smaller and _is_unlike(structure.parts, template)

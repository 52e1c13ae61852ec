"""What a response shows of whether it is the one that was asked for."""

import re
from pathlib import PurePosixPath
from urllib.parse import parse_qsl, unquote_plus, urlsplit

from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.session.prerequisites import is_temporarily_redirected
from scrapy_nary.flow.task_run import TaskRun
from scrapy_nary.flow.web.response import FetchedPage
from scrapy_nary.flow.wrong_pages.probe import Probe
from scrapy_nary.flow.wrong_pages.samples import PageSample
from scrapy_nary.flow.wrong_pages.structure import structure_of
from scrapy_nary.page.text import text_of
from scrapy_nary.page.vocabulary import failures_in

_WORD = re.compile(r"[^\W\d]+")


def take_sample(run: TaskRun, scope: Scope, probe: Probe) -> PageSample:
    page, text = scope.fetched, _text(scope.fetched)
    redirect = _redirect(run, page) if run.is_redirected(scope) else ""
    slug = _words(unquote_plus(_name(page)))
    label = _words(run.task.state.get("label", "")) or (slug if len(slug) > 1 else set())
    label = label if page.kind == "HTML" else set()
    titles = [*map(text_of, page.document.root.iter("title", "h1")), *map(str, probe.values)] if label else []
    is_titled = 2 * len(label & _words(" ".join(titles))) > len(label)
    return PageSample(
        run.secrets.conceal(page.url or ""),
        run.task.step,
        structure_of(page, len(probe.records)),
        len(probe.records),
        frozenset(probe.filled),
        frozenset(probe.missed - probe.filled),
        probe.is_empty,
        probe.is_specific,
        once=frozenset(scope.once),
        is_plain_get=page.request.is_safe and not redirect and run.crawl.needs[run.task.step].content,
        redirect=redirect,
        drops_query=bool(redirect) and _drops_query(page),
        has_rivals=bool(redirect) and probe.has_rivals,
        is_titled=is_titled,
        lacks_label=bool(label) and not is_titled and 2 * len(label & _words(text)) <= len(label),
        failures=frozenset(it for it in failures_in(text) if not _words(it) <= _asked(page)),
    )


def own_words(page: FetchedPage) -> set[str]:
    """Those that do not come from its request."""
    return _words(_text(page)) - _asked(page)


def _asked(page: FetchedPage) -> set[str]:
    return _words(f"{unquote_plus(page.request.url)} {page.request.fields} {page.request.body}")


def _text(page: FetchedPage) -> str:
    return text_of(page.document.root) if page.kind == "HTML" else page.text * (page.kind == "JSON")


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


def _name(page: FetchedPage) -> str:
    return PurePosixPath(urlsplit(page.request.url).path).stem


def _drops_query(page: FetchedPage) -> bool:
    final = unquote_plus(page.url or "").casefold()
    values = [value for _, value in parse_qsl(urlsplit(page.request.url).query) if value not in ("0", "1")]
    return page.request.is_safe and any(value.casefold() not in final for value in values)


def _redirect(run: TaskRun, page: FetchedPage) -> str:
    """Where a redirect has led, in the words of `PageSample`."""
    asked, final = urlsplit(page.request.url), urlsplit(page.response.url)
    has_name = re.search(rf"\b{re.escape(_name(page))}\b", final.path)
    if not page.request.is_safe or (has_name and not _drops_query(page)):
        return "same"
    if final.path != asked.path:
        return "up" if asked.path.startswith(final.path) else "away"
    may_be_kept = not final.query and run.has_session(page)
    keeps_any = not set(parse_qsl(final.query)).isdisjoint(parse_qsl(asked.query))
    return "away" if may_be_kept or keeps_any or not is_temporarily_redirected(page) else "unfiltered"

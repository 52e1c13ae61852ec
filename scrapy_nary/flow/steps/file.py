"""`<file>`."""

import re
from logging import WARNING
from mimetypes import MimeTypes
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from scrapy_nary.flow import nodes
from scrapy_nary.flow.errors import WrongPage
from scrapy_nary.flow.expressions.template import Template
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.task_run import TaskRun
from scrapy_nary.flow.tasks import Count, TaskRequest, digest
from scrapy_nary.flow.web.file_storage import safe_name
from scrapy_nary.flow.web.requests import request_key
from scrapy_nary.flow.web.response import FetchedPage
from scrapy_nary.flow.web.secrets import each_text
from scrapy_nary.flow.web.substitution import fill_path, fill_url
from scrapy_nary.flow.web.urls import host_of

_TYPES = MimeTypes()  # Python's own list, which is the same on every machine.
_NEWER_TYPES = re.compile(r"\.(?:docx|xlsx|pptx|od[tsp]|epub|gz|7z|webp)$", re.IGNORECASE)
_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<")
_HTML = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html)\b", re.IGNORECASE)
_OTHER_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:\?xml(?!.{0,500}?<html)|svg)", re.DOTALL)


class PlannedFile(NamedTuple):
    """A `<file>` with its templates filled in. `url` is None where there is nothing to fetch."""

    address: int
    name: str | None
    url: str | None
    path: str


def file(run: TaskRun, step: nodes.File, scope: Scope) -> None:
    begin(run, scope, plan(run, step, scope))


def plan(run: TaskRun, step: nodes.File, scope: Scope) -> PlannedFile:
    url = scope.page.url
    if step.url:
        run.name_host(step.url, scope)
        url = fill_url(step.url, scope, scope.page, run.secrets)
    return PlannedFile(step.address, step.name, url, filled_path(run, step.path, scope, url or ""))


def begin(
    run: TaskRun, scope: Scope, download: PlannedFile, waiting: dict[str, Any] | None = None
) -> tuple[bool, str | None]:
    """Whether a task now carries the `waiting` row on, and else the file's path, if there is a file."""
    step, url = run.crawl.steps[download.address], download.url
    assert isinstance(step, nodes.File)
    if url is None:
        run.events.append(Count("null_urls"))
        return False, None
    if isinstance(scope.page, FetchedPage) and url == scope.page.url and not scope.page.request.render:
        return False, _store(run, step, scope, download.path, source_of(run, scope))
    if found := run.crawl.storage.downloaded(download.path, run.secrets.mask(url)):
        run.events.append(Count("files/already_there"))
        return False, found
    if not waiting and not run.is_first("download", download.path, url):
        return False, None
    if cause := run.refusal(step, scope, TaskRequest(url)):
        run.lose(url, cause, scope, step=step)
        return False, None
    # The rows of a page that share a file wait for one download.
    if (key := (download, scope.once)) not in run.downloads:
        request = run.with_step_options(step, scope, TaskRequest(url, is_file=True))
        run.downloads[key] = run.make_task(step, scope, request, {"path": download.path, "waiting": []})
        run.events.append(run.downloads[key])
    if waiting:
        run.downloads[key].state["waiting"].append(each_text(waiting, run.secrets.conceal, with_keys=True))
    return True, None


def arrived(run: TaskRun, step: nodes.File, scope: Scope, path: str) -> str:
    """A row of another page may have brought the file meanwhile. Its copy may have another time stamp."""
    url = run.secrets.mask(scope.fetched.request.url)
    return run.crawl.storage.downloaded(path, url) or _store(run, step, scope, path, url)


def _store(run: TaskRun, step: nodes.File, scope: Scope, path: str, source: str) -> str:
    _check_content(run, step, scope, path)
    stored = run.crawl.storage.store_download(path, source, scope.fetched.response.body)
    note_stored(run, step, "files/downloaded", path, stored)
    return stored


def _check_content(run: TaskRun, step: nodes.File, scope: Scope, path: str) -> None:
    """Raises WrongPage for a web page or an error in the place of a document."""
    page, memory = scope.fetched, run.crawl.memory
    body = page.response.body
    is_markup = (
        page.kind == "HTML" and _MARKUP.match(body) and not _OTHER_MARKUP.match(body)
    ) or _HTML.match(body)
    got = "empty" if not body else "HTML" if is_markup else "JSON" if page.kind == "JSON" else None
    names = (path, unquote(urlsplit(page.request.url).path))
    wanted = next(filter(None, map(_promised_type, names)), None)
    key = digest("documents", step.address, host_of(page.response.url))
    is_binary = wanted is not None and not re.search("text|xml|json|script|message|x-sh|x-tex|rtf", wanted)
    is_sent_as_text = page.kind in ("XML", "text") and not page.is_sent_as_binary
    if got is None and is_binary and is_sent_as_text and _is_plain_text(body):
        got = page.kind
    if got is None:
        memory.claim(key, "")
    elif b"attachment" in (page.response.headers.get("Content-Disposition") or b"").lower():
        return
    elif wanted is None and memory.claimed(key):
        raise WrongPage(f"the reply is {got}, and the step's other files are not")
    elif wanted and got.lower() not in wanted and not (wanted.startswith("text/") and got != "HTML"):
        raise WrongPage(f"the reply is {got}, not the {wanted} file that its name promises")


def _is_plain_text(body: bytes) -> bool:
    """Servers give documents wrong types, so the bytes decide. A PDF may be all ASCII."""
    return b"%PDF" not in body[:1024] and not re.search(rb"[\x00-\x08\x0e-\x1f]", body[:1024])


def _promised_type(name: str) -> str | None:
    if newer := _NEWER_TYPES.search(name):
        return newer[0]
    return _TYPES.guess_type(name)[0]


def source_of(run: TaskRun, scope: Scope) -> str:
    """One and the same POST may give each page of a list."""
    url, request = run.secrets.mask(scope.page.url or ""), scope.fetched.request
    return url if request.method == "GET" else f"{url} {request_key(request, run.secrets)} {scope.number}"


def filled_path(run: TaskRun, template: Template, scope: Scope, url: str) -> str:
    """A path that ends with / names a folder, and the URL gives the file's name."""
    path = fill_path(template, scope, run.secrets)
    if path and not path.endswith("/"):
        return path
    last = url.partition("#")[0].partition("?")[0].rstrip("/").rpartition("/")[2]
    return path + safe_name(run.secrets.redact(unquote(last), "secret"))


def note_stored(run: TaskRun, step: nodes.Step, stat: str, path: str, stored: str) -> None:
    run.events.append(Count(stat))
    if stored != path:
        run.log(WARNING, f"{step.place}: {path} holds something else, so this is stored as {stored}")

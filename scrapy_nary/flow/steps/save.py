"""`<save>`."""

from scrapy_nary.flow import nodes
from scrapy_nary.flow.scope import Scope
from scrapy_nary.flow.steps.file import filled_path, note_stored, source_of
from scrapy_nary.flow.task_run import TaskRun
from scrapy_nary.flow.web.xhtml import to_xhtml


def save(run: TaskRun, step: nodes.Save, scope: Scope) -> None:
    page = scope.fetched
    as_it_is = step.raw or page.kind in ("JSON", "text")
    content = page.response.body if as_it_is else to_xhtml(page.document.root, is_xml=page.document.is_xml)
    if run.secrets and page.kind != "binary":
        encoding = getattr(page.response, "encoding", "utf-8") if as_it_is else "utf-8"
        if (text := content.decode(encoding, "replace")) != (safe := run.secrets.redact(text)):
            content = safe.encode(encoding, "xmlcharrefreplace")
    path = filled_path(run, step.path, scope, page.url or "")
    stored = run.crawl.storage.store_page(path, f"{source_of(run, scope)} {step.raw}", content)
    note_stored(run, step, "files/saved", path, stored)

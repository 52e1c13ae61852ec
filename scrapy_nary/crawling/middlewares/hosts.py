"""Keeping redirects and scripts to the hosts that a flow names, and every request to its proxy."""

from scrapy import Request

from scrapy_nary.crawling.errors import HostRefused
from scrapy_nary.crawling.middlewares import Component
from scrapy_nary.crawling.requests import PART, TASK, is_for_robots
from scrapy_nary.flow.tasks import Task

_NO_TASK = Task("", 0)


class HostsMiddleware(Component):
    """The first downloader middleware, so that not even robots.txt is asked of a host that is refused."""

    def process_request(self, request: Request) -> None:
        job, meta = self._crawler.spider.job, request.meta  # type: ignore[union-attr]
        if job.flow.proxy and (PART in meta or is_for_robots(request)):
            meta.setdefault("proxy", job.flow.proxy)
        if PART in meta or (TASK in meta and "redirect_urls" in meta):
            task = meta.get(TASK, _NO_TASK)
            if refusal := job.interpreter.refusal(task, request.url):
                raise HostRefused(refusal)
            for name, value in job.interpreter.headers_for(task, request.url).items():
                if value is None:
                    request.headers.pop(name, None)
                else:
                    request.headers[name] = value

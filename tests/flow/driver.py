"""The interpreter against a site that is a dict, so that each rule of the language costs no process.

Every task goes through its JSON on the way, as it does in a journal.
"""

import heapq
import itertools
import json
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import parse_qsl, urljoin, urlsplit

import pytest
from scrapy import Request
from scrapy.responsetypes import responsetypes

from scrapy_nary.flow.interpreter import Interpreter
from scrapy_nary.flow.parser.loader import load_flow
from scrapy_nary.flow.tasks import Began, Count, LogLine, Lost, OutputRow, Problem, Task

SITE = "http://site.test"
STARTED = datetime(2024, 3, 10, 12, 30, tzinfo=UTC)


@dataclass
class Answer:
    body: str | bytes = ""
    type: str = "text/html; charset=utf-8"
    status: int = 200
    headers: dict = field(default_factory=dict)


def redirect(location):
    return Answer(status=302, headers={"Location": location})


@dataclass
class Sent:
    url: str
    method: str
    headers: dict
    body: bytes

    @property
    def target(self):
        return self.url.removeprefix(SITE)

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.url).query, keep_blank_values=True))

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode(), keep_blank_values=True))

    @property
    def json(self):
        return json.loads(self.body)


class Refused(Exception):
    pass


def _finish(coroutine):
    """Nothing here waits, so it needs no event loop."""
    with pytest.raises(StopIteration):
        coroutine.send(None)


def write(steps, head=""):
    """Write flow.xml in the working folder. Its steps start on line 2."""
    path = Path("flow.xml")
    path.write_text(f"<flow {head}>\n{steps}\n</flow>".replace("SITE", SITE), encoding="utf-8")
    return path


class Crawl:
    """`pages` maps a path or URL to HTML, JSON data, an Answer, or a function of the request giving one."""

    def __init__(self, steps, pages=None, *, head="", arguments=None, limit=5000, functions=None, **options):
        self.pages, self.sent, self.events, self.stored, self.longest_queue = pages or {}, [], [], [], 0
        self.flow = load_flow(write(steps, head), arguments or {}, functions)
        self.interpreter = Interpreter(self.flow, **{"started": STARTED, **options})
        self._log_in()
        order = itertools.count()
        queue = [(0, next(order), self.interpreter.start().to_json())]
        while queue and len(self.sent) < limit:
            for event in self._run(Task.from_json(heapq.heappop(queue)[2])):
                self.events.append(event)
                if isinstance(event, Task):
                    self.stored.append(event.to_json())
                    heapq.heappush(queue, (-event.priority, next(order), self.stored[-1]))
            self.longest_queue = max(self.longest_queue, len(queue))

    def _log_in(self):
        async def log_in():
            self.events += [event async for event in self.interpreter.log_in(self._download_soon)]

        if self.flow.login:
            _finish(log_in())

    def _run(self, task):
        if task.request is None:
            return self.interpreter.run(task)
        try:
            response = self._send(task)
            if self.interpreter.expired(task, response):
                self._log_in()
                response = self._send(task)
        except Refused as refusal:
            return self.interpreter.fail(task, str(refusal))
        return self.interpreter.run(task, response)

    def _send(self, task):
        if self.flow.login:
            _finish(self.interpreter.renew(task, self._download_soon))
        return self._download(task)

    async def _download_soon(self, task):
        return self._download(task)

    def _download(self, task):
        out = self.interpreter.outgoing(task)
        sent = Sent(Request(out.url).url.partition("#")[0], out.method, dict(out.headers), out.body)
        while (answer := self._answer(sent)).status == 302:
            url = urljoin(sent.url, answer.headers["Location"])
            if cause := self.interpreter.refusal(task, url):
                raise Refused(cause)
            headers = sent.headers | self.interpreter.headers_for(task, url)
            sent = Sent(url, "GET", {name: value for name, value in headers.items() if value}, b"")
        body = answer.body if isinstance(answer.body, bytes) else answer.body.encode()
        headers = {"Content-Type": answer.type, **answer.headers}
        kind = responsetypes.from_args({b"Content-Type": answer.type.encode()}, sent.url, body=body)
        request = Request(sent.url, method=sent.method)
        return kind(sent.url, status=answer.status, headers=headers, body=body, request=request)

    def _answer(self, sent):
        self.sent.append(sent)
        names = (sent.target, sent.target.partition("?")[0], "*")
        page = next((self.pages[name] for name in names if name in self.pages), Answer(status=404))
        page = page(sent) if callable(page) else page
        if isinstance(page, dict | list):
            return Answer(json.dumps(page), "application/json")
        return Answer(page) if isinstance(page, str) else page

    def _all(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def rows(self):
        return [row.values for row in self._all(OutputRow)]

    @property
    def values(self):
        """The first column."""
        return [next(iter(row.values())) for row in self.rows]

    @property
    def targets(self):
        return [sent.target for sent in self.sent]

    @property
    def lost(self):
        return self._all(Lost)

    @property
    def problems(self):
        return self._all(Problem)

    @property
    def logs(self):
        return [log.message for log in self._all(LogLine) if log.level > 10]

    @property
    def keys(self):
        return [began.key for began in self._all(Began)]

    @property
    def counts(self):
        return Counter(count.name for count in self._all(Count))


def crawl(steps, pages=None, **options):
    """A crawl in which nothing may go wrong."""
    done = Crawl(steps, pages, **options)
    assert not done.lost and not done.problems, [*done.lost, *done.problems]
    return done


def on_page(steps):
    return f'<http url="SITE/">{steps}</http>'


def cell(step, page, **options):
    """The value of one column on one page."""
    [value] = crawl(on_page(f"<item>{step}</item>"), {"/": page}, **options).values
    return value

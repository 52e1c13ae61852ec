"""Replies with their requests, as plain data that can leave the process that fetched them."""

from collections.abc import Awaitable, Callable

from scrapy import Request
from scrapy.http import Headers, Response

from scrapy_nary.crawling.requests import with_own_cookies
from scrapy_nary.flow.tasks import TaskRequest
from scrapy_nary.flow.web.response import FetchedPage

Ask = Callable[[TaskRequest], Awaitable[FetchedPage | str]]  # It gives the reply, or why there is none.


def as_reply(response: Response, request: TaskRequest) -> FetchedPage:
    return FetchedPage(
        Response(response.url, headers=response.headers, body=response.body), request, response.url
    )


def is_json(reply: FetchedPage) -> bool:
    return reply.kind == "JSON" and not reply.fault()


def header_texts(headers: Headers) -> dict[str, str]:
    """By their names in lower case."""
    joined = ((name.lower(), b",".join(values)) for name, values in headers.items())
    return {name.decode(errors="replace"): it.decode(errors="replace") for name, it in joined}


def as_sent(request: Request) -> TaskRequest:
    """It has the cookies and tokens that went with it."""
    headers = header_texts(request.headers)
    kind = headers.pop("content-type", "").partition(";")[0].strip().lower() if request.body else None
    body = request.body.decode(errors="replace") or None
    pairs = tuple((name.title(), value) for name, value in headers.items())
    return TaskRequest(request.url, request.method, pairs, body=body, content_type=kind)


def to_send(asked: TaskRequest, meta: dict[str, object]) -> Request:
    headers = {**dict(asked.headers), **({"Content-Type": asked.content_type} if asked.content_type else {})}
    request = Request(
        asked.url, method=asked.method, headers=headers, body=asked.body, meta=meta, dont_filter=True
    )
    return with_own_cookies(request)

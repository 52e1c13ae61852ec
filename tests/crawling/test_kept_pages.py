import zlib

import pytest
from scrapy import Request
from scrapy.http import HtmlResponse

from scrapy_nary.crawling.kept_pages import KeptPages
from scrapy_nary.crawling.requests import TASK
from scrapy_nary.flow.tasks import Task
from tests.crawling.running import everything_in

URL = "http://site.test/next"


def ask(kept, state):
    request = Request(URL, meta={TASK: Task("id", 1, state=state)})
    return request, kept.reply_to(request)


@pytest.mark.parametrize(
    "states",
    [
        [{}, {"tries": 1}],
        [{"is_positional": True}] * 2,
        [{"session": ["site.test", [[1, search]], 1, 1]} for search in ("lamps", "vases")],
    ],
)
def test_one_address_may_have_given_several_pages(states, tmp_path):
    first, second = (KeptPages(tmp_path / "pages.db", ["lamps", "vases"]) for _ in range(2))
    with first.opened():
        for number, state in enumerate(states):
            request, reply = ask(first, state)
            assert reply is None
            first.add(request, HtmlResponse(URL, body=f"é{number}", encoding="cp1252", request=request))
    with second.opened():
        assert [ask(second, it)[1].response.text for it in states] == ["é0", "é1"]


def test_pages_are_of_no_use_without_the_password(tmp_path):
    first, second, other = (KeptPages(tmp_path / "pages.db", [URL], it) for it in ("one", "one", "two"))
    body = b"<p>Your key is xyzzy"
    with first.opened():
        request, _ = ask(first, {})
        first.add(request, HtmlResponse(f"{URL}?key=xyzzy", body=body, request=request))
    stored = everything_in(tmp_path)
    assert b"xyzzy" not in stored and zlib.compress(body, 1) not in stored
    with second.opened():
        assert ((page := ask(second, {})[1].response).url, page.body) == (f"{URL}?key=xyzzy", body)
    with other.opened():
        assert ask(other, {})[1] is None

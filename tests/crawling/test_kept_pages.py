import pytest
from scrapy import Request
from scrapy.http import HtmlResponse

from scrapy_nary.crawling.kept_pages import KeptPages
from scrapy_nary.crawling.requests import TASK
from scrapy_nary.flow.tasks import Task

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

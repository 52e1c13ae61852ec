import pytest
from scrapy import Spider
from scrapy.http import HtmlResponse
from scrapy.utils.test import get_crawler

import scrapy_nary
from scrapy_nary.drift.monitor import observe
from scrapy_nary.page.document import parse
from tests.repair.shop import cards, detail, frame, table, trained

FORBIDDEN = '<title>403 Forbidden</title><h1 class="name">403 Forbidden</h1><hr><center>nginx</center>'
WRONG = [
    FORBIDDEN,
    "<title>404 Not Found</title><h1>Not Found</h1><p>The requested URL was not found on this server.</p>",
    "<title>Just a moment...</title><script>solve()</script>",
    "<form><p>Type the letters</p><img src=c.png><input></form>",
    frame("<h2>Something went wrong</h2>"),
    frame("<h2>Page not found</h2>"),
]
RIGHT = [
    frame(""),
    frame("<p>Üzgünüz</p>"),
    frame("<p>No results for “access denied”</p>", "Search: access denied"),
    frame(f"<h2>On the rate limit</h2><p>{'A long essay. ' * 200}</p>"),
    "<p>No results</p>",
]


@pytest.mark.parametrize("design", [cards, table, detail])
def test_error_pages_are_told_from_pages_with_no_records_even_late_in_a_run(design):
    wrapper = trained(design)
    novel = [detail(3)[0].replace("<title>", "<title>403 Forbidden, a novel: ")] * (design is detail)
    seen = {
        it: observe(wrapper, parse(it), wrapper.extract(it, warn=False), 1001) for it in WRONG + RIGHT + novel
    }
    assert [page for page, it in seen.items() if it.wrong] == WRONG


def test_python_warns_and_the_pipeline_counts_a_lost_page():
    with pytest.warns(scrapy_nary.DriftWarning, match="403 Forbidden"):
        trained(cards).extract(FORBIDDEN)
    crawler = get_crawler(Spider, {"TWISTED_REACTOR_ENABLED": False})
    page = scrapy_nary.Page(HtmlResponse("http://shop.test/", body=FORBIDDEN.encode()), trained(detail))
    assert scrapy_nary.WrapperPipeline(crawler).items_of(page) == []
    assert crawler.stats.get_value("nary/lost") == 1

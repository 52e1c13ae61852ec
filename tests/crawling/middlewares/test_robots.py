"""robots.txt and its Crawl-delay."""

from contextlib import ExitStack
from itertools import pairwise

from tests.crawling.middlewares.visits import END, in_turn, visit
from tests.crawling.site import Response, Site, redirect


def test_robots_txt_is_read_by_the_rfc(tmp_path):
    closed = "User-agent: *\nDisallow: /page"
    with ExitStack() as stack:
        elsewhere = stack.enter_context(Site({"/rules": closed}, host="127.0.0.2"))
        allowing = [
            Response(closed, 403),
            in_turn(Response("", 503), ""),
            redirect("/robots.txt"),
            f"{closed}\n\nUser-agent: Scrapy-Nary\nAllow: /",
            "#" * 2**20 + f"\n{closed}",
        ]
        forbidding = [
            Response("", 503),
            redirect(f"{elsewhere.url}/rules"),
            f"\ufeff{closed}",
            Response(closed.encode("utf-16")),
            "# padding\n" * 50_000 + closed,
        ]
        sites = [stack.enter_context(Site({"/robots.txt": it, "/page": END})) for it in allowing + forbidding]
        urls = [f"{site.url}/page" for site in sites]
        titles, lost = visit(tmp_path, sites[0], urls, "-sROBOTSTXT_OBEY=1")
    assert titles == dict.fromkeys(urls[:5], "End")
    assert lost.pop(urls[5]).startswith("HTTP 503 (at robots.txt")
    assert lost == dict.fromkeys(urls[6:], "robots.txt forbids it (ROBOTSTXT_OBEY)")
    assert not any(site.asked("/page") for site in sites[5:])


def test_crawl_delay_is_obeyed_up_to_its_limit(tmp_path):
    pages = {f"/{number}": END for number in range(3)}
    rules = "User-agent: *\nCrawl-delay: {}\nSitemap: /map.txt # every page"
    with (
        Site({**pages, "/robots.txt": rules.format(0.3)}) as slow,
        Site({**pages, "/robots.txt": rules.format(86400)}, host="127.0.0.2") as closed,
    ):
        slow.pages["/map.txt"] = "\n".join(slow.url + path for path in pages)
        item = '<item><text name="url">listed</text><css name="title">h1</css></item>'
        steps = f'<sitemap url="{slow.url}/robots.txt">{item}</sitemap>'
        titles, lost = visit(
            tmp_path, slow, [closed.url + it for it in pages], "-sROBOTSTXT_OBEY=1", steps=steps
        )
    times = [hit.time for hit in slow.hits if hit.path != "/robots.txt"]
    assert len(times) == 4 and all(second - first >= 0.3 for first, second in pairwise(times))
    assert len(titles) == len(lost) == len(closed.hits) == 2
    assert all("(Crawl-delay) above the limit of 600 s" in cause for cause in lost.values())

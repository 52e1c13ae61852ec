"""Fetching pages for the labeller."""

from scrapy_nary.labeller.fetcher import Fetcher
from tests.crawling.site import Site


def test_the_labeller_gets_pages_as_a_flow_would():
    page = "<h1></h1><script>document.querySelector('h1').textContent = 'Drawn'</script>"
    with Site({"/": page, "/robots.txt": "User-agent: *\nDisallow: /private"}) as site:
        urls = [site.url, f"{site.url}/absent", f"{site.url}/private", "flow.xml"]
        drawn, *failures = Fetcher(True, {"AUTOTHROTTLE_ENABLED": False}, is_for_lists=False).fetch(urls)
    assert drawn.document.root.findtext(".//h1") == "Drawn"
    assert [it.removeprefix(f"{url}: ") for url, it in zip(urls[1:], failures, strict=True)] == [
        "HTTP 404",
        "robots.txt forbids it (ROBOTSTXT_OBEY)",
        "the address must start with http:// or https://",
    ]

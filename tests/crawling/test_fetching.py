"""Fetching pages for the labeller."""

import subprocess
import sys

from tests.crawling.site import Site


def test_the_labeller_gets_pages_as_a_flow_would(tmp_path):
    script = """import sys
from scrapy.settings import Settings
from scrapy_nary.crawling.page_fetcher import fetch
from scrapy_nary.crawling.requests import RenderOptions
for it in fetch(sys.argv[1:], Settings({"AUTOTHROTTLE_ENABLED": False}), render=RenderOptions()):
    print(it if isinstance(it, str) else it.css("h1::text").get())"""
    page = "<h1></h1><script>document.querySelector('h1').textContent = 'Drawn'</script>"
    with Site({"/": page, "/robots.txt": "User-agent: *\nDisallow: /private"}) as site:
        urls = [site.url, f"{site.url}/absent", f"{site.url}/private", "flow.xml"]
        done = subprocess.run(
            [sys.executable, "-c", script, *urls], cwd=tmp_path, capture_output=True, text=True
        )
    assert done.stdout.splitlines() == [
        "Drawn",
        "HTTP 404",
        "robots.txt forbids it (ROBOTSTXT_OBEY)",
        "the address must start with http:// or https://",
    ], done.stderr

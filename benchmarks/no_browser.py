"""The flow that `discover --render` writes against a page's own request, and one that renders each page."""

import shutil
from collections.abc import Iterator

from benchmarks.crawl import timed, workplace
from benchmarks.measures import Measure
from tests.api.script_shop import ScriptShop
from tests.crawling.running import FAST, command, read_rows

PAGES = 60
RENDERING = """<flow name="shop"><param name="site"/><http url="${site}/list" render="true">
  <paginate next-text="Next"><for-each css=".card"><item>
    <css name="title">h2</css><css name="price">.price</css><css name="link" type="url">a::attr(href)</css>
  </item></for-each></paginate></http></flow>"""


def measure() -> Iterator[Measure]:
    if not shutil.which("chromium"):
        print("left out, since it needs chromium")
        return
    with workplace(RENDERING) as folder, ScriptShop(PAGES) as shop:
        found = timed(folder, ["nary", "discover", f"{shop.url}/list", "--render", "--save", "saved", *FAST])
        direct = timed(folder, ["nary", "crawl", "saved/out/flow.xml", *FAST, "-Odirect.csv"])
        rendered = timed(folder, command(shop, "-Orendered.csv"))
        assert read_rows(folder / "direct.csv") == read_rows(folder / "rendered.csv") == shop.rows()
    for name, cost in ("discover", found), ("its flow", direct), ("rendering", rendered):
        print(f"{name}: {cost.seconds:.1f} s, and {cost.cpu_seconds:.1f} s of CPU")
    yield Measure(
        f"CPU time of rendering {PAGES} pages, against the flow's",
        rendered.cpu_seconds / direct.cpu_seconds,
        "at least",
        10,
    )

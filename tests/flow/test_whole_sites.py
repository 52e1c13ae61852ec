"""Whole crawls by the real command."""

import json
import re
from collections import Counter
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from demo_site import catalogue, trade
from demo_site.server import serving as demo_site
from lxml import etree

from tests.flow.driver import write
from tests.support import ROOT, needs, scrapy, serving

FLOWS = ROOT / "sample_project/shop/flows"
MANUAL = Path("/usr/share/doc/postgresql-doc-15/html")


def rows_of(flow, site, *options, env=None):
    fast = ("-s", "AUTOTHROTTLE_ENABLED=0")
    done = scrapy("nary", "crawl", flow, "-a", f"site={site}", *fast, "-O", "rows.json", *options, env=env)
    assert done.returncode == 0, done.stderr[-2000:]
    return json.loads(Path("rows.json").read_bytes()), done.stderr


def test_a_thousand_records_behind_login_search_paging_and_details():
    with demo_site() as site:
        options = ("-L", "DEBUG", "-s", "JOBDIR=job")
        rows, log = rows_of(FLOWS / "orders.xml", site, *options, env={"SHOP_PASSWORD": trade.PASSWORD})
    expected = [
        {
            "order": it.number,
            "ordered": str(it.day),
            "product": it.product.name,
            "units": it.units,
            "note": it.note,
        }
        for it in trade.ORDERS.values()
        if it.state == "delivered"
    ]
    assert len(expected) >= 1000 and sorted(rows, key=lambda row: row["order"]) == expected
    stored = b"".join(path.read_bytes() for path in Path("job").rglob("*") if path.is_file())
    assert stored and trade.PASSWORD not in log and trade.PASSWORD.encode() not in stored


@pytest.mark.skipif(not MANUAL.is_dir(), reason="install it: apt-get install postgresql-doc-15")
def test_the_postgresql_manual_by_its_next_links():
    chain = ["index.html"]
    while link := re.search(rb'<a accesskey="n" href="([^"#]+)', (MANUAL / chain[-1]).read_bytes()):
        chain.append(link[1].decode())
    chain, asked = chain[-400:], Counter()

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked[self.path[1:]] += 1

        def log_message(self, *_):
            pass

    flow = write("""<param name="site"/><param name="first"/>
      <http url="${site}/${first}"><paginate next-text="Next">
      <item><text name="url">${page.url}</text><css name="title">title</css></item></paginate></http>""")
    with serving(partial(Handler, directory=MANUAL)) as site:
        rows, _ = rows_of(flow, site, "-a", f"first={chain[0]}")
    assert len(chain) == 400 and [row["url"] for row in rows] == [f"{site}/{name}" for name in chain]
    assert asked == Counter([*chain, "robots.txt"]) and all(row["title"] for row in rows)


def test_the_sample_flow_with_xquery_and_xslt():
    with demo_site() as site:
        rows, _ = rows_of(FLOWS / "bargains.xml", site)
    cheap = {it.name for it in catalogue.PRODUCTS if float(it.price[1:]) < 100}
    assert {name for row in rows for name in row["cheap"]} == cheap
    assert sum(int(row["reduced"].split()[0]) for row in rows) == sum(
        bool(it.old_price) for it in catalogue.PRODUCTS
    )
    assert len([etree.parse(path) for path in Path("pages").iterdir()]) == 8


@needs("chromium")
def test_the_sample_flow_that_renders():
    with demo_site() as site:
        rows, _ = rows_of(FLOWS / "offers.xml", site)
    assert [row["name"] for row in rows] == [it.name for it in catalogue.PRODUCTS if it.old_price]

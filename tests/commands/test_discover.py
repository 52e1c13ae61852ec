import csv
import json
import shutil
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

import pytest
from demo_site import catalogue, server

import scrapy_nary
from scrapy_nary.errors import NothingFound
from scrapy_nary.labeller.draft import DiscoveryFolder
from scrapy_nary.labeller.fetcher import Fetched
from scrapy_nary.labeller.folder import Folder
from scrapy_nary.labeller.live_table import LiveTable
from tests.crawling.running import make_project
from tests.support import ROOT, scrapy, serving

FAST = ("-s", "AUTOTHROTTLE_ENABLED=0")
STOCK = ROOT / "sample_project/examples/stock"


def discover(*args, cwd):
    return scrapy("nary", "discover", *args, *FAST, cwd=cwd)


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def lamps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lamps")
    with server.serving() as site:
        done = discover(
            f"{site}/search?q=lamp", "--details", "--save", "saved", "-O", "lamps.csv", cwd=folder
        )
    assert done.returncode == 0, done.stderr
    return folder, done


def test_one_command_gives_all_lamps_with_their_details(lamps):
    folder, done = lamps
    rows, wanted = sorted(read(folder / "lamps.csv"), key=lambda it: it["link"]), catalogue.search("lamp")
    assert len(rows) == 60 and "Crawled 65 pages, 60 rows" in done.stderr and wanted[0].name in done.stdout
    columns = [[row[name] or None for row in rows] for name in rows[0]]
    for fact in ("name", "maker", "price", "old_price", "sku", "colour", "weight", "material", "height"):
        assert columns.count([getattr(it, fact) for it in sorted(wanted, key=lambda it: it.sku)]) == 1, fact


@pytest.mark.parametrize(("part", "name"), [("", "wrapper.json"), ("details", "details.json")])
def test_training_and_the_labeller_go_on_from_the_saved_folder(lamps, part, name):
    saved = lamps[0] / "saved"
    found, learnt = scrapy_nary.Wrapper.load(saved / "out" / name), scrapy_nary.train(saved / part)
    table = LiveTable(Folder(saved / part))
    assert len(table.folder.pages) >= 5
    for page in table.folder.pages:
        shown = [{name: cell.value for name, cell in it.cells.items()} for it in table.preview.rows(page)]
        rows = found.extract(page.path)
        assert json.dumps(shown) == json.dumps(learnt.extract(page.path)) == json.dumps(rows) and rows


def test_a_folder_in_use_is_left_as_it_is(lamps):
    before = {it: it.read_bytes() for it in lamps[0].rglob("*") if it.is_file()}
    done = discover(STOCK, "--save", "saved", "-O", "lamps.csv", cwd=lamps[0])
    assert done.returncode == 2 and "saved: is not empty" in done.stderr
    assert before == {it: it.read_bytes() for it in lamps[0].rglob("*") if it.is_file()}


def test_saved_pages_give_their_rows_to_a_pipe(tmp_path):
    done = discover(STOCK, "-O", "-", "--limit", "20", cwd=tmp_path)
    wanted = [row["code"] for name in ("a.csv", "b.csv") for row in read(STOCK / name)]
    assert [json.loads(line)["code"] for line in done.stdout.splitlines()] == wanted[:20]
    assert done.returncode == 0 and "Table 1: 30 rows on 2 pages" in done.stderr


def test_a_large_folder_is_learnt_from_all_over_and_its_flow_has_paging(tmp_path):
    (tmp_path / "pages").mkdir()
    for number in range(30):
        cell = f"<td>{'EUR' if number == 13 else 'GBP'}"
        rows = "".join(f"<tr><td>K{number}-{at}<td>{number * 7 + at}{cell}" for at in range(3))
        html = f"<table><tr><th>Code<th>Sum<th>Unit{rows}</table><a rel=next href=?page={number + 2}>Next</a>"
        (tmp_path / f"pages/{number:02}.html").write_text(html)
    done = discover("pages", "-O", "rows.csv", "--save", "saved", cwd=tmp_path)
    units = [row["unit"] for row in read(tmp_path / "rows.csv")]
    assert done.returncode == 0 and (len(units), units.count("EUR")) == (90, 3)
    assert (tmp_path / "saved/13.html").exists() and "<paginate" in (
        tmp_path / "saved/out/flow.xml"
    ).read_text()


def cards(after=""):
    card = "<li class=card><h2><a href=/p/{0}>{1}</a></h2><p class=maker>{2}</p><b>{3}</b></li>"
    items = (card.format(it.sku, it.name, it.maker, it.price) for it in catalogue.search("lamp")[:8])
    return f"<title>Lamps</title><main><ul>{''.join(items)}</ul>{after}</main>"


@pytest.fixture
def site():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            pages = {
                "/robots.txt": "User-agent: *\nDisallow: /private",
                "/short": cards("<p>30 results</p>"),
                "/list": cards("<button>Load more</button>").replace("</ul>", f"{advert}</ul>"),
            }
            body = pages.get(urlsplit(self.path).path)
            self.send_response(200 if body else 403)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write((body or "").encode())

        def log_message(self, *args):
            pass

    asked, advert = [], "<li class=card><p>Sponsored</p><h2><a href=//ads.test>Fly far</a></h2></li>"
    with serving(Handler) as address:
        yield address, asked


def test_pages_that_cannot_be_had_are_named(site, tmp_path):
    address, asked = site
    done = discover(f"{address}/private", f"{address}/guarded", "--save", "saved", cwd=tmp_path)
    assert done.returncode == 1 and asked == ["/robots.txt", "/guarded"] and not list(tmp_path.iterdir())
    assert "/private: robots.txt forbids it" in done.stderr and "/guarded: HTTP 403: " in done.stderr


def test_a_list_that_goes_on_by_script_is_incomplete(site, tmp_path):
    make_project(tmp_path, 'FEEDS = {"nightly.csv": {"format": "csv", "mode": "overwrite"}}')
    done = discover(f"{site[0]}/list", "-O", "rows.csv", cwd=tmp_path)
    assert done.returncode == 1 and "“Load more”" in done.stderr and len(read(tmp_path / "rows.csv")) == 8
    assert not list(tmp_path.glob("nightly*")) and "1 advert (“Sponsored Fly far”)" in done.stdout


@pytest.mark.skipif(not shutil.which("chromium"), reason="install it: apt-get install chromium")
def test_a_total_that_scrolling_does_not_reach_keeps_the_old_file(site, tmp_path):
    pytest.importorskip("playwright", reason='install it: pip install ".[browser]"')
    (tmp_path / "rows.csv").write_text("old")
    done = discover(f"{site[0]}/short", "--render", "-O", "rows.csv", cwd=tmp_path)
    assert done.returncode == 1 and "“30 results”" in done.stderr and "8 rows" in done.stderr
    assert (tmp_path / "rows.csv").read_text() == "old" and len(read(tmp_path / "rows.partial.csv")) == 8


@pytest.mark.parametrize(
    ("html", "message"),
    [
        ("<h1>About</h1><p>We make lamps.</p>", "no table was found"),
        ("<div id=root></div><script src=app.js></script>", "--render"),
        ("<p>Loading…</p><script>fill()</script>", "--render"),
        (
            "<title>Just a moment...</title><noscript>Enable JavaScript</noscript><script></script>",
            "block page",
        ),
        ("<h1>Access denied</h1>" + cards(), "block page"),
        ("<form><div class=g-recaptcha></div></form><script></script>", "block page"),
        ("<form><input name=user><input type=password></form>", "login"),
    ],
)
def test_a_page_with_no_table_says_why(html, message, tmp_path):
    (tmp_path / "page.html").write_text(html, encoding="utf-8")
    draft = DiscoveryFolder(tmp_path / "draft")
    draft.copy([str(tmp_path / "page.html")])
    with pytest.raises(NothingFound, match=f"page.html: .*{message}"):
        draft.find_tables()


def test_a_detail_page_is_a_row_though_the_list_has_most_of_its_values(tmp_path):
    class Shop:
        def for_details(self):
            return self

        def fetch(self, urls):
            return [Fetched(url, url, pages[url[16:]].encode(), ".html", False) for url in urls]

    names = [f"Fact {it}" for it in "ABCDEFGH"]
    facts = [[f"{name[-1]}{number * 13}" for name in names] for number in range(4)]
    rows = (f"<tr><td><a href=/{n}>{it[0]}</a><td>{'<td>'.join(it[1:-2])}" for n, it in enumerate(facts))
    pages = {"/": f"<table><tr><th>{'<th>'.join(names[:-2])}{''.join(rows)}</table>"}
    for number, values in enumerate(facts):
        pages[f"/{number}"] = "".join(f"<dt>{a}</dt><dd>{b}</dd>" for a, b in zip(names, values, strict=True))
    draft = DiscoveryFolder(tmp_path)
    draft.pages = [draft.folder.add(*Shop().fetch(["http://site.test/"]), is_start=True)]
    draft.find_tables()
    draft.choose(1, Shop())
    draft.add_details(Shop())
    details = draft.folder.details.wrapper
    assert details.extract(pages["/3"].partition("<dt>Fact H")[0]) == [{"fact_g": "G39", "fact_h": None}]


def test_the_saved_flow_of_one_page_reads_the_pages_that_the_list_gains(tmp_path):
    has_grown = False

    class Lamps(BaseHTTPRequestHandler):
        def do_GET(self):
            first = 6 * self.path.endswith("page=2")
            rows = "".join(f"<tr><td>Lamp {n}</td><td>£{n}.50</td></tr>" for n in range(first, first + 6))
            pager = "<a href='/?page=2'>Next</a>" * (has_grown and not first)
            self.send_response(404 if "robots" in self.path else 200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(f"<table><tr><th>Name</th><th>Price</th></tr>{rows}</table>{pager}".encode())

    with serving(Lamps) as site:
        assert discover(f"{site}/", "--save", "saved", cwd=tmp_path).returncode == 0
        has_grown = True
        done = scrapy("nary", "crawl", "saved/out/flow.xml", "-O", "rows.csv", *FAST, cwd=tmp_path)
    assert (done.returncode, len(read(tmp_path / "rows.csv"))) == (0, 12), done.stderr

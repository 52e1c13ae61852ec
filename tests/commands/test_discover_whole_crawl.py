"""`discover` learns from all pages, and asks for each once."""

import json
from collections import Counter
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

import pytest

from scrapy_nary.discovery.discoverer import proposals
from scrapy_nary.discovery.non_records import shows_records_again
from scrapy_nary.discovery.sample import VariedSample
from scrapy_nary.discovery.wanted import wanted_columns
from scrapy_nary.labeller.asked_columns import AskedColumns, left_out_of_details
from scrapy_nary.page.document import parse
from tests.commands.test_discover import discover, read
from tests.support import serving

NAMES = [f"{a} {b}" for a in "Ash Bay Cob Dun Elm Fir Gum Haw".split() for b in "lamp vase bowl".split()]
SALE, LAST, TOKEN = 19, 8, "s3cr3t-t0ken"


def listing(number):
    def card(at):
        price = f"<del>£{90 + at}</del> <b>£{at + 10}</b>" if at in (SALE, SALE + 3) else f"<b>£{at + 10}</b>"
        return f"<li class=card><h2><a href=/item/{at}>{NAMES[at]}</a></h2><p class=price>{price}</p></li>"

    onward = f"<a href='/list?page={number + 1}'>Next</a>" * (number < LAST)
    return f"<h1>Stock</h1><ul>{''.join(map(card, range(3 * number - 3, 3 * number)))}</ul>{onward}"


def item(at):
    facts = {
        "Code": f"K{at * 7}",
        "Height": f"{at + 20} cm",
        **({"Power": f"{at} W"} if at in (16, 22) else {}),
    }
    return f"<h1>{NAMES[at]}</h1><dl>{''.join(f'<dt>{a}</dt><dd>{b}</dd>' for a, b in facts.items())}</dl>"


@pytest.fixture
def site():
    """Only a visitor who has had the first page gets the others."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked[self.path] += 1
            url, is_known = urlsplit(self.path), TOKEN in self.headers.get("Cookie", "")
            is_served = (self.path == "/list" or is_known) and self.path not in {"/robots.txt", *broken}
            self.send_response(200 if is_served else 403)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            if self.path == "/list":
                self.send_header("Set-Cookie", f"session={TOKEN}")
            self.end_headers()
            if is_served:
                number = int(dict(parse_qsl(url.query)).get("page", 1))
                body = listing(number) if url.path == "/list" else item(int(url.path[6:]))
                self.wfile.write(f"<html><body>{body}</body></html>".encode())

        def log_message(self, *args):
            pass

    asked, broken = Counter(), set()
    with serving(Handler) as address:
        yield f"{address}/list", asked, broken


def test_late_pages_shape_the_rules_and_a_retry_keeps_them(site, tmp_path):
    address, asked, broken = site
    broken.add("/item/13")
    command = address, "--details", "-O", "rows.csv"
    done = discover(*command, "--lost", "lost.jsonl", cwd=tmp_path)
    assert done.returncode == 1 and "Lost 1 page" in done.stderr and "old_price" in done.stdout
    del asked["/robots.txt"], asked["/item/13"]
    assert list(asked.values()) == [1] * (LAST + len(NAMES) - 1)
    assert TOKEN not in (tmp_path / "lost.jsonl").read_text()

    broken.clear(), asked.clear()
    assert discover(*command, "--retry", "lost.jsonl", cwd=tmp_path).returncode == 0
    assert asked.keys() <= {"/robots.txt", "/list", "/item/13"}
    rows = {row["title"]: row for row in read(tmp_path / "rows.csv")}
    assert [(rows[it]["price"], rows[it]["code"]) for it in NAMES] == [
        (f"£{n + 10}", f"K{n * 7}") for n in range(24)
    ]
    assert (rows[NAMES[SALE]]["old_price"], rows[NAMES[22]]["power"]) == ("£109", "22 W")
    other = discover(address, "-O", "rows.csv", "--retry", "lost.jsonl", cwd=tmp_path)
    assert other.returncode == 2 and "other addresses or columns" in other.stderr


def test_a_job_that_is_stopped_among_its_pages_goes_on(site, tmp_path):
    address, asked, _ = site
    command = address, "-O", "rows.jsonl", "-s", "JOBDIR=job"
    done = discover(*command, "-s", "CLOSESPIDER_PAGECOUNT=2", cwd=tmp_path)
    assert done.returncode == 1 and "Run the same command" in done.stderr
    assert [it.name for it in tmp_path.iterdir()] == ["job"]
    assert not any(TOKEN.encode() in it.read_bytes() for it in (tmp_path / "job").iterdir())
    assert discover(*command, cwd=tmp_path).returncode == 0
    rows = map(json.loads, (tmp_path / "rows.jsonl").read_text().splitlines())
    assert [(it["title"], it["price"]) for it in rows] == [(it, f"£{n + 10}") for n, it in enumerate(NAMES)]
    assert asked["/list?page=6"] == 1 and not (tmp_path / "job/pages.db").exists()


def test_an_output_that_cannot_be_written_costs_no_request(site, tmp_path):
    (tmp_path / "rows.csv").mkdir()
    done = discover(site[0], "-O", "rows.csv", cwd=tmp_path)
    assert done.returncode == 2 and "rows.csv: cannot be written" in done.stderr and not site[1]


def test_the_sample_has_each_kind_of_page_that_the_first_lack():
    def page(number):
        currency, note = "EUR" if number == 70 else "GBP", "<td><i>new</i>" if number == 333 else "<td>"
        price = "ask" if number == 512 else number
        tag = f"tag-{chr(97 + number % 26)}"
        return parse(
            f"<p class={tag}><b>New</b></p><table><tr class='row {tag}'><td>{currency}<td>{price}{note}"
        )

    sample = VariedSample(map(page, range(5)), None)
    for number in range(5, 700):
        sample.add(number, page(number))
    assert set(sample.pages(0, 3)) == {70, 333, 512}


def test_a_name_that_is_left_out_of_the_details_does_not_take_the_lists_field():
    pages = [parse(f"{item(at)}<p class=price>£{at + 500}</p>") for at in range(3)]
    listed = [parse(listing(1))]
    table = AskedColumns((), with_details=True).in_list(listed, 1)[0]
    details = AskedColumns((), with_details=True).in_details(pages, wanted_columns("code"))
    [name] = [it.name for it in left_out_of_details(table, details) if it.value == "£500"]
    asked = AskedColumns(wanted_columns(["title", name]), with_details=True)
    asked.divide(asked.in_list(listed, 1)[0], pages)
    assert asked.in_details(pages, asked.of_details).wrapper.extract(pages[1]) == [{name: "£501"}]


@pytest.mark.parametrize("name", ["product_url", "detail link"])
def test_a_name_for_the_rows_own_link_is_the_one_that_leads_to_the_details(name):
    page = parse(listing(1))
    table = AskedColumns(wanted_columns(["title", name]), with_details=True).in_list([page], 1)[0]
    assert table.wrapper.extract(page)[0] == {"title": NAMES[0], name: "/item/0"}


def forum(number, link="/t/{}".format):
    topics = [0, *range(5 * number - 4, 5 * number + 1)]
    rows = "".join(f"<tr><td><a href={link(n)}>{NAMES[n and n % 7 + 1]}</a><td>{n % 7 * 3}" for n in topics)
    return f"<table><tr><th>Topic<th>Replies{rows}</table>" + f"<a href=?p={number + 1}>Next</a>" * (
        number < 3
    )


def test_a_pinned_record_is_written_once_and_those_that_look_equal_are_kept(tmp_path):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(forum(int(urlsplit(self.path).query[2:] or 1)).encode())

        def log_message(self, *args):
            pass

    with serving(Handler) as address:
        done = discover(f"{address}/", "--columns", "topic, replies", "-O", "rows.csv", cwd=tmp_path)
    assert done.returncode == 0 and "Left out 2 repeats" in done.stderr, done.stderr
    assert [it["topic"] for it in read(tmp_path / "rows.csv")].count(NAMES[0]) == 1
    assert len(read(tmp_path / "rows.csv")) == 16


def test_the_lines_of_a_log_are_not_told_apart_by_their_links():
    [found] = proposals([parse(forum(n, lambda it: f"/user/{it % 2}")) for n in (1, 2, 3)], most=1)
    assert not shows_records_again(found.table.records, found.table.copies)

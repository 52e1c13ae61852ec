import csv
import os
import re
import shlex
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler

import pytest
from demo_site import catalogue

import scrapy_nary
from tests.support import SCRAPY, scrapy, serving

expect = pytest.importorskip("playwright.sync_api", reason='install it: pip install ".[browser]"').expect

FAST = ["-s", "AUTOTHROTTLE_ENABLED=False"]


@contextmanager
def label_command(*arguments, cwd):
    command = [*SCRAPY, "nary", "label", *arguments, *FAST]
    env = {**os.environ, "BROWSER": "echo opened %s"}
    with subprocess.Popen(command, cwd=cwd, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:\S+", process.stdout.readline())[0]
            assert f"opened {address}\n" in (process.stdout.readline(), process.stdout.readline())
            yield address
        finally:
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0


def write_page(folder, html, name="a.html"):
    (folder / "work").mkdir(exist_ok=True)
    (folder / "work" / name).write_text(html, encoding="utf-8")


def test_from_an_address_to_a_crawl_with_details_in_ten_clicks(user, site, tmp_path):
    with label_command("lamps", f"{site}/search?q=lamp", cwd=tmp_path) as address:
        second = scrapy("nary", "label", "lamps", "--no-browser", cwd=tmp_path)
        assert second.returncode == 2 and "is open in another labeller" in second.stderr
        user.open(address)
        assert len(user.rows()) == 12
        user.column("name", ".card h2 a")  # It is proposed already, under another name.
        user.press("price")
        user.tab.get_by_label("Type").select_option("number")
        user.clicks += 2
        expect(user.cell(0, 2)).to_have_text("221.00")
        user.click(user.page.get_by_role("link", name="Next"))
        user.press("Add details from each row’s link")
        expect(user.page.locator("dl")).to_be_visible(timeout=60_000)
        user.wait()
        assert user.rows()[0]["sku"] == "LL-1001"
        user.press("Start empty")
        user.click(user.page.locator("dd").nth(2))
        user.click(user.page.locator("dd").nth(3))
        command = user.save()
        assert user.clicks <= 10
    done = scrapy(*shlex.split(command)[1:], *FAST, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    with (tmp_path / "rows.csv").open(encoding="utf-8") as file:
        rows = [
            [it[name] for name in ("name", "price", "link", "weight", "material")]
            for it in csv.DictReader(file)
        ]
    assert sorted(rows) == sorted(
        [it.name, it.price.removeprefix("£"), site + it.link, it.weight or "", it.material]
        for it in catalogue.search("lamp")
    )
    assert len(rows) == 60
    assert scrapy_nary.train(tmp_path / "lamps/details").columns == ["weight", "material"]


def test_one_more_column_loses_no_row(user, site, start):
    user.open(start(f"{site}/search?q=lamp", f"{site}/search?q=chair"))
    for selector in ".card h2 a", ".maker", ".price", ".card s", ".card img":
        user.click(user.page.locator(selector).first)
        assert len(user.rows()) == 12
    assert list(user.rows()[0]) == ["title", "maker", "price", "old_price", "image"]
    expect(user.tab.locator("th.name").last).to_be_in_viewport(ratio=0.99)


def test_a_page_with_one_record_and_a_list(user, site, start, tmp_path):
    first, other = catalogue.PRODUCTS[:2]
    user.open(start(site + first.link, site + other.link))
    user.click(user.tab.get_by_label("One record a page"))
    user.click(user.page.locator("dd").nth(3))
    user.click(user.page.locator(".price"))
    user.tab.get_by_label("List").check()
    user.click(user.page.locator(".tags li").first)
    user.click(user.tab.locator("#pages button").last)
    assert user.rows() == [{"material": other.material, "price": other.price, "tags": " | ".join(other.tags)}]
    user.save()
    assert scrapy_nary.train(tmp_path / "work").extract(tmp_path / "work/product-ll-1002.html")[0][
        "tags"
    ] == list(other.tags)


OFFERS = """<ul>
<li class="offer"><b>Lamp</b> <i class="old">9</i> <i>5</i>
<li class="offer"><b>Desk</b> <i class="old">80</i> <i>70</i>
<li class="offer extra"><b>Win a car</b> <i class="old">1</i> <i>0</i>
<li class="offer"><b>Sofa</b> <i class="old">400</i> <i>300</i> <i class="note">ask</i>
<li class="offer"><b>Rug</b> <i class="old">30</i> <i class="sold">sold out</i>
<li class="offer"><b>Vase</b> <i class="old">12</i> <i>11</i>
</ul>"""


def test_rejecting_correcting_undoing_and_coming_back(user, start, tmp_path):
    write_page(tmp_path, OFFERS)
    user.open(start())
    user.column("name", "b")
    user.column("price", "i.old")
    assert [row["price"] for row in user.rows()] == ["9", "80", "1", "400", "30", "12"]

    user.press("Reject this row", row=2)
    assert [row["name"] for row in user.rows()] == ["Lamp", "Desk", "Sofa", "Rug", "Vase"]
    user.tab.keyboard.press("Control+z")
    user.wait()
    assert len(user.rows()) == 6
    user.press("Redo")

    user.click(user.cell(0, 1))
    user.click(user.page.get_by_text("5", exact=True))
    user.click(user.cell(3, 1))
    user.press("Missing")
    user.click(user.cell(2, 1))
    user.tab.keyboard.type("3000")  # It replaces the cell's value.
    user.press("Set")
    expect(user.tab.locator("#toast")).to_contain_text("“3000” is not on this page")
    user.tab.get_by_label("Value").fill("300")
    user.press("Set")
    user.press("price")
    user.tab.get_by_label("Column name").fill("now")
    user.tab.keyboard.press("Enter")
    user.wait()
    wanted = [
        {"name": name, "now": now}
        for name, now in {"Lamp": "5", "Desk": "70", "Sofa": "300", "Rug": None, "Vase": "11"}.items()
    ]
    assert user.rows() == wanted

    user.press("Least sure row")
    expect(user.tab.locator("#toast")).to_contain_text("No row is in doubt")

    user.open(start())  # Nothing was saved, and yet the work is there.
    assert user.rows() == wanted
    expect(user.tab.locator("tr.rejected")).to_contain_text("Win a car")
    assert "-a url=ADDRESS" in user.save()
    assert (tmp_path / "work/a.csv").read_text().split() == [
        "name,now",
        "Lamp,5",
        "Desk,70",
        "Sofa,300",
        "Rug,",
        "Vase,11",
    ]


def test_text_that_has_no_element_of_its_own(user, start, tmp_path):
    write_page(
        tmp_path, "<div>" + "".join(f"<b>Name {n}</b> Town {n % 2}<br>Street {n}<hr>" for n in range(4))
    )
    user.open(start())
    user.column("name", "b", nth=2)
    user.tab.keyboard.type("street")
    user.click_text("body", "Street 2")
    assert user.rows() == [{"name": f"Name {n}", "street": f"Street {n}"} for n in range(4)]
    assert user.page.locator("nary-mark").all_text_contents()[:2] == ["Name 0", "Street 0"]


def test_a_sentence_is_taken_whole_and_a_change_shows_where_it_differs(user, start, tmp_path):
    words = "The address that the server listens on, which for all of them is"
    items = (
        f"<li><b>Port {n}</b><p>{words} <code>::</code> or else {n}. It is read once.</p>" for n in range(3)
    )
    write_page(tmp_path, f"<ul>{''.join(items)}</ul>")
    user.open(start())
    user.column("name", "b")
    user.tab.keyboard.type("about")
    user.click_text("p", "The address")
    assert user.rows()[2]["about"] == f"{words} :: or else 2. It is read once."
    user.click(user.cell(0, 1))
    user.tab.keyboard.type(f"{words} :: or else 0.\n")
    expect(user.tab.locator("#changes li").first).to_contain_text("else 1. It is read once.” → “…")


def test_an_xml_page(user, start, tmp_path):
    write_page(
        tmp_path,
        "<menu>" + "".join(f'<meal id="m{n}"><name>Soup {n}</name></meal>' for n in range(3)) + "</menu>",
        "a.xml",
    )
    user.open(start())
    user.column("id", "[data-nary-attribute=id]")
    user.column("name", "[data-tag=name]")
    assert user.rows() == [{"id": f"m{n}", "name": f"Soup {n}"} for n in range(3)]


class Hostile(BaseHTTPRequestHandler):
    """Every way in which this page might run code or leave would ask for a path that starts /ran."""

    MARKUP = "<img src=x onerror=alert(1)>"
    PAGE = """<meta http-equiv=refresh content="0;/ran-refresh"><meta name=referrer content=unsafe-url>
    <script src=/ran-src></script><script>fetch('/ran-inline')</script><link rel=prefetch href=/ran-link>
    <body onload="fetch('/ran-onload')"><iframe src=/ran-frame></iframe><object data=/ran-object></object>
    <img src=/picture referrerpolicy=unsafe-url onerror="fetch('/ran-onerror')" name=querySelectorAll>
    <svg><script>fetch('/ran-svg')</script><style><img src=/ran-style></style></svg>
    <ul><li><a href="javascript:fetch('/ran-link')">&lt;img src=x onerror=alert(1)&gt;</a>
    <li><a href=/ran>b</a></ul>"""

    def do_GET(self):
        self.seen.append((self.path, self.headers["Referer"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.PAGE.encode())

    def log_message(self, *args):
        pass


def test_a_page_runs_nothing_and_its_text_stays_text(user, start):
    Hostile.seen = []
    with serving(Hostile) as site:
        user.open(start(site))
        user.column(Hostile.MARKUP, "li a")
        user.click(user.page.locator("li a").last)
        assert user.rows() == [{Hostile.MARKUP: Hostile.MARKUP}, {Hostile.MARKUP: "b"}]
        assert user.tab.locator("img").count() == 0
        # The policy holds even for a script that the rewriting should ever miss.
        assert not user.page.locator("ul").evaluate(
            """list => {
                list.appendChild(document.createElement("script")).textContent = "window.ran = true";
                list.setAttribute("onclick", "window.ran = true");
                list.click();
                return window.ran;
            }"""
        )
    assert Hostile.seen == [("/", None), ("/picture", None)]


class Scripted(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=gbk")
        self.end_headers()
        script = "for (const it of ['台灯', '书桌', '沙发']) list.innerHTML += `<li>${it}</li>`"
        self.wfile.write(f"<h1>家具</h1><ul id=list></ul><script>{script}</script>".encode("gbk"))

    log_message = Hostile.log_message


def test_render_labels_what_a_script_builds_in_place_of_the_bare_page(user, start, tmp_path):
    with ExitStack() as stack:
        start(site := stack.enter_context(serving(Scripted)))
        address = stack.enter_context(
            label_command("work", "--render", "--columns", "name", "--empty", site, cwd=tmp_path)
        )
        user.open(address)
        user.column("name", "li")
        assert user.rows() == [{"name": it} for it in ("台灯", "书桌", "沙发")]
        user.save()
    flow = (tmp_path / "work/out/flow.xml").read_text()
    assert flow.count("<http") == flow.count('render="true"') == 1


def test_an_empty_folder_asks_for_an_address(user, start):
    user.open(start())
    user.tab.get_by_label("Address").fill("ftp://example.invalid/")
    user.press("Fetch")
    expect(user.tab.locator("#fetch-error")).to_contain_text("is not a web address")
    with serving(Scripted) as site:
        user.tab.get_by_label("Address").fill(site)
        user.press("Fetch")
        expect(user.page.locator("h1")).to_have_text(
            "家具", timeout=60_000
        )  # Only the header named its encoding.
        expect(user.tab.locator("#problem")).to_contain_text("--render")

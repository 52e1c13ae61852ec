"""Sites as they are: behind HTTPS, slow, hanging, and with all their styles."""

import ssl
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from lxml import html

from scrapy_nary import Wrapper
from scrapy_nary.labeller.work import ActionError
from tests.crawling.site import Site
from tests.labeller.driver import Driver
from tests.support import needs, serving

expect = pytest.importorskip("playwright.sync_api", reason='install it: pip install ".[browser]"').expect

MANUAL = Path("/usr/share/doc/postgresql-doc-15/html")
PAGE = '<link rel="stylesheet" href="/style.css"><ul><li>Lamp<li>Desk<li>Rug</ul>'


class Files(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


def add_page(user, url):
    user.tab.get_by_label("Address").fill(url)
    user.press("Fetch")


@needs("openssl")
def test_an_https_site(user, start, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1".split()
    )
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    (tmp_path / "list.html").write_text(PAGE)
    (tmp_path / "style.css").write_text("li { color: rgb(1, 2, 3) }")
    with serving(partial(Files, directory=tmp_path), tls) as site:
        user.open(start())
        add_page(user, f"{site.removeprefix('https://')}/list.html")
        expect(user.page.locator("li").first).to_have_css("color", "rgb(1, 2, 3)", timeout=60_000)
        user.wait()
        user.column("name", "li")
        user.save()
    assert f'url="{site}/list.html"' in (tmp_path / "work/out/flow.xml").read_text()
    assert len(user.rows()) == 3


def test_a_site_without_https_is_explained_in_plain_words(tmp_path):
    with Site() as site, pytest.raises(ActionError, match=r"no secure connection could be made") as refusal:
        Driver(tmp_path, RETRY_TIMES="0").act("fetch", url=site.url.removeprefix("http://"))
    assert "twisted" not in str(refusal.value).lower()


def test_a_hanging_fetch_is_cancelled_and_a_slow_one_is_waited_for(user, start, tmp_path):
    asked, released = threading.Semaphore(0), threading.Event()

    def held(hit):
        asked.release()
        released.wait(120)
        return PAGE

    with Site(
        {"/hangs": held, "/slow": held, "/first": PAGE, "/style.css": lambda hit: released.wait(120) and ""}
    ) as site:
        try:
            user.open(start(f"{site.url}/first"))  # Its style sheet hangs.
            user.press("Add a page")
            add_page(user, f"{site.url}/hangs")
            assert asked.acquire(timeout=60)
            with user.tab.expect_response("**/api/fetch") as ended:
                user.press("Cancel")
            assert ended.value.text() == "Cancelled."
            user.press("Add a page")
            add_page(user, f"{site.url}/slow")
            assert asked.acquire(timeout=60)
        finally:
            released.set()
        expect(user.tab.locator("#pages button")).to_have_text(["/first", "/slow"])
        expect(user.tab.get_by_label("Crawl starts here")).not_to_be_checked()
    assert sorted(it.name for it in (tmp_path / "work").glob("*.html")) == ["first.html", "slow.html"]


@pytest.mark.skipif(not MANUAL.is_dir(), reason="install it: apt-get install postgresql-doc-15")
def test_a_real_page_with_its_styles(user, start, tmp_path):
    with serving(partial(Files, directory=MANUAL)) as site:
        user.open(start(f"{site}/sql-commands.html"))
        expect(user.page.locator("h1")).to_have_css("color", "rgb(236, 88, 0)")
        user.column("command", ".refentrytitle a")
        user.column("link", ".refentrytitle a")
        user.column("purpose", ".refpurpose")
        user.save()
    entries = html.parse(MANUAL / "sql-commands.html").xpath("//dt[span/@class='refentrytitle']")
    wanted = [
        {
            "command": it.findtext(".//a"),
            "link": it.find(".//a").get("href"),
            "purpose": " ".join(it[1].text_content().split()),
        }
        for it in entries
    ]
    assert len(wanted) > 150
    assert (
        user.rows()
        == Wrapper.load(tmp_path / "work/out/wrapper.json").extract(MANUAL / "sql-commands.html")
        == wanted
    )

import shutil
import threading
from contextlib import ExitStack
from urllib.request import urlopen

import pytest
from demo_site.server import serving

from scrapy_nary.labeller.fetcher import Fetched, Fetcher
from scrapy_nary.labeller.folder import Folder
from scrapy_nary.labeller.server import Server
from scrapy_nary.labeller.session import LabelSession
from tests.labeller.driver import Driver


@pytest.fixture(scope="package")
def site():
    with serving() as address:
        yield address


@pytest.fixture
def start(tmp_path):
    """Serve the labeller on tmp_path / "work", with any pages from these URLs, and give its address."""
    with ExitStack() as stack:

        def start(*urls, propose=False):
            folder = Folder(tmp_path / "work")
            for url in urls:
                with urlopen(url) as reply:
                    folder.add(Fetched(url, url, reply.read(), ".html", False), is_start=True)
            server = stack.enter_context(
                Server(
                    LabelSession(
                        folder,
                        Fetcher(False, {"AUTOTHROTTLE_ENABLED": "0"}),
                        lambda saved: None,
                        propose=propose,
                    ),
                    0,
                )
            )
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            stack.callback(server.shutdown)
            return server.address

        yield start


@pytest.fixture
def shop(site, tmp_path):
    """The labeller, with no browser, on two pages of the demo's lamps."""
    folder = Folder(tmp_path)
    for url in f"{site}/search?q=lamp", f"{site}/search?q=lamp&page=2":
        with urlopen(url) as reply:
            folder.add(Fetched(url, url, reply.read(), ".html", False), is_start=not folder.pages)
    return Driver(tmp_path)


@pytest.fixture(scope="package")
def window():
    """All tests share one tab, drawn with few pixels: a new one, and drawing, cost Chromium the most."""
    playwright = pytest.importorskip("playwright.sync_api", reason='install it: pip install ".[browser]"')
    if not (program := shutil.which("chromium-headless-shell") or shutil.which("chromium")):
        pytest.skip("install it: apt-get install chromium")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=program, args=["--disable-gpu", "--force-device-scale-factor=0.5"]
        )
        context = browser.new_context(
            viewport={"width": 1280, "height": 720},
            device_scale_factor=0.5,
            ignore_https_errors=True,
            reduced_motion="reduce",
        )
        context.new_page()
        yield context


@pytest.fixture
def user(window):
    from tests.labeller.user import User

    user = User(window.pages[0])
    yield user
    user.tab.goto("about:blank")
    for tab in window.pages[1:]:
        tab.close()
    assert user.errors == []

"""The settings that a flow's crawl runs with."""

import os
from collections.abc import Callable, Mapping
from importlib.metadata import version
from importlib.util import find_spec
from shutil import which
from typing import Any, TypeVar

import scrapy
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, default_settings
from scrapy.utils.misc import load_object
from scrapy.utils.project import inside_project

from scrapy_nary.crawling.session.cookie_file import read_cookie_file
from scrapy_nary.errors import FlowError, suggestion
from scrapy_nary.tables.formats import EXPORTERS

Number = TypeVar("Number", int, float)

SCHEDULER = "scrapy_nary.crawling.scheduler.FlowScheduler"
STATIC_FILES_SLOT = "scripts and styles"

_OWN = (
    "NARY_WRAPPERS NARY_FLOWS NARY_FUNCTIONS NARY_ITEM_CLASS "
    "NARY_KEY NARY_CHANGES NARY_MAX_REMOVED NARY_ESCAPE_FORMULAS "
    "NARY_STATE NARY_LIMIT NARY_LOST NARY_RETRY NARY_REVIEW NARY_COOKIES "
    "NARY_REPORT NARY_TRACE "
    "NARY_REDIS_URL NARY_REDIS_JOB NARY_REDIS_LEASE_SECONDS NARY_RENDER_SECONDS"
).split()
_POLITE = {
    "ROBOTSTXT_OBEY": True,
    "AUTOTHROTTLE_ENABLED": True,
    "AUTOTHROTTLE_START_DELAY": 0.5,
    "AUTOTHROTTLE_TARGET_CONCURRENCY": 2,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 4,
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
}
_DEFAULTS = {
    "DOWNLOADER": "scrapy_nary.crawling._scrapy_internals.CancellableDownloader",
    "RETRY_TIMES": 5,
    "RETRY_GIVE_UP_LOG_LEVEL": "DEBUG",  # The loss is reported with its cause.
}
GUARDS = {
    "scrapy_nary.crawling.middlewares.hosts.HostsMiddleware": 40,
    "scrapy_nary.crawling.middlewares.credentials.CredentialsMiddleware": 710,
}
_DOWNLOADING = {
    "scrapy_nary.crawling.middlewares.truncation.TruncationMiddleware": 585,
    "scrapy_nary.crawling.middlewares.throttle.ThrottleMiddleware": 9999,
}
# Each of Scrapy's downloader middlewares that one of ours stands in for.
_REPLACEMENTS = {
    "robotstxt.RobotsTxtMiddleware": "robots.RobotsMiddleware",
    "redirect.MetaRefreshMiddleware": "refresh.RefreshMiddleware",
    "httpcompression.HttpCompressionMiddleware": "compression.CompressionMiddleware",
}
_USUAL = "scrapy_nary.", "scrapy.extensions.", "scrapy.spidermiddlewares."
_HEADLESS_SHELL = "chromium-headless-shell"  # It starts in half the time, as it has no window to draw.
_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
# Scrapy makes every request for the browser, which gets no network of its own.
_BROWSER_FLAGS = ("--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", "--disable-quic")


def be_polite(settings: BaseSettings) -> None:
    """A project has made these choices already. Anything that the user sets comes first."""
    if not inside_project():
        agent = f"scrapy-nary/{version('scrapy-nary')} Scrapy/{scrapy.__version__} (+https://scrapy.org)"
        settings.setdict({**_POLITE, "USER_AGENT": agent}, "default")
    if not settings.getbool("REMOTE_CONTROL_ENABLED"):  # Scrapy would still import its web server.
        settings["EXTENSIONS_BASE"].pop("scrapy.extensions.remote_control.RemoteControl", None)
    # Or the first cookie would fetch the public suffix list, from an unnamed host and past any proxy.
    os.environ.setdefault("TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS", "")


def configure(settings: BaseSettings) -> None:
    check_given(settings)
    be_polite(settings)
    settings.setdict(_DEFAULTS, "default")
    add_entries(settings, "DOWNLOADER_MIDDLEWARES", GUARDS)
    configure_downloading(settings)
    add_exporters(settings)
    # A flow puts its own storages in the place of Scrapy's, for a database too.
    add_entries(settings, "FEED_STORAGES_BASE", default_settings.FEED_STORAGES_BASE)


def configure_downloading(settings: BaseSettings) -> None:
    """A middleware that the project has moved or turned off stays so."""
    settings.set("METAREFRESH_MAXDELAY", 15, "default")  # A page that stays longer is there to be read.
    settings.set("COMPRESSION_MAX_ENCODINGS", 3, "default")  # A proxy may pack a page again.
    settings.set("EVENT_LOOP_LAG_THRESHOLD", 0, "default")  # Its advice is for a spider's own code.
    name = "DOWNLOADER_MIDDLEWARES"
    entries, base = settings.getdict(name), settings.getdict(f"{name}_BASE")
    for theirs, ours in _REPLACEMENTS.items():
        path = f"scrapy.downloadermiddlewares.{theirs}"
        order = entries.pop(load_object(path), entries.get(path, base.get(path)))
        entries = {f"scrapy_nary.crawling.middlewares.{ours}": order, **entries, path: None}
    settings.set(name, entries | _DOWNLOADING, settings.getpriority(name) or 0)
    if path := settings["NARY_COOKIES"]:
        if not settings.getbool("COOKIES_ENABLED"):
            raise FlowError(f"{path}: its cookies cannot be sent, since COOKIES_ENABLED is off")
        read_cookie_file(str(path))
        # Before the browser's, so that it sees a page as it is rendered.
        add_entries(
            settings, name, {"scrapy_nary.crawling.middlewares.cookie_file.CookieFileMiddleware": 530}
        )


def check_given(settings: BaseSettings) -> None:
    """A mistyped ``-s`` would end in a traceback, or be ignored."""
    for name, given in settings.items():
        if settings.getpriority(name) != SETTINGS_PRIORITIES["cmdline"]:
            continue
        if name.startswith("NARY_") and name not in _OWN:
            raise FlowError(f"unknown setting {name}; {suggestion(name, _OWN)}")
        kind = (
            type({"NARY_TRACE": False, **vars(default_settings)}.get(name))
            if isinstance(given, str)
            else None
        )
        try:
            if kind is bool:
                settings.getbool(name)
            elif kind in (int, float) and given not in ("True", "False", "true", "false"):
                float(given)
        except ValueError:
            raise FlowError(
                f"{name} must be {'1 or 0' if kind is bool else 'a number'}, not {given!r}"
            ) from None


def configure_rendering(settings: BaseSettings) -> None:
    if not find_spec("scrapy_playwright"):
        raise FlowError("rendering needs scrapy-playwright: pip install 'scrapy-nary[browser]'")
    if not (
        settings.getbool("TWISTED_REACTOR_ENABLED", True) and "asyncio" in str(settings["TWISTED_REACTOR"])
    ):
        raise FlowError("rendering needs Scrapy's default reactor; leave the TWISTED_REACTOR settings alone")
    positive_number(settings, "NARY_RENDER_SECONDS", float)
    # Between the engine and the retries, so that it sees only final responses.
    add_entries(
        settings,
        "DOWNLOADER_MIDDLEWARES",
        {"scrapy_nary.crawling.middlewares.browser.BrowserMiddleware": 540},
    )
    # Each script and style sheet is fetched once, so they need no delay.
    add_entries(settings, "DOWNLOAD_SLOTS", {STATIC_FILES_SLOT: {"delay": 0, "concurrency": 6}})
    settings.set("PLAYWRIGHT_MAX_PAGES_PER_CONTEXT", 1000, "cmdline")  # The middleware has its own limits.
    name = "PLAYWRIGHT_LAUNCH_OPTIONS"
    options = {"handle_sigint": False, **settings.getdict(name)}
    options["args"] = [*options.get("args", ()), *_BROWSER_FLAGS]
    is_chromium = settings.get("PLAYWRIGHT_BROWSER_TYPE", "chromium") == "chromium"
    names = (_HEADLESS_SHELL, *_BROWSERS) if options.get("headless", True) else _BROWSERS
    if is_chromium and "channel" not in options and (found := next(filter(None, map(which, names)), None)):
        options.setdefault("executable_path", found)
    settings.set(name, options, settings.getpriority(name) or 0)


def add_entries(settings: BaseSettings, name: str, entries: Mapping[Any, Any]) -> None:
    settings.set(name, {**settings.getdict(name), **entries}, settings.getpriority(name) or 0)


def add_exporters(settings: BaseSettings) -> None:
    """Ours take the place of Scrapy's. Those in the project's ``FEED_EXPORTERS`` still come first."""
    add_entries(settings, "FEED_EXPORTERS_BASE", EXPORTERS)


def leave_project_feeds(settings: BaseSettings) -> None:
    """They are for the project's own crawls, whose rows these would replace."""
    names = "FEED_URI", "NARY_REPORT", "NARY_KEY", "NARY_CHANGES"
    settings.setdict({"FEEDS": {}, **dict.fromkeys(names)}, "cmdline")


def own_components(settings: BaseSettings, *names: str) -> dict[Any, Any]:
    """By their keys in these settings: those that are turned on, less ours and Scrapy's usual ones."""
    orders = {key: order for name in names for key, order in settings.getdict(name).items()}
    found = {key: load_object(key) for key, order in orders.items() if order is not None}
    return {key: it for key, it in found.items() if not it.__module__.startswith(_USUAL)}


def positive_number(options: Mapping[Any, Any], name: str, kind: Callable[[str], Number]) -> Number | None:
    if (given := options[name]) is None:
        return None
    try:
        if (number := kind(given)) > 0:
            return number
    except (TypeError, ValueError):
        pass
    raise FlowError(f"{name} must be a number above 0, not {given!r}")

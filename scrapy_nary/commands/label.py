"""``scrapy nary label``: label pages by clicking, in the browser."""

import argparse
import shlex
import signal
import threading
import webbrowser
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from scrapy.settings import Settings

from scrapy_nary.commands._login import add_cookies_option, add_login_option, checked_login, href_of
from scrapy_nary.commands._rendering import add_render_options
from scrapy_nary.commands._wanted import add_wanted_options, wanted_in
from scrapy_nary.crawling.session.cookie_file import read_cookie_file
from scrapy_nary.crawling.session.login_flow import LoginFlow
from scrapy_nary.discovery.wanted import WantedColumn
from scrapy_nary.errors import NaryError, PageError
from scrapy_nary.flow.errors import LoginError
from scrapy_nary.labeller import edits, review
from scrapy_nary.labeller.fetcher import Fetcher, checked_url
from scrapy_nary.labeller.flow_writer import OUT
from scrapy_nary.labeller.folder import Folder, locked
from scrapy_nary.labeller.output import Saved
from scrapy_nary.labeller.server import Server
from scrapy_nary.labeller.session import LabelSession
from scrapy_nary.terminal import printable, progress, warn
from scrapy_nary.wording import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="where the pages and the work are kept; made if absent")
    parser.add_argument("urls", metavar="URL", nargs="*", help="pages to fetch into the folder first")
    add_render_options(parser)
    add_wanted_options(parser)
    parser.add_argument("--empty", action="store_true", help="start with no columns, not a proposed table")
    add_login_option(parser)
    add_cookies_option(parser)
    parser.add_argument("-a", metavar="NAME=VALUE", action="append", default=[], help="a param of --login")
    parser.add_argument("--port", type=int, default=0, help="the local port (default: any free one)")
    parser.add_argument("--no-browser", action="store_true", help="print the address, but do not open it")
    parser.add_argument(
        "-s", "--set", metavar="NAME=VALUE", action="append", default=[], help="a Scrapy setting for fetching"
    )


def run(options: argparse.Namespace, settings: Settings) -> int:
    if "://" in options.folder:
        options.usage_error(f"name a folder before the address: scrapy nary label pages {options.folder}")
    if not all("=" in it for it in options.set + options.a):
        options.usage_error("-s and -a take NAME=VALUE")
    urls = list(dict.fromkeys(map(checked_url, options.urls)))
    wanted, paths = wanted_in(options), review.folders_for(path := Path(options.folder))
    with ExitStack() as stack:
        for it in paths:
            stack.enter_context(locked(it))
        review.gather(path)
        return _serve(list(map(Folder, paths)), urls, wanted, options, settings)


def _serve(
    folders: Sequence[Folder],
    urls: Sequence[str],
    wanted: Sequence[WantedColumn],
    options: argparse.Namespace,
    settings: Settings,
) -> int:
    folder, *reviewed = folders
    options.render |= bool(options.wait_for)
    wait_for = options.wait_for or next((it.source.wait_for for it in folder.pages if it.source), None)
    render = options.render or any(page.is_rendered for page in folder.pages)
    given = dict(it.split("=", 1) for it in options.set)
    if options.cookies:
        read_cookie_file(given.setdefault("NARY_COOKIES", options.cookies))
    fetcher = Fetcher(render, given, login=_login(folder, urls, options, settings), wait_for=wait_for)
    if options.render and not urls:
        urls = [page.source.url for page in folder.starts if page.source]
    try:
        failures = _fetch_new(folder, fetcher, urls)
    except PageError as error:
        if not (fetcher.login or "NARY_COOKIES" in given):
            raise
        raise LoginError(str(error)) from None
    if wanted and folder.work.names != [it.name for it in wanted]:
        if folder.work.sheets or folder.work.link:
            folder.notes.append(f"{folder.path} has labels or details, so its columns stay as they are")
        else:
            folder.store(replace(folder.work, columns=()))
    for message in (*(note for it in folders for note in it.notes), *failures):
        warn(message)
    session = LabelSession(
        folder,
        fetcher,
        partial(_report, options.cookies),
        propose=not options.empty,
        reviewed=reviewed,
        wanted=wanted,
    )
    try:
        server = Server(session, options.port)
    except (OSError, OverflowError) as error:
        raise NaryError(f"cannot listen on port {options.port} ({error}); leave --port out") from error
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with server, suppress(KeyboardInterrupt):
        print(f"The labeller is at {server.address}", flush=True)
        print(f"Every click is kept in {folder.path}. Ctrl-C stops it.", flush=True)
        if not options.no_browser:
            threading.Thread(target=webbrowser.open, args=(server.address,), daemon=True).start()
        server.serve_forever()
    return 1 if failures else 0


def _login(
    folder: Folder, urls: Sequence[str], options: argparse.Namespace, settings: Settings
) -> LoginFlow | None:
    """The folder remembers it, and asks for its password only when it fetches."""
    starts = [*urls, *(page.source.url for page in folder.starts if page.source)]
    arguments = dict(it.split("=", 1) for it in options.a)
    if login := checked_login(options.login, arguments, starts, settings):
        folder.login = href_of(login.path, folder.path)
    return (
        LoginFlow((folder.path / OUT / folder.login).resolve(), arguments, starts) if folder.login else None
    )


def _fetch_new(folder: Folder, fetcher: Fetcher, urls: Sequence[str]) -> list[str]:
    """A page that is in the folder already stays as it is, because its labels go with it.

    But one that has none gives way to its rendered form, and so does a table that was only proposed.
    """
    new = [url for url in urls if not folder.page_from(url, is_rendered=fetcher.render)]
    if not new:
        return []
    with progress(f"Fetching {counted(len(new), 'page')}"):
        responses = fetcher.fetch(new)
    failures = [it for it in responses if isinstance(it, str)]
    if len(failures) == len(urls):
        raise PageError("\n".join(failures))
    for response in responses:
        if not isinstance(response, str):
            if (raw := folder.page_from(response.url)) and not folder.page_from(
                response.url, is_rendered=fetcher.render
            ):
                work = replace(folder.work, starts={**folder.work.starts, raw.name: False})
                work = work if raw.name in work.sheets else edits.remove_page(work, raw.name)
                is_proposed = work.proposal is not None and not work.sheets
                folder.store(replace(work, columns=()) if is_proposed else work, folder.wrapper)
            folder.add(response, is_start=True)
    return failures


def _report(cookies: str | None, saved: Saved) -> None:
    option = f" --cookies {shlex.quote(cookies)}" if cookies else ""
    files = ", ".join(str(saved.folder / name) for name, _ in saved.files)
    lines = [f"Saved {files}", *saved.notes, saved.command and f"To crawl: {saved.command}{option}"]
    print(printable("\n".join(filter(None, lines))), flush=True)

"""``scrapy nary discover``: from an address or saved pages to a table, with no labels."""

import argparse
import os
import re
import shlex
import shutil
import sys
from contextlib import redirect_stdout
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory

from scrapy.settings import Settings

from scrapy_nary.commands import crawl, extract
from scrapy_nary.commands._found_tables import print_tables
from scrapy_nary.commands._wanted import add_wanted_options, wanted_in
from scrapy_nary.commands._workers import find_pages
from scrapy_nary.crawling.settings import check_given, leave_project_feeds
from scrapy_nary.crawling.spider import FlowSpider
from scrapy_nary.errors import NothingFound, OutputError, PageError
from scrapy_nary.files import writing_to
from scrapy_nary.flow.tasks import Problem
from scrapy_nary.labeller.draft import DiscoveryFolder
from scrapy_nary.labeller.fetcher import Fetcher, checked_url
from scrapy_nary.labeller.folder import LOCK_FILE, locked
from scrapy_nary.labeller.list_extent import Shortfall
from scrapy_nary.labeller.output import FLOW
from scrapy_nary.page.document import PAGE_SUFFIXES
from scrapy_nary.terminal import printable, progress, warn

_HOST = re.compile(r"[\w-]+(?:\.[\w-]+)+(?::\d+)?(?:\?.*)?")
_SHORTFALL_ADVICE = "For a list that grows as you scroll, add --render. Else --save DIR, and add a <paginate>"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources", metavar="URL_OR_DIR", nargs="+", help="addresses, or saved pages or a folder of them"
    )
    add_wanted_options(parser)
    parser.add_argument("--pick", metavar="N", type=int, default=1, help="take table N, not the best")
    parser.add_argument("--details", action="store_true", help="add the columns of each row's own page")
    parser.add_argument(
        "--render", action="store_true", help="fetch with a browser, for pages built by script"
    )
    parser.add_argument(
        "--save", metavar="DIR", type=Path, help="write the pages, labels, wrapper and flow to a new folder"
    )
    crawl.add_crawl_options(parser)


def run(options: argparse.Namespace, settings: Settings) -> int:
    if options.pick < 1:
        options.usage_error("--pick takes the number of a table, from 1")
    outputs = [*(options.output or ()), *(options.overwrite_output or ())]
    urls = _addresses(options.sources)
    if not urls:
        _check_for_saved_pages(options, outputs)
    if options.save:
        _check_unused(options.save)
    leave_project_feeds(settings)
    crawl.apply_options(options, settings)
    check_given(settings)
    limit = settings.getint("NARY_LIMIT") or None
    has_piped_rows = bool(outputs) and "stdout:" in settings.getdict("FEEDS")
    with TemporaryDirectory(prefix="nary-") as scratch:
        draft = DiscoveryFolder(Path(scratch), wanted_in(options))
        try:
            _fill(draft, urls, options)
        except NothingFound as error:
            print(f"error: {printable(str(error))}", file=sys.stderr)
            return 1
        with redirect_stdout(sys.stderr if has_piped_rows else sys.stdout):
            print_tables(draft, options.pick, None if outputs else limit)
            flow = _save(draft, options.save) if options.save else None
            if link := draft.extent.other_next_link():
                print(printable(f"The Next link is not followed: {link} seems not to be more of this list."))
            if not outputs:
                print(
                    "Add -O rows.csv for all the rows" + ("." if flow else ", or --save DIR to correct them.")
                )
            sys.stdout.flush()
        for message in draft.warnings:
            warn(message)
        shortfall = draft.extent.shortfall()
        if not outputs:
            if shortfall:
                warn(f"{shortfall.message}. {_SHORTFALL_ADVICE}")
            return 0
        if not urls:
            return _extract(draft, options, outputs[0], limit)
        return _crawl(flow or draft.write_flow(), shortfall, options, settings)


def _addresses(sources: list[str]) -> list[str]:
    """Empty if the sources are files. What is no file but has a dot in its first part is an address."""
    files = [
        it
        for it in sources
        if "://" not in it
        and (
            os.path.exists(it)
            or not _HOST.fullmatch(first := it.split("/")[0])
            or first.endswith(PAGE_SUFFIXES)
        )
    ]
    if files and len(files) < len(sources):
        raise PageError(f"{files[0]}: is not an address; give addresses or saved pages, but not both")
    return [] if files else list(dict.fromkeys(map(checked_url, sources)))


def _check_for_saved_pages(options: argparse.Namespace, outputs: list[str]) -> None:
    for name in ("details", "render", "lost", "retry"):
        if getattr(options, name):
            options.usage_error(f"--{name} needs an address, because saved pages are not crawled")
    if len(outputs) > 1:
        options.usage_error("the rows of saved pages go to one file")
    if options.output and os.path.exists(outputs[0]):
        raise OutputError(f"{outputs[0]}: only a crawl appends; name a new file, or replace it with -O")


def _check_unused(path: Path) -> None:
    try:
        is_used = path.exists() and any(it.name != LOCK_FILE for it in path.iterdir())
    except OSError as error:
        raise OutputError(f"{path}: cannot be written: {error.strerror}; name a new folder") from error
    if is_used:
        raise OutputError(
            f"{path}: is not empty, and --save replaces nothing; name a new folder, "
            f"or go on with: scrapy nary label {shlex.quote(str(path))}"
        )


def _fill(draft: DiscoveryFolder, urls: list[str], options: argparse.Namespace) -> None:
    fetcher = Fetcher(options.render, dict(it.split("=", 1) for it in options.set))
    if urls:
        with progress("Fetching"):
            draft.fetch(urls, fetcher)
    else:
        draft.copy(find_pages(options.sources))
    with progress("Looking for tables"):
        draft.find_tables()
        draft.choose(options.pick)
    if options.details:
        with progress("Fetching details"):
            draft.add_details(fetcher)


def _save(draft: DiscoveryFolder, path: Path) -> Path:
    """Gives the flow's file. The folder is filled only once all has gone well."""
    saved = draft.save()
    with locked(path):
        _check_unused(path)
        with writing_to(path):
            for entry in saved.folder.iterdir():  # The folder itself keeps its own permissions.
                (shutil.copytree if entry.is_dir() else shutil.copyfile)(entry, path / entry.name)
    name = shlex.quote(str(path))
    print(printable(f"Saved the pages, a label file for each, and the wrapper and flow, in {name}."))
    print(printable(f"To correct the table: scrapy nary label {name}"))
    return path / FLOW


def _extract(draft: DiscoveryFolder, options: argparse.Namespace, output: str, limit: int | None) -> int:
    as_for_extract = argparse.Namespace(
        wrapper=draft.write_flow(),
        pages=options.sources,
        output=None if output == "-" else output,
        jobs=None,
        page_column=None,
        review=options.review,
    )
    return extract.extract(draft.wrapper, as_for_extract, limit)


def _crawl(flow: Path, shortfall: Shortfall | None, options: argparse.Namespace, settings: Settings) -> int:
    def check(spider: FlowSpider) -> None:
        """A shortfall makes the crawl incomplete, unless it has scrolled to enough rows."""
        recorder = spider.runner.recorder
        if shortfall and not recorder.is_at_limit and recorder.counts["rows"] < (shortfall.enough or inf):
            advice = "Use --save DIR, and add a <paginate>" if options.render else _SHORTFALL_ADVICE
            place, _, message = shortfall.message.partition(": ")
            recorder.note(Problem("shortfall", place, f"{message}. {advice}"))

    return crawl.run_flow(str(flow), options.spargs, settings, check)

"""``scrapy nary discover``: from an address or saved pages to a table, with no labels."""

import argparse
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stdout, suppress
from dataclasses import replace
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory

from scrapy.settings import SETTINGS_PRIORITIES, Settings

from scrapy_nary.api.flow_writer import secret_params
from scrapy_nary.api.shown_columns import NeedsBrowser
from scrapy_nary.api.tokens import watched_secrets
from scrapy_nary.changes.options import KeyOptions
from scrapy_nary.commands import crawl, extract
from scrapy_nary.commands._final_rules import Fault, FinalRules
from scrapy_nary.commands._found_tables import doubts_about, print_account, print_tables, reporting_changes
from scrapy_nary.commands._json_list import JsonList, asked_as_json, export_keys, json_replies
from scrapy_nary.commands._login import add_login_option, checked_login, credentials, href_of
from scrapy_nary.commands._rendering import add_render_options
from scrapy_nary.commands._typed_columns import TypedColumns, unfit_types
from scrapy_nary.commands._wanted import add_wanted_options, wanted_in
from scrapy_nary.commands._whole_crawl import WholeCrawl, gather_pages, learn_from_files
from scrapy_nary.commands._workers import find_pages
from scrapy_nary.crawling.kept_pages import KeptPages
from scrapy_nary.crawling.report import note
from scrapy_nary.crawling.settings import check_given, leave_project_feeds
from scrapy_nary.crawling.spider import FlowSpider
from scrapy_nary.crawling.stores.sqlite import JOB_FILE
from scrapy_nary.drift.review import make_folder
from scrapy_nary.errors import NothingFound, OutputError, PageError
from scrapy_nary.files import draft_of, writing_to
from scrapy_nary.flow.parser.loader import load_flow
from scrapy_nary.flow.tasks import Problem, digest
from scrapy_nary.garbage import rare_collections
from scrapy_nary.labeller.draft import MOST_PAGES, DiscoveryFolder
from scrapy_nary.labeller.fetcher import Fetcher, checked_url
from scrapy_nary.labeller.folder import LOCK_FILE, locked
from scrapy_nary.labeller.output import FLOW
from scrapy_nary.page.document import PAGE_SUFFIXES
from scrapy_nary.sampling import spread
from scrapy_nary.tables.formats import format_of
from scrapy_nary.tables.typed_exporters import check_pyarrow
from scrapy_nary.terminal import printable, progress, warn

_HOST = re.compile(r"[\w-]+(?:\.[\w-]+)+(?::\d+)?(?:\?.*)?")
_PAGES_FILE, _RULES_FILE = "pages.db", "discovered.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources", metavar="URL_OR_DIR", nargs="+", help="addresses, or saved pages or a folder of them"
    )
    add_wanted_options(parser)
    parser.add_argument("--pick", metavar="N", type=int, default=1, help="take table N, not the best")
    parser.add_argument("--details", action="store_true", help="add the columns of each row's own page")
    add_render_options(parser)
    parser.add_argument(
        "--save", metavar="DIR", type=Path, help="write the pages, labels, wrapper and flow to a new folder"
    )
    add_login_option(parser)
    crawl.add_crawl_options(parser)


def run(options: argparse.Namespace, settings: Settings) -> int:
    if options.pick < 1:
        options.usage_error("--pick takes the number of a table, from 1")
    options.render |= bool(options.wait_for)
    outputs = [*(options.output or ()), *(options.overwrite_output or ())]
    urls = _addresses(options.sources)
    if options.changes and not outputs:
        options.usage_error("--changes compares with the last run's rows, so it needs -O FILE")
    if not urls:
        _check_for_saved_pages(options, outputs)
    leave_project_feeds(settings)
    crawl.apply_options(options, settings)
    check_given(settings)
    KeyOptions.of(settings)  # A mistake must not wait for the crawl.
    with TemporaryDirectory(prefix="nary-") as scratch:
        command = _Discovery(options, settings, urls, Path(scratch))
        if not outputs:
            return command.show()
        return command.crawl() if urls else command.extract(outputs[0])


class _Discovery:
    """One run of the command. It ends in `show`, `extract` or `crawl`."""

    def __init__(
        self, options: argparse.Namespace, settings: Settings, urls: list[str], scratch: Path
    ) -> None:
        self._options, self._settings, self._urls, self._scratch = options, settings, urls, scratch
        self._wanted = wanted_in(options)
        self._draft = DiscoveryFolder(scratch / "draft", self._wanted, with_details=options.details)
        self._json: JsonList | None = None  # It takes the draft's place.
        self._tokens = watched_secrets([])
        export_keys(urls)
        self._limit = settings.getint("NARY_LIMIT") or None
        given = (it for it in settings if settings.getpriority(it) == SETTINGS_PRIORITIES["cmdline"])
        login = checked_login(options.login, options.spargs, urls, settings)
        self._draft.folder.login = href_of(login.path) if login else None
        self._fetcher = Fetcher(
            options.render, {it: settings[it] for it in given}, login=login, wait_for=options.wait_for
        )

    @rare_collections()
    def show(self) -> int:
        self._find()
        self._print_tables(self._limit)
        if self._options.save and not self._urls:
            self._learn_from_folder()
        self._account()
        other = "" if self._options.save else ", or --save DIR to correct them"
        print(f"Add -O rows.csv for all the rows{other}.")
        faults = self._faults(with_paging=bool(self._urls or self._options.save))
        for place, message, _ in faults:
            warn(f"{place}: {message}")
        rows, pages = (
            self._json.size if self._json else (len(self._draft.rows(0)), len(self._draft.crawled_pages))
        )
        note(rows=rows, pages=pages)
        return int(bool(faults and self._options.save))  # The saved flow would not say so itself.

    def extract(self, output: str) -> int:
        with self._beside_rows():
            self._find()
            print_tables(self._draft, self._options.pick, None)
            self._learn_from_folder()
            self._account()
        for place, message, _ in self._faults(with_paging=bool(self._options.save)):
            warn(f"{place}: {message}")
        as_for_extract = argparse.Namespace(
            wrapper=self._draft.write_flow(),
            pages=self._options.sources,
            output=None if output == "-" else output,
            adds=bool(self._options.output),
            jobs=None,
            page_column=None,
            review=self._options.review,
        )
        types = TypedColumns(self._draft.folder.work.columns)
        keys = KeyOptions.of(self._settings)
        return extract.extract(self._draft.wrapper, as_for_extract, keys, self._limit, types, checks_all=True)

    def crawl(self) -> int:
        options, settings = self._options, self._settings
        _check_outputs(settings)
        job = Path(settings["JOBDIR"]) if settings["JOBDIR"] else None
        asked = digest(
            self._urls, options.pick, options.details, options.render, options.columns, options.example
        )
        files = [*map(Path, filter(None, [settings["NARY_RETRY"]])), *([job / _RULES_FILE] if job else [])]
        rules = next(filter(None, (FinalRules.read(it, asked) for it in files)), None)
        is_retry = bool(settings["NARY_RETRY"])
        if job and not is_retry:
            kept = KeptPages(
                job / _PAGES_FILE, self._urls, credentials(self._fetcher.login, self._urls, settings)
            )
        else:
            kept = KeptPages(self._scratch / _PAGES_FILE, self._urls, token_hex())
        with kept.opened():
            if rules is None:
                with self._beside_rows():
                    self._learn_from_crawl(kept, job)
                rules = FinalRules.of(self._write_flow(), asked, self._faults(with_paging=True))
                if job and not is_retry:
                    rules.add_to(job / _RULES_FILE)
            return self._run_flow(rules, kept)

    def _beside_rows(self) -> AbstractContextManager[object]:
        return redirect_stdout(sys.stderr if "stdout:" in self._settings.getdict("FEEDS") else sys.stdout)

    def _find(self) -> None:
        """The table of the first pages."""
        draft, options = self._draft, self._options
        if options.save:
            _check_unused(options.save)
        if self._urls:
            with progress("Fetching"):
                self._fetch()
            if self._json:
                return
        else:
            draft.copy(spread(find_pages(options.sources), MOST_PAGES))
        with progress("Looking for tables"):
            draft.find_tables()
            draft.choose(options.pick, self._fetcher)
        if options.details:
            with progress("Fetching details"):
                draft.add_details(self._fetcher)
        folders = [draft.folder, draft.folder.details] if draft.details_table else [draft.folder]
        if faults := [it for folder in folders for it in unfit_types(folder)]:
            raise NothingFound("\n".join(faults))

    def _fetch(self) -> None:
        try:
            self._draft.fetch(self._urls, self._fetcher)
            replies = asked_as_json(self._draft.starts[0].document, self._urls, self._fetcher)
        except NothingFound:
            if not (replies := json_replies(self._urls, self._fetcher.watched)):
                self._fetcher.secrets.hide(*secret_params(self._urls).values())
                raise
        if replies and self._options.details:
            raise NothingFound("--details: is for pages; for JSON, add an <http> to the flow of --save")
        if replies:
            self._json = JsonList.of_replies(replies, self._wanted, self._options.pick, self._fetcher)

    def _print_tables(self, limit: int | None) -> None:
        """A rendered table may then turn out to need no browser."""
        if self._json:
            self._json.print_table(self._options.pick, limit)
            return
        print_tables(self._draft, self._options.pick, limit)
        self._tokens = watched_secrets(self._fetcher.watched)
        if self._options.render and not self._options.details and len(self._urls) == 1:
            with self._or_browser():
                self._json = JsonList.of_page(self._draft, self._fetcher, self._scratch)

    @contextmanager
    def _or_browser(self) -> Iterator[None]:
        try:
            yield
        except NeedsBrowser as reason:
            self._json = None
            print(printable(f"The browser is kept: {reason.request} has the records, but {reason}."))

    def _write_flow(self) -> Path:
        login = self._draft.folder.login
        return self._json.write_flow(self._scratch, login) if self._json else self._draft.write_flow()

    def _learn_from_folder(self) -> None:
        with reporting_changes(self._draft):
            learn_from_files(self._draft, find_pages(self._options.sources))

    def _learn_from_crawl(self, kept: KeptPages, job: Path | None) -> None:
        settings, self._fetcher = self._settings, replace(self._fetcher, kept=kept)
        self._find()
        self._print_tables(None)
        load_flow(self._write_flow(), self._options.spargs)  # A wrong -a must not wait for the crawl.
        if settings["NARY_REDIS_URL"]:
            self._draft.warnings.append("workers that share a crawl keep the rules of its first pages")
        elif not (settings["NARY_RETRY"] or (job and (job / JOB_FILE).exists())):  # Those have rows already.
            if self._json and self._json.learns:
                gather_pages(self._write_flow(), "Fetching", self._fetcher, kept, is_lasting=bool(job))
                with self._or_browser():
                    self._json.learn(map(kept.response, kept.listings()))
            if not self._json:
                with reporting_changes(self._draft):
                    WholeCrawl(self._draft, self._fetcher, kept, is_lasting=bool(job)).learn()
        self._account()

    def _account(self) -> None:
        """Say what is in no row or column of the final table, and save it."""
        draft, path = self._draft, self._options.save
        self._json.print_account() if self._json else print_account(draft)
        if path:
            for page in draft.folder.pages if self._options.render else ():
                page.path.write_bytes(
                    self._tokens.redact_page(page.path.read_bytes().decode("latin-1")).encode("latin-1")
                )
            _save_flow(self._json, draft.folder.login, path) if self._json else _save(draft, path)
        sys.stdout.flush()
        for message in (*draft.warnings, *(self._json.warnings if self._json else doubts_about(draft))):
            warn(message)

    def _faults(self, *, with_paging: bool) -> list[Fault]:
        if self._json:
            return self._json.faults()
        if self._draft.frame_fault:
            return [(*self._draft.frame_fault, None)]
        if not (with_paging and (shortfall := self._draft.extent.shortfall())):
            return []
        if self._options.save:
            advice = f"Add a <paginate> to {self._options.save / FLOW}"
        else:
            advice = "Use --save DIR, and add a <paginate> to its flow"
        if self._urls and not self._options.render:
            advice += ". For a list that grows as you scroll, add --render"
        message = f"has more pages than can be followed: {shortfall.sign}. {advice}"
        return [(shortfall.page, message, shortfall.enough)]

    def _run_flow(self, rules: FinalRules, kept: KeptPages) -> int:
        def check(spider: FlowSpider, reason: str) -> None:
            recorder, job = spider.runner.recorder, spider.job
            with suppress(OutputError), job.store.guard():  # The summary names a store that has failed.
                rows = job.store.counts()["rows"]
                for place, message, enough in () if recorder.is_at_limit else rules.faults:
                    if not enough or (rows < enough and not job.retry_file):
                        recorder.note(Problem("shortfall", place, message))
            kept.is_needed = reason != "finished"

        is_saved = self._options.save and (
            self._draft.tables or self._json
        )  # Its lines are those that messages name.
        flow = self._options.save / FLOW if is_saved else rules.write_flow(self._scratch / "final")
        status = crawl.run_flow(str(flow), self._options.spargs, self._settings, check, kept)
        if (lost := self._settings["NARY_LOST"]) and os.path.isfile(lost):
            rules.add_to(Path(lost))
        return status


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
    for name in ("details", "render", "lost", "retry", "login", "cookies", "trace"):
        if getattr(options, name):
            options.usage_error(f"--{name} needs an address, because saved pages are not crawled")
    if len(outputs) > 1:
        options.usage_error("the rows of saved pages go to one file")
    if options.output and os.path.exists(outputs[0]) and format_of(outputs[0]) != "sqlite":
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


def _check_outputs(settings: Settings) -> None:
    """They are opened only after the whole crawl, which a wrong name must not waste."""
    for name in map(str, filter(None, [*settings.getdict("FEEDS"), settings["NARY_LOST"]])):
        is_special = re.search(r"%|^\w\w+:", name) or (os.path.exists(name) and not os.path.isdir(name))
        if not is_special:
            draft_of(name).close()
    if any(it.get("format") == "parquet" for it in settings.getdict("FEEDS").values()):
        check_pyarrow()
    if settings["NARY_REVIEW"]:
        make_folder(Path(settings["NARY_REVIEW"]).expanduser())


def _save_flow(found: JsonList, login: str | None, path: Path) -> None:
    with locked(path):
        _check_unused(path)
        flow = found.write_flow(path, login and href_of(Path(login), path))
    print(printable(f"Saved the flow. To run it: scrapy nary crawl {shlex.quote(str(flow))} -O rows.csv"))


def _save(draft: DiscoveryFolder, path: Path) -> None:
    """The folder is filled only once all has gone well."""
    login = draft.folder.login
    draft.folder.login = login and href_of(Path(login), path)
    saved = draft.save()
    draft.folder.login = login
    with locked(path):
        _check_unused(path)
        with writing_to(path):
            for entry in saved.folder.iterdir():  # The folder itself keeps its own permissions.
                (shutil.copytree if entry.is_dir() else shutil.copyfile)(entry, path / entry.name)
    name = shlex.quote(str(path))
    print(printable(f"Saved the pages, a label file for each, and the wrapper and flow, in {name}."))
    print(printable(f"To correct the table: scrapy nary label {name}"))

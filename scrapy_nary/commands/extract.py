"""``scrapy nary extract``: saved pages to rows."""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from scrapy.settings import Settings

from scrapy_nary.changes.comparison import RowComparison
from scrapy_nary.changes.options import KeyOptions, add_key_options, apply_key_options
from scrapy_nary.commands import add_report_option
from scrapy_nary.commands._settings import add_settings_option, apply_settings
from scrapy_nary.commands._typed_columns import TypedColumns
from scrapy_nary.commands._workers import PageResult, extract_pages, find_pages
from scrapy_nary.crawling.report import note
from scrapy_nary.crawling.settings import check_given, leave_project_feeds
from scrapy_nary.drift.check import Drift
from scrapy_nary.drift.monitor import FIRST_PAGES, DriftWatch
from scrapy_nary.drift.review import CHECKED_PAGES, Review, make_folder
from scrapy_nary.errors import NaryError, OutputError, PageError
from scrapy_nary.files import Output, is_among, locked, partial_name
from scrapy_nary.model import Wrapper
from scrapy_nary.tables.exporters import JsonLinesExporter, export
from scrapy_nary.tables.formats import SUFFIXES, format_of, output_for, write_rows
from scrapy_nary.terminal import Advance, discard_stdout, print_rows, printable, progress, warn
from scrapy_nary.wording import counted

_ROWS_PER_TABLE = 500
_SMALL_RUN = 50  # Pages. A close look at each of so few takes about as long as starting the command.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("wrapper", metavar="W.json", help="a wrapper made by `scrapy nary train`")
    parser.add_argument("pages", metavar="PAGE_OR_DIR", nargs="+", help="saved pages, or folders of them")
    outputs = parser.add_mutually_exclusive_group()
    outputs.add_argument(
        "-O",
        dest="replaced",
        metavar="OUT",
        help=f"replace this {SUFFIXES} file (default: a table on a terminal, JSON Lines in a pipe)",
    )
    outputs.add_argument("-o", "--output", metavar="OUT", help="the same, but add to a .sqlite file")
    parser.add_argument("-j", "--jobs", metavar="N", type=int, help="processes to use (default: all cores)")
    parser.add_argument("--page-column", metavar="NAME", help="add a column that names each row's page")
    parser.add_argument("--review", metavar="DIR", help="save the most doubtful pages in DIR, to be labelled")
    add_report_option(parser)
    add_key_options(parser)
    add_settings_option(parser)


def run(options: argparse.Namespace, settings: Settings) -> int:
    if options.jobs is not None and options.jobs < 1:
        options.usage_error("--jobs must be 1 or more; leave it out to use all cores")
    wrapper = Wrapper.load(options.wrapper)
    if options.page_column in wrapper.columns:
        options.usage_error(f"--page-column: the wrapper has a column {options.page_column!r}; name another")
    leave_project_feeds(settings)
    apply_settings(options, settings)
    check_given(settings)
    apply_key_options(options, settings)
    options.output, options.adds = options.output or options.replaced, bool(options.output)
    return extract(wrapper, options, KeyOptions.of(settings))


def extract(
    wrapper: Wrapper,
    options: argparse.Namespace,
    keys: KeyOptions,
    limit: int | None = None,
    types: TypedColumns | None = None,
    *,
    checks_all: bool = False,
) -> int:
    columns = [*wrapper.columns, *filter(None, [options.page_column])]
    pages = find_pages(options.pages)
    if options.output:
        pages = _without_output(pages, options)
    folder = make_folder(Path(options.review)) if options.review else None
    review = Review(keeps_pages=bool(folder))
    totals = _ExtractTotals(len(pages), options.page_column, DriftWatch(wrapper), review, bool(keys.changes))
    checked = CHECKED_PAGES if checks_all or folder or len(pages) <= _SMALL_RUN else FIRST_PAGES
    results = extract_pages(wrapper, pages, options.jobs, checked)
    with locked(options.output) if options.output else nullcontext():
        output = options.output and output_for(
            options.output, adds=options.adds, waits=bool(keys.changes), key=keys.key
        )
        comparison = _comparison(keys, columns, output) if keys.key else None
        with progress("Extracting") as advance, closing(results):
            rows = islice(totals.rows_of(map(types.convert, results) if types else results, advance), limit)
            _write(map(comparison.add, rows) if comparison else rows, columns, output, keys)
        totals.rows = min(totals.rows, limit or totals.rows)
        faults = types.faults() if types else []
        if not (totals.rows or totals.failed or totals.drifts) and totals.said_empty < totals.done:
            faults.append("no page gave a row; check that these are the pages that the wrapper was made for")
        is_trial = bool(keys.changes and totals.rows == limit)
        if comparison and not (totals.failed or totals.drifts or faults):
            try:
                note(changes=comparison.finish(is_trial=is_trial))
            except NaryError as error:
                faults.append(str(error))
        for fault in faults:
            warn(fault)
        note(rows=totals.rows, drift=totals.drifts, problems=[*totals.failed[:5], *totals.drifts, *faults])
        status = int(bool(totals.failed or totals.drifts or faults))
        saved = review.save(folder, wrapper=wrapper, source=wrapper.path) if folder else 0
        if output:
            output.settle(is_good=not (status or is_trial))
    if output or totals.failed or sys.stdout.isatty():
        print(totals.summary(output), file=sys.stderr)
    if comparison and comparison.summary:
        print(printable(comparison.summary), file=sys.stderr)
    if review.doubtful and (folder or not totals.drifts):
        print(f"note: {printable(review.summary('--review DIR', folder, saved))}", file=sys.stderr)
    return status


def _comparison(keys: KeyOptions, columns: Sequence[str], output: Output | None) -> RowComparison:
    if not keys.changes:
        return RowComparison(keys, columns, None)
    if not output:
        raise OutputError("--changes compares with the last run's rows, so it needs -O FILE")
    keys.check_apart_from(output.name)
    return RowComparison(keys, columns, (output, format_of(output.name)))


def _without_output(pages: list[str], options: argparse.Namespace) -> list[str]:
    """An earlier run's rows.xml may lie among the pages. A file that was named as input is never replaced."""
    output = options.output
    is_xml = format_of(output) == "xml"
    if not os.path.exists(output):
        return pages
    if is_among(output, (options.wrapper, *options.pages)):
        raise OutputError(f"{output}: is also an input; name another file after -o")
    return [it for it in pages if not (is_xml and is_among(it, (output, partial_name(output))))]


def _write(
    rows: Iterator[dict[str, Any]], columns: Sequence[str], output: Output | None, keys: KeyOptions
) -> None:
    if output:
        write_rows(output.current_name, columns, rows, escapes_formulas=keys.escapes_formulas)
    elif sys.stdout.isatty():
        while block := list(islice(rows, _ROWS_PER_TABLE)):
            print_rows(columns, block)
    else:
        try:
            export(JsonLinesExporter(sys.stdout.buffer), rows)
            sys.stdout.flush()
        except BrokenPipeError:
            raise
        except OSError as error:
            discard_stdout()
            raise OutputError(f"the output cannot be written: {error.strerror}") from error


@dataclass
class _ExtractTotals:
    pages: int
    page_column: str | None
    watch: DriftWatch
    review: Review
    is_compared: bool
    rows: int = 0
    empty: int = 0
    said_empty: int = 0
    failed: list[str] = field(default_factory=list)
    drifts: list[str] = field(default_factory=list)
    done: int = 0
    nulls: Counter[str] = field(default_factory=Counter)

    def rows_of(self, results: Iterable[PageResult], advance: Advance) -> Iterator[dict[str, Any]]:
        for done, result in enumerate(results, 1):
            advance(done, self.pages)
            if (seen := result.observation) is None:
                if len(self.failed) + 1 == self.pages:  # With nothing to write, an earlier output stays.
                    raise PageError(result.error)
                self._fail(result.error)
                continue
            if seen.wrong:
                self._fail(f"{result.page}: {seen.wrong}; save it again, or delete it")
                continue
            self._report(self.watch.add(seen))
            self.review.add(seen, Path(result.page))
            if self.is_compared and seen.doubts and not result.rows:  # Its rows would pass for removed.
                self._fail(f"{result.page}: {seen.doubts[0].reason}; save it again, or delete it")
                continue
            self.rows += len(result.rows)
            self.done += 1
            self.empty += not result.rows
            self.said_empty += seen.says_none
            note(rows=self.rows, pages=self.done, nulls=self.nulls, doubts=self.review.doubtful)
            for row in result.rows:
                if None in row.values():
                    self.nulls.update(name for name, value in row.items() if value is None)
                yield {**row, self.page_column: result.page} if self.page_column else row
        self._report(self.watch.finish())

    def _report(self, drifts: Sequence[Drift]) -> None:
        for drift in drifts:
            self.drifts.append(drift.message)
            warn(drift.message)

    def _fail(self, error: str) -> None:
        self.failed.append(error)
        note(lost=len(self.failed))
        warn(error)

    def summary(self, output: Output | None) -> str:
        parts = [f"{counted(self.rows, 'row')} from {counted(self.done, 'page')}"]
        parts[0] += f" written to {output.current_name}" if output else ""
        parts += [f"{counted(self.empty, 'page')} gave no rows"] if self.empty else []
        parts += [f"{counted(len(self.failed), 'page')} could not be read"] if self.failed else []
        parts += ["the site may have changed"] if self.drifts else []
        parts += (
            [f"{output.name} is as it was"]
            if output and output.has_earlier and os.path.exists(output.name)
            else []
        )
        return "; ".join(parts)

"""``scrapy nary repair W.json DIR [--known ROWS] -o NEW.json``"""

import argparse
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from shutil import get_terminal_size

from scrapy.settings import Settings

from scrapy_nary.commands._workers import find_pages
from scrapy_nary.errors import OutputError, TableError
from scrapy_nary.model import Wrapper, check_replaceable
from scrapy_nary.page.document import Document, parse
from scrapy_nary.repair import Repair, RepairError, repair
from scrapy_nary.tables.cells import Cell
from scrapy_nary.tables.reader import read_table
from scrapy_nary.terminal import print_rows, printable, progress, warn
from scrapy_nary.wording import counted

MAX_PAGES = 8
_SAMPLE_ROWS = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("wrapper", metavar="W.json", help="the wrapper from before the change")
    parser.add_argument("pages", metavar="DIR", nargs="+", help="a few saved pages of the changed site")
    parser.add_argument("--known", metavar="ROWS", help="an earlier crawl's output; it may be out of date")
    parser.add_argument("-o", "--output", metavar="NEW.json", required=True, help="the wrapper to write")


def run(options: argparse.Namespace, settings: Settings) -> int:
    old = Wrapper.load(options.wrapper)
    paths = find_pages(options.pages)
    _protect_inputs(options, paths)
    known = _known_rows(options.known, old.columns) if options.known else iter(())
    documents = _some_of([path for path in paths if not _is_same(path, options.known)])
    try:
        with progress("Trying cascades") as advance:
            result = repair(old, documents, known=known, progress=advance)
    except RepairError as error:
        _refuse(error, options)
        return 1
    result.wrapper.save(options.output)
    _show(old, result, documents)
    if missed := result.records - result.reproduced:
        warn(f"the new rules read {missed} of the {result.records} records otherwise than they were found")
    for column in result.unchecked:
        warn(_unchecked(result.wrapper, column))
    if options.known and not result.known:
        warn(f"{options.known}: none of its rows is on these pages, so it gave no help")
    print(
        printable(
            f"\nWrote {options.output}. Check the rows above, then use it in place of {options.wrapper}."
        )
    )
    return 0


def _unchecked(new: Wrapper, column: str) -> str:
    has_rule = any(it.stages[new.columns.index(column)].routes for it in new.cascades)
    rule = "its old rule is kept, untested" if has_rule else "it has no rule, and will be empty"
    return (
        f"column {column!r} has no value on these pages, so {rule}. A run in which it stays empty "
        "reports drift; repair again with a page that shows it"
    )


def _is_same(one: str, other: str | None) -> bool:
    return other is not None and all(map(os.path.exists, (one, other))) and os.path.samefile(one, other)


def _protect_inputs(options: argparse.Namespace, pages: Sequence[str]) -> None:
    if _is_same(options.wrapper, options.output):
        raise OutputError(f"{options.output}: is the old wrapper, which is never replaced; name a new file")
    if any(_is_same(options.output, it) for it in (options.known, *pages)):
        raise OutputError(f"{options.output}: is also an input; name another file after -o")
    check_replaceable(Path(options.output))


def _known_rows(path: str, columns: Sequence[str]) -> Iterator[Mapping[str, Cell]]:
    table = read_table(path, columns=columns, allows_nesting=True)
    if table.columns and set(columns).isdisjoint(table.columns):
        raise TableError(
            f"{path}: has none of the wrapper's columns ({', '.join(columns)}); "
            f"its own are {', '.join(table.columns)}; give them the wrapper's names"
        )
    return (row.values for row in table.rows)


def _some_of(paths: list[str]) -> list[Document]:
    if len(paths) > MAX_PAGES:
        print(f"Using {MAX_PAGES} of the {len(paths):,} pages, at even steps.")
        paths = [paths[number * len(paths) // MAX_PAGES] for number in range(MAX_PAGES)]
    return [parse(Path(path)) for path in paths]


def _refuse(error: RepairError, options: argparse.Namespace) -> None:
    hints = [
        "Give pages that show these values, or label the pages and run `scrapy nary train`.",
        "If the site has dropped a column, train a wrapper without it.",
    ]
    if not options.known:
        hints.insert(0, "An earlier crawl's output, given as --known, may settle it.")
    elif not error.known:
        hints.insert(0, f"No row of {options.known} is on these pages. Save pages that its crawl covered.")
    lines = [
        f"error: cannot be sure of {counted(len(error.doubts), 'column')}; {options.output} is not written",
        *(f"  {line}" for line in str(error).splitlines()),
        *hints,
    ]
    print(printable("\n".join(lines)), file=sys.stderr)


def _show(old: Wrapper, result: Repair, documents: Sequence[Document]) -> None:
    new = result.wrapper
    rules_of = partial(Wrapper.describe, fallbacks=False, width=get_terminal_size((100, 24)).columns)
    rules = "The same, as they still give every row." if new.cascades == old.cascades else rules_of(new)
    print(printable(f"Old rules:\n{rules_of(old)}\n\nNew rules:\n{rules}"))
    print("\nHow each column was found:")
    width = max(map(len, result.reasons))
    for column, reason in result.reasons.items():
        print(printable(f"  {column:<{width}}  {reason}"))
    for document in documents:
        rows = new.extract(document, warn=False)
        before = counted(len(old.extract(document, warn=False)), "row")
        print(printable(f"\n{document.name}: {counted(len(rows), 'row')}; the old rules give {before}"))
        if rows:
            print_rows(new.columns, rows[:_SAMPLE_ROWS])

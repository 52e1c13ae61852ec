"""What a person is shown: progress bars, tables of rows, warnings, and text that is safe to print."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from scrapy_nary.tables.exporters import as_text

Advance = Callable[[int, int | None], None]

_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Text from a page, without characters that a terminal would take for commands or cannot show."""
    encoding = sys.stdout.encoding or "utf-8"
    return _CONTROL.sub("\ufffd", text).encode(encoding, "backslashreplace").decode(encoding)


def warn(message: str) -> None:
    print(f"warning: {printable(message)}", file=sys.stderr)


def discard_stdout() -> None:
    """After a failed write, what is left in its buffer would fail again at exit, with a traceback."""
    with suppress(OSError), open(os.devnull, "wb") as nothing:
        os.dup2(nothing.fileno(), sys.stdout.fileno())


@contextmanager
def progress(description: str) -> Iterator[Advance]:
    """Give a function of (done, total) that moves a bar. Off a terminal it shows nothing."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    columns = TextColumn(description, markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    console = Console(stderr=True, soft_wrap=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def print_rows(
    columns: Sequence[str], rows: Iterable[Mapping[str, Any]], *, title: str | None = None
) -> None:
    """Print a table on standard output. Long values fold, and a missing one is a dim dash."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, title_justify="left")
    table.title = Text(printable(title), style="bold") if title else None
    for column in columns:
        table.add_column(Text(printable(column)), overflow="fold")
    for row in rows:
        table.add_row(*(_cell(row.get(column)) for column in columns))
    Console(width=None if sys.stdout.isatty() else 160).print(table)


def _cell(value: Any) -> Text:
    return Text("-", style="dim") if value is None else Text(printable(as_text(value)))

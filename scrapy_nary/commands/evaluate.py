"""``scrapy nary evaluate``: a wrapper's scores on labelled pages, and the rows that it gets wrong."""

import argparse
from collections.abc import Iterator

from scrapy.settings import Settings

from scrapy_nary.errors import TableError, suggestion
from scrapy_nary.learning.evaluation import FoundRow, FoundValue, Pair, Score, evaluate
from scrapy_nary.learning.examples import Example, columns_of, read_examples
from scrapy_nary.model import Wrapper
from scrapy_nary.tables.exporters import as_text
from scrapy_nary.terminal import print_rows, printable, progress, warn
from scrapy_nary.wording import counted

_MISTAKES_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("wrapper", metavar="W.json", help="a wrapper made by `scrapy nary train`")
    parser.add_argument("folder", metavar="DIR", help="saved pages, each beside its label file")
    parser.add_argument(
        "--partial", action="store_true", help="only some rows are labelled: ignore the others"
    )
    parser.add_argument(
        "--all", action="store_true", help=f"list every wrong row, not just {_MISTAKES_SHOWN}"
    )


def run(options: argparse.Namespace, settings: Settings) -> int:
    wrapper = Wrapper.load(options.wrapper)
    examples = [it for it in read_examples(options.folder, columns=wrapper.columns) if it.rows is not None]
    columns = _scored_columns(examples, wrapper)

    def counting() -> Iterator[Example]:
        with progress("Evaluating") as advance:
            for done, example in enumerate(examples):
                advance(done, len(examples))
                yield example

    result = evaluate(wrapper, counting(), columns, partial=options.partial)
    lines = [_line("whole rows", result.rows), *(_line(*pair) for pair in result.columns.items())]
    print_rows(list(lines[0]), lines, title=f"{counted(len(examples), 'labelled page')} in {options.folder}")
    shown = result.mistakes if options.all else result.mistakes[:_MISTAKES_SHOWN]
    if shown:
        print(printable("\n".join(["", *map(_describe, shown)])))
    if hidden := len(result.mistakes) - len(shown):
        print(f"and {hidden:,} more; --all lists them")
    if result.mistakes and not any(pair.label for pair in result.mistakes):
        print("Every labelled row was found. If the others are just not labelled, add --partial.")
    return 1 if result.mistakes else 0


def _scored_columns(examples: list[Example], wrapper: Wrapper) -> list[str]:
    labelled = columns_of(examples) or wrapper.columns
    for column in labelled:
        if column not in wrapper.columns:
            holders = [it for it in examples if any(label.values[column] for label in it.rows or ())]
            source = (holders or examples)[0].source
            raise TableError(
                f"{source}: the wrapper has no column {column!r}; {suggestion(column, wrapper.columns)}"
            )
    if unscored := [column for column in wrapper.columns if column not in labelled]:
        warn(f"not scored, as no label has them: {', '.join(unscored)}")
    return labelled


def _line(name: str, score: Score) -> dict[str, str]:
    def share(value: float) -> str:
        return f"{min(value, 0.999) if value < 1 else value:.3f}"  # Only a perfect score shows as 1.

    shares = {"precision": share(score.precision), "recall": share(score.recall), "F1": share(score.f1)}
    counts = {"right": f"{score.right:,}", "found": f"{score.found:,}", "labelled": f"{score.wanted:,}"}
    return {"": name, **shares, **counts}


def _describe(pair: Pair) -> str:
    if pair.label is None:
        return f"{pair.page}: found, but not labelled: {_row(pair.found or {})}"
    if pair.found is None:
        return f"{pair.label.place}: missed: {_row(pair.label.values)}"
    faults = (f"{it} is {_value(pair.found[it])}, not {_value(pair.label.values[it])}" for it in pair.wrong)
    return f"{pair.label.place}: wrong: {'; '.join(faults)}"


def _row(row: FoundRow) -> str:
    return ", ".join(f"{column}={_value(value)}" for column, value in row.items())


def _value(value: FoundValue) -> str:
    text = as_text(value)
    return "null" if value is None else repr(text if len(text) <= 120 else f"{text[:119]}…")

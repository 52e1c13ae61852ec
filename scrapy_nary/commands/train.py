"""``scrapy nary train DIR -o W.json``"""

import argparse
from pathlib import Path

from scrapy.settings import Settings

from scrapy_nary.errors import OutputError
from scrapy_nary.learning.examples import LABEL_SUFFIXES, read_examples
from scrapy_nary.learning.learner import learn
from scrapy_nary.model import check_replaceable, salt_in
from scrapy_nary.page.document import PAGE_SUFFIXES
from scrapy_nary.terminal import printable, progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="pages, each beside a file of its rows")
    parser.add_argument(
        "-o", "--output", metavar="W.json", type=Path, required=True, help="the wrapper to write"
    )
    labels = parser.add_mutually_exclusive_group()
    for name, meaning in (
        ("partial", "other rows like the labelled ones are wanted"),
        ("complete", "they are not"),
    ):
        labels.add_argument(f"--{name}", dest="labels", action="store_const", const=name, help=meaning)
    records = parser.add_mutually_exclusive_group()
    for flag, name, meaning in (
        ("--one-record", "one", "each page is one record, as a detail page is"),
        ("--many-records", "many", "each page lists records, even if only one is labelled"),
    ):
        records.add_argument(flag, dest="records", action="store_const", const=name, help=meaning)
    parser.set_defaults(labels="auto", records="auto")


def run(options: argparse.Namespace, settings: Settings) -> int:
    check_replaceable(options.output)
    _protect_examples(options.output, options.folder)
    with progress("Trying cascades") as advance:
        examples, salt = read_examples(options.folder), salt_in(options.output)
        wrapper = learn(examples, labels=options.labels, records=options.records, salt=salt, progress=advance)
    wrapper.save(options.output)
    print(printable(f"{wrapper.report}\nWrote {options.output}"))
    return 0 if wrapper.report and wrapper.report.exact else 1


def _protect_examples(output: Path, folder: Path) -> None:
    """A new wrapper must not pass for a page's labels at the next training."""
    is_among = output.resolve().parent == folder.resolve() and not output.exists()
    is_labels = is_among and output.suffix.lower() in LABEL_SUFFIXES + PAGE_SUFFIXES
    if is_labels and any(output.with_suffix(suffix).exists() for suffix in PAGE_SUFFIXES):
        raise OutputError(f"{output}: is the name of an example's file; give the wrapper another")

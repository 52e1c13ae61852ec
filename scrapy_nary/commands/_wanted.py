"""``--columns`` and ``--example``."""

import argparse

from scrapy_nary.discovery.wanted import WantedColumn, wanted_columns
from scrapy_nary.terminal import warn


def add_wanted_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--columns",
        metavar="LIST",
        action="append",
        help='just these columns, such as "name, price:number, link"; also :date, :datetime and :url',
    )
    parser.add_argument(
        "--example",
        metavar="NAME=VALUE",
        action="append",
        default=[],
        help="a value of one record on the first page; repeat it for other columns",
    )


def wanted_in(options: argparse.Namespace) -> tuple[WantedColumn, ...]:
    example: dict[str, str] = {}
    for given in options.example:
        name, _, value = given.partition("=")
        if not value.strip():
            options.usage_error(f'--example {given}: give a name and a value, such as name="Alder lamp"')
        if "," in name:
            options.usage_error(f"--example {given}: a column's name has no comma")
        if example.setdefault(name, value) != value:
            options.usage_error(f"--example: {name!r} has two values; give those of one record")
    wanted = wanted_columns(options.columns and ",".join(options.columns), example)
    if len(wanted) == 1 and not example and len(words := wanted[0].name.split()) > 2:
        warn(f'{wanted[0].name!r} is taken as one column; for several, write "{", ".join(words)}"')
    return wanted

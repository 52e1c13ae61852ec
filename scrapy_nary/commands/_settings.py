"""``-s``, for the commands that do not take Scrapy's own options."""

import argparse

from scrapy.settings import BaseSettings
from scrapy.utils.conf import arglist_to_dict

from scrapy_nary.errors import FlowError


def add_settings_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-s",
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a setting, as in scrapy crawl",
    )


def apply_settings(options: argparse.Namespace, settings: BaseSettings) -> None:
    try:
        settings.setdict(arglist_to_dict(options.set), "cmdline")
    except ValueError:
        raise FlowError("write a setting as -s NAME=VALUE") from None

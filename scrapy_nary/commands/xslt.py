"""``scrapy nary xslt``: print a flow's extraction rules as an XSLT 1.0 stylesheet."""

import argparse
import sys
from pathlib import Path

from scrapy.settings import BaseSettings

from scrapy_nary.commands._checking import checked_flow
from scrapy_nary.commands._settings import add_settings_option, apply_settings
from scrapy_nary.flow.xslt_export.stylesheet import to_stylesheet


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "flow", metavar="FLOW.xml", type=Path, help="a flow whose rows come from <item> steps"
    )
    add_settings_option(parser)


def run(options: argparse.Namespace, settings: BaseSettings) -> int:
    apply_settings(options, settings)
    sys.stdout.buffer.write(to_stylesheet(checked_flow(options.flow, settings)))
    return 0

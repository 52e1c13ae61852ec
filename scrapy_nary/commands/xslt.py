"""``scrapy nary xslt``: print a flow's extraction rules as an XSLT 1.0 stylesheet."""

import argparse
import sys

from scrapy.settings import BaseSettings

from scrapy_nary.crawling.project import functions_of
from scrapy_nary.flow.parser.loader import check_flow
from scrapy_nary.flow.xslt_export.stylesheet import to_stylesheet


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("flow", metavar="FLOW.xml", help="a flow whose rows come from <item> steps")


def run(options: argparse.Namespace, settings: BaseSettings) -> int:
    sys.stdout.buffer.write(to_stylesheet(check_flow(options.flow, functions_of(settings))))
    return 0

"""``scrapy nary show W.json``"""

import argparse

from scrapy.settings import Settings

from scrapy_nary.terminal import printable
from scrapy_nary.wrapper.model import Wrapper


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("wrapper", metavar="W.json", help="a wrapper made by train")


def run(options: argparse.Namespace, settings: Settings) -> int:
    print(printable(Wrapper.load(options.wrapper).describe()))
    return 0

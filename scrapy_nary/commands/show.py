"""``scrapy nary show W.json``"""

import argparse
from shutil import get_terminal_size

from scrapy.settings import Settings

from scrapy_nary.model import Wrapper
from scrapy_nary.terminal import printable
from scrapy_nary.wording import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("wrapper", metavar="W.json", help="a wrapper made by train")
    parser.add_argument("--all", action="store_true", help="also print the fallbacks")


def run(options: argparse.Namespace, settings: Settings) -> int:
    wrapper = Wrapper.load(options.wrapper)
    print(printable(wrapper.describe(fallbacks=options.all, width=get_terminal_size((100, 24)).columns)))
    hidden = sum(len(stage.fallbacks) for cascade in wrapper.cascades for stage in cascade.stages)
    if hidden and not options.all:
        print(f"\n--all also shows {counted(hidden, 'fallback')}.")
    return 0

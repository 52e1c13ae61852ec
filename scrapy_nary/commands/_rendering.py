"""The options of ``discover`` and ``label`` for pages that scripts build."""

import argparse

from scrapy_nary.flow.errors import StepError
from scrapy_nary.flow.expressions.xpath import XPath


def add_render_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--render", action="store_true", help="fetch with a browser, for pages built by script"
    )
    parser.add_argument(
        "--wait-for", metavar="XPATH", type=_xpath, help="render, and read each page once this matches"
    )


def _xpath(text: str) -> str:
    try:
        return XPath(text, {}).source
    except StepError as error:
        raise argparse.ArgumentTypeError(str(error)) from error

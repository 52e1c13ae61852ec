"""Whether a ``scrapy`` command runs this process, as against a program that runs a crawler itself.

Scrapy makes an object of every installed command before it runs one, so ours can note it here.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scrapy_nary.crawling.report import RunReport


@dataclass
class CommandLine:
    is_running: bool = False
    is_nary: bool = False  # ``scrapy nary``, which has options where ``scrapy crawl`` has settings.
    report: "RunReport | None" = None


COMMAND = CommandLine()

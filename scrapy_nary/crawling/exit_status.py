"""The exit status of ``scrapy crawl``, which Scrapy gives a spider no way to set.

A program that runs a crawler itself has no command: it gets exceptions, and the stat ``nary/exit_status``.
"""

import asyncio
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from scrapy.settings import BaseSettings
from scrapy.utils.log import get_scrapy_root_handler

from scrapy_nary.crawling._scrapy_internals import set_exit_status
from scrapy_nary.crawling.command import COMMAND
from scrapy_nary.crawling.report import end_report
from scrapy_nary.errors import NaryError
from scrapy_nary.flow.web.secrets import redact_all

logger = logging.getLogger(__name__)


def fail_command() -> None:
    """Make the command, if there is one, end with status 1."""
    if COMMAND.is_running:
        set_exit_status(1)


def announce(settings: BaseSettings, level: int, message: str) -> None:
    """Under a command, say it whatever the log level: on the terminal, and in any log file."""
    if COMMAND.is_running:
        print_and_log(settings, level, message)
    else:
        logger.log(level, "%s", message)


def print_and_log(settings: BaseSettings, level: int, message: str) -> None:
    print(message, file=sys.stderr)
    if settings["LOG_FILE"] and (handler := get_scrapy_root_handler()):
        handler.handle(logger.makeRecord(logger.name, level, __file__, 0, message, (), None))


@contextmanager
def refusing_bad_input(settings: BaseSettings) -> Iterator[None]:
    """Under a command, end with the message and status 2. Only for use before the engine starts."""
    try:
        yield
    except NaryError as error:
        if not COMMAND.is_running:
            raise
        announce(settings, logging.ERROR, f"error: {redact_all(str(error))}")
        _exit(end_report(2, str(error)))


def _exit(status: int) -> NoReturn:
    try:
        asyncio.get_running_loop()
    except RuntimeError:  # Twisted would catch SystemExit, log its traceback and go on.
        logging.shutdown()
        os._exit(status)
    raise SystemExit(status) from None

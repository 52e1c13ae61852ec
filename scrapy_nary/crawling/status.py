"""The exit status of ``scrapy crawl``, which Scrapy gives a spider no way to set.

A program that runs a crawler itself has no command: it gets exceptions, and the stat ``nary/exit_status``.
"""

import asyncio
import inspect
import logging
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from scrapy.commands import ScrapyCommand
from scrapy.settings import BaseSettings
from scrapy.utils.log import get_scrapy_root_handler

from scrapy_nary.errors import NaryError

logger = logging.getLogger(__name__)


def _running_command() -> ScrapyCommand | None:
    """The ``scrapy`` command that this code runs under, if any."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_code.co_name == "execute" and isinstance(frame.f_locals.get("cmd"), ScrapyCommand):
            return frame.f_locals["cmd"]
    return None


def is_our_command() -> bool:
    return type(_running_command()).__module__.startswith("scrapy_nary")


def owns_process() -> bool:
    """Whether the process is there for this crawl alone, which may then take its signals and end it."""
    if not (command := _running_command()) or threading.current_thread() is not threading.main_thread():
        return False
    return command.crawler_process is None or len(command.crawler_process.crawlers) == 1


def fail_command() -> None:
    """Make the command end with status 1."""
    if command := _running_command():
        command.exitcode = 1


def announce(settings: BaseSettings, level: int, message: str) -> None:
    """Under a command, say it whatever the log level: on the terminal, and in any log file."""
    if _running_command():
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
        if not _running_command():
            raise
        announce(settings, logging.ERROR, f"error: {error}")
        _exit(2)


def _exit(status: int) -> NoReturn:
    try:
        asyncio.get_running_loop()
    except RuntimeError:  # Twisted would catch SystemExit, log its traceback and go on.
        logging.shutdown()
        os._exit(status)
    raise SystemExit(status) from None

"""The exit status of ``scrapy crawl``, which Scrapy gives a spider no way to set.

A program that runs a crawler itself has no command: it gets exceptions, and the stat ``nary/exit_status``.
"""

import inspect
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from scrapy.commands import ScrapyCommand
from scrapy.settings import BaseSettings

from scrapy_nary.errors import NaryError

logger = logging.getLogger(__name__)


def _running_command() -> ScrapyCommand | None:
    """The ``scrapy`` command that this code runs under, if any."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_code.co_name == "execute" and isinstance(
            command := frame.f_locals.get("cmd"), ScrapyCommand
        ):
            return command
    return None


def fail_command() -> None:
    """Make the command end with status 1."""
    if command := _running_command():
        command.exitcode = 1


def announce(settings: BaseSettings, level: int, message: str) -> None:
    """Tell the user, once and whatever the log level: on a command's terminal, and in a log kept elsewhere."""
    if command := _running_command():
        print(message, file=sys.stderr)
    if not command or settings["LOG_FILE"]:
        logger.log(level, "%s", message)


@contextmanager
def refusing_bad_input(settings: BaseSettings) -> Iterator[None]:
    """Under a command, end with the message and status 2. Only for use before the engine starts."""
    try:
        yield
    except NaryError as error:
        if not _running_command():
            raise
        announce(settings, logging.ERROR, f"error: {error}")
        raise SystemExit(2) from None

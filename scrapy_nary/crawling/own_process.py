"""A crawl in a process of its own, since Scrapy's reactor runs only once in each."""

import os
import signal
from collections.abc import Callable
from multiprocessing import get_context, parent_process
from multiprocessing.connection import Connection
from tempfile import gettempdir
from threading import Thread
from typing import TypeVar

from scrapy_nary.errors import NaryError

Result = TypeVar("Result")

_CHECK_SECONDS = 0.1
_LONGEST_TEMPORARY_PATH = (
    70  # The fork server's socket is there, and its whole path may have about 100 bytes.
)
# Imported once for all of a command's crawls. Not the cookies middleware, which must come after `be_polite`.
_IMPORTS = ["scrapy_nary.crawling.gathering", "scrapy.core.engine", "scrapy.core.downloader.handlers.http11"]


def in_own_process(work: Callable[[], Result], goes_on: Callable[[], bool]) -> Result | None:
    """None if the process has died, or was ended because `goes_on` said no. A NaryError is passed on."""
    can_fork = os.name == "posix" and len(os.fsencode(gettempdir())) <= _LONGEST_TEMPORARY_PATH
    context = get_context("forkserver") if can_fork else get_context("spawn")
    if can_fork:
        context.set_forkserver_preload(_IMPORTS)
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_send_result, args=(work, theirs), daemon=True)
    with ours:
        with theirs:
            process.start()
        try:
            while goes_on():
                if ours.poll(_CHECK_SECONDS):
                    if isinstance(result := ours.recv(), NaryError):
                        raise result
                    return result
        except EOFError:
            pass
        finally:
            process.kill()
            process.join()
    return None


def _send_result(work: Callable[[], object], pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_end_with_parent, daemon=True).start()
    try:
        pipe.send(work())
    except NaryError as error:
        pipe.send(error)


def _end_with_parent() -> None:
    if parent := parent_process():
        parent.join()
        os._exit(1)

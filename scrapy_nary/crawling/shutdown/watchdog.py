"""A small process that ends a crawl whose stop is held up by an XQuery.

Saxon keeps Python's global lock, so no signal handler or thread of the crawl runs until the query is over.
Only the numbers of its signals still come out, on its wakeup socket, which is this process's standard input.
The file runs as a script, with the standard library alone, and ends when the crawl closes that socket.
"""

import ctypes
import os
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
PING = getattr(signal, "SIGURG", signal.SIGABRT)  # A crawl that is stopping sends itself this while it can.
FORCED_SECONDS = 1.5
_SILENT_SECONDS = 5


@contextmanager
def watchdog(wakeups: socket.socket, timeout: float, exit_message: str) -> Iterator[None]:
    """The process sends back what it reads from `wakeups`. A `timeout` counts as a signal."""
    kill_signal = signal.SIGKILL
    if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        # A hangup still ends the crawl at once. Its number, 1, becomes the exit status.
        libc = ctypes.CDLL(None)
        libc.signal(signal.SIGHUP, libc._exit)
        kill_signal = signal.SIGHUP
    arguments = map(str, (os.getpid(), int(kill_signal), timeout, exit_message))
    command = [sys.executable, "-I", "-S", __file__, *arguments]
    both_ways = wakeups.fileno()
    with subprocess.Popen(command, stdin=both_ways, stdout=both_ways, start_new_session=True) as process:
        try:
            yield
        finally:
            process.kill()
            if kill_signal == signal.SIGHUP:
                with suppress(ValueError):  # Off the main thread, where the crawl is about to exit.
                    signal.signal(signal.SIGHUP, signal.SIG_DFL)


def _stops_answering(timeout: float) -> bool:
    """False if the crawl ends by itself."""
    stops = 0
    deadline = time.monotonic() + timeout + _SILENT_SECONDS if timeout else None
    while select.select([0], [], [], deadline and max(deadline - time.monotonic(), 0))[0]:
        if not (numbers := os.read(0, 512)):
            return False
        os.write(1, numbers)
        stops += (new := sum(map(numbers.count, STOP_SIGNALS)))
        later = time.monotonic() + (FORCED_SECONDS if stops > 1 else _SILENT_SECONDS)
        if PING in numbers:
            deadline = later
        elif new:
            deadline = min(deadline or later, later)
    return True


def _main(crawl: str, kill_signal: str, timeout: str, exit_message: str) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A service manager sends it to all of a crawl's processes.
    with suppress(OSError):
        if _stops_answering(float(timeout)):
            try:
                print(exit_message, file=sys.stderr, flush=True)
            finally:
                os.kill(int(crawl), int(kill_signal))


if __name__ == "__main__":
    _main(*sys.argv[1:])

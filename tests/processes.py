"""A command in a process of its own, forked from one that has imported Scrapy, which halves its time.

Nothing of scrapy-nary is imported before the fork.
"""

import atexit
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    """scrapy.cmdline scrapy.commands.check scrapy.commands.shell scrapy.core.engine scrapy.http.cookies
    scrapy.core.downloader.handlers.http11 scrapy.extensions.feedexport scrapy.extensions.telnet
    aiohttp.web lxml.html regex rich.progress rich.table tests.processes""".split()
)


def run_forked(args, cwd, timeout):
    readers, writers = zip(_FORKS.Pipe(duplex=False), _FORKS.Pipe(duplex=False), strict=True)
    process = _FORKS.Process(target=_execute, args=(args, cwd or os.getcwd(), dict(os.environ), writers))
    process.start()
    for writer in writers:
        writer.close()
    with ThreadPoolExecutor() as threads:
        outputs = threads.map(_read, readers)
        process.join(timeout)
        if process.exitcode is None:
            process.kill()
            raise subprocess.TimeoutExpired(args, timeout)
        return subprocess.CompletedProcess(args, process.exitcode, *outputs)


def _read(pipe):
    with pipe, open(pipe.fileno(), encoding="utf-8", closefd=False) as file:
        return file.read()


def _execute(args, cwd, environment, outputs):
    from scrapy.cmdline import execute

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    for number, pipe in enumerate(outputs, 1):
        os.dup2(pipe.fileno(), number)
        pipe.close()
    sys.stdout = open(1, "w", encoding="utf-8", closefd=False)  # noqa: SIM115
    sys.stderr = open(2, "w", 1, "utf-8", "backslashreplace", closefd=False)  # noqa: SIM115
    sys.argv = ["scrapy", *args]
    sys.path.insert(0, os.getcwd())  # As `python -m` does.
    try:
        execute()
    finally:
        atexit._run_exitfuncs()  # multiprocessing would skip them.

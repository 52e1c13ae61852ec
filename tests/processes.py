"""A crawl in a process of its own, forked from one that has imported Scrapy, which halves its time.

Nothing of scrapy-nary is imported before the fork.
"""

import atexit
import multiprocessing
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    """scrapy.cmdline scrapy.commands.check scrapy.commands.shell scrapy.core.engine scrapy.http.cookies
    scrapy.core.downloader.handlers.http11 scrapy.extensions.feedexport scrapy.extensions.telnet
    aiohttp.web lxml.html regex rich.progress rich.table tests.processes""".split()
)


def run_forked(args, cwd, timeout):
    with TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        process = _FORKS.Process(target=_execute, args=(args, cwd or os.getcwd(), dict(os.environ), outputs))
        process.start()
        process.join(timeout)
        if process.exitcode is None:
            process.kill()
            raise subprocess.TimeoutExpired(args, timeout)
        return subprocess.CompletedProcess(args, process.exitcode, *(it.read_text("utf-8") for it in outputs))


def _execute(args, cwd, environment, outputs):
    from scrapy.cmdline import execute

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    for number, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), number)
    sys.argv = ["scrapy", *args]
    sys.path.insert(0, os.getcwd())  # As `python -m` does.
    try:
        execute()
    finally:
        atexit._run_exitfuncs()  # multiprocessing would skip them.

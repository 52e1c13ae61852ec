"""Commands forked from a process that has done the imports, which are most of a short one's time.

`forked_scrapy()` and `forked_python()` give small programs that stand for `scrapy` and `python`. Each hands
its arguments, folder, environment, open files and limit on their size to the server, and ends with the
command's status. The processes that a command starts are forked too. `Forked` also signals the command.
The variables that Python reads at its start do not count; those need a real `scrapy`.
"""

import atexit
import fcntl
import gc
import importlib.metadata
import marshal
import os
import resource
import runpy
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

_CLIENT = """#!{python} -IS
import _socket, marshal, os, resource, sys

arguments = ["-m", "scrapy"] * sys.argv[0].endswith("scrapy") + sys.argv[1:]
has_options = not arguments or (arguments[0][0] == "-" and arguments[0] not in ("-c", "-m"))
if has_options or arguments[-1].startswith("from multiprocessing.resource_tracker"):  # It imports little.
    os.execv(sys.executable, [sys.executable, *arguments])
files = [int(it) for it in os.listdir("/dev/fd") if os.path.exists("/dev/fd/" + it)]
largest = resource.getrlimit(resource.RLIMIT_FSIZE)
server = _socket.socket(_socket.AF_UNIX)
server.connect({address!r})
packed = b"".join(it.to_bytes(4, sys.byteorder) for it in files)
server.sendmsg([b" "], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, packed)])
server.sendall(marshal.dumps((os.getpid(), files, arguments, os.getcwd(), dict(os.environ), largest)))
status = int(server.recv(9, _socket.MSG_WAITALL))
sys.exit(status) if status >= 0 else os.kill(os.getpid(), -status)
"""
_LIBRARIES = """scrapy.core.engine scrapy.logformatter scrapy.robotstxt scrapy.statscollectors
    twisted.internet.asyncioreactor multiprocessing.forkserver multiprocessing.popen_forkserver
    babel.numbers babel.dates openpyxl redis joblib playwright.async_api""".split()
_FOLDER = "FORKED_PROGRAMS"  # The workers of one run share a server.
_ABOVE_ALL_FILES = 512


def _programs():
    if _FOLDER not in os.environ:
        os.environ[_FOLDER] = folder = tempfile.mkdtemp(prefix="nary-")
        atexit.register(shutil.rmtree, folder)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(address := f"{folder}/socket")
            listener.listen()
            command = [sys.executable, "-m", __name__, str(listener.fileno())]
            root = Path(__file__).parent.parent
            server = subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, pass_fds=[listener.fileno()])
        atexit.register(server.communicate)
        for program in Path(folder, "scrapy"), Path(folder, "python"):
            program.write_text(_CLIENT.format(python=sys.executable, address=address))
            program.chmod(0o700)
    return Path(os.environ[_FOLDER])


def forked_scrapy():
    return _programs() / "scrapy"


def forked_python():
    return _programs() / "python"


class Forked(subprocess.Popen):
    def __init__(self, arguments, **options):
        super().__init__([forked_scrapy(), *arguments], **options)

    def send_signal(self, number):
        note = _programs() / str(self.pid)
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(int(note.read_text()) if note.exists() else self.pid, number)


def _import_all():
    for name in "entry_points", "version":  # Each command would read every installed package's.
        setattr(importlib.metadata, name, cache(getattr(importlib.metadata, name)))
    from scrapy.settings import Settings, default_settings
    from scrapy.utils.log import log_scrapy_info
    from scrapy.utils.misc import load_object, walk_modules_iter

    from scrapy_nary.crawling.settings import GUARDS

    names = "EXTENSIONS", "DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES"
    components = [*GUARDS, *(it for name in names for it in getattr(default_settings, f"{name}_BASE"))]
    for path in *components, *default_settings.DOWNLOAD_HANDLERS_BASE.values():
        load_object(path)
    for name in _LIBRARIES:
        import_module(name)
    for package in "scrapy.commands", "scrapy_nary":
        list(walk_modules_iter(package))
    importlib.metadata.entry_points(group="scrapy.commands")
    log_scrapy_info(Settings())


def _serve(listener):
    """Returns only in a command's own process, with its arguments. The server ends with its input."""
    ended, wakeup = socket.socketpair()
    wakeup.setblocking(False)
    signal.set_wakeup_fd(wakeup.fileno())
    signal.signal(signal.SIGCHLD, lambda *_: None)
    commands = {}
    while sys.stdin not in (ready := select.select([sys.stdin, listener, ended, *commands], [], [])[0]):
        if ended in ready:
            ended.recv(4096)
        for client, command in list(commands.items()):
            if client in ready:  # A client that is killed, as for a timeout, takes its command along.
                os.kill(command, signal.SIGKILL)
            if (result := os.waitpid(command, 0 if client in ready else os.WNOHANG))[0]:
                with client, suppress(OSError):
                    del commands[client]
                    client.send(b"%d" % os.waitstatus_to_exitcode(result[1]))
        if listener in ready:
            client = listener.accept()[0]
            files = socket.recv_fds(client, 1, 100)[1]
            with client.makefile("rb") as message, suppress(EOFError):
                client_id, *given = marshal.load(message)
                if not (command := os.fork()):
                    signal.set_wakeup_fd(-1)
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    for it in message, listener, ended, wakeup, client, *commands:
                        it.close()
                    return _take_over(files, *given)
                commands[client] = command
                (_programs() / str(client_id)).write_text(str(command))
            for file in files:
                os.close(file)
    os._exit(0)


def _take_over(files, numbers, arguments, folder, environment, largest):
    files = [fcntl.fcntl(it, fcntl.F_DUPFD, _ABOVE_ALL_FILES) for it in files]
    os.closerange(0, _ABOVE_ALL_FILES)
    for number, file in zip(numbers, files, strict=True):
        os.dup2(file, number)
        os.close(file)
    sys.stdout = open(1, "w", encoding="utf-8", closefd=False)  # noqa: SIM115
    sys.stderr = open(2, "w", 1, "utf-8", "backslashreplace", closefd=False)  # noqa: SIM115
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A run in the background ignores it.
    resource.setrlimit(resource.RLIMIT_FSIZE, largest)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    return arguments


def _run(first, *rest):
    """As Python does with these arguments."""
    sys.path.insert(0, os.getcwd() if first in ("-c", "-m") else os.path.dirname(os.path.abspath(first)))
    if first == "-m":
        sys.argv = list(rest)
        runpy.run_module(rest[0], run_name="__main__", alter_sys=True)
    elif first == "-c":
        sys.argv, sys.modules["__main__"] = [first, *rest[1:]], (main := ModuleType("__main__"))
        exec(rest[0], vars(main))
    else:
        sys.argv = [first, *rest]
        runpy.run_path(first, run_name="__main__")


if __name__ == "__main__":
    sys.executable = str(forked_python())
    _import_all()
    gc.freeze()
    gc.set_threshold(50_000)
    try:
        _run(*_serve(socket.socket(fileno=int(sys.argv[1]))))
        sys.exit(0)
    except SystemExit as end:  # All that Python does at its exit, but for taking the modules apart.
        if isinstance(end.code, str):
            raise
        threading._shutdown()
        atexit._run_exitfuncs()
        if not sys.stdout.closed:
            sys.stdout.flush()
        os._exit(end.code or 0)

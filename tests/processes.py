"""`scrapy` commands forked from a process that has done the imports, which are most of a short one's time.

`forked_scrapy()` gives a small program that stands for `scrapy`. It hands its arguments, folder, environment
and streams to the server, and ends with the command's status. `Forked` also signals the command. Limits on
resources, and the variables that Python reads at its start, do not count; those need a real `scrapy`.
"""

import atexit
import gc
import marshal
import os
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

_CLIENT = """#!{python} -IS
import _socket, marshal, os, sys

server = _socket.socket(_socket.AF_UNIX)
server.connect({address!r})
streams = b"".join(it.to_bytes(4, sys.byteorder) for it in range(3))
server.sendmsg([b" "], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
server.sendall(marshal.dumps((sys.argv, os.getpid(), os.getcwd(), dict(os.environ))))
status = int(server.recv(9, _socket.MSG_WAITALL))
sys.exit(status) if status >= 0 else os.kill(os.getpid(), -status)
"""
_LIBRARIES = """scrapy.commands.check scrapy.commands.shell scrapy.core.engine
    scrapy.core.downloader.handlers.http11 babel.numbers openpyxl twisted.internet.asyncioreactor""".split()


@cache
def forked_scrapy():
    folder = tempfile.mkdtemp(prefix="nary-")
    atexit.register(shutil.rmtree, folder)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address := f"{folder}/socket")
        listener.listen()
        command = [sys.executable, "-m", __name__, str(listener.fileno())]
        root = Path(__file__).parent.parent
        server = subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, pass_fds=[listener.fileno()])
    atexit.register(server.communicate)
    program = Path(folder, "scrapy")
    program.write_text(_CLIENT.format(python=sys.executable, address=address))
    program.chmod(0o700)
    return program


class Forked(subprocess.Popen):
    def __init__(self, arguments, **options):
        super().__init__([forked_scrapy(), *arguments], **options)

    def send_signal(self, number):
        note = Path(f"{forked_scrapy()}-{self.pid}")
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(int(note.read_text()) if note.exists() else self.pid, number)


def _import_all():
    from scrapy.settings import default_settings

    from scrapy_nary.commands import SUBCOMMANDS
    from scrapy_nary.crawling.settings import GUARDS

    names = "EXTENSIONS", "DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES"
    components = [*GUARDS, *(it for name in names for it in getattr(default_settings, f"{name}_BASE"))]
    for name in *_LIBRARIES, *(it.rpartition(".")[0] for it in components):
        import_module(name)
    for name in SUBCOMMANDS:
        import_module(f"scrapy_nary.commands.{name}")


def _serve(listener):
    """Returns only in a command's own process, with its arguments. The server ends with its input."""
    while listener in select.select([listener, sys.stdin], [], [])[0]:
        client = listener.accept()[0]
        if not os.fork():
            listener.close()
            return _take_over(client)
        client.close()
        with suppress(ChildProcessError):
            os.waitpid(-1, os.WNOHANG)
    os._exit(0)


def _take_over(client):
    streams = socket.recv_fds(client, 1, 3)[1]
    with client.makefile("rb") as message:
        (program, *arguments), client_id, folder, environment = marshal.load(message)
    if command := os.fork():
        Path(f"{program}-{client_id}").write_text(str(command))
        # A client that is killed, as for a timeout, takes its command along.
        threading.Thread(target=lambda: client.recv(1) or os.kill(command, signal.SIGKILL)).start()
        try:
            client.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(command, 0)[1]))
        finally:
            os._exit(0)
    client.close()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    sys.stdout = open(1, "w", encoding="utf-8", closefd=False)  # noqa: SIM115
    sys.stderr = open(2, "w", 1, "utf-8", "backslashreplace", closefd=False)  # noqa: SIM115
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path.insert(0, folder)  # As `python -m` does.
    return arguments


if __name__ == "__main__":
    from scrapy.cmdline import execute

    _import_all()
    gc.freeze()
    sys.argv = ["scrapy", *_serve(socket.socket(fileno=int(sys.argv[1])))]
    try:
        execute()
    except SystemExit as end:  # All that Python does at its exit, but for taking the modules apart.
        threading._shutdown()
        atexit._run_exitfuncs()
        sys.stdout.flush()
        os._exit(end.code or 0)

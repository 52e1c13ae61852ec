"""Running the real command against a real server."""

import os
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.processes import forked_scrapy

ROOT = Path(__file__).parent.parent
SCRAPY = [sys.executable, "-m", "scrapy"]


def scrapy(*args, cwd=None, env=None, timeout=120):
    """Run `scrapy ARGS` as a user would. It must never end in a traceback."""
    is_read_at_start = any(name.startswith(("PYTHON", "LC_", "LANG", "TZ")) for name in env or ())
    command = [*(SCRAPY if is_read_at_start else [forked_scrapy()]), *map(str, args)]
    options = {"env": {**os.environ, **(env or {})}, "capture_output": True, "encoding": "utf-8"}
    done = subprocess.run(command, cwd=cwd, timeout=timeout, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


@contextmanager
def serving(handler, tls=None):
    """Serve a `BaseHTTPRequestHandler` class on loopback, and give its address. `tls` is an SSLContext."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def needs(program):
    """Skip a test whose program is absent. `program` is also the name of its Debian package."""
    return pytest.mark.skipif(not shutil.which(program), reason=f"install it: apt-get install {program}")

"""The HTTP server. To add pages, write a module with a `ROUTES` dict and list it in `SECTIONS`."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from demo_site import api, assets, gazette, layouts, sitemaps, storefront, stores, trade
from demo_site.web import Reply, Request, Routes, not_found

SECTIONS = (storefront, layouts, assets, api, gazette, sitemaps, stores, trade)
ROUTES: Routes = {pattern: view for section in SECTIONS for pattern, view in section.ROUTES.items()}


def answer(request: Request) -> Reply:
    for pattern, view in ROUTES.items():
        if match := re.fullmatch(pattern, request.path):
            return view(request, *match.groups())
    return not_found()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Server"

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        params = dict(parse_qsl(url.query, keep_blank_values=True))
        if self.headers.get_content_type() == "application/x-www-form-urlencoded":
            params.update(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))
        origin = "http://{}:{}".format(*self.connection.getsockname())
        self.server.is_tomorrow |= url.path == "/tomorrow"
        reply = answer(
            Request(self.command, origin, url.path, params, self.headers, body, self.server.is_tomorrow)
        )
        content = reply.body.encode() if isinstance(reply.body, str) else reply.body
        self.send_response(reply.status)
        headers = {"Content-Type": reply.content_type, "Content-Length": str(len(content)), **reply.headers}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, format: str, *args: object) -> None:
        """Keep the terminal for the crawl."""


class Server(ThreadingHTTPServer):
    request_queue_size = 64  # A crawler opens more connections at once than the default of 5.
    is_tomorrow = False  # From the first request for /tomorrow on.


@contextmanager
def serving(port: int = 0) -> Iterator[str]:
    """Serve the shop while the block runs, and give its address. Port 0 is any free port."""
    with Server(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()

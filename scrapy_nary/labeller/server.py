"""The labeller's HTTP server. It answers only its own page, on this machine, at an address with a token."""

import json
import logging
import mimetypes
import os
import secrets
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from scrapy_nary.errors import NaryError
from scrapy_nary.labeller.message import Message
from scrapy_nary.labeller.session import LabelSession
from scrapy_nary.labeller.snapshot import snapshot
from scrapy_nary.page.document import PAGE_SUFFIXES

logger = logging.getLogger(__name__)

MAX_REQUEST_BYTES = 1 << 20

_STATIC = {it.name: it for it in (files(__package__) / "static").iterdir()}
_STATIC_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_OWN_POLICY = "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
_PAGE_POLICY = (
    "default-src 'none'; script-src 'none'; form-action 'none'; frame-ancestors 'self'; "
    "style-src 'unsafe-inline' {0}; img-src {0}; font-src {0}"
)


class _Response(NamedTuple):
    body: bytes
    content_type: str
    status: HTTPStatus = HTTPStatus.OK
    policy: str = _OWN_POLICY


def _refusal(status: HTTPStatus, message: str = "") -> _Response:
    return _Response((message or status.phrase).encode(errors="replace"), "text/plain; charset=utf-8", status)


class Server(ThreadingHTTPServer):
    request_queue_size = 32

    def __init__(self, session: LabelSession, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.session, self.token = session, secrets.token_urlsafe(24)
        self.hosts = {f"{name}:{self.server_port}" for name in ("127.0.0.1", "localhost")}
        self.address = f"http://127.0.0.1:{self.server_port}/{self.token}/"


class _Handler(BaseHTTPRequestHandler):
    server: Server
    disable_nagle_algorithm = True
    timeout = 60

    def do_GET(self) -> None:
        try:
            response = self._response()
        except NaryError as error:
            folder = f"{self.server.session.folder.path}{os.sep}"
            response = _refusal(HTTPStatus.UNPROCESSABLE_ENTITY, str(error).removeprefix(folder))
        except Exception:
            logger.exception("The labeller failed on %s", self.path.split("/", 2)[-1])
            message = "That failed, and changed nothing. The terminal has the details."
            response = _refusal(HTTPStatus.INTERNAL_SERVER_ERROR, message)
        self._send(response)

    do_POST = do_GET

    def _response(self) -> _Response:
        url = urlsplit(self.path)
        token, slash, path = url.path.removeprefix("/").partition("/")
        host, origin = self.headers.get("Host"), self.headers.get("Origin")
        if (
            host not in self.server.hosts
            or not secrets.compare_digest(token.encode(), self.server.token.encode())
            or (origin != f"http://{host}" and (origin is not None or self.command == "POST"))
        ):
            return _refusal(HTTPStatus.FORBIDDEN, "Open the address that `scrapy nary label` printed.")
        section, _, name = unquote(path).partition("/")
        match self.command, section:
            case "POST", "api":
                return self._action(name)
            case "GET", "" if slash:
                return _static("index.html")
            case "GET", "static":
                return _static(name)
            case "GET", "pages":
                is_page = name.lower().endswith(PAGE_SUFFIXES)
                return self._page(name, plain=url.query == "plain") if is_page else self._companion(name)
        return _refusal(HTTPStatus.NOT_FOUND)

    def _action(self, name: str) -> _Response:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or len(length) > 9 or int(length) > MAX_REQUEST_BYTES:
            return _refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "That is too much at once. Select less.")
        try:
            fields = dict(json.loads(self.rfile.read(int(length))))
        except (ValueError, TypeError, RecursionError):
            return _refusal(HTTPStatus.BAD_REQUEST)
        return _Response(
            json.dumps(self.server.session.act(name, Message(fields))).encode(), "application/json"
        )

    def _page(self, name: str, *, plain: bool) -> _Response:
        with self.server.session.lock:
            _, page = self.server.session.tables.find(name)
            html = snapshot(page, _STATIC["page.css"].read_text(encoding="utf-8"), plain=plain)
        # A page that the user had us fetch may load its looks from the web. A file from disk loads nothing.
        policy = _PAGE_POLICY.format("data: http: https:" if page.source else "data: 'self'")
        return _Response(html.encode(errors="replace"), "text/html; charset=utf-8", policy=policy)

    def _companion(self, name: str) -> _Response:
        """A style sheet, picture or font that a browser saved beside a page."""
        root = self.server.session.folder.path.resolve()
        kind = mimetypes.guess_type(name)[0] or ""
        if "\0" not in name and kind.startswith(("text/css", "image/", "font/")):
            file = (root / name).resolve()
            if file.is_relative_to(root) and file.is_file():
                return _Response(file.read_bytes(), kind, policy="sandbox; default-src 'none'")
        return _refusal(HTTPStatus.NOT_FOUND)

    def _send(self, response: _Response) -> None:
        self.send_response(response.status)
        self.send_header("Content-Type", response.content_type)
        self.send_header("Content-Length", str(len(response.body)))
        self.send_header("Content-Security-Policy", response.policy)
        self.send_header("Referrer-Policy", "same-origin")  # Our address holds the token.
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("X-DNS-Prefetch-Control", "off")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(response.body)

    def handle(self) -> None:
        with suppress(ConnectionError):  # The browser went on to another page.
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        """Requests are not logged: each holds the token."""


def _static(name: str) -> _Response:
    if name not in _STATIC:
        return _refusal(HTTPStatus.NOT_FOUND)
    return _Response(_STATIC[name].read_bytes(), f"{_STATIC_TYPES[name.rpartition('.')[2]]}; charset=utf-8")

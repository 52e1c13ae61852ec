"""Sites on loopback that remember what they were asked, and can fail in every ordinary way."""

import random
import socket
import struct
import sys
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from email.message import Message
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Response:
    body: str | bytes = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


RESET = Response(status=0)


def redirect(location, **headers):
    return Response(status=302, headers={"Location": location, **headers})


@dataclass
class Hit:
    method: str
    target: str
    headers: Message
    body: bytes
    time: float

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def values(self):
        return dict(parse_qsl(urlsplit(self.target).query) + parse_qsl(self.body.decode(errors="replace")))

    def cookie(self, name):
        found = SimpleCookie(self.headers.get("Cookie", "")).get(name)
        return found and found.value


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        response = self.server.site.handle(Hit(self.command, self.path, self.headers, body, time.monotonic()))
        if response is RESET:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True
            return
        response = response if isinstance(response, Response) else Response(response)
        data = response.body.encode() if isinstance(response.body, str) else response.body
        self.send_response(response.status)
        usual = {"Content-Type": "text/html; charset=utf-8", "Content-Length": len(data)}
        for name, value in (usual | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET

    def log_message(self, *args):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), ConnectionError):  # Clients do get killed.
            super().handle_error(request, address)


class Site:
    """`pages` maps a path to text, a Response, or a function of the Hit that gives one."""

    def __init__(self, pages=None, host="127.0.0.1"):
        self.pages = pages or {}
        self.hits = []
        self._server = _Server((host, 0), _Handler)
        self._server.site = self
        self.url = f"http://{host}:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    def handle(self, hit):
        self.hits.append(hit)
        return self.answer(hit)

    def answer(self, hit):
        page = self.pages.get(hit.path, Response("No such page", 404))
        return page(hit) if callable(page) else page

    def asked(self, path):
        return [hit for hit in self.hits if hit.path == path]


class Shop(Site):
    """`lists` list pages, each linking to `per_list` detail pages. `pages` take the place of its own.

    With a `password` it needs a login, which lasts for `session_pages` pages. Each of four faults
    (429, 500, a reset and a slow response) hits the share `faults` of the requests.
    """

    def __init__(self, lists=3, per_list=4, *, password=None, session_pages=None, faults=0.0, pages=None):
        super().__init__(pages)
        self.lists, self.per_list = lists, per_list
        self.password, self.session_pages, self.faults = password, session_pages, faults
        self.delay, self.retry_after, self.slow_seconds = 0, "0", 0.2
        self.served, self.injected = Counter(), Counter()
        self.logins = 0
        self._sessions = {}
        self._random = random.Random(1)
        self._lock = threading.Lock()

    def rows(self):
        return [self.row(number) for number in range(self.lists * self.per_list)]

    def row(self, number):
        weight = None if number % 5 == 3 else f"{number % 97} kg"
        return {"name": f"Lamp {number}", "price": f"{number % 89 + 10}.50", "weight": weight}

    def answer(self, hit):
        if hit.path in self.pages or not hit.path.startswith(("/list", "/item/", "/login", "/home")):
            return super().answer(hit)
        if fault := self._fault():
            return fault
        time.sleep(self.delay)
        with self._lock:
            if hit.path == "/login":
                return self._login(hit)
            if self.password and not self._use_session(hit):
                self.injected["expired"] += 1
                return redirect("/login", **{"Set-Cookie": "session=anonymous; Path=/"})
            self.served[hit.target] += 1
        if hit.path == "/home":
            return "<a id='logout' href='/logout'>Log out</a>"
        if hit.path == "/list":
            page = int(hit.values.get("page", 1))
            return self.list_page(page) if page <= self.lists else Response("", 404)
        return self.item_page(int(hit.path.rpartition("/")[2]))

    def _fault(self):
        if not self.faults or (index := int(self._random.random() / self.faults)) > 3:
            return None
        self.injected[("429", "500", "reset", "slow")[index]] += 1
        time.sleep(self.slow_seconds if index == 3 else 0)
        return (Response("", 429, {"Retry-After": self.retry_after}), Response("", 500), RESET, None)[index]

    def _login(self, hit):
        if hit.values.get("password") != self.password or hit.values.get("token") != "t0":
            fields = "<input type='hidden' name='token' value='t0'><input name='password'>"
            return f"<form id='login' method='post' action='/login'>{fields}</form>"
        self.logins += 1
        self._sessions[session := f"session-{self.logins}"] = 0
        return redirect("/home", **{"Set-Cookie": f"session={session}; Path=/"})

    def _use_session(self, hit):
        if (session := hit.cookie("session")) not in self._sessions:
            return False
        self._sessions[session] += 1
        return not self.session_pages or self._sessions[session] <= self.session_pages

    def list_page(self, page):
        numbers = range((page - 1) * self.per_list, page * self.per_list)
        cards = "".join(
            f"<li class='card'><a href='/item/{number}'>{row['name']}</a> <b>{row['price']}</b></li>"
            for number, row in zip(numbers, map(self.row, numbers), strict=True)
        )
        onward = f"<a rel='next' href='/list?page={page + 1}'>Next</a>" if page < self.lists else ""
        return _page(f"<ul id='results'>{cards}</ul>{onward}")

    def item_page(self, number):
        row = self.row(number)
        weight = f"<dt>Weight</dt><dd id='weight'>{row['weight']}</dd>" if row["weight"] else ""
        return _page(f"<h1>{row['name']}</h1><dl><dt>Colour</dt><dd>Red</dd>{weight}</dl>")


_MENU = "".join(f"<li><a href='/aisle/{number}'>Aisle {number}</a></li>" for number in range(60))


def _page(content):
    head = "<!doctype html><html><head><title>Shop</title></head>"
    return f"{head}<body><nav><ul>{_MENU}</ul></nav><main>{content}</main></body></html>"


LOGIN = """
  <param name="password" env="SHOP_PASSWORD" secret="true"/>
  <login success="//a[@id='logout']" expired="//form[@id='login']">
    <http url="${site}/login">
      <form xpath="//form[@id='login']"><http-param name="password">${password}</http-param></form>
    </http>
  </login>"""

DETAILS = """
        <http url="${link}">
          <item>
            <text name="name">${title}</text><text name="price">${cost}</text>
            <xpath name="weight">//dd[@id='weight']</xpath>
          </item>
        </http>"""


PASSWORD = "open sé&7/xyzzy"
ONE_PAGE = """<flow name="one"><param name="site"/>
  <http url="${site}/start"><item><xpath name="title">//h1</xpath></item></http></flow>"""


def shop_flow(head="", each=DETAILS, attributes=""):
    """A flow that gives a Shop's rows."""
    return f"""<flow name="shop" {attributes}>
  <param name="site"/>{head}
  <http url="${{site}}/list?page=1">
    <paginate next="//a[@rel='next']">
      <for-each xpath="//li[@class='card']">
        <xpath name="link">a/@href</xpath><xpath name="title">a</xpath><xpath name="cost">b</xpath>{each}
      </for-each>
    </paginate>
  </http>
</flow>"""

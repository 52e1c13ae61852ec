"""Trade orders, behind a login: a search form, pages of results, and a page for each order."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from html import escape
from http.cookies import SimpleCookie
from math import ceil
from random import Random

from demo_site.catalogue import PRODUCTS, Product
from demo_site.web import Reply, Request, Routes, not_found, page, pager, tag

USER, PASSWORD = "trade", "open-sesame"
PAGE_SIZE = 50
STATES = ("delivered", "on its way", "returned")

_FORM_TOKEN, _SESSION = secrets.token_hex(8), secrets.token_hex(16)


@dataclass(frozen=True)
class Order:
    number: int
    day: date
    state: str
    product: Product
    units: int
    note: str | None


def _order(index: int) -> Order:
    chance = Random(index)
    return Order(
        number=5001 + index,
        day=date(2024, 1, 1) + timedelta(index // 4),
        state=chance.choices(STATES, (18, 1, 1))[0],
        product=chance.choice(PRODUCTS),
        units=chance.randrange(1, 2000),
        note=chance.choice(("Side door", "Ring first", None, None)),
    )


ORDERS = {order.number: order for order in map(_order, range(1200))}


def _redirect(path: str, **headers: str) -> Reply:
    return Reply("", status=303, headers={"Location": path, **headers})


def login(request: Request) -> Reply:
    sent = tuple(request.params.get(name) for name in ("token", "user", "password"))
    if request.method == "POST" and sent == (_FORM_TOKEN, USER, PASSWORD):
        return _redirect("/trade", **{"Set-Cookie": f"session={_SESSION}; Path=/; HttpOnly"})
    message = "That was not right." if request.method == "POST" else f"Try {USER} and {PASSWORD}."
    form = f"""<p>{message}</p>
<form id="login" method="post">
  <input type="hidden" name="token" value="{_FORM_TOKEN}">
  <input name="user" aria-label="User"> <input name="password" type="password" aria-label="Password">
  <button>Log in</button>
</form>"""
    return page("Trade login", form)


def _members_only(view: Callable[..., Reply]) -> Callable[..., Reply]:
    def guarded(request: Request, *groups: str) -> Reply:
        cookie = SimpleCookie(request.headers.get("Cookie", "")).get("session")
        return view(request, *groups) if cookie and cookie.value == _SESSION else _redirect("/login")

    return guarded


def home(request: Request) -> Reply:
    options = "".join(f'<option value="{code}">{state}</option>' for code, state in enumerate(STATES))
    form = f"""<p id="welcome">Logged in as {USER}.</p>
<form id="orders" action="/trade/orders">
  <select name="state" aria-label="State"><option value="">any</option>{options}</select>
  <button>Find orders</button>
</form>"""
    return page("Trade account", form)


def results(request: Request) -> Reply:
    code = request.params.get("state", "")
    found = [order for order in ORDERS.values() if code in ("", str(STATES.index(order.state)))]
    rows = "\n".join(
        f'<tr><td><a href="/trade/orders/{order.number}">Order {order.number}</a></td>'
        f"<td>{order.day:%d/%m/%Y}</td><td>{order.state}</td></tr>"
        for order in found[(request.page - 1) * PAGE_SIZE :][:PAGE_SIZE]
    )
    links = pager("/trade/orders", request.page, ceil(len(found) / PAGE_SIZE), state=code)
    return page("Your orders", f'<table id="found">\n{rows}\n</table>\n{links}')


def details(request: Request, number: str) -> Reply:
    if (order := ORDERS.get(int(number))) is None:
        return not_found()
    content = f"""<p><b class="units">{order.units:,}</b> of
<a class="product" href="{order.product.link}">{escape(order.product.name)}</a></p>
{tag("p", order.note, "note")}"""
    return page(f"Order {number}", content)


ROUTES: Routes = {
    "/login": login,
    "/trade": _members_only(home),
    "/trade/orders": _members_only(results),
    r"/trade/orders/(\d{1,9})": _members_only(details),
}

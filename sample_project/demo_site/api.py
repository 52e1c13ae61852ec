"""A JSON API with a token and cursors, and a page that a script fills in."""

import json
import secrets

from demo_site.catalogue import PRODUCTS
from demo_site.web import Reply, Request, Routes, page

KEY = "demo-api-key"
PAGE_SIZE = 25

_TOKEN = secrets.token_urlsafe()
_CURSORS = {f"c/{start:x}=": start for start in range(PAGE_SIZE, len(PRODUCTS), PAGE_SIZE)}


def _json(data: object, status: int = 200) -> Reply:
    return Reply(json.dumps(data), "application/json", status)


def token(request: Request) -> Reply:
    try:
        is_known = json.loads(request.body)["key"] == KEY
    except (ValueError, TypeError, KeyError):
        return _json({"error": 'send {"key": "..."}'}, 400)
    return _json({"access_token": _TOKEN}) if is_known else _json({"error": "unknown key"}, 401)


def stock(request: Request) -> Reply:
    if request.headers.get("Authorization") != f"Bearer {_TOKEN}":
        return _json({"error": "get a token from /api/token"}, 401)
    start = _CURSORS.get(request.params.get("after", ""), 0)
    items = [
        {"sku": it.sku, "name": it.name, "tags": it.tags, "stock": {"units": it.stock}}
        for it in PRODUCTS[start : start + PAGE_SIZE]
    ]
    cursor = next((name for name, later in _CURSORS.items() if later > start), None)
    return _json({"items": items, "next_cursor": cursor})


def offers_data(request: Request) -> Reply:
    return _json([{"name": it.name, "price": it.price} for it in PRODUCTS if it.old_price])


def offers(request: Request) -> Reply:
    script = """fetch("/api/offers").then(reply => reply.json()).then(offers => {
  for (const offer of offers) {
    const row = document.querySelector("#offers").insertRow();
    for (const text of [offer.name, offer.price]) row.insertCell().textContent = text;
  }
});"""
    return page("Offers", f'<table id="offers"></table>\n<script>{script}</script>')


ROUTES: Routes = {"/api/token": token, "/api/stock": stock, "/api/offers": offers_data, "/offers": offers}

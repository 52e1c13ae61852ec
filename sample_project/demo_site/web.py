"""What a page function takes and gives, and the frame around every page."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from email.message import Message
from html import escape
from urllib.parse import urlencode

MENU = {
    "/search": "Shop",
    "/stock": "Stock",
    "/reviews": "Reviews",
    "/compare": "Compare",
    "/workshops": "Workshops",
    "/delivery": "Delivery",
}


@dataclass(frozen=True)
class Request:
    """`params` holds the query and any form body. `origin` is like "http://127.0.0.1:8765"."""

    method: str
    origin: str
    path: str
    params: Mapping[str, str]
    headers: Message
    body: bytes
    is_tomorrow: bool = False

    @property
    def page(self) -> int:
        number = self.params.get("page", "")
        return max(int(number), 1) if number.isdecimal() and len(number) < 9 else 1


@dataclass(frozen=True)
class Reply:
    body: str | bytes
    content_type: str = "text/html; charset=utf-8"
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)


# A regular expression for the path, and a function of the request and the expression's groups.
Routes = Mapping[str, Callable[..., Reply]]


def page(title: str, content: str, *, query: str = "", head: str = "", status: int = 200) -> Reply:
    menu = "\n    ".join(f'<a href="{path}">{name}</a>' for path, name in MENU.items())
    html = f"""<!doctype html>
<html lang="en-GB">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title)} · Larch &amp; Lumen</title>
<link rel="stylesheet" href="/style.css">{head}
</head>
<body>
<header>
  <a class="brand" href="/">Larch &amp; Lumen</a>
  <nav>
    {menu}
  </nav>
  <form id="search" action="/search">
    <input type="hidden" name="shop" value="uk">
    <input name="q" value="{escape(query)}" placeholder="Search" aria-label="Search">
    <button>Go</button>
  </form>
</header>
<main>
<h1>{escape(title)}</h1>
{content}
</main>
<footer>An invented shop, made to be crawled. Nothing here is for sale.</footer>
</body>
</html>
"""
    return Reply(html, status=status)


def not_found() -> Reply:
    return page("No such page", '<p>Try the <a href="/search">shop</a>.</p>', status=404)


def pager(path: str, number: int, last: int, **params: str) -> str:
    def link(target: int, rel: str, text: str) -> str:
        address = escape(f"{path}?{urlencode({**params, 'page': target})}")
        return f'<a rel="{rel}" href="{address}">{text}</a>' if 1 <= target <= last else ""

    before, after = link(number - 1, "prev", "Previous"), link(number + 1, "next", "Next")
    return f'<nav class="pager">{before} <span>Page {number} of {last}</span> {after}</nav>'


def tag(name: str, text: str | None, css_class: str = "") -> str:
    """An element, or nothing at all for a missing value."""
    attribute = f' class="{css_class}"' if css_class else ""
    return "" if text is None else f"<{name}{attribute}>{escape(text)}</{name}>"

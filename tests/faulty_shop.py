"""A shop with a login, searches, paging and details, some of whose replies are swapped for other pages."""

import random
from collections import Counter
from urllib.parse import parse_qsl, urlsplit

import scrapy_nary

STOCK = {"lamp": 11, "piano": 0, "desk": 8, "rug": 3}
PER_PAGE = 4
HTML = {"Content-Type": "text/html; charset=utf-8"}


def page(content):
    menu = "".join(f"<li><a href='/aisle/{name}'>{name}</a></li>" for name in ("light", "wood", "wool"))
    return (
        "<!doctype html><html><head><title>Shop</title></head><body>"
        f"<header class='top'><a class='logo' href='/'>Shop</a><ul class='menu'>{menu}</ul></header>"
        f"<main>{content}</main><footer><p class='legal'>Since 1901</p></footer></body></html>"
    )


LOGIN_PAGE = page(
    "<h1>Log in</h1><form id='login' method='post' action='/login'><input type='password' name='word'></form>"
)
FAULTS = {
    "captcha": (
        200,
        HTML,
        "<html><body><h1>Are you human?</h1><div class='puzzle'><img></div></body></html>",
    ),
    "empty": (200, HTML, ""),
    "login": (200, HTML, LOGIN_PAGE),
    "to login": (302, {"Location": "/login"}, ""),
    "maintenance": (200, HTML, page("<h1>Back soon</h1><p>We are at work on the shop.</p>")),
    "json": (200, {"Content-Type": "application/json"}, '{"error": "busy"}'),
    "first page": (302, {"Location": "/search?q={q}"}, ""),
    "unfiltered": (302, {"Location": "/search?e=1"}, ""),
}


def product(word, number):
    return {
        "name": f"{word.title()} {'abcdefghijklmnop'[number]}",
        "link": f"/item/{word}/{number}",
        "price": f"{20 + 7 * number}.50",
        "weight": None if number % 4 == 2 else f"{number + 1} kg",
    }


def list_rows(word, number):
    numbers = range((number - 1) * PER_PAGE, min(number * PER_PAGE, STOCK.get(word, 12)))
    return [{name: product(word, it)[name] for name in ("name", "link")} for it in numbers]


def list_page(word, number):
    cards = "".join(
        f"<li class='card'><a class='name' href='{row['link']}'>{row['name']}</a></li>"
        for row in list_rows(word, number)
    )
    is_last = number * PER_PAGE >= STOCK.get(word, 12)
    onward = "" if is_last else f"<a class='next' href='/search?q={word}&amp;page={number + 1}'>Next</a>"
    found = f"<ul class='found'>{cards}</ul>{onward}" if cards else "<p class='none'>Nothing found</p>"
    return page(f"<h2 class='query'>{word}</h2>{found}")


def item_page(word, number):
    row = product(word, number)
    weight = f"<dt>Weight</dt><dd class='weight'>{row['weight']}</dd>" if row["weight"] else ""
    price = f"<p class='offer'>Price: <b class='price'>{row['price']}</b></p>"
    return page(
        f"<article><h1>{row['name']}</h1>{price}<dl><dt>Colour</dt><dd>Red</dd>{weight}</dl></article>"
    )


def wanted_rows():
    return [
        {"q": word, **{name: product(word, number)[name] for name in ("name", "price", "weight")}}
        for word, count in STOCK.items()
        for number in range(count)
    ]


def train_wrappers(folder):
    lists = [(list_page(word, 1), list_rows(word, 1)) for word in ("lamp", "rug")]
    scrapy_nary.train(lists).save(folder / "list.json")
    items = [
        (item_page("desk", it), [{name: product("desk", it)[name] for name in ("price", "weight")}])
        for it in (1, 2, 7)
    ]
    scrapy_nary.train(items).save(folder / "item.json")


def steps(paging, wrappers=None):
    """`wrappers` is the folder of `train_wrappers`. The site's address is the param `site`."""
    own = '<text name="q">${q}</text><text name="name">${name}</text>'
    if wrappers:
        records = f"""<for-each wrapper="{wrappers}/list.json" as="it">
          <text name="name">${{it.name}}</text>
          <http url="${{it.link}}"><extract wrapper="{wrappers}/item.json">{own}</extract></http>
        </for-each>"""
    else:
        records = """<for-each css=".card a" as="link"><http url="${link}"><item><text name="q">${q}</text>
          <css name="name">h1</css><css name="price">.price</css><css name="weight">.weight</css>
          </item></http></for-each>"""
    return f"""<param name="site"/>
      <login success="//form[@id='search']" expired="//form[@id='login']">
        <http url="${{site}}/login"><form><http-param name="word">sesame</http-param></form></http>
      </login>
      <http url="${{site}}/home"><for-each values="{",".join(STOCK)}" as="q">
        <form xpath="//form[@id='search']"><http-param name="q">${{q}}</http-param>
          <paginate {paging}>{records}</paginate>
        </form>
      </for-each></http>"""


class FaultyShop:
    """The share `rate` of the addresses is faulty: for good, or else for just their first reply."""

    def __init__(self, seed, rate, *, is_lasting, faults=FAULTS):
        self.seed, self.rate, self.is_lasting, self.faults = seed, rate, is_lasting, faults
        self.asked, self.swapped = Counter(), []

    def answer(self, method, target):
        """The status, the headers and the body."""
        path, values = urlsplit(target).path, dict(parse_qsl(urlsplit(target).query))
        self.asked[method, target] += 1
        if fault := self._fault(method, target, path, values):
            self.swapped.append((target, fault))
            status, headers, body = self.faults[fault]
            return (
                status,
                {name: value.format(q=values.get("q", "lamp")) for name, value in headers.items()},
                body,
            )
        if path == "/login" and method == "POST":
            return 302, {"Location": "/home?welcome", "Set-Cookie": "visitor=1"}, ""
        if path == "/search":
            return 200, HTML, list_page(values.get("q", "all"), int(values.get("page", 1)))
        if path.startswith("/item/"):
            return 200, HTML, item_page(path.split("/")[2], int(path.split("/")[3]))
        search = "<form id='search' action='/search'><input name='q'></form>"
        return 200, HTML, LOGIN_PAGE if path == "/login" else page(search)

    def _fault(self, method, target, path, values):
        chance = random.Random(f"{self.seed} {method} {target}")
        if chance.random() >= self.rate or (self.asked[method, target] > 1 and not self.is_lasting):
            return None
        fault = chance.choice(sorted(self.faults))
        is_first_page = path == "/search" and "page" not in values
        # These are what the site itself says of a wrong password, of a search, and of no results.
        is_usual = (
            ((path == "/login" or "welcome" in target) and "login" in fault)
            or (is_first_page and (fault == "first page" or "e" in values))
            or (is_first_page and fault == "maintenance" and self.is_lasting)
        )
        return None if is_usual else fault

"""The twin of `faulty_shop`: every reply is right, but each seed builds the site in its own awkward way."""

import json
import random
from collections import Counter
from urllib.parse import parse_qsl, urlsplit

from tests.faulty_shop import page

WORDS = ("lamp", "piano", "desk", "rug")
MAKERS = "Alder Birch Cedar Dune Elm Fern Gorse Hazel Iris Juniper Kelp Larch Moss Nettle".split()
PER_PAGE = 4
TEMPLATES = {
    "usual": "<article class='item'><h1>{name}</h1><p class='offer'><b class='price'>{price}</b></p>"
    "<dl><dt>Weight</dt><dd class='weight'>{weight}</dd></dl></article>",
    "outer class": "<section class='sale'><h1>{name}</h1><div class='deal'><b class='price'>{price}</b></div>"
    "<table><tr><td class='weight'>{weight}</td></tr></table></section>",
    "gift card": "<div class='gift'><h1>{name}</h1><span class='price'>{price}</span><p>By e-mail</p></div>",
    "sold out": "<div class='gone'><h1>{name}</h1><p>Sold out</p><form><input name='mail'></form></div>",
    "members": "<div class='club'><h1>{name}</h1><form><input type='password'></form></div>",
    "no frame": "<html><body><div class='promo'><h1>{name}</h1></div></body></html>",
}
# What a list shows where it has no records.
NOTHING = (
    page("<h2 class='query'>Lamps</h2><ul class='found'></ul>"),
    page("<h2 class='query'>Lamps</h2><p class='none'>No more products</p>"),
    page("<div class='sorry'><h1>Nothing here</h1><a href='/'>Home</a></div>"),
)
NO_DATA = ({"items": []}, {"items": [], "total": 0, "message": "No results"}, {"total": 0, "note": "None"})


class HealthyShop:
    def __init__(self, seed):
        chance = random.Random(seed)
        self.stock = {word: chance.choice((0, 1, 3, 4, 8, 9, 12, 13)) for word in WORDS} | {"desk": 8}
        self.is_api = chance.random() < 0.25
        # With no link to name them, the last two cannot be told from a login page and a captcha.
        kinds = ["usual"] * 8 + chance.sample(list(TEMPLATES)[: -2 if self.is_api else None], 3)
        self.templates = {(word, n): chance.choice(kinds) for word in WORDS for n in range(self.stock[word])}
        self.method = chance.choice(("get", "get", "post"))
        self.paging = chance.choice(('param="page"', 'next="next"' if self.is_api else 'next-text="Next"'))
        self.link = chance.choice(("if more", "if full", "always", *["never"] * ("param" in self.paging)))
        self.past_end = chance.choice(
            ("nothing", "nothing", "last page", *["404"] * (self.link == "if more"))
        )
        self.nothing = chance.choice(NO_DATA if self.is_api else NOTHING)
        self.has_numbers, self.has_cookie, self.has_slugs = (chance.random() < 0.5 for _ in range(3))
        self.posts, self._visits = Counter(), 0

    def steps(self):
        loop = 'jmespath="items[].link"' if self.is_api else 'css=".card a"'
        return f"""<http url="SITE/add" method="post"><http-param name="sku">A</http-param></http>
          <for-each values="{",".join(WORDS)}" as="q">
          <http url="SITE/search" method="{self.method}"><http-param name="q">${{q}}</http-param>
          <paginate {self.paging}><for-each {loop} as="link"><http url="${{link}}"><item>
            <css name="name">h1</css><css name="price">.price</css><css name="weight">.weight</css>
          </item></http></for-each></paginate></http></for-each>"""

    def wanted_rows(self):
        return [
            {
                name: value if f"{{{name}}}" in TEMPLATES[kind] else None
                for name, value in _product(*key).items()
            }
            for key, kind in self.templates.items()
        ]

    def answer(self, method, target, body):
        """The status, the headers and the body."""
        self.posts.update([(target, body)] * (method == "POST"))
        self._visits += 1
        path, values = urlsplit(target).path, dict(parse_qsl(f"{urlsplit(target).query}&{body}"))
        headers = {"Set-Cookie": f"visit={self._visits}"} if self.has_cookie else {}
        if path == "/add":
            return 200, headers, "<html><body><p>Added</p></body></html>"
        if path == "/search":
            status, body = self._list(values["q"], int(values.get("page", 1)))
            return status, headers | ({"Content-Type": "application/json"} if self.is_api else {}), body
        _, folder, word, number = path.split("/")
        if self.has_slugs and folder == "item":
            return 302, {"Location": f"/shop/{word}/{MAKERS[int(number)]}"}, ""
        key = word, MAKERS.index(number) if self.has_slugs else int(number)
        content = TEMPLATES[self.templates[key]].format(**_product(*key))
        return 200, headers, content if content.startswith("<html") else page(content)

    def _list(self, word, asked):
        count = self.stock[word]
        last = max(-(-count // PER_PAGE), 1)
        number = min(asked, last) if self.past_end == "last page" else asked
        shown = range((number - 1) * PER_PAGE, min(number * PER_PAGE, count))
        if not shown:
            status = 404 if self.past_end == "404" and number > 1 else 200
            return status, json.dumps(self.nothing) if self.is_api else self.nothing
        links = {"if more": number < last, "if full": len(shown) == PER_PAGE, "always": True, "never": False}
        onward = f"/search?q={word}&page={asked + 1}" if links[self.link] else None
        if self.is_api:
            data = {"items": [{"link": f"/item/{word}/{it}"} for it in shown]}
            data |= {"next": onward} if self.link != "never" else {}
            return 200, json.dumps(data | ({"total": count} if self.has_numbers else {}))
        cards = (
            f"<li class='card'><a href='/item/{word}/{it}'>{_product(word, it)['name']}</a></li>"
            for it in shown
        )
        pager = [
            f"<a href='/search?q={word}&page={it}'>{it}</a>" for it in range(1, last + 1)
        ] * self.has_numbers
        pager += [f"<a href='{onward}'>Next</a>"] * bool(onward)
        return 200, page(
            f"<h2 class='query'>Lamps</h2><ul class='found'>{''.join(cards)}</ul>{''.join(pager)}"
        )


def _product(word, number):
    return {"name": f"{MAKERS[number]} {word}", "price": f"{20 + number}.50", "weight": f"{number + 1} kg"}

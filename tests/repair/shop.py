"""A small site whose pages can be drawn in several designs."""

import random
from functools import cache

import scrapy_nary
from scrapy_nary.drift.monitor import DriftWatch
from scrapy_nary.page.document import parse

WOODS = "Alder Birch Cedar Elm Fir Hazel Larch Maple Oak Pine Rowan Teak Walnut Willow Yew".split()
THINGS = "bench cabinet chair chest desk dresser mirror shelf sofa stool table wardrobe".split()
MAKERS = ["Nordvik", "Müller Werk", "Casa Lume", "Holt & Sons"]
COLUMNS = ["name", "link", "maker", "price", "was"]


def products(page, count=8):
    """Other products on each page. Some have no former price."""
    chance = random.Random(page)
    rows = []
    for number in range(count):
        price = chance.randrange(2000, 90000)
        rows.append(
            {
                "name": f"{chance.choice(WOODS)} {chance.choice(THINGS)} in {chance.choice(WOODS).lower()}",
                "link": f"/product/{page}{number:02}.html",
                "maker": chance.choice(MAKERS),
                "price": f"${price / 100:.2f}",
                "was": f"${(price + chance.randrange(500, 9000)) / 100:.2f}" if number % 3 != 1 else None,
            }
        )
    return rows


def frame(content, title="Furniture"):
    menu = "".join(f'<li><a href="/{it.lower()}">{it}</a></li>' for it in ("Home", "Sale", "Stores", "Help"))
    return (
        f'<html><head><title>{title} | Timber</title></head><body><nav class="top"><ul>{menu}</ul></nav>'
        f'<main class="content">{content}</main>'
        '<footer class="end"><p>Free delivery over <b>$75.00</b></p><p>All rights reserved</p></footer>'
        "</body></html>"
    )


def cards(rows, **classes):
    """`classes` renames some."""
    named = {name: classes.get(name, name) for name in ("card", "title", "maker", "price", "was")}
    body = "".join(
        f'<div class="{named["card"]}"><h2 class="{named["title"]}">'
        f'<a href="{row["link"]}">{row["name"]}</a></h2>'
        + "".join(f'<p class="{named[it]}">{row[it]}</p>' for it in ("maker", "price", "was") if row[it])
        + "</div>"
        for row in rows
    )
    return frame(f'<h1>Furniture</h1><p class="count">{len(rows)} results</p><div class="list">{body}</div>')


HEADERS = {"name": "Product", "maker": "Maker", "price": "Now", "was": "Before"}


def table(rows, order=tuple(HEADERS), headers=HEADERS):
    def cell(row, column):
        return f'<a href="{row["link"]}">{row["name"]}</a>' if column == "name" else row[column] or ""

    head = "<tr>" + "".join(f"<th>{headers[it]}</th>" for it in order) + "</tr>" if headers else ""
    body = "".join("<tr>" + "".join(f"<td>{cell(row, it)}</td>" for it in order) + "</tr>" for row in rows)
    return frame(f"<h1>Furniture</h1><table>{head}{body}</table>")


def detail(page, *, terms=("Made by", "Price", "Weight")):
    """A page about one product, and its row."""
    row = products(page, 1)[0]
    row = {"name": row["name"], "maker": row["maker"], "price": row["price"], "weight": f"{page + 3}.5 kg"}
    facts = "".join(f"<dt>{a}</dt><dd>{b}</dd>" for a, b in zip(terms, list(row.values())[1:], strict=True))
    others = "".join(f"<li>{it['name']} <i>{it['price']}</i></li>" for it in products(page + 50, 3))
    content = (
        f'<h1 class="name">{row["name"]}</h1><dl class="facts">{facts}</dl><h3>See also</h3><ul>{others}</ul>'
    )
    return frame(content, row["name"]), [row]


@cache
def trained(design):
    if design is detail:
        return scrapy_nary.train([detail(1), detail(2)])
    return scrapy_nary.train([(design(products(page)), products(page)) for page in (1, 2)])


def drifts(wrapper, pages):
    """The cause and column of all that a run over the pages raises."""
    watch = DriftWatch(wrapper)
    documents = [parse(page, f"page {number}") for number, page in enumerate(pages)]
    found = [
        drift
        for document in documents
        for drift in watch.see(document, wrapper.extract(document, warn=False))
    ]
    return [(drift.cause, drift.column) for drift in found + watch.finish()]

"""The home page, the search results as cards, and a page for each product."""

import json
from html import escape
from math import ceil

from demo_site.catalogue import Product, on_sale, search
from demo_site.web import Reply, Request, Routes, not_found, page, pager, tag

PAGE_SIZE = 12
SECTIONS = {
    "/search": ("Shop", "Cards, with a search form and a page for each product"),
    "/stock": ("Stock", "A table with a record in each row"),
    "/reviews": ("Reviews", "A flat list, with nothing around a record"),
    "/compare": ("Compare", "A rotated table, with a record in each column"),
    "/workshops": ("Workshops", "Values written once for a whole group"),
    "/delivery": ("Delivery", "A cross table of zones and parcel sizes"),
}


def home(request: Request) -> Reply:
    tiles = "\n".join(
        f'<a class="tile" href="{path}"><b>{name}</b> {about}</a>' for path, (name, about) in SECTIONS.items()
    )
    return page("Light and furniture for slow evenings", f'<div class="tiles">\n{tiles}\n</div>')


def results(request: Request) -> Reply:
    query = request.params.get("q", "")
    found = search(query, request.is_tomorrow)
    title = f"Results for “{query}”" if query else "All products"
    shown = found[(request.page - 1) * PAGE_SIZE :][:PAGE_SIZE]
    if not shown:
        return page(title, '<p class="no-results">We found nothing. Try “lamp”.</p>', query=query)
    cards = "\n".join(map(_card, shown))
    links = pager("/search", request.page, ceil(len(found) / PAGE_SIZE), q=query)
    content = f'<p class="lead">{len(found)} products</p>\n<div class="cards">\n{cards}\n</div>\n{links}'
    return page(title, content, query=query)


def _card(it: Product) -> str:
    rating = f'<p class="rating">★ {it.rating} out of 5</p>' if it.rating else ""
    return f"""<article class="card">
  <img src="{it.image}" alt="" width="240" height="150">
  <h2><a href="{it.link}">{escape(it.name)}</a></h2>
  {tag("p", it.maker, "maker")}
  <p class="prices">{tag("span", it.price, "price")} {tag("s", it.old_price)}</p>{rating}
</article>"""


def details(request: Request, sku: str) -> Reply:
    if (it := on_sale(request.is_tomorrow).get(sku)) is None:
        return not_found()
    facts = {
        "Code": it.sku,
        "Colour": it.colour,
        "Weight": it.weight,
        "Material": it.material,
        "Height": it.height,
    }
    rows = "\n    ".join(tag("dt", name) + tag("dd", value) for name, value in facts.items() if value)
    offer = {"@type": "Offer", "price": it.price.removeprefix("£"), "priceCurrency": "GBP"}
    data = {
        "@context": "https://schema.org",
        "@type": "Product",
        "name": it.name,
        "sku": sku,
        "offers": offer,
    }
    content = f"""<div class="product">
  <img src="{it.image}" alt="" width="480" height="300">
  <div>
    {tag("p", it.maker, "maker")}
    <p class="prices">{tag("span", it.price, "price")} {tag("s", it.old_price)}</p>
    <dl>
    {rows}
    </dl>
    <ul class="tags">{"".join(tag("li", name) for name in it.tags)}</ul>
  </div>
</div>"""
    return page(it.name, content, head=f'\n<script type="application/ld+json">{json.dumps(data)}</script>')


def tomorrow(request: Request) -> Reply:
    return Reply("A day has passed, and the shop has changed.\n", "text/plain")


ROUTES: Routes = {"/": home, "/tomorrow": tomorrow, "/search": results, r"/product/([\w-]+)": details}

"""A sitemap index, with a gzipped sitemap of the products and a plain one of the other pages."""

import gzip

from demo_site.catalogue import PRODUCTS
from demo_site.web import MENU, Reply, Request, Routes


def _listing(root: str, tag: str, entries: dict[str, str], origin: str) -> str:
    lines = "".join(
        f"  <{tag}><loc>{origin}{path}</loc><lastmod>{day}</lastmod></{tag}>\n"
        for path, day in entries.items()
    )
    namespace = "http://www.sitemaps.org/schemas/sitemap/0.9"
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<{root} xmlns="{namespace}">\n{lines}</{root}>\n'


def index(request: Request) -> Reply:
    entries = {"/sitemaps/products.xml.gz": "2024-12-01", "/sitemaps/pages.xml": "2024-01-01"}
    return Reply(_listing("sitemapindex", "sitemap", entries, request.origin), "application/xml")


def products(request: Request) -> Reply:
    entries = {it.link: f"2024-{number % 12 + 1:02}-01" for number, it in enumerate(PRODUCTS)}
    return Reply(
        gzip.compress(_listing("urlset", "url", entries, request.origin).encode()), "application/gzip"
    )


def pages(request: Request) -> Reply:
    return Reply(
        _listing("urlset", "url", dict.fromkeys(MENU, "2024-01-01"), request.origin), "application/xml"
    )


ROUTES: Routes = {
    r"/sitemap\.xml": index,
    r"/sitemaps/products\.xml\.gz": products,
    r"/sitemaps/pages\.xml": pages,
}

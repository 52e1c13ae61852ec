"""`<sitemap>`."""

import gzip

import pytest

from tests.flow.driver import SITE, Answer, Crawl, crawl

URL = '<item><regexp name="url" source="$page.url">test(.*)</regexp></item>'


def sitemap(kind, *entries):
    tag = "url" if kind == "urlset" else "sitemap"
    body = "".join(f"<{tag}><loc>{SITE}{path}</loc><lastmod>{day}</lastmod></{tag}>" for path, day in entries)
    return f'<?xml version="1.0"?><{kind} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{body}</{kind}>'


MAPS = {
    "/robots.txt": Answer(f"User-agent: *\nSitemap: {SITE}/index.xml\nsitemap: /plain.txt", "text/plain"),
    "/index.xml": sitemap("sitemapindex", ("/new.gz", ""), ("/old.xml", "2020-01-01"), ("/index.xml", "")),
    "/new.gz": Answer(
        gzip.compress(
            sitemap(
                "urlset",
                ("/p/1", "2024-03-03T00:10:00+01:00"),
                ("/p/2", "2024-03-02"),
                ("/p/3?a=1&b=2", "2024-03"),
                ("/p/1", ""),
                ("/about", ""),
            ).encode()
        ),
        "application/gzip",
    ),
    "/old.xml": "\n " + sitemap("urlset", ("/p/0", "2020-01-01")),
    "/plain.txt": Answer(f"{SITE}/p/4\n{SITE}/p/1\n", "text/plain"),
    "*": "",
}


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ("", ["/about", "/p/0", "/p/1", "/p/2", "/p/3?a=1&b=2", "/p/4"]),
        ('match="/p/" since="today-7d"', ["/p/1", "/p/3?a=1&b=2", "/p/4"]),
    ],
)
def test_sitemaps(attributes, expected):
    done = crawl(f'<sitemap url="SITE/robots.txt" {attributes}>{URL}</sitemap>', MAPS)
    assert sorted(done.values) == expected
    assert len(done.targets) == len(set(done.targets))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("<html><p>Hello", "no sitemap"),
        ("User-agent: *", "lists no sitemap"),
        (sitemap("urlset", ("/p/1", ""))[:-9], "cut short"),
        (b"\x1f\x8b\x08\0\0\0\0\0\0\0garbage", "damaged"),
        (gzip.compress(b" " * (65 << 20), 1), "limit of 64 MiB"),
    ],
    ids=range(5),
)
def test_a_bad_sitemap_is_a_loss(body, cause):
    done = Crawl(f'<sitemap url="SITE/map">{URL}</sitemap>', {"/map": Answer(body), "*": ""})
    assert cause in done.lost[0].cause

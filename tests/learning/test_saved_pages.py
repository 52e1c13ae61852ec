"""Rows do not depend on whether a browser or the crawler saved the page."""

from itertools import product

from scrapy_nary import train

NAMES = "Alder Birch Cove Dune".split()
IMAGES = [
    '<img src="/grey.png" data-src="{0}" class="lazy">',
    '<img src="{0}" data-src="{0}" class="lazy">',
    '<img src="https://shop.example{0}" data-src="{0}" class="lazy">',
    '<img src="{0}" class="lazy">',
]


def test_lazy_images():
    rows = [{"name": name, "image": f"/i/{name[::-1]}.jpg"} for name in NAMES]
    pages = [
        "".join(f"<div class=card>{image.format(row['image'])}<h2>{row['name']}</h2></div>" for row in rows)
        for image in IMAGES
    ]
    for wrapper, page in product([train([(page, rows)]) for page in pages], pages):
        assert wrapper.extract(page) == rows


def test_tables():
    rows = [{"name": name, "code": f"K{len(name)}{n}"} for n, name in enumerate(NAMES)]
    closed = "".join("<tr><td>{name}</td><td>{code}</td></tr>".format(**row) for row in rows)
    unclosed = closed.replace("</td>", "").replace("</tr>", "")
    head = "<thead><tr><th>Name</th><th>Code</th></tr></thead>"
    pages = [
        f"<table>{head}<tbody>{closed}</tbody></table>",
        f"<table><thead><th>Name</th><th>Code</th></thead>{unclosed.replace('Bir', 'Bir<wbr>')}</table>",
        f"<table>{head.replace('<th>', '<th rowspan=2>', 1)}{unclosed.replace('Bir', '<em>Bir')}</table>",
    ]
    for wrapper, page in product([train([(page, rows)]) for page in pages], pages):
        assert wrapper.extract(page) == rows


def test_links_that_a_browser_has_made_absolute():
    def page(site, makers):
        item = '<li><h2>{0}</h2><a href="{2}/tag/new">New</a> <a href="{2}/maker/{1}">{1}</a></li>'
        swapped = '<li><h2>{0}</h2><a href="{2}/maker/{1}">{1}</a> <a href="{2}/tag/old">Old</a></li>'
        pairs = list(zip(NAMES, makers, strict=True))
        items = "".join((item, swapped)[n % 2].format(*pair, site) for n, pair in enumerate(pairs))
        return f"<ul>{items}</ul>", [{"name": name, "by": maker} for name, maker in pairs]

    for saved, crawled in ("https://shop.example", ""), ("", "https://shop.example"):
        text, rows = page(crawled, ["Ito", "Lund", "Moss", "Nash"])
        assert train([page(saved, ["Oak", "Pike", "Quay", "Reed"])]).extract(text) == rows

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

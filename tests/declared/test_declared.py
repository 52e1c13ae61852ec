import json

import pytest

import scrapy_nary
from scrapy_nary.alignment.site import Site
from scrapy_nary.declared.amounts import number_in
from scrapy_nary.declared.items import PageItem
from scrapy_nary.declared.price import main_prices
from scrapy_nary.page.document import parse
from scrapy_nary.page.index import PageIndex
from scrapy_nary.page.view import View

RELATED = "".join(
    f'<div class="tile"><a href="/p/{n}"><img src="{n}.jpg"></a><h3><a href="/p/{n}">Shade {n}</a></h3>'
    f'<span class="price">${n}4.00</span></div>'
    for n in (1, 2, 3)
)


def page(content, data=None, name="Alder desk lamp", head=""):
    script = f'<script type="application/ld+json">{json.dumps(data)}</script>' if data else ""
    return (
        f"<html><head><title>{name} | Lumen</title>{head}{script}</head><body><header>"
        '<p>Free shipping over <b>$50.00</b></p><a href="/cart">Cart: <span class="price">$12.00</span></a>'
        f"</header><main><h1>{name}</h1>{content}</main></body></html>"
    )


def product(prices, stated=None, name="Alder desk lamp", sku="AL-104"):
    offer = {"@type": "Offer", "price": stated, "priceCurrency": "USD"}
    other = {"@type": "Product", "name": "Shade 1", "sku": "SH-1", "offers": {"price": "14.00"}}
    data = {"@type": "Product", "isRelatedTo": other, "name": name, "sku": sku, "offers": offer}
    content = f"<div>{prices}</div><button>Add to cart</button><p>Item no. {sku}</p><div>{RELATED}</div>"
    return page(content, data if stated else None, name)


def row_of(html, columns):
    [row] = scrapy_nary.discover(html, records="one")[0].extract(html)
    return {name: row.get(name) for name in columns}


@pytest.mark.parametrize(
    ("prices", "stated", "expected"),
    [
        ('<span class="a1">$221.00</span>', None, "$221.00"),
        ("<del>$260.00</del> <ins>$221.00</ins> <i>You save $39.00</i>", None, "$221.00"),
        ("<p>RRP: $260.00</p><p>Our price: $221.00</p><p>or 4 payments of $55.25</p>", None, "$221.00"),
        ('<p class="price"><s>260,00 €</s> 221,00 €</p>', None, "221,00 €"),
        ('<p class="price"><i>$</i><b>221</b><sup>50</sup></p>', None, "$221.50"),
        ('<span class="price">1.221,00</span>', None, "1.221,00"),
        ('<span class="price">$199.00</span>', "221", "$199.00"),
        ("<del>$221.00</del><b>$199.00</b>", "221", "$199.00"),
        ('<b class="price">$260.00</b> <b class="price">$221.00</b>', 221.0, "$221.00"),
        ("", "221.00", "221.00"),
        ("<p>Sold out</p>", None, None),
        ("<p>Sold out</p><del>$221.00</del>", "0", None),
        ("<p>Delivery $4.95</p>", None, None),
    ],
)
def test_the_price_is_the_one_that_a_buyer_would_pay(prices, stated, expected):
    index = PageIndex(View(parse(product(prices, stated))))
    [shown], [hidden] = main_prices([PageItem(Site([index]), index)])
    assert (found.value if (found := shown or hidden) else None) == expected


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("$1,234.50", 1234.5),
        ("1.234 €", 1234),
        ("1 234,5 zł", 1234.5),
        ("12€99", 12.99),
        ("₹1,23,456", 123456),
    ],
)
def test_figures_are_compared_in_any_spelling(text, number):
    assert number_in(text) == number


def test_the_wrapper_of_one_product_reads_the_other_pages():
    wrapper = scrapy_nary.discover(
        product('<b class="cost">$221.00</b>', "221.00"), ["name", "price", "sku"]
    )[0]
    others = {
        '<b class="cost">$75.00</b>': "$75.00",  # The markup is out of date.
        '<del><b class="cost">$95.00</b></del><b class="cost">$80.00</b>': "$80.00",
        '<i class="special">Now only 80 dollars</i>': "80.00",
    }
    for prices, price in others.items():
        rows = wrapper.extract(product(prices, "80.00", "Birch lamp", "BI-7"), warn=False)
        assert rows == [{"name": "Birch lamp", "price": price, "sku": "BI-7"}]


def test_a_page_that_scripts_build_is_read_from_its_tags():
    tags = {"og:type": "product", "og:title": "Alder lamp", "product:price:amount": "221.00"}
    head = "".join(f'<meta property="{name}" content="{value}">' for name, value in tags.items())
    html = f'<html><head>{head}</head><body><div id="app"></div></body></html>'
    assert row_of(html, ["name", "price"]) == {"name": "Alder lamp", "price": "221.00"}


def test_an_article_has_its_visible_heading_and_date_and_the_author_that_it_refers_to():
    article = {
        "@type": ["NewsArticle"],
        "headline": "Harbour wall to be rebuilt - Gazette",
        "author": {"@id": "#ines"},
        "datePublished": "2031-05-03T09:30:00Z",
    }
    graph = [{"@type": "WebSite", "name": "Gazette"}, article, {"@id": "#ines", "name": "Ines Holm"}]
    content = "<p>3 May 2031</p><p>The work will cost $4,000,000, the council said on Friday.</p>"
    expected = {"title": "Harbour wall to be rebuilt", "published": "3 May 2031", "author": "Ines Holm"}
    html = page(content, {"@graph": graph}, expected["title"])
    assert row_of(html, [*expected, "price"]) == {**expected, "price": None}


def test_a_job_has_the_location_that_its_label_shows():
    job = {
        "@type": "JobPosting",
        "title": "Glass blower",
        "hiringOrganization": {"@type": "Organization", "name": "Kiln Works"},
        "jobLocation": {"address": {"addressLocality": "Leeds"}},
    }
    content = "<h2>Kiln Works</h2><dl><dt>Location</dt><dd>York</dd><dt>Hours</dt><dd>Full time</dd></dl>"
    expected = {"title": "Glass blower", "company": "Kiln Works", "location": "York"}
    assert row_of(page(content, job, "Glass blower"), expected) == expected


def test_microdata_gives_a_recipe_its_own_properties():
    html = (
        '<div itemscope itemtype="https://schema.org/Recipe">'
        '<p itemprop="author" itemscope><span itemprop="name">Ines Holm</span></p>'
        '<h1 itemprop="name">Pea soup</h1><meta itemprop="totalTime" content="PT1H30M"><p>1 h 30 min</p>'
        '<ul><li itemprop="recipeIngredient">Peas</li><li itemprop="recipeIngredient">Salt</li></ul></div>'
    )
    expected = {
        "name": "Pea soup",
        "author": "Ines Holm",
        "total_time": "1 h 30 min",
        "ingredients": ["Peas", "Salt"],
    }
    assert row_of(html, expected) == expected


def test_of_several_events_the_one_in_the_heading_is_read():
    events = [
        {"@type": "MusicEvent", "name": name, "startDate": date, "location": {"name": "Corn Hall"}}
        for name, date in (("Spring concert II", "2031-04-09"), ("Spring concert", "2031-04-02"))
    ]
    expected = {"name": "Spring concert", "start_date": "2031-04-02", "location": "Corn Hall"}
    assert row_of(page("", events, "Spring concert"), expected) == expected


def test_the_markup_of_a_related_product_is_not_the_pages():
    other = {"@type": "Product", "name": "Shade 1", "sku": "SH-1", "offers": {"price": "14.00"}}
    index = PageIndex(View(parse(page(RELATED, other))))
    assert PageItem(Site([index]), index).stated("price") == []


@pytest.mark.parametrize(
    "offers",
    [
        {"@id": "#a", "priceType": {"@id": "#a"}, "price": "221.00"},
        [None, "x", {"price": {}}, {"price": "221.00"}],
        {"priceSpecification": [{"priceType": "StrikethroughPrice", "price": "260"}, {"price": "221.00"}]},
    ],
    ids=["refers to itself", "odd members", "a former price first"],
)
def test_the_stated_price_is_found_in_odd_markup(offers):
    html = page("", {"@type": "Product", "name": "Alder desk lamp", "offers": offers})
    assert row_of(html, ["price"]) == {"price": "221.00"}


def test_a_product_comes_before_its_related_products():
    html = product('<b class="price">$221.00</b>', "221.00")
    for columns in None, ["name", "price"]:
        [row] = scrapy_nary.discover(html, columns)[0].extract(html)
        assert (row["name"], row["price"]) == ("Alder desk lamp", "$221.00")


def test_a_product_with_no_price_gets_no_other_amount_for_it():
    html = product(
        '<p>Sold out</p><dl><dt>Delivery</dt><dd class="price">$4.95</dd><dt>Wood</dt><dd>Oak</dd></dl>'
    )
    with pytest.warns(UserWarning, match="'price'"):
        assert scrapy_nary.discover(html, ["name", "price"], records="one")[0].columns == ["name"]

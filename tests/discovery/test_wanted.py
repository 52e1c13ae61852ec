import re
from dataclasses import dataclass

import pytest
import scrapy

import scrapy_nary
from scrapy_nary import NaryError
from scrapy_nary.discovery.discoverer import proposals
from scrapy_nary.discovery.wanted import wanted_columns
from scrapy_nary.page.document import parse

LAMPS = [
    ("Alder desk lamp", "Lumen", "221.00", "263.00", "4.3", 12),
    ("Birch floor lamp", "Glow Works", "92.50", None, "3.8", 7),
    ("Cedar wall light", "Lumen", "52.00", "61.00", "4.9", 130),
    ("Elm pendant", "Nordlys", "74.00", None, "4.1", 45),
]
SHOPS = [("Leeds", "0113 496 0101"), ("York", "01904 496 022"), ("Bath", "01225 496 033")]


def cards():
    items = "".join(
        f'<div class="card"><h2><a href="/p/{n}">{name}</a></h2><a href="/brand/{maker[:4]}">{maker}</a>'
        f"<p>{f'<del>£{was}</del>' if was else ''}<b>£{price}</b></p>"
        f'<p class="stars">{stars} out of 5</p><p class="x">{count} reviews</p></div>'
        for n, (name, maker, price, was, stars, count) in enumerate(LAMPS)
    )
    shops = "".join(f"<tr><td>{city}<td>{phone}" for city, phone in SHOPS)
    return f"<h1>Lamps</h1><div>{items}</div><table><tr><th>Town<th>Tel.{shops}</table>"


def table(*headers):
    rows = "".join(f"<tr><td>{it[1]}<td>{it[0]}<td>{it[5]}<td>{it[2]} €" for it in LAMPS)
    return f"<table><tr>{''.join(f'<th>{it}' for it in headers)}{rows}</table>"


def rows(page, *args, **options):
    return [tuple(it.values()) for it in scrapy_nary.discover(page, *args, **options)[0].extract(page)]


def test_just_the_named_columns_come_in_their_order():
    names = ["list_price", "Brand", "url", "name", "cost", "brand_url", "reviews"]
    assert scrapy_nary.discover(cards(), names)[0].columns == names
    assert rows(cards(), names)[:2] == [
        ("£263.00", "Lumen", "/p/0", "Alder desk lamp", "£221.00", "/brand/Lume", "12"),
        (None, "Glow Works", "/p/1", "Birch floor lamp", "£92.50", "/brand/Glow", "7"),
    ]


@pytest.mark.parametrize(
    "headers",
    [
        ("Manufacturer", "Item", "Votes", "Cost"),
        ("Hersteller", "Bezeichnung", "Kundenbewertungen", "Verkaufspreis"),
        ("Производитель", "Наименование", "Отзывов", "Цена"),
        ("メーカー", "商品名", "レビュー数", "販売価格"),
    ],
)
def test_the_same_names_serve_in_any_language(headers):
    assert rows(table(*headers), "name, brand, price, reviews") == [
        (name, maker, f"{price} €", str(count)) for name, maker, price, _, _, count in LAMPS
    ]


@pytest.mark.parametrize(
    "asked", [{"columns": ["city", "phone"]}, {"example": {"a": "York", "b": "01904 496 022"}}]
)
def test_what_is_asked_for_chooses_the_table(asked):
    assert len(rows(cards())) == len(LAMPS) and rows(cards(), **asked) == SHOPS


@pytest.mark.parametrize("name", ["isbn", "mileage", "bedrooms", "xyzzy", "email", "date", "image"])
def test_a_name_that_fits_nothing_is_a_warning_and_no_column(name):
    with pytest.warns(UserWarning, match=rf"no field fits the column '{name}'; the nearest are \w+ \(“"):
        assert scrapy_nary.discover(cards(), ["name", name, "price"])[0].columns == ["name", "price"]


def test_the_link_of_a_column_that_has_none_is_not_the_rows_own():
    page = re.sub(r'<a href="/brand/\w+">(.*?)</a>', r"<i class=brand>\1</i>", cards())
    with pytest.warns(UserWarning, match="no field fits the column 'brand_url'"):
        assert rows(page, "name, brand, brand_url")[0] == ("Alder desk lamp", "Lumen")
    with pytest.warns(UserWarning, match="no field fits the column 'author_url'"):
        assert rows(page, "name, author_url")[0] == ("Alder desk lamp",)
    for link in "title_url", "product_url":
        assert rows(page, ["title", link])[0] == ("Alder desk lamp", "/p/0")


def test_with_no_word_for_them_the_values_tell_what_they_are():
    films = [
        ("Ann Vorn", "Comedy", "Lyon"),
        ("Piotr Hask", "Horror", "Oslo"),
        ("Luis Bemo", "Drama", "Porto"),
    ]
    items = "".join(
        f"<li><h2>Reel {'ABC'[n]}</h2><i>{city}</i> <b>{genre}</b> <u>{who}</u>"
        for n, (who, genre, city) in enumerate(films)
    )
    assert rows(f"<ul>{items}</ul>", "author, genre, location") == films


def test_the_order_of_the_names_tells_like_fields_apart():
    items = "".join(
        f"<li><h2>{name}</h2><p>£{price}</p><b>{count} votes</b><p class=brand>{maker}</p>"
        f"<p class=rating>{stars}</p><p class=sku>A{count}</p><u>{count + 9} votes</u>"
        for name, maker, price, _, stars, count in LAMPS
    )
    assert rows(f"<ul>{items}</ul>", "name, price, reviews, brand, rating, sku")[0][2].startswith("12")
    assert rows(f"<ul>{items}</ul>", "name, price, brand, rating, sku, reviews")[0][5].startswith("21")


def test_a_name_takes_no_copy_of_what_an_example_gives():
    page = re.sub(r"<h2>.*?>(.*?)</a></h2>", r"\g<0><p class=subtitle>\1</p>", cards())
    page = page.replace("subtitle>Birch", "subtitle>Tall")
    with pytest.warns(UserWarning, match="no field fits the column 'tagline'"):
        assert rows(page, "name, tagline", {"name": LAMPS[0][0]})[0] == (LAMPS[0][0],)


def test_number_means_what_the_page_calls_so_and_not_any_figure():
    items = "".join(f"<li><h2>{it[0]}</h2><p>No: AB-{n}7</p><i>{it[5]}</i>" for n, it in enumerate(LAMPS))
    page = f"<ul>{items}</ul>"
    assert "number" in scrapy_nary.discover(page)[0].columns
    assert rows(page, "name, number")[0] == ("Alder desk lamp", "AB-07")


def test_a_close_call_is_a_warning_that_names_the_rival():
    items = "".join(f"<tr><td>{it[0]}<td>£{it[2]}<td>£{it[5]}.00" for it in LAMPS)
    page = f"<table><tr><th>Item<th>Shop price<th>Web price{items}</table>"
    message = "'price' is a close call: it has “£221.00”, but may mean web_price “£12.00”"
    with pytest.warns(UserWarning, match=message):
        assert rows(page, "name, price")[0] == ("Alder desk lamp", "£221.00")


def test_a_list_takes_the_examples_other_values_from_its_page():
    def album(n):
        facts = "".join(
            f"<dt>{it}<dd>{it[0]}-{n}{at}" for at, it in enumerate(("Label", "Code", "Studio", "Mix"))
        )
        tracks = "".join(f"<li><b>{it[0]} {'ABC'[n]}</b> <i>{n}:{at}0</i>" for at, it in enumerate(LAMPS))
        return f"<h1>{SHOPS[n][0]} live</h1><ol>{tracks}</ol><dl>{facts}</dl>"

    example = {"code": "C-01", "track": "Elm pendant A", "length": "0:30"}
    found = scrapy_nary.discover(list(map(album, range(3))), example=example)[0].extract(album(2))
    assert [tuple(it.values()) for it in found] == [
        ("C-21", f"{it[0]} C", f"2:{n}0") for n, it in enumerate(LAMPS)
    ]


def test_no_wrapper_comes_if_no_name_fits():
    with pytest.warns(UserWarning, match="xyzzy"):
        assert scrapy_nary.discover(cards(), ["xyzzy"]) == []


def test_the_names_that_discovery_gives_take_the_same_fields():
    found = scrapy_nary.discover(cards())[0]
    names = found.columns[::-1]
    assert rows(cards(), names) == [tuple(it[name] for name in names) for it in found.extract(cards())]
    for left in proposals([parse(cards())], wanted=wanted_columns(["name"]))[0].left_out:
        assert rows(cards(), ["name", left.name])[0][1] == left.value, left.name


def products():
    def page(n, name, maker, price, was, stars, count):
        amount = f"<del>£{was}</del> <ins>£{price}</ins>" if was else f"£{price}"
        return (
            f"<h1>{name}</h1><p class=price>{amount}</p><button>Add to cart</button>"
            f"<p class=brand>Range {'ABCD'[n]}{n}</p>"
            f"<dl><dt>Manufacturer<dd>{maker}<dt>Cost<dd>£{n + 3}.10</dl>"
        )

    return [page(n, *it) for n, it in enumerate(LAMPS)]


def test_a_name_that_is_left_out_of_detail_pages_takes_just_its_field():
    pages = products()
    [table] = proposals(list(map(parse, pages)), "one", 1, wanted_columns(["heading"]))
    assert {"£3.10", "Range A0", "Lumen"} <= {it.value for it in table.left_out}
    for left in table.left_out:
        wrapper = scrapy_nary.discover(pages, ["heading", left.name], records="one")[0]
        assert wrapper.extract(pages[0])[0][left.name] == left.value, left.name


def test_a_price_that_moves_in_a_sale_is_one_column():
    pages = products()
    wrapper = scrapy_nary.discover(pages, records="one")[0]
    for page, lamp in zip(pages, LAMPS, strict=True):
        assert [name for name, it in wrapper.extract(page)[0].items() if it == f"£{lamp[2]}"] == ["price"]


def test_on_detail_pages_an_example_also_reads_the_forms_that_alignment_parts():
    prices = ["£221.00", "Price on request", "£52.00", "Price on request"]
    pages = [
        f"<h1>{it[0]}</h1><p class=cost>{price}</p><button>Add to cart</button><dl><dt>Maker<dd>{it[1]}</dl>"
        f"<p class=x>{it[5]} reviews"
        for it, price in zip(LAMPS, prices, strict=True)
    ]
    wrapper = scrapy_nary.discover(pages, example={"name": LAMPS[0][0], "price": prices[0]})[0]
    assert [wrapper.extract(it)[0]["price"] for it in pages] == prices


def test_an_example_may_be_any_record_and_a_part_of_a_text():
    example = {"lamp": "birch floor lamp", "mark": 3.8, "pounds": "92.50"}
    assert rows(cards(), example=example) == [(it[0], it[4], it[2]) for it in LAMPS]


def test_a_row_of_tags_is_one_text_if_the_example_has_it_so():
    page = cards()
    for tags in ("oak brass", "steel glass linen", "ash clay", "tin wool"):
        items = " ".join(f"<span>{it}</span>" for it in tags.split())
        page = page.replace("reviews</p></div>", f'reviews</p><p class="tags">{items}</p></div>', 1)
    assert rows(page, ["name", "tags"])[0][1] == ["oak", "brass"]
    assert rows(page, ["name", "tags"], {"tags": "oak brass"})[1][1] == "steel glass linen"


def test_an_example_settles_some_columns():
    found = rows(cards(), ["name", "price"], {"Price": "£263.00"})
    assert found == [(it[0], it[3] and f"£{it[3]}") for it in LAMPS]


def test_the_learner_takes_a_value_that_is_in_no_field():
    page = cards().replace('class="card"', 'class="card" data-ref="R"')
    for number in range(len(LAMPS)):
        page = page.replace('"R"', f'"ref-{number}7"', 1)
    assert rows(page, ["name", "ref"], {"ref": "ref-07"}) == [
        (it[0], f"ref-{n}7") for n, it in enumerate(LAMPS)
    ]


def test_an_example_that_is_not_on_the_page_is_named():
    with pytest.warns(UserWarning, match="'price', “£999”, is not on the first page"):
        assert rows(cards(), example={"name": "Elm pendant", "price": "£999"}) == [it[:1] for it in LAMPS]


def test_an_item_class_names_the_columns():
    @dataclass
    class Lamp:
        price: str
        name: str

    class LampItem(scrapy.Item):
        name = scrapy.Field()
        price = scrapy.Field()

    assert rows(cards(), Lamp)[0] == rows(cards(), LampItem)[0][::-1] == ("£221.00", "Alder desk lamp")


@pytest.mark.parametrize(
    ("columns", "example", "message"),
    [
        ("name, Name", None, "named twice"),
        ("price:money", None, "unknown type 'money'; use number"),
        (" , ", None, "no column is named"),
        ([":number"], None, "is no name for a column"),
        (int, None, "give a list of names, or an item class"),
        ("name, price", {"prize": "1"}, "did you mean 'price'"),
        (None, ["Alder"], "values by name"),
    ],
)
def test_a_wrong_request_is_refused(columns, example, message):
    with pytest.raises(NaryError, match=message):
        scrapy_nary.discover(cards(), columns, example)


def test_names_are_read_as_people_type_them():
    assert wanted_columns(" name ;price : Number,\n") == wanted_columns(["name", "price:number"])
    assert wanted_columns("a | b\tc，d") == wanted_columns(["a, b", "c", "d"]) == wanted_columns([*"abcd"])


@pytest.mark.parametrize("line", ["in {}", "{}"], ids=["after a word", "alone"])
def test_one_of_a_records_several_values_stands_for_them_all(line):
    tags = [["oak", "tin"], ["tin"], ["ash", "oak"], ["ash"]]
    page = cards()
    for some in tags:
        links = ", ".join(f"<a href=/tag/{it}>{it}</a>" for it in some)
        page = page.replace("reviews</p></div>", f"reviews</p><div>{line.format(links)}</div></div>", 1)
    for lamp, tag in (0, "oak"), (0, "tin"), (1, "tin"):
        given = [it[1] for it in rows(page, example={"name": LAMPS[lamp][0], "tag": tag})]
        assert given in (tags, list(map(", ".join, tags)))
    assert [it[1] for it in rows(page, example={"name": LAMPS[0][0], "first_tag": "oak"})] == [
        it[0] for it in tags
    ]

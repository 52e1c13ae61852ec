"""What the Python API takes from other libraries, and how a wrapper shows itself."""

import httpx
import pandas as pd
import pytest
import requests
from IPython.lib.pretty import pretty
from rich.cells import cell_len

import scrapy_nary
from scrapy_nary.wrapper import filters
from scrapy_nary.wrapper.rules import Cascade, Route, Seed, Stage
from scrapy_nary.wrapper.scopes import RouteScope
from tests.crawling.site import Response, Site

PAGE = "<ul><li><a href='/1'>Люстра</a> <i>5</i><li><a href='/2'>Стол</a>"
PAGE += "<li><a href='/3'>Ковёр</a> <i>30</i></ul>"
ROWS = [
    {"name": "Люстра", "price": "5", "link": "/1"},
    {"name": "Стол", "price": None, "link": "/2"},
    {"name": "Ковёр", "price": "30", "link": "/3"},
]
FRAME = pd.DataFrame(ROWS).astype({"price": float})


@pytest.fixture(scope="module")
def wrapper():
    return scrapy_nary.train([(PAGE, ROWS)])


@pytest.mark.parametrize("frame", [FRAME, FRAME.convert_dtypes(), FRAME.set_index("name"), FRAME[:2]])
def test_labels_may_be_a_data_frame(frame):
    assert scrapy_nary.train([(PAGE, frame)]).extract(PAGE) == ROWS


def test_a_data_frame_with_a_repeated_column_is_refused():
    with pytest.raises(scrapy_nary.NaryError, match="one name"):
        scrapy_nary.train([(PAGE, FRAME[["name", "name"]])])


@pytest.mark.parametrize("client", [requests, httpx])
def test_a_page_may_be_a_clients_response(client):
    page = Response(PAGE.encode("koi8-r"), headers={"Content-Type": "text/html; charset=koi8-r"})
    with Site({"/": page}) as site:
        response, missing = client.get(site.url), client.get(f"{site.url}/gone")
    wrapper = scrapy_nary.train([(response, ROWS)])
    assert wrapper.extract(response) == [row | {"link": site.url + row["link"]} for row in ROWS]
    with pytest.raises(scrapy_nary.NaryError, match="status 404"):
        wrapper.extract(missing)


@pytest.mark.parametrize(
    ("page", "advice"),
    [("page.html", "pathlib.Path"), ("https://shop.test/a?b", "fetch it"), ([PAGE], "not a list")],
)
def test_what_is_no_page_is_refused(wrapper, page, advice):
    with pytest.raises(scrapy_nary.NaryError, match=advice):
        wrapper.extract(page)


def test_plain_text_is_still_a_page(wrapper):
    assert wrapper.extract("") == wrapper.extract("Nothing found") == []


def test_a_notebook_shows_the_rules_and_the_names(wrapper):
    assert pretty(wrapper).startswith("A row for each seed: //") and "\n  price " in pretty(wrapper)
    assert {"crawl", "train", "Wrapper"} <= set(dir(scrapy_nary))
    assert all(getattr(scrapy_nary, name) for name in dir(scrapy_nary))


@pytest.mark.parametrize("width", [60, 80])
def test_long_rules_are_wrapped_whole(width):
    tests = tuple(filters.Test("self", "class", name) for name in ("a" * 20, "値" * 50, "c" * 20))
    route = Route(RouteScope("after"), "p", (tests,))
    stage = Stage((route,), (route,))
    wrapper = scrapy_nary.Wrapper(["name", "n" * 40], [Cascade(Seed("li", (tests,)), (stage, stage))])
    wrapped = wrapper.describe(width=width)
    assert max(map(cell_len, wrapped.splitlines())) <= width
    assert "".join(wrapped.split()) == "".join(wrapper.describe().split())
    assert "in doubt" in wrapped and "in doubt" not in wrapper.describe(fallbacks=False)

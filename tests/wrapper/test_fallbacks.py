"""Nothing is invented, whatever rules an earlier training has saved."""

import pytest

from scrapy_nary.model import Wrapper
from scrapy_nary.wrapper import filters
from scrapy_nary.wrapper.anchors import Anchor
from scrapy_nary.wrapper.rules import Cascade, Route, Seed, Stage
from scrapy_nary.wrapper.scopes import RouteScope


def route(tag, *tests, scope="page", **more):
    clause = tuple(filters.Test(*test.split(" ", 2)) for test in tests)
    return Route(RouteScope(scope, Anchor("li") if scope == "within" else None), tag, (clause,), **more)


def value(page, first, fallback, kinds=("9",), other_kinds=()):
    stages = Stage((route("h2"),)), Stage((first,), (fallback,), kinds, other_kinds)
    (row,) = Wrapper(["name", "value"], [Cascade(Seed(), stages)]).extract(f"<h2>Soup</h2>{page}")
    return row["value"]


def test_a_value_of_a_new_shape_is_kept():
    page = '<p class="serves">8 - 10</p><p id="yield">8</p>'
    assert value(page, route("p", "self class serves"), route("p", "self attribute id=yield")) == "8 - 10"


def test_a_value_of_another_columns_shape_is_kept():
    page = '<h1>1984</h1><h1 class="also">Animal Farm</h1>'
    assert value(page, route("h1"), route("h1", "self class also"), ("a",), ("9",)) == "1984"


def test_a_cut_of_a_new_shape_is_not_trimmed_to_the_old():
    first, fallback = (route("p", regexp=it) for it in (r"Serves (.+)", r"Serves (\d+)"))
    assert value("<p>Serves 8 - 10</p>", first, fallback, other_kinds=("a",)) == "8 - 10"


@pytest.mark.parametrize(
    ("fallback", "wanted"),
    [
        (route("b", "self label Serves"), "4"),
        (route("span", "self class servings"), "5"),
        (route("span", "self class stat", "self kind 9"), None),
        (route("span", "self position 1"), None),
        (route("meta", "self attribute name=serves", reading="@content"), None),
        (route("li", "self text Home", reading="@data-id"), None),
    ],
    ids=["its label", "its own class", "a shape", "a place", "a copy", "chance"],
)
def test_a_gap_is_filled_only_from_the_same_field(fallback, wanted):
    page = (
        '<meta name="serves" content="6"><li data-id="7">Home</li><p><span class="stat">8</span></p>'
        '<p>Serves: <b>4</b></p><p>For <span class="servings">5</span></p>'
    )
    assert value(page, route("span", "self label Serves"), fallback) == wanted


def test_values_that_a_gap_has_shifted_go_back_to_their_columns():
    kinds = {"year": "9", "distance": "9a", "price": "$9"}
    stages = tuple(
        Stage(
            (route("i", f"self position {number}", scope="inside"),),
            (route("i", f"self kind {kind}", scope="inside"),),
            (kind,),
            tuple(set(kinds.values()) - {kind}),
        )
        for number, kind in enumerate(kinds.values(), 1)
    )
    rows = Wrapper(list(kinds), [Cascade(Seed("li"), stages)]).extract("<li><i>900km</i><i>$5</i></li>")
    assert rows == [{"year": None, "distance": "900km", "price": "$5"}]


def test_a_second_cascade_does_not_repeat_a_record_that_it_reads_from_an_inner_element():
    note = Stage((route("em", scope="within"),))
    by_link = Cascade(Seed("a"), (Stage((route("a", scope="self"),)), note))
    by_item = Cascade(Seed("li"), (Stage((route("code", scope="inside"),)), note))
    page = "<li><a><code>os</code></a><em>A</em><li><a><code>re</code></a><li><code>io</code><em>B</em>"
    rows = Wrapper(["name", "note"], [by_link, by_item]).extract(page)
    assert [row["name"] for row in rows] == ["os", "re", "io"]


def test_nested_seeds_give_one_row_and_equal_records_two():
    wrapper = Wrapper(["name"], [Cascade(Seed("div"), (Stage((route("b", scope="inside"),)),))])
    assert wrapper.extract("<div><div><b>Tea</b></div></div><div><b>Tea</b></div>") == [{"name": "Tea"}] * 2

"""Tables are laid out as a browser does it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scrapy_nary.errors import PageError
from scrapy_nary.page.document import parse
from scrapy_nary.page.grid import MAX_COLSPAN, MAX_SPANNED_SLOTS, table_grid


def grid(markup):
    return table_grid(parse(f"<table>{markup}</table>").root.find(".//table"), "a.html")


def picture(markup):
    return " ".join("".join("." if cell is None else cell.text for cell in row) for row in grid(markup).rows)


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<tr><th>a<td>b<tr><td>c", "ab c"),
        ("<tr><td colspan=2>a<td>b", "aab"),
        ("<tr><td>a<td rowspan=2>b<td>c<tr><td>d<td>e", "abc dbe"),
        ("<tr><td rowspan=2 colspan=2>a<td>b<tr><td>c<tr><td>d", "aab aac d"),
        ("<tr><td>a<td>b<td rowspan=2>c<tr><td>d", "abc d.c"),
        ("<tr><td rowspan=9>a<td>b<tr><td>c", "ab ac"),
        ("<tr><td rowspan=0>a<td>b<tr><td>c<tr><td>d", "ab ac ad"),
        ("<thead><tr><th rowspan=2>a<th>b</thead><tbody><tr><td>c<td>d</tbody>", "ab cd"),
        ("<tr><td>a<table><tr><td>x<td>y</table><td>b<tr><td>c", "ab c"),
        ("<tr><form><td>a</td><td>b</td></form></tr>", "ab"),
        ("<tr><td>a</td><form><td>b</td></form><td>c</td></tr>", "abc"),
        ("<tr><!-- note --><td>a</td><script></script><td>b</td></tr>", "ab"),
    ],
)
def test_layout(markup, expected):
    assert picture(markup) == expected


@pytest.mark.parametrize(
    ("written", "width"),
    [
        ("2;", 2),
        (" 2 ", 2),
        ("+2", 2),
        ("2.9", 2),
        ("", 1),
        ("0", 1),
        ("-2", 1),
        ("two", 1),
        ("²", 1),
        ("9" * 5000, MAX_COLSPAN),
    ],
    ids=lambda value: str(value)[:5],
)
def test_spans_as_they_are_written(written, width):
    assert picture(f'<tr><td colspan="{written}">a<td>b') == "a" * width + "b"


def test_headers_on_several_levels():
    head = "<tr><th rowspan=2>Club<th colspan=2>Home<tr><th>Won<th>Lost"
    headers = grid(f"{head}<tr><th>Graz<td>1<td>2").headers
    assert [list(dict.fromkeys(texts)) for texts in headers] == [["Club"], ["Home", "Won"], ["Home", "Lost"]]


@pytest.mark.parametrize(
    "markup",
    ["<tr>" + "<td colspan=1000>a" * 3000, "<tr><td colspan=1000 rowspan=65534>a" + "<tr>" * 3000],
    ids=["wide", "tall"],
)
def test_the_limit_on_spans(markup):
    with pytest.raises(PageError, match=f"a.html: .*limit of {MAX_SPANNED_SLOTS:,}"):
        grid(markup)


SPAN = st.integers(1, 3)


@given(st.lists(st.lists(st.tuples(SPAN, SPAN), max_size=4), min_size=1, max_size=5))
def test_each_cell_starts_in_its_own_row_and_in_order(spans):
    laid = grid(
        "".join(
            "<tr>"
            + "".join(f"<td rowspan={down} colspan={across}>{r} {n}" for n, (down, across) in enumerate(row))
            for r, row in enumerate(spans)
        )
    )
    cells = sorted(laid.places, key=laid.places.get)
    assert [cell.text for cell in cells] == [
        f"{r} {n}" for r, row in enumerate(spans) for n in range(len(row))
    ]
    assert all(laid.places[cell][0] == int(cell.text[0]) for cell in cells)

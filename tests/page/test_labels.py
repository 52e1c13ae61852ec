"""What a page calls a value, read from its element and from its place among the texts."""

import pytest

from scrapy_nary.page.document import parse
from scrapy_nary.page.index import PageIndex
from scrapy_nary.page.labels import PageLabels, labels_of
from scrapy_nary.page.view import View


def indexed(html):
    index = PageIndex(View(parse(html)))
    return index, index.view.document.root.get_element_by_id("v")


@pytest.mark.parametrize(
    ("html", "is_label"),
    [
        ("<dl><dt>Price</dt><dd id=v>5</dd></dl>", True),
        ("<p>Price: <i id=v>5</i></p>", True),
        ("<p><span class=key>Price</span><i id=v>5</i></p>", True),
        ("<p>Price <i id=v>5</i></p>", False),
        ("<table><tr><th>Name<th>Price<tr><td id=v>5<td>6</table>", False),
    ],
)
def test_rules_and_profiles_agree_on_what_is_a_label(html, is_label):
    index, value = indexed(html)
    assert bool(labels_of(value, index.view)) == is_label
    assert PageLabels(index).before(index.place(value, "text", "5")).is_label == is_label


def test_a_cell_has_the_headers_of_its_column_and_row():
    index, value = indexed("<table><tr><th>Name<th>Price<tr><td>Lamp<td id=v data-label=Cost>5</table>")
    assert list(filter(None, PageLabels(index).headers(value))) == ["Cost", "Price", "Lamp"]

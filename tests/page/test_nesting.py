import pickle

import pytest
from lxml import etree
from scrapy.http import HtmlResponse

from scrapy_nary.page.document import parse, parse_as_written


def body(document):
    return etree.tostring(document.root.find("body"), encoding="unicode", method="html")[6:-7]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("<ul><li>a<wbr>b<li>c</ul>", "<ul><li>ab</li><li>c</li></ul>"),
        ("<ul><li><b>a<li><i>b</i>c<li>d</ul>", "<ul><li><b>a</b></li><li><i>b</i>c</li><li>d</li></ul>"),
        ("<p><noscript>&lt;img src=a&gt;</noscript></p>", '<p><noscript><img src="a"></noscript></p>'),
        ("<dl><dt>a<dd>b<dd>c</dl>", "<dl><dt>a</dt><dd>b</dd><dd>c</dd></dl>"),
        ("<p>a<figure>b</figure>c</p>d", "<p>a</p><figure>b</figure>cd"),
        (
            "<table><tr><td>a<td>b<tr><td><em>c<td>d<tr><td>e</table>",
            "<table><tr><td>a</td><td>b</td></tr><tr><td><em>c</em></td><td>d</td></tr><tr><td>e</td></tr></table>",
        ),
        (
            "<table><tr><td>a<td>b</tr><tr><td><em>c<td>d</tr></table>",
            "<table><tr><td>a</td><td>b</td></tr><tr><td><em>c</em></td><td>d</td></tr></table>",
        ),
        (
            "<table><thead><th>a<th>b</thead></table>",
            "<table><thead><tr><th>a</th><th>b</th></tr></thead></table>",
        ),
    ],
)
def test_what_a_browser_closes_is_closed(written, expected):
    response = HtmlResponse("https://shop.example/", body=written, encoding="utf-8")
    document = parse(response)
    assert body(document) == body(pickle.loads(pickle.dumps(document))) == expected
    assert body(parse_as_written(response)) == body(parse_as_written(document)) != expected


def test_lists_and_tables_within_others_stay():
    inner = "<table><tr><td>b</td></tr></table><ul><div><li>c</li></div></ul>"
    assert parse(f"<ul><li>a<table><tr><td>{inner}</td></tr></table></li></ul>").nesting == "sound"

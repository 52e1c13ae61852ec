import html5lib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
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
    assert body(document) == expected
    assert body(parse_as_written(response)) == body(parse_as_written(document)) != expected


def test_lists_and_tables_within_others_stay():
    inner = "<table><tr><td>b</td></tr></table><ul><div><li>c</li></div></ul>"
    assert parse(f"<ul><li>a<table><tr><td>{inner}</td></tr></table></li></ul>").nesting == "sound"


def outline(root):
    """Each text with the tags around it."""
    texts = root.xpath("body//text()")
    holders = (it.getparent().getparent() if it.is_tail else it.getparent() for it in texts)
    return [
        (text.strip(), [it.tag for it in (holder, *holder.iterancestors()) if it.tag != "tbody"])
        for text, holder in zip(texts, holders, strict=True)
    ]


# Each has a slip at an end tag, or none. A `div` that is left open is closed by the box around it.
BOXES = [
    *(f"<{tag}>{{}}</{tag}>" for tag in "div article section main figure blockquote".split()),
    *(f"<{tag}>{{}}<div>{{}}</{tag}>" for tag in "article aside footer details ASIDE".split()),
    "<ul><li>{}</li><li>{}</li></ul>",
    "<ul><li><div>{}</li><li><div><div>{}</li></ul>",
    "<ol><li>{}<li><div>{}</ol>",
    "<ul><li>{}</li></li><li>{}</li></ul>",
    "<dl><dt>{}</dt><dd><div>{}</dd><dd>{}</dl>",
    "<table><tr><td><div>{}</td><td>{}</article></td></tr></table>",
    "<div>{}</nav>{}</div>",
]
LEAVES = ["#", "<h2>#</h2>", "<h2>#</h3>", "<h4><div>#</h1>", "<h3><span>#</h2>", "<p>#</p>", "<b>#</b>"]
LEAVES += ['<script>"<div></ul>"</script>', "<i title='<div></li>'>#</i>", "<br><!-- <div> --><br>"]
FRAGMENTS = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: st.builds(str.format, st.sampled_from(BOXES), inner, inner, inner),
    max_leaves=12,
)


@settings(max_examples=150)
@given(st.lists(FRAGMENTS, min_size=1, max_size=3), st.sampled_from(["", "</font>" * 100]))
def test_end_tags_close_what_they_close_in_a_browser(fragments, noise):
    """The noise fills the parser's log."""
    pieces = "".join(fragments).split("#")
    page = f"<!doctype html><body>{noise}" + "".join(f"{it}t{n} " for n, it in enumerate(pieces))
    browser = html5lib.parse(page, treebuilder="lxml", namespaceHTMLElements=False).getroot()
    assert outline(parse(page).root) == outline(browser)


def test_a_slip_in_a_script_stays():
    script = '<script>"<h2>a</h3>"</script>'
    assert body(parse(f"<body>{script}<h2>b</h3>c")) == f"{script}<h2>b</h2>c"


def test_a_mended_page_keeps_its_source_and_the_spiders_tree():
    written = "<article><div>a</article><article>b</article>"
    response = HtmlResponse("https://shop.example/", body=written, encoding="utf-8")
    assert response.xpath("//div/article")
    document = parse(response)
    expected = "<article><div>a</div></article><article>b</article>"
    assert body(document) == expected
    assert body(parse(document, mends_end_tags=False)) == body(parse_as_written(document)) != expected
    assert document.text == written and response.xpath("//div/article")


@pytest.mark.parametrize(("heading", "nesting"), [("<h3>a</h2>", "sound"), ("<H3><span>a</H2>", "mended")])
def test_a_page_is_parsed_again_only_if_a_slip_changes_its_tree(heading, nesting):
    document = parse(f"<body>{heading}\n<p>b</p>")
    assert (document.nesting, document.root.find(".//p").getparent().tag) == (nesting, "body")
    assert parse(document) is document

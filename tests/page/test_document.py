"""From bytes to a tree: nothing is cut short in silence, and the limits are named."""

import pytest
from scrapy.http import HtmlResponse, Response, TextResponse, XmlResponse

from scrapy_nary.errors import PageError
from scrapy_nary.page.document import MAX_DEPTH, MAX_PAGE_BYTES, parse
from scrapy_nary.page.text import text_of

URL = "http://shop.test/a"
XML = '<?xml version="1.0"?>'


def text(page):
    return text_of(parse(page).root)


def test_every_kind_of_source_gives_the_same_page(tmp_path):
    page = "<html><body><p>Café 灯</p></body></html>"
    (tmp_path / "a.html").write_text(page, encoding="utf-8")
    sources = [page, page.encode(), tmp_path / "a.html", HtmlResponse(URL, body=page.encode())]
    assert [text(source) for source in sources] == ["Café 灯"] * 4
    assert [parse(source).url for source in sources] == [None, None, None, URL]


@pytest.mark.parametrize(
    "body",
    [
        "<p>Café €</p>".encode("utf-8-sig"),
        "<p>Café €</p>".encode("utf-16"),
        "<p>Café €</p>".encode("cp1252"),
        '<meta charset="iso-8859-15"><p>Café €</p>'.encode("iso-8859-15"),
        '<?xml version="1.0" encoding="iso-8859-15"?><p>Café €</p>'.encode("iso-8859-15"),
        '<?xml version="1.0" encoding="utf-16"?><p>Café €</p>'.encode("utf-16"),
        '<meta charset="gbk"><p>Café €</p>',
    ],
)
def test_encodings(body):
    assert text(body) == "Café €"


@pytest.mark.parametrize("asks_first", [True, False])
def test_a_spider_never_sees_a_repaired_tree(asks_first):
    """This rests on the response's private cache, so it also fails if Scrapy changes that."""
    response = HtmlResponse(URL, body=b"<p>La<wbr>mp</p>", encoding="utf-8")
    before = response.selector if asks_first else None
    assert not parse(response).root.xpath("//wbr")
    assert response.xpath("//wbr") and (before is None or response.selector is before)


def test_a_spiders_tree_is_shared_and_left_as_it_was():
    response = HtmlResponse(URL, body=b"<p>Lamp</p>")
    assert parse(response).root is response.selector.root
    feed = XmlResponse(URL, body=b'<feed xmlns="urn:x"><id>1</id></feed>')
    assert parse(feed).root.tag == "feed"
    assert feed.selector.root.tag == "{urn:x}feed"


@pytest.mark.parametrize(
    "page",
    [
        "<html><body><p>a</p></body><p>b</p></html>",
        "<html><body><p>a</p></body></html><p>b</p>",
        "<html><body><p>a</p></BODY></HTML>b",
        "<html><body><p>a</p></body></html><html><body><p>b</p></body></html>",
        "<p>a</p>\0<p>b</p>",
    ],
)
def test_nothing_is_lost_after_an_early_end(page):
    assert text(page) == text(HtmlResponse(URL, body=page.encode())) == "a b"


@pytest.mark.parametrize("page", ["", " \n", "<!-- gone -->", "<!DOCTYPE html>", "</html>"])
def test_an_empty_page(page):
    assert text(page) == text(HtmlResponse(URL, body=page.encode())) == ""


def test_a_text_longer_than_the_parsers_own_limit_is_whole():
    assert len(text(f"<p>{'a' * 11_000_000}</p><p>end</p>")) == 11_000_004


def test_xml_keeps_its_case_and_loses_its_namespaces():
    page = parse(f'{XML}<a:Feed xmlns:a="urn:a"><Item a:Id="7"><link><![CDATA[<x>]]></link></Item></a:Feed>')
    assert page.is_xml
    assert page.root.xpath("concat(/Feed/Item/@Id, //link)") == "7<x>"


def test_xhtml_is_read_as_html():
    page = parse(f'{XML}<html xmlns="http://www.w3.org/1999/xhtml"><body><p>a&nbsp;b<br>c</p></body></html>')
    assert (page.is_xml, text_of(page.root)) == (False, "a b c")


def test_a_feed_that_quotes_a_page_is_still_xml():
    assert parse(f"{XML}<rss><item><text><![CDATA[<html><body>a</body></html>]]></text></item></rss>").is_xml


def test_xml_served_as_plain_text():
    assert parse(TextResponse(URL, body=f"{XML}<Items/>".encode())).root.tag == "Items"


def test_broken_xml_names_its_line(tmp_path):
    (tmp_path / "a.xml").write_text("<items>\n<item>1</item>\n<item>2</items>")
    with pytest.raises(PageError, match=r"a\.xml:3: .*XML"):
        parse(tmp_path / "a.xml")


def test_what_is_no_page(tmp_path):
    for source, message in [
        (tmp_path / "gone.html", "gone.html"),
        (tmp_path, tmp_path.name),
        (Response(URL, body=b"%PDF-1.4"), "binary"),
    ]:
        with pytest.raises(PageError, match=message):
            parse(source)


def test_the_size_limit(tmp_path):
    with (tmp_path / "big.html").open("wb") as file:
        file.truncate(MAX_PAGE_BYTES + 1)
    for source in tmp_path / "big.html", HtmlResponse(URL, body=bytes(MAX_PAGE_BYTES + 1)):
        with pytest.raises(PageError, match=f"limit of {MAX_PAGE_BYTES >> 20} MiB"):
            parse(source)


def nested(depth, prologue):
    return f"{prologue}<main><p>first</p>{'<div>' * depth} deep {'</div>' * depth}<p>last</p></main>"


@pytest.mark.parametrize("prologue", ["", XML])
def test_a_deep_page_is_read_whole(prologue):
    assert text(nested(MAX_DEPTH - 10, prologue)) == "first deep last"


@pytest.mark.parametrize("prologue", ["", XML])
@pytest.mark.parametrize("depth", [2100, 100_000])
def test_a_page_too_deep_for_the_parser_is_refused(prologue, depth):
    with pytest.raises(PageError, match=f"limit of {MAX_DEPTH}"):
        parse(nested(depth, prologue))


def test_no_depth_near_the_limit_cuts_a_page_short():
    def outcome(depth):
        try:
            return text(nested(depth, ""))
        except PageError:
            return "refused"

    assert set(map(outcome, range(MAX_DEPTH - 10, 2060))) == {"first deep last", "refused"}


def test_an_external_entity_is_not_read(tmp_path):
    (tmp_path / "private.txt").write_text("private")
    uri = (tmp_path / "private.txt").as_uri()
    page = parse(f'{XML}<!DOCTYPE a [<!ENTITY x SYSTEM "{uri}">]><a>one &x; two</a>')
    assert "private" not in text_of(page.root) + page.root.xpath("string()")


def test_an_external_dtd_is_not_read(tmp_path):
    (tmp_path / "a.dtd").write_text('<!ATTLIST a note CDATA "private">')
    assert parse(f'{XML}<!DOCTYPE a SYSTEM "{(tmp_path / "a.dtd").as_uri()}"><a/>').root.get("note") is None


@pytest.mark.parametrize("use", ["<a>&e6;</a>", '<a note="&e6;"/>'])
def test_entities_do_not_multiply(use):
    entities = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(6))
    try:
        root = parse(f"{XML}<!DOCTYPE a [{entities}]>{use}").root
    except PageError as error:
        assert "entit" in str(error).lower()
    else:
        assert len(text_of(root) + root.get("note", "")) < 100


def test_an_entity_that_is_not_expanded_leaves_a_trace():
    """Dropping it would turn "Café" into "Caf" without a word."""
    try:
        found = text(f'{XML}<!DOCTYPE a [<!ENTITY eacute "&#233;">]><a>Caf&eacute;</a>')
    except PageError as error:
        assert "eacute" in str(error)
    else:
        assert found in ("Café", "Caf&eacute;")

"""Pages under a libxml2 before 2.14."""

import re

import pytest
from lxml import etree

from scrapy_nary.page import document
from scrapy_nary.page.old_parser import respelt

PAGE = """<title>a<b>&star;</title><script>if (a<b && c&copy) x = "&check;</p>"</script><!-- &star; <b> -->
<p title="&#146;&pound 5 &pound5>">&dollar;5 &nbsp9 &#150; R&D; &amp;lt; <&#98;> &notit; &#0;\r
<a href=?a=1&copy=2&sect;>&AMP;</a><textarea><b>&lt;</textarea><![if IE]>x"""


def test_only_numeric_references_are_left_for_the_parser():
    text = re.sub(r"<script>.*?-->", "", respelt(f"{PAGE}<iframe><b>&star;</iframe>"))
    assert set(re.findall(r"&[a-zA-Z]\w*;?", text)) <= {"&lt;", "&gt;", "&amp;"}
    assert "&#8211;" in text and "&#150;" not in text and "<b>" not in text and "\r" not in text


@pytest.mark.skipif(document.IS_OLD_PARSER, reason="it compares with libxml2 2.14")
def test_the_page_means_what_it_did(monkeypatch):
    tree = etree.tostring(document.parse(PAGE).root)
    monkeypatch.setattr(document, "IS_OLD_PARSER", True)
    assert etree.tostring(document.parse(PAGE).root) == tree

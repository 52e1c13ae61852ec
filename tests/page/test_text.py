"""Text as a reader sees it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scrapy_nary.page.document import parse
from scrapy_nary.page.text import collapse, squeeze, text_of


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("", ""),
        (" a \n\t b&nbsp;c\u3000d ", "a b c d"),
        ("<b>L</b>amp", "Lamp"),
        ("a<br>b", "a b"),
        ("a<wbr>b", "ab"),
        ("a<p>b</p>c", "a b c"),
        ("<ul><li>a</li><li>b</li></ul>", "a b"),
        ("<table><tr><td>1</td><td>2</td></tr></table>", "1 2"),
        ("a<!-- note -->b", "ab"),
        ("a<script>var x</script>b<style>p {}</style>c<template><i>d</i></template>", "abc"),
        ("&lt;b&gt; &amp;amp;", "<b> &amp;"),
    ],
)
def test_text_of(markup, text):
    assert text_of(parse(f"before<div id='it'>{markup}</div>after").root.find(".//div")) == text


def test_values_compare_without_spaces_and_composed():
    assert squeeze("Cafe\u0301 1\u202f000") == squeeze("Café1 000") != squeeze("café 1 000")


@given(st.text())
def test_collapsing_changes_only_white_space(text):
    assert collapse(text).split(" ") == (text.split() or [""])

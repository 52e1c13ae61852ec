"""What each step has matched."""

import pytest

from tests.flow.driver import Crawl

PAGES = {"/": "<p><b class='name'>Ash</b></p><p><b class='name'>Bay</b><i>new</i></p>"}
ITEM = '<item><css name="v">b</css></item>'


@pytest.mark.parametrize(
    ("steps", "selector"),
    [
        (f'<for-each css="p">\n<for-each css="b.nmae">{ITEM}</for-each></for-each>', "b.nmae"),
        (f'<for-each css="p"><for-each css="i">\n<if condition="u">{ITEM}</if></for-each></for-each>', "u"),
        (
            f'<choose><if condition="u">{ITEM}</if><else>'
            f'\n<for-each css="q">{ITEM}</for-each></else></choose>',
            "q",
        ),
        (f'<css name="optional">u</css>\n<follow links="//a">{ITEM}</follow>', "//a"),
        (f'\n<xpath name="link">//a/@href</xpath><http url="${{link}}">{ITEM}</http>', "//a/@href"),
        (f'\n<for-each css="li">{ITEM}</for-each>\n<for-each css="td">{ITEM}</for-each>', "li"),
    ],
)
def test_the_first_step_that_never_matched_is_named(steps, selector):
    done = Crawl(f'<http url="SITE/">{steps}</http>', PAGES)
    miss = done.interpreter.trace.first_miss(done.flow)
    assert miss == ("flow.xml:3", f"{selector!r} matches nothing on http://site.test/")


def test_each_step_has_a_line_and_no_secret():
    steps = """<param name="key" secret="true"/><http url="SITE/?key=${key}">
      <for-each css="p"><item>
        <css name="tag">i</css></item></for-each>
      <for-each css="li"><log>never</log></for-each></http>"""
    done = Crawl(steps, PAGES, arguments={"key": "hunter2"})
    assert [" ".join(it.split()) for it in done.interpreter.trace.lines(done.flow)] == [
        "flow.xml:2 <http> http://site.test/?key=${key} ran 1 1 request http://site.test/?key=***",
        "flow.xml:3 <for-each> p ran 1 2 records Ash",
        "flow.xml:3 <item> ran 2 2 rows",
        "flow.xml:4 <css> tag i ran 2 1 value new",
        "flow.xml:5 <for-each> li ran 1 0 records",
        "flow.xml:5 <log> never never ran",
    ]

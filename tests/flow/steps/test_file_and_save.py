import itertools
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from scrapy_nary.errors import OutputError
from scrapy_nary.flow.web.file_storage import safe_name
from tests.flow.driver import Answer, Crawl, crawl, on_page

DOWNLOADS = on_page("""<for-each css="li"><css name="title">li</css><css name="link">a::attr(href)</css>
  <item><file name="file" url="${link}" path="out/${title}.pdf"/><text name="t">${title}</text></item>
</for-each>""")


def site(*entries):
    items = "".join(f"<li>{title}{f'<a href={link}></a>' if link else ''}</li>" for title, link in entries)
    return {
        "/": items,
        "/gone": Answer(status=404),
        "*": lambda sent: Answer(content(sent.target), "application/pdf"),
    }


def content(target):
    return bytes(range(256)) + target.encode()


def test_files_are_stored_byte_for_byte_and_once():
    pages = site(("A", "/1"), ("B", None), ("C", "/gone"), ("D", "//other.test/"))
    done = Crawl(DOWNLOADS, pages)
    assert sorted((row["t"], row["file"]) for row in done.rows) == [
        ("A", "out/A.pdf"),
        ("B", None),
        ("C", None),
        ("D", None),
    ]
    assert Path("out/A.pdf").read_bytes() == content("/1") and len(done.lost) == 2
    again = Crawl(DOWNLOADS, pages)
    assert again.targets == ["/", "/gone"] and again.rows[0] == {"file": "out/A.pdf", "t": "A"}


def test_no_value_leaves_the_folder_or_takes_the_file_of_another():
    titles = [
        "../../up",
        "/root",
        "a/b",
        "a_b",
        "a%2Fb",
        "a\\b",
        "..",
        "CON",
        "é" * 300,
        "é" * 301,
        "x",
        "x",
        "X",
    ]
    entries = [(title, f"/{n}") for n, title in enumerate(titles)]
    for order in (entries, entries[::-1]):
        done = crawl(DOWNLOADS, site(*order))
        assert sorted((row["t"], Path(row["file"]).read_bytes()) for row in done.rows) == sorted(
            (title, content(link)) for title, link in entries
        )
        assert sorted(os.listdir()) == ["flow.xml", "out"] and len(os.listdir("out")) == len(titles)
    assert done.targets == ["/"]


@given(st.lists(st.text() | st.text("./\\%~ aA\0", max_size=4) | st.none(), unique=True))
def test_names_are_distinct_and_plain(values):
    names = [safe_name(value) for value in values]
    assert len(set(names)) == len(values)
    assert all(
        len(name.encode()) <= 100 and name[0] != "." and not set(name) & set("/\\\0") for name in names
    )


def test_rows_that_share_a_file_share_its_download():
    done = crawl(DOWNLOADS.replace("${title}.pdf", ""), site(("A", "/1.pdf"), ("B", "/1.pdf")))
    assert done.rows == [{"file": "out/1.pdf", "t": title} for title in "AB"]
    assert done.targets == ["/", "/1.pdf"]


def test_a_row_waits_for_all_of_its_files():
    steps = """<item><xpath name="n">1.5</xpath><file name="a" url="/x/a.bin"/><file url="/b" path="b"/>
      <file name="c" url="/gone"/><file name="d" url="/d" path="${page.status}/"/></item>"""
    done = Crawl(on_page(steps), site())
    assert [list(map(str, row.values())) for row in done.rows] == [["1.5", "files/a.bin", "None", "200/d"]]
    assert Path("b").read_bytes() == content("/b")


def test_a_file_with_no_url_is_the_current_reply():
    crawl('<http url="SITE/export" method="post"><file path="a.pdf"/></http>', site())
    assert Path("a.pdf").read_bytes() == content("/export")


def test_raw_values_make_folders_but_stay_inside():
    steps = (
        '<param name="to"/><http url="SITE/"><css name="v">p</css><save path="${to|raw}/${v|raw}"/></http>'
    )
    crawl(steps, {"/": "<p>/2024/../x</p>"}, arguments={"to": "a/b"})
    assert Path("a/b/2024/%2E%2E/x").is_file()


def test_a_file_that_cannot_be_written_is_an_error():
    Path("out").write_text("in the way")
    with pytest.raises(OutputError, match=r"out/A.pdf: cannot be written"):
        Crawl(DOWNLOADS, site(("A", "/1")))


MESSY = """<html xmlns="urn:old" xmlns:o="urn:o" xml:lang="zh">
<meta charset="gbk"><script src="a.js"></script>
<script>if (a < b && c) {}</script>
<p @click="x" :b=1 1st="2" o:k=3 a"b=4>中\x01文<br><o:p>a&nbsp;b<!-- a -- b --->
<?php echo 1 ?><svg xmlns="http://www.w3.org/2000/svg"><use xlink:href="#a"/></svg></html><p>after"""


def test_saved_pages_are_well_formed_xhtml():
    page = Answer(MESSY.encode("gbk"), "text/html")
    crawl(on_page('<save path="clean.xhtml"/><save path="raw.html" raw="true"/>'), {"/": page})
    root = etree.parse("clean.xhtml").getroot()
    assert root.tag == "{http://www.w3.org/1999/xhtml}html"
    assert all(text in "".join(root.itertext()) for text in ("a < b && c", "文a\xa0b", "after"))
    assert b'charset="utf-8"/><script src="a.js"></script>' in Path("clean.xhtml").read_bytes()
    assert Path("raw.html").read_bytes() == page.body


def test_pages_saved_under_one_name_are_all_kept():
    steps = '<for-each values="a,b" as="v"><http url="SITE/${v}"><save path="out/p.html"/></http></for-each>'
    for _ in range(2):
        done = crawl(steps, {"*": lambda sent: sent.target})
        assert len(os.listdir("out")) == 2 and "holds something else" in done.logs[0]


@pytest.mark.parametrize("has_attributes", [True, False])
@pytest.mark.parametrize("second", ["/2", "http://sub.site.test/1"])
def test_a_later_run_tells_files_of_one_name_apart(monkeypatch, has_attributes, second):
    if not has_attributes:
        monkeypatch.delattr(os, "setxattr", raising=False)
        monkeypatch.delattr(os, "getxattr", raising=False)
    crawl(DOWNLOADS, site(("A", "/1")))
    [row] = crawl(DOWNLOADS, site(("A", second))).rows
    assert (Path(row["file"]).read_bytes(), Path("out/A.pdf").read_bytes()) == (
        content(second),
        content("/1"),
    )
    assert crawl(DOWNLOADS, site(("A", second), ("A", "/1"))).targets == ["/"]


def stamped():
    clock = itertools.count()
    return lambda _: Answer(f"made at {next(clock)}", "application/pdf")


def test_a_file_that_two_pages_ask_for_at_once_is_stored_once():
    item = '<item><file name="f" url="SITE/a.pdf"/></item>'
    done = crawl(item * 2, {"/a.pdf": stamped()})
    assert (done.values, os.listdir("files"), done.logs) == (["files/a.pdf"] * 2, ["a.pdf"], [])


def test_an_export_that_differs_from_run_to_run_replaces_no_earlier_one():
    steps = '<http url="SITE/export" method="post"><item><file name="f" path="a.pdf"/></item></http>'
    pages = {"/export": stamped()}
    paths = [crawl(steps, pages).values[0] for _ in range(4)]
    assert [Path(path).read_text() for path in paths] == [f"made at {n}" for n in range(4)]


def test_a_secret_is_not_added_to_a_file_s_address_on_an_origin_that_a_page_named():
    steps = """<param name="key" secret="true" default="a-long-secret-key"/>
      <http url="SITE/"><css name="link">a::attr(href)</css><file url="${link}?key=${key}"/></http>"""
    done = Crawl(steps, {"/": '<a href="http://site.test:81/a.bin">a</a>'})
    assert len(done.lost) == len(done.sent) == 1


@pytest.mark.parametrize("raw", ["true", "false"])
def test_a_saved_page_does_not_keep_a_secret_that_it_repeats(raw):
    steps = '<param name="key" secret="true" default="long&amp;secret/key"/>'
    page = '<a href="/?k=long%26secret%2Fkey">Café</a><p>long&amp;secret/key</p>'
    crawl(steps + on_page(f'<save path="a" raw="{raw}"/>'), {"/": page})
    assert '<a href="/?k=***">Café</a><p>***</p>' in Path("a").read_text("utf-8")

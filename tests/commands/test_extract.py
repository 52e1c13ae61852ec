import csv
import json
import os
import pty
import re
import subprocess
from contextlib import suppress

import pytest
from demo_site.layouts import stock_html, stock_rows
from demo_site.web import page

from tests.processes import forked_scrapy
from tests.support import scrapy

TOO_DEEP = "<div>" * 3000


def stock_page(rows):
    return page("Warehouse stock", stock_html(rows)).body


@pytest.fixture
def pages(tmp_path):
    for name, number in {"a.html": 3, "b.HTM": 4, "more/c.html": 5, "a_files/frame.html": 6}.items():
        path = tmp_path / "pages" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(stock_page(stock_rows(number)), encoding="utf-8")
    return tmp_path / "pages"


def test_a_pipe_gets_json_lines_in_order(stock_wrapper, pages):
    done = scrapy("nary", "extract", stock_wrapper, pages)
    assert (done.returncode, done.stderr) == (0, "")
    assert list(map(json.loads, done.stdout.splitlines())) == stock_rows(3) + stock_rows(4) + stock_rows(5)


def test_a_terminal_gets_a_table_and_no_escape_from_a_page(stock_wrapper, pages):
    rows = stock_rows(3)
    rows[0]["product"] = "[red]Odd\x9b2J lamp"
    (pages / "a.html").write_text(stock_page(rows), encoding="utf-8")
    ours, theirs = pty.openpty()
    command = [forked_scrapy(), "nary", "extract", stock_wrapper, pages]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env={**os.environ, "COLUMNS": "100"}):
        os.close(theirs)
        screen = b""
        with suppress(OSError):
            while chunk := os.read(ours, 65536):
                screen += chunk
    os.close(ours)
    for expected in ("Extracting", "[red]Odd\ufffd2J lamp", "LL-1075", "45 rows from 3 pages"):
        assert expected in screen.decode()


def test_two_jobs_keep_the_order_and_go_on_past_a_bad_page(stock_wrapper, tmp_path):
    for number in range(300):
        (tmp_path / f"{number:03}.html").write_text(stock_page(stock_rows(number % 6 + 1)), encoding="utf-8")
    (tmp_path / "150.html").write_text(TOO_DEEP)
    done = scrapy(
        "nary", "extract", stock_wrapper, ".", "-j2", "-o", "rows.csv", "--page-column", "page", cwd=tmp_path
    )
    assert done.returncode == 1
    assert "150.html: elements are nested deeper than the limit" in done.stderr
    assert "4,485 rows from 299 pages written to rows.csv; 1 page could not be read" in done.stderr
    with (tmp_path / "rows.csv").open(encoding="utf-8") as file:
        assert [(row["page"], row["code"]) for row in csv.DictReader(file)] == [
            (f"./{number:03}.html", row["code"])
            for number in range(300)
            if number != 150
            for row in stock_rows(number % 6 + 1)
        ]


def test_the_last_good_file_stays_until_every_page_is_read(stock_wrapper, pages):
    (pages / "rows.xml").write_text("old")
    (pages / "bad.html").write_text(TOO_DEEP)
    done = scrapy("nary", "extract", stock_wrapper, ".", "-O", "rows.xml", cwd=pages)
    assert done.returncode == 1 and "rows.xml is as it was" in done.stderr
    assert (pages / "rows.xml").read_text() == "old"
    rows = (pages / "rows.partial.xml").read_text()
    (pages / "bad.html").unlink()
    assert scrapy("nary", "extract", stock_wrapper, ".", "-O", "rows.xml", cwd=pages).returncode == 0
    assert [it.read_text() for it in pages.glob("rows*")] == [rows]


FORBIDDEN = "<title>403 Forbidden</title><center><h1>403 Forbidden</h1></center><hr><center>nginx</center>"


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ([FORBIDDEN] * 3, '2.html: it is an error page, which says "403 Forbidden"'),
        ([stock_page(stock_rows(1)), FORBIDDEN], "15 rows from 1 page written to rows.partial.csv"),
        ([page("About us", "<p>We sell lamps.</p>").body], "no page gave a row"),
        ([page("Warehouse stock", "<p>No results.</p>").body], ""),
    ],
    ids=["all blocked", "one blocked", "other pages", "no results"],
)
def test_only_a_true_empty_list_replaces_good_rows(stock_wrapper, tmp_path, contents, message):
    for number, content in enumerate(contents):
        (tmp_path / f"{number}.html").write_text(content, encoding="utf-8")
    (tmp_path / "rows.csv").write_text("old")
    done = scrapy("nary", "extract", stock_wrapper, ".", "-o", "rows.csv", cwd=tmp_path)
    assert done.returncode == bool(message) and message in done.stderr
    assert ((tmp_path / "rows.csv").read_text() == "old") == bool(message)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_changed_site_is_reported_once(stock_wrapper, tmp_path, jobs):
    for number in range(150):
        html = stock_page(stock_rows(number % 6 + 1))
        cards = re.sub(r"<(/?)t(?:able|head|body|r|d|h)>", r"<\1div>", html)
        (tmp_path / f"{number:03}.html").write_text(html if number < 120 else cards, encoding="utf-8")
    done = scrapy("nary", "extract", stock_wrapper, tmp_path, "--jobs", jobs)
    assert done.returncode == 1
    assert len(done.stdout.splitlines()) == 120 * 15
    (warning,) = done.stderr.splitlines()
    assert warning.startswith("warning: ")
    assert "120.html" in warning


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pages", "absent", "-o", "rows.xml"], "absent: there is no such file"),
        (["deep.html", "-o", "rows.xml"], "deep.html: elements are nested deeper"),
        (["rows.xml", "-o", "rows.xml"], "rows.xml: is also an input"),
    ],
)
def test_bad_input_leaves_the_output_alone(stock_wrapper, pages, arguments, message):
    (pages.parent / "deep.html").write_text(TOO_DEEP)
    (pages.parent / "rows.xml").write_text("<old/>")
    done = scrapy("nary", "extract", stock_wrapper, *arguments, cwd=pages.parent)
    assert done.returncode == 2
    assert message in done.stderr
    assert (pages.parent / "rows.xml").read_text() == "<old/>"

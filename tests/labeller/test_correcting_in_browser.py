"""From a wrong table to a right crawl, in a real browser, with no work lost on the way."""

import json
import shutil

import pytest

from scrapy_nary import Wrapper
from scrapy_nary.labeller import review
from scrapy_nary.labeller.fetcher import Fetched
from scrapy_nary.labeller.folder import Folder
from tests.crawling.site import Site
from tests.labeller.driver import Driver
from tests.labeller.test_browser import FAST, expect, label_command, write_page
from tests.labeller.test_corrections import WORDS, cards
from tests.support import scrapy


def test_a_correction_adds_a_form_to_a_proposed_column(user, start, tmp_path):
    write_page(tmp_path, cards("$10", "$11", ("$12", "$30"), "$13", "$14", ("$15", "$31"), "$16"))
    write_page(tmp_path, cards("$20", ("$21", "$32"), "$22", "$23", "$24"), "b.html")
    user.open(start(propose=True))
    before = user.rows()
    assert before[2]["price"] == "$30"
    user.click(user.cell(2, list(before[0]).index("price")))
    user.tab.keyboard.press("Shift+Tab")
    expect(user.tab.locator("#window")).to_be_focused()
    user.click(user.page.get_by_text("$12"))
    assert user.rows() == [row | {"price": f"${number}"} for number, row in enumerate(before, 10)]
    expect(user.tab.locator("#changes")).to_contain_text("That changed 2 other rows.")
    user.save()
    rows = Wrapper.load(tmp_path / "work/out/wrapper.json").extract(cards(("$5", "$9"), "$6", "$7"))
    assert [it["price"] for it in rows] == ["$5", "$6", "$7"]


def test_an_edit_to_a_cell_changes_no_other_column_and_no_row(user, start, tmp_path):
    lessons = [
        f'<td><span class="group"><b>{word}</b> <i class="room">R{n}</i></span>'
        if n in (4, 7)
        else f'<td><b>{word}</b> <a class="hall">R{n}</a>'
        for n, word in enumerate(WORDS)
    ]
    rows = "".join(f"<tr><th>{8 + n}:00{''.join(lessons[3 * n : 3 * n + 3])}" for n in range(4))
    write_page(tmp_path, f"<table><tr><th>Hour<th>Monday<th>Tuesday<th>Friday{rows}</table>")
    user.open(start(propose=True))
    before = user.rows()
    [room] = [name for name, it in before[0].items() if it == "R0"]
    assert len(before) == 12 and before[4][room] is None
    user.click(user.cell(4, place := list(before[0]).index(room)))
    user.click(user.page.get_by_text("R4"))
    filled = [row | {room: f"R{number}"} for number, row in enumerate(before)]
    assert user.rows() == filled
    user.click(user.cell(4, place))
    user.press("Missing")  # It was the column's only clicked cell.
    assert user.rows() == [*filled[:4], before[4], *filled[5:]]
    user.press("Apply to them")
    assert user.rows() == before


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 3, 2, 1)])
def test_two_like_sides_are_one_record(user, start, tmp_path, order):
    games = [(WORDS[n], str(n % 3), WORDS[11 - n], str(3 + n % 2)) for n in range(6)]
    side = '<div class="side"><span class="team">{}</span> <span class="score">{}</span></div>'
    write_page(tmp_path, "".join(f'<div class="match">{(side * 2).format(*it)}</div>' for it in games))
    names = ["home", "scored", "away", "conceded"]
    user.open(start())
    for number in order:
        user.column(names[number], "span", number)
    assert user.rows() == [dict(zip(names, it, strict=True)) for it in games]


def test_no_work_is_lost_without_a_word(user, start, tmp_path):
    for name in "abc":
        write_page(tmp_path, cards(*(f"${n}" for n in range(ord(name), ord(name) + 4))), f"{name}.html")
    user.open(start(propose=True))
    names = list(user.rows()[0])
    user.click(user.tab.locator("#pages button").nth(1))
    user.press("This row is right", row=0)
    user.save()
    user.press("Done")
    user.undo()  # Nothing is labelled any more, but the file of that page stays.
    (tmp_path / "work/c.csv").write_text(f"{','.join(names)}\nAlder lamp,99\nBirch lamp,100\n")
    user.press("Save")
    assert (tmp_path / "work/b.csv").is_file()
    assert "Alder lamp,99\n" in (tmp_path / "work/c.csv").read_text()
    assert user.tab.locator("#saved-files").get_by_text("c.csv").count() == 1


def test_details_that_gave_no_column_are_not_saved_under_a_tick(user, start):
    items = "".join(f'<li><a href="/{it}">{it}</a></li>' for it in WORDS[:4])
    with Site({"/": f"<ul>{items}</ul>", "/Alder": "<p>Please try again later</p>"}) as site:
        user.open(start(f"{site.url}/"))
        user.column("link", "a")
        user.press("Add details from each row’s link")
        expect(user.tab.locator("#toast")).to_contain_text("/Birch: HTTP 404", timeout=60_000)
    expect(user.tab.locator("#paging")).to_have_text("The detail pages have no column yet")
    user.press("Save")
    expect(user.tab.locator("#toast")).to_contain_text("The detail pages have no column yet")


def listing(first, odd=None):
    prices = {n: f'<i class="price">${n}.50</i>' for n in range(first, first + 6)}
    prices |= {odd: f'<b class="deal">${odd}.50</b>'} if odd else {}
    return (
        "<ul>" + "".join(f'<li><a href="/{n}">Lamp {n}</a> {it}</li>' for n, it in prices.items()) + "</ul>"
    )


def product(number, mark='p class="weight"'):
    return f'<h1>Lamp {number}</h1><div class="maker">{WORDS[number % 12]}</div><{mark}>{number} kg'


def test_a_review_reaches_the_crawl(user, tmp_path):
    pages = {f"/{n}": product(n, *['em class="heavy"'] * (n == 23)) for n in range(10, 26)}
    with Site({"/": listing(20, odd=21), **pages}) as site:
        folder = Folder(tmp_path / "lamps")
        folder.add(
            Fetched(f"{site.url}/", f"{site.url}/", listing(10).encode(), ".html", False), is_start=True
        )
        for url, body in ((f"{site.url}/{n}", product(n)) for n in (10, 12, 14)):
            folder.details.add(Fetched(url, url, body.encode(), ".html", False), is_start=False)
        first = Driver(folder.path)
        first.pick("link", "//a", kind="link")
        first.pick("price", "//i")
        first.act("view", page=first.act("details", column="link")["page"])
        first.pick("maker", "//div")
        first.pick("weight", "//p")
        first.act("save")
        flow = (folder.path / "out/flow.xml").read_text()
        done = scrapy("nary", "crawl", "lamps/out/flow.xml", "--review", "new", *FAST, cwd=tmp_path)
    assert done.stderr.count("`scrapy nary label new`") >= 2
    # The crawl's own folder serves as well, also with the files of a release that named no wrapper's file.
    own = shutil.copytree(
        tmp_path / "new", shutil.copytree(folder.path, tmp_path / "own"), dirs_exist_ok=True
    )
    for file in own.glob("*/.doubts.json"):
        file.write_text(json.dumps({**json.loads(file.read_text()), "wrapper_file": None}))
    assert review.folders_for(own) == review.folders_for(own / "wrapper") == [own]
    review.gather(own)
    other = Driver(own)
    assert {other.view["isDetail"], other.act("doubt")["isDetail"]} == {False, True}

    with label_command("new", cwd=tmp_path) as address:
        user.open(address)
        user.click(user.page.get_by_text("$21.50"))
        user.press("Least sure row")
        user.click(user.page.get_by_text("23 kg"))
        expect(user.tab.locator("#doubt")).not_to_contain_class("needed")
        assert "lamps/out/flow.xml" in user.save()
    assert (folder.path / "out/flow.xml").read_text() == flow
    assert not list(tmp_path.glob("new/**/out"))
    rows = Wrapper.load(folder.path / "out/wrapper.json").extract(listing(30, odd=33))
    assert [it["price"] for it in rows] == [f"${n}.50" for n in range(30, 36)]
    details = Wrapper.load(folder.path / "out/details.json")
    assert [details.extract(it)[0]["weight"] for it in (product(7), product(7, 'em class="heavy"'))] == [
        "7 kg"
    ] * 2
    review.gather(tmp_path / "new")
    assert not Driver(folder.path).view["hasDoubts"]

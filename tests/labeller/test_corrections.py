"""A right correction only ever makes the table better."""

from random import Random

import pytest

from benchmarks.simulated_user import SimulatedUser
from scrapy_nary import Wrapper, train
from scrapy_nary.labeller.folder import Folder
from scrapy_nary.labeller.preview import Preview, ShownCell, ShownRow
from scrapy_nary.labeller.row_choice import place
from scrapy_nary.labeller.work import Column, LabelState
from tests.crawling.site import Site
from tests.labeller.driver import Driver

WORDS = "Alder Birch Cove Dune Elm Fern Glen Heath Isle Juniper Kelp Larch".split()
# Each is given the right value, and another of its kind.
PRICES = [
    '<span class="price">{0}</span>',
    '<span class="price">{1}</span><div class="deal"><b>{0}</b></div>',
    '<div class="sale"><span class="was">{1}</span> <span class="now">{0}</span></div>',
    '<span class="price">From {0}</span>',
    '<span class="price"><small>{1}</small> <em>{0}</em></span>',
]
MAKERS = ['<p class="maker">{}</p>', '<p class="brand"><a href="/m">{}</a></p>']
RECORDS = ['<li class="card">{}</li>', '<li class="card top"><div>{}</div></li>', "<li class='pick'>{}</li>"]


def shop_page(chance, prices, records):
    rows, items = [], []
    for word in chance.sample(WORDS, 9):
        price, other = (f"£{it}.50" for it in chance.sample(range(10, 99), 2))
        maker = chance.choice([None, *[f"{chance.choice(WORDS)} & Sons"] * 4])
        name = f"{word} {chance.choice(['lamp', 'desk', 'rug'])}"
        parts = [f"<h2>{name}</h2>", chance.choices(MAKERS, [5, 1])[0].format(maker) if maker else ""]
        parts.append(chance.choices(prices, [6, 2, 1])[0].format(price, other))
        rows.append({"name": name, "maker": maker, "price": price})
        items.append(chance.choices(records, [8, 1])[0].format("".join(parts)))
    items.insert(
        chance.randrange(1, 9), '<li class="card"><h2>Win a car</h2><em class="paid">Partner</em></li>'
    )
    return f'<meta charset="utf-8"><h1>Shop</h1><ul>{"".join(items)}</ul>', rows


@pytest.mark.parametrize("seed", range(8))
def test_no_right_correction_lowers_the_right_cells_of_any_column(seed, tmp_path):
    chance, wanted = Random(seed), {}
    prices, records = [PRICES[0], *chance.sample(PRICES[1:], 2)], [RECORDS[0], chance.choice(RECORDS[1:])]
    for name in "a.html", "b.html":
        html, wanted[name] = shop_page(chance, prices, records)
        (tmp_path / name).write_text(html, encoding="utf-8")
    user = SimulatedUser(tmp_path, wanted, from_proposal=seed % 2)
    user.set_up_columns()
    while (mistakes := list(user.mistakes())) and len(user.edits) < 20:
        # Half of the users read from the top, and the others correct whatever catches their eye.
        assert user.correct(mistakes[0] if seed % 4 < 2 else chance.choice(mistakes))
    assert user.edits and user.harmful == []
    assert mistakes == []


def cards(*prices, box='<span class="price">{1}</span><div class="deal"><b>{0}</b></div>'):
    """A pair is a price that is on offer, and the usual one."""
    shown = (
        box.format(*it) if isinstance(it, tuple) else f'<span class="price">{it}</span>' for it in prices
    )
    items = (
        f'<li class="card"><h2>{word} lamp</h2>{it}</li>' for word, it in zip(WORDS, shown, strict=False)
    )
    return f"<ul>{''.join(items)}</ul>"


def test_rows_that_the_user_has_passed_change_only_if_they_say_so(tmp_path):
    (tmp_path / "a.html").write_text(cards("$1", ("$2", "$9"), "$3", ("$4", "$8"), "$5", "$6"))
    user = Driver(tmp_path)
    user.pick("name", "//h2")
    user.pick("price", "//span")
    user.pick("", "//b[. = '$4']", column="price", row=3)
    assert [price for _, price in user.rows()] == ["$1", "$9", "$3", "$4", "$5", "$6"]
    assert [it["new"]["price"] for it in user.act("offer")["offer"]["rows"]] == ["$2"]
    user.act("apply")
    assert [price for _, price in user.rows()] == ["$1", "$2", "$3", "$4", "$5", "$6"]


def test_a_correction_in_the_only_column_keeps_its_row(tmp_path):
    (tmp_path / "a.html").write_text(cards("$1", ("$2", "$9"), "$3", ("$4", "$8"), "$5", "$6"))
    user = Driver(tmp_path, propose=True)
    for column in [it["name"] for it in user.view["columns"] if it["name"] != "price"]:
        user.act("remove", column=column)
    user.pick("", "//b", column="price", row=1)
    assert user.rows() == user.reopened().rows() == [[f"${n}"] for n in range(1, 7)]
    user.act("save")
    assert Wrapper.load(tmp_path / "out/wrapper.json").extract(cards(("$7", "$9"), "$8")) == [
        {"price": "$7"},
        {"price": "$8"},
    ]


def test_a_missed_record_comes_alone_and_its_like_are_offered(tmp_path):
    talks = [f'<div class="talk"><h3>On {it}</h3><i>Room {n}</i></div>' for n, it in enumerate(WORDS[:6])]
    for at, title in (2, "Opening words"), (5, "Closing words"):
        talks.insert(at, f'<section class="keynote"><h1>{title}</h1><p>All welcome</p></section>')
    (tmp_path / "a.html").write_text(f"<main>{''.join(talks)}</main><footer><h1>About us</h1></footer>")
    user = Driver(tmp_path)
    user.pick("title", "//h3")
    user.pick("room", "//i")
    before = user.rows()
    user.pick("", "//h1", column="title")
    assert sorted(user.rows(), key=str) == sorted([*before, ["Opening words", None]], key=str)
    user.act("offer")
    user.act("apply")
    assert [title for title, room in user.rows() if not room] == ["Opening words", "Closing words"]


def test_a_proposal_is_widened_for_a_new_page_on_which_it_finds_nothing(tmp_path):
    page, menu = cards("$1", "$2", "$3", "$4"), '<ul class="menu"><li><h2>Help</h2></li></ul>'
    (tmp_path / "a.html").write_text(page.replace('"card"', '"lamp"') + menu)
    user = Driver(tmp_path, propose=True)
    with Site({"/": page}) as site:
        assert [
            it["count"] for it in user.act("view", page=user.act("fetch", url=site.url)["page"])["pages"]
        ] == [4, 4]


def test_least_sure_row_goes_once_to_a_page_with_no_rows(tmp_path):
    (tmp_path / "a.html").write_text(cards("$1", "$2", "$3"))
    (tmp_path / "b.html").write_text("<p>Closed</p>")
    user = Driver(tmp_path)
    user.pick("name", "//h2")
    answer = user.act("doubt")
    assert (answer["page"], answer["doubt"]) == ("b.html", {"for": "column", "column": 0})
    user.act("view", page="a.html")
    user.act("confirm", row=1)
    assert [user.act("doubt")["page"] for _ in range(3)] == ["a.html"] * 3


def test_a_detail_page_that_lacks_one_value_keeps_the_others(tmp_path):
    page = '<main><h1>Lamp</h1><dl><dt>SKU<dd>SK-{0}</dl><p class="weight">{0} kg</p></main>'
    for number in 11, 12, 13:
        (tmp_path / f"{number}.html").write_text(page.format(number))
    user = Driver(tmp_path)
    user.act("one_record", on=True)
    user.pick("sku", "//dd")
    user.pick("weight", "//p")
    user.act("save")
    light = page.format(7).replace('<p class="weight">7 kg</p>', "")
    wrapper = Wrapper.load(tmp_path / "out/wrapper.json")
    assert wrapper.extract(light) == [{"sku": "SK-7", "weight": None}] and not wrapper.doubts(light)
    heavy = light.replace("</main>", "<div>Freight <b>70 kg</b></div></main>")
    assert [it.column for it in wrapper.doubts(heavy)] == ["weight"]


def test_a_rejection_drops_one_of_two_rows_with_the_same_values(tmp_path):
    shelves = (f'<div><h2>{it}</h2><p class="one">a</p><p class="two">b</p></div>' for it in WORDS[:4])
    (tmp_path / "a.html").write_text("".join(shelves))
    user = Driver(tmp_path)
    rows = [{"name": word, "part": it} for word in WORDS[:4] for it in "ab"]
    wrapper = train([((tmp_path / "a.html").read_text(), rows)])
    user.session.tables.main.show(Preview(LabelState((Column("name"),), proposal=0), wrapper))
    user.act("view")
    user.act("reject", row=2)
    assert (
        user.rows()
        == user.reopened().rows()
        == [[it] for it in WORDS[:4] for _ in range(1 + (it != "Birch"))]
    )
    user.act("reject", row=2)
    assert user.rows() == [[it] for it in WORDS[:4] for _ in "ab" if it != "Birch"]


def test_a_rejection_is_offered_a_rule_beside_a_record_of_another_form(tmp_path):
    advert = '<li class="card"><h2>Win a car</h2><span class="price">$0</span><em class="paid">Ad</em></li>'
    page = cards("$1", "$2", "$3", "$4", "$5", "$6").replace("</ul>", advert * 2 + "</ul>")
    (tmp_path / "a.html").write_text(f"<section><h1>Oak desk</h1><b>$9</b></section>{page}")
    user = Driver(tmp_path)
    user.pick("name", "//h2")
    user.pick("price", "//span")
    user.pick("", "//h1", column="name")
    user.act("reject", row=7)
    assert user.act("offer")["offer"]["count"] == 1
    user.pick("", "//b", column="price", row=0)
    assert not user.act("offer").get("notice")  # The rejection that no rule gives was not this edit.


def test_a_click_on_bare_text_in_another_record_leaves_the_given_value(tmp_path):
    cells = "".join(f"<td><a>{n}<br>{n + 50}</a>" for n in range(10, 13))
    (tmp_path / "a.html").write_text(
        f"<table><tr><th>A<th>B<th>C<tr>{cells}<tr>{cells.replace('1', '2')}</table>"
    )
    page = Folder(tmp_path).pages[0]
    heading, first, below = (page.document.root.xpath(it)[0] for it in ("//th", "//br", "//tr[3]//a"))
    row = ShownRow({"kind": ShownCell("A", (heading,), True), "low": ShownCell("10", (first,), True)}, 0)
    other = ShownRow({"kind": ShownCell("B", (heading.getnext(),)), "low": ShownCell()})
    assert place(page, [row, other], below, "20", "low") is None


def test_a_label_file_of_the_wrong_page_takes_its_rows_along_when_it_is_renamed(tmp_path):
    (tmp_path / "a.html").write_text(cards("$1", "$2", "$3"))
    (tmp_path / "b.html").write_text(cards("$4", "$5", "$6"))
    user = Driver(tmp_path)
    user.pick("price", "//span")
    (tmp_path / "a.csv").write_text("price\n$4\n")
    assert user.act("view")["count"] == 4
    (tmp_path / "a.csv").rename(tmp_path / "b.csv")
    user.act("save")
    assert user.rows("isGiven") == [[True], [False], [False]]
    assert (tmp_path / "a.csv").read_text().split() == ["price", "$1", "$2", "$3"]


UNTIL = '<span class="price">{0}</span><time>{1}</time>'


def test_a_column_that_few_records_have_drops_none_of_the_others(tmp_path, monkeypatch):
    page = cards(*((f"${n}", f"{n} May") if n in (3, 6) else f"${n}" for n in range(9)), box=UNTIL)
    (tmp_path / "a.html").write_text(page)
    user = Driver(tmp_path)
    user.pick("name", "//li[time]/h2")
    user.pick("price", "//li[time]/span")
    before = user.rows()
    # On some pages, the learner takes the rare value for the mark of a record.
    rows = [{"name": f"{WORDS[n]} lamp", "price": f"${n}", "until": f"{n} May"} for n in (3, 6)]
    narrow = train([(page, rows)], labels="complete")
    assert narrow.extract(page) == rows
    monkeypatch.setattr("scrapy_nary.labeller.preview.learn", lambda *_, **__: narrow)
    user.pick("until", "//time")
    assert user.rows() == [[*it, f"{n} May" if n in (3, 6) else None] for n, it in enumerate(before)]


def test_a_missed_record_takes_no_value_from_another(tmp_path):
    talk = '<div class="box"><h3><a class="talk">On {}</a></h3><i>Room {}</i></div>'
    talks = [talk.format(it, n) for n, it in enumerate(WORDS[:6])]
    talks.insert(2, '<h4 class="pause">Lunch</h4>')
    (tmp_path / "a.html").write_text(f'<div class="box">{"".join(talks)}</div>')
    user = Driver(tmp_path)
    user.pick("title", "//a")
    user.act("reject", row=5)  # The links stay the seeds, so a room is found by way of its box.
    user.pick("room", "//i")
    user.pick("", "//h4", column="title")
    assert user.rows()[1:4] == [["On Birch", "Room 1"], ["Lunch", None], ["On Cove", "Room 2"]]


def test_a_new_column_drops_no_records_of_another_page(tmp_path, monkeypatch):
    page = cards(*((f"${n}", f"{n} May") for n in range(4)), box=UNTIL)
    (tmp_path / "a.html").write_text(page)
    (tmp_path / "b.html").write_text(other := cards("$5", "$6", "$7"))
    user = Driver(tmp_path)
    user.pick("name", "//h2")
    user.pick("price", "//span")
    rows = [{"name": f"{WORDS[n]} lamp", "price": f"${n}", "until": f"{n} May"} for n in range(4)]
    narrow = train([(page, rows), (other, [])], labels="complete")
    assert narrow.extract(page) == rows and narrow.extract(other) == []
    monkeypatch.setattr("scrapy_nary.labeller.preview.learn", lambda *_, **__: narrow)
    user.pick("until", "//time")
    user.act("view", page="b.html")
    assert user.rows() == [[f"{WORDS[n]} lamp", f"${n + 5}", None] for n in range(3)]


def test_a_missed_record_does_not_stand_for_its_whole_list(tmp_path):
    item = "<article><h3>{0} desk</h3><p>Made of {0}, and oiled twice.</p><b>${1}</b></article>"
    items = "".join(item.format(word, 20 + n) for n, word in enumerate(WORDS[:6]))
    (tmp_path / "a.html").write_text(f"{cards('$1', '$2', '$3')}<main><div>{items}</div></main>")
    user = Driver(tmp_path)
    user.pick("name", "//h2")
    user.pick("price", "//span")
    user.pick("", "//b", column="price")
    assert user.act("offer")["offer"]["count"] == 5
    user.pick("", "//article[2]/h3", column="name")
    assert user.rows()[3:] == [[None, "$20"], ["Birch desk", None]]


def test_a_click_in_another_record_leaves_the_given_value_of_a_row_that_holds_both(tmp_path):
    (tmp_path / "a.html").write_text(cards("$1", "$2", ("$3", "$9"), "$4") + "<p>$5</p>")
    page = Folder(tmp_path).pages[0]
    whole, first, deal, last = (page.document.root.xpath(it)[0] for it in ("//ul", "//span", "//b", "//p"))
    row = ShownRow({"price": ShownCell("$1", (first,), True)}, 0, 0, whole)
    other = ShownRow({"price": ShownCell("$5", (last,))}, None, 1, last)
    assert place(page, [row, other], deal, "$3", "price") is None


def test_a_new_columns_value_goes_to_the_row_in_hand_and_not_to_a_stray_one_in_its_record(tmp_path):
    item = '<li class="card"><h2><a>{0} lamp</a></h2><p><a class="maker">{0} & Co</a> <i>$5</i></p></li>'
    (tmp_path / "a.html").write_text(f"<ul>{''.join(map(item.format, WORDS[:4]))}</ul>")
    page = Folder(tmp_path).pages[0]
    rows = [
        ShownRow({"name": ShownCell(it.text, (it,), not n)}, None if n else 0, n, it)
        for n, it in enumerate(page.document.root.iter("a"))
    ]
    first, second, *_ = page.document.root.iter("i")
    assert place(page, rows, first, "$5", "price") is rows[0]
    assert place(page, rows, second, "$5", "price") in rows[2:4]

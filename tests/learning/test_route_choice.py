"""Of the routes that fit two labelled pages, the one that holds on the next page is chosen."""

import pytest

import scrapy_nary
from tests.learning.harness import learn
from tests.learning.layouts import html

NAMES = ["Alder Lodge", "Birch House", "Cove View", "Dune Hut", "Elm Court", "Fern Barn"]


def detail(body, number=0):
    return html(f"<h1>{NAMES[number]}</h1>{body}")


def learn_detail(labelled, unlabelled=()):
    examples = [(detail(body, n), [{"name": NAMES[n], "x": x}]) for n, (body, x) in enumerate(labelled)]
    return learn(examples + [(detail(body, 2 + n % 4), None) for n, body in enumerate(unlabelled)])


def value(wrapper, body):
    (row,) = wrapper.extract(detail(body, 5), warn=False)
    return row["x"]


def stats(marked=True, **values):
    name = "stat-label" if marked else "small"
    return "".join(f"<div class='stat'><p>{v}</p><p class='{name}'>{k}</p></div>" for k, v in values.items())


def cards(*prices):
    return "".join(
        f"<div class='box'><h3><a href='/{n}'>Other {n}</a></h3><span class='was'>{price}</span></div>"
        for n, price in enumerate(prices)
    )


def section(text):
    inside = f"<div><p>{text}</p></div>" if text else ""
    intro = "<p>Listed by the owner, who answers every question within two working days.</p>"
    return f"<div>{intro}<h2>About</h2>{inside}</div><div><p>Nothing has changed lately</p></div>"


def facts(*texts):
    return "".join(f"<div><span class='fact'>{text}</span></div>" for text in texts)


def prices(usual, sale=None, others=3):
    offer = f"<div><span id='offer'>{sale}</span></div>" if sale else ""
    return f"<div><span id='usual'>{usual}</span></div>{offer}" + "<div><span>£1</span></div>" * others


def icons(icon, **values):
    items = (f"<li>{icon.format(name)}<span>{text}</span></li>" for name, text in values.items())
    return f"<ul class='facts'>{''.join(items)}</ul>"


def by_icon(icon):
    return [
        (icons(icon, user="Ada Moyo", pin="Leeds", tag="Farm"), "Leeds"),
        (icons(icon, user="Li Wen", pin="Old Bath", tag="Inn"), "Old Bath"),
        (icons(icon, pin="York", tag="Mill"), "York"),
        (icons(icon, user="Bo Park", tag="Barn"), None),
    ]


def score(shown, copy):
    inner = f"<b class='t'>{shown}</b>" if shown else ""
    return f"<meta itemprop='score' content='{copy}'><p class='top'>{inner}</p><p><b class='t'>1.5</b></p>"


def notes(text):
    return f"<div class='text'><p>By the owner</p>{text}<p><span class='chip'>Farm</span></p></div>"


PROSE = "The house stands at the end of a long lane, among fields and old trees. " * 3

# Two labelled bodies with their values, then other bodies with theirs.
DETAILS = {
    "a caption under its value": [
        (stats(Built=1911, Rooms=4), "4"),
        (stats(Built=1950, Rooms=7), "7"),
        (stats(Rooms=2), "2"),
        (stats(Built=1800, Floors=3), None),
    ],
    "a caption that is not marked": [
        (stats(False, Built=1911, Rooms=4), "4"),
        (stats(False, Built=1950, Rooms=7), "7"),
        (stats(False, Built=1800, Floors=3, Rooms=5), "5"),
    ],
    "the heading of an empty section": [
        (section("Quiet and warm"), "Quiet and warm"),
        (section("Near the sea"), "Near the sea"),
        (section(None), None),
    ],
    "a related item's value": [
        ("<span class='was'>£20</span>", "£20"),
        ("<span class='was'>£35</span>", "£35"),
        (cards("£7", "£8"), None),
        (cards("£7", "£8") + "<span class='was'>£50</span>", "£50"),
        ("<aside><span class='was'>£9</span></aside>", None),
    ],
    "a label with its unit": [
        ("<dl><dt>Area (m²)</dt><dd>80</dd><dt>Age</dt><dd>9</dd></dl>", "80"),
        ("<dl><dt>Area (m²)</dt><dd>95</dd><dt>Age</dt><dd>4</dd></dl>", "95"),
        ("<dl><dt>Age</dt><dd>3</dd><dt>Area (m²)</dt><dd>70</dd></dl>", "70"),
        ("<dl><dt>Age</dt><dd>3</dd><dt>Area (ft²)</dt><dd>700</dd></dl>", None),
    ],
    "a figure known by its unit": [
        (facts("2 baths", "3 beds"), "3 beds"),
        (facts("2 baths", "4 beds"), "4 beds"),
        (facts("~1 bed"), "~1 bed"),
        (facts("1 bath", "2 cars"), None),
    ],
    "its own text, without a child": [
        ("<h2>Warm rooms</h2>", "Warm rooms"),
        ("<h2>Sea air <span>The best of May</span></h2>", "Sea air"),
        ("<h2>By The Pier <span>New today</span></h2>", "By The Pier"),
    ],
    "a text with markup, without a child": [
        ("<p class='cost'>£20</p>", "£20"),
        ("<p class='cost'><b>£30</b> <del>£40</del></p>", "£30"),
        ("<p class='cost'><del>£9</del> <b>£5</b></p>", "£5"),
    ],
    "prose after its label": [
        (f"<div class='about'><span>About:</span> {PROSE}One.</div>", f"{PROSE}One."),
        (f"<div class='about'><span>About:</span> {PROSE}Two.</div>", f"{PROSE}Two."),
        ("<div class='about'><span>About:</span> One.<br>And <a href='/'>two</a>.</div>", "One. And two."),
    ],
    "a link that comes and goes": [
        ("<p>Agent: <a href='/1'>Ada Moyo</a></p>", "Ada Moyo"),
        ("<p>Agent: <a href='/2'>Li Wen</a></p>", "Li Wen"),
        ("<p>Agent: Bo Park</p>", "Bo Park"),
    ],
    "a link that comes and goes, among other lines": [
        ("<p><b>Agent:</b> <a href='/1'>Ada Moyo</a><br><b>Rooms:</b> 4</p>", "Ada Moyo"),
        ("<p><b>Rooms:</b> 2<br><b>Agent:</b> <a href='/2'>Li Wen</a><br></p>", "Li Wen"),
        ("<p><b>Rooms:</b> 3<br><b>Agent:</b> Bo Park<br><b>Built:</b> 1900</p>", "Bo Park"),
        ("<p><b>Rooms:</b> 3</p>", None),
    ],
    "an icon's symbol": by_icon("<svg><use href='/all.svg#{}'></use></svg>"),
    "an icon's outline": by_icon("<span><svg><path d='M0 0 {}'></path></svg></span>"),
    "an icon's file": by_icon("<img src='/icons/{}.png?v=2'>"),
    "a shown value and its hidden copy": [
        (score("8.6", "8.6"), "8.6"),
        (score("7.7", "7.7"), "7.7"),
        (score("8.0", "8"), "8.0"),
        (score(None, "0"), None),
    ],
    "a name that a picture repeats": [
        ("<img class='face' alt='Ada Moyo'><div class='css-1x2y3z'>Ada Moyo</div>", "Ada Moyo"),
        ("<img class='face' alt='Li Wen'><div class='css-1x2y3z'>Li Wen</div>", "Li Wen"),
        ("<div class='css-1x2y3z'>Bo Park</div>", "Bo Park"),
    ],
    "a range with its unit": [
        (facts("2 baths", "3 beds"), "3 beds"),
        (facts("2 baths", "4 beds"), "4 beds"),
        (facts("1 to 2 baths", "2 to 3 beds"), "2 to 3 beds"),
    ],
    "a price that gains an old one or a badge": [
        ("<p class='cost'>£20</p>", "£20"),
        ("<p class='cost'>£35</p>", "£35"),
        ("<p class='cost'><del>£9</del> <ins>£5</ins> <span class='badge'>-44%</span></p>", "£5"),
        ("<p class='cost'><b>£5</b> to <b>£9</b></p>", "£5 to £9"),
        ("<p class='cost'><del>£9</del></p>", "£9"),
    ],
    "a month that the labels share": [
        ("<p class='by'>Added Sep 14, 2009</p>", "Sep 14, 2009"),
        ("<p class='by'>Added Sep 14, 2009</p>", "Sep 14, 2009"),
        ("<p class='by'>Added Dec 5, 2012</p>", "Dec 5, 2012"),
    ],
    "a gap that a neighbour moves into": [
        (notes("<p>Quiet and warm</p>"), "Quiet and warm"),
        (notes("<p>Near the sea</p>"), "Near the sea"),
        (notes(""), None),
    ],
    "an old price with the price's class": [
        ("<span class='cost'>£20</span>", "£20"),
        ("<span class='cost'>£35</span>", "£35"),
        ("<span class='cost line-through'>£9</span><span class='cost'>£5</span>", "£5"),
        ("<s><span class='cost'>£9</span></s><span class='cost has-old-price'>£5</span>", "£5"),
    ],
    "words in the place of a number": [
        ("<div class='rate'><span>3.8</span><span>(14)</span></div>", "3.8"),
        ("<div class='rate'><span>4.1</span><span>(9)</span></div>", "4.1"),
        ("<div class='rate'><span>None yet</span></div>", None),
    ],
    "a neighbour with the template's words": [
        ("<div class='top'><p>Quiet and warm</p><p>Listed by Ada</p></div>", "Quiet and warm"),
        ("<div class='top'><p>Near the sea</p><p>Listed by Li</p></div>", "Near the sea"),
        ("<div class='top'><p>Listed by Bo</p></div>", None),
    ],
    "a class that tells the value": [
        ("<p class='free-now state'>Free now</p>", "Free now"),
        ("<p class='free-now state'>Free now</p>", "Free now"),
        ("<p class='booked state'>Booked</p>", "Booked"),
    ],
    "a figure between words that becomes a range": [
        ("<p class='pay'>Rent: £280 per week</p>", "£280"),
        ("<p class='pay'>Rent: £230 per week</p>", "£230"),
        ("<p class='pay'>Rent: £200 - £250 per week</p>", "£200 - £250"),
    ],
    "a link around the value that comes and goes": [
        ("<div><a href='/1'><b class='t'>Ada</b></a></div><p><b class='t'>Call</b></p>", "Ada"),
        ("<div><a href='/2'><b class='t'>Li</b></a></div><p><b class='t'>Call</b></p>", "Li"),
        ("<div><b class='t'>Bo</b></div><p><b class='t'>Call</b></p>", "Bo"),
    ],
    "two names for one value": [
        (prices("£20"), "£20"),
        (prices("£40", "£30"), "£30"),
        (prices("£50", others=1), "£50"),
        (prices("£70", "£60", others=0), "£60"),
    ],
    "an address with quotes or without": [
        ("<p class='top' style=\"background: url('/a/1.png') top\"></p>", "/a/1.png"),
        ("<p class='top' style='background: url(/a/22.png)'></p>", "/a/22.png"),
        ("<p class='top' style='background: url(\"/b/c/f3e.webp\") left'></p>", "/b/c/f3e.webp"),
    ],
}


@pytest.mark.parametrize("kind", DETAILS)
def test_two_pages_give_a_rule_for_the_next(kind):
    wrapper = learn_detail(DETAILS[kind][:2])
    for body, wanted in DETAILS[kind][2:]:
        assert value(wrapper, body) == wanted, wrapper.describe()


def test_a_dash_is_missing_and_a_name_with_a_digit_is_not():
    def table(*names):
        rows = "".join(f"<tr><td>R{n}</td><td>{name}</td></tr>" for n, name in enumerate(names))
        return html(f"<table><tr><th>Ref</th><th>Buyer</th></tr>{rows}</table>")

    labels = [{"ref": f"R{n}", "buyer": name} for n, name in enumerate(["Ada", None, "Li Wen"])]
    wrapper = learn([(table("Ada", "-", "Li Wen"), labels)])
    assert [row["buyer"] for row in wrapper.extract(table("3M", "–", "@home"))] == ["3M", None, "@home"]


def test_unlabelled_pages_show_that_a_class_is_one_pages_own():
    def body(state, text):
        return (
            f"<div class='side'><p><span class='{state}'>{text}</span></p></div><p><span>Call us</span></p>"
        )

    labelled = [(body("green", "Free in May"), "Free in May"), (body("green", "Free now"), "Free now")]
    wrapper = learn_detail(labelled, [body("red", "Booked"), body("green", "Free soon")])
    assert value(wrapper, body("amber", "Few left")) == "Few left"


def test_a_gap_on_unlabelled_pages_is_not_filled_from_a_hidden_copy_or_a_neighbour():
    def body(rooms):
        shown = f"<dt>Rooms</dt><dd>{rooms}</dd>" if rooms else ""
        return f"<meta name='rooms' content='{rooms or 0}'><dl>{shown}<dt>Floors</dt><dd>2</dd></dl>"

    wrapper = learn_detail([(body(4), "4"), (body(7), "7")], [body(None)] * 3)
    assert [value(wrapper, body(None)), value(wrapper, body(5))] == [None, "5"]


def test_unlabelled_pages_show_that_a_text_is_the_templates():
    def body(guests):
        return f"<p class='score'>4</p><div class='facts'><span>{guests}</span></div>"

    labelled = [(body(4), "4"), (body(4), "4")]
    assert value(unsure := learn_detail(labelled), body(9)) == "9" or unsure.doubts(detail(body(9)))
    assert value(learn_detail(labelled, [body(2), body(6)]), body(9)) == "9"


def test_an_unlabelled_page_with_its_list_in_another_box_is_not_ruled_out():
    def page(names, box):
        items = "".join(
            f"<article class='row'><h3>{name}</h3><b>£{len(name)}</b></article>" for name in names
        )
        return html(f"<div class='{box}'>{items}</div>")

    labels = [{"name": name, "price": f"£{len(name)}"} for name in NAMES[:2]]
    other = page([f"{name} {n}" for name in NAMES for n in "AB"], "older")
    assert len(learn([(page(NAMES, "newer"), labels), (other, None)]).extract(other)) == 12


def test_unlabelled_rows_show_that_a_text_is_cut_short():
    names = [*NAMES[:3], "Gorse Farmhouse by the Old Mill"]
    shown = [name if len(name) < 20 else name[:15] + "..." for name in names]
    pairs = zip(names, shown, strict=True)
    page = html("".join(f"<div class='row'><a title='{a}'>{b}</a><b>£{len(a)}</b></div>" for a, b in pairs))
    wrapper = learn([(page, [{"name": name, "price": f"£{len(name)}"} for name in names[:2]])])
    assert [row["name"] for row in wrapper.extract(page)] == names


def shop(guide=None):
    items = (
        f"<div class='item {'sale' * (n % 2)}'><h3>{name}</h3>{'<i>New</i>' * (n % 3 == 0)}"
        f"<span class='price {'guide' * (n in (guide or ()))}'>£{n * 7 + 5}</span></div>"
        for n, name in enumerate(NAMES)
    )
    return html("".join(items))


@pytest.mark.parametrize("missing", range(1, 6))
def test_a_value_marked_missing_for_no_reason_empties_no_other_and_is_reported(missing):
    labels = [{"name": NAMES[0], "price": "£5"}, {"name": NAMES[missing], "price": None}]
    wrapper = scrapy_nary.train([(shop(), labels)], labels="partial")
    assert [row["price"] for row in wrapper.extract(shop())] == [f"£{n * 7 + 5}" for n in range(6)]
    assert "labelled null, which could not be learnt" in str(wrapper.report)


def test_a_value_marked_missing_empties_those_of_its_class():
    labels = [{"name": NAMES[0], "price": "£5"}, {"name": NAMES[2], "price": None}]
    wrapper = learn([(shop({2, 5}), labels)], labels="partial")
    assert [row["price"] for row in wrapper.extract(shop({2, 5}))] == ["£5", "£12", None, "£26", "£33", None]


def test_a_heading_that_gains_a_badge_is_read_without_it():
    def page(badge):
        return html("".join(f"<article><h3>{it}{badge}</h3><b>{len(it)}</b></article>" for it in NAMES))

    rows = [{"name": name, "size": str(len(name))} for name in NAMES]
    assert learn([(page(""), rows)]).extract(page("<span class='badge'>New</span>")) == rows


def test_a_value_that_opens_a_box_of_records_is_not_the_first_ones_alone():
    slots = {f"{9 + n}:00": [f"Talk {n}{k}" for k in "ab"[: 1 + (n == 3)]] for n in range(7)}
    boxes = (
        f"<div class='slot'><span class='at'>{at}</span>{''.join(f'<h3>{it}</h3>' for it in talks)}</div>"
        for at, talks in slots.items()
    )
    page, rows = html("".join(boxes)), [{"at": at, "talk": it} for at in slots for it in slots[at]]
    assert learn([(page, [rows[0], rows[3], rows[-1]])]).extract(page) == rows


def test_a_second_date_in_a_small_record_is_no_second_record():
    def page(name, *days):
        times = "".join(f"<time>{day} May 2024</time>" for day in days)
        line = f"<div><a href='/'>{name[::-1]}</a>{times}</div>"
        return html(f"<div><div class='css-1x2y3z'>{name}</div>{line}</div>")

    def row(name, day):
        return {"name": name, "by": name[::-1], "day": f"{day} May 2024"}

    wrapper = learn([(page(name, day), [row(name, day)]) for day, name in enumerate(NAMES[:2], 1)])
    assert wrapper.extract(page("Elm Court", 5, 6)) == [row("Elm Court", 5)]


def test_a_place_that_is_not_the_field_in_an_unlabelled_row_is_reported():
    chips = [
        ("2 beds", "1 car"),
        ("3 beds", "2 cars"),
        ("4 beds",),
        ("6 beds", "2 plans"),
        ("1 bed", "1 bath", "3 cars"),
    ]
    cards = (
        f"<article><h3>{name}</h3><p>{''.join(f'<b class=chip>{it}</b>' for it in its)}</p></article>"
        for name, its in zip(NAMES, [*chips, ("5 beds", "4 cars")], strict=True)
    )
    page, cars = html("".join(cards)), ["1 car", "2 cars", None, None, "3 cars", "4 cars"]
    rows = [{"name": name, "parking": it} for name, it in zip(NAMES, cars, strict=True)]
    for row, beds in zip(rows, ["2 beds", "3 beds", "4 beds", "6 beds", "1 bed", "5 beds"], strict=True):
        row["beds"] = beds
    (doubt,) = scrapy_nary.train([(page, [rows[0], rows[1], rows[4]])]).report.doubts
    assert doubt.column == "parking" and doubt.row in (2, 3)
    assert learn([(page, [rows[0], rows[1], rows[3], rows[4]])]).extract(page) == rows


def test_a_note_beside_a_date_is_reported():
    rows = [{"name": name, "day": f"{day} May 2024"} for day, name in enumerate(NAMES, 1)]
    page = html("".join(f"<article><h3>{it['name']}</h3><p>{it['day']}</p></article>" for it in rows))
    page = page.replace("4 May 2024", "4 May 2024 <span>Yesterday</span>")
    (doubt,) = scrapy_nary.train([(page, [rows[0], rows[1], rows[5]])]).report.doubts
    assert (doubt.row, doubt.column) == (3, "day")


def test_rows_of_headers_do_not_sway_the_choice_of_a_route():
    def tables(*groups):
        rows = ("".join(f"<tr><td>{a}</td><td>{b}</td></tr>" for a, b in group) for group in groups)
        return html("".join(f"<table><tr><th>Name</th><th>Price</th></tr>{it}</table>" for it in rows))

    pairs = [("Alder", "£20"), ("Birch", ""), ("Cove", "£85")]
    wrapper = learn([(tables(pairs[:2], pairs[2:]), [{"name": a, "price": b or None} for a, b in pairs])])
    assert wrapper.extract(tables([("Elm", "$5")]), warn=False) == [{"name": "Elm", "price": "$5"}]

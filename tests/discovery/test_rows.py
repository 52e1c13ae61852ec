"""Rows stay right where records differ. Each is read from a page that was not given."""

import pytest

from scrapy_nary import Wrapper, discover
from tests.discovery.test_columns import card_rows, column, rows_of
from tests.discovery.test_layouts import NAMES, TOWNS, page

LAST = range(18, 24)


def town(n):
    return TOWNS[n % 7] if n % 3 != 1 else None


def phone(n):
    return f"0113 496 0{100 + n}" if n % 4 != 2 else None


def lines(*texts):
    return "<br>".join(filter(None, texts))


def listing(record, around="{}"):
    return lambda number: page(around.format("".join(map(record, range(6 * number, 6 * number + 6)))))


def has_column(rows, values):
    return list(values) in [column(rows, name) for name in rows[0]]


@pytest.mark.parametrize(
    "record",
    [
        "<div class=shop><h3>{name}</h3><p>{lines}</p></div>",
        "<p class=shop>{name}<br>{lines}</p>",
    ],
)
def test_a_missing_line_shifts_no_other(record, tmp_path):
    make = listing(lambda n: record.format(name=NAMES[n], lines=lines(town(n), phone(n), f"£{n}.50")))
    discover([make(number) for number in range(3)], tables=1)[0].save(tmp_path / "shops.json")
    rows = Wrapper.load(tmp_path / "shops.json").extract(make(3))
    assert column(rows, "phone") == list(map(phone, LAST))
    assert column(rows, "price") == [f"£{n}.50" for n in LAST]
    assert has_column(rows, map(town, LAST))


def test_lines_are_known_by_their_labels():
    rows = card_rows(lambda n: f"<p>{lines(town(n) and f'Town: {town(n)}', f'Maker: {NAMES[n]} Ltd')}</p>")
    assert column(rows, "town") == list(map(town, LAST))
    assert column(rows, "maker") == [f"{NAMES[n]} Ltd" for n in LAST]


def test_lines_that_nothing_tells_apart_stay_one_text():
    rows = card_rows(
        lambda n: f"<p>{lines(n != 20 and f'{NAMES[n]} House', TOWNS[n % 7], f'{NAMES[n]}shire')}</p>"
    )
    assert {*rows[2].values()} == {"Ulmus lamp", "Ely Ulmusshire", "/p/20"}


def test_loose_lines_of_varying_number_are_one_text_and_none_is_shifted():
    make = listing(lambda n: f"<b>{NAMES[n]}</b><br>{lines(town(n), phone(n), f'£{n}.50')}<hr>")
    for n, row in zip(LAST, rows_of(make), strict=True):
        assert row.pop("text_2") == lines(town(n), phone(n), f"£{n}.50").replace("<br>", " ")
        assert row.pop("text_3") == town(n)
        assert row.items() <= {"text": NAMES[n], "phone": phone(n), "price": f"£{n}.50"}.items()


@pytest.mark.parametrize(
    "last, count",
    [
        ("<td>Total</td><td></td><td>{sum}</td>", 6),
        ("<td>Total:</td><td>All towns</td><td>{sum}</td>", 6),
        ("<td>Total Recall</td><td>Ely</td><td>7</td>", 7),
    ],
)
def test_a_row_of_totals_is_no_record(last, count):
    def make(number):
        total = last.format(sum=sum(range(6 * number, 6 * number + 6)))
        around = f"<table><tr><th>Name</th><th>Town</th><th>Sold</th></tr>{{}}<tr>{total}</tr></table>"
        return listing(lambda n: f"<tr><td>{NAMES[n]}</td><td>{TOWNS[n % 7]}</td><td>{n}</td></tr>", around)(
            number
        )

    assert len(rows_of(make)) == count


def test_a_firm_named_total_is_a_record():
    def row(n):
        return f"<tr><td>{'Total' if n % 6 == 2 else NAMES[n]}</td><td>{TOWNS[n % 7]}</td><td>{n}</td></tr>"

    assert "Total" in rows_of(listing(row, "<table>{}</table>"))[2].values()


@pytest.mark.parametrize(
    "price, value",
    [
        ("${}<sup>99</sup>", "$18.99"),
        ("<i>$</i><b>{}</b><small>99</small>", "$18.99"),
        ("{}<sup>99</sup> €", "18,99 €"),
    ],
)
def test_raised_cents_are_part_of_the_price(price, value):
    rows = card_rows(lambda n: f"<span class=price>{price.format(n)}</span>")
    assert rows[0] == {"title": "Spruce lamp", "price": value, "link": "/p/18"}


@pytest.mark.parametrize(
    "fact",
    [
        "<li><img src='/{0}.svg' alt='{0}'> {1}</li>",
        "<li title='{0}'>{1}</li>",
        "<li><svg class=icon aria-label='{0}'><path d='{0}'/></svg><span>{1}</span></li>",
    ],
)
def test_icons_and_tool_tips_tell_like_siblings_apart(fact):
    rows = card_rows(
        lambda n: f"<ul>{fact.format('beds', n) * (n % 3 != 1)}{fact.format('baths', n + 1)}</ul>"
    )
    assert column(rows, "beds") == ["18", None, "20", "21", None, "23"]
    assert column(rows, "baths") == [str(n + 1) for n in LAST]


def test_a_featured_card_with_other_markup_is_a_row():
    def card(n):
        tag = "h3" if n % 6 else "h2"
        facts = f"<{tag} class=name>{NAMES[n]}</{tag}><i class=town>{TOWNS[n % 7]}</i><b class=price>£{n}</b>"
        if n % 6:
            return f"<div class=item>{facts}</div>"
        return f"<div class='item top'><p><img src=/a.jpg></p><div class=body>{facts}</div></div>"

    assert column(rows_of(listing(card)), "title") == NAMES[18:]


def test_a_name_is_one_column_with_or_without_its_link():
    def maker(n):
        return (
            f"<a class=maker href=/m/{n}>{NAMES[n]} Ltd</a>"
            if n % 2
            else f"<span class=maker>{NAMES[n]} Ltd</span>"
        )

    assert column(card_rows(maker), "maker") == [f"{it} Ltd" for it in NAMES[18:]]


@pytest.mark.parametrize(
    "group, record",
    [
        (
            "<table><thead><tr><th colspan=2>{}</th></tr><tr><th>Name</th><th>£</th></tr></thead>{}</table>",
            "<tr><td>{}</td><td>£{}</td></tr>",
        ),
        ("<li>{}<ul>{}</ul></li>", "<li><a href=/{1}>{0}</a> <b>£{1}</b></li>"),
        ("<h2>{}</h2>{}", "<h3>{}</h3><p>£{}</p>"),
    ],
)
def test_each_record_has_its_own_heading(group, record):
    def some(first):
        return group.format(
            f"Near {NAMES[first]}", "".join(record.format(NAMES[n], n) for n in range(first, first + 3))
        )

    rows = rows_of(lambda number: page(f"<ul>{some(6 * number)}{some(6 * number + 3)}</ul>"))
    assert has_column(rows, ["Near Spruce"] * 3 + ["Near Vine"] * 3)


def test_tracks_share_the_facts_of_their_album():
    def make(number):
        facts = f"<dl><dt>Artist</dt><dd>{TOWNS[number]} Choir</dd><dt>Year</dt><dd>199{number}</dd></dl>"
        tracks = "".join(
            f"<tr><td>{it} {TOWNS[number]}</td><td>{number}:{10 + n}</td></tr>" for n, it in enumerate(NAMES)
        )
        return page(f"{facts}<table><tr><th>Track</th><th>Length</th></tr>{tracks}</table>", NAMES[number])

    rows = discover([make(it) for it in range(3)], records="many")[0].extract(make(3))
    assert rows[0] == {
        "track": "Alder Hull",
        "length": "3:10",
        "page_title": "Damson",
        "artist": "Hull Choir",
        "year": "1993",
    }


def test_a_glossary_is_a_list_and_not_the_facts_of_its_page():
    def make(number):
        entries = (
            f"<dt>{TOWNS[number]} {it}</dt><dd>A {it} that grows near {TOWNS[number]}.</dd>" for it in NAMES
        )
        return page(f"<dl>{''.join(entries)}</dl>", f"Trees of {TOWNS[number]}")

    assert len(rows_of(make)) == len(NAMES)


def test_years_as_headers_are_values():
    def make(number):
        head = "".join(f"<th>{2020 + it}</th>" for it in range(4))
        rows = (
            f"<tr><th>{NAMES[n]}</th>{''.join(f'<td>{n}.{it}</td>' for it in range(4))}</tr>"
            for n in range(6 * number, 6 * number + 6)
        )
        return page(f"<table><tr><th>Tree</th>{head}</tr>{''.join(rows)}</table>")

    assert list(rows_of(make)[1].values()) == ["Spruce", "2021", "18.1"]


@pytest.mark.parametrize("fact", ["<li><b>{}</b> {}</li>", "<li>{}: {}</li>"])
def test_a_label_that_few_records_have_shifts_nothing(fact):
    def facts(n):
        named = {"Town": n % 3 == 0 and TOWNS[n % 7], "Maker": n % 3 == 1 and NAMES[n], "Fee": f"£{n}"}
        return f"<ul>{''.join(fact.format(*it) for it in named.items() if it[1])}</ul>"

    rows = card_rows(facts)
    assert column(rows, "town") == ["Ripon", None, None, "Leeds", None, None]
    assert column(rows, "maker") == [None, "Teak", None, None, "Willow", None]


def test_emoji_tell_like_siblings_apart():
    rows = card_rows(lambda n: f"<p>📍 {TOWNS[n % 7]}</p>" * (n % 3 != 1) + f"<p>👤 {NAMES[n]}</p>")
    assert has_column(rows, (town(n) and f"📍 {town(n)}" for n in LAST))
    assert has_column(rows, (f"👤 {it}" for it in NAMES[18:]))


def test_a_value_that_is_styled_by_what_it_says_is_one_column():
    states = ["Open", "Closed", "Draft"]
    rows = card_rows(lambda n: f"<span class={states[n % 3]}>{states[n % 3]}</span><b>£{n}</b>")
    assert has_column(rows, states * 2)


@pytest.mark.parametrize(
    "inside, value",
    [
        ("<div><i class=day>{n}</i> <i class=month>May</i> <i class=year>20{n:02}</i></div>", "18 May 2018"),
        ("<p>{n} m<sup>2</sup></p>", "18 m2"),
        ("<p>{n}00{note}</p>", "1800"),
        ("""<div style="background-image: url('/i/{n}.jpg')"></div>""", "/i/18.jpg"),
    ],
)
def test_a_value_is_read_whole_and_no_more(inside, value):
    rows = card_rows(lambda n: inside.format(n=n, note="<sup><a href=#notes>[4]</a></sup>" * (n % 3 == 0)))
    assert value in rows[0].values()


def test_facts_that_move_between_two_columns_are_found_by_their_labels():
    def make(n):
        facts = [("Town", TOWNS[n % 7]), ("Maker", NAMES[n + 9]), ("Fee", f"£{n}"), ("Weight", f"{n} kg")]
        items = [
            "<li><span>{}</span><span>{}</span></li>".format(*it) for it in facts[n % 4 :] + facts[: n % 4]
        ]
        return page(f"<ul>{''.join(items[:2])}</ul><ul>{''.join(items[2:])}</ul>", NAMES[n])

    [row] = discover([make(n) for n in range(5)], records="one")[0].extract(make(7))
    assert row == {"title": "Hazel", "town": "Leeds", "maker": "Quince", "fee": "£7", "weight": "7 kg"}


def test_a_table_with_no_header_is_no_cross_table():
    rows = rows_of(
        listing(
            lambda n: f"<tr><td>{NAMES[n]}</td>{''.join(f'<td>{n}{it}</td>' for it in range(4))}</tr>",
            "<table>{}</table>",
        )
    )
    assert list(rows[0].values()) == ["Spruce", "180", "181", "182", "183"]


@pytest.mark.parametrize(
    "head, again",
    [
        ("<td><b>Name</b></td><td><b>Town</b></td><td><b>Maker</b></td>", ""),
        ("<th>Name</th><th>Town</th><th>Maker</th>", "<tr><td>Name</td><td>Town</td><td>Maker</td></tr>"),
    ],
)
def test_a_header_in_plain_cells_is_no_row(head, again):
    def row(n):
        return f"<tr><td>{NAMES[n]}</td><td>{TOWNS[n % 7]}</td><td>{NAMES[n]} Ltd</td></tr>" + again * (
            n % 6 == 2
        )

    assert column(rows_of(listing(row, f"<table><tr>{head}</tr>{{}}</table>")), "name") == NAMES[18:]


@pytest.mark.parametrize(
    "first, record, around",
    [
        ("<th rowspan=3>{}</th>", "<tr>{}<td>{}</td><td>£{}</td></tr>", "<table>{}</table>"),
        ("<h2>{}</h2>", "<li>{}<h3>{}</h3><b>£{}</b></li>", "<ul>{}</ul>"),
    ],
)
def test_a_heading_in_the_first_record_of_a_group_holds_for_all(first, record, around):
    rows = rows_of(
        listing(lambda n: record.format(first.format(f"{n + 1} May") * (n % 3 == 0), NAMES[n], n), around)
    )
    assert has_column(rows, ["19 May"] * 3 + ["22 May"] * 3)


def test_the_same_rows_under_other_names_are_a_rotated_table():
    def make(number):
        kinds = ["Shots", "Corners", "Fouls", "Saves"]
        rows = (
            f"<tr><td>{it}</td><td>{number}{n}</td><td>{n + 1}{number}</td></tr>"
            for n, it in enumerate(kinds)
        )
        head = f"<tr><th></th><th>{NAMES[number]}</th><th>{NAMES[number + 9]}</th></tr>"
        return page(f"<table>{head}{''.join(rows)}</table>")

    assert rows_of(make)[0] == {
        "title": "Damson",
        "shots": "30",
        "corners": "31",
        "fouls": "32",
        "saves": "33",
    }


@pytest.mark.parametrize("line", ["by {} in {} on {} May 2020", "{} · {} · {}00"])
@pytest.mark.parametrize("unlinked", [{19, 20}, {1, 8, 19, 20}])
def test_a_name_in_a_line_need_not_be_a_link(line, unlinked):
    def link(text, n, turn):
        return text if n in unlinked and n % 2 == turn else f"<a href='/{turn}/{text}'>{text}</a>"

    rows = card_rows(
        lambda n: f"<p class=meta>{line.format(link(NAMES[-n], n, 0), link(TOWNS[n % 7], n, 1), n)}</p>"
    )
    assert has_column(rows, [NAMES[-n] for n in LAST])
    assert has_column(rows, [TOWNS[n % 7] for n in LAST])


@pytest.mark.parametrize("gaps", [{19, 20}, {1, 2, 7, 14, 19, 20}])
def test_known_words_keep_like_siblings_in_their_columns(gaps):
    def chips(n):
        texts = [["Oak", "Brass", "Glass"][n % 3], ["Plug", "Battery"][n // 2 % 2], f"{NAMES[-n]} works"]
        return [None if n in gaps and n % 2 == at else it for at, it in enumerate(texts)]

    rows = card_rows(lambda n: "".join(f"<span class=chip>{it}</span>" for it in chips(n) if it))
    assert all(has_column(rows, it) for it in zip(*map(chips, LAST), strict=True))


def test_an_item_with_two_links_is_one_row():
    def item(n):
        return f"<li>(<a href='/log/{n}'>log</a>) <a href='/{n}'>{NAMES[n]} lamp</a> [{90 + n} bytes]</li>"

    assert column(rows_of(listing(item, "<ol>{}</ol>")), "title") == [f"{NAMES[n]} lamp" for n in LAST]


def test_short_links_that_differ_from_page_to_page_are_a_table():
    rows = rows_of(listing(lambda n: f"<li><a href='/{n}'>Act {n}</a></li>", "<ul>{}</ul>"))
    assert column(rows, "title") == [f"Act {n}" for n in LAST]


def test_a_lead_story_needs_neither_the_tag_nor_the_button_of_the_others():
    def story(n):
        parts = f"<h2>{NAMES[n]} lamp</h2><p class=town>{TOWNS[n % 7]}</p><time>{n + 1} May 2020</time>"
        return (
            f"<article>{parts}<a class=more href='/{n}'>Read on</a></article>"
            if n % 6
            else f"<section>{parts}</section>"
        )

    assert column(rows_of(listing(story)), "title") == [f"{NAMES[n]} lamp" for n in LAST]


@pytest.mark.parametrize("between", ["", "<blockquote>Sold in {}.</blockquote>"])
def test_a_story_is_one_text(between):
    def paragraphs(n):
        return [" ".join(f"{NAMES[n + k]} is sold in {town}." for town in TOWNS) for k in (0, 9)]

    rows = rows_of(
        lambda n: page(
            f"<b>£{n}</b><div><p>{f'</p>{between.format(TOWNS[n])}<p>'.join(paragraphs(n))}</p></div>",
            NAMES[n],
        )
    )
    assert (" Sold in Hull. " if between else " ").join(paragraphs(3)) in rows[0].values()

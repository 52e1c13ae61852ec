"""Records that differ from their like are rows too, and their values share the others' columns."""

import pytest
from scrapy.http import HtmlResponse

from scrapy_nary import discover
from scrapy_nary.discovery.obstacles import why_no_table
from scrapy_nary.discovery.paging.next_link import find_next
from scrapy_nary.page.document import parse
from tests.discovery.test_columns import card_rows, column, rows_of
from tests.discovery.test_layouts import NAMES, TOWNS, page
from tests.discovery.test_rows import LAST, has_column, listing

LAST_NAMES = [f"{NAMES[n]} lamp" for n in LAST]
DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"]


def only_page(body):
    return discover(page(body), tables=1)[0].extract(page(body))


def card(n, more="", heading="h3"):
    return (
        f'<div class="card {more}"><{heading}><a href="/p/{n}">{NAMES[n]} lamp</a></{heading}>'
        f'<p class="town">{TOWNS[n % 7]}</p><b class="price">£{20 + n}</b></div>'
    )


def test_cards_on_sale_are_rows_among_the_others():
    def amount(value):
        return f"<span class=amount><bdi><span class=sign>£</span>{value}</bdi></span>"

    def record(n):
        flag, price = "", amount(20 + n)
        if n % 3 == 1:
            flag = "<span class=flash>Sale!</span>"
            price = f"<del>{amount(50 + n)}</del><span class=sr-only>Was: £{50 + n}.</span><ins>{price}</ins>"
        return (
            f'<li class="item {"reduced" * bool(flag)} in-{TOWNS[n % 7]}"><a href="/p/{n}">{flag}'
            f'<img src="/{n}.jpg"><h2>{NAMES[n]} lamp</h2><span class=price>{price}</span></a></li>'
        )

    rows = rows_of(listing(record, "<ul>{}</ul>"))
    assert column(rows, "title") == LAST_NAMES
    assert has_column(rows, (f"£{20 + n}" for n in LAST))
    assert column(rows, "old_price") == [f"£{50 + n}" if n % 3 == 1 else None for n in LAST]


@pytest.mark.parametrize(
    ("plain", "reduced"),
    [
        ("{now}", "<del>{old}</del> {now}"),
        ("{now}", "<span class=price-new>{now}</span> <span class=price-old>{old}</span>"),
        ("<span class=plain>{now}</span>", "<s>{old}</s> <strong class=offer>{now}</strong>"),
    ],
)
def test_a_reduced_price_is_in_the_column_of_the_others(plain, reduced):
    def price(n):
        return (reduced if n % 3 == 1 else plain).format(now=f"£{20 + n}", old=f"£{50 + n}")

    rows = card_rows(lambda n: f"<p class=price>{price(n)}</p>")
    assert has_column(rows, (f"£{20 + n}" for n in LAST))
    assert column(rows, "old_price") == [f"£{50 + n}" if n % 3 == 1 else None for n in LAST]


def test_a_featured_card_above_the_list_is_a_row():
    others = "".join(map(card, range(1, 7)))
    rows = only_page(f"<div class=hero>{card(0, 'lead', 'h2')}</div><section>{others}</section>")
    assert column(rows, "title") == [f"{it} lamp" for it in NAMES[:7]]


def test_a_card_in_a_further_wrapper_is_a_row_and_no_heading():
    def record(n):
        gallery = f"<div class=photos><img src=/a{n}.jpg><img src=/b{n}.jpg></div>"
        return (
            f"<li><div class=premium>{gallery}{card(n)}</div></li>" if n % 3 == 0 else f"<li>{card(n)}</li>"
        )

    rows = rows_of(listing(record, "<ul>{}</ul>"))
    assert column(rows, "title") == LAST_NAMES
    assert [it for it in rows[0] if "image" not in it] == ["title", "town", "price", "link"]


def test_narrow_records_in_groups_are_not_the_facts_of_the_groups():
    def job(n):
        return f'<div class=job><a href="/j/{n}">{NAMES[n]} keeper</a><i class=town>{TOWNS[n % 3]}</i></div>'

    teams = {"Sales": range(5), "Design": range(5, 7), "Law": range(7, 8), "Works": range(8, 12)}
    rows = only_page(
        "".join(
            f"<section><h3>{team}</h3>{''.join(map(job, jobs))}</section>" for team, jobs in teams.items()
        )
    )
    assert [(it["group"], it["title"], it["town"]) for it in rows] == [
        (team, f"{NAMES[n]} keeper", TOWNS[n % 3]) for team, jobs in teams.items() for n in jobs
    ]


def test_a_match_that_is_only_its_two_sides_is_one_row():
    def side(n):
        return f"<div class=team><b class=name>{NAMES[n % 24]} {n}</b><i class=score>{n % 5}</i></div>"

    rows = rows_of(listing(lambda n: f'<a class=match href="/m/{n}">{side(n)}{side(n + 31)}</a>'))
    assert column(rows, "link") == [f"/m/{n}" for n in LAST]


def timetable(heads, cell):
    rows = "".join(
        f"<tr><td>{9 + hour}:00" + "".join(f"<td>{cell(hour, at)}" for at in range(len(heads)))
        for hour in range(6)
    )
    return only_page(f"<table><tr><th>{''.join(f'<th>{it}' for it in heads)}{rows}</table>")


def test_a_timetable_has_a_row_for_each_lesson():
    rows = timetable(DAYS, lambda hour, day: TOWNS[(hour + 2 * day) % 7] * (hour != day))
    assert len(rows) == 25
    assert list(rows[0].values()) == ["9:00", "Tuesday", "Bath"]


def test_a_list_by_time_keeps_its_rows():
    assert len(timetable(["From", "To", "Via"], lambda hour, at: TOWNS[(hour + at) % 7])) == 6


def test_a_column_with_a_header_stays_with_one_value_or_one_figure():
    rows = "".join(f"<tr><td>{NAMES[n]}<td>6<td>{3 * n}<td>{'Relegated' * (n == 5)}" for n in range(6))
    found = only_page(f"<table><tr><th>Team<th>Played<th>Points<th>Note{rows}</table>")
    assert found[5] == {"team": "Fir", "played": "6", "points": "15", "note": "Relegated"}


def test_the_paragraphs_of_an_article_are_one_whole_text():
    def paragraphs(n):
        return [f"The {NAMES[n + at]} lamp was made in {TOWNS[at]} for {n} years." for at in range(2 + n)]

    def make(n):
        facts = f"<dl><dt>Town<dd>{TOWNS[n]}<dt>Price<dd>£{n}5</dl>"
        return page(facts + "".join(f"<p>{it}</p>" for it in paragraphs(n)), f"{NAMES[n]} lamp")

    wrapper = discover([make(n) for n in range(5)], records="one")[0]
    assert " ".join(paragraphs(5)) in wrapper.extract(make(5))[0].values()


def test_a_listing_of_files_has_their_links_times_and_sizes():
    lines = (
        f'<a href="{NAMES[n]}.zip">{NAMES[n]}.zip</a>  1{n}-Mar-2026 10:2{n}  {n + 1}K\n' for n in range(6)
    )
    row = only_page(f"<pre>{''.join(lines)}</pre>")[1]
    assert [row[it] for it in ("title", "link", "size")] == ["Birch.zip", "Birch.zip", "2K"]
    assert "11-Mar-2026 10:21" in row.values()


def test_a_few_files_are_no_menu():
    files = "".join(f'<li><a href="{n}.csv">{n}.csv</a></li>' for n in range(4))
    assert len(only_page(f"<ul>{files}</ul>")) == 4


def test_a_page_of_placeholders_needs_a_browser():
    body = "<p>" + "We sell lamps. " * 20 + "</p><div class=skeleton></div><script src=a.js></script>"
    assert "--render" in why_no_table(parse(page(body)), can_render=True)


def test_links_are_no_labels_of_what_stands_beside_them():
    def inside(n):
        tags = "".join(f'<li><a href="/t/{it}">{it}</a></li>' for it in TOWNS[: 2 + n % 3])
        return (
            f'<div><p class=intro>{NAMES[n]} wood, oiled.</p><p><a href="/p/{n}">Read more</a></p></div>'
            f'<div><a href="#">Share</a><ul>{tags}</ul></div>'
        )

    assert list(card_rows(inside)[0]) == ["title", "intro", "tags", "link"]


def test_a_number_before_the_file_type_is_a_page_number():
    def next_of(url, link):
        return find_next(parse(HtmlResponse(url, body=page(f'<a href="{link}">›</a>'), encoding="utf-8")))

    assert next_of("http://shop.example/index.html", "index2.html").url == "http://shop.example/index2.html"
    assert next_of("http://shop.example/index.html", "help2.html") is None


def test_a_heading_in_the_row_of_headers_does_not_name_the_first_column():
    def block(heading, numbers):
        rows = "".join(
            f"<div class=row><div class=name><a href=/t/{n}>{NAMES[n]} lamp</a></div>"
            f"<div class=count>{n + 3}</div><div class=count>{90 + 7 * n}</div></div>"
            for n in numbers
        )
        head = f"<div class=row><div><h3>{heading}</h3></div><div>Replies</div><div>Views</div></div>"
        return f"<div class=card><div class=top>{head}</div><div class=rest>{rows}</div></div>"

    rows = only_page(block("Notices", range(3)) + block("Threads", range(3, 10)))
    assert [(it.get("title"), it["views"]) for it in rows] == [
        (f"{NAMES[n]} lamp", str(90 + 7 * n)) for n in range(10)
    ]


def test_like_values_of_longer_and_shorter_fact_boxes_are_paired_by_their_icons():
    def fact(outline, text):
        return f'<li><div class=line><svg><path d="{outline}"/></svg><span class=fact>{text}</span></div>'

    def post(n):
        town = fact("M2 2", f"in <a href=/t/{n}>{TOWNS[n % 7]}</a>") * bool(n % 3)
        facts = fact("M1 1", f"May {n + 1}, 2024") + town + fact("M3 3", f"{n + 2} min read")
        box = f"<ul class=meta><li><div class=name>Metadata</div><nav><ul>{facts}</ul></nav></ul>"
        back = "<div class=back><a href=/><span>Back to index</span></a></div>"
        return page(f"<div>{back}{box}</div><article><h1>{NAMES[n]} lamp</h1></article>")

    pages = [post(n) for n in range(9)]
    wrapper = discover(pages, tables=1, records="one")[0]
    rows = [wrapper.extract(it)[0] for it in pages]
    assert [f"{n + 2} min read" for n in range(9)] in [[row[it] for row in rows] for it in rows[0]]


def test_a_label_with_the_number_of_its_record_makes_no_column_for_each_page():
    def change(n):
        heading = f"<h3>changeset {n + 10}:<a href=/rev/{n}>{n * 7919 + 10000}ab</a> <span>draft</span></h3>"
        return page(f"<div><h2>Log</h2>{heading}<p class=about>{NAMES[n]} lamp</p></div>")

    pages = [change(n) for n in range(8)]
    wrapper = discover(pages, tables=1, records="one")[0]
    rows = [wrapper.extract(it)[0] for it in pages]
    assert [f"{n * 7919 + 10000}ab" for n in range(8)] in [[row[it] for row in rows] for it in rows[0]]
    assert all(all(row.values()) for row in rows)

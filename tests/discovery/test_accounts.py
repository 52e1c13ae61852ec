"""Whatever the pages have is in the table, or is named."""

import json

import pytest

import scrapy_nary
from scrapy_nary.alignment.records import RecordFinder
from scrapy_nary.discovery.accounts import unread_fields
from scrapy_nary.discovery.columns import choose_columns
from scrapy_nary.discovery.discoverer import proposals
from scrapy_nary.discovery.ranking import ranked_tables
from scrapy_nary.learning.writer import KnownRecord, KnownValue, RuleWriter
from scrapy_nary.page.document import parse
from scrapy_nary.page.index import PageIndex
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.extraction import run
from tests.discovery.test_layouts import NAMES, TOWNS, page


def found(*bodies):
    return proposals([parse(page(it)) for it in bodies])[0]


def cards(inside, count=12):
    return "".join(
        f"<div class=card><h2><a href='/p/{n}'>{NAMES[n]} lamp</a></h2><b>£{n}.50</b>{inside(n)}</div>"
        for n in range(count)
    )


def table(headers, row, numbers=range(8)):
    rows = ("".join(f"<td>{it}</td>" for it in row(n)) for n in numbers)
    return f"<table><tr><th>{'</th><th>'.join(headers)}</th></tr><tr>{'</tr><tr>'.join(rows)}</tr></table>"


def test_a_plain_table_has_nothing_to_account_for():
    proposal = found(table(["Name", "Town"], lambda n: [f"<a href='/{n}'>{NAMES[n]}</a>", TOWNS[n % 7]]))
    assert (proposal.left_out, proposal.skipped, proposal.inexact, proposal.doubts) == ([], [], {}, [])


def test_fields_past_the_widest_table_are_named():
    names = [one + other.lower() for one in NAMES[:7] for other in TOWNS]
    proposal = found(
        cards(lambda n: "".join(f"<i class={it}>{100 * k + n}</i>" for k, it in enumerate(names)), 4)
    )
    named = [*proposal.wrapper.columns, *(it.name for it in proposal.left_out)]
    assert proposal.left_out and sorted(named) == sorted(["title", "price", "link", *map(str.lower, names)])


def test_a_column_with_a_header_stays_whatever_it_holds():
    headers = [f"{one} {other}" for one in NAMES[:15] for other in TOWNS[:3]]
    body = table(
        ["Name", "Sold", "Note", *headers],
        lambda n: [
            NAMES[n],
            "✓" * (n % 2),
            "–",
            *(f"<b>{50 * n + k}</b><p>{TOWNS[k * n % 7]}</p>" for k in range(45)),
        ],
        range(4),
    )
    row = found(body).wrapper.extract(page(body))[1]
    assert (row["sold"], row["note"], row["olive_bath"]) == ("✓", "–", "94")
    assert {it.lower().replace(" ", "_") for it in headers} <= row.keys()


def test_siblings_that_are_no_rows_are_counted():
    advert = "<div class=card><h2><a href='https://ads.example/'>Fast loans</a></h2><i>Sponsored</i></div>"
    odd = "<div class=feature><p>Walnut lamp</p><p>Ask for a price</p></div>"
    skipped = found(cards(lambda n: f"<p>{TOWNS[n % 7]}</p>") + advert + odd).skipped
    assert {(it.reason, it.count, it.is_sure) for it in skipped} == {
        ("advert", 1, True),
        ("unlike record", 1, False),
    }


def test_a_row_that_alone_leads_to_another_site_is_a_doubt_and_with_a_mark_an_advert():
    body = cards(lambda n: "").replace("'/p/3'", "'https://ads.example/3'")
    assert found(body).doubts == [
        "adverts may be among the rows: unlike the rest, 1 row led to another site, "
        f"such as “{NAMES[3]} lamp £3.50”"
    ]
    marked = found(body.replace("example/3'", "example/3' rel='nofollow sponsored'"))
    assert marked.doubts == [f"no rule keeps 1 advert out of the rows, such as “{NAMES[3]} lamp £3.50”"]


@pytest.mark.parametrize(("sheet", "count"), [("{}", 1), ("@media print {{ b {{top: 0}} {} }}", 0)])
def test_text_that_a_style_sheet_hides_is_a_doubt(sheet, count):
    style = f"<style>{sheet.format('.k7 {color: red; display: none}')}</style>"
    doubts = found(
        style + cards(lambda n: "").replace("card><h2><a href='/p/3", "'card k7'><h2><a href='/p/3")
    ).doubts
    assert [it.endswith(f"hides, such as “{NAMES[3]} lamp £3.50”") for it in doubts] == [True] * count


def test_the_first_words_of_like_descriptions_are_no_label():
    proposal = found(
        cards(lambda n: f"<p>A small lamp from {NAMES[n]}</p>".replace("lamp", ("jug", "pot")[n % 2]))
    )
    assert f"A small jug from {NAMES[0]}" in proposal.first_row().values()


def test_a_wide_row_that_no_record_takes_is_counted():
    body = table(["Name", "Town"], lambda n: [NAMES[n], TOWNS[n % 7]])
    body = body.replace("</table>", "<tr><td colspan=2>Walnut is sold out</td></tr></table>")
    assert [it[:3] for it in found(body).skipped] == [("wide row", 1, "Walnut is sold out")]


def test_a_total_is_counted():
    body = table(
        ["Name", "Town", "Sold"], lambda n: [NAMES[n], TOWNS[n], n] if n < 6 else ["Total", "", 15], range(7)
    )
    assert [it[:3] for it in found(body).skipped] == [("total", 1, "Total 15")]


def test_the_further_items_of_a_list_in_a_record_are_not_lost():
    proposal = found(
        cards(lambda n: "".join(f"<a class=tag href='/t/{it}'>{it}</a>" for it in NAMES[n : n + 1 + n % 6]))
    )
    row = proposal.wrapper.extract(
        page(cards(lambda n: "<a class=tag href=/t/Fir>Fir</a><a class=tag href=/t/Yew>Yew</a>"))
    )[0]
    assert ["Fir", "Yew"] in row.values() or any(it.field.first.parts for it in proposal.left_out)


def test_a_gap_among_siblings_that_nothing_tells_apart_is_reported():
    proposal = found(
        cards(lambda n: f"<i>{NAMES[-n]} road</i>" * (n % 6 != 1) + f"<i>{NAMES[n + 3]} house</i>")
    )
    assert list(proposal.inexact.values()) == [2]


def test_a_column_that_no_rule_cuts_has_its_whole_cells():
    def cell(n):
        words = [f"<i>{it}</i>" for it in TOWNS]
        return " ".join(words[: n % 5]) + f" <i>{NAMES[n]}</i> " + " ".join(words[n % 3 :])

    view = View(parse(table(["Number", "Names"], lambda n: [n, cell(n)])))
    records = [
        KnownRecord(row, {"name": KnownValue(NAMES[n], row[1][n % 5])})
        for n, row in enumerate(view.document.root.xpath("//tr[td]"))
    ]
    writer = RuleWriter({view: records})
    writer.take_cells("name")
    assert run([writer.cascade(["name"])], view)[1].hits[0].value == f"Leeds Birch {' '.join(TOWNS[1:])}"


def test_siblings_too_many_to_line_up_are_named_as_a_list():
    names = [one + other.lower() for one in NAMES for other in TOWNS][:85]
    body = cards(lambda n: "".join(f"<i class={it}>{100 * k + n}</i>" for k, it in enumerate(names)), 20)
    table = next(iter(ranked_tables(RecordFinder([PageIndex(View(parse(page(body))))]), "auto")))
    assert any(it.first.value.endswith("8300 8400") for it in unread_fields(table, choose_columns(table)))


def test_an_empty_column_with_a_header_waits_for_its_values():
    def body(note):
        return table(["Name", "Note", "Town"], lambda n: [NAMES[n], note * (n == 1), TOWNS[n % 7]])

    proposal = found(body(""))
    assert (proposal.wrapper.columns, proposal.inexact) == (["name", "note", "town"], {})
    rows = proposal.wrapper.extract(page(body("late")), warn=False)
    assert [it["note"] for it in rows[:3]] == [None, "late", None]


def test_a_lead_story_without_the_boxes_of_the_others_has_all_its_values():
    def story(n, box="{}"):
        tags = f"<p>tags: <a href=/t/{n}>{TOWNS[n % 7]}</a></p>" * (n % 3 == 2)
        facts = f"<abbr class=day>Published: {n + 1} May 2020</abbr><address>{NAMES[-n]}</address>{tags}"
        body = box.format(f"<footer class=info>{facts}</footer><p>{NAMES[n]} woods are {n} miles away.</p>")
        return f"<article><h2><a href=/{n}>{NAMES[n]} walk</a></h2>{body}</article>"

    others = "".join(f"<li>{story(n, '<div class=content>{}</div>')}</li>" for n in range(1, 9))
    proposal = found(body := f"<section>{story(0)}</section><ol>{others}</ol>")
    assert "Alder woods are 0 miles away." in proposal.wrapper.extract(page(body))[0].values()
    assert (proposal.left_out, proposal.inexact) == ([], {})


@pytest.mark.parametrize("line", ["By {} in {}", "{} | {} | news", "{}, {}"])
@pytest.mark.parametrize("is_seen", [True, False])
def test_a_name_that_is_no_link_shifts_no_address(line, is_seen):
    def body(has_gaps):
        def name(text, is_plain):
            return text if has_gaps and is_plain else f"<a href=/{text}>{text}</a>"

        return cards(
            lambda n: f"<p>{line.format(name(NAMES[-n], n % 4 == 1), name(TOWNS[n % 7], n % 4 == 2))}</p>"
        )

    rows = found(body(is_seen)).wrapper.extract(page(body(True)), warn=False)[:3]
    columns = [[row[it] for row in rows] for it in rows[0]]
    assert ["/Alder", None, "/Willow"] in columns and ["/Leeds", "/York", None] in columns


def test_a_column_is_not_given_again_with_its_label():
    def inside(n):
        name = NAMES[-n] if n % 4 == 1 else f"<a href=/u/{n}>{NAMES[-n]}</a>"
        return f"<p class=meta>By {name} in <a href=/c/{n % 7}>{TOWNS[n % 7]}</a></p>"

    body = cards(inside)
    values = found(body).wrapper.extract(page(body))[0].values()
    assert sum(it.endswith("Alder in Leeds") for it in values) == 1


@pytest.mark.parametrize(
    "record",
    [
        "<tr><td>{name}<td>£{n}.50<tr><td>{town}<td>£{n}.20",
        "<tr><td>{n}<td>{name}<td>£{n}.50<tr><td><td>{name} Ltd<td>£{n}.20",
        "<p class=r><b>{name}</b><i>£{n}.50</i></p><p class=r><b>{name} Ltd</b><i>{n} May 2020</i></p>",
    ],
)
def test_like_siblings_that_take_turns_are_a_doubt(record):
    body = "".join(record.format(n=n + 1, name=NAMES[n], town=TOWNS[n % 3]) for n in range(9))
    [doubt] = found(f"<table>{body}</table>" if "<tr>" in body else body).doubts
    assert doubt.startswith("the rows come in pairs")


def test_an_unmarked_row_that_is_unlike_the_rest_or_on_every_page_is_a_doubt():
    def body(start, link, price):
        rows = [[f"<a href=/p/{n}>{NAMES[n]}</a>", TOWNS[n % 4], f"£{n}"] for n in range(start, start + 7)]
        rows[3] = [f"<a href={link}>Gift card</a>", "Online", price]
        return table(["Name", "Town", "Price"], rows.__getitem__, range(7))

    assert "1 row had another sort of link" in found(body(0, "/go/gifts", "Click")).doubts[0]
    assert "2 rows stood on every page" in found(*(body(n, "/p/99", "£9") for n in (0, 7))).doubts[0]
    assert found(body(0, "/p/99", "Sold out")).doubts == []


def test_a_lead_story_with_nothing_in_common_but_its_link_is_counted():
    lead = "<section><h1><a href=/p/77>Big lamp</a></h1><span>Ely</span></section>"
    skipped = found(f"{lead}<div>{cards(lambda n: '')}</div>").skipped
    assert [it[:3] for it in skipped] == [("unlike record", 1, "Big lamp")]


def test_a_heading_in_the_markup_of_the_records_is_no_row():
    head = "<div class=head><a href='/p/{}'>{}</a></div>"
    rest = "<div class=by><i>{}</i><b>£{}.50</b></div><div class=note>Made of {} wood</div>"

    def body(start):
        numbers = range(start, start + 8)
        lamps = (head.format(n, NAMES[n]) + rest.format(TOWNS[n % 7], n, NAMES[-n]) for n in numbers)
        return head.format("all", "Lamps") + "".join(lamps)

    proposal = found(body(0), body(8))
    assert len(proposal.wrapper.extract(page(body(16)))) == 8
    assert ([it[:3] for it in proposal.skipped], proposal.doubts) == ([("heading", 2, "Lamps")], [])


def test_a_sheet_of_facts_has_its_blank_and_icon_values_and_none_of_its_template():
    def sheet(n):
        facts = {
            "Name": NAMES[n],
            "Price": f"£{n}.50",
            "Stocked": f"<i class={('yes', 'no')[n % 2]}></i>",
            "Recall": f"R-{n}" * (n > 17),
        }
        rows = "".join(f"<tr><td>{name}</td><td>{it}</td></tr>" for name, it in facts.items())
        return page(
            f"<table><thead><tr><th>Field</th><th>Value</th></tr></thead>{rows}</table>"
            '<script type="application/json">{"copy": "Copy to clipboard"}</script>'
        )

    wrapper = proposals([parse(sheet(n)) for n in range(20)], "one")[0].wrapper
    [row] = wrapper.extract(sheet(20))
    assert row.items() >= {"name": NAMES[20], "price": "£20.50", "stocked": "yes", "recall": "R-20"}.items()
    assert not {"Value", "Copy to clipboard"} & {*row.values()}


def test_the_keys_of_a_script_name_columns_as_they_are_spelt():
    lamps = json.dumps([{"Full name": NAMES[n], "unit.price": 3 * n, "Größe": n + 7} for n in range(9)])
    wrapper = found(f'<script type="application/json">{lamps}</script>').wrapper
    assert wrapper.columns == ["full_name", "unit_price", "größe"]


def test_values_that_the_page_cuts_at_one_width_are_named():
    def file(n):
        name = f"{TOWNS[n % len(TOWNS)]}-{n}" + "-annual-report-and-accounts" * (n % 4 == 0)
        return f"<i>{name if len(name) < 24 else name[:20] + '..&gt;'}</i>"

    (doubt,) = found(cards(file)).doubts
    assert doubt.startswith("the page itself cuts 3 values short")
    assert not found(cards(lambda n: f"<p>All about the {NAMES[n]} lamp and its…</p>")).doubts


def test_an_example_that_only_a_form_has_gives_no_table():
    form = "<form><select><option>nothing</option></select></form>"
    pages = [page(form + cards(lambda n, day=day: f"<i>Day {day + n}</i>")) for day in (1, 20)]
    with pytest.warns(UserWarning, match="no rule gives the column 'title'"):
        assert not scrapy_nary.discover(pages, example={"title": "nothing"})

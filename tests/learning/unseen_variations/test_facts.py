"""Labelled facts, and texts of several parts, in forms that the two training pages do not have."""

from random import Random

import pytest

from tests.learning.harness import (
    assert_extracts,
    assert_survives,
    learn,
    maybe,
    only,
    products,
    sometimes,
    three,
)
from tests.learning.layouts import html, phrase

pytestmark = pytest.mark.filterwarnings("ignore::scrapy_nary.DriftWarning")

FACTS = {
    "terms": ("<dl>{}</dl>", "<dt>{}</dt><dd>{}</dd>"),
    "table": ("<table>{}</table>", "<tr><th>{}</th><td>{}</td></tr>"),
    "bold": ("<div>{}</div>", "<b>{}:</b> {}<br>"),
    "paragraphs": ("<div>{}</div>", "<p>{}: {}</p>"),
    "lines": ("<p>{}</p>", "{}: {}<br>"),
    "headings": ("<div>{}</div>", "<div><h4>{}</h4>{}</div>"),
    "boxes": ("<div>{}</div>", "<div><span class='key'>{}</span><div><ul><li>{}</li></ul></div></div>"),
}


def link(text):
    return f"<a href='/who/{len(text)}'>{text}</a>"


def film(layout, title, *facts):
    outer, each = FACTS[layout]
    return html(f"<h1>{title}</h1>" + outer.format("".join(each.format(*it) for it in facts)))


def films(layout, form, label="Director"):
    def example(title, country, who, genre, parts):
        facts = [("Country", form(country)), (label, form(who)), ("Genre", form(genre)), ("Episodes", parts)]
        return film(layout, title, *facts), [{"title": title, "by": who, "parts": parts}]

    return learn(
        [example("Alpha", "Peru", "Ann Lee", "Drama", "12"), example("Beta", "Chile", "Bo Kim", "War", "26")]
    )


@pytest.mark.parametrize("form", [str, link])
@pytest.mark.parametrize("layout", FACTS)
def test_a_label_may_change_its_number_and_a_blank_value_takes_no_other(layout, form):
    wrapper, genre = films(layout, form), ("Genre", form("Sport"))

    def values(*facts):
        (row,) = wrapper.extract(film(layout, "Gamma", *facts))
        return row["by"], row["parts"]

    assert values(("Directors", form("Cy Wu")), genre, ("Episode", "1")) == ("Cy Wu", "1")
    assert values(("Director", ""), genre, ("Episodes", "7")) == (None, "7")
    assert values(("Director of photography", form("Ed Poe")), genre, ("Episodes", "7")) == (None, "7")
    assert values(("Director", form("Cy Wu")), genre, ("Votes", "91")) == ("Cy Wu", None)
    facts = ("Seasons", "2"), ("Director", form("Cy Wu")), ("Episodes", "7"), ("Votes", "91")
    assert values(*facts) == ("Cy Wu", "7")


@pytest.mark.parametrize(
    ("one", "several"), [("Autor", "Autoren"), ("Страна", "Страны"), ("Company", "Companies")]
)
def test_plurals_of_other_kinds(one, several):
    page = film("terms", "Gamma", (several, "Cy Wu, Di Fox"), ("Episodes", "7"))
    assert films("terms", str, one).extract(page)[0]["by"] == "Cy Wu, Di Fox"


@pytest.mark.parametrize("layout", FACTS)
def test_labels_in_both_numbers_are_one_field(layout):
    def example(title, label, *names):
        page = film(
            layout,
            title,
            ("Country", link(title[::-1])),
            (label, ", ".join(map(link, names))),
            ("Parts", "7"),
        )
        return page, [{"title": title, "by": ", ".join(names)}]

    wrapper = learn(
        [example("Alpha", "Director", "Ann Lee"), example("Beta", "Directors", "Bo Kim", "Al Ng")]
    )
    page = film(
        layout, "Gamma", ("Studio", link("Acme")), ("Genre", link("War")), ("Director", link("Cy Wu"))
    )
    assert wrapper.extract(page) == [{"title": "Gamma", "by": "Cy Wu"}]


@pytest.mark.parametrize(
    "each",
    [
        "<div><div class='key'>{} <span class='tip'>?</span></div><div class='value'>{}</div></div>",
        "<div><i class='icon' title='{}'></i> {}</div>",
        "<div><span class='key'>{}:</span> <img src='/flag.png'> {}</div>",
    ],
)
def test_a_field_is_known_by_how_its_box_opens_wherever_it_stands(each):
    def example(title, **facts):
        page = html(f"<h1>{title}</h1><div>{''.join(each.format(*it) for it in facts.items())}</div>")
        return page, [{"title": title, "by": facts.get("Regie")}]

    wrapper = learn(
        [example("Alpha", Land="Peru", Regie="Ann Lee"), example("Beta", Land="Chile", Regie="Bo Kim")]
    )
    assert_extracts(
        wrapper, [example("Gamma", Regie="Cy Wu", Land="Spain"), example("Delta", Land="Cuba", Art="War")]
    )


def test_a_number_is_cut_by_its_unit_and_words_in_its_place_are_none():
    def page(*texts):
        return html(
            "".join(f"<p><b>Lamp {n}</b> <span class='cost'>{it}</span></p>" for n, it in enumerate(texts))
        )

    prices = ["12,90", "45,00", "8,50"]
    rows = [{"name": f"Lamp {n}", "price": it} for n, it in enumerate(prices)]
    later = page("ab 9,90 €", "3,50 € / kg", "Preis auf Anfrage", "10-20 €", "1.299,00 €")
    found = learn([(page(*(f"{it} €" for it in prices)), rows)]).extract(later)
    assert [it["price"] for it in found] == ["9,90", "3,50", None, "10-20", "1.299,00"]


@pytest.mark.parametrize("second", [link("Di Fox"), "Di Fox"])
def test_a_second_value_under_a_label_is_a_doubt(second):
    wrapper = films("bold", link)
    one, two = (
        film("bold", "Gamma", ("Director", link("Cy Wu") + more), ("Episodes", "7"))
        for more in ("", f", {second}")
    )
    assert wrapper.doubts(one) == []
    assert [it.reason for it in wrapper.doubts(two)] == ["'by' could also be \"Di Fox\""]


def a_count_is_known_by_the_word_after_it(rng, later):
    row = {"name": phrase(rng), "followers": sometimes(rng, later, None, str(rng.randint(2, 99)))}
    counts = [(sometimes(rng, later, None, rng.randint(2, 9)), "posts"), (row["followers"], "followers")]
    items = (f"<li><b>{n}</b> {word}</li>" for n, word in [*counts, (rng.randint(2, 99), "following")] if n)
    return html(f"<h1>{row['name']}</h1><ul>{''.join(items)}</ul>"), [row]


def a_byline_with_no_link(rng, later):
    row = {"name": phrase(rng), "by": phrase(rng)}
    who = row["by"] if later else f"<a rel='author' href='/who'>{row['by']}</a>"
    return html(f"<h1>{row['name']}</h1><div class='byline'>By {who}</div>"), [row]


def a_section_that_gains_a_list(rng, later):
    parts = [phrase(rng, 30, 40), *(phrase(rng, 5, 9) for _ in range(2 * later))]
    row, items = (
        {"name": phrase(rng), "about": " ".join(parts)},
        "".join(f"<li>{it}</li>" for it in parts[1:]),
    )
    about = f"<h3>The work</h3><p>{parts[0]}</p>" + f"<ul>{items}</ul>" * later
    return html(f"<h1>{row['name']}</h1><div>{about}<h3>Pay</h3><p>{phrase(rng, 30, 40)}</p></div>"), [row]


def a_fact_that_gains_a_footnote(rng, later):
    row, mark = {"name": phrase(rng), "born": phrase(rng)}, "<sup class='ref'><a href='#note'>[1]</a></sup>"
    facts = f"<tr><th>Born</th><td>{row['born']}{mark * later}</td></tr>"
    return html(f"<h1>{row['name']}</h1><table>{facts}</table><p>{phrase(rng, 9, 12)}{mark}</p>"), [row]


def reviewed(rng, later):
    rows = products(rng, "name", "price")
    for row in rows:
        row |= {"by": phrase(rng), "reviews": str(rng.randint(2, 400))}
        row |= sometimes(rng, later, {rng.choice(["by", "reviews", "price"]): None}, {})
    return rows


def meta_lines(rows):
    def line(row):
        return " · ".join(
            filter(None, [row["by"], row["reviews"] and f"{row['reviews']} reviews", row["price"]])
        )

    items = (f"<li><h3>{it['name']}</h3><div class='meta'>{line(it)}</div></li>" for it in rows)
    return html(f"<ul>{''.join(items)}</ul>")


def a_line_that_lacks_a_part(rng, later):
    rows = reviewed(rng, later)
    return meta_lines(rows), rows


def a_flat_list_with_a_second_link_in_a_record(rng, later):
    rows = [row | {"by": phrase(rng)} for row in products(rng, "name", "price")]
    records = (
        f"<h3>{link(it['name'])}</h3><p><b>Author:</b> {sometimes(rng, later, link(it['by']), it['by'])}</p>"
        f"<p><b>Price:</b> {it['price']}</p>"
        for it in rows
    )
    return html(f"<div class='post'>{''.join(records)}</div>"), rows


def messages_with_no_text_that_no_label_shows(rng, later):
    rows, messages = [], ""
    for turn in range(5):
        who = phrase(rng)
        for number in range(3):
            text = None if 0 < turn < 4 and number == 1 else phrase(rng, 5, 9)
            rows.append({"who": who, "time": f"1{turn}:{rng.randint(10, 59)}", "text": text})
            name = f"<div class='name'>{who}</div>" * (not number)
            body = f"<div class='text'>{text}</div>" if text else "<div class='media'>Photo</div>"
            messages += f"<div class='message'><div class='time'>{rows[-1]['time']}</div>{name}{body}</div>"
    return html(f"<div class='history'>{messages}</div>"), rows


@pytest.mark.parametrize(
    "site",
    [
        a_count_is_known_by_the_word_after_it,
        a_byline_with_no_link,
        a_fact_that_gains_a_footnote,
        a_section_that_gains_a_list,
        a_line_that_lacks_a_part,
        a_flat_list_with_a_second_link_in_a_record,
        messages_with_no_text_that_no_label_shows,
    ],
)
def test_three_rows_a_page(site):
    assert_survives(site)


def test_unlabelled_pages_with_odd_records_change_no_seed_and_fill_no_gap():
    def line(row):
        by = f" by {row.pop('linked', str)(row['by'])}"
        return (
            f"<li>{link(row['name'])}{by}{maybe(' ({} reviews)', row['reviews'])} <b>{row['price']}</b></li>"
        )

    def page(rng, **odd):
        rows = reviewed(rng, later=False)
        rows[3] |= odd
        return html(f"<ol>{''.join(map(line, rows))}</ol>"), rows

    rng = Random(1)
    labelled = [(text, three(rows)) for text, rows in (page(rng), page(rng))]
    later = [page(rng, reviews=None), page(rng, linked=link), page(rng)]
    wrapper = learn([*labelled, *((it, None) for it, _ in later)])
    for text, rows in later:
        assert only(wrapper.extract(text), "name", "reviews") == only(rows, "name", "reviews")


def test_a_part_of_a_line_that_no_column_reads_is_a_doubt():
    rows = [
        {"name": f"Lamp {it}", "by": f"Ann {it}", "reviews": f"{n + 2}", "price": f"${n}.50"}
        for n, it in enumerate("ABCDEF")
    ]
    wrapper = learn([(meta_lines(rows), rows)])
    assert wrapper.doubts(meta_lines([rows[0], rows[1] | {"reviews": None}, rows[2]])) == []
    page = meta_lines([rows[0], rows[1] | {"price": "$1.50 · Sold out"}, rows[2]])
    assert {it.row for it in wrapper.doubts(page)} == {1}


def test_a_second_paragraph_is_a_doubt_though_unlabelled_rows_had_one():
    rows = [{"name": f"Lamp {it}", "about": f"It is made of {it}."} for it in "ABCDEF"]
    page = html("".join(f"<h3>{it['name']}</h3><p>{it['about']}</p>" for it in rows))
    longer = page.replace("of D.</p>", "of D.</p><p>It is heavy.</p>")
    wrapper = learn([(longer, three(rows))])
    assert [(it.row, it.column) for it in wrapper.doubts(longer)] == [(3, "about")]
    assert wrapper.doubts(page) == []


def test_a_gap_in_a_flat_list_is_a_doubt_if_its_record_has_more():
    def page(rows):
        return html("".join(f"<b>{it['name']}</b><br>by {it['by']}<br>{it['price']}<br><br>" for it in rows))

    rows = [{"name": f"Lamp {it}", "by": f"Ann {it}", "price": f"${n}.50"} for n, it in enumerate("ABCDEF")]
    wrapper, later = learn([(page(rows), rows)]), page(rows).replace("by Ann C", "Anonymous")
    assert wrapper.extract(later)[2]["by"] is None
    assert (2, "by") in [(it.row, it.column) for it in wrapper.doubts(later)]

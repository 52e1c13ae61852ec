"""The page's own list comes first, with all its records and nothing else."""

import pytest

from scrapy_nary import discover
from tests.discovery.test_columns import column
from tests.discovery.test_layouts import NAMES, TOWNS, page
from tests.discovery.test_rows import has_column
from tests.discovery.test_variants import only_page


def table(count):
    rows = "".join(f"<tr><td>{NAMES[n]}<td>{TOWNS[n % 7]}<td>{20 + n} kg" for n in range(count))
    return f"<table><tr><th>Name<th>Town<th>Weight</tr>{rows}</table>"


def sentence(n):
    return f"The {NAMES[n % 20]} works of {TOWNS[n % 7]} made {n + 3} lamps in a week, and sold them abroad"


def test_a_large_menu_of_several_levels_is_no_table():
    def section(n):
        links = "".join(f'<li><a href="/{n}/{k}">{NAMES[k]} of {TOWNS[n]}</a></li>' for k in range(n, n + 12))
        return f'<li><a href="#">{TOWNS[n]}</a><ul>{links}</ul></li>'

    parts = (
        f"<div class=part><h3>{NAMES[n]}</h3><ul>{section(n)}{section(n + 1)}</ul></div>" for n in (0, 2, 4)
    )
    menu = f"<aside>{''.join(parts)}</aside>"
    items = "".join(f"<div class=job><b>{NAMES[n]}</b><i>{n + 1} h</i></div>" for n in range(3))
    assert has_column(only_page(f"{menu}<main>{items}</main>"), NAMES[:3])
    assert discover(page(menu)) == []


def test_hidden_pop_ups_do_not_outweigh_the_table_that_shows():
    notes = "".join(
        f'<div class=note style="display: none"><h4>{NAMES[n]}</h4><p>{sentence(n)}</p><i>§ {n}</i></div>'
        for n in range(12)
    )
    assert column(only_page(f"{table(6)}<div>{notes}</div>"), "name") == NAMES[:6]


def test_links_in_the_sentences_of_a_glossary_are_no_records():
    def entry(n):
        words = (
            f'{sentence(n + k)} as <a class=term href="#{n + k}">{NAMES[n + k]}</a> did. ' for k in range(4)
        )
        return f"<dt>{NAMES[n]} lamp</dt><dd><p>{''.join(words)}</p></dd>"

    rows = only_page(f"<dl>{''.join(map(entry, range(12)))}</dl>")
    assert has_column(rows, (f"{it} lamp" for it in NAMES[:12]))


def test_the_table_of_an_article_is_offered_beside_its_notes_and_paragraphs():
    def part(n):
        paragraphs = "".join(f"<p>{sentence(5 * n + k)}.</p>" for k in range(2 + n % 4))
        return f"<div class=note><h3>Note</h3><p>{sentence(50 + n)}</p></div>{paragraphs}<pre>lamp({n})</pre>"

    html = page(table(6) + "".join(map(part, range(8))))
    assert any(has_column(it.extract(html), NAMES[:6]) for it in discover(html, tables=2))


@pytest.mark.parametrize(
    ("lead", "record"),
    [
        (
            "<section id=top><article><h2 class=big>{title}</h2>{rest}</article></section>",
            "<li><article class=entry><header><h2>{title}</h2></header>"
            "<div class=body>{rest}</div></article></li>",
        ),
        (
            "<div class=hero><div class=inner><h2>{title}</h2>{rest}</div></div>",
            "<div class=post><h3>{title}</h3>{rest}</div>",
        ),
    ],
)
def test_a_lead_story_with_no_class_of_the_list_is_its_first_row(lead, record):
    def story(form, n):
        rest = f"<time class=day>2024-03-{10 + n}</time><p>{sentence(n)}</p>"
        return form.format(title=f'<a href="/news/{n}">{NAMES[n]} opens</a>', rest=rest)

    top = '<div><h1><a href="/">The Lamp Post</a></h1><p>News of lamps</p><time>2024-04-01</time></div>'
    rows = only_page(f"{top}{story(lead, 0)}<ol>{''.join(story(record, n) for n in range(1, 7))}</ol>")
    assert column(rows, "title") == [f"{it} opens" for it in NAMES[:7]]
    assert column(rows, "link") == [f"/news/{n}" for n in range(7)]
    assert has_column(rows, map(sentence, range(7)))
    assert has_column(rows, (f"2024-03-{10 + n}" for n in range(7)))


SORTING = '<a href="?C=N;O=D">Name</a> <a href="?C=M;O=A">Last modified</a> <a href="?C=S;O=A">Size</a>'


@pytest.mark.parametrize(
    ("around", "line"),
    [
        ('<pre><a href="../">../</a>\n{}</pre>', "{link}   {day} 10:15   {size}\n"),
        (
            f'<pre><img src="/b.gif"> {SORTING}<hr><img src="/up.gif"> '
            '<a href="/">Parent Directory</a> -\n{}</pre>',
            '<img src="/t.gif"> {link}   {day} 10:15   {size}\n',
        ),
        (
            '<table><tr><th>Name<th>Day<th>Size<tr><td><a href="/">Parent Directory</a><td><td>-{}</table>',
            "<tr><td>{link}<td>{day}<td>{size}",
        ),
    ],
)
def test_a_listing_of_files_has_only_the_files(around, line):
    files = [f"{it.lower()}.zip" for it in NAMES[:6]]
    lines = (
        line.format(link=f'<a href="{it}">{it}</a>', day=f"2024-03-1{n}", size=f"{n + 2}K")
        for n, it in enumerate(files)
    )
    assert has_column(only_page(around.format("".join(lines))), files)


def test_a_colon_before_only_some_values_is_cut():
    cards = (
        f"<div class=book><b>{NAMES[n]}</b><span class=more>{': ' * (n % 2)}{TOWNS[n]}</span></div>"
        for n in range(6)
    )
    assert has_column(only_page("".join(cards)), TOWNS[:6])


def test_records_with_other_markup_are_rows_whatever_their_ids():
    def entry(n):
        title = f"<q><a href=/w/{n}>{sentence(n)}</a></q>" if n in (0, 5, 6) else f"<em>{sentence(n)}</em>"
        more = f"<u>{NAMES[n]}</u>" if n in (0, 5, 6) else f"<span class=by><b>{NAMES[n]}</b></span>"
        name = f"odd{n}" if n in (0, 5, 6) else NAMES[n]
        return f"<div class=work id={name}>{title}{more}<i>{1990 + n}</i></div>"

    assert has_column(only_page("".join(map(entry, range(12)))), map(str, range(1990, 2002)))


def test_a_term_with_markup_in_it_is_a_row_among_plain_ones():
    def entry(n):
        name = f"<abbr><b>{NAMES[n]}</b></abbr>" if n % 3 else NAMES[n]
        return f"<dt>{name}</dt><dd>{sentence(n)}</dd>"

    rows = only_page(f"<dl>{''.join(map(entry, range(12)))}</dl>")
    assert has_column(rows, NAMES[:12])
    assert has_column(rows, map(sentence, range(12)))


def test_a_detail_page_has_its_sections_without_their_headings_and_no_links_to_its_neighbours():
    def detail(n):
        arrows = f'<a href="/{n - 1}" title="{NAMES[n - 1]}">Prev</a> <a href="/{n + 1}">Next</a>'
        paragraphs = "".join(f"<p>{sentence(3 * n + k)}.</p>" for k in range(n))
        return page(
            f"<p>{arrows}</p><h1>{NAMES[n]} lamp</h1><p>Price: £{20 + n}</p>"
            f"<div class=story><h2>History</h2>{paragraphs}</div>"
        )

    row = discover([detail(n) for n in range(1, 6)], records="one")[0].extract(detail(2))[0]
    assert row["history"] == f"{sentence(6)}. {sentence(7)}."
    assert not {"/1", "/3", NAMES[1]} & set(row.values())

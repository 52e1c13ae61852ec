"""Pages as documentation tools write them: nested definitions, prose, flat grids and many small tables."""

from functools import partial

import scrapy_nary
from scrapy_nary.learning.examples import from_pairs
from scrapy_nary.learning.options import LearnerOptions
from scrapy_nary.learning.seed_candidates import seed_candidates
from scrapy_nary.learning.training_set import TrainingSet
from tests.learning.harness import assert_extracts, assert_learns, fill, pages, products, three, unseen
from tests.learning.layouts import phrase, word

TERM = '<dl><dt class="term"><b>{name}</b> <i>{price}</i></dt><dd>'


def html(body):
    return f"<html><body>{body}</body></html>"


def test_definitions_inside_others_are_found_though_only_outer_ones_are_labelled():
    def site(rng):
        rows = products(rng)
        inner = fill(TERM + "</dd></dl>", rows[2:-1])
        parts = [fill(TERM, rows[:1]), "</dd></dl>", fill(TERM, rows[1:2]), inner, "</dd></dl>"]
        return html(f"<section>{''.join(parts)}{fill(TERM, rows[-1:])}</dd></dl></section>"), rows

    assert_learns(site, label=lambda rows: rows[:2], labels="partial")


def test_a_title_is_read_from_its_heading_and_not_from_the_sentence_that_opens_a_section():
    def site(rng, opens=True):
        name, version = word(rng).title(), f"{rng.randint(1, 9)}.{rng.randint(1, 9)}"
        subject = f"<span>{name if opens else word(rng)}</span>"
        top = f'<h2><span class="entry">{name}</span> manual</h2>'
        text = f"<h2>About</h2><p>{subject} is one of many things.</p><p class='since'>{version}</p>"
        return html(top + "<br>" * 90 + text), [{"name": name, "since": version}]

    assert_learns(site, later=partial(site, opens=False))


def test_copies_side_by_side_that_come_to_differ_are_in_doubt():
    def site(rng, cut=None):
        row = {"name": word(rng), "plot": phrase(rng, 6, 8)}
        copies = f'<span class="brief">{row["plot"][:cut]}</span><span class="whole">{row["plot"]}</span>'
        return html(f"<h1>{row['name']}</h1><p>{copies}</p>"), [row]

    wrapper = scrapy_nary.train(pages(site))
    assert [[it.column for it in wrapper.doubts(page)] for page, _ in unseen(site, 1)] == [[]]
    assert [[it.column for it in wrapper.doubts(page)] for page, _ in unseen(partial(site, cut=12), 1)] == [
        ["plot"]
    ]


def test_an_attribute_of_a_group_is_read_though_its_texts_mention_it():
    def site(rng, mentions=True):
        rows, parts = [], []
        for group in rng.sample(["lamp", "desk", "sofa", "shelf"], 2):
            note = f"<note>The {group if mentions else 'same'} kind</note>" * 4
            items = [{"group": group, "name": word(rng) + str(n)} for n in range(6)]
            calls = fill(f'{note}<call><arg name="{{name}}"/></call>', items)
            parts.append(f'<group name="{group}">{calls}</group>')
            rows += items
        return f'<?xml version="1.0"?><list>{"".join(parts)}</list>', rows

    assert_learns(site, later=partial(site, mentions=False))


def test_small_tables_may_open_with_the_same_row():
    def site(rng):
        rows, parts = [], []
        for _ in range(5):
            title = phrase(rng)
            own = [("self", "The object"), *((word(rng), phrase(rng)) for _ in range(2))]
            items = [{"title": title, "key": name, "text": text} for name, text in own]
            cells = fill('<tr><td class="key">{key}</td><td class="text">{text}</td></tr>', items)
            parts.append(f"<div><h3>{title}</h3><table>{cells}</table></div>")
            rows += items
        return html("".join(parts)), rows

    assert_learns(site, label=three)


def test_a_cell_of_another_class_is_found_by_its_column():
    def site(rng, later=False):
        rows = [{"kind": word(rng), "name": phrase(rng)} for _ in range(6)]
        line = '<tr><td class="{}">{kind}</td><td class="name">{name}</td></tr>'
        lines = (line.format("macro" if later and n % 2 else "type", **row) for n, row in enumerate(rows))
        return html(f"<table>{''.join(lines)}</table>"), rows

    assert_learns(site, later=partial(site, later=True))


def test_sibling_cells_are_one_record_though_boxes_below_repeat_most_of_them():
    rows = [{"type": "bool", "name": f"call{n}x", "summary": f"Does {n}th thing"} for n in range(30)]
    cells = '<div class="a"><code>{type}</code></div><div class="b"><a>{name}</a></div>'
    grid = fill(cells + '<div class="c">{summary}</div>', rows)
    boxes = fill("<section><h3>{name}</h3><hr><i>{type}</i><hr><p>{summary}, etc.</p></section>", rows[:-1])
    page = html(f"<div>{grid}</div><main>{boxes}</main>")
    training_set = TrainingSet(from_pairs([(page, three(rows))]), LearnerOptions())
    candidates = seed_candidates(training_set.sample, training_set.columns)
    cells = list(training_set.pages[0].view.document.root.iter("code"))
    assert three([{"cell": it} for it in cells]) in [
        [{"cell": seed} for seed in it.seeds.values()] for it in candidates
    ]


def test_a_link_in_the_second_paragraph_is_no_reason_to_refuse_a_first_with_one():
    def site(rng, later=False):
        rows = [row | {"summary": f"See {word(rng)}"} for row in products(rng)]
        link = '<a class="internal">{}</a>' if later else "{}"
        items = []
        for number, row in enumerate(rows):
            more = '<a class="internal">this</a>' if number % 3 else "that"
            text = f"<p>See {link.format(row['summary'][4:])}</p><p>Or {more}.</p><p>Or none.</p>"
            items.append(f'<li class="item"><h3>{row["name"]}</h3><b>{row["price"]}</b>{text}</li>')
        return html(f"<ul>{''.join(items)}</ul>"), rows

    assert_learns(site, later=partial(site, later=True))


def test_a_paragraph_that_becomes_a_box_of_several_is_reported():
    def site(rng):
        rows, cards = [], []
        for number in range(7):
            texts = [phrase(rng, 4, 6) for _ in range(3 if number in (3, 4) else 1)]
            text = "".join(f"<p>{it}</p>" for it in texts)
            text = f"<div>{text}</div>" if len(texts) > 1 else text
            rows.append({"name": phrase(rng), "text": " ".join(texts)})
            by, tags = f'<p class="by">{phrase(rng)}</p>', f"<p>{phrase(rng, 20, 25)}</p>"
            cards.append(f'<li class="item"><h3>{rows[-1]["name"]}</h3>{by}{text}{tags}</li>')
        return html(f"<ul>{''.join(cards)}</ul>"), rows

    (doubt,) = scrapy_nary.train([(page, three(rows)) for page, rows in pages(site)]).report.doubts
    assert doubt.column == "text" and doubt.row in (3, 4)


def settings(rng, wraps=False):
    """Plain text in which headings and settings are bold alike."""
    rows = [{"name": f"{word(rng)}_{n}", "default": phrase(rng, 2, 2)} for n in range(24)]
    lines = [f"<b><a>{row['name']}</a> ({row['default']})</b>\n  {phrase(rng, 5, 6)}\n" for row in rows]
    if wraps:
        lines[9] = lines[9].replace(rows[9]["default"], rows[9]["default"].replace(" ", "</b>\n<b>"))
    for at in range(22, -1, -2):
        lines.insert(at, f"<b>{word(rng).upper()}</b>\n")
    return html(f"<pre>{''.join(lines)}</pre>"), rows


def test_a_text_without_the_mark_is_not_read_as_two_columns():
    def bare(rng):
        page, rows = settings(rng)
        return page.replace("<a>", "").replace("</a>", ""), rows

    wrapper = scrapy_nary.train([(page, three(rows)) for page, rows in pages(bare)])
    [(page, rows)] = unseen(bare, 1)
    assert [row for row in wrapper.extract(page) if row["default"]] == rows


def test_a_label_that_wraps_over_two_elements_is_reported_and_bends_no_rule():
    wrapper = scrapy_nary.train([*pages(partial(settings, wraps=True), 1), *pages(settings, 1, start=1)])
    assert not wrapper.report.exact and "row 10" in str(wrapper.report)
    assert_extracts(wrapper, unseen(settings))

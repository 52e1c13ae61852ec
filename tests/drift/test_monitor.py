import pickle

import pytest
from scrapy.http import HtmlResponse

import scrapy_nary
from benchmarks.redesigns import redesigned
from scrapy_nary.drift import monitor
from scrapy_nary.drift.monitor import DriftWatch, observe
from scrapy_nary.model import Wrapper
from scrapy_nary.page.document import parse
from tests.repair.shop import cards, detail, drifts, frame, products, table, trained

PAGES = [products(page) for page in (3, 4, 5)]
TEASERS = "".join(
    f'<li class="tip"><a href="{it["link"]}">{it["name"]}</a><em>{it["maker"]}</em><b>{it["price"]}</b></li>'
    for it in products(9, 4)
)


def changed(rows, **values):
    return [{**row, **values} for row in rows]


@pytest.mark.parametrize("design", [cards, table])
def test_ordinary_variety_raises_nothing(design):
    odd = products(6)
    odd[0]["price"], odd[1]["maker"], odd[2]["name"], odd[3]["price"] = "Ask us", None, "1984", "€12,50"
    pages = [odd, products(7, 1), changed(products(8), was=None), products(9, 60), [], *PAGES]
    assert drifts(trained(design), map(design, pages)) == []


@pytest.mark.parametrize(
    "content",
    [
        "",
        "<p>Sorry! Try these:</p><ul><li>Check the spelling</li><li>Use fewer words</li><li>Browse</li></ul>",
        "<table><tr><th>Product</th><th>Now</th></tr><tr><td colspan=2>Empty</td></tr></table>",
        f"<p>No results for “xyzzy”. Others liked:</p><ul>{TEASERS}</ul>",
        f'<p class="count">0 results</p><ul>{TEASERS}</ul>',
        f"<p>Leider keine Treffer.</p><ul>{TEASERS}</ul>",
    ],
    ids=["blank", "tips", "empty table", "teasers", "zero", "german"],
)
def test_a_page_with_no_results_raises_nothing(content):
    assert drifts(trained(cards), [frame(content)] * 4) == []


def test_teasers_on_a_page_that_was_labelled_as_empty_raise_nothing():
    empty = frame(f"<p>Üzgünüz</p><ul>{TEASERS}</ul>")
    wrapper = scrapy_nary.train([*((cards(rows), rows) for rows in PAGES[:2]), (empty, [])])
    assert drifts(wrapper, [empty.replace("Üzgünüz", "Yok")]) == []


def test_rows_that_vanish_from_one_page_late_in_a_run_are_told_once():
    pages = [cards(PAGES[0])] * 70 + [table(PAGES[1]), table(PAGES[2])]
    assert drifts(trained(cards), pages) == [("rows_missing", "name")]


def test_rows_that_vanish_from_most_of_a_page_are_told():
    page = cards(products(3, 20), card="tile", title="t", maker="m", price="p", was="w")
    kept = cards(products(4, 2)).split('<div class="list">')[1].split("</main>")[0]
    assert drifts(trained(cards), [page.replace("</main>", f"<div>{kept}</main>")]) == [
        ("rows_missing", "name")
    ]


def test_a_column_that_is_empty_across_the_run():
    assert drifts(trained(cards), [cards(changed(rows, maker=None)) for rows in PAGES]) == [
        ("column_empty", "maker")
    ]


def test_an_optional_column_whose_values_got_new_markup():
    pages = [
        cards(rows).replace('<p class="was">', '<s class="old">').replace("</p></div>", "</div>")
        for rows in PAGES
    ]
    assert drifts(trained(cards), pages) == [("column_empty", "was")]


def test_prices_where_names_were():
    pages = [cards([{**row, "maker": row["price"]} for row in rows]) for rows in PAGES]
    assert drifts(trained(cards), pages) == [("kind_changed", "maker")]


def test_values_that_change_kind_late_in_a_run():
    pages = [cards(PAGES[0])] * 70 + [cards(changed(PAGES[1], maker="$5.00"))] * 20
    assert drifts(trained(cards), pages) == [("kind_changed", "maker")]


def test_columns_of_one_kind_that_change_places_under_their_headers():
    """Rules that count cells read the other price, and only the headers show it."""
    by_position = scrapy_nary.train([(table(rows, headers=None), rows) for rows in PAGES[:2]])
    wrapper = Wrapper(by_position.columns, by_position.cascades, trained(table).profile)
    assert drifts(wrapper, [table(PAGES[2])]) == []
    assert drifts(wrapper, [table(PAGES[2], order=("name", "maker", "was", "price"))]) == [
        ("column_moved", "price"),
        ("column_moved", "was"),
    ]


def test_a_redesign_that_the_rules_survive_raises_nothing():
    pages = [redesigned(table(rows), "renamed") for rows in PAGES]
    sturdy = scrapy_nary.train(list(zip(pages, PAGES, strict=True)))
    assert drifts(Wrapper(sturdy.columns, sturdy.cascades, trained(table).profile), pages) == []


def test_detail_pages():
    wrapper = trained(detail)
    pages = [detail(page)[0] for page in range(3, 9)]
    gone = frame('<h1>Oops</h1><p>Try <a href="/">the home page</a></p>')
    assert drifts(wrapper, [*pages, gone, pages[0].replace("<dt>Weight</dt><dd>6.5 kg</dd>", "")]) == []
    assert drifts(wrapper, [redesigned(redesigned(pages[0], "tags"), "renamed")]) != []


def test_links_that_a_response_makes_absolute_are_of_the_same_kind():
    rows = [[{**row, "link": f"item{n}"} for n, row in enumerate(page)] for page in PAGES]
    wrapper = scrapy_nary.train([(cards(it), it) for it in rows[:2]])
    assert (
        drifts(wrapper, [HtmlResponse("http://shop.test/", body=cards(rows[2]), encoding="utf-8")] * 3) == []
    )


def test_a_message_names_the_page_the_column_and_the_way_out():
    wrapper, page = trained(cards), parse(table(PAGES[0]), "new/a.html")
    (drift,) = DriftWatch(wrapper).see(page, wrapper.extract(page))
    assert drift.message.startswith("new/a.html: the wrapper finds no rows, but the page still has")
    assert "'name'" in drift.message and "scrapy nary repair" in drift.message


def test_an_observation_is_small_and_a_watch_does_not_grow():
    wrapper, page = trained(cards), parse(cards(products(3, 200)))
    observation = observe(wrapper, page, wrapper.extract(page), 3)
    assert len(pickle.dumps(observation)) < 400
    watch, sizes = DriftWatch(wrapper), []
    for _ in range(2):
        assert not any(watch.add(pickle.loads(pickle.dumps(observation))) for _ in range(1000))
        sizes.append(len(pickle.dumps(watch)))
    assert sizes[0] == sizes[1]


def test_few_pages_of_a_long_run_get_a_closer_look(monkeypatch):
    looks, real = [], monitor.PageCheck
    monkeypatch.setattr(monitor, "PageCheck", lambda *args: looks.append(1) or real(*args))
    wrapper, page = trained(cards), parse(cards(PAGES[0]))
    watch, rows = DriftWatch(wrapper), wrapper.extract(page)
    assert not any(watch.see(page, rows) for _ in range(2000))
    assert 5 < len(looks) < 20


def test_like_values_beside_a_whole_list_in_new_markup_are_no_lost_rows():
    def page(rows):
        return (
            cards(rows)
            .replace('class="list"', 'class="grid"')
            .replace("</main>", f"<ul>{TEASERS}</ul></main>")
        )

    assert drifts(trained(cards), map(page, PAGES)) == []


def manual(count, flagged=(), extra=""):
    """Each entry has prose that no column reads."""
    rows = [
        {"name": f"option-{chr(97 + n)}", "note": "Needs a restart" if n in flagged else None}
        for n in range(count)
    ]
    entries = (
        f"<div class='entry'><h3>{row['name']}</h3>{f'<b>{note}</b>' if (note := row['note']) else ''}"
        f"<p>What {row['name']} does.{extra.format(row['name'])}</p></div>"
        for row in rows
    )
    return f"<html><body><h1>Options</h1>{''.join(entries)}</body></html>", rows


def test_prose_beside_the_gaps_of_an_optional_column_raises_nothing():
    wrapper = scrapy_nary.train([manual(10, range(9)), manual(11, range(1, 11))])
    page, _ = manual(10, [4], " <em>See the guide to {}</em>")
    assert drifts(wrapper, [page]) == []


def test_a_short_page_with_some_other_names_raises_nothing():
    wrapper = scrapy_nary.train([manual(20, range(5)), manual(22, range(4, 9))])
    index = "".join(f"<li><code>other-{it}</code></li>" for it in "abcdefgh")
    page, _ = manual(2, [0])
    assert drifts(wrapper, [page.replace("</body>", f"<ul>{index}</ul></body>")]) == []

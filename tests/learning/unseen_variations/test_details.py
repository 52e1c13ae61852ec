"""Pages about one thing, and feeds."""

import pytest

from tests.learning.harness import assert_survives, fill, maybe, products, sometimes
from tests.learning.layouts import html, phrase, price, record, word


def a_fact_with_a_longer_label_before_it(rng, later):
    row = {"name": phrase(rng), "weight": f"{rng.randint(1, 50)} kg"}
    facts = "<tr><th>Colour</th><td>Red</td></tr>" + "<tr><th>Shipping Weight</th><td>77 kg</td></tr>" * later
    return html(
        f"<h1>{row['name']}</h1><table>{facts}<tr><th>Weight</th><td>{row['weight']}</td></tr></table>"
    ), [row]


def a_fact_with_an_empty_value(rng, later):
    row = {"name": phrase(rng), "maker": None if later else phrase(rng), "colour": phrase(rng)}
    return html(fill("<h1>{name}</h1><p><b>Maker:</b> {maker}<br><b>Colour:</b> {colour}</p>", [row])), [row]


def a_longer_trail_of_breadcrumbs(rng, later):
    row = {"name": phrase(rng), "category": phrase(rng)}
    trail = [
        "Home",
        *(
            phrase(rng)
            for _ in range(rng.randint(3, 5) if later else rng.choice([0, 1]) + (row["name"] < "H"))
        ),
        row["category"],
    ]
    return html(
        f"<ol class='trail'>{''.join(f'<li><a>{it}</a></li>' for it in trail)}</ol><h1>{row['name']}</h1>"
    ), [row]


def json_ld_that_moves_into_a_graph(rng, later):
    row = {"name": phrase(rng), "code": record(rng)["code"]}
    data = f'{{"@type": "Product", "sku": "{row["code"]}"}}'
    data = f'{{"@graph": [{{"@type": "WebSite", "name": "Depot"}}, {data}]}}' if later else data
    return html(f"<h1>{row['name']}</h1>", f'<script type="application/ld+json">{data}</script>'), [row]


def a_feed_item_without_what_the_channel_has(rng, later):
    rows = [
        {
            "title": phrase(rng),
            "link": f"http://news.test/{word(rng)}",
            "text": sometimes(rng, later, None, phrase(rng, 5, 9)),
        }
        for _ in range(7)
    ]
    items = (
        f"<item><title>{row['title']}</title><link>{row['link']}</link>"
        f"{maybe('<description><![CDATA[{}]]></description>', row['text'])}</item>"
        for row in rows
    )
    head = "<title>News</title><link>http://news.test/</link><description>All the news</description>"
    return f'<?xml version="1.0"?><rss><channel>{head}{"".join(items)}</channel></rss>', rows


def a_feed_entry_with_another_link_first(rng, later):
    rows = [{"title": phrase(rng), "link": f"http://news.test/{word(rng)}"} for _ in range(7)]
    entry = '<entry><title>{title}</title>%s<link rel="alternate" href="{link}"/></entry>'
    entries = (
        fill(
            entry % sometimes(rng, later, '<link rel="enclosure" href="http://news.test/a.mp3"/>', ""), [row]
        )
        for row in rows
    )
    return (
        f'<?xml version="1.0"?><feed xmlns="http://www.w3.org/2005/Atom"><title>News</title>{"".join(entries)}</feed>',
        rows,
    )


def a_list_price_that_was_equal_to_the_price(rng, later):
    row = {"name": phrase(rng), "price": price(rng)}
    listed = f"<p class='list-price'>{price(rng) if later else row['price']}</p>"
    return html(f"<h1>{row['name']}</h1>{listed}<p class='price'>{row['price']}</p>"), [row]


def an_error_page(rng, later):
    if later:
        return html("<h1>Page not found</h1><p>Sorry, try the search.</p>"), []
    rows = products(rng, "name", "price", "code")[:1]
    return html(fill("<h1>{name}</h1><p class='price'>{price}</p><dl><dt>Code<dd>{code}</dl>", rows)), rows


SITES = [
    a_list_price_that_was_equal_to_the_price,
    an_error_page,
    a_fact_with_a_longer_label_before_it,
    a_fact_with_an_empty_value,
    a_longer_trail_of_breadcrumbs,
    json_ld_that_moves_into_a_graph,
    a_feed_item_without_what_the_channel_has,
    a_feed_entry_with_another_link_first,
]


@pytest.mark.parametrize("site", SITES)
def test_three_rows_a_page(site):
    assert_survives(site)

"""Facts under labels, result pages of any length, values that are not shown, and encodings."""

import json
from functools import partial

import pytest
from scrapy.http import HtmlResponse

from tests.learning.harness import (
    assert_extracts,
    assert_learns,
    fill,
    learn,
    only,
    pages,
    products,
    unseen,
    with_gaps,
)
from tests.learning.layouts import html, phrase, record, records, word

FACT_MARKUP = {
    "table": ("<table>{}</table>", "<tr><td>{}</td><td>{}</td></tr>"),
    "dl": ("<dl>{}</dl>", "<dt>{}</dt><dd>{}</dd>"),
    "bold": ("<p>{}</p>", "<b>{}:</b> {}<br>"),
    "text": ("<ul>{}</ul>", "<li>{}: {}</li>"),
}


@pytest.mark.parametrize("markup", FACT_MARKUP)
def test_label_and_value_rows_change_order_and_number(markup):
    around, line = FACT_MARKUP[markup]

    def site(rng, wanted=2):
        labels = rng.sample(["Maker", "Colour"], wanted) + rng.sample(
            ["Finish", "Origin", "Style"], rng.randint(1, 3)
        )
        facts = {label: phrase(rng, 1, 2) for label in rng.sample(labels, len(labels))}
        row = {"name": phrase(rng), "maker": facts.get("Maker"), "colour": facts.get("Colour")}
        return html(
            f"<h1>{row['name']}</h1>" + around.format("".join(map(line.format, facts, facts.values())))
        ), [row]

    assert_learns(site, later=lambda rng: site(rng, rng.randint(1, 2)))


def results(rng, count=None, tbody="{}"):
    rows = records(rng, rng.randint(4, 9) if count is None else count)
    body = fill("<tr><td>{name}</td><td>{code}</td><td>{price}</td><td>{date}</td></tr>", rows)
    head = "<tr><th>Name</th><th>Code</th><th>Price</th><th>Date</th></tr>"
    return html(f"<h1>Results</h1><table>{tbody.format(head + body)}</table>"), rows


def result_cards(rng, count=None):
    rows = only(records(rng, rng.randint(4, 9) if count is None else count), "name", "price")
    return html("<h1>Results</h1>" + fill('<div class="hit"><h3>{name}</h3><p>{price}</p></div>', rows)), rows


def test_tbody_in_training_and_none_when_crawled():
    assert_learns(partial(results, tbody="<tbody>{}</tbody>"), later=results)


def test_tbody_only_when_crawled():
    assert_learns(results, later=partial(results, tbody="<tbody>{}</tbody>"))


@pytest.mark.parametrize("site", [results, result_cards])
def test_one_record_in_training_and_many_later(site):
    assert_learns(partial(site, count=1), later=site)


NO_RESULTS = [
    "<h1>Results</h1><p>Nothing was found.</p>",
    "<h1>Results</h1><table><tr><th>Name</th><th>Code</th><th>Price</th><th>Date</th></tr></table>",
    "<h1>Results</h1><table><tr><th>Name</th><th>Code</th><th>Price</th><th>Date</th></tr>"
    '<tr><td colspan="4">No results match your search.</td></tr></table>',
    '<h1>Results</h1><div class="empty"><h3>No results</h3><p>Try another word.</p></div>',
]


@pytest.mark.parametrize("site", [results, result_cards])
@pytest.mark.parametrize("count", [1, 6])
def test_a_page_with_no_results_gives_no_rows(site, count):
    wrapper = learn(pages(partial(site, count=count)))
    assert_extracts(wrapper, [(html(body), []) for body in NO_RESULTS])


def test_a_labelled_page_with_no_results():
    wrapper = learn([*pages(results), (html(NO_RESULTS[2]), [])])
    assert_extracts(wrapper, [*unseen(results), (html(NO_RESULTS[2]), [])])


def json_ld(data):
    return f'<script type="application/ld+json">{json.dumps(data)}</script>'


def values_only_in_json_ld(rng):
    row = {
        "name": phrase(rng),
        "brand": f'Café "{word(rng)}"',
        "price": f"{rng.randint(5, 90)}.{rng.randint(1, 9)}",
    }
    product = {
        "@type": "Product",
        "brand": {"@type": "Brand", "name": row["brand"]},
        "offers": {"@type": "Offer", "seller": {"name": phrase(rng)}, "price": float(row["price"])},
    }
    blocks = [json_ld(product), json_ld({"@type": "Organization", "name": "Depot"})]
    return html(f"<h1>{row['name']}</h1>", "".join(rng.sample(blocks, 2))), [row]


def list_only_in_json_ld(rng):
    rows = with_gaps(rng, products(rng, "name", "code"), "code")
    items = [
        {"@type": "Product", "name": row["name"]} | ({"sku": row["code"]} if row["code"] else {})
        for row in rows
    ]
    return html("<div id='app'></div>", json_ld({"@type": "ItemList", "itemListElement": items})), rows


def values_only_in_meta_tags(rng):
    row = record(rng)
    tags = [
        f'<meta property="product:sku" content="{row["code"]}">',
        f'<meta itemprop="price" content="{row["price"]}">',
        f'<meta name="date" content="{row["date"]}">',
        f'<meta name="description" content="{phrase(rng)}">',
    ]
    return html(f"<h1>{row['name']}</h1>", "".join(rng.sample(tags, 4))), [row]


@pytest.mark.parametrize("site", [values_only_in_json_ld, list_only_in_json_ld, values_only_in_meta_tags])
def test_values_that_are_not_shown(site):
    assert_learns(site)


@pytest.mark.parametrize(
    ("encoding", "letters", "unit"),
    [("gbk", "红木台灯茶杯书架镕喆", "元"), ("shift_jis", "机椅子ランプ表示ソ能", "円")],
)
def test_east_asian_encodings(encoding, letters, unit):
    def site(rng, head=f'<meta charset="{encoding}">'):
        rows = [{"名": "".join(rng.choices(letters, k=4)), "価": str(rng.randint(5, 9000))} for _ in range(6)]
        return html(fill(f"<p class='item'><b>{{名}}</b><i>{{価}}{unit}</i></p>", rows), head).encode(
            encoding
        ), rows

    wrapper = learn(pages(site))
    assert_extracts(wrapper, unseen(site))
    headers = {"Content-Type": f"text/html; charset={encoding}"}
    body, rows = unseen(partial(site, head=""))[0]
    assert wrapper.extract(HtmlResponse("http://shop.test/", body=body, headers=headers)) == rows

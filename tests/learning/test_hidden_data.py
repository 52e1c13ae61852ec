"""Values that are no plain text of one element: in code, in several paragraphs, or with raised cents."""

import html
import json

import pytest

from scrapy_nary import Wrapper, train

NAMES = "Alder Birch Cove Dune Elm Fern Glen Heath Isle Juniper Kelp Larch".split()


def records(start, count):
    return [{"name": NAMES[n], "code": f"K{n * 37 + 100}"} for n in range(start, start + count)]


def page(body):
    return f"<html><head><title>Shop</title></head><body><h1>Stock</h1>{body}</body></html>"


def learnt(*examples):
    wrapper = train(examples)
    assert wrapper.report.exact
    return Wrapper.loads(wrapper.dumps(), "w.json")


def table(rows):
    cells = "".join(f"<tr><td>{row['name']}</td><td>{row['code']}</td></tr>" for row in rows)
    return f"<table id=t><tr><th>Name</th><th>Code</th></tr>{cells}</table>"


def by_id(rows):
    return json.dumps({"menu": [{"name": "Home"}], "items": {f"Item:{row['code'][1:]}": row for row in rows}})


def chunks(rows):
    stream = f'4:["$","$L1",null,{json.dumps({"posts": rows})}]\n'
    parts = stream[:41], stream[41:]
    return "".join(f"<script>self.__next_f.push([1,{json.dumps(part)}])</script>" for part in parts)


def literal(rows):
    items = "".join(f"{{name: '{row['name']}', code: '{row['code']}', old: undefined}}," for row in rows)
    return f"<script>$(function () {{ show({{items: [{items}]}}) }})</script>"


CARRIERS = {
    "variable": lambda rows: f"<script>var data = {by_id(rows)};</script>",
    "json by id": lambda rows: f"<script type=application/json>{by_id(rows)}</script>",
    "literal": literal,
    "parse": lambda rows: f"<script>state = JSON.parse({json.dumps(json.dumps(rows))})</script>",
    "chunks": chunks,
    "encoded": lambda rows: f"<script type=application/ld+json>{html.escape(json.dumps(rows))}</script>",
    "one attribute": lambda rows: (
        f'<div id=app data-page="{html.escape(json.dumps({"items": rows}))}"></div>'
    ),
    "each card": lambda rows: "".join(
        f"<div class=card data-item='{json.dumps({'code': row['code']})}'><b>{row['name']}</b></div>"
        for row in rows
    ),
    "comment": lambda rows: f"<div><!-- {table(rows)} --></div>",
    "template": lambda rows: f"<script type=text/html>{table(rows)}</script>",
}


@pytest.mark.parametrize("carrier", CARRIERS)
def test_records_in_code(carrier):
    first, second, third = records(0, 4), records(4, 3), records(7, 5)
    wrapper = learnt(*((page(CARRIERS[carrier](rows)), rows[:2]) for rows in (first, second)))
    assert wrapper.extract(page(CARRIERS[carrier](third))) == third
    assert wrapper.extract(page(CARRIERS[carrier](third[:1]))) == third[:1]


def test_a_comment_that_the_browser_has_opened_gives_its_rows_once():
    rows = records(0, 4)
    wrapper = learnt((page(CARRIERS["comment"](rows)), rows))
    assert wrapper.extract(page(f"<div><!-- {table(rows)} -->{table(rows)}</div>")) == rows


def test_code_is_left_alone_where_the_page_shows_the_values():
    rows = records(0, 4)
    wrapper = learnt((page(table(rows) + literal(rows)), rows))
    assert wrapper.cascades[0].seed.tree == "page"


def article(name, count):
    texts = [f"{name} has {NAMES[n].lower()} wood and {NAMES[-n].lower()} legs." for n in range(count)]
    body = "<figure>A photograph</figure>".join(f"<p>{text}</p>" for text in texts)
    return f"<h2>{name}</h2>{body}", {"name": name, "text": " ".join(texts)}


def test_paragraphs_make_one_text():
    def sections(*sizes):
        parts, rows = zip(
            *(article(NAMES[n + len(sizes)], size) for n, size in enumerate(sizes)), strict=True
        )
        return page("".join(parts)), list(rows)

    text, rows = sections(1, 3, 2, 2)
    wrapper = train([(text, rows[:3])])
    assert wrapper.report.exact and wrapper.report.pages[0].others == (rows[3],)
    wrapper = Wrapper.loads(wrapper.dumps(), "w.json")
    text, rows = sections(5, 1, 2, 4)
    assert wrapper.extract(text) == rows
    assert "as one text" in wrapper.describe()


@pytest.mark.parametrize("point", ".,")
def test_raised_cents(point):
    def cards(*prices):
        card = "<li><h2>{}</h2><p class=price>$<b>{}</b> <sup>{}</sup></p></li>"
        rows = [{"name": NAMES[n], "price": point.join(filter(None, it))} for n, it in enumerate(prices)]
        return page("".join(card.format(NAMES[n], *it) for n, it in enumerate(prices))), rows

    wrapper = learnt(cards(("12", "99"), ("180", "00"), ("7", "50")))
    text, rows = cards(("45", "05"), ("31", ""), ("1024", "95"))
    assert wrapper.extract(text) == rows

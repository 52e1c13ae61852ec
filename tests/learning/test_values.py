"""Labels as people type them, list values, and links."""

from datetime import date, datetime
from random import Random

import pytest
from scrapy.http import HtmlResponse

import scrapy_nary
from tests.learning.harness import assert_extracts, assert_learns, fill, learn, maybe, pages, three, unseen
from tests.learning.layouts import html, phrase, price, word


def table_of(value):
    def site(rng):
        rows = [{"name": phrase(rng), "value": value(rng)} for _ in range(7)]
        return html(f"<table>{fill('<tr><td>{name}</td><td>{value}</td></tr>', rows)}</table>"), rows

    return site


def day(pattern):
    return lambda rng: date(rng.randint(2015, 2025), rng.randint(1, 12), rng.randint(1, 28)).strftime(pattern)


def respell(written, typed):
    return lambda value: datetime.strptime(value, written).strftime(typed)


# What the page writes, and what a spreadsheet or a typist makes of it.
RESPELT = {
    "last zero dropped": (lambda rng: f"{rng.randint(1, 99)}.{rng.randint(1, 9)}0", lambda v: v[:-1]),
    "decimals dropped": (lambda rng: f"{rng.randint(1, 99)}.00", lambda v: v[:-3]),
    "JSON number": (lambda rng: f"{rng.randint(1, 99)}.{rng.choice(['50', '00', '95'])}", float),
    "first zeros dropped": (lambda rng: f"{rng.randint(1, 99):03}", int),
    "thousands mark dropped": (lambda rng: f"{rng.randint(1000, 99999):,}", lambda v: v.replace(",", "")),
    "decimal comma": (lambda rng: f"{rng.randint(1, 99)},{rng.randint(1, 9)}0", lambda v: v[:-1]),
    "comma made a point": (
        lambda rng: f"{rng.randint(1, 99)},{rng.randint(11, 99)}",
        lambda v: v.replace(",", "."),
    ),
    "date made ISO": (day("%d %B %Y"), respell("%d %B %Y", "%Y-%m-%d")),
    "ISO date made American": (day("%Y-%m-%d"), respell("%Y-%m-%d", "%m/%d/%Y")),
    "ISO date made German": (day("%Y-%m-%d"), respell("%Y-%m-%d", "%d.%m.%Y")),
    "accents decomposed": (lambda rng: f"Café {word(rng)}", lambda v: v.replace("é", "e\u0301")),
    "spaces left out": (lambda rng: f"{rng.randint(1, 99)} kg", lambda v: v.replace(" ", "")),
}


@pytest.mark.parametrize("change", RESPELT)
def test_a_respelt_label_gives_the_value_as_the_page_writes_it(change):
    value, typed = RESPELT[change]
    assert_learns(table_of(value), label=lambda rows: [{**row, "value": typed(row["value"])} for row in rows])


def test_a_dropped_zero_is_not_learnt_as_a_cut():
    assert_learns(
        table_of(lambda rng: f"{rng.randint(1, 99)}.{rng.randint(1, 9)}0"),
        label=lambda rows: [{**row, "value": row["value"][:-1]} for row in three(rows)],
        later=table_of(lambda rng: f"{rng.randint(1, 99)}.{rng.randint(11, 99)}"),
    )


def test_a_respelt_number_inside_a_text():
    def site(rng, cents=("50", "90")):
        rows = [{"name": phrase(rng), "price": f"{rng.randint(1, 99)}.{rng.choice(cents)}"} for _ in range(6)]
        return html(fill("<p class='item'><b>{name}</b> <i>from £{price} each</i></p>", rows)), rows

    assert_learns(
        site,
        label=lambda rows: [{**row, "price": float(row["price"])} for row in rows],
        later=lambda rng: site(rng, ("25", "99", "00")),
    )


def test_a_number_that_a_spreadsheet_rounded_is_matched_or_named():
    site = table_of(lambda rng: str(rng.randint(4 * 10**12, 9 * 10**12)))
    examples = [
        (page, [{**row, "value": f"{int(row['value']):.5E}"} for row in rows]) for page, rows in pages(site)
    ]
    try:
        wrapper = learn(examples)
    except scrapy_nary.NaryError as error:
        assert "spreadsheet" in str(error)
    else:
        assert_extracts(wrapper, unseen(site))


def test_a_label_that_is_not_on_its_page(tmp_path):
    page, rows = table_of(lambda rng: phrase(rng))(Random(0))
    right, rows[1]["value"] = rows[1]["value"], rows[1]["value"][:3] + "x" + rows[1]["value"][3:]
    (tmp_path / "a.html").write_text(page)
    (tmp_path / "a.csv").write_text("name,value\n" + fill("{name},{value}", rows))
    with pytest.raises(scrapy_nary.NaryError) as raised:
        scrapy_nary.train(tmp_path)
    for part in ("a.csv:3", "value", rows[1]["value"], right):
        assert part in str(raised.value)


def words(rng, most=4):
    return list(dict.fromkeys(word(rng) for _ in range(rng.randint(1, most))))


def tags_as_links(rng):
    rows = [{"title": phrase(rng), "tags": words(rng) if n != 3 else None} for n in range(7)]
    rng.shuffle(rows)
    posts = (
        f"<article><h2><a href='#'>{row['title']}</a></h2>"
        + "".join(f"<a class='tag' href='/t/{tag}'>{tag}</a> " for tag in row["tags"] or ())
        + "<a href='#'>Read on</a></article>"
        for row in rows
    )
    return html("".join(posts)), rows


def authors_in_one_text(rng):
    rows = [{"title": phrase(rng), "authors": [phrase(rng, 2, 2) for _ in words(rng)]} for _ in range(6)]
    books = (f"<li><b>{row['title']}</b><p>by {', '.join(row['authors'])}</p></li>" for row in rows)
    return html(f"<ol>{''.join(books)}</ol>"), rows


def lists_in_a_flat_list(rng):
    rows = [{"term": phrase(rng), "senses": [phrase(rng, 3, 6) for _ in words(rng)]} for _ in range(6)]
    terms = (
        f"<dt>{row['term']}</dt>" + "".join(f"<dd>{sense}</dd>" for sense in row["senses"]) for row in rows
    )
    return html(f"<dl>{''.join(terms)}</dl>"), rows


def paragraphs_of_an_article(rng):
    row = {"title": phrase(rng), "text": [phrase(rng, 8, 20) + "." for _ in range(rng.randint(3, 7))]}
    parts = [
        f"<p>{text.replace(' ', ' <em>', 1).replace('.', '</em>.')}</p>" if n % 2 else f"<p>{text}</p>"
        for n, text in enumerate(row["text"])
    ]
    parts.insert(rng.randint(1, 2), "<div class='advert'><p>Subscribe today</p></div>")
    comments = f"<section><h2>Comments</h2><p>{phrase(rng, 5, 9)}.</p></section>"
    return html(f"<h1>{row['title']}</h1><div class='story'>{''.join(parts)}</div>{comments}"), [row]


def two_lists_in_a_record(rng):
    rows = [{"name": phrase(rng), "pros": words(rng), "cons": words(rng)} for _ in range(5)]
    written = [
        {**row, **{key: "".join(f"<li>{it}</li>" for it in row[key]) for key in ("pros", "cons")}}
        for row in rows
    ]
    return html(
        fill("<div><h3>{name}</h3><h4>For</h4><ul>{pros}</ul><h4>Against</h4><ul>{cons}</ul></div>", written)
    ), rows


@pytest.mark.parametrize("label", [list, three])
@pytest.mark.parametrize(
    "site",
    [
        tags_as_links,
        authors_in_one_text,
        lists_in_a_flat_list,
        paragraphs_of_an_article,
        two_lists_in_a_record,
    ],
)
def test_list_values(site, label):
    assert_learns(site, label=label)


def test_lists_of_one_in_training_and_longer_later():
    def site(rng, most=1):
        rows = [{"title": phrase(rng), "tags": words(rng, most)} for _ in range(5)]
        written = [{**row, "tags": "".join(f"<li>{tag}</li>" for tag in row["tags"])} for row in rows]
        return html(fill("<article><h2>{title}</h2><ul class='tags'>{tags}</ul></article>", written)), rows

    assert_learns(site, later=lambda rng: site(rng, 4))


def linked(rng, head=""):
    forms = ["/p/{}", "{}.html", "../{}?a=1&b=2", "//cdn.test/{}", "https://other.test/{}", "?id={}"]
    rows = [
        {
            "name": phrase(rng),
            "link": form.format(word(rng)),
            "image": f"img/{word(rng)}.png",
            "price": price(rng),
        }
        for form in forms
    ]
    rows[2]["image"] = None
    items = (
        f"<li>{maybe('<img src={!r}>', row['image'])}"
        f"<a href='{row['link'].replace('&', '&amp;')}'>{row['name']}</a> <b>{row['price']}</b></li>"
        for row in rows
    )
    return html(f"<ul class='hits'>{''.join(items)}</ul>", head), rows


def absolute(rows, base):
    join = HtmlResponse(base).urljoin
    return [{**row, "link": join(row["link"]), "image": row["image"] and join(row["image"])} for row in rows]


@pytest.mark.parametrize(
    "label", [list, lambda rows: absolute(rows, "https://shop.test/a/b/list")], ids=["as written", "pasted"]
)
def test_links_are_as_written_in_a_file_and_absolute_from_a_response(label):
    wrapper = learn([(page, label(rows)) for page, rows in pages(linked)])
    assert wrapper.link_columns == {"link", "image"}
    assert_extracts(wrapper, unseen(linked))
    for head, base in [
        ("", "https://shop.test/c/d/list?page=2"),
        ('<base href="https://static.test/x/y/">', "https://static.test/x/y/"),
        ('<base target="_top"><base href="/v2/en/">', "https://shop.test/v2/en/"),
    ]:
        page, rows = linked(Random(7), head)
        response = HtmlResponse("https://shop.test/c/d/list?page=2", body=page.encode())
        assert wrapper.extract(response) == absolute(rows, base)


def test_a_part_of_a_link_is_not_made_absolute():
    def site(rng):
        rows = [{"name": phrase(rng), "id": str(rng.randint(100, 99999))} for _ in range(6)]
        return html(fill("<p class='hit'><a href='/item?id={id}&amp;ref=list'>{name}</a></p>", rows)), rows

    wrapper = learn(pages(site))
    assert_extracts(
        wrapper,
        [(HtmlResponse("http://shop.test/", body=page.encode()), rows) for page, rows in unseen(site)],
    )

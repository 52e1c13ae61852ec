"""A repaired wrapper never contradicts a known row that the pages still show, nor takes a struck price."""

from functools import cache

import pytest

import scrapy_nary
from scrapy_nary.drift.doubts import Doubt
from scrapy_nary.repair import RepairError, repair, repairer
from tests.repair.shop import frame, products


def stock(page):
    return [{name: it[name] for name in ("name", "maker", "price")} for it in products(page, 10)]


@cache
def old():
    card = "<div class=card><h2>{name}</h2><p class=by>{maker}</p><span class=cost>{price}</span></div>"
    return scrapy_nary.train(
        [(frame("".join(card.format(**it) for it in stock(n))), stock(n)) for n in (1, 2)]
    )


TILE = "<li class=tile><h3>{name}</h3><em>{maker}</em><b class=amt>{price}</b></li>"
PAGES = [stock(page) for page in (3, 4, 5)]
KNOWN = [row for page in PAGES for row in page]


def design(rows, odd=TILE, every=5):
    tiles = ((TILE if n % every else odd).format(was=f"${n + 900}.50", **it) for n, it in enumerate(rows, 1))
    return frame(f"<ul>{''.join(tiles)}</ul>")


def on_sale(prices):
    return TILE.replace("<b class=amt>{price}</b>", prices)


def rows_or_refusal(pages, known):
    try:
        new = repair(old(), pages, known=known).wrapper
    except RepairError:
        return None
    return [row for page in pages for row in new.extract(page, warn=False)]


FEATURED = "<div class=star><h3>{name}</h3><p><em>{maker}</em> <strong>{price}</strong></p></div>"
STRUCK = {
    "del": on_sale("<b class=amt><del>{was}</del></b><b class=now>{price}</b>"),
    "around": on_sale("<s><span><b class=amt>{was}</b></span></s><b>{price}</b>"),
    "inside": on_sale("<b class=amt><s>{was}</s> {price}</b>"),
    "class": on_sale("<b class='amt old-price'>{was}</b><ins>{price}</ins>"),
    "style": on_sale("<b class=amt style='text-decoration:line-through'>{was}</b><i>{price}</i>"),
}


@pytest.mark.parametrize("known", [[], KNOWN], ids=["alone", "known"])
@pytest.mark.parametrize("odd", [FEATURED, STRUCK["del"]], ids=["featured", "on sale"])
def test_records_in_other_markup_are_learnt(odd, known):
    assert rows_or_refusal([design(it, odd) for it in PAGES], known) == KNOWN


@pytest.mark.parametrize("name", list(STRUCK)[1:])
@pytest.mark.parametrize("every", [2, 10])
def test_a_struck_price_is_never_taken(name, every):
    assert rows_or_refusal([design(it, STRUCK[name], every) for it in PAGES], []) in (KNOWN, None)


def test_a_known_price_that_is_struck_out_now_is_not_taken():
    known = [
        {**it, "price": f"${n + 900}.50"} if n % 5 == 0 else it for p in PAGES for n, it in enumerate(p, 1)
    ]
    assert rows_or_refusal([design(it, STRUCK["del"]) for it in PAGES], known) == KNOWN


@pytest.mark.parametrize(
    "odd",
    [
        "</ul><section><p>{name}</p><div>By {maker} for {price}</div></section><ul>",
        on_sale("<b class=amt>{was}</b><span><i>{price}</i></span>"),
        "<li class=tile><h3>{maker}</h3><em>{name}</em><b class=amt>{price}</b></li>",
    ],
    ids=["one text", "a price beside it", "changed places"],
)
def test_a_lone_known_row_is_given_or_the_repair_refused(odd):
    pages = [design(PAGES[0], odd, 7), *map(design, PAGES[1:])]
    assert rows_or_refusal(pages, KNOWN) in (KNOWN, None)


def test_odd_and_even_rows_are_one_list_though_a_few_match_known_rows_by_chance():
    row = "<li class={}><div><div><h3>{name}</h3></div></div><em>{maker}</em><b class=amt>{price}</b></li>"
    rows = [row for page in range(3, 8) for row in stock(page)]
    page = frame("".join(row.format(["odd", "even"][n % 2], **it) for n, it in enumerate(rows)))
    assert (
        rows_or_refusal(
            [page], [{**it, "name": other["name"]} for it, other in zip(rows[:12:2], stock(20), strict=False)]
        )
        == rows
    )


def test_known_rows_in_a_sidebar_are_no_records():
    seen = "".join(f"<p><span>{it['name']}</span> <span>{it['price']}</span></p>" for it in stock(9)[:2])
    pages = [design(it).replace("</main>", f"</main><aside>{seen}</aside>") for it in PAGES]
    assert rows_or_refusal(pages, KNOWN + stock(9)) == KNOWN


def test_rules_that_miss_one_known_row_are_refused(monkeypatch):
    learn = repairer.learn
    pages = [design(PAGES[0], FEATURED.replace("h3", "p"), 7), *map(design, PAGES[1:])]
    monkeypatch.setattr(repairer, "learn", lambda examples, **options: learn(examples[1:], **options))
    with pytest.raises(RepairError, match="contradict a known row"):
        repair(old(), pages, known=KNOWN)


def test_rules_that_doubt_their_own_rows_are_refused(monkeypatch):
    monkeypatch.setattr(scrapy_nary.Wrapper, "doubts", lambda *_: [Doubt(None, None, "rows are missing")])
    with pytest.raises(RepairError, match="a doubt on page 1: rows are missing"):
        repair(old(), map(design, PAGES))


IDS = ["afbbed0c12ac", "6bd92053f316", "63edaa5d4b30", "553198204771"]


def change(number, label="reply", tags=("red",), pair="<dt>{}</dt><dd>{}</dd>", box="dl"):
    """A page about one change, and its row. Every third has no reply."""
    row = {**stock(number)[0], "reply": IDS[number % 4] if number % 3 else None, "tag": tags[0]}
    facts = {"Maker": row["maker"], "Price": row["price"], label: row["reply"]}
    pairs = "".join(pair.format(*it) for it in facts.items() if it[1])
    links = " ".join(f"<a href=/t/{it}>{it}</a>" for it in tags)
    return frame(f"<h1>{row['name']}</h1><{box}>{pairs}</{box}><p>Tags: {links}</p>"), [row]


@cache
def old_changes():
    plain = {"pair": "<p class={}>{}</p>", "box": "div"}
    return scrapy_nary.train([change(1, **plain), change(3, tags=["blue"], **plain)])


def test_a_hash_has_no_one_shape():
    new = repair(old_changes(), [change(it)[0] for it in (1, 3, 6)]).wrapper
    for page, rows in map(change, range(4, 12)):
        assert new.extract(page, warn=False) == rows
        assert not new.doubts(page)
    assert new.doubts(change(4)[0].replace(IDS[0], "not yet sent"))


def test_rules_that_go_by_the_text_of_one_page_are_refused():
    with pytest.raises(RepairError, match=r"'reply': the best rules go by .reply 1., which only one page"):
        repair(old_changes(), [change(it, f"reply {it}")[0] for it in (1, 2, 3)])


def test_a_second_value_is_passed_over_only_if_a_known_row_does_so():
    pages, rows = zip(change(1), change(6, tags=["green", "gold"]), change(3, tags=["blue"]), strict=True)
    with pytest.raises(RepairError, match=r"'tag': the best rules pass over a second value, .gold"):
        repair(old_changes(), pages)
    assert repair(old_changes(), pages, known=rows[1]).wrapper.extract(pages[1], warn=False) == rows[1]

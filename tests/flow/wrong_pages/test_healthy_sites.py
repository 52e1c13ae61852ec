"""Right pages that only look different raise no alarm, and keep their values."""

import pytest

from tests.crawling.running import in_order
from tests.faulty_shop import item_page, list_page, page
from tests.flow.driver import Answer, Crawl, crawl, redirect
from tests.healthy_shop import HealthyShop

SEEDS = 100


def run(seed):
    shop = HealthyShop(seed)

    def answer(sent):
        status, headers, body = shop.answer(sent.method, sent.target, sent.body.decode())
        return Answer(body, headers.get("Content-Type", "text/html"), status, headers)

    return shop, Crawl(shop.steps(), {"*": answer}, retries=5)


def test_varied_shops_give_their_rows_with_no_blanked_value_and_no_repeated_post():
    alarms = {}
    for seed in range(SEEDS):
        shop, done = run(seed)
        assert in_order(done.rows) == in_order(shop.wanted_rows()), (seed, done.lost)
        assert set(shop.posts.values()) == {1}, seed
        if done.lost or any(problem.fails for problem in done.problems):
            alarms[seed] = [it.cause for it in (*done.lost, *done.problems)]
    assert len(alarms) <= 0.05 * SEEDS, alarms


LINKED = """<http url="SITE/list"><for-each css=".card a" as="link"><http url="${link}">
  <item><css name="name">h1</css><css name="price">.price</css></item></http></for-each></http>"""
WATCHED = """<for-each range="0..3" as="n"><http url="SITE/item/lamp/${n}">
  <item><css name="name">h1</css><css name="price">.price</css></item></http></for-each>"""


def shop(odd, number=3):
    prices = "<div class='grid'><b class='price'>1.00</b><b class='price'>2.00</b></div></main>"
    return {
        "/list": list_page("lamp", 1).replace("</main>", prices),
        "/": page("<h1>Welcome</h1><div class='offer'><b class='price'>9.99</b></div>"),
        "/gifts/spring": page("<div class='gift'><h1>Spring card</h1><b class='price'>25.00</b></div>"),
        f"/item/lamp/{number}": odd,
        "*": lambda sent: item_page("lamp", int(sent.target[-1])),
    }


@pytest.mark.parametrize("target", ["/list", "/"])
@pytest.mark.parametrize("steps", [LINKED, WATCHED], ids=["linked", "watched"])
def test_a_gone_product_does_not_take_the_price_on_the_page_that_it_leads_to(steps, target):
    done = Crawl(steps, shop(redirect(target)), retries=1)
    assert [row["price"] for row in done.rows] == ["20.50", "27.50", "34.50", None]
    assert "redirected to another page" in done.lost[0].cause


def test_a_gone_product_that_comes_first_is_told_by_its_list():
    done = Crawl(LINKED, shop(redirect("/list"), 0), retries=1)
    assert [row["price"] for row in done.rows] == [None, "27.50", "34.50", "41.50"]


def test_a_product_that_has_moved_to_another_template_keeps_its_values():
    assert crawl(WATCHED, shop(redirect("/gifts/spring")), retries=5).rows[3]["price"] == "25.00"


def test_a_notice_in_the_frame_is_told_from_a_sold_out_page_by_the_words_of_its_link():
    assert crawl(LINKED, shop(page("<h1>Lamp d</h1><p>Sold out</p>")), retries=5).values[3] == "Lamp d"
    [lost] = Crawl(LINKED, shop(page("<h1>Back soon</h1><p>At work</p>")), retries=5).lost
    assert "not about what was asked for" in lost.cause


def test_where_nothing_names_the_record_a_heading_is_kept_with_a_note_and_a_page_with_no_value_is_lost():
    done = Crawl(WATCHED, shop(page("<h1>Lamp d</h1><p>Sold out</p>")), retries=5)
    assert (done.values[3], done.lost, [it.fails for it in done.problems]) == ("Lamp d", [], [False])
    assert Crawl(WATCHED, shop(page("<p class='error'>Try later</p>")), retries=5).lost

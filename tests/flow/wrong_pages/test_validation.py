"""Replies with status 200 that are not the page that was asked for."""

from pathlib import Path

import pytest

from scrapy_nary.flow.errors import LoginError
from scrapy_nary.flow.tasks import Lost, Unfinished
from tests import faulty_shop
from tests.crawling.running import in_order
from tests.faulty_shop import FAULTS, FaultyShop, item_page, list_page, page
from tests.flow.driver import SITE, Answer, Crawl, crawl, redirect

SEEDS = 20
CAPTCHA, MAINTENANCE = FAULTS["captcha"][2], FAULTS["maintenance"][2]
NAMES = '<for-each css=".card a"><item><xpath name="name">.</xpath></item></for-each>'
DETAILS = """<for-each range="0..7" as="n"><once key="${n}"><http url="SITE/${n}">
  <item><css name="name">h1</css><css name="price">.price</css></item></http></once></for-each>"""


@pytest.fixture(scope="module")
def wrappers(tmp_path_factory):
    faulty_shop.train_wrappers(folder := tmp_path_factory.mktemp("wrappers"))
    return folder


@pytest.mark.parametrize("is_lasting", [False, True], ids=["passing", "lasting"])
@pytest.mark.parametrize("paging", ['next-text="Next"', 'param="page"'])
@pytest.mark.parametrize("way", ["selectors", "wrappers"])
def test_a_shop_with_swapped_replies_gives_the_right_rows_or_says_so(wrappers, way, paging, is_lasting):
    steps = faulty_shop.steps(paging, wrappers if way == "wrappers" else None)
    met = set()
    # Each seed meets both kinds of paging and both ways of reading, in two of their four pairings.
    for seed in range(("param" in paging) == (way == "wrappers"), SEEDS, 2):
        shop = FaultyShop(seed, 0.06 if is_lasting else 0.15, is_lasting=is_lasting)

        def answer(sent, shop=shop):
            status, headers, body = shop.answer(sent.method, sent.target)
            return Answer(body, headers.get("Content-Type", "text/html"), status, headers)

        try:
            done = Crawl(steps, {"*": answer}, arguments={"site": SITE}, retries=5)
        except LoginError:
            assert is_lasting, (seed, shop.swapped)
            continue
        met.update(fault for _, fault in shop.swapped)
        if not (is_lasting and shop.swapped and done.lost):
            assert not done.lost, (seed, shop.swapped)
            assert in_order(done.rows) == in_order(faulty_shop.wanted_rows()), (seed, shop.swapped)
    assert len(met) > len(FAULTS) / 2


def details(bad):
    return {"*": lambda sent: bad.get(n := int(sent.target[1:])) or item_page("lamp", n)}


@pytest.mark.parametrize("number", [0, 1, 6])
def test_a_captcha_among_details_is_lost_even_if_it_comes_first(number):
    [lost] = Crawl(DETAILS, details({number: CAPTCHA}), retries=2).lost
    assert lost.url == f"{SITE}/{number}"


@pytest.mark.parametrize("number", [0, 6])
def test_a_key_whose_page_was_a_captcha_is_not_finished(number):
    done = Crawl(DETAILS, details({number: CAPTCHA}), retries=2)
    spoilt = [
        event.keys if isinstance(event, Unfinished) else event.once
        for event in done.events
        if isinstance(event, Unfinished | Lost)
    ]
    assert [key for keys in spoilt for key in keys] == [f"flow/1/{number}"]


def test_a_page_that_only_lacks_a_value_is_taken():
    done = Crawl(DETAILS, details({6: item_page("lamp", 6).replace("class='price'", "")}), retries=5)
    assert not done.lost and not any(problem.fails for problem in done.problems)
    assert [row["price"] is None for row in done.rows] == [False] * 6 + [True, False]


def searches(words):
    return f'<for-each values="{words}" as="q"><http url="SITE/?q=${{q}}">{NAMES}</http></for-each>'


def test_true_empty_results_are_quiet_and_only_the_first_is_asked_for_again():
    done = crawl(
        searches("rug, piano, harp"),
        {"/": lambda sent: list_page(word := sent.query["q"], 1 if word == "rug" else 9)},
        retries=5,
    )
    assert len(done.rows) == 3 and done.targets.count("/?q=harp") == 1


def test_a_site_that_goes_down_in_its_own_frame_is_no_empty_result():
    pages = iter([list_page("rug", 1)])
    done = Crawl(searches("rug, lamp, desk"), {"/": lambda _: next(pages, MAINTENANCE)}, retries=5)
    assert [lost.url for lost in done.lost] == [f"{SITE}/?q=lamp", f"{SITE}/?q=desk"]


def paged(attributes):
    return f'<http url="SITE/search?q=desk"><paginate {attributes}>{NAMES}</paginate></http>'


def desks(beyond, link=""):
    """Two full pages, and then `beyond`."""

    def answer(sent):
        if "q" not in sent.query:
            return list_page("all", 1)
        number = int(sent.query.get("page", 1))
        return (
            beyond
            if number > 2
            else list_page("desk", number).replace("</main>", f"{link * (number == 2)}</main>")
        )

    return {"/search": answer}


@pytest.mark.parametrize("beyond", [redirect("/search?e=1"), redirect("/search?q=desk"), "", CAPTCHA])
def test_whatever_lies_past_a_page_with_no_next_link_is_the_end(beyond):
    assert len(crawl(paged('param="page"'), desks(beyond), retries=5).rows) == 8


@pytest.mark.parametrize("attributes", ['param="page"', 'next-text="Next"'])
def test_a_next_link_to_a_page_that_says_no_more_is_the_end(attributes):
    pages = desks(
        page("<ul class='found'></ul><p>No more</p>"), "<a href='/search?q=desk&amp;page=3'>Next</a>"
    )
    assert len(crawl(paged(attributes), pages, retries=5).rows) == 8


@pytest.mark.parametrize(
    "attributes", ['param="page"', 'next-text="Next"', 'param="page" while="//li/a[@class]"']
)
@pytest.mark.parametrize("bad", [range(2, 3), range(0)], ids=["one page", "the whole site"])
def test_maintenance_in_the_site_s_frame_does_not_end_paging(attributes, bad):
    asked = []

    def answer(sent):
        asked.append(number := int(sent.query.get("page", 1)))
        return MAINTENANCE if number in bad or (not bad and len(asked) > 1) else list_page("lamp", number)

    [lost] = Crawl(paged(attributes), {"/search": answer}, retries=5).lost
    assert "page=2" in lost.url and lost.task


def test_a_json_error_does_not_end_a_chain_of_cursors():
    steps = """<http url="SITE/"><paginate next="next" param="after">
      <for-each jmespath="items"><item><jmespath name="v">@</jmespath></item></for-each></paginate></http>"""
    pages = {"/": {"items": [1, 2], "next": "x"}, "/?after=x": {"error": "slow down"}}
    assert len(Crawl(steps, pages).lost) == 1
    assert crawl(steps, pages | {"/?after=x": {"items": [], "next": None}}).values == [1, 2]


def test_an_expectation_is_retried_and_then_lost_with_its_message():
    steps = """<http url="SITE/"><item><css name="a">h1</css></item>
      <expect condition="//b">no price at ${page.url}</expect></http>"""
    done = Crawl(steps, {"/": "<h1>A</h1>"}, retries=3)
    assert [lost.cause for lost in done.lost] == [f"flow.xml:3: no price at {SITE}/"]
    assert (done.rows, len(done.sent)) == ([], 4)
    replies = iter(["<h1>A</h1>", "<h1>B</h1><b>5</b>"])
    assert crawl(steps, {"/": lambda _: next(replies)}, retries=3).values == ["B"]


def test_an_expectation_inside_a_record_takes_back_the_rows_before_it():
    steps = """<http url="SITE/"><for-each css="p"><expect condition="b"/>
      <item><css name="a">b</css></item></for-each></http>"""
    done = Crawl(steps, {"/": "<p><b>1</b></p><p>2</p>"})
    assert not done.rows and "'b' is not true" in done.lost[0].cause


def test_a_page_that_the_flow_expects_is_never_doubted():
    steps = DETAILS.replace("<item>", '<expect condition="//h1"/><item>')
    assert crawl(steps, details({6: CAPTCHA}), retries=5).values[6] == "Are you human?"


PDF = Answer(b"%PDF-1.4", "application/pdf")


@pytest.mark.parametrize("reply", [CAPTCHA, "", {"error": "busy"}, Answer(CAPTCHA, "application/pdf")])
@pytest.mark.parametrize("suffix", [".pdf", ".xlsx", ""])
def test_a_notice_is_not_stored_as_a_document(reply, suffix):
    steps = f'<for-each values="a,b" as="n"><file url="SITE/${{n}}{suffix}"/></for-each>'
    [lost] = Crawl(steps, {f"/a{suffix}": PDF, "*": reply}).lost
    assert lost.url.endswith(f"/b{suffix}") and not Path(f"files/b{suffix}").exists()


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        ("a.pdf", Answer(b"%PDF-1.4")),
        ("a.html", CAPTCHA),
        ("a.json", {"a": 1}),
        ("a.csv", ""),
        ("a.svg", "<svg/>"),
    ],
)
def test_a_file_that_is_what_its_name_says_is_stored(name, reply):
    crawl(f'<file url="SITE/{name}"/>', {"*": reply})
    assert Path("files", name).exists()


def test_a_wrong_password_is_sent_no_more_than_twice():
    steps = faulty_shop.steps('next-text="Next"')
    for refusal, most in ((faulty_shop.LOGIN_PAGE, 1), ("<p>Wrong password</p>", 2)):
        posts = []

        def answer(sent, refusal=refusal, posts=posts):
            posts += [sent] * (sent.method == "POST")
            return refusal if sent.method == "POST" else faulty_shop.LOGIN_PAGE

        with pytest.raises(LoginError):
            Crawl(steps, {"*": answer}, arguments={"site": SITE}, retries=5)
        assert len(posts) == most


@pytest.mark.parametrize("reply", [Answer("Slow down", "text/plain"), Answer("<Error/>", "application/xml")])
def test_an_error_text_is_not_stored_as_a_document(reply):
    assert Crawl('<file url="SITE/a.pdf"/>', {"*": reply}).lost and not Path("files/a.pdf").exists()


def test_a_lasting_notice_on_the_last_page_is_told_from_the_page_past_the_end():
    pages = {
        "/search?q=desk&page=2": MAINTENANCE,
        "/search": lambda it: list_page("desk", int(it.query.get("page", 1))),
    }
    assert "looks different" in Crawl(paged('next-text="Next"'), pages, retries=2).lost[0].cause


def test_a_passing_notice_after_a_shorter_page_does_not_end_the_list():
    replies = iter([list_page("lamp", 1), list_page("lamp", 2).replace("card", "ad", 1), MAINTENANCE])
    pages = {"/search": lambda _: next(replies, list_page("lamp", 3))}
    assert len(crawl(paged('next-text="Next"'), pages, retries=2).rows) == 10


def test_a_json_error_is_no_empty_search():
    steps = """<for-each values="a,b,c" as="q"><http url="SITE/${q}">
      <for-each jmespath="items"><item><jmespath name="v">@</jmespath></item></for-each></http></for-each>"""
    done = Crawl(steps, {"/a": {"items": [1, 2]}, "/b": {"error": "oops"}, "/c": {"items": []}}, retries=2)
    assert [lost.url for lost in done.lost] == [f"{SITE}/b"]


def test_a_passing_notice_is_told_from_no_results_of_the_same_structure():
    notice = iter([list_page("piano", 1).replace("Nothing found", "Back soon")])
    pages = {"/?q=piano": list_page("piano", 1), "/": lambda sent: list_page("rug", 1)}
    pages["/?q=desk"] = lambda _: next(notice, list_page("rug", 1))
    assert len(crawl(searches("rug, piano, desk"), pages, retries=5).rows) == 6


def test_a_captcha_on_a_fetch_that_prepares_the_session_is_retried():
    steps = f"""<for-each values="EUR,USD" as="c"><http url="SITE/choose?c=${{c}}"/>
      <http url="SITE/list">{NAMES}</http></for-each>"""
    replies = iter([page("<h1>Home</h1>"), CAPTCHA])
    done = crawl(
        steps, {"/choose": lambda _: next(replies, page("")), "/list": list_page("rug", 1)}, retries=2
    )
    assert done.targets.count("/choose?c=USD") == 2


def test_searches_that_are_always_redirected_are_not_taken_to_stray():
    pages = {
        "/": redirect("/search"),
        "/search": lambda sent: list_page("lamp", int(sent.query.get("page", 1))),
    }
    steps = searches("x, y").replace(NAMES, f'<paginate next-text="Next">{NAMES}</paginate>')
    assert len(crawl(steps, pages, retries=2).rows) == 22


def test_a_search_that_names_a_failure_is_no_empty_result_unless_it_was_asked_for():
    failed = list_page("piano", 1).replace("Nothing found", "Too many requests")
    pages = {"/?q=rug": list_page("rug", 1), "/": failed}
    done = Crawl(searches("rug, desk, too many requests"), pages, retries=2)
    assert [(lost.url, lost.cause) for lost in done.lost] == [
        (f"{SITE}/?q=desk", "it says 'too many requests'")
    ]


def test_a_gone_product_that_leads_to_a_category_takes_no_other_s_price():
    pages = {f"/{it}": page(f"<h1>Lamp {it}</h1><i class='price'>{it}</i>") for it in range(8)}
    category = page("<h1>Lamps</h1>" + "<p><i class='price'>9</i></p>" * 3)
    [lost] = Crawl(DETAILS, pages | {"/6": redirect("/lamps"), "/lamps": category}).lost
    assert lost.url == f"{SITE}/6"

"""A list is complete only if no page shows a further one that was not read, and none inside it was empty."""

from itertools import count

import pytest

from tests.faulty_shop import page
from tests.flow.driver import Answer, Crawl, crawl, redirect

ROWS = '<for-each css=".card"><item><css name="name">a</css></item></for-each>'
ITEMS = '<for-each jmespath="items"><item><jmespath name="name">name</jmespath></item></for-each>'
NAMES = [f"Lamp number {it}" for it in range(20)]
WAYS = ['next-text="Next"', 'param="page"']
ERROR = "<p class='error'>Could not load</p>"


def cards(numbers, link="/item/{}"):
    return "".join(f"<div class='card'><a href='{link.format(it)}'>{NAMES[it]}</a></div>" for it in numbers)


def usual(n):
    return cards(range(4 * n - 4, min(4 * n, 20)))


def onward(n, label=">Next"):
    return f"<a href='/list?page={n + 1}'{label}</a>" * (n < 5)


def numbers(_):
    return "".join(f"<a href='/list?page={it}'>{it}</a>" for it in range(1, 6))


def site(content):
    def answer(sent):
        found = content(int(sent.query.get("page") or sent.form.get("page") or 1))
        return page(found) if isinstance(found, str) else found

    return {"/list": answer}


def paged(way, rows=ROWS, method="get"):
    return f'<http url="SITE/list" method="{method}"><paginate {way}>{rows}</paginate></http>'


def names(steps, content):
    """Of a crawl that must end with status 0."""
    done = Crawl(steps, site(content), retries=5)
    assert not done.lost and not any(problem.fails for problem in done.problems), (done.lost, done.problems)
    return sorted(done.values, key=NAMES.index)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("bad", [{1}, {3}, {2, 3, 4}])
@pytest.mark.parametrize("notice", [ERROR, ""])
def test_an_empty_page_inside_the_list_is_read_again_or_lost(way, bad, notice):
    passing = set(bad)

    def once(n):
        is_bad = n in passing
        passing.discard(n)
        return (notice if is_bad else usual(n)) + onward(n)

    assert names(paged(way), once) == NAMES
    done = Crawl(paged(way), site(lambda n: (notice if n in bad else usual(n)) + onward(n)), retries=5)
    assert len(done.rows) == 20 - 4 * len(bad) and "later pages have records" in done.lost[0].cause


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("wrong", [ERROR, usual(2) + onward(2)], ids=["notice", "the page before"])
def test_wrong_pages_with_no_link_onward_are_read_again_once_a_later_one_has_records(way, wrong):
    asked, bad = set(), (3, 4) if wrong == ERROR else (3,)

    def content(n):
        asked.add(n)
        return wrong if n in bad and bad[-1] + 1 not in asked else usual(n) + onward(n)

    assert names(paged(way), content) == NAMES


@pytest.mark.parametrize(("reply", "is_lost"), [("No more products", False), ("Error 17", True)])
def test_a_bare_notice_where_no_page_was_shown_is_the_end_unless_it_is_a_failure(reply, is_lost):
    pages = site(lambda n: usual(n) if n < 6 else Answer(reply, "text/plain"))
    done = Crawl(paged('param="page"'), pages, retries=5)
    assert (done.values, bool(done.lost)) == (NAMES, is_lost)


def test_a_posted_page_is_sent_again_only_once_later_pages_show_that_it_is_missing():
    replies = iter([ERROR])
    pages = site(lambda n: next(replies, usual(n)) if n == 3 else usual(n))
    steps = paged('param="page"', '<http-param name="page">1</http-param>', "post")
    steps = steps.replace('<paginate param="page">', "").replace(
        "</paginate>", f'<paginate param="page">{ROWS}</paginate>'
    )
    assert [sent.form["page"] for sent in crawl(steps, pages, retries=5).sent][:5] == list("12343")


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("bad", [3, 5])
def test_a_404_on_a_linked_page_is_a_loss(way, bad):
    pages = site(lambda n: Answer(status=404) if n >= bad else usual(n) + onward(n))
    assert "404" in Crawl(paged(way), pages).lost[0].cause


def test_a_404_that_counting_meets_inside_the_list_is_a_loss():
    done = Crawl(paged('param="page"'), site(lambda n: Answer(status=404) if n in (3, 6, 7) else usual(n)))
    assert len(done.rows) == 16 and [lost.url[-6:] for lost in done.lost] == ["page=3"]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("sign", [numbers, lambda n: "<p>Showing 1–4 of 20</p>" * (n == 1)])
def test_notices_in_the_place_of_pages_that_the_first_has_shown_are_a_loss(way, sign):
    pages = site(lambda n: ERROR if n > 2 else usual(n) + onward(n) + sign(n))
    assert "at page 3" in Crawl(paged(way), pages, retries=2).lost[0].cause


@pytest.mark.parametrize(
    "pager",
    [
        lambda n: onward(n, " rel='next'>Show more" if n == 3 else ">Next"),
        lambda n: onward(n, ">Weiter"),
        lambda n: "<button data-url='?page=4'>More</button>" if n == 3 else onward(n),
        lambda n: f"<p>Page {n} of 5</p>" + onward(n) * (n != 3),
        lambda n: onward(n, ">Weiter").replace("?", "?sort=name&"),
        lambda n: "" if n == 3 else numbers(n) + onward(n),
        numbers,
    ],
    ids=[
        "reworded",
        "wrong text",
        "button",
        "stated",
        "more parameters",
        "no pager on one page",
        "only numbers",
    ],
)
def test_a_page_that_the_list_shows_is_read_though_the_flow_misses_it(pager):
    assert names(paged('next-text="Next"'), lambda n: usual(n) + pager(n)) == NAMES


@pytest.mark.parametrize("way", ['param="p"', 'param="page" start="0" step="4"'])
def test_a_wrong_parameter_gives_way_to_the_links(way):
    assert names(paged(way), lambda n: usual(n) + onward(n)) == NAMES


def test_a_site_that_counts_from_zero_loses_no_page():
    def answer(sent):
        n = int(sent.query.get("page", 0))
        return page(usual(n + 1) + f"<a href='/list?page={n + 1}'>Next</a>" * (n < 4))

    assert Crawl(paged('param="page"'), {"/list": answer}).values == NAMES


@pytest.mark.parametrize(
    "link",
    [
        "<a href='?rating=2'>2</a>",
        "<a href='?p=7'>About</a>",
        "<a href='?week=2'>Next week</a>",
        "<a href='/list/2'>Oak lamp</a>",
        "<li class='disabled'><a href='?page=2'>»</a></li>",
    ],
)
def test_other_numbers_are_no_pages(link):
    assert crawl(paged('next-text="More"'), site(lambda n: usual(n) + link)).targets == ["/list"]


def api(extra):
    return lambda n: {"items": [{"name": it} for it in NAMES[4 * n - 4 : 4 * n]], **extra(n)}


@pytest.mark.parametrize("way", ['next="next"', 'param="p"'])
def test_a_wrong_key_gives_way_to_the_address_in_the_reply(way):
    content = api(lambda n: {"links": {"next_url": f"/list?page={n + 1}" if n < 5 else None}})
    assert names(paged(way, ITEMS), content) == NAMES


@pytest.mark.parametrize("way", ['next="next" param="after"', 'param="p"'])
@pytest.mark.parametrize(
    "sign", [{"has_more": True}, {"last": False}, {"nextCursor": "x"}, {"nbHits": 20}, {"total_pages": 5}]
)
def test_a_reply_that_says_there_is_more_with_no_way_to_it_is_a_loss(way, sign):
    assert Crawl(paged(way, ITEMS), site(api(lambda n: sign))).lost


@pytest.mark.parametrize("link", ["/?page_id={}", "/item?page={}", "/item?id=MTA{}%3D%3D"])
@pytest.mark.parametrize("way", WAYS)
def test_ids_are_not_taken_for_page_numbers(way, link):
    rows = '<for-each xpath="//div/a/@href" as="link"><item><text name="v">${link}</text></item></for-each>'
    pages = site(lambda n: cards(range(4 * n - 4, min(4 * n, 20)), link) + onward(n))
    assert len(crawl(paged(way, rows), pages).rows) == 20


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("wanted", [(0, 17), (9,)])
def test_pages_on_which_a_narrow_selector_matches_nothing_are_not_empty(way, wanted):
    test = " or ".join(f"a = '{NAMES[it]}'" for it in wanted)
    rows = ROWS.replace('css=".card"', f'xpath="//div[{test}]"')
    assert names(paged(way, rows), lambda n: usual(n) + numbers(n) + onward(n)) == [
        NAMES[it] for it in wanted
    ]


def test_empty_pages_that_link_on_for_ever_come_to_an_end():
    assert names(paged('next-text="Next"'), lambda n: f"{usual(n)}<a href='?page={n + 1}'>Next</a>") == NAMES


@pytest.mark.parametrize("way", WAYS)
def test_a_record_that_crosses_the_edge_of_a_page_is_reported_and_a_pinned_one_is_not(way):
    moved = site(lambda n: (cards([7, 9, 10, 11]) if n == 3 else usual(n)) + onward(n))
    [problem] = Crawl(paged(way), moved).problems
    assert problem.fails and "Lamp number 7" in problem.message
    for place in ("{pin}{rows}", "{rows}{pin}"):
        pinned = site(
            lambda n, it=place: it.format(pin=cards([19]), rows=cards([n, n + 5])) * (n < 6) + onward(n)
        )
        crawl(paged(way), pinned)


@pytest.mark.parametrize(("field", "fails"), [("name", True), ("reviews", False)])
def test_graphql_errors_count_where_the_flow_reads_what_failed(field, fails):
    reply = {
        "data": {"items": [{"name": "a"}, {"name": "b", field: None}]},
        "errors": [{"message": "Too costly", "path": ["items", 1, field]}],
    }
    rows = ITEMS.replace('"items"', '"data.items"')
    done = Crawl(f'<http url="SITE/" method="post">{rows}</http>', {"/": reply}, retries=5)
    assert (len(done.rows), len(done.sent), bool(done.problems)) == (2, 1, fails)


@pytest.mark.parametrize("way", WAYS)
def test_a_long_notice_that_links_on_for_ever_comes_to_an_end(way):
    tips = "".join(f"<p>Tip {it}</p>" for it in "abcdefgh")
    assert names(paged(way), lambda n: f"{usual(n) or tips}<a href='?page={n + 1}'>Next</a>") == NAMES


@pytest.mark.parametrize("way", WAYS)
def test_a_lasting_failure_in_the_site_s_frame_is_not_the_end(way):
    notice = "<p>Something went wrong</p>"
    done = Crawl(paged(way), site(lambda n: notice if n > 2 else usual(n) + onward(n)), retries=2)
    assert "page 3 has no records, and it says 'went wrong'" in done.lost[0].cause
    assert names(paged(way), lambda n: f"{notice}{usual(n)}<a href='?page={n + 1}'>Next</a>") == NAMES


def test_an_empty_reply_that_names_a_failure_is_not_the_end():
    pages = site(lambda n: api(lambda _: {})(n) if n < 3 else {"items": [], "error": "Quota exceeded"})
    assert "quota exceeded" in Crawl(paged('param="page"', ITEMS), pages).lost[0].cause


@pytest.mark.parametrize("way", WAYS)
def test_a_notice_that_recommends_records_is_no_page_of_the_list(way):
    def listed(n):
        return f"<section>{usual(n)}</section>{onward(n)}"

    notice = f"<aside>{cards([16])}</aside>"
    passing = iter([notice])
    assert names(paged(way), lambda n: (n == 3 and next(passing, "")) or listed(n)) == NAMES
    pages = site(lambda n: notice if n == 3 else listed(n))
    assert [lost.url[-6:] for lost in Crawl(paged(way), pages, retries=2).lost] == ["page=3"]
    assert names(paged(way), lambda n: notice if n == 5 else listed(n)) == NAMES[:17]


@pytest.mark.parametrize(("total", "skipped", "is_lost"), [(18, 1, True), (18, 0, False), (19, 0, False)])
def test_whole_pages_that_counting_has_skipped_are_a_loss(total, skipped, is_lost):
    def content(n):
        n += skipped * (n > 1)
        return {"total": total, "items": [{"name": it} for it in NAMES[:18][4 * n - 4 : 4 * n]]}

    assert bool(Crawl(paged('param="page"', ITEMS), site(content)).lost) == is_lost


def test_records_that_the_flow_leaves_out_are_no_skipped_pages():
    content = api(lambda _: {"total": 20})
    wanted = " || ".join(f"name == '{NAMES[it]}'" for it in (0, 1, 4, 8, 12, 16))
    assert len(names(paged('param="page"', ITEMS.replace('"items"', f'"items[?{wanted}]"')), content)) == 6


@pytest.mark.parametrize("size", [17, 20])
def test_an_api_that_repeats_its_last_page_with_other_values_ends(size):
    views = count()

    def content(n):
        ids = range(size)[4 * min(n, 5) - 4 :][:4]
        return {"items": [{"id": it, "name": NAMES[it], "views": next(views)} for it in ids]}

    done = crawl(paged('param="page"', ITEMS), site(content), limit=20)
    assert done.values == NAMES[:size]


def test_ids_that_start_anew_on_each_page_make_no_repeat():
    pages = site(lambda n: {"items": [{"id": i, "name": it} for i, it in enumerate(NAMES[4 * n - 4 :][:4])]})
    assert crawl(paged('param="page"', ITEMS), pages).values == NAMES


def test_a_lost_next_link_removes_no_rows():
    pages = site(lambda n: usual(n) + onward(n) * (n != 3))
    done = Crawl(paged(WAYS[0]), pages, reports_removed=True)
    assert done.values == NAMES and not done.lost and not any(it.fails for it in done.problems)


@pytest.mark.parametrize(
    "past",
    [Answer(status=404), Answer(status=500), "", ERROR, redirect("/list"), "last", "others", usual(5)],
    ids=["404", "500", "blank", "notice", "first", "last", "others", "picks"],
)
def test_a_list_that_has_become_shorter_ends_whatever_is_past_it(past):
    def content(n):
        if n < 4 or past == "last":
            return f"<div class='list'>{usual(min(n, 3))}</div>" + onward(n) * (n < 3)
        return f"<aside>{cards([18, 19])}</aside>" if past == "others" else past

    assert crawl(paged(WAYS[0]), site(content), reports_removed=True, retries=2).values == NAMES[:12]

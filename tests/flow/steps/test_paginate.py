import itertools

import pytest

from tests.flow.driver import SITE, Answer, Crawl, crawl, redirect

ROWS = '<for-each css="li"><item><css name="v">li</css></item></for-each>'
JSON_ROWS = '<for-each jmespath="items"><item><jmespath name="v">@</jmespath></item></for-each>'
ALL = list("abcde")
_clock = itertools.count()


def listing(number, extra=""):
    """Pages 1 to 3, with a clock, and with links that say which page they are on."""
    records = ALL[2 * number - 2 : 2 * number]
    items = "".join(f'<li><a href="/r/{r}">{r}</a></li>' for r in records)
    return f"<p>12:00:{next(_clock)}</p><ul>{items}</ul>{extra}"


def number(sent, name="p"):
    return int(sent.query.get(name) or sent.form.get(name) or 1)


def paged(attributes, url="/", rows=ROWS):
    return f'<http url="SITE{url}"><paginate {attributes}>{rows}</paginate></http>'


@pytest.mark.parametrize(
    ("attributes", "link", "last"),
    [
        ('next="//a[@rel]"', '<a rel="next" href="?p={}">more</a>', ""),
        ('next="//a[@rel]/@href"', '<a rel="next" href=" /?p={}#top ">more</a>', ""),
        ('next="//link"', '<link rel="next" href="?p={}">', ""),
        ('next="//nav"', '<nav><a href="?p={}">more</a></nav>', "<nav>more</nav>"),
        ('next="//img"', '<a href="?p={}"><img></a>', "<img>"),
        ('next="//a[@rel]"', '<a rel="next" href="?p={}">more</a>', '<a rel="next" href="?p=3">more</a>'),
        ('next="//a[@rel]"', '<a rel="next" href="?p={}">more</a>', '<a rel="next" href="/">more</a>'),
        ('next="//a[@rel]"', '<a rel="next" href="?p={}">more</a>', '<a rel="next" href="#">more</a>'),
        ('next="//button"', "<button onclick=\"location.href='?p={}'\">more</button>", "<button disabled>"),
        ('next-text="next"', '<a href="/x">Next year</a> <a href="?p={}">Next »</a>', ""),
        ('next-text="»"', '<a href="/x">»»</a> <a href="?p={}">»</a>', '<a href="javascript:void(0)">»</a>'),
        ('next-text="Next"', '<a href="?p={}"><img alt="Next"></a>', ""),
        ('next="//b/@data-next" param="p"', '<b data-next="{}"></b>', '<b data-next=""></b>'),
    ],
)
def test_next_links(attributes, link, last):
    def page(sent):
        return listing(n := number(sent), link.format(n + 1) if n < 3 else last)

    done = crawl(paged(attributes), {"/": page})
    assert (done.values, done.targets) == (ALL, ["/", "/?p=2", "/?p=3"])


def test_a_next_button_in_a_form_whose_first_button_is_search():
    def page(sent):
        n = number(sent) + 1 if sent.form.get("go") == "Next" else 1
        form = f"""<form method="post"><input name="p" type="hidden" value="{n}"><input name="q" value="x">
          <input type="submit" name="go" value="Search">
          <input type="submit" name="go" value="Next" {"disabled" * (n == 3)}></form>"""
        return listing(n, form)

    for attributes in ('next-text="Next"', "next=\"//input[@value='Next']\""):
        done = crawl(paged(attributes), {"/": page})
        assert (done.values, done.sent[-1].body) == (ALL, b"p=2&q=x&go=Next")


@pytest.mark.parametrize(
    "link",
    [
        "<a href=\"javascript:__doPostBack('grid$pager','Page$Next')\">Next</a>",
        '<a href="javascript:__doPostBack(%27grid$pager%27,%27Page$Next%27)">Next</a>',
        "<input type=button value=Next onclick=\"__doPostBack('grid$pager', 'Page$Next')\">",
        "<a href='javascript:WebForm_DoPostBackWithOptions(new WebForm_PostBackOptions("
        '"grid$pager", "Page$Next", true))\'>Next</a>',
    ],
)
def test_postbacks_end_when_the_last_page_comes_again(link):
    def page(sent):
        is_next = (sent.form.get("__EVENTTARGET"), sent.form.get("__EVENTARGUMENT")) == (
            "grid$pager",
            "Page$Next",
        )
        n = min(int(sent.form["__VIEWSTATE"][0]) + 1, 3) if is_next and "find" not in sent.form else 1
        return listing(
            n,
            f"""<form method="post"><input type="hidden" name="__VIEWSTATE" value="{n}/{next(_clock)}">
            <input type="submit" name="find" value="Find">{link}</form>""",
        )

    assert crawl(paged('next-text="Next"'), {"/": page}).values == ALL


def test_linked_pages_that_only_look_alike_are_all_kept():
    records = {1: "a", 2: "b", 3: "b", 4: "c", 5: "c"}

    def page(sent):
        n = number(sent)
        return f"<li>{records[n]}</li>" + f'<a href="?p={n + 1}">Next</a>' * (n < 5)

    assert sorted(crawl(paged('next-text="Next"'), {"/": page}).values) == list("abbcc")


@pytest.mark.parametrize(
    ("beyond", "reason"),
    [
        (lambda n: Answer(status=404), "not_found"),
        (lambda n: "<p>Nothing here</p>", "no_records"),
        (lambda n: listing(3), "repeated_records"),
        (lambda n: listing(1), "repeated_records"),
        (lambda n: listing(3).replace('">', f'?p={n}">'), "repeated_records"),
        (lambda n: redirect("/?p=3"), "repeated_records"),
    ],
)
def test_counting_ends_by_itself(beyond, reason):
    done = crawl(paged('param="p"'), {"/": lambda s: listing(n) if (n := number(s)) <= 3 else beyond(n)})
    assert (done.values, done.counts[f"paging/ended/{reason}"]) == (ALL, 1)


@pytest.mark.parametrize(
    ("url", "attributes", "targets"),
    [
        ("/?q=a%20b&amp;p=0&amp;z", 'param="p"', ["/?q=a%20b&p=0&z", "/?q=a%20b&p=1&z"]),
        ("/", 'param="o" start="0" step="20"', ["/", "/?o=20"]),
        ("/?o=40", 'param="o" step="-20"', ["/?o=40", "/?o=20"]),
        ("/", 'param="p" start="7"', ["/", "/?p=7", "/?p=8"]),
        ("/moved", 'param="p"', ["/moved", "/?id=1", "/?id=1&p=2"]),
    ],
)
def test_what_is_counted(url, attributes, targets):
    pages = {"/": lambda sent: f"<li>{next(_clock)}</li>", "/moved": redirect("/?id=1")}
    done = Crawl(paged(f'{attributes} max-pages="2"', url), pages)
    assert done.targets == targets
    assert len(done.rows) == 2


def test_records_that_differ_only_in_their_links_are_not_repeats():
    def page(sent):
        return f'<li><a href="/r/{n}">Details</a></li>' if (n := number(sent)) <= 3 else ""

    assert crawl(paged('param="p"'), {"/": page}).values == ["Details"] * 3


def test_a_start_of_zero_on_a_site_that_counts_from_one():
    done = crawl(paged('param="p" start="0"'), {"/": lambda sent: listing(min(number(sent), 3))})
    assert done.values == ALL


def test_what_holds_the_records_is_no_record():
    def page(sent):
        return {"data": {"time": next(_clock), "items": ALL[2 * number(sent) - 2 :][:2]}}

    done = crawl(paged('param="p"', rows=f'<for-each jmespath="data">{JSON_ROWS}</for-each>'), {"/": page})
    assert done.values == ALL


def test_endless_links_to_the_last_page_with_changing_words():
    def page(sent):
        n = int(sent.target.strip("/page") or 1)
        return listing(min(n, 3), f'<p>{"x" * n}</p><a href="/page/{n + 1}">Next</a>')

    assert crawl(paged('next-text="Next"'), {"*": page}).values == ALL


def test_chapters_that_share_a_heading_are_fetched_once_each():
    def page(sent):
        return f"<li>Notes</li><p>{sent.target}</p>" + f'<a href="{sent.target}x">Next</a>' * (
            len(sent.target) < 5
        )

    done = crawl(paged('next-text="Next"'), {"*": page})
    assert len(done.rows) == len(done.targets) == 5


def test_counting_in_a_posted_form():
    form = '<form method="post" action="/s"><input name="q" value="x"></form>'
    steps = f'<http url="SITE/"><form><paginate param="p">{ROWS}</paginate></form></http>'
    done = crawl(steps, {"/": form, "/s": lambda sent: listing(number(sent))})
    assert (done.values, done.sent[-1].body) == (ALL, b"q=x&p=4")


def test_counting_with_one_item_a_page():
    done = crawl(
        paged('param="p"', rows='<item><css name="v">li</css></item>'),
        {"/": lambda sent: listing(min(number(sent), 3))},
    )
    assert done.values == ["a", "c", "e"]


def test_an_empty_first_page_still_runs_the_steps():
    steps = f'<choose><if condition="//li">{ROWS}</if><else><log>none</log></else></choose>'
    done = crawl(paged('param="p"', rows=steps), {"/": "<p>"})
    assert (done.logs, done.targets) == (["none"], ["/"])


def test_json_page_numbers_in_a_body():
    steps = f"""<http url="SITE/"><http-header name="X-Key">k</http-header>
      <http-body>{{"query": {{"page": 1}}}}</http-body><paginate param="page">{JSON_ROWS}</paginate></http>"""
    done = crawl(steps, {"/": lambda sent: {"items": ALL[2 * sent.json["query"]["page"] - 2 :][:2]}})
    assert done.values == ALL
    assert {(sent.method, sent.headers["X-Key"]) for sent in done.sent} == {("POST", "k")}


@pytest.mark.parametrize("attributes", ['next="cursor" param="after"', 'next="links.next"'])
def test_json_cursors_and_links(attributes):
    pages = {None: (["a", "b"], "x&y"), "x&y": ([], "z"), "z": (["c"], None)}

    def page(sent):
        items, cursor = pages[sent.query.get("after")]
        link = cursor and f"/?after={cursor.replace('&', '%26')}"
        return {"items": items, "cursor": cursor, "links": {"next": link}}

    assert crawl(paged(attributes, rows=JSON_ROWS), {"/": page}).values == ["a", "b", "c"]


def test_while_is_tested_before_the_children():
    done = crawl(paged('param="p" while="not(//li = \'c\')"'), {"/": lambda sent: listing(number(sent))})
    assert done.values == ["a", "b"]


def test_max_pages_is_reported_only_if_there_is_more():
    def page(sent):
        return listing(n := number(sent), f'<a href="?p={n + 1}">Next</a>' * (n < 3))

    done = Crawl(paged('next-text="Next" max-pages="2"'), {"/": page})
    [problem] = done.problems
    assert (done.values, problem.cause, problem.fails) == (ALL[:4], "max_pages", False)
    assert crawl(paged('next-text="Next" max-pages="3"'), {"/": page}).values == ALL


def test_page_number_reaches_detail_pages_and_details_go_first():
    steps = """<for-each css="a" as="a"><http url="${a}">
      <item><text name="v">${page.number} ${page.url}</text></item></http></for-each>"""
    done = crawl(paged('param="p"', rows=steps), {"/": lambda sent: listing(number(sent)), "*": ""})
    assert done.values[1:3] == [f"1 {SITE}/r/b", f"2 {SITE}/r/c"]
    assert done.targets[:4] == ["/", "/r/a", "/r/b", "/?p=2"]


def test_two_searches_may_page_through_the_same_results():
    steps = '<for-each values="x,y">' + paged('param="p"') + "</for-each>"
    assert sorted(crawl(steps, {"/": lambda sent: listing(number(sent))}).values) == sorted(ALL * 2)


@pytest.mark.parametrize(
    ("attributes", "second", "cause"),
    [
        ('param="p"', Answer(status=500), "HTTP 500"),
        ('next-text="Next"', Answer(status=404), "HTTP 404"),
        ('next-text="Next"', '<a href="javascript:go(3)">Next</a>', "the link runs a script"),
        ('next-text="Next"', '<a href="http://other.test/">Next</a>', "allowed-domains"),
    ],
)
def test_paging_never_stops_early_in_silence(attributes, second, cause):
    done = Crawl(paged(attributes), {"/": listing(1, '<a href="?p=2">Next</a>'), "/?p=2": second})
    [lost] = done.lost
    assert done.values == ["a", "b"] and cause in lost.cause


@pytest.mark.parametrize("beyond", [3, 4], ids=["repeated", "empty"])
def test_a_next_button_whose_place_is_kept_in_the_session(beyond):
    pages = itertools.chain([1, 2, 3], itertools.repeat(beyond))
    button = '<form method="post"><button name="go">Next</button></form>'
    done = crawl(paged('next-text="Next"'), {"/": lambda _: listing(next(pages), button)})
    assert (done.values, len(done.sent)) == (ALL, 4)


def test_a_lost_page_says_that_later_ones_were_not_reached():
    [lost] = Crawl(paged('param="p"'), {"/": listing(1), "/?p=2": Answer(status=500)}).lost
    assert lost.cause.endswith("paging stopped here, at page 2")


@pytest.mark.parametrize(
    ("attributes", "rows", "advice"),
    [
        ('next="a[@rel]"', ROWS, "start it with //"),
        ('next="a.next"', ROWS, "not as CSS"),
        ('param="p"', '<for-each xpath="ul/li"><log>x</log></for-each>', "start it with //"),
    ],
)
def test_a_path_that_no_page_can_match_is_no_empty_result(attributes, rows, advice):
    page = listing(1, '<a rel="next" class="next" href="/more">Next</a>')
    [lost] = Crawl(paged(attributes, rows=rows), {"/": page}).lost
    assert advice in lost.cause


def test_a_tbody_that_only_a_browser_shows_is_pointed_out():
    rows = '<for-each css="tbody tr"><log>row</log></for-each>'
    [warning] = crawl(paged('param="p"', rows=rows), {"/": "<table><tr><td>a</table>"}).logs
    assert "try leaving it out" in warning


def pager(sent, last=9):
    """Only the nearby numbers, the first and the last."""
    n = number(sent)
    near = sorted({1, last, *range(max(n - 2, 1), min(n + 2, last) + 1)} - {n})
    return f"<li>{n}</li><nav>" + "".join(f'<a href="/?p={it}">{it}</a>' for it in near) + "</nav>"


@pytest.mark.parametrize("links", ["//nav/a", "//nav/a/@href"])
@pytest.mark.parametrize("first", [1, 5])
def test_of_several_links_the_next_number_is_taken(links, first):
    done = crawl(paged(f'next="{links}"', "/" if first == 1 else "/?p=5"), {"/": pager})
    assert done.values == [str(n) for n in range(first, 10)]


def test_several_links_that_nothing_tells_apart_are_a_loss():
    page = listing(1, '<a href="/photos/red">Next</a><a href="/list/more">Next</a>')
    done = Crawl(paged('next-text="Next"'), {"/": page})
    assert done.values == ["a", "b"] and "2 different links" in done.lost[0].cause


@pytest.mark.parametrize(("last", "is_lost"), [(2, True), (3, False)], ids=["full page", "short page"])
def test_a_next_link_that_drops_the_search_is_not_followed(last, is_lost):
    def page(sent):
        n = number(sent)
        link = f'<a href="/?{"q=x&amp;" * (n < last)}p={n + 1}">Next</a>'
        return listing(n, link) if "q" in sent.query else "<li>other</li>"

    done = Crawl(paged('next-text="Next"', "/?q=x"), {"/": page})
    assert (done.values, bool(done.lost)) == (ALL[: 2 * last], is_lost)


def test_a_search_that_no_link_carries_and_no_session_can_hold_is_put_back():
    def page(sent):
        n = number(sent)
        return (
            listing(n, f'<a href="/?p={n + 1}">Next</a>' * (n < 3)) if "q" in sent.query else "<li>other</li>"
        )

    assert crawl(paged('next-text="Next"', "/?q=x"), {"/": page}).values == ALL


@pytest.mark.parametrize("form", ["?back=p%3D{}", "?from={}"])
def test_links_that_hold_the_way_back_to_their_page_do_not_hide_a_repeat(form):
    def page(sent):
        back = form.format(number(sent)) * (sent.target != "/")
        return f'<li><a href="/r/a{back}">a</a></li><li><a href="/r/b{back}">b</a></li>'

    assert crawl(paged('param="p"'), {"/": page}, limit=20).values == ["a", "b"]


def test_any_refusal_past_a_short_last_page_is_the_end():
    pages = {"/": lambda sent: listing(n) if (n := number(sent)) <= 3 else Answer(status=400)}
    assert crawl(paged('param="p"'), pages).values == ALL


def test_a_record_that_moves_to_the_next_page_counts_once_towards_the_total():
    pages = {"/": '<b>4 found (0.2 s)</b><li>a<li>b</li><a href="/2">Next</a>', "/2": "<li>b<li>d"}
    assert "3 of the 4" in Crawl(paged('next-text="Next" total="//b"'), pages).lost[0].cause


@pytest.mark.parametrize(
    ("stated", "is_lost"),
    [("5 results", False), ("Showing 1–2 of 5", False), ("1,204 results", True), ("1 204 Treffer", True)],
)
def test_fewer_records_than_the_stated_total_is_a_loss(stated, is_lost):
    def page(sent):
        return listing(n := number(sent), f"<b>{stated}</b>" + f'<a href="?p={n + 1}">Next</a>' * (n < 3))

    done = Crawl(paged('next-text="Next" total="//b"'), {"/": page})
    assert done.values == ALL and not done.problems
    assert [lost.cause.partition(": ")[2] for lost in done.lost] == [
        "paging found 5 of the 1,204 records that the site states"
    ] * is_lost


@pytest.mark.parametrize("stated", ["", "<b>5 results in 3 shops</b>"])
def test_a_total_that_is_not_one_number_is_reported(stated):
    [problem] = Crawl(paged('next-text="Next" total="//b"'), {"/": listing(1, stated)}).problems
    assert problem.cause == "total" and problem.fails


def test_a_next_address_that_never_changes_is_followed_while_it_gives_new_records():
    pages = itertools.chain([1, 2], itertools.repeat(3))
    done = crawl(paged('next-text="Next"'), {"*": lambda _: listing(next(pages), '<a href="/next">Next</a>')})
    assert done.values == ALL


def test_distinct_leaves_out_only_what_has_the_link_and_the_text_of_an_earlier_record():
    def serve(sent):
        n = number(sent)
        rows = f"<li><a href=/pin>pin</a><li>bare<li><a href=/twin/{n}>twin</a><li><a href=/same>v{n}</a>"
        return f"<ul>{rows}</ul>" + f"<a href='/?p={n + 1}'>Next</a>" * (n < 3)

    done = crawl(paged('next-text="Next" distinct="true"'), {"/": serve})
    assert done.values == "pin bare twin v1 bare twin v2 bare twin v3".split()
    assert done.counts["paging/repeats"] == 2

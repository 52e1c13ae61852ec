"""Sites that keep a search, a currency or the reader's place in the session."""

import signal
import threading
import time
from itertools import count

import pytest

from tests.crawling.running import command, crawl, in_order, read_rows, started, wait_until
from tests.crawling.site import Response, Site, redirect

ROWS = """<for-each css="li" as="it">
  <item><text name="q">${q}</text><text name="found">${it}</text></item></for-each>"""
WORDS = ("lamp", "desk", "rug")


class Visitors(Site):
    """A page is a function of the hit and of the visitor's session, a dict."""

    def __init__(self, pages):
        super().__init__(pages)
        self.sessions, self._numbers = {}, count()

    def answer(self, hit):
        known = hit.cookie("id") in self.sessions and hit.path != "/login"
        name = hit.cookie("id") if known else str(next(self._numbers))
        response = self.pages[hit.path](hit, self.sessions.setdefault(name, {}))
        response = response if isinstance(response, Response) else Response(response)
        return Response(response.body, response.status, {**response.headers, "Set-Cookie": f"id={name}"})


def flow(steps):
    return f'<flow><param name="site"/>{steps}</flow>'


def searches(steps, attributes=""):
    search = f'<http url="${{site}}/search" {attributes}><http-param name="q">${{q}}</http-param>'
    return flow(f'<for-each values="{",".join(WORDS)}" as="q">{search}{steps}</http></for-each>')


def results(hit, session):
    time.sleep(0.01)
    session["q"], number = hit.values.get("q") or session["q"], int(hit.values.get("n", 1))
    onward = f"<a href='/results?n={number + 1}'>Next</a>" * (number < 3)
    return f"<li>{session['q']} {number}</li>{onward}"


def search_and_redirect(hit, session):
    session["q"] = hit.values["q"]
    return redirect("/results")


def found(pages):
    return in_order({"q": word, "found": f"{word} {number}"} for word in WORDS for number in pages)


@pytest.mark.parametrize("cache", [0, 1])
def test_searches_that_the_session_holds_are_paged_one_at_a_time(tmp_path, cache):
    with Visitors({"/search": results, "/results": results}) as site:
        steps = searches(f'<paginate next-text="Next">{ROWS}</paginate>')
        done = crawl(tmp_path, site, "-o", "rows.csv", f"-sHTTPCACHE_ENABLED={cache}", flow=steps)
    assert (done.returncode, in_order(read_rows(tmp_path / "rows.csv"))) == (0, found((1, 2, 3)))
    assert len(site.hits) == 9


@pytest.mark.parametrize("method", ["get", "post"])
def test_searches_that_are_redirected_to_one_page_are_not_mixed(tmp_path, method):
    with Visitors({"/": lambda *_: "", "/search": search_and_redirect, "/results": results}) as site:
        steps = searches(ROWS, f'method="{method}"').replace(
            "<for-each", '<http url="${site}/"/><for-each', 1
        )
        done = crawl(
            tmp_path, site, "-o", "rows.csv", f"-sHTTPCACHE_ENABLED={int(method == 'post')}", flow=steps
        )
    assert (done.returncode, in_order(read_rows(tmp_path / "rows.csv"))) == (0, found((1,)))


def test_searches_whose_links_carry_them_still_run_side_by_side(tmp_path):
    both = threading.Barrier(2, timeout=20)

    def search(hit, session):
        word, number = hit.values["q"], int(hit.values.get("n", 1))
        if word != WORDS[0] and number == 2:
            both.wait()
        return f"<li>{word} {number}</li>" + f"<a href='/search?q={word}&n=2'>Next</a>" * (number == 1)

    with Visitors({"/search": search}) as site:
        steps = searches(f'<paginate next-text="Next">{ROWS}</paginate>')
        done = crawl(tmp_path, site, "-o", "rows.csv", flow=steps)
    assert (done.returncode, in_order(read_rows(tmp_path / "rows.csv"))) == (0, found((1, 2)))


def choose(hit, session):
    time.sleep(0.05)
    session["currency"] = hit.values["c"]
    return ""


def price(hit, session):
    session["pages"] = session.get("pages", 0) + 1
    time.sleep(0.01)
    return Response("", 401) if session["pages"] > 12 else f"<b>{session.get('currency', 'USD')}</b>"


PRICES = """<for-each range="1..20" as="n"><http url="${site}/price?n=${n}">
  <item><text name="wanted">${c}</text><css name="got">b</css></item></http></for-each>"""
LOGIN = '<login><http url="${site}/login"/></login>'
SHOP = {"/login": lambda *_: "", "/currency": choose, "/price": price}


@pytest.mark.parametrize(
    "steps",
    [
        f'<http url="${{site}}/currency?c=${{c}}">{PRICES}</http>',
        f'<http url="${{site}}/currency?c=${{c}}"/>{PRICES}',
    ],
    ids=["around", "before"],
)
def test_a_currency_is_chosen_again_after_each_login(tmp_path, steps):
    with Visitors(SHOP) as site:
        steps = flow(f'{LOGIN}<for-each values="EUR, GBP" as="c">{steps}</for-each>')
        done = crawl(tmp_path, site, "-o", "rows.csv", flow=steps)
    rows = read_rows(tmp_path / "rows.csv")
    assert (done.returncode, len(rows)) == (0, 40) and len(site.asked("/login")) > 2
    assert all(row["wanted"] == row["got"] for row in rows)


def test_many_lists_that_each_choose_a_currency_are_not_mixed(tmp_path):
    def listing(hit, session):
        session["currency"] = hit.values["c"]
        return f"<a href='/price?of={hit.values['k']}'>a</a>"

    def slow_price(hit, session):
        time.sleep(0.02)
        return f"<b>{session['currency']}</b>"

    steps = """<for-each values="EUR, GBP" as="c"><for-each range="1..12" as="k">
      <http url="${site}/list?k=${k}&amp;c=${c}"><for-each css="a" as="link"><http url="${link}">
      <item><text name="wanted">${c}</text><css name="got">b</css></item>
      </http></for-each></http></for-each></for-each>"""
    with Visitors({"/list": listing, "/price": slow_price}) as site:
        crawl(tmp_path, site, "-o", "rows.csv", flow=flow(steps))
    rows = read_rows(tmp_path / "rows.csv")
    assert len(rows) == 24 and all(row["wanted"] == row["got"] for row in rows)


def stop_and_resume(folder, site, steps, hits):
    (folder / "flow.xml").write_text(steps)
    options = "-o", "rows.csv", "-sJOBDIR=job", "-sDOWNLOAD_DELAY=0.05"
    with started(folder, command(site, *options)) as process:
        wait_until(lambda: len(site.hits) >= hits)
        process.send_signal(signal.SIGKILL)
    return crawl(folder, site, *options)


def test_a_currency_is_chosen_again_on_a_resume(tmp_path):
    steps = (
        f'<text name="c">EUR</text><http url="${{site}}/currency?c=EUR">{PRICES.replace("20", "12")}</http>'
    )
    with Visitors(SHOP) as site:
        done = stop_and_resume(tmp_path, site, flow(steps), 4)
    assert (done.returncode, [row["got"] for row in read_rows(tmp_path / "rows.csv")]) == (0, ["EUR"] * 12)


GRID = flow(
    f'<text name="q">x</text><http url="${{site}}/grid"><paginate next-text="Next">{ROWS}</paginate></http>'
)


def grid(failing=(), *, get_rewinds=True):
    """Each POST turns a page, even if its reply is then lost."""
    failing = set(failing)

    def page(hit, session):
        is_first = hit.method == "GET" and get_rewinds
        number = session["place"] = 1 if is_first else min(session.get("place", 0) + 1, 8)
        if number in failing:
            failing.remove(number)
            return Response("", 502)
        return f"<li>{number}</li>" + "<form method='post'><button>Next</button></form>" * (number < 8)

    return Visitors({"/grid": page})


def assert_whole_grid(done, folder):
    assert done.returncode == 0, done.stderr
    assert [row["found"] for row in read_rows(folder / "rows.csv")] == list("12345678")


@pytest.mark.parametrize("get_rewinds", [True, False])
def test_a_repeated_post_that_fails_skips_no_page(tmp_path, get_rewinds):
    with grid((2, 5), get_rewinds=get_rewinds) as site:
        assert_whole_grid(
            crawl(tmp_path, site, "-o", "rows.csv", "-sHTTPCACHE_ENABLED=1", flow=GRID), tmp_path
        )


def test_a_repeated_post_finds_its_place_again_on_a_resume(tmp_path):
    with grid() as site:
        assert_whole_grid(stop_and_resume(tmp_path, site, GRID, 4), tmp_path)


def test_a_visitor_cookie_does_not_keep_searches_apart(tmp_path):
    both = threading.Barrier(2, timeout=20)

    def search(hit, _):
        if hit.values["q"] in ("11", "12"):
            both.wait()
        return "".join(
            f"<a href='/item?n={it}'>a</a>" for it in ("popular", *(hit.values["q"] + it for it in "ab"))
        )

    steps = """<for-each range="1..12" as="q"><http url="${site}/search?q=${q}"><for-each css="a" as="link">
      <http url="${link}"><item><css name="got">b</css></item></http></for-each></http></for-each>"""
    with Visitors({"/search": search, "/item": lambda *_: "<b>1</b>"}) as site:
        done = crawl(tmp_path, site, "-o", "rows.csv", flow=flow(steps))
    assert (done.returncode, len(site.hits)) == (0, 48)


def test_a_new_login_repeats_the_posts_that_later_steps_rely_on_and_no_order(tmp_path):
    def add(hit, session):
        session["currency"] = session.get("currency", "") + hit.values["sku"]
        return ""

    steps = f"""{LOGIN}<text name="c">AB</text>
      <for-each values="A, B" as="sku"><http url="${{site}}/add?sku=${{sku}}" method="post"/></for-each>
      {PRICES}
      <http url="${{site}}/order" method="post"><css name="link">a::attr(href)</css>
        <http url="${{link}}"><item><css name="got">b</css></item></http></http>"""

    def order(_, session):
        session["pages"] = 12
        return "<a href='/price'>Receipt</a>"

    with Visitors(SHOP | {"/add": add, "/order": order}) as site:
        done = crawl(tmp_path, site, "-o", "rows.csv", flow=flow(steps))
    assert (done.returncode, [row["got"] for row in read_rows(tmp_path / "rows.csv")]) == (0, ["AB"] * 21)
    assert len(site.asked("/order")) == 1 and len(site.asked("/add")) > 2
    assert f"Repeated {len(site.asked('/add')) - 2} POSTs" in done.stderr


def test_an_order_that_fails_is_not_sent_again(tmp_path):
    steps = '<http url="${site}/order" method="post"><item><css name="number">b</css></item></http>'
    with Site({"/order": Response("", 500)}) as site:
        done = crawl(tmp_path, site, flow=flow(steps))
    assert (done.returncode, len(site.asked("/order"))) == (1, 1) and "may have taken effect" in done.stderr

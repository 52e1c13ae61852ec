"""Logging in, and again when the session expires."""

from scrapy_nary.crawling.session.login_queue import LoginQueue
from scrapy_nary.flow.tasks import Task
from tests.crawling.running import crawl, in_order, read_rows
from tests.crawling.site import LOGIN, PASSWORD, Response, Shop, shop_flow

ENV = {"SHOP_PASSWORD": PASSWORD}


def test_an_expired_session_gets_one_login_for_all_waiting_pages(tmp_path):
    with Shop(2, 40, password=PASSWORD, session_pages=50) as shop:
        done = crawl(tmp_path, shop, "-o", "rows.csv", flow=shop_flow(LOGIN), env=ENV)
    assert done.returncode == 0
    assert in_order(read_rows(tmp_path / "rows.csv")) == in_order(shop.rows())
    assert shop.injected["expired"] > 1
    assert shop.logins == 2


def test_a_session_shorter_than_the_pages_under_way_loses_none(tmp_path):
    with Shop(1, 30, password=PASSWORD, session_pages=4) as shop:
        done = crawl(tmp_path, shop, "-o", "rows.csv", flow=shop_flow(LOGIN), env=ENV)
    assert done.returncode == 0
    assert in_order(read_rows(tmp_path / "rows.csv")) == in_order(shop.rows())


def test_a_waiting_form_gets_the_token_of_the_new_login(tmp_path):
    flow = f"""<flow><param name="site"/>{LOGIN}<http url="${{site}}/search"><for-each range="1..8" as="q">
      <form><http-param name="q">${{q}}</http-param><item><xpath name="q">//h1</xpath></item></form>
    </for-each></http></flow>"""

    def search(hit):
        session = hit.cookie("session")
        if hit.method == "GET":
            return f"<form method='post'><input type='hidden' name='csrf' value='for-{session}'></form>"
        if session == "session-1":
            return Response("", 401)
        return f"<h1>{hit.values['q']}</h1>" if hit.values["csrf"] == f"for-{session}" else Response("", 403)

    with Shop(password=PASSWORD, pages={"/search": search}) as shop:
        done = crawl(tmp_path, shop, "-o", "rows.csv", "-sCONCURRENT_REQUESTS=3", flow=flow, env=ENV)
    assert (done.returncode, shop.logins) == (0, 2)
    assert in_order(read_rows(tmp_path / "rows.csv")) == [{"q": str(number)} for number in range(1, 9)]


def test_a_page_that_no_login_opens_is_lost_after_one_more(tmp_path):
    with Shop(password=PASSWORD, pages={"/item/5": Response("", 401)}) as shop:
        done = crawl(tmp_path, shop, "-o", "rows.csv", flow=shop_flow(LOGIN), env=ENV)
    assert done.returncode == 1
    assert "/item/5: the page asks for a login even after a new one" in done.stderr
    assert (shop.logins, len(read_rows(tmp_path / "rows.csv"))) == (2, 12)


def test_pages_that_were_unlucky_get_another_login():
    def logins_before_giving_up(pages, *, was_delayed):
        session, tasks = LoginQueue(has_login=False), [Task(str(number), 0) for number in range(pages)]
        for logins in range(10):
            for task in tasks:
                session.expired(task, was_delayed=was_delayed)
            if session.give_up() == tasks:
                return logins
            assert session.logged_in() == tasks
        return None

    assert logins_before_giving_up(1, was_delayed=False) == 1
    assert logins_before_giving_up(5, was_delayed=False) == 2
    assert logins_before_giving_up(1, was_delayed=True) == 3


def test_a_failed_login_stops_the_crawl(tmp_path):
    (tmp_path / "rows.json").write_text("[1]")
    with Shop(password="another") as shop:
        done = crawl(tmp_path, shop, "-O", "rows.json", flow=shop_flow(LOGIN), env=ENV)
    assert done.returncode == 1
    assert "error: " in done.stderr and "login" in done.stderr.partition("error: ")[2].splitlines()[0]
    assert [hit.path for hit in shop.hits] == ["/login", "/login"]
    assert (tmp_path / "rows.json").read_text() == "[1]"


def test_an_order_is_sent_again_only_if_the_login_turned_it_away(tmp_path):
    flow = f"""<flow><param name="site"/>{LOGIN}<for-each values="taken, refused" as="k">
      <http url="${{site}}/order?k=${{k}}" method="post"><item><css name="k">b</css></item></http>
    </for-each></flow>"""
    orders = []

    def order(hit):
        if hit.values["k"] == "refused" and hit.cookie("session") == "session-1":
            return Response("", 302, {"Location": "/gate?back=/order"})
        orders.append(hit.values["k"])
        return Response("", 303, {"Location": f"/receipt?k={orders[-1]}"})

    def to_login(_):
        return Response("", 302, {"Location": "/expired"})

    pages = {
        "/order": order,
        "/receipt": lambda hit: to_login(hit) if hit.values["k"] == "taken" else "<b>refused</b>",
        "/gate": to_login,
        "/expired": Response("", 401),
    }
    with Shop(password=PASSWORD, pages=pages) as shop:
        done = crawl(tmp_path, shop, "-o", "rows.csv", flow=flow, env=ENV)
    assert (done.returncode, orders) == (1, ["taken", "refused"])
    assert "Lost 1 page" in done.stderr and "on the way to its reply; the POST may have" in done.stderr


def test_a_posted_search_that_failed_is_counted_when_it_is_sent_again(tmp_path):
    flow = """<flow><param name="site"/><http url="${site}/find" method="post">
      <for-each css="p"><item><css name="k">b</css></item></for-each></http></flow>"""
    replies = iter([Response("", 500)])
    with Shop(pages={"/find": lambda _: next(replies, "<p><b>1</b></p>")}) as shop:
        done = crawl(tmp_path, shop, "-o", "rows.csv", flow=flow)
    assert done.returncode == 0 and "Repeated 1 POST" in done.stderr

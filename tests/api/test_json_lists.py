"""The flow that is written for a JSON reply gives every record once."""

import asyncio
import json
from contextlib import nullcontext

import pytest
from scrapy.http import Response

from scrapy_nary.api.flow_writer import JsonFlow
from scrapy_nary.api.paging import PagingFinder
from scrapy_nary.api.requests import only_reads, tokens_in
from scrapy_nary.api.shown_columns import NeedsBrowser, ShownColumns
from scrapy_nary.api.tables import JsonColumn, json_tables
from scrapy_nary.api.wanted import wanted_fields
from scrapy_nary.crawling.replies import as_reply
from scrapy_nary.discovery.wanted import wanted_columns
from scrapy_nary.flow.tasks import TaskRequest
from scrapy_nary.flow.web.requests import parameters
from tests.flow.driver import SITE, Answer, Crawl

ALL = [{"id": 101 + at, "name": f"Lamp {at}"} for at in range(23)]
JSON = "application/json"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def post(body, path="/api"):
    return TaskRequest(SITE + path, "POST", body=json.dumps(body), content_type=JSON)


def five(at):
    return ALL[int(at or 0) :][:5]


def page(number):
    return five(5 * int(number) - 5) if int(number) else []


def after(at, form="c{}"):
    return form.format(int(at or 0) + 5) if int(at or 0) < 18 else None


def place(cursor):
    return (cursor or "c0")[1:]


def run(flow, pages):
    return Crawl("\n".join(flow.as_xml().decode().splitlines()[1:-1]), pages)


def outcome(start, serve, seen=()):
    """The paging, and its crawl. `serve` gets the parameters, and gives data and perhaps headers."""

    def answer(request):
        found = serve({"path": request.url.partition("?")[0], **parameters(request)})
        data, headers = found if isinstance(found, tuple) else (found, {})
        return Answer(json.dumps(data), type=JSON, headers=headers, status=404 if data is None else 200)

    async def ask(request):
        sent = answer(request)
        response = Response(
            request.url, headers={"Content-Type": JSON, **sent.headers}, body=sent.body.encode()
        )
        return as_reply(response, request) if sent.status == 200 else "HTTP 404"

    start = TaskRequest(SITE + start) if isinstance(start, str) else start
    table = json_tables((reply := asyncio.run(ask(start))).data)[0]
    paging = asyncio.run(PagingFinder(reply, table, [TaskRequest(SITE + it) for it in seen]).find(ask))
    flow = JsonFlow([start], paging.attributes, table.query, table.columns)
    paths = ["/api", *(f"/api/page/{it}" for it in range(9))]
    pages = dict.fromkeys(
        paths, lambda it: answer(TaskRequest(it.url, it.method, body=it.body.decode(), content_type=JSON))
    )
    return paging, run(flow, pages)


def linked(q):
    link = after(q.get("o"), '</api?o={}>; rel="next"')
    return five(q.get("o")), {"Link": link} if link else {}


def connection(q):
    at = place(q.get("variables.from_cursor"))
    info = {"hasNextPage": bool(after(at)), "startCursor": f"c{at}", "endCursor": f"c{int(at) + 5}"}
    return {"data": {"lamps": {"edges": [{"node": it} for it in five(at)], "pageInfo": info}}}


@pytest.mark.parametrize(
    ("start", "serve"),
    [
        ("/api", lambda q: {"count": 23, "next": after(q.get("o"), "?o={}"), "results": five(q.get("o"))}),
        ("/api", lambda q: {"value": five(q.get("o")), "@odata.nextLink": after(q.get("o"), "/api?o={}")}),
        ("/api", linked),
        ("/api", lambda q: {"items": five(at := place(q.get("pageToken"))), "nextPageToken": after(at)}),
        ("/api", lambda q: {"lamps": five(at := place(q.get("after"))), "meta": {"next_cursor": after(at)}}),
        (
            "/api",
            lambda q: {"data": five(at := int(q.get("starting_after", 100)) - 100), "has_more": at < 18},
        ),
        ("/api", lambda q: {"rows": page(at := q.get("page", 1)), "next_page": int(at) % 5 and int(at) + 1}),
        ("/api", lambda q: page(q.get("page", 1)) or None),
        ("/api", lambda q: {"content": page(int(q.get("page", 0)) + 1), "totalElements": 23}),
        ("/api", lambda q: {"issues": five(at := int(q.get("startAt", 0))), "startAt": at, "total": 23}),
        ("/api", lambda q: (five(q.get("skip")), {"X-Total-Count": "23"})),
        ("/api", lambda q: [{"page": 1, "pages": 5}, page(min(int(q.get("page", 1)), 5))]),
        ("/api?offset=0&limit=50", lambda q: five(q["offset"])),
        ("/api?p=1", lambda q: {"facets": [{"n": it, "of": -it} for it in range(99)], "lamps": page(q["p"])}),
        ("/api/page/1", lambda q: page(q["path"][-1])),
        ("/api", lambda q: {"lamps": ALL}),
        ("/api", lambda q: {"lamps": ALL, "next_sale_url": "/sale", "next": None, "totalSize": 999}),
        ("/api", lambda q: five(int(q.get("since", 100)) - 100)),
        ("/api", lambda q: {"lamps": page(at := q.get("seite", 1)), "seite": int(at)}),
        ("/api", lambda q: {"all": five((at := int(q.get("startIndex", 1))) - 1), "startIndex": at}),
        ("/api", lambda q: {"all": five(at := place(q.get("alcontinue"))), "on": {"alcontinue": after(at)}}),
        ("/api", lambda q: (five(at := place(q.get("cursor"))), {"X-Next-Cursor": after(at) or ""})),
        (
            "/api",
            lambda q: {
                "entry": five(at := q.get("o")),
                "link": [{"relation": "next", "url": after(at, "?o={}")}],
            },
        ),
        ('/api?variables={"offset":0}', lambda q: {"data": {"lamps": five(q["variables.offset"])}}),
        (post({"filter": {"from": 0, "size": 5}}), lambda q: {"hits": five(q["filter.from"])}),
        (post({"query": "query($from_cursor: ID) {lamps}", "variables": {}}), connection),
    ],
)
def test_paging(start, serve):
    paging, crawl = outcome(start, serve)
    assert (crawl.rows, paging.shortfall, crawl.lost, crawl.problems) == (ALL, "", [], [])
    assert len(crawl.sent) < 9


@pytest.mark.parametrize(
    ("seen", "serve"),
    [
        ("/api?last=105", lambda q: five(int(q.get("last", 100)) - 100)),
        ("/api?n=2", lambda q: page(q.get("n", 1))),
        ("/api?k=c5", lambda q: {"lamps": five(at := place(q.get("k"))), "on": after(at)}),
    ],
)
def test_a_pages_own_request_shows_a_way_that_no_name_does(seen, serve):
    assert outcome("/api", serve, [seen])[1].rows == ALL


@pytest.mark.parametrize(
    ("start", "serve", "sign"),
    [
        ("/api", lambda q: {"items": five(0), "total": 23}, "it states 23 records"),
        ("/api", lambda q: {"items": five(0), "truncated": True}, "its “truncated” says so"),
        ("/api?limit=5", lambda q: ALL[: int(q["limit"])], "it gives more records for a larger limit"),
        (
            "/api",
            lambda q: five(max(int(q.get("offset", 0)) - 1, 0)),
            "the offset “offset” gives other records, but some twice",
        ),
        ("/api?kind=1", lambda q: [{"at": str(q), **it} for it in page(q["kind"])], ""),
    ],
)
def test_no_way_is_made_up(start, serve, sign):
    paging, crawl = outcome(start, serve)
    assert (paging.shortfall, len(crawl.rows)) == (sign, 5)


def test_a_cursor_that_never_ends_is_not_followed_against_the_replys_word():
    def serve(sent):
        return connection({"variables.from_cursor": sent.query.get("after")})

    paging = {"next": "data.lamps.pageInfo.endCursor", "param": "after"}
    flow = JsonFlow([TaskRequest(f"{SITE}/api")], paging, "data.lamps.edges", [JsonColumn("id", "node.id")])
    crawl = run(flow, {"/api": serve})
    assert (len(crawl.rows), crawl.lost) == (len(ALL), []) and len(crawl.sent) < 20


@pytest.mark.parametrize(("found", "is_lost"), [({0: 5, 1: 5, 3: 5}, False), ({0: 1, 9: 5, 90: 2}, True)])
def test_empty_pages_with_new_cursors_end_a_list_unless_it_is_a_scan(found, is_lost, monkeypatch):
    def serve(sent):
        at = len(sent.query.get("after", ""))
        return {"lamps": [{"id": 9 * at + it} for it in range(found.get(at, 0))], "cursor": "x" * (at + 1)}

    monkeypatch.setattr("scrapy_nary.flow.steps.list_page._MOST_IN_SCAN", 99)
    paging = {"next": "cursor", "param": "after"}
    flow = JsonFlow([TaskRequest(f"{SITE}/api")], paging, "lamps", [JsonColumn("id", "id")])
    crawl = run(flow, {"/api": serve})
    assert (len(crawl.rows), bool(crawl.lost)) == (sum(found.values()), is_lost)


def rows_of(data, *wanted):
    table = json_tables(data)[0]
    columns, faults = wanted_fields(table, wanted_columns(*wanted))
    flow = JsonFlow([TaskRequest(f"{SITE}/api")], {"next-rel": "next"}, table.query, columns or table.columns)
    return faults or run(flow, {"/api": Answer(json.dumps(data), type=JSON)}).rows


@pytest.mark.parametrize(
    ("data", "rows"),
    [
        (
            [
                {"a b": {"c": 1}, "t": ["x"], "m": [1, None], "e": 1},
                {"a b": None, "t": [], "m": 2, "@n": False},
            ],
            [
                {"a b_c": 1, "t": ["x"], "m": [1, None], "e": 1, "n": None},
                {"a b_c": None, "t": None, "m": 2, "e": None, "n": False},
            ],
        ),
        ({"columns": ["a", "b"], "rows": [[1, "x"], [2, None]]}, [{"a": 1, "b": "x"}, {"a": 2, "b": None}]),
        ({"k1": {"a": 1}, "k2": {"a": 2}}, [{"key": "k1", "a": 1}, {"key": "k2", "a": 2}]),
        ({"results": [{"hits": ALL[:3], "page": 0}]}, ALL[:3]),
        ([{"lamps": 1}, [2, 4], {"a": 3}, "x", {"a": 5}, "y"], [{"a": "x"}, {"a": "y"}]),
    ],
)
def test_every_value_is_in_a_column(data, rows):
    assert rows_of(data) == rows


@pytest.mark.parametrize("data", [{"lamps": [], "facets": ALL}, {"errors": ALL}, {"tags": ["a", "b"]}, 5])
def test_a_reply_with_no_records_has_no_table(data):
    assert json_tables(data) == []


SHOP = [
    {
        "title": name,
        "brand": {"id": at, "name": "Acme"},
        "offer": {"price": price, "cents": int(price * 100), "currency": "GBP"},
        "url": f"/p/{at}",
        "sold": at == 1,
        "left": 2 if at == 1 else None,
        "size": f"{at + 3}0 cm tall",
        "images": [{"src": f"{at}.jpg"}, {"src": "b.jpg"}],
    }
    for at, (name, price) in enumerate([("Ash lamp", 12.5), ("Elm vase", 1200), ("Oak bowl", 3.25)])
]


def test_columns_are_asked_for_by_name_or_by_example():
    wanted = "name, brand, price:number, link:url, height:number, photo", {"height": "40", "photo": "1.jpg"}
    assert list(rows_of(SHOP, *wanted)[0].values()) == ["Ash lamp", "Acme", 12.5, f"{SITE}/p/0", 30, "0.jpg"]
    (fault,) = rows_of(SHOP, "name, colour")
    assert fault.startswith("no field fits the column 'colour'; the nearest are")
    assert rows_of([{"brand_name": "Acme", "shipping_price": 5}], "name, price")[1].startswith("no field")
    repository = {"stargazers_count": 5, "cost": {"amount": 7, "formatted": "£7"}, "zz": 4.5}
    assert rows_of([repository], "stars, price") == [{"stars": 5, "price": 7}]
    assert rows_of([repository], "rating")[0].startswith("no field")


@pytest.mark.parametrize(
    ("cells", "later"),
    [
        (["£12.50", "£1,200.00"], "£3.25"),
        (["12,50 €", "1.200,00 €"], "3,25 €"),
        (["http://shop/v2/p/0", "http://shop/v2/p/1"], "http://shop/v2/p/2"),
        (["Ash lamp by Acme", "Elm vase by Acme"], "Oak bowl by Acme"),
        ([None, "Sold out"], None),
        (["n/a", "2 left"], "n/a"),
        ([["0.jpg", "b.jpg"], ["1.jpg", "b.jpg"]], ["2.jpg", "b.jpg"]),
    ],
)
def test_a_shown_column_is_read_from_the_records(cells, later):
    column = ShownColumns([{"it": it} for it in cells], json_tables(SHOP)[0]).columns["it"]
    assert list(map(column.value, SHOP)) == [*cells, later]


@pytest.mark.parametrize("cells", [["£5", "£6"], ["A 2024", "B 2024"], ["New", "New"], ["A", None]])
def test_a_shown_column_is_not_guessed(cells):
    records = [{"n": "A", "old": 5, "now": 5}, {"n": "B", "old": 6, "now": 6}, {"n": "C", "old": 9, "now": 7}]
    with pytest.raises(NeedsBrowser, match="column 'price'"):
        ShownColumns([{"price": it} for it in cells], json_tables(records)[0])


@pytest.mark.parametrize(
    ("later", "doubt"),
    [
        ({"note": "Oak", "salePrice": None, "offer": {"discount": 0}, "listPrice": 9}, ""),
        ({"offer": {"salePrice": 4}}, "a new kind of price"),
        ({"rabatt": 4}, "a new kind of price"),
        ({"isVisible": False}, "may be hidden"),
        ({"net": 4}, "which field"),
    ],
)
def test_a_record_that_the_page_may_show_otherwise_stops_this_run_and_later_ones(later, doubt):
    records = [{"p": it, "net": it, "listPrice": 8, "rabatt": 0, "isVisible": True} for it in (5, 6, 7)]
    shown = ShownColumns([{"price": "£5"}, {"price": "£6"}], json_tables(records)[0])
    records[2] |= later
    with pytest.raises(NeedsBrowser, match=doubt) if doubt else nullcontext():
        shown.check(records)
    columns = [*shown.columns.values()]
    flow = JsonFlow([TaskRequest(f"{SITE}/api")], {"next-rel": "next"}, "@", columns, doubts=shown.doubts)
    crawl = run(flow, {"/api": Answer(json.dumps(records), type=JSON)})
    assert (len(crawl.rows), [doubt in it.cause for it in crawl.lost]) == ((0, [True]) if doubt else (3, []))


@pytest.mark.parametrize(
    ("asked", "reads"),
    [
        (post({"q": "add"}, "/search"), True),
        (post({"page": 1, "order": "name"}, "/books"), True),
        (post({"query": "query Lamps { lamps { name } }"}), True),
        (post({"query": "mutation { seen { name } }", "variables": {"page": 1}}), False),
        (post({"sku": 5}, "/basket"), False),
        (post({"limit": 5}, "/queue/next"), False),
        (post({"page": 1, "markRead": True}), False),
        (post({"page": 1, "action": "delete_old"}), False),
        (TaskRequest(f"{SITE}/cart/add?sku=5"), False),
        (TaskRequest(f"{SITE}/search?page=1", "PUT"), False),
    ],
)
def test_only_a_request_that_reads_is_repeated(asked, reads):
    assert only_reads(asked) == reads


def test_tokens_are_known_by_name_or_by_form():
    query = (
        "api_key=k&key=name&author=Ann&keyword=lamp&pageToken=p&x=a1b2c3d4e5f6a7b8&shop_id=f1e2d3c4b5a6f7e8"
    )
    asked = TaskRequest(f"{SITE}/api?{query}", headers=(("Authorization", "Bearer b"), ("Accept", JSON)))
    assert tokens_in(asked) == {"k", "a1b2c3d4e5f6a7b8", "b"}

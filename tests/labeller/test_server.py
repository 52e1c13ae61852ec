import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from scrapy_nary.errors import NaryError
from scrapy_nary.labeller.folder import STATE_FILE, Folder
from tests.support import scrapy

PAGE = "<ul><li><b>Lamp</b> <i>5.50</i><li><b>Desk</b> <i>70.00</i><li><b>Rug</b> <i>30.00</i></ul>"
LAMP, LAMP_PRICE = 4, 5  # Elements are numbered in order: html, body, ul, li, b, i.


class Client:
    def __init__(self, address):
        self.url = urlsplit(address)

    def request(self, path, body=None, *, root=None, **headers):
        connection = HTTPConnection(self.url.netloc)
        headers = {"Origin": f"http://{self.url.netloc}", **headers}
        target = (root or self.url.path) + path
        connection.request(
            "GET" if body is None else "POST", target, body, {k: v for k, v in headers.items() if v}
        )
        with connection.getresponse() as reply:
            return reply.status, reply.read().decode()

    def act(self, action, **fields):
        status, text = self.request(f"api/{action}", json.dumps(fields))
        return json.loads(text) if status == 200 else text

    def values(self):
        return [[cell["value"] for cell in row["cells"]] for row in self.act("view")["rows"]]


@pytest.fixture
def work(tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/a.html").write_text(PAGE)
    return tmp_path / "work"


def test_only_our_own_page_is_answered(start, work):
    client = Client(start())
    assert client.url.hostname == "127.0.0.1"
    assert client.request("api/view", "{}")[0] == client.request("", Origin=None)[0] == 200
    refused = [
        client.request("", root="/"),
        client.request("pages/a.html", root="/wrong-token/"),
        client.request("", Host=f"elsewhere.example:{client.url.port}", Origin=None),
        client.request("api/view", "{}", Origin="http://elsewhere.example"),
        client.request("api/view", "{}", Origin="null"),
        client.request("api/view", "{}", Origin=None),
    ]
    assert [status for status, _ in refused] == [403] * 6


def test_nothing_outside_the_folder_is_read_or_written(start, work, tmp_path):
    (work / "a_files").mkdir()
    (work / "a_files/own.css").write_text("b {}")
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/other.css").write_text("i {}")
    (work / "out").symlink_to(tmp_path / "outside")
    client = Client(start())
    assert client.request("pages/a_files/own.css") == (200, "b {}")
    for path in (
        "pages/../outside/other.css",
        "pages/out/other.css",
        f"pages/./{STATE_FILE}",
        "static/../work.py",
    ):
        assert client.request(path)[0] == 404
    client.act("pick", node=LAMP, name="name")
    assert "leads out of" in client.act("save")
    assert [it.name for it in (tmp_path / "outside").iterdir()] == ["other.css"]


def test_a_bad_request_changes_nothing(start, work):
    client = Client(start())
    version = client.act("pick", node=LAMP, name="name")["version"]
    assert client.request("api/pick", "not json")[0] == 400
    assert "no usable 'node'" in client.act("pick", node="x")
    assert "no part of the saved page" in client.act("pick", node=-1)
    assert "already" in client.act("pick", node=LAMP_PRICE, name="NAME")
    assert "There is no link there" in client.act("pick", node=LAMP_PRICE, name="link", kind="link")
    assert "rows changed" in client.act("reject", row=1, version=version - 1)
    assert "no such row" in client.act("reject", row=9, version=version)
    assert client.values() == [["Lamp"], ["Desk"], ["Rug"]]


def test_the_users_own_files_are_opened_and_never_lost(start, work):
    (work / "a.csv").write_text("name;price\nLamp;5.5\nDesk;70\n")
    client = Client(start())
    assert client.values() == [["Lamp", "5.50"], ["Desk", "70.00"], ["Rug", "30.00"]]
    assert client.act("save")["saved"]["notes"] == []
    assert (work / "a.csv").read_text().startswith("name;price")

    (work / "out/flow.xml").write_text("<flow><!-- edited --></flow>")
    client.act("remove", column="price")
    assert "a.csv.bak" in client.act("save")["saved"]["notes"][0]
    assert (work / "a.csv.bak").read_text().startswith("name;price")
    assert (work / "a.csv").read_text().split() == ["name", "Lamp", "Desk", "Rug"]
    assert "edited" in (work / "out/flow.xml").read_text()

    (work / "a.csv").write_text("name,cost\nRug,30.00\nLamp,5.50\n")
    assert Client(start()).values() == [["Lamp", "5.50"], ["Rug", "30.00"]]


def test_a_first_click_keeps_to_its_own_class(start, work):
    cards = (
        f"<a><span class=n>Car {n}</span> <span class=y>Red {n}</span> <span class=s>New {n}</span></a>"
        for n in "abcd"
    )
    (work / "a.html").write_text(f"<div>{''.join(cards)}</div>")
    client = Client(start())
    client.act("pick", node=8, name="name")
    assert client.values() == [[f"Car {n}"] for n in "abcd"]
    client.act("pick", node=9, name="colour")
    assert client.values() == [[f"Car {n}", f"Red {n}"] for n in "abcd"]


def test_clicks_outlive_a_page_that_was_replaced(start, work):
    Client(start()).act("pick", node=LAMP, name="name")
    (work / "a.html").write_text(f"<h1>New <em>this</em> <em>week</em></h1>{PAGE}")
    assert Client(start()).values() == [["Lamp"], ["Desk"], ["Rug"]]


@pytest.mark.parametrize(("state", "message"), [("{", "is damaged"), ('{"format": 4}', "newer scrapy-nary")])
def test_a_state_file_that_cannot_be_read_is_named(work, state, message):
    (work / STATE_FILE).write_text(state)
    with pytest.raises(NaryError, match=message):
        Folder(work)


def test_a_page_that_cannot_be_fetched_ends_the_command(site, tmp_path):
    done = scrapy("nary", "label", tmp_path / "new", f"{site}/absent", "--no-browser")
    assert (done.returncode, done.stderr) == (2, f"error: {site}/absent: HTTP 404\n")
    assert not (tmp_path / "new").exists()

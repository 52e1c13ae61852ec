import json

from tests.api.script_shop import ScriptShop, as_json
from tests.commands.test_discover import FAST, discover
from tests.crawling.running import everything_in, read_rows
from tests.crawling.site import Response, Site
from tests.support import needs, scrapy

KEY = "k3y-0f-the-us3r"


def test_a_json_address_gives_the_fields_of_all_pages_and_its_key_is_not_saved(tmp_path):
    records = [{"name": f"Lamp {at}", "offer": {"old": 9} if at == 11 else None} for at in range(13)]

    def api(hit):
        if hit.headers["Accept"] != "application/json":
            return f"<h1>Our API</h1><pre>{json.dumps(records[:5])}</pre>"
        at = len(hit.values.get("cursor", ""))
        some = [{**it, "link": f"/a?api_key={KEY}"} for it in records[at : at + 5]]
        headers = {"X-Total-Count": 13, "X-Next-Cursor": "x" * (at + 5) * (at < 10)}
        return as_json(some, **headers) if hit.values["api_key"] == KEY else Response("", 403)

    with Site({"/api": api}) as site:
        done = discover(f"{site.url}/api?api_key={KEY}", "--save", "saved", "-O", "a.jsonl", cwd=tmp_path)
        refused = discover(f"{site.url}/none?api_key={KEY}", "--report", "report.json", cwd=tmp_path)
    assert (done.returncode, refused.returncode) == (0, 1), done.stderr
    rows = [{"name": it["name"], "offer_old": it["offer"] and 9, "link": "/a?api_key=***"} for it in records]
    assert read_rows(tmp_path / "a.jsonl") == rows
    assert len({it.target for it in site.asked("/api")}) == len(site.asked("/api")) - 1
    assert "set NARY_API_KEY" in done.stderr
    assert KEY not in done.stdout + done.stderr + refused.stderr + everything_in(tmp_path).decode()


@needs("chromium")
def test_a_rendered_list_is_crawled_with_no_browser_and_no_token_is_kept(tmp_path):
    with ScriptShop(7) as shop:
        done = discover(
            f"{shop.url}/list", "--render", "--save", "saved", "-O", "a.csv", "-LDEBUG", cwd=tmp_path
        )
        assert done.returncode == 0, done.stderr
        visits = len(shop.asked("/api/visits"))
        again = scrapy("nary", "crawl", "saved/out/flow.xml", *FAST, "-O", "b.csv", cwd=tmp_path)
    assert read_rows(tmp_path / "a.csv") == read_rows(tmp_path / "b.csv") == shop.rows(), again.stderr
    assert "No browser is needed: POST" in done.stdout and "Left out: stock" in done.stdout
    assert len(shop.asked("/api/visits")) == visits == 5
    written = done.stdout + done.stderr + everything_in(tmp_path).decode()
    assert not any(it in written for it in (*shop.tokens, *shop.tokens.values()))


@needs("chromium")
def test_the_browser_is_kept_if_the_page_shows_only_some_of_the_records(tmp_path):
    with ScriptShop(1, "it => it.id < 6") as shop:
        done = discover(f"{shop.url}/list", "--render", "--save", "saved", cwd=tmp_path)
    assert "has the records, but also some that the page does not show" in done.stdout, (
        done.stdout + done.stderr
    )
    assert not list(tmp_path.rglob("*.bak"))
    assert not any(it.encode() in everything_in(tmp_path) for it in shop.tokens.values())

"""robots.txt, Refresh and replies that are cut short. Each test has its many cases in one crawl."""

import gzip
import zlib
from contextlib import ExitStack
from itertools import pairwise
from xml.sax.saxutils import quoteattr

import brotli

from scrapy_nary.crawling.truncation import zstd
from tests.crawling.running import crawl, read_rows
from tests.crawling.site import Reply, Site, redirect

END = "<h1>End</h1>"


def visit(folder, site, urls, *options, steps=""):
    """The title of each page that came, and the cause of each that was lost."""
    item = '<item><text name="url">{}</text><css name="title">h1</css></item>'
    pages = "".join(f"<http url={quoteattr(url)}>{item.format(url)}</http>" for url in urls)
    options = "-sRETRY_TIMES=1", "--lost", "lost.jsonl", "-O", "rows.jsonl", *options
    done = crawl(folder, site, *options, flow=f'<flow><param name="site"/>{pages}{steps}</flow>')
    assert "Traceback" not in done.stderr
    lost = {it["url"]: it["cause"] for it in read_rows(folder / "lost.jsonl") if "cause" in it}
    assert done.returncode == bool(lost), done.stderr
    return {it["url"]: it["title"] for it in read_rows(folder / "rows.jsonl") if it["url"] not in lost}, lost


def in_turn(*replies):
    left = list(replies)
    return lambda hit: left.pop(0) if len(left) > 1 else left[0]


def test_robots_txt_is_read_by_the_rfc(tmp_path):
    closed = "User-agent: *\nDisallow: /page"
    with ExitStack() as stack:
        elsewhere = stack.enter_context(Site({"/rules": closed}, host="127.0.0.2"))
        allowing = [
            Reply(closed, 403),
            in_turn(Reply("", 503), ""),
            redirect("/robots.txt"),
            f"{closed}\n\nUser-agent: Scrapy-Nary\nAllow: /",
            "#" * 2**20 + f"\n{closed}",
        ]
        forbidding = [
            Reply("", 503),
            redirect(f"{elsewhere.url}/rules"),
            f"\ufeff{closed}",
            Reply(closed.encode("utf-16")),
            "# padding\n" * 50_000 + closed,
        ]
        sites = [stack.enter_context(Site({"/robots.txt": it, "/page": END})) for it in allowing + forbidding]
        urls = [f"{site.url}/page" for site in sites]
        titles, lost = visit(tmp_path, sites[0], urls, "-sROBOTSTXT_OBEY=1")
    assert titles == dict.fromkeys(urls[:5], "End")
    assert lost.pop(urls[5]).startswith("HTTP 503 (at robots.txt")
    assert lost == dict.fromkeys(urls[6:], "robots.txt forbids it (ROBOTSTXT_OBEY)")
    assert not any(site.asked("/page") for site in sites[5:])


def test_crawl_delay_is_obeyed_up_to_its_limit(tmp_path):
    pages = {f"/{number}": END for number in range(3)}
    rules = "User-agent: *\nCrawl-delay: {}\nSitemap: /map.txt # every page"
    with (
        Site({**pages, "/robots.txt": rules.format(0.3)}) as slow,
        Site({**pages, "/robots.txt": rules.format(86400)}, host="127.0.0.2") as closed,
    ):
        slow.pages["/map.txt"] = "\n".join(slow.url + path for path in pages)
        item = '<item><text name="url">listed</text><css name="title">h1</css></item>'
        steps = f'<sitemap url="{slow.url}/robots.txt">{item}</sitemap>'
        titles, lost = visit(
            tmp_path, slow, [closed.url + it for it in pages], "-sROBOTSTXT_OBEY=1", steps=steps
        )
    times = [hit.time for hit in slow.hits if hit.path != "/robots.txt"]
    assert len(times) == 4 and all(second - first >= 0.3 for first, second in pairwise(times))
    assert len(titles) == len(lost) == len(closed.hits) == 2
    assert all("(Crawl-delay) above the limit of 600 s" in cause for cause in lost.values())


def test_refresh_is_followed_as_a_browser_does(tmp_path):
    def meta(content):
        return f"<meta content={quoteattr(content)} HTTP-EQUIV=Refresh>"

    here = "<h1>Here</h1>"
    moving = {
        "/header": Reply(meta("0; url=/other"), headers={"Refresh": "0; url=/end"}),
        "/late": f"<style>{'p{}' * 9000}</style>{meta('0;URL=/end')}",
        "/quoted": meta(" .5, url = '/end' and more"),
        "/bare": meta("1 /end"),
        "/second": meta("soon; url=/other") + meta("0; url=/end"),
        "/a/based": "<base href='/'>" + meta("0; url=end"),
        "/cookie": lambda hit: (
            END if hit.cookie("a") else Reply(meta("0;/cookie"), 200, {"Set-Cookie": "a=1"})
        ),
    }
    staying = {
        "/live": meta("10; url=/live#top") + here,
        "/first": meta("5") + meta("0; url=/end") + here,
        "/long": meta("60; url=/end") + here,
        "/noscript": f"<head><noscript>{meta('0; url=/end')}</noscript></head>{here}",
        "/comment": f"<!-- {meta('0; url=/end')} -->{here}",
        "/script": meta("0; url=javascript:go()") + here,
    }
    others = {"/end": END, "/file": Reply("kept", headers={"Refresh": "0; url=/end"})}
    with Site({**moving, **staying, **others, "/gone": Reply(meta("0; url=/end"), 404)}) as site:
        urls = [site.url + path for path in (*moving, *staying, "/gone")]
        titles, lost = visit(tmp_path, site, urls, steps='<file url="${site}/file" path="file.html"/>')
    assert titles == {site.url + it: "End" if it in moving else "Here" for it in (*moving, *staying)}
    assert list(lost) == [f"{site.url}/gone"]
    assert all(len(site.asked(path)) == 1 for path in staying)
    assert next(tmp_path.rglob("file.html")).read_text() == "kept"


PAGE = f"<html><body>{END}{''.join(f'<p>{n * n}</p>' for n in range(2000))}</body></html>".encode()
PACKED = {
    "gzip": gzip.compress(PAGE),
    "deflate": zlib.compress(PAGE),
    "br": brotli.compress(PAGE),
    "zstd": zstd.compress(PAGE),
}


def packed(coding, body):
    return Reply(body, headers={"Content-Encoding": coding})


class Unmeasured(Site):
    """Where a Reply's Content-Length is None, it ends with the connection."""

    def __init__(self, pages):
        super().__init__(pages)

        class Handler(self._server.RequestHandlerClass):
            def send_header(self, name, value):
                super().send_header(*(("Connection", "close") if value is None else (name, value)))

        self._server.RequestHandlerClass = Handler


def unmeasured(body, kind="text/html", **headers):
    return Reply(body, headers={"Content-Length": None, "Content-Type": kind, **headers})


def test_a_cut_reply_is_retried_and_then_lost(tmp_path):
    after_a_tag = PAGE[: PAGE.index(b"<p>100<")]
    cuts = {coding: packed(coding, body[: len(body) * 2 // 3]) for coding, body in PACKED.items()}
    cuts |= {
        "header": packed("gzip", PACKED["gzip"][:5]),
        "chunked": unmeasured(b"b\r\n<h1>En</h1>\r\n", **{"Transfer-Encoding": "chunked"}),
        "tag": unmeasured("<h1>En</h1><a hr"),
        "json": unmeasured('[{"a": 1}', "application/json"),
        "xml": unmeasured("<?xml version='1.0'?><feed><h1>En</h1>", "text/xml"),
    }
    whole = {f"/whole/{coding}": packed(coding, body) for coding, body in PACKED.items()}
    whole |= {
        "/whole/stray": packed("gzip", PACKED["gzip"] + b"\r\n"),
        "/whole/unfinished": packed("gzip", PACKED["gzip"][:-8]),
        "/whole/fragment": unmeasured(f"{END} 1 < 2"),
        **{f"/once/{name}": in_turn(cut, Reply(PAGE)) for name, cut in cuts.items()},
    }
    always = {f"/always/{name}": cut for name, cut in cuts.items()}
    later = {
        "/end": unmeasured(after_a_tag),
        "/doc.pdf": unmeasured(b"%PDF-1.7 and half of it", "application/pdf"),
        "/map.gz": Reply(gzip.compress(b"http://127.0.0.1/\n" * 99)[:-12], 200, {"Content-Type": "a/gzip"}),
    }
    steps = """<http url="${site}/whole/gzip"><file url="/doc.pdf" path="doc.pdf"/>
      <sitemap url="/map.gz"><log>Read</log></sitemap><http url="/end"><log>Read</log></http></http>"""
    with (
        Unmeasured(whole | always | later) as site,
        Unmeasured({"/": unmeasured(after_a_tag)}) as open_ended,
        Unmeasured({"/": in_turn(unmeasured("<html><h1>En"), unmeasured(PAGE))}) as new,
    ):
        expected = [*(site.url + path for path in whole), f"{open_ended.url}/", f"{new.url}/"]
        titles, lost = visit(tmp_path, site, [*expected, *(site.url + it for it in always)], steps=steps)
    assert titles == dict.fromkeys(expected, "End")
    assert lost.keys() == {site.url + path for path in always | later}
    assert all(cause.startswith("the reply was cut short") for cause in lost.values())
    assert all(len(site.asked(path)) == 2 for path in always | later)
    assert not list(tmp_path.rglob("*.pdf"))

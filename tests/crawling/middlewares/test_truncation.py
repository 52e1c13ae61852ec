"""Responses that are cut short, compressed or not."""

import gzip
import zlib

import brotli

from scrapy_nary.crawling.middlewares.compression import zstd
from scrapy_nary.crawling.middlewares.truncation import _is_open_row
from tests.crawling.middlewares.visits import END, in_turn, visit
from tests.crawling.site import Response, Site

PAGE = f"<html><body>{END}{''.join(f'<p>{n * n}</p>' for n in range(2000))}</body></html>".encode()
PACKED = {
    "gzip": gzip.compress(PAGE),
    "deflate": zlib.compress(PAGE),
    "br": brotli.compress(PAGE),
    "zstd": zstd.compress(PAGE),
}


def packed(coding, body):
    return Response(body, headers={"Content-Encoding": coding})


class Unmeasured(Site):
    """Where a Reply's Content-Length is None, it ends with the connection."""

    def __init__(self, pages):
        super().__init__(pages)

        class Handler(self._server.RequestHandlerClass):
            def send_header(self, name, value):
                super().send_header(*(("Connection", "close") if value is None else (name, value)))

        self._server.RequestHandlerClass = Handler


def unmeasured(body, kind="text/html", **headers):
    return Response(body, headers={"Content-Length": None, "Content-Type": kind, **headers})


def test_a_whole_table_needs_no_last_line_break():
    assert not any(
        map(_is_open_row, [b"a,b", b"a,b\n1,2", b'a;b\n"1;\n";2\n3;4', b"a,b\n1\n2", b"a,b\n1,2\n"])
    )


def test_a_cut_response_is_retried_and_then_lost(tmp_path):
    after_a_tag = PAGE[: PAGE.index(b"<p>100<")]
    cuts = {coding: packed(coding, body[: len(body) * 2 // 3]) for coding, body in PACKED.items()}
    cuts |= {
        "header": packed("gzip", PACKED["gzip"][:5]),
        "chunked": unmeasured(b"b\r\n<h1>En</h1>\r\n", **{"Transfer-Encoding": "chunked"}),
        "tag": unmeasured("<h1>En</h1><a hr"),
        "json": unmeasured('[{"a": 1}', "application/json"),
        "csv": unmeasured("a,b,c\n1,2,3\n4,5", "text/csv"),
        "xml": unmeasured("<?xml version='1.0'?><feed><h1>En</h1>", "text/xml"),
    }
    whole = {f"/whole/{coding}": packed(coding, body) for coding, body in PACKED.items()}
    whole |= {
        "/whole/stray": packed("gzip", PACKED["gzip"] + b"\r\n"),
        "/whole/unfinished": packed("gzip", PACKED["gzip"][:-8]),
        "/whole/fragment": unmeasured(f"{END} 1 < 2"),
        **{f"/once/{name}": in_turn(cut, Response(PAGE)) for name, cut in cuts.items()},
    }
    always = {f"/always/{name}": cut for name, cut in cuts.items()}
    later = {
        "/end": unmeasured(after_a_tag),
        "/doc.pdf": unmeasured(b"%PDF-1.7 and half of it", "application/pdf"),
        "/map.gz": Response(
            gzip.compress(b"http://127.0.0.1/\n" * 99)[:-12], 200, {"Content-Type": "a/gzip"}
        ),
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

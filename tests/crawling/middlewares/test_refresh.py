"""The Refresh header and its <meta>."""

from xml.sax.saxutils import quoteattr

from tests.crawling.middlewares.visits import END, visit
from tests.crawling.site import Response, Site


def test_refresh_is_followed_as_a_browser_does(tmp_path):
    def meta(content):
        return f"<meta content={quoteattr(content)} HTTP-EQUIV=Refresh>"

    here = "<h1>Here</h1>"
    moving = {
        "/header": Response(meta("0; url=/other"), headers={"Refresh": "0; url=/end"}),
        "/late": f"<style>{'p{}' * 9000}</style>{meta('0;URL=/end')}",
        "/quoted": meta(" .5, url = '/end' and more"),
        "/bare": meta("1 /end"),
        "/second": meta("soon; url=/other") + meta("0; url=/end"),
        "/a/based": "<base href='/'>" + meta("0; url=end"),
        "/cookie": lambda hit: (
            END if hit.cookie("a") else Response(meta("0;/cookie"), 200, {"Set-Cookie": "a=1"})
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
    others = {"/end": END, "/file": Response("kept", headers={"Refresh": "0; url=/end"})}
    with Site({**moving, **staying, **others, "/gone": Response(meta("0; url=/end"), 404)}) as site:
        urls = [site.url + path for path in (*moving, *staying, "/gone")]
        titles, lost = visit(tmp_path, site, urls, steps='<file url="${site}/file" path="file.html"/>')
    assert titles == {site.url + it: "End" if it in moving else "Here" for it in (*moving, *staying)}
    assert list(lost) == [f"{site.url}/gone"]
    assert all(len(site.asked(path)) == 1 for path in staying)
    assert next(tmp_path.rglob("file.html")).read_text() == "kept"

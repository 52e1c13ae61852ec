"""Lists that a button pages."""

from tests.crawling.browser.lists import ROWS, flow, lamps, names_by_list, page
from tests.crawling.running import command, crawl, started, wait_until
from tests.crawling.site import Response, Site
from tests.support import needs

pytestmark = needs("chromium")

HTML = '<div id="list"></div><button id="on">On</button>'
BANNER = '<div style="position: fixed; inset: 0">We use cookies</div>'


def paged(draw, *, click="show(++n)", html=HTML, start=""):
    """`draw` shows page `n` of 0, 1 and 2."""
    script = (
        f'{start}; let n = 0; const show = () => {{ {draw} }}; show(); $("on").onclick = () => {{ {click} }}'
    )
    return page(html, script)


SWAP = '$("list").innerHTML = rows(3 * n, 3 * n + 3);'
APPEND = 'add("list", rows(3 * n, 3 * n + 3));'
OFF = '$("on").disabled = n == 2;'
LIVE = "document.querySelectorAll('i').forEach(it => it.textContent = `£${performance.now()}`);"
TREES = "Alder Birch Cedar Elm Fir Larch Oak Pine Yew".split()
GROUPS = """<for-each xpath="//section"><for-each xpath="p">
  <item><text name="list">groups</text><xpath name="name">b</xpath></item></for-each></for-each>"""
LISTS = {
    "next-under-banner": (paged(SWAP + OFF, html=HTML + BANNER), lamps(9)),
    "next-slow": (
        paged(SWAP + OFF, click='$("list").innerHTML = "Loading"; n++; setTimeout(show, 1700)'),
        lamps(9),
    ),
    "next-goes-round": (paged(SWAP, click="n = (n + 1) % 3; show()"), lamps(9)),
    "next-stays-on": (paged(SWAP, click="if (n < 2) show(++n)"), lamps(9)),
    "next-with-equal-rows": (
        paged(SWAP + OFF, start="text = i => i % 3 == 1 ? `Lamp ${i}` : 'Gift'"),
        ["Gift", "Lamp 1", "Gift", "Gift", "Lamp 4", "Gift", "Gift", "Lamp 7", "Gift"],
    ),
    "navigates": (
        paged(
            f'n = +location.search.slice(1); {SWAP} $("on").hidden = n == 2', click="location.search = n + 1"
        ),
        lamps(9),
    ),
    "more-vanishes": (paged(APPEND + 'if (n == 2) $("on").remove()'), lamps(9)),
    "more-redraws-equal-rows": (
        paged('$("list").innerHTML = rows(0, 3 * n + 3);' + OFF, start="text = i => `Lamp ${i % 2}`"),
        [f"Lamp {it % 2}" for it in range(9)],
    ),
    "more-with-live-figures": (
        paged(APPEND + LIVE, click=f"n < 2 ? show(++n) : {LIVE}", start=f"text = i => {TREES}[i]"),
        TREES,
    ),
    "next-with-the-same-names": (
        paged(
            f'$("list").innerHTML = rows(0, n ? 3 : 2); {LIVE} {OFF}',
            html=HTML.replace("On", "Next"),
            start=f"text = i => {TREES}[i]",
        ),
        [*TREES[:2], *TREES[:3], *TREES[:3]],
    ),
    "groups": (
        paged(APPEND + OFF, html='<section id="list"></section><button id="on">On</button>'),
        lamps(9),
    ),
    "endless": (paged(APPEND, start="setInterval(() => fetch('/batch?n=0'), 900)"), lamps(12)),
    "next-runs-dry": (paged('$("list").innerHTML = n < 3 ? rows(3 * n, 3 * n + 3) : "None"'), lamps(9)),
    "notice": (paged(SWAP, click='n ? document.body.innerHTML = "Are you human?" : show(++n)'), lamps(6)),
    "refused": (paged(SWAP, click="fetch(`/batch?n=${n}`).then(it => it.ok && show(++n))"), lamps(6)),
    "dead": (paged(SWAP, click=""), lamps(3)),
}


def step(name):
    rows = GROUPS if name == "groups" else ROWS % name
    paging = f'<paginate click="//button" max-pages="4">{rows}</paginate>'
    return f'<http url="${{site}}/{name}" render="true">{paging}</http>'


def test_each_record_comes_once_and_only_the_lists_that_were_cut_short_are_lost(tmp_path):
    pages = {f"/{name}": html for name, (html, _) in LISTS.items()}
    with Site(pages | {"/batch": lambda hit: Response("", 200 if hit.values["n"] == "0" else 403)}) as site:
        threaded = "-s_PLAYWRIGHT_THREADED_LOOP=1"  # As on Windows.
        done = crawl(tmp_path, site, threaded, "-o", "rows.jsonl", flow=flow(map(step, LISTS)))
    assert names_by_list(tmp_path / "rows.jsonl") == {name: wanted for name, (_, wanted) in LISTS.items()}
    lost = {name for name in LISTS if f"{site.url}/{name}:" in done.stderr}
    assert (lost, done.returncode) == ({"refused", "dead", "notice"}, 1), done.stderr
    assert "gave HTTP 403" in done.stderr and "//button changes none of the records" in done.stderr
    assert "paging stopped at max-pages=4" in done.stderr
    assert len(site.asked("/next-slow")) == 1


def test_a_resumed_job_clicks_its_way_back(tmp_path):
    def batch(hit):
        if hit.values["n"] == "1" and len(site.asked("/list")) == 1:
            wait_until(lambda: process.poll() is not None)
        return ""

    html = paged(APPEND + OFF, click="fetch(`/batch?n=${n}`).then(() => show(++n))")
    (tmp_path / "flow.xml").write_text(flow([step("list")]))
    with Site({"/list": html, "/batch": batch}) as site:
        options = "-sJOBDIR=job", "-o", "rows.jsonl"
        with started(tmp_path, command(site, *options)) as process:
            wait_until(lambda: len(site.asked("/batch")) == 2)
            process.terminate()
            process.wait()
        done = crawl(tmp_path, site, *options)
    assert (done.returncode, names_by_list(tmp_path / "rows.jsonl")) == (0, {"list": lamps(9)}), done.stderr

"""`discover` on lists that are in a frame, or that scripts build."""

from tests.crawling.running import FAST, read_rows
from tests.crawling.site import Response, Site
from tests.support import needs, scrapy

NAMES = [f"{a} {b}" for a in "Alder Birch Cedar Dune Elm Fern".split() for b in ("lamp", "clock", "stool")]
CARDS = [
    f"<div class=card><h2>{it}</h2><span class=price>£{n + 11}.50</span></div>" for n, it in enumerate(NAMES)
]
HOURS = (
    "<table><tr><th>Day<th>Open"
    + "".join(f"<tr><td>{it}day<td>9–17" for it in ("Mon", "Tues", "Fri"))
    + "</table>"
)
APP = f"""const cards = {CARDS!r}; let shown = 0;
more.onclick = () => {{ list.innerHTML = cards.slice(0, shown += 6).join(""); more.hidden = shown == 18 }};
setTimeout(more.onclick, 1500)"""


def discover(folder, url, *options):
    done = scrapy("nary", "discover", url, *FAST, *options, "-O", "rows.csv", cwd=folder)
    assert done.returncode == 0, done.stderr
    assert [next(iter(it.values())) for it in read_rows(folder / "rows.csv")] == NAMES
    return done


def test_the_frame_that_holds_the_list_is_followed(tmp_path):
    pages = {
        "/shop": f'<h1>Visit us</h1>{HOURS}<iframe src="/embed"></iframe>',
        "/embed": '<frameset><frame src="/menu"><frame src="/stock"></frameset>',
        "/menu": "<p>Welcome",
        "/stock": f"<div>{''.join(CARDS)}</div>",
    }
    with Site(pages) as site, Site(host="127.0.0.2") as other:
        pages["/other"] = f'<h1>Visit us</h1>{HOURS}<iframe src="{other.url}/jobs"></iframe>'
        assert f"{site.url}/stock is read instead" in discover(tmp_path, f"{site.url}/shop").stderr
        done = scrapy("nary", "discover", f"{site.url}/other", *FAST, "-O", "hours.csv", cwd=tmp_path)
    assert done.returncode == 1 and f"a frame, {other.url}/jobs, that" in done.stderr and not other.hits


@needs("chromium")
def test_a_late_list_from_another_hosts_script_is_clicked_through(tmp_path):
    with Site({"/app.js": Response(APP, 200, {"Content-Type": "text/javascript"})}, host="127.0.0.2") as cdn:
        script = f'<script src="{cdn.url}/app.js"></script>'
        page = f"<h1>Stock</h1><div id=list></div><button id=more>Load more</button>{script}"
        with Site({"/": page}) as site:
            discover(tmp_path, site.url, "--wait-for", "//h2", "--save", "saved")
    flow = (tmp_path / "saved/out/flow.xml").read_text()
    assert all(it in flow for it in ('allowed-domains="127.0.0.2"', 'wait-for="//h2"', "<paginate click="))

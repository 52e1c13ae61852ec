"""What a rendered page holds beside its own elements."""

from tests.crawling.browser.lists import ROWS, flow, lamps, names_by_list, page
from tests.crawling.running import crawl
from tests.crawling.site import Response, Site, redirect
from tests.support import needs

pytestmark = needs("chromium")

SHADOWS = page(
    '<div id="list"></div><form><input name="attributes"></form><script>var Node, URL</script>',
    """const shadow = (host, innerHTML) =>
      Object.assign(host.attachShadow({mode: host.id ? "open" : "closed"}), {innerHTML});
    const cards = range(0, 3).map(i => `<x-card><u slot="name">${i}</u><u slot="none">Unseen</u></x-card>`);
    for (const card of shadow($("list"), cards.join("")).children) shadow(card,
      `<style>p { color: red }</style><p class="row"><b><slot>Lamp</slot> <slot name="name"></slot>`);
    """,
)
LINKS = """<for-each xpath="//a">
  <item><text name="list">links</text><xpath name="name">@href</xpath></item></for-each>"""
SCRIPT = {"Content-Type": "text/javascript"}


def test_shadow_roots_frames_and_moved_modules(tmp_path):
    with Site({"/": page("", "document.write(row(9))")}, host="127.0.0.2") as stranger, Site() as site:
        site.pages = {
            "/shadows": SHADOWS,
            "/frames": page(
                f'<iframe src="/moved"></iframe><iframe src="{stranger.url}"></iframe>'
                '<div style="height: 9000px"></div><iframe loading="lazy" src="/lazy"></iframe>'
            ),
            "/moved": redirect("/parts/outer"),
            "/parts/outer": page(
                '<a href="one">1</a><div id="list"></div><iframe src="inner"></iframe>', 'add("list", row(0))'
            ),
            "/parts/inner": page("", "document.write(row(1))"),
            "/lazy": page("", "document.write(row(2))"),
            "/frameset": '<frameset cols="*"><frame src="/shadows"></frameset>',
            "/module": page(
                '<div id="list"></div><script crossorigin src="/old.js"></script>'
                '<script type="module" src="/lib/app.js"></script>'
            ),
            "/old.js": redirect("/old@1.js"),
            "/old@1.js": Response("var first = 0", 200, SCRIPT),
            "/lib/app.js": redirect("/lib@2/app.js"),
            "/lib@2/app.js": Response('import n from "./n.js"; add("list", rows(first, n))', 200, SCRIPT),
            "/lib@2/n.js": Response("export default 3", 200, SCRIPT),
        }
        names = "shadows", "frames", "frameset", "module"
        steps = (
            f'<http url="${{site}}/{it}" render="true">{ROWS % it}{LINKS * (it == "frames")}</http>'
            for it in names
        )
        text = flow(steps).replace("<flow", '<flow allowed-domains="127.0.0.2"')
        done = crawl(tmp_path, site, "-o", "rows.jsonl", flow=text)
    assert done.returncode == 0, done.stderr
    wanted = {**dict.fromkeys(names, lamps(3)), "links": [f"{site.url}/parts/one"]}
    assert names_by_list(tmp_path / "rows.jsonl") == wanted

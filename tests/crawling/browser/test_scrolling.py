"""Lists that show their records only as they are scrolled."""

from tests.crawling.browser.lists import ROWS, flow, lamps, names_by_list, page
from tests.crawling.running import crawl
from tests.crawling.site import Response, Site
from tests.support import needs

pytestmark = needs("chromium")

TALL = '<div id="list" class="placed" style="position: relative; height: 3600px"></div>'
PANEL = '<div id="panel" style="height: 500px; overflow: auto">%s</div>'
REDRAWN = """const draw = () => {
  const first = Math.floor(scrollY / 200);
  $("list").innerHTML = range(first, Math.min(first + 6, 18)).map(i => row(i, `top: ${i * 200}px`)).join("");
}; draw();"""
RECYCLED = """text = i => `Lamp ${Math.floor(i / 5) % 2}`; add("list", rows(0, 5));
const draw = () => {
  const first = Math.min(Math.floor($("panel").scrollTop / 200), 13);
  for (const i of range(first, first + 5)) {
    const node = $("list").children[i % 5];
    [node.style.transform, node.firstChild.textContent] = [`translateY(${i * 200}px)`, text(i)];
  }
}; draw(); $("panel").onscroll = draw;"""
MORE = """let count = 0;
const more = () => { add("list", rows(count, Math.min(count + 6, %d))); count = $("list").children.length };
more();"""
WATCHED = 'new IntersectionObserver(([it]) => it.isIntersecting && %s).observe($("end"));'
LISTS = {
    "redrawn": (page(TALL, REDRAWN + "onscroll = draw"), lamps(18)),
    "debounced": (
        page(TALL, REDRAWN + "let id; onscroll = () => { clearTimeout(id); id = setTimeout(draw, 250) }"),
        lamps(18),
    ),
    "placeholders": (
        page(
            TALL,
            REDRAWN
            + """let until; const wait = () => Date.now() < until ? requestAnimationFrame(wait) : draw();
            onscroll = () => {
              draw(); for (const it of $("list").children) [it.className, it.innerHTML] = ["", "Loading"];
              until = Date.now() + 300; wait();
            }""",
        ),
        lamps(18),
    ),
    "wheel": (
        page(
            '<div id="list" style="height: 600px; overflow: hidden"></div>',
            """let first = 0, bounce = 0; add("list", rows(0, 3));
            $("list").onwheel = it => {
              first = Math.max(0, Math.min(9, first + Math.round(it.deltaY / 200)));
              $("list").innerHTML = rows(first, first + 3);
              if (first == 9) $("list").style.paddingTop = `${bounce = 9 - bounce}px`;
            }""",
        ),
        lamps(12),
    ),
    "polled": (page(TALL, REDRAWN + "setInterval(draw, 450)"), lamps(18)),
    "recycled-and-equal": (page(PANEL % TALL, RECYCLED), [f"Lamp {it // 5 % 2}" for it in range(18)]),
    "shifted-holder": (
        page(
            PANEL % '<div style="height: 3600px"><div id="list"></div></div>',
            """const draw = () => {
              const first = Math.floor($("panel").scrollTop / 200);
              $("list").style.transform = `translateY(${first * 200}px)`;
              $("list").innerHTML = rows(first, Math.min(first + 4, 18));
            }; draw(); $("panel").onscroll = draw""",
        ),
        lamps(18),
    ),
    "oldest-dropped": (
        page(
            '<div id="list"></div><div id="end">Loading</div>',
            """let count = 0; const more = () => {
              if (count < 24) add("list", rows(count, count += 6));
              while ($("list").children.length > 12) $("list").firstChild.remove();
            }; more(); setInterval(() => document.title = Date.now(), 200);"""
            + WATCHED % "more()",
        ),
        lamps(24),
    ),
    "emptied": (
        page(
            '<div id="list"></div>',
            """add("list", '<div style="height: 200px"></div>'.repeat(18));
            [...$("list").children].forEach((box, i) => new IntersectionObserver(
              ([it]) => box.innerHTML = it.isIntersecting ? row(i) : "").observe(box))""",
        ),
        lamps(18),
    ),
    "panel": (
        page(
            '<div style="height: 1500px"></div>' + PANEL % '<div id="list"></div><div id="end">…</div>',
            MORE % 24 + WATCHED % "fetch('/data').then(more)",
        ),
        lamps(24),
    ),
    "slow-above-tall-block": (
        page(
            '<div id="list"></div><div id="end"></div><div style="height: 2500px">About us</div>',
            MORE % 18 + WATCHED % "setTimeout(more, 1800)",
        ),
        lamps(18),
    ),
    "ticking": (
        page(
            '<div id="list"></div>',
            """add("list", rows(0, 12));
            onscroll = () => document.querySelectorAll("i").forEach(it => it.textContent = scrollY)""",
        ),
        lamps(12),
    ),
    "swapped-in-place": (
        page(
            PANEL
            % '<div style="height: 1700px"><div id="list" style="position: sticky; top: 0"></div></div>',
            """const draw = (first = 3 * Math.floor($("panel").scrollTop / 400)) =>
              $("list").innerHTML = range(first, first + 3).map(i => row(i, "height: 160px")).join("");
            draw(); $("panel").onscroll = () => draw()""",
        ),
        lamps(12),
    ),
    "columns": (
        page(
            PANEL % TALL.replace("3600px", "2000px; width: 2400px"),
            """const draw = () => {
              const {scrollTop, scrollLeft} = $("panel"), first = Math.floor(scrollTop / 200);
              const cell = i =>
                scrollLeft < 600 ? "<i>new</i>" : `<b style="margin-left: 2000px">${text(i)}</b>`;
              $("list").innerHTML = range(first, Math.min(first + 4, 10)).map(
                i => `<p class="row" style="top: ${i * 200}px; width: 100%">${cell(i)}</p>`).join("");
            }; draw(); $("panel").onscroll = draw""",
        ),
        lamps(10),
    ),
    "endless": (page('<div id="list"></div><div id="end"></div>', MORE % 999 + WATCHED % "more()"), None),
    "refused": (
        page(
            '<div id="list"></div><div id="end"></div>',
            MORE % 24 + WATCHED % "fetch(`/batch?from=${count}`).then(it => it.ok && more())",
        ),
        lamps(12),
    ),
}


def step(name):
    scroll = "true" if LISTS[name][1] else 3
    return f'<http url="${{site}}/{name}" render="true" scroll="{scroll}">{ROWS % name}</http>'


def test_each_record_comes_once_and_only_the_lists_that_were_cut_short_are_reported(tmp_path):
    pages = {f"/{name}": html for name, (html, _) in LISTS.items()}
    pages |= {"/data": "", "/batch": lambda hit: Response("", 200 if hit.values["from"] == "6" else 403)}
    with Site(pages) as site:
        done = crawl(tmp_path, site, "-o", "rows.jsonl", flow=flow(map(step, LISTS)))
    found = names_by_list(tmp_path / "rows.jsonl")
    assert found.pop("endless") in (lamps(24), lamps(30))
    assert found == {name: wanted for name, (_, wanted) in LISTS.items() if wanted}
    assert "/endless was still growing after 3 scrolls" in done.stderr
    assert "/refused may be incomplete without" in done.stderr
    assert "skipped" not in done.stderr and "still loading" not in done.stderr
    assert done.returncode == 1


def test_a_limit_ends_the_scrolling(tmp_path):
    endless = page(
        '<div id="list"></div><div id="end"></div>', MORE % 999 + WATCHED % "fetch('/data').then(more)"
    )
    text = flow([f'<http url="${{site}}/" render="true" scroll="true">{ROWS % "endless"}</http>'])
    with Site({"/": endless, "/data": ""}) as site:
        done = crawl(tmp_path, site, "--limit", 8, "-o", "rows.jsonl", flow=text)
    assert (done.returncode, names_by_list(tmp_path / "rows.jsonl")) == (0, {"endless": lamps(8)}), (
        done.stderr
    )
    assert len(site.asked("/data")) < 10

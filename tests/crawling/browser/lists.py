"""Lists that scripts build. Each page has the script's `html`, `row(i)`, `rows(from, to)` and `$(id)`."""

from collections import defaultdict

from tests.crawling.running import read_rows

_START = """<!doctype html><style>p { height: 200px; margin: 0 } .placed > * { position: absolute }</style>
<body><h1>Stock</h1><script>
const $ = id => document.getElementById(id), range = (a, b) => Array.from({length: b - a}, (_, i) => a + i);
let text = i => `Lamp ${i}`;
const row = (i, style = "") => `<p class="row" style="${style}"><b>${text(i)}</b> <i>new</i></p>`;
const rows = (a, b) => range(a, b).map(i => row(i)).join("");
const add = (id, html) => $(id).insertAdjacentHTML("beforeend", html);
</script>"""
ROWS = """<for-each xpath="//p[@class='row']">
  <item><text name="list">%s</text><xpath name="name">b</xpath></item></for-each>"""


def page(html, script=""):
    return f"{_START}{html}<script>{script}</script>"


def lamps(count):
    return [f"Lamp {number}" for number in range(count)]


def flow(steps):
    return f'<flow name="lists"><param name="site"/>{"".join(steps)}</flow>'


def names_by_list(path):
    found = defaultdict(list)
    for row in read_rows(path):
        found[row["list"]].append(row["name"])
    return found

"""Generated pages of the five layouts, in HTML and XML, with their rows. The benchmarks use them too."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import groupby
from random import Random

Row = dict[str, str | None]

COLUMNS = ("name", "code", "price", "date")
MISSING_SHARE = 0.375

_SYLLABLES = "ba bel cor da en fi gal ho jun ka lo mi nor pe qui ra sol tu ven wi".split()
_DEPOTS = ("Leeds", "Porto", "Graz", "Turku", "Ghent", "Split", "Lyon", "Cork")


def word(rng: Random) -> str:
    return "".join(rng.choices(_SYLLABLES, k=rng.randint(2, 4)))


def phrase(rng: Random, least: int = 2, most: int = 3) -> str:
    return " ".join(word(rng) for _ in range(rng.randint(least, most))).capitalize()


def price(rng: Random) -> str:
    return f"${rng.randint(1, 499)}.{rng.randint(0, 99):02}"


def record(rng: Random) -> Row:
    """Each column has a shape of its own, so a reader can tell them apart with no markup."""
    return {
        "name": phrase(rng),
        "code": f"{''.join(rng.choices('ABCDEFGH', k=2))}-{rng.randint(1000, 9999)}",
        "price": price(rng),
        "date": f"{rng.randint(2019, 2025)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
    }


def records(rng: Random, count: int) -> list[Row]:
    return [record(rng) for _ in range(count)]


def html(body: str, head: str = "") -> str:
    """A whole page around `body`, with the usual menu and footer."""
    return (
        f"<!DOCTYPE html><html><head><title>Depot</title>{head}</head><body>\n"
        '<div id="top"><ul><li><a href="/">Home</a></li><li><a href="/help">Help</a></li></ul></div>\n'
        f'<div id="main">\n{body}\n</div>\n'
        '<div id="foot"><p>Open <b>every day</b></p><span>Since 1987</span></div></body></html>'
    )


def _xml(body: str) -> str:
    return f'<?xml version="1.0"?>\n<export><about><source>Depot</source></about>{body}</export>'


def _grouped(rng: Random, count: int) -> list[Row]:
    rows: list[Row] = []
    while len(rows) < count:
        group = f"{word(rng).capitalize()} range {len(rows) + 1}"
        rows += [{"group": group, **record(rng)} for _ in range(rng.randint(1, 4))]
    return rows[:count]


def _crossed(rng: Random, count: int) -> list[Row]:
    depots = rng.sample(_DEPOTS, rng.randint(2, 4) if count < 100 else 5)
    names = [phrase(rng) for _ in range(max(2, count // len(depots)))]
    return [{"name": name, "depot": depot, "price": price(rng)} for name in names for depot in depots]


def _each(template: str, values: Iterable[str | None]) -> str:
    return "".join(template.format(value or "") for value in values)


def _fields(row: Row, templates: Mapping[str, str]) -> str:
    """A missing value leaves nothing behind."""
    return "".join(template.format(row[column]) for column, template in templates.items() if row[column])


def _list(around: str, each: str, templates: Mapping[str, str]) -> Callable[[list[Row]], str]:
    return lambda rows: around.format("\n".join(each.format(_fields(row, templates)) for row in rows))


def _runs(rows: list[Row], column: str) -> list[tuple[str | None, list[Row]]]:
    return [(value, list(run)) for value, run in groupby(rows, lambda row: row[column])]


def _cells(row: Row, template: str = "<td>{}</td>") -> str:
    return _each(template, (row[column] for column in COLUMNS))


_HEADERS = _each("<th>{}</th>", map(str.title, COLUMNS))
_TAGS = {"name": "<h3>{}</h3>", "code": "<code>{}</code>", "price": "<b>{}</b>", "date": "<i>{}</i>"}
_ELEMENTS = {column: f"<{column}>{{}}</{column}>" for column in COLUMNS}
_CARD = {
    "name": '<h3 class="title"><a href="#">{}</a></h3>',
    "code": '<div class="meta"><span class="sku">{}</span></div>',
    "price": '<div class="buy"><span class="cost">{}</span><button>Add</button></div>',
    "date": "<p>Added <time>{}</time></p>",
}


def _table(rows: list[Row]) -> str:
    return f"<table><tr>{_HEADERS}</tr>{_each('<tr>{}</tr>', map(_cells, rows))}</table>"


def _xml_table(rows: list[Row]) -> str:
    return f"<sheet>{_each('<row>{}</row>', (_cells(row, '<cell>{}</cell>') for row in rows))}</sheet>"


def _rotated(around: str, line: str, cell: str) -> Callable[[list[Row]], str]:
    def render(rows: list[Row]) -> str:
        lines = (line.format(c.title(), _each(cell, (row[c] for row in rows))) for c in COLUMNS)
        return around.format("\n".join(lines))

    return render


def _groups(group: str, members: Callable[[list[Row]], str]) -> Callable[[list[Row]], str]:
    return lambda rows: "\n".join(group.format(name, members(run)) for name, run in _runs(rows, "group"))


def _spanned(rows: list[Row]) -> str:
    lines = (
        ("" if n else f'<td rowspan="{len(run)}">{name}</td>') + _cells(row)
        for name, run in _runs(rows, "group")
        for n, row in enumerate(run)
    )
    return f"<table><tr><th>Range</th>{_HEADERS}</tr>{_each('<tr>{}</tr>', lines)}</table>"


def _cross(around: str, header: str, line: str, cell: str) -> Callable[[list[Row]], str]:
    def render(rows: list[Row]) -> str:
        runs = _runs(rows, "name")
        lines = (line.format(name, _each(cell, (row["price"] for row in run))) for name, run in runs)
        return around.format(_each(header, (row["depot"] for row in runs[0][1])), "\n".join(lines))

    return render


@dataclass(frozen=True)
class Layout:
    """`optional` names the columns whose gaps a reader of the page can place."""

    kind: str
    render: Callable[[list[Row]], str]
    rows: Callable[[Random, int], list[Row]] = records
    optional: tuple[str, ...] = COLUMNS
    around: Callable[[str], str] = html

    def page(self, seed: int, count: int | None = None, missing: str | None = None) -> tuple[str, list[Row]]:
        """A page of `count` records (5 to 15 by default), of which 37.5% lack the column `missing`."""
        rng = Random(seed)
        rows = self.rows(rng, count or rng.randint(5, 15))
        if missing:
            for row in rng.sample(rows, round(len(rows) * MISSING_SHARE)):
                row[missing] = None
        return self.around(self.render(rows)), rows


LAYOUTS = {
    "table": Layout("table", _table),
    "table-cells-left-out": Layout(
        "table", _list("<table>{}</table>", "<tr>{}</tr>", dict.fromkeys(COLUMNS, "<td>{}</td>"))
    ),
    "list": Layout("list", _list("<div>{}</div>", "{}", _TAGS)),
    "list-one-tag": Layout("list", _list("<div>{}</div>", "{}", dict.fromkeys(COLUMNS, "<p>{}</p>"))),
    "cards": Layout("cards", _list('<div class="grid">{}</div>', '<div class="card">{}</div>', _CARD)),
    "rotated": Layout("rotated", _rotated("<table>{}</table>", "<tr><th>{}</th>{}</tr>", "<td>{}</td>")),
    "factorised": Layout(
        "factorised", _groups("<h2>{}</h2>{}", _list("<ul>{}</ul>", "<li>{}</li>", _TAGS)), _grouped
    ),
    "factorised-rowspan": Layout("factorised", _spanned, _grouped),
    "cross": Layout(
        "cross",
        _cross(
            "<table><tr><td></td>{}</tr>{}</table>", "<th>{}</th>", "<tr><th>{}</th>{}</tr>", "<td>{}</td>"
        ),
        _crossed,
        ("price",),
    ),
    "xml-table": Layout("table", _list("<items>{}</items>", "<item>{}</item>", _ELEMENTS), around=_xml),
    "xml-table-one-tag": Layout("table", _xml_table, around=_xml),
    "xml-list": Layout("list", _list("<items>{}</items>", "{}", _ELEMENTS), around=_xml),
    "xml-list-one-tag": Layout(
        "list", _list("<items>{}</items>", "{}", dict.fromkeys(COLUMNS, "<v>{}</v>")), around=_xml
    ),
    "xml-rotated": Layout(
        "rotated", _rotated("<data>{}</data>", '<series of="{}">{}</series>', "<v>{}</v>"), around=_xml
    ),
    "xml-factorised": Layout(
        "factorised",
        _groups('<range title="{}">{}</range>', _list("{}", "<item>{}</item>", _ELEMENTS)),
        _grouped,
        around=_xml,
    ),
    "xml-cross": Layout(
        "cross",
        _cross(
            "<matrix><depots>{}</depots>{}</matrix>",
            "<depot>{}</depot>",
            "<line><name>{}</name>{}</line>",
            "<v>{}</v>",
        ),
        _crossed,
        ("price",),
        _xml,
    ),
}

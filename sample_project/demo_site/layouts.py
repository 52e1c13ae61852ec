"""A section for each way of laying records out. Each is a function for its rows and one for their HTML."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby
from operator import itemgetter
from random import Random

from demo_site.catalogue import PRODUCTS
from demo_site.web import Reply, Request, Routes, not_found, page, pager, tag

Rows = list[dict[str, str | None]]

PAGES = 6
TOWNS = ("Bath", "Leeds", "Norwich", "Perth", "Truro", "York")
VERDICTS = (
    "Warm, even light",
    "Sturdier than it looks",
    "A slow delivery",
    "Just the right size",
    "Lovely finish",
)
CRAFTS = (
    "Rewire an old lamp",
    "Pleat a shade",
    "Oil and wax oak",
    "Weave a seat",
    "Polish brass",
    "Turn a stool",
)
ZONES = ("London", "Midlands", "Wales", "Highlands", "Ireland", "Benelux", "Nordics", "Iberia")
SIZES = ("Letter", "Small box", "Large box", "Crate", "Pallet")


def _day(offset: int) -> str:
    day = date(2025, 3, 1) + timedelta(offset)
    return f"{day.day} {day:%B %Y}"


def _line(header: str | None, cells: list[str | None], cell_tag: str = "td") -> str:
    return f"<tr>{tag('th', header)}{''.join(tag(cell_tag, cell or '') for cell in cells)}</tr>"


def _table(head: str, lines: list[str]) -> str:
    body = "\n".join(lines)
    return f"<table>\n<thead>{head}</thead>\n<tbody>\n{body}\n</tbody>\n</table>"


def stock_rows(number: int) -> Rows:
    return [
        {
            "code": it.sku,
            "product": it.name,
            "units": str(it.stock),
            "due": None if it.stock > 19 else _day(n),
        }
        for n, it in list(enumerate(PRODUCTS))[(number - 1) * 15 : number * 15]
    ]


def stock_html(rows: Rows) -> str:
    head = _line(None, ["Code", "Product", "In stock", "Next delivery"], "th")
    return _table(head, [_line(None, list(row.values())) for row in rows])


def review_rows(number: int) -> Rows:
    chance = Random(number)
    return [
        {
            "product": it.name,
            "stars": str(chance.randrange(2, 6)),
            "town": chance.choice(TOWNS) if chance.random() < 0.65 else None,
            "verdict": chance.choice(VERDICTS),
        }
        for it in chance.sample(PRODUCTS, chance.randrange(6, 10))
    ]


def review_html(rows: Rows) -> str:
    reviews = "\n".join(
        f"{tag('h3', row['product'])}<b>{row['stars']} stars</b> {tag('i', row['town'])}"
        f"{tag('p', row['verdict'])}"
        for row in rows
    )
    return f'<div class="reviews">\n{reviews}\n</div>'


def compare_rows(number: int) -> Rows:
    return [
        {"product": it.name, "price": it.price, "material": it.material, "weight": it.weight}
        for it in PRODUCTS[number - 1 :: 6][: 4 + number % 3]
    ]


def compare_html(rows: Rows) -> str:
    lines = [_line(name.title(), [row[name] for row in rows]) for name in ("price", "material", "weight")]
    return _table(_line("", [row["product"] for row in rows], "th"), lines)


def workshop_rows(number: int) -> Rows:
    chance = Random(number)
    return [
        {"date": _day(number * 28 + week * 7), "town": town, "time": f"{10 + 2 * slot}:00", "workshop": craft}
        for week, town in enumerate(chance.sample(TOWNS, 3))
        for slot, craft in enumerate(chance.sample(CRAFTS, chance.randrange(2, 5)))
    ]


def workshop_html(rows: Rows) -> str:
    days = []
    for (day, town), group in groupby(rows, itemgetter("date", "town")):
        items = "\n".join(
            f"  <li>{tag('time', it['time'])} {tag('span', it['workshop'])}</li>" for it in group
        )
        days.append(f'<h2>{day} {tag("small", town)}</h2>\n<ul class="agenda">\n{items}\n</ul>')
    return "\n".join(days)


def delivery_rows(number: int) -> Rows:
    chance = Random(number)
    sizes = SIZES[: 3 + number % 3]
    return [
        {"zone": zone, "size": size, "price": f"£{3 + 6 * step + chance.randrange(600) / 100:.2f}"}
        for zone in chance.sample(ZONES, 4 + number % 2)
        for step, size in enumerate(sizes)
    ]


def delivery_html(rows: Rows) -> str:
    head = _line("Zone", list(dict.fromkeys(row["size"] for row in rows)), "th")
    zones = groupby(rows, itemgetter("zone"))
    return _table(head, [_line(zone, [row["price"] for row in group]) for zone, group in zones])


@dataclass(frozen=True)
class Section:
    title: str
    rows: Callable[[int], Rows]
    html: Callable[[Rows], str]

    def __call__(self, request: Request) -> Reply:
        if request.page > PAGES:
            return not_found()
        return page(
            self.title, f"{self.html(self.rows(request.page))}\n{pager(request.path, request.page, PAGES)}"
        )


SECTIONS = {
    "stock": Section("Warehouse stock", stock_rows, stock_html),
    "reviews": Section("What customers say", review_rows, review_html),
    "compare": Section("Side by side", compare_rows, compare_html),
    "workshops": Section("Workshops near you", workshop_rows, workshop_html),
    "delivery": Section("Delivery prices, a carrier to a page", delivery_rows, delivery_html),
}
ROUTES: Routes = {f"/{name}": section for name, section in SECTIONS.items()}

"""A store directory of uneven depth: a country may list its stores, its towns, or its regions."""

import json
from html import escape
from random import Random

from demo_site.web import Reply, Request, Routes, not_found, page, tag

STORES = (
    "england/north/leeds/corn-market",
    "england/north/leeds/canal-wharf",
    "england/north/york/minster-yard",
    "england/south/bath/abbey-green",
    "england/london/mill-lane",
    "england/london/river-walk",
    "scotland/glasgow/rope-works",
    "scotland/perth/tay-street",
    "wales/castle-arcade",
    "online-outlet",
)


def title(path: str) -> str:
    return path.rpartition("/")[2].replace("-", " ").title()


def facts(path: str) -> dict[str, str | None]:
    chance = Random(path)
    return {
        "street": f"{chance.randrange(1, 90)} {title(path)}",
        "phone": f"+44 1632 960{chance.randrange(100, 999)}" if chance.random() < 0.7 else None,
        "latitude": f"{chance.uniform(51, 56):.4f}",
        "longitude": f"{chance.uniform(-4, -1):.4f}",
    }


def _links(paths: list[str]) -> str:
    items = "".join(f'<li><a href="/stores/{path}">{title(path)}</a></li>' for path in paths)
    return f'<ul class="directory">{items}</ul>'


def directory(request: Request, path: str | None) -> Reply:
    if path in STORES:
        return _store(path)
    prefix = f"{path}/" if path else ""
    below = (store.removeprefix(prefix) for store in STORES if store.startswith(prefix))
    children = list(dict.fromkeys(prefix + rest.partition("/")[0] for rest in below))
    return page(title(path) if path else "Our stores", _links(children)) if children else not_found()


def _store(path: str) -> Reply:
    known = facts(path)
    place = escape(json.dumps({"lat": float(known["latitude"] or 0), "lng": float(known["longitude"] or 0)}))
    nearby = STORES[STORES.index(path) - 1]
    content = f"""<div class="store" data-place="{place}">
  {tag("address", known["street"])}{tag("p", known["phone"] and f"Call {known['phone']}", "phone")}
</div>
<h2>Also near you</h2>{_links([nearby])}
<p><a href="/stores">All stores</a></p>"""
    return page(title(path), content)


ROUTES: Routes = {r"/stores(?:/([\w/-]+))?": directory}

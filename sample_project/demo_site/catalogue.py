"""The shop's products. They are the same on every run."""

from dataclasses import dataclass, replace
from itertools import product
from random import Random

RANGES = "Alder Birch Cove Dune Ember Fjord Grove Heath Isle Juniper Kelp Linden Moor Nook Orchard".split()
KINDS = ("desk lamp", "floor lamp", "pendant lamp", "table lamp", "chair", "side table")
MAKERS = ("Nordvik", "Atelier Brume", "Hale & Daughter", "Studio Kōyō", "Müller Werk")
MATERIALS = ("Oak", "Brass", "Walnut", "Steel", "Rattan", "Opal glass")
TAGS = ("handmade", "recycled", "flat-pack", "repairable", "small rooms", "award winner")
COLOURS = {"Clay": "#c8764f", "Moss": "#6f8f62", "Ink": "#3d5470", "Ochre": "#d3a43c", "Plum": "#85586f"}


@dataclass(frozen=True)
class Product:
    sku: str
    name: str
    kind: str
    maker: str
    price: str
    old_price: str | None
    rating: str | None
    colour: str
    material: str
    height: str
    weight: str | None
    tags: tuple[str, ...]
    stock: int

    @property
    def link(self) -> str:
        return f"/product/{self.sku}"

    @property
    def image(self) -> str:
        return f"/images/{self.sku}.svg"


def _product(number: int, family: str, kind: str) -> Product:
    chance = Random(number)
    pounds = chance.randrange(24, 390)
    return Product(
        sku=f"LL-{1001 + number}",
        name=f"{family} {kind}",
        kind=kind,
        maker=chance.choice(MAKERS),
        price=f"£{pounds}.{chance.choice(('00', '50', '95'))}",
        old_price=f"£{pounds + chance.randrange(10, 60)}.00" if chance.random() < 0.35 else None,
        rating=f"{chance.randrange(34, 51) / 10}" if chance.random() < 0.75 else None,
        colour=chance.choice(list(COLOURS)),
        material=chance.choice(MATERIALS),
        height=f"{chance.randrange(28, 170)} cm",
        weight=f"{chance.randrange(8, 95) / 10} kg" if chance.random() < 0.7 else None,
        tags=tuple(chance.sample(TAGS, chance.randrange(1, 4))),
        stock=chance.choice((0, chance.randrange(1, 20), chance.randrange(20, 200))),
    )


PRODUCTS = tuple(_product(number, *pair) for number, pair in enumerate(product(RANGES, KINDS)))
BY_SKU = {it.sku: it for it in PRODUCTS}
# A day later two lamps are cheaper, one is dearer, one is gone and one is new.
_NEXT_DAY = {
    **BY_SKU,
    "LL-1001": replace(BY_SKU["LL-1001"], price="£179.00"),
    "LL-1008": replace(BY_SKU["LL-1008"], price="£24.50"),
    "LL-1015": replace(BY_SKU["LL-1015"], price="£399.00"),
    "LL-1091": _product(90, "Pine", "desk lamp"),
}
del _NEXT_DAY["LL-1004"]


def on_sale(is_tomorrow: bool) -> dict[str, Product]:
    return _NEXT_DAY if is_tomorrow else BY_SKU


def search(query: str, is_tomorrow: bool = False) -> list[Product]:
    words = query.casefold().split()
    products = on_sale(is_tomorrow).values()
    return [it for it in products if all(word in f"{it.name} {it.maker}".casefold() for word in words)]

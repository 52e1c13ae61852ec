"""Which amount on a page is the price of its item.

It is fitted to `products/` beside the corpus: pages of Zyte's product extraction benchmark, as NAME.html.gz,
with its ground-truth.json.
"""

import gzip
import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from sklearn.linear_model import LogisticRegression

from benchmarks.corpus import Task
from benchmarks.fit.estimators import Sample, fitted
from scrapy_nary.alignment.site import Site
from scrapy_nary.declared.amounts import number_in
from scrapy_nary.declared.items import PageItem
from scrapy_nary.declared.price import PriceFeatures, least_score, stated_prices
from scrapy_nary.models import Model
from scrapy_nary.page.document import parse
from scrapy_nary.page.index import PageIndex
from scrapy_nary.page.view import View

# There are few shops, so the weights are drawn towards a multiple of these, and not towards 0.
EXPECTED = {
    "is_stated": 3, "other_is_stated": -1.5, "is_in_script": 1, "has_currency": 0.7, "copies": 0.5,
    "is_below_struck": 1, "is_above_neighbour": -1, "is_part_of_neighbour": -1, "price_class": 1.2,
    "current_class": 0.8, "other_class": -2, "price_words": 0.7, "other_words": -3, "is_amid_words": -1,
    "is_in_brackets": -1.5, "is_above": -1, "distance": -0.5, "distance_to_button": -0.2, "is_hidden": -0.7,
    "is_elsewhere": -1.5, "is_in_card": -2, "like_amounts": -0.6, "prices_before": -1, "other_label": -1,
}  # fmt: skip
FREE = 10  # The multiple is a feature of this size, which the penalty hardly touches.
STRENGTH = 0.1
OFTEN_ABSENT = ("is_in_script", "copies")


class PricePage(NamedTuple):
    """`stated` says whether the price in its markup is right, and is None if it has none."""

    samples: list[Sample]
    has_price: bool
    stated: bool | None
    least: float


def readings(body: bytes | str, prices: Sequence[str]) -> tuple[PricePage, PricePage]:
    """The page as it is, and as if it stated no price."""
    index, right = PageIndex(View(parse(body))), set(map(number_in, prices))
    item, found = PageItem(Site([index]), index), []
    for stated in stated_prices(item), []:
        page = PriceFeatures(item, stated)
        samples = [Sample(features, it.number in right) for it, features in page.of_each()]
        is_right = number_in(page.stated.value) in right if page.stated else None
        least = least_score(is_product=item.is_product, is_stated=bool(page.stated))
        found.append(PricePage(samples, bool(right), is_right, least))
    return found[0], found[1]


def shops_in(folder: Path) -> dict[str, list[tuple[PricePage, PricePage]]]:
    """A shop's sites in several countries are one."""
    shops = defaultdict(list)
    for name, truth in json.loads((folder / "ground-truth.json").read_bytes()).items():
        body = gzip.decompress((folder / f"{name}.html.gz").read_bytes()).decode(errors="replace")
        shop = max(urlsplit(truth["url"]).netloc.removeprefix("www.").split("."), key=len)
        shops[shop].append(readings(body, truth.get("price", [])))
    return shops


def model_of(sites: Sequence[Sequence[tuple[PricePage, PricePage]]]) -> Model:
    """A site weighs as the root of its pages. A page's right amounts weigh as one, and the wrong as a few."""
    samples = []
    for site in sites:
        for page in (it for both in site for it in both):
            right = sum(it.target for it in page.samples)
            weights = {True: 1 / (right or 1), False: min(6 / (len(page.samples) - right or 1), 1)}
            samples += [
                it._replace(weight=weights[bool(it.target)] / len(site) ** 0.5) for it in page.samples
            ]
    samples += [it._replace(features={**it.features, **dict.fromkeys(OFTEN_ABSENT, 0)}) for it in samples]
    expected = Model(weights=EXPECTED).score
    samples = [it._replace(features={**it.features, "": FREE * expected(it.features)}) for it in samples]
    model = fitted(LogisticRegression(C=STRENGTH, max_iter=1000), samples)
    scale = FREE * model.weights[""]
    weights = {name: round(scale * it + model.weights.get(name, 0), 3) for name, it in EXPECTED.items()}
    return Model(model.bias, weights)


def outcome(model: Model, page: PricePage) -> bool | None:
    """Whether the price that is taken is right. None if none is taken."""
    best = max(page.samples, key=lambda it: model.score(it.features), default=None)
    return bool(best.target) if best and model.score(best.features) > page.least else page.stated


def fit(tasks: Sequence[Task]) -> Model:
    shops = list(shops_in(tasks[0].folder.parent.with_name("products")).values())
    models = [model_of([it for it in shops if it is not shop]) for shop in shops]
    for number, way in enumerate(["as they are", "as if they stated no price"]):
        pairs = [
            (outcome(model, it[number]), it[number])
            for model, shop in zip(models, shops, strict=True)
            for it in shop
        ]
        size = sum((taken is not None) + page.has_price for taken, page in pairs)
        f1 = 2 * sum(bool(it) for it, _ in pairs) / size
        print(f"  F1 {f1:.3f} on {len(shops)} shops, each left out in turn, {way}")
    return model_of(shops)

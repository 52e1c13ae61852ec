"""A record on sale has two prices where the others have one, often in other markup."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice

from scrapy_nary.alignment.fields import Field
from scrapy_nary.alignment.site import PRICE, is_struck
from scrapy_nary.wrapper.rules import Stage

_OLD_CLASS = re.compile(r"(?<![A-Za-z])(?:old|was|compare|original|former|previous)(?![a-z])")


def is_old_price(field: Field) -> bool:
    element = field.first.element
    line = (element, *islice(element.iterancestors(), 3))
    is_called_old = any(_OLD_CLASS.search(it.get("class", "")) for it in line)
    return _is_price(field) and (is_struck(element) or is_called_old)


def with_one_price(stages: Mapping[Field, Stage]) -> dict[Field, Stage]:
    """The price of the records on sale and that of the others become one column."""
    prices = [it for it, stage in stages.items() if _is_price(it) and not (stage.shared or it.whole)]
    now = [it for it in prices if not is_old_price(it)]
    for old in filter(is_old_price, prices):
        reduced = [it for it in now if it.cells.keys() == old.cells.keys()]
        plain = [it for it in now if it.cells.keys().isdisjoint(old.cells)]
        if len(reduced) == len(plain) == 1:
            rarer, main = sorted((*reduced, *plain), key=lambda it: len(it.cells))
            main.label = "price"
            routes = stages[reduced[0]].routes + stages[plain[0]].routes
            rest = {field: stage for field, stage in stages.items() if field is not rarer}
            return rest | {main: replace(stages[main], routes=routes)}
    return dict(stages)


def _is_price(field: Field) -> bool:
    prices = sum(bool(PRICE.fullmatch(it)) for it in field.values)
    return field.reading[0] != "@" and prices > 0.7 * len(field.values)

"""The fields that a name may mean, each as plain data for the models."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from statistics import fmean

from scrapy_nary.alignment.field import Field
from scrapy_nary.alignment.site import Site
from scrapy_nary.discovery.column_features import column_features
from scrapy_nary.discovery.columns import title_of
from scrapy_nary.discovery.distinct import is_hidden, is_link, shows_value
from scrapy_nary.discovery.meanings.forms import forms_of
from scrapy_nary.discovery.meanings.glossary import Kind, Phrase, kinds_of, phrase, sorts_of
from scrapy_nary.discovery.meanings.words import words_about
from scrapy_nary.discovery.tables import FoundTable

Features = dict[str, float]

_SAMPLE = 12  # Records.
_MAX_COPIES = 6
_START = 60  # Characters.


@dataclass(eq=False)
class Choice:
    """`words` are by where they stand. `cells` has some records' values, each with its range of texts.

    `declared` has its names as a value of a product.
    """

    features: Features
    forms: Features
    words: Mapping[str, Sequence[Phrase]]
    cells: Mapping[int, tuple[str, int, int]]
    declared: tuple[str, ...] = ()

    @cached_property
    def every_word(self) -> Phrase:
        return tuple({word: None for some in self.words.values() for it in some for word in it})

    @cached_property
    def sorts(self) -> Features:
        """For each kind or meaning, the share of its values whose words suggest it."""
        values = [it[0][:_START] for it in self.cells.values() if "image" not in self.forms]
        counts = Counter(sort for it in values for sort in sorts_of(it))
        return {sort: (count / len(values)) ** 0.5 for sort, count in counts.items()}

    @cached_property
    def kinds(self) -> dict[str, set[Kind]]:
        """Those that its words stand for, by their place."""
        found = {
            at: {kind for it in some for word in it for kind in kinds_of(word)}
            for at, some in self.words.items()
        }
        return {at: it for at, it in found.items() if it}


def askable_fields(table: FoundTable) -> list[Field]:
    """The table's offers, and the fields that no one would want unasked: spare ones, and constants."""
    known = set(map(_values, table.offers))
    others = {_values(it): it for it in reversed(table.aligned) if _may_be_asked_for(it)}
    return [*table.offers, *(it for values, it in reversed(others.items()) if values not in known)]


def _may_be_asked_for(field: Field) -> bool:
    is_shown = not is_hidden(field) or (is_link(field) and len(field.values) > 1)
    is_fact = len(field.values) > 1 or field.label or field.relation != "page" or len(field.cells) == 1
    return bool(is_shown and is_fact and shows_value(field.first.value))


def _values(field: Field) -> object:
    return frozenset((number, it.value) for number, it in field.cells.items())


def choices_of(table: FoundTable, fields: Sequence[Field], names: Mapping[Field, str]) -> dict[Field, Choice]:
    """A field also has the words of its copies, such as their keys in JSON. `names` are discovery's own."""
    copies = defaultdict(list)
    for field in table.aligned:
        copies[_gist(field)].append(field)
    headings = {it.heading for it in table.items}
    headed = [it for it in table.texts if it.first.element in headings]
    offers, title = set(table.offers), next(iter(headed), None) or title_of(table.texts)
    holders, labels = defaultdict(list), {it.label for it in table.aligned}
    for field in fields:
        for number, cell in field.cells.items():
            holders[number, cell.value].append(field)
    is_product = table.is_one_product or any(it.kind == "product" for it in table.items)
    lacks_price = table.is_one_product and not table.has_main_price
    found: dict[Field, Choice] = {}
    for field, features in column_features(table, fields).items():
        others = [it for it in copies[_gist(field)] if it.first.element is not field.first.element]
        of_others = (words_about(table.site, it) for it in others[:_MAX_COPIES])
        words = words_about(table.site, field) | {
            "copy": {text for it in of_others for text in it["label"] | it["markup"]},
            "own": {re.sub(r"_\d+$", "", names.get(field, ""))},
            "declared": set(field.declared),
        }
        features |= _looks(table.site, field) | {
            "is_extra": field not in offers,
            "is_title": bool(title and _is_at(field, title)),
            "lacks_main_price": lacks_price,  # Its amounts are then those of other things.
            "joins": field.joins and table.site.text_count(field.first.element) > 1,
            "has_fuller_copy": any(
                _is_fuller(it, field) for it in holders[min(field.cells), field.first.value]
            ),
            "is_label": field.first.value.strip(" :") in labels
            and not field.label.startswith(field.first.value),
        }
        found[field] = Choice(
            {name: float(it) for name, it in features.items() if it},
            forms_of(field),
            {place: list(filter(None, map(phrase, sorted(some)))) for place, some in words.items()},
            {n: (it.value, *it.page.spans[it.element]) for n, it in islice(field.cells.items(), _SAMPLE)},
            field.declared if is_product else (),
        )
    return found


def _is_fuller(other: Field, field: Field) -> bool:
    return len(other.cells) > len(field.cells) and all(
        n in other.cells and other.cells[n].value == it.value for n, it in field.cells.items()
    )


def _gist(field: Field) -> object:
    cells = islice(field.cells.items(), _SAMPLE)
    return tuple((n, re.sub(r"[.,]0+\b|\W", "", it.value[:_START]) or it.value) for n, it in cells)


def _looks(site: Site, field: Field) -> Features:
    cell, cells = field.first, islice(field.cells.values(), _SAMPLE)
    return {
        "is_one_text": fmean(site.texts(it.element) == [it.value] for it in cells),
        "has_loose_sign": not {cell.value[0], cell.value[-1]}.isdisjoint("·•|,;:"),
        "shows_label": bool(field.label) and field.label in cell.value,
        "is_first_item": bool(field.items),
        "is_unseen": cell.element.tag in ("title", "link") or (is_hidden(field) and not is_link(field)),
    }


def _is_at(field: Field, title: Field) -> bool:
    """Whether it is the title, or leads where the title's link does."""
    cell = title.cells.get(min(field.cells))
    if cell is None or field.reading != "@href":
        return field is title
    near = (*cell.element.iter("a"), *cell.element.iterancestors("a"))
    return any(it.get("href") == field.first.element.get("href") for it in near)

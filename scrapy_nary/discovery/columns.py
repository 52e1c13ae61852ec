"""Which fields a person would keep as columns, and in which order."""

import re
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import TypeVar

from scrapy_nary.alignment.field import Field
from scrapy_nary.discovery.column_features import column_features
from scrapy_nary.discovery.tables import FoundTable
from scrapy_nary.models import Model, load_model
from scrapy_nary.page.vocabulary import HEADING_TAGS

MAX_COLUMNS = 40
USUAL_COLUMNS = 15

# In log odds of being one of the few columns that were asked for.
_LIKELY = -2.5
_POSSIBLE = -4.6
_TITLE_LENGTH = 40
_TITLE_CLASS = re.compile(r"(?<!sub)(?<!sub[-_])title", re.IGNORECASE)

_Offer = TypeVar("_Offer")


def choose_columns(table: FoundTable) -> list[Field]:
    """The likeliest first."""
    features = {field: it for field, it in column_features(table).items() if not _is_setting(field)}
    likely = chosen(features, load_model("column"))
    declared = [it for it in table.offers if it.declared and (len(it.values) > 1 or len(it.cells) == 1)]
    plain = [it for it in likely if not it.is_spare]
    new = (it for it in likely if not (it.is_spare and any(_repeats(it, other) for other in plain)))
    return list(dict.fromkeys([*new, *declared]))


def _is_setting(field: Field) -> bool:
    """Whether it is the same in the scripts of all pages. Its key is no label that a reader sees."""
    return field.relation == "json" and not field.declared and len(field.values) == 1 < len(field.cells)


def _repeats(field: Field, other: Field) -> bool:
    """Whether each of its values is the other's, but for a label before them all."""
    if len(field.values) < 2 or not field.cells.keys() <= other.cells.keys():
        return False
    label = field.first.value.removesuffix(other.cells[next(iter(field.cells))].value)
    is_same = all(it.value == label + other.cells[n].value for n, it in field.cells.items())
    return is_same and (not label or label[0].isalpha())


def chosen(features: Mapping[_Offer, Mapping[str, float]], model: Model) -> list[_Offer]:
    """The likelier a field must be, the less it adds: a spare one most. One with a header stays."""
    scores = {offer: model.score(it) for offer, it in features.items()}
    found: list[_Offer] = []
    for offer in sorted(scores, key=lambda it: -scores[it]):
        known, has_room = features[offer], len(found) < USUAL_COLUMNS
        is_plain = not known["is_spare"] and (
            (has_room and not known["is_aside"]) or scores[offer] > _POSSIBLE
        )
        if known["has_header"] or (len(found) < MAX_COLUMNS and (is_plain or scores[offer] > _LIKELY)):
            found.append(offer)
    return found


def in_order(table: FoundTable, columns: Sequence[Field]) -> list[Field]:
    """The title, the other texts as the page has them, then the links; and last the less likely columns."""
    title, records = title_of(columns), table.records
    numbers = {field: number for number, field in enumerate(table.offers)}
    is_grid = records.layout == "cross" or records.records[0].seed.tag == "tr"
    first = {it for it in columns if it.has_header}.union(columns[:USUAL_COLUMNS])
    return sorted(
        columns,
        key=lambda it: (
            is_grid or it is not title,
            it not in first,
            it.is_attribute > it.has_header,
            numbers[it],
        ),
    )


def with_empty_columns(table: FoundTable, columns: Sequence[Field]) -> list[Field]:
    """Each stands after the columns with a header that are to its left."""
    found = list(columns)
    for empty in table.empty_columns:
        left = (at for at, it in enumerate(found, 1) if it.has_header and _column(it) < _column(empty))
        found.insert(max(left, default=0), empty)
    return found


def _column(field: Field) -> int:
    return at.column if (at := field.first.page.view.slot(field.first.element)) else 0


def title_of(columns: Sequence[Field]) -> Field | None:
    """The text that names a record: its own words, in a heading or a link."""

    def standing(field: Field) -> tuple[bool, ...]:
        element = field.first.element
        line = [element, *islice(element.iterancestors(), 2), *(element if field.reading == "text" else ())]
        tags = {it.tag for it in line[field.reading in ("tail", "lead") :]}
        is_named = bool(_TITLE_CLASS.search(element.get("class", "")))
        return "h1" in tags, not tags.isdisjoint((*HEADING_TAGS, "summary")), is_named, "a" in tags

    def size(field: Field) -> int:
        return sum(min(len(it), _TITLE_LENGTH) for it in field.values if any(map(str.isalpha, it)))

    own = [it for it in columns if not (it.is_attribute or it.items or it.whole or it.first.parts)]
    own = [it for it in own if len({cell.element for cell in it.cells.values()}) == len(it.cells)]
    most = max((len(it.cells) for it in own), default=0)
    titles = (it for it in own if 2 * len(it.cells) > most and size(it) and any(standing(it)))
    return max(titles, key=lambda it: (standing(it), size(it)), default=None)

"""Lining up texts that no markup tells apart: lines, or the parts of ``2019 · 46,730 km · petrol``."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from scrapy_nary.alignment.field import Field, FieldValue, Relation
from scrapy_nary.page.kinds import kind_of

_LABELLED = re.compile(r"([^\W\d_][^:：]{0,30}?) ?(?::\s|：)\s?(\S.*)")
_MAX_PLACES = 8
_RARE = 4  # A number of pieces is no pattern if another is so many times as common.

Pieces = Mapping[int, Sequence[FieldValue]]


def lined_up(pieces: Pieces, relation: Relation, *, starts_record: bool = False) -> list[Field]:
    """Pieces go by their label, or else by their place.

    In a record with more or fewer than is usual, a piece is taken only if its form or its words tell its
    place. Where the form cannot, a gap could shift the field, which is therefore spare. A piece that
    `starts_record` is its name.
    """
    found = [
        [match[1] for it in some if (match := _LABELLED.fullmatch(it.value))] for some in pieces.values()
    ]
    uses = Counter(label for some in found for label in set(some))
    named: dict[str, dict[int, FieldValue]] = defaultdict(dict)
    plain: dict[int, list[FieldValue]] = {number: [] for number in pieces}
    for number, some in pieces.items():
        for piece in some:
            if (match := _LABELLED.fullmatch(piece.value)) and uses[match[1]] >= min(len(pieces), 2):
                named[match[1]].setdefault(number, piece._replace(value=match[2]))
            elif starts_record and piece.reading == "own":
                named[""][number] = piece
            else:
                plain[number].append(piece)
    fields = [Field(cells, relation, label, is_piece=True) for label, cells in named.items()]
    return fields + _by_place(plain, relation)


def _by_place(pieces: Pieces, relation: Relation) -> list[Field]:
    counts = Counter(map(len, pieces.values()))
    usual = max((count for count, uses in counts.items() if _RARE * uses > max(counts.values())), default=0)
    if usual > _MAX_PLACES:
        return []
    places: dict[object, set[int]] = defaultdict(set)
    words: dict[str, set[int]] = defaultdict(set)
    for some in (it for it in pieces.values() if len(it) == usual):
        for place, piece in enumerate(some):
            places[_form(piece.value)].add(place)
            words[piece.value].add(place)
    found: list[dict[int, FieldValue]] = [{} for _ in range(usual)]
    for number, some in pieces.items():
        forms = [_form(it.value) for it in some]
        for place, (piece, form) in enumerate(zip(some, forms, strict=True)):
            if len(some) == usual:
                found[place][number] = piece
            elif len(places[form]) == forms.count(form) == 1:
                found[min(places[form])][number] = piece
            elif len(words[piece.value]) == 1:
                found[min(words[piece.value])].setdefault(number, piece)
    unsure = {place for some in places.values() if len(some) > 1 for place in some}
    return [Field(it, relation, is_spare=place in unsure, is_piece=True) for place, it in enumerate(found)]


def _form(text: str) -> tuple[str, str]:
    """The kind of a text, and how the unit of a figure starts."""
    return kind_of(text), "".join(filter(str.isalpha, text))[:2] * text[0].isdigit()

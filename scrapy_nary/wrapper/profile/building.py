"""Taking the profile of the training pages, from the rows that the wrapper finds on them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from scrapy_nary.page.view import View
from scrapy_nary.wrapper.extraction import Record
from scrapy_nary.wrapper.kinds import kind_of
from scrapy_nary.wrapper.profile.clues import Surroundings
from scrapy_nary.wrapper.profile.model import MAX_VALUE_LENGTH, Clue, ColumnProfile, Profile, digest, packed
from scrapy_nary.wrapper.profile.sightings import Likeness, ReadPage, cuts_of
from scrapy_nary.wrapper.profile.texts import Place, markup_of, path_digest
from scrapy_nary.wrapper.rules import Cascade

KEPT_ROWS = 60
_MAX_DIGESTS = 600
_MAX_KINDS = 30
_MAX_ITEMS = 10
_CLUES_A_FAMILY = 4

_T = TypeVar("_T")


def take_profile(cascades: Sequence[Cascade], views: Sequence[View]) -> Profile | None:
    """None if no page has a row."""
    pages = [ReadPage(cascades, view) for view in views]
    if not (listing := [page for page in pages if page.records]):
        return None
    texts = packed(_standing_texts(listing), _MAX_DIGESTS)
    around = [Surroundings(page.texts, set(texts.split())) for page in listing]
    records = [record for page in listing for record in page.records]
    in_records = [path_digest(place.element) for it in listing for places in it.places for place in places]
    others = (path_digest(node.holder) for it in pages for node in it.texts.nodes)
    markup = set.intersection(*(markup_of(it.texts.view.document.root) for it in listing))
    columns = []
    for number, rank in enumerate(_ranks(listing[0])):
        column = replace(_with_clues(_values(records, number), listing, around, number), rank=rank)
        likeness = Likeness(column, cuts_of(cascades, number), set(texts.split()))
        columns.append(_with_lookalikes(column, map(likeness.sightings, pages), set(in_records)))
    return Profile(
        rows=tuple(len(page.records) for page in listing),
        columns=tuple(columns),
        texts=texts,
        markup=packed(sorted(markup), _MAX_DIGESTS),
        record_paths=packed(in_records, _MAX_DIGESTS),
        other_paths=packed(sorted(set(others) - set(in_records)), _MAX_DIGESTS),
    )


def _standing_texts(pages: Sequence[ReadPage]) -> list[str]:
    """The texts that every page has outside its values, those nearest to a value first."""
    digests = [
        {n: digest(node.text) for n, node in enumerate(it.texts.nodes) if n not in it.taken} for it in pages
    ]
    common = set.intersection(*(set(page.values()) for page in digests))
    starts = [place.start for places in pages[0].places for place in _spread(list(places), 4)]
    nearest_first = sorted(digests[0], key=lambda n: min((abs(n - start) for start in starts), default=0))
    return [digests[0][n] for n in nearest_first if digests[0][n] in common]


def _ranks(page: ReadPage) -> list[int]:
    """For each column, how many others come before it in the page's fullest record."""
    hits = max(page.records, key=lambda record: sum(map(bool, record.hits))).hits
    orders = [next(page.places_of(hit))[0].order if hit else (0, 0) for hit in hits]
    return [sum(other < order for other in orders) for order in orders]


def _values(records: Sequence[Record], number: int) -> ColumnProfile:
    hits = [record.hits[number] for record in records]
    cells = [[] if hit is None else [hit[0]] if isinstance(hit[0], str) else hit[0] for hit in hits]
    kinds = Counter(kind_of(item) for cell in cells for item in cell)
    kept = _spread(cells, KEPT_ROWS)
    if not any(kept):
        kept = [*kept[:-1], next(filter(None, cells), [])]
    return ColumnProfile(
        filled=sum(map(bool, cells)),
        kinds=tuple(kind for kind, _ in kinds.most_common(_MAX_KINDS)),
        values=tuple("\n".join(item[:MAX_VALUE_LENGTH] for item in cell[:_MAX_ITEMS]) for cell in kept),
    )


def _with_clues(
    column: ColumnProfile, pages: Sequence[ReadPage], around: Sequence[Surroundings], number: int
) -> ColumnProfile:
    """The commonest clues of each family, counted in a sample and scaled up to all places."""
    places = [
        (page, *pair) for it, page in zip(pages, around, strict=True) for pair in it.places[number].items()
    ]
    sample = _spread(places, KEPT_ROWS)
    counts: dict[str, Counter[str]] = {}
    for page, place, value in sample:
        for family, values in page.clues(place, value).items():
            counts.setdefault(family, Counter()).update(values)
    least = min(len(sample), max(2, len(sample) // 8))
    clues = tuple(
        Clue(family, value, round(count * len(places) / len(sample)))
        for family, counter in counts.items()
        for value, count in counter.most_common(_CLUES_A_FAMILY)
        if count >= least
    )
    return replace(column, places=len(places), clues=clues)


def _with_lookalikes(column: ColumnProfile, pages: Iterable[list[Place]], paths: set[str]) -> ColumnProfile:
    counts = [(len(page), sum(path_digest(place.element) in paths for place in page)) for page in pages]
    lookalikes, twins = map(max, zip(*counts, strict=True))
    return replace(column, lookalikes=lookalikes, twins=twins)


def _spread(items: list[_T], count: int) -> list[_T]:
    """At most `count` of the items, at even steps."""
    return items if len(items) <= count else [items[n * len(items) // count] for n in range(count)]

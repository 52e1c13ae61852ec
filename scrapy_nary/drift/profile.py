"""Taking the profile of the training pages, and telling which texts of a page resemble its columns."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from heapq import nsmallest
from typing import NamedTuple

from scrapy_nary.drift.clues import PageClues
from scrapy_nary.drift.probes import PROBES, Prober
from scrapy_nary.page.document import Element
from scrapy_nary.page.index import PageIndex, TextPlace
from scrapy_nary.page.kinds import LINK, WORDS, fits, kind_of
from scrapy_nary.page.readings import reader
from scrapy_nary.page.signature import step, step_pairs
from scrapy_nary.page.tree import lineage
from scrapy_nary.page.view import View
from scrapy_nary.sampling import lot, spread
from scrapy_nary.wrapper.extraction import Record, run
from scrapy_nary.wrapper.profile import MAX_VALUE_LENGTH, ColumnProfile, Profile, ValueSummary, digest
from scrapy_nary.wrapper.routes import Hit, characters_before, compiled, value_reader
from scrapy_nary.wrapper.rules import Cascade
from scrapy_nary.wrapper.value_summary import LABEL_SHARE, Cells, with_values

_MAX_CUT_TEXT = 400

KEPT_ROWS = 60
_MAX_DIGESTS = 600
_PATH_STEPS = 3
_MAX_KINDS = 30
_MAX_ITEMS = 10
_CLUES_A_FAMILY = 4


class UnreadText(NamedTuple):
    number: int
    text: str
    digest: str


class ExtractedPage:
    """A page, and what a wrapper reads from it. `places[column]` has each value once, by its place."""

    def __init__(self, cascades: Sequence[Cascade], view: View) -> None:
        self.index = PageIndex(view)
        self.records = run(cascades, view)
        self.places: list[dict[TextPlace, str]] = [{} for _ in cascades[0].stages]
        for number, places in enumerate(self.places):
            hits = {hit.element: hit for record in self.records if (hit := record.hits[number])}
            places.update(pair for hit in hits.values() for pair in self.places_of(hit))
        every = [place for places in self.places for place in places]
        self.taken = {n for place in every if not place.attribute for n in range(place.start, place.end)}
        self.taken_attributes = {(place.element, place.attribute) for place in every if place.attribute}

    @cached_property
    def unread_texts(self) -> list[UnreadText]:
        """The nodes that no value is read from."""
        nodes, key = enumerate(self.index.nodes), cache(digest)
        return [UnreadText(n, node.text, key(node.text)) for n, node in nodes if n not in self.taken]

    def places_of(self, hit: Hit) -> Iterator[tuple[TextPlace, str]]:
        value, route = hit.value, hit.route
        items = [value] if isinstance(value, str) else value
        if route.joined:
            items = list(map(value_reader(route.reading, route.regexp, self.index.view), hit.items))
        for element, item in zip(hit.items or [hit.element] * len(items), items, strict=True):
            text = reader(route.reading)(element) if route.regexp else ""
            match = compiled(route.regexp).search(text) if text else None
            skip = characters_before(match) if match else 0
            yield self.index.place(element, route.reading, item, skip), item


class ColumnMatcher:
    """Tells whether a text could be a value of one column. `template` has the texts that could not.

    `values` and `labels` are salted digests. A shared value serves several rows, like a group's heading.
    """

    def __init__(self, profile: Profile, cascades: Sequence[Cascade], number: int) -> None:
        self.profile, self.number = profile, number
        self.column = column = profile.columns[number]
        summary = column.values
        self.fill = 0.0 if column.is_unchecked else column.filled / sum(profile.rows)
        self.is_shared = column.places < 0.9 * column.filled
        self.values = frozenset(summary.items)
        self.template = frozenset() if summary.is_in_menus else profile.texts - summary.template_texts
        self.kinds = frozenset([*column.kinds, *[WORDS] * (summary.is_wordy and LINK not in column.kinds)])
        self.attribute = next(iter(column.usual("attribute")), "")
        self.labels = frozenset(column.usual("marked", LABEL_SHARE))
        self.routes = [route for cascade in cascades for route in cascade.stages[number].routes]
        self.regexps = list(dict.fromkeys(route.regexp for route in self.routes if route.regexp))
        is_well_known = len(self.values) > 8
        slack = 2 if is_well_known else 4
        self._shortest = min(summary.shortest, 30) // slack
        self._longest = slack * summary.longest + 8 if summary.longest < MAX_VALUE_LENGTH else 1 << 30
        openings = (it for it, count in summary.clues.get("opening", {}).items() if count == summary.size)
        self._opening = next(openings, "") if self.attribute and is_well_known else ""

    def resembles(self, value: str) -> bool:
        if not value or not self._shortest <= len(value) <= self._longest:
            return False
        opens_alike = not self._opening or self.profile.salted(value[:4]) == self._opening
        return opens_alike and fits(value, self.kinds)

    def had(self, value: str) -> bool:
        """Whether this is one of the values that were kept from training."""
        return self.profile.salted(value) in self.values

    def own_label(self, labels: Iterable[str]) -> str:
        """The first of these that is the column's label, or ""."""
        return next((label for label in labels if self.profile.salted(label) in self.labels), "")

    def unread_values(self, page: ExtractedPage) -> list[TextPlace]:
        """The places that hold something like a value, and that the wrapper does not read."""
        if self.attribute:
            return [
                TextPlace(element, *span, attribute=self.attribute)
                for element, span in page.index.spans.items()
                if (text := element.get(self.attribute, "").strip())
                and (element, self.attribute) not in page.taken_attributes
                and self.start_in(text) is not None
            ]
        part = cache(self.start_in)
        return [
            TextPlace(page.index.nodes[number].holder, number, number + 1, text[:at].strip())
            for number, text, key in page.unread_texts
            if key not in self.template and (at := part(text)) is not None
        ]

    def start_in(self, text: str) -> int | None:
        """Where something like a value begins in the text."""
        label, _, rest = text.partition(": ")
        if rest and self.resembles(rest):
            return len(label) + 2
        if self.resembles(text):
            return 0
        for regexp in map(compiled, self.regexps):
            if (match := regexp.search(text[:_MAX_CUT_TEXT])) and self.resembles(match[1].strip()):
                return match.start(1)
        return None


def take_profile(
    cascades: Sequence[Cascade],
    views: Sequence[View],
    unlabelled: Sequence[View] = (),
    salt: str = "",
    labelled: Collection[Element] = (),
) -> Profile | None:
    """None if no page has a row.

    Nobody has checked the rows of the `unlabelled` pages, so these only show what is no template. If
    the seeds of the `labelled` rows are given, no other row excuses what a probe finds, or a value's place.
    """
    pages = [ExtractedPage(cascades, view) for view in views]
    if not (listing := [page for page in pages if page.records]):
        return None
    alike = [*listing, *(page for view in unlabelled if (page := ExtractedPage(cascades, view)).records)]
    texts = _first_digests(_template_texts(alike))
    page_clues = {page: PageClues(page.index, texts) for page in listing}
    records = [record for page in listing for record in page.records]
    path_of = cache(path_digest)
    in_records = [path_of(place.element) for it in listing for places in it.places for place in places]
    others = (path_of(node.holder) for it in pages for node in it.index.nodes)
    markup = set.intersection(*(markup_of(it.index.view.document.root) for it in alike))
    ranks = _ranks(listing[0])
    cells = [_cells(records, number) for number in range(len(ranks))]
    kept = _kept_rows(cells[0])
    in_clear = Profile(
        rows=tuple(len(page.records) for page in listing),
        columns=tuple(_column(cells[number], page_clues, number, rank) for number, rank in enumerate(ranks)),
        texts=texts,
        markup=_first_digests(sorted(markup)),
        record_paths=_first_digests(in_records),
        other_paths=_first_digests(sorted(set(others) - set(in_records))),
        salt=salt or _first_salt(listing[0]),
    )
    profile = with_values(in_clear, [_kept(it, kept) for it in cells])
    matchers = (ColumnMatcher(profile, cascades, number) for number in range(len(ranks)))
    probers = [Prober(cascades[0], page.records, page.index.view) for page in listing]
    paths = set(in_records)
    is_on_path = cache(lambda element: path_of(element) in paths)
    unread: dict[ExtractedPage, dict[tuple[str, str], list[bool]]] = {it: defaultdict(list) for it in pages}
    for page, places in unread.items():
        for number, text, key in page.unread_texts:
            places[text, key].append(is_on_path(page.index.nodes[number].holder))
    known = [it for it in records if it.seed in labelled]
    sure = {it.seed for it in known or records}

    def column(matcher: ColumnMatcher) -> ColumnProfile:
        number = matcher.number
        found = (
            (name, it.records[row]) for name in PROBES for it in probers for row, _ in it.probe(name, number)
        )
        hits = (it.hits[number] for it in known if max(profile.rows) > 1)
        return replace(
            _with_lookalikes(matcher, unread, is_on_path),
            paths=_first_digests(path_of(hit.element) for it in probers for hit in it.copies(number)),
            label_paths=frozenset(path_of(hit.element) for hit in hits if hit),
            probes=frozenset(PROBES) - {name for name, record in found if record.seed in sure},
        )

    has_one_list = not any(it.records_apart() for it in probers)
    return replace(profile, columns=tuple(map(column, matchers)), has_one_list=has_one_list)


def widened(profile: Profile, more: Profile | None) -> Profile:
    """With the kinds and gaps of some more pages, for when the first ones are no longer at hand."""
    if more is None:
        return profile
    columns = (
        replace(
            old,
            filled=old.filled and old.filled + new.filled,
            kinds=tuple(dict.fromkeys(old.kinds + new.kinds)),
            probes=old.probes & new.probes,
            label_paths=new.label_paths,
        )
        for old, new in zip(profile.columns, more.columns, strict=True)
    )
    return replace(
        profile,
        rows=profile.rows + more.rows,
        columns=tuple(columns),
        has_one_list=profile.has_one_list and more.has_one_list,
    )


def _first_digests(digests: Iterable[str]) -> frozenset[str]:
    return frozenset(list(dict.fromkeys(digests))[:_MAX_DIGESTS])


def _template_texts(pages: Sequence[ExtractedPage]) -> list[str]:
    """The texts that every page has outside its values, those nearest to a value first."""
    digests = [{it.number: it.digest for it in page.unread_texts} for page in pages]
    common = set.intersection(*(set(page.values()) for page in digests))
    starts = [place.start for places in pages[0].places for place in spread(list(places), 4)]
    nearest_first = sorted(digests[0], key=lambda n: min((abs(n - start) for start in starts), default=0))
    return [digests[0][n] for n in nearest_first if digests[0][n] in common]


def _ranks(page: ExtractedPage) -> list[int]:
    """For each column, how many others come before it in the page's fullest record."""
    hits = max(page.records, key=lambda record: sum(map(bool, record.hits))).hits
    orders = [next(page.places_of(hit))[0].order if hit else (0, 0) for hit in hits]
    return [sum(other < order for other in orders) for order in orders]


def _cells(records: Sequence[Record], number: int) -> Cells:
    hits = [record.hits[number] for record in records]
    return [[] if hit is None else [hit.value] if isinstance(hit.value, str) else hit.value for hit in hits]


def _first_salt(page: ExtractedPage) -> str:
    """It differs from site to site, and more labels leave it as it is."""
    return digest(" ".join(map(step, lineage(next(filter(None, page.records[0].hits)).element))))


def _kept_rows(cells: Cells) -> list[int]:
    """Chosen by lots that a row draws the same whatever other rows there are, so new ones displace few."""
    seen: Counter[str] = Counter()
    lots = []
    for text in map("\n".join, cells):
        seen[text] += 1
        lots.append(lot(f"{seen[text]} {text}"))
    return sorted(nsmallest(KEPT_ROWS, range(len(lots)), key=lots.__getitem__))


def _kept(cells: Cells, rows: Sequence[int]) -> Cells:
    """With a value among them if the column has any."""
    kept = [cells[it] for it in rows]
    if not any(kept):
        kept = [*kept[:-1], next(filter(None, cells), [])]
    return [[item[:MAX_VALUE_LENGTH] for item in cell[:_MAX_ITEMS]] for cell in kept]


def _column(cells: Cells, pages: dict[ExtractedPage, PageClues], number: int, rank: int) -> ColumnProfile:
    """With the commonest clues of each family, counted in a sample and scaled up to all places."""
    places = [(clues, *pair) for page, clues in pages.items() for pair in page.places[number].items()]
    sample = spread(places, KEPT_ROWS)
    counts: dict[str, Counter[str]] = {}
    for page, place, value in sample:
        for family, values in page.clues(place, value).items():
            counts.setdefault(family, Counter()).update(values)
    least = min(len(sample), max(2, len(sample) // 8))
    clues = {
        family: {
            clue: round(count * len(places) / len(sample))
            for clue, count in counter.most_common(_CLUES_A_FAMILY)
            if count >= least
        }
        for family, counter in counts.items()
    }
    kinds = Counter(kind_of(item) for cell in cells for item in cell)
    return ColumnProfile(
        filled=sum(map(bool, cells)),
        places=len(places),
        kinds=tuple(kind for kind, _ in kinds.most_common(_MAX_KINDS)),
        clues=clues,
        values=ValueSummary(),
        rank=rank,
    )


def _with_lookalikes(
    matcher: ColumnMatcher,
    pages: Mapping[ExtractedPage, Mapping[tuple[str, str], list[bool]]],
    is_on_path: Callable[[Element], bool],
) -> ColumnProfile:
    """`pages` have their unread texts and digests, and for each place of one whether it is on a path.

    Scripts repeat most of their texts, so each is judged once.
    """
    if matcher.attribute:
        unread = [[is_on_path(it.element) for it in matcher.unread_values(page)] for page in pages]
    else:
        texts = {it for some in pages.values() for it in some if it[1] not in matcher.template}
        alike = {it for it in texts if matcher.start_in(it[0]) is not None}
        unread = [[flag for it in alike & some.keys() for flag in some[it]] for some in pages.values()]
    return replace(matcher.column, lookalikes=max(map(len, unread)), markup_lookalikes=max(map(sum, unread)))


def path_digest(element: Element) -> str:
    """Stands for the last steps of the way down to an element."""
    steps: list[str] = []
    node: Element | None = element
    while node is not None and len(steps) < _PATH_STEPS:
        if node.tag != "tbody":
            steps.append(step(node))
        node = node.getparent()
    return digest("<".join(steps))


def markup_of(root: Element) -> set[str]:
    """Stands for each pair of a step and a step right below it."""
    return {digest(f"{outer}>{inner}") for outer, inner in step_pairs(root)}

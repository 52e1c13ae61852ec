"""Lining up the elements of like records, level by level, as in Zhai and Liu's partial tree alignment."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple
from unicodedata import category

from scrapy_nary.alignment.groups import Groups
from scrapy_nary.alignment.labels import labels_among
from scrapy_nary.alignment.site import DURATION, NAMING_ATTRIBUTES, Shape, likeness
from scrapy_nary.alignment.table_rows import group_headers
from scrapy_nary.page.document import Element
from scrapy_nary.page.features import PROPERTIES
from scrapy_nary.page.grid import CELL_TAGS
from scrapy_nary.page.icons import icons_of
from scrapy_nary.page.kinds import WORDS, kind_of
from scrapy_nary.page.readings import flat_reader
from scrapy_nary.page.signature import stem, step
from scrapy_nary.page.vocabulary import HEADING_TAGS, has_currency

_MAX_CHILDREN = 80  # Of each record, unless all records together have few.
_MAX_ELEMENTS = 1500
_MAX_PLAIN = 24  # More plain siblings than this are a list, even if every record has as many.
_FEW = 4
_LINE = 80  # Characters.
_NEARLY_ALL = 0.8
_SHORT_ITEM = 1.3  # Texts, on average.
_COMMAS = frozenset({",", "，", "、", "and", ", and", "&"})
_ITEM_TAGS = frozenset({"a", "p", "h2", "h3", "h4"})


@dataclass(eq=False, slots=True)
class Role:
    """The element that plays one part, by the number of each record that has it.

    Of a list inside the records only the first item is lined up, and `others` has the rest.
    """

    elements: dict[int, Element] = field(default_factory=dict)
    label: str = ""
    others: list[Element] = field(default_factory=list)
    has_header: bool = False  # Whether the label is that of a table's column.

    @property
    def first(self) -> Element:
        return next(iter(self.elements.values()))


class _Look(NamedTuple):
    tag: str
    marks: frozenset[str]
    shape: Shape
    kind: str
    label: str
    sign: str


class Aligner:
    def __init__(self, groups: Groups) -> None:
        self.groups, self.site = groups, groups.site

    def roles(self, children: Mapping[int, Sequence[Element]]) -> list[Role]:
        """The roles among some siblings of each record, in page order."""
        children = {number: some for number, some in children.items() if some}
        if all(len(some) == 1 for some in children.values()):
            only = {number: some[0] for number, some in children.items()}
            if len({(it.tag, it.get("class")) for it in only.values()}) == 1:
                return [Role(only)]
        labels = labels_among(self.site, children)
        signs = self._signs(children)
        others = self._list_items(children, signs | labels)
        skipped = {it for some in others.values() for it in some}
        rows, most = defaultdict(list), max(_MAX_CHILDREN, _MAX_ELEMENTS // len(children or [0]))
        for number, some in children.items():
            kept = [it for it in some if it not in skipped][:most]
            rows[tuple(self._look(it, labels.get(it, ""), signs.get(it, "")) for it in kept)].append(
                (number, kept)
            )
        template: list[tuple[_Look, Role]] = []
        for looks in sorted(rows, key=lambda it: (-len(it), -len(rows[it]))):
            roles = _merge(template, looks, 2 * most)
            for number, kept in rows[looks]:
                for role, element in zip(roles, kept, strict=True):
                    role.elements[number] = element
                    role.others += others.get(element, ())
        for _, role in template:
            if 2 * sum(labels.get(it) == role.label for it in role.elements.values()) <= len(role.elements):
                role.label = ""
        return _with_rest([role for _, role in template], children)

    def columns(self, rows: Mapping[int, Element]) -> list[Role] | None:
        """The cells of table rows, by header or else by column. None if they are no such rows."""
        found: dict[object, Role] = {}
        widths, are_groups = set(), bool(group_headers(self.site, rows))
        for number, row in rows.items():
            view, cells = self.site.page_of[row].view, self.site.children(row)
            if (
                row.tag != "tr"
                or not cells
                or cells[0].tag not in CELL_TAGS
                or not (at := view.slot(cells[0]))
            ):
                return None
            headers = at.grid.headers if at.grid.marked_header_rows else []
            widths.add(0 if headers else len(at.grid.rows[at.row]))
            if row in self.groups.paired and at.grid.marked_header_rows == 2:
                headers = [it[at.row % 2 :][:1] for it in headers]  # Each row has its line of the header.
            seen = Counter[object]()
            for cell in at.grid.row(at.row):
                column = at.grid.places[cell][1]
                header = headers[column] if column < len(headers) else ()
                header = () if are_groups and not column else header
                seen[header] += 1
                key = (header, seen[header]) if headers else column
                found.setdefault(key, Role(label=" ".join(dict.fromkeys(header)))).elements[number] = cell
        for role in found.values():
            role.has_header = bool(role.label)
        return list(found.values()) if len(widths) == 1 else None

    def _look(self, element: Element, label: str, sign: str) -> _Look:
        site = self.site
        kind = kind_of(site.texts(element)[-1]) if 0 < site.text_count(element) <= 2 else ""
        return _Look(element.tag, site.marks(element), site.shape(element, 2), kind, label, sign)

    def _signs(self, children: Mapping[int, Sequence[Element]]) -> dict[Element, str]:
        """What tells like siblings apart where some may be missing: an icon, a unit or a known word, say."""
        if len(set(map(len, children.values()))) < 2 or self.site.is_data(next(iter(children.values()))[0]):
            return {}
        found: dict[Element, str] = {}
        repeated = set[str]()
        steps = {it for some in children.values() for it, n in Counter(map(step, some)).items() if n > 1}
        for some in children.values():
            signs = {it: sign for it in some[:_MAX_PLAIN] if step(it) in steps and (sign := self._sign(it))}
            repeated.update(sign for sign, count in Counter(signs.values()).items() if count > 1)
            found.update(signs)
        found = {element: sign for element, sign in found.items() if sign not in repeated}
        for name in steps:
            runs = [[it for it in some[:_MAX_PLAIN] if step(it) == name] for some in children.values()]
            cues = self._link_cues if name.partition(".")[0] == "a" else self._word
            found = self._places(runs, cues) | found
        return found

    def _places(
        self, runs: Sequence[Sequence[Element]], cues: Callable[[Element], list[str]]
    ) -> dict[Element, str]:
        """The place that each of some like siblings has in a full run, by a cue that is seen only there."""
        most = max(map(len, runs))
        full = [run for run in runs if len(run) == most]
        if len(full) < max(_FEW, len(runs) / _FEW) or all(len(run) in (0, most) for run in runs):
            return {}
        seen: dict[str, list[int]] = defaultdict(list)
        for run in full:
            for place, element in enumerate(run):
                for cue in cues(element):
                    seen[cue].append(place)
        places = {cue: some[0] for cue, some in seen.items() if len(set(some)) == 1 < len(some)}
        told = {it: places[cue] for run in runs for it in run for cue in cues(it)[::-1] if cue in places}
        is_steady = Counter(told[it] for run in full for it in run if it in told)
        varying = {at for at in is_steady if len({self.site.text(run[at]) for run in full}) > 1}
        kept = {
            it: at for it, at in told.items() if at in varying and is_steady[at] > _NEARLY_ALL * len(full)
        }
        if any(len(own := [kept[it] for it in run if it in kept]) > len(set(own)) for run in runs):
            return {}
        return {it: f"place {place}" for it, place in kept.items()}

    def _word(self, element: Element) -> list[str]:
        return self.site.texts(element) if self.site.text_count(element) == 1 else []

    def _link_cues(self, link: Element) -> list[str]:
        """The start of its address, and the word or sign before it."""
        view = self.site.page_of[link].view
        return [*islice(PROPERTIES["link-path"](link, view), 1), *PROPERTIES["after-word"](link, view)]

    def _sign(self, element: Element) -> str:
        if not 0 < self.site.text_count(element) <= 2 or element.tag in CELL_TAGS:
            return ""
        view, text = self.site.page_of[element].view, self.site.texts(element)[0]
        signs = (
            *icons_of(element, view),
            text[0] * (category(text[0]) == "So"),
            element.get("title", "")
            * (text[0].isdigit() and element.get("title", "").replace(" ", "").isalpha()),
            *(it[:_FEW] for it in PROPERTIES["unit"](element, view) if not DURATION.match(it)),
            "price" * has_currency(text),
        )
        return next(filter(None, signs), "")

    def _list_items(
        self, children: Mapping[int, Sequence[Element]], labels: Mapping[Element, str]
    ) -> dict[Element, list[Element]]:
        """The first item of each list among the siblings, with the others."""
        runs: dict[object, dict[int, list[Element]]] = defaultdict(lambda: defaultdict(list))
        for number, some in children.items():
            for element in some:
                if element in self.groups.of:
                    runs[self._sort_of(element)][number].append(element)
        found = {}
        widths = Counter(map(len, children.values()))
        is_grid = len(children) > 2 and len(widths) == 1 and max(widths) <= _MAX_PLAIN
        for by_record in runs.values():
            items = [it for some in by_record.values() for it in some]
            if len(items) == len(by_record) or items[0].tag == "br":
                continue
            if is_grid and len(set(map(len, by_record.values()))) > 1:
                continue  # Cells, of which some are empty or have other markup.
            if _are_enumerated(by_record.values()):
                found.update({some[0]: some[1:] for some in by_record.values()})
            elif 2 * sum(it in labels for it in items) < len(items) and self._is_list(
                list(by_record.values())
            ):
                unnamed = (
                    [it for it in some if it not in labels or self._opens(it, some, labels[it])]
                    for some in by_record.values()
                )
                found.update({some[0]: some[1:] for some in unnamed if some})
        return found

    def _opens(self, element: Element, run: Sequence[Element], label: str) -> bool:
        """Whether it is the first paragraph after a heading."""
        return element is run[0] and element.tag == "p" and label not in self.site.text(element)

    def _sort_of(self, element: Element) -> object:
        first = element.get("class", "").split()[:1]
        is_item = element.tag in _ITEM_TAGS or (first and element.tag == "span")
        return (
            (element.tag, *map(stem, first), *map(element.get, NAMING_ATTRIBUTES))
            if is_item
            else self.groups.of.get(element)
        )

    def _are_sections(self, runs: Sequence[Sequence[Element]]) -> bool:
        """Whether like siblings each have template texts of their own, as the parts of a fact sheet do."""
        sample = [
            [set(self.site.texts(it)[:_MAX_PLAIN]) for it in run[:_MAX_PLAIN]] for run in runs[:_MAX_PLAIN]
        ]
        uses = [Counter(text for texts in run for text in texts) for run in sample]
        records = Counter(text for it in uses for text, count in it.items() if count == 1)
        own = {it for it, count in records.items() if count > max(1, len(sample) / 2) and it[0].isalpha()}
        has_own = [bool(texts & own and texts - own) for run in sample for texts in run]
        return 2 * sum(has_own) > len(has_own)

    def _are_prose(self, runs: Sequence[Sequence[Element]]) -> bool:
        """Whether each of the first two places mostly has a long text."""
        pairs = [[len(self.site.text(it)) > _LINE for it in run[:2]] for run in runs if len(run) > 1]
        return 2 * sum(map(all, pairs)) > len(pairs)

    def _is_list(self, runs: Sequence[Sequence[Element]]) -> bool:
        """Whether like siblings are the items of one list, and not a value each."""
        items = [it for run in runs for it in run]
        counts = Counter(map(len, runs))
        most, size = max(counts), sum(map(self.site.text_count, items)) / len(items)
        is_fixed = len(runs) > 1 and max(counts.values()) > _NEARLY_ALL * len(runs) > counts[1]
        if self.site.is_data(items[0]) and len({it.get("key") for it in items}) == 1 and size <= 1:
            # Plain members of an array, unless they have a place each, as coordinates do.
            return not is_fixed or {kind_of(self.site.text(it) or WORDS) for it in items} == {WORDS}
        if all(it.tag == "p" and not it.get("class") for it in items) and self._are_prose(runs):
            return True
        if size > _SHORT_ITEM and most <= _MAX_PLAIN / 2 and self._are_sections(runs):
            return False
        if size > 2 * _SHORT_ITEM or (size >= 2 and all(it.find("a") is not None for it in items)):
            return most > 2 and (not is_fixed or len({it.get("class") for it in runs[0]}) < len(runs[0]))
        are_links = all(it.tag == "a" or [c.tag for c in self.site.children(it)] == ["a"] for it in items)
        if is_fixed and items[0].tag not in HEADING_TAGS:
            return most > (_MAX_PLAIN if size < _SHORT_ITEM and not are_links else _FEW)
        are_words = all(
            it[0].isalpha() for item in items[:_MAX_CHILDREN] for it in self.site.texts(item)[-1:]
        )
        return most > (2 if are_links or are_words or items[0].tag == "p" else _FEW)


def _are_enumerated(runs: Collection[Sequence[Element]]) -> bool:
    """Whether they are a varying number of links into one folder, with commas only between: "by Ann, Bo"."""
    ends = (flat_reader(side)(run[at]) for run in runs for side, at in (("lead", 0), ("tail", -1)))
    has_commas = all((it.tail or "").strip() in _COMMAS for run in runs for it in run[:-1])
    is_open = has_commas and len(set(map(len, runs))) > 1 and not any("," in it for it in ends)
    return is_open and all(map(link_into_one_folder, runs))


def link_into_one_folder(items: Sequence[Element]) -> bool:
    links = [next((link.get("href") for link in it.iter("a")), None) for it in items]
    return all(links) and len({str(it).rstrip("/").rpartition("/")[0] for it in links}) == 1


def _with_rest(roles: list[Role], children: Mapping[int, Sequence[Element]]) -> list[Role]:
    """The siblings that were too many to line up are one list."""
    placed, rest = {it for role in roles for it in (*role.elements.values(), *role.others)}, Role()
    for number, some in children.items():
        if left := [it for it in some if it not in placed]:
            rest.elements[number] = left[0]
            rest.others += left[1:]
    return [*roles, rest] if rest.elements else roles


def _merge(template: list[tuple[_Look, Role]], looks: Sequence[_Look], most: int) -> list[Role]:
    """A role for each look, from the likeliest pairing that keeps their order. New ones join `template`."""
    scores = [[_likeness(look, other) for other, _ in template] for look in looks]
    best = [[0.0] * (len(template) + 1) for _ in range(len(looks) + 1)]
    for i in reversed(range(len(looks))):
        row, below = best[i], best[i + 1]
        for j in reversed(range(len(template))):
            row[j] = max(row[j + 1], below[j], below[j + 1] + scores[i][j])
    merged: list[tuple[_Look, Role]] = []
    roles, j = [], 0
    for i, look in enumerate(looks):
        ahead = range(j, len(template))
        paired = (k for k in ahead if scores[i][k] > 0 and best[i + 1][k + 1] + scores[i][k] >= best[i][j])
        if (k := next(paired, None)) is not None:
            merged += template[j : k + 1]
            roles.append(template[k][1])
            j = k + 1
        elif moved := [
            it for other, it in template if (look.label or look.sign) and other == look and it not in roles
        ]:
            roles.append(moved[0])
        else:
            roles.append(Role(label=look.label))
            merged += [(look, roles[-1])] * (len(merged) + len(template) - j < most)
    template[:] = merged + template[j:]
    return roles


def _likeness(one: _Look, other: _Look) -> float:
    """Above 0 if the two may play one part."""
    if one.tag != other.tag:
        return -1.0
    marks, inside = likeness(one.marks, other.marks), likeness(one.shape, other.shape)
    if one.marks and other.marks and not marks and not (one.shape and inside > 0.6):
        return -1.0
    score = 2 * marks + inside + 0.5 * (one.kind == other.kind) - 0.9
    for own, theirs in (one.label, other.label), (one.sign, other.sign):
        if own and theirs:
            return score + 3 if own == theirs else -1.0
    return score * 0.7 if one.label or other.label else score

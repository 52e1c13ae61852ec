"""Lining up the elements of like records, level by level, as in Zhai and Liu's partial tree alignment."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

from scrapy_nary.alignment.choices import after_symbol, choices_in, regexp_for
from scrapy_nary.alignment.groups import Groups
from scrapy_nary.alignment.labels import Labels
from scrapy_nary.alignment.site import DURATION, Shape, icon_of, likeness
from scrapy_nary.page.document import Element
from scrapy_nary.page.features import PROPERTIES
from scrapy_nary.page.grid import CELL_TAGS
from scrapy_nary.page.icons import icons_of
from scrapy_nary.page.kinds import kind_of
from scrapy_nary.page.labels import HEADING_TAGS
from scrapy_nary.page.signature import stem, step

_MAX_CHILDREN = 80
_MAX_SLOTS = 160
_MAX_UNNAMED = 8  # More like siblings than this are a list, unless every record has as many.
_MAX_FIXED = 24
_ITEM_TAGS = frozenset({"a", "p", "h2", "h3", "h4"})
_BOX_TAGS = frozenset({"div", "header", "footer", "section"})
_CURRENCY = re.compile(r"[$€£¥₹₽]")


@dataclass(eq=False, slots=True)
class Role:
    """The element that plays one part, by the number of each record that has it.

    Of a list inside the records only the first item is lined up, and `others` has the rest.
    """

    elements: dict[int, Element] = field(default_factory=dict)
    label: str = ""
    others: list[Element] = field(default_factory=list)
    regexp: str = ""  # For one that only its words tell from its like.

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
    step: str
    texts: int


class Aligner:
    def __init__(self, groups: Groups) -> None:
        self.groups, self.site = groups, groups.site

    def slots(self, children: Mapping[int, Sequence[Element]]) -> list[Role]:
        """The slots among some siblings of each record, in page order."""
        children = {number: some for number, some in children.items() if some}
        if all(len(some) == 1 for some in children.values()):
            only = {number: some[0] for number, some in children.items()}
            if len({(it.tag, it.get("class")) for it in only.values()}) == 1:
                return [Role(only)]
        labels = Labels(self.site).of(children)
        signs = self._signs(children)
        regexps = self._by_words(children, labels)
        signs |= {element: regexp for element, regexp in regexps.items() if not regexp.startswith("^(?!")}
        others = self._list_items(children, signs | labels)
        skipped = {it for some in others.values() for it in some}
        rows = defaultdict(list)
        for number, some in children.items():
            kept = [it for it in some if it not in skipped][:_MAX_CHILDREN]
            rows[tuple(self._look(it, labels.get(it, ""), signs.get(it, "")) for it in kept)].append(
                (number, kept)
            )
        template: list[tuple[_Look, Role]] = []
        apart = _side_by_side(rows)
        for looks in sorted(rows, key=lambda it: (-len(it), -len(rows[it]))):
            slots = _merge(template, looks, apart)
            for number, kept in rows[looks]:
                for slot, element in zip(slots, kept, strict=True):
                    slot.elements[number] = element
                    slot.others += others.get(element, ())
        for _, slot in template:
            slot.regexp = regexps.get(slot.first, "")
            if 2 * sum(labels.get(it) == slot.label for it in slot.elements.values()) <= len(slot.elements):
                slot.label = ""
        return [slot for _, slot in template]

    def unboxed(
        self, children: Mapping[int, Sequence[Element]], slots: list[Role], stops: Container[Element]
    ) -> list[Role]:
        """The slots, without the boxes that only some records have around parts which the others have too."""
        site, boxes = self.site, set[Element]()
        for slot in slots:
            if slot.first.tag in _BOX_TAGS and len(slot.elements) < len(children) and not slot.label:
                inner = {_part(it) for it in site.children(slot.first)} - {"", _part(slot.first)}
                loose = (it for it in slots if _part(it.first) in inner)
                if any(it.elements.keys().isdisjoint(slot.elements) for it in loose) and not any(
                    "".join(it.xpath("text()")).strip() for it in slot.elements.values()
                ):
                    boxes.update(slot.elements.values())
        if not boxes:
            return slots
        opened = {it: [child for child in site.with_blanks(it) if child not in stops] for it in boxes}
        return self.slots(
            {n: [it for child in some for it in opened.get(child, [child])] for n, some in children.items()}
        )

    def columns(self, rows: Mapping[int, Element]) -> list[Role] | None:
        """The cells of table rows, by header or else by column. None if they are no such rows."""
        found: dict[object, Role] = {}
        widths = set()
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
            seen = Counter[object]()
            for cell in at.grid.row(at.row)[:_MAX_SLOTS]:
                column = at.grid.places[cell][1]
                header = headers[column] if column < len(headers) else ()
                seen[header] += 1
                key = (header, seen[header]) if headers else column
                found.setdefault(key, Role(label=" ".join(dict.fromkeys(header)))).elements[number] = cell
        return list(found.values()) if len(widths) == 1 else None

    def _look(self, element: Element, label: str, sign: str) -> _Look:
        page = self.site.page_of[element]
        start, end = page.spans[element]
        kind = kind_of(page.nodes[end - 1].text) if 0 < end - start < 3 else ""
        return _Look(
            element.tag,
            self.site.marks(element),
            self.site.shape(element, 2),
            kind,
            label,
            sign,
            step(element),
            min(end - start, 4),
        )

    def _signs(self, children: Mapping[int, Sequence[Element]]) -> dict[Element, str]:
        """What tells like siblings apart where some may be missing: an icon, tool tip, unit or currency."""
        if len(set(map(len, children.values()))) == 1:
            return {}
        found: dict[Element, str] = {}
        repeated = set[str]()
        steps = {it for some in children.values() for it, n in Counter(map(step, some)).items() if n > 1}
        for some in children.values():
            signs = {it: sign for it in some[:_MAX_FIXED] if step(it) in steps and (sign := self._sign(it))}
            repeated.update(sign for sign, count in Counter(signs.values()).items() if count > 1)
            found.update(signs)
        return {element: sign for element, sign in found.items() if sign not in repeated}

    def _by_words(
        self, children: Mapping[int, Sequence[Element]], named: Container[Element]
    ) -> dict[Element, str]:
        """The regexp for each plain sibling, where they start with emoji, or some are of a few words."""
        kinds: dict[str, dict[int, list[Element]]] = defaultdict(lambda: defaultdict(list))
        found = {}
        for number, some in children.items():
            plain = (it for it in some[:_MAX_FIXED] if not len(it) and (it.text or "").strip())
            for element in (it for it in plain if it not in named):
                if regexp := after_symbol(self.site.text(element)):
                    found[element] = regexp
                elif element.tag in ("span", "li", "div"):
                    kinds[step(element)][number].append(element)
        uses = Counter(found.values())
        if len(found) <= len(children) or len(uses) < 2 or max(uses.values()) > len(children):
            found = {}
        for rows in kinds.values():
            choices = choices_in([list(map(self.site.text, it)) for it in rows.values()])
            every = frozenset[str]().union(*choices)
            regexps = {word: regexp_for(words, ()) for words in choices for word in words}
            for element in (it for some in rows.values() for it in some if choices):
                found[element] = regexps.get(self.site.text(element)) or regexp_for((), every)
        return found

    def _sign(self, element: Element) -> str:
        if not 0 < self.site.text_count(element) < 3 or element.tag in CELL_TAGS:
            return ""
        view, tip = self.site.page_of[element].view, element.get("title", "")
        units = PROPERTIES["unit"](element, view)
        tip *= tip.replace(" ", "").isalpha() and self.site.text(element)[0].isdigit()
        if not units and _CURRENCY.search(self.site.text(element)):
            units = ["price"]
        unit = "".join(it[:4] for it in units if not DURATION.match(it))
        return next(iter(icons_of(element, view)), "") or icon_of(element) or tip or unit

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
        is_grid = len(children) > 2 and len(widths) == 1 and max(widths) <= _MAX_FIXED
        for by_record in runs.values():
            items = [it for some in by_record.values() for it in some]
            if len(items) == len(by_record) or items[0].tag == "br":
                continue
            if is_grid and len(set(map(len, by_record.values()))) > 1:
                continue  # Cells, of which some are empty or have other markup.
            if 2 * sum(it in labels for it in items) < len(items) and self._is_list(list(by_record.values())):
                unnamed = ([it for it in some if it not in labels] for some in by_record.values())
                found.update({some[0]: some[1:] for some in unnamed if some})
        return found

    def _sort_of(self, element: Element) -> object:
        first = element.get("class", "").split()[:1]
        is_item = element.tag in _ITEM_TAGS or (first and element.tag == "span")
        return (element.tag, *map(stem, first)) if is_item else self.groups.of.get(element)

    def _are_sections(self, runs: Sequence[Sequence[Element]]) -> bool:
        """Whether like siblings each have template texts of their own, as the parts of a fact sheet do."""
        if len(runs) < 2 or max(map(len, runs)) > _MAX_FIXED // 2:
            return False
        sample = [[set(self.site.texts(it)[:40]) for it in run] for run in runs[:12]]
        uses = [Counter(text for texts in run for text in texts) for run in sample]
        records = Counter(text for it in uses for text, count in it.items() if count == 1)
        own = {it for it, count in records.items() if count >= max(2, 0.6 * len(sample)) and it[0].isalpha()}
        has_own = [bool(texts & own and texts - own) for run in sample for texts in run]
        return 2 * sum(has_own) > len(has_own)

    def _is_list(self, runs: Sequence[Sequence[Element]]) -> bool:
        items = [it for run in runs for it in run]
        counts = Counter(map(len, runs))
        most, size = max(counts), sum(map(self.site.text_count, items)) / len(items)
        is_fixed = len(runs) > 1 and max(counts.values()) > 0.8 * len(runs) and counts[1] < 0.8 * len(runs)
        if size > 1.3 and self._are_sections(runs):
            return False
        if size > 2.5:
            return most > 2 and (not is_fixed or len({it.get("class") for it in runs[0]}) < len(runs[0]))
        are_links = all(it.tag == "a" or [c.tag for c in self.site.children(it)] == ["a"] for it in items)
        if is_fixed:
            return most > (_MAX_FIXED if size < 1.3 and not are_links else 4)
        is_uneven = len(counts) > 2 and most > (2 if items[0].tag == "p" else 4)
        are_words = all(it[0].isalpha() for item in items[:60] for it in self.site.texts(item)[-1:])
        return ((are_links or are_words) and most > 2) or most > _MAX_UNNAMED or is_uneven


class PlaceAligner(Aligner):
    """Lines siblings up by their tag, label and number alone. So each item of a list has a slot."""

    def slots(self, children: Mapping[int, Sequence[Element]]) -> list[Role]:
        children = {number: some[:_MAX_CHILDREN] for number, some in children.items() if some}
        labels = Labels(self.site).of(children) if any(len(it) > 1 for it in children.values()) else {}
        found: dict[object, Role] = {}
        for number, some in children.items():
            seen = Counter[object]()
            for element in some:
                label = labels.get(element, "")
                seen[key := (element.tag, label)] += 1
                found.setdefault((key, seen[key]), Role(label=label)).elements[number] = element
        return list(found.values())


def _part(element: Element) -> str:
    """What an element is known by, wherever it stands. Nothing for a plain one."""
    return "heading" if element.tag in HEADING_TAGS else step(element) * bool(element.get("class"))


def _side_by_side(rows: Iterable[Sequence[_Look]]) -> set[tuple[str, str]]:
    """The pairs of classes that stand in one record, always in one order, and so play two parts."""
    steps = {tuple(it.step for it in row if "." in it.step) for row in rows}
    repeated = {name for row in steps for name, count in Counter(row).items() if count > 1}
    pairs = {pair for row in steps for pair in combinations((it for it in row if it not in repeated), 2)}
    return {it for pair in pairs if pair[::-1] not in pairs for it in (pair, (pair[1], pair[0]))}


def _merge(
    template: list[tuple[_Look, Role]], looks: Sequence[_Look], apart: set[tuple[str, str]]
) -> list[Role]:
    """A slot for each look, from the likeliest pairing that keeps their order. New ones join `template`."""
    scores = [
        [-1.0 if (look.step, other.step) in apart else _likeness(look, other) for other, _ in template]
        for look in looks
    ]
    best = [[0.0] * (len(template) + 1) for _ in range(len(looks) + 1)]
    for i in reversed(range(len(looks))):
        row, below = best[i], best[i + 1]
        for j in reversed(range(len(template))):
            row[j] = max(row[j + 1], below[j], below[j + 1] + scores[i][j])
    merged: list[tuple[_Look, Role]] = []
    slots, j = [], 0
    for i, look in enumerate(looks):
        ahead = range(j, len(template))
        paired = (
            k for k in ahead if scores[i][k] > 0 and best[i + 1][k + 1] + scores[i][k] >= best[i][j] - 1e-9
        )
        if (k := next(paired, None)) is not None:
            merged += template[j : k + 1]
            slots.append(template[k][1])
            j = k + 1
        elif moved := [
            it for other, it in template if (look.label or look.sign) and other == look and it not in slots
        ]:
            slots.append(moved[0])
        else:
            slots.append(Role(label=look.label))
            merged += [(look, slots[-1])] * (len(merged) + len(template) - j < _MAX_SLOTS)
    template[:] = merged + template[j:]
    return slots


def _likeness(one: _Look, other: _Look) -> float:
    """Above 0 if the two may play one part."""
    if one.tag != other.tag:
        return -1.0
    marks, inside = likeness(one.marks, other.marks), likeness(one.shape, other.shape)
    score = 2 * marks + inside + 0.5 * (one.kind == other.kind) + 0.1 * (one.texts == other.texts) - 0.95
    if one.marks and other.marks and not marks and not (one.shape and inside > 0.6):
        return -1.0
    if one.label and other.label:
        return score + 3 if one.label == other.label else -1.0
    if (one.sign and other.sign) or "^" in (one.sign[:1], other.sign[:1]):
        return score + 2 if one.sign == other.sign else -1.0
    return score * 0.7 if one.label or other.label else score

"""Whether the texts in a slot are one value or several."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from scrapy_nary.alignment.aligner import Role
from scrapy_nary.alignment.cuts import is_day
from scrapy_nary.alignment.site import DURATION, PRICE, Site, is_struck
from scrapy_nary.page.document import Element
from scrapy_nary.page.icons import icons_of
from scrapy_nary.page.kinds import WORDS, kind_of
from scrapy_nary.page.labels import HEADING_TAGS, as_label
from scrapy_nary.page.readings import flat_reader
from scrapy_nary.page.signature import step
from scrapy_nary.page.text import BLOCK_TAGS

_MAX_LINES = 8
_LEAST_SENTENCE = 20  # Letters.
_SENTENCE = 120  # Characters.
_MARKING_TAGS = frozenset({"a", "b", "code", "em", "i", "mark", "strong", "sub", "sup"})
_MEASURE = re.compile(r"[$€£¥₹] ?\d[\d.,]*|(?:\d[\d.,' ]*(?:[^\W\d_]{1,4}[.²2]?|%) ?)+")


class Texts:
    def __init__(self, site: Site) -> None:
        self.site = site

    def note(self, slot: Role, below: Sequence[Role]) -> str:
        """The step of a badge, a footnote or a remark in brackets that ends the text in some records."""
        site = self.site
        for each in below:
            notes, name = each.elements.values(), step(each.first)
            is_apart = "." in name or all(site.text(it).startswith(("(", "[")) for it in notes)
            if is_apart and len(notes) > 2 and sum(step(it.first) == name for it in below) == 1:
                texts = [(site.texts(it), site.texts(slot.elements[n])) for n, it in each.elements.items()]
                if all(len(every) > 1 and note == every[-1:] for note, every in texts):
                    return name
        return ""

    def is_one_text(self, slot: Role, below: Sequence[Role]) -> bool:
        """Whether nearly all records have one text here, though not all in the same markup."""
        counts = list(filter(None, map(self.site.text_count, slot.elements.values())))
        parts = [sum(map(bool, map(self.site.text_count, it.elements.values()))) for it in below]
        fullest = max([*parts, sum(map(has_own_text, slot.elements.values()))])
        return counts.count(1) > 0.9 * len(counts) and fullest < len(counts)

    def has_lines(self, below: Sequence[Role], records: int) -> bool:
        """Whether labels or line breaks part the text in the same way in most records."""
        texts = sum(has_words(element.tail or "") for it in below for element in it.elements.values())
        labels = [it for it in below if it.label and as_label(self.site.text(it.first)) == it.label]
        if sum(not (is_amid_words(it.first) and _goes_on(it.first)) for it in labels) > 1:
            return texts > records
        breaks = Counter(n for it in below if it.first.tag in BLOCK_TAGS for n in it.elements)
        usual, count = Counter(breaks.values()).most_common(1)[0] if breaks else (0, 0)
        has_lead = any(has_words(it.first.getparent().text or "") for it in below[:1])
        is_steady = 2 * count > records and usual <= _MAX_LINES
        return is_steady and texts > (0.5 if has_lead else 1.3) * records

    def is_prose(self, slot: Role, parts: Sequence[Role], own_varies: bool) -> bool:
        """Running text with words marked in it, a list of short items, or a figure with its unit."""
        site, records = self.site, len(slot.elements)
        varying = [it for it in parts if it.others or not self._is_constant(it, records)]
        items = [element for it in varying for element in (*it.elements.values(), *it.others)]
        struck = (it for it in items if is_struck(it) and not is_struck(it.getparent()))
        if any(PRICE.fullmatch(site.text(it)) for it in struck):
            return False
        is_uneven = any(it.others or len(it.elements) < 0.9 * records for it in varying)
        if is_uneven and len(items) > records and len({(it.tag, it.get("class")) for it in items}) == 1:
            is_list = items[0].tag == "a" or any(it.others for it in varying)
            if is_list and (items[0].tag == "p" or sum(map(site.text_count, items)) < 1.5 * len(items)):
                return True
        texts = [site.text(it) for it in slot.elements.values() if site.text_count(it) < 5]
        if 2 * len(texts) > records and all(map(_MEASURE.fullmatch, texts)):
            units = {"".join(filter(str.isalpha, it)) for it in texts}
            if len(units) > 1 or not (unit := units.pop()) or DURATION.match(unit):
                return True
        if 2 * len(texts) > records and all(map(is_day, texts)):
            return True
        if not own_varies:
            return False
        if all(it.first.tag in ("sup", "sub") for it in parts):
            return True
        is_marked = all(it.tag in _MARKING_TAGS or not it.get("class") for it in items)
        is_long = sum(len(site.text(it)) for it in slot.elements.values()) > _SENTENCE * records
        is_inline = all(it.tag not in BLOCK_TAGS or it.tag == "p" for it in items) or (is_long and is_marked)
        has_label = len(varying) < len(parts)
        inline = (it for each in parts for it in each.elements.values() if it.tag not in BLOCK_TAGS)
        is_in_sentence = (has_words(it.tail or "") and has_words(flat_reader("lead")(it)) for it in items)
        if is_inline and (2 * sum(is_in_sentence) > records or any(map(is_amid_words, inline))):
            return True
        return (not items and not has_label) or (is_inline and is_uneven and (is_marked or is_long))

    def _is_constant(self, slot: Role, records: int) -> bool:
        first = self.site.texts(slot.first)
        are_same = (self.site.texts(it) == first for it in slot.elements.values())
        return len(slot.elements) > max(records / 2, 1) and all(are_same)

    def in_turns(self, slots: Sequence[Role], records: int) -> list[Role]:
        """Neighbours of which each record has one are one value, styled by what it says: open or closed."""
        found: list[Role] = []
        for key, group in groupby(slots, self._sort_of):
            runs: list[list[Role]] = []
            taken: set[int] = set()
            for slot in group:
                if not (key and runs and taken.isdisjoint(slot.elements)):
                    runs.append([])
                    taken = set()
                runs[-1].append(slot)
                taken.update(slot.elements)
            for run in runs:
                elements = {number: it for slot in run for number, it in slot.elements.items()}
                found += [Role(elements)] if len(run) > 1 and len(elements) > 0.9 * records else run
        return found

    def _sort_of(self, slot: Role) -> tuple[str, bool] | None:
        """The tag of a single text with no label, and whether it is words."""
        first = slot.first
        is_named = slot.label or slot.regexp or slot.others or icons_of(first, self.site.page_of[first].view)
        if first.tag in HEADING_TAGS and not is_named:
            return "heading", True  # That of a featured record may be larger.
        if is_named or self.site.text_count(first) != 1 or not (text := self.site.text(first)):
            return None
        return first.tag, kind_of(text) == WORDS


def is_amid_words(element: Element) -> bool:
    """Whether it marks a few words of a longer text."""
    around = [flat_reader(it)(element) for it in ("lead", "tail")]
    return all(around) and sum(map(str.isalpha, "".join(around))) > _LEAST_SENTENCE


def _goes_on(element: Element) -> bool:
    """Whether a sentence goes on after it."""
    return (element.tail or "").lstrip()[:1].islower()


def has_words(text: str) -> bool:
    return any(map(str.isalnum, text))


def has_own_text(element: Element) -> bool:
    return any(text and not text.isspace() for text in (element.text, *(it.tail for it in element)))


def count_own_texts(element: Element) -> int:
    return sum(has_words(text or "") for text in (element.text, *(it.tail for it in element)))

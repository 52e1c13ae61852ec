"""Which of the texts in like records are labels, and what each names."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from scrapy_nary.alignment.site import Site
from scrapy_nary.page.document import Element
from scrapy_nary.page.index import TextNode
from scrapy_nary.page.labels import HEADING_TAGS, as_label
from scrapy_nary.page.signature import step

_MAX_SIBLINGS = 160
_FIGURE_LETTERS = 6  # "3 kg" is a value, but "24 hour volume" may be a label.
_LABEL_CLASS = re.compile(r"(?:[-_](?:label|key|term)|[a-z](?:Label|Key))(?![a-z-])")
_SPOKEN_CLASS = re.compile(r"sr-only|visually-?hidden|screen-reader")
_COMMANDS = ("share", "save", "reply", "compare", "read more")
_LABEL_TAGS = ("th", "dt", "label")


class Labels:
    def __init__(self, site: Site) -> None:
        self.site = site

    def of(self, children: Mapping[int, Sequence[Element]]) -> dict[Element, str]:
        """What names each sibling: words in it or just before it, if marked so or in most records."""
        offers = {number: list(self._offers(some)) for number, some in children.items()}
        records = Counter(text for some in offers.values() for text in {text for _, text, _ in some})
        least = max(2, 0.6 * len(children))
        if len({self.site.page_of[it[0]] for it in children.values()}) == len(children):
            # One box on each page. A fact that it lacks may stand in the next.
            records |= Counter({text: self.site.pages_with(text) for text in records})
        values = self._common_values(children)
        labels = dict(self._named_links(children))
        for some in children.values():
            metas = {it: it.get("name") or it.get("property") for it in some if it.tag == "meta"}
            uses = Counter(metas.values())
            labels |= {it: name for it, name in metas.items() if name and uses[name] == 1}
        doubtful = self._not_always(children, offers) | self._on_wrong_side(
            (element, text) for some in offers.values() for element, text, _ in some if records[text] >= least
        )
        for some in offers.values():
            uses = Counter(text for _, text, _ in some)
            for element, text, is_marked in sorted(some, key=self._doubt):
                if not is_marked and (text in values or (element, text) in doubtful):
                    continue
                if uses[text] <= 2 and records[text] >= (0.1 * least if is_marked else least):
                    labels.setdefault(element, text)
        for element in self._by_chance(children, labels, offers):
            del labels[element]
        for element, text in list(labels.items()):  # A label may have a line to itself.
            if (after := element.getnext()) is not None and after.tag == "br" and not _has_tail(element):
                labels.update([(after, text)] * (as_label(self.site.text(element)) == text))
        return dict(self._like_the_others(offers, labels)) | labels

    def _by_chance(
        self,
        children: Mapping[int, Sequence[Element]],
        labels: Mapping[Element, str],
        offers: Mapping[int, Sequence[tuple[Element, str, bool]]],
    ) -> set[Element]:
        """Like boxes that end in words which mostly do not recur have values there, such as their towns."""
        ends = {
            element
            for some in offers.values()
            for element, text, is_marked in some
            if not is_marked and labels.get(element) == text
            if text in map(as_label, self.site.texts(element)[1:3])
        }
        boxes = Counter(step(it) for some in children.values() for it in some) if ends else Counter()
        named = Counter(map(step, labels))
        return {it for it in ends if 2 * named[step(it)] < boxes[step(it)] > len(children)}

    def _like_the_others(
        self, offers: Mapping[int, Sequence[tuple[Element, str, bool]]], labels: Mapping[Element, str]
    ) -> Iterator[tuple[Element, str]]:
        """Where many like boxes start with a label, the rest start with a rarer one."""
        firsts: dict[object, dict[Element, str]] = defaultdict(dict)
        for element, text, _ in (offer for some in offers.values() for offer in some):
            texts = self.site.texts(element)[:2]
            if texts[0].startswith(f"{text}: ") or (len(texts) > 1 and as_label(texts[0]) == text):
                firsts[step(element), self.site.shape(element, 3)][element] = text
        for some in firsts.values():
            named = [text for element, text in some.items() if labels.get(element) == text]
            do_recur = sum(count for count in Counter(some.values()).values() if count > 2) > 0.8 * len(some)
            if (do_recur or len(set(named)) > 1) and 3 * len(named) > len(some) > len(offers):
                yield from ((element, text) for element, text in some.items() if len(text.split()) < 5)

    def _not_always(
        self,
        children: Mapping[int, Sequence[Element]],
        offers: Mapping[int, Sequence[tuple[Element, str, bool]]],
    ) -> set[tuple[Element, str]]:
        """An element with no twin in any record needs no label. Words that it only mostly has are a value."""
        counts = [Counter(step(it) for it in some if self.site.text_count(it)) for some in children.values()]
        having = Counter(name for it in counts for name in it)
        twins = {name for it in counts for name, count in it.items() if count > 1}
        pairs = {(element, text) for some in offers.values() for element, text, _ in some}
        uses = Counter((step(element), text) for element, text in pairs)
        return {
            (element, text)
            for element, text in pairs
            if (name := step(element)) not in twins and uses[name, text] < 0.9 * having[name]
        }

    def _on_wrong_side(self, offers: Iterable[tuple[Element, str]]) -> set[tuple[Element, str]]:
        """Like boxes all have their label first, or all last. What recurs at the other end is a value."""
        sides: dict[tuple[str, bool], list[tuple[Element, str]]] = defaultdict(list)
        for element, text in offers:
            if self.site.text_count(element) == 2:
                sides[step(element), self.site.texts(element)[0].startswith(text)].append((element, text))
        return {
            offer
            for (name, is_first), some in sides.items()
            if len(some) < len(sides.get((name, not is_first), ()))
            for offer in some
        }

    def _named_links(self, children: Mapping[int, Sequence[Element]]) -> Iterator[tuple[Element, str]]:
        """Links such as "Minutes", whose words recur while their address does not. A tag's does."""
        links = defaultdict(list)
        for some in children.values():
            for link in (it for it in some if it.tag == "a" and self.site.text_count(it) == 1):
                links[as_label(self.site.text(link))].append(link)
        for text, found in links.items():
            if text[:1].isalpha() and len({link.get("href") for link in found}) > max(3, 0.8 * len(found)):
                yield from ((link, text) for link in found)

    def _doubt(self, offer: tuple[Element, str, bool]) -> tuple[bool, bool]:
        """A value that most records share is named by the label before it, and not by itself."""
        element, text, is_marked = offer
        return not is_marked, not is_marked and self.site.text(element) == text

    def _common_values(self, children: Mapping[int, Sequence[Element]]) -> set[str]:
        """The first texts of rows of like, plain siblings, if they differ: "Manual" labels no "90 hp"."""
        rows = (some for some in children.values() if 1 < len(some) <= 4 and len(set(map(step, some))) == 1)
        firsts = [self.site.text(it[0]) for it in rows if it[0].tag == "li" and not len(it[0])]
        return set(firsts) if len(set(firsts)) > 1 else set()

    def _is_link(self, element: Element) -> bool:
        is_linked = element.tag == "a" or (element.tag == "li" and element.find("a") is not None)
        return is_linked and self.site.text_count(element) == 1 and ":" not in self.site.text(element)

    def _offers(self, siblings: Sequence[Element]) -> Iterator[tuple[Element, str, bool]]:
        """Each text that may be a sibling's label, and whether it is marked so. A label names itself."""
        page = self.site.page_of[siblings[0]]
        filled = [it for it in siblings[:_MAX_SIBLINGS] if self.site.text_count(it)]
        steps = [(it.tag, it.get("class")) for it in filled]
        twins = Counter(steps)
        if len(twins) == 1 and all(map(self._is_link, filled)):
            return  # Tags, or a menu.
        are_few = len(filled) <= 4 and (len(twins) > 1 or len(filled) != 3)
        are_pairs = are_few or (
            steps[:-2] == steps[2:]
            and (
                steps[0] != steps[1] or all(self.site.is_label(self.site.texts(it)[0]) for it in filled[::2])
            )
        )
        for number, element in enumerate(filled):
            start, end = page.spans[element]
            text, is_marked = _as_label(page.nodes[start])
            is_one_fact = (
                end - start < 4 or twins[steps[number]] > 1
            )  # Else it may begin with any of its facts.
            are_links = len(element) == end - start > 1 and all(it.tag == "a" for it in element)
            has_value = end - start > 1 or f"{text}: " in page.nodes[start].text
            if text and is_one_fact and not are_links and (has_value or is_marked or are_pairs):
                yield (
                    element,
                    text,
                    is_marked and (end - start > 1 or number + 1 < len(filled) or _has_tail(element)),
                )
            text, is_marked = _as_label(page.nodes[end - 1])
            is_control = page.nodes[end - 1].holder.tag in ("a", "button") and element.tag != "a"
            if text and 1 < end - start < 4 and not (are_links or is_control):
                yield element, text, is_marked and twins[steps[number]] > 1
            if not start or ": " in page.nodes[start - 1].text:
                continue
            is_alone = number and page.spans[filled[number - 1]] == (start - 1, start)
            text, is_marked = _as_label(page.nodes[start - 1])
            if text and (page.nodes[start - 1].holder is element.getparent() or is_alone):
                is_pair = are_pairs and (not is_alone or (number % 2 == 1 and filled[number - 1].tag != "a"))
                yield from [(element, text, is_marked)] * (is_marked or is_pair)


def _as_label(node: TextNode) -> tuple[str, bool]:
    """A short text with letters, up to any colon; and whether a colon or its markup calls it a label."""
    lead, colon, rest = f"{node.text} ".replace("：", ": ").partition(": ")
    text = as_label(lead.strip())
    if sum(map(str.isalpha, text)) < (_FIGURE_LETTERS if text[:1].isdigit() and not colon else 1):
        return "", False
    if node.holder.tag == "a" and node.holder.getparent().tag in HEADING_TAGS and not colon:
        return "", False  # The title of a card.
    if text.lower() in _COMMANDS and not colon and node.holder.tag not in _LABEL_TAGS:
        return "", False
    is_spoken = _SPOKEN_CLASS.search(node.holder.get("class", "")) and not any(map(str.isdigit, text))
    return text, bool(is_marked_label(node.holder) or is_spoken or (colon and not rest))


def is_marked_label(element: Element) -> bool:
    return element.tag in _LABEL_TAGS or bool(_LABEL_CLASS.search(element.get("class", "")))


def _has_tail(element: Element) -> bool:
    return bool((element.tail or "").strip())

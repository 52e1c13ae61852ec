"""Which of the texts in like records are labels, and what each names."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from statistics import fmean
from typing import NamedTuple

from scrapy_nary.alignment.site import Site
from scrapy_nary.page.document import Element
from scrapy_nary.page.icons import icons_of
from scrapy_nary.page.index import TextNode
from scrapy_nary.page.labels import as_label
from scrapy_nary.page.signature import step
from scrapy_nary.page.vocabulary import NAMING_TAGS

_MAX_SIBLINGS = 160
_FIGURE_LETTERS = 6  # "3 kg" is a value, but "24 hour volume" may be a label.
_FACT_TEXTS = 3  # A larger box may begin with any of its facts.
_ALWAYS = 0.85
_BY_CHANCE = 5  # So many records may have their labels in the same positions.
_NUMBER = re.compile(r"\d+")
_COLON = re.compile(r":(?:\s|$)|：")


class _LabelOffer(NamedTuple):
    """The text at one `place` of like elements: their start, their end, or before them. Empty if unfit."""

    element: Element
    place: tuple[str, str]
    text: str
    is_marked: bool
    holder: Element | None = None  # The sibling that is only this text.


def labels_among(site: Site, children: Mapping[int, Sequence[Element]]) -> dict[Element, str]:
    """What names each sibling. A sibling that is only a label has that too.

    A text is a label if it is marked as one, or always there. So is a rarer one, if it has the
    place in which like siblings mostly have labels, and is not the value of a field there.
    """
    offers = [list(_offers(site, some)) for some in children.values()]
    steadiness = _steadiness(site, children, offers)
    places, twinned = defaultdict(list), set[object]()
    for some in offers:
        twinned.update(place for place, count in Counter(it.place for it in some).items() if count > 1)
        for offer in some:
            places[offer.place].append(offer.is_marked or steadiness[offer.text])
    trust = {place: fmean(shares) for place, shares in places.items()}
    labels, values = dict(_named_links(site, children)), _unmoving(offers)
    # "Order 17:" names its record, if the others have other numbers.
    forms = [{_NUMBER.sub("0", it.text) for it in some if not steadiness[it.text]} for some in offers]
    numbered = {form for form, count in Counter(chain(*forms)).items() if count > 2 and "0" in form}
    for some in offers:
        uses = Counter(
            it.text for it in some if steadiness[it.text] or _NUMBER.sub("0", it.text) not in numbered
        )
        for element, place, text, is_marked, holder in sorted(
            some, key=lambda it: (not it.is_marked, -trust[it.place])
        ):
            is_usual = place in twinned and 2 * trust[place] > 1 and text.count(" ") <= 2
            is_usual &= (place, text) not in values
            if text and 0 < uses[text] <= 2 and (is_marked or is_usual or steadiness[text] > _ALWAYS):
                labels.setdefault(element, text)
                labels.update({} if holder is None else {holder: text})
    return labels


def _unmoving(offers: Sequence[Sequence[_LabelOffer]]) -> set[tuple[tuple[str, str], str]]:
    """The texts that take turns in one position, which nearly every record fills, and stand in no other.

    Labels that some records lack make those after them move up.
    """
    texts: dict[tuple[tuple[str, str], int], list[str]] = defaultdict(list)
    for some in offers:
        seen = Counter[tuple[str, str]]()
        for offer in some:
            seen[offer.place] += 1
            texts[offer.place, seen[offer.place]].append(offer.text)
    positions = Counter((place, text) for (place, _), some in texts.items() for text in {*some} - {""})
    return {
        (place, text)
        for (place, _), some in texts.items()
        if len(some) > max(_ALWAYS * len(offers), _BY_CHANCE) and all(positions[place, it] < 2 for it in some)
        for text in some
    }


def _steadiness(
    site: Site, children: Mapping[int, Sequence[Element]], offers: Sequence[Sequence[_LabelOffer]]
) -> dict[str, float]:
    """For each text, the share of the other records that have it."""
    records = Counter(text for some in offers for text in {it.text for it in some})
    count = len(children)
    if len({site.page_of[it[0]] for it in children.values()}) == count:
        # One box on each page. A fact that it lacks may stand in the next.
        records, count = records | Counter({it: site.pages_with(it) for it in records}), len(site.pages)
    return {text: (uses - 1) / max(count - 1, 1) for text, uses in records.items()} | {"": 0}


def _named_links(site: Site, children: Mapping[int, Sequence[Element]]) -> Iterator[tuple[Element, str]]:
    """Links such as "Minutes", whose words recur while their address does not. A tag's does."""
    links = defaultdict(list)
    for some in children.values():
        for link in (it for it in some if it.tag == "a" and site.text_count(it) == 1):
            links[as_label(site.text(link))].append(link)
    for text, found in links.items():
        if text[:1].isalpha() and len({link.get("href") for link in found}) > max(2, _ALWAYS * len(found)):
            yield from ((link, text) for link in found)


def _offers(site: Site, siblings: Sequence[Element]) -> Iterator[_LabelOffer]:
    page = site.page_of[siblings[0]]
    for meta in (it for it in siblings if it.tag == "meta"):
        yield _LabelOffer(meta, ("meta", "name"), meta.get("name") or meta.get("property", ""), True)
    filled = list(filter(site.text_count, siblings[:_MAX_SIBLINGS]))
    twins = Counter(map(step, filled))
    for number, element in enumerate(filled):
        (start, end), name = page.spans[element], step(element)
        text, is_marked = _label_in(page.nodes[start])
        has_value = end - start > 1 or (element.tail or "").strip() or _has_value(page.nodes[start])
        has_cell = element.tag == "tr" and len(site.children(element)) == 2  # Its value may be blank.
        if (has_value or has_cell or is_marked) and (end - start <= _FACT_TEXTS or twins[name] > 1):
            yield _LabelOffer(element, (name, "start"), text, is_marked)
        if 1 < end - start <= _FACT_TEXTS:
            yield _LabelOffer(element, (name, "end"), _label_in(page.nodes[end - 1])[0], False)
        if not start or _has_value(page.nodes[start - 1]):
            continue
        before = page.nodes[start - 1]
        if before.holder is element.getparent():
            yield _LabelOffer(element, (name, "after a text"), *_label_in(before))
        elif number and page.spans[filled[number - 1]] == (start - 1, start):
            text, is_marked = _label_in(before)
            if is_marked or (number % 2 and not icons_of(element, page.view)):
                yield _LabelOffer(element, (name, "after a sibling"), text, is_marked, filled[number - 1])


def _has_value(node: TextNode) -> bool:
    """Whether the text goes on after a colon."""
    return any(_COLON.split(node.text)[1:])


def _label_in(node: TextNode) -> tuple[str, bool]:
    """A short text with letters, up to any colon; and whether a colon or its markup calls it a label."""
    lead, colon, rest = f"{node.text} ".replace("：", ": ").partition(": ")
    text, holder = as_label(lead.strip()), node.holder
    is_marked = bool(colon and not rest) or holder.tag in NAMING_TAGS
    least = _FIGURE_LETTERS if text[:1].isdigit() and not colon else 1
    if sum(map(str.isalpha, text)) < least or (holder.tag in ("a", "button") and not is_marked):
        return "", False
    return text, is_marked

"""Records that differ from their like: a card on sale, a featured one, a lead story above the list."""

from collections import Counter
from collections.abc import Sequence

from scrapy_nary.alignment.records import RecordFinder, RecordSet
from scrapy_nary.alignment.site import Site, without_ids
from scrapy_nary.alignment.texts import has_words, own_texts
from scrapy_nary.page.document import Element
from scrapy_nary.page.grid import CELL_TAGS
from scrapy_nary.page.signature import step
from scrapy_nary.page.vocabulary import BOLD_TAGS, HEADING_TAGS
from scrapy_nary.wrapper.filters import parent_of

_SAMPLE = 30


def with_variants(finder: RecordFinder, records: RecordSet) -> list[RecordSet]:
    """With the other elements that have the records' kind, or their usual parts in whatever boxes.

    Only all the rows of a table show whether several are one record, so those may give two sets.
    """
    site, seeds = finder.site, [it.seed for it in records.records]
    if records.layout not in ("list", "flat") or seeds[0].tag in CELL_TAGS:
        return [records]
    options = [[*seeds, *_siblings(site, seeds), *_cousins(site, seeds), *_replies(site, seeds)]]
    if site.is_data(seeds[0]):
        options = [[it for it in options[0] if it.tag == seeds[0].tag]]  # An array has all its members.
    elif records.layout == "list" and records.tree == "page" and seeds[0].tag != "tr":
        cards = [children[0] for it in options[0] if len(children := site.children(it)) == 1]
        if len(cards) == len(options[0]) and len(set(map(step, cards))) == 1:
            options.append(cards)  # A variant may lack the box that these fill.
        options = [[*it, *_elsewhere(finder, it)] for it in options]
    if len(best := max(map(set, options), key=len)) == len(seeds):
        return [records]
    sets = list(finder.sets_of(finder.groups.in_order(best))) or [records]
    return sets if seeds[0].tag == "tr" else [max(sets, key=lambda it: it.layout == records.layout)]


def _siblings(site: Site, seeds: Sequence[Element]) -> list[Element]:
    """Those with the records' parts, and those of their kind, however unusual their content."""
    kinds, usual, own = {_kind(site, it) for it in seeds}, _usual_parts(site, seeds), set(seeds)
    parents = dict.fromkeys(map(parent_of, seeds))
    others = (it for parent in parents for it in site.children(parent) if it not in parents)
    return [
        it
        for it in others
        if it not in own and site.text_count(it)
        if (it.tag == seeds[0].tag and (kind := _kind(site, it)) and kind in kinds)
        or (len(usual) > 1 + (it.tag != seeds[0].tag) and usual <= _parts(site, it))
    ]


def _cousins(site: Site, seeds: Sequence[Element]) -> list[Element]:
    """The items of a list that stands among the records' lists, if each has the markup of some record."""
    lists = dict.fromkeys(map(parent_of, seeds))
    if len(lists) <= len(site.pages) or seeds[0].tag == "tr":
        return []
    steps, shapes = set(map(step, lists)), {(step(it), site.shape(it)) for it in seeds}
    boxes = (it for it in dict.fromkeys(map(parent_of, lists)) if it is not None)
    others = (
        site.children(it)
        for box in boxes
        for it in site.children(box)
        if it not in lists and step(it) in steps
    )
    return [it for some in others if all((step(it), site.shape(it)) in shapes for it in some) for it in some]


def _replies(site: Site, seeds: Sequence[Element]) -> list[Element]:
    """Where the records are a tree: all that stands below one as others of them do."""
    own = set(seeds)
    ways = {(step(box), step(it)) for it in seeds if parent_of(box := it.getparent()) in own}
    found = list(seeds) if ways else []
    for record in found:
        below = (
            it for box in site.children(record) for it in site.children(box) if (step(box), step(it)) in ways
        )
        found += [it for it in below if it not in own and site.text_count(it)]
    return found


def _kind(site: Site, element: Element) -> object:
    """Its marks or its tag. Where those say nothing, its children, or for a title what comes after it."""
    if element.tag == "tr":
        return len(element) > 2 and tuple(it.tag for it in element)
    if kind := without_ids(site.marks(element)) or element.tag in ("li", "article", "dt", "dd"):
        return kind
    if element.tag in (*HEADING_TAGS, *BOLD_TAGS):
        after = element.getnext()
        return after is not None and (after.tag, after.get("class"), has_words(element.tail))
    children = tuple(map(step, site.children(element)))
    return children and (children, bool(own_texts(element)))


def _elsewhere(finder: RecordFinder, seeds: Sequence[Element]) -> list[Element]:
    """A page may have two records outside its list, each with all the usual parts and with news."""
    site = finder.site
    if len(usual := _usual_parts(site, seeds)) <= 2:
        return []
    most, known = 2 * max(map(site.text_count, seeds)), {tuple(site.texts(it)[:2]) for it in seeds}
    taken = {it for seed in seeds for it in (*seed.iterancestors(), *seed.iter(seed.tag))}
    found: list[Element] = []
    for page in site.pages:
        alike = [
            it
            for it in page.view.document.root.iter(seeds[0].tag)
            if it not in taken and it in finder.groups.of and len(usual) <= site.text_count(it) <= most
            if usual <= _parts(site, it)
            and not site.is_in_margin(it)
            and tuple(site.texts(it)[:2]) not in known
        ]
        around = {it for each in alike for it in each.iterancestors()}
        innermost = [it for it in alike if it not in around]
        found += innermost * (len(innermost) <= 2)
    return found


def _usual_parts(site: Site, seeds: Sequence[Element]) -> set[str]:
    sample = seeds[:_SAMPLE]
    uses = Counter(part for it in sample for part in _parts(site, it))
    links = Counter(
        (step(link), site.text(link)) for it in sample for link in it.iter("a") if link.get("class")
    )
    buttons = {part for (part, _), count in links.items() if count >= uses[part] > 2}  # "Read more"
    return {part for part, count in uses.items() if 2 * count > len(sample)} - {"td", *buttons}


def _parts(site: Site, element: Element) -> set[str]:
    """The sorts of element that hold its texts. Headings of any rank are one sort."""
    page = site.page_of[element]
    holders = (node.holder for node in page.nodes[slice(*page.spans[element])])
    return {
        "heading" if {it.tag, it.getparent().tag}.intersection(HEADING_TAGS) else step(it) for it in holders
    }

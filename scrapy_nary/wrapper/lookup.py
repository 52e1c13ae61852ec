"""Short cuts to the elements that pass a filter, so that Python need not look at all the others."""

import re
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import lru_cache, partial
from itertools import chain, islice, tee

from lxml import etree

from scrapy_nary.page.document import Element
from scrapy_nary.page.text import CODE_TAGS
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.class_index import all_with_class, first_with_class
from scrapy_nary.wrapper.filters import ANY_TAG, Clause, Filter, Keep, Test, bind, split_on_class

_LABELS = ("th", "dt", "b", "strong", "label")
_MAX_OCCURRENCES = 40
_FEW = 30  # Asking so many elements for their label is quicker than a search of the texts.
_OPENING_TAG = re.compile(r"<([a-zA-Z][a-zA-Z\d]*)[^>]*>\s*[^<>]{0,30}")
_TABLE_TEXTS = ("header", "row-header", "table-header", "table-row-header")

_Search = Callable[[Element, Keep, View], Iterator[Element]]


def search(top: Element, tag: str, rule: Filter, view: View, *, in_order: bool = True) -> Iterator[Element]:
    """The elements of a tree that pass. Unless `in_order`, those after a plainly marked label come first."""
    keep = bind(rule, view)
    if keep is None:
        return top.iter(tag)
    return _short_cut(tag, rule, in_order, top.getparent() is None)(top, keep, view)


@lru_cache(maxsize=4096)
def _short_cut(tag: str, rule: Filter, in_order: bool, is_root: bool) -> _Search:
    """The way to search for a filter, which is chosen once."""
    clause = rule[0] if len(rule) == 1 else ()
    if label := positive(clause, "self", "label", "own-label"):
        return partial(_by_label, tag, _longest_word(label.value), in_order)
    if not in_order and (gist := positive(clause, "self", "own-label-gist")):
        # The usual spelling, with a capital or without, is quick to find. Then any other.
        likely = partial(_by_label, tag, _longest_word(gist.value)[1:], in_order)
        return lambda top, keep, view: _distinct(chain(likely(top, keep, view), filter(keep, top.iter(tag))))
    if (query := _by_attribute(tag, clause)) is not None:
        return lambda top, keep, view: filter(keep, query(top))
    if split := split_on_class(rule):
        find, (test, rest) = all_with_class if in_order else first_with_class, split
        return lambda top, keep, view: _kept(bind(rest, view), find(top, tag, test, view))
    if is_root and (after := positive(clause, "self", "after")):
        return partial(_by_label, tag, _longest_word(after.value), True)
    if (queries := _narrowing(tag, clause)) is not None:
        found = queries[1] if in_order else partial(_first_then_rest, *queries)
        return lambda top, keep, view: filter(keep, found(top))
    if in_table := positive(clause, "self", *_TABLE_TEXTS):
        return lambda top, keep, view: filter(keep, _in_tables(top, tag, in_table, view))
    return lambda top, keep, view: filter(keep, top.iter(tag))


def _kept(keep: Keep | None, elements: Iterator[Element]) -> Iterator[Element]:
    return elements if keep is None else filter(keep, elements)


def _distinct(elements: Iterable[Element]) -> Iterator[Element]:
    seen = set()
    for element in elements:
        if element not in seen:
            seen.add(element)
            yield element


def _first_then_rest(first: etree.XPath, every: etree.XPath, top: Element) -> Iterator[Element]:
    if found := first(top):
        yield found[0]
        yield from every(top)[1:]


def positive(clause: Clause, axis: str, *names: str) -> Test | None:
    for test in clause:
        if test.axis == axis and test.property in names and not test.negated:
            return test
    return None


def _longest_word(text: str) -> str:
    return max(text.split(), key=len, default="")


def _by_label(tag: str, word: str, in_order: bool, top: Element, keep: Keep, view: View) -> Iterator[Element]:
    found = chain.from_iterable(_after_labels(top, tag, word, view, in_order))
    return _distinct(element for element in found if tag in (element.tag, ANY_TAG) and keep(element))


def _after_labels(
    top: Element, wanted: str, word: str, view: View, in_order: bool
) -> Iterator[Iterable[Element]]:
    """What follows the word. Unless `in_order`, first in the usual tags of a label, which are few, and then
    in those that the source shows it in."""
    if not in_order:
        if (labels := view.memo.get(("labels", top))) is None:
            texts = ((text, node) for node in top.iter(*_LABELS) if (text := node.text))
            labels = view.memo["labels", top] = tee(texts, 1)[0]  # Read once, and no further than needed.
        yield from (_just_after(node) for text, node in copy(labels) if word in text)
        for tag in _tags_before(word, view.document.text):
            yield from (_just_after(node) for node in top.iter(tag) if word in (node.text or ""))
    if len(few := list(islice(top.iter(wanted), _FEW + 1))) <= _FEW:
        yield few
        return
    for text in view.text_search(top).texts_with(word):
        yield _just_after(text.getparent(), inside=text.is_text)


def _tags_before(word: str, source: str) -> Iterator[str]:
    seen, at = {"script", "title", *_LABELS}, -1
    for _ in range(_MAX_OCCURRENCES):
        if (at := source.find(word, at + 1)) < 0:
            return
        start = source.rfind("<", max(at - 400, 0), at)
        if (opening := _OPENING_TAG.fullmatch(source, start, at)) and (tag := opening[1].lower()) not in seen:
            seen.add(tag)
            yield tag


def _just_after(node: Element, *, inside: bool = False) -> Iterator[Element]:
    """The elements that follow, as far as one with a text: no later one can have the same label."""
    pending = node.iterdescendants(etree.Element) if inside else iter(())
    for _ in range(24):
        if (element := next(pending, None)) is None:
            while (following := next(node.itersiblings(etree.Element), None)) is None:
                if (node := node.getparent()) is None:
                    return
            node, pending = following, following.iterdescendants(etree.Element)
            element = node
        yield element
        if (text := element.text) and text.strip().strip(":：") and element.tag not in CODE_TAGS:
            return


def _in_tables(top: Element, tag: str, test: Test, view: View) -> Iterable[Element]:
    word = _longest_word(test.value)
    if "row" in test.property:
        query = "descendant::tr/*[1][not(.//table)][contains(., $word)]/ancestor::table[1]"
        tables = _xpath(query)(top, word=word)
    else:
        tables = _xpath("descendant-or-self::table[contains(., $word)]")(top, word=word)
        tables = [table for table in tables if any(test.value in texts for texts in view.head(table).headers)]
    found = dict.fromkeys(chain.from_iterable(table.iter(tag) for table in tables))
    nested = (inner for table in tables for inner in table.iterdescendants("table"))
    if test.property != "row-header" or next(nested, None) is not None:
        return found
    rows = (row for table in tables for row in view.grid(table).rows if row and row[0] is not None)
    cells = {cell for row in rows if word in view.text(row[0]) for cell in row if cell is not None}
    return filter({node for cell in cells for node in cell.iter(tag)}.__contains__, found)


@lru_cache(maxsize=1024)
def _xpath(query: str) -> etree.XPath:
    return etree.XPath(query, regexp=False)


@lru_cache(maxsize=1024)
def _by_attribute(tag: str, clause: Clause) -> etree.XPath | None:
    """libxml2 takes a step to an attribute five times as quickly as it tests a condition."""
    if (test := positive(clause, "self", "attribute")) is None or not _necessary(test, tag):
        return None
    name, _, value = test.value.partition("=")
    is_named = tag == ANY_TAG or _is_name(tag)
    return _xpath(f"descendant-or-self::{tag}/@{name}[. = '{value}']/..") if is_named else None


@lru_cache(maxsize=1024)
def _narrowing(tag: str, clause: Clause) -> tuple[etree.XPath, etree.XPath] | None:
    """XPaths for the first, and for all, of some elements among which are those that pass."""
    conditions = sorted(filter(None, (_necessary(test, tag) for test in clause)))
    if not conditions or not (tag == ANY_TAG or _is_name(tag)):
        return None
    query = f"descendant-or-self::{tag}" + "".join(f"[{condition}]" for _, condition in conditions[:2])
    return _xpath(query + "[1]"), _xpath(query)


def _necessary(test: Test, tag: str) -> tuple[int, str] | None:
    """A condition that the test implies, after a rank for how quick it is."""
    if test.negated or "'" in test.value or not test.value.isprintable():
        return None
    name, _, value = test.value.partition("=")
    part = max(test.value.replace("#", "*").split("*"), key=len)
    step = "../" if test.axis == "parent" else ""
    condition = {
        "class": f"contains({step}@class, '{test.value}')",
        "class-word": f"contains({step}@class, '{test.value}')",
        "class-stem": f"contains({step}@class, '{part}')",
        "id-stem": f"contains({step}@id, '{part}')",
        "attribute": f"{step}@{name} = '{value}'" if _is_name(name) else "",
        "link-path": f"contains(@href, '{test.value}') or @src",
        "link-start": f"starts-with(@href, '{test.value}') or @src",
    }.get(test.property)
    if test.axis == "self" and test.property in ("text", "starts", "word"):
        return 1, f"contains(., '{_longest_word(test.value)}')"
    if test.axis == "self" and test.property == "caption":
        return 1, f"following-sibling::*[position() < 5][contains(., '{_longest_word(test.value)}')]"
    if condition and test.axis == "parent":
        return 2, condition + " or parent::tbody" * (tag in ("tr", "form", ANY_TAG))
    if condition and test.axis in ("self", "child"):
        return (0, condition) if test.axis == "self" else (3, f"*[{condition}]")
    return None


def _is_name(name: str) -> bool:
    return name.isascii() and name.replace("-", "_").isidentifier() and name[0] != "-"

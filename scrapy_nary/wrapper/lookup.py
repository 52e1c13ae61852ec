"""Short cuts to the elements that pass a filter, so that Python need not look at all the others.

They differ from a plain reading in one known case: a label or header is missed if a ``<script>`` stands in
the middle of its longest word.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import chain, islice

from lxml import etree

from scrapy_nary.page.document import Element
from scrapy_nary.page.features import STEMS
from scrapy_nary.page.icons import beside_icon
from scrapy_nary.page.text import CODE_TAGS, IS_SMALL
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.class_index import all_with_class, first_with_class
from scrapy_nary.wrapper.filters import (
    ANY_TAG,
    Check,
    Clause,
    Filter,
    Test,
    bind,
    compile_filter,
    positive,
    split_on_class,
)
from scrapy_nary.wrapper.table_cells import rows_beside

_FEW = 30  # Asking so many elements is quicker than a search of the texts.
# The properties whose values stand in the page's text, word for word.
_QUOTING = frozenset(
    "label own-label label-word own-label-word after caption text starts word unit-after".split()
).union(STEMS.values())

_Search = Callable[[Element, View], Iterable[Element]]


def search(top: Element, tag: str, rule: Filter, view: View, *, in_order: bool = True) -> Iterator[Element]:
    """The elements of a tree that pass. Unless `in_order`, those after a plainly marked label come first."""
    find, check = _short_cut(tag, rule, in_order, top.getparent() is None)
    if check is None:
        return iter(find(top, view))
    return filter(bind(rule, view) if view.remembers else partial(check, view), find(top, view))


@lru_cache(maxsize=4096)
def _short_cut(tag: str, rule: Filter, in_order: bool, is_root: bool) -> tuple[_Search, Check | None]:
    """The way to search for a filter, which is chosen once, and the test that what it finds has to pass."""
    clause, check = rule[0] if len(rule) == 1 else (), compile_filter(rule)
    if label := positive(clause, "self", "label", "own-label", "own-label-stem"):
        return partial(_by_label, tag, _longest_word(label.value), in_order), check
    if not in_order and (gist := positive(clause, "self", "own-label-gist")):
        # The usual spelling, with a capital or without, is quick to find. Then any other.
        likely = partial(_by_label, tag, _longest_word(gist.value)[1:], in_order)
        return lambda top, view: _distinct(chain(likely(top, view), top.iter(tag))), check
    if (own := positive(clause, "self", "attribute")) and (named := _with_attribute(tag, own)):
        return named, check
    if split := split_on_class(rule):
        find, (test, rest) = all_with_class if in_order else first_with_class, split
        return lambda top, view: find(top, tag, test, view), compile_filter(rest)
    if tag == "a" and (link := positive(clause, "self", "link-path", "link-start")):
        return partial(_by_link, link.value), check
    if is_root and (after := positive(clause, "self", "after")):
        return partial(_by_label, tag, _longest_word(after.value), True), check
    if is_root and (icon := positive(clause, "self", "icon")):
        return lambda top, view: _of_tag(tag, beside_icon(icon.value, top, view)), check
    if (queries := _narrowing(tag, clause)) is not None:
        return (lambda top, view: queries[1](top)) if in_order else partial(_first_then_rest, *queries), check
    if header := positive(clause, "self", "row-header", "row-header-word"):
        return partial(_beside_header, tag, header), check
    if in_table := positive(clause, "self", "header", "table-header", "table-row-header"):
        return partial(_in_tables, tag, in_table), check
    if is_root and (words := [_longest_word(it.value) for it in clause if _is_quoting(it)]):
        return lambda top, view: top.iter(tag) if view.text_search(top).count(words[0]) else (), check
    return lambda top, view: top.iter(tag), check


def _is_quoting(test: Test) -> bool:
    return test.property in _QUOTING and not test.negated


def _by_link(part: str, top: Element, view: View) -> Iterator[Element]:
    return (link for link in top.iter("a") if part in (link.get(b"href") or link.get(b"src", "")))


def _distinct(elements: Iterable[Element]) -> Iterator[Element]:
    seen = set()
    for element in elements:
        if element not in seen:
            seen.add(element)
            yield element


def _of_tag(tag: str, elements: Iterable[Element]) -> Iterator[Element]:
    return _distinct(element for element in elements if tag in (element.tag, ANY_TAG))


def _first_then_rest(first: etree.XPath, every: etree.XPath, top: Element, view: View) -> Iterator[Element]:
    if found := first(top):
        yield found[0]
        yield from every(top)[1:]


def _longest_word(text: str) -> str:
    return max(text.split(), key=len, default="")


def _by_label(tag: str, word: str, in_order: bool, top: Element, view: View) -> Iterator[Element]:
    return _of_tag(tag, _after_word(top, tag, word, view, in_order))


def _after_word(top: Element, tag: str, word: str, view: View, in_order: bool) -> Iterator[Element]:
    texts = view.text_search(top)
    for holder in () if in_order else texts.likely_holders(word):
        yield from _just_after(holder)
    if len(few := list(islice(top.iter(tag), _FEW + 1))) <= _FEW:
        yield from few
        return
    for text in texts.texts_with(word):
        yield from _just_after(text.getparent(), inside=text.is_text)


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


def _beside_header(tag: str, test: Test, top: Element, view: View) -> Iterable[Element]:
    tables = _with_row_header(top, test)
    if any(view.grid(table).has_inner_table for table in tables):
        return dict.fromkeys(chain.from_iterable(table.iter(tag) for table in tables))
    rows = (row for table in tables for row in rows_beside(test, view.grid(table), view))
    return _distinct(node for row in rows for cell in row if cell is not None for node in cell.iter(tag))


def _with_row_header(top: Element, test: Test) -> list[Element]:
    """The tables in which a row starts with a small cell that has its word, or with something else."""
    condition = f"not(self::td or self::th) or ({IS_SMALL} and contains(., $word))"
    return _xpath(f"descendant::tr/*[1][{condition}]/ancestor::table[1]")(top, word=_longest_word(test.value))


def _in_tables(tag: str, test: Test, top: Element, view: View) -> Iterable[Element]:
    if test.property == "table-row-header":
        tables = _with_row_header(top, test)
    else:
        tables = _xpath("descendant-or-self::table[contains(., $word)]")(top, word=_longest_word(test.value))
        tables = [table for table in tables if any(test.value in texts for texts in view.head(table).headers)]
    return dict.fromkeys(chain.from_iterable(table.iter(tag) for table in tables))


@lru_cache(maxsize=1024)
def _xpath(query: str) -> etree.XPath:
    return etree.XPath(query, regexp=False)


def _with_attribute(tag: str, test: Test) -> _Search | None:
    """libxml2 takes a step to an attribute five times as quickly as it tests a condition.

    Python takes the step back, since libxml2 would compare each element with all that it has found.
    """
    name, _, value = test.value.partition("=")
    if not (value.isprintable() and _is_name(name) and _is_tag(tag)):
        return None
    query = _xpath(f"descendant-or-self::{tag}/@{name}[. = $value]")
    return lambda top, view: (it.getparent() for it in query(top, value=value))


def _narrowing(tag: str, clause: Clause) -> tuple[etree.XPath, etree.XPath] | None:
    """XPaths for the first, and for all, of some elements among which are those that pass."""
    conditions = sorted(filter(None, (_necessary(test, tag) for test in clause)))
    if not conditions or not _is_tag(tag):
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
        "link-path": f"(contains({step}@href, '{test.value}') or {step}@src)",
        "link-start": f"(starts-with({step}@href, '{test.value}') or {step}@src)",
    }.get(test.property)
    if test.axis == "self" and test.property in ("text", "starts", "word"):
        guard = f"{IS_SMALL} and " * (tag in ("div", "td", ANY_TAG))  # Their texts may be most of the page.
        return 1, f"{guard}contains(., '{_longest_word(test.value)}')"
    if test.axis == "self" and test.property == "caption":
        is_in_short_box = "following-sibling::*[1] and not(../*[6])"
        return 1, f"{is_in_short_box} and following-sibling::*[contains(., '{_longest_word(test.value)}')]"
    if condition and test.axis == "parent":
        return 2, condition + " or parent::tbody" * (tag in ("tr", "form", ANY_TAG))
    if condition and test.axis in ("self", "child"):
        return (0, condition) if test.axis == "self" else (3, f"*[{condition}]")
    return None


def _is_tag(tag: str) -> bool:
    return tag == ANY_TAG or _is_name(tag)


def _is_name(name: str) -> bool:
    return name.isascii() and name.replace("-", "_").isidentifier() and name[0] != "-"

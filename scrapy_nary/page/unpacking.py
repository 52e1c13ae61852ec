"""A copy of a page in which what it carries as code is elements, each where its code stands.

That is the data in scripts and in attributes, and the markup in comments and in script templates.
"""

import json
import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

from lxml import etree

from scrapy_nary.page.document import Document, Element, parse
from scrapy_nary.page.json_tree import as_tag, as_text
from scrapy_nary.page.script_data import ScriptValue, is_chunk, script_data

DATA_PREFIX = "js-"  # Keeps a key such as "title" or "table" from passing for HTML.
_DATA = re.compile(r"\s*(?:\[\s*)*[\[{]\s*(?:[\"'&]|[\w$]+\s*:)")
_MARKUP = re.compile(r"\s*<[a-zA-Z].*</[a-zA-Z]", re.DOTALL)
_MARKUP_TYPE = re.compile(r"html|te?mpl")
_ID = re.compile(r"(?<![^\W_])\d|\d\d")  # In a key that names one record of several, and not a field.

_Read = Callable[..., list[ScriptValue]]


def looks_like_data(text: str) -> bool:
    return bool(_DATA.match(text))


def unpacked(document: Document) -> tuple[Document, dict[Element, Element]]:
    """The copy, and for each of its elements the original. That of a new one is what held its code."""
    root = deepcopy(document.root)
    originals = dict(zip(root.iter(), document.root.iter(), strict=True))
    elements, comments = list(root.iter(etree.Element)), list(root.iter(etree.Comment))
    read = partial(script_data, numbers_as_text=True, reads_frameworks=document.reads_frameworks)
    scripts = _scripts(root, read, document.reads_frameworks)
    for holder, new in [*scripts, *_attributes(elements, read), *_comments(root, comments)]:
        originals.update(dict.fromkeys(new.iter(), originals[holder]))
    return replace(document, root=root, source=""), originals


def _scripts(root: Element, read: _Read, reads_frameworks: bool) -> Iterator[tuple[Element, Element]]:
    scripts = [script for script in root.iterdescendants("script") if script.text]
    are_chunks = {it: is_chunk(it.text, reads_frameworks=reads_frameworks) for it in scripts}
    chunks = list(filter(are_chunks.get, scripts))
    for group in [[it] for it in scripts if not are_chunks[it]] + [chunks] * bool(chunks):
        script, kind = group[0], group[0].get("type", "").lower()
        if _MARKUP_TYPE.search(kind) and _MARKUP.match(script.text):
            new = _holder(script)
            new.extend(_elements(script.text))
        elif values := read(*(it.text for it in group)):
            new = _holder(script)
            for name, data in values:
                _graft(new, name or "item", data, read)
        else:
            continue
        script.addnext(new)
        if group is chunks or "json" in kind:
            for each in group:
                each.text = None
        yield script, new


def _attributes(elements: list[Element], read: _Read) -> Iterator[tuple[Element, Element]]:
    for element in elements:
        for name, text in element.items():
            if looks_like_data(text) and (values := read(text)):
                element.append(new := _holder(element))
                _graft(new, name, values[0].data, read)
                yield element, new


def _comments(root: Element, comments: list[Element]) -> Iterator[tuple[Element, Element]]:
    """A browser may have saved both the comment and what a script made of it, which has the same ids."""
    ids = set(root.xpath("//@id"))
    for comment in comments:
        if _MARKUP.match(comment.text or ""):
            for new in reversed(_elements(comment.text)):
                if ids.isdisjoint(new.xpath("descendant-or-self::*/@id")):
                    comment.addnext(new)
                    yield comment.getparent(), new


def _elements(markup: str) -> list[Element]:
    found = list(parse(f"<body>{markup}").root.iterfind("body/*"))
    for element in found:
        element.tail = None
    return found


def _holder(beside: Element) -> Element:
    """What is in a template is no part of the text around it."""
    return beside.makeelement("template")


def _graft(holder: Element, name: str, data: Any, read: _Read) -> None:
    """``{"n": [1, 2]}`` becomes ``<js-n key="n">1</js-n><js-n key="n">2</js-n>``."""
    pending: list[tuple[Element, str, str, Any]] = [(holder, name, name, data)]
    while pending:
        parent, tag, key, value = pending.pop()
        if isinstance(value, str) and looks_like_data(value):
            value = next((data for _, data in read(value)), value)
        if isinstance(value, list):
            pending += [
                (parent, tag, key, {"item": each} if isinstance(each, list) else each) for each in value[::-1]
            ]
            continue
        node = etree.SubElement(parent, DATA_PREFIX + as_tag(tag).lower(), key=as_text(key))
        if isinstance(value, dict):
            if isinstance(kind := value.get("@type") or value.get("__typename"), str):
                node.set("type", as_text(kind))
            is_keyed = has_like_members(value)
            pending += [
                (node, "entry" if is_keyed or _ID.search(key) else key, key, each)
                for key, each in reversed(value.items())
            ]
        elif value is not None:
            node.text = as_text(value if isinstance(value, str) else json.dumps(value))


def has_like_members(data: dict[str, Any]) -> bool:
    """Whether an object is a list of records, each under a name of its own."""
    if len(data) < 2 or not all(isinstance(each, dict) for each in data.values()):
        return False
    keys = [set(each) for each in data.values()]
    return 2 * len(set.intersection(*keys)) > max(map(len, keys))

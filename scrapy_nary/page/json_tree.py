"""The JSON in a page's scripts (JSON-LD and the like) as a tree, so that the same rules can read it."""

import html
import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from lxml import etree

from scrapy_nary.page.document import Document, Element
from scrapy_nary.page.framework_data import decoded
from scrapy_nary.page.script_data import script_data
from scrapy_nary.page.text import NOT_XML

_NOT_NAME = re.compile(r"[^A-Za-z0-9_-]")
_ENTITY = re.compile(r"&#?\w+;")
_ESCAPED_LETTER = re.compile(r"\\u00(?:2[dD]|3\d|[4-7])")
_NESTING = (dict, list)
_DECODER = json.JSONDecoder(strict=False, parse_int=str, parse_float=str)


def json_tree(document: Document) -> Element:
    """``{"@type": "Book", "n": [1, 2]}`` becomes ``<item type="Book"><n>1</n><n>2</n></item>``."""
    tree = etree.Element("json")
    for data in _data(_scripts(document.root), document):
        _graft(tree, data)
    return tree


def json_parts(document: Document, tags: frozenset[str]) -> Iterator[Element]:
    """A tree for each script, with at least the elements of these tags and all that is above and in them."""
    is_whole = "item" in tags
    for data in _data((it for it in _scripts(document.root) if is_whole or _may_have(it, tags)), document):
        _graft(tree := etree.Element("json"), data if is_whole else _pruned(data, tags))
        yield tree


def _scripts(root: Element) -> Iterator[str]:
    return (it.text or "" for it in root.iter("script") if "json" in it.get("type", "").lower())


def _data(scripts: Iterable[str], document: Document) -> Iterator[object]:
    faulty = []
    for text in scripts:
        try:
            data = _DECODER.decode(text)
            yield decoded(data) if document.reads_frameworks else data
        except (ValueError, RecursionError):
            faulty.append(text)
    # Entity-encoded, in CDATA, or with a comma too many. It comes last, so that sound JSON goes before it.
    if faulty:
        found = script_data(*faulty, numbers_as_text=True, reads_frameworks=document.reads_frameworks)
        yield from (data for name, data in found if not name)


def _may_have(text: str, tags: frozenset[str]) -> bool:
    """A tag is spelt as its key is, up to its first underscore."""
    return any(tag.partition("_")[0] in text for tag in tags) or bool(_ESCAPED_LETTER.search(text))


def _pruned(data: object, tags: frozenset[str]) -> object:
    def prune(value: object) -> object:
        if isinstance(value, list):
            return [kept for each in value if type(each) in _NESTING and (kept := prune(each))]
        if not isinstance(value, dict):
            return None
        members = {}
        for key, each in value.items():
            if as_tag(key) in tags:
                members[key] = each
            elif type(each) in _NESTING and (kept := prune(each)):
                members[key] = kept
        if members and isinstance(kind := value.get("@type"), str):
            members.setdefault("@type", kind)
        return members

    try:
        return prune(data) or None
    except RecursionError:
        return data


def _graft(tree: Element, data: object) -> None:
    pending: list[tuple[Element, str, object]] = [(tree, "item", data)]
    while pending:
        parent, key, value = pending.pop()
        if isinstance(value, list):
            pending += [(parent, key, each) for each in reversed(value)]
        elif value is not None:
            node = etree.SubElement(parent, as_tag(key))
            if not isinstance(value, dict):
                node.text = as_text(value if isinstance(value, str) else json.dumps(value))
                continue
            if isinstance(kind := value.get("@type"), str):
                node.set("type", as_text(kind))
            pending += [(node, name, each) for name, each in reversed(value.items())]


@lru_cache(maxsize=4096)
def as_tag(key: str) -> str:
    name = _NOT_NAME.sub(lambda match: f"_{ord(match[0]):x}", key.removeprefix("@"))
    return name if name[:1].isalpha() else f"_{name}"


def as_text(value: str) -> str:
    if "&" in value:
        value = _ENTITY.sub(lambda entity: html.unescape(entity[0]), value)
    return value if value.isprintable() else NOT_XML.sub(" ", value)

"""The JSON in a page's scripts (JSON-LD and the like) as a tree, so that the same rules can read it."""

import html
import json
import re

from lxml import etree

from scrapy_nary.page.document import Element
from scrapy_nary.page.script_data import script_data
from scrapy_nary.page.text import NOT_XML

_NOT_NAME = re.compile(r"[^A-Za-z0-9_-]")


def json_tree(root: Element) -> Element:
    """``{"@type": "Book", "n": [1, 2]}`` becomes ``<item type="Book"><n>1</n><n>2</n></item>``."""
    tree = etree.Element("json")
    faulty = []
    for script in root.iter("script"):
        if "json" in script.get("type", "").lower():
            try:
                data = json.loads(script.text or "", strict=False, parse_int=str, parse_float=str)
            except (ValueError, RecursionError):
                faulty.append(script.text or "")
            else:
                _graft(tree, data)
    # Entity-encoded, in CDATA, or with a comma too many. It comes last, so that sound JSON goes before it.
    for name, data in script_data(*faulty, numbers_as_text=True):
        if not name:
            _graft(tree, data)
    return tree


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


def as_tag(key: str) -> str:
    name = _NOT_NAME.sub(lambda match: f"_{ord(match[0]):x}", key.removeprefix("@"))
    return name if name[:1].isalpha() else f"_{name}"


def as_text(value: str) -> str:
    return NOT_XML.sub(" ", re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), value))

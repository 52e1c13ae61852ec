"""A page's tree as well-formed XML. The tree is shared, so the work is done on a copy."""

import re
from functools import lru_cache

from lxml import etree

from scrapy_nary.page.document import Element
from scrapy_nary.page.text import NOT_XML
from scrapy_nary.tables.exporters import xml_names

XHTML = "http://www.w3.org/1999/xhtml"

_VOID = frozenset("area base br col embed hr img input link meta param source track wbr".split())
_CHARSET = re.compile(r"charset\s*=\s*[\w-]+", re.IGNORECASE)


def xml_text(text: str) -> str:
    """Without the characters that XML cannot hold. Those that are white space become a space."""
    return NOT_XML.sub(lambda match: " " if match[0].isspace() else "", text)


def clean_copy(source: Element, namespace: str | None = None) -> Element:
    """The same elements and text, with every name and character that XML would refuse put right."""
    prefix = f"{{{namespace}}}" if namespace else ""
    root = etree.Element(prefix + _name(source.tag), nsmap={None: namespace} if namespace else None)
    pending = [(source, root)]
    while pending:
        original, copy = pending.pop()
        for key, value in original.items():
            if key.partition(":")[0] != "xmlns":
                copy.set(_name(key), xml_text(value))
        copy.text = xml_text(original.text) if original.text else None
        for child in original:
            if isinstance(child.tag, str):
                twin = etree.SubElement(copy, prefix + _name(child.tag))
                pending.append((child, twin))
            else:
                twin = etree.Comment(re.sub("-(?=-|$)", "- ", xml_text(child.text or "")))
                copy.append(twin)
            twin.tail = xml_text(child.tail) if child.tail else None
    return root


def to_xhtml(source: Element, *, is_xml: bool) -> bytes:
    """An XML page stays XML, without its namespaces."""
    root = clean_copy(source, None if is_xml else XHTML)
    if not is_xml:
        for element in root.iter(etree.Element):
            _suit_browsers(element)
    doctype = None if is_xml else "<!DOCTYPE html>"
    return etree.tostring(root, encoding="utf-8", xml_declaration=True, doctype=doctype) + b"\n"


def _suit_browsers(element: Element) -> None:
    """Let the file read the same as HTML: no ``<script/>``, and no word of its former encoding."""
    name = element.tag.rpartition("}")[2]
    if element.text is None and name not in _VOID:
        element.text = ""
    if name == "meta" and element.get("charset"):
        element.set("charset", "utf-8")
    elif name == "meta" and element.get("http-equiv", "").lower() == "content-type":
        element.set("content", _CHARSET.sub("charset=utf-8", element.get("content", "")))


@lru_cache(maxsize=1024)
def _name(name: str) -> str:
    """``o:p`` becomes ``o_p``, and ``@click`` becomes ``_click``."""
    if name in ("xml:lang", "xml:space"):
        return "{http://www.w3.org/XML/1998/namespace}" + name[4:]
    return xml_names((name,))[0]

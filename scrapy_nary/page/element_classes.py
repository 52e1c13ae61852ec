"""Which Python class stands for an element of an HTML tree that we share with a spider."""

from collections.abc import Iterator
from contextlib import contextmanager

import lxml.html
from lxml import etree

_PLAIN = etree.ElementDefaultClassLookup()
# lxml.html picks each element's class in Python. This picks the same classes in C.
_HTML = etree.ElementNamespaceClassLookup(
    etree.ElementDefaultClassLookup(
        lxml.html.HtmlElement,
        lxml.html.HtmlComment,
        lxml.html.HtmlProcessingInstruction,
        lxml.html.HtmlEntity,
    )
)
_HTML.get_namespace(None).update(
    {tag: type(lxml.html.Element(tag)) for tag in ("form", "input", "label", "select", "textarea")}
)


def use_html_classes(root: etree._Element) -> None:
    root.getroottree().parser.set_element_class_lookup(_HTML)


@contextmanager
def plain_elements(root: etree._Element) -> Iterator[None]:
    """lxml's own class is twice as quick to make as lxml.html's, and smaller.

    An element has its class for as long as anything refers to it, so none may outlive the block.
    """
    if not isinstance(root, lxml.html.HtmlElement):
        yield
        return
    parser = root.getroottree().parser
    parser.set_element_class_lookup(_PLAIN)
    try:
        yield
    finally:
        parser.set_element_class_lookup(_HTML)

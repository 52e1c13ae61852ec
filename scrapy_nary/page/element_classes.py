"""Which Python class stands for an element of an HTML tree that we share with a spider."""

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


class plain_elements:
    """lxml's own class is twice as quick to make as lxml.html's, and smaller.

    An element has its class for as long as anything refers to it, so none may outlive the block.
    """

    def __init__(self, root: etree._Element) -> None:
        self._parser = root.getroottree().parser if isinstance(root, lxml.html.HtmlElement) else None

    def __enter__(self) -> None:
        if self._parser is not None:
            self._parser.set_element_class_lookup(_PLAIN)

    def __exit__(self, *error: object) -> None:
        if self._parser is not None:
            self._parser.set_element_class_lookup(_HTML)

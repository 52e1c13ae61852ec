"""Holding a flow against flow.xsd, with messages that say what would work."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from lxml import etree

from scrapy_nary.errors import suggestion
from scrapy_nary.flow.errors import shown
from scrapy_nary.flow.parser.includes import FlowTree, plain_tag
from scrapy_nary.page.document import Element
from scrapy_nary.page.text import collapse

_XS = "{http://www.w3.org/2001/XMLSchema}"
_XSI = "{http://www.w3.org/2001/XMLSchema-instance}"


@dataclass(frozen=True)
class _Type:
    """`children` gives the type of each element allowed inside; `attributes`, whether each is required."""

    children: dict[str, str]
    attributes: dict[str, bool]
    has_text: bool


@cache
def _schema_root() -> Element:
    return etree.fromstring(files("scrapy_nary.flow").joinpath("flow.xsd").read_bytes())


@cache
def _types() -> dict[str, _Type]:
    return {
        definition.get("name"): _Type(
            {e.get("name").lower(): e.get("type") for e in _members(definition, "element", "group")},
            {
                a.get("name"): a.get("use") == "required"
                for a in _members(definition, "attribute", "attributeGroup")
            },
            definition.get("mixed") == "true",
        )
        for definition in _schema_root().iterchildren(f"{_XS}complexType")
    }


def _members(definition: Element, kind: str, group: str) -> Iterator[Element]:
    for member in definition.iterdescendants(_XS + kind, _XS + group):
        if member.tag == _XS + kind:
            yield member
        else:
            yield from _members(
                _schema_root().find(f"{member.tag}[@name='{member.get('ref')}']"), kind, group
            )


def name_faults(tree: FlowTree) -> list[str]:
    """Put every name in lower case, and list those that are unknown, misplaced or missing."""
    root = tree.root
    for element in root.iter():
        element.tag = plain_tag(element)
    if root.tag != "flow":
        return [f"{tree.place(root)}: the root element is <{root.tag}>; a flow starts with <flow>"]
    return [f"{tree.place(element)}: {fault}" for element, fault in _faults(root, _types()["flow"])]


def schema_faults(tree: FlowTree) -> list[str]:
    """Whatever else the XSD has against the flow."""
    schema = etree.XMLSchema(_schema_root())
    schema.validate(tree.root)
    return [f"{tree.place(tree.root.xpath(entry.path)[0])}: {entry.message}" for entry in schema.error_log]


def _faults(element: Element, kind: _Type) -> Iterator[tuple[Element, str]]:
    yield from ((element, fault) for fault in _attribute_faults(element, kind))
    if not kind.has_text:
        for holder, text in [(element, element.text), *((child, child.tail) for child in element)]:
            if text and text.strip():
                yield holder, _stray_text(element, kind, text.strip())
        element.text = None
    for child in element:
        if child.tag in kind.children:
            yield from _faults(child, _types()[kind.children[child.tag]])
        else:
            yield child, _misplaced(child.tag, element.tag, kind)
        if not kind.has_text:
            child.tail = None


def _attribute_faults(element: Element, kind: _Type) -> Iterator[str]:
    written = [(key.lower(), value) for key, value in element.items() if not key.startswith(_XSI)]
    element.attrib.clear()
    element.attrib.update(written)
    if len(written) > len(element.attrib):
        yield f"<{element.tag}> has an attribute twice, in different letter case; keep one"
    unknown = [key for key in element.attrib if key not in kind.attributes]
    for key in unknown:
        advice = (
            f"write the value between <{element.tag}> and </{element.tag}>"
            if key == "value" and kind.has_text
            else suggestion(key, kind.attributes)
        )
        yield f"<{element.tag}> has no attribute {key!r}; {advice}"
    for key, required in kind.attributes.items():
        if required and not unknown and not element.get(key, "").strip():
            yield f'<{element.tag}> needs the attribute {key}="..."'


def _stray_text(element: Element, kind: _Type, text: str) -> str:
    advice = (
        'write default="..."' if "default" in kind.attributes else "remove it, or make it a <!-- comment -->"
    )
    if element.tag == "call":
        advice = 'an argument is a value step, such as <text name="ARGUMENT">...</text>'
    return f"<{element.tag}> holds no text, but has {shown(collapse(text))}; {advice}"


def _misplaced(tag: str, parent: str, kind: _Type) -> str:
    if kind.has_text:
        return f"<{parent}> holds only text; put markup such as <{tag}> inside <![CDATA[ ... ]]>"
    if parent in ("item", "extract") and tag in ("http", "form", "follow", "sitemap", "paginate"):
        return f"<{tag}> cannot be inside <{parent}>; put the <{parent}> inside it"
    homes = [name for name, other in _types().items() if tag in other.children]
    if not homes:
        return f"unknown element <{tag}>; {suggestion(tag, kind.children)}"
    if len(homes) > 5:
        return f"<{tag}> cannot be inside <{parent}>, which takes: {', '.join(kind.children) or 'nothing'}"
    return f"<{tag}> cannot be inside <{parent}>; it belongs in {' or '.join(f'<{home}>' for home in homes)}"

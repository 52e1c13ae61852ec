"""Reading the XML of a flow or a stylesheet, within limits and with no entities."""

import re
from itertools import islice
from pathlib import Path

from lxml import etree
from w3lib.encoding import html_body_declared_encoding, read_bom

from scrapy_nary.errors import FlowError
from scrapy_nary.page.document import Element

MAX_FLOW_BYTES = 1024 * 1024
MAX_FLOW_DEPTH = 50
MAX_FLOW_ELEMENTS = 5000

_TOO_DEEP = f"elements are nested deeper than the limit of {MAX_FLOW_DEPTH}"
_DECLARATION = re.compile(r"\A(\s*)<\?xml\s[^>]*\?>", re.IGNORECASE)
_DEFINITIONS = re.compile(r"(?>\s+|<!--.*?-->|<\?.*?\?>)*+<!DOCTYPE[^>\[]*\[", re.DOTALL)
_ADVICE = {
    "ENTITYREF_SEMICOL_MISSING": "in XML, & is written &amp;, in a URL too",
    "UNDECLARED_ENTITY": "write &amp; for &, and any other character as itself or by number, as in &#160;",
    "LT_IN_ATTRIBUTE": "in an attribute, < is written &lt;",
    "ATTRIBUTE_NOT_STARTED": "put the value in straight quotes",
    "SPACE_REQUIRED": "inside an attribute, use the other kind of quote: \"//a[@id='x']\"",
    "ATTRIBUTE_WITHOUT_VALUE": 'write name="value"',
    "DOCUMENT_EMPTY": "a flow starts with <flow>",
}


def read_xml(path: Path) -> Element:
    """The root element, without comments."""
    parser = etree.XMLParser(
        encoding="utf-8", resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    text = _read_text(path)
    if entity := _DEFINITIONS.match(text):
        line = text.count("\n", 0, entity.end()) + 1
        raise FlowError(f"{path}:{line}: entities are switched off; remove the DOCTYPE, and use <param>")
    try:
        root = etree.fromstring(text.encode(), parser)
    except etree.XMLSyntaxError as error:
        raise FlowError(_syntax_message(path, parser, error)) from error
    for reference in root.iter(etree.Entity):
        raise FlowError(f"{path}:{reference.getparent().sourceline}: entities are switched off: {reference}")
    for element in root.xpath(f"({'/*' * (MAX_FLOW_DEPTH + 1)})[1]"):
        raise FlowError(f"{path}:{element.sourceline}: {_TOO_DEEP}")
    for element in islice(root.iter(), MAX_FLOW_ELEMENTS, None):
        raise FlowError(
            f"{path}:{element.sourceline}: the file has more than the limit of {MAX_FLOW_ELEMENTS} elements"
        )
    return root


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FLOW_BYTES + 1)
    except (OSError, ValueError) as error:
        raise FlowError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}") from error
    if len(content) > MAX_FLOW_BYTES:
        raise FlowError(f"{path}: the file is larger than the limit of {MAX_FLOW_BYTES >> 20} MiB")
    # The byte order mark outranks the declaration, which editors leave as it was when they save as UTF-16.
    encoding = read_bom(content)[0] or html_body_declared_encoding(content) or "utf-8"
    try:
        text = content.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise FlowError(
            f"{path}:{line}: the file is not {encoding.upper()} text; save it as UTF-8"
        ) from error
    return _DECLARATION.sub(r"\1", re.sub("\r\n?", "\n", text))


def _syntax_message(path: Path, parser: etree.XMLParser, error: etree.XMLSyntaxError) -> str:
    first = next(iter(parser.error_log.filter_from_errors()), None)
    line, message = (first.line, first.message.strip()) if first is not None else (1, error.msg)
    if "depth" in message:
        return f"{path}:{line}: {_TOO_DEEP}"
    advice = _ADVICE.get(first.type_name.removeprefix("ERR_")) if first is not None else None
    if "EntityRef" in message:
        message, advice = "a bare &", _ADVICE["ENTITYREF_SEMICOL_MISSING"]
    elif "invalid element name" in message:
        advice = "in text, < is written &lt;, or the text goes inside <![CDATA[ ... ]]>"
    return f"{path}:{line}: not well-formed XML: {message}" + (f"; {advice}" if advice else "")

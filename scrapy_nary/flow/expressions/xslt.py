"""XSLT 1.0 on libxslt, cut off from files and the network."""

from pathlib import Path

from lxml import etree

from scrapy_nary.flow.errors import StepError
from scrapy_nary.flow.expressions.variables import Names, Values, as_text, resolve
from scrapy_nary.flow.expressions.xpath_functions import EXTENSIONS, NAMESPACES
from scrapy_nary.flow.parser.xml_file import read_xml
from scrapy_nary.flow.web.xhtml import clean_copy, xml_text
from scrapy_nary.page.document import Element
from scrapy_nary.page.text import collapse, text_of

XSL = "http://www.w3.org/1999/XSL/Transform"


class Stylesheet:
    """Each of its ``xsl:param`` that is named like a variable gets that variable's text."""

    def __init__(self, path: Path, names: Names) -> None:
        self.path = path
        root = read_xml(path)
        for element in root.iter(f"{{{XSL}}}include", f"{{{XSL}}}import"):
            raise StepError(
                f"{path}:{element.sourceline}: a stylesheet may not read other files; copy their templates in"
            )
        declared = (element.get("name", "") for element in root.iterchildren(f"{{{XSL}}}param"))
        self._bound = {name: resolve(name, names) for name in declared if name.partition(".")[0] in names}
        self.references = tuple(self._bound.values())
        self._gives_text = root.find(f"{{{XSL}}}output[@method='text']") is not None
        for output in root.findall(f"{{{XSL}}}output"):
            root.remove(output)
        settings = {"method": "text" if self._gives_text else "xml", "omit-xml-declaration": "yes"}
        if root.tag.startswith(f"{{{XSL}}}"):
            etree.SubElement(root, f"{{{XSL}}}output", settings, encoding="utf-8")
        # lxml's own regexp functions have no time limit.
        timed = {key: function for key, function in EXTENSIONS.items() if key[0] == NAMESPACES["re"]}
        try:
            self._transform = etree.XSLT(
                root, extensions=timed, regexp=False, access_control=etree.XSLTAccessControl.DENY_ALL
            )
        except etree.XSLTError as error:
            raise StepError(f"{path}: bad stylesheet: {error}") from error

    def evaluate(self, node: Element, values: Values) -> list[str]:
        """The text of each top element of the result, or else the result's text."""
        given = {
            name: etree.XSLT.strparam(xml_text(as_text(values.lookup_revealed(reference))))
            for name, reference in self._bound.items()
        }
        try:
            result = self._transform(etree.ElementTree(clean_copy(node)), **given)
        except etree.XSLTError as error:
            raise StepError(f"{self.path}: the stylesheet failed: {collapse(str(error))}") from error
        if self._gives_text:
            return [collapse(str(result))]
        # lxml has no tree for a result with text at its top, so the result is written out and read again.
        whole = etree.fromstring(f"<result>{result}</result>", etree.XMLParser(recover=True, huge_tree=True))
        if whole.xpath("text()[normalize-space()]"):
            return [text_of(whole)]
        return [text_of(element) for element in whole.iterchildren(etree.Element)]

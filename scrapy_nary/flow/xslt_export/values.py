"""Value steps as XSLT instructions."""

from lxml import etree

from scrapy_nary.flow import nodes
from scrapy_nary.flow.expressions.template import Template
from scrapy_nary.flow.expressions.xpath import XPath
from scrapy_nary.flow.expressions.xslt import XSL
from scrapy_nary.flow.xslt_export.expressions import NOT_BLANK, Translator, inexpressible, kind_of
from scrapy_nary.page.document import Element


def xsl(parent: Element, tag: str, **attributes: str) -> Element:
    return etree.SubElement(parent, f"{{{XSL}}}{tag}", attributes)


def declare(parent: Element, name: str, write: Translator) -> None:
    """Declare a variable with the value of the step: text, a number, a boolean, or `<value>` elements."""
    step = write.step
    assert isinstance(step, nodes.Value)
    if not isinstance(step.reader, XPath | Template):
        raise inexpressible(step, "only <xpath>, <css> and <text> can")
    if step.conversion or step.source:
        raise inexpressible(step, "it has type=" if step.conversion else "it has source=")
    if step.read:
        raise inexpressible(step, "it has read=")
    if step.all:
        _declare_list(parent, name, step, write)
        return
    select = _select(parent, f"{name}.found", step, write)
    if step.default:
        select = f"concat({select}, substring({write.template(step.default)}, 1 div (string({select}) = '')))"
    xsl(parent, "variable", name=name, select=select)


def _select(parent: Element, scratch: str, step: nodes.Value, write: Translator) -> str:
    """An expression for the value. ``substring(text, 1 div test)`` is the text if the test holds."""
    reader = step.reader
    if isinstance(reader, Template):
        uses = [f"string({write.variable(reference)})" for reference in reader.references]
        if uses and len(reader.parts) > 1:
            return f"substring({write.template(reader)}, 1 div boolean({' or '.join(uses)}))"
        return write.template(reader)
    assert isinstance(reader, XPath)
    kind, select = kind_of(reader), write.xpath(reader)
    if kind is str:
        return f"normalize-space(translate({select}, $nary.spaces, $nary.plain))"
    if kind is float:
        return f"substring({select}, 1 div (({select}) * 0 = 0))"  # Nothing for NaN.
    if kind is bool:
        return select
    holder = xsl(parent, "variable", name=scratch)
    if step.join is None:
        xsl(xsl(holder, "for-each", select=f"({select}){NOT_BLANK}[1]"), "call-template", name="text")
        return f"string(${scratch})"
    separator = write.template(step.join)
    xsl(_each_text(holder, select), "value-of", select=f"concat({separator}, $nary.one)")
    return f"substring(${scratch}, string-length({separator}) + 1)"


def _declare_list(parent: Element, name: str, step: nodes.Value, write: Translator) -> None:
    if not isinstance(step.reader, XPath) or kind_of(step.reader) is not list or step.default:
        raise inexpressible(step, "with all=, it must select nodes and have no default")
    each = _each_text(xsl(parent, "variable", name=name), write.xpath(step.reader))
    xsl(etree.SubElement(each, "value"), "value-of", select="$nary.one")


def _each_text(parent: Element, select: str) -> Element:
    """The place for what is done with the text of each match that has some, which is ``$nary.one``."""
    loop = xsl(parent, "for-each", select=select)
    xsl(xsl(loop, "variable", name="nary.one"), "call-template", name="text")
    return xsl(loop, "if", test="string($nary.one)")

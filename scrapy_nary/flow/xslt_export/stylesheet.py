"""The stylesheet as a whole: the steps that lead to the flow's items, on the page that holds them."""

import re
from importlib.resources import files
from itertools import count

from lxml import etree

from scrapy_nary.errors import FlowError
from scrapy_nary.flow import nodes
from scrapy_nary.flow.analysis import needs_of
from scrapy_nary.flow.expressions.template import Template
from scrapy_nary.flow.expressions.xpath import XPath
from scrapy_nary.flow.expressions.xslt import XSL
from scrapy_nary.flow.xslt_export.expressions import (
    NOT_BLANK,
    Translator,
    Variables,
    inexpressible,
    kind_of,
    literal,
)
from scrapy_nary.flow.xslt_export.values import declare, xsl
from scrapy_nary.page.document import Element
from scrapy_nary.page.text import BLOCK_TAGS, CODE_TAGS
from scrapy_nary.tables.exporters import xml_names

_SPACES = "".join(space for space in map(chr, range(0x80, 0x3001)) if space.isspace())


def to_stylesheet(flow: nodes.Flow) -> bytes:
    """Raises FlowError, naming the step, if XSLT 1.0 could not give the same rows."""
    frame = files("scrapy_nary.flow.xslt_export").joinpath("frame.xsl").read_bytes()
    root = etree.fromstring(frame)
    variables = _globals(root, flow)
    _Writer(flow).steps(root.find(f".//Items/{{{XSL}}}for-each"), flow, variables, on_page=False)
    etree.indent(root)
    return etree.tostring(root, encoding="utf-8", xml_declaration=True) + b"\n"


def _globals(root: Element, flow: nodes.Flow) -> Variables:
    """Declare the flow's params and our own constants, before the templates."""
    templates = root[1:]
    variables: dict[str, str | FlowError] = {}
    for param in flow.params:
        if param.secret or param.conversion:
            reason = "it is secret" if param.secret else "it has type="
            variables[param.name] = FlowError(
                f'{param.place}: <param name="{param.name}"> cannot be written in XSLT 1.0: {reason}'
            )
        else:
            name = xml_names((param.name,))[0]
            xsl(root, "param", name=name, select=literal(param.text or ""))
            variables[param.name] = f"${name}"
    constants = {
        "spaces": _SPACES,
        "plain": " " * len(_SPACES),
        "blocks": f" {' '.join(sorted(BLOCK_TAGS))} ",
        "code": f" {' '.join(sorted(CODE_TAGS))} ",
    }
    for name, text in constants.items():
        xsl(root, "variable", name=f"nary.{name}", select=literal(text))
    root.extend(templates)
    return variables


def _has_items(step: nodes.Step) -> bool:
    return any(isinstance(below, nodes.Row) for below in step.walk())


class _Writer:
    def __init__(self, flow: nodes.Flow) -> None:
        steps, needs = {it.address: it for it in flow.walk()}, needs_of(flow)
        items = [(it, steps[needs[it.address].template]) for it in flow.walk() if isinstance(it, nodes.Item)]
        if not items:
            raise FlowError(f"{flow.place}: the flow has no <item>, so there is nothing to write as XSLT")
        first, self._page = items[0]
        for item, page in items:
            if page is not self._page:
                raise inexpressible(
                    item,
                    f"its page, from <{page.tag}> at {page.place}, is not that of the item at {first.place}",
                )
        self._columns = flow.columns
        self._member_columns: dict[nodes.NestedItem, tuple[str, ...]] = {}
        self._numbers = count(1)

    def steps(self, out: Element, parent: nodes.Step, variables: Variables, *, on_page: bool) -> None:
        """Steps on the way to the items' page are passed through: a saved page is past them."""
        on_page = on_page or parent is self._page
        for step in parent.children:
            if isinstance(step, nodes.Value):
                variables = {**variables, step.name: self._variable(out, step, variables, on_page)}
            elif isinstance(step, nodes.Item):
                self._row(etree.SubElement(out, "Item"), step, variables, self._columns)
                xsl(out, "text").text = "\n"
            elif isinstance(step, nodes.NestedItem):
                self._row(etree.SubElement(out, "value"), step, variables, self._member_columns[step])
            elif not _has_items(step):
                continue
            elif on_page and isinstance(step, nodes.ForEach):
                self._for_each(out, step, variables)
            elif on_page and isinstance(step, nodes.Choose | nodes.Branch):
                self._choose(out, step, variables)
            elif isinstance(step, nodes.ForEach) and step.alias:
                fault = inexpressible(step, f"{step.alias!r} is not on the page of the item that uses it")
                self.steps(out, step, {**variables, step.alias: fault}, on_page=False)
            else:
                self.steps(out, step, variables, on_page=on_page)

    def _name(self, name: str) -> str:
        """XSLT lets no variable hide another, so each gets a number."""
        return f"{re.sub('[^A-Za-z0-9]', '_', name).lstrip('0123456789') or 'value'}.{next(self._numbers)}"

    def _variable(
        self, out: Element, step: nodes.Value, variables: Variables, on_page: bool
    ) -> str | FlowError:
        """A variable that cannot be expressed is an error only if an item comes to use it."""
        if step.all:
            return inexpressible(step, "a list can be a column, but not a variable")
        if step.reads_page and not on_page:
            return inexpressible(step, "it is not on the page of the item that uses it")
        name, draft = self._name(step.name), etree.Element("draft")
        try:
            declare(draft, name, Translator(step, variables))
        except FlowError as error:
            return error
        out.extend(draft)
        return f"${name}"

    def _for_each(self, out: Element, step: nodes.Loop, variables: Variables) -> None:
        over = step.over
        if isinstance(over, Template) and not over.references:
            for word in filter(None, map(str.strip, "".join(map(str, over.parts)).split(","))):
                self.steps(out, step, {**variables, step.alias or "": literal(word)}, on_page=True)
            return
        if not isinstance(over, XPath) or step.source or kind_of(over) is not list:
            raise inexpressible(
                step, "only a loop over the nodes of xpath= or css=, or over fixed values=, can"
            )
        loop = xsl(out, "for-each", select=f"({Translator(step, variables).xpath(over)}){NOT_BLANK}")
        if step.alias:
            name = self._name(step.alias)
            link = "self::*[contains(' a area link ', concat(' ', local-name(), ' '))]/@href"
            held = xsl(loop, "variable", name=f"{name}.found")
            xsl(xsl(held, "for-each", select=f"({link} | .)[last()]"), "call-template", name="text")
            xsl(loop, "variable", name=name, select=f"string(${name}.found)")
            variables = {**variables, step.alias: f"${name}"}
        self.steps(loop, step, variables, on_page=True)

    def _choose(self, out: Element, step: nodes.Choose | nodes.Branch, variables: Variables) -> None:
        choice = xsl(out, "choose")
        for branch in step.children if isinstance(step, nodes.Choose) else [step]:
            assert isinstance(branch, nodes.Branch)
            if branch.condition is None:
                holder = xsl(choice, "otherwise")
            elif branch.condition.xpath is None:
                raise inexpressible(branch, "its condition is JMESPath")
            else:
                holder = xsl(choice, "when", test=Translator(branch, variables).xpath(branch.condition.xpath))
            self.steps(holder, branch, variables, on_page=True)

    def _row(self, out: Element, step: nodes.Row, variables: Variables, columns: tuple[str, ...]) -> None:
        """Write an element for each of `columns`."""
        if isinstance(step, nodes.Extract) or step.outer:
            raise inexpressible(step, "it takes columns from a wrapper or from another row")
        cells = {}
        for child in step.children:
            if isinstance(child, nodes.Column):
                self._column(out, name := self._name(child.name), child, variables)
                cells[child.name] = f"${name}"
                if child.binds:
                    fault = inexpressible(child, "a list or an object can be a column, but not a variable")
                    is_plain = isinstance(child, nodes.Value) and not child.all
                    variables = {**variables, child.name: f"${name}" if is_plain else fault}
            elif isinstance(child, nodes.File) and child.name:
                raise inexpressible(child, "a stylesheet downloads nothing")
        for column, tag in zip(columns, xml_names(columns), strict=True):
            cell = etree.SubElement(out, tag)
            if tag != column:
                cell.set("name", column.replace("{", "{{").replace("}", "}}"))
            if column in cells:
                xsl(cell, "copy-of", select=cells[column])

    def _column(self, out: Element, name: str, step: nodes.Column, variables: Variables) -> None:
        if isinstance(step, nodes.Value):
            declare(out, name, Translator(step, variables))
        elif isinstance(step, nodes.NestedItem):
            self._row(xsl(out, "variable", name=name), step, variables, step.columns)
        else:
            self._member_columns.update(dict.fromkeys(step.items, step.columns))
            self._for_each(xsl(out, "variable", name=name), step, variables)

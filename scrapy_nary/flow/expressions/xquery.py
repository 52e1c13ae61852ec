"""XQuery 3.1 on Saxon, cut off from files, the network and the environment."""

import re
from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from functools import cache, lru_cache
from typing import Any

from lxml import etree

from scrapy_nary.excerpts import excerpt
from scrapy_nary.flow.errors import StepError
from scrapy_nary.flow.expressions.variables import Names, Reference, Values, as_text, resolve
from scrapy_nary.flow.web.xhtml import clean_copy, xml_text
from scrapy_nary.page.document import Element
from scrapy_nary.page.text import collapse, text_of

_VARIABLE = re.compile(
    r"""\$(?P<name>[^\W\d][\w.-]*)|\bvar\(\s*(['"])(?P<quoted>.*?)\2\s*\)|\(:.*?:\)""", re.DOTALL
)
# XQuery wants these before any variable is declared.
_PROLOG = re.compile(
    r"""(?:\s*(?:\(:.*?:\)|(?:xquery\s+(?:version|encoding)|import\s|declare\s+(?!variable|function|option|context|%))
    (?:"[^"]*"|'[^']*'|[^;"'])*;))*""",
    re.VERBOSE | re.DOTALL,
)
_NUMBERS = ("decimal", "double", "float", "integer", "int", "long")


class XQuery:
    def __init__(self, source: str, names: Names) -> None:
        self.source = source
        self._bound: dict[str, Reference] = {}
        body = _VARIABLE.sub(lambda match: self._bind(match, names), source)
        end = match.end() if (match := _PROLOG.match(body)) else 0
        declared = "".join(
            f"declare variable ${name} external; " for name in self._bound if not _is_declared(name, source)
        )
        self._text = f"{body[:end]} {declared}{body[end:]}"
        self.references = tuple(self._bound.values())
        # Saxon compiles a query only to run it, so it gets a context of the wrong type, which ends the run
        # at its start. The codes tell a fault of the text; XQST0099 is for a second declared context.
        unrunnable = f"{body[:end]} declare context item as element() external; {declared}{body[end:]}"
        blank = _saxon().parse_xml(xml_text="<none/>")
        try:
            self._run(unrunnable, blank, dict.fromkeys(self._bound))
        except StepError as error:
            if re.search(r"\b(?:XPST|XQST(?!0099))\d", str(error)):
                raise

    def _bind(self, match: re.Match[str], names: Names) -> str:
        name = match["name"]
        if match["quoted"] is not None:
            name = f"nary-{len(self._bound)}"
            self._bound[name] = resolve(match["quoted"], names)
            return f"${name}"
        if name and name.partition(".")[0] in names:
            is_local = re.search(rf"\${re.escape(name)}\s*(?::=|(?:in|at|as)\s)", self.source)
            if not is_local or names[name.partition(".")[0]].kind == "value":
                self._bound[name] = resolve(name, names)
        return match[0]

    def evaluate(self, node: Element | None, values: Values) -> list[Any]:
        bound = {name: values.lookup_revealed(reference) for name, reference in self._bound.items()}
        context = _saxon().parse_xml(xml_text="<none/>") if node is None else _twin(node)
        return self._run(self._text, context, bound)

    def _run(self, text: str, context: Any, bound: dict[str, Any]) -> list[Any]:
        from saxonche import PySaxonApiError

        query = _saxon().new_xquery_processor()
        query.set_context(xdm_item=context)
        for name, value in bound.items():
            query.set_parameter(name, _to_xdm(value))
        try:
            result = query.run_query_to_value(query_text=text, encoding="UTF-8")
        except PySaxonApiError as error:
            reason = collapse(str(error).strip().partition("\n")[2] or str(error))
            raise StepError(f"bad XQuery: {excerpt(reason, 300)}") from error
        return list(_from_xdm(result))


def _is_declared(name: str, source: str) -> bool:
    return bool(re.search(rf"declare\s+variable\s+\${re.escape(name)}(?![\w.-])", source))


@cache
def _saxon() -> Any:
    try:
        from saxonche import PySaxonProcessor
    except ImportError as error:
        raise StepError('<xquery> needs Saxon; install it with: pip install "scrapy-nary[xquery]"') from error
    saxon = PySaxonProcessor(license=False)
    # No URL has this scheme. Some versions read an empty list as no limit.
    saxon.set_configuration_property("http://saxon.sf.net/feature/allowedProtocols", "none")
    saxon.set_configuration_property("http://saxon.sf.net/feature/allow-external-functions", "false")
    # Saxon parses only our own copy of a page, which is within our limits and declares no entities.
    for limit in (
        "maxElementDepth",
        "elementAttributeLimit",
        "maxGeneralEntitySizeLimit",
        "totalEntitySizeLimit",
    ):
        saxon.set_configuration_property(
            f"http://saxon.sf.net/feature/parserProperty?uri=jdk.xml.{limit}", "0"
        )
    return saxon


@lru_cache(maxsize=1)
def _twins(root: Element) -> dict[Element, Any]:
    """Saxon's copy of the page is made once, and filled in as far as contexts ask for it."""
    from saxonche import PySaxonApiError

    text = etree.tostring(clean_copy(root), encoding="unicode")
    try:
        return {root: _saxon().parse_xml(xml_text=text, encoding="UTF-8")}
    except PySaxonApiError as error:
        raise StepError(f"XQuery cannot read the page: {excerpt(collapse(str(error)), 300)}") from error


def _twin(node: Element) -> Any:
    path: list[Element] = [node, *node.iterancestors()][::-1]
    root = path[0]
    twins = _twins(root)
    for element in path:
        if element not in twins:
            parent = element.getparent()
            above = _elements(twins[root])[0] if parent is root else twins[parent]
            twins.update(zip(parent.iterchildren(etree.Element), _elements(above), strict=True))
    return twins[node]


def _elements(parent: Any) -> list[Any]:
    return [child for child in parent.children if child.node_kind_str == "element"]


def _to_xdm(value: Any) -> Any:
    from saxonche import PyXdmValue

    saxon = _saxon()
    if value is None:
        return saxon.empty_sequence()
    if isinstance(value, list):
        sequence = PyXdmValue()
        for member in filter(lambda member: member is not None, value):
            sequence.add_xdm_item(_to_xdm(as_text(member) if isinstance(member, list) else member))
        return sequence
    kinds = {
        bool: "boolean",
        int: "integer",
        Decimal: "decimal",
        float: "double",
        date: "date",
        datetime: "dateTime",
    }
    # Untyped text compares with a number as a number, as the page's own text does.
    return saxon.make_atomic_value(kinds.get(type(value), "untypedAtomic"), xml_text(as_text(value)), "UTF-8")


def _from_xdm(result: Any) -> Iterator[Any]:
    for item in result or ():
        if item.is_node and item.get_node_value().node_kind_str in ("element", "document"):
            yield text_of(etree.fromstring(f"<result>{item}</result>", etree.XMLParser(huge_tree=True)))
        elif item.is_node:
            yield collapse(item.string_value)
        elif not item.is_atomic:
            yield str(item)
        else:
            kind, text = item.get_atomic_value().primitive_type_name.rpartition("}")[2], item.string_value
            if kind not in _NUMBERS:
                yield text == "true" if kind == "boolean" else collapse(text)
            elif (number := Decimal(text)).is_finite():
                yield int(number) if number == int(number) else number

"""XPath and CSS, checked and compiled once."""

import re
from dataclasses import replace
from functools import cached_property
from typing import Any

from cssselect import SelectorError
from lxml import etree
from parsel.csstranslator import GenericTranslator, HTMLTranslator

from scrapy_nary.errors import suggestion
from scrapy_nary.flow.errors import StepError, shown
from scrapy_nary.flow.expressions import xpath_syntax as syntax
from scrapy_nary.flow.expressions.regexp import Pattern
from scrapy_nary.flow.expressions.variables import Names, Reference, Values, resolve
from scrapy_nary.flow.expressions.xpath_functions import ADDED, EXTENSIONS, NAMESPACES, STANDARD, to_xpath
from scrapy_nary.flow.expressions.xpath_syntax import Token
from scrapy_nary.page.document import Element

# An element, or the text of a text node or attribute (lxml's strings know their place in the tree).
Node = Element | str

_NO_PAGE = etree.Element("none")
_DATE_LITERAL = re.compile(r"""['"]\d{4}-\d\d-\d\d""")
_FUNCTIONS = STANDARD | ADDED
_NO_POSITION = (
    "; position() and last() work only inside [...]; for a rank, use count(preceding-sibling::*) + 1"
)


class XPath:
    def __init__(self, source: str, names: Names) -> None:
        self.source = source
        self.tokens = list(syntax.fold_var_calls(syntax.tokenize(source)))
        self._check_syntax()
        self._check_names()
        used = dict.fromkeys(token.text for token in self.tokens if token.kind == "variable")
        self.variables: dict[str, Reference] = {text: resolve(text[1:], names) for text in used}
        self.references = tuple(self.variables.values())
        self.reads_page = any(
            t.reads_context or t.starts == "absolute" or (t.kind, t.text) == ("function", "id")
            for t in self.tokens
        )
        self._bound = {f"v{number}": reference for number, reference in enumerate(self.references)}
        self._with_lead: dict[str, etree.XPath] = {}
        self._plain = self._compile(smart_strings=False)
        self._call(self._plain, _NO_PAGE, {name: [] for name in self._bound})

    @property
    def ignores_context(self) -> bool:
        """Whether it gives the same result wherever on the page it starts."""
        return (
            self.reads_page and not self.references and not any(token.reads_context for token in self.tokens)
        )

    @property
    def compares_dates(self) -> bool:
        """Whether it plainly does. A variable may hold a date too."""
        return any(t.text in syntax.ORDERINGS for t in self.tokens) and any(map(_is_date, self.tokens))

    def evaluate(self, node: Node | None, values: Values, *, placed: bool = False) -> Any:
        """A list of nodes, or a string, number or boolean. `placed` strings can be a context in turn."""
        bound = (
            {name: to_xpath(values.lookup_revealed(reference)) for name, reference in self._bound.items()}
            if self._bound
            else {}
        )
        if isinstance(node, str):
            return self._from_leaf(node, bound)
        return self._call(self._placed if placed else self._plain, _NO_PAGE if node is None else node, bound)

    def _call(self, compiled: etree.XPath, node: Element, bound: dict[str, Any]) -> Any:
        try:
            return compiled(node, **bound)
        except etree.XPathError as error:
            hint = _NO_POSITION if "Invalid context" in str(error) else ""
            raise StepError(f"bad XPath {shown(self.source)}: {error}{hint}") from error

    @cached_property
    def _placed(self) -> etree.XPath:
        return self._compile(smart_strings=True)

    def _from_leaf(self, leaf: Any, bound: dict[str, Any]) -> Any:
        """lxml starts only at elements, so each path first steps to the leaf from the node that owns it."""
        owner = leaf.getparent() if hasattr(leaf, "getparent") else None
        if owner is None:
            owner, lead = etree.Element("text"), "text()"
            owner.text = to_xpath(leaf)
        elif leaf.is_attribute:
            lead, bound = "@*[name() = $name]", {**bound, "name": leaf.attrname}
        elif leaf.is_tail:  # Its owner may be a comment.
            lead, bound, owner = (
                "$owner/following-sibling::text()[1]",
                {**bound, "owner": owner},
                owner.getparent(),
            )
        else:
            lead = "text()[1]"
        if lead not in self._with_lead:
            self._with_lead[lead] = self._compile(smart_strings=True, lead=f"{lead}/")
        return self._call(self._with_lead[lead], owner, bound)

    def _compile(self, *, smart_strings: bool, lead: str = "") -> etree.XPath:
        names = dict(zip(self.variables, self._bound, strict=True))
        tokens = [
            replace(token, text=f"${names[token.text]}" if token.kind == "variable" else token.text)
            for token in self.tokens
        ]
        tokens = [replace(t, text=lead + t.text) if t.starts_at_context else t for t in tokens]
        text = syntax.written(_with_date_orderings(tokens))
        extended = "nary-ordered" in text or any(t.kind == "function" and t.text in ADDED for t in tokens)
        options = {"extensions": EXTENSIONS, "namespaces": NAMESPACES} if extended else {}
        try:
            return etree.XPath(text, regexp=False, smart_strings=smart_strings, **options)
        except (etree.XPathError, ValueError) as error:
            raise StepError(f"bad XPath {shown(self.source)}: {error}") from error

    def _check_syntax(self) -> None:
        texts = [token.text for token in self.tokens]
        try:
            etree.XPath(
                syntax.written(replace(t, text="$v") if t.kind == "variable" else t for t in self.tokens)
            )
            if texts.count("(") != texts.count(")"):
                raise ValueError("a bracket is not closed")
        except (etree.XPathError, ValueError) as error:
            hint = "; in XPath a variable is written $name, not ${name}" if "$" in texts else ""
            raise StepError(f"bad XPath {shown(self.source)}: {error}{hint}") from error

    def _check_names(self) -> None:
        for index, token in enumerate(self.tokens):
            if token.kind == "function":
                self._check_call(index)
            elif token.kind == "name" and ":" in token.text:
                raise StepError(
                    f"bad XPath {shown(self.source)}: pages are queried without namespace prefixes; "
                    f"write {token.text.partition(':')[2]!r} for {token.text!r}"
                )

    def _check_call(self, index: int) -> None:
        name = self.tokens[index].text
        if name not in _FUNCTIONS:
            raise StepError(
                f"bad XPath {shown(self.source)}: unknown function {name}(); {suggestion(name, _FUNCTIONS)}"
            )
        fewest, most = _FUNCTIONS[name]
        if not fewest <= (count := syntax.argument_count(self.tokens, index)) <= most:
            wanted = f"at least {fewest}" if count < fewest else f"at most {most}"
            raise StepError(f"bad XPath {shown(self.source)}: {name}() takes {wanted} arguments, not {count}")
        if name == "re:test":
            pattern = self.tokens[syntax.operand_end(self.tokens, index + 1, 1) + 2]
            if pattern.kind == "literal":
                Pattern(pattern.text[1:-1])


class Css(XPath):
    """A CSS selector. HTML names have no case and XML names do, so it is translated for each."""

    def __init__(self, source: str) -> None:
        try:
            for_html, for_xml = (kind().css_to_xpath(source) for kind in (HTMLTranslator, GenericTranslator))
        except (SelectorError, RecursionError, ValueError) as error:
            hint = "; for an XPath, use xpath" if source.startswith(("/", "./")) else ""
            raise StepError(f"bad CSS selector {shown(source)}: {error}{hint}") from error
        super().__init__(for_html, {})
        self.source = source
        self.for_xml = XPath(for_xml, {})


def _is_date(token: Token) -> bool:
    return token.text == "datetime" or bool(_DATE_LITERAL.match(token.text))


def _with_date_orderings(tokens: list[Token]) -> list[Token]:
    """Send each ``<`` or ``>`` that may meet a date to a function that can compare dates."""
    result = list(tokens)
    for index, token in enumerate(tokens):
        if token.text not in syntax.ORDERINGS:
            continue
        first, last = syntax.operand_end(tokens, index, -1), syntax.operand_end(tokens, index, 1)
        neighbours = tokens[max(first - 1, 0) : first] + tokens[last + 1 : last + 2]
        operands = tokens[first : last + 1]
        if any(other.text in syntax.ORDERINGS for other in neighbours) or not any(
            other.kind == "variable" or _is_date(other) for other in operands
        ):
            continue
        result[first] = replace(result[first], text=f" nary-ordered({result[first].text}")
        result[index] = replace(token, text=",")
        result[last] = replace(result[last], text=f"{result[last].text}, '{token.text}') ")
    return result

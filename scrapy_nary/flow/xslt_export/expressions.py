"""A flow's expressions in plain XPath 1.0, for a saved page whose elements are in a namespace."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from scrapy_nary.errors import FlowError
from scrapy_nary.flow import nodes
from scrapy_nary.flow.expressions import xpath_syntax as syntax
from scrapy_nary.flow.expressions.template import Template
from scrapy_nary.flow.expressions.variables import Reference
from scrapy_nary.flow.expressions.xpath import Css, XPath
from scrapy_nary.flow.expressions.xpath_functions import ADDED
from scrapy_nary.flow.params import Arguments

# What each variable is called in the stylesheet, or the error that a use of it is.
Variables = Mapping[str, str | FlowError]

NOT_BLANK = "[self::* or . = '' or normalize-space(translate(., $nary.spaces, $nary.plain))]"


def inexpressible(step: nodes.Step, what: str) -> FlowError:
    name = f' name="{step.name}"' if isinstance(step, nodes.Column) and step.name else ""
    return FlowError(f"{step.place}: <{step.tag}{name}> cannot be written in XSLT 1.0: {what}")


def literal(text: str) -> str:
    if "'" not in text or '"' not in text:
        return f'"{text}"' if "'" in text else f"'{text}'"
    return "concat('" + text.replace("'", """', "'", '""") + "')"


def kind_of(xpath: XPath) -> type:
    """list, str, float or bool. In XPath 1.0 that does not depend on the page."""
    return type(xpath.evaluate(None, Arguments()))


@dataclass(frozen=True)
class Translator:
    step: nodes.Step
    variables: Variables

    def variable(self, reference: Reference) -> str:
        found = self.variables.get(reference.name)
        if isinstance(found, FlowError):
            raise found
        if found is None or reference.field is not None:
            raise inexpressible(self.step, f"a saved page does not hold {reference}")
        return found

    def template(self, template: Template) -> str:
        parts = [literal(p) if isinstance(p, str) else self.variable(p.reference) for p in template.parts]
        return f"concat({', '.join(parts)})" if len(parts) > 1 else parts[0] if parts else "''"

    def xpath(self, xpath: XPath) -> str:
        if xpath.compares_dates:
            raise inexpressible(self.step, "it compares dates")
        text = syntax.written(self._token(xpath, index) for index in range(len(xpath.tokens)))
        if isinstance(xpath, Css) and (for_xml := self.xpath(xpath.for_xml)) != text:
            return f"{text} | {for_xml}"
        return text

    def _token(self, xpath: XPath, index: int) -> syntax.Token:
        token = xpath.tokens[index]
        before = [other.text for other in xpath.tokens[max(index - 2, 0) : index]]
        after = xpath.tokens[index + 1 : index + 4]
        if token.kind == "variable":
            return replace(token, text=self.variable(xpath.variables[token.text]))
        if (
            token.text == "has-class"
            and [t.kind for t in after] == ["sign", "literal", "sign"]
            and after[2].text == ")"
        ):
            return replace(token, text="contains(concat(' ', normalize-space(@class), ' '), concat")
        if token.kind == "literal" and before == ["has-class", "("] and after[0].text == ")":
            return replace(token, text=f"' ', {token.text}, ' ')")
        if token.kind == "function" and token.text in (*ADDED, "id"):
            raise inexpressible(self.step, f"it calls {token.text}()")
        if (
            token.kind == "name"
            and token.text != "*"
            and before[-1:] != ["@"]
            and before != ["attribute", "::"]
        ):
            return replace(token, text=f"*[local-name() = '{token.text}']")
        return token

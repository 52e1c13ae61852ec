"""A condition or selection that is XPath on a page and JMESPath on JSON."""

from dataclasses import dataclass

from scrapy_nary.flow.errors import StepError
from scrapy_nary.flow.expressions.jmespath import JmesPath
from scrapy_nary.flow.expressions.variables import Names, Reference
from scrapy_nary.flow.expressions.xpath import XPath


@dataclass(frozen=True, slots=True)
class Query:
    """Which language is meant is known only from the response. `fault` says why it is not the other one."""

    source: str
    xpath: XPath | None
    jmespath: JmesPath | None
    fault: str = ""

    @classmethod
    def parse(cls, source: str, names: Names) -> "Query":
        try:
            jmespath, not_jmespath = JmesPath(source), ""
        except StepError as error:
            jmespath, not_jmespath = None, str(error)
        try:
            return cls(source, XPath(source, names), jmespath, not_jmespath)
        except StepError as error:
            if jmespath is not None:
                return cls(source, None, jmespath, str(error))
            if any(sign in source for sign in ("`", "==", "[?", "&&", "||")) and "/" not in source:
                raise StepError(f"{error}; on JSON, {not_jmespath}") from error
            raise

    @property
    def references(self) -> tuple[Reference, ...]:
        return self.xpath.references if self.xpath else ()

    @property
    def reads_page(self) -> bool:
        return self.xpath is None or self.xpath.reads_page

"""Reading value steps."""

import re
from collections.abc import Callable
from dataclasses import replace

from scrapy_nary.flow import nodes
from scrapy_nary.flow.errors import StepError
from scrapy_nary.flow.expressions.jmespath import JmesPath
from scrapy_nary.flow.expressions.regexp import Pattern
from scrapy_nary.flow.expressions.template import Template
from scrapy_nary.flow.expressions.variables import Variable
from scrapy_nary.flow.expressions.xpath import Css, XPath
from scrapy_nary.flow.expressions.xquery import XQuery
from scrapy_nary.flow.expressions.xslt import Stylesheet
from scrapy_nary.flow.parser import attributes
from scrapy_nary.flow.parser.context import Context, is_variable_name
from scrapy_nary.flow.types.conversion import Conversion
from scrapy_nary.flow.types.dates import checked_pattern
from scrapy_nary.flow.types.locales import checked_locale
from scrapy_nary.flow.types.numbers import decimal_mark
from scrapy_nary.flow.web.response import PageInfo

VALUE_TAGS = ("text", "xpath", "css", "regexp", "jmespath", "xquery", "xslt")


def read_value(here: Context, *, is_column: bool = False) -> nodes.Value:
    name = here.element.get("name", "").strip() if is_column else here.variable_name("name") or ""
    if here.has("join") and here.has("all"):
        raise StepError("join= makes one text and all= makes a list; keep one of them")
    source = here.query("source")
    reader = _reader(replace(here, in_record=False) if source else here)
    if source or isinstance(reader, XPath):
        reads_page = (source or reader).reads_page  # type: ignore[union-attr]
    else:
        reads_page = not isinstance(reader, Template) and (here.has_page or not isinstance(reader, XQuery))
    return nodes.Value(
        **here.common,
        name=name,
        binds=not is_column or (is_variable_name(name) and name not in here.names),
        reader=reader,
        source=source,
        replace=_replacement(here, reader) if isinstance(reader, Pattern) else None,
        join=here.template("join"),
        all=bool(here.fixed("all", attributes.switch)),
        conversion=(conversion := read_conversion(here)),
        default=_default(here, conversion),
        reads_page=reads_page,
    )


def variable_of(step: nodes.Step | None) -> Variable:
    """A step that had a fault may be anything, so that its uses are not faults too."""
    if not isinstance(step, nodes.Value) or (step.tag == "jmespath" and not step.conversion) or step.all:
        return Variable("json")
    parts = [step.reader, step.source, step.replace, step.join, step.default]
    own = not step.reads_page and all(ref.own for part in parts if part for ref in part.references)
    return Variable("json" if step.tag == "text" and not step.conversion and not own else "value", own=own)


def _reader(here: Context) -> Template | XPath | Pattern | JmesPath | XQuery | Stylesheet | None:
    tag, text = here.element.tag, here.content
    if tag == "text":
        return Template.parse(text, here.names)
    if tag == "xslt":
        path = here.file("href")
        return Stylesheet(path, here.names) if path else None
    if not text or (tag != "regexp" and text.isspace()):
        raise StepError(f"<{tag}> is empty; write its expression between <{tag}> and </{tag}>")
    if tag == "xpath":
        return here.vetted(XPath(text.strip(), here.names))
    if tag == "xquery":
        return XQuery(text, here.names)
    if re.search(r"\$\{[^\W\d]", text):
        here.warn(f"nothing is substituted into <{tag}>; use <xpath> or a condition, which can read $name")
    return Pattern(text) if tag == "regexp" else Css(text.strip()) if tag == "css" else JmesPath(text)


def _replacement(here: Context, pattern: Pattern) -> Template | None:
    if (template := here.template("replace")) is None:
        return None
    pattern.check_replacement("".join(part if isinstance(part, str) else " " for part in template.parts))
    if re.search(r"\$\d", template.source):
        here.warn(r"in replace=, a group is written \1; $1 stays as it is")
    return template


def read_conversion(here: Context) -> Conversion | None:
    kind = here.fixed(
        "type", lambda text: attributes.one_of(text, ("number", "date", "datetime", "url", "text"))
    )
    if kind in (None, "text", "url"):
        if (kind or not here.has("type")) and (here.has("format") or here.has("locale")):
            raise StepError('format= and locale= need type="number" or type="date"')
        return Conversion(kind) if kind == "url" else None
    check: Callable[[str], str] = (
        (lambda text: decimal_mark(text) and text) if kind == "number" else checked_pattern
    )
    return Conversion(str(kind), here.attribute("format", check), here.attribute("locale", checked_locale))


def _default(here: Context, conversion: Conversion | None) -> Template | None:
    template = here.template("default")
    if template and conversion and conversion.type != "url" and here.known(template):
        arguments, plain = here.state.arguments, Conversion(conversion.type)
        if text := template.text(arguments):
            here.read(
                "default", lambda _: plain.convert(text, arguments, PageInfo(), here.state.now, own=True)
            )
    return template

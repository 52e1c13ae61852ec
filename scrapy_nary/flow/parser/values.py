"""Reading value steps."""

import re
from collections.abc import Callable
from dataclasses import replace

from scrapy_nary.flow import nodes
from scrapy_nary.flow.errors import StepError
from scrapy_nary.flow.expressions.function import Function
from scrapy_nary.flow.expressions.jmespath import JmesPath
from scrapy_nary.flow.expressions.query import Query
from scrapy_nary.flow.expressions.regexp import Pattern
from scrapy_nary.flow.expressions.template import Template
from scrapy_nary.flow.expressions.variables import Variable
from scrapy_nary.flow.expressions.xpath import Css, XPath
from scrapy_nary.flow.expressions.xquery import XQuery
from scrapy_nary.flow.expressions.xslt import Stylesheet
from scrapy_nary.flow.parser import attributes
from scrapy_nary.flow.parser.context import Context
from scrapy_nary.flow.types.conversion import Conversion
from scrapy_nary.flow.types.dates import checked_pattern
from scrapy_nary.flow.types.locales import checked_locale
from scrapy_nary.flow.types.numbers import decimal_mark
from scrapy_nary.flow.web.response import PageInfo

VALUE_TAGS = ("text", "xpath", "css", "regexp", "jmespath", "xquery", "xslt", "call")


def read_value(here: Context, *, is_column: bool = False) -> nodes.Value:
    name = here.element.get("name", "").strip() if is_column else here.variable_name("name") or ""
    if here.has("join") and here.has("all"):
        raise StepError("join= makes one text and all= makes a list; keep one of them")
    source = here.query("source")
    reader = _reader(replace(here, in_record=False) if source else here)
    arguments = _arguments(here, reader) if isinstance(reader, Function) else ()
    if isinstance(reader, Function):
        reads_page = any(argument.reads_page for argument in arguments)
    elif source or isinstance(reader, XPath):
        reads_page = (source or reader).reads_page  # type: ignore[union-attr]
    else:
        reads_page = not isinstance(reader, Template) and (here.has_page or not isinstance(reader, XQuery))
    return nodes.Value(
        **here.common,
        name=name,
        binds=not is_column or here.column_binds(name),
        reader=reader,
        children=arguments,
        source=source,
        read=_read(here, source),
        replace=_replacement(here, reader) if isinstance(reader, Pattern) else None,
        join=here.template("join"),
        all=bool(here.fixed("all", attributes.switch)),
        conversion=(conversion := read_conversion(here)),
        default=_default(here, conversion),
        reads_page=reads_page,
    )


def _arguments(here: Context, function: Function) -> tuple[nodes.Value, ...]:
    names = [element.get("name").strip() for element in here.element]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise StepError(f'<call> has the argument {twice!r} twice; for a list, give it once with all="true"')
    arguments = []
    for element in here.element:
        with (argument := here.at(element)).noting_faults():
            arguments.append(read_value(argument, is_column=True))
    function.check_arguments(names)
    return tuple(arguments)


def _read(here: Context, source: Query | None) -> str | None:
    """A regexp keeps the white space of a variable that was read with it."""
    if here.element.tag == "regexp":
        return "raw" if source and any(here.names[use.name].is_raw for use in source.references) else None
    read = here.fixed("read", lambda text: attributes.one_of(text, ("text", "raw", "html")))
    if read == "html" and here.element.get("type", "text").lower() != "text":
        raise StepError('read="html" gives markup, which type= cannot convert; keep one of them')
    if read == "html" and re.search(r"(?:::text|::attr\(.*\)|/text\(\)|/@[\w-]+)\s*$", here.content):
        raise StepError('read="html" gives the markup inside an element; select the element itself')
    return None if read == "text" else read


def variable_of(step: nodes.Step | None) -> Variable:
    """A step that had a fault may be anything, so that its uses are not faults too."""
    if not isinstance(step, nodes.Value):
        return Variable("json")
    if step.all or (step.tag in ("jmespath", "call") and not step.conversion):
        return Variable("json", is_raw=step.read is not None or step.tag == "call")
    parts = [step.reader, step.source, step.replace, step.join, step.default]
    own = (
        not step.reads_page
        and step.tag != "call"
        and all(ref.own for part in parts if part for ref in part.references)
    )
    is_json = step.tag == "text" and not step.conversion and not own
    return Variable("json" if is_json else "value", own=own, is_raw=step.read is not None)


def _reader(here: Context) -> Template | XPath | Pattern | JmesPath | XQuery | Stylesheet | Function | None:
    tag, text = here.element.tag, here.content
    if tag == "text":
        return Template.parse(text, here.names)
    if tag == "call":
        return Function(here.element.get("function").strip(), here.state.functions)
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

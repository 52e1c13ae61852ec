"""Value steps."""

import math
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

from lxml.etree import Element, iselement

from scrapy_nary.flow import nodes
from scrapy_nary.flow.analysis import references
from scrapy_nary.flow.errors import StepError
from scrapy_nary.flow.expressions.function import Function
from scrapy_nary.flow.expressions.jmespath import JmesPath, find_json, find_other_json
from scrapy_nary.flow.expressions.query import Query
from scrapy_nary.flow.expressions.regexp import Pattern
from scrapy_nary.flow.expressions.template import Template
from scrapy_nary.flow.expressions.variables import as_cell, as_text
from scrapy_nary.flow.expressions.xpath import XPath
from scrapy_nary.flow.expressions.xquery import XQuery
from scrapy_nary.flow.expressions.xslt import Stylesheet
from scrapy_nary.flow.scope import Records, Scope, carried, is_script, raw_text
from scrapy_nary.flow.task_run import TaskRun
from scrapy_nary.flow.types.conversion import Conversion
from scrapy_nary.flow.types.element_text import number_texts, typed_texts
from scrapy_nary.flow.types.locales import decimal_symbol
from scrapy_nary.flow.web.markup import inner_markup, parse_source, written_text
from scrapy_nary.flow.web.response import MissingPage, PageInfo
from scrapy_nary.flow.web.secrets import each_text, has_mark
from scrapy_nary.flow.web.xhtml import xml_text
from scrapy_nary.page.script_data import is_chunk
from scrapy_nary.page.text import text_of

_THREE_DECIMALS = re.compile(r"-?\d{1,3}\.\d{3}")
_DATA_ATTRIBUTE = re.compile(r"(?:@|::attr\()(?:(?P<microdata>content)|value|data-[\w-]+)[\s)]*$")
_LEAVES_CONTEXT = re.compile(r"(?:following|preceding|parent|ancestor)[\w-]*::|\.\.|[+~]")
_TEXT_FUNCTION = re.compile(r"\s*[\w:-]+\s*\((?!\)\s*$)|\s*(?:string|normalize-space)\b")


def assign(run: TaskRun, step: nodes.Value, scope: Scope) -> Scope:
    value = value_of(run, step, scope)
    run.assigned(step.name, value)
    page = _found_on(step, scope)
    return scope.bind(step.name, value if page is scope.page else carried(value, page))


def _found_on(step: nodes.Value, scope: Scope) -> PageInfo:
    """The current page, unless the step only passes on a variable from an earlier one."""
    reader = step.source or step.reader
    if step.reads_page or not reader or not reader.references:
        return scope.page
    is_link = not step.conversion or step.conversion.type == "url"
    if is_link and isinstance(reader, Template) and isinstance(reader.parts[0], str):
        return scope.page
    return scope.page_of(reader.references[0])


def value_of(run: TaskRun, step: nodes.Value, scope: Scope) -> Any:
    """None where nothing matches. A step that fails is reported, and is None too."""
    run.trace.ran(step, scope.page.url, value := _value_of(run, step, scope))
    return value


def _value_of(run: TaskRun, step: nodes.Value, scope: Scope) -> Any:
    if (isinstance(scope.page, MissingPage) and _needs_missing_page(step, scope)) or step in run.given_up:
        return None
    try:
        found = _matches(run, step, scope)
        if scope.records and not found and step.reads_page:
            found = _beyond_record(run, step, scope, scope.records)
        found = _hidden_again(run, step, scope, found) if run.secrets else found
        if step.all or step.join:
            value = _gathered(run, step, scope, [match for match in found if plain(match) is not None])
        elif (value := plain(found[0]) if found else None) is not None and step.conversion:
            return _converted(step, scope, found[0] if iselement(found[0]) and len(found[0]) else value)
        if value is None and step.default:
            return _default(step, scope)
    except StepError as error:
        report(run, step, scope, error)
        if error.cause == "regexp_time":  # It would be as slow for each other row of the page.
            run.given_up.add(step)
        return None
    return value


def _beyond_record(run: TaskRun, step: nodes.Value, scope: Scope, records: Records) -> list[Any]:
    """In its other parts, or on the page if the step does not start at ``.`` and the list has no match."""
    path = step.source or step.reader
    source = getattr(path, "source", "")
    if step not in (known := records.is_about_page):
        is_relative = type(path) in (XPath, Query) and source.lstrip("( ")[:1] == "."
        known[step] = not (is_relative or any(_matches(run, step, scope.at(it)) for it in records.listed))
    if known[step]:
        return _matches(run, step, scope._replace(node=None))
    parts = () if _LEAVES_CONTEXT.search(source) else records.parts.get(scope.element, [])[1:]
    return [match for it in parts for match in _matches(run, step, scope.at(it))]


def _needs_missing_page(step: nodes.Value, scope: Scope) -> bool:
    """What is worked out from a value that may have been on the page is as unknown as that value."""
    uses = step.reader.references if step.reader and not isinstance(step.reader, Template) else ()
    uses += tuple(references(it for argument in step.children for it in argument.walk()))
    return step.reads_page or any(scope.lookup(use) is None for use in uses)


def plain(match: Any) -> Any:
    """What a match gives: an element's text, a number, a JSON value, or None if it is blank."""
    if isinstance(match, str):
        return str(match) or None
    if iselement(match):
        return (
            text_of(match) if isinstance(match.tag, str) else " ".join((match.text or "").split())
        ) or None
    return match


def xpath_matches(found: Any) -> list[Any]:
    """Elements, and text with its white space collapsed. White space between elements is no match."""
    if isinstance(found, list):
        return [
            " ".join(match.split()) if isinstance(match, str) else match
            for match in found
            if not (isinstance(match, tuple) or (isinstance(match, str) and match.isspace()))
        ]
    if isinstance(found, float):
        if not math.isfinite(found):
            return []
        return [int(found) if found.is_integer() else Decimal(f"{found:.15g}")]
    return [" ".join(found.split()) if isinstance(found, str) else found]


def _as_written(found: Any, read: str, *, is_xml: bool = False) -> list[Any]:
    """The matches that `xpath_matches` gives, as text with its white space or as markup."""
    if isinstance(found, float):
        return xpath_matches(found)
    matches = []
    for match in found if isinstance(found, list) else [found]:
        if iselement(match):
            text = inner_markup(match, is_xml=is_xml) if read == "html" else written_text(match)
            matches.append("" if text.isspace() else text)
        elif not (isinstance(match, tuple) or (isinstance(match, str) and match.isspace())):
            matches.append(match)
    return matches


def _selected(step: nodes.Value, xpath: XPath, scope: Scope) -> list[Any]:
    if step.read is None:
        return xpath_matches(scope.xpath(xpath))
    is_xml = scope.page.kind == "XML" and step.source is None
    return _as_written(scope.xpath(xpath), step.read, is_xml=is_xml)


def _called(run: TaskRun, step: nodes.Value, function: Function, scope: Scope) -> Any:
    """The function sees secrets as they are, and those that it gives back are hidden again."""
    reported, secrets = len(run.events), run.secrets
    arguments = {
        it.name: as_cell(value_of(run, it, scope)) for it in step.children if isinstance(it, nodes.Value)
    }
    if len(run.events) > reported or not run.given_up.isdisjoint(step.children):
        return None  # An argument has failed, and its null does not mean that the page has none.
    if not secrets:
        return function.call(arguments)
    result, given = function.call(each_text(arguments, secrets.reveal)), str(arguments)
    return each_text(result, lambda text: secrets.conceal_url(text, given))


def _hidden_again(run: TaskRun, step: nodes.Value, scope: Scope, found: list[Any]) -> list[Any]:
    """A query sees secrets as they are too. In a text that it makes of them, they stay secrets."""
    if not isinstance(step.reader, XPath | XQuery | Stylesheet) or (
        step.conversion and step.conversion.type != "url"
    ):
        return found
    given = str([scope.lookup(reference) for reference in step.reader.references])
    return each_text(found, lambda text: run.secrets.conceal_url(text, given)) if has_mark(given) else found


def _matches(run: TaskRun, step: nodes.Value, scope: Scope) -> list[Any]:
    reader = step.reader
    if isinstance(reader, XPath):
        if step.source is None:
            return _selected(step, reader, scope)
        return [match for inner in markup(step.source, scope) for match in _selected(step, reader, inner)]
    if isinstance(reader, Template | Function):
        value = reader.value(scope) if isinstance(reader, Template) else _called(run, step, reader, scope)
        if isinstance(value, list) and (step.all or step.join):
            return value
        return [value]
    if isinstance(reader, Pattern):
        return _regexp_matches(step, reader, scope)
    if isinstance(reader, JmesPath):
        return json_matches(reader, step.source, scope)
    if isinstance(reader, XQuery):
        return reader.evaluate(scope.element if step.reads_page and not scope.is_json else None, scope)
    return reader.evaluate(scope.element, scope) if isinstance(reader, Stylesheet) else []


def markup(source: Query, scope: Scope) -> Iterator[Scope]:
    """A context for each piece of HTML that `source` selects, as JSON responses and feeds often hold."""
    for match in scope.select(source):
        if iselement(match) and len(match):
            yield scope.at(match)
        elif (text := raw_text(match)).strip():
            yield scope.at(parse_source(text).root)


def json_matches(query: JmesPath, source: Query | None, scope: Scope) -> list[Any]:
    """Where `source` selects several scripts, those that hold only code are passed over."""

    def matches(documents: Iterable[Any]) -> list[Any]:
        return [match for document in documents for match in query.matches(document)]

    if source is None:
        return matches(scope.json) or matches(scope.other_json)
    documents: list[Any] = []
    texts: list[str] = []
    faults: list[StepError] = []
    broken: list[StepError] = []
    for match in _with_chunks_joined(scope.select(source)):
        if isinstance(match, dict | list):
            documents.append(match)
        elif (text := raw_text(match)).strip():
            try:
                documents += find_json(text)
                texts.append(text)
            except StepError as error:
                is_code = iselement(match) and "json" not in match.get("type", "")
                (faults if is_code else broken).append(error)
    found = matches(documents) or matches(it for text in texts for it in find_other_json(text))
    if not found and (broken or (faults and not documents)):
        raise (broken or faults)[0]
    return found


def _with_chunks_joined(matches: list[Any]) -> list[Any]:
    """A framework sends one stream of data in many scripts, and may end each anywhere."""
    chunks = [it for it in matches if is_script(it) and is_chunk(raw_text(it))]
    if len(chunks) < 2:
        return matches
    joined = Element("script")
    joined.text = xml_text("\n".join(map(raw_text, chunks)))
    return [*(it for it in matches if it not in chunks), joined]


def _regexp_sources(step: nodes.Value, source: Query, scope: Scope) -> Iterator[str]:
    for match in scope.select(source, placed=True):
        is_raw = step.read or is_script(match)
        for found in _as_written([match], "raw") if is_raw else xpath_matches([match]):
            yield as_text(plain(found))


def _regexp_matches(step: nodes.Value, pattern: Pattern, scope: Scope) -> list[str]:
    texts = _regexp_sources(step, step.source, scope) if step.source else [scope.text]
    if step.replace:
        replacement = "".join(
            part if isinstance(part, str) else as_text(scope.lookup(part.reference)).replace("\\", r"\\")
            for part in step.replace.parts
        )
        return [pattern.replace(text, replacement).strip() if text else "" for text in texts]
    found: list[str] = []
    every = step.all or step.join is not None
    for text in texts:
        found += map(str.strip, pattern.matches(text, every=every))
        if found and not every:
            break
    return found


def _gathered(run: TaskRun, step: nodes.Value, scope: Scope, matches: list[Any]) -> Any:
    """Joined text is one number or date, as when a price is split over elements. URLs are each their own."""
    if not (values := list(map(plain, matches))):
        return None
    if step.join and step.conversion and step.conversion.type != "url":
        return _converted(step, scope, step.join.text(scope).join(map(as_text, values)))
    if step.conversion:
        values = [_converted_or_null(run, step, scope, match) for match in matches]
    return step.join.text(scope).join(map(as_text, values)) if step.join else values


def _converted_or_null(run: TaskRun, step: nodes.Value, scope: Scope, value: Any) -> Any:
    try:
        return _converted(step, scope, value)
    except StepError as error:
        report(run, step, scope, error)
        return None


def _converted(step: nodes.Value, scope: Scope, value: Any) -> Any:
    assert step.conversion
    if isinstance(value, list):
        return [None if member is None else _converted(step, scope, member) for member in value]
    own = isinstance(step.reader, Template) and step.reader.own
    page = _found_on(step, scope)
    if isinstance(value, str) and step.conversion.type == "number" and _THREE_DECIMALS.fullmatch(value):
        # What is written for programs does not have "52.714" in thousands just because its page is German.
        attribute = _DATA_ATTRIBUTE.search(step.reader.source) if isinstance(step.reader, XPath) else None
        if attribute and attribute["microdata"] and not (step.conversion.locale or step.conversion.format):
            return Decimal(value)
        if attribute or isinstance(step.reader, JmesPath):
            own = decimal_symbol(page.language) != "."
    faults = []
    for text in (value,) if own else _texts_to_convert(step, scope, value):
        try:
            return step.conversion.convert(text, scope, page, scope.constants.started, own=own)
        except StepError as error:
            faults.append(error)
    raise faults[0]


def _texts_to_convert(step: nodes.Value, scope: Scope, value: Any) -> Iterable[Any]:
    """The first that converts is the value. Markup may hide digits, or set them apart."""
    assert step.conversion
    kind = step.conversion.type
    if iselement(value):
        return typed_texts(value, kind) if kind != "url" and isinstance(value.tag, str) else (plain(value),)
    if kind == "number" and isinstance(value, str) and _may_be_joined(step) and scope.page.kind == "HTML":
        return number_texts(value, scope.fetched.document.root)
    return (plain(value),)


def _may_be_joined(step: nodes.Value) -> bool:
    """Whether the step's text may be that of several nodes."""
    if isinstance(step.reader, XPath):
        return step.join is not None or bool(_TEXT_FUNCTION.match(step.reader.source))
    return not isinstance(step.reader, JmesPath | Function)


def _default(step: nodes.Value, scope: Scope) -> Any:
    """A default is written as numbers and dates are in the output, whatever the page's format."""
    assert step.default
    value = step.default.value(scope)
    if value and step.conversion:
        conversion = Conversion(step.conversion.type)
        value = conversion.convert(value, scope, scope.page, scope.constants.started, own=step.default.own)
    elif step.conversion and value == "":
        value = None
    return [value] if step.all and value not in (None, "") and not isinstance(value, list) else value


def report(run: TaskRun, step: nodes.Column, scope: Scope, error: StepError) -> None:
    run.report(step, scope, error.cause, f"{step.name!r} is null: {error}")

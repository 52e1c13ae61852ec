"""Reading the steps that make requests. Each gives the fields of its node, less its children."""

import json
import re
from typing import Any

from scrapy_nary.flow import nodes
from scrapy_nary.flow.errors import StepError, shown
from scrapy_nary.flow.expressions.regexp import Pattern
from scrapy_nary.flow.expressions.template import Slot, Template
from scrapy_nary.flow.expressions.variables import HEADER_NAME
from scrapy_nary.flow.expressions.xpath import XPath
from scrapy_nary.flow.parser import attributes
from scrapy_nary.flow.parser.context import Context
from scrapy_nary.flow.types.dates import read_day
from scrapy_nary.flow.web.response import PageInfo
from scrapy_nary.flow.web.secrets import Secrets
from scrapy_nary.flow.web.substitution import fill_json, fill_url, named_by
from scrapy_nary.flow.web.urls import host_of

Fields = dict[str, Any]


def http(here: Context) -> Fields:
    bodies = list(here.each("http-body"))
    if len(bodies) > 1:
        raise StepError("<http> has more than one <http-body>; keep one")
    fields: Fields = {"body": None, "body_type": None}
    for body in bodies:
        with body.noting_faults():
            fields = _body(body)
    return {
        **_fetch(here),
        **fields,
        "url": url(here),
        "method": here.attribute("method", attributes.method),
        "params": name_values(here, "http-param"),
        "encoding": here.fixed("encoding", attributes.encoding) or "utf-8",
    }


def form(here: Context) -> Fields:
    return {
        **_fetch(here),
        "xpath": here.xpath("xpath"),
        "method": here.attribute("method", attributes.form_method),
        "submit": here.read("submit", lambda text: XPath(text, here.names)),
        "params": name_values(here, "http-param"),
    }


def paginate(here: Context) -> Fields:
    names = "next", "next-text", "next-rel", "param", "click"
    ways = [name for name in names if here.element.get(name, "").strip()]
    if len(ways) != 1 and ways != ["next", "param"]:
        raise StepError(
            "<paginate> takes one of next=, next-text=, next-rel=, param= and click=, or next= with param="
        )
    if ways == ["click"] and not here.render:
        raise StepError('click= needs a browser; write render="true" on the step that fetches the page')
    if ways != ["param"] and (here.has("start") or here.has("step")):
        raise StepError("start= and step= are for counting; they need param= and no next=")
    return {
        **_fetch(here),
        "next": here.query("next"),
        "next_text": here.template("next-text"),
        "next_rel": here.template("next-rel") if "next-rel" in ways else None,
        "param": here.template("param") if "param" in ways else None,
        "start": here.attribute("start", attributes.whole),
        "step": here.attribute("step", attributes.stride),
        "condition": here.query("while"),
        "max_pages": here.attribute("max-pages", attributes.limit),
        "total": here.query("total"),
        "click": here.read("click", lambda text: XPath(text, {})) if "click" in ways else None,
        "distinct": bool(here.fixed("distinct", attributes.switch)),
    }


def sitemap(here: Context) -> Fields:
    since = here.attribute("since", lambda text: text and read_day(text, here.state.now.date()))
    return {**_fetch(here), "url": url(here), "match": _match(here), "since": since and since.template}


def follow(here: Context) -> Fields:
    repeat, max_depth = here.fixed("repeat", attributes.switch), here.fixed("max-depth", attributes.limit)
    return {
        **_fetch(here),
        "links": here.query("links"),
        "match": _match(here),
        "repeat": here.has("max-depth") if repeat is None else repeat,
        "max_depth": max_depth,
    }


def file(here: Context, *, is_column: bool = False) -> nodes.File:
    if here.has("name") and not is_column:
        raise StepError("name= makes a column, so this <file> must be inside <item> or <extract>")
    return nodes.File(
        **here.common,
        ignore_status=here.fixed("ignore-status", attributes.statuses) or frozenset(),
        url=url(here) if here.has("url") else None,
        path=here.required_template("path") if here.has("path") else Template.parse("files/", {}),
        name=here.element.get("name", "").strip() or None,
    )


def _fetch(here: Context) -> Fields:
    render = here.fixed("render", attributes.switch)
    if not (render or here.render or here.has("render")) and (here.has("wait-for") or here.has("scroll")):
        raise StepError('wait-for= and scroll= need render="true"')
    wait_for = here.read("wait-for", lambda text: XPath(text, {}))
    return {
        **here.common,
        "in_loop": here.in_loop,
        "ignore_status": here.fixed("ignore-status", attributes.statuses) or frozenset(),
        "headers": name_values(here, "http-header"),
        "render": here.render if render is None else render,
        "wait_for": wait_for and wait_for.source,
        "scroll": here.fixed("scroll", attributes.scrolls) or 0,
    }


def _match(here: Context) -> Pattern | None:
    if re.search(r"\$\{[^\W\d]", here.element.get("match", "")):
        here.warn("nothing is substituted into match=, which is a regexp; it need not cover the whole URL")
    return here.read("match", Pattern)


def name_values(parent: Context, tag: str) -> tuple[nodes.NameValue, ...]:
    pairs = []
    for here in parent.each(tag):
        with here.noting_faults():
            name = here.required_template("name")
            if tag == "http-header" and (name.references or not HEADER_NAME.fullmatch(name.source)):
                raise StepError(
                    f"{shown(name.source)} cannot name a header; write one such as Accept-Language"
                )
            omitted = here.fixed("omit", attributes.switch)
            pairs.append(nodes.NameValue(name, None if omitted else Template.parse(here.content, here.names)))
    return tuple(pairs)


def url(here: Context) -> Template:
    """Check the URL as far as it is known, and note its host."""
    template = here.required_template("url")
    arguments, secrets = here.state.arguments, Secrets((), "")
    first, second = [*template.parts, "", ""][:2]
    if isinstance(first, Slot) and isinstance(second, Slot) and not second.raw:
        name = second.reference
        here.warn(f"${{{name}}} is percent-encoded here, / and ? too; if it is a path, write ${{{name}|raw}}")
    if here.known(template):
        whole = fill_url(template, arguments, PageInfo(), secrets)
        has_scheme = re.match("[A-Za-z][A-Za-z0-9+.-]*:", whole or "")
        if not host_of(whole or "") and (not here.has_page or (has_scheme and not template.references)):
            is_secret = any(ref.name in here.state.secret_params for ref in template.references)
            text = template.source if is_secret else whole or ""
            advice = "|raw keeps the / in a value" if "%2F" in text else "start it with https:// and a host"
            raise StepError(f"{shown(text)} is not a whole http(s) URL; {advice}")
    if start := named_by(template, arguments, secrets, lambda slot: here.known(Template("", (slot,)))):
        here.state.hosts.add(host_of(start) or "")
    return template


def _body(here: Context) -> Fields:
    body = Template.parse(here.content, here.names)
    kind = here.fixed("type", attributes.body_type) or "application/json"
    if "json" in kind:
        trial = fill_json(body, lambda _: 1, Secrets((), ""))
        try:
            if not any(isinstance(part, Slot) and part.raw for part in body.parts):
                json.loads(trial)
        except (ValueError, RecursionError) as error:
            raise StepError(f'the body is not JSON: {error}; if none is meant, write type="text"') from error
    return {"body": body, "body_type": kind}

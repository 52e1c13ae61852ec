"""The flow for a JSON list. It holds no token: each is a secret param, or is read by its `<login>`."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, quote_plus, urlsplit

from lxml import etree

from scrapy_nary.api.requests import is_credential
from scrapy_nary.api.tables import JsonColumn
from scrapy_nary.flow.tasks import TaskRequest
from scrapy_nary.labeller.flow_writer import as_literal, new_flow
from scrapy_nary.page.document import Element


@dataclass(frozen=True, slots=True)
class TokenSource:
    """A value step, as its tag, attributes and text, that reads a token from the reply at `url`."""

    url: str
    tag: str
    attributes: Mapping[str, str]
    text: str


@dataclass(frozen=True, slots=True)
class JsonFlow:
    """`page` is visited first, for its cookies. `login` is the user's, and `params` are secrets by name.

    `doubts` are queries that must hold for no record, with their messages.
    """

    starts: Sequence[TaskRequest]
    paging: Mapping[str, str]
    records: str
    columns: Sequence[JsonColumn]
    page: str | None = None
    tokens: Mapping[str, TokenSource] = field(default_factory=dict)
    params: Mapping[str, str] = field(default_factory=dict)
    login: str | None = None
    doubts: Mapping[str, str] = field(default_factory=dict)

    def as_xml(self) -> bytes:
        flow = new_flow(self.page or self.starts[0].url, self.login)
        for name in self.params:
            etree.SubElement(flow, "param", name=name, env=variable_for(name), secret="true")
        if self.page or self.tokens:
            self._add_login(etree.SubElement(flow, "login"))
        for request in self.starts:
            paginate = etree.SubElement(self._add_fetch(flow, request), "paginate", dict(self.paging))
            loop = etree.SubElement(paginate, "for-each", jmespath=self.records)
            for query, doubt in self.doubts.items():
                message = f"{doubt}, so the page may show it otherwise; run discover --render again"
                etree.SubElement(loop, "expect", condition=f"!({query})").text = as_literal(message)
            item = etree.SubElement(loop, "item")
            for it in self.columns:
                options = {"all": it.is_list and "true", "type": it.type, "locale": it.type and it.locale}
                step = etree.SubElement(item, "regexp" if it.regexp else "jmespath", name=it.name)
                step.attrib.update({name: value for name, value in options.items() if value})
                step.attrib.update({"source": it.query} if it.regexp else {})
                step.text = it.regexp or it.query
        return etree.tostring(flow, encoding="utf-8", pretty_print=True)

    def _add_login(self, login: Element) -> None:
        urls = dict.fromkeys(filter(None, [self.page, *(it.url for it in self.tokens.values())]))
        fetches = {url: etree.SubElement(login, "http", url=as_literal(url)) for url in urls}
        for number, it in enumerate(self.tokens.values(), 1):
            etree.SubElement(
                fetches[it.url], it.tag, dict(it.attributes), name=f"token{number}"
            ).text = it.text

    def _add_fetch(self, flow: Element, request: TaskRequest) -> Element:
        fetch = etree.SubElement(flow, "http", url=self._template(request.url))
        for name, value in request.headers:
            etree.SubElement(fetch, "http-header", name=name).text = self._template(value)
        if request.body:
            etree.SubElement(fetch, "http-body", type=request.content_type or "text").text = self._template(
                request.body
            )
        elif request.method != "GET":
            fetch.set("method", request.method)
        return fetch

    def _template(self, text: str) -> str:
        names = {it: f"login.token{number}" for number, it in enumerate(self.tokens, 1)}
        names |= {value: name for name, value in self.params.items()}
        spelt = {
            spelling: name
            for it, name in names.items()
            for spelling in (it, quote(it, ""), quote_plus(it), json.dumps(it)[1:-1])
        }
        choices = "|".join(map(re.escape, sorted(spelt, key=len, reverse=True)))
        edged = r"(?<![^=/\s\"'])" + f"(?:{choices})" + r"(?![^&#/?\\\"'])"
        literal = as_literal(text)
        return re.sub(edged, lambda it: f"${{{spelt[it[0]]}}}", literal) if spelt else literal


def secret_params(urls: Sequence[str]) -> dict[str, str]:
    """The keys in addresses that a user has given, each under a name that a param can have."""
    found: dict[str, str] = {}
    for name, value in (it for url in urls for it in parse_qsl(urlsplit(url).query) if is_credential(*it)):
        name = re.sub(r"[^a-z]+", "_", name.lower()).strip("_")
        if value not in found.values():
            found[f"{name}_{len(found) + 1}" if name in found else name] = value
    return found


def variable_for(param: str) -> str:
    return f"NARY_{param.upper()}"

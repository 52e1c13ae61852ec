"""Reading `<flow>` and what only it holds: params, settings and the login."""

import os
from collections.abc import Mapping
from dataclasses import replace
from hashlib import file_digest
from typing import Any

from lxml import etree

from scrapy_nary.errors import suggestion
from scrapy_nary.flow import nodes
from scrapy_nary.flow.errors import StepError
from scrapy_nary.flow.expressions.template import Template
from scrapy_nary.flow.expressions.variables import Variable
from scrapy_nary.flow.parser import attributes
from scrapy_nary.flow.parser.context import Context
from scrapy_nary.flow.parser.fetches import name_values
from scrapy_nary.flow.parser.steps import read_steps
from scrapy_nary.flow.parser.values import VALUE_TAGS, read_conversion
from scrapy_nary.flow.tasks import digest
from scrapy_nary.flow.web.substitution import fill_proxy
from scrapy_nary.flow.web.urls import host_of

_SCRAPY_NAMES = ("flow", "name")


def read_flow(here: Context, given: Mapping[str, Any] | None) -> nodes.Flow:
    """`given` is None in a check, where a param may go without a value."""
    state = here.state
    here, params = _params(here, given)
    here, login = _login(here)
    fields: dict[str, Any] = {"proxy": None, "tolerance": nodes.Tolerance()}
    with here.noting_faults():
        fields["proxy"] = _proxy(here)
        fields["tolerance"] = here.fixed("tolerate", attributes.tolerance) or nodes.Tolerance()
        state.hosts.update(here.fixed("allowed-domains", attributes.domains) or ())
    proxy_text = here.element.get("proxy", "")
    state.hosts.update(host_of(p.text or "") or "" for p in params if f"{{{p.name}" not in proxy_text)
    headers, settings, steps = name_values(here, "http-header"), _settings(here), read_steps(here)
    if all(isinstance(step, nodes.ExpectRows) for step in steps) and not state.faults:
        advice = "run a flow that includes this file" if login else 'start with <http url="...">'
        state.faults.append(f"{here.place}: the flow has no steps; {advice}")
    return nodes.Flow(
        **here.common,
        **fields,
        children=steps,
        name=here.element.get("name", "").strip() or state.tree.path.stem,
        path=state.tree.path,
        params=params,
        headers=headers,
        login=login,
        settings=settings,
        hosts=frozenset(state.hosts - {""}),
        fingerprint=_fingerprint(here, params),
        warnings=tuple(state.warnings),
    )


def _params(root: Context, given: Mapping[str, Any] | None) -> tuple[Context, tuple[nodes.Param, ...]]:
    params = []
    names: dict[str, Context] = {}
    for element in root.element.iterchildren("param"):
        name, here = element.get("name").strip(), root.at(element)
        with here.noting_faults():
            if (first := names.setdefault(name, here)) is here:
                params.append(_param(here, name, given))
            elif not _is_same_in_another_file(first, here):
                raise StepError(f"there is a param {name!r} already, at {first.place}; keep one")
        if name not in root.names:
            root = root.with_variable(name, Variable(own=True, is_param=True))
    for name in given or ():
        if name not in (*names, *_SCRAPY_NAMES) and not name.startswith("_"):
            root.state.faults.append(f"{root.place}: -a {name}: no such param; {suggestion(name, names)}")
    return root, tuple(params)


def _is_same_in_another_file(first: Context, here: Context) -> bool:
    """A file that is included may declare the params that it uses, as the flow around it does."""
    path_of = here.state.tree.path_of
    is_same = dict(first.element.attrib) == dict(here.element.attrib)
    return is_same and path_of(first.element) is not path_of(here.element)


def _param(here: Context, name: str, given: Mapping[str, Any] | None) -> nodes.Param:
    if name in (*_SCRAPY_NAMES, "page", "run", "login") or name.startswith("_"):
        raise StepError(
            f"a param may not be called {name!r} (nor flow, name, page, run, login or _*); rename it"
        )
    here.variable_name("name")
    state, default, variable = here.state, here.template("default"), here.element.get("env", "").strip()
    secret = bool(here.fixed("secret", attributes.switch)) or any(
        reference.name in state.secret_params for reference in (default.references if default else ())
    )
    if secret:
        state.secret_params.add(name)
    if default and not all(reference.is_param for reference in default.references):
        raise StepError(
            'a default can use only the params above it; for the day, write today with type="date"'
        )
    text = str(given[name]) if given and name in given else os.environ.get(variable) or None
    if text is None and default and here.known(default):
        text = default.text(state.arguments)
    if text is None and default is None and given is not None:
        other = f", or set the environment variable {variable}" if variable else ""
        raise StepError(f"the param {name!r} needs a value; give it with -a {name}=...{other}")
    param = nodes.Param(name, here.place, text, secret, read_conversion(here))
    try:
        state.arguments.add(param, state.now)
    except StepError as error:
        raise StepError(f"the param {name!r}: {error}") from error
    return param


def _login(root: Context) -> tuple[Context, nodes.Login | None]:
    logins = list(root.element.iterchildren("login"))
    if not logins:
        return root, None
    names = (it.get("name").strip() for it in logins[0].iter(*VALUE_TAGS) if it.getparent().tag != "call")
    root = root.with_variable("login", Variable("row", tuple(dict.fromkeys(names))))
    with (here := root.at(logins[-1])).noting_faults():
        if len(logins) > 1:
            raise StepError(
                f"a flow has one <login>; put all of its steps in the first, at {root.at(logins[0]).place}"
            )
        if here.element.find(".//http") is None:
            raise StepError('<login> makes no request; put <http url="..."> inside it')
        success, expired = here.query("success"), here.query("expired")
        steps = read_steps(replace(here, in_login=True))
        return root, nodes.Login(**here.common, success=success, expired=expired, children=steps)
    return root, None


def _settings(root: Context) -> dict[str, Any]:
    settings = {}
    for here in root.each("setting"):
        with here.noting_faults():
            name = here.element.get("name").strip().upper().replace("-", "_")
            if (value := here.fixed_text(here.content, attributes.setting_reader(name))) is not None:
                settings[name] = value
    return settings


def _proxy(here: Context) -> str | None:
    template = here.template("proxy") or Template("", ())
    if not all(reference.is_param for reference in template.references):
        raise StepError("in proxy=: this is needed before the crawl, so it can use params only")
    proxy = fill_proxy(template, here.state.arguments) if here.known(template) else None
    if proxy and not host_of(proxy):
        raise StepError("in proxy=: this is not an http(s) URL; write http://USER:PASSWORD@HOST:PORT")
    return proxy or None


def _fingerprint(here: Context, params: tuple[nodes.Param, ...]) -> str:
    contents = []
    for path in here.state.files:
        with path.open("rb") as file:
            contents.append(file_digest(file, "blake2b").hexdigest())
    proxy_text = here.element.get("proxy", "")
    texts = [(p.name, p.text) for p in params if not p.secret and f"{{{p.name}}}" not in proxy_text]
    return digest(etree.tostring(here.element), texts, contents)

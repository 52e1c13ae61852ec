"""Reading what a `<for-each>` goes over."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from scrapy_nary.flow import nodes
from scrapy_nary.flow.errors import StepError
from scrapy_nary.flow.expressions.jmespath import JmesPath
from scrapy_nary.flow.expressions.range import Range
from scrapy_nary.flow.expressions.variables import Variable
from scrapy_nary.flow.expressions.watch_list import WatchList
from scrapy_nary.flow.expressions.xpath import Css
from scrapy_nary.flow.parser.context import Context
from scrapy_nary.flow.web.urls import host_of

ON_PAGE = ("xpath", "css", "jmespath", "wrapper")
_KINDS = (*ON_PAGE, "values", "range", "rows")
_BLANK = b"\xef\xbb\xbf\xfe\xff\0 \t\r\n,;"  # Byte order marks, white space and separators.


def kind_of(here: Context) -> str:
    kinds = [kind for kind in _KINDS if here.has(kind)]
    if len(kinds) != 1:
        raise StepError(f"<for-each> takes exactly one of: {', '.join(_KINDS)}")
    if kinds != ["range"] and (here.has("step") or here.has("format")):
        raise StepError("step= and format= need range=")
    if here.has("source") and kinds[0] not in ON_PAGE:
        raise StepError("source= needs xpath=, css=, jmespath= or wrapper=")
    return kinds[0]


def read_over(here: Context, kind: str) -> tuple[Any, Variable]:
    """What the loop goes over, and the variable that `as` names."""
    match kind:
        case "xpath":
            return (replace(here, in_record=False) if here.has("source") else here).xpath(kind), Variable()
        case "css":
            return here.read(kind, Css), Variable()
        case "jmespath":
            return here.read(kind, JmesPath), Variable("json")
        case "wrapper":
            wrapper_file = read_wrapper(here)
            return wrapper_file, Variable(
                "row", tuple(wrapper_file.wrapper.columns) if wrapper_file else None
            )
        case "values":
            values = here.required_template(kind)
            if here.known(values):
                words = values.text(here.state.arguments).split(",")
                here.state.hosts.update(host_of(word.strip()) or "" for word in words)
            return values, Variable("value" if values.own else "json", own=values.own)
        case "range":
            return _range(here)
    return _watch_list(here)


def read_wrapper(here: Context) -> nodes.WrapperFile | None:
    from scrapy_nary.model import Wrapper

    path = here.file("wrapper")
    return nodes.WrapperFile(path, Wrapper.load(path)) if path else None


def _range(here: Context) -> tuple[Range, Variable]:
    over = Range(here.required_template("range"), here.template("step"), here.template("format"))
    if here.known(over.bounds, over.step, over.format):
        series = over.series(here.state.arguments, here.state.now.date())
        if next(series.entries(0), None) is None:
            bounds = over.bounds.text(here.state.arguments)
            message = f"the range {bounds!r} is empty; to go down, give a negative step"
            if not over.references and "today" not in over.bounds.source:
                raise StepError(message)
            here.warn(message)
    return over, Variable(own=all(reference.own for reference in over.references))


def _watch_list(here: Context) -> tuple[WatchList | None, Variable]:
    # A name that is typed on the command line is first looked for where it was typed.
    folders = (here.folder, Path())
    path = here.file("rows", folders=folders[::-1] if "${" in here.element.get("rows") else folders)
    over = WatchList(path, _columns_used(here)) if path else None
    if over and next(over.rows(), None) is None:
        if not over.columns and not over.path.read_bytes().strip(_BLANK):
            raise StepError(
                f"{path} is empty, as after a failed export; a list of none needs its header, or []"
            )
        here.warn(f"{path} has no rows")
    return over, Variable("row", (over and over.columns) or None, own=True)


def _columns_used(here: Context) -> list[str]:
    alias = re.escape(here.element.get("as", "").strip())
    use = re.compile(rf"""\$\{{\s*{alias}\.([^}}|]+)|var\(\s*['"]{alias}\.([^'"]+)|\${alias}\.([\w-]+)""")
    texts = here.element.xpath("descendant::*/@* | descendant::text()")
    return list(dict.fromkeys("".join(groups).strip() for text in texts for groups in use.findall(text)))

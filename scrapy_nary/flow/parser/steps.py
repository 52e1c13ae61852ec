"""From elements to nodes, with every name and expression checked."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from logging import INFO
from typing import Any

from scrapy_nary.errors import suggestion
from scrapy_nary.flow import nodes
from scrapy_nary.flow.analysis import needs_response, references
from scrapy_nary.flow.errors import StepError
from scrapy_nary.flow.expressions.template import Template
from scrapy_nary.flow.expressions.variables import Reference, Variable
from scrapy_nary.flow.parser import attributes, fetches, for_each
from scrapy_nary.flow.parser.context import MAX_FAULTS, Context, is_variable_name
from scrapy_nary.flow.parser.expect import read_expect
from scrapy_nary.flow.parser.values import VALUE_TAGS, read_value, variable_of

_NOT_IN_LOGIN = ("item", "extract", "file", "save", "once", "paginate", "follow", "sitemap")
_NOT_A_COLUMN = "name= makes a column, so this <{}> must be directly inside <item> or <extract>"
# What cannot be inside a nested list or object, with what would work.
_NOT_NESTED = {
    **dict.fromkeys(
        ("http", "form", "paginate", "sitemap", "follow"),
        "put the fetch around the outer <item>, or give its pages rows of their own",
    ),
    **dict.fromkeys(("file", "save"), "put it in a <for-each> before the outer <item>"),
    **dict.fromkeys(
        ("once", "expect"), "it is about whole rows or pages, so move it outside the outer <item>"
    ),
    "extract": 'for a wrapper\'s rows, write <for-each name="..." wrapper="..."/>',
}
_FETCHES: dict[str, tuple[type[nodes.Fetch], Callable[[Context], dict[str, Any]]]] = {
    "http": (nodes.Http, fetches.http),
    "form": (nodes.Form, fetches.form),
    "paginate": (nodes.Paginate, fetches.paginate),
    "sitemap": (nodes.Sitemap, fetches.sitemap),
    "follow": (nodes.Follow, fetches.follow),
}


def read_steps(parent: Context, *, are_columns: bool = False) -> tuple[nodes.Step, ...]:
    """The steps inside an element. A value step gives a variable to those that follow it."""
    steps = []
    for element in parent.element.iterchildren(*_READERS):
        if len(parent.state.faults) > MAX_FAULTS:
            break
        here, step = parent.at(element), None
        with here.noting_faults():
            step = _read_step(here, are_columns)
            steps.append(step)
        name = element.get("name", "").strip()
        if (
            element.tag in _COLUMN_READERS
            and element.tag != "file"
            and getattr(step, "binds", is_variable_name(name))
        ):
            variable = replace(variable_of(step), column_depth=here.depth if are_columns else None)
            parent = parent.with_variable(name, variable)
    return tuple(steps)


def _read_step(here: Context, is_column: bool) -> nodes.Step:
    tag = here.element.tag
    if here.in_login and tag in _NOT_IN_LOGIN:
        raise StepError(f"<{tag}> cannot be inside <login>, which may run again at any time; move it after")
    if here.in_column and tag in _NOT_NESTED:
        raise StepError(f"<{tag}> cannot be inside a nested list or object; {_NOT_NESTED[tag]}")
    step = _COLUMN_READERS[tag](replace(here, in_column=True)) if is_column else _READERS[tag](here)
    if not here.has_page and (header := next((it for it in references([step]) if it.header), None)):
        raise StepError(f"{header} is of a reply, but none is fetched yet; use it inside <http>")
    if not here.has_page and needs_response(step):
        raise StepError(f"<{tag}> needs a page to work on; put it inside <http>")
    return step


def _fetch(here: Context) -> nodes.Fetch:
    kind, read = _FETCHES[here.element.tag]
    if kind is nodes.Paginate and here.in_record:
        raise StepError("<paginate> goes through whole pages; put the <for-each> inside it")
    fields = read(here)
    below = replace(here, has_page=True, in_record=False, render=fields["render"])
    return kind(**fields, children=read_steps(below))


def _choose(here: Context) -> nodes.Choose:
    tags = [child.tag for child in here.element]
    if "if" not in tags or "else" in tags[:-1]:
        raise StepError(f"<{here.element.tag}> takes one or more <if>, and then at most one <else>")
    branches = []
    for element in here.element:
        with (branch := here.at(element)).noting_faults():
            branches.append(_branch(branch))
    return nodes.Choose(**here.common, children=tuple(branches))


def _branch(here: Context) -> nodes.Branch:
    condition = here.query("condition")
    if condition and condition.reads_page and not here.has_page:
        raise StepError("the condition reads a page, but none is fetched yet; a variable is written $name")
    return nodes.Branch(
        **here.common, condition=condition, id=here.fixed("id", str), children=read_steps(here)
    )


def _loop_fields(here: Context) -> dict[str, Any]:
    kind, alias, source = for_each.kind_of(here), here.variable_name("as"), here.query("source")
    if here.in_column and kind in ("range", "rows"):
        raise StepError(
            f"a loop inside <item> goes over what a page holds, or over values=; not over {kind}="
        )
    over, variable = for_each.read_over(here, kind)
    on_page = kind in for_each.ON_PAGE
    below = replace(
        here, in_loop=True, in_record=here.in_record or on_page, has_page=here.has_page or on_page
    )
    children = read_steps(below.with_variable(alias, variable) if alias else below)
    return {**here.common, "over": over, "source": source, "alias": alias, "children": children}


def _for_each(here: Context) -> nodes.ForEach:
    if here.has("name"):
        raise StepError(f"{_NOT_A_COLUMN.format('for-each')}; to name each match, write as=")
    return nodes.ForEach(**_loop_fields(here))


def _nested_list(here: Context) -> nodes.NestedList:
    if not (name := here.element.get("name", "").strip()):
        raise StepError(
            'inside <item>, a <for-each> is a column that holds a list, so it needs name="..."; '
            "for a row from each match, put the <item> inside the <for-each>"
        )
    fields = _loop_fields(here)
    if here.element.find(".//item") is None and (len(here.element) or not here.has("wrapper")):
        raise StepError(
            f"the list {name!r} has no <item>; put the values of each member inside one, "
            'or for a list of plain values, write a value step with all="true"'
        )
    if here.has("wrapper") and here.in_record and not here.has("source"):
        here.warn('the wrapper reads the whole page, so every row gets the same list; add source="."')
    return nodes.NestedList(**fields, name=name, binds=here.column_binds(name))


def _row_fields(here: Context) -> dict[str, Any]:
    outer, columns = _outer(here)
    if outer is None and not len(here.element):
        raise StepError('<item> has no columns; give it value steps such as <xpath>, or from="row"')
    children = read_steps(here, are_columns=True)
    return {
        **here.common,
        "outer": outer,
        "columns": _named(columns or (), children),
        "has_known_columns": columns is not None,
        "children": children,
    }


def _item(here: Context) -> nodes.Item | nodes.NestedItem:
    if here.has("name"):
        advice = "; the members of a list have no names" if here.in_column else "; a row has no name"
        raise StepError(_NOT_A_COLUMN.format("item") + advice)
    if here.in_column:
        return nodes.NestedItem(**_row_fields(here), name="", binds=False)
    return nodes.Item(**_row_fields(here))


def _nested_item(here: Context) -> nodes.NestedItem:
    if not (name := here.element.get("name", "").strip()):
        raise StepError(
            'inside <item>, an <item> is a column that holds one object, so it needs name="..."; '
            'for a list of objects, put it inside <for-each name="...">'
        )
    return nodes.NestedItem(**_row_fields(here), name=name, binds=here.column_binds(name))


def _extract(here: Context) -> nodes.Extract:
    (outer, columns), wrapper_file = _outer(here), for_each.read_wrapper(here)
    known = (*(columns or ()), *(wrapper_file.wrapper.columns if wrapper_file else ()))
    row = Variable("row", known if wrapper_file and columns is not None else None)
    children = read_steps(replace(here, in_record=False).with_variable("row", row), are_columns=True)
    return nodes.Extract(
        **here.common,
        outer=outer,
        wrapper_file=wrapper_file,
        source=here.query("source"),
        columns=_named(known, children),
        has_known_columns=row.columns is not None,
        children=children,
    )


def _outer(here: Context) -> tuple[Reference | None, tuple[str, ...] | None]:
    """The row that `from` names, and its columns if they are known."""
    if not here.has("from"):
        return None, ()
    name = here.element.get("from").strip().removeprefix("$").strip("{}")
    rows = {key: it for key, it in here.names.items() if it.kind != "value" and is_variable_name(key)}
    if name not in rows:
        found = "is one value, not a row" if name in here.names else "is unknown"
        raise StepError(f"in from=: the variable {name!r} {found}; {suggestion(name, rows)}")
    return Reference(name), rows[name].columns


def _named(columns: tuple[str, ...], children: tuple[nodes.Step, ...]) -> tuple[str, ...]:
    names = (child.name for child in children if isinstance(child, nodes.Column | nodes.File) and child.name)
    return tuple(dict.fromkeys([*columns, *names]))


def _save(here: Context) -> nodes.Save:
    raw = bool(here.fixed("raw", attributes.switch))
    return nodes.Save(**here.common, path=here.required_template("path"), raw=raw)


def _log(here: Context) -> nodes.Log:
    message = Template.parse(here.content, here.names)
    return nodes.Log(**here.common, level=here.fixed("level", attributes.level) or INFO, message=message)


def _once(here: Context) -> nodes.Once:
    ordinal = here.state.once_steps = here.state.once_steps + 1
    key = here.required_template("key")
    if not key.references and here.in_loop:
        here.warn(f"the key is the same for every row; did you mean ${{{key.source}}}?")
    return nodes.Once(**here.common, key=key, ordinal=ordinal, children=read_steps(here))


_READERS: dict[str, Callable[[Context], nodes.Step]] = {
    **dict.fromkeys(_FETCHES, _fetch),
    **dict.fromkeys(VALUE_TAGS, read_value),
    "choose": _choose,
    "if_else_sentence": _choose,
    "if": _branch,
    "for-each": _for_each,
    "item": _item,
    "extract": _extract,
    "file": fetches.file,
    "save": _save,
    "log": _log,
    "once": _once,
    "expect": read_expect,
}
_COLUMN_READERS: dict[str, Callable[[Context], nodes.Step]] = {
    **dict.fromkeys(VALUE_TAGS, partial(read_value, is_column=True)),
    "file": partial(fetches.file, is_column=True),
    "item": _nested_item,
    "for-each": _nested_list,
}

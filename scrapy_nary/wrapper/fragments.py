"""Reading a fragment of HTML, which lacks the elements that stood around its records in training."""

import re
from collections.abc import Callable, Iterator
from html import escape

from scrapy_nary.page.document import Document
from scrapy_nary.wrapper.filters import Clause
from scrapy_nary.wrapper.model import Row, Wrapper

_FIRST_TAG = re.compile(r"(?>\s|<!--.*?-->)*+<(\w+)", re.DOTALL)
_LEVELS = {"parent": 0, "grandparent": 1, "great-grandparent": 2, "ancestor": 3}
_CLASS_TESTS = ("class", "classes", "class-word", "class-stem")
_PARENTS = {
    **dict.fromkeys(("tr", "tbody", "thead", "tfoot"), "table"),
    **dict.fromkeys(("td", "th"), "tr"),
    **dict.fromkeys(("dt", "dd"), "dl"),
    "li": "ul",
    "option": "select",
}


def read_fragment(
    wrapper: Wrapper, text: str, parse: Callable[[str], Document]
) -> tuple[Document, list[Row]]:
    """The fragment as it is, or inside the elements that the rules ask for, if that gives fuller rows."""
    best: list[tuple[float, Document, list[Row]]] = []
    for holders in dict.fromkeys(_holders(wrapper, text)):
        rows = wrapper.extract(document := parse(holders + text), warn=False)
        values = sum(value is not None for row in rows for value in row.values())
        best.append((values / max(len(rows), 1), document, rows))
        if rows and values == len(rows) * len(wrapper.columns):
            break
    return max(best, key=lambda it: it[0])[1:]


def _holders(wrapper: Wrapper, text: str) -> Iterator[str]:
    """Start tags to put before the fragment, which may itself hold the nearest ancestors of its seeds."""
    first = _FIRST_TAG.match(text)
    tag = outer = first[1].lower() if first else ""
    needed = ""
    while outer := _PARENTS.get(outer, ""):
        needed = f"<{outer}>{needed}"
    yield needed
    for cascade in wrapper.cascades if tag not in ("", "html", "body") else ():
        for clause in cascade.seed.filter:
            tags = _start_tags((*clause, *next(iter(cascade.typical_seed), ())), cascade.seed.tag)
            yield from ("".join(reversed(tags[own:])) for own in range(len(tags)))


def _start_tags(clause: Clause, tag: str) -> list[str]:
    """Those of ancestors that pass the clause's tests on markup, from the parent outwards."""
    tests = [it for it in clause if it.axis in _LEVELS and not it.negated]
    tags = []
    for level in range(max((_LEVELS[it.axis] + 1 for it in tests), default=0)):
        tag, attributes = _PARENTS.get(tag, "div"), {"class": ""}
        for test in (it for it in tests if _LEVELS[it.axis] == level):
            example = (
                test.value.replace("#", "1").replace("*", "a1b2c3") if "stem" in test.property else test.value
            )
            if test.property == "tag":
                tag = test.value
            elif test.property in _CLASS_TESTS:
                attributes["class"] += f" {example}"
            elif test.property == "id-stem":
                attributes["id"] = example
            elif test.property in ("attribute", "has-attribute"):
                name, _, attributes[name] = test.value.partition("=")
        tags.append(
            f"<{tag}" + "".join(f' {name}="{escape(it.strip())}"' for name, it in attributes.items()) + ">"
        )
    return tags

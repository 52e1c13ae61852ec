"""When two elements are alike, on one page or on two pages of a site."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from lxml import etree

from scrapy_nary.page.document import Element

NAME_PART = re.compile(r"[^\W_]+")
_HASH = re.compile(
    r"(?=.*\d.*[a-zA-Z]).{4,}|(?=.*[a-zA-Z]\d{3}).*|(?=.*[a-z].*[A-Z]{2}|.*[A-Z].[A-Z].[A-Z]).{5,8}"
)
_MODULE_CLASS = re.compile(r"([A-Za-z][A-Za-z-]*_[A-Za-z][\w-]*?__)(?![a-z]+$)[\w-]{5,8}")
# Left out of an element's path: they come and go without changing what it is.
_UNSTEADY_TAGS = frozenset("b big center em font form i nobr p small span strong tbody u".split())


class Signature(NamedTuple):
    """`path` has the tags from the root, without mere styling, and a tag nested in itself counted once."""

    path: tuple[str, ...]
    classes: str | None


def signature(element: Element) -> Signature:
    """What elements share if they play the same part in two records."""
    tags = [element.tag]
    for node in element.iterancestors():
        if node.tag not in _UNSTEADY_TAGS and (node.tag != tags[-1] or len(tags) == 1):
            tags.append(node.tag)
    return Signature(tuple(tags[::-1]), element.get("class"))


def is_alike(first: Element, second: Element) -> bool:
    return signature(first) == signature(second)


def step(element: Element) -> str:
    """An element's tag and the stem of its first class. Stored profiles hold digests of these."""
    return _step(element.tag, element.get(b"class", ""))


def next_alike(element: Element) -> Iterator[Element]:
    """The siblings right after it that have its step."""
    return takewhile(lambda it: step(it) == step(element), element.itersiblings("*"))


@lru_cache(maxsize=4096)
def _step(tag: str, classes: str) -> str:
    return ".".join([tag, *map(stem, classes.split()[:1])])


def step_pairs(root: Element) -> Iterator[tuple[str, str]]:
    """The steps of each parent and child in a tree."""
    pairs = {
        (parent.tag, parent.get("class", ""), element.tag, element.get("class", ""))
        for element in root.iterdescendants(etree.Element)
        if (parent := element.getparent()) is not None
    }
    return ((_step(*pair[:2]), _step(*pair[2:])) for pair in pairs)


@lru_cache(maxsize=4096)
def stem(name: str) -> str:
    """A class or id with ``#`` for each number, and ``*`` for each part that looks like a build hash."""
    if module := _MODULE_CLASS.fullmatch(name):
        return module[1] + "*"
    return re.sub(r"\d+", "#", NAME_PART.sub(lambda part: "*" if _HASH.fullmatch(part[0]) else part[0], name))


@lru_cache(maxsize=256)
def stem_pattern(stemmed: str) -> re.Pattern[str]:
    """Finds a name with this stem in an attribute, even where a later hash looks like a word."""
    parts = {"*": r"[^\W_]++", "#": r"\d++", "__*": r"__[\w-]++"}
    pattern = "".join(parts.get(part) or re.escape(part) for part in re.split(r"(__\*$|[*#])", stemmed))
    return re.compile(rf"(?<!\S){pattern}(?!\S)")

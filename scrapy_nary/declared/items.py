"""The item that a page is about, as its JSON-LD, microdata and Open Graph tags state it."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from lxml import etree

from scrapy_nary.alignment.field import FieldValue
from scrapy_nary.alignment.site import Site
from scrapy_nary.declared.heading import heading_of, says_the_same
from scrapy_nary.page.document import Element
from scrapy_nary.page.index import PageIndex
from scrapy_nary.page.readings import IMAGE, flat_reader
from scrapy_nary.page.teasers import is_in_teaser
from scrapy_nary.page.vocabulary import has_price_word

_SCHEMA = tomllib.loads(Path(__file__).with_name("schema.toml").read_text(encoding="utf-8"))
COLUMNS: dict[str, list[str]] = _SCHEMA["columns"]
_OWN_ITEM = ("mainentity", "mainentityofpage", "graph", "item", "object")  # Other properties lead to others.
_FORMER_PRICE = re.compile(r"(?:Strikethrough|List)Price|MSRP")
_MAX_ITEMS = 200
_BUTTON_TEXTS = 3


class PageItem:
    """`heading` is the element that shows the item's name."""

    def __init__(self, site: Site, page: PageIndex) -> None:
        self.site, self.page, self._root = site, page, page.view.document.root
        self._metas: dict[str, list[Element]] = defaultdict(list)
        for meta in self._root.iter("meta"):
            self._metas[meta.get("property") or meta.get("name", "")].append(meta)
        titles = [it.get("content", "") for it in self._metas["og:title"]]
        titles += map(page.view.text, self._root.iterfind("head/title"))
        names = set(self._names.values())
        self.heading = heading_of(site, page, [*titles, *(names if len(names) == 1 else ())])

    @cached_property
    def kind(self) -> str:
        """One of schema.toml's, or ""."""
        return (
            self._items[self._main[0]]
            if self._main
            else _kind([it.get("content", "") for it in self._metas["og:type"]])
        )

    @cached_property
    def buy_buttons(self) -> list[Element]:
        def says_buy(button: Element) -> bool:
            said = [value for name, value in button.items() if name != "href"]
            return has_price_word("buy", " ".join([*said, *self.site.texts(button)[:_BUTTON_TEXTS]]))

        return list(filter(says_buy, self._root.iter("button", "input", "a")))

    @cached_property
    def is_product(self) -> bool:
        return self.kind == "product" or bool(self.buy_buttons)

    @cached_property
    def is_named_by_heading(self) -> bool:
        return any(map(self._has_heading, self._main))

    @property
    def has_price_range(self) -> bool:
        return any(any(self._values(it, ["offers", "lowprice"])) for it in self._main)

    def stated(self, column: str) -> list[list[FieldValue]]:
        """The values that each source gives, best first. The tags of a page of no kind are the site's."""
        paths = COLUMNS[column]
        found = [self._values(item, it.lower().split("/")) for item in self._main for it in paths]
        if self.kind or column == "price":
            found += (self._read(self._metas[it], column) for it in paths if ":" in it)
        return [values for it in found if (values := list(it))]

    def loose(self, name: str) -> list[list[FieldValue]]:
        """As `stated`, for microdata that is not joined to an item, if the page has just one such value."""
        elements = self._root.xpath("//*[@itemprop = $name]", name=name)
        own = (it for it in elements if self._is_of_no_other(it))
        values = list(self._read([it for it in own if not is_in_teaser(it, self.page.view)], name))
        return [values] * (len({it.value for it in values}) == 1)

    def _is_of_no_other(self, element: Element) -> bool:
        items = (it for it in element.iterancestors() if _kind(it.get("itemtype", "").split()))
        return next(items, None) in (None, *self._main)

    @cached_property
    def _items(self) -> dict[Element, str]:
        """With their kinds. What a list or another item holds is left out."""
        in_json = (it.getparent() for it in self.page.view.json.iter("type"))
        found: dict[Element, str] = {}
        for item in [*in_json, *self._root.iterfind(".//*[@itemtype]")]:
            if self._is_json(item):
                types = [it.text or "" for it in item.iterchildren("type")]
                above = [it.tag for it in (item, *item.iterancestors())][:-1]
                is_own = all(it.lower() in _OWN_ITEM for it in above) and "item" not in above[:-1]
            else:
                types = item.get("itemtype").split()
                is_own = (
                    item.get("itemprop", "").lower() in ("", *_OWN_ITEM) or item.find(".//h1") is not None
                )
                is_own = is_own and not is_in_teaser(item, self.page.view)
            if is_own and (kind := _kind(types)) and len(found) < _MAX_ITEMS:
                found[item] = kind
        return found

    @cached_property
    def _main(self) -> list[Element]:
        """Those with the heading's name; else the only one, unless the page shows it as another thing."""
        named = list(filter(self._has_heading, self._items))
        names = set(self._names.values())
        if not named and len(names) == 1:
            shown = self.page.nodes[: self.page.spans[self._root][1]]
            is_other = self.heading is not None and any(
                it.text in names for it in shown if it.holder.tag != "title"
            )
            is_list = sum(not self._is_json(it) for it in self._items) > 1
            named = [] if is_other or is_list else list(self._items)
        return sorted(named, key=lambda it: self._items[it] == "article")  # A recipe may be one too.

    def _has_heading(self, item: Element) -> bool:
        if self.heading is None:
            return False
        if not self._is_json(item) and self.page.holds(item, self.heading):
            return True
        name, heading = self._names[item], self.site.text(self.heading)
        # The name of a related item may be much like it.
        return name == heading if heading in self._names.values() else says_the_same(name, heading)

    @cached_property
    def _names(self) -> dict[Element, str]:
        return {
            item: next((it.value for key in COLUMNS["name"] for it in self._values(item, [key])), "")
            for item in self._items
        }

    def _is_json(self, element: Element) -> bool:
        return self.page.tree_of(element) == "json"

    def _values(self, item: Element, path: Sequence[str]) -> Iterator[FieldValue]:
        item = self._by_id.get(item.findtext("id"), item) if len(item) == 1 else item
        for member in self._members[item][path[0]]:
            if any(_FORMER_PRICE.search(it.value) for it in self._read(self._members[member]["pricetype"])):
                continue
            if path[1:]:
                yield from self._values(member, path[1:])
            elif "itemscope" not in member.attrib and not (self._is_json(member) and len(member)):
                yield from self._read([member], path[0])
            elif path[0] not in ("name", "url"):
                yield from self._values(member, ["url" if path[0] == "image" else "name"])

    @cached_property
    def _members(self) -> dict[Element, dict[str, list[Element]]]:
        """The elements that hold each item's properties, by their names in lower case."""
        found: dict[Element, dict[str, list[Element]]] = defaultdict(lambda: defaultdict(list))
        for element in self.page.view.json.iterdescendants(etree.Element):
            found[element.getparent()][element.tag.lower()].append(element)
        for element in self._root.iterfind(".//*[@itemprop]"):
            scopes = (
                it for it in element.iterancestors() if "itemscope" in it.attrib or "itemtype" in it.attrib
            )
            members = found[next(scopes, self._root)]
            for name in element.get("itemprop").lower().split():
                members[name].append(element)
        return found

    @cached_property
    def _by_id(self) -> dict[str, Element]:
        """The items that others may refer to."""
        return {
            it.text: it.getparent()
            for it in self.page.view.json.iter("id")
            if it.text and len(it.getparent()) > 1
        }

    def _read(self, elements: Sequence[Element], name: str = "") -> Iterator[FieldValue]:
        for element in elements:
            is_link = element.tag == "link" or (element.tag == "a" and name in ("image", "url"))
            readings = ["@href"] if is_link else ["@content", "text", "@datetime", IMAGE]
            values = (FieldValue(self.page, element, it, flat_reader(it)(element)) for it in readings)
            yield from [it for it in values if it.value][:1]


def _kind(types: Sequence[str]) -> str:
    names = [re.split(r"[/:]", it.strip().rstrip("/"))[-1] for it in types]
    kinds = _SCHEMA["kinds"].items()
    return next((kind for kind, it in kinds for name in names if re.fullmatch(it, name, re.IGNORECASE)), "")

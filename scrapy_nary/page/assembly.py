"""Content that is shown in another place than it is written in.

That is React's streamed parts, declared shadow roots, a frame's `srcdoc`, and the header that a grid keeps
in a table of its own.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from lxml import etree

# $RC and $RR take the ids of a boundary and of its part. $RS takes those of a part and of its placeholder.
_MOVE = re.compile(r"""\$R([CRS])\(\s*["']([^"']+)["']\s*,\s*["']([^"']+)["']""")
_OPENS, _CLOSES = ("$", "$?", "$!", "$~"), "/$"
_NEXT_TEXT = etree.XPath("following::text()[normalize-space()][1]")
_FIRST_TEXT = etree.XPath("descendant::text()[normalize-space()][1]")


def has_loose_parts(root: etree._Element) -> bool:
    tables = []
    for element in root.iter("table", "template", "iframe"):  # One walk, as every page is asked.
        if (tag := element.tag) == "table":
            tables.append(element)
        elif (
            _is_written_frame(element) if tag == "iframe" else _is_shadow_root(element) or _is_place(element)
        ):
            return True
    return any(_split_tables(tables))


def assemble(root: etree._Element) -> None:
    scripts = root.iter("script") if any(map(_is_place, root.iter("template"))) else ()
    moves = _MOVE.findall("\n".join(it.text or "" for it in scripts))
    by_id = {it.get("id"): it for it in root.xpath("//*[contains(@id, ':')]")} if moves else {}
    for kind, *ids in moves:
        place, part = (by_id.pop(it, None) for it in (ids[::-1] if kind == "S" else ids))
        if place is not None and part is not None and _can_move(part, place):
            _move(part, place, has_fallback=kind != "S")
    for template in reversed(list(filter(_is_shadow_root, root.iter("template")))):
        _flatten(template)
    for head, body in list(_split_tables(root.iter("table"))):
        body[:0] = list(head.iterchildren("thead", "tbody", "tr"))
    for frame in list(filter(_is_written_frame, root.iter("iframe"))):
        frame.addnext(body := etree.HTML(f"<body>{frame.get('srcdoc')}").find("body"))
        body.tag = "nary-frame"


def _is_place(template: etree._Element) -> bool:
    return bool(re.search("[BP]:", template.get("id", "")))


def _is_written_frame(frame: etree._Element) -> bool:
    """A rendered page has its body already."""
    return frame.get("srcdoc") is not None and not frame.xpath("following-sibling::*[1][self::nary-frame]")


def _split_tables(tables: Iterable[etree._Element]) -> Iterator[tuple[etree._Element, etree._Element]]:
    """A table of nothing but headers, and right after it one with none. A scroll bar may have a header."""
    for head, body in pairwise(tables):
        if next(head.iter("td"), None) is not None or (first := body.find(".//tr")) is None:
            continue
        widths = {len(row.findall("th")) - len(first.findall("td")) for row in head.iter("tr")}
        if (
            widths & {0, 1}
            and len(first) > 1
            and first.find("th") is None
            and _NEXT_TEXT(head) == _FIRST_TEXT(body)
        ):
            yield head, body


def _is_shadow_root(template: etree._Element) -> bool:
    return template.get("shadowrootmode", template.get("shadowroot", "")).lower() in ("open", "closed")


def _can_move(part: etree._Element, place: etree._Element) -> bool:
    above = [place, *place.iterancestors()]
    return len(above) > 1 and part not in above and part.getparent() is not None


def _move(part: etree._Element, place: etree._Element, *, has_fallback: bool) -> None:
    """What is shown meanwhile ends at a comment."""
    waiting: list[etree._Element] = []
    depth = 0
    for node in place.itersiblings() if has_fallback else ():
        mark = node.text if node.tag is etree.Comment else None
        if (depth := depth + (mark in _OPENS) - (mark == _CLOSES)) < 0:
            place.tail = None
            for it in waiting:
                it.getparent().remove(it)
            break
        waiting.append(node)
    holder = part.getparent()
    _replace(place, [part.text, *part])
    _replace(holder if holder.tag == "table" and "hidden" in holder.attrib else part, [])


def _flatten(template: etree._Element) -> None:
    """The host's own children are shown only in the slots, and a slot's own content only if it gets none."""
    if (host := template.getparent()) is None:
        return
    slotted = defaultdict(list)
    slotted[""].append(host.text)
    for child in list(host):
        if child is not template:
            slotted[child.get("slot", "") if isinstance(child.tag, str) else ""].append(child)
        slotted[""].append(child.tail)
        child.tail = None
        if child.tag != "script":
            host.remove(child)
    for slot in list(template.iter("slot")):
        given = [it for it in slotted.pop(slot.get("name", ""), ()) if it is not None]
        if any(not isinstance(it, str) or it.strip() for it in given):
            del slot[:]
            slot.text = None
            slot.append(mark := slot.makeelement("template"))
            _replace(mark, given)
    host.text = template.text
    host[:0] = list(template)


def _replace(old: etree._Element, nodes: Iterable[etree._Element | str | None]) -> None:
    """An element brings its tail."""
    if (parent := old.getparent()) is None:
        return
    for node in [*nodes, old.tail]:
        if not isinstance(node, str | None):
            old.addprevious(node)
        elif (before := old.getprevious()) is not None:
            before.tail = (before.tail or "") + (node or "")
        else:
            parent.text = (parent.text or "") + (node or "")
    parent.remove(old)

"""Mending the end tags that libxml2 reads otherwise than a browser does.

It passes over ``</article>`` or ``</ul>`` while a ``div`` is open inside, and over ``</h3>`` after ``<h2>``.
The rest of the page then lies in one value. The tree no longer shows where the tag stood, so the source is
mended, by the rules for "in body" of the HTML Standard.
"""

import re
from itertools import pairwise

from lxml import etree

from scrapy_nary.page.selector import MAX_LOGGED_ERRORS

_HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
_BLOCKS = _HEADINGS.union(
    "address article aside blockquote button caption center dd details dialog dir dl dt fieldset figcaption "
    "figure footer header hgroup li main menu nav noscript ol pre search section summary template ul".split()
)
_TABLE_PARTS = frozenset({"table", "thead", "tbody", "tfoot", "tr", "td", "th"})
_ENDED_BY_TWIN = frozenset({"li", "dd", "dt", "td", "th", "tr"})
# What an end tag does not reach out of, if that is not `_TABLE_PARTS`.
_BOUNDS = {"li": _TABLE_PARTS | {"ul", "ol"}, **dict.fromkeys(_TABLE_PARTS, frozenset({"table"}))}
_FOLLOWED = _BLOCKS | _TABLE_PARTS | {"div"}

_PASSED_OVER = re.compile(rf"mismatch: (?:{'|'.join(_BLOCKS)}) and")
_STRAY_HEADING, _STRAY_LIST = re.compile(r"end tag : h[1-6]\b"), re.compile(r"end tag : [uo]l\b")
_HEADING_TAG, _LIST_TAG = re.compile(rb"</?[hH][1-6]\b"), re.compile(rb"</?(?:[lL][iI]|[uUoO][lL])\b")
# libxml2 ends a heading at the next paragraph anyway, unless something is open inside it.
_HARMLESS = re.compile(rb"[^<]*</h\d>\s*<p[\s>]")
_ATTRIBUTES = r"""(?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?)?)*+"""
_TOKEN = re.compile(
    r"<!--(?:-?>|.*?(?:--!?>|\Z))"
    rf"|<(?P<raw>script|style|textarea|title|xmp|iframe|noembed|noframes)(?=[\s/>]){_ATTRIBUTES}"
    r"(?:(?<=/)>|.*?(?:</(?P=raw)(?=[\s/>])|\Z))"
    rf"|<(?P<slash>/?)(?P<tag>[a-z][^\s/>]*+){_ATTRIBUTES}>?",
    re.IGNORECASE | re.DOTALL,
)


def mended(root: etree._Element, source: str | bytes) -> str | None:
    """The source of a tree with its slips mended, if it has any.

    The parser's log names each end tag that it passed over. Once that is full, tags are counted.
    """
    messages = [it.message for it in root.getroottree().parser.error_log]
    is_full, log = len(messages) >= MAX_LOGGED_ERRORS, "".join(messages)
    is_passed_over, in_list, in_heading = (
        it.search(log) for it in (_PASSED_OVER, _STRAY_LIST, _STRAY_HEADING)
    )
    if not (is_full or is_passed_over or in_list or in_heading):
        return None
    data = source.encode(errors="replace") if isinstance(source, str) else source
    if (
        is_passed_over
        or (is_full and _has_open_div(data))
        or ((is_full or in_list) and _has_stray_item_end(data))
    ):
        span: slice | None = slice(0, len(data))
    else:
        span = _around_headings(data) if is_full or in_heading else None
    if span is None:
        return None
    before, part, after = data[: span.start], data[span].decode(errors="replace"), data[span.stop :]
    if (new := _mend(part)) == part:
        return None
    return before.decode(errors="replace") + new + after.decode(errors="replace")


def _has_open_div(source: bytes) -> bool:
    lower = source.lower()
    return lower.count(b"<div") != lower.count(b"</div")


def _has_stray_item_end(source: bytes) -> bool:
    tags = b"".join(_LIST_TAG.findall(source)).lower()
    return any(before + b"</li" in tags for before in (b"</li", b"<ul", b"<ol"))


def _around_headings(source: bytes) -> slice | None:
    """The part with the headings that end in another's tag. It does not start within a script."""
    pairs = pairwise(_HEADING_TAG.finditer(source))
    slips = [(one, two) for one, two in pairs if len(one[0]) < len(two[0]) and one[0][-1] != two[0][-1]]
    if all(_HARMLESS.match(source, one.end()) for one, _ in slips):
        return None
    head = source[: slips[0][0].start()].lower()
    script = head.rfind(b"<script", head.rfind(b"</script") + 1)
    return slice(len(head) if script < 0 else script, source.find(b">", slips[-1][1].end()) + 1)


def _mend(source: str) -> str:
    open_tags: list[str] = []

    def mend(token: re.Match[str]) -> str:
        if (tag := (token["tag"] or "").lower()) not in _FOLLOWED:
            return token[0]
        if token["slash"]:
            return _end_tags(tag, token[0], open_tags)
        if not token[0].endswith("/>") and not (tag in _ENDED_BY_TWIN and open_tags[-1:] == [tag]):
            open_tags.append(tag)
        return token[0]

    return _TOKEN.sub(mend, source)


def _end_tags(tag: str, written: str, open_tags: list[str]) -> str:
    """What to write for an end tag. The elements that it closes are taken off `open_tags`."""
    ends, bounds = _HEADINGS if tag in _HEADINGS else {tag}, _BOUNDS.get(tag, _TABLE_PARTS)
    for depth in reversed(range(len(open_tags))):
        if (name := open_tags[depth]) in ends:
            divs = open_tags[depth:].count("div") if tag in _BLOCKS else 0
            del open_tags[depth:]
            return "</div>" * divs + (written if name == tag else f"</{name}>")
        if name in bounds:
            return written if name in _TABLE_PARTS else ""
    return written

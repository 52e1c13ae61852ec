"""Mending the end tags that libxml2 reads otherwise than a browser does.

It passes over ``</article>`` or ``</ul>`` while a ``div`` is open inside, and over ``</h3>`` after ``<h2>``.
The rest of the page then lies in one value. The tree no longer shows where the tag stood, so the source is
mended, by the rules for "in body" of the HTML Standard.
"""

import re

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

_COMPLAINT = re.compile(rf"mismatch: (?:{'|'.join(_BLOCKS)}) and|end tag : (?:h[1-6]|ul|ol)\b")
_ATTRIBUTES = r"""(?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?)?)*+"""
_TOKEN = re.compile(
    r"<!--(?:-?>|.*?(?:--!?>|\Z))"
    rf"|<(?P<raw>script|style|textarea|title|xmp|iframe|noembed|noframes)(?=[\s/>]){_ATTRIBUTES}"
    r"(?:(?<=/)>|.*?(?:</(?P=raw)(?=[\s/>])|\Z))"
    rf"|<(?P<slash>/?)(?P<tag>[a-z][^\s/>]*+){_ATTRIBUTES}>?",
    re.IGNORECASE | re.DOTALL,
)


def may_have_slips(root: etree._Element, source: str | bytes) -> bool:
    """The parser's log names each end tag that it passed over. Once that is full, tags are counted."""
    log = root.getroottree().parser.error_log
    if any(_COMPLAINT.search(it.message) for it in log):
        return True
    if len(log) < MAX_LOGGED_ERRORS:
        return False
    data = (source.encode(errors="replace") if isinstance(source, str) else source).lower()
    levels = re.findall(rb"<h([1-6])", data), re.findall(rb"</h([1-6])", data)
    return data.count(b"<div") != data.count(b"</div") or levels[0] != levels[1]


def mended(source: str) -> str:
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

"""Spelling a page so that a libxml2 before 2.14, as in lxml's Windows wheel, reads it as later ones do.

Those know only HTML 4's entities, each with its semicolon, and take the text of a `<textarea>` for markup.
"""

import re
from functools import partial
from html import escape, unescape
from html.entities import html5

from lxml import etree

IS_OLD_PARSER = etree.LIBXML_VERSION < (2, 14)

_ATTRIBUTES = r"""(?:=\s*+(?:"[^"]*+"|'[^']*+')|[^>])*+"""
_TOKEN = re.compile(
    r"(?P<comment><!--.*?(?:--!?>|\Z))"
    rf"|(?P<start><(?P<name>script|style|title|textarea|iframe|xmp|noembed|noframes)(?=[\s>]){_ATTRIBUTES}(?<!/)>)"
    r"(?P<raw>.*?)(?=</(?P=name)[\s/>]|\Z)"
    rf"|(?P<tag></?[a-z]{_ATTRIBUTES})|(?:<!(?!doctype)|</)(?P<bogus>[^>]*+)>?|[^<]+",
    re.IGNORECASE | re.DOTALL,
)
_REFERENCE = re.compile(r"&(?:#[0-9]{1,8};?|#[xX][0-9a-fA-F]{1,8};?|#|[a-zA-Z][a-zA-Z0-9]{0,31}[;=]?)")


def respelt(text: str) -> str:
    return _TOKEN.sub(_token, text.replace("\r\n", "\n").replace("\r", "\n").replace("\f", " "))


def _token(token: re.Match[str]) -> str:
    if token["start"]:
        name, raw = token["name"].lower(), token["raw"]
        if name not in ("script", "style"):
            raw = escape(unescape(raw) if name in ("title", "textarea") else raw)
        return _in_tag(token["start"]) + raw
    if token["bogus"] is not None:
        return f"<!--{token['bogus']}-->"
    return token["comment"] or (_in_tag if token["tag"] else _in_text)(token[0])


def _reference(found: re.Match[str], *, is_in_tag: bool) -> str:
    """In an attribute, the ``&copy`` of ``&copy=1`` or ``&copyright`` is no entity."""
    text = found[0]
    is_literal = is_in_tag and text[1] != "#" and text[1:] not in html5
    plain = text if is_literal else unescape(text)
    return "".join(f"&#{ord(it)};" for it in plain)


_in_tag = partial(_REFERENCE.sub, partial(_reference, is_in_tag=True))
_in_text = partial(_REFERENCE.sub, partial(_reference, is_in_tag=False))

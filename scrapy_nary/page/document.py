"""The one way from bytes to a tree, so that training and crawling see the same page."""

import html
import os
import re
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Protocol, TypeAlias, runtime_checkable

from lxml import etree
from scrapy.http import Headers, HtmlResponse, Response, TextResponse, XmlResponse
from scrapy.responsetypes import responsetypes

from scrapy_nary.errors import PageError
from scrapy_nary.page.assembly import assemble, has_loose_parts
from scrapy_nary.page.element_classes import plain_elements, use_html_classes
from scrapy_nary.page.end_tags import mended
from scrapy_nary.page.nesting import is_misnested, repair
from scrapy_nary.page.old_parser import IS_OLD_PARSER, respelt
from scrapy_nary.page.selector import forget_selector, has_selector, tree_of, utf8_source

MAX_PAGE_BYTES = 64 * 1024 * 1024
MAX_DEPTH = 2000  # libxml2 stops reading, without a word, at 2048.
PAGE_SUFFIXES = (".html", ".htm", ".xhtml", ".xml")

Element: TypeAlias = etree._Element

_MAX_NAME_LENGTH = 4096
_ADDRESS = re.compile(r"(?:(?:https?|file)://|www\.).+", re.IGNORECASE)
_END_TAGS = re.compile(rb"</(?:body|html)\s*>", re.IGNORECASE)
_PROLOG = r"(?>\s|<\?.*?>|<!--.*?-->)*+"
_HTML_ROOT = re.compile(rf"{_PROLOG}<(?:!doctype\s+)?(?:html|head|body)[\s>]", re.IGNORECASE | re.DOTALL)
_DEFAULT_NAMESPACE = re.compile(
    rf"""\A({_PROLOG}<\w[^<>]{{0,2000}}?\s)xmlns=(?:"[^"]*"|'[^']*')""", re.DOTALL
)
_XML_DECLARATION = re.compile(rb"(?:\xef\xbb\xbf)?\s*<\?xml\s")
_CONTENT_AFTER_BODY = etree.XPath(
    "boolean((/html/body/following-sibling::node() | /*[position() > 1]/descendant::node())"
    "[self::text()[normalize-space()][not(parent::script or parent::style)]"
    " or self::script[contains(@type, 'json')]"
    " or self::*[not(self::script or self::style or self::head or self::body)]])"
)


@dataclass(frozen=True, slots=True)
class Document:
    """A parsed page. The tree may be shared with a spider, so it is never changed."""

    root: Element
    is_xml: bool
    url: str | None
    name: str
    source: str | bytes = field(default="", repr=False, compare=False)  # What was parsed. Bytes are UTF-8.
    encoding: str = "utf-8"  # Of its forms, and of the queries in its links.
    nesting: Literal["unchecked", "sound", "repaired", "mended", "assembled"] = "unchecked"
    reads_frameworks: bool = True  # Whether the references in its scripts' data are followed.

    @property
    def text(self) -> str:
        return self.source if isinstance(self.source, str) else self.source.decode(errors="replace")


@runtime_checkable
class ClientResponse(Protocol):
    """A response of requests or httpx."""

    @property
    def status_code(self) -> int: ...
    @property
    def url(self) -> Any: ...
    @property
    def headers(self) -> Any: ...
    @property
    def content(self) -> bytes: ...


PageSource = Document | Response | ClientResponse | bytes | str | os.PathLike[str]


def parse(
    page: PageSource, name: str = "the page", *, mends_end_tags: bool = True, reads_frameworks: bool = True
) -> Document:
    """Parse a Response, a file, or a page's bytes or text, nested as in a browser.

    XML loses its namespaces. Older wrappers were learnt from trees whose end tags were not mended, and
    whose streamed parts and shadow roots were not in their places.
    """
    if isinstance(page, Document) and page.nesting != "unchecked":
        if not {"assembled": reads_frameworks, "mended": mends_end_tags}.get(page.nesting, True):
            page = parse_as_written(page)
        elif page.reads_frameworks == reads_frameworks:
            return page
    is_shared = isinstance(page, Document) or (isinstance(page, TextResponse) and has_selector(page))
    document = page if isinstance(page, Document) else parse_as_written(page, name)
    root, nesting = document.root, document.nesting

    def own() -> Element:
        """The tree, or a copy that may be changed."""
        if root is not document.root:
            return root
        if isinstance(page, TextResponse) and not is_shared:
            forget_selector(page)
        return deepcopy(root) if is_shared else root

    if not document.is_xml and nesting == "unchecked":
        nesting = "sound"
        if mends_end_tags and (text := mended(root, document.source)):
            root, nesting = _parse_again(document, text).root, "mended"
        with plain_elements(root):
            is_sound = not is_misnested(root)
        if not is_sound:
            repair(root := own())
            nesting = "repaired" if nesting == "sound" else nesting
    if reads_frameworks and not document.is_xml and nesting != "assembled" and has_loose_parts(root):
        assemble(root := own())
        nesting = "assembled"
    return replace(document, root=root, nesting=nesting, reads_frameworks=reads_frameworks)


def parse_as_written(page: PageSource, name: str = "the page") -> Document:
    """As `parse`, but with the tree that Scrapy's selectors have."""
    if isinstance(page, Document):
        if page.nesting in ("unchecked", "sound"):
            return page
        return _parse_again(page, page.text)
    if isinstance(page, Response):
        return _parse_response(page, page.url, page.url)
    if isinstance(page, str):
        _refuse_name_of_page(page)
        body = page.encode(errors="replace")
        return _parse_response(_response_class(body)("file:", body=body, encoding="utf-8"), None, name)
    if isinstance(page, bytes):
        return _parse_response(_response_class(page)("file:", body=page), None, name)
    if isinstance(page, ClientResponse):
        return parse_as_written(_as_response(page))
    if not isinstance(page, os.PathLike):
        raise PageError(
            f"a page is HTML as str or bytes, a pathlib.Path or a response, not a {type(page).__name__}"
        )
    path = Path(page)
    try:
        _check_size(path.stat().st_size, str(path))
        body = path.read_bytes()
    except OSError as error:
        raise PageError(f"{path}: cannot be read: {error.strerror}") from error
    kind = XmlResponse if path.suffix.lower() == ".xml" else _response_class(body)
    return _parse_response(kind("file:", body=body), None, str(path))


def _refuse_name_of_page(text: str) -> None:
    """Read as a page, a file's name or an address would give no rows and no error."""
    if len(text) > _MAX_NAME_LENGTH or "<" in text or "\n" in (name := text.strip()):
        return
    if _ADDRESS.fullmatch(name):
        raise PageError(
            "an address is not a page; fetch it, and pass the response of requests, httpx or Scrapy"
        )
    if name.lower().endswith(PAGE_SUFFIXES) or os.path.exists(name):
        raise PageError(f"{name!r} is a file's name, not HTML; pass pathlib.Path({name!r})")


def _as_response(page: ClientResponse) -> Response:
    url, headers = str(page.url), Headers({"Content-Type": page.headers.get("Content-Type", "")})
    if page.status_code >= 300:
        advice = "follow the redirect" if page.status_code < 400 else "fetch it again"
        raise PageError(f"{url}: the response has status {page.status_code}, so it is not the page; {advice}")
    kind = responsetypes.from_args(headers=headers, body=page.content)
    return kind(url, headers=headers, body=page.content)


def _parse_again(page: Document, text: str) -> Document:
    response = HtmlResponse("file:", body=text.encode(errors="replace"), encoding="utf-8")
    return replace(_parse_response(response, page.url, page.name), encoding=page.encoding)


def sending_encoding(response: TextResponse) -> str:
    """The encoding of an HTML page's forms, and of the queries in its links."""
    return "utf-8" if response.encoding.startswith("utf") else response.encoding


def _response_class(body: bytes) -> type[TextResponse]:
    return XmlResponse if _XML_DECLARATION.match(body) else HtmlResponse


def _check_size(size: int, name: str) -> None:
    if size > MAX_PAGE_BYTES:
        raise PageError(f"{name}: the page is larger than the limit of {MAX_PAGE_BYTES >> 20} MiB")


def _parse_response(response: Response, url: str | None, name: str) -> Document:
    _check_size(len(response.body), name)
    if not isinstance(response, TextResponse):
        raise PageError(f"{name}: the reply is binary, not an HTML or XML page")
    is_xml = not isinstance(response, HtmlResponse) and (
        isinstance(response, XmlResponse) or bool(_XML_DECLARATION.match(response.body))
    )
    if is_xml and not _HTML_ROOT.match(response.text):
        return Document(_xml_root(response.text, name), True, url, name, response.text)
    source = utf8_source(response) or response.text
    root = tree_of(response) if isinstance(response, HtmlResponse) and not IS_OLD_PARSER else None
    if root is None or _has_content_after_body(root):
        written = respelt(response.text) if IS_OLD_PARSER else source
        body = written if isinstance(written, bytes) else written.strip().encode(errors="replace")
        root = tree_of(HtmlResponse("file:", body=_END_TAGS.sub(b"", body), encoding="utf-8"))
    use_html_classes(root)
    _check_depth(root, name)
    return Document(root, False, url, name, source, sending_encoding(response))


def _has_content_after_body(root: Element) -> bool:
    """A browser reads that as a part of the body, and libxml2 does not."""
    last = root[-1] if len(root) else root
    is_last = last.tag == "body" and root.getnext() is None and not (last.tail or "").strip(" \t\r\n")
    return not is_last and _CONTENT_AFTER_BODY(root)


def _check_depth(root: Element, name: str) -> None:
    """The parser stops where a page gets too deep, so only the last branch needs a look."""
    node = root
    for _ in range(MAX_DEPTH):
        if not len(node):
            return
        node = node[-1]
    raise PageError(f"{name}: elements are nested deeper than the limit of {MAX_DEPTH}")


def _xml_root(text: str, name: str) -> Element:
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, no_network=True, huge_tree=True)
    try:
        root = etree.fromstring(
            _DEFAULT_NAMESPACE.sub(r"\1", text.lstrip(), 1).encode(errors="replace"), parser
        )
    except etree.XMLSyntaxError as error:
        if "depth" in error.msg:
            raise PageError(f"{name}: elements are nested deeper than the limit of {MAX_DEPTH}") from error
        raise PageError(f"{name}:{error.lineno}: the page is not well-formed XML: {error.msg}") from error
    for entity in root.iter(etree.Entity):  # Never expanded, but not lost either.
        entity.tail = html.unescape(entity.text) + (entity.tail or "")
    etree.strip_elements(root, etree.Entity, with_tail=False)
    _drop_namespaces(root, text)
    return root


def _drop_namespaces(root: Element, text: str) -> None:
    """Most pages use a namespace on their root alone, so the text is asked before the tree is walked."""
    name = root.tag.rpartition("}")[2]
    start = re.search(rf"<(?:[^\s<>:]+:)?{re.escape(name)}[\s/>]", text)
    rest = text.find("<", start.end()) if start else 0
    marks = ["xmlns", "xml:", *(f"{prefix}:" for prefix in root.nsmap)]
    is_used = None in root.nsmap or any(text.find(mark, rest) >= 0 for mark in marks)
    for element in root.iter(etree.Element) if is_used else [root]:
        if element.tag[0] == "{":
            element.tag = element.tag.rpartition("}")[2]
        for key in [key for key in element.attrib if key[0] == "{"]:
            element.set(key.rpartition("}")[2], element.attrib.pop(key))
    if is_used or root.nsmap:
        etree.cleanup_namespaces(root)

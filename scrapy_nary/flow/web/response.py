"""A response, parsed only as far as the steps need."""

import re
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from lxml import etree
from scrapy.http import HtmlResponse, JsonResponse, Response, TextResponse, XmlResponse

from scrapy_nary.errors import PageError
from scrapy_nary.flow.errors import StepError
from scrapy_nary.flow.expressions.jmespath import read_json
from scrapy_nary.flow.tasks import TaskRequest
from scrapy_nary.page.document import MAX_PAGE_BYTES, Document, parse_as_written, sending_encoding
from scrapy_nary.page.urls import base_of, resolve

_CLASSES: dict[str, type[TextResponse]] = {"HTML": HtmlResponse, "XML": XmlResponse}
_GUESSED: dict[type[Response], str] = {
    HtmlResponse: "text/html",
    XmlResponse: "text/xml",
    JsonResponse: "json",
    TextResponse: "text/",
}
_LIKE_JSON = re.compile(rb"(?:\xef\xbb\xbf)?\s*[\[{]")
WRITTEN_LANGUAGE = etree.XPath(
    "string(/*/@lang[. != ''] | /*/@*[name() = 'xml:lang'] | /rss/channel/language"
    " | /*/head/meta[translate(@http-equiv, 'CONTELAGU', 'contelagu') = 'content-language']/@content)"
)


class PageInfo:
    """What is known of a page when its response is not at hand, as when an earlier task held it.

    `url` has marks for its secrets.
    """

    kind = "absent"
    encoding = "utf-8"

    def __init__(
        self,
        url: str | None = None,
        status: int | None = None,
        base: str | None = None,
        language: str | None = None,
    ) -> None:
        self.url, self.status = url, status
        self._base, self._language = base, language

    @property
    def base(self) -> str | None:
        return self._base

    @property
    def language(self) -> str | None:
        return self._language

    def resolve(self, link: str) -> str:
        return resolve(self.base, link, "utf-8" if link.isascii() else self.encoding)


class MissingPage(PageInfo):
    """A page that did not come. Values that were found `before` it are still read as that page meant."""

    def __init__(self, before: PageInfo, url: str | None = None, status: int | None = None) -> None:
        super().__init__(url, status, before.base, before.language)


class FetchedPage(PageInfo):
    """`kind` is HTML, XML, JSON, text or binary."""

    def __init__(self, response: Response, request: TaskRequest, url: str) -> None:
        super().__init__(url, response.status)
        self.response, self.request = response, request
        self.content_type = self._header(b"Content-Type")
        self.kind = self._kind()
        self.wrapper_rows: dict[Path, list[dict[str, Any]]] = {}

    def _header(self, name: bytes) -> str:
        return (self.response.headers.get(name) or b"").decode("latin-1")

    def _kind(self) -> str:
        media = self.content_type.partition(";")[0].strip().lower()
        media = media or _GUESSED.get(type(self.response), "")
        if "json" in media:
            return "JSON"
        if "html" not in media and media.endswith(("/xml", "+xml")):
            return "XML"
        if not ("html" in media or "javascript" in media or media.startswith("text/")):
            return "binary"
        kind = "HTML" if "html" in media else "text"
        # Servers that never set a type send their JSON as text/html or text/plain.
        if _LIKE_JSON.match(self.response.body):
            try:
                self.data = read_json(self.response.body.decode("utf-8-sig"))
            except (StepError, UnicodeError):
                return kind
            return "JSON"
        return kind

    @property
    def reload(self) -> TaskRequest | None:
        """The request that gives this page again, unless only a POST or the like would."""
        if self.request.method == "GET":
            return self.request
        if (self.response.request or self.request).method != "GET":
            return None
        return replace(
            self.request, url=self.url or "", method="GET", fields=(), body=None, content_type=None
        )

    def parse(self) -> None:
        """Raise StepError now if steps will not be able to read the page."""
        if self.kind != "text":
            _ = self.data if self.kind == "JSON" else self.document

    @cached_property
    def _typed(self) -> TextResponse:
        if self.kind == "binary":
            raise StepError(f"the reply is binary ({self.content_type or 'no type'}); only <file> can use it")
        if len(self.response.body) > MAX_PAGE_BYTES:
            raise StepError(f"the page is larger than the limit of {MAX_PAGE_BYTES >> 20} MiB")
        wanted = HtmlResponse if self.kind == "text" else _CLASSES.get(self.kind, TextResponse)
        if isinstance(self.response, wanted):
            return self.response
        return wanted(self.response.url, headers=self.response.headers, body=self.response.body)

    @property
    def text(self) -> str:
        return self._typed.text

    @cached_property
    def data(self) -> Any:
        return read_json(self.text) if self.text.strip() else None

    @cached_property
    def document(self) -> Document:
        if self.kind == "JSON":
            raise StepError("the reply is JSON, which has no elements; read it with jmespath")
        try:
            return parse_as_written(self._typed)
        except PageError as error:
            raise StepError(str(error).removeprefix(self.response.url).lstrip(":0123456789 ")) from error

    @cached_property
    def encoding(self) -> str:  # type: ignore[override]
        """The encoding of the page's forms and of the queries in its links."""
        return sending_encoding(self._typed) if self.kind == "HTML" else "utf-8"

    @cached_property
    def base(self) -> str:
        try:
            return base_of(self.document, self.response.url) if self.kind == "HTML" else self.response.url
        except StepError:  # Steps that read the tree report this.
            return self.response.url

    @cached_property
    def language(self) -> str | None:
        written = self._from_tree(WRITTEN_LANGUAGE) if self.kind in ("HTML", "XML") else ""
        tag = (written or self._header(b"Content-Language")).strip()
        return tag if tag and "," not in tag else None

    def _from_tree(self, path: etree.XPath) -> str:
        try:
            return str(path(self.document.root))
        except StepError:  # Steps that read the tree report this.
            return ""

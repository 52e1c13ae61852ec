"""A response, parsed only as far as the steps need."""

import re
from collections import Counter
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from lxml import etree
from scrapy.http import HtmlResponse, JsonResponse, Response, TextResponse, XmlResponse
from w3lib.encoding import http_content_type_encoding

from scrapy_nary.errors import PageError, TableError
from scrapy_nary.flow.errors import StepError
from scrapy_nary.flow.expressions.jmespath import read_json
from scrapy_nary.flow.expressions.watch_list import entries_of
from scrapy_nary.flow.tasks import Extracted, TaskRequest
from scrapy_nary.page.document import MAX_PAGE_BYTES, Document, parse_as_written, sending_encoding
from scrapy_nary.page.text import text_of
from scrapy_nary.page.urls import base_of, resolve
from scrapy_nary.tables.reader import read_sent_table

_CLASSES: dict[str, type[TextResponse]] = {"HTML": HtmlResponse, "XML": XmlResponse}
_GUESSED: dict[type[Response], str] = {
    HtmlResponse: "text/html",
    XmlResponse: "text/xml",
    JsonResponse: "json",
    TextResponse: "text/",
}
_LIKE_JSON = re.compile(rb"(?:\xef\xbb\xbf)?\s*[\[{]")
_CSV_TYPE = re.compile(r"csv|-separated-values")
_VAGUE_TYPE = re.compile(r"text/plain|text/$|octet-stream|ms-excel|download|^$")
_CSV_NAME = re.compile(r"""[./=][ct]sv(?:$|[?&#;"'])""", re.IGNORECASE)
_NOT_CSV = re.compile(rb"(?:\xef\xbb\xbf)?\s*<[!?a-zA-Z]|PK\x03\x04|\xd0\xcf\x11\xe0|\x1f\x8b")
WRITTEN_LANGUAGE = etree.XPath(
    "string(/*/@lang[. != ''] | /*/@*[name() = 'xml:lang'] | /rss/channel/language"
    " | /*/head/meta[translate(@http-equiv, 'CONTELAGU', 'contelagu') = 'content-language']/@content)"
)


class SentTable(NamedTuple):
    columns: tuple[str, ...]
    rows: list[dict[str, Any]]


class PageInfo:
    """What is known of a page when its response is not at hand, as when an earlier task held it.

    `url` has marks for its secrets.
    """

    kind = "absent"
    encoding = "utf-8"
    is_csv = False
    read_before: Counter[str] | None = None  # The texts of the records that an earlier task has read.

    def __init__(
        self,
        url: str | None = None,
        status: int | None = None,
        base: str | None = None,
        language: str | None = None,
    ) -> None:
        self.url, self.status, self.base, self.language = url, status, base, language

    def header(self, name: str) -> str | None:
        return None

    def resolve(self, link: str) -> str:
        return resolve(self.base, link, "utf-8" if link.isascii() else self.encoding)


class MissingPage(PageInfo):
    """A page that did not come. Values that were found `before` it are still read as that page meant."""

    def __init__(self, before: PageInfo, url: str | None = None, status: int | None = None) -> None:
        super().__init__(url, status, before.base, before.language)


class FetchedPage(PageInfo):
    """`kind` is HTML, XML, JSON, text or binary. Text that `is_csv` has a `table` too."""

    def __init__(self, response: Response, request: TaskRequest, url: str) -> None:
        self.url, self.status = url, response.status  # Its `base` and `language` are read when asked for.
        self.response, self.request = response, request
        self.content_type = (response.headers.get(b"Content-Type") or b"").decode("latin-1")
        media = self.content_type.partition(";")[0].strip().lower() or _GUESSED.get(type(response), "")
        kind = self._kind(media)
        self.is_sent_as_binary = kind == "binary"
        self.is_csv = kind in ("text", "binary") and self._is_csv(media)
        self.kind = "text" if self.is_csv else kind
        self.extracted: dict[tuple[Path, str], Extracted] = {}  # By wrapper, and by fragment if there is one.

    def header(self, name: str) -> str | None:
        """One that is sent several times has commas between its values."""
        return b", ".join(self.response.headers.getlist(name)).decode(errors="replace").strip() or None

    def _is_csv(self, media: str) -> bool:
        """Where the type says nothing, the name of the download does."""
        names = (self.response.url, self.header("Content-Disposition") or "")
        is_said = _CSV_TYPE.search(media) or (_VAGUE_TYPE.search(media) and any(map(_CSV_NAME.search, names)))
        return bool(is_said) and not _NOT_CSV.match(self.response.body)

    def _kind(self, media: str) -> str:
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

    def fault(self) -> str | None:
        """Why steps will not be able to read the page, or None."""
        try:
            if self.kind != "text":
                _ = self.data if self.kind == "JSON" else self.document
        except StepError as error:
            return str(error)
        return None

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
    def table(self) -> SentTable:
        is_declared = http_content_type_encoding(self.content_type) is not None
        text = self.text  # Asking for it also refuses a reply that is too large.
        try:
            table = read_sent_table(text if is_declared else self.response.body, "the CSV reply")
            return SentTable(table.columns, [row for _, row in entries_of(table, set())])
        except TableError as error:
            raise StepError(str(error), "csv") from error

    @cached_property
    def document(self) -> Document:
        if self.kind == "JSON":
            raise StepError("the reply is JSON, which has no elements; read it with jmespath")
        try:
            return parse_as_written(self._typed)
        except PageError as error:
            raise StepError(str(error).removeprefix(self.response.url).lstrip(":0123456789 ")) from error

    @cached_property
    def link_texts(self) -> dict[str, str]:
        """The first text that the links to each address have."""
        links = list(self.document.root.iter("a")) if self.kind == "HTML" else []
        return {self.resolve(it.get("href", "")): text for it in reversed(links) if (text := text_of(it))}

    @cached_property
    def encoding(self) -> str:  # type: ignore[override]
        """The encoding of the page's forms and of the queries in its links."""
        return sending_encoding(self._typed) if self.kind == "HTML" else "utf-8"

    @cached_property
    def base(self) -> str:  # type: ignore[override]
        has_tree = self.kind == "HTML" and not self.fault()
        return base_of(self.document, self.response.url) if has_tree else self.response.url

    @cached_property
    def language(self) -> str | None:  # type: ignore[override]
        has_tree = self.kind in ("HTML", "XML") and not self.fault()  # Steps that read it report a fault.
        written = WRITTEN_LANGUAGE(self.document.root) if has_tree else ""
        tag = (written or self.header("Content-Language") or "").strip()
        return tag if tag and "," not in tag else None
